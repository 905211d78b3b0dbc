//! Files and folders. Those that a repository controls are reached only through [`WorkTree`].

mod disk;
mod flushing;
mod glob;
mod lock;
mod real;
mod text;
mod work_tree;

pub use disk::*;
pub use flushing::{Flush, flush};
pub use glob::{fits_glob, is_listed};
pub use lock::Lock;
pub use real::RealPath;
pub use text::{MAX_FILE, MAX_NOTES, NotText, TextFile, read_stdin, read_up_to, too_large};
pub use work_tree::WorkTree;
