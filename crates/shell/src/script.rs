//! From the commands of a line to its invocations, each with the variables and the folder that it gets.

use std::rc::Rc;

use smem_base::text::file_name;

use super::invocation::Invocation;
use super::programs::{is_shell, launcher_length};
use super::syntax::{self, Command, MAX_WORDS, Node};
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
    /// How many `sh -c` are around it.
    shells: usize,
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
        self.nodes(syntax.nodes, &mut setting.clone());
        self.nodes(syntax.indirect, &mut Setting { is_indirect: true, ..setting.clone() });
    }

    fn nodes(&mut self, nodes: Vec<Node>, setting: &mut Setting) {
        for node in nodes {
            match node {
                Node::Command(command) => self.command(command, setting),
                Node::Subshell(nodes) => self.nodes(nodes, &mut setting.clone()),
                Node::MayFail(nodes) => {
                    let outer = std::mem::replace(&mut setting.may_fail, true);
                    self.nodes(nodes, setting);
                    setting.may_fail = outer;
                }
            }
        }
    }

    fn found(&mut self, setting: &Setting) -> &mut Vec<Invocation> {
        if setting.is_indirect { &mut self.script.indirect } else { &mut self.script.invocations }
    }

    fn command(&mut self, command: Command, setting: &mut Setting) {
        let (mut words, mut launcher, mut env) = (command.words, Vec::new(), Vec::new());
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
        let may_fail = setting.may_fail || command.silenced;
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
                self.line(&inner.text, &Setting { env, dir, may_fail, shells, ..*setting });
                if let Some(run) = self.found(setting).get_mut(first) {
                    run.launcher.splice(..0, launcher);
                }
            }
            _ => {
                let found = self.found(setting);
                let fed_by = found.last().filter(|_| command.piped).map(Invocation::goal);
                let (env, dir, writes) = (all_env(env), setting.dir.clone(), command.writes);
                let outputs = command.outputs;
                found.push(Invocation { env, launcher, words, dir, fed_by, writes, outputs, may_fail });
            }
        }
    }
}
