//! Following a line through its lists, pipelines, branches and loops.

use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;

use super::disk::Disk;
use super::expand::{Argument, HOLE};
use super::state::{Flow, Jump, Shell, State, Statuses};
use super::step::{Output, Step};
use crate::syntax::{self, Joint, MAX_WORDS, Node, Piece, Redirection, Spelling};

/// A line past one of these limits counts as unparsed. Loops and functions can make a short line long.
const MAX_NODES: usize = 4000;
const MAX_NESTING: usize = 64;
/// A loop over more words than this is followed once, for a word that is unknown.
const MAX_ROUNDS: usize = 40;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Dialect {
    #[default]
    Bash,
    Zsh,
    /// Only as far as it looks like the others: commands, quotes, `;`, `|` and `&&`.
    PowerShell,
}

impl Dialect {
    pub fn of(shell: &str) -> Self {
        match shell {
            "zsh" => Self::Zsh,
            "powershell" | "pwsh" => Self::PowerShell,
            _ => Self::Bash,
        }
    }
}

#[derive(Debug, Default)]
pub struct Line {
    /// In the order in which they start. A wrapper comes before what it runs.
    pub steps: Vec<Step>,
    /// If not, it may do anything besides its steps.
    pub is_parsed: bool,
    /// What has passed if the line's status is 0.
    pub if_passed: Statuses,
    pub if_failed: Statuses,
}

impl Line {
    pub fn read(text: &str, folder: &Path, dialect: Dialect, disk: &dyn Disk) -> Self {
        let mut walk = Walk {
            disk,
            line: Line { is_parsed: true, ..Line::default() },
            context: Context { dialect, ..Context::default() },
            functions: HashMap::new(),
            exits: Vec::new(),
            jumps: Vec::new(),
            words_left: MAX_WORDS,
            nodes_left: MAX_NODES,
        };
        let shell = Shell { folder: Some(folder.to_owned()), ..Shell::default() };
        let flow = walk.apart(State { shell, ..State::default() }, |walk, state| walk.source(text, state));
        let statuses = |state: State| if state.is_unreached { Statuses::default() } else { state.statuses };
        Self { if_passed: statuses(flow.passed), if_failed: statuses(flow.failed), ..walk.line }
    }

    /// The steps that start the one at a place, the nearest first.
    pub fn wrappers(&self, step: &Step) -> impl Iterator<Item = &Step> {
        let of = |step: &Step| step.wrapper.map(|at| &self.steps[at]);
        std::iter::successors(of(step), move |step| of(step))
    }
}

/// What a command gets from the constructs around it.
#[derive(Clone, Default)]
pub(super) struct Context {
    pub dialect: Dialect,
    /// It stands in the text for an inner shell, and not in the line itself.
    pub is_inner: bool,
    pub start: Option<usize>,
    pub starts_with_redirection: bool,
    pub wrapper: Option<usize>,
    /// Its words come straight from that wrapper, and no shell has read them.
    pub is_wrapped: bool,
    pub fed_by: Option<usize>,
    pub input: Option<String>,
    pub outputs: Vec<Output>,
    pub may_fail: bool,
    /// Its status is tested, so `set -e` does not act on it.
    pub is_tested: bool,
    pub is_conditional: bool,
    pub nesting: usize,
}

pub(super) struct Walk<'d> {
    pub disk: &'d dyn Disk,
    pub line: Line,
    pub context: Context,
    pub functions: HashMap<String, Rc<Node>>,
    /// The ways in which the present shell has ended early.
    pub exits: Vec<Flow>,
    /// Those whose loop or function has not ended yet.
    pub jumps: Vec<Jump>,
    words_left: usize,
    nodes_left: usize,
}

/// PowerShell's text with the same length, in the form that the grammar knows.
fn as_posix(text: &str) -> String {
    let text = text.replace('\\', "/").replace("`\n", "\\\n");
    let calls = text
        .match_indices("& ")
        .filter(|(at, _)| text[..*at].trim_end_matches(' ').chars().last().is_none_or(|c| ";\n".contains(c)));
    let mut plain = text.clone();
    calls.for_each(|(at, _)| plain.replace_range(at..=at, " "));
    plain
}

/// Whether PowerShell's text has a bracket outside of quotes, in which any command may stand.
fn has_block(text: &str) -> bool {
    let mut quote = None;
    for c in text.chars() {
        match (quote, c) {
            (None, '{' | '(') => return true,
            (None, '"' | '\'') => quote = Some(c),
            _ if quote == Some(c) => quote = None,
            _ => {}
        }
    }
    false
}

impl Walk<'_> {
    pub(super) fn with<T>(
        &mut self,
        change: impl FnOnce(&mut Context),
        walk: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = self.context.clone();
        change(&mut self.context);
        let result = walk(self);
        self.context = outer;
        result
    }

    /// Reads and follows some text.
    pub(super) fn source(&mut self, text: &str, state: State) -> Flow {
        let syntax = match self.context.dialect {
            Dialect::PowerShell => {
                self.line.is_parsed &= !has_block(text);
                syntax::read(&as_posix(text), &mut self.words_left)
            }
            _ => syntax::read(text, &mut self.words_left),
        };
        if syntax.is_faulty {
            self.line.is_parsed = false;
            return Flow::open(state);
        }
        self.list(&syntax.nodes, state)
    }

    /// Follows something in a subshell.
    pub(super) fn apart(&mut self, state: State, walk: impl FnOnce(&mut Self, State) -> Flow) -> Flow {
        let outer = state.shell.clone();
        let outer_exits = std::mem::take(&mut self.exits);
        let outer_functions = self.functions.clone();
        let (flow, jumps) = self.catching(|own| walk(own, state));
        let flow = jumps.into_iter().fold(flow, |flow, jump| flow.either(&Flow::open(jump.state)));
        self.functions = outer_functions;
        let exits = std::mem::replace(&mut self.exits, outer_exits);
        exits.iter().fold(flow, Flow::either).back_in(&outer)
    }

    /// Follows a substitution, and returns what it prints if that is known.
    pub(super) fn output(&mut self, nodes: &[Node], state: &mut State) -> Option<String> {
        let own = |context: &mut Context| {
            (context.fed_by, context.input, context.wrapper) = (None, None, None);
            context.outputs.clear();
        };
        let first = self.line.steps.len();
        let inside = |walk: &mut Self, mut state: State| {
            state.shell.exits_at_failure &= walk.context.dialect == Dialect::Zsh;
            walk.list(nodes, state)
        };
        *state = self.with(own, |walk| walk.apart(state.clone(), inside)).anyway();
        let [node] = nodes else { return None };
        self.printed_by(node, first)
    }

    /// What a command prints that has just been followed, and whose steps begin at `first`.
    fn printed_by(&self, node: &Node, first: usize) -> Option<String> {
        let Node::Command(command) = node else { return None };
        let start = command.words.first()?.word.span.as_ref()?.start;
        // The last step of a function or of an inner shell prints only a part.
        let step = self.line.steps[first..].last().filter(|step| step.start == Some(start))?;
        self.printed(step).filter(|_| !command.redirections.iter().any(Redirection::diverts))
    }

    fn list(&mut self, nodes: &[Node], state: State) -> Flow {
        let mut flow = Flow::passes(state);
        for node in nodes {
            flow = self.node(node, flow.anyway());
            // A group or a loop can have failed only at a command that `set -e` lets pass.
            let is_exempt = self.context.is_tested
                || !matches!(node, Node::Command(_) | Node::Subshell(_) | Node::Pipeline(_) | Node::Test(_));
            if flow.failed.shell.exits_at_failure && !is_exempt {
                self.exits.push(Flow::fails(flow.failed));
                flow = Flow::passes(flow.passed);
            }
        }
        flow
    }

    pub(super) fn node(&mut self, node: &Node, state: State) -> Flow {
        if self.nodes_left == 0 || self.context.nesting > MAX_NESTING {
            self.nodes_left = 0;
            self.line.is_parsed = false;
            return Flow::open(state);
        }
        self.nodes_left -= 1;
        self.context.nesting += 1;
        let flow = self.within_limits(node, state);
        self.context.nesting -= 1;
        flow
    }

    fn within_limits(&mut self, node: &Node, mut state: State) -> Flow {
        match node {
            Node::Command(command) => self.command(command, state),
            Node::Group(nodes) => self.list(nodes, state),
            Node::Subshell(nodes) => self.apart(state, |walk, state| walk.list(nodes, state)),
            Node::Pipeline(stages) => self.pipeline(stages, state),
            Node::Chain(first, others) => self.chain(first, others, state),
            Node::Not(node) => self.tested(|walk| walk.node(node, state)).reversed(),
            Node::Background(node) => {
                Flow::passes(self.apart(state, |walk, state| walk.node(node, state)).anyway())
            }
            Node::If(branches, otherwise) => self.branches(branches, otherwise, state),
            Node::Loop(nodes) => self.any_rounds(nodes, state),
            Node::For { name, words, body } => self.each(name, words, body, state),
            Node::Case(words, bodies) => {
                self.substitutions(words, &mut state);
                let none = Flow::passes(state.clone());
                bodies.iter().fold(none, |flow, body| flow.either(&self.perhaps(body, state.clone())))
            }
            Node::Test(words) => {
                self.substitutions(words, &mut state);
                Flow::open(state)
            }
            Node::Function(name, body) => {
                self.functions.insert(name.clone(), body.clone());
                state.shell.sure_functions.insert(name.clone());
                Flow::passes(state)
            }
            Node::Redirected(node, redirections) => {
                let context = self.redirected(redirections, &mut state);
                self.with(|own| *own = context, |walk| walk.node(node, state))
            }
        }
    }

    fn substitutions(&mut self, words: &[Spelling], state: &mut State) {
        for nodes in words.iter().flat_map(|word| Piece::substitutions(&word.pieces)) {
            self.output(nodes, state);
        }
        for piece in words.iter().flat_map(|word| &word.pieces) {
            if let Piece::Other(inner) = piece {
                state.shell.forget_assigned(&Piece::bare_text(inner));
            }
        }
    }

    fn tested(&mut self, walk: impl FnOnce(&mut Self) -> Flow) -> Flow {
        self.with(|context| (context.is_tested, context.may_fail) = (true, true), walk)
    }

    fn perhaps(&mut self, nodes: &[Node], state: State) -> Flow {
        self.with(|context| context.is_conditional = true, |walk| walk.list(nodes, state))
    }

    fn pipeline(&mut self, stages: &[Node], state: State) -> Flow {
        let mut flow = Flow::passes(state);
        let mut feed = (self.context.fed_by, self.context.input.clone());
        for (at, stage) in stages.iter().enumerate() {
            let is_last = at + 1 == stages.len();
            let own = |context: &mut Context| {
                (context.fed_by, context.input) = feed;
                context.outputs.retain(|_| is_last);
            };
            // Each stage runs whatever came of the others. Only with `pipefail` does their status count.
            let earlier = flow.passed.shell.sees_piped_failure.then(|| flow.clone());
            let state = flow.anyway();
            let first = self.line.steps.len();
            flow = self.with(own, |walk| match is_last && walk.context.dialect == Dialect::Zsh {
                true => walk.node(stage, state),
                false => walk.apart(state, |walk, state| walk.node(stage, state)),
            });
            if let Some(earlier) = earlier {
                if !earlier.failed.is_unreached {
                    flow.failed = flow.clone().anyway();
                }
                flow.passed.is_unreached |= earlier.passed.is_unreached;
                flow.passed.statuses.add_all(&earlier.passed.statuses);
            }
            let last = self.line.steps.len().checked_sub(1).filter(|last| *last >= first);
            feed = (last, self.printed_by(stage, first));
        }
        flow
    }

    fn chain(&mut self, first: &Node, others: &[(Joint, Node)], state: State) -> Flow {
        let mut flow = Flow::passes(state);
        let mut is_conditional = false;
        let links =
            [(Joint::And, first)].into_iter().chain(others.iter().map(|(joint, node)| (*joint, node)));
        for (at, (joint, node)) in links.enumerate() {
            is_conditional |= joint == Joint::Or;
            let own = |context: &mut Context| {
                context.is_tested |= at < others.len();
                context.may_fail |= others[at..].iter().any(|(later, _)| *later == Joint::Or);
                context.is_conditional |= is_conditional;
            };
            flow = match joint {
                Joint::And => {
                    self.with(own, |walk| walk.node(node, flow.passed)).either(&Flow::fails(flow.failed))
                }
                Joint::Or => {
                    Flow::passes(flow.passed).either(&self.with(own, |walk| walk.node(node, flow.failed)))
                }
            };
            let tests =
                |step: &Step| ["test", "[", "ls", "which", "command"].contains(&step.arguments.name());
            is_conditional |= matches!(node, Node::Test(_)) || self.line.steps.last().is_some_and(tests);
        }
        flow
    }

    fn branches(
        &mut self,
        branches: &[(Vec<Node>, Vec<Node>)],
        otherwise: &[Node],
        mut state: State,
    ) -> Flow {
        let mut taken = Vec::new();
        for (condition, body) in branches {
            let Flow { passed, failed } = self.tested(|walk| match taken.is_empty() {
                true => walk.list(condition, state),
                false => walk.perhaps(condition, state),
            });
            taken.push(self.perhaps(body, passed));
            state = failed;
        }
        taken.iter().fold(self.perhaps(otherwise, state), Flow::either)
    }

    /// Follows a loop's body or a function's, and returns also the states in which it was left early.
    pub(super) fn catching(&mut self, walk: impl FnOnce(&mut Self) -> Flow) -> (Flow, Vec<Jump>) {
        let outer = std::mem::take(&mut self.jumps);
        let flow = walk(self);
        (flow, std::mem::replace(&mut self.jumps, outer))
    }

    /// The same for one round of a loop. A jump that may go further is left for what is around the loop too.
    fn round(&mut self, walk: impl FnOnce(&mut Self) -> Flow) -> (Flow, Vec<State>) {
        let (flow, jumps) = self.catching(walk);
        self.jumps.extend(jumps.iter().filter(|jump| jump.is_far).cloned());
        (flow, jumps.into_iter().map(|jump| jump.state).collect())
    }

    /// A loop that goes round any number of times. What one round changes is unknown in all of them.
    fn any_rounds(&mut self, body: &[Node], start: State) -> Flow {
        let round = |walk: &mut Self, state: State| {
            let (flow, jumps) = walk.round(|walk| walk.perhaps(body, state.clone()));
            jumps.iter().chain([&flow.anyway()]).fold(state, State::either)
        };
        let first = self.line.steps.len();
        let statuses = start.statuses.clone();
        let later = State { statuses, ..round(self, start) };
        self.line.steps.truncate(first);
        Flow::open(round(self, later))
    }

    fn each(&mut self, name: &str, words: &[Spelling], body: &[Node], mut state: State) -> Flow {
        let values: Vec<Argument> = words.iter().flat_map(|word| self.expand(word, &mut state)).collect();
        let is_listed =
            values.len() <= MAX_ROUNDS && values.iter().all(|one| one.is_known() && one.glob.is_none());
        if !is_listed {
            let value = if let [one] = &values[..] { one.one_match() } else { HOLE.into() };
            state.shell.variables.insert(name.to_owned(), value);
            return self.any_rounds(body, state);
        }
        let mut flow = Flow::passes(state);
        let mut early = Vec::new();
        for value in values {
            let mut state = flow.anyway();
            state.shell.variables.insert(name.to_owned(), value.text);
            let (round, jumps) = self.round(|walk| match early.is_empty() {
                true => walk.list(body, state),
                false => walk.perhaps(body, state),
            });
            flow = jumps.iter().fold(round, |flow, jump| flow.either(&Flow::passes(jump.clone())));
            early.extend(jumps);
        }
        early.into_iter().fold(flow, |flow, jump| flow.either(&Flow::passes(jump)))
    }
}
