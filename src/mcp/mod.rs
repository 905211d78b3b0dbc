//! `git smem mcp`: the memory, the patterns and the plans as MCP tools on standard input and output.
//! No tool signs or promotes.
//!
//! The commands that take a tool's JSON on the command line read it with the same code.

mod args;
pub mod graph;
pub mod memory;
mod server;
mod tools;

pub use args::Args;
pub use server::serve;
pub use tools::{Choice, Group, Tool};
