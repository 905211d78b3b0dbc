//! Guards: the part of a pattern that acts on a tool call, or at the end of a turn.
//!
//! A [`Guard`] is the stored form, and [`Written`] makes one from a person's flags. A [`Rule`] is a guard or a
//! reminder as a hook applies it. [`decide`] says what all rules make of one [`Call`], for the hook, `guard test` and
//! the back-test alike. Start at `decide.rs`.
//!
//! A rule answers yes, no or unknown. On unknown a firm guard stops the call, and any other lets it pass. A rewrite
//! is a few typed edits, so text from a transcript cannot add a command through it.
//!
//! It knows no agent and no catalog, and touches no file: what it needs to know, it asks of a [`World`].

mod call;
mod causes;
mod changes;
mod command;
mod contents;
mod decide;
mod failing;
mod held;
mod judge;
mod machine;
mod message;
mod need;
mod operands;
mod resolution;
mod rewrite;
mod rule;
mod runs;
mod spec;
#[cfg(test)]
mod tests;
mod text;
mod tool;
mod typed;
mod untold;
mod vet;
mod wording;
mod world;
mod written;

pub use call::{Call, Outcome};
pub use causes::{Causes, Recogniser};
pub use decide::{AS_WRITTEN, Acting, Ruling, Verdict, decide};
pub use machine::{Machine, System};
pub use need::{Fact, What};
pub use rule::{Cue, Reading, Rule};
pub use spec::{Act, Backtest, Edit, Expansion, Guard, Need, Shape};
pub use tool::{FileEdit, PATCH_HEADERS, Reach, Replacement, Tool};
pub use wording::{CORRECTED, STOPPED, UNFINISHED, WHAT_RAN};
pub use world::{Changed, Commits, Level, World};
pub use written::Written;
