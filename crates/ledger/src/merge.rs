//! The only merge that the catalog allows: file by file, whole, and adding nothing. Git's own
//! would blend two decisions line by line into one that nobody signed.

use std::collections::HashSet;

use anyhow::Result;
use smem_git::{Change, Oid, Repo, TreeEntry};

use super::history::{Fork, History};
use super::trust::{TrustFiles, is_trust_path};

/// What a merge may do about one path on which its parents differ.
pub(crate) struct Choice {
    /// `old` is the first parent's file and `new` the second's.
    pub change: Change,
    /// Whether each parent's file may be taken: only if the other left the path as some base has it.
    pub may_take: [bool; 2],
}

impl Choice {
    pub(crate) fn allows(&self, entry: Option<TreeEntry>) -> bool {
        self.may_take[0] && entry == self.change.old || self.may_take[1] && entry == self.change.new
    }
}

/// A choice for every path on which two trees differ.
pub(crate) fn choices(repo: &Repo, history: &History, fork: &Fork, trees: [Oid; 2]) -> Result<Vec<Choice>> {
    let bases: Vec<_> = fork.bases.iter().map(|base| history.commits[*base].tree).collect();
    // Keys and roles are one whole. Otherwise a demoted admin could fork from before the demotion,
    // change only the keys, and have both changes merged.
    let base_trusts = bases.iter().map(|base| TrustFiles::of(repo, *base)).collect::<Result<Vec<_>>>()?;
    let kept_trust = [
        base_trusts.contains(&TrustFiles::of(repo, trees[0])?),
        base_trusts.contains(&TrustFiles::of(repo, trees[1])?),
    ];
    // The paths at which a tree differs from every base; `None` if there is no base.
    let changed_paths = |tree: Oid| -> Result<Option<HashSet<String>>> {
        let mut common = None::<HashSet<_>>;
        for base in &bases {
            let paths = repo.changes(Some(*base), tree)?.into_iter().map(|change| change.path);
            common =
                Some(paths.filter(|path| common.as_ref().is_none_or(|all| all.contains(path))).collect());
        }
        Ok(common)
    };
    let changed = [changed_paths(trees[0])?, changed_paths(trees[1])?];
    let choice = |change: Change| {
        let kept = |side: usize| {
            if is_trust_path(&change.path) {
                kept_trust[side]
            } else {
                changed[side].as_ref().is_some_and(|paths| !paths.contains(&change.path))
            }
        };
        Choice { may_take: [kept(1), kept(0)], change }
    };
    Ok(repo.changes(Some(trees[0]), trees[1])?.into_iter().map(choice).collect())
}
