//! Reading the fields of memory files in every shape that they have had, and saying what is wrong with one.

use std::collections::HashSet;
use std::fmt;
use std::hash::Hash;

use serde::Serialize;
use serde_json::Value;
use smem_base::files::TextFile;
use smem_base::front_matter::{self, FrontMatter};
use smem_base::time::Millis;
use smem_base::yaml::{self, Node};

/// The most characters of a summary.
pub(crate) const SUMMARY: usize = 150;

/// What is wrong in a file.
#[derive(Debug)]
pub struct Fault {
    pub line: Option<usize>,
    pub cause: String,
}

impl Fault {
    pub(crate) fn conflict(line: usize) -> Self {
        Self { line: Some(line), cause: "a merge conflict is marked here".to_owned() }
    }

    pub fn yaml(bad: &yaml::Invalid, text: &str) -> Self {
        let line = smem_base::text::line_at(text, bad.offset);
        Self { line: Some(line), cause: format!("bad YAML: {}", bad.cause) }
    }
}

impl<T: Into<String>> From<T> for Fault {
    fn from(cause: T) -> Self {
        Self { line: None, cause: cause.into() }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some(line) = self.line {
            write!(f, "line {line}: ")?;
        }
        f.write_str(&self.cause)
    }
}

/// A file that could not be read, or not all of it.
#[derive(Clone, Debug, Serialize, thiserror::Error)]
#[error("{path}: {reason}")]
pub struct Skipped {
    pub path: String,
    pub reason: String,
}

/// A list that was stored or sent as one text: JSON, or with `by_commas` words between commas, or prose.
pub fn split_list(text: &str, by_commas: bool) -> Vec<String> {
    let item = |item: &Value| item.as_str().map_or_else(|| item.to_string(), str::to_owned);
    let items = match serde_json::from_str::<Vec<Value>>(text) {
        Ok(items) => items.iter().map(item).collect(),
        Err(_) if by_commas => text.split(',').map(str::to_owned).collect(),
        Err(_) => vec![text.to_owned()],
    };
    items.iter().map(|item| item.trim().to_owned()).filter(|item| !item.is_empty()).collect()
}

/// The items in their order, without those whose key an earlier one has.
pub(crate) fn first_of_each<T, K: Eq + Hash>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> Vec<T> {
    let mut seen = HashSet::new();
    let mut firsts = Vec::new();
    for item in items {
        if seen.insert(key(&item)) {
            firsts.push(item);
        }
    }
    firsts
}

pub(crate) fn push_new(list: &mut Vec<String>, item: String) {
    if !item.is_empty() && !list.contains(&item) {
        list.push(item);
    }
}

pub(crate) fn is_day(name: &str) -> bool {
    let fits =
        |(at, byte): (usize, u8)| if at == 4 || at == 7 { byte == b'-' } else { byte.is_ascii_digit() };
    name.len() == 10 && name.bytes().enumerate().all(fits)
}

/// A time as checkpoints and briefs have had it: a timestamp, a day, or Unix seconds or milliseconds.
pub(crate) fn read_time(text: &str) -> Option<Millis> {
    /// As seconds this is in the year 2286, so a larger number counts milliseconds.
    const MOST_SECONDS: f64 = 1e10;
    let Ok(number) = text.parse::<f64>() else { return smem_base::time::parse_absolute(text) };
    let time = if number > MOST_SECONDS { number } else { number * 1e3 };
    Some(time as Millis).filter(|time| (0..1 << 47).contains(time))
}

/// The fields of a file in markdown or JSON, and its text. The warning is what had to be guessed.
pub(crate) fn read_fields(
    path: &str,
    file: &TextFile,
    text_key: &str,
) -> Result<(Node, String, Option<Fault>), Fault> {
    let text = file.unix_text();
    if text.contains('\0') {
        return Err("it is not text".into());
    }
    if let Some(line) = smem_base::markdown::conflict_line(&text).filter(|line| {
        !smem_base::markdown::ends_in_code(&text.lines().take(line - 1).collect::<Vec<_>>().join("\n"))
    }) {
        return Err(Fault::conflict(line));
    }
    if path.to_lowercase().ends_with(".json") {
        let value = serde_json::from_str::<serde_json::Map<_, _>>(&text)
            .map_err(|error| format!("bad JSON: {error}"))?;
        let fields = Node::from_json(&value.into());
        return Ok((fields.clone(), fields.text(text_key).unwrap_or_default(), None));
    }
    let nothing = Node::new(yaml::Value::Null, 0..0);
    Ok(match front_matter::find(&text) {
        FrontMatter::Found { yaml, body } => {
            let above = text[..yaml.start].trim_end().trim_end_matches('-');
            let (fields, fault) = yaml::salvage(&text, yaml);
            let content = format!("{above}{}", &text[body..]).trim().to_owned();
            (fields, content, fault.map(|bad| Fault::yaml(&bad, &text)))
        }
        FrontMatter::Unclosed(_) => {
            (nothing, text.trim().to_owned(), Some("its front matter is never closed".into()))
        }
        FrontMatter::Absent => (nothing, text.trim().to_owned(), None),
    })
}

pub(crate) fn read_list(fields: &Node, key: &str, by_commas: bool) -> Vec<String> {
    let Some(node) = fields.get(key) else { return Vec::new() };
    node.as_text().map_or_else(|| node.items(), |text| split_list(text, by_commas))
}

/// The first sentence or line of a text.
pub(crate) fn first_sentence(text: &str) -> String {
    let mut lines = text.lines().map(|line| line.trim_start_matches(['#', ' ']).trim());
    let line = lines.find(|line| !line.is_empty()).unwrap_or_default();
    let sentence = line.split_once(". ").map_or(line, |(first, _)| first);
    match sentence.char_indices().nth(SUMMARY) {
        Some(_) => sentence.chars().take(SUMMARY - 3).collect::<String>() + "...",
        None => sentence.to_owned(),
    }
}
