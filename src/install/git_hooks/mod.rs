//! Our git hooks, beside whatever hooks a repository already has.

pub(super) mod hook;
pub(super) mod managers;
pub(super) mod script;
mod setup;

pub use hook::{Hook, PROBE};
pub use managers::Manager;
pub use setup::{install, uninstall};
