//! The engine of `git smem`, a git-native session memory for coding agents.
//!
//! The supported interface is the command line: its commands, flags, JSON keys and commit
//! trailers. The modules here are visible only so that the `git-smem` binary can reach them. They
//! are hidden from the documentation, are no API, and may change in any release.
//!
//! `docs/architecture.md` is the map of the code.

pub mod app;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
pub mod hook;
pub mod install;
pub mod mcp;
pub mod present;
pub mod web;
