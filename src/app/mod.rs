//! The jobs that span modules. Each returns types, which `present/` or a front end puts into words.

mod describe;
mod finder;
mod guards;
mod learning;
mod listing;
mod lookup;
mod start;
mod state;
mod status;

pub use describe::describe;
pub use finder::{Finder, with_sessions};
pub use guards::{SuggestedGuard, suggest_guard, vetted};
pub use learning::{Explanation, Learning, Suggested};
pub use lookup::{Lookup, lookup};
pub use start::{GuardsOff, NamingHook, StartContext, Starter, guards_off, start_context};
pub use state::{State, state};
pub use status::{NextCommand, RepoStatus, Standing, status};
