//! Registering the MCP server, the hooks and the skills with each agent.

mod edit;
mod health;
mod receipt;
mod setup;

pub use health::{health, obstacles, try_program};
pub use setup::{ReadOnly, Setup};
