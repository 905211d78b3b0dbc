//! What a search finds, and what takes its place.

use std::ops::Range;

pub(super) const MARK: &str = "[REDACTED]";

pub(super) struct Find {
    /// In words for a message, such as "a private key".
    pub kind: &'static str,
    pub range: Range<usize>,
}
