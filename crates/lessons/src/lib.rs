//! From captured sessions to decisions, and back to whether those helped.
//!
//! - [`detect`] finds the failures that recur and the fixes that worked. It touches no file and no repository.
//! - [`curate`] offers them for review, back-tests their guards, and drafts what each decision writes.
//! - [`measure`] compares the sessions before a rule reached the agents with those after.
//!
//! A candidate reaches the catalog only through [`curate::evidence_of`], which cuts its commands down to what the
//! lesson is about. The same transcripts give the same candidates, in whatever order they are read.
//!
//! This is the crate that guesses. The ledger does not use it, so nothing here can change what a history proves.

pub mod curate;
pub mod detect;
pub mod measure;
