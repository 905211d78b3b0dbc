//! One way in which a later attempt differs from the one that failed.

use serde::{Deserialize, Serialize};
use smem_base::is_default;
use smem_base::redact::{BLANK, for_sharing, without_values};
use smem_ledger::ChangeKind;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Change {
    pub kind: ChangeKind,
    /// The words that went.
    #[serde(default, skip_serializing_if = "is_default")]
    pub from: String,
    /// What came: words, a variable's name, a folder, or the goal of a command that ran first.
    #[serde(default, skip_serializing_if = "is_default")]
    pub to: String,
    /// How this session typed that, where sessions may differ in it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub spelled: String,
}

/// Words without the addresses and ids in them.
pub(super) fn shareable(words: &str) -> String {
    without_values(&for_sharing(words))
}

impl Change {
    pub fn new(kind: ChangeKind, from: &str, to: &str) -> Self {
        Self { kind, from: from.to_owned(), to: to.to_owned(), spelled: String::new() }
    }

    pub fn spelled(self, spelled: String) -> Self {
        Self { spelled, ..self }
    }

    /// What sessions must share for it to count as one change.
    pub fn identity(&self) -> (ChangeKind, &str, &str) {
        let from =
            if matches!(self.kind, ChangeKind::Edit | ChangeKind::Launcher) { "" } else { &*self.from };
        (self.kind, from, &self.to)
    }

    pub fn text(&self) -> &str {
        if self.spelled.is_empty() { &self.to } else { &self.spelled }
    }

    /// With a blank for what one session may have typed in its own way.
    pub fn without_spelling(&self) -> String {
        match self.kind {
            ChangeKind::Env => format!("{}={BLANK}", self.to),
            _ if self.text() == self.to => self.to.clone(),
            _ => format!("{} {BLANK}", self.to),
        }
    }

    /// As the end of a sentence that begins "Run it". `to` stands for what came.
    pub fn clause(&self, to: &str) -> String {
        let (from, to) = (shareable(&self.from), shareable(to));
        match self.kind {
            ChangeKind::Sandbox => "outside the sandbox, with escalated permissions".to_owned(),
            ChangeKind::Env => format!("with `{to}` set"),
            ChangeKind::Launcher => format!("through `{to}`"),
            ChangeKind::Quote => "with the pattern quoted".to_owned(),
            ChangeKind::Program | ChangeKind::Swap => format!("with `{to}` instead of `{from}`"),
            ChangeKind::Add => format!("with `{to}`"),
            ChangeKind::Drop => format!("without `{from}`"),
            ChangeKind::Directory if to == "." => "from the project's root directory".to_owned(),
            ChangeKind::Directory => format!("from the `{to}` directory"),
            ChangeKind::Prepare => format!("after `{to}`"),
            ChangeKind::Edit => "after an edit".to_owned(),
            ChangeKind::Retry => "again, unchanged".to_owned(),
        }
    }
}
