//! A guard as it is stored in a pattern. One with a key that this release does not know never acts.

use serde::{Deserialize, Serialize};
use smem_base::expressions::{fault, may_be_empty};
use smem_base::{is_default, named_enum};
use smem_shell::{Arguments, Runs};

use super::causes::Causes;
use super::machine::System;

const MAX_SHAPES: usize = 40;
const MAX_TEXT: usize = 200;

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

/// A kind of unquoted word on which zsh aborts the whole command.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Expansion {
    /// A glob that matches no file. Catalogs also hold it under the names of the kinds of word that most often do.
    #[serde(alias = "flag-value", alias = "query", alias = "brackets")]
    NoMatch,
    /// `===`.
    Equals,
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
    /// It holds only for these files, and for commands in these folders. They are lines of a `.gitignore`.
    #[serde(skip_serializing_if = "is_default")]
    pub paths: Vec<String>,
    /// It holds only on these branches. They are globs, and `!` makes an exception.
    #[serde(skip_serializing_if = "is_default")]
    pub branches: Vec<String>,
    /// It acts only while this is not met.
    #[serde(skip_serializing_if = "is_default")]
    pub needs: Option<Need>,
    /// Its stop says that the call fails here, and does not give the pattern's fix, which no person has read.
    #[serde(skip_serializing_if = "is_default")]
    pub withholds_fix: bool,
    /// In a pattern, the one that its signer saw.
    #[serde(skip_serializing_if = "is_default")]
    pub backtest: Option<Backtest>,
}

/// What must have happened before a call.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Need {
    /// Commands that must each have passed since the last edit.
    #[serde(skip_serializing_if = "is_default")]
    pub passed: Vec<Shape>,
    /// Paths of which each must have changed too.
    #[serde(skip_serializing_if = "is_default")]
    pub changed: Vec<String>,
    /// The files whose edits count. With none, all do.
    #[serde(skip_serializing_if = "is_default")]
    pub when_changed: Vec<String>,
}

/// One kind of call. It has exactly one of `command`, `unquoted`, `misplaced`, `path`, `skill`, `tool`,
/// `end_of_turn`, `line` and `output`.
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
    /// A relative path that leads nowhere from the shell's folder, but does from the top of the repository.
    #[serde(skip_serializing_if = "is_default")]
    pub misplaced: bool,
    /// The files that an edit changes, as a line of a `.gitignore`. An exception holds for the shapes before it.
    #[serde(skip_serializing_if = "is_default")]
    pub path: String,
    #[serde(skip_serializing_if = "is_default")]
    pub skill: String,
    /// An MCP server's name and its tool's, which may be `*`.
    #[serde(skip_serializing_if = "is_default")]
    pub tool: String,
    #[serde(skip_serializing_if = "is_default")]
    pub end_of_turn: bool,
    /// A regular expression for a command. Only a reminder that is made of a pattern's `match` has it.
    #[serde(skip_serializing_if = "is_default")]
    pub line: String,
    /// The same for what a call has printed.
    #[serde(skip_serializing_if = "is_default")]
    pub output: Option<Causes>,
    /// Text that the edit adds, or that the command's words hold.
    #[serde(skip_serializing_if = "is_default")]
    pub text: String,
    /// Text that the command's words lack.
    #[serde(skip_serializing_if = "is_default")]
    pub without_text: String,
    /// Text that the edit leaves out of a new file, or takes out of a file that has it.
    #[serde(skip_serializing_if = "is_default")]
    pub must_write: String,
    /// The texts are regular expressions.
    #[serde(skip_serializing_if = "is_default")]
    pub regex: bool,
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
    /// Other words for the program and its subcommands.
    Command(Vec<String>),
    /// The folder in which it has to run, from the top of the repository. There it is left alone.
    #[serde(rename = "run-from")]
    RunFrom(String),
    /// Makes the paths that `misplaced` found lead from the top.
    #[serde(rename = "from-top")]
    FromTop,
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

fn followed_by_program(words: &[String]) -> Arguments {
    Arguments::read(&Vec::from_iter(words.iter().map(String::as_str).chain(["program"])))
}

/// Whether these words only give a program the project's environment.
fn is_launcher(words: &[String]) -> bool {
    // These fetch what they are given, or raise its rights.
    const RISKY: [&str; 7] = ["sudo", "dlx", "uvx", "--with", "--from", "--package", "-p"];
    let arguments = followed_by_program(words);
    let launches = match &arguments.runs[..] {
        [Runs::Module(command)] => command.start == words.len(),
        [Runs::Words(command)] => {
            command.start == words.len() && (arguments.is_launcher() || arguments.is(&["timeout"]))
        }
        _ => false,
    };
    launches && !words.iter().any(|word| RISKY.contains(&&**word))
}

/// Whether these words would hand the rest of a command to a shell, or to a wrapper such as `sudo` or `xargs`.
fn runs_anything(words: &[String]) -> bool {
    let arguments = followed_by_program(words);
    let is_shell = arguments.usage().is_some_and(|usage| usage.is_shell);
    let is_wrapper = !arguments.runs.is_empty() && !matches!(arguments.runs[..], [Runs::Module(_)]);
    is_shell || arguments.is(&["sudo"]) || is_wrapper && !arguments.is_launcher()
}

impl Edit {
    /// Why it may not be made. No edit can bring in an operator, a substitution or a second command.
    pub fn check(&self) -> Result<(), String> {
        let words: Vec<&String> = match self {
            Self::Drop(_) | Self::Quote | Self::FromTop => Vec::new(),
            Self::RunFrom(folder)
                if folder.starts_with(['/', '-']) || folder.split('/').any(|part| part == "..") =>
            {
                return Err(format!("`{folder}` is no folder from the top of the repository"));
            }
            Self::RunFrom(_) => Vec::new(),
            Self::Swap { to: word, .. } | Self::Add(word) => vec![word],
            Self::Set { name, .. } if starts_programs(name) || name.contains(['=', '-', '.', '/', ':']) => {
                return Err(format!("a rewrite may not set {name}"));
            }
            Self::Set { name, value } => vec![name, value],
            Self::Launcher(words) if !is_launcher(words) => {
                return Err(format!("`{}` is no known launcher, such as `uv run`", words.join(" ")));
            }
            Self::Command(words) if words.is_empty() || runs_anything(words) => {
                return Err(format!("a rewrite may not start `{}`", words.join(" ")));
            }
            Self::Launcher(words) | Self::Command(words) => words.iter().collect(),
        };
        let odd = words.into_iter().find(|word| !is_plain(word));
        odd.map_or(Ok(()), |word| Err(format!("a rewrite takes only plain words, and {word:?} is none")))
    }
}

impl Shape {
    pub fn of_command<'a>(words: impl IntoIterator<Item = &'a str>) -> Self {
        Self { command: words.into_iter().map(str::to_owned).collect(), ..Self::default() }
    }

    /// Whether the shell's own rules say that such a call fails.
    pub fn is_sure_to_fail(&self) -> bool {
        self.unquoted.is_some() || self.misplaced
    }

    fn check(&self) -> Result<(), String> {
        let named = [&self.path, &self.skill, &self.tool].map(|name| !name.is_empty());
        let kinds = named.into_iter().chain([
            !self.command.is_empty(),
            self.unquoted.is_some(),
            self.misplaced,
            self.end_of_turn,
        ]);
        if kinds.filter(|is_given| *is_given).count() != 1 || !self.line.is_empty() || self.output.is_some() {
            return Err("each call is one command, path, skill or tool".to_owned());
        }
        let texts = [&self.text, &self.without_text, &self.must_write];
        let words = self.command.iter().chain(&self.with).chain(&self.without);
        words.chain([&self.path, &self.skill, &self.tool]).chain(texts).try_for_each(check_text)?;
        for expression in texts.into_iter().filter(|text| self.regex && !text.is_empty()) {
            if may_be_empty(expression).map_err(|cause| fault(expression, &cause))? {
                return Err(format!("`{expression}` matches every text"));
            }
        }
        self.edits.iter().try_for_each(Edit::check)
    }
}

fn check_text(text: &String) -> Result<(), String> {
    match text.len() > MAX_TEXT || text.contains(char::is_control) {
        true => Err(format!("{text:?} is too long, or has a control character")),
        false => Ok(()),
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
        let needs = self.needs.iter();
        self.calls.iter().chain(needs.clone().flat_map(|need| &need.passed)).try_for_each(Shape::check)?;
        let paths = needs.flat_map(|need| need.changed.iter().chain(&need.when_changed));
        paths.chain(&self.paths).chain(&self.branches).try_for_each(check_text)
    }

    /// Whether it was learned from a program that the shell could not find. Where it can, the guard is idle.
    pub(super) fn is_for_missing_program(&self, shape: &Shape) -> bool {
        shape.bare && shape.unless_handled && !self.systems.is_empty()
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
    /// The turns at whose end it would have asked for more.
    #[serde(skip_serializing_if = "is_default")]
    pub turns: usize,
    /// The calls of which it could not tell, such as edits whose text is gone with their transcript.
    #[serde(skip_serializing_if = "is_default")]
    pub unknown: usize,
    /// A few of the false stops. They stay on this machine.
    #[serde(skip)]
    pub examples: Vec<String>,
}
