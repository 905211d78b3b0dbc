//! A guard as it is stored in a pattern. One with a key that this release does not know never acts.

use serde::{Deserialize, Serialize};
use smem_base::{is_default, named_enum};
use smem_shell::is_launcher;

use super::machine::System;

const MAX_SHAPES: usize = 40;

named_enum! {
    /// What a guard does to a call.
    #[derive(Default)]
    pub enum Act {
        /// Denies it, with the fix as the reason.
        #[default]
        Stop = "stop",
        /// Corrects it. A call that cannot be corrected is stopped.
        Rewrite = "rewrite",
        /// Lets it run, and gives the rule once.
        Remind = "remind",
    }
}

named_enum! {
    /// A kind of unquoted word on which zsh aborts the whole command.
    pub enum Expansion {
        /// `--include=*.go`, `-name *.go`, or `refs/tags/*` for git.
        FlagValue = "flag-value",
        /// `repos/app/pulls?state=open`.
        Query = "query",
        /// `app/[id]/page.tsx`, or `requests[socks]`.
        Brackets = "brackets",
        /// `===`.
        Equals = "equals",
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Guard {
    pub action: Act,
    /// It acts on a call that has any of these.
    pub calls: Vec<Shape>,
    /// An agent cannot get through by insisting.
    #[serde(skip_serializing_if = "is_default")]
    pub firm: bool,
    /// With none, it holds on every system.
    #[serde(skip_serializing_if = "is_default")]
    pub systems: Vec<System>,
    #[serde(skip_serializing_if = "is_default")]
    pub shells: Vec<String>,
    /// In a pattern, the one that its signer saw.
    #[serde(skip_serializing_if = "is_default")]
    pub backtest: Option<Backtest>,
}

/// One kind of call. It has exactly one of `command`, `unquoted`, `path`, `skill` and `tool`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Shape {
    /// A program and its subcommands.
    #[serde(skip_serializing_if = "is_default")]
    pub command: Vec<String>,
    /// Flags and operands that it must all have.
    #[serde(skip_serializing_if = "is_default")]
    pub with: Vec<String>,
    /// Flags, operands and variables of which it may have none.
    #[serde(skip_serializing_if = "is_default")]
    pub without: Vec<String>,
    /// It has at least this many operands.
    #[serde(skip_serializing_if = "is_default")]
    pub operands: usize,
    /// Only where the shell looks the program up: with no launcher and no path, and on the usual `PATH`.
    #[serde(skip_serializing_if = "is_default")]
    pub bare: bool,
    /// Not where the line allows for its failure, as with `||`.
    #[serde(skip_serializing_if = "is_default")]
    pub unless_handled: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub unquoted: Option<Expansion>,
    /// A glob for the files that an edit changes, as in `.gitignore`.
    #[serde(skip_serializing_if = "is_default")]
    pub path: String,
    #[serde(skip_serializing_if = "is_default")]
    pub skill: String,
    /// An MCP server's name and its tool's, which may be `*`.
    #[serde(skip_serializing_if = "is_default")]
    pub tool: String,
    /// How a rewrite corrects it.
    #[serde(skip_serializing_if = "is_default")]
    pub edits: Vec<Edit>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
pub enum Edit {
    Drop(String),
    Swap {
        from: String,
        to: String,
    },
    /// A word after the subcommands.
    Add(String),
    /// The words that `unquoted` found.
    Quote,
    Set {
        name: String,
        value: String,
    },
    Launcher(Vec<String>),
}

/// Whether a word means itself in any shell.
fn is_plain(word: &str) -> bool {
    !word.is_empty()
        && !word.starts_with('=')
        && word.chars().all(|c| c.is_ascii_alphanumeric() || "_@+=:,./-".contains(c))
}

/// Whether a variable can make a program load or start another.
fn starts_programs(name: &str) -> bool {
    const PARTS: &[&str] = &[
        "PATH", "LD", "DYLD", "GIT", "SSH", "ENV", "SHELL", "COMMAND", "CMD", "EDITOR", "PAGER", "BROWSER",
        "WRAPPER", "RUNNER", "OPTIONS", "OPTS", "CC", "CXX", "RUSTC", "IFS", "PROXY", "HOME", "ZDOTDIR",
    ];
    name.split('_').any(|part| PARTS.iter().any(|known| part.eq_ignore_ascii_case(known)))
        || ["PATH", "FLAGS", "OPT", "STARTUP", "PROXY"].iter().any(|end| name.ends_with(end))
}

impl Edit {
    /// Why it may not be made. No edit can bring in an operator, a substitution or a second command.
    pub fn check(&self) -> Result<(), String> {
        let words: Vec<&String> = match self {
            Self::Drop(_) | Self::Quote => Vec::new(),
            Self::Swap { to: word, .. } | Self::Add(word) => vec![word],
            Self::Set { name, .. } if starts_programs(name) || name.contains(['=', '-', '.', '/', ':']) => {
                return Err(format!("a rewrite may not set {name}"));
            }
            Self::Set { name, value } => vec![name, value],
            Self::Launcher(words) if !is_launcher(words) => {
                return Err(format!("`{}` is no known launcher, such as `uv run`", words.join(" ")));
            }
            Self::Launcher(words) => words.iter().collect(),
        };
        let odd = words.into_iter().find(|word| !is_plain(word));
        odd.map_or(Ok(()), |word| Err(format!("a rewrite takes only plain words, and {word:?} is none")))
    }
}

impl Shape {
    pub fn of_command<'a>(words: impl IntoIterator<Item = &'a str>) -> Self {
        Self { command: words.into_iter().map(str::to_owned).collect(), ..Self::default() }
    }
}

impl Guard {
    /// What it does, apart from how it fared in some store.
    pub fn untested(self) -> Self {
        Self { backtest: None, ..self }
    }

    /// Why it cannot be adopted.
    pub fn check(&self) -> Result<(), String> {
        if !(1..=MAX_SHAPES).contains(&self.calls.len()) {
            return Err(format!("a guard names 1 to {MAX_SHAPES} kinds of call"));
        }
        for shape in &self.calls {
            let named = [&shape.path, &shape.skill, &shape.tool].map(|name| !name.is_empty());
            let kinds = named.into_iter().chain([!shape.command.is_empty(), shape.unquoted.is_some()]);
            if kinds.filter(|is_given| *is_given).count() != 1 {
                return Err("each call is one command, path, skill or tool".to_owned());
            }
            let words = shape.command.iter().chain(&shape.with).chain(&shape.without);
            let mut texts = words.chain([&shape.path, &shape.skill, &shape.tool]);
            if let Some(text) = texts.find(|text| text.len() > 200 || text.contains(char::is_control)) {
                return Err(format!("{text:?} is too long, or has a control character"));
            }
            shape.edits.iter().try_for_each(Edit::check)?;
        }
        Ok(())
    }
}

/// What a guard would have done to the calls in a store.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Backtest {
    /// The lesson's failed calls. For a guard that a person wrote, all that it meets and that failed.
    pub failures: usize,
    /// Those of them on which it would have acted.
    pub stopped: usize,
    /// The calls that did not fail.
    pub sound: usize,
    /// Those of them on which it would have acted too.
    pub false_stops: usize,
    /// A few of those. They stay on this machine.
    #[serde(skip)]
    pub examples: Vec<String>,
}
