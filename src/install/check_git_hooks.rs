//! What `doctor` asks about the git hooks: does git really run ours?
//!
//! Where our lines come first, git is made to run the hook, and they end it. Elsewhere the script is only
//! read, since the team's own commands may take minutes or change files.

use std::path::Path;

use smem_base::error::fail;
use smem_base::text::clip;
use smem_git::Repo;

use super::git_hooks::hook::{Hook, PROBE};
use super::git_hooks::managers::Manager;
use super::git_hooks::script::{OurLine, is_executable};
use super::health::{Found, fine, off};

const INSTALL: &str = "run `git smem install --git-hooks`";

pub fn run(repo: &Repo, program_starts: bool) -> Found {
    let section = Hook::PreCommit.section();
    if repo.setting(&format!("{section}.command")).is_some() && repo.has_configured_hooks() {
        let switch = format!("{section}.enabled");
        return match repo.setting(&switch) {
            Some(_) if !repo.setting_is_on(&switch) => {
                off("switched off in git's settings", format!("unset {switch}"))
            }
            _ => fine("installed in git's settings"),
        };
    }
    let manager = Manager::of(repo);
    let folder = repo.path_setting("core.hooksPath").unwrap_or_else(|| repo.hooks_dir());
    let script = folder.join(Hook::PreCommit.name());
    let caller = manager.map_or_else(|| script.clone(), |manager| manager.file(repo, Hook::PreCommit));
    let shown = |path: &Path| {
        repo.workdir().and_then(|top| path.strip_prefix(top).ok()).unwrap_or(path).display().to_string()
    };
    let call = OurLine::in_file(&caller);
    match call {
        OurLine::Missing => return off("not installed", INSTALL),
        OurLine::Unreachable(line) => {
            return Err(fail(
                format!("{} ends at line {line}, before it calls git-smem", shown(&caller)),
                INSTALL,
            ));
        }
        OurLine::First | OurLine::Later => {}
    }
    // Git's own folder should have all four. A manager is asked only for the one that guards commits.
    let hooks = if manager.is_none() { Hook::ALL } else { &[Hook::PreCommit] };
    for path in hooks.iter().map(|hook| folder.join(hook.name())) {
        if !is_executable(&path) || (manager.is_none() && !OurLine::in_file(&path).can_run()) {
            let hint = match manager {
                None => INSTALL.to_owned(),
                Some(Manager::HooksPath) => format!("run `chmod +x {}`", shown(&path)),
                Some(manager) => format!("have {manager} install its hooks in this clone"),
            };
            return Err(fail(
                format!("{} is missing, is not executable, or no longer calls git-smem", shown(&path)),
                hint,
            ));
        }
    }
    if call == OurLine::Later {
        return fine(format!(
            "installed in {}, after other commands; not tried, as those would run too",
            shown(&caller)
        ));
    }
    // Without the program, our lines would let the team's commands run. That fault has its own check.
    match program_starts.then(|| repo.run_hook(Hook::PreCommit.name(), PROBE)).transpose()?.flatten() {
        None => fine("installed"),
        Some((false, said)) if said.contains(PROBE) => fine("installed, and git runs the pre-commit hook"),
        Some((true, said)) if said.contains(PROBE) => Err(fail(
            format!("{} passes even when git-smem fails", shown(&caller)),
            "end its git-smem line with `|| exit 1`",
        )),
        Some((_, said)) => Err(fail(
            format!("git ran {}, but that did not reach git-smem: {:?}", shown(&script), clip(&said, 200)),
            "run `git hook run pre-commit` to see why; check its first line, and switches such as HUSKY=0",
        )),
    }
}
