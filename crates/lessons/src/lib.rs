//! Lessons.

pub mod curate;
pub mod detect;
pub mod measure;
