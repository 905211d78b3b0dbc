//! Recognising a cause in new output. A pattern keeps its matcher, so it stays attached to its
//! evidence when a better detector gives that evidence another key.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use smem_base::expressions::{Lazy, compile, fault, may_be_empty};
use smem_shell::without_prefix;

const MAX_CAUSES: usize = 100;

/// How to recognise a cause in a failed call.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Matcher {
    /// Regular expressions, of which one must match an output line. With none, nothing matches.
    #[serde(default)]
    pub cause: Vec<String>,
    /// A regular expression that the command must match as well.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// A regular expression for a form of a command that is known to fail, so that a hint can come before it runs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before: Option<String>,
    #[serde(flatten)]
    pub extra: Map<String, Value>,
}

impl Matcher {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn recogniser(&self) -> Recogniser {
        Recogniser {
            causes: self.cause.iter().map(Lazy::new).collect(),
            command: self.command.as_ref().map(Lazy::new),
        }
    }

    /// The error quotes the expression at fault.
    pub fn check(&self) -> Result<(), String> {
        self.check_with(|source| Ok(compile(source)?.is_match("")))
    }

    /// Like [`Matcher::check`], where compiling would take too long. It lets through an expression that is
    /// too large when compiled, which then never matches.
    pub fn check_syntax(&self) -> Result<(), String> {
        self.check_with(may_be_empty)
    }

    fn check_with(&self, matches_all: fn(&str) -> Result<bool, String>) -> Result<(), String> {
        if self.cause.len() > MAX_CAUSES {
            return Err(format!("it has more than {MAX_CAUSES} expressions"));
        }
        for source in self.cause.iter().chain(&self.command).chain(&self.before) {
            if matches_all(source).map_err(|cause| fault(source, &cause))? {
                return Err(format!("`{source}` matches every line"));
            }
        }
        Ok(())
    }
}

/// A matcher that is ready for use.
pub struct Recogniser {
    causes: Vec<Lazy>,
    command: Option<Lazy>,
}

impl Recogniser {
    /// Whether an output line shows the cause. It counts without a task runner's label, as in detection.
    /// With no command, the line alone decides.
    pub fn knows(&self, command: Option<&str>, line: &str) -> bool {
        let bare = without_prefix(line);
        let shows_cause = |cause: &Lazy| cause.is_match(line) || (bare != line && cause.is_match(bare));
        let commands = self.command.as_ref().zip(command);
        self.causes.iter().any(shows_cause) && commands.is_none_or(|(wanted, run)| wanted.matches_a_line(run))
    }
}
