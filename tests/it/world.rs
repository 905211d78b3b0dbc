//! A scratch machine: people with their own homes, keys and clones, and nothing of the real one.

use smem_base::files::RealPath as _;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use serde_json::{Value, json};

pub const CATALOG: &str = "smem/catalog";

#[derive(Clone)]
pub struct World(Arc<tempfile::TempDir>);

#[derive(Clone)]
pub struct Person {
    pub world: World,
    pub email: String,
    pub home: PathBuf,
    pub repo: PathBuf,
    pub env: Vec<(String, String)>,
}

#[derive(Debug)]
pub struct Output {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.status, 0, "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "{text:?} is not in:\n{}{}",
            self.stdout,
            self.stderr
        );
        self
    }

    /// A failure with this cause, and a next step.
    #[track_caller]
    pub fn fails(self, cause: &str) -> Self {
        assert_eq!(self.status, 1, "{}{}", self.stdout, self.stderr);
        self.says(cause).says("hint: ")
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.ok().stdout).unwrap()
    }
}

pub fn run(command: &mut Command) -> Output {
    let done = command.output().unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Output {
        status: done.status.code().unwrap_or(-1),
        stdout: text(&done.stdout),
        stderr: text(&done.stderr),
    }
}

pub fn write(path: &Path, content: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

/// A candidate with a fix, seen `times` times in as many sessions.
pub fn candidate(name: &str, times: usize) -> Value {
    let sessions: Vec<_> = (0..times).map(|number| format!("claude:{name}-{number}")).collect();
    json!({
        "key": format!("problem:test:{name}"), "title": format!("Trouble with {name}"), "frequency": times,
        "sessions": sessions, "flavors": ["claude"], "fix": { "kind": "command", "summary": format!("Mind {name}."), "verified_sessions": 1 },
    })
}

impl World {
    pub fn new() -> Self {
        Self(Arc::new(tempfile::Builder::new().prefix("smem ").tempdir().unwrap()))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        let real = self.0.path().real_path().unwrap();
        // Git and its shell take neither the prefix nor the separators that Windows gives.
        let plain = || real.to_string_lossy().trim_start_matches(r"\\?\").replace('\\', "/") + "/" + name;
        if cfg!(windows) { plain().into() } else { real.join(name) }
    }

    /// Someone with a name and an SSH key that git signs with, but no repository yet.
    pub fn person(&self, name: &str) -> Person {
        let home = self.path(name);
        let person = Person {
            world: self.clone(),
            email: format!("{name}@example.com"),
            repo: home.join("app"),
            home,
            env: Vec::new(),
        };
        fs::create_dir_all(&person.repo).unwrap();
        let key = person.new_key("key").replace('\\', "/");
        let config = format!(
            "[user]\nname = {name}\nemail = {}\nsigningKey = {key}\n[gpg]\nformat = ssh\n[init]\ndefaultBranch = main\n[gc]\nauto = 0\n",
            person.email
        );
        write(&person.home.join(".gitconfig"), config);
        person
    }

    pub fn remote(&self) -> String {
        format!("file:///{}", self.path("remote.git").to_string_lossy().trim_start_matches('/'))
    }
}

/// One person in a repository with a commit, before `init`.
pub fn newcomer() -> Person {
    let person = World::new().person("ada");
    person.start_repository(&[]);
    person
}

/// One person with a catalog.
pub fn solo() -> Person {
    let person = newcomer();
    person.smem(&["init"]).ok();
    person
}

/// An admin and two reviewers, each with a clone of one bare remote.
pub fn team() -> [Person; 3] {
    team_with(&[], &[])
}

pub fn team_with(init_flags: &[&str], clone_flags: &[&str]) -> [Person; 3] {
    let world = World::new();
    let people = ["ada", "bo", "cy"].map(|name| world.person(name));
    let [admin, others @ ..] = &people;
    admin.start_repository(init_flags);
    admin.publish(init_flags);
    admin.smem(&["init"]).ok();
    others
        .iter()
        .for_each(|other| drop(admin.smem(&["signer", "add", &other.email, &other.public_key("key")]).ok()));
    admin.smem(&["sync"]).ok();
    for other in others {
        other.clone_remote(clone_flags);
        other.smem(&["init"]).ok().says("Joined");
    }
    people
}

impl Person {
    pub fn command(&self, program: &str) -> Command {
        let binary = Path::new(env!("CARGO_BIN_EXE_git-smem"));
        let inherited = std::env::var_os("PATH").unwrap();
        let path = [self.home.join("bin"), binary.parent().unwrap().to_owned()]
            .into_iter()
            .chain(std::env::split_paths(&inherited));
        let mut command = Command::new(if program == "git-smem" { binary } else { Path::new(program) });
        command
            .current_dir(&self.repo)
            .stdin(Stdio::null())
            .env_clear()
            .env("PATH", std::env::join_paths(path).unwrap());
        command
            .env("HOME", &self.home)
            .env("SMEM_HOME", self.home.join("smem"))
            .env("TMPDIR", self.world.path(""));
        command
            .envs([("GIT_CONFIG_NOSYSTEM", "1"), ("LC_ALL", "C"), ("TZ", "UTC")])
            .env("GIT_CEILING_DIRECTORIES", self.world.path(""));
        // Without these, a program on Windows finds neither its libraries nor other programs.
        let system = ["SystemRoot", "ComSpec", "PATHEXT", "ProgramData"].into_iter();
        command.envs(system.filter_map(|name| Some((name, std::env::var_os(name)?))));
        if cfg!(windows) {
            command.env("USERPROFILE", &self.home).env("TEMP", self.world.path(""));
        }
        command.envs(self.env.iter().cloned());
        command
    }

    pub fn with_env(&self, name: &str, value: impl ToString) -> Self {
        let mut person = self.clone();
        person.env.push((name.to_owned(), value.to_string()));
        person
    }

    /// The same person on a machine that lacks a program.
    pub fn without_program(&self, name: &str) -> Self {
        let link = r#"mkdir "$HOME/others"; IFS=:
            for folder in $PATH; do ln -s "$folder"/* "$HOME/others" 2>/dev/null || true; done
            rm -f "$HOME/others/$1""#;
        run(self.command("sh").args(["-ec", link, "sh", name])).ok();
        self.with_env("PATH", format!("{0}/bin:{0}/others", self.home.display()))
    }

    /// The same person in another folder.
    pub fn at(&self, folder: impl Into<PathBuf>) -> Self {
        let repo = folder.into();
        fs::create_dir_all(&repo).unwrap();
        Self { repo, ..self.clone() }
    }

    pub fn smem(&self, arguments: &[&str]) -> Output {
        run(self.command("git-smem").args(arguments))
    }

    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        self.smem(&[arguments, &["--json"]].concat()).json()
    }

    #[track_caller]
    pub fn git(&self, arguments: &[&str]) -> String {
        run(self.command("git").args(arguments)).ok().stdout.trim_end().to_owned()
    }

    pub fn shell(&self, line: &str) -> Output {
        run(self.command("sh").args(["-ec", line]))
    }

    /// Puts a shell script on this person's path. On Windows only a shell finds it there.
    pub fn program(&self, name: &str, body: &str) {
        // Written by a child, since a file that any of our threads has open cannot be run.
        let script = r#"mkdir -p "$HOME/bin"; printf '#!/bin/sh\n%s\n' "$2" > "$HOME/bin/$1"; chmod +x "$HOME/bin/$1""#;
        run(self.command("sh").args(["-ec", script, "sh", name, body])).ok();
    }

    pub fn new_key(&self, name: &str) -> String {
        let path = self.home.join(name).to_string_lossy().into_owned();
        run(self.command("ssh-keygen").args(["-q", "-t", "ed25519", "-N", "", "-f", &path])).ok();
        path
    }

    pub fn public_key(&self, name: &str) -> String {
        format!("{}.pub", self.home.join(name).display())
    }

    pub fn start_repository(&self, flags: &[&str]) {
        self.git(&[&["init", "--quiet"], flags].concat());
        write(&self.repo.join("README"), self.repo.to_string_lossy().as_bytes());
        self.git(&["add", "."]);
        self.git(&["commit", "--quiet", "--message=Start"]);
    }

    /// Makes the bare remote, and pushes the code to it.
    pub fn publish(&self, flags: &[&str]) {
        let remote = self.at(self.world.path("remote.git"));
        remote.git(&[&["init", "--quiet", "--bare"], flags].concat());
        remote.git(&["config", "uploadpack.allowFilter", "true"]);
        self.git(&["remote", "add", "origin", &self.world.remote()]);
        self.git(&["push", "--quiet", "origin", "main"]);
    }

    pub fn clone_remote(&self, flags: &[&str]) {
        self.git(&[&["clone", "--quiet"], flags, &[&self.world.remote(), "."]].concat());
    }

    /// The same person in a new repository of their home, whose `origin` has that name too.
    pub fn project(&self, name: &str) -> Self {
        let person = self.at(self.home.join(name));
        person.start_repository(&[]);
        person.git(&["remote", "add", "origin", &self.world.path(&format!("{name}.git")).to_string_lossy()]);
        person.git(&[
            "init",
            "--quiet",
            "--bare",
            &self.world.path(&format!("{name}.git")).to_string_lossy(),
        ]);
        person
    }

    pub fn tip(&self) -> String {
        self.git(&["rev-parse", CATALOG])
    }

    pub fn commits(&self) -> usize {
        self.git(&["rev-list", "--count", CATALOG]).parse().unwrap()
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.repo.join(name)).unwrap()
    }

    /// Saves candidates in a new file, and returns its path.
    pub fn candidates(&self, candidates: &[Value]) -> String {
        let file =
            tempfile::Builder::new().suffix(".json").tempfile_in(&self.home).unwrap().keep().unwrap().1;
        write(&file, format!("{:#}", json!(candidates)));
        file.to_string_lossy().into_owned()
    }

    /// Runs a deciding command on a made-up candidate with enough evidence.
    pub fn decide(&self, action: &str, name: &str, flags: &[&str]) -> Output {
        self.smem(
            &[
                &[action, &format!("problem:test:{name}"), "--from", &self.candidates(&[candidate(name, 3)])],
                flags,
            ]
            .concat(),
        )
    }

    #[track_caller]
    pub fn promote(&self, name: &str) {
        self.decide("promote", name, &[]).ok();
    }

    #[track_caller]
    pub fn pattern(&self, name: &str) -> Value {
        self.json(&["show", name])
    }

    /// Each pattern's locus and status, as `a=approved`.
    #[track_caller]
    pub fn statuses(&self) -> String {
        let listing = self.json(&["list"]);
        let describe = |pattern: &Value| {
            let key = pattern["provenance"]["source_key"].as_str().unwrap();
            format!("{}={}", key.rsplit(':').next().unwrap(), pattern["status"].as_str().unwrap())
        };
        let mut all: Vec<_> = listing["patterns"].as_array().unwrap().iter().map(describe).collect();
        all.sort();
        all.join(" ")
    }

    pub fn trailer(&self, key: &str) -> String {
        self.git(&["log", "-1", &format!("--format=%(trailers:key={key},valueonly)"), CATALOG])
    }
}

/// The `key` of each entry of a list.
pub fn keys(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|entry| entry["key"].as_str().unwrap()).collect()
}
