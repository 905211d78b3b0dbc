//! The State Hub: an index of workplans and catalog decisions that can always be rebuilt from git.
//!
//! A clone's [`Model`] is a function of its checked-out commit and its catalog refs. The outbox
//! compares it with what a hub has acknowledged, and a hub's [`Store`] merges what many clones send.

mod client;
mod foreign;
mod model;
mod newer;
mod outbox;
mod overview;
pub mod records;
mod store;
mod tables;

pub use client::{Remote, token};
pub use model::{Counts, Effort, Model, Synced};
pub use outbox::{Delivery, Mirror, Queue, SERVICE, Sending, Tally};
pub use overview::{NextStep, Overview, Summary};
pub use store::{Refused, Store};
pub use tables::{Filter, Page, Record};
