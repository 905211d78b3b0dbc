//! Consolidating with no model, from the checkpoints' structured fields. Whether a decision overrules another, or
//! answers a question, is a judgement. So both stay, with their dates, until an agent consolidates.

use std::collections::HashMap;

use smem_base::text::{clip_words, one_line};
use smem_base::time::Millis;

use super::file::{MAX_ENTRIES, Memory, MemoryEntry, Section};
use crate::checkpoint::Checkpoint;

const MAX_TEXT: usize = 300;

pub(crate) struct Distiller<'a> {
    pub memory: Memory,
    /// When each checkpoint was made.
    times: HashMap<&'a str, Millis>,
}

impl<'a> Distiller<'a> {
    pub(crate) fn new(memory: Memory, times: HashMap<&'a str, Millis>) -> Self {
        Self { memory, times }
    }

    /// Takes a checkpoint in. Returns false, and changes nothing, if its decision finds no room.
    pub(crate) fn take(&mut self, checkpoint: &Checkpoint) -> bool {
        let date = smem_base::time::date(checkpoint.time);
        let mut entries = self.memory.entries.clone();
        let time_of =
            |entry: &MemoryEntry| entry.source.as_deref().and_then(|id| self.times.get(id)).copied();
        // One that arrives by a merge may be older than what is there.
        let is_older = |entry: &MemoryEntry| {
            time_of(entry).map_or(entry.date() <= &*date, |time| time <= checkpoint.time)
        };
        let entry = |section, text: &str| {
            let line =
                format!("{date} | {}", clip_words(&smem_base::redact::for_memory(&one_line(text)), MAX_TEXT));
            MemoryEntry { section, line, source: Some(checkpoint.id.clone()) }
        };
        let is_decision = checkpoint.kind() == "decision";
        let decision = checkpoint.decision.clone().or_else(|| is_decision.then(|| checkpoint.gist()));
        let mut new = Vec::from_iter(decision.map(|decision| entry(Section::Decisions, &decision)));
        new.extend(checkpoint.unknowns.iter().map(|unknown| entry(Section::OpenQuestions, unknown)));
        if ["incident", "learning"].contains(&checkpoint.kind()) {
            let context = checkpoint.context.as_ref().filter(|_| checkpoint.kind() == "incident");
            let text = match context.or(checkpoint.impact.as_ref()) {
                Some(detail) => format!("{}: {detail}", checkpoint.gist().trim_end_matches('.')),
                None => checkpoint.gist(),
            };
            new.push(entry(Section::Gotchas, &text));
        }
        // What was to come next on a branch is overtaken by the next checkpoint there that says so.
        let branch = checkpoint.git.branch.as_ref();
        let thread = branch.map_or("Next: ".to_owned(), |branch| format!("Next on {branch}: "));
        if let Some(next) = &checkpoint.next {
            let is_thread =
                |old: &MemoryEntry| old.section == Section::DeferredWork && old.text().starts_with(&thread);
            if entries.iter().all(|old| !is_thread(old) || is_older(old)) {
                new.push(entry(Section::DeferredWork, &format!("{thread}{next}")));
            }
            entries.retain(|old| !is_thread(old) || !is_older(old));
        }
        for new in new {
            // Signs count too: "Use C++" does not repeat "Use C#".
            let is_repeat = |old: &MemoryEntry| old.section == new.section && old.text() == new.text();
            if entries.iter().filter(|old| is_repeat(old)).all(is_older) {
                entries.retain(|old| !is_repeat(old));
                entries.push(new);
            }
        }
        while entries.len() > MAX_ENTRIES {
            // Only what a checkpoint still holds, so that search finds it, and never a decision.
            let worth = |entry: &MemoryEntry| {
                let least_first = [Section::DeferredWork, Section::OpenQuestions, Section::Gotchas];
                least_first.iter().position(|section| *section == entry.section).zip(time_of(entry))
            };
            let removable = entries.iter().enumerate().filter_map(|(at, entry)| Some((worth(entry)?, at)));
            let Some((_, least)) = removable.min() else { return false };
            entries.remove(least);
        }
        self.memory.entries = entries;
        true
    }
}
