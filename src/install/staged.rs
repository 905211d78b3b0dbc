//! What the pre-commit hook checks. It reads the index, never the working tree, and changes nothing.

use anyhow::Result;
use smem_base::problem::Problem;
use smem_deliver::is_instruction_path;
use smem_git::{Oid, Repo};
use smem_ledger::Ledger;
use smem_memory::{fault_in, is_memory_path};
use smem_plans::{FOLDER, PlanFile, PlanSet, is_plan_path};

/// Whether a commit that changes this path has anything to check.
pub fn is_checked(path: &str) -> bool {
    is_plan_path(path) || is_memory_path(path) || is_instruction_path(path)
}

/// The problems of a commit that changes `paths`.
pub fn problems(repo: &Repo, paths: &[String]) -> Result<Vec<Problem>> {
    let mut problems =
        if paths.iter().any(|path| is_plan_path(path)) { plans(repo, paths)? } else { Vec::new() };
    let changed: std::collections::HashSet<_> = paths.iter().filter(|path| is_memory_path(path)).collect();
    let folders: std::collections::BTreeSet<_> = changed
        .iter()
        .filter_map(|path| Some(&path[..path.find(".memories/")? + ".memories".len()]))
        .collect();
    for folder in folders {
        for (path, id) in repo.staged_files(folder)?.into_iter().filter(|(path, _)| changed.contains(path)) {
            problems.extend(
                fault_in(&path, &repo.blob(id)?)
                    .map(|(line, cause, hint)| Problem::error(&path, line, cause, hint)),
            );
        }
    }
    let mut blocks = std::collections::HashMap::new();
    for path in paths.iter().filter(|path| is_instruction_path(path)) {
        blocks.extend(
            repo.staged_files(path)?
                .into_iter()
                .map(|(path, id)| Ok((path, repo.blob(id)?)))
                .collect::<Result<Vec<_>>>()?,
        );
    }
    if !blocks.is_empty() {
        problems.extend(smem_deliver::check(&Ledger::new(repo)?.offline(), &blocks)?.problems);
    }
    Ok(problems)
}

/// Those in the plans that the commit changes, and those that it causes in others. An error that
/// was already in another plan blocks nobody.
fn plans(repo: &Repo, paths: &[String]) -> Result<Vec<Problem>> {
    let check = |files: Vec<(String, Oid)>| -> Result<_> {
        let read = |(path, id): &(String, Oid)| PlanFile::sized(path, repo.size_of(*id)?, || repo.blob(*id));
        // A partial clone may lack plans that are not checked out.
        let present = files.iter().filter(|(path, id)| is_plan_path(path) && repo.has_object(*id));
        Ok(PlanSet::of(present.map(read).collect::<Result<_>>()?).problems())
    };
    let mut problems = check(repo.staged_files(FOLDER)?)?;
    if let Some(head) = repo.head()?.filter(|_| problems.iter().any(|problem| !paths.contains(&problem.file)))
    {
        let committed = repo.changes_under(None, Some(repo.code_commit(head)?.tree), FOLDER)?;
        let before = check(
            committed
                .into_iter()
                .filter_map(|file| Some((file.path, file.new.filter(|entry| entry.is_file())?.id)))
                .collect(),
        )?;
        problems.retain(|problem| paths.contains(&problem.file) || !before.contains(problem));
    }
    Ok(problems)
}
