//! The files that a call changes by hand, with an edit tool or in the shell. What a generator writes is not among
//! them, so it may still write its own files.

use std::path::{Path, PathBuf};

use smem_base::text::file_name;
use smem_shell::{Argument, Checkout, Entry, HOLE, Line, Role, Step, resolved};

use super::call::Call;
use super::command::idle_flags;
use super::tool::{FileEdit, Reach, Replacement, Tool};
use super::untold::{found_by, with_found_ending};
use super::world::World;

/// A file's path from the top of a working tree.
#[derive(Clone, PartialEq)]
pub(super) struct Name {
    pub checkout: Checkout,
    pub path: String,
}

pub(super) struct Change {
    /// The step that makes it, in a shell line.
    pub step: Option<usize>,
    /// With its links followed. It is `None` if not even its folder is known.
    pub real: Option<PathBuf>,
    /// As it was named and as it really is, in its own repository and in those around that.
    pub names: Vec<Name>,
    pub edit: FileEdit,
}

impl Change {
    pub fn is_known(&self) -> bool {
        self.real.is_some() && !self.edit.path.contains(HOLE)
    }

    fn new(step: Option<usize>, path: Option<PathBuf>, edit: FileEdit, world: &dyn World) -> Self {
        let real = path.as_ref().map(|path| world.real(path));
        let mut names = Vec::new();
        for name in path.iter().chain(&real).flat_map(|path| names_of(path, world)) {
            if !names.contains(&name) {
                names.push(name);
            }
        }
        Self { step, real, names, edit }
    }
}

/// A path from the top of a working tree, with `/` between its parts and after a folder.
pub(super) fn from_top(path: &Path, checkout: &Checkout, world: &dyn World) -> Option<String> {
    let through_link = || path.ancestors().filter(|above| world.real(above) == checkout.top).last();
    let inside = path.strip_prefix(&checkout.top).ok().or_else(|| path.strip_prefix(through_link()?).ok())?;
    let parts: Vec<_> = inside.iter().map(|part| part.to_string_lossy()).collect();
    let is_folder = !parts.is_empty() && world.entry(path) == Some(Entry::Folder);
    Some(parts.join("/") + if is_folder { "/" } else { "" })
}

/// A submodule's file is also a file of the repository around it. A worktree's is no file of the main one.
fn names_of(path: &Path, world: &dyn World) -> Vec<Name> {
    let innermost = world.checkout(path);
    let mut names: Vec<Name> = Vec::new();
    for checkout in std::iter::successors(innermost, |inner| world.checkout(inner.top.parent()?)) {
        if names.iter().all(|name| name.checkout.git_dir != checkout.git_dir) {
            names.extend(from_top(path, &checkout, world).map(|path| Name { checkout, path }));
        }
    }
    names
}

/// The text that a step passes on, as far as the line itself spells it out.
pub(super) fn text_of(line: &Line, step: &Step) -> String {
    let spelled = |step: &Step| match step.arguments.name() {
        "echo" | "printf" => {
            Vec::from_iter(step.words[1..].iter().map(|word| word.text.replace("\\n", "\n"))).join(" ")
        }
        _ => step.input.clone().unwrap_or_default(),
    };
    let feeders = std::iter::successors(Some(step), |step| line.steps.get(step.fed_by?));
    feeders.map(spelled).find(|text| !text.is_empty()).unwrap_or_default()
}

/// What a step prints. What the line does not spell out is a [`HOLE`].
pub(super) fn output_of(line: &Line, step: &Step) -> String {
    let text = text_of(line, step);
    let mut feeders = std::iter::successors(Some(step), |step| line.steps.get(step.fed_by?));
    match step.arguments.name() {
        _ if is_silent(step) => String::new(),
        "echo" => text + "\n",
        "printf" => text,
        _ if text.is_empty() || feeders.any(|one| one.arguments.with_role(Role::Inputs).next().is_some()) => {
            format!("{text}{HOLE}")
        }
        _ => text,
    }
}

fn is_silent(step: &Step) -> bool {
    step.words.first().is_none_or(|first| [":", "true"].contains(&&*first.text))
}

fn writing(text: String, appends: bool) -> FileEdit {
    let replacements = Vec::from_iter(appends.then(|| Replacement::appending(text.clone())));
    FileEdit { added: Some(text), is_whole: !appends, replacements, ..FileEdit::default() }
}

/// A script of `sed` or `perl` that only puts one plain text for another.
fn plain_replacement(script: &str) -> Option<Replacement> {
    let rest = script.strip_prefix('s')?;
    let parts: Vec<_> = rest.split(rest.chars().next()?).collect();
    let ["", old, new, flags @ ("" | "g")] = parts[..] else { return None };
    let old = old.replace("\\.", ".");
    let is_plain = !old.is_empty()
        && !old.contains(|c| "\\^$*+?[](){}|".contains(c) || c == HOLE)
        && !new.contains(['\\', '&', '$']);
    let reach = if flags == "g" { Reach::All } else { Reach::FirstOfEachLine };
    is_plain.then(|| Replacement { old, new: new.to_owned(), reach })
}

/// What a script of `sed` or `perl` takes out and puts in.
fn of_script(script: &str) -> (String, String) {
    let (mut removed, mut added) = (String::new(), String::new());
    let mut rest = script;
    while let Some(at) = rest
        .match_indices('s')
        .map(|(at, _)| at + 1)
        .find(|at| rest[*at..].starts_with(['/', '|', '#', ',', '@']))
    {
        let divider = &rest[at..=at];
        let mut ends = rest
            .match_indices(divider)
            .map(|(end, _)| end)
            .filter(|end| *end > at && !rest[..*end].ends_with('\\'));
        let (Some(middle), Some(end)) = (ends.next(), ends.next()) else { break };
        removed += &rest[at + 1..middle];
        added += &rest[middle + 1..end];
        rest = &rest[end + 1..];
    }
    if rest.len() == script.len() {
        // An address, and then `a`, `i` or `c` with the new text.
        let command =
            script.strip_prefix('/').and_then(|rest| Some(rest.split_once('/')?.1)).unwrap_or(script);
        added += command
            .trim_start_matches(|c: char| c.is_ascii_digit() || "$, ".contains(c))
            .strip_prefix(['a', 'i', 'c'])
            .unwrap_or_default();
    }
    let plain = |text: String| text.replace("\\n", "\n").replace('\\', "");
    (plain(removed), plain(added))
}

/// What a step does to the files that its operands name.
fn of_operands(line: &Line, step: &Step, world: &dyn World) -> Vec<(Argument, FileEdit)> {
    let arguments = &step.arguments;
    let word = |given: &smem_shell::Given| match given.at.map(|at| &step.words[at]) {
        Some(word) if word.text == given.text => word.clone(),
        _ => Argument { text: given.text.clone(), ..Argument::default() },
    };
    let mut edit = FileEdit { added: Some(String::new()), ..FileEdit::default() };
    match arguments.name() {
        "tee" if step.fed_by.is_some_and(|by| !line.steps[by].arguments.only_views()) => return Vec::new(),
        "tee" => edit = writing(output_of(line, step), arguments.has_any(&["--append"])),
        "touch" => edit = writing(String::new(), true),
        "find" if arguments.has_any(&["-delete"]) => {
            edit.is_removal = true;
            return found_by(step).into_iter().map(|file| (file, edit.clone())).collect();
        }
        "rm" | "rmdir" | "unlink" | "shred" => edit.is_removal = true,
        _ if arguments.is(&["git", "rm"]) => edit.is_removal = true,
        "sed" | "perl" => {
            let scripts = arguments.with_role(Role::Script).map(|script| of_script(&script.text));
            let (removed, added): (String, String) = scripts.unzip();
            (edit.removed, edit.added) = (removed, Some(added));
            let plain = arguments.with_role(Role::Script).map(|script| plain_replacement(&script.text));
            edit.replacements = plain.collect::<Option<_>>().unwrap_or_default();
        }
        _ if arguments.is(&["git", "push"]) => return Vec::new(),
        _ => {}
    }
    let mut files: Vec<_> =
        arguments.with_role(Role::Changed).chain(arguments.with_role(Role::Target)).map(word).collect();
    let mut copied: Vec<_> = arguments.with_role(Role::Copies).map(word).collect();
    if arguments.with_role(Role::Target).next().is_none() {
        files.extend(copied.pop());
    }
    let moves = arguments.name() == "mv" || arguments.is(&["git", "mv"]);
    if moves {
        copied = files[..files.len().saturating_sub(1)].to_vec();
    }
    // What is copied or moved into a folder keeps its name.
    if let Some(folder) = files.pop_if(|last| {
        !copied.is_empty() && step.path(&last.text).and_then(|path| world.entry(&path)) == Some(Entry::Folder)
    }) {
        let inside = |source: &Argument| Argument {
            text: format!("{}/{}", folder.text, file_name(&source.text)),
            ..Argument::default()
        };
        files.extend(copied.iter().map(inside));
    }
    let with_edit = |file: Argument| {
        let is_moved = moves && copied.iter().any(|source| source.text == file.text);
        (
            with_found_ending(line, step, file),
            FileEdit { is_removal: edit.is_removal || is_moved, ..edit.clone() },
        )
    };
    files.into_iter().map(with_edit).collect()
}

fn of_step(line: &Line, place: usize, world: &dyn World) -> Vec<Change> {
    let step = &line.steps[place];
    let mut changes = Vec::new();
    let mut add = |word: &Argument, path: Option<PathBuf>, edit: FileEdit| {
        let found = word
            .glob
            .as_ref()
            .zip(step.folder.as_ref())
            .and_then(|(glob, folder)| world.matches(folder, glob));
        let paths = found
            .filter(|found| !found.is_empty())
            .map_or(vec![path], |found| found.into_iter().map(Some).collect());
        let edit = FileEdit { path: word.text.clone(), ..edit };
        changes.extend(paths.into_iter().map(|path| Change::new(Some(place), path, edit.clone(), world)));
    };
    if step.arguments.name() == "apply_patch" {
        let patch = step.words.get(1).map_or_else(|| text_of(line, step), |word| word.text.clone());
        for edit in FileEdit::of_patch(&patch) {
            add(&Argument { text: edit.path.clone(), ..Argument::default() }, step.path(&edit.path), edit);
        }
    }
    if idle_flags(&step.arguments).next().is_none() {
        for (file, edit) in of_operands(line, step, world) {
            add(&file, step.path(&file.text), edit);
        }
    }
    if is_silent(step) || step.arguments.only_views() || step.arguments.name() == "tee" {
        for output in &step.outputs {
            // The commands of a group share its redirection, and each writes after the last.
            let span = &output.file.typed.span;
            let mut earlier = line.steps[..place]
                .iter()
                .filter(|other| other.arguments.only_views())
                .flat_map(|other| &other.outputs);
            let goes_on = span.is_some()
                && earlier.any(|other| other.file.typed.span == *span && other.file.text == output.file.text);
            let edit = writing(output_of(line, step), output.appends || goes_on);
            add(&output.file, step.shells_path(&output.file.text), edit);
        }
    }
    changes
}

pub(super) fn of(call: Call, line: &Line, world: &dyn World) -> Vec<Change> {
    match call.tool {
        Tool::Edit { files } => {
            let change = |edit: &FileEdit| {
                Change::new(None, Some(resolved(call.folder, &edit.path)), edit.clone(), world)
            };
            files.iter().map(change).collect()
        }
        _ => (0..line.steps.len()).flat_map(|place| of_step(line, place, world)).collect(),
    }
}
