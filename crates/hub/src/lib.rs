//! The State Hub: an index of workplans and catalog decisions that can always be rebuilt from git.
//!
//! A clone's [`Model`] is a function of its checked-out commit and its catalog refs. The outbox
//! compares it with what a hub has acknowledged, and a hub's [`Store`] merges what many clones send.

mod client;
mod dialect;
mod edits;
mod foreign;
mod mirror;
mod model;
mod newer;
mod outbox;
mod overview;
pub mod records;
mod register;
mod replies;
mod store;
mod tables;
mod tokens;
mod upgrade;

pub use client::{Remote, token};
pub use mirror::Mirror;
pub use model::{Counts, Effort, Model, Synced};
pub use outbox::{Delivery, Queue, SERVICE, Sending, Tally};
pub use overview::{NextStep, Overview, Summary};
pub use store::{Refused, Store};
pub use tables::{Filter, Page, Record};
pub use tokens::{HUB_TOKEN, Sender, Tokens};
