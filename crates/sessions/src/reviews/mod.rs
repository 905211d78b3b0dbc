//! The review comments that a session fetched. The call decides whether an output has any, and never its words.

mod calls;
mod comments;

pub(super) use calls::{Fetch, is_listing_tool};
pub(super) use comments::comments;
