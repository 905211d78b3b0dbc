//! `render --check`. A block is held to the catalog commit that it names, and not to the tip, so that
//! one person's promotion fails nobody's pull request.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::Result;
use smem_agents::instructions::AGENTS_MD;
use smem_base::meaning::{Part, imports, parts};
use smem_base::problem::{Problem, Severity};
use smem_git::Oid;
use smem_ledger::{BRANCH, Ledger, Snapshot};

use super::arrival::parts_of;
use super::block::Damaged;
use super::file::{DAMAGED, FilePlan, START_OVER, Written};
use super::overwrite::{NEWER, Origin, frame_parts, has_included, is_of_catalog, origin};
use super::render::{Plan, plan, plan_in};
use super::select::select;
use super::tree::Tree;

const RENDER: &str = "run `git smem render`, and commit the result";

#[derive(Default)]
pub struct Checked {
    pub problems: Vec<Problem>,
    /// Whether a block names a commit that fetching the catalog might bring.
    pub lacks_commit: bool,
}

fn warning(problem: Problem) -> Problem {
    Problem { severity: Severity::Warning, ..problem }
}

/// How many rules the working tree's files have, if they need no `render`. With no working tree, all count.
pub fn rendered_rules(ledger: &Ledger) -> Option<usize> {
    let (catalog, _) = ledger.readable().ok()?;
    if ledger.repo.workdir().is_none() {
        return select(&catalog).ok().map(|(patterns, _)| patterns.len());
    }
    let plan = plan(&catalog).ok()?;
    (plan.is_current() && origin(ledger, &plan).ok()? != Origin::Replaced).then_some(plan.rules.len())
}

/// Whether the working tree's files need no `render`.
pub fn is_rendered(ledger: &Ledger) -> bool {
    ledger.repo.workdir().is_none() || rendered_rules(ledger).is_some()
}

/// Whether a block has nothing but the plan's rules, as some `render` wrote them. The files that they are in can
/// still differ from the plan's, if the team has added an instruction file or upgraded git-smem since.
fn has_only_rules(plan: &Plan, file: &FilePlan) -> bool {
    let Some(version) = file.before.versions().next() else { return false };
    let rules = plan.rules.iter().flat_map(|(pattern, _)| parts_of(pattern));
    let frame = frame_parts(&plan.tree, &file.before);
    let mut unseen: HashSet<_> = rules.chain(frame.iter().map(Part::without_code_marks)).collect();
    version.is_untouched
        && (file.keeps_front_matter || file.change == Written::Removed)
        && imports(&version.body).iter().all(|path| path.trim_start_matches("../") == AGENTS_MD)
        && parts(&version.body).iter().all(|part| unseen.remove(&part.without_code_marks()))
}

/// How the files differ from what a catalog commit gives. `is_judged` picks among those that have a block.
fn differences(
    tree: &Tree,
    then: &Snapshot,
    is_judged: &dyn Fn(&FilePlan) -> bool,
    with_missing: bool,
) -> Result<Vec<Problem>> {
    let (plan, commit) = (plan_in(tree.clone(), then)?, then.commit.short());
    let all_arrive = std::cell::LazyCell::new(|| {
        plan.targets.keys().all(|it| plan.arrival(*it, None).loaded >= plan.planned_arrival(*it, None).loaded)
    });
    // Without a policy, a new file of some agent's makes that agent a target.
    let may_be_new = |file: &FilePlan| then.policy().render.targets.is_empty() && file.path != AGENTS_MD;
    let mut problems = Vec::new();
    for file in plan.files.iter().filter(|file| !file.means_the_same) {
        let problem = |cause: String| Problem::error(&file.path, file.before.line(), cause, RENDER);
        problems.extend(match file.before.block() {
            None => with_missing.then(|| {
                let lacks = problem(format!("it lacks the block that the catalog gives it at {commit}"));
                if may_be_new(file) || *all_arrive { warning(lacks) } else { lacks }
            }),
            Some(_) if !is_judged(file) => None,
            Some(_) if file.before.is_touched() => Some(Problem {
                hint: "change the rule with `git smem edit` instead; restore the block, or delete it and render again".to_owned(),
                ..problem("the git-smem block was edited by hand".to_owned())
            }),
            Some(_) if has_only_rules(&plan, file) && *all_arrive => {
                Some(warning(problem("the rules are right, but `render` now arranges them differently".to_owned())))
            }
            Some(_) => Some(problem(format!("the git-smem block is not what the catalog gives at {commit}"))),
        });
    }
    Ok(problems)
}

/// Checks the blocks of the working tree, or with `staged` just those files.
pub fn check(ledger: &Ledger, staged: &HashMap<String, Vec<u8>>) -> Result<Checked> {
    if ledger.repo.workdir().is_none() {
        return Ok(Checked::default());
    }
    let tree = Tree::of(ledger.repo)?.with(staged.clone());
    let is_checked = |real: &String| staged.is_empty() || staged.contains_key(real);
    let (mut checked, mut commits) = (Checked::default(), BTreeSet::<(Oid, Vec<Oid>)>::new());
    for file in tree.instruction_files().iter().filter(|file| is_checked(&file.real)) {
        let problem = |cause: &str, hint: &str| Problem::error(&file.name, file.line(), cause, hint);
        checked.problems.push(match &file.block {
            Ok(None) => continue,
            _ if let Some(fault) = file.not_text => fault.problem(&file.name),
            Err(Damaged(line)) => Problem { line: *line, ..problem(DAMAGED, START_OVER) },
            Ok(Some(block)) if block.is_in_conflict => problem(
                "the git-smem block has a merge conflict",
                "run `git smem sync`, then `git smem render`, which settles it",
            ),
            Ok(Some(block)) => match block
                .versions
                .first()
                .and_then(|version| Some((version.commit?, &version.included)))
            {
                None => problem("the git-smem block names no catalog commit", RENDER),
                Some((commit, included)) => {
                    let mut hint = "whoever rendered it must run `git smem sync`, then `git smem render`";
let cause = if !is_of_catalog(ledger, commit)? {
                        format!("the block names {}, which is not in the verified catalog", commit.short())
                    } else if !has_included(ledger, commit, included)? {
                        hint = "check that `git smem sync` can fetch them here; if it can, run `git smem render`";
"the block does not name a verified commit of each included catalog".to_owned()
                    } else {
                        commits.insert((commit, included.clone()));
                        continue;
                    };
                    checked.lacks_commit = true;
                    let unknown = problem(&cause, hint);
                    // A teammate's block may come with a merge before their catalog is fetched.
                    if staged.is_empty() { unknown } else { warning(unknown) }
                }
            },
        });
    }
    if checked.problems.iter().any(Problem::is_error) {
        return Ok(checked);
    }
    for (commit, included) in commits {
        let names_it = |file: &FilePlan| {
            is_checked(&file.before.real)
                && file.before.versions().any(|it| it.commit == Some(commit) && it.included == included)
        };
        let then = Snapshot { included_at: Some(included.clone()), ..Snapshot::at(ledger.repo, commit)? };
        checked.problems.extend(differences(&tree, &then, &names_it, staged.is_empty())?);
    }
    if staged.is_empty() && checked.problems.is_empty() && ledger.branch_tip(BRANCH)?.is_some() {
        let catalog = ledger.readable()?.0;
        if catalog.included_commits()?.contains(&None) {
            checked.problems.push(warning(Problem::error(
                AGENTS_MD,
                1,
                "the catalog now includes another",
                "run `git smem sync`",
            )));
            return Ok(checked);
        }
        let newest = plan_in(tree, &catalog)?;
        let behind = newest.files.iter().find(|file| !file.means_the_same);
        let problem = match origin(ledger, &newest)? {
            Origin::Newer(path) => Some(Problem::error(&path, 1, NEWER, "run `git smem sync`")),
            _ => behind.map(|file| Problem::error(&file.path, 1, "the catalog has newer rules", RENDER)),
        };
        checked.problems.extend(problem.map(warning));
    }
    Ok(checked)
}
