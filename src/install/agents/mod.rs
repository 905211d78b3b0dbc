//! Registering the MCP server, the hooks and the skills with each agent.

mod edit;
mod health;
mod receipt;
mod setup;

pub use health::{health, obstacles, try_program};
pub use receipt::is_read_only;
pub use setup::{ReadOnly, Setup, refresh_personal_rules};
