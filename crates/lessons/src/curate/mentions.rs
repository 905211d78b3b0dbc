//! Lines of a team's instruction files that state a lesson, or that prescribe the command which fails.

use serde::Serialize;
use smem_base::text::{clip, code_spans, count, one_line, words};
use smem_git::Repo;
use smem_shell::{Script, Word};

use super::written::{self, Passage};
use crate::detect::{Candidate, Example};

/// Words that turn a command, later in their clause, into one to keep away from.
const NEGATIONS: &[&str] =
    &["avoid", "don", "instead", "never", "no", "not", "rather", "than", "without", "wrong"];
/// The same for a command that comes before them.
const VERDICTS: &[&str] = &["broken", "cannot", "doesn", "fail", "fails", "isn", "not", "won"];
const MAX_PRESCRIPTIONS: usize = 3;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Mention {
    pub file: String,
    pub line: usize,
    pub text: String,
    /// The failing command that the line tells agents to run. With none, it states the lesson.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prescribes: Option<String>,
    /// The agent that read the evidence holds this line to be the cause.
    #[serde(rename = "called_wrong", skip_serializing_if = "smem_base::is_default")]
    pub is_called_wrong: bool,
    /// The sessions that made the mistake.
    pub sessions: usize,
    /// Those that made it after the line was committed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sessions_since: Option<usize>,
}

impl std::fmt::Display for Mention {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self { file, line, sessions, .. } = self;
        if let Some(command) = &self.prescribes {
            return write!(
                out,
                "Line {line} of {file} prescribes `{command}`, which fails this way. Correct that line."
            );
        }
        if self.is_called_wrong {
            return write!(out, "The agent that read the sessions holds line {line} of {file} to be wrong.");
        }
        write!(out, "Said at line {line} of {file}, broken in {}", count(sessions, "session"))?;
        match self.sessions_since.filter(|since| since < sessions) {
            Some(0) => write!(out, ", all before the line was committed."),
            Some(since) => write!(out, ", {since} of them since the line was committed."),
            None => write!(out, "."),
        }
    }
}

/// A repository's instruction files, read once.
pub struct Instructions<'r> {
    repo: Option<&'r Repo>,
    passages: Vec<Passage>,
}

/// The words of each command of a shell line, with the variables and launchers before it.
type Commands = Vec<Vec<String>>;

fn commands(line: &str) -> Commands {
    let whole = |run: &smem_shell::Invocation| {
        let words = run.env.iter().map(|word| &**word).chain(&run.launcher).chain(&run.words);
        words.map(|word: &Word| word.text.clone()).collect()
    };
    Script::parse(line).invocations.iter().map(whole).collect()
}

/// What a passage tells its reader to run, each with its offset in the passage.
fn prescribed(passage: &Passage) -> Vec<(usize, &str)> {
    let has = |text: &str, any: &[&str]| {
        text.contains('❌')
            || text.to_lowercase().split(|c: char| !c.is_alphabetic()).any(|word| any.contains(&word))
    };
    let text = &*passage.text;
    if passage.is_code {
        let (command, comment) = text.split_once(" #").unwrap_or((text, ""));
        let is_meant = !has(comment, NEGATIONS) && !has(comment, VERDICTS);
        return Vec::from_iter(is_meant.then_some((0, command.trim_start_matches("$ ").trim())));
    }
    // Only the words around the commands count, so those are blanked.
    let mut prose = text.to_owned();
    code_spans(text).for_each(|(at, span)| prose.replace_range(at..at + span.len(), &"_".repeat(span.len())));
    let is_meant = |(at, _): &(usize, &str)| {
        let before = prose[..*at].rsplit(['.', ';', ',', '|']).next().unwrap_or_default();
        // Words after a colon open a new clause, where a bare command is still its object.
        let before = before
            .rsplit_once(':')
            .map(|(_, rest)| rest)
            .filter(|rest| rest.contains(char::is_alphabetic))
            .unwrap_or(before);
        let after = prose[*at..].split(['.', ';', ',', '|', '(']).next().unwrap_or_default();
        // What follows the next command is about that one.
        let after = after.split('`').nth(1).filter(|_| after.matches('`').count() == 1).unwrap_or_default();
        !has(before, NEGATIONS) && !has(after, VERDICTS)
    };
    code_spans(text).filter(is_meant).collect()
}

/// A candidate's examples as commands: those of the call that failed, and those of the one that passed.
struct Contrast<'c> {
    candidate: &'c Candidate,
    pairs: Vec<(Commands, Commands)>,
}

impl<'c> Contrast<'c> {
    fn of(candidate: &'c Candidate) -> Self {
        let pair = |example: &Example| {
            (commands(&example.command), commands(example.fixed_by.as_deref().unwrap_or_default()))
        };
        Self { candidate, pairs: candidate.examples.iter().map(pair).collect() }
    }

    /// Whether a written command has the very form that fails.
    fn condemns(&self, written: &[String]) -> bool {
        let Candidate { signal_type, locus, fix, title, .. } = self.candidate;
        let Some(program) = written.first() else { return false };
        let same = |a: &String, b: &String| a.trim_end_matches('/') == b.trim_end_matches('/');
        let has = |word: &str| written.iter().any(|own| same(own, &word.to_owned()));
        let started = |runs: &[Vec<String>]| runs.iter().any(|run| run.starts_with(written));
        let has_failed = self.pairs.iter().flat_map(|(failed, _)| failed).any(|run| run[0] == *program);
        let has_passed = self.pairs.iter().any(|(_, passed)| started(passed));
        match signal_type.as_str() {
            "missing" if program == locus => return true,
            "usage" | "call" if has_failed && locus.split(' ').all(has) => return !has_passed,
            _ => {}
        }
        let Some(fix) = fix.as_ref().filter(|fix| ["command", "tool", "env"].contains(&&*fix.kind)) else {
            return false;
        };
        let is_about =
            [&fix.summary, title].iter().any(|text| text.split([' ', '`', ':']).any(|word| word == program));
        let is_mended = |(failed, passed): &(Commands, Commands)| {
            let is_whole = |runs: &[Vec<String>]| runs.iter().any(|run| run == written);
            !passed.is_empty()
                && (started(failed) && !has_passed
                    || is_whole(failed) && !is_whole(passed) && written.len() > 1)
        };
        is_about && self.pairs.iter().any(is_mended)
    }
}

/// Whether a passage is certain to say what a candidate's fix says: it has the fix word for word, or it gives each
/// command that sessions have shown to be the cure.
fn states(passage: &Passage, candidate: &Candidate) -> bool {
    let Some(fix) = &candidate.fix else { return false };
    let padded = |text: &str| format!(" {} ", words(text).join(" "));
    // Such a fix opens with what to run, and then names the form that fails, or the command that needs it first.
    let cure = fix.summary.split(", not `").next().unwrap_or_default();
    let is_cure = fix.wording == "sessions" && (cure != fix.summary || fix.kind == "prepare");
    let is_given = |(_, span): (usize, &str)| {
        prescribed(passage).iter().any(|(_, line)| padded(line).starts_with(&padded(span)))
    };
    let is_one_sentence = !passage.is_code && !passage.text.contains(". ");
    padded(&passage.text).contains(&padded(&fix.summary))
        || is_cure && (is_one_sentence || fix.kind != "prepare") && code_spans(cure).all(is_given)
}

impl<'r> Instructions<'r> {
    pub fn of(repo: Option<&'r Repo>) -> Self {
        Self { repo, passages: repo.and_then(Repo::workdir).map(written::passages).unwrap_or_default() }
    }

    pub(crate) fn passages(&self) -> impl Iterator<Item = &Passage> {
        self.passages.iter()
    }

    /// The lines that prescribe a candidate's failing command, and the first that states its fix.
    pub fn on(&self, candidate: &Candidate) -> Vec<Mention> {
        if self.passages.is_empty() {
            return Vec::new();
        }
        let (contrast, mut found, mut stated) = (Contrast::of(candidate), Vec::new(), None);
        let mention = |passage: &Passage, offset: usize, prescribes: Option<&str>| Mention {
            file: passage.file.clone(),
            line: passage.line + passage.text[..offset].matches('\n').count(),
            text: clip(&one_line(&passage.text), 200).into_owned(),
            prescribes: prescribes.map(|command| clip(&one_line(command), 80).into_owned()),
            sessions: candidate.sessions.len(),
            sessions_since: None,
            is_called_wrong: false,
        };
        for passage in &self.passages {
            let fails = |(_, line): &(usize, &str)| commands(line).iter().any(|run| contrast.condemns(run));
            if let Some((offset, command)) = prescribed(passage).into_iter().find(fails) {
                found.push(mention(passage, offset, Some(command)));
            } else if passage.text == candidate.wrong_line {
                found.push(Mention { is_called_wrong: true, ..mention(passage, 0, None) });
            } else if stated.is_none() && states(passage, candidate) {
                stated = Some(mention(passage, 0, None));
            }
        }
        found.truncate(MAX_PRESCRIPTIONS);
        found.extend(stated.map(|said| Mention { sessions_since: self.since(&said, candidate), ..said }));
        found
    }

    fn since(&self, said: &Mention, candidate: &Candidate) -> Option<usize> {
        let written =
            self.repo.filter(|_| !candidate.occurrences.is_empty())?.line_written(&said.file, said.line)?;
        let sessions = |is_counted: &dyn Fn(i64) -> bool| {
            let counted = candidate.occurrences.iter().filter(|occurrence| is_counted(occurrence.at));
            counted.map(|occurrence| &occurrence.session).collect::<std::collections::HashSet<_>>().len()
        };
        // The times of teammates' sessions are not at hand.
        (sessions(&|_| true) == said.sessions).then(|| sessions(&|at| at >= written))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::detect::Fix;

    fn lesson(key: &str, fix: (&str, &str), failed: &str, passed: &str) -> Candidate {
        let (signal, locus) = key.split_once(':').unwrap();
        let fixed_by = Some(passed.to_owned()).filter(|line| !line.is_empty());
        Candidate {
            signal_type: signal.to_owned(),
            locus: locus.to_owned(),
            examples: vec![Example { command: failed.to_owned(), fixed_by, ..Example::default() }],
            fix: Some(Fix {
                kind: fix.0.to_owned(),
                summary: fix.1.to_owned(),
                wording: "sessions".to_owned(),
                ..Fix::default()
            }),
            ..Candidate::default()
        }
    }

    /// The line of each mention, and whether it prescribes.
    fn found(candidate: &Candidate, text: &str) -> Vec<(usize, bool)> {
        let mentions = Instructions { repo: None, passages: written::split("AGENTS.md", text) }.on(candidate);
        mentions.iter().map(|mention| (mention.line, mention.prescribes.is_some())).collect()
    }

    #[test]
    fn a_line_states_a_lesson_or_prescribes_what_fails() {
        let fix = ("command", "Run `uv run pytest`, not `pytest`.");
        let launcher = lesson("error:no-module", fix, "cd api && pytest -q", "cd api && uv run pytest -q");
        for (text, expected) in [
            ("# Tests\n\nBefore a commit,\nrun `pytest`.", &[(4, true)][..]),
            ("```sh\nmake docs\n$ pytest -q  # all of them\n```", &[(3, true)]),
            ("| Test | `pytest` |\n| Lint | `ruff` |", &[(1, true)]),
            ("- Lint.\n- Use `uv run pytest`, never `pytest` alone.", &[(2, false)]),
            ("A bare `pytest` does not work. Start it with `uv run`.", &[]),
            ("Use `cd api` first. We like pytest.", &[]),
            ("<!-- git-smem:begin -->\n- Run `pytest` through `uv run`.\n<!-- git-smem:end -->", &[]),
        ] {
            assert_eq!(found(&launcher, text), expected, "{text}");
        }
    }

    #[test]
    fn a_command_that_only_needs_another_first_is_not_at_fault() {
        let fix = ("prepare", "Run `make gen` before `make test`.");
        let prepare = lesson("error:stale", fix, "make test", "make gen && make test");
        assert_eq!(found(&prepare, "```\nmake gen\nmake test\n```"), []);
        let longer = lesson(
            "error:x",
            ("prepare", "Run `make lint fix` before `make lint`."),
            "make lint",
            "make lint",
        );
        assert_eq!(found(&longer, "```\nmake lint fix\n```"), []);
        assert_eq!(found(&prepare, "Always run `make gen`, and then `make test`."), [(1, false)]);
    }

    #[test]
    fn a_form_that_never_passes_is_found_whatever_its_other_arguments() {
        let never = lesson("usage:pytest tests/", ("advice", "Leave it out."), "pytest -x tests/", "");
        assert_eq!(found(&never, "Run `pytest tests/ -v`.\n\nOr `pytest spec/`."), [(1, true)]);
    }
}
