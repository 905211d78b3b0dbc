//! A proposal's signed commits as files, which outlast a squash or a rebase. `docs/trust.md` has the argument.
//!
//! The *seal* is the last commit of a pushed proposal, and adds these files. No decision builds on it: it is made
//! anew with each push.

use anyhow::Result;

use super::history::History;
use crate::base::error::fail;
use crate::git::{Commit, Files, Oid, Repo, Signer};

pub const FOLDER: &str = "proofs";
pub const VERSION: u64 = 1;
/// It bounds what a push can make every clone rebuild.
pub const MAX_COMMITS: usize = 5000;
const SUBJECT: &str = "seal: carry the signed commits up to ";

/// Where the proof of a proposal that ends in `tip` lies. Two levels keep each tree small.
pub fn folder(tip: Oid) -> String {
    format!("{FOLDER}/{}/{tip}", &tip.to_string()[..2])
}

/// The files that carry some commits, of which the last is the proposal's tip. They are named from its folder.
pub fn files(repo: &Repo, commits: &[&Commit]) -> Result<Files> {
    let mut files = vec![("version".to_owned(), Some(format!("{VERSION}\n").into_bytes()))];
    for (number, commit) in (1..).zip(commits) {
        files.push((format!("{number}.commit"), Some(repo.commit_bytes(commit.id)?)));
        let mut removed = String::new();
        for change in repo.changes(Some(repo.commit(commit.parents[0])?.tree), commit.tree)? {
            match change.new {
                Some(entry) => files.push((format!("{number}/{}", change.path), Some(repo.blob(entry.id)?))),
                None => removed += &format!("{}\n", change.path),
            }
        }
        files
            .extend((!removed.is_empty()).then(|| (format!("{number}.removed"), Some(removed.into_bytes()))));
    }
    Ok(files)
}

/// Seals a proposal against a catalog that it includes. Returns the seal, or `tip` if it adds nothing or has another root.
pub fn write(repo: &Repo, signer: &Signer, tip: Oid, catalog: Oid) -> Result<Oid> {
    let history = History::load(repo, &[catalog, tip])?;
    let own: Vec<_> = history.fork(tip, catalog).sides[0].iter().map(|at| &history.commits[*at]).collect();
    let Some(last) = own.last().filter(|_| own.iter().all(|commit| !commit.parents.is_empty())) else {
        return Ok(tip);
    };
    if own.len() > MAX_COMMITS {
        let cause = format!("a proposal may have at most {MAX_COMMITS} commits, and this has {}", own.len());
        return Err(fail(cause, "merge it with `git smem merge`, and have an admin push the catalog"));
    }
    let mut files = files(repo, &own)?;
    files.iter_mut().for_each(|(name, _)| *name = format!("{}/{name}", folder(tip)));
    let paths: Vec<_> = files.iter().map(|(path, _)| path.as_str()).collect();
    let tree = repo.write_tree(Some(last.tree), &files)?;
    repo.write_signed_commit(signer, tree, &paths, &[tip], &format!("{SUBJECT}{tip}\n"))
}

/// The last decision of a proposal, given its branch's tip.
pub fn unsealed(repo: &Repo, tip: Oid) -> Oid {
    match repo.commit(tip).as_ref().map(|commit| (&commit.parents[..], &commit.message)) {
        Ok((&[parent], message)) if *message == format!("{SUBJECT}{parent}\n") => parent,
        _ => tip,
    }
}
