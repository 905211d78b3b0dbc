//! What a call does to the text of a file: whether it adds a forbidden text, or leaves out a required one.

use smem_shell::{Answer, Entry, HOLE, Role};

use super::changes::Change;
use super::judge::Judge;
use super::spec::Shape;
use super::text::count;
use super::tool::FileEdit;

impl FileEdit {
    /// The text that it leaves, if that can be told.
    fn made_on(&self, former: Option<String>) -> Option<String> {
        match () {
            _ if self.is_removal => Some(String::new()),
            _ if self.is_whole => self.added.clone(),
            _ if self.replacements.is_empty() => None,
            _ => self.replacements.iter().try_fold(former?, |text, one| one.made_on(&text)),
        }
    }
}

impl Judge<'_> {
    fn entry(&self, change: &Change) -> Option<Entry> {
        self.scene.world.entry(change.real.as_ref().filter(|_| change.is_known())?)
    }

    /// What a file holds before the call. A new one holds nothing.
    fn before(&self, change: &Change) -> Option<String> {
        match self.entry(change) {
            Some(Entry::Missing) => Some(String::new()),
            // Agents give the text to replace with plain line ends, whichever the file has.
            _ => Some(self.scene.world.text(change.real.as_ref()?)?.replace("\r\n", "\n")),
        }
    }

    /// All that the call does to a change's file, in order.
    fn of_same_file<'c>(&'c self, change: &'c Change) -> impl Iterator<Item = &'c Change> {
        let is_same = move |other: &&Change| {
            std::ptr::eq(*other, change) || change.is_known() && other.real == change.real
        };
        self.scene.changes.iter().filter(is_same)
    }

    fn after(&self, change: &Change, before: Option<String>) -> Option<String> {
        self.of_same_file(change).fold(before, |text, one| one.edit.made_on(text))
    }

    /// The text of the one file that a step copies or moves.
    fn copied(&self, change: &Change) -> Option<String> {
        let step = &self.scene.line.steps[change.step?];
        let arguments = &step.arguments;
        let [source, _] = &arguments.operands[..] else { return None };
        let copies =
            source.role == Some(Role::Copies) || arguments.name() == "mv" || arguments.is(&["git", "mv"]);
        self.scene.world.text(&step.path(&source.text).filter(|_| copies)?)
    }

    /// Whether a call leaves a file with more of a text than it had.
    pub fn adds_text(&self, shape: &Shape, change: &Change) -> Answer {
        let Some(added) = &change.edit.added else { return Answer::Unknown };
        let in_text = |text: &str| count(&shape.text, shape.regex, text);
        let before = self.before(change);
        match before.clone().zip(self.after(change, before)) {
            Some((before, after)) => (in_text(&after) > in_text(&before)).into(),
            None => (in_text(added) > in_text(&change.edit.removed)).into(),
        }
    }

    /// Whether a call makes a file without a text, or takes the text out of one.
    pub fn leaves_out_text(&self, shape: &Shape, change: &Change) -> Answer {
        let holds = |text: &str| count(&shape.must_write, shape.regex, text) > 0;
        let (entry, before) = (self.entry(change), self.before(change));
        let is_new = entry == Some(Entry::Missing);
        let is_exempt = !is_new && before.as_deref().is_some_and(|text| !holds(text));
        let is_removed = self.of_same_file(change).last().is_some_and(|last| last.edit.is_removal);
        if is_exempt || is_removed || entry == Some(Entry::Folder) {
            return Answer::No;
        }
        let FileEdit { added, removed, .. } = &change.edit;
        let is_due = is_new || before.is_some();
        match (self.after(change, before).or_else(|| self.copied(change)), added) {
            (Some(after), _) if holds(&after) => Answer::No,
            (Some(after), _) if is_due && !after.contains(HOLE) => Answer::Yes,
            (None, Some(added)) if holds(added) => Answer::No,
            // An edit tool shows all that it takes out, even where the file cannot be read.
            (None, Some(_)) if change.step.is_none() => (is_new || holds(removed)).into(),
            _ => Answer::Unknown,
        }
    }
}
