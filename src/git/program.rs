//! Running `git` and the signing tools.

use std::path::Path;
use std::process::{Command, Output, Stdio};

use anyhow::Result;

use super::{Oid, Repo};
use crate::base::error::fail;
use crate::base::text::one_line;

/// Runs a program to its end, whatever its status.
pub(super) fn run(command: &mut Command) -> Result<Output> {
    command.stdin(Stdio::null()).output().map_err(|error| {
        let program = command.get_program().to_string_lossy();
        fail(format!("cannot run {program}: {error}"), format!("install {program} and put it on PATH"))
    })
}

/// What a program said about its failure, in one line.
pub(super) fn complaint(output: &Output) -> String {
    let said = one_line(&String::from_utf8_lossy(&output.stderr));
    crate::redact::remove_secrets(said.trim_start_matches("fatal: ")).into_owned()
}

/// The standard output of a program that must succeed.
pub(super) fn output(command: &mut Command) -> Result<String> {
    let done = run(command)?;
    if !done.status.success() {
        let program = command.get_program().to_string_lossy();
        return Err(fail(
            format!("{program} failed: {}", complaint(&done)),
            "mend that, then run the command again",
        ));
    }
    Ok(String::from_utf8_lossy(&done.stdout).trim_end().to_owned())
}

/// `None` if there simply is no repository in `folder`; otherwise git's own complaint, if any.
pub(super) fn why_no_repository(folder: &Path) -> Option<Option<String>> {
    let done =
        run(Command::new("git").current_dir(folder).env("LC_ALL", "C").args(["rev-parse", "--git-dir"]))
            .ok()?;
    let said = complaint(&done);
    (!said.starts_with("not a git repository")).then(|| Some(said).filter(|said| !said.is_empty()))
}

/// The settings given as `git -c key=value smem`, which gix does not see.
pub(super) fn command_line_settings(folder: &Path) -> Result<Vec<String>> {
    let listing =
        output(Command::new("git").current_dir(folder).args(["config", "--list", "--show-scope", "-z"]))?;
    let fields: Vec<_> = listing.split('\0').collect();
    let given = fields.chunks_exact(2).filter(|pair| pair[0] == "command");
    Ok(given.map(|pair| pair[1].replacen('\n', "=", 1)).collect())
}

/// The pager that git would start, as a shell line.
pub fn pager() -> Option<String> {
    output(Command::new("git").args(["var", "GIT_PAGER"])).ok().filter(|line| !line.is_empty())
}

/// Runs a line of git's settings in the shell that git would use, which on Windows is not on the path.
pub fn shell(line: &str) -> Command {
    let mut command = gix::path::env::shell_command();
    command.args(["-c", line]);
    command
}

impl Repo {
    /// `git`, aimed at this repository and blind to replace refs.
    pub(super) fn git(&self) -> Command {
        let git_dir = self.inner.current_dir().join(self.inner.git_dir());
        let mut command = Command::new("git");
        command.current_dir(self.workdir().unwrap_or(self.common_dir()));
        command.env("GIT_DIR", git_dir).env("GIT_NO_REPLACE_OBJECTS", "1");
        command.env_remove("GIT_COMMON_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
        command
    }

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

    /// The editor that git would start for a commit message, as a shell command.
    pub fn editor(&self) -> Result<String> {
        output(self.git().args(["var", "GIT_EDITOR"])).map_err(|_| {
            fail("git has no editor set", "run `git config --global core.editor nano`, or set EDITOR")
        })
    }

    /// Lets git pack loose objects if there are many. gix never does so itself.
    pub fn tidy(&self) {
        // Packing only saves space, so a failure is no reason to report a decision as failed.
        drop(run(self.git().args(["gc", "--auto", "--quiet"])));
    }
}
