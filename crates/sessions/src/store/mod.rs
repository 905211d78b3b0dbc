//! The evidence store: one private SQLite file that outlives the transcripts, and so is often the only copy.

mod archive;
mod derived;
mod edit_text;
mod forgotten;
mod handle;
mod packed;
mod pages;
mod rescue;
mod schema;
mod scrub;
mod traces;
mod transfer;
mod upkeep;

pub use archive::{Archive, Talk};
pub use derived::Derived;
pub use edit_text::EditText;
pub(super) use handle::Seen;
pub use handle::Store;
pub(super) use packed::Packed;
pub use rescue::set_aside;
pub use schema::SEARCH_FOLDER;
pub(super) use schema::{fingerprint, withheld_note};
pub use transfer::Merged;
