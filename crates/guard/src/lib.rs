//! Guards: the part of a pattern that acts on a tool call before it runs.
//!
//! A [`Guard`] is the stored form, and [`Written`] makes one from a person's flags. [`rule_on`] says what several
//! guards make of one [`Call`]. Start at `judge.rs`.
//!
//! Everything here is a function of the guard, the call and the kind of [`Machine`]. The hook and the
//! back-test call the same one, [`Guard::judge`]. A rewrite is a few typed edits, so text from a transcript
//! cannot add a command through it.
//!
//! It knows no agent, catalog or repository: the caller passes plain data.

mod call;
mod expansion;
mod judge;
mod machine;
mod rewrite;
mod shape;
mod spec;
#[cfg(test)]
mod tests;
mod tool;
mod wording;
mod written;

pub use call::Call;
pub use judge::{Response, Ruling, rule_on};
pub use machine::{Machine, System};
pub use spec::{Act, Backtest, Edit, Expansion, Guard, Shape};
pub use tool::Tool;
pub use wording::{CORRECTED, STOPPED, UNFINISHED, WHAT_RAN};
pub use written::Written;
