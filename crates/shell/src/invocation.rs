//! One program of a command line, with its arguments and its setting.

use std::rc::Rc;

use smem_base::text::file_name;

use super::programs::{GROUPS, VALUED_FLAGS, is_shell, is_viewer, other_names};
use super::word::Word;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Invocation {
    /// The words that set variables for it, on it or earlier in the line.
    pub env: Vec<Rc<Word>>,
    /// The words before the program that only start it, such as `timeout 60 uv run`.
    pub launcher: Vec<Word>,
    /// The program, then its arguments. Never empty.
    pub words: Vec<Word>,
    /// Where an earlier `cd` in the line went.
    pub dir: Option<Rc<str>>,
    /// The goal of the program that feeds it through a pipe.
    pub fed_by: Option<String>,
    /// It takes a here-document, or its output goes to a file.
    pub writes: bool,
    /// It is followed by `||`, or its errors are thrown away, so a failure would leave no trace.
    pub may_fail: bool,
}

impl Invocation {
    pub fn program(&self) -> &str {
        file_name(&self.words[0].text)
    }

    /// A project's script is known by its path, a system program by its name.
    pub fn name(&self) -> &str {
        let typed = self.words[0].text.as_str();
        if typed.starts_with(['/', '~', '$']) { self.program() } else { typed }
    }

    /// The name and the value of each variable in `env`.
    pub fn variables(&self) -> impl Iterator<Item = (&str, &str)> {
        self.env.iter().filter_map(|word| word.assignment())
    }

    pub fn arguments(&self) -> impl Iterator<Item = &str> {
        self.words[1..].iter().map(|word| word.text.as_str())
    }

    /// The one or two words that say what the program is to do, as `run lint`.
    pub fn subcommands(&self) -> Vec<&str> {
        let is_name = |word: &&str| {
            word.starts_with(|c: char| c.is_ascii_lowercase())
                && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_:".contains(c))
        };
        let mut arguments = self.arguments().peekable();
        while let Some(flag) = arguments.next_if(|word| word.starts_with('-')) {
            if VALUED_FLAGS.contains(&flag) {
                arguments.next();
            }
        }
        let first = arguments.next().filter(is_name);
        let second = first
            .filter(|first| GROUPS.contains(first))
            .and_then(|_| arguments.find(|word| !word.starts_with('-')))
            .filter(is_name);
        first.into_iter().chain(second).collect()
    }

    /// The project's script that an interpreter is given.
    pub fn script_file(&self) -> Option<&str> {
        let program = self.name();
        let is_interpreter = is_shell(program)
            || ["python", "node", "ruby", "tsx"].iter().any(|name| program.starts_with(name));
        self.arguments().next().filter(|script| is_interpreter && !script.starts_with(['-', '/']))
    }

    /// What it sets out to do: the program, with its script or its subcommands.
    pub fn goal_words(&self) -> Vec<&str> {
        let mut words = vec![self.name()];
        if !is_viewer(self.name(), "") {
            words.extend(self.script_file().map_or_else(|| self.subcommands(), |script| vec![script]));
        }
        words
    }

    /// The same in one piece, as `go test` or `npm run lint`.
    pub fn goal(&self) -> String {
        self.goal_words().join(" ")
    }

    /// Whether its messages may open with `name` and a colon.
    pub(crate) fn speaks_as(&self, name: &str) -> bool {
        self.program() == name
            || self.launcher.iter().any(|word| word.text == name)
            || other_names(self.program()).contains(&name)
    }

    /// Whether it only shows files or history.
    pub fn is_viewer(&self) -> bool {
        is_viewer(self.name(), self.subcommands().first().unwrap_or(&""))
    }

    /// Whether it changes files by hand, as an edit tool would.
    pub fn is_hand_edit(&self) -> bool {
        let in_place = self
            .arguments()
            .any(|word| word.starts_with("-i") || word.starts_with("-pi") || word.starts_with("-0pi"));
        match self.program() {
            "sed" | "perl" => in_place,
            "apply_patch" => true,
            program => {
                self.writes
                    && (["cat", "echo", "printf", "tee"].contains(&program) || program.starts_with("python"))
            }
        }
    }

    /// The launcher, the program and its arguments, as typed.
    pub fn typed(&self) -> String {
        Word::join(self.launcher.iter().chain(&self.words))
    }
}
