//! The engine of `git smem`, a git-native session memory for coding agents.
//!
//! The supported interface is the command line: its commands, flags, JSON keys and commit
//! trailers. The modules here are visible only so that the `git-smem` binary can reach them. They
//! are hidden from the documentation, are no API, and may change in any release.
//!
//! `docs/architecture.md` is the map of the code.

#[macro_use]
mod named;

#[doc(hidden)]
pub mod agent;
#[doc(hidden)]
pub mod capture;
#[doc(hidden)]
pub mod catalog;
#[doc(hidden)]
pub mod config;
#[doc(hidden)]
pub mod curate;
mod database;
#[doc(hidden)]
pub mod detect;
#[doc(hidden)]
pub mod distribute;
#[doc(hidden)]
pub mod error;
mod expressions;
#[doc(hidden)]
pub mod files;
mod front_matter;
#[cfg(any(test, fuzzing))]
#[doc(hidden)]
pub mod fuzz;
#[doc(hidden)]
pub mod git;
#[doc(hidden)]
pub mod hub;
#[doc(hidden)]
pub mod install;
mod lookup;
mod markdown;
#[doc(hidden)]
pub mod mcp;
#[doc(hidden)]
pub mod measure;
#[doc(hidden)]
pub mod memory;
mod parallel;
#[doc(hidden)]
pub mod redact;
#[doc(hidden)]
pub mod team;
#[cfg(test)]
mod testing;
#[doc(hidden)]
pub mod text;
#[doc(hidden)]
pub mod time;
#[doc(hidden)]
pub mod web;
#[doc(hidden)]
pub mod workplan;
mod yaml;
