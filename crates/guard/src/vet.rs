//! What a person must hear before signing a guard that they wrote: that it can never act, or what it will miss.

use std::path::Path;

use anyhow::Result;
use smem_base::error::misuse;
use smem_base::text::{nearest, shell_word};
use smem_shell::{Answer, Checkout, Dialect, Entry, Line, NoDisk, Role, Usage};

use super::command::Wanted;
use super::spec::{Edit, Guard, Shape};
use super::world::World;

struct Vet<'a> {
    world: &'a dyn World,
    checkout: &'a Checkout,
}

fn never(why: String, hint: impl Into<String>) -> Result<()> {
    Err(misuse(format!("this guard could never act: {why}"), hint.into()))
}

impl Vet<'_> {
    fn is_there(&self, path: &str) -> bool {
        self.world.entry(&self.checkout.top.join(path.trim_start_matches('/'))) != Some(Entry::Missing)
    }

    fn command(&self, shape: &Shape) -> Result<()> {
        let wanted = Wanted::of(shape);
        let (arguments, command) = (&wanted.arguments, shape.command.join(" "));
        let first =
            arguments.operands.first().map(|first| &first.text).filter(|_| arguments.subcommands.is_empty());
        if let Some((usage, name)) = arguments.usage().filter(|usage| usage.is_complete).zip(first) {
            let is_added = self.world.is_on_path(&format!("{}-{name}", arguments.name()));
            if let Some(alias) = self.world.setting(self.checkout, &format!("alias.{name}")) {
                return never(
                    format!("`{name}` is only your alias"),
                    format!("name what it runs, `{} {alias}`; the alias then counts too", arguments.name()),
                );
            }
            if !is_added {
                let near = nearest(usage.subcommand_names(), name);
                let hint =
                    near.map_or("check its spelling".to_owned(), |near| format!("did you mean `{near}`?"));
                return never(format!("`{}` has no command `{name}`", arguments.name()), hint);
            }
        }
        let is_branch = |name: &str| {
            ["main", "master"].contains(&name)
                || self.world.has_ref(self.checkout, &format!("refs/heads/{name}")) == Some(true)
        };
        let mut files = arguments
            .operands
            .iter()
            .filter(|given| matches!(given.role, Some(Role::Paths | Role::Inputs | Role::Changed)));
        if let Some(branch) = files
            .find(|given| arguments.name() == "git" && is_branch(&given.text) && !self.is_there(&given.text))
        {
            let hint = format!("for the branch, say `--never '{command}' --on-branch {}`", branch.text);
            return never(format!("to `{command}`, `{}` is a file, and there is none", branch.text), hint);
        }
        // The plainest call that it is about must not be one that it lets through.
        let (variables, words): (Vec<_>, Vec<_>) =
            shape.command.iter().chain(&shape.with).partition(|word| super::command::is_variable(word));
        let example = Vec::from_iter(
            variables.into_iter().cloned().chain(words.into_iter().map(|word| shell_word(word).into_owned())),
        )
        .join(" ");
        let line = Line::read(&example, Path::new("/"), Dialect::Bash, &NoDisk);
        let is_contradicted = |word: &&String| {
            line.steps.first().is_some_and(|step| {
                wanted.has(step, word) == Answer::Yes && step.words.len() > shape.command.len()
            })
        };
        match shape.without.iter().find(is_contradicted) {
            Some(word) => never(
                format!("`{example}` always has `{word}`, with which it is allowed"),
                "leave out that `--unless`",
            ),
            None => Ok(()),
        }
    }

    fn paths(&self, lines: &[&String]) -> Result<()> {
        let top = self.checkout.top.to_string_lossy();
        for path in lines.iter().map(|line| line.trim_start_matches('!')) {
            if let Some(inside) = path.strip_prefix(&*top).filter(|rest| rest.starts_with('/')) {
                return never(
                    format!("`{path}` is read from the top of the repository"),
                    format!("give `{inside}`"),
                );
            }
            if path.contains(',') && !path.contains(['{', '[']) && !self.is_there(path) {
                let each = Vec::from_iter(path.split(',').map(|one| format!("`{}`", one.trim())));
                return never(
                    format!("`{path}` is read as one path"),
                    format!("repeat the flag, once for each of {}", each.join(" and ")),
                );
            }
            let first = path.strip_prefix('/').and_then(|rest| rest.split_once('/')).map(|(first, _)| first);
            if first.is_some_and(|first| {
                !first.contains('*')
                    && !self.is_there(first)
                    && self.world.entry(&Path::new("/").join(first)) == Some(Entry::Folder)
            }) {
                return never(
                    format!("`{path}` lies outside the repository"),
                    "a guard protects only its own repository's files",
                );
            }
        }
        Ok(())
    }

    fn branch(&self, name: &str) -> Result<()> {
        let name = name.trim_start_matches('!');
        let short = name.trim_start_matches("refs/").trim_start_matches("remotes/");
        let Some((remote, own)) = short.split_once('/') else { return Ok(()) };
        let is_remote = remote == "origin"
            || self.world.setting(self.checkout, &format!("remote.{remote}.url")).is_some();
        if !is_remote || self.world.has_ref(self.checkout, &format!("refs/heads/{name}")) == Some(true) {
            return Ok(());
        }
        never(format!("`{name}` is a remote's branch, which is never checked out"), format!("give `{own}`"))
    }

    /// One word that is no program is most likely a moment that is misspelt, or that guards do not have.
    fn moment(&self, shape: &Shape) -> Result<()> {
        let [word] = &shape.command[..] else { return Ok(()) };
        // Some systems have programs of these names, which nobody means here.
        let is_on_path = !["edit", "write"].contains(&&**word) && self.world.is_on_path(word);
        if !shape.with.is_empty() || word.contains('/') || Usage::of(word).is_some() || is_on_path {
            return Ok(());
        }
        never(
            format!("`{word}` is no moment and no program"),
            "give commit, push, end-of-turn, or a command such as 'gh pr create'",
        )
    }

    fn shape(&self, shape: &Shape) -> Result<()> {
        if !shape.tool.is_empty() && shape.tool.chars().all(char::is_alphanumeric) {
            return never(
                format!("`{}` is no tool of an MCP server", shape.tool),
                "give SERVER/TOOL or SERVER/*",
            );
        }
        for edit in &shape.edits {
            if let Edit::RunFrom(folder) = edit
                && !self.is_there(folder)
            {
                return Err(misuse(
                    format!("the repository has no folder `{folder}`"),
                    "give the folder from the top of the repository",
                ));
            }
        }
        if shape.command.is_empty() { Ok(()) } else { self.command(shape) }
    }

    /// What it cannot know of a command's other spellings.
    fn gaps(&self, shape: &Shape, all: &[&Shape]) -> Vec<String> {
        let Wanted { arguments, .. } = Wanted::of(shape);
        let program = &arguments.program;
        let Some(usage) = Usage::of(program) else {
            let is_more_than_name = shape.command.len() + shape.with.len() > 1;
            let unknown = is_more_than_name.then(|| format!("The flags and aliases of `{program}` are not known, so name each spelling that should count."));
            let is_missing = !shape.command[0].contains('/') && !self.world.is_on_path(program);
            return unknown
                .into_iter()
                .chain(is_missing.then(|| format!("No program `{program}` is on your PATH.")))
                .collect();
        };
        let is_alone = shape.command.len() + shape.with.len() == 1 && shape.edits.is_empty();
        let is_named = |name: &str| all.iter().any(|other| other.command == [name] && other.with.is_empty());
        let others = usage.names.iter().filter(|name| is_alone && *name != program && !is_named(name));
        others.map(|name| format!("It does not hold for `{name}`. Name that too, if it should.")).collect()
    }
}

impl Guard {
    /// Refuses a guard that could never act in a repository. Otherwise it gives what its signer should know.
    pub fn vet(&self, world: &dyn World, checkout: &Checkout) -> Result<Vec<String>> {
        let vet = Vet { world, checkout };
        let needs = self.needs.iter();
        let shapes: Vec<_> = self.calls.iter().chain(needs.clone().flat_map(|need| &need.passed)).collect();
        shapes.iter().try_for_each(|shape| vet.shape(shape))?;
        self.calls.iter().filter(|_| self.needs.is_some()).try_for_each(|shape| vet.moment(shape))?;
        self.branches.iter().try_for_each(|name| vet.branch(name))?;
        let edited: Vec<_> =
            self.calls.iter().map(|shape| &shape.path).filter(|path| !path.is_empty()).collect();
        if let Some(first) = edited.first().filter(|first| first.starts_with('!')) {
            never(
                format!("`{first}` is an exception to nothing"),
                "name the files first, and the exception after them",
            )?;
        }
        let of_need = needs.flat_map(|need| need.changed.iter().chain(&need.when_changed));
        vet.paths(&Vec::from_iter(edited.into_iter().chain(&self.paths).chain(of_need)))?;
        let mut notes: Vec<_> = shapes
            .iter()
            .filter(|shape| !shape.command.is_empty())
            .flat_map(|shape| vet.gaps(shape, &shapes))
            .collect();
        notes.dedup();
        let hooks = [("commit", "pre-commit"), ("push", "pre-push")].into_iter();
        let hooks = hooks.filter(|(name, _)| {
            self.needs.is_some() && self.calls.iter().any(|shape| shape.command == ["git", name])
        });
        notes.extend(hooks.map(|(name, hook)| {
            format!("For a {name}, git's {hook} hook does this job better: it checks the very files, and holds for people too. The guard tells the agent sooner.")
        }));
        Ok(notes)
    }
}
