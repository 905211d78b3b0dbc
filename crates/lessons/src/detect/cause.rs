//! What a failure is put down to: one output line, and what the line and the call say of each other.

use serde::{Deserialize, Serialize};
use smem_base::is_default;
use smem_base::redact::BLANK;

use super::blame::Blamed;
use super::general::template;
use super::placeholders::Values;

/// How many words of a hook's message tell it from another. The rest often quotes the call.
const HOOK_OPENING: usize = 3;

/// Who printed a line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Printer {
    /// Whatever ran, among its other output.
    #[default]
    Output,
    /// A program that refused the call: it gives its own name, or prints next to nothing else.
    Program,
    Shell,
    /// A tool of the agent's other than the shell.
    Tool,
    /// A hook that blocked the call before it ran.
    Hook,
}

/// Why a call failed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Cause {
    pub signal: String,
    /// From the rule; for a line that no rule knows, its template.
    pub locus: String,
    pub line: String,
    #[serde(skip_serializing_if = "is_default")]
    pub rule: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub values: Values,
    /// A rule calls the line work in progress, such as a compile error.
    #[serde(skip_serializing_if = "is_default")]
    pub routine: bool,
    #[serde(skip_serializing_if = "is_default")]
    #[serde(rename = "voice")]
    pub printer: Printer,
    /// The line alone shows that the call failed.
    #[serde(skip_serializing_if = "is_default")]
    pub is_telling: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub blamed: Option<Blamed>,
    /// Which invocation of the shell line printed it.
    #[serde(skip)]
    pub culprit: Option<usize>,
}

impl Cause {
    pub fn is_same(&self, other: &Cause) -> bool {
        (&self.signal, &self.locus) == (&other.signal, &other.locus)
    }

    pub fn is_lint(&self) -> bool {
        self.signal == "lint"
    }

    /// Whether a rule or a linter's tag identifies it, rather than its wording alone.
    pub fn is_named(&self) -> bool {
        self.rule.is_some() || self.is_lint()
    }

    /// Its line without the names in it. A hook's message is known by how it opens.
    pub fn wording(&self) -> String {
        let loose = template(&self.locus, true);
        let is_blamed = |word: &str| {
            self.blamed.as_ref().is_some_and(|blamed| word.trim_end_matches([':', ',', '.']) == blamed.word)
        };
        let words = loose.split(' ').map(|word| if is_blamed(word) { BLANK } else { word });
        let length = if self.printer == Printer::Hook { HOOK_OPENING } else { usize::MAX };
        let mut words: Vec<_> = words.take(length).collect();
        words.dedup_by(|a, b| a.starts_with(BLANK) && b.starts_with(BLANK));
        words.join(" ")
    }

    /// The value of a placeholder, such as `command` for the goal that failed.
    pub fn value(&self, name: &str) -> &str {
        self.values.get(name).map_or("", String::as_str)
    }
}
