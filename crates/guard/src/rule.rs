//! The one kind of rule that a hook applies: a guard, with what it needs of its pattern.

use serde::{Deserialize, Serialize};
use smem_base::expressions::words_of;
use smem_base::is_default;
use smem_shell::{Usage, program_name};

use super::call::{Call, Scene};
use super::causes::Causes;
use super::judge::Judge;
use super::spec::{Act, Guard, Shape};
use super::world::World;

/// What a cue holds, besides its line and its programs, to say what kind of call it is.
pub(super) mod sign {
    pub const EDIT: &str = "<edit>";
    pub const TOOL: &str = "<tool>";
    pub const SHELL: &str = "<shell>";
    /// A word that zsh may abort on.
    pub const GLOB: &str = "<glob>";
    /// A step that does not start at the top of its repository.
    pub const MOVED: &str = "<moved>";
    /// Before each word that only the cue of an output has.
    pub const OUTPUT: &str = ">";
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rule {
    /// The pattern's.
    pub id: String,
    pub name: String,
    /// What the agent is told to do.
    pub fix: String,
    pub guard: Guard,
    /// The paths that the pattern is limited to.
    #[serde(default, skip_serializing_if = "is_default")]
    pub scope: Vec<String>,
    /// Whether it is from the person's own catalog, and so gives way to the team's.
    #[serde(skip)]
    pub is_personal: bool,
}

/// The words of which any match of an expression has one. An empty word is in every text.
fn words(expression: &str) -> impl Iterator<Item = String> {
    let printable = |word: Vec<u8>| {
        let word = String::from_utf8_lossy(&word).to_ascii_lowercase();
        word.split(|c: char| c.is_control() || c == char::REPLACEMENT_CHARACTER)
            .next()
            .unwrap_or_default()
            .to_owned()
    };
    words_of(expression).unwrap_or(vec![Vec::new()]).into_iter().map(printable)
}

fn keys(shape: &Shape) -> Vec<String> {
    match (shape.command.first(), &shape.output) {
        (Some(program), _) => {
            let name = program_name(program);
            let usual = Usage::of(&name).map(|usage| usage.names[0].to_owned());
            [name.to_ascii_lowercase()].into_iter().chain(usual).collect()
        }
        (_, Some(causes)) => causes
            .cause
            .iter()
            .flat_map(|cause| words(cause))
            .map(|word| sign::OUTPUT.to_owned() + &word)
            .collect(),
        _ if !shape.line.is_empty() => words(&shape.line).collect(),
        _ if !shape.path.is_empty() => vec![sign::EDIT.to_owned()],
        _ if shape.unquoted.is_some() => vec![sign::GLOB.to_owned()],
        _ if shape.misplaced => vec![sign::MOVED.to_owned()],
        _ => vec![sign::TOOL.to_owned()],
    }
}

impl Guard {
    /// The reminder of a pattern's `match`: before a command that is known to fail, and when a cause shows.
    pub fn of_match(before: Option<&str>, causes: Causes) -> Option<Self> {
        let before = before.map(|line| Shape { line: line.to_owned(), ..Shape::default() });
        let after = (!causes.cause.is_empty()).then(|| Shape { output: Some(causes), ..Shape::default() });
        let calls: Vec<_> = before.into_iter().chain(after).collect();
        (!calls.is_empty()).then(|| Self { action: Act::Remind, calls, ..Self::default() })
    }
}

impl Rule {
    /// Whether it was made of a pattern's `match`. Nobody signed it as a guard, so it is neither counted nor lowered.
    pub fn is_of_match(&self) -> bool {
        self.guard.calls.iter().any(|shape| !shape.line.is_empty() || shape.output.is_some())
    }

    /// Words of which one [fits](Cue::fits) any call that concerns it. They let a table pass over most rules unread.
    pub fn keys(&self) -> Vec<String> {
        let mut all: Vec<_> = self.guard.calls.iter().flat_map(keys).collect();
        if self.guard.needs.is_some() {
            all.extend([sign::EDIT, sign::SHELL].map(str::to_owned));
        }
        all.dedup();
        all
    }
}

/// What a call shows at a glance, in lower case.
#[derive(Default)]
pub struct Cue {
    pub(super) call: String,
    pub(super) output: Option<String>,
}

impl Cue {
    pub fn fits(&self, key: &str) -> bool {
        match key.strip_prefix(sign::OUTPUT) {
            Some(word) if self.output.as_ref().is_some_and(|output| output.contains(word)) => true,
            _ => self.call.contains(key),
        }
    }
}

/// A call that is read once, to be held against many rules in turn.
pub struct Reading<'a> {
    scene: Scene<'a>,
    pub cue: Cue,
}

impl<'a> Reading<'a> {
    pub fn of(call: Call<'a>, world: &'a dyn World) -> Self {
        let scene = Scene::of(call, world);
        Self { cue: scene.cue(), scene }
    }

    /// If not, [`decide`](crate::decide) gives an empty ruling for this rule alone.
    pub fn concerns(&self, rule: &Rule) -> bool {
        let scene = &self.scene;
        let has_hits = |checkout| !Judge { scene, rule, checkout }.hits().is_empty();
        rule.guard.holds_on(scene.call.machine)
            && (rule.guard.needs.is_some() || scene.concerned().into_iter().any(has_hits))
    }
}
