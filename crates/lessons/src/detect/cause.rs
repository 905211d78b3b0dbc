//! What a failure is put down to: one output line, and what the line and the call say of each other.

use serde::{Deserialize, Serialize};
use smem_base::is_default;

use super::blame::Blamed;
use super::placeholders::Values;

/// Who printed a line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Printer {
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
pub(super) struct Cause {
    pub signal: String,
    /// From the rule; for a line that no rule knows, its template.
    pub locus: String,
    pub line: String,
    #[serde(skip_serializing_if = "is_default")]
    pub rule: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub values: Values,
    /// It came among compile errors or failing tests, so an edit that clears it proves nothing.
    #[serde(skip_serializing_if = "is_default")]
    pub routine: bool,
    #[serde(skip_serializing_if = "is_default")]
    #[serde(rename = "voice")]
    pub printer: Printer,
    /// How much a line that no rule knows looks like a fault, before any comparison with other calls.
    #[serde(skip_serializing_if = "is_default")]
    pub weight: u8,
    #[serde(skip_serializing_if = "is_default")]
    pub blamed: Option<Blamed>,
    /// Nothing shows that the call failed, but that this line was gone after a change.
    #[serde(skip_serializing_if = "is_default")]
    pub is_doubtful: bool,
    /// The flags of the command that failed, on the first of a call's causes.
    #[serde(skip_serializing_if = "is_default")]
    pub flags: Option<Vec<String>>,
    /// The source line that a diagnostic quotes.
    #[serde(skip)]
    pub source: Option<String>,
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

    /// The value of a placeholder, such as `command` for the goal that failed.
    pub fn value(&self, name: &str) -> &str {
        self.values.get(name).map_or("", String::as_str)
    }
}
