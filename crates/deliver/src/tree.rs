//! The instruction files of a working tree, and which of them an agent loads.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use anyhow::Result;
use smem_agents::instructions::{AGENTS_MD, Instructions, Reading};
use smem_base::error::fail;
use smem_base::files::{TextFile, WorkTree, remove_empty_above};
use smem_base::meaning::imports;
use smem_git::Repo;

use super::block;
use super::file::{FilePlan, InstructionFile, Written, is_rule_file, rule_folders, team_files};

/// Claude Code and Gemini CLI follow imports this deep.
const IMPORT_DEPTH: usize = 5;

#[derive(Clone)]
pub struct Tree {
    work_tree: WorkTree,
    /// Contents that count in place of those on disk. An empty one is a file that is gone.
    overlay: HashMap<String, Vec<u8>>,
    /// Links that git has checked out as files which hold their target's name.
    text_links: BTreeSet<String>,
    /// The tracked `AGENTS.md` files of subfolders.
    pub nested: Vec<String>,
    /// Those of them whose block names no commit that is here, as in a vendored project with a catalog of its own.
    foreign: BTreeSet<String>,
}

impl Tree {
    pub fn of(repo: &Repo) -> Result<Self> {
        let top = repo.workdir().ok_or_else(|| {
            fail("a bare repository has no instruction files", "run this in a working tree")
        })?;
        let nested = repo.tracked(&format!("*/{AGENTS_MD}"))?;
        let mut tree = Self { text_links: repo.links_as_text()?, nested, ..Self::at(top) };
        // Every clone must render the same, whichever folders it has checked out.
        if repo.setting_is_on("core.sparseCheckout") {
            let ours = team_files().chain(rule_folders()).map(str::to_owned).chain(tree.nested.clone());
            tree = tree.with(repo.left_out_files(&Vec::from_iter(ours))?);
        }
        let is_foreign = |name: &&String| {
            tree.open(name).is_ok_and(|file| !file.commits().any(|commit| repo.has_object(commit)))
        };
        Ok(Self { foreign: tree.nested.iter().filter(is_foreign).cloned().collect(), ..tree })
    }

    /// A folder of which git knows nothing.
    pub fn at(top: &Path) -> Self {
        let (overlay, text_links, nested, foreign) = Default::default();
        Self { work_tree: WorkTree::new(top), overlay, text_links, nested, foreign }
    }

    pub fn top(&self) -> &Path {
        self.work_tree.top()
    }

    /// The same tree with other contents, as they are staged or planned.
    pub fn with(&self, files: impl IntoIterator<Item = (String, Vec<u8>)>) -> Self {
        let mut tree = self.clone();
        tree.overlay.extend(files);
        tree
    }

    pub(crate) fn is_text_link(&self, name: &str) -> bool {
        self.text_links.contains(name) && !self.top().join(name).is_symlink()
    }

    /// Where a name leads. A link counts however git checked it out, so that every clone renders the same.
    pub fn real(&self, name: &str) -> Result<String> {
        let mut path = name.to_owned();
        for _ in 0..16 {
            let resolved = self.work_tree.resolve_name(&path);
            let known = resolved.as_ref().unwrap_or(&path);
            let mut ends = known.match_indices('/').map(|(at, _)| at).chain([known.len()]);
            let Some((link, rest)) =
                ends.find(|at| self.is_text_link(&known[..*at])).map(|at| known.split_at(at))
            else {
                return resolved;
            };
            let Some(target) = self.work_tree.read(link)? else { return resolved };
            path = beside(link, &format!("{}{rest}", target.text.trim_end()));
        }
        Err(fail(format!("{name} is a link that leads in a circle"), "replace it by a real file"))
    }

    pub fn has(&self, name: &str) -> bool {
        self.overlay
            .get(name)
            .map_or_else(|| self.top().join(name).symlink_metadata().is_ok(), |it| !it.is_empty())
    }

    pub fn open(&self, name: &str) -> Result<InstructionFile> {
        let real = self.real(name)?;
        let bytes = match self.overlay.get(&real) {
            Some(bytes) => Some(bytes.clone()),
            None => self.work_tree.read_bytes(&real)?,
        };
        let exists = bytes.is_some();
        let bytes = bytes.unwrap_or_default();
        let (file, not_text) = match TextFile::decode(&bytes) {
            Ok(file) => (file, None),
            Err(fault) => (TextFile::decode_lossy(&bytes), Some(fault)),
        };
        let is_link = self.top().join(name).is_symlink() || self.is_text_link(name);
        Ok(InstructionFile {
            name: name.to_owned(),
            real,
            exists,
            is_link,
            block: block::find(&file.text),
            file,
            not_text,
        })
    }

    /// Whether a file would be there without us.
    pub(crate) fn is_the_teams(&self, name: &str) -> bool {
        self.has(name) && self.open(name).map_or(true, |file| file.is_the_teams())
    }

    fn list(&self, folder: &str) -> BTreeSet<String> {
        let on_disk = self.real(folder).and_then(|real| self.work_tree.list(real)).unwrap_or_default();
        let on_disk =
            on_disk.iter().filter_map(|path| Some(format!("{folder}/{}", path.file_name()?.to_str()?)));
        let added =
            self.overlay.keys().filter(|name| name.rsplit_once('/').is_some_and(|(it, _)| it == folder));
        on_disk.chain(added.cloned()).collect()
    }

    /// Every file that may hold a block, once. One that cannot be read matters only if there is something to write to it.
    pub(crate) fn instruction_files(&self) -> Vec<InstructionFile> {
        let rule_files =
            rule_folders().flat_map(|folder| self.list(folder)).filter(|path| is_rule_file(path));
        let nested = self.nested.iter().filter(|name| !self.foreign.contains(*name)).cloned();
        let names =
            team_files().map(str::to_owned).chain(rule_files).chain(nested).filter(|name| self.has(name));
        let mut seen = BTreeSet::new();
        names.filter_map(|name| self.open(&name).ok()).filter(|file| seen.insert(file.real.clone())).collect()
    }

    /// What an agent reads here, given the text of a person's own settings. The repository's win over those.
    pub fn reading(&self, agent: &Instructions, personal: Option<&str>) -> Reading {
        let mut reading = agent.default_reading();
        if let Some(switches) = &agent.switches {
            personal.into_iter().for_each(|text| switches.apply(text, true, &mut reading));
            self.open(switches.file).iter().for_each(|it| switches.apply(&it.file.text, false, &mut reading));
        }
        reading
    }

    /// The names of the files that an agent loads, if those exist for which `exists` holds.
    /// `text` gives the part of a file whose imports count.
    pub fn loaded(
        &self,
        agent: &Instructions,
        reading: &Reading,
        exists: &dyn Fn(&str) -> bool,
        text: fn(InstructionFile) -> String,
    ) -> Vec<String> {
        let group = reading.groups.iter().find(|names| names.iter().any(|name| exists(name)));
        let in_folders = agent.folders().flat_map(|(folder, ending)| {
            self.list(folder).into_iter().filter(move |name| name.ends_with(ending))
        });
        let mut names: Vec<_> = group.into_iter().flatten().cloned().chain(in_folders).collect();
        names.retain(|name| exists(name));
        let (mut seen, mut done): (BTreeSet<_>, _) = (names.iter().cloned().collect(), 0);
        for _ in (0..IMPORT_DEPTH).filter(|_| agent.follows_imports) {
            let files: Vec<_> = names[done..].iter().filter_map(|name| self.open(name).ok()).collect();
            done = names.len();
            for (real, text) in files.into_iter().map(|file| (file.real.clone(), text(file))) {
                let imported =
                    imports(&text).into_iter().filter_map(|path| self.real(&beside(&real, path)).ok());
                names.extend(imported.filter(|name| seen.insert(name.clone())));
            }
        }
        names
    }

    pub fn write(&self, plan: &FilePlan) -> Result<()> {
        let real = &plan.before.real;
        match plan.change {
            Written::Created | Written::Updated => {
                self.work_tree.write(real, &plan.before.file.encode(&plan.new))
            }
            Written::Removed => {
                self.work_tree.remove(real)?;
                // A folder that a link leads to must stay.
                let levels = if *real == plan.path { real.matches('/').count() } else { 0 };
                remove_empty_above(&self.top().join(real), levels);
                Ok(())
            }
            Written::Unchanged => Ok(()),
        }
    }
}

/// The path that `relative` means when it stands in `file`.
pub fn beside(file: &str, relative: &str) -> String {
    Path::new(file).with_file_name("").join(relative).to_string_lossy().into_owned()
}
