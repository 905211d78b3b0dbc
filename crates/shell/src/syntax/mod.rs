//! The grammar of sh, bash and zsh.
//!
//! The reader only ever moves forward, so its time grows with the length of the line and with nothing
//! else. It goes on past a fault, since a line that was cut short still names its programs.

mod commands;
mod reader;
mod tree;
mod words;

#[cfg(test)]
pub(crate) use reader::{MAX_BYTES, MAX_DEPTH};
pub(crate) use reader::{MAX_WORDS, read};
pub(crate) use tree::{Command, Joint, Node, Piece, Redirection, Spelling};
