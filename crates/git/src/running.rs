//! A program that runs in the background for a limited time.
//!
//! It stays in our process group, so that it can ask for a password and Ctrl-C reaches it. To end it, its
//! descendants have to be looked up, since `git` leaves its `ssh` or `git-remote-http` behind.

use std::io::{self, Read as _};
use std::process::{Child, Command, Output, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::program::{cannot_run, run, shell};

const POLL: Duration = Duration::from_millis(5);
/// The time to clean up after being asked to end, and for the last words to arrive.
const GRACE: Duration = Duration::from_millis(500);
/// How much of its standard error is kept. A server can make it print without end.
const MAX_SAID: u64 = 16 << 10;

/// Dropping it ends the program and all that it started.
pub(super) struct Running {
    child: Child,
    said: Receiver<Vec<u8>>,
    started: Instant,
}

impl Running {
    pub fn start(command: &mut Command) -> Result<Self> {
        let spawned = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn();
        let mut child = spawned.map_err(|error| cannot_run(command, &error))?;
        let mut stderr = child.stderr.take().expect("it was piped");
        let (sender, said) = mpsc::channel();
        std::thread::spawn(move || {
            let mut start = Vec::new();
            drop(stderr.by_ref().take(MAX_SAID).read_to_end(&mut start));
            drop(sender.send(start));
            drop(io::copy(&mut stderr, &mut io::sink()));
        });
        Ok(Self { child, said, started: Instant::now() })
    }

    /// How it ended, or `None` if it was still running `limit` after its start.
    pub fn finish(mut self, limit: Duration) -> Result<Option<Output>> {
        loop {
            if let Some(status) = self.child.try_wait()? {
                // A shared ssh connection can outlive git, and keep the pipe open.
                let stderr = self.said.recv_timeout(GRACE).unwrap_or_default();
                return Ok(Some(Output { status, stdout: Vec::new(), stderr }));
            }
            if self.started.elapsed() >= limit {
                return Ok(None);
            }
            std::thread::sleep(POLL);
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if !matches!(self.child.try_wait(), Ok(None)) {
            return;
        }
        end_family(self.child.id());
        drop(self.child.kill());
        drop(self.child.wait());
    }
}

fn end_family(first: u32) {
    if cfg!(windows) {
        drop(run(Command::new("taskkill").args(["/T", "/F", "/PID", &first.to_string()])));
        return;
    }
    let mut family = vec![first];
    let all = processes();
    let mut looked_at = 0;
    while let Some(&parent) = family.get(looked_at) {
        family.extend(all.iter().filter(|process| process.parent == parent).map(|process| process.id));
        looked_at += 1;
    }
    // Asked first, so that git removes its locks and a password prompt puts the terminal back.
    signal("TERM", &family);
    let asked = Instant::now();
    while !family.is_empty() && asked.elapsed() < GRACE {
        std::thread::sleep(POLL);
        let alive = processes();
        family.retain(|id| alive.iter().any(|process| process.id == *id));
    }
    signal("KILL", &family);
}

fn signal(name: &str, ids: &[u32]) {
    if !ids.is_empty() {
        let ids = Vec::from_iter(ids.iter().map(u32::to_string)).join(" ");
        drop(run(&mut shell(&format!("kill -s {name} {ids}"))));
    }
}

struct Process {
    id: u32,
    parent: u32,
}

impl Process {
    /// Reads `ID STATE PARENT`. One that has ended and waits to be collected is none.
    fn parse(line: &str) -> Option<Self> {
        let mut words = line.split_whitespace();
        let id = words.next()?.parse().ok()?;
        words.next().filter(|state| !state.starts_with('Z'))?;
        Some(Self { id, parent: words.next()?.parse().ok()? })
    }
}

/// The processes that are alive. Linux is asked directly, since a container often has no `ps`.
fn processes() -> Vec<Process> {
    if cfg!(target_os = "linux") {
        let read = |entry: std::fs::DirEntry| {
            entry.file_name().to_str()?.parse::<u32>().ok()?;
            let stat = std::fs::read(entry.path().join("stat")).ok()?;
            let stat = String::from_utf8_lossy(&stat);
            // The program's name stands in brackets after the id, and may hold anything.
            let (id, _) = stat.split_once('(')?;
            let (_, rest) = stat.rsplit_once(')')?;
            Process::parse(&format!("{id}{rest}"))
        };
        return smem_base::files::entries("/proc").filter_map(read).collect();
    }
    let listing = run(Command::new("ps").args(["-A", "-o", "pid=", "-o", "state=", "-o", "ppid="]));
    let listing = listing.map(|done| done.stdout).unwrap_or_default();
    String::from_utf8_lossy(&listing).lines().filter_map(Process::parse).collect()
}
