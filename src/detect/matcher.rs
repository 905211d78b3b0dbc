//! Recognising a cause in new output. A pattern keeps its matcher, so it stays attached to its
//! evidence when a better detector gives that evidence another key.

use regex_syntax::ast::{self, Ast};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::general::without_prefix;
use super::placeholders::Values;
use crate::base::expressions::{Lazy, compile, fault, may_be_empty};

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
        self.causes.iter().any(|cause| cause.is_match(line) || (bare != line && cause.is_match(bare)))
            && self
                .command
                .as_ref()
                .zip(command)
                .is_none_or(|(wanted, command)| wanted.matches_a_line(command))
    }
}

/// An expression for a command that holds these words in order.
pub(super) fn command_expression(words: &str) -> String {
    let words: Vec<_> = words.split(' ').map(regex::escape).collect();
    format!(r"(?:^|[\s/;&|(]){}(?:\s|$)", words.join(r"\s(?:.*\s)?"))
}

/// A rule's expression with each named group that has a value narrowed to that value.
pub(super) fn narrowed(expression: &str, values: &Values) -> String {
    struct Groups<'a>(&'a Values, Vec<(std::ops::Range<usize>, &'a str)>);
    impl<'a> ast::Visitor for Groups<'a> {
        type Output = Vec<(std::ops::Range<usize>, &'a str)>;
        type Err = ();

        fn visit_pre(&mut self, node: &Ast) -> Result<(), ()> {
            if let Ast::Group(group) = node
                && let ast::GroupKind::CaptureName { name, .. } = &group.kind
                && let Some(value) = self.0.get(&name.name)
                && self.1.last().is_none_or(|(outer, _)| outer.end <= group.span.start.offset)
            {
                self.1.push((group.span.start.offset..group.span.end.offset, value));
            }
            Ok(())
        }

        fn finish(self) -> Result<Self::Output, ()> {
            Ok(self.1)
        }
    }
    let groups = ast::parse::Parser::new()
        .parse(expression)
        .ok()
        .and_then(|tree| ast::visit(&tree, Groups(values, Vec::new())).ok());
    let mut text = expression.to_owned();
    for (span, value) in groups.unwrap_or_default().into_iter().rev() {
        // The group matched as much as it could, so the value must not match the start of a longer one.
        let at_end = if span.end == expression.len() { r"(?:[^\w.-]|$)" } else { "" };
        let optional = expression[span.end..].starts_with(['?', '*', '+', '{']);
        let escaped = regex::escape(value);
        text.replace_range(
            span,
            &if optional { format!("(?:{escaped})") } else { format!("{escaped}{at_end}") },
        );
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_narrowed_expression_matches_its_value_alone() {
        let values = Values::from([("program".to_owned(), "python".to_owned())]);
        let regex = compile(&narrowed(r"(?<shell>z?sh): not found: (?<program>\S+)", &values)).unwrap();
        assert!(regex.is_match("zsh: not found: python") && !regex.is_match("zsh: not found: python3"));
    }

    #[test]
    fn a_command_expression_allows_flags_between_words() {
        let regex = compile(&command_expression("git show")).unwrap();
        assert!(regex.is_match("cd x && git -C y show HEAD") && !regex.is_match("legit show"));
    }
}
