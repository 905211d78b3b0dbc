//! The fixes that only say that a call does not work here, and prescribe nothing in its place.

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
