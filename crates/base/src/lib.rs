//! One copy of each piece of plumbing that several modules need. Nothing here knows of git or agents.

#[macro_use]
mod named;

mod agent;
pub mod database;
pub mod environment;
pub mod error;
pub mod expressions;
pub mod files;
pub mod front_matter;
mod inert;
pub mod markdown;
pub mod meaning;
pub mod problem;
pub mod redact;
pub mod short_names;
pub mod text;
pub mod time;
pub mod yaml;

pub use agent::Agent;
pub use inert::inert;

/// For `skip_serializing_if`.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
