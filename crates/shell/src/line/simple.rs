//! One simple command, and what its wrappers run.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;

use super::expand::{Argument, HOLE};
use super::state::{Flow, Shell, State};
use super::step::{Output, Step, folder_from};
use super::walk::{Context, Dialect, Walk};
use crate::arguments::{Arguments, Runs};
use crate::syntax::{Command, Node, Piece, Redirection, Spelling};
use crate::usage::Role;
use crate::word::is_name;

/// How many wrappers deep a command is followed.
const MAX_WRAPPERS: usize = 12;
/// The wrappers that are part of the shell, so that a `cd` behind one moves the shell itself.
const IN_SAME_SHELL: [&str; 4] = ["builtin", "command", "eval", "noglob"];

fn is_assignment(spelling: &Spelling) -> bool {
    let name = match spelling.pieces.first() {
        Some(Piece::Bare(text, _)) => text.split_once('=').map(|(name, _)| name.trim_end_matches('+')),
        _ => None,
    };
    name.is_some_and(is_name)
}

/// The variable that `NAME=value` sets.
pub(super) fn name_in(assignment: &str) -> &str {
    assignment.split(['=', '+']).next().unwrap_or_default()
}

fn parameters(words: &[Argument]) -> Option<Rc<[String]>> {
    Some(words.iter().map(Argument::one_match).collect())
}

/// Does what `NAME=value` does.
pub(super) fn assign(variables: &mut BTreeMap<String, String>, assignment: &str) {
    let Some((name, value)) = assignment.split_once('=') else { return };
    match name.strip_suffix('+') {
        Some(name) => variables.entry(name.to_owned()).or_insert(HOLE.into()).push_str(value),
        None => _ = variables.insert(name.to_owned(), value.to_owned()),
    }
}

impl Walk<'_> {
    /// The context of a command that has these redirections.
    pub(super) fn redirected(&mut self, redirections: &[Redirection], state: &mut State) -> Context {
        let mut context = self.context.clone();
        for redirection in redirections {
            context.may_fail |= redirection.silences();
            if let Some(document) = redirection.document.get() {
                context.input = Some(self.text(document, state));
            } else if redirection.operator == "<<<" {
                context.input = Some(self.text(&redirection.target.pieces, state) + "\n");
            } else if redirection.operator == "<" {
                self.expand(&redirection.target, state);
                (context.input, context.fed_by) = (None, None);
            } else if redirection.writes_a_file() {
                let appends = redirection.operator.ends_with(">>");
                let files = self.expand(&redirection.target, state);
                context.outputs.extend(files.into_iter().map(|file| Output { file, appends }));
            }
        }
        context
    }

    pub(super) fn command(&mut self, Command { words, redirections }: &Command, mut state: State) -> Flow {
        let first_step = self.line.steps.len();
        let start = words.first().and_then(|first| Some(first.word.span.as_ref()?.start));
        let (assignments, words) =
            words.split_at(words.iter().take_while(|word| is_assignment(word)).count());
        let declares =
            words.first().is_some_and(|first| super::builtins::DECLARATIONS.contains(&&*first.word.text));
        let mut arguments = Vec::new();
        for word in words {
            let has_braces =
                || self.context.dialect == Dialect::Bash && Piece::bare_text(&word.pieces).contains('{');
            match declares && is_assignment(word) && !has_braces() {
                true => arguments.push(Argument::of(self.text(&word.pieces, &mut state))),
                false => arguments.extend(self.expand(word, &mut state)),
            }
        }
        let first_target = redirections.first().and_then(|first| first.target.word.span.as_ref());
        let starts_with_redirection = first_target.is_some_and(|target| Some(target.start) < start);
        let context = Context {
            start,
            starts_with_redirection,
            is_wrapped: false,
            ..self.redirected(redirections, &mut state)
        };
        let outer = state.shell.clone();
        let names = Vec::from_iter(assignments.iter().map(|one| name_in(&one.word.text).to_owned()));
        for assignment in assignments {
            let text = self.text(&assignment.pieces, &mut state);
            assign(&mut state.shell.variables, &text);
        }
        if arguments.is_empty() && context.outputs.is_empty() {
            return if self.line.steps.len() > first_step { Flow::open(state) } else { Flow::passes(state) };
        }
        let for_one_command = if arguments.is_empty() { &[][..] } else { &names };
        state.shell.exported.extend(for_one_command.iter().cloned());
        let flow = self.with(|own| *own = context, |walk| walk.start(arguments, state));
        flow.with_shell(|shell| {
            for name in for_one_command {
                shell.variables.remove(name);
                shell.variables.extend(outer.variables.get(name).map(|value| (name.clone(), value.clone())));
                shell.exported.retain(|other| other != name || outer.exported.contains(name));
            }
        })
    }

    fn call(&mut self, body: &Node, words: &[Argument], mut state: State) -> Flow {
        let outer = std::mem::replace(&mut state.shell.parameters, parameters(words));
        let first = self.line.steps.len();
        let (flow, returns) = self.catching(|walk| walk.node(body, state));
        let flow = returns.into_iter().fold(flow, |flow, jump| flow.either(&Flow::open(jump.state)));
        let is_local = |step: &&Step| ["local", "declare", "typeset"].contains(&step.arguments.name());
        let locals =
            self.line.steps[first..].iter().filter(is_local).flat_map(|step| &step.arguments.operands);
        flow.with_shell(|shell| {
            shell.parameters.clone_from(&outer);
            locals.clone().for_each(|local| shell.forget(name_in(&local.text)));
        })
    }

    fn step(&self, words: Vec<Argument>, state: &State) -> Step {
        let Context { start, wrapper, fed_by, may_fail, is_conditional, dialect, .. } = self.context;
        let arguments = Arguments::read(&Vec::from_iter(words.iter().map(|word| word.text.as_str())));
        let folder = state.shell.folder.clone();
        // Unlike the shell, a program takes `..` from where a link leads.
        let moved = |folder: Option<PathBuf>, to: &crate::Given| {
            let folder =
                folder.map(|path| if to.text.starts_with("..") { self.disk.real(&path) } else { path });
            match to.at.and_then(|at| words[at].glob.as_ref()) {
                Some(glob) => self.disk.matches(&folder?, glob).filter(|found| found.len() == 1)?.pop(),
                None => folder_from(folder.as_deref(), &to.text),
            }
        };
        let mut step = Step {
            works_in: arguments.with_role(Role::Folder).fold(folder.clone(), moved),
            words,
            arguments,
            start,
            starts_with_redirection: self.context.starts_with_redirection,
            wrapper,
            fed_by,
            variables: state.shell.variables.clone(),
            exported: state.shell.exported.clone(),
            folder,
            outputs: self.context.outputs.clone(),
            input: self.context.input.clone(),
            statuses: state.statuses.clone(),
            may_fail,
            is_conditional,
            has_own_path: state.shell.has_own_path || state.shell.variables.contains_key("PATH"),
            has_changed_disk: state.has_changed_disk || state.is_unreached,
            is_in_zsh: dialect == Dialect::Zsh && !state.shell.has_own_options,
            switches: state.switches.clone(),
        };
        if step.arguments.name() == "git" {
            super::git::complete(&mut step, self.disk);
        }
        step
    }

    fn start(&mut self, words: Vec<Argument>, state: State) -> Flow {
        // A wrapper starts a program, and never a function.
        let is_wrapped = self.context.is_wrapped;
        if let Some(body) =
            words.first().and_then(|name| self.functions.get(&name.text)).filter(|_| !is_wrapped).cloned()
        {
            let called = self.call(&body, &words[1..], state.clone());
            if state.shell.sure_functions.contains(&words[0].text) {
                return called;
            }
            return called.either(&self.program(words, state));
        }
        self.program(words, state)
    }

    fn program(&mut self, words: Vec<Argument>, mut state: State) -> Flow {
        let step = self.step(words, &state);
        if self.line.wrappers(&step).count() > MAX_WRAPPERS {
            self.line.is_parsed = false;
            return Flow::open(state);
        }
        let place = self.line.steps.len();
        self.line.steps.push(step.clone());
        state.has_changed_disk |= !step.outputs.is_empty();
        let mut flow = match self.builtin(&step, state.clone()) {
            Some(flow) => flow,
            None if !step.arguments.runs.is_empty() => self.wrapped(&step, place, state),
            None => {
                state.has_changed_disk |= !step.arguments.only_views();
                super::git::effect(&step, state, self.disk)
            }
        };
        flow.passed.statuses.add(place);
        flow
    }

    /// Follows all that a wrapper runs.
    fn wrapped(&mut self, step: &Step, place: usize, mut state: State) -> Flow {
        let name = step.arguments.name();
        let only_starts_programs = name == "command" && self.context.dialect == Dialect::Zsh;
        if IN_SAME_SHELL.contains(&name) && !only_starts_programs {
            return self.run(step, place, &step.arguments.runs[0], state);
        }
        let mut flow = Flow::open(state.clone());
        for runs in &step.arguments.runs {
            flow = self.apart(state, |walk, mut state| {
                state.shell = Shell {
                    folder: step
                        .works_in
                        .clone()
                        .filter(|_| !step.arguments.has_any(&["-execdir", "-okdir"])),
                    variables: inherited(step, &state.shell),
                    has_own_path: step.has_own_path || step.arguments.is_launcher(),
                    exits_at_failure: step.arguments.usage().is_some_and(|usage| usage.is_shell)
                        && step.arguments.has_any(&["-e"]),
                    ..Shell::default()
                };
                state.shell.exported = state.shell.variables.keys().cloned().collect();
                walk.functions.clear();
                walk.run(step, place, runs, state)
            });
            if only_starts_programs {
                flow = Flow { failed: flow.clone().anyway(), ..flow };
            }
            state = flow.clone().anyway();
        }
        match name {
            "exec" => {
                self.exits.push(flow);
                Flow::leaves(&state)
            }
            // They may run their command any number of times, and `find` does not even pass its status on.
            "find" | "xargs" => Flow::open(state),
            _ => flow,
        }
    }

    fn run(&mut self, step: &Step, place: usize, runs: &Runs, mut state: State) -> Flow {
        let name = step.arguments.name();
        let text = match runs {
            Runs::Words(range) | Runs::Module(range) => {
                let words = inner_words(step, &step.words[range.clone()]);
                let own = |context: &mut Context| {
                    (context.wrapper, context.is_wrapped) = (Some(place), name != "noglob");
                    context.is_conditional |= matches!(name, "find" | "xargs");
                    context.input.take_if(|_| name == "xargs");
                };
                return self.with(own, |walk| walk.start(words, state));
            }
            Runs::Line(text) => text.clone(),
            Runs::Input if step.input.is_none() && step.fed_by.is_none() => return Flow::open(state),
            Runs::Input => step.input.clone().unwrap_or(HOLE.into()),
        };
        if name != "eval" {
            state.shell.parameters =
                parameters(step.words.get(step.arguments.flags_end + 2..).unwrap_or_default());
        }
        let own = |context: &mut Context| {
            (context.wrapper, context.is_inner) = (Some(place), true);
            if *runs == Runs::Input {
                (context.input, context.fed_by) = (None, None);
            }
            if name != "eval" {
                context.dialect = Dialect::of(name);
                context.is_tested = false;
            }
        };
        self.with(own, |walk| walk.source(&text, state))
    }
}

/// The variables that a wrapper's command gets. One that the line has not exported may have been exported before.
fn inherited(wrapper: &Step, shell: &Shell) -> BTreeMap<String, String> {
    let arguments = &wrapper.arguments;
    let mut variables = shell.variables.clone();
    for (_, value) in variables.iter_mut().filter(|(name, _)| !shell.exported.contains(*name)) {
        *value = HOLE.into();
    }
    if arguments.name() == "env" {
        let unset =
            arguments.flags.iter().filter(|flag| flag.name == "-u").filter_map(|flag| flag.value.as_ref());
        unset.for_each(|name| _ = variables.remove(&name.text));
        if arguments.has_any(&["-i"]) {
            variables.clear();
        }
    }
    arguments.variables.iter().for_each(|at| assign(&mut variables, &wrapper.words[*at].text));
    variables
}

/// The words of the command that a wrapper runs, with those that `find` and `xargs` fill in.
fn inner_words(wrapper: &Step, words: &[Argument]) -> Vec<Argument> {
    let arguments = &wrapper.arguments;
    let (marker, value) = match arguments.name() {
        "find" => match &arguments.operands[..] {
            _ if arguments.has_any(&["-execdir", "-okdir"]) => ("{}", format!("./{HOLE}")),
            [first, second, ..]
                if second.at == first.at.map(|at| at + 1) && !["(", "!"].contains(&&*second.text) =>
            {
                ("{}", format!("./{HOLE}"))
            }
            starts => (
                "{}",
                format!("{}/{HOLE}", starts.first().map_or(".", |start| start.text.trim_end_matches('/'))),
            ),
        },
        "xargs" => {
            let plain = wrapper
                .input
                .as_deref()
                .filter(|text| !text.contains(['\'', '"', '\\']) && arguments.flags.is_empty());
            let Some(replace) = arguments.flag("-I").or(arguments.flag("-i")) else {
                let read = plain.unwrap_or("\0").split_whitespace();
                let read = read.map(|text| Argument { is_operand: true, ..Argument::of(text) });
                return words.iter().cloned().chain(read).collect();
            };
            (replace.value.as_ref().map_or("{}", |marker| &marker.text), HOLE.into())
        }
        // The shell has looked for a glob's files in its own folder.
        _ if wrapper.works_in != wrapper.folder => {
            let found = |word: &Argument| match word.glob {
                Some(_) => Argument { is_operand: true, ..Argument::of(HOLE) },
                None => word.clone(),
            };
            return words.iter().map(found).collect();
        }
        _ => return words.to_vec(),
    };
    let filled = |word: &Argument| match word.text.contains(marker) {
        true => Argument { is_operand: true, ..Argument::of(word.text.replace(marker, &value)) },
        false => word.clone(),
    };
    words.iter().map(filled).collect()
}
