//! All that was said in one session.

use anyhow::Result;
use smem_sessions::Said;

use super::{Sessions, digest_of};

pub struct Conversation {
    /// As `<flavor>:<id>`.
    pub session: String,
    /// Those of its own transcript, without its subagents'.
    pub messages: Vec<Said>,
}

impl Sessions<'_> {
    /// `name` is a session's id, the start of one, or `latest`.
    pub fn conversation(&self, name: &str) -> Result<Conversation> {
        let session = self.show(name)?.key();
        let own = self.families.get(&session).and_then(|family| family.first());
        let digest = own.map(|summary| digest_of(self.store, summary)).transpose()?.flatten();
        Ok(Conversation { session, messages: digest.map(|digest| digest.prose).unwrap_or_default() })
    }
}
