mod transcripts;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context as _, Result};
use smem_base::error::fail;
use smem_base::files::{TextFile, write_atomically};
use smem_base::text::shell_word;

use crate::cli::ui::{Style, Ui};

/// See it work in a throwaway repository
///
/// It makes a home folder, a key and transcripts of two agents in a temporary folder, and runs the
/// real commands there. Nothing of yours is read or changed.
#[derive(clap::Args)]
#[command(after_help = "Example: git smem demo")]
pub struct Args {}

const STEPS: &[(&str, &[&str])] = &[
    ("Start a catalog with a signed root.", &["smem", "init", "--generate-key"]),
    ("Find what the agents keep getting wrong.", &["smem", "detect"]),
    (
        "Your own agent finds more with `learn --with AGENT`. The demo runs no agent, and checks a recorded answer.",
        &["smem", "learn", "--apply", "../recorded-answer.json"],
    ),
    (
        "Make rules of two lessons and a preference, one with a guard, and turn one down.",
        &["smem", "promote", "problem:shell:zsh-unquoted-glob", "--guard"],
    ),
    ("", &["smem", "promote", "problem:error:fixtures", "--reason", "every new session trips on it"]),
    ("", &["smem", "promote", "problem:preference:changelog"]),
    ("", &["smem", "reject", "problem:missing:python", "--reason", "we are fixing the image instead"]),
    (
        "Each decision is a signed commit that plain git can check.",
        &["log", "--show-signature", "smem/catalog"],
    ),
    ("Prove the whole history.", &["smem", "verify"]),
    ("Give the rules to the agents.", &["smem", "render"]),
    (
        "The next agent that makes the first mistake is corrected before its call runs.",
        &["smem", "guard", "test", "grep -rn total --include=*.py ."],
    ),
];

struct Stage {
    home: PathBuf,
    repo: PathBuf,
}

impl Stage {
    /// Runs `git`, or ourselves for `git smem`, with nothing of the user's environment but its path.
    fn git(&self, arguments: &[&str]) -> Result<String> {
        let mut command = match arguments.split_first() {
            Some((&"smem", _)) => Command::new(std::env::current_exe()?),
            _ => Command::new("git"),
        };
        command
            .args(arguments.strip_prefix(&["smem"]).unwrap_or(arguments))
            .current_dir(&self.repo)
            .stdin(Stdio::null())
            .env_clear();
        command.envs(
            ["PATH", "SYSTEMROOT", "PROGRAMDATA", "TMPDIR", "TEMP"]
                .into_iter()
                .filter_map(|name| Some((name, std::env::var_os(name)?))),
        );
        command
            .env("HOME", &self.home)
            .env("SMEM_HOME", self.home.join("smem"))
            .env("SHELL", "zsh")
            .env("GIT_CONFIG_NOSYSTEM", "1");
        let done = command
            .output()
            .map_err(|error| fail(format!("cannot run git: {error}"), "install git and put it on PATH"))?;
        if !done.status.success() {
            let said = String::from_utf8_lossy(&done.stderr);
            return Err(fail(
                format!("`git {}` failed in the demo: {said}", arguments.join(" ")),
                "the demo needs git 2.34 or later, and ssh-keygen",
            ));
        }
        Ok(String::from_utf8_lossy(&done.stdout).into_owned())
    }

    fn build(top: &Path) -> Result<Self> {
        let stage = Self { home: top.join("home"), repo: top.join("shop") };
        write_atomically(&stage.repo.join("AGENTS.md"), b"# Shop\n\nRun the tests with `make test`.\n")?;
        write_atomically(
            &stage.home.join(".gitconfig"),
            b"[user]\n\tname = Demo\n\temail = demo@example.com\n",
        )?;
        for arguments in [
            &["init", "--quiet", "--initial-branch=main"][..],
            &["add", "."],
            &["commit", "--quiet", "--message=Start"],
        ] {
            stage.git(arguments)?;
        }
        transcripts::write(&stage.home, &stage.repo)?;
        // The answer names the part that it is for.
        let dossier = stage.git(&["smem", "learn", "--print"])?;
        let part = dossier.lines().next().and_then(|line| line.rsplit(' ').next()).unwrap_or_default();
        let answer = include_str!("answer.json").replace("PART", part);
        write_atomically(&top.join("recorded-answer.json"), answer.as_bytes())?;
        Ok(stage)
    }
}

pub fn run(ui: &Ui, Args {}: Args) -> Result<()> {
    let top = tempfile::Builder::new()
        .prefix("git-smem-demo-")
        .tempdir()
        .context("cannot make a temporary folder")?;
    let stage = Stage::build(top.path())?;
    ui.line("A made-up project, with six made-up sessions of Claude Code and Codex.")?;
    for (explanation, arguments) in STEPS {
        if !explanation.is_empty() {
            ui.line(ui.paint(Style::Dim, format!("\n# {explanation}")))?;
        }
        ui.line(ui.paint(
            Style::Bold,
            format!("$ git {}", arguments.iter().map(|word| shell_word(word)).collect::<Vec<_>>().join(" ")),
        ))?;
        ui.line(stage.git(arguments)?)?;
    }
    ui.line(format!(
        "{}\n{}",
        ui.paint(Style::Bold, "$ cat AGENTS.md"),
        TextFile::read(&stage.repo.join("AGENTS.md"))?.text
    ))?;
    let (top, repo) = (top.keep(), stage.repo.to_string_lossy());
    let home = shell_word(&stage.home.to_string_lossy()).into_owned();
    ui.report(&serde_json::json!({ "repository": repo, "home": stage.home.to_string_lossy() }), || {
        ui.line(format!(
            "\nThe repository is at {repo}\nTo go on there, in a shell of its own:\n  (cd {} && HOME={home} SMEM_HOME={home}/smem SHELL=zsh sh)\nDelete {} when you are done.", shell_word(&repo), top.display()
        ))
    })
}
