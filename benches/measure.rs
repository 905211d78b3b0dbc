//! Timing whole processes in a scratch home.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context as _, Result, ensure};

pub const SMEM: &str = env!("CARGO_BIN_EXE_git-smem");

#[derive(Clone, Copy)]
pub struct Sample {
    pub seconds: f64,
    pub peak_mib: f64,
}

impl Sample {
    /// The median time, with the largest peak.
    pub fn typical(mut samples: Vec<Self>) -> Self {
        samples.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        Self {
            seconds: samples[samples.len() / 2].seconds,
            peak_mib: samples.iter().map(|sample| sample.peak_mib).fold(0.0, f64::max),
        }
    }
}

/// Runs each of some measurements in turn, so that a busy moment hits all alike.
pub fn in_turns<const N: usize>(
    rounds: usize,
    each: [&dyn Fn() -> Result<Sample>; N],
) -> Result<[Sample; N]> {
    let mut samples = [const { Vec::new() }; N];
    for _ in 0..rounds {
        for (measure, samples) in each.iter().zip(&mut samples) {
            samples.push(measure()?);
        }
    }
    Ok(samples.map(Sample::typical))
}

impl fmt::Display for Sample {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:9.1} ms {:6.1} MiB", self.seconds * 1e3, self.peak_mib)
    }
}

/// The system reports one peak for all of a process's children, so each command gets a parent of its own.
pub fn probe(words: &[OsString]) -> Result<()> {
    let started = Instant::now();
    ensure!(
        Command::new(&words[0]).args(&words[1..]).stdout(Stdio::null()).status()?.success(),
        "{words:?} failed"
    );
    let seconds = started.elapsed().as_secs_f64();
    #[cfg(unix)]
    let peak = nix::sys::resource::getrusage(nix::sys::resource::UsageWho::RUSAGE_CHILDREN)?.max_rss() as f64;
    #[cfg(not(unix))]
    let peak = f64::NAN;
    println!("{seconds} {}", peak / if cfg!(target_os = "macos") { 1024.0 * 1024.0 } else { 1024.0 });
    Ok(())
}

pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Result<Self> {
        Ok(Self(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// One that is a repository, with a first commit.
    pub fn repository() -> Result<Self> {
        let scratch = Self::new()?;
        std::fs::write(
            scratch.path(".gitconfig"),
            "[user]\nname = Bench\nemail = bench@example.com\n[gc]\nauto = 0\n",
        )?;
        scratch.time(&["sh", "-c", "git init -q && git commit -q --allow-empty -m Start"]).map(|_| scratch)
    }

    /// A command in this folder, which holds its home too and hides any repository above it.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let path =
            Path::new(SMEM).parent().map(Path::to_owned).into_iter().chain(std::env::split_paths(&inherited));
        let mut command = Command::new(program);
        command
            .current_dir(self.0.path())
            .env_clear()
            .env("PATH", std::env::join_paths(path).unwrap_or_default());
        command
            .env("HOME", self.path("home"))
            .env("GIT_CONFIG_GLOBAL", self.path(".gitconfig"))
            .env("SMEM_HOME", self.path("store"))
            .env("GIT_CONFIG_NOSYSTEM", "1");
        command.env("GIT_CEILING_DIRECTORIES", env!("CARGO_TARGET_TMPDIR"));
        command
    }

    pub fn time(&self, words: &[impl AsRef<OsStr>]) -> Result<Sample> {
        self.time_fed(words, "")
    }

    /// With `input` on its standard input.
    pub fn time_fed(&self, words: &[impl AsRef<OsStr>], input: &str) -> Result<Sample> {
        let file = tempfile::NamedTempFile::new_in(env!("CARGO_TARGET_TMPDIR"))?;
        std::fs::write(&file, input)?;
        let done = self
            .command(std::env::current_exe()?)
            .arg("--probe")
            .args(words)
            .stdin(file.reopen()?)
            .output()?;
        ensure!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));
        let text = String::from_utf8(done.stdout)?;
        let (seconds, peak) = text.trim().split_once(' ').context("the probe printed nothing")?;
        Ok(Sample { seconds: seconds.parse()?, peak_mib: peak.parse()? })
    }
}
