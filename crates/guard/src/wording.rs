//! A guard in one sentence, for everybody who decides on it.

use std::fmt;

use smem_base::text::count;

use super::spec::{Act, Edit, Expansion, Guard, Need, Shape};

/// How the reason for a stop begins. Capture knows a stopped call by it, so it must not change.
pub const STOPPED: &str = "git smem stopped this call";
/// How the note on a corrected call begins. Capture knows such a call by it, so it must not change.
pub const CORRECTED: &str = "git smem corrected this call";
/// Opens the last part of that note, which is the line that ran. Capture reads the line from there.
pub const WHAT_RAN: &str = "\nWhat ran: ";
/// How the reason begins for which a turn may not end. Capture tells it from a person's prompt by this.
pub const UNFINISHED: &str = "git smem stopped this turn from ending";

pub(super) fn listed<'w>(words: impl IntoIterator<Item = &'w String>, joint: &str) -> String {
    words.into_iter().map(|word| format!("`{word}`")).collect::<Vec<_>>().join(joint)
}

/// A list in which `!` makes an exception. `all` is what one of exceptions alone starts from.
pub(super) fn with_exceptions(lines: &[String], all: &str) -> String {
    let (exceptions, named): (Vec<_>, Vec<_>) = lines.iter().partition(|line| line.starts_with('!'));
    let exceptions: Vec<_> = exceptions.iter().map(|line| line[1..].to_owned()).collect();
    let named = if named.is_empty() { all.to_owned() } else { listed(named, " or ") };
    if exceptions.is_empty() { named } else { format!("{named} except {}", listed(&exceptions, " or ")) }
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
            Self::Command(words) => write!(out, "make it `{}`", words.join(" ")),
            Self::RunFrom(folder) if folder == "." => write!(out, "run it from the top of the repository"),
            Self::RunFrom(folder) => write!(out, "run it from `{folder}/`"),
            Self::FromTop => write!(out, "take it from there"),
        }
    }
}

impl Shape {
    fn text_in_words(&self, text: &str) -> String {
        format!("{} `{text}`", if self.regex { "text that matches" } else { "the text" })
    }

    /// A command that has to pass, as a person would type it.
    pub(super) fn typed(&self) -> String {
        format!("`{}`", [&self.command[..], &self.with].concat().join(" "))
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.unquoted {
            Some(Expansion::NoMatch) => write!(out, "an unquoted glob that matches no file"),
            Some(Expansion::Equals) => write!(out, "an unquoted word that starts with `==`"),
            None if self.misplaced => {
                write!(out, "a relative path that exists only from the top of the repository")
            }
            None if self.end_of_turn => write!(out, "the end of a turn"),
            None if !self.must_write.is_empty() => {
                return write!(
                    out,
                    "an edit that makes a file without {}, or takes it out",
                    self.text_in_words(&self.must_write)
                );
            }
            None if self.path == "*" && !self.text.is_empty() => {
                return write!(out, "an edit that adds {}", self.text_in_words(&self.text));
            }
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
        if !self.text.is_empty() {
            write!(out, " with {}", self.text_in_words(&self.text))?;
        }
        if !self.without.is_empty() {
            write!(out, " without {}", listed(&self.without, " or "))?;
        }
        if !self.without_text.is_empty() {
            write!(out, " without {}", self.text_in_words(&self.without_text))?;
        }
        Ok(())
    }
}

impl fmt::Display for Need {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let edit = match self.when_changed.is_empty() {
            true => "edit".to_owned(),
            false => format!("edit of {}", with_exceptions(&self.when_changed, "any file")),
        };
        let have = |number: usize| if number == 1 { "has" } else { "have" };
        let commands = Vec::from_iter(self.passed.iter().map(Shape::typed)).join(" and ");
        let passed = format!("until {commands} {} passed since the last {edit}", have(self.passed.len()));
        let changed = format!(
            "after an {edit} until {} {} changed too",
            listed(&self.changed, " and "),
            have(self.changed.len())
        );
        let parts =
            [(!self.passed.is_empty()).then_some(passed), (!self.changed.is_empty()).then_some(changed)];
        write!(out, "{}", Vec::from_iter(parts.into_iter().flatten()).join(", and "))
    }
}

impl Guard {
    /// The calls that it acts on.
    pub fn calls_in_words(&self) -> String {
        shapes_in_words(&self.calls)
    }

    /// Its sentence in a pattern that is limited to some paths.
    pub fn sentence(&self, scope: &[String]) -> String {
        match () {
            _ if scope.is_empty() || self.paths == scope => self.to_string(),
            _ if self.paths.is_empty() => Self { paths: scope.to_vec(), ..self.clone() }.to_string(),
            _ => format!("{self}; its rule holds only in {}", with_exceptions(scope, "any path")),
        }
    }
}

fn shapes_in_words(shapes: &[Shape]) -> String {
    let mut text = String::new();
    let mut said = Vec::new();
    for shape in shapes {
        match shape.path.strip_prefix('!') {
            _ if said.contains(&shape) => {}
            Some(path) => text += &format!(", except of `{path}`"),
            None => text += &format!("{}{shape}", if text.is_empty() { "" } else { ", or " }),
        }
        said.push(shape);
    }
    text
}

impl fmt::Display for Guard {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let edits = |shape: &Shape| shape.edits.iter().map(Edit::to_string).collect::<Vec<_>>().join(" and ");
        // Shapes that are treated alike share a clause.
        let clauses = self.calls.chunk_by(|a, b| a.edits == b.edits).map(|alike| {
            let shapes = shapes_in_words(alike);
            match self.action {
                Act::Remind => format!("reminds at {shapes}"),
                Act::Rewrite if !alike[0].edits.is_empty() => {
                    format!("corrects {shapes} ({})", edits(&alike[0]))
                }
                Act::Rewrite | Act::Stop => format!("stops {shapes}"),
            }
        });
        write!(out, "{}", clauses.collect::<Vec<_>>().join("; "))?;
        if let Some(need) = &self.needs {
            write!(out, "{} {need}", if self.calls.len() > 1 { "," } else { "" })?;
        }
        if !self.paths.is_empty() {
            write!(out, ", only in {}", with_exceptions(&self.paths, "any path"))?;
        }
        if !self.branches.is_empty() {
            let one = if self.branches[0].starts_with('!') { "" } else { "the branch " };
            write!(out, ", only on {one}{}", with_exceptions(&self.branches, "any branch"))?;
        }
        let systems = self.systems.iter().map(|system| system.name().to_owned()).collect();
        for (word, names) in
            [("on", &systems), ("in", &self.shells)].into_iter().filter(|(_, names)| !names.is_empty())
        {
            write!(out, ", only {word} {}", names.join(" or "))?;
        }
        write!(out, "{}", if self.withholds_fix { ", and names no fix" } else { "" })?;
        write!(out, "{}", if self.firm { ", firmly" } else { "" })
    }
}

impl Guard {
    /// Its back-test in a line.
    pub fn record(&self) -> Option<String> {
        let test = self.backtest.as_ref()?;
        let failures = format!("{} of {}", test.stopped, count(test.failures, "failure"));
        let mut sound = format!("touched {} of {}", test.false_stops, count(test.sound, "sound call"));
        if test.turns > 0 {
            sound += &format!("; it would have asked at the end of {}", count(test.turns, "turn"));
        }
        if test.unknown > 0 {
            sound += &format!("; it could not judge {}", count(test.unknown, "call"));
        }
        Some(match self.action {
            Act::Remind => format!("would have come before {failures}, and stops no call"),
            _ if test.failures == 0 => format!("would have met no failure, and {sound}"),
            Act::Rewrite => format!("would have corrected {failures}, and {sound}"),
            Act::Stop => format!("would have stopped {failures}, and {sound}"),
        })
    }
}
