//! Running `git` and the signing tools.

use std::path::Path;
use std::process::{Command, Output, Stdio};

use anyhow::Result;
use smem_base::error::fail;
use smem_base::text::one_line;

/// Runs a program to its end, whatever its status.
pub(super) fn run(command: &mut Command) -> Result<Output> {
    command.stdin(Stdio::null()).output().map_err(|error| cannot_run(command, &error))
}

pub(super) fn cannot_run(command: &Command, error: &std::io::Error) -> anyhow::Error {
    let program = command.get_program().to_string_lossy();
    fail(format!("cannot run {program}: {error}"), format!("install {program} and put it on PATH"))
}

/// What a program said about its failure, in one line.
pub(super) fn complaint(output: &Output) -> String {
    let said = one_line(&String::from_utf8_lossy(&output.stderr));
    smem_base::redact::remove_secrets(said.trim_start_matches("fatal: ")).into_owned()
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
