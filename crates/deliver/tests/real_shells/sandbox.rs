//! A scratch home with two repositories, and a `PATH` of stand-in programs that record how they were started.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use smem_base::environment::Environment;
use smem_base::files::RealPath as _;
use tempfile::TempDir;

pub const STAND_INS: &[&str] =
    &["show", "emit", "fail", "git", "npm", "pnpm", "pip", "uv", "cargo", "go", "make", "head"];
const REAL_PROGRAMS: &[&str] =
    &["bash", "zsh", "env", "nice", "nohup", "timeout", "xargs", "find", "cat", "mkdir"];
const REPOSITORIES: [&str; 2] = ["one", "two"];
const FILES: &[&str] = &["a.c", "b.c", "README.md", "src/a.c", "src/b.c", "web/c.c", "web/ui/d.c", "a b/e.c"];

/// It writes its record at once, since the stages of a pipeline run together. The real git says where it would work
/// and on which branch, and does what concerns branches.
const STAND_IN: &str = r#"#!/bin/sh
export HOME='@ROOT@/home' GIT_CONFIG_NOSYSTEM=1 GIT_CEILING_DIRECTORIES='@ROOT@'
name=${0##*/} branch=
cd -P .
here=$PWD
locate() {
    while :; do
        case $1 in -C) cd -P "./$2" 2>/dev/null || cd -P "$2" || exit 128;; -c) ;; *) break;; esac
        shift 2
    done
    subcommand=$1
    branch=$('@GIT@' branch --show-current 2>/dev/null) && branch=${branch:-HEAD}
}
[ "$name" = git ] && locate "$@"
record=
for field in "$PWD" "$branch" "$CI" "$name" "$@"; do record="$record$field@FIELD@"; done
printf '%s@END@' "$record" >> '@ROOT@/records'
case $name.$subcommand in
    git.checkout | git.switch | git.branch | git.rev-parse) cd "$here" && exec '@GIT@' "$@";;
    emit.) echo x y;;
    fail.) exit 1;;
esac
"#;
const FIELD: &str = "\x01";
const END: &str = "\x02";

/// One start of a stand-in.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Record {
    pub words: Vec<String>,
    /// With its links followed.
    pub folder: PathBuf,
    /// Only git has one.
    pub branch: String,
    /// The value of `CI`.
    pub variable: String,
}

pub struct Run {
    /// Sorted, since a pipeline has no order.
    pub records: Vec<Record>,
    pub has_passed: bool,
    pub errors: String,
}

pub struct Sandbox {
    _scratch: TempDir,
    root: PathBuf,
    pub environment: Environment,
}

fn installed(program: &str) -> Option<PathBuf> {
    let path = std::env::var_os("PATH")?;
    std::env::split_paths(&path).map(|folder| folder.join(program)).find(|file| file.is_file())
}

fn copy(from: &Path, to: &Path) {
    if from.is_file() {
        fs::copy(from, to).unwrap();
        return;
    }
    fs::create_dir_all(to).unwrap();
    for entry in from.read_dir().unwrap().map(Result::unwrap) {
        copy(&entry.path(), &to.join(entry.file_name()));
    }
}

impl Record {
    fn parse(text: &str) -> Self {
        let mut fields = text.split_terminator(FIELD).map(str::to_owned);
        let mut next = || fields.next().unwrap();
        Self { folder: next().into(), branch: next(), variable: next(), words: fields.collect() }
    }
}

impl Sandbox {
    pub fn new() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().real_path().unwrap();
        let variables = [("HOME", "home"), ("SMEM_HOME", "store")];
        let environment =
            variables.map(|(name, path)| (name.into(), root.join(path).into())).into_iter().collect();
        let sandbox = Self { _scratch: scratch, root, environment };
        sandbox.install_programs();
        REPOSITORIES.iter().for_each(|name| sandbox.make_repository(name));
        sandbox
    }

    /// The top of the repository in which the lines start.
    pub fn top(&self) -> PathBuf {
        self.root.join("home/one")
    }

    /// The top of the repository around a folder.
    pub fn top_of(&self, folder: &Path) -> Option<PathBuf> {
        REPOSITORIES.iter().map(|name| self.root.join("home").join(name)).find(|top| folder.starts_with(top))
    }

    fn install_programs(&self) {
        let bin = self.root.join("bin");
        fs::create_dir(&bin).unwrap();
        let script = STAND_IN
            .replace("@ROOT@", self.root.to_str().unwrap())
            .replace("@GIT@", installed("git").unwrap().to_str().unwrap())
            .replace("@FIELD@", FIELD)
            .replace("@END@", END);
        let stand_in = bin.join("stand-in");
        fs::write(&stand_in, script).unwrap();
        fs::set_permissions(&stand_in, fs::Permissions::from_mode(0o755)).unwrap();
        for name in STAND_INS {
            symlink(&stand_in, bin.join(name)).unwrap();
        }
        for name in REAL_PROGRAMS {
            installed(name).into_iter().for_each(|real| symlink(real, bin.join(name)).unwrap());
        }
    }

    fn make_repository(&self, name: &str) {
        let top = self.root.join("home").join(name);
        for file in FILES.iter().map(|file| top.join(file)) {
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, "").unwrap();
        }
        symlink("web/ui", top.join("link")).unwrap();
        symlink(self.root.join("bin/stand-in"), top.join("src/run.sh")).unwrap();
        let commit = "-c user.name=A -c user.email=a@example.com commit -m start";
        for arguments in ["init --template= -b main", "add a.c", commit, "branch old"] {
            let done = self.output(&installed("git").unwrap(), &Vec::from_iter(arguments.split(' ')), &top);
            assert!(done.status.success(), "{done:?}");
        }
        copy(&top.join(".git"), &self.root.join(name));
    }

    fn output(&self, program: &Path, arguments: &[&str], folder: &Path) -> Output {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(folder).stdin(Stdio::null()).env_clear();
        command.env("HOME", self.root.join("home")).env("PATH", self.root.join("bin"));
        command.env("GIT_CONFIG_NOSYSTEM", "1").output().expect("the program is installed")
    }

    /// Runs a line, and then undoes what it has changed.
    pub fn run(&self, shell: &str, line: &str, folder: &Path) -> Run {
        assert!(installed(shell).is_some(), "{shell} is not installed");
        let log = self.root.join("records");
        fs::write(&log, "").unwrap();
        let no_start_up_files = if shell == "zsh" { "-f" } else { "--norc" };
        // A wrong rewrite can make a loop endless.
        let arguments = ["10", shell, no_start_up_files, "-c", line];
        let done = self.output(&self.root.join("bin/timeout"), &arguments, folder);
        let mut records =
            Vec::from_iter(fs::read_to_string(log).unwrap().split_terminator(END).map(Record::parse));
        records.sort();
        if records.iter().any(|record| record.words[0] == "git") {
            for name in REPOSITORIES {
                let git_dir = self.root.join("home").join(name).join(".git");
                fs::remove_dir_all(&git_dir).unwrap();
                copy(&self.root.join(name), &git_dir);
            }
        }
        _ = fs::remove_dir(self.top().join("made"));
        _ = fs::remove_file(self.root.join("home/out"));
        Run {
            records,
            has_passed: done.status.success(),
            errors: String::from_utf8_lossy(&done.stderr).into(),
        }
    }
}
