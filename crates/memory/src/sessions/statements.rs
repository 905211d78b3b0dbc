//! A conversation as turns, and a message as the sentences that can be quoted by themselves.

use std::sync::LazyLock;

use regex::Regex;
use smem_sessions::{Digest, Said, Speaker};

use crate::passages::{plain, sentences};

pub(crate) struct Statement {
    pub text: String,
    /// The heading or label that it stands under, in lower case.
    pub heading: String,
    /// The number of its line. Statements of one line belong together.
    pub line: usize,
    pub is_item: bool,
}

/// A list item's text, or the line itself.
fn unlisted(line: &str) -> &str {
    let after_number = line.trim_start_matches(|sign: char| sign.is_ascii_digit()).strip_prefix(". ");
    let item = ["- [ ] ", "- [x] ", "- ", "* ", "• "].iter().find_map(|mark| line.strip_prefix(mark));
    item.or(after_number).unwrap_or(line)
}

/// Code, tables and quotations are left out.
pub(crate) fn statements(text: &str) -> Vec<Statement> {
    static LINK: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\[([^\[\]]+)\]\([^() ]*\)").expect("it is valid"));
    let mut all = Vec::new();
    let mut heading = String::new();
    let mut in_code = false;
    let mut has_body = false;
    for (number, line) in text.lines().map(str::trim).enumerate() {
        in_code ^= line.starts_with("```");
        // A label holds for its own paragraph or list, and a heading up to the next.
        if line.is_empty() && has_body && !heading.starts_with('#') {
            heading.clear();
        }
        let words = plain(&LINK.replace_all(unlisted(line), "$1"));
        if in_code || words.is_empty() || line.starts_with(['|', '>']) || line.contains('─') {
            continue;
        }
        let is_bold = line.starts_with("**") && line.ends_with("**") && !words.ends_with('.');
        has_body = !(line.starts_with('#') || words.len() < 40 && (is_bold || words.ends_with(':')));
        if has_body {
            let statement = |text: &str| Statement {
                text: text.trim().to_owned(),
                heading: heading.clone(),
                line: number,
                is_item: unlisted(line) != line,
            };
            all.extend(sentences(&words).map(statement));
        } else {
            heading = format!("{}{}", if line.starts_with('#') { "#" } else { "" }, words.to_lowercase());
        }
    }
    all
}

/// A person's message, and all that the agent said before their next.
pub(crate) struct Turn<'a> {
    pub prompt: Option<&'a Said>,
    pub replies: &'a [Said],
    /// The reply with which the agent stopped, unless it was cut off.
    pub report: Option<&'a Said>,
}

impl<'a> Turn<'a> {
    pub(crate) fn all(digest: &'a Digest) -> Vec<Self> {
        let mut turns = Vec::new();
        let mut next = digest.detail.steps.len();
        for messages in digest.prose.chunk_by(|_, later| later.by != Speaker::User).rev() {
            let prompt = messages.first().filter(|first| first.by != Speaker::Agent);
            let replies = &messages[usize::from(prompt.is_some())..];
            let report = replies.last().filter(|last| last.by == Speaker::Agent && last.after >= next);
            turns.push(Self { prompt, replies, report });
            next = messages[0].after;
        }
        turns.reverse();
        turns
    }

    /// The files that were edited, from a reply on.
    pub(crate) fn edited(&self, from: usize) -> impl Iterator<Item = &'a String> + use<'a> {
        self.replies[from..].iter().flat_map(|said| &said.edited)
    }
}
