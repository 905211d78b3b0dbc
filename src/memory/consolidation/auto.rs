//! Consolidating with no model, from the checkpoints' structured fields. Keeping a stale entry does
//! less harm than dropping a true one, so one replaces another only on plain signs.

use std::collections::HashMap;

use super::file::{Entry, MAX_ENTRIES, Memory, Section};
use crate::base::text::{clip_words, one_line, words};
use crate::base::time::Millis;
use crate::memory::checkpoint::Checkpoint;
use crate::memory::disagreement::{set, supersedes};

const MAX_TEXT: usize = 300;

fn answers(decision: &str, question: &str) -> bool {
    let (decision, question) = (set(decision), set(question));
    question.len() > 1 && 3 * question.intersection(&decision).count() >= 2 * question.len()
}

pub struct Distiller<'a> {
    pub memory: Memory,
    /// Each decision that gave way, and the one that it gave way to.
    pub replaced: Vec<(String, String)>,
    /// When each checkpoint was made.
    times: HashMap<&'a str, Millis>,
}

impl<'a> Distiller<'a> {
    pub fn new(memory: Memory, times: HashMap<&'a str, Millis>) -> Self {
        Self { memory, times, replaced: Vec::new() }
    }

    /// Takes a checkpoint in. Returns false, and changes nothing, if its decision finds no room.
    pub fn take(&mut self, checkpoint: &Checkpoint) -> bool {
        let (date, mut entries) = (crate::base::time::date(checkpoint.time), self.memory.entries.clone());
        let time_of = |entry: &Entry| entry.source.as_deref().and_then(|id| self.times.get(id)).copied();
        // One that arrives by a merge may be older than what is there.
        let is_older =
            |entry: &Entry| time_of(entry).map_or(entry.date() <= &*date, |time| time <= checkpoint.time);
        let entry = |section, text: &str| {
            let line =
                format!("{date} | {}", clip_words(&crate::redact::for_memory(&one_line(text)), MAX_TEXT));
            Entry { section, line, source: Some(checkpoint.id.clone()) }
        };
        let told = checkpoint.description.to_lowercase();
        let is_named = |old: &Entry| {
            ["supersede", "replace", "revers", "revert"].iter().any(|sign| told.contains(sign))
                && old.source.as_ref().is_some_and(|id| told.contains(&id.to_lowercase()))
        };

        let mut new = Vec::new();
        if let Some(decision) = checkpoint
            .decision
            .clone()
            .or_else(|| (checkpoint.kind() == "decision").then(|| checkpoint.gist()))
        {
            let is_overruled = entries.iter().any(|later| {
                later.section == Section::Decisions
                    && !is_older(later)
                    && supersedes(later.text(), &[], &decision)
            });
            entries.retain(|old| {
                !is_older(old)
                    || match old.section {
                        Section::Decisions => {
                            !is_named(old) && !supersedes(&decision, &checkpoint.alternatives, old.text())
                        }
                        Section::OpenQuestions => !answers(&decision, old.text()),
                        _ => true,
                    }
            });
            new.extend((!is_overruled).then(|| entry(Section::Decisions, &decision)));
        }
        new.extend(checkpoint.unknowns.iter().map(|unknown| entry(Section::OpenQuestions, unknown)));
        if ["incident", "learning"].contains(&checkpoint.kind()) {
            let detail = if checkpoint.kind() == "incident" { checkpoint.context.as_ref() } else { None }
                .or(checkpoint.impact.as_ref());
            new.push(entry(
                Section::Gotchas,
                &detail.map_or(checkpoint.gist(), |detail| {
                    format!("{}: {detail}", checkpoint.gist().trim_end_matches('.'))
                }),
            ));
        }
        // What was to come next on a branch is overtaken by the next checkpoint there that says so.
        let thread = checkpoint
            .git
            .branch
            .as_ref()
            .map_or("Next: ".to_owned(), |branch| format!("Next on {branch}: "));
        if let Some(next) = &checkpoint.next {
            let is_thread =
                |old: &Entry| old.section == Section::DeferredWork && old.text().starts_with(&thread);
            new.extend(
                entries
                    .iter()
                    .all(|old| !is_thread(old) || is_older(old))
                    .then(|| entry(Section::DeferredWork, &format!("{thread}{next}"))),
            );
            entries.retain(|old| !is_thread(old) || !is_older(old));
        }
        for new in new {
            entries.retain(|old| old.section != new.section || words(old.text()) != words(new.text()));
            entries.push(new);
        }
        while entries.len() > MAX_ENTRIES {
            // Only what a checkpoint still holds, so that search finds it, and never a decision.
            let worth = |entry: &Entry| {
                [Section::DeferredWork, Section::OpenQuestions, Section::Gotchas]
                    .iter()
                    .position(|section| *section == entry.section)
                    .zip(time_of(entry))
            };
            let Some((_, least)) =
                entries.iter().enumerate().filter_map(|(at, entry)| Some((worth(entry)?, at))).min()
            else {
                return false;
            };
            entries.remove(least);
        }
        let is_gone = |old: &&Entry| {
            old.section == Section::Decisions
                && entries.iter().all(|kept| words(kept.text()) != words(old.text()))
        };
        let by = checkpoint.decision.clone().unwrap_or_else(|| checkpoint.gist());
        self.replaced.extend(
            self.memory.entries.iter().filter(is_gone).map(|old| (old.text().to_owned(), one_line(&by))),
        );
        self.memory.entries = entries;
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_decision_replaces_only_one_on_the_same_matter() {
        for (old, new, alternative, expected) in [
            ("Use SQLite for the cache", "Use Redis for the cache, since two hosts share it", "", true),
            ("Use SQLite for the cache", "Use SQLite for the queue", "", false),
            ("Use SQLite for the cache", "Use Redis for the queue instead of SQLite", "", false),
            ("Store sessions in SQLite", "Store sessions in Postgres", "SQLite", true),
            ("Store sessions in SQLite", "Replace SQLite with files when storing sessions", "", true),
            ("Set the timeout to 30 seconds", "Set the timeout to 90 seconds", "", true),
            ("Use Postgres for production", "Use nginx for production", "", false),
            ("Use pytest for tests", "Use Docker for tests", "", false),
            ("Use tabs", "Do not use tabs", "", true),
            ("Never use tabs", "Use tabs", "", true),
            ("Migrate shard 1", "Migrate shard 2", "", false),
            ("Log as JSON instead of text", "Send mail as HTML", "text", false),
        ] {
            assert_eq!(supersedes(new, &[alternative.to_owned()], old), expected, "{new}");
        }
    }
}
