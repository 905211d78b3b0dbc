//! A tool call as a guard sees it, whichever agent makes it.

use std::cell::OnceCell;
use std::path::Path;

use smem_base::text::strip_escapes;
use smem_shell::{Checkout, Dialect, Line};

use super::changes::{self, Change};
use super::machine::Machine;
use super::rule::{Cue, sign};
use super::tool::Tool;
use super::world::World;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outcome {
    pub output: String,
    /// `None` where the agent does not say.
    pub failed: Option<bool>,
}

#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub tool: &'a Tool,
    /// Where it starts.
    pub folder: &'a Path,
    pub machine: &'a Machine,
    /// `None` before it has run.
    pub outcome: Option<&'a Outcome>,
}

/// A call with all that it would do.
pub(super) struct Scene<'a> {
    pub call: Call<'a>,
    pub world: &'a dyn World,
    /// Empty for any tool but the shell.
    pub text: &'a str,
    pub line: Line,
    /// The working tree of each step. It is `None` outside of any, and where the step's folder is not known.
    pub checkouts: Vec<Option<Checkout>>,
    pub changes: Vec<Change>,
    pub session_checkout: Option<Checkout>,
    believed: OnceCell<String>,
}

impl<'a> Scene<'a> {
    pub fn of(call: Call<'a>, world: &'a dyn World) -> Self {
        let text = call.tool.line().unwrap_or_default();
        let line = Line::read(text, call.folder, Dialect::of(&call.machine.shell), world);
        Self {
            checkouts: line.steps.iter().map(|step| step.checkout(world)).collect(),
            changes: changes::of(call, &line, world),
            session_checkout: world.session_checkout(),
            believed: OnceCell::new(),
            call,
            world,
            text,
            line,
        }
    }

    /// The working trees whose guards may have a say, each once.
    pub fn concerned(&self) -> Vec<&Checkout> {
        let of_files = self.changes.iter().flat_map(|change| &change.names).map(|name| &name.checkout);
        let mut all = Vec::new();
        for checkout in self.session_checkout.iter().chain(self.checkouts.iter().flatten()).chain(of_files) {
            if !all.contains(&checkout) {
                all.push(checkout);
            }
        }
        all
    }

    pub fn cue(&self) -> Cue {
        let kind = if self.call.tool.line().is_some() { sign::SHELL } else { sign::TOOL };
        let mut call = format!("{kind} {}", self.text);
        for (step, checkout) in self.line.steps.iter().zip(&self.checkouts) {
            call.extend([" ", &step.arguments.program, " ", step.arguments.name()]);
            let has_glob = step.words.iter().any(|word| word.glob.is_some() || word.text.starts_with("=="));
            call.extend(has_glob.then_some(sign::GLOB));
            call.extend(
                checkout
                    .iter()
                    .filter(|checkout| Some(&checkout.top) != step.folder.as_ref())
                    .map(|_| sign::MOVED),
            );
        }
        if !self.changes.is_empty() || !self.line.is_parsed {
            call.push_str(sign::EDIT);
        }
        call.make_ascii_lowercase();
        Cue {
            call,
            output: self.call.outcome.map(|outcome| strip_escapes(&outcome.ends()).to_ascii_lowercase()),
        }
    }

    /// The shell line, or else the tool's name.
    pub fn command(&self) -> &str {
        match self.call.tool {
            Tool::Skill { .. } => "Skill",
            Tool::Edit { .. } => "Edit",
            Tool::Other { name } => name,
            Tool::Shell { .. } | Tool::EndOfTurn => self.text,
        }
    }

    /// The lines of the output that may tell of a failure.
    pub fn believed(&self) -> &str {
        self.believed.get_or_init(|| {
            let may_tell =
                |outcome: &&Outcome| self.call.tool.line().is_some() || outcome.failed == Some(true);
            self.call
                .outcome
                .filter(may_tell)
                .map(|outcome| outcome.believed(self.command()))
                .unwrap_or_default()
        })
    }
}
