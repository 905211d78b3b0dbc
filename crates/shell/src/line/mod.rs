//! What a command line would do: each program that it starts, with the words, folder and branch that it gets.
//!
//! The line is followed as a shell would run it, through variables, loops, functions, wrappers and inner shells.
//! Where the answer depends on something that only running it can tell, the model says so: a word has a [`HOLE`],
//! or a folder or a branch is `None`.

mod builtins;
mod disk;
mod expand;
mod git;
mod simple;
mod state;
mod step;
#[cfg(test)]
mod tests;
mod walk;

pub use disk::{Checkout, Disk, Entry, NoDisk, resolved};
pub use expand::{Argument, HOLE};
pub use state::{Answer, Statuses};
pub use step::{Output, Step};
pub use walk::{Dialect, Line};
