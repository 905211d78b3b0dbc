//! One way in which a later attempt differs from the one that failed.

use serde::{Deserialize, Serialize};
use smem_base::is_default;
use smem_base::redact::{BLANK, for_sharing, without_values};
use smem_ledger::ChangeKind;
use smem_shell::{Script, Word};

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
    /// For an edit: it replaced the very line that the diagnostic quotes.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_exact: bool,
}

/// The stored other side of an edit that only adds or removes a line.
const NOTHING: &str = "(nothing)";

/// What an edit that cleared a cause has to show.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Edit<'a> {
    Added(&'a str),
    Removed(&'a str),
    /// One line, and what it became.
    Replaced(&'a str, &'a str),
    /// A marker that tells the linter to be quiet.
    Suppressed(&'a str),
}

impl From<Edit<'_>> for Change {
    fn from(edit: Edit) -> Self {
        let (from, spelled) = match edit {
            Edit::Added(line) => (NOTHING, line),
            Edit::Removed(line) => (line, NOTHING),
            Edit::Replaced(from, to) => (from, to),
            Edit::Suppressed(marker) => ("", marker),
        };
        Self::new(ChangeKind::Edit, from, "").spelled(spelled.to_owned())
    }
}

impl Change {
    pub fn new(kind: ChangeKind, from: &str, to: &str) -> Self {
        Self { kind, from: from.to_owned(), to: to.to_owned(), spelled: String::new(), is_exact: false }
    }

    pub fn spelled(self, spelled: String) -> Self {
        Self { spelled, ..self }
    }

    pub fn edit(&self) -> Option<Edit<'_>> {
        (self.kind == ChangeKind::Edit && !self.spelled.is_empty()).then(|| match self.from.as_str() {
            "" => Edit::Suppressed(&self.spelled),
            NOTHING => Edit::Added(&self.spelled),
            from if self.spelled == NOTHING => Edit::Removed(from),
            from => Edit::Replaced(from, &self.spelled),
        })
    }

    pub fn is_suppression(&self) -> bool {
        matches!(self.edit(), Some(Edit::Suppressed(_)))
    }

    /// The change without the messages, queries, addresses and ids that one session typed.
    pub fn for_sharing(&self) -> Self {
        let clean = |text: &str| without_values(&for_sharing(text));
        let is_typed = !matches!(self.kind, ChangeKind::Edit | ChangeKind::Retry);
        let spelled = if is_typed { &without_prose(&self.spelled) } else { &self.spelled };
        let side = |text: &str| match self.kind {
            ChangeKind::Swap if is_prose(text) => BLANK.to_owned(),
            _ => clean(text),
        };
        Self { from: side(&self.from), to: side(&self.to), spelled: clean(spelled), ..*self }
    }

    /// What sessions must share for it to count as one change.
    pub fn identity(&self) -> (ChangeKind, &str, &str) {
        let from =
            if matches!(self.kind, ChangeKind::Edit | ChangeKind::Launcher) { "" } else { &*self.from };
        (self.kind, from, &self.to)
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
    let (moved, words) =
        words.split_at(words.find(" && ").filter(|_| words.starts_with("cd ")).map_or(0, |at| at + 4));
    // As arguments, variables and launchers are words like any other.
    let script = Script::parse(&format!(": {words}"));
    let shown = |word: &Word| match word.text.split_once('=').filter(|(name, _)| !name.contains(' ')) {
        Some((name, value)) if is_prose(value) => format!("{name}={BLANK}"),
        None if is_prose(&word.text) => BLANK.to_owned(),
        _ => word.raw.clone(),
    };
    let shown: Vec<_> = script.invocations.iter().flat_map(|run| &run.words[1..]).map(shown).collect();
    format!("{moved}{}", shown.join(" "))
}
