//! Git, behind our own types.
//!
//! [`Repo`] reads and writes objects, refs and settings, fetches and pushes. [`Signer`] signs by starting the
//! user's own program, and [`Keyring`] checks signatures. Start at `repo.rs`.
//!
//! Only this crate knows gix, whose API changes often. Only it starts the `git` program, for what gix cannot
//! do: pushing, fetching and refs in a reftable. Replace refs are ignored, since they would let a signed commit
//! show other content.
//!
//! It knows nothing of what a catalog's commits mean.

mod blame;
mod bundle;
mod carried;
mod checkout;
mod compare;
mod objects;
mod program;
mod recipes;
mod refs;
mod remote;
mod repo;
mod running;
mod settings;
mod signature;
mod signing;

pub use blame::{BlamedLine, CommitFacts, FileLines};
pub use carried::is_tree_path;
pub use checkout::{CodeCommit, FileStatus, staged_paths};
pub use compare::Change;
pub use objects::{Commit, Files, MissingObject, Oid, TreeEntry};
pub use program::{pager, shell};
pub use remote::{Fetching, Pushed, normalise_remote};
pub use repo::{Identity, Repo, SharedRepo, locate, size_setting, text_setting};
pub use settings::Settings;
pub use signature::{Checked, Keyring, PublicKey};
pub use signing::{Signer, generate_ssh_key};
