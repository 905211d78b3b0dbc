//! One copy of each piece of plumbing that several modules need. Nothing here knows of git or agents.

#[macro_use]
mod named;

mod agent;
pub(crate) mod database;
pub mod environment;
pub mod error;
pub(crate) mod expressions;
pub mod files;
pub(crate) mod front_matter;
mod inert;
pub(crate) mod markdown;
pub(crate) mod meaning;
pub mod problem;
pub(crate) mod short_names;
pub mod text;
pub mod time;
pub(crate) mod yaml;

pub use agent::Agent;
pub use inert::inert;

/// For `skip_serializing_if`.
pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
