//! `render --check`. A block is held to the catalog commit that it names, and not to the tip, so that
//! one person's promotion fails nobody's pull request.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;

use super::block;
use super::render::{Plan, plan, plan_with};
use super::target::Tree;
use crate::base::error::fail;
use crate::base::files::TextFile;
use crate::base::text::clip;
use crate::catalog::history::descends_from;
use crate::catalog::{BRANCH, Ledger, Snapshot};
use crate::git::Oid;
use crate::workplan::{Problem, Severity};

pub type Finding = Problem;

const RENDER: &str = "run `git smem render`, and commit the result";

/// Whether a commit is part of the verified catalog, here or on the remote.
fn is_of_catalog(ledger: &Ledger, commit: Oid) -> Result<bool> {
    let tips = [ledger.branch_tip(BRANCH)?, ledger.remote_tip(BRANCH)?];
    let reached =
        tips.into_iter().flatten().any(|tip| descends_from(ledger.repo, tip, commit).unwrap_or(false));
    Ok(reached && ledger.problem(commit)?.is_none())
}

/// Where the blocks that a plan would replace came from.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    Catalog,
    /// A commit that is here but not of the catalog, as after `sync` made a decision again.
    Replaced,
    /// This file names a commit that was never fetched.
    Unknown(String),
    /// This file names a commit that only the remote's catalog has, as after a plain `git pull`.
    Newer(String),
}

pub const NEWER: &str = "it was rendered from a newer catalog than this clone's";

pub fn origin(ledger: &Ledger, plan: &Plan) -> Result<Origin> {
    let mut worst = Origin::Catalog;
    for file in &plan.files {
        for commit in block::named_commits(&file.old) {
            worst = worst.max(match () {
                _ if !ledger.repo.has_object(commit) => Origin::Unknown(file.path.clone()),
                _ if descends_from(ledger.repo, ledger.tip()?, commit).unwrap_or(false) => Origin::Catalog,
                _ if is_of_catalog(ledger, commit)? => Origin::Newer(file.path.clone()),
                _ => Origin::Replaced,
            });
        }
    }
    Ok(worst)
}

/// Fails if settling a merge conflict would lose a line that neither side's catalog commit gives.
/// A merge leaves no checksum that could tell.
pub fn refuse_edited_conflicts(ledger: &Ledger, new: &Plan) -> Result<()> {
    for file in &new.files {
        let Some((_, lines)) = block::find_conflicted(&file.old) else { continue };
        let sides = block::named_commits(&file.old)
            .filter_map(|commit| plan(&Snapshot::at(ledger.repo, commit).ok()?).ok());
        let rendered: Vec<_> =
            sides.flat_map(|side| side.files).filter(|side| side.path == file.path).collect();
        let known: HashSet<_> = rendered.iter().flat_map(|side| side.new.lines()).map(str::trim).collect();
        if let Some(line) = lines.into_iter().find(|line| !known.contains(line)) {
            return Err(fail(
                format!(
                    "{}: the block in conflict has a line that the catalog does not give: {:?}",
                    file.path,
                    clip(line, 60)
                ),
                "run `git smem sync`; if the line is somebody's own, move it out of the block; nothing was written",
            ));
        }
    }
    Ok(())
}

/// Whether the working tree's files need no `render`.
pub fn is_rendered(ledger: &Ledger) -> bool {
    let is_rendered = || {
        let plan = plan(&ledger.readable()?.0)?;
        anyhow::Ok(plan.is_current() && origin(ledger, &plan)? != Origin::Replaced)
    };
    ledger.repo.workdir().is_none() || is_rendered().unwrap_or(false)
}

/// Checks the blocks of the working tree, or with `staged` just those files.
pub fn check(ledger: &Ledger, staged: &HashMap<String, Vec<u8>>) -> Result<Vec<Finding>> {
    let Some(top) = ledger.repo.workdir() else { return Ok(Vec::new()) };
    let (tree, mut findings, mut named) =
        (Tree { top, staged }, Vec::new(), BTreeMap::<Oid, Vec<(String, usize)>>::new());
    let warning = |problem| Problem { severity: Severity::Warning, ..problem };
    for name in if staged.is_empty() { tree.instruction_files() } else { staged.keys().cloned().collect() } {
        let Ok(file) = staged
            .get(&name)
            .map_or_else(|| TextFile::read(&top.join(&name)), |bytes| Ok(TextFile::decode(bytes)))
        else {
            continue;
        };
        match block::find(&file.text).map(|place| place.map(|place| (crate::base::text::line_at(&file.text, place.start), block::named_commit(&file.text)))) {
            Ok(None) => {}
            Ok(Some((line, Some(commit)))) => named.entry(commit).or_default().push((name, line)),
            Ok(Some((line, None))) => findings.push(Problem::error(&name, line, "the git-smem block names no catalog commit", RENDER)),
            Err((line, _)) if block::find_conflicted(&file.text).is_some() => findings.push(Problem::error(&name, line, "the git-smem block has a merge conflict", "run `git smem sync`, then `git smem render`, which settles it")),
            Err((line, cause)) => findings.push(Problem::error(&name, line, cause, "change the pattern with `git smem edit` instead; restore the block, or delete it and render again")),
        }
    }
    for (commit, files) in named.into_iter().filter(|_| findings.is_empty()).collect::<Vec<_>>() {
        if !is_of_catalog(ledger, commit)? {
            let unknown = |(name, line): &(String, usize)| {
                Problem::error(
                    name,
                    *line,
                    format!("the block names {}, which is not in the verified catalog", commit.short()),
                    "whoever rendered it must run `git smem sync`, then `git smem render`",
                )
            };
            // A teammate's block may come with a merge before their catalog is fetched.
            findings.extend(
                files
                    .iter()
                    .map(unknown)
                    .map(|problem| if staged.is_empty() { problem } else { warning(problem) }),
            );
            continue;
        }
        let then = Snapshot::at(ledger.repo, commit)?;
        for file in
            plan_with(&then, staged)?.files.iter().filter(|file| !block::is_same(&file.old, &file.new))
        {
            let is_missing = block::named_commit(&file.old).is_none() && staged.is_empty();
            let lacks = || {
                Problem::error(
                    &file.path,
                    1,
                    format!("it lacks the block that the catalog gives it at {}", commit.short()),
                    RENDER,
                )
            };
            findings.extend(match files.iter().find(|(name, _)| *name == file.path) {
                Some((name, line)) => Some(Problem::error(
                    name,
                    *line,
                    format!("the git-smem block is not what the catalog gives at {}", commit.short()),
                    RENDER,
                )),
                // Without a policy, a new file of some agent's makes that agent a target.
                None if is_missing
                    && then.policy().render.targets.is_empty()
                    && file.path != super::target::AGENTS =>
                {
                    Some(warning(lacks()))
                }
                None => is_missing.then(lacks),
            });
        }
    }
    if staged.is_empty() && findings.is_empty() && ledger.branch_tip(BRANCH)?.is_some() {
        let newest = plan(&ledger.readable()?.0)?;
        let behind = newest.files.iter().find(|file| !block::is_same(&file.old, &file.new));
        let problem = match origin(ledger, &newest)? {
            Origin::Newer(path) => Some(Problem::error(&path, 1, NEWER, "run `git smem sync`")),
            _ => behind.map(|file| Problem::error(&file.path, 1, "the catalog has newer rules", RENDER)),
        };
        findings.extend(problem.map(warning));
    }
    Ok(findings)
}
