//! Forgiving access to a JSON [`Document`](super::document::Document). A value that is missing, or
//! of an unexpected type, reads as absent instead of costing its record.

use std::borrow::Cow;

use smem_base::time::{Millis, parse_timestamp};

/// One value, or one key. A container's items follow it.
#[derive(Clone, Copy)]
pub(super) struct Node {
    pub start: u32,
    pub end: u32,
    /// How many nodes it takes, itself included.
    pub span: u32,
}

/// Any JSON value, or none.
#[derive(Clone, Copy, Default)]
pub(super) struct Json<'a> {
    text: &'a str,
    /// This value's node, then those of all that it holds.
    nodes: &'a [Node],
}

impl<'a> Json<'a> {
    pub fn new(text: &'a str, nodes: &'a [Node]) -> Self {
        Self { text, nodes }
    }

    /// The value as it is written.
    pub fn raw(self) -> &'a str {
        self.nodes.first().map_or("null", |node| &self.text[node.start as usize..node.end as usize])
    }

    pub fn is_present(self) -> bool {
        self.raw() != "null"
    }

    pub fn is_object(self) -> bool {
        self.raw().starts_with('{')
    }

    /// What a container holds; for an object, keys and values in turn.
    fn children(self, bracket: char) -> impl Iterator<Item = Json<'a>> {
        let mut rest = if self.raw().starts_with(bracket) { &self.nodes[1..] } else { &[] };
        std::iter::from_fn(move || {
            let nodes;
            (nodes, rest) = rest.split_at(rest.first()?.span as usize);
            Some(Json { nodes, ..self })
        })
    }

    pub fn items(self) -> impl Iterator<Item = Json<'a>> {
        self.children('[')
    }

    pub fn fields(self) -> impl Iterator<Item = (Cow<'a, str>, Json<'a>)> {
        let mut children = self.children('{');
        std::iter::from_fn(move || Some((children.next()?.text(), children.next()?)))
    }

    /// The field with this plain name.
    pub fn get(self, key: &str) -> Json<'a> {
        let mut rest = if self.is_object() { &self.nodes[1..] } else { &[] };
        while let [name, value, ..] = rest {
            let (start, end) = (name.start as usize + 1, name.end as usize - 1);
            let (field, others) = rest.split_at(1 + value.span as usize);
            if end - start == key.len() && &self.text.as_bytes()[start..end] == key.as_bytes() {
                return Json { nodes: &field[1..], ..self };
            }
            rest = others;
        }
        Json::default()
    }

    /// The first of `keys` that has a value. Agents spell one argument in many ways.
    pub fn any(self, keys: &[&str]) -> Json<'a> {
        keys.iter().map(|key| self.get(key)).find(|value| value.is_present()).unwrap_or_default()
    }

    pub fn str(self) -> Option<Cow<'a, str>> {
        self.raw().strip_prefix('"')?.strip_suffix('"').map(unescape)
    }

    /// The string, or nothing.
    pub fn text(self) -> Cow<'a, str> {
        self.str().unwrap_or_default()
    }

    /// The string, unless it is empty.
    pub fn string(self) -> Option<String> {
        self.str().filter(|text| !text.is_empty()).map(Cow::into_owned)
    }

    /// A string or a number, as text.
    pub fn id(self) -> Option<String> {
        self.string().or_else(|| self.number().map(|number| number.to_string()))
    }

    pub fn is_true(self) -> bool {
        self.raw() == "true"
    }

    pub fn number(self) -> Option<i64> {
        self.raw().parse().ok().or_else(|| self.raw().parse::<f64>().ok().map(|number| number as i64))
    }

    /// A token count; a third of the range, so that sums of a few cannot overflow.
    pub fn tokens(self) -> u64 {
        self.number().unwrap_or(0).clamp(0, i64::MAX / 3) as u64
    }

    pub fn exit_code(self) -> Option<i32> {
        self.number().map(|code| code as i32)
    }

    pub fn time(self) -> Option<Millis> {
        parse_timestamp(&self.str()?)
    }

    /// A string, or the `text` of each part of a list.
    pub fn parts(self) -> Vec<Cow<'a, str>> {
        self.str()
            .into_iter()
            .chain(self.items().filter_map(|part| part.str().or_else(|| part.get("text").str())))
            .collect()
    }

    pub fn joined(self) -> Cow<'a, str> {
        self.str().unwrap_or_else(|| Cow::Owned(self.parts().join("\n")))
    }
}

/// Output has an escape every few dozen bytes, so whole blocks are copied and then searched, with no call for either.
fn unescape(written: &str) -> Cow<'_, str> {
    let bytes = written.as_bytes();
    let Some(first) = memchr::memchr(b'\\', bytes) else { return Cow::Borrowed(written) };
    let (mut text, mut at) = (Vec::with_capacity(bytes.len() + BLOCK), first);
    text.extend_from_slice(&bytes[..first]);
    while at < bytes.len() {
        if let Some(block) = bytes[at..].first_chunk::<BLOCK>() {
            let plain = place_in(block, b'\\');
            text.extend_from_slice(block);
            text.truncate(text.len() - BLOCK + plain);
            at += plain;
            if plain == BLOCK {
                continue;
            }
        }
        let (byte, length) = match bytes[at..] {
            [b'\\', b'u', ..] => {
                let (character, length) = unicode_escape(&written[at..]);
                text.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
                at += length;
                continue;
            }
            [b'\\', code, ..] if code.is_ascii() => (ESCAPED[usize::from(code)], 2),
            _ => (bytes[at], 1),
        };
        text.push(byte);
        at += length;
    }
    Cow::Owned(String::from_utf8(text).expect("only whole characters were replaced"))
}

/// What each ASCII character stands for after a backslash.
const ESCAPED: [u8; 128] = {
    let (mut all, mut code) = ([0; 128], 0);
    while code < 128 {
        all[code as usize] = match code {
            b'n' => b'\n',
            b't' => b'\t',
            b'r' => b'\r',
            b'b' | b'f' => b' ',
            _ => code,
        };
        code += 1;
    }
    all
};

pub(super) const BLOCK: usize = 16;

/// The place of a byte in a block, or the block's length. A call to `memchr` costs more than this search.
#[inline]
pub(super) fn place_in(block: &[u8; BLOCK], byte: u8) -> usize {
    const ONES: u128 = u128::MAX / 255;
    let differences = u128::from_le_bytes(*block) ^ (ONES * u128::from(byte));
    (differences.wrapping_sub(ONES) & !differences & (ONES << 7)).trailing_zeros() as usize / 8
}

/// The character that a text's opening `\uXXXX`, or pair of them, stands for, and their length.
fn unicode_escape(text: &str) -> (char, usize) {
    let unit = |at: usize| u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    match unit(0).and_then(|first| char::decode_utf16([first].into_iter().chain(unit(6))).next()) {
        Some(Ok(character)) => (character, 6 * character.len_utf16()),
        Some(Err(_)) => (char::REPLACEMENT_CHARACTER, 6),
        None => ('\\', 1),
    }
}
