//! Comments and endorsements: `reviews/<pattern-id>/<decision-id>.json`. Each is a file of its own
//! that never changes, so reviewers never conflict.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use smem_base::named_enum;

use super::json::{self, Unreadable};
use super::pattern::{DecisionId, PatternId};

named_enum! {
    /// What a note does.
    pub enum NoteKind {
        /// It adds to a discussion.
        Comment = "comment",
        /// It vouches for one exact content.
        Endorsement = "endorsement",
    }
}

/// A signer's comment on a pattern, or endorsement of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(title = "Review note")]
pub struct Note {
    pub schema_version: u64,
    pub kind: NoteKind,
    pub pattern_id: PatternId,
    pub decision_id: DecisionId,
    /// The signer's email address.
    pub by: String,
    pub text: String,
    /// `sha256:` and the digest of the pattern's file. An endorsement counts only while it matches.
    pub content_digest: String,
    #[serde(flatten)]
    pub extra: Map<String, Value>,
}

impl Note {
    pub fn parse(bytes: &[u8]) -> Result<Self, Unreadable> {
        json::parse(bytes, |note: &Self| note.schema_version)
    }

    pub fn path(&self) -> String {
        format!("reviews/{}/{}.json", self.pattern_id, self.decision_id)
    }
}
