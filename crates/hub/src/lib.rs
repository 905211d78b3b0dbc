//! The State Hub: an index of workplans and catalog decisions, for one clone and for a team.
//!
//! Start with [`records`], the things that are stored and sent. A clone's [`Model`] makes them from its
//! checked-out commit and its catalog refs. [`Model::deliver`] sends a [`Remote`] hub what that lacks,
//! and a [`Mirror`] does so within one process. A hub's [`Store`] merges what many clones send, and
//! [`Store::register`] decides who may write where.
//!
//! It keeps these rules:
//!
//! - The model is a function of git. A sync and a rebuild give the same rows.
//! - There is no queue to lose. What waits is the difference between the model and a hub's receipts.
//! - The model has only what the ledger has verified. A store marks what a client merely reports.
//! - A clone replaces only its own results and notices, and a session that several clones count is counted once.
//! - A store may hold records that no clone can send again, so a damaged one is set aside, not deleted.
//! - A hub's address and token come from personal settings, never from a repository's files.
//!
//! It signs nothing and edits no workplan. It knows nothing of the routes and pages that serve it.

mod client;
mod dialect;
mod edits;
mod foreign;
mod mirror;
mod model;
mod newer;
mod notices;
mod outbox;
mod overview;
pub mod records;
mod register;
mod replies;
mod results;
mod store;
mod tables;
mod tokens;
mod upgrade;

pub use client::{Remote, token};
pub use mirror::Mirror;
pub use model::{Counts, Effort, Model, Synced};
pub use outbox::{Delivery, Queue, SERVICE, Sending, Tally};
pub use overview::{NextStep, Overview, StalledPlan, Summary};
pub use store::{Refused, Store};
pub use tables::{Filter, Page, Record};
pub use tokens::{HUB_TOKEN, Sender, Tokens};
