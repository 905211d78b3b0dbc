//! What a command line runs, and which lines of its output matter. Nothing is ever executed or expanded.
//!
//! A [`Script`] lists the invocations of a line. It sees through variables, pipes, `&&`, loops and
//! launchers, and never into quoted text or a here-document. Each [`Word`] knows its place in the
//! line, so that a caller can change one word and leave the rest as it was typed. Start at `script.rs`.
//!
//! [`excerpt`] picks the bounded part of an output that the store keeps and that hints are matched against.
//!
//! Everything here is a function of text. It touches no file.

pub mod excerpt;
mod invocation;
mod labels;
mod programs;
mod script;
mod syntax;
#[cfg(test)]
mod tests;
mod word;

pub use invocation::Invocation;
pub use labels::without_prefix;
pub use programs::{has_subcommands, is_launcher, is_shell, subcommand_count, takes_value};
pub use script::Script;
pub use word::Word;
