//! Edits of many files that the line does not name, as with `find`, `xargs` or a substitution.

use smem_base::text::file_name;
use smem_shell::{Argument, Entry, HOLE, Line, Step};

use super::changes::Change;
use super::judge::Judge;

/// How many folders deep the disk is searched for a protected name. Each level is one more glob within a hook's time.
const SEARCHED_DEPTH: usize = 6;

/// The text with which each name that fits a glob ends.
fn ending(glob: &str) -> &str {
    glob.rsplit(['*', '?', ']', '}', '/', HOLE]).next().unwrap_or_default()
}

/// How the name of each file that a `find` picks ends.
fn found_ending(find: &Step) -> &str {
    let has_choice = find.words.iter().any(|word| ["-o", "-or", "!", "-not", ","].contains(&&*word.text));
    let name = find.arguments.flag("-name").and_then(|flag| flag.value.as_ref());
    name.filter(|_| !has_choice).map_or("", |name| ending(&name.text))
}

/// The files that a `find` picks, below each of its folders.
pub(super) fn found_by(find: &Step) -> Vec<Argument> {
    let operands = find.arguments.operands.iter().map(|operand| &*operand.text);
    let mut starts = Vec::from_iter(operands.filter(|word| !["(", ")", "!", ","].contains(word)));
    if starts.is_empty() {
        starts.push(".");
    }
    let below = |start: &str| Argument {
        text: format!("{}/{HOLE}{}", start.trim_end_matches('/'), found_ending(find)),
        ..Argument::default()
    };
    starts.into_iter().map(below).collect()
}

/// An operand, with the ending of its name if a `find` fills it in.
pub(super) fn with_found_ending(line: &Line, step: &Step, mut file: Argument) -> Argument {
    let find = step.wrapper.map(|at| &line.steps[at]).filter(|wrapper| wrapper.arguments.name() == "find");
    // A folder that is removed takes files of any name with it.
    if let Some(find) =
        find.filter(|_| file.text.ends_with(HOLE) && !step.arguments.has_any(&["--recursive"]))
    {
        file.text += found_ending(find);
    }
    file
}

impl Judge<'_> {
    /// Whether a change is to files that some other command picks.
    fn is_in_bulk(&self, change: &Change) -> bool {
        let line = &self.scene.line;
        let Some(step) = change.step.map(|place| &line.steps[place]) else { return false };
        let is_output = step.outputs.iter().any(|output| output.file.text == change.edit.path);
        let picks = |one: &Step| matches!(one.arguments.name(), "find" | "fd" | "xargs");
        let is_substituted = |word: &Argument| {
            word.text == change.edit.path
                && (word.typed.raw.starts_with("$(") || word.typed.raw.starts_with('`'))
        };
        !is_output
            && (matches!(step.arguments.name(), "sed" | "perl")
                || picks(step)
                || line.wrappers(step).any(picks)
                || change.edit.is_removal && step.words.iter().any(is_substituted))
    }

    /// Whether a line of a `.gitignore` may take in something below a folder, which is given from the top.
    fn may_lie_below(&self, glob: &str, folder: &str) -> bool {
        let glob = glob.trim_end_matches('/');
        let name = glob.strip_prefix("**/").unwrap_or(glob);
        if folder.is_empty() || name.contains('{') {
            return true;
        }
        if glob.contains('/') && (name == glob || name.contains('/')) {
            let anchored = glob.trim_start_matches("./").trim_start_matches('/');
            let start = anchored.split(['*', '?', '[']).next().unwrap_or_default();
            return start.starts_with(folder) || folder.starts_with(start);
        }
        let folder = self.checkout.top.join(folder);
        (0..SEARCHED_DEPTH).any(|depth| {
            let found = self.scene.world.matches(&folder, &format!("{}{name}", "*/".repeat(depth)));
            found.is_none_or(|found| !found.is_empty())
        })
    }

    /// Whether a change in bulk may reach some files of this working tree.
    pub fn may_reach(&self, lines: &[&str], change: &Change) -> bool {
        let Some(place) = change.step.filter(|_| self.is_in_bulk(change)) else { return false };
        let own = change.names.iter().find(|name| name.checkout == *self.checkout);
        let works_here = match &self.scene.line.steps[place].works_in {
            Some(_) => self.scene.checkouts[place].as_ref() == Some(self.checkout),
            None => self.is_sessions(),
        };
        if own.is_none() && (change.real.is_some() || !works_here) {
            return false;
        }
        let known = own.and_then(|name| name.path.split(HOLE).next()).unwrap_or_default();
        let folder = &known[..known.rfind('/').map_or(0, |at| at + 1)];
        let own_ending = ending(&change.edit.path);
        let may_fit = |glob: &&str| {
            let is_for_files = !glob.ends_with('/')
                && file_name(glob).contains('.')
                && self.scene.world.entry(&self.checkout.top.join(glob.trim_start_matches('/')))
                    != Some(Entry::Folder);
            let ends_alike = ending(glob).ends_with(own_ending) || own_ending.ends_with(ending(glob));
            (ends_alike || !is_for_files) && self.may_lie_below(glob, folder)
        };
        lines.first().is_some_and(|first| first.starts_with('!'))
            || lines.iter().filter(|line| !line.starts_with('!')).any(may_fit)
    }
}
