//! From agents' transcripts to digests in the evidence store.

mod analyser;
mod archive;
pub(crate) mod digest;
pub(crate) mod excerpt;
mod families;
mod follow;
mod forget;
mod places;
mod project;
mod prose;
mod readers;
mod recorder;
mod rescue;
mod run;
mod scope;
mod store;
pub(crate) mod test_counts;
mod totals;

pub use analyser::Analyser;
pub(crate) use archive::{Archive, Talk};
pub use digest::CallId;
pub(crate) use digest::{Digest, Hunk, Kind, Outcome, Sandbox, Step, Summary};
pub(crate) use families::session_of_each;
pub use follow::follow;
pub use forget::forget;
pub use places::Places;
pub(crate) use project::Project;
pub use project::{Keeps, Membership};
pub use prose::{QUOTED, Said, Speaker};
pub use readers::Skipped;
pub use run::{Report, budget, capture};
pub use scope::{LeftOut, Scope};
pub use store::Store;
pub use totals::{Totals, totals};
