//! What differs between an attempt that failed and a later one that did not.

use serde::{Deserialize, Serialize};

use crate::base::text::file_name;
use crate::capture::is_default;
use crate::redact::{BLANK, for_sharing, without_values};
use crate::shell::{Invocation, Script, Word};

/// In order of preference: where sessions support two changes alike, the earlier is the fix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ChangeKind {
    /// The same command, outside the sandbox.
    Sandbox,
    Env,
    /// Through a launcher such as `uv run`.
    Launcher,
    /// Another program or command in its place.
    Program,
    /// An argument put in quotes.
    Quote,
    /// One argument for another.
    Swap,
    Add,
    Drop,
    Directory,
    /// Another command first.
    Prepare,
    Edit,
    /// Nothing changed; the fault went away by itself.
    Retry,
}

impl ChangeKind {
    /// The name under which a fix of this kind is published.
    pub(super) fn fix_kind(self) -> &'static str {
        match self {
            Self::Sandbox => "sandbox",
            Self::Env => "env",
            Self::Program => "tool",
            Self::Launcher | Self::Quote | Self::Swap | Self::Add | Self::Drop | Self::Retry => "command",
            Self::Directory => "directory",
            Self::Prepare => "prepare",
            Self::Edit => "edit",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Change {
    pub kind: ChangeKind,
    /// What was there before, where the kind has that.
    #[serde(default, skip_serializing_if = "is_default")]
    pub from: String,
    /// What sessions must share for it to count as one change.
    #[serde(default, skip_serializing_if = "is_default")]
    pub to: String,
    /// How this session spelled it, if there is more to it than `to`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub spelled: String,
}

/// The stored old side of an edit that only adds a line.
const NOTHING: &str = "(nothing)";

/// What an edit that cleared a cause has to show.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Edit<'a> {
    Added(&'a str),
    /// One line, and what it became.
    Replaced(&'a str, &'a str),
    /// A marker that tells the linter to be quiet.
    Suppressed(&'a str),
}

impl From<Edit<'_>> for Change {
    fn from(edit: Edit) -> Self {
        let (from, spelled) = match edit {
            Edit::Added(line) => (NOTHING, line),
            Edit::Replaced(from, to) => (from, to),
            Edit::Suppressed(marker) => ("", marker),
        };
        Self::new(ChangeKind::Edit, from, "").spelled(spelled.to_owned())
    }
}

impl Change {
    pub fn new(kind: ChangeKind, from: &str, to: &str) -> Self {
        Self { kind, from: from.to_owned(), to: to.to_owned(), spelled: String::new() }
    }

    pub fn spelled(self, spelled: String) -> Self {
        Self { spelled, ..self }
    }

    pub fn edit(&self) -> Option<Edit<'_>> {
        (self.kind == ChangeKind::Edit && !self.spelled.is_empty()).then(|| match self.from.as_str() {
            "" => Edit::Suppressed(&self.spelled),
            NOTHING => Edit::Added(&self.spelled),
            from => Edit::Replaced(from, &self.spelled),
        })
    }

    pub fn is_suppression(&self) -> bool {
        matches!(self.edit(), Some(Edit::Suppressed(_)))
    }

    /// The change without the messages, queries, addresses and ids that one session typed.
    pub fn for_sharing(&self) -> Self {
        let clean = |text: &str| without_values(&for_sharing(text));
        let spelled =
            if self.kind == ChangeKind::Edit { &self.spelled } else { &without_prose(&self.spelled) };
        let side = |text: &str| match self.kind {
            ChangeKind::Swap if is_prose(text) => BLANK.to_owned(),
            _ => clean(text),
        };
        Self { kind: self.kind, from: side(&self.from), to: side(&self.to), spelled: clean(spelled) }
    }

    /// Whether a side was left out.
    pub fn is_elided(&self) -> bool {
        self.from.starts_with(BLANK) || self.to.starts_with(BLANK)
    }

    /// What this session gave the flag, the variable or the command, however it joined the two.
    pub fn value(&self) -> &str {
        self.text().strip_prefix(&self.to).unwrap_or(self.text()).trim_matches(['=', ' ', '"', '\''])
    }

    pub fn text(&self) -> &str {
        if self.spelled.is_empty() { &self.to } else { &self.spelled }
    }
}

/// Whether one argument holds several words, other than a list of flags.
fn is_prose(value: &str) -> bool {
    value.contains(char::is_whitespace) && !value.starts_with(['-', '$'])
}

/// Shell words as typed, with a blank for each that is prose.
fn without_prose(words: &str) -> String {
    // As arguments, variables and launchers are words like any other.
    let script = Script::parse(&format!(": {words}"));
    let shown = |word: &Word| match word.text.split_once('=').filter(|(name, _)| !name.contains(' ')) {
        Some((name, value)) if is_prose(value) => format!("{name}={BLANK}"),
        None if is_prose(&word.text) => BLANK.to_owned(),
        _ => word.raw.clone(),
    };
    script.invocations.iter().flat_map(|run| &run.words[1..]).map(shown).collect::<Vec<_>>().join(" ")
}

/// Flags that change what is shown or which tests run, and so mend nothing.
#[rustfmt::skip]
const COSMETIC: &[&str] = &["-v", "-vv", "-q", "--verbose", "--quiet", "--no-color", "--color", "-count", "-run", "--help", "-h", "--version", "--nocapture"];

/// A flag with its value, spelled as typed.
struct Flag {
    name: String,
    typed: String,
}

fn flags(run: &Invocation, other: &Invocation) -> Vec<Flag> {
    let words = &run.words[1..];
    let found = words
        .iter()
        .enumerate()
        .filter(|(_, word)| word.text.starts_with('-') && word.text.chars().any(char::is_alphabetic));
    found
        .map(|(at, word)| {
            // The next word is a value, not an operand, if it came with the flag.
            let is_new =
                |next: &&Word| !next.text.starts_with('-') && !other.arguments().any(|old| old == next.text);
            let value = words.get(at + 1).filter(is_new).filter(|next| {
                !word.text.contains('=') && !next.text.contains(['/', ' ']) && next.text.len() < 30
            });
            let name = word.text.split('=').next().unwrap_or_default().to_owned();
            Flag {
                name,
                typed: value.map_or_else(|| word.raw.clone(), |value| format!("{} {}", word.raw, value.raw)),
            }
        })
        .filter(|flag| !COSMETIC.contains(&flag.name.as_str()))
        .collect()
}

pub(super) fn operands(run: &Invocation) -> Vec<&str> {
    run.arguments().filter(|word| !word.starts_with('-') && !word.is_empty()).collect()
}

/// Whether a later invocation was given other things to work on, beyond one corrected word.
pub(super) fn is_other_job(before: &Invocation, after: &Invocation) -> bool {
    let (old, new) = (operands(before), operands(after));
    let is_reworded = before.words.len() == after.words.len() && before.env == after.env;
    match old.iter().filter(|operand| !new.contains(operand)).count() {
        0 => false,
        1 => !is_reworded && before.dir == after.dir,
        _ => before.dir == after.dir,
    }
}

/// Whether a later invocation passes only because it skips the work or the check.
pub(super) fn avoids_goal(before: &Invocation, after: &Invocation) -> bool {
    const FLAGS: &[&str] = &[
        "--dry-run",
        "--no-verify",
        "--no-run",
        "--collect-only",
        "--list",
        "--ignore=",
        "--deselect",
        "--exit-zero",
        "-DskipTests",
        "^$",
    ];
    let skips = |run: &Invocation| {
        let by_flag = |word: &str| {
            FLAGS.iter().any(|flag| word.starts_with(flag))
                || word == "--ignore"
                || word == "-n" && run.goal() == "git commit"
        };
        run.arguments().any(by_flag)
            || run.variables().any(|(name, _)| ["HUSKY", "LEFTHOOK", "SKIP"].contains(&name))
    };
    skips(after) && !skips(before)
}

/// Whether a later invocation is a check's own mode for mending what it finds.
pub(super) fn is_mending(before: &Invocation, after: &Invocation) -> bool {
    let has = |run: &Invocation, flags: &[&str]| run.arguments().any(|word| flags.contains(&word));
    let mends = |run: &Invocation| {
        has(run, &["--write", "--fix", "--autocorrect"])
            || run.program() == "rubocop" && has(run, &["-a", "-A"])
    };
    mends(after) && !mends(before) || has(before, &["--check"]) && !has(after, &["--check"])
}

/// Whether two command names do the same job, as `python` and `python3` or `npm` and `pnpm`.
pub(super) fn same_but_for_program(before: &Invocation, after: &Invocation) -> bool {
    let rest = |run: &'_ Invocation| {
        run.arguments().filter(|word| *word != "run").map(str::to_owned).collect::<Vec<_>>()
    };
    let alike =
        after.program().starts_with(before.program()) || before.program().starts_with(after.program());
    before.words[0].text != after.words[0].text
        && (alike || before.is_viewer() == after.is_viewer() && before.words.len() > 1)
        && rest(before) == rest(after)
}

/// The changes from one invocation to a later one with the same goal.
pub(super) fn between(before: &Invocation, after: &Invocation) -> Vec<Change> {
    let mut changes = Vec::new();
    for (name, value) in after.variables().filter(|new| !before.variables().any(|old| old == *new)) {
        let value = if value.contains("REDACTED") || value.len() > 80 { BLANK } else { value };
        // Double quotes leave the variables in it working.
        let quote = if value.contains(' ') { "\"" } else { "" };
        changes.push(Change::new(ChangeKind::Env, "", name).spelled(format!("{name}={quote}{value}{quote}")));
    }
    if after.launcher != before.launcher {
        changes.push(match before.launcher.strip_suffix(&after.launcher[..]) {
            Some([dropped, ..]) => Change::new(ChangeKind::Drop, &dropped.text, ""),
            _ => {
                let added = after.launcher.strip_suffix(&before.launcher[..]).unwrap_or(&after.launcher);
                Change::new(ChangeKind::Launcher, "", &Word::join(added))
            }
        });
    }
    // From another directory, the same script has another path.
    if before.words[0].text != after.words[0].text
        && (before.program() != after.program() || before.dir == after.dir)
    {
        changes.push(Change::new(ChangeKind::Program, &before.words[0].text, &after.words[0].text));
        return changes;
    }
    let is_pattern = |text: &str| text.contains(['*', '?', '[', '(', '!', '^']);
    let newly_quoted = |old: &Word| {
        old.raw == old.text
            && is_pattern(&old.text)
            && after.words.iter().any(|new| new.text == old.text && new.raw != old.raw)
    };
    if before.words.iter().any(newly_quoted) {
        changes.push(Change::new(ChangeKind::Quote, "", ""));
    }

    let (old, new) = (flags(before, after), flags(after, before));
    let lacking = |these: &'_ [Flag], those: &[Flag]| -> Vec<usize> {
        (0..these.len()).filter(|at| !those.iter().any(|flag| flag.name == these[*at].name)).collect()
    };
    let (dropped, added) = (lacking(&old, &new), lacking(&new, &old));
    if let ([from], [to]) = (&dropped[..], &added[..]) {
        changes.push(
            Change::new(ChangeKind::Swap, &old[*from].name, &new[*to].name).spelled(new[*to].typed.clone()),
        );
    }
    changes.extend(
        added
            .iter()
            .map(|at| Change::new(ChangeKind::Add, "", &new[*at].name).spelled(new[*at].typed.clone())),
    );
    changes.extend(dropped.iter().map(|at| Change::new(ChangeKind::Drop, &old[*at].name, "")));

    if dropped.is_empty() && added.is_empty() {
        let (old, new): (Vec<_>, Vec<_>) = (before.arguments().collect(), after.arguments().collect());
        let differing: Vec<_> = old.iter().zip(&new).filter(|(old, new)| old != new).collect();
        let shared = old.iter().zip(&new).take_while(|(old, new)| old == new).count();
        match differing[..] {
            [(from, to)] if old.len() == new.len() => changes.extend(swap(from, to)),
            _ if new.len() == old.len() + 1 && old[shared..] == new[shared + 1..] => {
                changes.push(Change::new(ChangeKind::Add, "", &after.words[shared + 1].raw));
            }
            _ => {}
        }
    }
    changes
}

/// One word for another. Of two paths in one folder, only the names matter.
pub(super) fn swap(from: &str, to: &str) -> Option<Change> {
    let same_folder = from.strip_suffix(file_name(from)) == to.strip_suffix(file_name(to));
    let (from, to) = if same_folder { (file_name(from), file_name(to)) } else { (from, to) };
    // A long argument, such as a query, was reworded in a way that no other session will share.
    let short = |text: &'_ str| {
        if text.len() < 80 {
            text.to_owned()
        } else {
            format!("{BLANK}{}", &crate::base::text::sha256_hex(text)[..6])
        }
    };
    (from != to && !from.is_empty() && !to.is_empty())
        .then(|| Change::new(ChangeKind::Swap, &short(from), &short(to)))
}
