//! The fixes that only say that a call does not work here, and prescribe nothing in its place.

use smem_guard::Shape;

use super::vocabulary::is_directive;

pub(super) fn of_program(program: &str) -> String {
    format!("`{program}` cannot be started here. Use another tool, or ask the user to put it on the `PATH`.")
}

/// The program's own complaint follows it.
pub(super) fn of_subcommand(goal: &str) -> String {
    format!("Do not run `{goal}`, which is refused here: ")
}

pub(super) fn of_argument(tool: &str, argument: &str) -> String {
    format!("Do not call `{tool}` with `{argument}`, which it refuses here.")
}

/// Whether a fix is one of these sentences, about the very calls that have this shape.
pub fn only_refuses(fix: &str, shape: &Shape) -> bool {
    if !shape.skill.is_empty() {
        let tool = fix.split('`').nth(1).unwrap_or_default();
        return smem_guard::Tool::is_skill(tool) && fix == of_argument(tool, &shape.skill);
    }
    let command = shape.command.join(" ");
    let complaint = fix.strip_prefix(&of_subcommand(&command));
    fix == of_program(&command) || complaint.is_some_and(|said| !said.contains('`') && !is_directive(said))
}
