//! A proposal's signed commits as files, which outlast a squash or a rebase. `docs/verification.md` has the argument.
//!
//! The *seal* is the last commit of a pushed proposal, and adds these files. No decision builds on it: it is made
//! anew with each push.

use anyhow::{Result, ensure};
use smem_base::error::fail;
use smem_git::{Commit, Files, MissingObject, Oid, Repo, Signer, is_tree_path};

use super::history::History;

pub const FOLDER: &str = "proofs";
pub(crate) const VERSION: u64 = 1;
/// It bounds what a push can make every clone rebuild.
pub(crate) const MAX_COMMITS: usize = 5000;
/// The files of a seal are all in memory while it is written. Each commit of the longest proposal gets 50 KiB.
const MAX_BYTES: u64 = 256 << 20;
const SUBJECT: &str = "seal: carry the signed commits up to ";

/// Where the proof of a proposal that ends in `tip` lies. Two levels keep each tree small.
pub fn folder(tip: Oid) -> String {
    format!("{FOLDER}/{}/{tip}", &tip.to_string()[..2])
}

/// What one file of a proof holds.
pub(super) enum Content {
    /// A file that the repository has.
    Blob(Oid),
    Bytes(Vec<u8>),
}

/// Some files of a proof, named from its folder.
type Part = Vec<(String, Content)>;

/// The files that carry some commits: first the version, and then those of each commit in turn.
pub(super) fn parts<'a>(
    repo: &Repo,
    commits: impl Iterator<Item = &'a Commit>,
) -> impl Iterator<Item = Result<Part>> {
    let version = vec![("version".to_owned(), Content::Bytes(format!("{VERSION}\n").into_bytes()))];
    std::iter::once(Ok(version)).chain((1..).zip(commits).map(|(number, commit)| part(repo, number, commit)))
}

fn part(repo: &Repo, number: usize, commit: &Commit) -> Result<Part> {
    let mut files = vec![(format!("{number}.commit"), Content::Bytes(repo.commit_bytes(commit.id)?))];
    let mut removed = String::new();
    for change in repo.changes(Some(repo.commit(commit.parents[0])?.tree), commit.tree)? {
        match change.new {
            Some(entry) => {
                ensure!(entry.is_plain_file(), "{} is not a plain file", change.path);
                files.push((format!("{number}/{}", change.path), Content::Blob(entry.id)));
            }
            None => removed += &format!("{}\n", change.path),
        }
    }
    if !removed.is_empty() {
        files.push((format!("{number}.removed"), Content::Bytes(removed.into_bytes())));
    }
    Ok(files)
}

/// The files that carry some commits, of which the last is the proposal's tip. They are named from its folder.
pub fn files(repo: &Repo, commits: &[&Commit]) -> Result<Files> {
    let mut files = Vec::new();
    for part in parts(repo, commits.iter().copied()) {
        for (name, content) in part? {
            let bytes = match content {
                Content::Blob(id) => repo.blob(id)?,
                Content::Bytes(bytes) => bytes,
            };
            files.push((name, Some(bytes)));
        }
    }
    Ok(files)
}

/// Whether a proof could hold these commits. A repair can undo more than can be listed, and it rests on a
/// commit that may have anything.
fn can_carry(repo: &Repo, commits: &[&Commit]) -> Result<bool> {
    let mut bytes = 0;
    for part in parts(repo, commits.iter().copied()) {
        let files = match part {
            Err(error) if error.is::<MissingObject>() => return Err(error),
            Err(_) => return Ok(false),
            Ok(files) => files,
        };
        for (name, content) in files {
            bytes += match content {
                Content::Blob(id) => repo.size_of(id)?,
                Content::Bytes(bytes) => bytes.len() as u64,
            };
            if bytes > MAX_BYTES || !is_tree_path(&name) {
                return Ok(false);
            }
        }
    }
    Ok(true)
}

/// Seals a proposal against a catalog that it includes. Returns the seal, or `tip` if it adds nothing, has
/// another root or cannot be carried. The caller verifies the seal before it goes anywhere.
pub fn write(repo: &Repo, signer: &Signer, tip: Oid, catalog: Oid) -> Result<Oid> {
    let history = History::load(repo, &[catalog, tip])?;
    let own = history.only_in(tip, catalog);
    let Some(last) = own.last().filter(|_| own.iter().all(|commit| !commit.parents.is_empty())) else {
        return Ok(tip);
    };
    if own.len() > MAX_COMMITS {
        let cause = format!("a proposal may have at most {MAX_COMMITS} commits, and this has {}", own.len());
        return Err(fail(cause, "merge it with `git smem merge`, and have an admin push the catalog"));
    }
    if !can_carry(repo, &own)? {
        return Ok(tip);
    }
    let mut files = files(repo, &own)?;
    files.iter_mut().for_each(|(name, _)| *name = format!("{}/{name}", folder(tip)));
    let paths: Vec<_> = files.iter().map(|(path, _)| path.as_str()).collect();
    let tree = repo.write_tree(Some(last.tree), &files)?;
    repo.write_signed_commit(signer, tree, &paths, &[tip], &format!("{SUBJECT}{tip}\n"))
}

/// The last decision of a proposal, given its branch's tip.
pub(crate) fn unsealed(repo: &Repo, tip: Oid) -> Oid {
    match repo.commit(tip).as_ref().map(|commit| (&commit.parents[..], &commit.message)) {
        Ok((&[parent], message)) if *message == format!("{SUBJECT}{parent}\n") => parent,
        _ => tip,
    }
}
