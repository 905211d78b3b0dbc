//! Having the person's own agent answer one prompt, with no tools, no hooks and nothing of a project's.
//!
//! The agent signs in and picks its model as it always does. Each adapter's [`Program`] has its flags.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::Value;
use smem_base::Agent;
use smem_base::environment::Environment;
use smem_base::error::{fail, file_error};
use smem_base::redact::for_memory;
use smem_base::text::{clip, count, strip_escapes};

use super::site::Site;
use super::{Adapted as _, process};

/// Set in the environment of an agent that we run. Our hooks do nothing where it is set.
pub const HEADLESS: &str = "SMEM_HEADLESS";

/// These would tie the run to the session or the repository that we were started in.
const OUTER_VARIABLES: &[&str] = &[
    "CLAUDECODE",
    "CLAUDE_CODE_SSE_PORT",
    "CLAUDE_PROJECT_DIR",
    "CODEX_THREAD_ID",
    "GEMINI_CLI_IDE_WORKSPACE_PATH",
    "GIT_DIR",
    "GIT_INDEX_FILE",
    "GIT_WORK_TREE",
];

/// How much of a failed agent's output an error quotes: enough for a message with its advice.
const LAST_LINES: usize = 8;
const LINE_LENGTH: usize = 300;

/// An installed agent, ready to be asked. Several threads may ask at once.
pub struct Headless {
    agent: Agent,
    program: &'static Program,
    path: PathBuf,
    environment: Environment,
    model: Option<String>,
    timeout: Duration,
}

impl Headless {
    /// Fails, with a hint, if the agent cannot read headless or is not on the `PATH`.
    ///
    /// `environment` must be this process's own, which the agent inherits. `timeout` is for each prompt.
    pub fn of(
        agent: Agent,
        environment: &Environment,
        model: Option<&str>,
        timeout: Duration,
    ) -> Result<Self> {
        let title = agent.adapter().title();
        let program = agent.adapter().headless().ok_or_else(|| {
            fail(
                format!("git-smem cannot run {title} headless"),
                "choose claude, codex, gemini, copilot or opencode",
            )
        })?;
        let path = find(&agent.to_string(), environment).ok_or_else(|| {
            fail(
                format!("{title} is not installed: there is no `{agent}` on the PATH"),
                format!(
                    "install it with `npm install --global {}`, or choose another agent",
                    program.package
                ),
            )
        })?;
        Ok(Self {
            agent,
            program,
            path,
            environment: environment.clone(),
            model: model.map(str::to_owned),
            timeout,
        })
    }

    /// The text of the agent's final answer.
    pub fn ask(&self, prompt: &str) -> Result<String> {
        let scratch = private_folder()?;
        let id = uuid::Uuid::new_v4().to_string();
        let folder = scratch.path().join(&id);
        fs::create_dir(&folder).map_err(|error| file_error("create", &folder, &error))?;
        let site = Site {
            home: self.environment.home()?,
            environment: &self.environment,
            repository: None,
            is_shared: false,
            root: None,
        };
        let run =
            Run { site, id: &id, scratch: scratch.path(), folder, headless: self, started: Instant::now() };
        let model = self.model.iter().map(|model| format!("--model={model}"));
        let ended = run.finish(&(self.program.launch)(&run)?.words(model), prompt)?;
        let Reply { answer, errors } = (self.program.reply)(&ended.stdout);
        let answer = answer.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty());
        match answer {
            Some(answer) if ended.status.is_some_and(|status| status.success()) => Ok(answer),
            _ => Err(self.failure(&ended, &errors)),
        }
    }

    /// Why a run gave no answer. `errors` are those that the agent reported on stdout.
    fn failure(&self, ended: &process::Ended, errors: &str) -> anyhow::Error {
        let title = self.agent.adapter().title();
        // Beside such a report, stderr holds only the warnings of any run.
        let printed = strip_escapes(if errors.trim().is_empty() { &ended.stderr } else { errors });
        let quote = last_lines(&printed);
        let lowered = printed.to_lowercase();
        // An agent may retry a refused key until its time is up, so this comes first.
        if self.program.signed_out.iter().any(|sign| lowered.contains(sign)) {
            return fail(format!("{title} is not signed in{quote}"), self.program.sign_in);
        }
        let Some(status) = ended.status else {
            return fail(
                format!("{title} gave no answer within {}{quote}", count(self.timeout.as_secs(), "second")),
                "allow it more time with `--timeout`",
            );
        };
        let what = if status.success() { "gave no answer".to_owned() } else { format!("failed ({status})") };
        fail(
            format!("{title} {what}{quote}"),
            format!("check that `{}` is up to date and answers when you run it yourself", self.agent),
        )
    }
}

/// What it takes to run one agent headless. The program has the agent's name.
pub struct Program {
    /// Its name on npm.
    pub(super) package: &'static str,
    /// The hint for a person who is signed out.
    pub(super) sign_in: &'static str,
    /// What it prints then, in lower case.
    pub(super) signed_out: &'static [&'static str],
    pub(super) launch: fn(&Run) -> Result<Launch>,
    /// Reads its stdout.
    pub(super) reply: fn(&str) -> Reply,
}

#[derive(Default)]
pub(super) struct Reply {
    pub answer: Option<String>,
    /// What to quote if the run failed.
    pub errors: String,
}

/// How to start an agent that reads its prompt from stdin.
#[derive(Default)]
pub(super) struct Launch {
    words: Vec<String>,
    variables: Vec<(&'static str, OsString)>,
    leftovers: Vec<PathBuf>,
}

impl Launch {
    pub fn new(words: &[&str]) -> Self {
        Self::default().words(words.iter().map(ToString::to_string))
    }

    pub fn words(mut self, more: impl IntoIterator<Item = String>) -> Self {
        self.words.extend(more);
        self
    }

    pub fn variable(mut self, name: &'static str, value: impl Into<OsString>) -> Self {
        self.variables.push((name, value.into()));
        self
    }

    /// A folder that the agent makes for this run alone and cannot be told not to. It is removed afterwards.
    pub fn leaves(mut self, folder: PathBuf) -> Self {
        self.leftovers.push(folder);
        self
    }
}

/// The place of one prompt's run.
pub(super) struct Run<'a> {
    pub site: Site<'a>,
    /// A new UUID.
    pub id: &'a str,
    /// A private folder that is removed afterwards.
    pub scratch: &'a Path,
    /// The empty folder in there where the agent starts. Its name is `id`.
    pub folder: PathBuf,
    headless: &'a Headless,
    started: Instant,
}

impl Run<'_> {
    /// Writes a file in `scratch`, and returns its full path.
    pub fn write(&self, name: impl AsRef<Path>, text: &str) -> Result<PathBuf> {
        let path = self.scratch.join(name);
        fs::create_dir_all(path.parent().unwrap_or(self.scratch))
            .and_then(|()| fs::write(&path, text))
            .map_err(|error| file_error("write", &path, &error))?;
        Ok(path)
    }

    /// Makes `folder` the top of a repository, for an agent that loads the files of the one around it.
    /// The temporary folder may lie in a project, and anybody can make a repository of `/tmp`.
    pub fn make_repository(&self) -> Result<()> {
        for (name, text) in [("HEAD", "ref: refs/heads/main\n"), ("objects/.keep", ""), ("refs/.keep", "")] {
            self.write(self.folder.join(".git").join(name), text)?;
        }
        Ok(())
    }

    /// What another of the agent's commands prints.
    pub fn output_of(&self, words: &[&str]) -> Result<String> {
        let ended = self.finish(&Launch::new(words), "")?;
        if ended.status.is_some_and(|status| status.success()) {
            Ok(ended.stdout)
        } else {
            Err(self.headless.failure(&ended, ""))
        }
    }

    fn finish(&self, launch: &Launch, input: &str) -> Result<process::Ended> {
        let Headless { path, timeout, .. } = self.headless;
        let mut command = Command::new(path);
        for name in OUTER_VARIABLES {
            command.env_remove(name);
        }
        // OpenCode takes its folder from `PWD`.
        command.args(&launch.words).current_dir(&self.folder).env("PWD", &self.folder);
        command.envs(launch.variables.iter().cloned()).env(HEADLESS, "1");
        let litter = [&launch.leftovers[..], &[self.scratch.to_owned()]].concat();
        let ended = process::run(command, input, timeout.saturating_sub(self.started.elapsed()), &litter);
        for folder in &launch.leftovers {
            drop(fs::remove_dir_all(folder));
        }
        ended.map_err(|error| file_error("run", path, &error))
    }
}

/// The lines of some output that are JSON.
pub(super) fn records(printed: &str) -> impl Iterator<Item = Value> {
    printed.lines().filter_map(|line| serde_json::from_str(line).ok())
}

fn private_folder() -> Result<tempfile::TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    let made = builder.prefix("git-smem-headless-").tempdir();
    made.map_err(|error| file_error("create a folder in", &std::env::temp_dir(), &error))
}

/// A program on the `PATH`. A relative entry is skipped, since it would lead into the repository.
fn find(name: &str, environment: &Environment) -> Option<PathBuf> {
    let endings: &[&str] = if cfg!(windows) { &[".exe", ".cmd", ".bat"] } else { &[""] };
    let path = environment.path("PATH").or_else(|| environment.path("Path"))?;
    std::env::split_paths(&path)
        .filter(|folder| folder.is_absolute())
        .flat_map(|folder| endings.iter().map(move |ending| folder.join(format!("{name}{ending}"))))
        .find(|file| file.is_file())
}

/// The end of some output, redacted, to follow a cause.
fn last_lines(printed: &str) -> String {
    // A secret may span lines, so it is removed before any is cut.
    let redacted = for_memory(printed);
    let lines: Vec<_> = redacted.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    let last = &lines[lines.len().saturating_sub(LAST_LINES)..];
    let quoted: String = last.iter().map(|line| format!("\n  {}", clip(line, LINE_LENGTH))).collect();
    if quoted.is_empty() { quoted } else { format!(". It printed:{quoted}") }
}
