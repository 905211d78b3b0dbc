//! The causes of one call: whether it failed, even if its status hides that, and which lines say why.

use serde::{Deserialize, Serialize};

use super::general::{self, without_prefix};
use super::placeholders::{Values, fill};
use super::rules::{LineKind, Noise, Rules, Setting};
use crate::base::text::{clip, file_name};
use crate::capture::excerpt::{is_complaint, is_pass, speaker};
use crate::capture::{Kind, Outcome, Sandbox, Step, is_default};
use crate::shell::{Invocation, Script, is_shell};

/// How many lines that no rule knows are taken from one call.
const MAX_UNKNOWN: usize = 2;

/// Why a call failed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Cause {
    pub signal: String,
    /// From the rule; for a line that no rule knows, its template.
    pub locus: String,
    pub line: String,
    #[serde(skip_serializing_if = "is_default")]
    pub rule: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub values: Values,
    /// It came among compile errors or failing tests, so an edit that clears it proves nothing.
    #[serde(skip_serializing_if = "is_default")]
    pub routine: bool,
    /// The source line that a diagnostic quotes.
    #[serde(skip)]
    pub source: Option<String>,
    /// Which invocation of the shell line printed it.
    #[serde(skip)]
    pub culprit: Option<usize>,
}

impl Cause {
    pub fn is_same(&self, other: &Cause) -> bool {
        (&self.signal, &self.locus) == (&other.signal, &other.locus)
    }

    pub fn is_lint(&self) -> bool {
        self.signal == "lint"
    }

    /// Whether a rule or a linter's tag identifies it, rather than its wording alone.
    pub fn is_named(&self) -> bool {
        self.rule.is_some() || self.is_lint()
    }
}

#[derive(Default)]
pub(super) struct Diagnosis {
    pub causes: Vec<Cause>,
    /// It failed, whether or not a line says why.
    pub failed: bool,
}

pub(super) fn is_check(invocation: &Invocation) -> bool {
    let goal = invocation.goal();
    ["lint", "check", "clippy", "vet", "ruff", "rubocop", "biome", "flake8", "detekt"]
        .iter()
        .any(|word| goal.contains(word))
}

/// Which output lines can be believed to come from a program that ran, and not from text it showed.
#[derive(Clone, Copy, PartialEq)]
enum Trust {
    All,
    ComplaintsAndLint,
    Complaints,
}

fn trust(step: &Step, script: &[Invocation]) -> Trust {
    let failed = step.outcome == Outcome::Failed;
    if script.iter().all(Invocation::is_viewer) {
        let asked_once = matches!(script, [only] if ["git", "gh"].contains(&only.program()));
        return if failed && asked_once && !step.input.contains("--log") {
            Trust::All
        } else {
            Trust::Complaints
        };
    }
    let shows_file = |invocation: &Invocation| {
        invocation.fed_by.is_none()
            && ["cat", "head", "tail", "sed", "nl", "grep", "rg"].contains(&invocation.program())
            && !invocation.is_hand_edit()
    };
    let own_log = script.iter().any(|invocation| invocation.writes && !invocation.is_viewer());
    let mut lines = step.output.lines().map(without_prefix);
    let tests_passed = lines.clone().any(is_pass) && !lines.any(says_run_failed);
    match !failed && (tests_passed || script.iter().any(shows_file) && !own_log) {
        true if script.iter().any(is_check) => Trust::ComplaintsAndLint,
        true => Trust::Complaints,
        false => Trust::All,
    }
}

/// Whether a line is a runner's own word that the run failed.
fn says_run_failed(line: &str) -> bool {
    let counted = |word: &str| {
        line.split_once(word).is_some_and(|(before, _)| {
            before.rsplit(' ').next().is_some_and(|n| n.parse::<u32>().is_ok_and(|n| n > 0))
        })
    };
    [
        "FAIL",
        "--- FAIL",
        "panic:",
        "BUILD FAIL",
        "ELIFECYCLE",
        "ERROR task",
        "make: ***",
        "error: could not compile",
        "** BUILD FAILED",
    ]
    .iter()
    .any(|start| line.starts_with(start))
        || [" failed", " failing", " failures", " errors"].into_iter().any(counted)
}

/// Whether a shell's complaint is about this very line, and not quoted from a log.
fn concerns(line: &str, command: &str) -> bool {
    let mentions = |subject: &str| {
        let subject = file_name(subject.trim_matches(['\'', '"', '`', ' ']));
        !subject.is_empty() && command.contains(subject)
    };
    !speaker(line).is_some_and(is_shell)
        || line.split(": ").skip(1).chain(line.rsplit(' ').next()).any(mentions)
}

/// Whether a step is git-smem itself, whose output quotes the very failures that it reports.
fn is_our_own(step: &Step) -> bool {
    step.tool.contains("smem")
        || ["git smem", "git-smem"].iter().any(|name| step.input.contains(name)) && {
            let runs_us = |run: &Invocation| run.program() == "git-smem" || run.goal() == "git smem";
            Script::parse(&step.input).invocations.iter().any(runs_us)
        }
}

pub(super) fn diagnose<'a>(
    step: &Step,
    script: impl FnOnce() -> &'a [Invocation],
    rules: &Rules,
) -> Diagnosis {
    let failed = step.outcome == Outcome::Failed;
    let ran = matches!(step.outcome, Outcome::Ok | Outcome::Unknown);
    if !(failed || ran && !step.output.is_empty()) || is_our_own(step) {
        return Diagnosis::default();
    }
    let is_shell_call = step.kind == Kind::Shell;
    let script = if is_shell_call { script() } else { &[] };
    let trust = if is_shell_call { trust(step, script) } else { Trust::All };
    let setting =
        Setting { command: is_shell_call.then_some(&step.input), sandboxed: step.sandbox == Sandbox::Inside };
    let (mut causes, mut unknown, mut routine, mut run_failed) =
        (Vec::<Cause>::new(), Vec::new(), false, false);
    let lines: Vec<_> = step.output.lines().collect();
    for (number, raw) in lines.iter().enumerate() {
        let line = without_prefix(raw);
        let complains = is_complaint(line, &step.input) && (failed || concerns(line, &step.input));
        if trust == Trust::Complaints && !complains {
            continue;
        }
        run_failed |= trust == Trust::All && says_run_failed(line);
        let named = match (rules.classify(line, setting), general::rule_tag(line)) {
            (LineKind::Cause(rule, mut values), _) => {
                let culprit = culprit(script, line, &values, rule.signal == "lint");
                describe(culprit.map(|at| &script[at]), step, &mut values);
                let locus = fill(rule.locus.as_ref().unwrap_or(&rule.id), &values);
                Cause {
                    signal: rule.signal.clone(),
                    locus,
                    rule: Some(rule.id.clone()),
                    values,
                    culprit,
                    ..Cause::default()
                }
            }
            (LineKind::Noise(kind), _) => {
                routine |= kind == Noise::Routine && trust == Trust::All;
                continue;
            }
            (LineKind::Unknown, Some(tag)) if !raw.starts_with([' ', '\t']) => {
                let mut values = Values::from([("rule".to_owned(), tag.to_owned())]);
                let culprit = culprit(script, line, &Values::new(), true);
                describe(culprit.map(|at| &script[at]), step, &mut values);
                Cause {
                    signal: "lint".to_owned(),
                    locus: tag.to_owned(),
                    values,
                    culprit,
                    ..Cause::default()
                }
            }
            (LineKind::Unknown, _) => {
                let is_last_word = failed && number + 1 == lines.len() && lines.len() <= 3;
                let strength = general::strength(line).max(u8::from(is_last_word));
                let strength = strength + u8::from(complains && strength == 1);
                let is_indented = raw.starts_with(['\t', ' ']);
                if (trust == Trust::All || complains) && strength > u8::from(!failed || is_indented) {
                    unknown.push((strength, line));
                }
                continue;
            }
        };
        let believed = trust == Trust::All || complains || named.is_lint();
        if believed && !causes.iter().any(|cause| cause.is_same(&named)) {
            let source = lines.get(number + 1).map(|next| without_prefix(next).to_owned());
            causes.push(Cause { line: line.to_owned(), source, ..named });
        }
    }
    if causes.is_empty() {
        unknown.sort_by_key(|(strength, _)| std::cmp::Reverse(*strength));
        for cause in unknown.into_iter().filter_map(|(_, line)| unknown_cause(line, script, step)) {
            if causes.len() < MAX_UNKNOWN && !causes.iter().any(|other| other.is_same(&cause)) {
                causes.push(Cause {
                    routine: routine || run_failed && lines.iter().any(|line| line.contains("FAIL")),
                    ..cause
                });
            }
        }
    }
    // A search that finds nothing, or a comparison that differs, exits with 1 and has not failed.
    let found_nothing = causes.is_empty()
        && step.exit == Some(1)
        && !routine
        && !run_failed
        && script.last().is_some_and(Invocation::is_viewer);
    Diagnosis { failed: !causes.is_empty() || run_failed || failed && !found_nothing, causes }
}

fn unknown_cause(line: &str, script: &[Invocation], step: &Step) -> Option<Cause> {
    let template = general::template(line, false);
    let words: Vec<_> = general::telling_words(&template).collect();
    if words.len() < 2 {
        return None;
    }
    let culprit = culprit(script, line, &Values::new(), false);
    let mut values = Values::new();
    describe(culprit.map(|at| &script[at]), step, &mut values);
    // A few common words could come from any program, so then the program is part of the cause.
    let is_particular = words.len() > 4
        || speaker(line)
            .is_some_and(|name| is_shell(name) || Some(name) == values.get("program").map(String::as_str))
        || words.iter().any(|word| word.contains('_'));
    if !is_particular {
        values.insert("about".to_owned(), values.get("program").cloned().unwrap_or_default());
    }
    let locus =
        values.get("about").map_or_else(|| template.clone(), |program| format!("{program}: {template}"));
    Some(Cause {
        signal: "error".to_owned(),
        locus,
        line: line.to_owned(),
        values,
        culprit,
        ..Cause::default()
    })
}

/// Fills the `{program}` and `{command}` placeholders, unless the rule captured them.
fn describe(culprit: Option<&Invocation>, step: &Step, values: &mut Values) {
    let (program, goal) = culprit
        .map_or_else(|| (step.tool.clone(), step.tool.clone()), |run| (run.program().to_owned(), run.goal()));
    values.entry("program".to_owned()).or_insert_with(|| clip(&program, 60).into_owned());
    values.entry("command".to_owned()).or_insert_with(|| clip(&goal, 80).into_owned());
}

/// The invocation that most likely printed `line`.
fn culprit(script: &[Invocation], line: &str, values: &Values, is_lint: bool) -> Option<usize> {
    let runs = |name: &str| {
        script.iter().position(|run| {
            run.program() == file_name(name) || run.launcher.iter().any(|word| word.text == name)
        })
    };
    let has_argument = |subject: &str| {
        script.iter().position(|run| {
            run.arguments().any(|word| word == subject || word.split('=').next() == Some(subject))
        })
    };
    let subject = || {
        values
            .get("flag")
            .map(String::as_str)
            .or(line.rsplit(' ').next())
            .filter(|subject| subject.len() > 1 && !is_lint)
    };
    let working = || {
        script.iter().rposition(|run| {
            !run.is_viewer() && run.fed_by.is_none() && !["git", "mkdir", "rm"].contains(&run.program())
        })
    };
    let by_flag = values.get("flag").and_then(|flag| has_argument(flag));
    by_flag
        .or_else(|| values.get("program").map(String::as_str).or(speaker(line)).and_then(runs))
        .or_else(|| subject().and_then(has_argument))
        .or_else(|| script.iter().position(|run| is_lint && is_check(run)))
        .or_else(working)
        // These are the ones that run hooks.
        .or_else(|| script.iter().position(|run| ["git commit", "git push"].contains(&run.goal().as_str())))
        .or_else(|| script.iter().position(|run| !run.is_viewer()))
        .or((!script.is_empty()).then_some(0))
}
