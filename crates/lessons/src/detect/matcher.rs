//! Writing the expressions by which a pattern knows its cause.

use regex_syntax::ast::{self, Ast};
use smem_base::redact::for_sharing;
use smem_ledger::ChangeKind;

use super::placeholders::Values;
use super::votes::Vote;

/// An expression for a command that holds these words in order.
pub(super) fn command_expression(words: &str) -> String {
    let words: Vec<_> = words.split(' ').map(regex::escape).collect();
    format!(r"(?:^|[\s/;&|(]){}(?:\s|$)", words.join(r"\s(?:.*\s)?"))
}

/// An expression for the form of command that a change did away with, if the failure's own line blamed that very
/// program or flag. Then the form fails wherever it is used.
pub(super) fn failing_form(vote: &Vote) -> Option<String> {
    let change = vote.change();
    let is_blamed =
        change.from.len() > 1 && vote.cases.iter().all(|case| case.failure.cause.line.contains(&change.from));
    let goal = regex::escape(vote.cases[0].failure.cause.values.get("command").filter(|_| is_blamed)?);
    let (from, start) = (regex::escape(&change.from), r"(?:^|[;&|(]\s*)");
    let form = match change.kind {
        ChangeKind::Program => format!(r"{start}{from}(?:\s|$)"),
        ChangeKind::Swap | ChangeKind::Drop if change.from.starts_with('-') => {
            format!(r"{start}{goal}\s(?:[^;&|]*\s)?{from}(?:[\s=]|$)")
        }
        _ => return None,
    };
    Some(form).filter(|form| for_sharing(form) == *form)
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
    use smem_base::expressions::compile;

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
