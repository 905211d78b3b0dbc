//! A guard from a person's plain words, such as "never `npm`, instead `pnpm`".

use anyhow::Result;
use smem_base::error::misuse;
use smem_shell::{Invocation, Script, is_shell, subcommand_count};

use super::machine::System;
use super::spec::{Act, Edit, Guard, Shape};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Written {
    /// Commands, each as a program with its subcommands, and then the flags and operands that it must have.
    pub never: Vec<String>,
    /// The right form of each of `never`.
    pub instead: Vec<String>,
    /// Words with which those commands are allowed.
    pub unless: Vec<String>,
    pub never_edit: Vec<String>,
    pub never_skill: Vec<String>,
    pub never_tool: Vec<String>,
    pub remind_on: Vec<String>,
    /// Systems and shells.
    pub only_on: Vec<String>,
    pub firm: bool,
}

fn one_command(text: &str) -> Result<Invocation> {
    let mut script = Script::parse(text);
    let is_one = script.is_parsed && !script.is_compound;
    script.invocations.pop().filter(|_| is_one).ok_or_else(|| {
        misuse(
            format!("{text:?} is not one command"),
            "give a program and its words, such as 'git push --force'",
        )
    })
}

fn texts(run: &Invocation) -> Vec<String> {
    run.launcher.iter().chain(&run.words).map(|word| word.text.clone()).collect()
}

/// The edits from one command to another.
fn edits(wrong: &Invocation, right: &Invocation) -> Vec<Edit> {
    let set = |(name, value): (&str, &str)| Edit::Set { name: name.to_owned(), value: value.to_owned() };
    let mut edits: Vec<_> = right.variables().map(set).collect();
    let (old, mut new) = (texts(wrong), texts(right));
    if wrong.launcher.is_empty() && !right.launcher.is_empty() && wrong.program() == right.program() {
        edits.push(Edit::Launcher(new.drain(..right.launcher.len()).collect()));
    }
    let only = |own: &[String], other: &[String]| {
        Vec::from_iter(own.iter().filter(|word| !other.contains(word)).cloned())
    };
    let (dropped, added) = (only(&old, &new), only(&new, &old));
    edits.extend(
        dropped.iter().zip(&added).map(|(from, to)| Edit::Swap { from: from.clone(), to: to.clone() }),
    );
    edits.extend(dropped.iter().skip(added.len()).cloned().map(Edit::Drop));
    edits.extend(added.iter().skip(dropped.len()).cloned().map(Edit::Add));
    edits
}

impl Written {
    fn command(&self, wrong: &str, right: Option<&String>) -> Result<Shape> {
        let run = one_command(wrong)?;
        let mut command = texts(&run);
        let with = command.split_off(1 + subcommand_count(&command));
        let mut shape = Shape { command, with, without: self.unless.clone(), ..Shape::default() };
        let Some(right) = right else { return Ok(shape) };
        let other = one_command(right)?;
        shape.edits = edits(&run, &other);
        // The right form must not be taken for the wrong one.
        for edit in &shape.edits {
            match edit {
                Edit::Launcher(_) => shape.bare = true,
                Edit::Add(word) if shape.edits.len() == 1 => {
                    shape.without.extend(word.split('=').next().map(str::to_owned))
                }
                Edit::Set { name, .. } => shape.without.push(name.clone()),
                Edit::Swap { from, to } if to.ends_with(&format!("/{from}")) => shape.bare = true,
                _ => {}
            }
        }
        let guard = Guard { action: Act::Rewrite, calls: vec![shape.clone()], ..Guard::default() };
        let result = guard.check().map(|()| guard.try_on(wrong));
        match result {
            Ok(Some(line)) if texts(&one_command(&line)?) == texts(&other) => Ok(shape),
            _ => Err(misuse(
                format!(
                    "`{wrong}` cannot be corrected to `{right}`: {}",
                    result
                        .err()
                        .unwrap_or("it takes more than dropping, swapping or adding words".to_owned())
                ),
                "leave out `instead`, so that the call is stopped, and give the right command in the resolution",
            )),
        }
    }

    /// `None` if it names no call.
    pub fn guard(&self) -> Result<Option<Guard>> {
        if !self.instead.is_empty() && self.instead.len() != self.never.len() {
            return Err(misuse(
                "each `never` needs its own `instead`",
                "give one for each, in the same order, or none",
            ));
        }
        let commands =
            self.never.iter().enumerate().map(|(at, wrong)| self.command(wrong, self.instead.get(at)));
        let mut calls = commands.collect::<Result<Vec<_>>>()?;
        let each = |names: &[String], shape: fn(String) -> Shape| {
            Vec::from_iter(names.iter().map(|name| shape(name.trim().to_owned())))
        };
        calls.extend(each(&self.never_edit, |path| Shape { path, ..Shape::default() }));
        calls.extend(each(&self.never_skill, |skill| Shape { skill, ..Shape::default() }));
        calls.extend(each(&self.never_tool, |tool| Shape { tool, ..Shape::default() }));
        let action = match (self.remind_on.is_empty(), calls.is_empty()) {
            (true, true) => return Ok(None),
            (false, false) => {
                return Err(misuse("one guard cannot both stop and remind", "make two patterns"));
            }
            (false, true) => Act::Remind,
            (true, false) if self.instead.is_empty() => Act::Stop,
            (true, false) => Act::Rewrite,
        };
        calls.extend(each(&self.remind_on, |path| Shape { path, ..Shape::default() }));
        let mut guard = Guard { action, calls, ..Guard::default() };
        self.narrow(&mut guard)?;
        guard
            .check()
            .map_err(|cause| misuse(format!("this is no guard: {cause}"), "see `git smem add --help`"))?;
        Ok(Some(guard))
    }

    /// Gives a guard the machines and the firmness that were asked for.
    pub fn narrow(&self, guard: &mut Guard) -> Result<()> {
        guard.firm |= self.firm;
        if !self.only_on.is_empty() {
            (guard.systems, guard.shells) = Default::default();
        }
        for name in self.only_on.iter().map(|name| name.to_lowercase()) {
            match System::ALL.iter().find(|system| system.name() == name) {
                Some(system) => guard.systems.push(*system),
                None if is_shell(&name) || name == "fish" => guard.shells.push(name),
                None => {
                    return Err(misuse(
                        format!("{name:?} is no system or shell"),
                        "give linux, macos, windows, bash or zsh",
                    ));
                }
            }
        }
        Ok(())
    }

    /// The rule in a sentence or two, for a person who gave no resolution.
    pub fn resolution(&self) -> String {
        let commands = self.never.iter().enumerate().map(|(at, wrong)| match self.instead.get(at) {
            Some(right) => format!("Use `{right}`, never `{wrong}`."),
            None if self.unless.is_empty() => format!("Never run `{wrong}`."),
            None => format!("Never run `{wrong}` without `{}`.", self.unless.join("` or `")),
        });
        let kinds = [
            ("edit", &self.never_edit),
            ("use the skill", &self.never_skill),
            ("use the tool", &self.never_tool),
        ];
        let others = kinds
            .into_iter()
            .flat_map(|(verb, names)| names.iter().map(move |name| format!("Do not {verb} `{name}`.")));
        commands.chain(others).collect::<Vec<_>>().join(" ")
    }
}
