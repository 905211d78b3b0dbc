//! What a command line does, and which lines of its output matter. Nothing is ever executed.
//!
//! One grammar gives two views. A [`Line`] has the steps that a shell would take, with their variables expanded and
//! their folders and branches followed, and says "unknown" where it cannot tell. Guards judge that. Start at
//! `line/walk.rs`. A [`Script`] has the commands as they were typed, by which a failure is named.
//!
//! [`Arguments`] sorts a command's words by the data in `catalog/programs/`. Each [`Word`] knows its place in the
//! line, so that a caller can change one word and leave the rest as it was typed.
//!
//! [`excerpt`] picks the bounded part of an output that the store keeps and that reminders are matched against.
//!
//! It touches no file: what it needs to know of a machine, it asks of a [`Disk`].

mod arguments;
pub mod excerpt;
mod invocation;
mod labels;
mod line;
mod programs;
mod script;
mod syntax;
#[cfg(test)]
mod tests;
mod usage;
mod word;

pub use arguments::{Arguments, Given, GivenFlag, Runs, program_name};
pub use invocation::Invocation;
pub use labels::without_prefix;
pub use line::{
    Answer, Argument, Checkout, Dialect, Disk, Entry, HOLE, Line, NoDisk, Output, Statuses, Step, resolved,
};
pub use programs::{has_subcommands, is_shell};
pub use script::Script;
pub use usage::{Role, Usage};
pub use word::{Word, is_name};
