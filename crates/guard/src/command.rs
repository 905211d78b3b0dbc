//! Whether a step is the command that a shape names. Both are sorted by the same data, so any spelling of one
//! meets any spelling of the other.

use smem_base::files::fits_glob;
use smem_shell::{
    Answer, Arguments, Given, GivenFlag, HOLE, Line, Role, Runs, Step, Usage, is_name, program_name,
};

use super::message;
use super::operands::{Tree, script_of};
use super::spec::{Edit, Shape};
use super::text::{count, may_be};

/// A shape's command, as its program would read it.
pub(super) struct Wanted<'s> {
    words: Vec<&'s str>,
    pub arguments: Arguments,
    /// How many of the words have to come first, and in their order.
    leading: usize,
    variables: Vec<&'s str>,
    /// With none, paths are compared only as text.
    tree: Option<Tree<'s>>,
}

/// Whether a word of a shape is a variable with its value, such as `HUSKY=0`.
pub(super) fn is_variable(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, _)| is_name(name) && !name.contains(char::is_lowercase))
}

/// The flags with which a call only tells what it would do.
pub(super) fn idle_flags(arguments: &Arguments) -> impl Iterator<Item = &'static str> {
    let is_on = |flag: &GivenFlag| {
        let is_off =
            |value: &Given| ["false", "none", "no", "0"].contains(&&*value.text) || value.text.contains(HOLE);
        !flag.value.as_ref().is_some_and(is_off)
    };
    // `npm run` runs its script all the same, and keeps the flag from it.
    let runs_script =
        arguments.name() == "npm" && arguments.subcommands.first().is_some_and(|first| first.text == "run");
    let is_cancelled = runs_script || arguments.has_any(&["--no-dry-run"]);
    ["--help", "--dry-run"]
        .into_iter()
        .filter(move |name| arguments.flag(name).is_some_and(is_on) && (*name == "--help" || !is_cancelled))
}

/// Whether a text is `wanted`, has it in a list, or fits it as a glob.
fn is_value(text: &str, wanted: &str) -> Answer {
    let bare = |name| str::trim_end_matches(str::trim_start_matches(name, "./"), '/');
    let is_item = |item| !bare(wanted).is_empty() && bare(item) == bare(wanted);
    let is_glob = wanted.contains('*') && wanted != "*";
    match () {
        _ if text == wanted || !text.contains(' ') && text.split(',').any(is_item) => Answer::Yes,
        _ if is_glob && (fits_glob(wanted, text) || fits_glob(&format!("{wanted}/**"), text)) => Answer::Yes,
        _ if may_be(text, wanted) => Answer::Unknown,
        _ => Answer::No,
    }
}

fn has_flag(step: &Step, wanted: &GivenFlag) -> Answer {
    let has_value = |flag: &GivenFlag| match (&wanted.value, &flag.value) {
        (None, _) => Answer::Yes,
        (Some(wanted), Some(value)) => is_value(&value.text, &wanted.text),
        (Some(wanted), None) => {
            let next = flag.at.and_then(|at| step.words.get(at + 1)).filter(|_| !flag.is_known);
            next.map_or(Answer::No, |next| is_value(&next.text, &wanted.text))
        }
    };
    let is_it = |flag: &GivenFlag| match () {
        _ if flag.value.as_ref().is_some_and(|value| value.text == "false") && wanted.value.is_none() => {
            Answer::No
        }
        _ if flag.name == wanted.name || step.arguments.spellings(&flag.name).contains(&&*wanted.name) => {
            has_value(flag)
        }
        _ => Answer::No,
    };
    let is_value_of_flag = |at: usize| {
        step.arguments.flags.iter().any(|flag| flag.value.as_ref().is_some_and(|value| value.at == Some(at)))
    };
    let may_hide =
        (1..step.arguments.flags_end).any(|at| step.words[at].may_be_flag() && !is_value_of_flag(at));
    Answer::any(step.arguments.flags.iter().map(is_it).chain(may_hide.then_some(Answer::Unknown)))
}

/// `skipped` subcommands and operands have been matched in their order.
fn has_operand(step: &Step, wanted: &str, skipped: usize) -> Answer {
    let arguments = &step.arguments;
    let of_given = |given: &Given| {
        let is_typed_so = given.at.is_some_and(|at| step.words[at].typed.text == wanted);
        // A push may write to every branch whose name fits a glob.
        let is_covered = given.role == Some(Role::Target)
            && given.text.contains('*')
            && fits_glob(&given.text.replace('*', "**"), wanted);
        if is_typed_so || is_covered { Answer::Yes } else { is_value(&given.text, wanted) }
    };
    // A rule may name a flag's value without its flag. A value that is not known is taken for what its flag says.
    let values = arguments
        .flags
        .iter()
        .filter_map(|flag| flag.value.as_ref())
        .filter(|value| value.role.is_none() && !value.text.contains(HOLE));
    Answer::any(arguments.positional().skip(skipped).chain(values).map(of_given))
}

fn has_variable(step: &Step, wanted: &str) -> Answer {
    match wanted.split_once('=') {
        Some((name, wanted)) => step.variables.get(name).map_or(Answer::No, |value| is_value(value, wanted)),
        None => step.variables.contains_key(wanted).into(),
    }
}

impl<'s> Wanted<'s> {
    pub fn of(shape: &'s Shape) -> Self {
        let (variables, with): (Vec<_>, Vec<_>) =
            shape.with.iter().map(String::as_str).partition(|word| is_variable(word));
        let words = shape.command.iter().map(String::as_str).chain(with).collect();
        Self { variables, ..Self::new(words, shape.command.len()) }
    }

    fn new(words: Vec<&'s str>, leading: usize) -> Self {
        let mut arguments = Arguments::read(&words);
        // A program on its own stands for all that it does, and not for what it does when it is given nothing.
        if words.len() == 1 {
            arguments.subcommands.clear();
            arguments.runs.clear();
        }
        Self { arguments, words, leading, variables: Vec::new(), tree: None }
    }

    pub fn within(self, tree: Tree<'s>) -> Self {
        Self { tree: Some(tree), ..self }
    }

    /// The step as one that starts this command's script directly, if it hands that to a shell or an interpreter.
    pub fn through_interpreter(&self, step: &Step) -> Option<Step> {
        let may_be_script = self.words[0].contains(['/', '.']) && !self.is_program(step);
        may_be_script.then(|| script_of(step))?.filter(|script| self.is_program(script))
    }

    fn has_path(&self, step: &Step, operand: &Given) -> bool {
        self.tree.is_some_and(|tree| {
            tree.path_of(&self.arguments, operand).is_some_and(|path| {
                step.arguments.operands.iter().any(|given| tree.meets(step, given, &path))
            })
        })
    }

    /// Whether a step does nothing, by a flag that the rule does not name.
    fn is_idle(&self, step: &Step) -> bool {
        idle_flags(&step.arguments).any(|flag| self.arguments.flag(flag).is_none())
    }

    /// The flags that some more words stand for after this command.
    pub fn flags_in(&self, words: &[&str]) -> Vec<GivenFlag> {
        let own = self.words.iter().take(self.leading.max(1)).take_while(|word| !word.starts_with('-'));
        let all: Vec<_> = own.chain(words).copied().collect();
        Arguments::read(&all).flags
    }

    /// The usual name of the subcommand or operand that one of its words says.
    pub fn meaning_of(&self, word: &'s str) -> &str {
        let given = self
            .arguments
            .positional()
            .filter(|given| given.at.is_some_and(|at| self.words[at] == word))
            .last();
        given.map_or(word, |given| &given.text)
    }

    /// The subcommands and operands that have to come first.
    fn start(&self) -> Vec<&str> {
        let is_leading =
            |given: &&Given| given.role != Some(Role::Goals) && given.at.is_some_and(|at| at < self.leading);
        let operands = self.arguments.operands.iter().take_while(is_leading);
        self.arguments.subcommands.iter().chain(operands).map(|given| &*given.text).collect()
    }

    /// The last of a step's words that say which command it is.
    pub fn last_of_start(&self, step: &Step) -> usize {
        step.arguments.positional().take(self.start().len()).filter_map(|given| given.at).last().unwrap_or(0)
    }

    /// A rule about a program alone may be about its very name, as for `python` and `python3`.
    fn is_program(&self, step: &Step) -> bool {
        let Some(typed) = step.words.first().map(|word| &word.text) else { return false };
        match self.words[0].trim_start_matches("./") {
            path if path.contains('/') => {
                typed.trim_start_matches("./") == path
                    || typed.ends_with(&format!("/{path}"))
                    || self.tree.is_some_and(|tree| tree.is_program(step, path))
            }
            _ if self.words.len() == 1 => step.arguments.program == self.arguments.program,
            _ => step.arguments.name() == self.arguments.name(),
        }
    }

    fn starts_alike(&self, step: &Step) -> Answer {
        let wanted = self.start();
        let given: Vec<_> = step.arguments.positional().collect();
        let from = |skipped: usize| {
            let pair = |(at, wanted): (usize, &&str)| {
                given.get(skipped + at).map_or(Answer::No, |given| is_value(&given.text, wanted))
            };
            Answer::all(wanted.iter().enumerate().map(pair))
        };
        let doubtful = given.iter().take_while(|given| given.may_be_value && given.at.is_some()).count();
        let doubtful = if step.arguments.subcommands.is_empty() { doubtful } else { 0 };
        // An unknown word may be several.
        let is_open = given.iter().take(wanted.len()).any(|given| given.text == HOLE.to_string());
        let otherwise = Answer::any((1..=doubtful).map(from)).max(is_open.into()).min(Answer::Unknown);
        from(0).max(otherwise)
    }

    fn fits(&self, line: &Line, place: usize, step: &Step) -> Answer {
        if !self.is_program(step) {
            return Answer::No;
        }
        let start = self.start().len();
        let skipped = if self.starts_alike(step) == Answer::Yes { start } else { 0 };
        let is_module =
            |flag: &&GivenFlag| flag.value.as_ref().is_some_and(|value| value.role == Some(Role::Module));
        let flags =
            self.arguments.flags.iter().filter(|flag| !is_module(flag)).map(|flag| has_flag(step, flag));
        let operands = self
            .arguments
            .positional()
            .skip(start)
            .map(|given| has_operand(step, &given.text, skipped).max(self.has_path(step, given).into()));
        let variables = self.variables.iter().map(|variable| has_variable(step, variable));
        let inner = self.arguments.runs.iter().map(|runs| match runs {
            Runs::Words(range) | Runs::Module(range) if !range.is_empty() => {
                let inner =
                    Self::new(self.words[range.clone()].to_vec(), self.leading.saturating_sub(range.start));
                let inner = Self { tree: self.tree, ..inner };
                let is_same_wrapper = step.arguments.subcommands.len() == self.arguments.subcommands.len();
                let run = (place + 1..line.steps.len())
                    .filter(|at| is_same_wrapper && line.steps[*at].wrapper == Some(place));
                let run = run.filter(|at| !inner.is_idle(&line.steps[*at]));
                Answer::any(run.map(|at| inner.fits(line, at, &line.steps[at])))
            }
            _ => Answer::Yes,
        });
        Answer::all(
            [self.starts_alike(step)].into_iter().chain(flags).chain(operands).chain(variables).chain(inner),
        )
    }

    /// Whether a step has a flag, an operand or a variable.
    pub fn has(&self, step: &Step, word: &str) -> Answer {
        if !word.starts_with('-') {
            let is_later_word =
                step.words.iter().skip(step.arguments.flags_end).any(|later| later.text == word);
            return has_operand(step, word, 0).max(has_variable(step, word)).max(is_later_word.into());
        }
        // A flag of the inner command counts only if the rule is about that command too.
        let names_inner = self
            .arguments
            .runs
            .iter()
            .any(|runs| matches!(runs, Runs::Words(range) | Runs::Module(range) if !range.is_empty()));
        let is_wrappers = word.starts_with("--") && !step.arguments.spellings(word).is_empty();
        let is_later_word = names_inner && !is_wrappers && step.words.iter().any(|later| later.text == word);
        let flags = self.flags_in(&[word]);
        Answer::all(flags.iter().map(|flag| has_flag(step, flag)))
            .min((!flags.is_empty()).into())
            .max(is_later_word.into())
    }
}

impl Shape {
    /// The other name of its program that its rewrite puts in, as `pip3` for `pip`.
    fn other_name(&self) -> Option<&str> {
        let names = &Usage::of(&program_name(self.command.first()?))?.names;
        self.edits.iter().find_map(|edit| match edit {
            Edit::Swap { from, to } if *from == self.command[0] && names.contains(&&**to) => Some(&**to),
            _ => None,
        })
    }

    fn has_texts(&self, wanted: &Wanted, line: &Line, place: usize, step: &Step) -> Answer {
        if self.text.is_empty() && self.without_text.is_empty() {
            return Answer::Yes;
        }
        let all = message::texts(line, place, step, wanted.tree.map(|tree| tree.world));
        let holds = |wanted: &str| match all.iter().any(|text| count(wanted, self.regex, text) > 0) {
            false if all.iter().any(|text| text.contains(HOLE)) => Answer::Unknown,
            found => found.into(),
        };
        let with = (!self.text.is_empty()).then(|| holds(&self.text));
        let without = (!self.without_text.is_empty()).then(|| !holds(&self.without_text));
        Answer::all(with.into_iter().chain(without))
    }

    /// Whether the step at a place is this command.
    pub(super) fn is_command(&self, wanted: &Wanted, line: &Line, place: usize) -> Answer {
        let script = wanted.through_interpreter(&line.steps[place]);
        let step = script.as_ref().unwrap_or(&line.steps[place]);
        let fits = wanted.fits(line, place, step);
        // A program that the shell cannot find fails with `--help` too.
        if fits == Answer::No || !self.bare && wanted.is_idle(step) {
            return Answer::No;
        }
        let is_module = line.wrappers(step).next().is_some_and(Step::starts_module);
        let is_bare = !step.has_own_path && !is_module && step.words[0].text == self.command[0];
        let is_spelt_right =
            self.other_name().is_some_and(|name| is_module || step.arguments.program == name);
        let operands = step.arguments.positional().count().saturating_sub(wanted.start().len());
        if self.bare && !is_bare
            || is_spelt_right
            || self.unless_handled && step.may_fail
            || operands < self.operands
        {
            return Answer::No;
        }
        let lacks = self.without.iter().map(|word| !wanted.has(step, word));
        Answer::all([fits, self.has_texts(wanted, line, place, step)].into_iter().chain(lacks))
    }
}
