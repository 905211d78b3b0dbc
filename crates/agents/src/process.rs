//! Running a program so that neither it nor its children outlive their time limit, or us.

use std::fs::File;
use std::io::{self, Read as _, Seek as _, Write as _};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

/// Too short to notice beside a model's answer. A crate that waits without polling would take over `SIGCHLD`.
const POLL: Duration = Duration::from_millis(20);

pub struct Ended {
    /// `None` if it ran out of time.
    pub status: Option<ExitStatus>,
    pub stdout: String,
    pub stderr: String,
}

/// Runs `command` with `input` on its stdin. If we die meanwhile, `litter` is removed, except on Windows.
pub fn run(mut command: Command, input: &str, limit: Duration, litter: &[PathBuf]) -> io::Result<Ended> {
    // These files have no name, so they go however we end. Unlike pipes, they never make either side wait.
    let mut stdin = tempfile::tempfile()?;
    let stdout = tempfile::tempfile()?;
    let stderr = tempfile::tempfile()?;
    stdin.write_all(input.as_bytes())?;
    stdin.rewind()?;
    command.stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    let status = Family::start(command, litter)?.wait(limit)?;
    Ok(Ended { status, stdout: text_of(stdout)?, stderr: text_of(stderr)? })
}

fn text_of(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// A program and all that it starts. Dropping this ends them.
struct Family {
    child: Child,
    #[cfg(unix)]
    keeper: Child,
}

impl Family {
    fn wait(mut self, limit: Duration) -> io::Result<Option<ExitStatus>> {
        let started = Instant::now();
        loop {
            let status = self.child.try_wait()?;
            if status.is_some() || started.elapsed() >= limit {
                return Ok(status);
            }
            std::thread::sleep(POLL);
        }
    }

    #[cfg(unix)]
    fn start(mut command: Command, litter: &[PathBuf]) -> io::Result<Self> {
        use std::os::unix::process::CommandExt as _;
        use std::process::Stdio;

        // Ending the program's children takes a process group of their own, which Ctrl-C does not reach. So a
        // shell leads that group and waits for a line from us. If the pipe closes without one, we have died.
        // That needs no signal handler, and also holds when we are killed outright.
        const KEEPER: &str = r#"trap '' HUP TERM TTIN TTOU
            read -r _ || { kill -s TERM 0; command -p sleep 1; command -p rm -rf -- "$@"; }
            kill -s KILL 0"#;
        let mut keeper = Command::new("/bin/sh")
            .args(["-c", KEEPER, "git-smem"])
            .args(litter)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        match command.process_group(keeper.id().cast_signed()).spawn() {
            Ok(child) => Ok(Self { child, keeper }),
            Err(error) => {
                drop(keeper.kill().and_then(|()| keeper.wait()));
                Err(error)
            }
        }
    }

    #[cfg(unix)]
    fn end_children(&mut self) {
        if let Some(pipe) = &mut self.keeper.stdin {
            drop(pipe.write_all(b"\n"));
        }
        drop(self.keeper.wait());
    }

    /// The program shares our console, so Ctrl-C reaches it.
    #[cfg(not(unix))]
    fn start(mut command: Command, _litter: &[PathBuf]) -> io::Result<Self> {
        Ok(Self { child: command.spawn()? })
    }

    #[cfg(not(unix))]
    fn end_children(&mut self) {
        if matches!(self.child.try_wait(), Ok(None)) {
            drop(Command::new("taskkill").args(["/F", "/T", "/PID", &self.child.id().to_string()]).output());
        }
    }
}

impl Drop for Family {
    fn drop(&mut self) {
        self.end_children();
        // It may have left the group.
        drop(self.child.kill());
        drop(self.child.wait());
    }
}
