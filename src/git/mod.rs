//! Git behind our own types. Only this directory knows gix, whose API changes often, and only it
//! starts the `git` program, for what gix cannot do: pushing, fetching and reftable.

mod carried;
mod checkout;
mod objects;
mod program;
mod refs;
mod remote;
mod repo;
mod settings;
mod signature;
mod signing;

pub use checkout::{CodeCommit, fits_glob, staged_paths};
pub use objects::{Change, Commit, Entry, Files, MissingObject, Oid};
pub use program::{pager, shell};
pub use remote::{Pushed, normalise_remote};
pub use repo::{Identity, Repo, SharedRepo, locate, size_setting, text_setting};
pub use settings::Settings;
pub use signature::{Checked, Keyring, PublicKey};
pub use signing::{Signer, generate_ssh_key};
