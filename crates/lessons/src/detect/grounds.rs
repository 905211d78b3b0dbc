//! Whether a group of failures is a lesson, and on what grounds.

use smem_ledger::ChangeKind;

use super::blame::Role;
use super::cause::Printer;
use super::findings::Failure;
use super::general::{split_position, substance, template};
use super::groups::{Common, Group};
use super::marks::{Mark, Marks};
use super::shared_edit;
use super::suspects::TELLING;
use super::tally::Transcript;
use super::vocabulary::{is_linter, is_wish};
use super::votes::{self, Hit, Vote, commonest, sessions};

/// Without a fix or a refused word, it takes this many sessions to tell a lesson from chance.
const SEVERAL: usize = 3;
/// The same where nothing but recurrence speaks for it.
const MANY: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Grounds {
    /// A program, a word of a command or a goal fails, and hardly ever passes.
    NeverPasses,
    /// Sessions cleared it by the same change.
    SharedFix,
    /// Sessions cleared it by much the same edit.
    SharedEdit,
    /// A linter keeps making the same complaint, though it names no rule.
    Linted,
    /// A hook or the shell keeps turning calls away for it.
    Refused,
    /// Sessions each cleared it at once, by rewording the command in their own way.
    Habit,
    /// The same line meets session after session, and none takes it for a fault in its own work.
    Standing,
}

/// A group that is a lesson.
pub(super) struct ProvenLesson {
    pub grounds: Grounds,
    /// Of groups that share their calls, the strongest is the lesson.
    pub strength: f64,
}

/// Every transcript, for what it saw pass.
pub(super) struct Judge<'a>(pub &'a [Transcript]);

fn share(hits: &[Hit], is: impl Fn(&Failure) -> bool) -> f64 {
    hits.iter().filter(|(_, failure)| is(failure)).count() as f64 / hits.len() as f64
}

impl Judge<'_> {
    /// In how many sessions a shape of call passed, or a call passed with a line.
    fn passes(&self, mark: Mark) -> usize {
        let has = Marks::having(mark);
        let passed = self.0.iter().filter(|transcript| has(&transcript.findings.passed));
        passed.map(|transcript| &transcript.session).collect::<std::collections::BTreeSet<_>>().len()
    }

    /// Whether calls that pass print the line too, in about as many sessions.
    pub fn is_usual(&self, group: &Group) -> bool {
        let line = commonest(group.hits.iter().map(|(_, failure)| Mark::of_line(&failure.cause.line)));
        matches!(group.common, Common::Line { .. } | Common::Wording(_))
            && line.is_some_and(|(mark, _)| 3 * self.passes(mark) > sessions(&group.hits))
    }

    pub fn verdict(&self, group: &Group) -> Option<ProvenLesson> {
        let (hits, count) = (&group.hits[..], sessions(&group.hits));
        let weight = group.weight();
        let votes = votes::votes(hits);
        let best = votes::shared(hits, &votes);
        let grounds = match &group.common {
            Common::Word { goal, blamed } => {
                // An operand is often a guess, and two sessions can guess alike.
                let least = match blamed.role {
                    Role::Operand if blamed.word.contains(['/', '.']) => MANY,
                    Role::Operand if hits[0].1.cause.printer != Printer::Tool => SEVERAL,
                    _ => 0,
                };
                let passes = self.passes(blamed.shape(goal)?);
                let is_refused = blamed.role == Role::Program
                    || blamed.role == Role::Flag && passes <= count && count >= SEVERAL;
                (count >= least && (is_refused || 2 * passes <= count && share(hits, is_work) < 0.5))
                    .then_some(Grounds::NeverPasses)?
            }
            Common::Shape { goal, flag } => {
                let is_rare = 5 * self.passes(Mark::of_shape(goal, flag)) <= count;
                (count >= SEVERAL && is_rare && share(hits, is_work) < 0.25)
                    .then_some(Grounds::NeverPasses)?
            }
            _ if self.is_usual(group) => return None,
            _ => of_line(group, weight, &votes, best)?,
        };
        let support = match best {
            Some(best) => {
                let recovered = hits.iter().filter(|(_, failure)| failure.recovery.is_some()).count();
                (best.sessions.len() + count) as f64 / 2.0
                    * (best.cases.len() as f64 / recovered as f64).min(1.0)
            }
            None => count as f64 * 0.4,
        };
        // Of lines that come together, the one that says most is the cause.
        let says = [0.3, 0.4, 0.8, 1.0][substance(&template(&hits[0].1.cause.locus, true)).min(3)];
        let says = if matches!(group.common, Common::Word { .. }) || hits[0].1.cause.printer >= Printer::Shell
        {
            1.0
        } else {
            says
        };
        Some(ProvenLesson { grounds, strength: support * says * (2.0 + weight.min(6.0)) })
    }
}

/// Whether a failure looks like work in progress.
pub(super) fn is_work(failure: &Failure) -> bool {
    failure.in_own_work || failure.recovery.as_ref().is_some_and(|recovery| recovery.after_edits)
}

/// Whether an agent got past a failure by rewording the command and nothing else.
fn is_reworded(failure: &Failure) -> bool {
    failure.recovery.as_ref().is_some_and(|recovery| {
        let mut kinds = recovery.changes.iter().map(|change| change.kind);
        !recovery.after_edits
            && !recovery.changes.is_empty()
            && kinds.all(|kind| kind < ChangeKind::Directory)
    })
}

fn of_line(group: &Group, weight: f64, votes: &[Vote], best: Option<&Vote>) -> Option<Grounds> {
    let (hits, count) = (&group.hits[..], sessions(&group.hits));
    let is_mostly = |is: &dyn Fn(&Failure) -> bool| share(hits, is) > 0.5;
    let speaks = |printer| is_mostly(&|failure| failure.cause.printer == printer);
    let blames =
        |role| is_mostly(&|failure| failure.cause.blamed.as_ref().is_some_and(|blamed| blamed.role == role));
    let is_exact = matches!(group.common, Common::Line { .. });
    let says = |words: usize| substance(&hits[0].1.cause.locus) >= words;
    let is_telling = weight >= f64::from(TELLING) - 0.5;
    let is_one_goal = commonest(hits.iter().map(|(_, failure)| failure.cause.value("command")))
        .is_some_and(|(_, times)| 4 * times >= 3 * hits.len());

    if speaks(Printer::Hook) {
        return Some(Grounds::Refused);
    }
    // A heading such as `Options:` comes with a fault, and would be recognised in any other output too.
    if !says(2) && is_mostly(&|failure| failure.cause.line.ends_with(':')) {
        return None;
    }
    if let Some(best) = best {
        // Lines about different names are one lesson only if the change clears it for more than one.
        let names = best
            .cases
            .iter()
            .map(|case| &case.failure.cause.locus)
            .collect::<std::collections::BTreeSet<_>>();
        let is_chance = matches!(best.kind, ChangeKind::Retry | ChangeKind::Directory)
            && !is_telling
            && best.trials < 2 * SEVERAL;
        let is_plain = best.trials < SEVERAL && share(hits, |failure| failure.cause.is_doubtful) == 1.0;
        if (is_exact || names.len() > 1) && !is_chance && !is_plain {
            return Some(Grounds::SharedFix);
        }
    }
    // Sessions that start a program in several other ways agree that the usual way is wrong.
    let restarts = votes
        .iter()
        .filter(|vote| matches!(vote.kind, ChangeKind::Launcher | ChangeKind::Program) && vote.trials > 0);
    let restarted = votes::sessions_of(restarts.flat_map(|vote| &vote.cases));
    if is_telling && !blames(Role::Program) && restarted >= SEVERAL && 3 * restarted >= count {
        return Some(Grounds::SharedFix);
    }
    if speaks(Printer::Tool) {
        // The slips of the agent's own tools are mended at once; a server's refusal holds for every session.
        return (is_exact && hits[0].1.command.starts_with("mcp") && says(4)).then_some(Grounds::Refused);
    }
    if speaks(Printer::Shell) {
        let is_guess = blames(Role::Program) || blames(Role::Operand);
        return (count >= SEVERAL && !is_guess || blames(Role::Pattern)).then_some(Grounds::Refused);
    }
    let shares_edit = shared_edit::example(votes)
        .is_some_and(|edit| edit.sessions >= SEVERAL && 3 * edit.sessions >= count);
    let shares_file = shared_edit::file(votes).is_some_and(|(_, times)| 2 * times > count);
    let is_routine = is_mostly(&|failure| failure.cause.routine);
    if is_exact && says(4) && is_telling && (shares_edit || shares_file && !is_routine) {
        return Some(Grounds::SharedEdit);
    }
    let linted = sessions(hits.iter().filter(|(_, failure)| is_linter(failure.cause.value("command"))));
    // A compiler that the linter runs numbers its errors, or names what it is missing.
    let is_style = !hits[0].1.cause.line.contains("[E") && is_wish(&hits[0].1.cause.locus);
    if is_exact && says(4) && is_telling && linted >= MANY && is_style {
        return Some(Grounds::Linted);
    }
    let reworded = sessions(hits.iter().filter(|(_, failure)| is_reworded(failure)));
    let is_path = |failure: &Failure| {
        failure.cause.blamed.as_ref().is_some_and(|blamed| blamed.word.contains(['/', '.']))
    };
    if reworded >= SEVERAL
        && 2 * reworded > count
        && is_one_goal
        && speaks(Printer::Program)
        && share(hits, is_path) < 0.25
    {
        return Some(Grounds::Habit);
    }
    let is_finding = 2 * linted > count && !speaks(Printer::Program);
    let is_about_code = is_finding
        || is_mostly(&|failure| {
            failure.cause.blamed.is_some() || split_position(&failure.cause.line).is_some()
        });
    (is_exact && count >= MANY && is_telling && says(2) && !is_about_code && share(hits, is_work) < 0.34)
        .then_some(Grounds::Standing)
}
