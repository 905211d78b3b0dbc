//! The commands that change the shell itself, and those whose output can be told in advance.

use std::path::PathBuf;

use super::disk::Entry;
use super::expand::HOLE;
use super::simple::{assign, name_in};
use super::state::{Flow, Jump, State};
use super::step::{Step, folder_from};
use super::walk::{Dialect, Walk};

pub(super) const DECLARATIONS: [&str; 5] = ["export", "local", "declare", "typeset", "readonly"];

impl Walk<'_> {
    /// What a step does to the shell, unless it is an ordinary program.
    pub(super) fn builtin(&mut self, step: &Step, mut state: State) -> Option<Flow> {
        let mut name = step.words.first().map_or(":", |word| &word.text).to_owned();
        if self.context.dialect == Dialect::PowerShell {
            name.make_ascii_lowercase();
        }
        let operands = || step.arguments.operands.iter().map(|operand| operand.text.as_str());
        let shell = &mut state.shell;
        match &*name {
            "cd" | "chdir" | "set-location" | "sl" => return Some(self.change_folder(step, state)),
            "pushd" | "push-location" => {
                let mut flow = self.change_folder(step, state);
                let pushed = &mut flow.passed.shell.pushed;
                match operands().next().is_none_or(|operand| operand.starts_with('+')) {
                    // It turns the stack.
                    true => pushed.fill(None),
                    false => pushed.push(step.folder.clone()),
                }
                return Some(flow);
            }
            "popd" | "pop-location" => {
                let back = shell.pushed.pop().flatten();
                shell.move_to(back.clone());
                // The stack may be empty.
                if back.is_none() {
                    shell.forget("OLDPWD");
                    return Some(Flow::open(state));
                }
            }
            "mkdir" => {
                state.made.extend(operands().filter_map(|path| folder_from(step.folder.as_deref(), path)));
                state.has_changed_disk = true;
            }
            _ if DECLARATIONS.contains(&&*name) => {
                operands().for_each(|one| assign(&mut shell.variables, one));
                if name == "export" {
                    shell.exported.extend(operands().map(|one| name_in(one).to_owned()));
                }
            }
            "let" => step.words.iter().for_each(|word| shell.forget_assigned(&word.text)),
            "printf" if step.words.get(1).is_some_and(|word| word.text == "-v") => {
                shell.forget(&step.words.get(2)?.text)
            }
            "shift" => {
                let rest = shell.parameters.as_ref().and_then(|all| all.split_first());
                let rest = rest.filter(|(first, _)| step.words.len() == 1 && !first.contains(HOLE));
                shell.parameters = rest.map(|(_, rest)| rest.into());
            }
            "unset" => {
                shell.variables.extend(operands().map(|name| (name.to_owned(), String::new())));
                shell.exported.retain(|name| !operands().any(|unset| unset == name));
            }
            "read" | "mapfile" | "getopts" => {
                shell.variables.extend(step.words[1..].iter().map(|name| (name.text.clone(), HOLE.into())));
                return Some(Flow::open(state));
            }
            "source" | "." | "conda" | "nvm" if step.arguments.runs.is_empty() => {
                shell.has_own_path = true;
                return Some(Flow::open(state));
            }
            // What `eval` is given is most often a tool's settings, as in `eval "$(mise activate)"`.
            "eval" if step.words.iter().any(|word| !word.is_known()) => {
                shell.has_own_path = true;
                let mut unknown = step.clone();
                unknown.arguments.program = HOLE.into();
                unknown.arguments.usages.clear();
                self.line.steps.push(unknown);
                return Some(Flow::open(state));
            }
            "set" => {
                shell.parameters.take_if(|_| step.words.iter().any(|word| word.text == "--"));
                shell.exits_at_failure |= step.arguments.has_any(&["-e"]);
                shell.exits_at_failure &= !operands().any(|word| word.starts_with('+') && word.contains('e'));
                shell.sees_piped_failure |= step.words.iter().any(|word| word.text == "pipefail");
                shell.sees_piped_failure &= !operands().any(|word| word == "+o");
                shell.has_own_options |=
                    step.words.iter().any(|word| word.text.contains("glob") || word.text.contains("nomatch"));
            }
            "setopt" | "unsetopt" | "shopt" => shell.has_own_options = true,
            "exit" => {
                self.exits.push(match operands().next() {
                    Some("0") => Flow::passes(state.clone()),
                    Some(status) if !status.contains(HOLE) => Flow::fails(state.clone()),
                    _ => Flow::open(state.clone()),
                });
                return Some(Flow::leaves(&state));
            }
            "break" | "continue" | "return" => {
                self.jumps
                    .push(Jump { state: state.clone(), is_far: name == "return" || step.words.len() > 1 });
                return Some(Flow::leaves(&state));
            }
            "false" => return Some(Flow::fails(state)),
            "true" | ":" | "echo" | "pwd" | "sleep" if step.outputs.is_empty() => {}
            _ => return None,
        }
        Some(Flow::passes(state))
    }

    fn destination(&self, step: &Step, state: &State) -> Option<PathBuf> {
        let folder = step.folder.as_deref();
        let [operand] = &step.arguments.operands[..] else {
            return self.disk.home().filter(|_| step.words.len() == 1 && step.words[0].text == "cd");
        };
        match step.words[operand.at?].glob.as_ref() {
            _ if operand.text == "-" => folder_from(None, state.shell.variables.get("OLDPWD")?),
            Some(glob) => self.disk.matches(folder?, glob).filter(|found| found.len() == 1)?.pop(),
            None => folder_from(folder, &operand.text),
        }
    }

    /// With no disk to look at, a `cd` is taken to work.
    fn change_folder(&self, step: &Step, state: State) -> Flow {
        let mut destination = self.destination(step, &state);
        if step.arguments.has_any(&["-P"]) {
            destination = destination.map(|path| self.disk.real(&path));
        }
        let is_made =
            destination.as_ref().is_some_and(|path| state.made.iter().any(|made| made.starts_with(path)));
        let is_there = is_made
            || destination
                .as_ref()
                .and_then(|path| self.disk.entry(path))
                .is_none_or(|entry| entry == Entry::Folder);
        let mut moved = state.clone();
        let is_known = destination.is_some();
        moved.shell.move_to(destination);
        match (is_there, state.has_changed_disk) {
            _ if !is_known => Flow { passed: moved, failed: state },
            (true, _) => Flow::passes(moved),
            (false, true) => Flow { passed: moved, failed: state },
            (false, false) => Flow { passed: moved.unreached(), failed: state },
        }
    }

    /// What a step prints, if that is sure.
    pub(super) fn printed(&self, step: &Step) -> Option<String> {
        if !step.outputs.is_empty() || step.wrapper != self.context.wrapper && step.arguments.name() != "git"
        {
            return None;
        }
        let words = &step.words.get(1..)?;
        let is_plain = words.iter().all(|word| word.glob.is_none() && !word.text.contains('\\'));
        let is_flag = |word: &super::Argument| ["-n", "-e", "-E", "-"].contains(&&*word.text);
        let line = match step.arguments.name() {
            "cat" if words.is_empty() => return step.input.clone(),
            "echo" if is_plain && !words.first().is_some_and(is_flag) => {
                Vec::from_iter(words.iter().map(|word| &*word.text)).join(" ")
            }
            "pwd" if words.is_empty() => step.folder.as_ref()?.to_string_lossy().into_owned(),
            "git" => super::git::printed(step, self.disk)?,
            _ => return None,
        };
        Some(line + "\n")
    }
}
