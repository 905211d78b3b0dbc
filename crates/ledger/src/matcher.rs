//! Recognising a cause in new output. A pattern keeps its matcher, so it stays attached to its
//! evidence when a better detector gives that evidence another key.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use smem_base::expressions::{compile, fault, may_be_empty};
use smem_guard::{Causes, Guard, Recogniser};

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

    fn causes(&self) -> Causes {
        Causes { cause: self.cause.clone(), command: self.command.clone() }
    }

    pub fn recogniser(&self) -> Recogniser {
        self.causes().recogniser()
    }

    /// The guard that gives a pattern's fix when this matches.
    pub fn reminder(&self) -> Option<Guard> {
        Guard::of_match(self.before.as_deref(), self.causes())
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
