//! Which changes a commit or a push would hold, or a turn leaves behind. Git says how things stand before the line, and
//! the line's earlier steps are played on that.

use std::collections::BTreeMap;

use smem_base::files::fits_glob;
use smem_base::time::Millis;
use smem_shell::{Answer, Arguments, Entry, Given, HOLE, Step};

use super::changes::from_top;
use super::judge::Judge;
use super::spec::Need;
use super::world::Commits;

/// Stands for the files that nobody can name yet, such as those that a formatter is about to write.
pub(super) const UNNAMED: &str = "";
/// Programs of which the data does not say that they only view, though they leave every file's content alone.
const LEAVE_CONTENT: [&str; 14] = [
    "cd", "pushd", "popd", "set", "export", "unset", "trap", "exit", "wait", "mkdir", "touch", "tee", "gh",
    "glab",
];

/// A file as the working tree, the index or a commit has it.
#[derive(Clone, Copy)]
pub(super) struct Version {
    pub differs: Answer,
    /// When it was written last, or 0.
    pub at: Millis,
    pub is_gone: bool,
    pub is_committed: bool,
    /// The last step that may have written it unseen.
    pub writer: Option<usize>,
}

/// By the paths from the top of the working tree.
pub(super) type Held = BTreeMap<String, Version>;

impl Version {
    const SAME: Self = Self { differs: Answer::No, at: 0, is_gone: false, is_committed: false, writer: None };
    const COMMITTED: Self = Self { differs: Answer::Yes, is_committed: true, ..Self::SAME };
    const UNKNOWN: Self = Self { differs: Answer::Unknown, ..Self::SAME };

    /// What there is after `other` has, or may have, taken its place.
    fn replaced(self, other: Self, is_replaced: Answer) -> Self {
        match is_replaced {
            Answer::No => self,
            Answer::Yes => other,
            Answer::Unknown if self.differs == other.differs => other,
            Answer::Unknown => Self { differs: Answer::Unknown, at: self.at.max(other.at), ..other },
        }
    }
}

/// Adds later changes to earlier ones.
fn add(held: &mut Held, later: Held) {
    for (path, version) in later.into_iter().filter(|(_, version)| version.differs != Answer::No) {
        let differs = held.get(&path).map_or(version.differs, |earlier| earlier.differs.max(version.differs));
        held.insert(path, Version { differs, ..version });
    }
}

#[derive(Clone, Copy)]
struct File {
    tree: Version,
    index: Version,
    is_unstaged: bool,
    is_tracked: bool,
}

impl File {
    const CLEAN: Self =
        Self { tree: Version::SAME, index: Version::SAME, is_unstaged: false, is_tracked: true };
}

/// A branch as the line leaves it.
#[derive(Clone)]
struct Branch {
    /// The revision from which it goes on, by the name that this has before the line.
    start: String,
    gained: Held,
}

/// A pathspec, from the top of the working tree.
struct Pathspec {
    /// It is `None` if it is not known.
    path: Option<String>,
    excludes: bool,
}

impl Pathspec {
    fn is_one_file(&self) -> bool {
        self.path
            .as_ref()
            .is_some_and(|path| !path.is_empty() && !path.ends_with('/') && !path.contains(['*', '?']))
    }

    fn names(&self, file: &str) -> Answer {
        let Some(path) = &self.path else { return Answer::Unknown };
        if file == UNNAMED {
            return (!self.is_one_file() && !self.excludes).into();
        }
        let path = path.trim_end_matches('/');
        // In a pathspec, `*` also stands for `/`.
        let flat = |text: &str| text.replace('/', "\u{1}");
        let is_below = file.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
        (path.is_empty() || is_below || fits_glob(&flat(path), &flat(file))).into()
    }
}

/// With no pathspec but those that exclude, all other files are named.
fn is_named(pathspecs: &[Pathspec], file: &str) -> Answer {
    let of =
        |excludes| pathspecs.iter().filter(move |one| one.excludes == excludes).map(|one| one.names(file));
    of(false).max().unwrap_or(Answer::Yes).min(!Answer::any(of(true)))
}

/// Whether a commit, a push or an `add` only says what it would do.
pub(super) fn is_rehearsal(arguments: &Arguments) -> bool {
    let is_status =
        arguments.is(&["git", "commit"]) && arguments.has_any(&["--short", "--porcelain", "--long"]);
    arguments.name() == "git" && (is_status || arguments.has_any(&["--dry-run", "--help", "-h"]))
}

/// A working tree, as the steps played so far leave it.
struct Play<'a> {
    judge: Judge<'a>,
    files: BTreeMap<String, File>,
    branches: BTreeMap<String, Branch>,
}

impl Play<'_> {
    fn pathspecs(&self, step: &Step) -> Vec<Pathspec> {
        let Judge { scene, checkout, .. } = self.judge;
        let inside = |path: std::path::PathBuf| from_top(&path, checkout, scene.world);
        let of_operand = |operand: &Given| {
            let glob = operand.at.and_then(|at| step.words[at].glob.as_ref()).zip(step.folder.as_ref());
            let found = glob.and_then(|(glob, folder)| scene.world.matches(folder, glob)).unwrap_or_default();
            if !found.is_empty() {
                return found
                    .into_iter()
                    .map(|path| Pathspec { path: inside(path), excludes: false })
                    .collect();
            }
            let excluded = [":!", ":^", ":(exclude)"].iter().find_map(|sign| operand.text.strip_prefix(sign));
            let text = excluded.unwrap_or(&operand.text);
            let path = match text.strip_prefix(":/") {
                _ if text.contains(HOLE) => None,
                Some(from_top) => Some(from_top.to_owned()),
                None if text.starts_with(':') => None,
                None => step.path(text).and_then(inside),
            };
            vec![Pathspec { path, excludes: excluded.is_some() }]
        };
        let unlisted = step
            .arguments
            .has_any(&["--pathspec-from-file"])
            .then_some(Pathspec { path: None, excludes: false });
        step.arguments.operands.iter().flat_map(of_operand).chain(unlisted).collect()
    }

    /// Copies the named files to the index, and says of each file whether it was among them.
    fn stage(&mut self, step: &Step, takes_untracked: bool) -> Vec<Answer> {
        let pathspecs = self.pathspecs(step);
        if let Some(unnamed) = self.files.get(UNNAMED).copied() {
            for path in pathspecs.iter().filter(|one| one.is_one_file()).filter_map(|one| one.path.clone()) {
                self.files.entry(path).or_insert(unnamed);
            }
        }
        let is_chosen = step.arguments.has_any(&["--patch", "--interactive"]);
        let at_most = if is_chosen { Answer::Unknown } else { Answer::Yes };
        let mut answers = Vec::new();
        for (path, file) in &mut self.files {
            let is_taken = Answer::all([
                is_named(&pathspecs, path),
                (file.is_tracked || takes_untracked).into(),
                at_most,
            ]);
            file.is_tracked |= is_taken != Answer::No;
            if !step.arguments.has_any(&["--intent-to-add"]) {
                file.index = file.index.replaced(file.tree, is_taken);
                file.is_unstaged &= is_taken != Answer::Yes;
            }
            answers.push(is_taken);
        }
        answers
    }

    /// Plays a commit, and gives what it takes from the index.
    fn commit(&mut self, step: &Step) -> Held {
        let arguments = &step.arguments;
        let names_files = !arguments.operands.is_empty() || arguments.has_any(&["--pathspec-from-file"]);
        let stages = names_files || arguments.has_any(&["--all", "--patch", "--interactive"]);
        let named = if stages { self.stage(step, false) } else { Vec::new() };
        let takes_only_named =
            arguments.has_any(&["--only"]) || names_files && !arguments.has_any(&["--include"]);
        let mut held = Held::new();
        for (at, (path, file)) in self.files.iter_mut().enumerate() {
            let is_taken =
                if takes_only_named { named.get(at).copied().unwrap_or(Answer::No) } else { Answer::Yes };
            held.insert(path.clone(), Version::SAME.replaced(file.index, is_taken));
            file.index = file.index.replaced(Version::SAME, is_taken);
            if !file.is_unstaged {
                file.tree = file.index;
            }
        }
        held
    }

    /// Plays a step that takes changes back, from the index and perhaps from the working tree.
    fn undo(&mut self, step: &Step, in_index: bool, in_tree: bool) {
        let mut pathspecs = self.pathspecs(step);
        pathspecs.retain(|one| one.path.as_ref().is_none_or(|path| !path.ends_with("HEAD")));
        for (path, file) in self.files.iter_mut().filter(|(_, file)| file.is_tracked) {
            let is_undone = is_named(&pathspecs, path);
            if in_index {
                file.index = file.index.replaced(Version::SAME, is_undone);
                file.is_unstaged |= is_undone != Answer::No;
            }
            if in_tree {
                file.tree = file.tree.replaced(file.index, is_undone);
            }
        }
    }

    fn may_write(&mut self, place: usize) {
        self.files.entry(UNNAMED.to_owned()).or_insert(File::CLEAN);
        for file in self.files.values_mut() {
            file.tree.differs = file.tree.differs.max(Answer::Unknown);
            file.tree.writer = Some(place);
            file.is_unstaged = true;
        }
    }

    fn is_branch(&self, name: &str) -> bool {
        self.judge.scene.world.has_ref(self.judge.checkout, &format!("refs/heads/{name}")) == Some(true)
    }

    fn branch_name(&self, step: &Step) -> String {
        step.branch_of(self.judge.checkout, self.judge.scene.world).unwrap_or(HOLE.into())
    }

    fn branch(&mut self, name: &str) -> &mut Branch {
        self.branches
            .entry(name.to_owned())
            .or_insert_with(|| Branch { start: name.to_owned(), gained: Held::new() })
    }

    fn committed(&self, commits: Commits) -> Option<Held> {
        let paths = self.judge.scene.world.committed(self.judge.checkout, &commits)?;
        Some(paths.into_iter().map(|path| (path, Version::COMMITTED)).collect())
    }

    /// What a branch, or any other revision, has that the main branch has not.
    fn unmerged(&mut self, name: &str) -> Option<Held> {
        let Branch { start, gained } = self.branch(name).clone();
        let mut held = match start.contains([HOLE, '*']) {
            true => Held::from([(UNNAMED.to_owned(), Version::UNKNOWN)]),
            false => self.committed(Commits::Unmerged(start))?,
        };
        add(&mut held, gained);
        Some(held)
    }

    fn git(&mut self, step: &Step, place: usize) {
        let arguments = &step.arguments;
        let has = |flags: &[&str]| arguments.has_any(flags);
        let current = self.branch_name(step);
        let first = arguments.operands.first().map(|operand| &*operand.text);
        let new_branch = |flags: &[&str]| {
            let given = arguments.flags.iter().rfind(|flag| flags.contains(&&*flag.name));
            given.and_then(|flag| flag.value.as_ref()).filter(|value| value.role.is_none())
        };
        let mut gained = Held::new();
        match Vec::from_iter(arguments.subcommands.iter().map(|given| &*given.text))[..] {
            ["add"] if first.is_some() || has(&["--all", "--update", "--patch", "--pathspec-from-file"]) => {
                self.stage(step, !has(&["--update"]));
            }
            ["rm" | "mv"] => drop(self.stage(step, true)),
            ["commit"] => gained = self.commit(step),
            ["reset"] if !has(&["--soft"]) => self.undo(step, true, has(&["--hard"])),
            ["restore"] => self.undo(step, has(&["--staged"]), has(&["--worktree"]) || !has(&["--staged"])),
            ["stash", "push"] => self.undo(step, !has(&["--keep-index"]), true),
            ["checkout" | "switch"] => match new_branch(&["-b", "-B", "-c", "-C"]) {
                Some(name) => {
                    let from = self.branch(first.unwrap_or(&current)).clone();
                    self.branches.insert(name.text.clone(), from);
                }
                None if first.is_some_and(|name| !self.is_branch(name))
                    && arguments.is(&["git", "checkout"]) =>
                {
                    self.undo(step, false, true)
                }
                None => {}
            },
            ["merge"] if !has(&["--squash"]) => {
                gained = first.and_then(|name| self.unmerged(name)).unwrap_or_default()
            }
            ["cherry-pick" | "revert" | "am"] => {
                gained = Held::from([(UNNAMED.to_owned(), Version::UNKNOWN)])
            }
            ["apply" | "merge"] | ["stash", "pop" | "apply"] => self.may_write(place),
            _ => {}
        }
        add(&mut self.branch(&current).gained, gained);
    }

    fn step(&mut self, need: &Need, place: usize) {
        let judge = self.judge;
        let step = &judge.scene.line.steps[place];
        let arguments = &step.arguments;
        if is_rehearsal(arguments) {
            return;
        }
        let changes = Vec::from_iter(judge.edits_of_call().filter(|change| change.step == Some(place)));
        for change in changes.iter().filter(|change| change.is_known()) {
            let is_new =
                change.real.as_ref().and_then(|path| judge.scene.world.entry(path)) == Some(Entry::Missing);
            for name in change.names.iter().filter(|name| name.checkout == *judge.checkout) {
                let file = self
                    .files
                    .entry(name.path.clone())
                    .or_insert(File { is_tracked: !is_new, ..File::CLEAN });
                file.tree = Version { differs: Answer::Yes, at: Millis::MAX, ..Version::SAME };
                file.is_unstaged = true;
            }
        }
        if judge.works_here(place) == Answer::No {
            return;
        }
        if arguments.name() == "git" {
            return self.git(step, place);
        }
        // A wrapper writes only through the steps that it starts.
        let is_harmless = step.words.is_empty()
            || arguments.only_views()
            || !arguments.runs.is_empty()
            || LEAVE_CONTENT.contains(&arguments.name())
            || judge.is_part_of_need(need, place);
        if changes.is_empty() && !is_harmless || changes.iter().any(|change| !change.is_known()) {
            self.may_write(place);
        }
    }
}

/// The revisions that a push sends. One that deletes a branch or only sends tags has none.
fn pushed(step: &Step, current: &str) -> Vec<String> {
    let deletes_all = step
        .arguments
        .flags
        .iter()
        .any(|flag| flag.at.is_some() && step.arguments.spellings(&flag.name).contains(&"--delete"));
    let source = |target: &Given| {
        // The operand has been reduced to where the push goes, but its word still says what is sent.
        let implied = if target.text == "*" { "*" } else { "HEAD" };
        let refspec = target.at.map_or(implied, |at| &step.words[at].text);
        match refspec.trim_start_matches('+').split(':').next()? {
            "" => None,
            "HEAD" | "@" => Some(current.to_owned()),
            name => Some(name.trim_start_matches("refs/heads/").to_owned()),
        }
    };
    step.arguments.operands.iter().skip(1).filter(|_| !deletes_all).filter_map(source).collect()
}

impl Judge<'_> {
    /// Whether a step is a push that sends no commits of a branch.
    pub(super) fn pushes_nothing(&self, place: usize) -> bool {
        let step = &self.scene.line.steps[place];
        step.arguments.is(&["git", "push"]) && pushed(step, "HEAD").is_empty()
    }

    /// What is at stake at a step, or with none at the end of a turn. Each pushed branch has its own. It is `None` where
    /// git cannot be asked.
    pub(super) fn held(&self, need: &Need, gate: Option<usize>) -> Option<Vec<Held>> {
        let file = |changed: super::world::Changed| {
            let version = |differs: bool| Version {
                differs: differs.into(),
                at: changed.at,
                is_gone: changed.is_gone,
                ..Version::SAME
            };
            let file = File {
                tree: version(changed.differs),
                index: version(changed.is_staged),
                is_unstaged: changed.is_unstaged,
                is_tracked: changed.is_tracked,
            };
            (changed.path, file)
        };
        let files = self.scene.world.uncommitted(self.checkout)?.into_iter().map(file).collect();
        let mut play = Play { judge: *self, files, branches: BTreeMap::new() };
        (0..gate.unwrap_or(0)).for_each(|place| play.step(need, place));
        let step = gate.map(|place| &self.scene.line.steps[place]);
        let current = step.map_or("HEAD".to_owned(), |step| play.branch_name(step));
        let mut held = Held::new();
        match step {
            Some(step) if step.arguments.is(&["git", "push"]) && !pushed(step, &current).is_empty() => {
                return pushed(step, &current).iter().map(|name| play.unmerged(name)).collect();
            }
            Some(step) if step.arguments.is(&["git", "commit"]) => {
                if step.arguments.has_any(&["--amend"]) {
                    let Branch { start, gained } = play.branch(&current).clone();
                    held = if gained.is_empty() { play.committed(Commits::Last(start))? } else { gained };
                }
                add(&mut held, play.commit(step));
            }
            _ => {
                held = play.unmerged(&current).unwrap_or_default();
                add(&mut held, play.files.iter().map(|(path, file)| (path.clone(), file.tree)).collect());
            }
        }
        Some(vec![held])
    }
}
