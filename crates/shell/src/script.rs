//! The commands of a line as they were typed, each once and with nothing expanded. That names a failure alike in
//! every session. What a line would really do is a [`crate::Line`].

use std::rc::Rc;

use smem_base::text::file_name;

use super::invocation::Invocation;
use super::programs::{is_shell, launcher_length};
use super::syntax::{self, Command, Joint, MAX_WORDS, Node, Piece, Redirection, Spelling};
use super::word::Word;

/// How many shells deep `sh -c` is followed.
const MAX_SHELLS: usize = 2;

/// All that a command line runs.
#[derive(Debug, Default)]
pub struct Script {
    /// In the order in which they stand.
    pub invocations: Vec<Invocation>,
    /// Those inside `$(…)`, `<(…)` or a function, whose output may never be shown.
    pub indirect: Vec<Invocation>,
    /// It has several parts, so its exit status may hide a failure.
    pub is_compound: bool,
    /// False for another language such as PowerShell, for a line that was cut short, and for one past
    /// the limits on length, words or nesting. The invocations are then a guess from its first line,
    /// which is good enough to name a failure, and not to act on.
    pub is_parsed: bool,
}

impl Script {
    pub fn parse(line: &str) -> Self {
        let mut walk = Walk { script: Self { is_parsed: true, ..Self::default() }, words_left: MAX_WORDS };
        walk.line(line, &Setting::default());
        let script = walk.script;
        Self {
            is_compound: script.is_compound || script.invocations.len() + script.indirect.len() > 1,
            ..script
        }
    }

    /// The invocations, and then the indirect ones.
    pub fn all(&self) -> impl Iterator<Item = &Invocation> {
        self.invocations.iter().chain(&self.indirect)
    }
}

/// What a command gets from those before and around it.
#[derive(Clone, Default)]
struct Setting {
    env: Vec<Rc<Word>>,
    dir: Option<Rc<str>>,
    may_fail: bool,
    is_indirect: bool,
    /// It follows a `|`.
    is_piped: bool,
    /// How many `sh -c` are around it.
    shells: usize,
}

impl Setting {
    fn indirect(&self) -> Self {
        Self { is_indirect: true, shells: self.shells, ..Self::default() }
    }
}

struct Walk {
    script: Script,
    words_left: usize,
}

impl Walk {
    fn line(&mut self, line: &str, setting: &Setting) {
        let words_left = self.words_left;
        let mut syntax = syntax::read(line, &mut self.words_left);
        if syntax.is_faulty {
            self.script.is_parsed = false;
            // After a lost quote, text looks like commands. That is least likely in the first line.
            self.words_left = words_left;
            syntax = syntax::read(line.lines().next().unwrap_or_default(), &mut self.words_left);
        }
        self.script.is_compound |= syntax.is_compound;
        self.nodes(&syntax.nodes, &mut setting.clone());
    }

    fn nodes(&mut self, nodes: &[Node], setting: &mut Setting) {
        nodes.iter().for_each(|node| self.node(node, setting));
    }

    fn node(&mut self, node: &Node, setting: &mut Setting) {
        match node {
            Node::Command(command) => self.command(command, setting),
            Node::Group(nodes) | Node::Loop(nodes) => self.nodes(nodes, setting),
            Node::Subshell(nodes) => self.nodes(nodes, &mut setting.clone()),
            Node::Pipeline(stages) => {
                for (at, stage) in stages.iter().enumerate() {
                    let is_piped = at > 0 && matches!(stage, Node::Command(_));
                    self.node(stage, &mut Setting { is_piped, ..setting.clone() });
                }
            }
            Node::Chain(first, others) => {
                let outer = setting.may_fail;
                let mut tried = &**first;
                for (joint, next) in others {
                    setting.may_fail = outer || *joint == Joint::Or;
                    self.node(tried, setting);
                    tried = next;
                }
                setting.may_fail = outer;
                self.node(tried, setting);
            }
            Node::Not(node) | Node::Background(node) | Node::Redirected(node, _) => self.node(node, setting),
            Node::If(branches, otherwise) => {
                let all = branches.iter().flat_map(|(condition, body)| [condition, body]).chain([otherwise]);
                all.for_each(|nodes| self.nodes(nodes, setting));
            }
            Node::For { words, body, .. } => {
                self.substitutions(words, setting);
                self.nodes(body, setting);
            }
            Node::Case(words, bodies) => {
                self.substitutions(words, setting);
                bodies.iter().for_each(|body| self.nodes(body, setting));
            }
            Node::Test(words) => self.substitutions(words, setting),
            Node::Function(_, body) => self.node(body, &mut setting.indirect()),
        }
    }

    fn substitutions<'w>(&mut self, words: impl IntoIterator<Item = &'w Spelling>, setting: &Setting) {
        for nodes in words.into_iter().flat_map(|word| Piece::substitutions(&word.pieces)) {
            self.nodes(nodes, &mut setting.indirect());
        }
    }

    fn found(&mut self, setting: &Setting) -> &mut Vec<Invocation> {
        if setting.is_indirect { &mut self.script.indirect } else { &mut self.script.invocations }
    }

    fn command(&mut self, Command { words, redirections }: &Command, setting: &mut Setting) {
        self.substitutions(words.iter().chain(redirections.iter().map(|one| &one.target)), setting);
        let mut words: Vec<_> = words.iter().map(|spelling| spelling.word.clone()).collect();
        let (mut launcher, mut env) = (Vec::new(), Vec::new());
        if setting.shells > 0 {
            words.iter_mut().for_each(|word| word.span = None);
        }
        let mut start = 0;
        while let [first, others @ ..] = &words[start..] {
            let is_wrapper = ["env", "export", "time", "nohup", "exec", "command"]
                .contains(&first.text.as_str())
                && others.first().is_some_and(|next| !next.text.starts_with('-'));
            if first.assignment().is_some() {
                env.push(Rc::new(first.clone()));
                start += 1;
            } else if is_wrapper {
                start += 1;
            } else if let Some(length) = launcher_length(&words[start..]) {
                launcher.extend_from_slice(&words[start..start + length]);
                start += length;
            } else {
                break;
            }
        }
        words.drain(..start);
        let may_fail = setting.may_fail || redirections.iter().any(Redirection::silences);
        let all_env = |env: Vec<_>| setting.env.iter().cloned().chain(env).collect();
        match &words[..] {
            [] => setting.env.extend(env),
            [cd, target, ..] if ["cd", "pushd"].contains(&cd.text.as_str()) => {
                setting.dir = Some(target.text.as_str().into());
            }
            [shell, flag, inner, ..]
                if setting.shells < MAX_SHELLS
                    && is_shell(file_name(&shell.text))
                    && flag.text.starts_with('-')
                    && !flag.text.starts_with("--")
                    && flag.text.ends_with('c') =>
            {
                let (env, dir, shells) = (all_env(env), setting.dir.clone(), setting.shells + 1);
                let first = self.found(setting).len();
                self.line(&inner.text, &Setting { env, dir, may_fail, shells, is_piped: false, ..*setting });
                if let Some(run) = self.found(setting).get_mut(first) {
                    run.launcher.splice(..0, launcher);
                }
            }
            _ => {
                let found = self.found(setting);
                let fed_by = found.last().filter(|_| setting.is_piped).map(Invocation::goal);
                let writes = redirections.iter().any(|one| one.is_document() || one.writes_a_file());
                let (env, dir) = (all_env(env), setting.dir.clone());
                found.push(Invocation { env, launcher, words, dir, fed_by, writes, may_fail });
            }
        }
    }
}
