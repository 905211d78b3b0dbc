//! A guard in words, for the person who signs it.

use std::fmt;

use smem_base::text::count;

use super::spec::{Act, Edit, Expansion, Guard, Shape};

/// How the reason for a stop begins. Capture knows a stopped call by it, so it must not change.
pub const STOPPED: &str = "git smem stopped this call";
/// How the note on a corrected call begins. Capture knows such a call by it, so it must not change.
pub const CORRECTED: &str = "git smem corrected this call";
/// Opens the last part of that note, which is the line that ran. Capture reads the line from there.
pub const WHAT_RAN: &str = "\nWhat ran: ";
/// How the reason begins for which a turn may not end. Capture tells it from a person's prompt by this.
pub const UNFINISHED: &str = "git smem stopped this turn from ending";

fn listed(words: &[String], joint: &str) -> String {
    words.iter().map(|word| format!("`{word}`")).collect::<Vec<_>>().join(joint)
}

impl fmt::Display for Edit {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Drop(word) => write!(out, "drop `{word}`"),
            Self::Swap { from, to } => write!(out, "put `{to}` for `{from}`"),
            Self::Add(word) => write!(out, "add `{word}`"),
            Self::Quote => write!(out, "quote it"),
            Self::Set { name, value } => write!(out, "set `{name}={value}`"),
            Self::Launcher(words) => write!(out, "start it with `{}`", words.join(" ")),
        }
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.unquoted {
            Some(Expansion::FlagValue) => write!(out, "an unquoted pattern that is meant for the program"),
            Some(Expansion::Query) => write!(out, "an unquoted address with `?`"),
            Some(Expansion::Brackets) => write!(out, "an unquoted `[name]`"),
            Some(Expansion::Equals) => write!(out, "an unquoted word that starts with `==`"),
            None if !self.path.is_empty() => write!(out, "an edit of `{}`", self.path),
            None if !self.skill.is_empty() => write!(out, "the skill `{}`", self.skill),
            None if !self.tool.is_empty() => write!(out, "the tool `{}`", self.tool),
            None => write!(out, "{}`{}`", if self.bare { "a bare " } else { "" }, self.command.join(" ")),
        }?;
        if !self.with.is_empty() {
            write!(out, " with {}", listed(&self.with, " and "))?;
        }
        if self.operands > 0 {
            write!(out, " with {} or more operands", self.operands)?;
        }
        if !self.without.is_empty() {
            write!(out, " without {}", listed(&self.without, " or "))?;
        }
        Ok(())
    }
}

impl fmt::Display for Guard {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let edits = |shape: &Shape| shape.edits.iter().map(Edit::to_string).collect::<Vec<_>>().join(" and ");
        // Shapes that are treated alike share a clause.
        let clauses = self.calls.chunk_by(|a, b| a.edits == b.edits).map(|alike| {
            let shapes = alike.iter().map(Shape::to_string).collect::<Vec<_>>().join(", or ");
            match self.action {
                Act::Remind => format!("reminds at {shapes}"),
                Act::Rewrite if !alike[0].edits.is_empty() => {
                    format!("corrects {shapes} ({})", edits(&alike[0]))
                }
                Act::Rewrite | Act::Stop => format!("stops {shapes}"),
            }
        });
        write!(out, "{}", clauses.collect::<Vec<_>>().join("; "))?;
        let systems = self.systems.iter().map(|system| system.name().to_owned()).collect();
        for (word, names) in
            [("on", &systems), ("in", &self.shells)].into_iter().filter(|(_, names)| !names.is_empty())
        {
            write!(out, ", only {word} {}", names.join(" or "))?;
        }
        write!(out, "{}", if self.firm { ", firmly" } else { "" })
    }
}

impl Guard {
    /// Its back-test in a line.
    pub fn record(&self) -> Option<String> {
        let test = self.backtest.as_ref()?;
        let failures = format!("{} of {}", test.stopped, count(test.failures, "failure"));
        let sound = format!("touched {} of {}", test.false_stops, count(test.sound, "sound call"));
        Some(match self.action {
            Act::Remind => format!("would have come before {failures}, and stops no call"),
            _ if test.failures == 0 => format!("would have met no failure, and {sound}"),
            Act::Rewrite => format!("would have corrected {failures}, and {sound}"),
            Act::Stop => format!("would have stopped {failures}, and {sound}"),
        })
    }
}
