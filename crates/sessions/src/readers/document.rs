//! Indexing a JSON text in one pass, without decoding it.
//!
//! Transcripts are mostly long strings that nobody needs. serde_json spent half of a capture
//! stepping through their escapes; this jumps from quote to quote. It also accepts the half
//! surrogate pairs that JavaScript leaves when it cuts a string short.

use super::json::{BLOCK, Json, Node, place_in};

/// Real records are a dozen levels deep, and Grok's byte arrays give the most values: one for each byte
/// of output. The index takes 12 bytes for each.
const MAX_DEPTH: usize = 1000;
const MAX_NODES: usize = 32_000_000;

#[derive(Debug, PartialEq, thiserror::Error)]
pub(super) enum NotJson {
    #[error("it is not valid JSON at line {0}")]
    At(usize),
    #[error("it is nested more than {MAX_DEPTH} levels deep")]
    TooDeep,
    #[error("it has more than {} million values", MAX_NODES / 1_000_000)]
    TooMany,
}

#[derive(Default)]
pub(super) struct Document<'t> {
    text: &'t str,
    nodes: Vec<Node>,
}

impl<'t> Document<'t> {
    /// A text that is exactly one value.
    pub fn parse(text: &'t str) -> Result<Self, NotJson> {
        let (document, rest) = Self::parse_start(text)?;
        if rest.is_empty() {
            Ok(document)
        } else {
            Err(NotJson::At(smem_base::text::line_at(text, text.len() - rest.len())))
        }
    }

    /// Like [`Document::parse`], where anything else reads as no value.
    pub fn lenient(text: &'t str) -> Self {
        Self::parse(text).unwrap_or_default()
    }

    /// The value that a text opens with, and what follows it.
    pub fn parse_start(text: &'t str) -> Result<(Self, &'t str), NotJson> {
        let mut scanner =
            Scanner { bytes: text.as_bytes(), at: 0, nodes: Vec::with_capacity(128), excess: None };
        match u32::try_from(text.len()).ok().and_then(|_| scanner.value()) {
            Some(()) => Ok((Self { text, nodes: scanner.nodes }, text[scanner.at..].trim_ascii_start())),
            None => {
                Err(scanner.excess.unwrap_or_else(|| NotJson::At(smem_base::text::line_at(text, scanner.at))))
            }
        }
    }

    pub fn root(&self) -> Json<'_> {
        Json::new(self.text, &self.nodes)
    }
}

struct Scanner<'t> {
    bytes: &'t [u8],
    at: usize,
    nodes: Vec<Node>,
    /// The limit that stopped it.
    excess: Option<NotJson>,
}

impl Scanner<'_> {
    /// Reads one whole value. It keeps its own stack.
    fn value(&mut self) -> Option<()> {
        // The open containers: each one's node, and the byte that closes it.
        let mut open: Vec<(usize, u8)> = Vec::with_capacity(16);
        loop {
            if open.len() > MAX_DEPTH || self.nodes.len() > MAX_NODES {
                self.excess = Some(if open.len() > MAX_DEPTH { NotJson::TooDeep } else { NotJson::TooMany });
                return None;
            }
            if open.last().is_some_and(|(_, close)| *close == b'}') {
                self.peek().filter(|byte| *byte == b'"').and_then(|_| self.string())?;
                self.peek().filter(|byte| *byte == b':')?;
                self.at += 1;
            }
            match self.peek()? {
                b'"' => self.string()?,
                bracket @ (b'{' | b'[') => {
                    let close = if bracket == b'{' { b'}' } else { b']' };
                    open.push((self.nodes.len(), close));
                    self.push(self.at + 1);
                    if self.peek()? != close {
                        continue;
                    }
                }
                b'-' | b'0'..=b'9' | b't' | b'f' | b'n' => {
                    let is_inside =
                        |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'+' | b'.');
                    self.push(self.at + self.bytes[self.at..].iter().take_while(is_inside).count());
                }
                _ => return None,
            }
            loop {
                let Some(&(node, close)) = open.last() else { return Some(()) };
                let byte = self.peek().filter(|byte| *byte == close || *byte == b',')?;
                self.at += 1;
                if byte == b',' {
                    break;
                }
                (self.nodes[node].end, self.nodes[node].span) =
                    (self.at as u32, (self.nodes.len() - node) as u32);
                open.pop();
            }
        }
    }

    /// The next byte that is not white space.
    #[inline]
    fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.bytes.get(self.at)? {
                b' ' | b'\n' | b'\r' | b'\t' => self.at += 1,
                byte => return Some(byte),
            }
        }
    }

    #[inline]
    fn push(&mut self, end: usize) {
        self.nodes.push(Node { start: self.at as u32, end: end as u32, span: 1 });
        self.at = end;
    }

    #[inline]
    fn string(&mut self) -> Option<()> {
        let mut from = self.at + 1;
        loop {
            let quote = from + find_quote(&self.bytes[from..])?;
            let backslashes = self.bytes[..quote].iter().rev().take_while(|byte| **byte == b'\\').count();
            from = quote + 1;
            if backslashes % 2 == 0 {
                self.push(from);
                return Some(());
            }
            from = past_escaped_quotes(self.bytes, from);
        }
    }
}

/// Most strings are keys of a few bytes.
#[inline]
fn find_quote(bytes: &[u8]) -> Option<usize> {
    let Some((head, rest)) = bytes.split_first_chunk() else { return memchr::memchr(b'"', bytes) };
    match place_in(head, b'"') {
        BLOCK => memchr::memchr(b'"', rest).map(|at| at + BLOCK),
        at => Some(at),
    }
}

/// Skips ahead over text in which every quote follows a single backslash. Quoted code has too many to stop at each.
fn past_escaped_quotes(bytes: &[u8], mut at: usize) -> usize {
    const STRIDE: usize = 32;
    while let Some(window) = bytes[at - 2..].first_chunk::<{ STRIDE + 2 }>() {
        // With no branch, the compiler makes vector instructions of this.
        let may_close =
            |at: usize| (window[at + 2] == b'"') & ((window[at + 1] != b'\\') | (window[at] == b'\\'));
        if (0..STRIDE).fold(false, |any, at| any | may_close(at)) {
            break;
        }
        at += STRIDE;
    }
    at
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::Value;

    use super::*;

    fn rebuilt(json: Json) -> Value {
        match json.raw().as_bytes()[0] {
            b'{' => json.fields().map(|(key, value)| (key.into_owned(), rebuilt(value))).collect(),
            b'[' => json.items().map(rebuilt).collect(),
            b'"' => json.text().into(),
            _ => json.raw().parse().unwrap(),
        }
    }

    proptest! {
        #![proptest_config(smem_testing::seeded(256))]

        #[test]
        fn it_reads_what_serde_json_writes_and_refuses_any_torn_start(value in smem_testing::any_json()) {
            let value = Value::from(vec![value]);
            for text in [value.to_string(), format!("{value:#}")] {
                prop_assert_eq!(&rebuilt(Document::parse(&text).unwrap().root()), &value);
                prop_assert!(text.char_indices().all(|(cut, _)| Document::parse(&text[..cut]).is_err()));
            }
        }

        #[test]
        fn a_long_string_ends_at_its_own_quote(text in r#"([a é\n]{0,40}["\\]{1,3}){0,12}"#) {
            let written = serde_json::json!([text, "next"]).to_string();
            let document = Document::parse(&written).unwrap();
            prop_assert_eq!(document.root().parts(), [&*text, "next"]);
        }

        #[test]
        fn no_text_makes_it_panic(text in r#"[\[\]{}",:\\uDd8 0é-]{0,24}"#) {
            let document = Document::lenient(&text);
            prop_assert!(document.root().joined().len() <= 3 * text.len());
        }
    }

    #[test]
    fn surrogates_are_read_and_nesting_is_bounded() {
        assert_eq!(Document::lenient(r#""\ud83d\ude00 \ud83d! \u00e9""#).root().text(), "😀 \u{fffd}! é");
        let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
        assert!(Document::parse(&nested(1000)).is_ok());
        assert!(matches!(Document::parse(&nested(100_000)), Err(NotJson::TooDeep)));
    }
}
