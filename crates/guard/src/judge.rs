//! Whether one rule is about a call: yes, no or unknown.

use smem_base::files::{fits_glob, is_listed};
use smem_shell::{Answer, Checkout, Step, program_name};

use super::call::Scene;
use super::changes::{Change, from_top};
use super::command::Wanted;
use super::operands::Tree;
use super::rule::Rule;
use super::spec::{Edit, Shape};
use super::text::{count, occurrences};
use super::tool::{Tool, is_tool};

/// One part of a call that has one of a guard's shapes, or may have.
pub(super) struct Hit<'r> {
    pub shape: &'r Shape,
    pub answer: Answer,
    /// The step, if the shape is about a command.
    pub step: Option<usize>,
}

/// A rule of one working tree, held against a call.
#[derive(Clone, Copy)]
pub(super) struct Judge<'a> {
    pub scene: &'a Scene<'a>,
    pub rule: &'a Rule,
    pub checkout: &'a Checkout,
}

/// The longest part of a glob that stands for itself.
fn plain_part(glob: &str) -> &str {
    glob.split(['*', '?', '[', ']', '{', '}', '/']).max_by_key(|part| part.len()).unwrap_or_default()
}

/// The folders that a line of a `.gitignore` is about: `web/` for `web/**/*.ts`, and all for `*.ts`.
fn folders_of(line: &str) -> String {
    let (above, name) = line.rsplit_once('/').unwrap_or(("", line));
    let is_for_files = name.contains(['*', '?', '[', '{']);
    match above.trim_end_matches("**").trim_end_matches('/') {
        _ if !is_for_files => line.to_owned(),
        "!" | "" if line.starts_with('!') => String::new(),
        "" => "!".to_owned(),
        above if above.starts_with(['!', '/', '.']) || above.contains('/') => format!("{above}/"),
        above => format!("/{above}/"),
    }
}

fn is_in_git_dir(path: &str) -> bool {
    path.trim_start_matches('!').split('/').any(|part| part == ".git")
}

impl<'a> Judge<'a> {
    pub fn is_sessions(&self) -> bool {
        self.scene.session_checkout.as_ref() == Some(self.checkout)
    }

    /// The lists of paths within which it holds.
    pub fn limits(&self) -> impl Iterator<Item = &'a Vec<String>> {
        [&self.rule.guard.paths, &self.rule.scope].into_iter().filter(|lines| !lines.is_empty())
    }

    pub fn lists(&self, lines: &[impl AsRef<str>], path: &str) -> bool {
        let is_exactly = is_listed(lines, path, false);
        let ignores_case = || {
            self.scene
                .world
                .setting(self.checkout, "core.ignoreCase")
                .is_some_and(|value| ["true", "yes", "on", "1"].contains(&&*value))
        };
        is_exactly != (is_exactly != is_listed(lines, path, true) && ignores_case())
    }

    /// Whether a change is to one of some files, under any of its names.
    pub fn is_among(&self, lines: &[impl AsRef<str>], change: &Change) -> Answer {
        let mut names = change.names.iter().filter(|name| name.checkout == *self.checkout).peekable();
        // Git's own files are none of the working tree, so only a line that names `.git` is about them.
        let is_gits = names.peek().is_some() && names.clone().all(|name| is_in_git_dir(&name.path));
        let lines =
            Vec::from_iter(lines.iter().map(AsRef::as_ref).filter(|line| !is_gits || is_in_git_dir(line)));
        let lines = &lines[..];
        let is_here = names.peek().is_some() || change.real.is_none() && self.is_sessions();
        let globs = || lines.iter().copied().filter(|line| !line.starts_with('!'));
        let is_linked = |glob: &str| {
            let target = self.scene.world.link_target(&self.checkout.top.join(glob.trim_matches('/')));
            target.zip(change.real.as_ref()).is_some_and(|(target, real)| real.starts_with(target))
        };
        let is_mentioned = |glob: &str| self.scene.text.contains(plain_part(glob));
        match () {
            _ if names.any(|name| self.lists(lines, &name.path)) || globs().any(is_linked) => Answer::Yes,
            _ if is_here && !change.is_known() && globs().any(is_mentioned) => Answer::Unknown,
            _ if !change.is_known() && self.may_reach(lines, change) => Answer::Unknown,
            _ => Answer::No,
        }
    }

    pub fn is_within_limits(&self, change: &Change) -> Answer {
        Answer::all(self.limits().map(|lines| self.is_among(lines, change)))
    }

    /// Whether a step works in this working tree. Outside of every repository, the session's firm guards still hold,
    /// and so do those that are about the machine.
    pub fn works_here(&self, place: usize) -> Answer {
        let guard = &self.rule.guard;
        let is_about_machine = !guard.systems.is_empty() || !guard.shells.is_empty();
        match (&self.scene.checkouts[place], &self.scene.line.steps[place].works_in) {
            (Some(own), _) => (own == self.checkout).into(),
            _ if !self.is_sessions() => Answer::No,
            _ if is_about_machine => Answer::Yes,
            (None, Some(_)) => (guard.firm && guard.branches.is_empty() && guard.needs.is_none()).into(),
            (None, None) => Answer::Unknown,
        }
    }

    /// Whether a step works in one of some folders, or names one of some files.
    fn works_within(&self, lines: &[String], step: &Step) -> Answer {
        let world = self.scene.world;
        let Some(folder) = &step.works_in else { return Answer::Unknown };
        let folders: Vec<_> =
            lines.iter().map(|line| folders_of(line)).filter(|line| !line.is_empty()).collect();
        let is_in_folder = from_top(&world.real(folder), self.checkout, world)
            .is_some_and(|path| self.lists(&folders, &format!("{}/", path.trim_end_matches('/'))));
        let names_one = |operand: &smem_shell::Given| {
            let path = step.path(&operand.text).filter(|path| {
                world.entry(path) != Some(smem_shell::Entry::Missing) || operand.text.contains('/')
            });
            let path = path.and_then(|path| from_top(&path, self.checkout, world));
            path.is_some_and(|path| {
                self.lists(lines, &path) || path.ends_with('/') && self.lists(&folders, &path)
            })
        };
        let starts_from_all = lines[0].starts_with('!');
        (is_in_folder || !starts_from_all && step.arguments.operands.iter().any(names_one)).into()
    }

    fn is_on_branch(&self, step: Option<&Step>) -> Answer {
        let branches = &self.rule.guard.branches;
        let Some(first) = branches.first() else { return Answer::Yes };
        let world = self.scene.world;
        let branch =
            step.map_or_else(|| world.branch(self.checkout), |step| step.branch_of(self.checkout, world));
        let is_listed = |branch: String| {
            let fits = |glob: &&String| {
                fits_glob(&glob.trim_start_matches('!').replace('*', "**"), &branch)
                    || fits_glob(&format!("{}/**", glob.trim_start_matches('!')), &branch)
                        && glob.ends_with('*')
            };
            branches.iter().rfind(fits).map_or(first.starts_with('!'), |glob| !glob.starts_with('!'))
        };
        branch.map(is_listed).into()
    }

    /// Whether a hit is unknown for want of a branch.
    pub fn lacks_branch(&self, hit: &Hit) -> bool {
        let Some(step) = hit.step.map(|place| &self.scene.line.steps[place]) else { return false };
        let mut targets = step.arguments.with_role(smem_shell::Role::Target);
        self.is_on_branch(Some(step)) == Answer::Unknown
            || step.arguments.is(&["git", "push"])
                && targets.any(|target| target.text.contains(smem_shell::HOLE))
    }

    /// Whether the guard holds where a step runs. Under a need, paths say which edits count instead.
    pub fn holds_at(&self, place: usize) -> Answer {
        let step = &self.scene.line.steps[place];
        let here = self.works_here(place);
        if here == Answer::No {
            return here;
        }
        let limits = self
            .limits()
            .filter(|_| self.rule.guard.needs.is_none())
            .map(|lines| self.works_within(lines, step));
        let branch = if here == Answer::Yes { self.is_on_branch(Some(step)) } else { here };
        Answer::all([here, branch].into_iter().chain(limits))
    }

    /// Whether the line may run a program in a way that its steps do not show.
    fn may_hide(&self, program: &str) -> bool {
        let Scene { line, text, .. } = self.scene;
        let program = program_name(program);
        let shown =
            line.steps.iter().filter(|step| line.is_parsed && step.arguments.program == program).count();
        let has_gap = !line.is_parsed || line.steps.iter().any(|step| !step.is_program_known());
        has_gap && self.is_sessions() && occurrences(&program, text) > shown
    }

    fn commands(&self, shape: &'a Shape) -> Vec<Hit<'a>> {
        let Scene { line, world, .. } = self.scene;
        let wanted = Wanted::of(shape).within(Tree { world: *world, checkout: self.checkout });
        let hit = |place: usize| {
            let is_command =
                Some(shape.is_command(&wanted, line, place)).filter(|answer| *answer != Answer::No)?;
            let is_found =
                self.rule.guard.is_for_missing_program(shape) && world.is_on_path(&shape.command[0]);
            let answer = if is_found { Answer::No } else { is_command.min(self.holds_at(place)) };
            // An edit of words would land on the interpreter's, so such a call can only be stopped.
            let edits_words =
                shape.edits.iter().any(|edit| !matches!(edit, Edit::RunFrom(_) | Edit::Set { .. }));
            let is_beyond_edits = edits_words && wanted.through_interpreter(&line.steps[place]).is_some();
            Some(Hit { shape, answer, step: (!is_beyond_edits).then_some(place) })
        };
        let hidden =
            self.may_hide(&shape.command[0]).then_some(Hit { shape, answer: Answer::Unknown, step: None });
        (0..line.steps.len()).filter_map(hit).chain(hidden).collect()
    }

    /// `later` are the guard's shapes after this one.
    fn edits(&self, shape: &'a Shape, later: &[Shape]) -> Answer {
        let Scene { changes, line, text, .. } = self.scene;
        let exceptions = later.iter().map(|other| &other.path).filter(|path| path.starts_with('!'));
        let lines: Vec<_> = [&shape.path].into_iter().chain(exceptions).collect();
        let of_change = |change: &Change| {
            let answer = self.is_among(&lines, change);
            if answer == Answer::No {
                return answer;
            }
            let within = self.is_within_limits(change);
            if within == Answer::No {
                return within;
            }
            let text = (!shape.text.is_empty()).then(|| self.adds_text(shape, change));
            let lack = (!shape.must_write.is_empty()).then(|| self.leaves_out_text(shape, change));
            let branch = self.is_on_branch(change.step.map(|place| &line.steps[place]));
            Answer::all([answer, within, branch].into_iter().chain(text).chain(lack))
        };
        let is_mentioned = || match shape.text.is_empty() {
            true if !shape.must_write.is_empty() => {
                self.limits().flatten().any(|glob| text.contains(plain_part(glob)))
            }
            true => text.contains(plain_part(&shape.path)),
            false => count(&shape.text, shape.regex, text) > 0,
        };
        let may_hide =
            !line.is_parsed && self.is_sessions() && is_mentioned() && self.is_on_branch(None) != Answer::No;
        Answer::any(changes.iter().map(of_change).chain(may_hide.then_some(Answer::Unknown)))
    }

    /// For a shape that is about the call as a whole.
    fn is_whole_call(&self, shape: &Shape) -> bool {
        let scene = self.scene;
        match (scene.call.tool, scene.call.outcome) {
            (_, Some(_)) => {
                shape.output.as_ref().is_some_and(|causes| causes.show_in(scene.command(), scene.believed()))
            }
            (Tool::Shell { .. }, _) => {
                !shape.line.is_empty() && super::causes::runs(&shape.line, scene.text, &scene.line)
            }
            (Tool::Skill { name }, _) => {
                !shape.skill.is_empty() && name.trim_start_matches('/') == shape.skill.trim_start_matches('/')
            }
            (Tool::Other { name }, _) => !shape.tool.is_empty() && is_tool(name, &shape.tool),
            (Tool::EndOfTurn, _) => shape.end_of_turn,
            (Tool::Edit { .. }, _) => false,
        }
    }

    pub fn hits(&self) -> Vec<Hit<'a>> {
        let guard = &self.rule.guard;
        let mut hits = Vec::new();
        for (at, shape) in guard.calls.iter().enumerate() {
            let whole = |answer| Hit { shape, answer, step: None };
            match () {
                _ if self.is_sessions() && self.is_whole_call(shape) => {
                    hits.push(whole(self.is_on_branch(None)))
                }
                _ if self.scene.call.outcome.is_some() || shape.path.starts_with('!') => {}
                _ if !shape.command.is_empty() => hits.extend(self.commands(shape)),
                _ if !shape.path.is_empty() => hits.push(whole(self.edits(shape, &guard.calls[at + 1..]))),
                _ if shape.is_sure_to_fail() => {
                    let failing = (0..self.scene.line.steps.len())
                        .filter(|place| !self.failing_words(shape, *place).is_empty());
                    hits.extend(failing.map(|place| Hit {
                        shape,
                        answer: self.holds_at(place),
                        step: Some(place),
                    }));
                }
                _ => {}
            }
        }
        hits.retain(|hit| hit.answer != Answer::No);
        hits
    }
}
