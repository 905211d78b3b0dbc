//! Working out what the instruction files should hold, and writing them.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use super::block;
use super::wording::rule_text;
use crate::catalog::{Pattern, Snapshot, Status};
use crate::error::{fail, file_error};
use crate::files::{TextFile, write_atomically};

const AGENTS: &str = "AGENTS.md";
const HEADING: &str = "## Lessons from earlier sessions\n\nWritten by `git smem render` from the team's reviewed catalog. Do not edit this block.\n\n";
/// Codex reads no more than this of its instruction files.
const CODEX_LIMIT: usize = 32 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Written {
    Created,
    Updated,
    Removed,
    Unchanged,
}

#[derive(Serialize)]
pub struct FilePlan {
    /// From the top of the working tree.
    pub path: String,
    pub change: Written,
    #[serde(skip)]
    pub old: String,
    #[serde(skip)]
    pub new: String,
    /// Where a link leads.
    #[serde(skip)]
    real: PathBuf,
    #[serde(skip)]
    bytes: Vec<u8>,
}

/// A promoted pattern that agents do not get.
#[derive(Serialize)]
pub struct LeftOut {
    pub id: String,
    pub reason: String,
}

#[derive(Serialize)]
pub struct Plan {
    pub catalog: crate::git::Oid,
    /// The ids of the patterns in the block.
    pub patterns: Vec<String>,
    pub tokens: usize,
    pub left_out: Vec<LeftOut>,
    pub files: Vec<FilePlan>,
    pub warnings: Vec<String>,
}

/// Plans every file before any is written, so that one damaged block changes nothing.
pub fn plan(catalog: &Snapshot) -> Result<Plan> {
    let top = catalog
        .repo
        .workdir()
        .ok_or_else(|| fail("a bare repository has no instruction files", "run this in a working tree"))?;
    let (patterns, left_out) = select(catalog)?;
    let body = HEADING.to_owned() + &patterns.iter().map(rule_text).collect::<String>();
    let body = Some(body).filter(|_| !patterns.is_empty());
    let agents = Target::open(top, AGENTS)?;
    let mut files = vec![agents.plan(body.as_deref(), catalog)];

    // Claude Code does not read AGENTS.md. An import gives it the rules without a second copy,
    // which agents that read both files would load twice.
    let (name, import) =
        match ["CLAUDE.md", ".claude/CLAUDE.md"].map(|name| top.join(name).symlink_metadata().is_ok()) {
            [false, true] => (".claude/CLAUDE.md", "@../AGENTS.md"),
            _ => ("CLAUDE.md", "@AGENTS.md"),
        };
    let claude = Target::open(top, name)?;
    if claude.real != agents.real {
        let in_use = claude.existed
            || top.join(".claude").is_dir()
            || top.join("CLAUDE.local.md").exists()
            || patterns.iter().any(|pattern| pattern.evidence().flavors().contains("claude"));
        let needed = body.is_some() && in_use && !claude.imports(&agents.real);
        files.push(claude.plan(needed.then(|| format!("{import}\n")).as_deref(), catalog));
    }

    let mut warnings = Vec::new();
    if body.is_some() && files[0].new.find("<!-- git-smem:end").is_some_and(|end| end > CODEX_LIMIT) {
        warnings.push(format!(
            "Codex reads only the first 32 KiB of {AGENTS}, and the block ends after that; move it up"
        ));
    }
    if body.is_some() && top.join("AGENTS.override.md").exists() {
        warnings.push(format!(
            "Codex reads AGENTS.override.md instead of {AGENTS}, so it will not see these rules"
        ));
    }
    files.retain(|file| !(file.old.is_empty() && file.new.is_empty()));
    let tokens = body.as_deref().map_or(0, super::token_estimate);
    Ok(Plan {
        catalog: catalog.commit,
        patterns: patterns.iter().map(|pattern| pattern.id.to_string()).collect(),
        tokens,
        left_out,
        files,
        warnings,
    })
}

/// The patterns that agents get here, the best supported first, and those that they do not.
pub(super) fn select(catalog: &Snapshot) -> Result<(Vec<Pattern>, Vec<LeftOut>)> {
    let (mut chosen, mut left_out) = (Vec::new(), Vec::new());
    let names: Vec<_> =
        catalog.repo.remote_identities().into_iter().chain([catalog.repo.name().to_lowercase()]).collect();
    let is_here = |repo: &String| {
        names.iter().any(|name| format!("/{name}").ends_with(&format!("/{}", repo.to_lowercase())))
    };
    for pattern in catalog.patterns()?.into_iter().filter(|pattern| pattern.status.is_promoted()) {
        let reason = match catalog.endorsements_missing(&pattern)? {
            _ if pattern.status == Status::Provisional => "it is provisional".to_owned(),
            _ if !pattern.scope.repos.is_empty() && !pattern.scope.repos.iter().any(is_here) => {
                "it is for other repositories".to_owned()
            }
            0 => {
                chosen.push(pattern);
                continue;
            }
            missing => format!("it needs {}", crate::text::count(missing, "more endorsement")),
        };
        left_out.push(LeftOut { id: pattern.id.to_string(), reason });
    }
    chosen.sort_by_key(|pattern| std::cmp::Reverse((pattern.is_manual(), pattern.evidence().sessions())));
    Ok((chosen, left_out))
}

impl Plan {
    /// Whether the files already hold these rules, whichever catalog commit they name.
    pub fn is_current(&self) -> bool {
        let rules = |text: &'_ str| {
            text.lines()
                .filter(|line| !line.starts_with("<!-- git-smem:"))
                .map(str::to_owned)
                .collect::<Vec<_>>()
        };
        self.files.iter().all(|file| rules(&file.old) == rules(&file.new))
    }

    pub fn write(&self) -> Result<()> {
        self.files.iter().try_for_each(|file| match file.change {
            Written::Created | Written::Updated => write_atomically(&file.real, &file.bytes),
            Written::Removed => {
                std::fs::remove_file(&file.real).map_err(|error| file_error("remove", &file.real, &error))
            }
            Written::Unchanged => Ok(()),
        })
    }
}

struct Target {
    name: &'static str,
    real: PathBuf,
    existed: bool,
    is_link: bool,
    file: TextFile,
    block: Option<std::ops::Range<usize>>,
}

/// Where a path leads, even if its last link dangles.
fn follow(path: &Path) -> PathBuf {
    let links = std::iter::successors(Some(path.to_owned()), |path| {
        Some(path.parent()?.join(path.read_link().ok()?))
    });
    let end = links.take(16).last().unwrap_or_default();
    let folder = end.parent().and_then(|folder| folder.canonicalize().ok());
    folder.zip(end.file_name()).map_or_else(|| end.clone(), |(folder, name)| folder.join(name))
}

impl Target {
    fn open(top: &Path, name: &'static str) -> Result<Self> {
        let (real, real_top) =
            (follow(&top.join(name)), top.canonicalize().unwrap_or_else(|_| top.to_owned()));
        let is_ordinary = |inside: &Path| {
            inside
                .components()
                .all(|part| part.as_os_str() != ".." && !part.as_os_str().eq_ignore_ascii_case(".git"))
        };
        if !real.strip_prefix(real_top).is_ok_and(is_ordinary) || real.is_symlink() {
            return Err(fail(
                format!("{name} is a link that leaves the working tree"),
                "replace it with a file, or with a link to one in this repository; nothing was written",
            ));
        }
        let existed = real.exists();
        let file = if existed { TextFile::read(&real)? } else { TextFile::decode(b"") };
        let block = block::find(&file.text).map_err(|(line, cause)| {
            fail(format!("{name}: line {line}: {cause}"), "move any text of your own out of the block, delete the block with its markers, and render again; nothing was written")
        })?;
        Ok(Self { name, is_link: top.join(name).is_symlink(), real, existed, file, block })
    }

    /// Whether the user's own text imports `other`.
    fn imports(&self, other: &Path) -> bool {
        let own = block::splice(&self.file.text, self.block.clone(), None, "\n");
        let outside_fences = own.split("```").step_by(2).flat_map(str::split_whitespace);
        let mut paths = outside_fences
            .filter_map(|word| word.strip_prefix('@'))
            .map(|path| path.trim_end_matches(['.', ',', ')']));
        paths.any(|path| follow(&self.real.with_file_name("").join(path)) == other)
    }

    fn plan(&self, body: Option<&str>, catalog: &Snapshot) -> FilePlan {
        // An encoding may lack some characters, and the checksum must fit what is read back.
        let block = body.map(|body| block::wrap(&self.file.as_saved(body), catalog.commit));
        let old = self.file.text.clone();
        let new = block::splice(&old, self.block.clone(), block.as_deref(), self.file.line_end());
        let change = match () {
            _ if new == old => Written::Unchanged,
            _ if !self.existed => Written::Created,
            _ if new.is_empty() && !self.is_link => Written::Removed,
            _ => Written::Updated,
        };
        FilePlan {
            path: self.name.to_owned(),
            change,
            bytes: self.file.encode(&new),
            old,
            new,
            real: self.real.clone(),
        }
    }
}
