//! From captured sessions to decisions, and back to whether those helped.
//!
//! - [`detect`] proves which failures recur and which fixes worked. It touches no file and no repository.
//! - [`learn`] shows the rest to the user's own agent, and checks what that claims.
//! - [`curate`] offers them for review, back-tests their guards, and drafts what each decision writes.
//! - [`measure`] compares the sessions before a rule reached the agents with those after.
//!
//! A candidate reaches the catalog only through [`curate::evidence_of`], which cuts its commands down to what the
//! lesson is about. The same transcripts give the same candidates, in whatever order they are read.
//!
//! The ledger does not use this crate, so nothing here can change what a history proves.

pub mod curate;
pub mod detect;
pub mod learn;
pub mod measure;
