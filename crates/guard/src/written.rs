//! A guard from a person's plain words, such as "never `npm`, instead `pnpm`".

use anyhow::Result;
use serde_json::Value;
use smem_base::error::misuse;
use smem_base::text::fold;
use smem_shell::is_shell;

use super::machine::System;
use super::spec::{Act, Edit, Guard, Need, Shape};
use super::typed::{correction, shape_of};

pub(super) const END_OF_TURN: &str = "end-of-turn";
/// When a need holds, unless the person says.
const USUAL_MOMENTS: [&str; 2] = ["commit", END_OF_TURN];

#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Written {
    /// Commands, each as a program with its subcommands, and then the flags and operands that it must have.
    pub never: Vec<String>,
    /// The right form of each of `never`.
    pub instead: Vec<String>,
    /// Words with which those commands are allowed.
    pub unless: Vec<String>,
    /// Those commands are stopped only if their words hold this text.
    pub with_text: Option<String>,
    /// They are stopped only if their words lack it.
    pub without_text: Option<String>,
    pub never_edit: Vec<String>,
    pub never_write: Vec<String>,
    /// Texts that a new file must hold, and that no edit may take out.
    pub must_write: Vec<String>,
    /// The texts are regular expressions.
    pub regex: bool,
    pub never_skill: Vec<String>,
    pub never_tool: Vec<String>,
    pub remind_on: Vec<String>,
    /// Commands that have to run in the folder `run_from`.
    pub run: Vec<String>,
    pub run_from: Option<String>,
    pub must_pass: Vec<String>,
    pub must_change: Vec<String>,
    pub when_changed: Vec<String>,
    /// `commit`, `push`, `end-of-turn`, or a command.
    pub at: Vec<String>,
    pub only_in: Vec<String>,
    pub on_branch: Vec<String>,
    /// Systems and shells.
    pub only_on: Vec<String>,
    pub firm: bool,
}

/// Paths as a `.gitignore` has them.
fn paths(given: &[String]) -> Result<Vec<String>> {
    let tidy = |path: &String| {
        let path = path.trim().replace('\\', "/");
        let own = path.trim_start_matches('!');
        let is_outside =
            own.starts_with('~') || own.split('/').any(|part| part == "..") || own.get(1..3) == Some(":/");
        match own.is_empty() || is_outside {
            true => Err(misuse(
                format!(
                    "{path:?} {}",
                    if is_outside { "lies outside the repository" } else { "names nothing" }
                ),
                "give a path from its top, as in .gitignore",
            )),
            false if own == "." || own == "./" || own == "/" => Ok(path.replace(own, "*")),
            false => Ok(path),
        }
    };
    given.iter().map(tidy).collect()
}

/// The usual name of one of the three moments, from any spelling of it.
fn usual_moment(name: &str) -> Option<&'static str> {
    match &*fold(name) {
        _ if name.contains(['/', '.']) => None,
        "commit" | "precommit" | "beforecommit" => Some("commit"),
        "push" | "prepush" | "beforepush" => Some("push"),
        "endofturn" | "endturn" | "turnend" | "stop" => Some(END_OF_TURN),
        _ => None,
    }
}

fn moment(name: &str) -> Result<Shape> {
    match name {
        END_OF_TURN => Ok(Shape { end_of_turn: true, ..Shape::default() }),
        "commit" | "push" => Ok(Shape::of_command(["git", name])),
        command => shape_of(command),
    }
}

impl Written {
    /// Refuses a flag that says more of another, which is missing.
    fn check_company(&self) -> Result<()> {
        let has_need = !self.must_pass.is_empty() || !self.must_change.is_empty();
        let has_text = self.with_text.is_some() || self.without_text.is_some();
        let pairs = [
            (!self.unless.is_empty(), "unless", !self.never.is_empty(), "`--never`"),
            (has_text, "with-text` or `--without-text", !self.never.is_empty(), "`--never`"),
            (
                self.regex,
                "regex",
                has_text || !self.never_write.is_empty() || !self.must_write.is_empty(),
                "`--never-write`, `--must-write`, `--with-text` or `--without-text`",
            ),
            (!self.run.is_empty(), "run", self.run_from.is_some(), "`--run-from`"),
            (self.run_from.is_some(), "run-from", !self.run.is_empty(), "`--run`"),
            (!self.at.is_empty(), "at", has_need, "`--must-pass` or `--must-change`"),
            (!self.when_changed.is_empty(), "when-changed", has_need, "`--must-pass` or `--must-change`"),
        ];
        if let Some((_, given, _, needed)) =
            pairs.iter().find(|(is_given, _, has_company, _)| *is_given && !has_company)
        {
            return Err(misuse(format!("`--{given}` does nothing on its own"), format!("give {needed} too")));
        }
        if !self.instead.is_empty() && self.instead.len() != self.never.len() {
            return Err(misuse(
                "each `--never` needs its own `--instead`",
                "give one for each, in the same order, or none",
            ));
        }
        if self
            .never_write
            .iter()
            .chain(&self.must_write)
            .chain(&self.with_text)
            .chain(&self.without_text)
            .any(|text| text.trim().is_empty())
        {
            return Err(misuse("a text to look for is empty", "give the very text, such as console.log"));
        }
        Ok(())
    }

    fn command(&self, wrong: &str, right: Option<&String>) -> Result<Shape> {
        let shape = right.map_or_else(|| shape_of(wrong), |right| correction(wrong, right))?;
        let mut without = Vec::new();
        for word in self.unless.iter().chain(&shape.without) {
            without.extend(Some(word.clone()).filter(|word| !without.contains(word)));
        }
        Ok(Shape {
            without,
            text: self.with_text.clone().unwrap_or_default(),
            without_text: self.without_text.clone().unwrap_or_default(),
            regex: self.regex && (self.with_text.is_some() || self.without_text.is_some()),
            ..shape
        })
    }

    /// The calls that are wrong whatever came before them.
    fn forbidden(&self) -> Result<Vec<Shape>> {
        let commands =
            self.never.iter().enumerate().map(|(at, wrong)| self.command(wrong, self.instead.get(at)));
        let mut calls = commands.collect::<Result<Vec<_>>>()?;
        let folder =
            self.run_from.iter().map(|folder| folder.trim().trim_start_matches("./").trim_matches('/'));
        let edits = Vec::from_iter(
            folder.map(|folder| Edit::RunFrom(if folder.is_empty() { "." } else { folder }.to_owned())),
        );
        for command in &self.run {
            calls.push(Shape { edits: edits.clone(), ..shape_of(command)? });
        }
        calls.extend(paths(&self.never_edit)?.into_iter().map(|path| Shape { path, ..Shape::default() }));
        let of_text = |text: &String| Shape {
            path: "*".to_owned(),
            text: text.clone(),
            regex: self.regex,
            ..Shape::default()
        };
        calls.extend(self.never_write.iter().map(of_text));
        let required = |text: &String| Shape { must_write: text.clone(), ..of_text(&String::new()) };
        calls.extend(self.must_write.iter().map(required));
        calls.extend(
            self.never_skill.iter().map(|name| Shape { skill: name.trim().to_owned(), ..Shape::default() }),
        );
        calls.extend(
            self.never_tool.iter().map(|name| Shape { tool: name.trim().to_owned(), ..Shape::default() }),
        );
        Ok(calls)
    }

    /// From an object with the flags' names as keys. One value may stand for a list.
    pub fn from_json(mut given: Value) -> Result<Self> {
        let blank = serde_json::to_value(Self::default())?;
        for (key, value) in given.as_object_mut().into_iter().flatten() {
            if value.is_string() && blank[key].is_array() {
                *value = Value::Array(vec![value.take()]);
            }
        }
        Ok(serde_json::from_value(given)?)
    }

    pub(super) fn moments(&self) -> Vec<&str> {
        let mut all = Vec::new();
        for given in &self.at {
            // A comma may also belong to a command's own words.
            let is_list =
                !given.trim().contains(' ') || given.split(',').any(|part| usual_moment(part).is_some());
            for name in given.split(|c| c == ',' && is_list).map(str::trim).filter(|name| !name.is_empty()) {
                let name = usual_moment(name).unwrap_or(name);
                all.extend(Some(name).filter(|name| !all.contains(name)));
            }
        }
        if all.is_empty() { USUAL_MOMENTS.to_vec() } else { all }
    }

    /// A guard of each kind that the words ask for.
    fn kinds(&self) -> Result<Vec<Guard>> {
        let corrects = !self.instead.is_empty() || !self.run.is_empty();
        let forbidding = Guard {
            action: if corrects { Act::Rewrite } else { Act::Stop },
            calls: self.forbidden()?,
            ..Guard::default()
        };
        let files = paths(&self.remind_on)?.into_iter().map(|path| Shape { path, ..Shape::default() });
        let reminding = Guard { action: Act::Remind, calls: files.collect(), ..Guard::default() };
        let need = Need {
            passed: self.must_pass.iter().map(|command| shape_of(command)).collect::<Result<_>>()?,
            changed: paths(&self.must_change)?,
            when_changed: paths(&self.when_changed)?,
        };
        let moments = if need == Need::default() { Vec::new() } else { self.moments() };
        let waiting = Guard {
            calls: moments.into_iter().map(moment).collect::<Result<_>>()?,
            needs: Some(need),
            ..Guard::default()
        };
        Ok([forbidding, reminding, waiting].into_iter().filter(|guard| !guard.calls.is_empty()).collect())
    }

    /// `None` if it names no call.
    pub fn guard(&self) -> Result<Option<Guard>> {
        self.guard_after(&Guard::default())
    }

    /// The same in place of an older guard, whose limits and firmness stay unless they are given anew.
    pub fn guard_after(&self, old: &Guard) -> Result<Option<Guard>> {
        self.check_company()?;
        let mut kinds = self.kinds()?;
        let Some(Guard { action, calls, needs, .. }) = kinds.pop() else { return Ok(None) };
        if !kinds.is_empty() {
            return Err(misuse(
                "one guard either forbids a call, reminds, or waits for something",
                "make a pattern for each",
            ));
        }
        let mut guard = Guard { action, calls, needs, withholds_fix: false, ..old.clone().untested() };
        self.narrow(&mut guard)?;
        Ok(Some(guard))
    }

    /// Gives a guard the places, the machines and the firmness that were asked for. An empty value lifts a limit.
    pub fn narrow(&self, guard: &mut Guard) -> Result<()> {
        let filled = |given: &[String]| {
            Vec::from_iter(given.iter().map(|one| one.trim().to_owned()).filter(|one| !one.is_empty()))
        };
        guard.firm |= self.firm;
        if !self.only_in.is_empty() {
            guard.paths = paths(&filled(&self.only_in))?;
        }
        if !self.on_branch.is_empty() {
            guard.branches =
                filled(&self.on_branch).iter().map(|name| name.replacen("refs/heads/", "", 1)).collect();
        }
        if !self.only_on.is_empty() {
            (guard.systems, guard.shells) = Default::default();
        }
        for name in filled(&self.only_on).iter().map(|name| name.to_lowercase()) {
            match name.parse::<System>() {
                Ok(system) => guard.systems.push(system),
                Err(_) if is_shell(&name) || name == "powershell" => guard.shells.push(name),
                Err(_) => {
                    return Err(misuse(
                        format!("{name:?} is no system or shell"),
                        "give linux, macos, windows, bash, zsh or powershell; a branch goes with `--on-branch`",
                    ));
                }
            }
        }
        guard
            .check()
            .map_err(|cause| misuse(format!("this is no guard: {cause}"), "see `git smem add --help`"))
    }
}
