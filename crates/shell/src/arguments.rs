//! A command's words, sorted into subcommands, flags and operands as its program would sort them.

use std::ops::Range;

use smem_base::text::file_name;

use super::usage::{Flag, Role, Takes, Usage};
use super::word::is_name;

/// The endings by which Windows knows a program. A person leaves them out.
const ENDINGS: [&str; 4] = [".exe", ".cmd", ".bat", ".ps1"];
/// Of a program that we do not know, `-xvzf` is taken for four flags, and `-force` for one.
const LONGEST_CLUSTER: usize = "-xvzf".len();
/// The actions of `find` that run a command, up to `;` or `+`.
const FIND_ACTIONS: [&str; 4] = ["-exec", "-execdir", "-ok", "-okdir"];

/// A subcommand, an operand or a flag's value.
#[derive(Clone, Debug, PartialEq)]
pub struct Given {
    /// A subcommand has its usual name here.
    pub text: String,
    /// The word that says it, unless it is only implied.
    pub at: Option<usize>,
    pub role: Option<Role>,
    /// It follows a flag of which we do not know whether it takes a value.
    pub may_be_value: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct GivenFlag {
    /// Its usual spelling, which is the first in the data.
    pub name: String,
    pub value: Option<Given>,
    /// The word that says it, unless it is only implied.
    pub at: Option<usize>,
    /// Its letter, if it shares its word with other flags.
    pub letter: Option<char>,
    pub is_known: bool,
}

/// What a wrapper runs.
#[derive(Clone, Debug, PartialEq)]
pub enum Runs {
    Words(Range<usize>),
    /// The same after `python -m`, where the first word names a module.
    Module(Range<usize>),
    Line(String),
    /// A shell that reads its commands from its input.
    Input,
}

#[derive(Clone, Debug, Default)]
pub struct Arguments {
    /// As it was typed, without its folder and ending.
    pub program: String,
    /// The program's entry, and that of each subcommand. It is empty for a program that we do not know.
    pub usages: Vec<&'static Usage>,
    pub subcommands: Vec<Given>,
    pub flags: Vec<GivenFlag>,
    pub operands: Vec<Given>,
    /// The places of the words that set a variable for what it runs.
    pub variables: Vec<usize>,
    pub runs: Vec<Runs>,
    /// The place from which no word is a flag.
    pub flags_end: usize,
}

/// A program's name without its folder, and without an ending of Windows.
pub fn program_name(word: &str) -> String {
    let name = file_name(word);
    let lower = name.to_ascii_lowercase();
    ENDINGS.iter().find_map(|ending| lower.strip_suffix(ending)).unwrap_or(name).to_owned()
}

impl Given {
    pub fn implied(text: &str) -> Self {
        Self { text: text.to_owned(), at: None, role: None, may_be_value: false }
    }
}

impl Arguments {
    /// `words` start with the program.
    pub fn read(words: &[&str]) -> Self {
        let program = program_name(words.first().copied().unwrap_or_default());
        let usages = Vec::from_iter(Usage::of(&program));
        let arguments = Self { program, usages, flags_end: words.len(), ..Self::default() };
        let mut sorter = Sorter { arguments, words, at: 1, roles_used: 0, follows_unknown_flag: false };
        while sorter.at < words.len() {
            sorter.word();
        }
        sorter.finish()
    }

    /// The entry of the last subcommand, or else of the program.
    pub fn usage(&self) -> Option<&'static Usage> {
        self.usages.last().copied()
    }

    pub fn is_launcher(&self) -> bool {
        self.usage().is_some_and(|usage| usage.is_launcher)
    }

    /// The program's usual name.
    pub fn name(&self) -> &str {
        self.usages.first().map_or(&self.program, |usage| usage.names[0])
    }

    /// Whether the program and its subcommands are these, by their usual names.
    pub fn is(&self, command: &[&str]) -> bool {
        let subcommands = self.subcommands.iter().map(|one| one.text.as_str());
        [self.name()].into_iter().chain(subcommands).eq(command.iter().copied())
    }

    fn known_flag(&self, spelling: &str) -> Option<&'static Flag> {
        self.usages
            .iter()
            .rev()
            .flat_map(|usage| &usage.flags)
            .find(|flag| flag.spellings.contains(&spelling))
    }

    /// All the spellings that we know of a flag.
    pub fn spellings(&self, flag: &str) -> &'static [&'static str] {
        self.known_flag(flag).map_or(&[], |known| &known.spellings)
    }

    fn usual<'s>(&self, spelling: &'s str) -> &'s str {
        self.spellings(spelling).first().copied().unwrap_or(spelling)
    }

    /// The flag with any of its spellings, if it was given.
    pub fn flag(&self, spelling: &str) -> Option<&GivenFlag> {
        let name = self.usual(spelling);
        self.flags.iter().find(|flag| flag.name == name)
    }

    pub fn has_any(&self, spellings: &[&str]) -> bool {
        spellings.iter().any(|spelling| self.flag(spelling).is_some())
    }

    /// The flags' values and the operands that have a role.
    pub fn with_role(&self, role: Role) -> impl Iterator<Item = &Given> {
        let values = self.flags.iter().filter_map(|flag| flag.value.as_ref());
        values.chain(&self.operands).filter(move |given| given.role == Some(role))
    }

    /// The subcommands, and then the operands.
    pub fn positional(&self) -> impl Iterator<Item = &Given> {
        self.subcommands.iter().chain(&self.operands)
    }

    pub(crate) fn add_flag(&mut self, spelling: &str) {
        let name = self.usual(spelling).to_owned();
        self.flags.push(GivenFlag { name, value: None, at: None, letter: None, is_known: true });
    }

    fn edits_in_place(&self) -> bool {
        matches!(self.name(), "sed" | "perl") && self.has_any(&["-i"])
    }

    /// Whether it changes no file by itself.
    pub fn only_views(&self) -> bool {
        let writes =
            [Role::Changed, Role::Target].into_iter().any(|role| self.with_role(role).next().is_some());
        self.usage().is_some_and(|usage| usage.only_views) && !writes && !self.has_any(&["-delete"])
    }
}

struct Sorter<'w> {
    arguments: Arguments,
    words: &'w [&'w str],
    /// The next word.
    at: usize,
    /// How many of the roles for one operand each are filled.
    roles_used: usize,
    follows_unknown_flag: bool,
}

impl Sorter<'_> {
    fn roles(&self) -> &'static [Role] {
        let roles = self.arguments.usage().map_or(&[][..], |usage| &usage.operands);
        let has_script = self
            .arguments
            .flags
            .iter()
            .any(|flag| flag.value.as_ref().is_some_and(|value| value.role == Some(Role::Script)));
        let is_cancelled = has_script && matches!(roles.first(), Some(Role::Script | Role::Input));
        roles.get(self.roles_used.max(usize::from(is_cancelled))..).unwrap_or_default()
    }

    fn run(&mut self, runs: Runs) {
        self.arguments.runs.push(runs);
        self.arguments.flags_end = self.arguments.flags_end.min(self.at);
        self.at = self.words.len();
    }

    fn word(&mut self) {
        let word = self.words[self.at];
        let may_be_value = std::mem::take(&mut self.follows_unknown_flag);
        if self.roles().first() == Some(&Role::Rest) {
            self.arguments.flags_end = self.arguments.flags_end.min(self.at);
        }
        if word == "-" && self.arguments.name() == "env" {
            self.at += 1;
            return self.flag("-i", None, None);
        }
        if self.at >= self.arguments.flags_end || word.len() < 2 || !word.starts_with('-') {
            return self.operand(word, may_be_value);
        }
        self.at += 1;
        if word == "--" {
            self.arguments.flags_end = self.at;
            if self.roles().contains(&Role::AfterDashes) {
                self.run(Runs::Words(self.at..self.words.len()));
            }
        } else if self.arguments.name() == "find" && FIND_ACTIONS.contains(&word) {
            self.arguments.add_flag(word);
            let end = (self.at..self.words.len()).find(|at| [";", "+"].contains(&self.words[*at]));
            let end = end.unwrap_or(self.words.len());
            self.arguments.runs.push(Runs::Words(self.at..end));
            self.at = end + 1;
        } else {
            self.flags(word);
        }
    }

    fn flags(&mut self, word: &str) {
        let (whole, attached) =
            word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
        let has_word_flags = self.arguments.usages.iter().any(|usage| usage.has_word_flags);
        if has_word_flags
            && self.arguments.name() != "find"
            && whole.starts_with("--")
            && self.arguments.known_flag(whole).is_none()
        {
            return self.flag(&whole[1..], attached, None);
        }
        let may_be_word = self.arguments.usages.is_empty() && whole.len() > LONGEST_CLUSTER;
        let is_letters = !may_be_word && whole[1..].chars().all(|c| c.is_ascii_alphabetic());
        let is_cluster = !has_word_flags
            && !word.starts_with("--")
            && self.arguments.known_flag(whole).is_none()
            && (is_letters && attached.is_none()
                || word.get(..2).is_some_and(|first| self.arguments.known_flag(first).is_some()));
        if !is_cluster {
            return self.flag(whole, attached, None);
        }
        for (at, letter) in word.char_indices().skip(1) {
            let spelling = format!("-{letter}");
            let rest = &word[at + letter.len_utf8()..];
            if self.arguments.known_flag(&spelling).is_some_and(|flag| flag.takes != Takes::Nothing) {
                let attached = Some(rest).filter(|rest| !rest.is_empty());
                return self.flag(&spelling, attached, (at > 1).then_some(letter));
            }
            self.flag(&spelling, None, (word.len() > 2).then_some(letter));
        }
    }

    fn flag(&mut self, spelling: &str, attached: Option<&str>, letter: Option<char>) {
        let own = self.at - 1;
        let known = self.arguments.known_flag(spelling);
        let role = known.and_then(|flag| flag.role);
        let given = |text: &str, at| Given { at: Some(at), role, ..Given::implied(text) };
        let mut value = attached.map(|text| given(text, own));
        if value.is_none()
            && known.is_some_and(|flag| flag.takes == Takes::Value)
            && self.at < self.words.len()
        {
            value = Some(given(self.words[self.at], self.at));
            match role {
                Some(Role::Module) => self.run(Runs::Module(self.at..self.words.len())),
                Some(Role::Command) => self.run(Runs::Words(self.at..self.words.len())),
                _ => self.at += 1,
            }
        }
        if let Some(line) = value.as_ref().filter(|_| role == Some(Role::Line)) {
            self.arguments.runs.push(Runs::Line(line.text.clone()));
        }
        self.follows_unknown_flag = known.is_none() && value.is_none();
        let means = known.map_or(&[][..], |flag| &flag.means);
        let itself = [spelling];
        for meant in if means.is_empty() { &itself[..] } else { means } {
            let name = self.arguments.usual(meant).to_owned();
            let is_known = known.is_some();
            self.arguments.flags.push(GivenFlag {
                name,
                value: value.clone(),
                at: Some(own),
                letter,
                is_known,
            });
        }
    }

    fn enter(&mut self, name: &str, at: Option<usize>, may_be_value: bool) -> bool {
        let Some(usage) = self.arguments.usage().and_then(|usage| usage.subcommand(name)) else {
            return false;
        };
        self.arguments.usages.push(usage);
        self.arguments.subcommands.push(Given { at, may_be_value, ..Given::implied(usage.names[0]) });
        // A flag before the subcommand may be one of the subcommand's own.
        for place in 0..self.arguments.flags.len() {
            let flag = &self.arguments.flags[place];
            if !flag.is_known {
                self.arguments.flags[place].name = self.arguments.usual(&flag.name).to_owned();
            }
        }
        true
    }

    /// Takes a word as a subcommand, if it is one.
    fn subcommand(&mut self, word: &str, may_be_value: bool) -> bool {
        let Some(usage) = self.arguments.usage().filter(|_| self.at < self.arguments.flags_end) else {
            return false;
        };
        if !self.arguments.operands.iter().all(|operand| operand.may_be_value) {
            return false;
        }
        if let Some((_, words)) = usage.shorthands.iter().find(|(spellings, _)| spellings.contains(&word)) {
            for name in words {
                if !self.enter(name, Some(self.at), may_be_value) {
                    self.arguments.operands.push(Given { at: Some(self.at), ..Given::implied(name) });
                }
            }
            return true;
        }
        if self.enter(word, Some(self.at), may_be_value) {
            // What stood before it was some flag's value after all.
            self.arguments.operands.clear();
            return true;
        }
        if let Some(default) = usage.default.filter(|_| !may_be_value || self.at + 1 == self.words.len()) {
            self.enter(default, None, false);
        }
        false
    }

    fn operand(&mut self, word: &str, may_be_value: bool) {
        let is_toolchain = self.at == 1 && word.starts_with('+') && self.arguments.name() == "cargo";
        if is_toolchain || self.subcommand(word, may_be_value) {
            self.at += 1;
            return;
        }
        let mut roles = self.roles();
        if roles.first() == Some(&Role::Variables) {
            if word.split_once('=').is_some_and(|(name, _)| is_name(name)) {
                self.arguments.variables.push(self.at);
                self.at += 1;
                return;
            }
            roles = &roles[1..];
        }
        let is_shell_line =
            self.arguments.usage().is_some_and(|usage| usage.is_shell) && self.arguments.has_any(&["-c"]);
        match roles.first() {
            _ if is_shell_line => return self.run(Runs::Line(word.to_owned())),
            Some(Role::Command) => return self.run(Runs::Words(self.at..self.words.len())),
            Some(Role::Line) => return self.run(Runs::Line(self.words[self.at..].join(" "))),
            Some(Role::Operand | Role::Script | Role::Input) => self.roles_used += 1,
            _ => {}
        }
        let role = roles.first().copied().filter(|_| word != "-");
        self.arguments.operands.push(Given { text: word.to_owned(), at: Some(self.at), role, may_be_value });
        self.at += 1;
    }

    fn finish(mut self) -> Arguments {
        let usage = self.arguments.usage();
        let is_alone = self.arguments.operands.is_empty() && self.arguments.runs.is_empty();
        if let Some(bare) = usage.and_then(|usage| usage.bare).filter(|_| is_alone) {
            self.enter(bare, None, false);
        }
        let mut arguments = self.arguments;
        if is_alone && usage.is_some_and(|usage| usage.is_shell) {
            arguments.runs.push(Runs::Input);
        }
        // These only look a program up.
        if arguments.name() == "command" && arguments.has_any(&["-v", "-V"]) {
            arguments.runs.clear();
        }
        if arguments.edits_in_place() {
            // On macOS, `-i` is followed by the ending for a backup, which is most often empty.
            if arguments.operands.first().is_some_and(|first| first.text.is_empty()) {
                let role = arguments.operands.remove(0).role;
                arguments.operands.iter_mut().take(1).for_each(|next| next.role = role);
            }
            let files = arguments.operands.iter_mut().filter(|one| one.role == Some(Role::Inputs));
            files.for_each(|file| file.role = Some(Role::Changed));
        }
        arguments
    }
}
