//! The engine of `git smem`, a git-native session memory for coding agents.
//!
//! The supported interface is the command line: its commands, flags, JSON keys and commit
//! trailers. The modules here are visible only so that the `git-smem` binary can reach them. They
//! are hidden from the documentation, are no API, and may change in any release.
//!
//! `docs/architecture.md` is the map of the code.

#[doc(hidden)]
#[macro_use]
pub mod base;

#[doc(hidden)]
pub mod agents;
#[doc(hidden)]
pub mod app;
#[doc(hidden)]
pub mod capture;
#[doc(hidden)]
pub mod catalog;
#[doc(hidden)]
pub mod curate;
#[doc(hidden)]
pub mod detect;
#[doc(hidden)]
pub mod distribute;
#[cfg(any(test, fuzzing))]
#[doc(hidden)]
pub mod fuzz;
#[doc(hidden)]
pub mod git;
#[doc(hidden)]
pub mod guard;
#[doc(hidden)]
pub mod hook;
#[doc(hidden)]
pub mod hub;
#[doc(hidden)]
pub mod install;
#[doc(hidden)]
pub mod mcp;
#[doc(hidden)]
pub mod measure;
#[doc(hidden)]
pub mod memory;
#[doc(hidden)]
pub mod present;
#[doc(hidden)]
pub mod redact;
#[doc(hidden)]
pub mod shell;
#[doc(hidden)]
pub mod team;
#[cfg(test)]
mod testing;
#[doc(hidden)]
pub mod web;
#[doc(hidden)]
pub mod workplan;
