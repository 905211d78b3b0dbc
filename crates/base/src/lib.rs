//! The plumbing that every crate may use, in one copy.
//!
//! It owns errors that carry a next step ([`error`]), reading and writing files ([`files`]), [`text`], [`time`],
//! [`markdown`] and [`yaml`], SQLite files that can be made again ([`database`]), and the removal of secrets and
//! personal details ([`redact`]). It also has the names of the agents, since stored data of every kind holds them.
//!
//! A file that a repository controls is reached only through [`files::WorkTree`], so that a link cannot lead
//! out of the working tree. The environment arrives as an [`environment::Environment`], which a front end fills.
//!
//! It knows nothing of git, catalogs or transcripts.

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
