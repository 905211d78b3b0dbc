//! The words of a command that are paths. A rule gives them from the top of its repository, and a call from anywhere.

use smem_base::files::fits_glob;
use smem_shell::{Arguments, Checkout, Entry, Given, HOLE, Role, Step, resolved};

use super::changes::from_top;
use super::world::World;

/// The working tree from whose top a rule's paths lead.
#[derive(Clone, Copy)]
pub(super) struct Tree<'a> {
    pub world: &'a dyn World,
    pub checkout: &'a Checkout,
}

/// Whether the data on programs says that an operand or a flag's value is a path.
pub(super) fn is_path(arguments: &Arguments, given: &Given) -> bool {
    match given.role {
        Some(Role::Input | Role::Inputs | Role::Paths | Role::Changed | Role::Copies | Role::Folder) => true,
        // What a push writes to is a branch.
        Some(Role::Target) => !arguments.is(&["git", "push"]),
        _ => false,
    }
}

/// The script that a step hands to a shell or an interpreter, as a step that starts it directly.
pub(super) fn script_of(step: &Step) -> Option<Step> {
    let arguments = &step.arguments;
    let only_checks = arguments.usage().is_some_and(|usage| usage.is_shell) && arguments.has_any(&["-n"]);
    let at = match &*step.words.first()?.text {
        "source" | "." => 1,
        _ if only_checks || arguments.only_views() => return None,
        _ => arguments.operands.first().filter(|first| first.role == Some(Role::Input))?.at?,
    };
    let mut script = step.clone();
    script.words.drain(..at);
    script.arguments = Arguments::read(&Vec::from_iter(script.words.iter().map(|word| &*word.text)));
    script.has_own_path = true;
    (!script.words.is_empty()).then_some(script)
}

fn is_inside(path: &str, folder: &str) -> bool {
    path.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/'))
}

impl Tree<'_> {
    /// A path from the top, with no `/` at its end. The top itself is empty.
    fn named(&self, path: &std::path::Path) -> Option<String> {
        Some(from_top(path, self.checkout, self.world)?.trim_end_matches('/').to_owned())
    }

    fn of_rule(&self, word: &str) -> Option<String> {
        let is_relative = !word.starts_with(['/', '~']) && !word.is_empty() && word != "*";
        self.named(&resolved(&self.checkout.top, word)).filter(|_| is_relative)
    }

    /// Whether a step's program is the file that a rule names.
    pub fn is_program(&self, step: &Step, wanted: &str) -> bool {
        let own = step.words.first().and_then(|word| self.named(&step.shells_path(&word.text)?));
        own.is_some() && own == self.of_rule(wanted)
    }

    /// The path that an operand of a rule names, if it names one.
    pub fn path_of(&self, rule: &Arguments, operand: &Given) -> Option<String> {
        let is_on_disk = || {
            operand.role.is_none()
                && operand.text.contains(['.', '/'])
                && self.world.entry(&resolved(&self.checkout.top, &operand.text)) != Some(Entry::Missing)
        };
        (is_path(rule, operand) || is_on_disk()).then(|| self.of_rule(&operand.text))?
    }

    /// Whether an operand of a step is a rule's path, lies in it, or takes it in.
    pub fn meets(&self, step: &Step, given: &Given, wanted: &str) -> bool {
        let arguments = &step.arguments;
        let may_be_path = given.role.is_none() || is_path(arguments, given);
        let path = step.path(&given.text).filter(|_| may_be_path && !given.text.is_empty());
        let Some(own) = path.and_then(|path| self.named(&path)) else { return false };
        // A rule about the top, such as `git add .`, is about taking everything at once.
        if wanted.is_empty() {
            return own.is_empty();
        }
        let is_it = |path: &str| {
            path == wanted || is_inside(path, wanted) || wanted.contains('*') && fits_glob(wanted, path)
        };
        let descends = !arguments.only_views() || arguments.has_any(&["--recursive"]);
        let glob = given.at.and_then(|at| step.words[at].glob.as_ref());
        // Git reads a quoted glob by itself.
        let is_glob = (glob.is_some() || arguments.name() == "git") && !own.contains(HOLE);
        let is_hidden = |path: &str| smem_base::text::file_name(path).starts_with('.');
        let found =
            glob.zip(step.works_in.as_ref()).and_then(|(glob, folder)| self.world.matches(folder, glob));
        is_it(&own)
            || descends && is_inside(wanted, &own)
            || is_glob && fits_glob(&own, wanted) && (is_hidden(&own) || !is_hidden(wanted))
            || found.iter().flatten().filter_map(|path| self.named(path)).any(|path| is_it(&path))
    }
}
