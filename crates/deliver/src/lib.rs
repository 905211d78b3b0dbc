//! Getting approved patterns to the agents.
//!
//! [`select`] picks the patterns that are in force in a repository, and [`plan`] works out which instruction file
//! gets each. [`check`] compares that with the files. [`Live`] is the world in which guards judge a call on
//! this machine: it looks at the disk, and reads each repository's rules from a compiled table, without opening the
//! repository. Start at `render.rs` and `live.rs`.
//!
//! The same catalog renders the same bytes, and text outside our [`block`] stays byte for byte. A table is read only
//! for a catalog that this person has accepted.
//!
//! It never changes the catalog, and knows nothing of transcripts.

mod arrival;
pub mod block;
mod cache;
mod check;
mod consequences;
mod file;
mod glob;
mod history;
mod layout;
mod live;
mod overwrite;
mod personal;
mod render;
mod routing;
mod select;
mod table;
#[cfg(test)]
mod tests;
mod tree;
mod wording;

pub use check::{check, is_rendered, rendered_rules};
pub use consequences::consequences;
pub use file::{Written, is_instruction_path};
pub use history::first_rendered;
pub use live::{Live, NoSession, Session, level};
pub use overwrite::{
    NEWER, Origin, is_of_catalog, lacks_included, named_commits, origin, refuse_hand_edits,
    refuse_other_catalog,
};
pub use personal::{PersonalRules, Workplace, personal_rules};
pub use render::{Plan, plan};
pub use routing::is_for;
pub use select::{guarded, select, why_idle};
pub use wording::rule_text;
