use std::process::{Command, Stdio};

use anyhow::Result;
use smem_base::problem::Problem;
use smem_git::staged_paths;
use smem_hub::{Effort, Model};

use crate::cli::context::Context;
use crate::cli::error::Reported;
use crate::cli::ui::Ui;
use crate::install::git_hooks::{Hook, PROBE};
use crate::install::staged;

/// What the installed hooks run
#[derive(clap::Args)]
#[command(after_help = "Example: git smem hook pre-commit")]
pub struct Args {
    /// pre-commit, post-commit, post-merge or post-rewrite; or an agent, and then start, before, after, failed, stop or end
    hook: Hook,
    /// Git's own arguments, which are not needed
    #[arg(hide = true, allow_hyphen_values = true, trailing_var_arg = true)]
    rest: Vec<String>,
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    if args.hook != Hook::PreCommit {
        // The commit is made. What cannot be synced now shows as drift in `hub status`.
        drop(sync(ui, context, args.hook));
        return Ok(());
    }
    if context.environment.text(PROBE).is_some() {
        ui.alert(PROBE);
        return Err(Reported.into());
    }
    let problems = check(context).unwrap_or_else(|error| {
        ui.warn(format!("git smem could not check this commit: {error:#}"));
        Vec::new()
    });
    super::plan::print_problems(ui, &problems)?;
    if problems.iter().any(Problem::is_error) {
        ui.alert("git smem stopped this commit. Mend and stage the files, or skip the check with `git commit --no-verify`.");
        return Err(Reported.into());
    }
    Ok(())
}

fn check(context: &Context) -> Result<Vec<Problem>> {
    let mut paths = staged_paths(&context.folder)?;
    paths.retain(|path| staged::is_checked(path));
    // Most commits end here, before the repository is even opened.
    if paths.is_empty() { Ok(Vec::new()) } else { staged::problems(context.repo()?, &paths) }
}

fn sync(ui: &Ui, context: &Context, hook: Hook) -> Result<()> {
    let repo = context.repo()?;
    // A rebase runs post-commit for each commit, and post-rewrite once at its end.
    if hook == Hook::PostRewrite || !repo.is_rebasing() {
        let synced = Model::open(repo, Effort::Quick)?.synced;
        synced.warnings.iter().filter(|_| hook == Hook::PostCommit).for_each(|warning| ui.warn(warning));
        if synced.postponed {
            sync_in_background();
        }
    }
    Ok(())
}

/// Leaves a long history to a process of its own, which nothing waits for.
pub fn sync_in_background() {
    let Ok(program) = std::env::current_exe() else { return };
    let mut command = Command::new(program);
    command
        .args(["hub", "sync", "--local", "--quiet"])
        .env("GIT_NO_LAZY_FETCH", "1")
        .env("GIT_TERMINAL_PROMPT", "0");
    drop(command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn());
}
