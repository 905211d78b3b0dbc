//! What may be signed of a guard with no person looking.
//!
//! A back-test shows only that a guard harmed no past call. That a flag was once added or dropped says nothing about
//! what the flag means to the next call, so such an edit waits for a person. Until then the call is only refused.

use smem_guard::{Act, Edit, Guard, Shape};
use smem_shell::Usage;

use crate::detect::Candidate;

/// Whether a shape's edits leave the program with the very words that the agent meant it to get.
fn keeps_meaning(shape: &Shape) -> bool {
    let program = shape.command.first();
    let usage = program.and_then(|program| Usage::of(program));
    match &shape.edits[..] {
        [Edit::Quote | Edit::FromTop] => shape.is_sure_to_fail(),
        // A number at the end proves nothing: `base64` is no version of `base`.
        [Edit::Swap { from, to }] => {
            shape.bare && program == Some(from) && usage.is_some_and(|usage| usage.names.contains(&&**to))
        }
        [Edit::Drop(word)] => program == Some(word) && usage.is_some_and(|usage| usage.is_transparent),
        _ => false,
    }
}

#[derive(Default)]
pub(super) struct Adoption {
    pub guard: Option<Guard>,
    /// Why the guard as it was offered needs a person.
    pub objection: Option<&'static str>,
}

/// A stop that costs the agent no more than the failure would, and tells it no more. One for a word that is
/// lacking would tell it what to add.
fn refusal(guard: &Guard) -> Option<Guard> {
    let refused = guard.calls.iter().filter(|shape| shape.without.is_empty());
    let calls: Vec<_> = refused.map(|shape| Shape { edits: Vec::new(), ..shape.clone() }).collect();
    (calls.len() == guard.calls.len()).then(|| Guard {
        action: Act::Stop,
        calls,
        withholds_fix: true,
        ..guard.clone()
    })
}

pub(super) fn adoption(guard: &Guard) -> Adoption {
    let left = |why| Adoption { guard: None, objection: Some(why) };
    // What the shell does needs no failure to prove it.
    let is_shells_own = guard.calls.iter().all(Shape::is_sure_to_fail);
    match &guard.backtest {
        _ if guard.firm => left("it is firm"),
        Some(test) if test.false_stops > 0 => left("it would have touched a sound call"),
        _ if !is_shells_own && guard.backtest.as_ref().is_none_or(|test| test.stopped == 0) => {
            left("it has met no failure")
        }
        _ if guard.action == Act::Remind || guard.calls.iter().all(keeps_meaning) => {
            Adoption { guard: Some(guard.clone()), objection: None }
        }
        _ if guard.action == Act::Rewrite => {
            Adoption { guard: refusal(guard), ..left("it could change what a command is meant to do") }
        }
        _ => Adoption { guard: refusal(guard), ..left("it could lead the agent to another command") },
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
