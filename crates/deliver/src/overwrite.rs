//! What `render` must not overwrite: somebody's own words, and rules that this catalog knows nothing of.

use std::collections::HashSet;

use anyhow::Result;
use smem_agents::Adapted as _;
use smem_base::Agent;
use smem_base::error::fail;
use smem_base::meaning::{Part, parts};
use smem_base::text::{clip, shell_word};
use smem_git::Oid;
use smem_ledger::history::descends_from;
use smem_ledger::verify::{foundation, holds};
use smem_ledger::{BRANCH, Ledger, Snapshot};

use super::file::{InstructionFile, START_OVER};
use super::render::Plan;
use super::tree::Tree;
use super::wording::{HEADING, first_lines, import_line, plain_name, pointer, wordings};

pub const NEWER: &str = "it was rendered from a newer catalog than this clone's";

/// Whether a commit is part of the verified catalog, here or on the remote.
pub fn is_of_catalog(ledger: &Ledger, commit: Oid) -> Result<bool> {
    let tips = [ledger.branch_tip(BRANCH)?, ledger.remote_tip(BRANCH)?];
    let reached = tips.into_iter().flatten().any(|tip| holds(ledger.repo, tip, commit).unwrap_or(false));
    Ok(reached && ledger.problem(commit)?.is_none())
}

/// Whether a block names, for each catalog that its own includes, a commit that this clone has verified.
pub(super) fn has_included(ledger: &Ledger, commit: Oid, named: &[Oid]) -> Result<bool> {
    let verified = Snapshot::at(ledger.repo, commit)?.included_commits()?;
    let is_verified = |(tip, named): (&Option<Oid>, &Oid)| {
        tip.is_some_and(|tip| {
            tip == *named || foundation(ledger.repo, tip).is_ok_and(|all| all.contains(named))
        })
    };
    Ok(verified.len() == named.len() && verified.iter().zip(named).all(is_verified))
}

/// Whether a block names a commit of an included catalog that this clone has not fetched.
pub fn lacks_included(catalog: &Snapshot) -> Result<bool> {
    let files = Tree::of(catalog.repo)?.instruction_files();
    Ok(files
        .iter()
        .flat_map(InstructionFile::versions)
        .flat_map(|version| &version.included)
        .any(|id| !catalog.repo.has_object(*id)))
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

pub fn origin(ledger: &Ledger, plan: &Plan) -> Result<Origin> {
    let mut worst = Origin::Catalog;
    for file in &plan.files {
        for commit in file.before.commits() {
            worst = worst.max(match () {
                _ if holds(ledger.repo, ledger.tip()?, commit).unwrap_or(false) => Origin::Catalog,
                _ if is_of_catalog(ledger, commit)? => Origin::Newer(file.path.clone()),
                _ if !ledger.repo.has_object(commit) => Origin::Unknown(file.path.clone()),
                _ => Origin::Replaced,
            });
        }
        for version in file.before.versions().filter(|version| version.commit == Some(plan.catalog)) {
            if !version.included.is_empty() && !has_included(ledger, plan.catalog, &version.included)? {
                worst = worst.max(Origin::Unknown(file.path.clone()));
            }
        }
    }
    Ok(worst)
}

/// The catalog commits that the working tree's blocks name.
pub fn named_commits(repo: &smem_git::Repo) -> Vec<Oid> {
    let files = Tree::of(repo).map(|tree| tree.instruction_files()).unwrap_or_default();
    files.iter().flat_map(InstructionFile::commits).collect()
}

/// All that we may write in a file besides rules.
pub(super) fn frame_parts(tree: &Tree, file: &InstructionFile) -> Vec<Part> {
    let names = Agent::ALL.iter().flat_map(|agent| tree.reading(agent.instructions(), None).groups.concat());
    parts(
        &names
            .map(|name| pointer(&name))
            .chain([HEADING.to_owned(), import_line(&file.name)])
            .collect::<String>(),
    )
}

/// Fails if writing a plan would lose words that somebody put into a block.
///
/// A formatter or a merge breaks the checksum too. So the block is then held, line by line, to what the
/// catalog gives now and gave at the commits that the block names.
pub fn refuse_hand_edits(catalog: &Snapshot, plan: &Plan) -> Result<()> {
    for file in plan.files.iter().filter(|it| !it.means_the_same && it.before.is_touched()) {
        let mut patterns = catalog.all_patterns()?;
        for commit in
            file.before.versions().flat_map(|version| version.commit.iter().chain(&version.included)).copied()
        {
            patterns.extend(
                Snapshot::at(catalog.repo, commit).and_then(|then| then.patterns()).unwrap_or_default(),
            );
        }
        let rules = patterns.iter().flat_map(wordings).flat_map(|text| parts(&text));
        let known: Vec<_> = rules.chain(frame_parts(&plan.tree, &file.before)).collect();
        let known: HashSet<_> = known.iter().flat_map(Part::lines).collect();
        let held: Vec<_> = file.before.versions().flat_map(|version| parts(&version.body)).collect();
        if let Some(line) = held.iter().flat_map(Part::lines).find(|line| !known.contains(line)) {
            // A rule may take several lines, of which one is the stranger.
            let is_new = |written: &&str| {
                first_lines(written).iter().any(|it| !known.iter().any(|known| known.contains(it)))
            };
            let line = file
                .before
                .versions()
                .flat_map(|version| version.body.lines())
                .find(is_new)
                .map_or(&*line, str::trim);
            return Err(fail(
                format!(
                    "{}: line {}: the git-smem block was edited by hand; the catalog does not give {:?}",
                    file.path,
                    file.before.line(),
                    clip(line, 100)
                ),
                format!(
                    "run `git smem sync` if that is a teammate's rule; or else {START_OVER}; nothing was written"
                ),
            ));
        }
    }
    Ok(())
}

/// Fails if writing a plan would take out rules of another catalog, as a fork's own would do to those of its upstream.
pub fn refuse_other_catalog(ledger: &Ledger, catalog: &Snapshot, plan: &Plan) -> Result<()> {
    let repo = ledger.repo;
    for file in plan.files.iter().filter(|file| !file.means_the_same) {
        for (version, commit) in file.before.versions().filter_map(|version| Some((version, version.commit?)))
        {
            if holds(repo, catalog.commit, commit).unwrap_or(false) {
                continue;
            }
            let mut others =
                repo.remotes().into_iter().filter(|remote| Some(remote) != ledger.remote.as_ref());
            let remote = others.find(|remote| {
                let tip = repo.fetched_tip(remote, BRANCH).ok().flatten();
                tip.is_some_and(|tip| descends_from(repo, tip, commit).unwrap_or(false))
            });
            // A commit that this clone lacks can also be a teammate's, unless nobody had this catalog then.
            let is_older = || {
                let time = |commit: Option<Oid>| Some(repo.code_commit(commit?).ok()?.time);
                let committed = time(repo.commits_touching(&[&file.before.real]).pop());
                committed
                    .zip(time(ledger.state().root))
                    .is_some_and(|(committed, started)| committed < started)
            };
            if remote.is_none()
                && (repo.has_object(commit) || (ledger.remote_tip(BRANCH)?.is_some() && !is_older()))
            {
                continue;
            }
            let frame: Vec<_> = frame_parts(&plan.tree, &file.before).iter().flat_map(Part::lines).collect();
            let known: Vec<_> = catalog.all_patterns()?.iter().map(plain_name).chain(frame).collect();
            let is_unknown = |line: &String| !known.iter().any(|name| line.starts_with(name));
            let Some(rule) = first_lines(&version.body).into_iter().find(is_unknown) else { continue };
            let (find, remote) = remote
                .map_or(("add the remote that has that catalog and ", "REMOTE".to_owned()), |it| ("", it));
            return Err(fail(
                format!("{} has rules from another catalog, such as {:?}", file.path, clip(&rule, 60)),
                format!(
                    "to keep them, {find}run `git config smem.remote {}`, then `git smem sync`; to replace them, run `git smem render --force`; nothing was written",
                    shell_word(&remote)
                ),
            ));
        }
    }
    Ok(())
}
