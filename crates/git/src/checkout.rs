//! The code's side of a repository: what is checked out and staged, its commits, and its hooks.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use gix::objs::{CommitRef, Kind};
use smem_base::time::Millis;

use super::program::{output, run};
use super::{Oid, Repo};

/// A commit of the code. Old histories hold odd authors and dates, which are no reason to stop.
pub struct CodeCommit {
    pub tree: Oid,
    pub parents: Vec<Oid>,
    pub author: String,
    /// When it was authored, which a rebase keeps.
    pub time: Millis,
    pub message: String,
}

/// A path with changes that are not committed.
pub struct FileStatus {
    pub path: String,
    /// The working tree differs from the last commit.
    pub differs: bool,
    /// The index differs from the last commit.
    pub is_staged: bool,
    /// The working tree differs from the index.
    pub is_unstaged: bool,
    pub is_tracked: bool,
}

/// The paths that the commit being made would change, from the top of the working tree.
///
/// Git itself is asked, in the hook's own environment: `commit -a` and `commit PATH` stage into
/// temporary indexes, and an index may be split or sparse.
pub fn staged_paths(folder: &Path) -> Result<Vec<String>> {
    let arguments =
        ["diff", "--cached", "--name-only", "--no-renames", "--no-relative", "--no-ext-diff", "-z"];
    let listing = output(Command::new("git").current_dir(folder).args(arguments))?;
    Ok(listing.split_terminator('\0').map(str::to_owned).collect())
}

impl Repo {
    /// The first commit of the checked-out history. A shallow or empty repository has none.
    pub fn root_commit(&self) -> Option<Oid> {
        if self.is_shallow() {
            return None;
        }
        output(self.git().args(["rev-list", "--max-parents=0", "--first-parent", "HEAD", "--"]))
            .ok()?
            .parse()
            .ok()
    }

    /// The checked-out commit; a new repository has none.
    pub fn head(&self) -> Result<Option<Oid>> {
        if self.reftable {
            return self.resolve("HEAD");
        }
        Ok(self.inner.head()?.id().map(|id| Oid(id.detach())))
    }

    /// The checked-out branch; a detached HEAD has none.
    pub fn branch(&self) -> Option<String> {
        if self.reftable {
            return output(self.git().args(["symbolic-ref", "--quiet", "--short", "HEAD"])).ok();
        }
        self.inner.head_name().ok()?.map(|name| name.shorten().to_string())
    }

    /// The messages of the user's own commits since a time, oldest first.
    pub fn own_messages_since(&self, since: Millis) -> Vec<String> {
        let author = self.identity().map(|me| format!("--author=<{}>", me.email));
        let arguments = [
            "log",
            "--no-merges",
            "--reverse",
            "--fixed-strings",
            "--max-count=30",
            "--no-show-signature",
            "--format=%B",
            "-z",
        ];
        let listing = output(
            self.git()
                .args(arguments)
                .args(author)
                .arg(format!("--since={}", smem_base::time::timestamp(since))),
        );
        listing.unwrap_or_default().split_terminator('\0').map(str::to_owned).collect()
    }

    /// The commits below HEAD that changed any of these paths, oldest first.
    pub fn commits_touching(&self, paths: &[&str]) -> Vec<Oid> {
        let listing = output(self.git().args(["rev-list", "--reverse", "HEAD", "--"]).args(paths));
        listing.unwrap_or_default().lines().filter_map(|line| line.parse().ok()).collect()
    }

    /// The files below a folder that other branches have added, here or on a remote.
    pub fn added_elsewhere(&self, folder: &str) -> Vec<String> {
        let log = [
            "log",
            "--branches",
            "--remotes",
            "--no-renames",
            "--diff-filter=A",
            "--name-only",
            "--format=",
            "-z",
        ];
        let own = self.head().ok().flatten().map(|head| format!("^{head}"));
        let listing = output(self.git().args(log).args(own).args(["--", &format!(":/{folder}")]));
        listing.unwrap_or_default().split_terminator('\0').map(|path| path.trim().to_owned()).collect()
    }

    /// Whether any branch, tag or tracking ref leads to a commit.
    pub fn is_on_a_ref(&self, commit: &str) -> bool {
        output(self.git().args(["for-each-ref", "--count=1", &format!("--contains={commit}")]))
            .is_ok_and(|listing| !listing.is_empty())
    }

    /// When a line of a file in the working tree was written, if it is committed.
    pub fn line_written(&self, path: &str, line: usize) -> Option<Millis> {
        let blame = ["blame", "--porcelain", "-w", "--no-textconv", &format!("-L{line},{line}"), "--", path];
        let listing = output(self.git().current_dir(self.workdir()?).args(blame)).ok()?;
        let listing = String::from_utf8_lossy(listing.as_ref());
        let time = listing.lines().find_map(|line| line.strip_prefix("author-time "))?;
        time.parse::<Millis>().ok().filter(|_| !listing.starts_with("0000000000"))?.checked_mul(1000)
    }

    pub fn code_commit(&self, id: Oid) -> Result<CodeCommit> {
        let object = self.object(id, Kind::Commit)?;
        let commit = CommitRef::from_bytes(&object.data, id.0.kind())?;
        let author = commit.author().ok();
        Ok(CodeCommit {
            tree: Oid(commit.tree()),
            parents: commit.parents().map(Oid).collect(),
            author: author.map(|who| who.name.to_string()).unwrap_or_default(),
            time: author.map_or(0, |who| who.seconds().saturating_mul(1000)),
            message: commit.message.to_string(),
        })
    }

    /// The commits at which a shallow clone's history is cut.
    pub fn shallow_cuts(&self) -> Vec<Oid> {
        let listing = self
            .inner
            .shallow_file()
            .ok()
            .and_then(|file| std::fs::read_to_string(file).ok())
            .unwrap_or_default();
        listing.lines().filter_map(|line| line.parse().ok()).collect()
    }

    /// Has git fetch an object that a partial clone left out. Returns whether it is here now.
    pub fn fetch_object(&self, id: Oid) -> bool {
        run(self.git().args(["cat-file", "-t", &id.to_string()])).is_ok_and(|done| done.status.success())
            && self.has_object(id)
    }

    pub fn is_rebasing(&self) -> bool {
        ["rebase-merge", "rebase-apply/rebasing"].iter().any(|name| self.inner.git_dir().join(name).exists())
    }

    /// The files below `folder` in the index that the commit being made uses, with their content's ids.
    pub fn staged_files(&self, folder: &str) -> Result<Vec<(String, Oid)>> {
        let mut git = Command::new("git");
        let listing =
            output(git.args(["ls-files", "--stage", "--full-name", "-z", "--", &format!(":(top){folder}")]))?;
        let file = |line: &str| {
            let (facts, path) = line.split_once('\t')?;
            Some((path.to_owned(), facts.strip_prefix("100")?.split(' ').nth(1)?.parse().ok()?))
        };
        Ok(listing.split_terminator('\0').filter_map(file).collect())
    }

    /// The tracked paths that fit a pathspec.
    pub fn tracked(&self, pathspec: &str) -> Result<Vec<String>> {
        let listing = output(self.git().args(["ls-files", "-z", "--deduplicate", "--", pathspec]))?;
        Ok(listing.split_terminator('\0').map(str::to_owned).collect())
    }

    /// The tracked files that fit some pathspecs and that a sparse checkout leaves out, with their staged contents.
    pub fn left_out_files(&self, pathspecs: &[String]) -> Result<Vec<(String, Vec<u8>)>> {
        let listing = output(self.git().args(["ls-files", "-t", "--stage", "-z", "--"]).args(pathspecs))?;
        let file = |line: &str| {
            let (facts, path) = line.strip_prefix("S 100")?.split_once('\t')?;
            let is_absent = !self.workdir()?.join(path).exists();
            // A partial clone may have to fetch it, which only `git` does.
            let read = || run(self.git().args(["cat-file", "blob", facts.split(' ').nth(1)?])).ok();
            Some((path.to_owned(), is_absent.then(read)?.filter(|done| done.status.success())?.stdout))
        };
        Ok(listing.split_terminator('\0').filter_map(file).collect())
    }

    /// The tracked links, if git checks them out as plain files here.
    pub fn links_as_text(&self) -> Result<BTreeSet<String>> {
        if self.setting("core.symlinks").is_none() || self.setting_is_on("core.symlinks") {
            return Ok(BTreeSet::new());
        }
        let listing = output(self.git().args(["ls-files", "--stage", "-z"]))?;
        let link = |line: &str| Some(line.strip_prefix("120000 ")?.split_once('\t')?.1.to_owned());
        Ok(listing.split_terminator('\0').filter_map(link).collect())
    }

    /// Those of some paths that git ignores and does not track.
    pub fn ignored(&self, paths: &[&str]) -> Vec<String> {
        let listing =
            output(self.git().args(["-c", "core.quotePath=false", "check-ignore", "--"]).args(paths));
        listing.unwrap_or_default().lines().map(str::to_owned).collect()
    }

    /// The paths that one of git's commands for differences lists.
    fn differing(&self, command: &[&str], revisions: &str) -> Result<Vec<String>> {
        let arguments =
            ["--name-only", "--no-renames", "--no-relative", "--no-ext-diff", "-z", "--end-of-options"];
        let listing = output(self.git().args(command).args(arguments).args([revisions, "--"]))?;
        Ok(listing.split_terminator('\0').map(str::to_owned).collect())
    }

    /// The paths that a revision has changed since it left the remote's main branch. With no remote it is the local
    /// one.
    pub fn changed_on_branch(&self, revision: &str) -> Option<Vec<String>> {
        let upstream = format!("{revision}@{{upstream}}");
        let bases = ["origin/HEAD", "origin/main", "origin/master", &upstream, "main", "master"];
        bases.iter().find_map(|base| self.differing(&["diff"], &format!("{base}...{revision}")).ok())
    }

    /// The paths that one commit has changed. A merge has none.
    pub fn changed_in_commit(&self, revision: &str) -> Result<Vec<String>> {
        self.differing(&["diff-tree", "-r", "--root", "--no-commit-id"], revision)
    }

    /// The paths below `folder` that differ from the checked-out commit, untracked ones too.
    pub fn uncommitted(&self, folder: &str) -> Result<Vec<String>> {
        Ok(self.status_lines(folder)?.into_iter().map(|(_, path)| path).collect())
    }

    /// The same for the whole working tree, with where each path differs.
    pub fn status(&self) -> Result<Vec<FileStatus>> {
        let lines = self.status_lines(".")?;
        // An edit in the working tree may take back the one that is staged, which the status does not show.
        let is_twice = |[index, tree]: [u8; 2]| !b" ?".contains(&index) && tree != b' ';
        let has_twice = lines.iter().any(|(letters, _)| is_twice(*letters));
        let differing =
            has_twice.then(|| self.differing(&["--no-optional-locks", "diff"], "HEAD").ok()).flatten();
        let file = |(letters @ [index, tree], path): ([u8; 2], String)| FileStatus {
            differs: !is_twice(letters) || differing.as_ref().is_none_or(|paths| paths.contains(&path)),
            is_staged: !b" ?".contains(&index),
            is_unstaged: tree != b' ',
            is_tracked: index != b'?',
            path,
        };
        Ok(lines.into_iter().map(file).collect())
    }

    /// Each path with git's letters for the index and the working tree.
    fn status_lines(&self, folder: &str) -> Result<Vec<([u8; 2], String)>> {
        let Some(top) = self.workdir() else { return Ok(Vec::new()) };
        let arguments = [
            "--no-optional-locks",
            "status",
            "--porcelain",
            "--no-renames",
            "--untracked-files=all",
            "-z",
            "--",
            folder,
        ];
        let listing = output(self.git().env("GIT_WORK_TREE", top).args(arguments))?;
        let read = |line: &str| Some((*line.as_bytes().first_chunk()?, line.get(3..)?.to_owned()));
        Ok(listing.split_terminator('\0').filter_map(read).collect())
    }

    /// Where git looks for hooks, unless `core.hooksPath` says otherwise.
    pub fn hooks_dir(&self) -> PathBuf {
        self.common_dir().join("hooks")
    }

    fn git_is_at_least(&self, version: [u32; 2]) -> bool {
        let said = output(self.git().arg("version")).unwrap_or_default();
        let numbers = said.split([' ', '.']).filter_map(|word| word.parse::<u32>().ok());
        numbers.take(2).ge(version)
    }

    /// Whether the installed git runs hooks from its settings.
    pub fn has_configured_hooks(&self) -> bool {
        self.git_is_at_least([2, 54])
    }

    /// Has git run a hook with a variable set. Returns whether it passed, and what it printed; or `None`
    /// if this git is too old for that.
    pub fn run_hook(&self, name: &str, variable: &str) -> Result<Option<(bool, String)>> {
        if !self.git_is_at_least([2, 36]) {
            return Ok(None);
        }
        let done = run(self.git().env(variable, "1").args(["hook", "run", name]))?;
        Ok(Some((done.status.success(), super::program::complaint(&done))))
    }

    /// Removes a section of this repository's own settings. Returns whether it was there.
    pub fn remove_settings(&self, section: &str) -> Result<bool> {
        Ok(run(self.git().args(["config", "--local", "--remove-section", section]))?.status.success())
    }
}
