//! `git smem mcp`: the memory, the patterns and the plans as MCP tools on standard input and output.
//! No tool signs or promotes.

mod server;
mod tools;

pub use server::serve;
pub use tools::{Group, Tool, tools, with_sessions};
