//! An answer, and the pieces of markdown that several have.

use serde_json::Value;

/// The same result for a reader and for a program.
pub struct Answer {
    /// Without one, a reader gets the JSON too.
    pub markdown: Option<String>,
    pub json: Value,
}

impl Answer {
    pub fn new(markdown: impl Into<String>, json: Value) -> Self {
        Self { markdown: Some(markdown.into()), json }
    }

    pub fn data(json: Value) -> Self {
        Self { markdown: None, json }
    }

    pub fn text(&self) -> String {
        self.markdown.clone().unwrap_or_else(|| format!("{:#}", self.json))
    }
}

/// A longer list would crowd out the session that asked for it.
const MAX_LISTED: usize = 50;

/// Lines under a heading, or else what stands in for none.
pub fn section(heading: &str, lines: impl IntoIterator<Item = String>, none: &str) -> String {
    let mut lines = lines.into_iter();
    let mut listed: Vec<_> = lines.by_ref().take(MAX_LISTED).collect();
    listed.extend(Some(lines.count()).filter(|more| *more > 0).map(|more| format!("- … and {more} more")));
    format!("\n\n{heading}\n{}", if listed.is_empty() { none.to_owned() } else { listed.join("\n") })
}

/// A line for each label that has a value.
pub fn labelled<'a>(fields: impl IntoIterator<Item = (&'a str, String)>) -> String {
    fields
        .into_iter()
        .filter(|(_, value)| !value.is_empty())
        .map(|(label, value)| format!("{label}: {value}\n"))
        .collect()
}

pub fn not_read(faults: &[String]) -> String {
    faults.iter().map(|fault| format!("\n\nNot read: {fault}")).collect()
}
