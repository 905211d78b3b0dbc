//! YAML as people write it: a tree that knows where each value stands, so that one can be
//! replaced without touching the rest.
//!
//! Every scalar stays text. Typing them would turn the commit `0123456` into a number.

use std::collections::HashMap;
use std::ops::Range;

use granit_parser::{Event, Parser, ScalarStyle, Span, StructureStyle};

use crate::text::fold;

pub const MAX_DEPTH: usize = 32;
/// The bytes that aliases may add to one document.
pub(crate) const MAX_ALIASED: usize = 1 << 20;

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Null,
    Text(String),
    List(Vec<Node>),
    Map(Vec<(Node, Node)>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    pub value: Value,
    /// Its bytes in the whole file.
    pub span: Range<usize>,
    /// Whether it is a collection in brackets.
    flow: bool,
}

/// Text that is no YAML, with the offset of the fault in the whole file.
#[derive(Clone, Debug, PartialEq)]
pub struct Invalid {
    pub offset: usize,
    pub cause: String,
}

impl Invalid {
    /// The fault with its line in `text`.
    pub(crate) fn located(&self, text: &str) -> String {
        format!("line {}: bad YAML: {}", crate::text::line_at(text, self.offset), self.cause)
    }
}

/// Bytes to replace, and what replaces them.
pub type Splice = (Range<usize>, String);

impl Node {
    pub fn new(value: Value, span: Range<usize>) -> Self {
        Self { value, span, flow: false }
    }

    /// JSON as YAML would give it. Its nodes stand nowhere.
    pub fn from_json(json: &serde_json::Value) -> Self {
        use serde_json::Value as Json;
        let text = |text: String| Self::new(Value::Text(text), 0..0);
        match json {
            Json::Null => Self::new(Value::Null, 0..0),
            Json::String(value) => text(value.clone()),
            Json::Array(items) => Self::new(Value::List(items.iter().map(Self::from_json).collect()), 0..0),
            Json::Object(fields) => Self::new(
                Value::Map(
                    fields.iter().map(|(key, value)| (text(key.clone()), Self::from_json(value))).collect(),
                ),
                0..0,
            ),
            other => text(other.to_string()),
        }
    }

    pub fn entries(&self) -> &[(Node, Node)] {
        if let Value::Map(entries) = &self.value { entries } else { &[] }
    }

    fn entry(&self, key: &str) -> Option<&(Node, Node)> {
        let wanted = fold(key);
        self.entries().iter().rfind(|(name, _)| name.as_text().is_some_and(|name| fold(name) == wanted))
    }

    /// The value of a key in any letter case or punctuation. Of repeated keys, the last counts.
    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entry(key).map(|(_, value)| value).filter(|node| node.value != Value::Null)
    }

    pub fn as_text(&self) -> Option<&str> {
        if let Value::Text(text) = &self.value { Some(text) } else { None }
    }

    /// A key's value as trimmed text, unless it is empty. A list is joined with commas.
    pub fn text(&self, key: &str) -> Option<String> {
        Some(self.get(key)?.items().join(", ")).filter(|text| !text.is_empty())
    }

    /// The texts of a list, or the one text of a scalar.
    pub fn items(&self) -> Vec<String> {
        match &self.value {
            Value::Null => Vec::new(),
            Value::Text(text) => Vec::from_iter(Some(text.trim().to_owned()).filter(|text| !text.is_empty())),
            Value::List(items) => items.iter().flat_map(Self::items).collect(),
            // Prose with a colon in it, which YAML took for a key.
            Value::Map(entries) => entries
                .iter()
                .map(|(key, value)| format!("{}: {}", key.items().join(", "), value.items().join(", ")))
                .collect(),
        }
    }

    /// The second of two keys that are the same but for case and punctuation.
    pub fn repeated_key(&self) -> Option<&Node> {
        let mut seen = std::collections::HashSet::new();
        let keys = self.entries().iter().map(|(key, _)| key);
        keys.into_iter()
            .find(|key| key.as_text().map(fold).is_some_and(|name| !name.is_empty() && !seen.insert(name)))
    }

    fn weight(&self) -> usize {
        size_of::<Self>()
            + match &self.value {
                Value::Null => 0,
                Value::Text(text) => text.len(),
                Value::List(items) => items.iter().map(Self::weight).sum(),
                Value::Map(entries) => entries.iter().map(|(key, value)| key.weight() + value.weight()).sum(),
            }
    }

    fn depth(&self) -> usize {
        let below = match &self.value {
            Value::List(items) => items.iter().map(Self::depth).max(),
            Value::Map(entries) => entries.iter().map(|(key, value)| key.depth().max(value.depth())).max(),
            _ => None,
        };
        below.map_or(0, |depth| depth + 1)
    }

    /// The edit of `text`, from which this mapping was read, that gives `key` a value. The value is
    /// already YAML. A new key goes last; comments and the spelling of the key stay.
    pub fn set(&self, text: &str, key: &str, value: &str, line_end: &str) -> Splice {
        if let Some((name, old)) = self.entry(key) {
            let colon = text[name.span.end..].find(':').map_or(name.span.end, |at| name.span.end + at + 1);
            let is_inline =
                old.span.start >= colon && text[colon..old.span.start].trim_matches([' ', '\t']).is_empty();
            return match () {
                _ if old.span.is_empty() => (colon..colon, format!(" {value}")),
                _ if is_inline => (old.span.clone(), value.to_owned()),
                _ => (colon..old.span.end.max(colon), format!(" {value}")),
            };
        }
        let Some((name, last)) = self.entries().last() else {
            return (self.span.clone(), format!("{key}: {value}{line_end}"));
        };
        let end = last.span.end.max(name.span.end);
        if self.flow {
            return (end..end, format!(", {key}: {value}"));
        }
        let end = text[end..].find(['\r', '\n']).map_or(text.len(), |at| end + at);
        let line = &text[text[..name.span.start].rfind(['\r', '\n']).map_or(0, |at| at + 1)..name.span.start];
        (end..end, format!("{line_end}{}{key}: {value}", " ".repeat(line.chars().count())))
    }
}

struct Reader<'t> {
    text: &'t str,
    start: usize,
    parser: Parser<'t, granit_parser::StrInput<'t>>,
    anchors: HashMap<usize, Node>,
    aliased: usize,
}

impl<'t> Reader<'t> {
    fn offset(&self, marker: &granit_parser::Marker) -> usize {
        let by_count = || self.text.char_indices().nth(marker.index()).map_or(self.text.len(), |(at, _)| at);
        self.start + self.text.floor_char_boundary(marker.byte_offset().unwrap_or_else(by_count))
    }

    fn next(&mut self) -> Result<Option<(Event<'t>, Span)>, Invalid> {
        self.parser
            .next()
            .transpose()
            .map_err(|error| Invalid { offset: self.offset(error.marker()), cause: error.info() })
    }

    /// The next node, or where the collection or document around it ends.
    fn node(&mut self, depth: usize) -> Result<Result<Node, usize>, Invalid> {
        loop {
            let Some((event, span)) = self.next()? else { return Ok(Err(self.start + self.text.len())) };
            let (start, end) = (self.offset(&span.start), self.offset(&span.end));
            let invalid = |cause: String| Invalid { offset: start, cause };
            let too_deep = || invalid(format!("it is nested more than {MAX_DEPTH} levels deep"));
            let is_map = matches!(event, Event::MappingStart { .. });
            let (node, anchor) = match event {
                Event::Scalar { value, style, anchor_id, .. } => {
                    let source = self.text.get(start - self.start..end - self.start).unwrap_or_default();
                    let is_plain = matches!(style, ScalarStyle::Plain { .. });
                    let is_null = is_plain && matches!(&*value, "" | "~" | "null" | "Null" | "NULL");
                    let end =
                        if is_null && source != value { start } else { start + source.trim_end().len() };
                    (
                        Node::new(
                            if is_null { Value::Null } else { Value::Text(value.into_owned()) },
                            start..end,
                        ),
                        anchor_id,
                    )
                }
                Event::SequenceStart { style, anchor_id, .. }
                | Event::MappingStart { style, anchor_id, .. } => {
                    if depth >= MAX_DEPTH {
                        return Err(too_deep());
                    }
                    (self.collection(is_map, style == StructureStyle::Flow, start, depth)?, anchor_id)
                }
                Event::Alias { anchor_id, .. } => {
                    let target = self
                        .anchors
                        .get(&anchor_id)
                        .ok_or_else(|| invalid("an alias refers to itself".to_owned()))?;
                    self.aliased += target.weight();
                    if self.aliased > MAX_ALIASED {
                        return Err(invalid(format!(
                            "its aliases expand to more than {} MiB",
                            MAX_ALIASED >> 20
                        )));
                    }
                    if depth + target.depth() > MAX_DEPTH {
                        return Err(too_deep());
                    }
                    (Node { span: start..end, ..target.clone() }, 0)
                }
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } | Event::StreamEnd { .. } => {
                    return Ok(Err(end));
                }
                _ => continue,
            };
            if anchor != 0 {
                self.anchors.insert(anchor, node.clone());
            }
            return Ok(Ok(node));
        }
    }

    fn collection(&mut self, is_map: bool, flow: bool, start: usize, depth: usize) -> Result<Node, Invalid> {
        let mut items = Vec::<Node>::new();
        let end = loop {
            match self.node(depth + 1)? {
                Ok(item) => items.push(item),
                Err(end) if flow => break end,
                // A block ends where the next one starts, which is after its comments.
                Err(_) => {
                    break items
                        .iter()
                        .rfind(|item| !item.span.is_empty())
                        .map_or(start, |item| item.span.end);
                }
            }
        };
        let value = if is_map {
            let mut items = items.into_iter();
            Value::Map(std::iter::from_fn(|| items.next().zip(items.next())).collect())
        } else {
            Value::List(items)
        };
        Ok(Node { value, span: start..end, flow })
    }
}

/// Reads the mapping in `text[range]`. An empty document is an empty mapping.
pub fn mapping(text: &str, range: Range<usize>) -> Result<Node, Invalid> {
    let (start, text) = (range.start, &text[range]);
    let mut reader =
        Reader { text, start, parser: Parser::new_from_str(text), anchors: HashMap::new(), aliased: 0 };
    let node = reader.node(0)?.ok().filter(|node| node.value != Value::Null);
    if let Some(second) = reader.node(0)?.ok().filter(|node| node.value != Value::Null) {
        return Err(Invalid { offset: second.span.start, cause: "a second document starts here".to_owned() });
    }
    match node {
        None => Ok(Node::new(Value::Map(Vec::new()), start..start)),
        Some(node) if matches!(node.value, Value::Map(_)) => Ok(node),
        Some(node) => Err(Invalid {
            offset: node.span.start,
            cause: "expected lines of the form `key: value`".to_owned(),
        }),
    }
}

/// Like [`mapping`], for what must be read even if it is invalid: then each key is read by itself,
/// and one that still fails is taken as plain text. Also says what was wrong.
pub fn salvage(text: &str, range: Range<usize>) -> (Node, Option<Invalid>) {
    let bad = match mapping(text, range.clone()) {
        Ok(fields) => return (fields, None),
        Err(bad) => bad,
    };
    let lines = crate::text::lines_with_offsets(&text[range.clone()]);
    let starts: Vec<_> = lines
        .filter(|(_, line)| crate::front_matter::key_of(line).is_some())
        .map(|(at, _)| range.start + at)
        .chain([range.end])
        .collect();
    let entry = |pair: &[usize]| {
        // A list that closes its bracket at the margin is fine once it is indented.
        let source = text[pair[0]..pair[1]].trim_end().replace('\n', "\n ");
        let plain = || {
            source.split_once(':').map(|(key, value)| {
                Node::from_json(&serde_json::json!({ key: crate::text::one_line(value) }))
            })
        };
        mapping(&source, 0..source.len()).ok().or_else(plain)?.entries().first().cloned()
    };
    (Node::new(Value::Map(starts.windows(2).filter_map(entry).collect()), 0..0), Some(bad))
}

/// Gives a key of a markdown file's front matter a value that is already YAML.
pub fn set_in_front_matter(text: &mut String, key: &str, value: &str, line_end: &str) -> Result<(), String> {
    let crate::front_matter::FrontMatter::Found { yaml, .. } = crate::front_matter::find(text) else {
        return Err("it has no front matter".to_owned());
    };
    let (range, new) = mapping(text, yaml).map_err(|bad| bad.located(text))?.set(text, key, value, line_end);
    text.replace_range(range, &new);
    Ok(())
}

/// Text in double quotes, on one line.
pub fn quoted(text: &str) -> String {
    let mut quoted = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => quoted.extend(['\\', c]),
            '\n' => quoted.push_str("\\n"),
            _ if c.is_control()
                || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}') =>
            {
                quoted.push_str(&format!("\\u{:04x}", c as u32));
            }
            _ => quoted.push(c),
        }
    }
    quoted + "\""
}

/// Text as a scalar that every YAML reader takes as that text: bare if it can be.
pub fn scalar(text: &str) -> String {
    let is_word =
        matches!(&*text.to_lowercase(), "true" | "false" | "yes" | "no" | "on" | "off" | "y" | "n" | "null");
    let is_bare = text.starts_with(char::is_alphabetic)
        && !text.ends_with(' ')
        && text.chars().all(|c| c.is_alphanumeric() || " -_./()+@'".contains(c));
    if is_bare && !is_word { text.to_owned() } else { quoted(text) }
}

/// A list on one line.
pub fn flow_list(items: &[String]) -> String {
    format!("[{}]", items.iter().map(|item| scalar(item)).collect::<Vec<_>>().join(", "))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use smem_testing::{awkward_text, seeded};

    fn read(text: &str) -> Result<Node, Invalid> {
        mapping(text, 0..text.len())
    }

    fn with(text: &str, key: &str) -> String {
        let (range, new) = read(text).unwrap().set(text, key, "x", "\n");
        format!("{}{new}{}", &text[..range.start], &text[range.end..])
    }

    #[test]
    fn scalars_stay_text() {
        let node = read("Commit: 0123456\nfiles-changed: [1e3, no]\nnothing:\n").unwrap();
        assert_eq!(node.text("commit").unwrap(), "0123456");
        assert_eq!(node.get("files_changed").unwrap().items(), ["1e3", "no"]);
        assert_eq!(node.get("nothing"), None);
    }

    #[test]
    fn setting_a_key_changes_only_its_value() {
        for (before, after) in [
            ("é: ü\nA:   'b'  # why\nc: d\n", "é: ü\nA:   x  # why\nc: d\n"),
            ("a:\nc: d\n", "a: x\nc: d\n"),
            ("a: ~\nc: d\n", "a: x\nc: d\n"),
            ("a:\n  - 1\n  - 2\n# next\nc: d\n", "a: x\n# next\nc: d\n"),
            ("a: [1,\n  2] # two\n", "a: x # two\n"),
            ("a: >\n  one\n  two\nc: d\n", "a: x\nc: d\n"),
            ("  b: c # note\n", "  b: c # note\n  a: x\n"),
            ("b:\n", "b:\na: x\n"),
            ("{b: c}", "{b: c, a: x}"),
            ("", "a: x\n"),
        ] {
            assert_eq!(with(before, "a"), after);
        }
    }

    #[test]
    fn bombs_are_refused() {
        let laughs: String = (1..30).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1)).collect();
        assert!(read(&format!("a0: &a0 ha\n{laughs}")).unwrap_err().cause.contains("aliases expand"));
        assert!(
            read(&format!("a: {}{}", "[".repeat(99), "]".repeat(99))).unwrap_err().cause.contains("nested")
        );
    }

    proptest! {
        #![proptest_config(seeded(300))]

        #[test]
        fn any_text_is_read_back_and_none_panics(text in awkward_text()) {
            drop(read(&text));
            let node = read(&format!("a: {}\nb: [{0}]", scalar(&text))).unwrap();
            prop_assert_eq!(node.get("a").unwrap().as_text(), Some(&*text));
        }
    }
}
