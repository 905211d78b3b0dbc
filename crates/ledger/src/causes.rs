//! Cause rules: data that names known faults. A team's own are part of its policy. `docs/configuration.md` describes the format.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use smem_base::expressions::{compile, fault};
use smem_shell::without_prefix;

use super::matcher::Matcher;

/// The most `line` expressions in one file. The built-in rules have a few hundred in all.
const MAX_LINES: usize = 2000;

/// In order of preference: where sessions support two changes alike, the earlier is the fix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ChangeKind {
    Env,
    /// Through a launcher such as `uv run`.
    Launcher,
    /// The same command, outside the sandbox.
    Sandbox,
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
    pub fn fix_kind(self) -> &'static str {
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

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RuleFile {
    pub cause: Vec<CauseRule>,
    pub noise: Vec<NoiseRule>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "an expression, or a list of them")]
pub enum Expressions {
    One(String),
    Many(Vec<String>),
}

impl Default for Expressions {
    fn default() -> Self {
        Self::Many(Vec::new())
    }
}

impl Expressions {
    pub fn as_slice(&self) -> &[String] {
        match self {
            Self::One(expression) => std::slice::from_ref(expression),
            Self::Many(expressions) => expressions,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CauseRule {
    pub id: String,
    #[serde(default = "project_signal")]
    pub signal: String,
    pub locus: Option<String>,
    pub line: Expressions,
    pub command: Option<String>,
    pub title: Option<String>,
    pub advice: Option<String>,
    /// Advice by the value of the `rule` group.
    #[serde(default)]
    pub advice_by_rule: BTreeMap<String, String>,
    #[serde(default)]
    pub fixed_by: Vec<ChangeKind>,
    pub confirmed_by: Option<String>,
    /// Ends a fix that was learned from sessions, saying when it applies.
    pub when: Option<String>,
    /// Values of the `rule` group that rank lower.
    #[serde(default)]
    pub minor: Vec<String>,
    #[serde(default)]
    pub sandboxed: bool,
    /// It is about the agent's other tools, not the shell.
    #[serde(default)]
    pub tool: bool,
    /// The line is as often work in progress, so it is a lesson only once sessions share a fix.
    #[serde(default)]
    pub needs_fix: bool,
    #[serde(default)]
    pub examples: Vec<String>,
}

impl CauseRule {
    /// A rule that gathers what a matcher recognises under the key `problem:<signal>:<locus>`.
    pub fn for_matcher(
        signal: &str,
        locus: &str,
        title: &str,
        advice: Option<String>,
        matcher: &Matcher,
    ) -> Self {
        Self {
            id: format!("{signal}:{locus}"),
            signal: signal.to_owned(),
            locus: Some(locus.to_owned()),
            line: Expressions::Many(matcher.cause.clone()),
            command: matcher.command.clone(),
            title: Some(title.to_owned()),
            advice,
            ..Self::default()
        }
    }
}

fn project_signal() -> String {
    "project".to_owned()
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Noise {
    /// Never a cause, even where a cause rule matches.
    #[default]
    Ignore,
    /// Ordinary work in progress, unless a cause rule says otherwise.
    Routine,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NoiseRule {
    pub id: String,
    #[serde(default)]
    pub kind: Noise,
    pub line: Expressions,
    #[serde(default)]
    pub examples: Vec<String>,
}

impl RuleFile {
    /// Checks what the types cannot. The error names the rule.
    pub fn check(&self) -> Result<(), (String, String)> {
        let causes = self
            .cause
            .iter()
            .map(|rule| (&rule.id, &rule.line, &rule.examples, [&rule.command, &rule.confirmed_by]));
        let noises = self.noise.iter().map(|rule| (&rule.id, &rule.line, &rule.examples, [&None, &None]));
        let mut total = 0;
        for (id, line, examples, others) in causes.chain(noises) {
            let fault_of = |cause: String| (id.clone(), cause);
            total += line.as_slice().len();
            if total > MAX_LINES {
                return Err(fault_of(format!("with it the rules have more than {MAX_LINES} expressions")));
            }
            let compiled = |source: &String| compile(source).map_err(|cause| fault_of(fault(source, &cause)));
            let lines: Vec<_> = line.as_slice().iter().map(compiled).collect::<Result<_, _>>()?;
            others.into_iter().flatten().try_for_each(|source| compiled(source).map(drop))?;
            if lines.iter().any(|line| line.is_match("")) {
                return Err(fault_of("its `line` matches every line".to_owned()));
            }
            let is_matched = |example: &str| lines.iter().any(|line| line.is_match(without_prefix(example)));
            if let Some(example) = examples.iter().find(|example| !is_matched(example)) {
                return Err(fault_of(format!("it does not match its example {example:?}")));
            }
        }
        for CauseRule { id, signal, .. } in &self.cause {
            if signal.is_empty() || !signal.chars().all(|c| c.is_ascii_lowercase() || c == '_') {
                return Err((
                    id.clone(),
                    "its `signal` must be lower-case letters and underscores".to_owned(),
                ));
            }
        }
        Ok(())
    }
}
