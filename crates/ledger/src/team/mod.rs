//! A catalog that several people share: syncing, proposals, signers and repairs.

pub mod admin;
pub mod ci_gate;
mod combine;
pub mod forge;
#[cfg(all(test, unix))]
mod hostile_histories;
pub mod proposal;
pub mod rebuild;
mod receive;
pub mod repair;
mod replay;
mod salvage;
mod sync;
mod upstream;
mod waiting;

pub use combine::{preview, take_decisions};
pub use receive::Synced;
pub use replay::{Choices, Conflict, Conflicts};
pub use sync::{SyncOptions, sync};
pub use upstream::upstream_catalog;
pub use waiting::{Waiting, waiting};
