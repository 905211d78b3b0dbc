//! Git behind our own types. Only this directory knows gix, whose API changes often, and only it
//! starts the `git` program, for what gix cannot do: pushing, fetching and reftable.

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

pub use carried::is_tree_path;
pub use checkout::{CodeCommit, staged_paths};
pub use compare::Change;
pub use objects::{Commit, Files, MissingObject, Oid, TreeEntry};
pub use program::{pager, shell};
pub use remote::{Fetching, Pushed, normalise_remote};
pub use repo::{Identity, Repo, SharedRepo, locate, size_setting, text_setting};
pub use settings::Settings;
pub use signature::{Checked, Keyring, PublicKey};
pub use signing::{Signer, generate_ssh_key};
