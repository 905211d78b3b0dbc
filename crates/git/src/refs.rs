//! Reading refs, and moving them by compare-and-swap.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use gix::refs::transaction::PreviousValue;
use smem_base::error::{fail, file_error};
use smem_base::files::Flush;

use super::program::{output, run};
use super::{Oid, Repo};

/// Flushes a file and its name to disk. gix does neither. A file that is gone has been packed.
pub(super) fn flush(path: &Path, how_far: Flush) -> Result<()> {
    let steps = [(path, Flush::ToDrive)].into_iter().chain(path.parent().map(|folder| (folder, how_far)));
    // Windows can neither flush a read-only file nor open a folder.
    for (path, how_far) in steps.filter(|_| cfg!(unix)) {
        match fs::File::open(path).and_then(|file| smem_base::files::flush(&file, how_far)) {
            Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
                return Err(file_error("flush", path, &error));
            }
            _ => {}
        }
    }
    Ok(())
}

impl Repo {
    /// Where a ref, given by its full name, points.
    pub fn find_ref(&self, name: &str) -> Result<Option<Oid>> {
        if self.reftable {
            return Ok(self.refs_under(name)?.into_iter().find(|(found, _)| found == name).map(|(_, id)| id));
        }
        match self.inner.try_find_reference(name)? {
            // gix also tries the name below `refs/tags/` and the like.
            Some(mut found) if found.name().as_bstr() == name => {
                Ok(Some(Oid(found.follow_to_object()?.detach())))
            }
            _ => Ok(None),
        }
    }

    /// The refs whose full names start with `prefix`.
    pub fn refs_under(&self, prefix: &str) -> Result<Vec<(String, Oid)>> {
        if !self.reftable {
            let direct = |found: gix::Reference| {
                Some((found.name().as_bstr().to_string(), Oid(found.try_id()?.detach())))
            };
            return Ok(self.inner.references()?.prefixed(prefix)?.flatten().filter_map(direct).collect());
        }
        let listing = output(self.git().args(["for-each-ref", "--format=%(objectname) %(refname)", prefix]))?;
        let pairs = listing.lines().filter_map(|line| line.split_once(' '));
        pairs.map(|(id, name)| Ok((name.to_owned(), id.parse()?))).collect()
    }

    /// The files in which these refs are kept, or would be.
    pub fn ref_files(&self, names: impl Iterator<Item = String>) -> Vec<PathBuf> {
        let shared = if self.reftable { "reftable/tables.list" } else { "packed-refs" };
        names
            .filter(|_| !self.reftable)
            .chain([shared.to_owned()])
            .map(|name| self.common_dir().join(name))
            .collect()
    }

    /// Why a ref moved, each time since it was created. `None` if its log does not reach back that far.
    pub fn moves_since_creation(&self, name: &str) -> Option<Vec<String>> {
        let log = fs::read_to_string(self.common_dir().join("logs").join(name)).ok()?;
        let (first_old_id, _) = log.split_once(' ')?;
        let reasons = log.lines().filter_map(|line| Some(line.split_once('\t')?.1.to_owned()));
        first_old_id.bytes().all(|digit| digit == b'0').then(|| reasons.collect())
    }

    /// The commit that a revision names, in any of git's spellings.
    pub fn resolve(&self, revision: &str) -> Result<Option<Oid>> {
        let commit = format!("{revision}^{{commit}}");
        let done = run(self.git().args(["rev-parse", "--quiet", "--verify", "--end-of-options", &commit]))?;
        Ok(String::from_utf8_lossy(&done.stdout).trim().parse().ok())
    }

    pub fn is_valid_ref_name(name: &str) -> bool {
        gix::refs::FullName::try_from(name).is_ok()
    }

    /// Moves a ref if it still is at `old`, and flushes the move to disk. Returns whether it moved.
    ///
    /// Refuses a checked-out branch: its worktree would show the new files as staged deletions.
    pub fn swap_ref(&self, name: &str, old: Option<Oid>, new: Oid, reason: &str) -> Result<bool> {
        self.refuse_checked_out(name)?;
        // gix wants a committer for the reflog; git makes one up, and reading needs no identity.
        let moved = if self.reftable || self.identity().is_err() {
            let (new, old) = (new.to_string(), old.map(|id| id.to_string()).unwrap_or_default());
            output(self.git().args([
                "-c",
                "core.fsync=reference",
                "update-ref",
                "-m",
                reason,
                name,
                &new,
                &old,
            ]))
            .map(drop)
        } else {
            let expected =
                old.map_or(PreviousValue::MustNotExist, |id| PreviousValue::MustExistAndMatch(id.0.into()));
            self.inner.reference(name, new.0, expected, reason).map(drop).map_err(anyhow::Error::from)
        };
        match moved {
            Ok(()) if self.reftable => Ok(true),
            Ok(()) => flush(&self.common_dir().join(name), Flush::Fully).map(|()| true),
            Err(_) if self.find_ref(name)? != old => Ok(false),
            Err(_) if self.ref_lock(name).exists() => Err(fail(
                format!("cannot move {name}: {} is in the way", self.ref_lock(name).display()),
                "if no other git command is running, delete that file and try again",
            )),
            Err(error) => Err(match self.ref_in_the_way(name)? {
                Some(other) => fail(
                    format!("cannot create {name}, because {other} exists"),
                    "git keeps refs like files and folders; rename the other one with `git branch -m`",
                ),
                None => self.write_error(error),
            }),
        }
    }

    pub fn delete_ref(&self, name: &str, old: Oid) -> Result<()> {
        self.refuse_checked_out(name)?;
        output(self.git().args(["update-ref", "-d", name, &old.to_string()])).map(drop)
    }

    fn ref_in_the_way(&self, name: &str) -> Result<Option<String>> {
        let nests =
            |outer: &str, inner: &str| inner.strip_prefix(outer).is_some_and(|rest| rest.starts_with('/'));
        let mut others = self.refs_under("refs/")?.into_iter().map(|(other, _)| other);
        Ok(others.find(|other| nests(other, name) || nests(name, other)))
    }

    fn ref_lock(&self, name: &str) -> PathBuf {
        self.common_dir().join(if self.reftable {
            "reftable/tables.list.lock".to_owned()
        } else {
            format!("{name}.lock")
        })
    }

    /// Removes the lock that a killed process left on a ref. Only for a caller who knows of the kill.
    pub fn break_ref_lock(&self, name: &str) {
        let lock = self.ref_lock(name);
        // A live git holds the lock for milliseconds, so one that outlasts this wait is the dead one's.
        for _ in 0..25 {
            if !lock.exists() {
                return;
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        drop(fs::remove_file(lock));
    }

    /// Fails if some worktree has the branch checked out.
    pub fn refuse_checked_out(&self, name: &str) -> Result<()> {
        // Starting git costs more than the rest of a decision, so gix is asked first.
        let is_on = |head: String| {
            let head = self.inner.find_reference(&head);
            head.is_ok_and(|head| head.target().try_name().is_some_and(|branch| branch.as_bstr() == name))
        };
        let linked = self.inner.worktrees()?.into_iter();
        let linked = linked.filter_map(|tree| Some(format!("worktrees/{}/HEAD", tree.id().ok()?)));
        if !self.reftable && !linked.chain(["main-worktree/HEAD".to_owned()]).any(is_on) {
            return Ok(());
        }
        let listing = output(self.git().args(["worktree", "list", "--porcelain"]))?;
        let holder = listing
            .split("\n\n")
            .find(|block| block.lines().any(|line| line.strip_prefix("branch ") == Some(name)));
        match holder.and_then(|block| block.lines().next()?.strip_prefix("worktree ")) {
            None => Ok(()),
            Some(place) => Err(fail(
                format!(
                    "{} is checked out in {place}, so it cannot move",
                    name.trim_start_matches("refs/heads/")
                ),
                "switch that worktree to another branch, or run `git switch --detach` in it",
            )),
        }
    }
}
