//! The guards that may be signed with no person looking. Whatever is not listed here waits for a person.
//!
//! A back-test shows only that a guard harmed no past call. That a flag was once added or dropped says nothing
//! about what the flag means to the next call, so no such edit is listed.

use smem_guard::{Act, Edit, Expansion, Guard, Shape};
use smem_ledger::Pattern;

use crate::detect::{Candidate, only_refuses};

/// The two names that one program has, depending on the system (PEP 394). A number at the end proves nothing
/// in general: `base64` is no version of `base`.
const SAME_PROGRAM: [(&str, &str); 2] = [("python", "python3"), ("pip", "pip3")];

/// Whether a shape's edits leave the program with the very words that the agent meant it to get.
fn keeps_meaning(shape: &Shape) -> bool {
    match &shape.edits[..] {
        // `part_[abcd].csv` may be a glob that the shell is meant to expand, so brackets are not listed.
        [Edit::Quote] => {
            matches!(shape.unquoted, Some(Expansion::FlagValue | Expansion::Query | Expansion::Equals))
        }
        [Edit::Swap { from, to }] => {
            shape.bare && shape.command.first() == Some(from) && SAME_PROGRAM.contains(&(from, to))
        }
        _ => false,
    }
}

/// A stop gives the pattern's resolutions as its reason, and the agent does what they say.
fn prescribes_nothing(shape: &Shape, pattern: &Pattern) -> bool {
    pattern.resolutions.iter().all(|resolution| only_refuses(&resolution.summary, shape))
}

/// Why a guard needs a person, if it does. `pattern` is the one that would get it.
pub(super) fn objection(guard: &Guard, pattern: &Pattern) -> Option<&'static str> {
    let of_shape = |shape: &Shape| match guard.action {
        Act::Remind => None,
        Act::Rewrite if !shape.edits.is_empty() => {
            (!keeps_meaning(shape)).then_some("it could change what a command is meant to do")
        }
        Act::Rewrite | Act::Stop => {
            (!prescribes_nothing(shape, pattern)).then_some("it could lead the agent to another command")
        }
    };
    // What the shell does needs no failure to prove it.
    let is_shells_own = guard.calls.iter().all(|shape| shape.unquoted.is_some());
    match &guard.backtest {
        _ if guard.firm => Some("it is firm"),
        Some(test) if test.false_stops > 0 => Some("it would have touched a sound call"),
        Some(test) if test.stopped > 0 || is_shells_own => guard.calls.iter().find_map(of_shape),
        _ => Some("it has met no failure"),
    }
}

/// A candidate's guard is put together from its proposals. Where some are harmless rewrites, this leaves out
/// the others, which would hold the whole guard back.
pub fn prefer_harmless(candidate: &mut Candidate) {
    let is_harmless = |guard: &Guard| guard.calls.iter().all(keeps_meaning);
    if candidate.proposals.iter().any(is_harmless) {
        candidate.proposals.retain(is_harmless);
    }
}
