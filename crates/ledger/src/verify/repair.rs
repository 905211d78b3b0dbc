//! The rules for a repair: an admin continues from one verified commit, and names what lies beyond it.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::content;
use super::pins::{foundation, repaired_base};
use super::problem::{Fault, Rule, require};
use super::proof::{Past, Proof};
use crate::message::Message;
use crate::policy::Role;

/// Checks the repair at `place`, and returns what holds from there on.
pub(super) fn check(proof: &mut Proof, place: usize, parent: usize) -> Result<Past, Fault> {
    let commit = proof.history.commits[place].clone();
    let bad_message = |cause| Rule::Trailers.broken(format!("its message {cause}"));
    let message = Message::parse(&proof.repo.message(&commit)?).map_err(bad_message)?;
    let below = proof.history.ancestry(parent);
    let base = repaired_base(&commit).and_then(|id| proof.history.place(id));
    let base =
        base.filter(|base| below.get(*base) == Some(&true) && proof.sound[*base]).ok_or_else(|| {
            Rule::Repair.broken("the commit that it names as last verified is not a verified ancestor")
        })?;

    // It names either the unproven commits, or with them every other line. To leave out an admin's
    // change takes the second form; otherwise a former admin could go on from their own time.
    let named = message.set_aside();
    let unproven = proof.unproven(parent);
    let beyond = proof.beyond(base, parent);
    let lines = proof.lines(parent);
    let names_all = lines.contains(&base) && beyond.iter().all(|at| named.contains_key(&proof.id(*at)));
    let skips_an_admin = beyond.iter().any(|at| proof.sound[*at] && proof.checks[*at].is_administrative());
    require(names_all || !skips_an_admin, Rule::Repair, || {
        "signers or policy changed after the commit that it names as last verified".to_owned()
    })?;
    let trust = proof.trust(base)?;
    let role = proof.checker.signer(proof.repo, &commit, &trust, &mut proof.checks[place])?;
    require(role == Role::Admin, Rule::Role, || {
        format!("it is a repair, but {} is no admin", commit.committer.email)
    })?;
    require(!unproven.is_empty(), Rule::Repair, || {
        "it is a repair, but nothing before it is broken".to_owned()
    })?;
    let fate = |at: usize| (at, named.get(&proof.id(at)).copied().unwrap_or_default());
    let places = if names_all { beyond } else { unproven };
    let set_aside: BTreeMap<_, _> = places.into_iter().map(fate).collect();
    let by_id = set_aside.iter().map(|(at, fate)| (proof.id(*at), *fate)).collect();
    let expected = Message::about_repair(proof.id(base), &by_id, &message.stamp().map_err(bad_message)?);
    message.difference(&expected).map_or(Ok(()), |difference| Err(Rule::Repair.broken(difference)))?;

    let mut past = proof.past[base].clone();
    for line in lines.into_iter().filter(|line| *line != base) {
        if is_contested(proof, place, base, line)? {
            past.contested = Some(place);
        }
    }
    for change in proof.repo.changes(Some(proof.history.commits[base].tree), commit.tree)? {
        content::check_file(proof.repo, &change)?;
    }
    proof.change_keys(base, place, &mut past)?;
    Rc::make_mut(&mut past.set_aside).extend(set_aside);
    Ok(past)
}

/// Whether the `line` that a repair sets aside has taken rights from someone.
///
/// That someone may be behind the repair, and two admins who remove each other look alike. So such a
/// repair holds only if the pins take its side.
fn is_contested(proof: &Proof, place: usize, base: usize, line: usize) -> Result<bool, Fault> {
    let [own, other] = proof.fork(base, line).sides;
    let Some(removal) = proof.removals(line, &other)?.pop() else { return Ok(false) };
    let is_vouched_for = match proof.pins.known.filter(|known| proof.repo.has_object(*known)) {
        Some(known) => {
            own.iter().any(|at| proof.id(*at) == known)
                || foundation(proof.repo, known)?.contains(&proof.id(place))
        }
        None => false,
    };
    require(is_vouched_for, Rule::Contested, || {
        format!(
            "it is a repair by {} that sets aside commit {}, which removes or demotes a signer",
            proof.history.commits[place].committer.email,
            proof.id(removal).short()
        )
    })?;
    Ok(true)
}
