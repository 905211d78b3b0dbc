//! Which commit a line of the code comes from, and what that commit changed.

use std::process::Command;

use anyhow::Result;
use smem_base::time::Millis;

use super::Repo;
use super::program::{output, run};

/// So many lines of context make a diff show each file whole.
const WHOLE_FILE: &str = "--unified=1000000";

/// A line, and where it comes from.
#[derive(Clone, Default)]
pub struct BlamedLine {
    /// `None` if the line is not committed.
    pub commit: Option<String>,
    /// The file's path in that commit.
    pub path: String,
    /// Its path before that commit, if it had one.
    pub previous_path: Option<String>,
    pub text: String,
}

/// The lines of one file, by what a change did with them.
#[derive(Default)]
pub struct FileLines {
    pub path: String,
    pub added: Vec<String>,
    pub removed: Vec<String>,
    pub kept: Vec<String>,
}

#[derive(Clone)]
pub struct CommitFacts {
    pub id: String,
    pub author: String,
    /// A rebase keeps this time.
    pub authored: Millis,
    pub committed: Millis,
    /// The message's first paragraph, on one line.
    pub subject: String,
    pub message: String,
}

/// A path as git writes it in a header, where `core.quotePath` is off.
fn unquoted(path: &str) -> String {
    let path = path.trim_end_matches('\t');
    match path.strip_prefix('"').and_then(|path| path.strip_suffix('"')) {
        Some(inside) => {
            Vec::from_iter(inside.split("\\\\").map(|part| part.replace("\\\"", "\"").replace("\\t", "\t")))
                .join("\\")
        }
        None => path.to_owned(),
    }
}

fn files_in(diff: &str) -> Vec<FileLines> {
    let mut files = Vec::<FileLines>::new();
    let mut is_header = false;
    for line in diff.lines() {
        if line.starts_with("diff --git ") {
            files.push(FileLines::default());
            is_header = true;
        }
        let Some(file) = files.last_mut() else { continue };
        if is_header {
            let named = line.strip_prefix("--- ").or_else(|| line.strip_prefix("+++ "));
            if let Some(path) = named.filter(|path| *path != "/dev/null") {
                file.path = unquoted(path);
            }
            is_header = !line.starts_with("@@");
            continue;
        }
        match line.split_at_checked(1) {
            Some(("+", text)) => file.added.push(text.to_owned()),
            Some(("-", text)) => file.removed.push(text.to_owned()),
            Some((" ", text)) => file.kept.push(text.to_owned()),
            _ => {}
        }
    }
    files
}

impl Repo {
    fn git_with_plain_paths(&self) -> Command {
        let mut command = self.git();
        command.args(["--literal-pathspecs", "-c", "core.quotePath=false"]);
        command
    }

    /// The id of the commit that a revision names.
    pub fn commit_named(&self, revision: &str) -> Option<String> {
        if revision.starts_with('-') {
            return None;
        }
        let id =
            output(self.git().args(["rev-parse", "--verify", "--quiet", &format!("{revision}^{{commit}}")]))
                .ok()?;
        Some(id).filter(|id| id.bytes().all(|byte| byte.is_ascii_hexdigit()))
    }

    /// Whether `HEAD` has a file at this path from the top.
    pub fn head_has_file(&self, path: &str) -> bool {
        output(self.git().args(["cat-file", "-t", &format!("HEAD:{path}")])).is_ok_and(|kind| kind == "blob")
    }

    /// One line of a file or all of them, as in the working tree or else as in `HEAD`. Changes of white space are passed over.
    pub fn blame(&self, path: &str, line: Option<usize>) -> Result<Vec<BlamedLine>> {
        let is_checked_out = self.workdir().is_some_and(|top| top.join(path).symlink_metadata().is_ok());
        let mut command = self.git_with_plain_paths();
        command.args(["blame", "--line-porcelain", "-w", "--no-textconv"]);
        command.args(line.map(|line| format!("-L{line},{line}")));
        command.args((!is_checked_out).then_some("HEAD")).args(["--", path]);
        let mut lines = Vec::<BlamedLine>::new();
        let mut is_first = true;
        for row in output(&mut command)?.lines() {
            if std::mem::take(&mut is_first) {
                let id = row.split(' ').next().filter(|id| id.contains(|digit| digit != '0'));
                lines.push(BlamedLine { commit: id.map(str::to_owned), ..BlamedLine::default() });
            }
            let Some(blamed) = lines.last_mut() else { continue };
            if let Some(text) = row.strip_prefix('\t') {
                blamed.text = text.to_owned();
                is_first = true;
            } else if let Some(path) = row.strip_prefix("filename ") {
                blamed.path = unquoted(path);
            } else if let Some((_, path)) =
                row.strip_prefix("previous ").and_then(|rest| rest.split_once(' '))
            {
                blamed.previous_path = Some(unquoted(path));
            }
        }
        Ok(lines)
    }

    /// A commit, and its changes to these paths or else to all. A merge has none. Where a partial copy lacks a
    /// file, the changes end there.
    pub fn commit_with_lines(&self, id: &str, paths: &[&str]) -> Result<(CommitFacts, Vec<FileLines>)> {
        let format = "--format=%an%x00%at%x00%ct%x00%s%x00%B%x00";
        let mut command = self.git_with_plain_paths();
        command.args(["diff-tree", "--root", "--always", "--encoding=UTF-8", "-p", "-M", "--no-prefix"]);
        let done = run(command.args([WHOLE_FILE, format, id, "--"]).args(paths))?;
        let mut printed = String::from_utf8_lossy(&done.stdout).into_owned();
        if !printed.contains('\0') {
            printed = output(self.git().args(["log", "-1", "--no-show-signature", format, id, "--"]))?;
        }
        let mut fields = printed.splitn(6, '\0');
        let mut next = || fields.next().unwrap_or_default();
        let time = |seconds: &str| seconds.parse::<Millis>().unwrap_or_default().saturating_mul(1000);
        let facts = CommitFacts {
            id: id.to_owned(),
            author: next().to_owned(),
            authored: time(next()),
            committed: time(next()),
            subject: next().to_owned(),
            message: next().to_owned(),
        };
        Ok((facts, files_in(next())))
    }

    /// How a file of the working tree differs from `HEAD`.
    pub fn uncommitted_lines(&self, path: &str) -> Result<Vec<FileLines>> {
        let diff = ["diff-index", "-p", "--no-prefix", WHOLE_FILE, "HEAD", "--", path];
        Ok(files_in(&output(self.git_with_plain_paths().args(diff))?))
    }
}
