//! What a verifier knows from outside the history that it checks.

use anyhow::Result;
use smem_git::{Commit, Oid, Repo};

use super::commit::Checker;
use super::unfold::unfold;
use crate::action::Action;
use crate::message::{Message, trailer};

#[derive(Clone, Copy, Debug, Default)]
pub struct Pins {
    /// The only root to accept. Without one, the history must have only one that is valid.
    pub root: Option<Oid>,
    /// A commit of the team's own line. It decides between admins who removed each other.
    pub known: Option<Oid>,
}

impl Pins {
    /// The pins of someone who trusts `commit`.
    pub(crate) fn trusting(repo: &Repo, commit: Oid) -> Result<Self> {
        Ok(Self { root: foundation(repo, commit)?.pop(), known: Some(commit) })
    }

    /// These pins after a user has named a root, or a repair, with `--root` or `--repin`, for the history of `tip`.
    pub(crate) fn naming(self, repo: &Repo, id: Oid, tip: Oid) -> Result<Self> {
        if !repo.has_object(id) {
            // A repair that was squashed exists only as files.
            unfold(repo, &[tip], &Checker::default(), &Default::default())?;
        }
        if repo.has_object(id) && repo.commit(id).is_ok_and(|commit| repaired_base(&commit).is_some()) {
            Self::trusting(repo, id)
        } else {
            Ok(Self { root: Some(id), ..self })
        }
    }
}

/// If the commit is a repair, the commit that it names as last verified.
pub(super) fn repaired_base(commit: &Commit) -> Option<Oid> {
    let message = Message::parse(&commit.message).ok()?;
    let is_repair = message.action == Action::Repair && commit.parents.len() == 1;
    message.get(trailer::LAST_VERIFIED).filter(|_| is_repair)?.parse().ok()
}

/// A verified commit and its ancestors, but for those that a repair went round. The root comes last.
pub fn foundation(repo: &Repo, tip: Oid) -> Result<Vec<Oid>> {
    let history = unfold(repo, &[tip], &Checker::default(), &Default::default())?.history;
    let mut reached = vec![false; history.commits.len()];
    reached[history.commits.len() - 1] = true;
    let mut ids = Vec::new();
    for (place, commit) in history.commits.iter().enumerate().rev() {
        if !reached[place] {
            continue;
        }
        let below = match commit.parents[..] {
            // A repair that came as a proposal was merged into the broken tip, which it holds.
            [first, second] => match history.fork(first, second).sides.map(|side| side.is_empty()) {
                [true, _] => vec![second],
                [_, true] => vec![first],
                _ => vec![first, second],
            },
            _ => repaired_base(commit).map_or_else(|| commit.parents.clone(), |base| vec![base]),
        };
        for place in below.into_iter().filter_map(|id| history.place(id)) {
            reached[place] = true;
        }
        ids.push(commit.id);
    }
    Ok(ids)
}
