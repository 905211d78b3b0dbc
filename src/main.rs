//! `git smem`, a git-native session memory for coding agents: its front ends, and the jobs that span its crates.
//!
//! The supported interface is the command line: its commands, flags, JSON keys and commit trailers. The crates
//! are no API, and may change in any release. `docs/architecture.md` is the map of the code.

mod app;
mod cli;
mod hook;
mod install;
mod mcp;
mod present;
mod web;

/// Reading transcripts makes many small, short-lived values on several threads.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    cli::main()
}
