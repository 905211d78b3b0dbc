//! The dossier in parts, each of which a reader can take alone.

use std::collections::HashSet;

use smem_base::text::{clip, sha256_hex};
use smem_ledger::{Pattern, Status};
use smem_sessions::READING;

use super::check::{Checked, Judgement};
use super::claim::Claim;
use super::dossier::{Dossier, Entry};
use super::progress::Progress;
use super::quoting::{Source, shown};
use crate::curate::Instructions;

const INSTRUCTIONS: &str = include_str!("instructions.md");
const ACROSS_PROJECTS: &str = "in several projects of one person.\n\
    Look above all for what that person says in more than one project, and word it so that it holds in any.";
/// In bytes. With the instructions they come to 25,000 tokens even at three bytes each, which is the most that
/// Claude Code takes from a tool.
const MAX_EVIDENCE: usize = 54_000;
const MAX_KNOWN: usize = 16_000;
const MAX_KNOWN_LINE: usize = 240;

/// What the team has decided or written already.
#[derive(Clone, Copy)]
pub struct Known<'a> {
    pub patterns: &'a [Pattern],
    pub instructions: &'a Instructions<'a>,
}

pub struct Part<'a> {
    pub id: String,
    entries: Vec<&'a Entry>,
    spans_projects: bool,
}

impl Dossier {
    /// What has not been read yet.
    pub fn parts(&self, progress: &Progress) -> Vec<Part<'_>> {
        let (mut parts, mut size) = (Vec::<Vec<&Entry>>::new(), 0);
        for entry in self.waiting(progress) {
            let last = parts.last().and_then(|part| part.last());
            size += entry.text.len()
                + if last.is_some_and(|last| last.heading == entry.heading) {
                    0
                } else {
                    entry.heading.len()
                };
            match parts.last_mut().filter(|_| size <= MAX_EVIDENCE) {
                Some(part) => part.push(entry),
                None => {
                    size = entry.text.len() + entry.heading.len();
                    parts.push(vec![entry]);
                }
            }
        }
        let id = |entries: &[&Entry]| {
            sha256_hex(String::from_iter(entries.iter().map(|entry| &*entry.mark)))[..8].to_owned()
        };
        parts
            .into_iter()
            .map(|entries| Part { id: id(&entries), entries, spans_projects: self.spans_projects })
            .collect()
    }
}

impl Known<'_> {
    /// Earlier claims come first and instruction files last, for where there is no room for all.
    fn section(&self, claims: &[&Claim]) -> String {
        let is_decided = |claim: &Claim| self.patterns.iter().any(|pattern| claim.is_about(pattern));
        let of_claims = claims
            .iter()
            .rev()
            .filter(|claim| !is_decided(claim))
            .map(|claim| (format!("claim `{}`", claim.name), claim.rule.clone()));
        let of_patterns = self.patterns.iter().map(|pattern| {
            let kind = if matches!(pattern.status, Status::Rejected | Status::Retired) {
                "rejected"
            } else {
                "rule"
            };
            let fix = pattern.resolutions.first().map_or("", |resolution| &resolution.summary);
            (format!("{kind} `{}`", pattern.id), format!("{}: {fix}", pattern.name))
        });
        let of_files =
            self.instructions.passages().map(|passage| (shown(&passage.place()), passage.text.clone()));
        let mut lines = of_claims.chain(of_patterns).chain(of_files).peekable();
        let mut text = String::from(if lines.peek().is_some() { "\n## Already known\n\n" } else { "" });
        while let Some((label, words)) = lines.next_if(|_| text.len() < MAX_KNOWN) {
            text += &format!("{label} > {}\n", clip(&shown(&words), MAX_KNOWN_LINE));
        }
        match lines.count() {
            0 => text,
            more => text + &format!("There is no room for {more} more.\n"),
        }
    }
}

fn evidence<'e>(entries: impl Iterator<Item = &'e Entry>) -> String {
    let (mut text, mut last) = (String::new(), None::<&Entry>);
    for entry in entries {
        let is_new_section = last.is_none_or(|last| last.source != entry.source);
        if is_new_section {
            text += match entry.source {
                Source::Failure => "\n## Failures that recur\n",
                Source::Typed => "\n## What people typed\n",
                Source::Review => "\n## Review comments that sessions fetched\n",
                Source::Note => "\n## Notes in the agent's own memory\n\n",
            };
        }
        if is_new_section || last.is_some_and(|last| last.heading != entry.heading) {
            text += &entry.heading;
        }
        text += &entry.text;
        last = Some(entry);
    }
    text
}

impl Part<'_> {
    pub(super) fn marks(&self) -> Vec<String> {
        self.entries.iter().map(|entry| entry.mark.clone()).collect()
    }

    fn opening(&self) -> String {
        let whose = if self.spans_projects { ACROSS_PROJECTS } else { "in one project." };
        format!("{READING} {}\n\n{}", self.id, INSTRUCTIONS.replace("PART", &self.id).replace("WHOSE", whose))
    }

    /// All that its reader gets.
    pub fn text(&self, known: Known, claims: &[&Claim]) -> String {
        let evidence = evidence(self.entries.iter().copied());
        format!(
            "{}{}{evidence}\nPart {} ends here. Now give your answer.\n",
            self.opening(),
            known.section(claims),
            self.id
        )
    }

    /// Asks once more for the claims that were refused, with only the evidence that they cite.
    pub fn second_request(&self, checked: &[Checked]) -> Option<String> {
        let (mut refused, mut cited) = (String::new(), HashSet::new());
        for Checked { given, judgement, .. } in checked {
            if let Judgement::Refused(reason) = judgement {
                refused += &format!("\n> {}\nRefused: {}\n", shown(&given.to_string()), shown(reason));
                cited.extend(
                    given["evidence"].as_array().into_iter().flatten().filter_map(|one| one["id"].as_str()),
                );
            }
        }
        let evidence = evidence(self.entries.iter().copied().filter(|entry| cited.contains(&*entry.id)));
        let request = "These claims of your first answer were refused. Answer again with those that you can mend, and no others.";
        (!refused.is_empty()).then(|| {
            format!("{}{evidence}\n## Refused\n\n{request}\n{}", self.opening(), clip(&refused, MAX_KNOWN))
        })
    }
}
