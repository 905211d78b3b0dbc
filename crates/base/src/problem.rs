//! A fault at one line of a person's file, as a check reports it.

use std::fmt;

use serde::{Deserialize, Serialize};

named_enum! {
    /// Whether a problem fails a check.
    pub enum Severity {
        Error = "error",
        Warning = "warning",
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Problem {
    pub file: String,
    pub line: usize,
    pub severity: Severity,
    pub cause: String,
    pub hint: String,
    #[serde(skip)]
    pub kind: Option<ProblemKind>,
}

/// The problems that change what else is worth reporting.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ProblemKind {
    Conflict,
    BadYaml,
    UnknownValue,
    UnreadTask,
}

impl Problem {
    pub fn error(file: &str, line: usize, cause: impl Into<String>, hint: impl Into<String>) -> Self {
        Self {
            file: file.to_owned(),
            line,
            severity: Severity::Error,
            cause: cause.into(),
            hint: hint.into(),
            kind: None,
        }
    }

    pub fn is_unread_task(&self) -> bool {
        self.kind == Some(ProblemKind::UnreadTask)
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}: {}", self.file, self.line, self.cause)
    }
}
