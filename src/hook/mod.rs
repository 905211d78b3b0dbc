//! What happens when an agent runs one of our hooks.
//!
//! The agent's adapter reads the input and words the answer. The usual call, around a tool, opens neither
//! the repository nor the catalog.

mod fetching;
mod guarding;
mod marks;
mod run;
mod session;
mod stop;

pub use run::{HookLine, run};
