//! Whether a call has a shape. Only the words that a program gets are looked at, never the text inside one.

use smem_base::files::fits_glob;
use smem_base::text::file_name;
use smem_shell::{Invocation, Script, Word, takes_value};

use super::call::{Call, is_tool};
use super::spec::Shape;
use super::tool::Tool;

/// One command of a line that has the shape.
pub(super) struct Hit<'s> {
    pub run: &'s Invocation,
    /// From the program that the shape names, which may be a launcher.
    pub words: Vec<&'s Word>,
    /// The place in `words` of the last subcommand, or else of the program.
    pub last: usize,
}

/// The places of the words that are neither flags nor their values, up to `--`.
fn operands(words: &[&Word]) -> impl Iterator<Item = usize> {
    let is_flag = |at: usize| words[at].text.starts_with('-');
    let own = (1..words.len()).take_while(|at| words[*at].text != "--");
    own.filter(move |at| !is_flag(*at) && !takes_value(file_name(&words[0].text), &words[at - 1].text))
}

/// Whether an argument is `wanted`, in any of the usual spellings.
pub(super) fn is_argument(word: &str, wanted: &str) -> bool {
    let bare = |name| str::trim_end_matches(str::trim_start_matches(name, "./"), '/');
    match wanted.as_bytes() {
        [b'-', letter] => {
            word.strip_prefix('-').is_some_and(|letters| {
                letters.len() <= 4
                    && letters.bytes().all(|own| own.is_ascii_alphabetic())
                    && letters.contains(char::from(*letter))
            }) || word == wanted
        }
        [b'-', ..] => word.strip_prefix(wanted).is_some_and(|rest| rest.is_empty() || rest.starts_with('=')),
        _ => word == wanted || !word.contains(' ') && word.split(',').any(|item| bare(item) == bare(wanted)),
    }
}

/// The branches that a `git push` writes to.
fn pushed(hit: &Hit, call: &Call) -> Vec<String> {
    let named = operands(&hit.words).filter(|at| *at > hit.last).skip(1).map(|at| &*hit.words[at].text);
    let mut targets: Vec<_> = named.filter_map(|spec| spec.rsplit([':', '+']).next()).collect();
    let only_tags = hit.words.iter().any(|word| word.text == "--tags");
    // After a `cd` or a switch, the branch is not known.
    let has_moved = hit.run.dir.is_some()
        || ["git checkout", "git switch", " -C "].iter().any(|words| call.line().contains(words));
    targets.extend((targets.is_empty() && !only_tags && !has_moved).then_some("HEAD"));
    let branch = |name: &str| {
        if name == "HEAD" { (call.branch)() } else { Some(name.trim_start_matches("refs/heads/").to_owned()) }
    };
    targets.into_iter().filter_map(branch).collect()
}

/// Whether the line may have changed where the shell looks for programs.
fn has_own_path(script: &Script, run: &Invocation) -> bool {
    let mut earlier = script.invocations.iter().take_while(|other| !std::ptr::eq(*other, run));
    run.variables().any(|(name, _)| name == "PATH")
        || earlier.any(|other| ["source", ".", "eval", "conda", "nvm"].contains(&other.program()))
}

impl Shape {
    /// A text that the call must hold, or `None` where any call of its kind may have the shape.
    pub fn key(&self) -> Option<&str> {
        self.command.first().map(|program| file_name(program))
    }

    fn hit<'s>(&self, script: &Script, run: &'s Invocation, start: usize, call: &Call) -> Option<Hit<'s>> {
        let (program, subcommands) = self.command.split_first()?;
        let first = &run.launcher.get(start).unwrap_or(&run.words[0]).text;
        let is_program = match program.contains('/') {
            true => first.trim_start_matches("./") == program.trim_start_matches("./"),
            false => file_name(first) == program,
        };
        // A launcher's own arguments, such as the package that `mise x` is given, start nothing.
        let is_start = start == 0 || start == run.launcher.len() || run.launcher[start - 1].text != "--with";
        let is_bare = || {
            let is_first = start == 0 || start == 2 && run.launcher[0].text == "timeout";
            is_first && first == program && !has_own_path(script, run)
        };
        if !is_program || !is_start || self.bare && !is_bare() || self.unless_handled && run.may_fail {
            return None;
        }
        let words: Vec<_> = run.launcher[start..].iter().chain(&run.words).collect();
        let places: Vec<_> = operands(&words).collect();
        let named = places.get(..subcommands.len())?;
        if named.iter().zip(subcommands).any(|(at, wanted)| words[*at].text != *wanted) {
            return None;
        }
        let hit = Hit { run, last: named.last().copied().unwrap_or(0), words };
        let targets = if self.command == ["git", "push"] { pushed(&hit, call) } else { Vec::new() };
        let has = |wanted: &String| {
            let mut arguments = (1..hit.words.len()).filter(|at| !named.contains(at));
            arguments.any(|at| is_argument(&hit.words[at].text, wanted))
                || targets.contains(wanted)
                || run.variables().any(|(name, _)| name == wanted)
        };
        let fits = self.with.iter().all(has)
            && !self.without.iter().any(has)
            && places.len() - named.len() >= self.operands;
        fits.then_some(hit)
    }

    /// The commands of a shell call that have this shape.
    pub(super) fn hits<'s>(&self, call: &'s Call) -> Vec<Hit<'s>> {
        let line = call.line();
        let may_hit = self.key().is_some_and(|key| line.contains(key))
            || self.unquoted.is_some_and(|kind| line.contains(kind.signs()));
        let Some(script) = may_hit.then(|| call.script()).flatten() else { return Vec::new() };
        let hit = |run: &'s Invocation| match self.unquoted {
            Some(kind) => {
                let words: Vec<_> = kind.words(run).collect();
                (!words.is_empty() && !line.contains("setopt")).then_some(Hit { run, words, last: 0 })
            }
            None => (0..=run.launcher.len()).find_map(|start| self.hit(script, run, start, call)),
        };
        script.all().filter_map(hit).collect()
    }

    fn covers(&self, path: &str) -> bool {
        let glob = self.path.trim_start_matches("./").trim_end_matches('/');
        let glob = match glob.strip_prefix('/') {
            Some(anchored) => anchored.to_owned(),
            None if glob.contains('/') => glob.to_owned(),
            None => format!("**/{glob}"),
        };
        fits_glob(&glob, path) || fits_glob(&format!("{glob}/**"), path)
    }

    /// Whether a call edits a file, starts a skill or uses a tool that this shape names.
    pub(super) fn names(&self, call: &Call) -> bool {
        let is_covered = |moved, path: &str| call.inside(moved, path).is_some_and(|path| self.covers(&path));
        match call.tool {
            Tool::Edit { paths } => !self.path.is_empty() && paths.iter().any(|path| is_covered(None, path)),
            Tool::Skill { name } => !self.skill.is_empty() && name.trim_start_matches('/') == self.skill,
            Tool::Other { name } => !self.tool.is_empty() && is_tool(name, &self.tool),
            Tool::Shell { command } => {
                let may_edit =
                    !self.path.is_empty() && Invocation::EDITORS.iter().any(|name| command.contains(name));
                let mut runs = may_edit
                    .then(|| call.script())
                    .flatten()
                    .into_iter()
                    .flat_map(|script| &script.invocations);
                runs.any(|run| run.edited_files().iter().any(|path| is_covered(run.dir.as_deref(), path)))
            }
        }
    }
}
