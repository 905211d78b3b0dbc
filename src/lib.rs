//! The front ends of `git smem`, a git-native session memory for coding agents, and the jobs that span its crates.
//!
//! The supported interface is the command line: its commands, flags, JSON keys and commit trailers. This library
//! and the crates below it are no API, and may change in any release. `docs/architecture.md` is the map of the code.

pub mod app;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
pub mod hook;
pub mod install;
pub mod mcp;
pub mod present;
pub mod web;
