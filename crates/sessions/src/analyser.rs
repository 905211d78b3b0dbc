//! What the store asks of the detector.

use super::digest::Digest;

/// Reduces a digest to the counts that must outlive its detail.
pub trait Analyser: Sync {
    /// Changes whenever the same digest could give another result.
    fn id(&self) -> &str;

    /// `earlier` is the last result for this transcript. What it says about calls that the digest
    /// no longer details must be carried over.
    fn analyse(&self, digest: &Digest, earlier: Option<&str>) -> String;
}
