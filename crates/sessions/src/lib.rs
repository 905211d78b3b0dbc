//! From agents' transcripts to the private store.
//!
//! A reader for each agent reports a transcript's events to the recorder, which removes secrets and builds a
//! [`Digest`]. [`Capture`] reads all that is new, and [`follow`] reads what one transcript has gained. The [`Store`]
//! keeps the digests, and [`Archive`] reads their prose. Start at `run.rs` and `recorder/`.
//!
//! - A session's project is settled when it is first seen, by the clone in its folder. [`Locator`] does that, and
//!   [`Membership`] tells one project's sessions from the rest.
//! - Every capture applies the privacy switches in one place, `intake.rs`.
//! - The store is often the only copy. Whatever reads it runs under [`Store::mending`], which rescues a damaged
//!   store and starts the work again.
//!
//! It knows no catalog, and does not judge what a session means: an [`Analyser`] is passed in for that.

mod analyser;
mod budget;
mod claim;
mod clones;
mod digest;
mod families;
mod follow;
mod forget;
mod hook_text;
mod intake;
mod locator;
mod membership;
mod memory_notes;
mod own_text;
mod places;
mod project;
mod prose;
mod queue;
mod readers;
mod recorder;
mod reviews;
mod run;
mod scope;
mod store;
mod switches;
pub mod test_counts;
mod totals;
mod trace;
mod withheld;

pub use analyser::Analyser;
pub use budget::Budget;
pub use claim::{Unclaimed, claim, doubtful};
pub use clones::Clones;
pub use digest::{CallId, Detail, Digest, Hunk, Kind, Outcome, Remark, Sandbox, Step, Summary};
pub use families::session_of_each;
pub use follow::follow;
pub use forget::choose_to_forget;
pub use locator::Locator;
pub use membership::Membership;
pub use own_text::READING;
pub use places::Places;
pub use project::{Origin, Project};
pub use prose::{QUOTED, Said, Speaker};
pub use readers::Skipped;
pub use run::{Capture, Report};
pub use scope::{LeftOut, Scope};
pub use store::{Archive, Derived, EditText, Merged, SEARCH_FOLDER, Store, Talk, set_aside};
pub use switches::Keeps;
pub use totals::{Totals, totals};
pub use trace::{Mark, Trace, TraceKind};
