//! Guards: the part of a pattern that acts on a tool call before it runs.
//!
//! Everything here is a function of the guard, the call and the kind of machine. The hook and the
//! back-test call the same one, [`Guard::judge`].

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
pub use wording::STOPPED;
pub use written::Written;
