//! The words on which a step is sure to fail, as the disk shows. Changing one cannot harm a line that works.

use smem_shell::{Argument, Entry, Role, Step, resolved};

use super::judge::Judge;
use super::spec::{Expansion, Shape};

impl Judge<'_> {
    /// The places of such words in a step.
    pub fn failing_words(&self, shape: &Shape, place: usize) -> Vec<usize> {
        let step = &self.scene.line.steps[place];
        let Some(kind) = shape.unquoted else { return self.misplaced(step) };
        // A wrapper has the words of all that it runs.
        if !step.is_in_zsh || step.wrapper.is_some() || step.arguments.name() == "noglob" {
            return Vec::new();
        }
        let aborts = |at: &usize| match kind {
            Expansion::Equals => step.words[*at].typed.raw.starts_with("=="),
            Expansion::NoMatch => self.is_never_matched(&step.words[*at]),
        };
        (1..step.words.len()).filter(aborts).collect()
    }

    /// Braces and loops make several globs of one typed word, which can be quoted only for all of them at once.
    fn is_never_matched(&self, word: &Argument) -> bool {
        let steps = self.scene.line.steps.iter().filter(|step| step.wrapper.is_none());
        let mut uses = steps.flat_map(|step| step.words.iter().map(move |word| (step, word)));
        !word.wildcards.is_empty()
            && uses
                .all(|(step, other)| other.typed.span != word.typed.span || self.matches_nothing(step, other))
    }

    fn matches_nothing(&self, step: &Step, word: &Argument) -> bool {
        let world = self.scene.world;
        let Some(glob) = word.glob.as_ref() else { return false };
        let is_empty = |folder| world.matches(folder, glob).is_some_and(|found| found.is_empty());
        // `--include=*.go` and `pulls?state=open` name nothing that a program makes, in any folder.
        if word.text.contains('=') {
            return is_empty(step.folder.as_deref().unwrap_or(self.scene.call.folder));
        }
        let is_sure = word.is_known() && !step.has_changed_disk && !step.is_conditional;
        is_sure
            && step.folder.as_deref().is_some_and(|folder| {
                resolved(folder, &word.text).starts_with(&self.checkout.top) && is_empty(folder)
            })
    }

    /// The paths that a step needs, which are not there, but would be from the top of the repository.
    fn misplaced(&self, step: &Step) -> Vec<usize> {
        let world = self.scene.world;
        let is_sure =
            !step.has_changed_disk && !step.may_fail && !step.is_conditional && step.folder == step.works_in;
        let Some(folder) = step.folder.as_ref().filter(|_| is_sure && !step.words.is_empty()) else {
            return Vec::new();
        };
        let moves = ["cd", "pushd"].contains(&step.arguments.name());
        let needed = step
            .arguments
            .operands
            .iter()
            .filter(|given| moves || matches!(given.role, Some(Role::Input | Role::Inputs)));
        let needed = needed.filter_map(|given| given.at).chain(step.words[0].text.contains('/').then_some(0));
        let is_there = |from, at: &usize| {
            // pytest names a test after its file.
            let path = step.words[*at].text.split("::").next().unwrap_or_default();
            world
                .entry(&resolved(from, path))
                .map(|entry| if moves { entry == Entry::Folder } else { entry != Entry::Missing })
        };
        let plain = needed.filter(|at| {
            step.words[*at].span().is_some()
                && step.words[*at].glob.is_none()
                && !step.words[*at].text.starts_with("..")
        });
        let (missing, found): (Vec<_>, Vec<_>) = plain.partition(|at| is_there(folder, at) == Some(false));
        let is_from_top = |at: &usize| is_there(&self.checkout.top, at) != Some(false);
        // A step that names a file of this folder too was not written for the top.
        if !found.iter().all(is_from_top) {
            return Vec::new();
        }
        missing.into_iter().filter(is_from_top).collect()
    }
}
