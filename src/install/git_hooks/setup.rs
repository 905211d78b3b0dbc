//! Putting our hooks in, and taking them out.
//!
//! A shell script gets our lines after its first, so that it keeps its name and its place. Any other
//! hook moves to a twin of the hooks folder and is run from there.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;
use smem_base::error::{fail, file_error};
use smem_base::files::write_atomically;
use smem_git::Repo;

use super::hook::{CLOSE, Hook, OPEN, SHEBANG};
use super::managers::Manager;
use super::script::{OurLine, after_shebang, is_executable};
use crate::install::step::Step;

/// In a block, it says that the file is ours.
const MADE: &str = "# git-smem made this file.\n";
const TWIN: &str = "hooks.before-smem";

#[derive(Debug, Default, Serialize)]
pub struct Installed {
    pub steps: Vec<Step>,
    /// What runs this repository's hooks, if git does not.
    pub manager: Option<Manager>,
    /// What the user must add to that manager's settings.
    pub snippet: Option<String>,
}

/// A hook's bytes without our block, and the block.
fn without_block(path: &Path, bytes: &[u8]) -> Result<(Vec<u8>, Option<String>)> {
    let Some(start) = memchr::memmem::find(bytes, OPEN) else { return Ok((bytes.to_vec(), None)) };
    let end = memchr::memmem::find(&bytes[start..], CLOSE.as_bytes()).map(|at| start + at + CLOSE.len());
    let end = end.ok_or_else(|| {
        fail(
            format!("{} has lost the line `{}`", path.display(), CLOSE.trim()),
            "delete the git-smem lines in it, then run this again",
        )
    })?;
    Ok((
        [&bytes[..start], &bytes[end..]].concat(),
        Some(String::from_utf8_lossy(&bytes[start..end]).into_owned()),
    ))
}

/// The content of a hook that is a file of its own, and no link to one.
fn own_content(path: &Path) -> Result<Option<Vec<u8>>> {
    let is_file = path.symlink_metadata().is_ok_and(|found| found.is_file());
    is_file.then(|| fs::read(path).map_err(|error| file_error("read", path, &error))).transpose()
}

/// Gives a hook its mode too. If that step is cut off, the next `install` does it.
fn write_script(path: &Path, bytes: &[u8]) -> Result<()> {
    write_atomically(path, bytes)?;
    #[cfg(unix)]
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o755))
        .map_err(|error| file_error("change", path, &error))?;
    Ok(())
}

fn twin(repo: &Repo) -> PathBuf {
    repo.common_dir().join(TWIN)
}

/// Moves a hook to the twin folder. There it keeps its name and its depth, and finds its neighbours
/// through links, since hooks go by all three.
fn move_aside(repo: &Repo, hook: Hook) -> Result<()> {
    let (from, to) = (repo.hooks_dir().join(hook.name()), twin(repo).join(hook.name()));
    if to.symlink_metadata().is_ok() {
        return Err(fail(
            format!("both {} and {} hold a hook", from.display(), to.display()),
            "delete the one that you no longer need, then run this again",
        ));
    }
    fs::create_dir_all(twin(repo))
        .and_then(|()| fs::rename(&from, &to))
        .map_err(|error| file_error("move", &from, &error))?;
    #[cfg(unix)]
    for name in smem_base::files::entries(repo.hooks_dir()).map(|entry| entry.file_name()) {
        if !name.to_str().is_some_and(|name| name.ends_with(".sample") || name.parse::<Hook>().is_ok()) {
            drop(std::os::unix::fs::symlink(Path::new("../hooks").join(&name), twin(repo).join(&name)));
        }
    }
    Ok(())
}

fn install_file(repo: &Repo, hook: Hook, dry_run: bool) -> Result<Step> {
    let path = repo.hooks_dir().join(hook.name());
    let old = own_content(&path)?;
    let (rest, block) =
        old.as_deref().map(|bytes| without_block(&path, bytes)).transpose()?.unwrap_or_default();
    let is_ours = block.as_ref().is_some_and(|block| block.contains(MADE));
    // A hook of the user's that is not executable was switched off, and must stay so.
    let shebang = after_shebang(&rest).filter(|_| is_ours || is_executable(&path));
    let must_move = shebang.is_none() && path.symlink_metadata().is_ok();
    let mut extra = if is_ours || shebang.is_none() { MADE.to_owned() } else { String::new() };
    if must_move || (!extra.is_empty() && twin(repo).join(hook.name()).symlink_metadata().is_ok()) {
        extra += &format!(
            "earlier=\"$(dirname \"$0\")/../{TWIN}/{hook}\"\nif [ -x \"$earlier\" ]; then \"$earlier\" \"$@\" || exit; fi\n"
        );
    }
    let new = hook.block(&extra);
    let action = match shebang {
        Some(_) if !is_executable(&path) => "mended",
        Some(_) if block.as_ref() == Some(&new) && OurLine::in_file(&path).can_run() => {
            return Ok(Step::new("kept", &path));
        }
        Some(_) if !is_ours => "added to",
        None if must_move => "wrapped",
        _ => "wrote",
    };
    match shebang {
        _ if dry_run => {}
        Some(at) if is_ours => write_script(&path, &[&rest[..at], new.as_bytes(), &rest[at..]].concat())?,
        Some(at) => write_atomically(&path, &[&rest[..at], new.as_bytes(), &rest[at..]].concat())?,
        None => {
            block.map(|_| write_atomically(&path, &rest)).transpose()?;
            must_move.then(|| move_aside(repo, hook)).transpose()?;
            write_script(&path, format!("{SHEBANG}{new}").as_bytes())?;
        }
    }
    Ok(Step::new(action, &path))
}

pub fn install(repo: &Repo, dry_run: bool) -> Result<Installed> {
    let Some(manager) = Manager::of(repo) else {
        let steps = Hook::ALL.iter().map(|hook| install_file(repo, *hook, dry_run)).collect::<Result<_>>()?;
        return Ok(Installed { steps, ..Installed::default() });
    };
    let mut installed = Installed { manager: Some(manager), ..Installed::default() };
    if OurLine::in_file(&manager.file(repo, Hook::PreCommit)).can_run() {
        return Ok(installed);
    }
    if !repo.has_configured_hooks() {
        return Ok(Installed { snippet: Some(manager.snippet(repo)), ..installed });
    }
    for hook in Hook::ALL {
        // Git adds the hook's arguments to the line, and `#` keeps them from the shell.
        let (section, command) = (hook.section(), format!("{} #", hook.line()));
        let is_there = repo.setting(&format!("{section}.command")).as_ref() == Some(&command);
        if !is_there && !dry_run {
            repo.store_setting(&format!("{section}.command"), &command)?;
            repo.store_setting(&format!("{section}.event"), hook.name())?;
        }
        installed.steps.push(Step { place: section, action: if is_there { "kept" } else { "set" } });
    }
    Ok(installed)
}

pub fn uninstall(repo: &Repo, dry_run: bool) -> Result<Vec<Step>> {
    let mut steps = Vec::new();
    for hook in Hook::ALL {
        if repo.setting(&format!("{}.command", hook.section())).is_some()
            && (dry_run || repo.remove_settings(&hook.section())?)
        {
            steps.push(Step { place: hook.section(), action: "unset" });
        }
        // pre-commit and lefthook rename the hook that they find.
        for path in ["", ".legacy", ".old"].map(|ending| repo.hooks_dir().join(format!("{hook}{ending}"))) {
            let Some((rest, Some(block))) =
                own_content(&path)?.map(|bytes| without_block(&path, &bytes)).transpose()?
            else {
                continue;
            };
            let earlier = twin(repo).join(hook.name());
            let (is_all_ours, has_earlier) =
                (block.contains(MADE) && rest == SHEBANG.as_bytes(), earlier.symlink_metadata().is_ok());
            let action = match (is_all_ours, has_earlier) {
                (true, true) => "restored",
                (true, false) => "removed",
                (false, true) => {
                    return Err(fail(
                        format!("{} was edited, and also runs {}", path.display(), earlier.display()),
                        "move your lines into that hook, then run this again",
                    ));
                }
                (false, false) => "took our lines out of",
            };
            match (is_all_ours, has_earlier) {
                _ if dry_run => {}
                (true, true) => {
                    fs::rename(&earlier, &path).map_err(|error| file_error("move", &earlier, &error))?
                }
                (true, false) => smem_base::files::remove_file(&path)?,
                (false, _) => write_atomically(&path, &rest)?,
            }
            steps.push(Step::new(action, &path));
        }
    }
    if !dry_run {
        let left = smem_base::files::entries(twin(repo)).map(|entry| entry.path());
        left.filter(|path| fs::read_link(path).is_ok_and(|target| target.starts_with("../hooks")))
            .for_each(|link| drop(fs::remove_file(link)));
        drop(fs::remove_dir(twin(repo)));
    }
    Ok(steps)
}
