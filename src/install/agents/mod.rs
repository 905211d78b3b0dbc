//! Registering the MCP server, the hooks and the skills with each agent.

mod edit;
mod health;
mod receipt;
mod setup;

pub use health::{Health, health, obstacles, try_program};
pub use setup::{Done, ReadOnly, Setup};
