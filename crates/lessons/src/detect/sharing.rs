//! Cutting a candidate's examples down to what its lesson is about, before they leave the machine.
//!
//! The rules in `redact` find only what they know. A shared command does not depend on them: it keeps
//! programs and the names of flags, and a value only if the lesson's own words show that value anyway.

use smem_base::redact::{BLANK, for_sharing, without_values};
use smem_shell::excerpt::speaker;
use smem_shell::{Invocation, Script, Word, has_subcommands};

use super::candidate::{Candidate, Example};
use super::vocabulary::is_check;

/// A short option is a letter, or a few run together. A longer one may end in a value, as `-pSECRET` does.
const MAX_SHORT_OPTION: usize = "-abcd".len();

/// How many programs of a line are shown when nothing tells which of them failed.
const MAX_SUSPECTS: usize = 3;

impl Candidate {
    /// The examples as a pattern records them.
    pub fn shared_examples(&self) -> Vec<Example> {
        self.examples.iter().map(|example| self.share(example)).collect()
    }

    fn share(&self, example: &Example) -> Example {
        let clean = |text: &String| without_values(&for_sharing(text));
        let (cause, change) = (clean(&example.cause), example.change.as_ref().map(clean));
        let fix = self.fix.as_ref().map_or("", |fix| &fix.summary);
        let changed = Wording([fix, change.as_deref().unwrap_or_default()].join("\n"));
        let lesson = Wording([&*self.title, &cause, &changed.0].join("\n"));

        let failed = Script::parse(&example.command).invocations;
        let at_fault = self.at_fault(&failed, &example.cause, &lesson);
        let fixed_by = example.fixed_by.as_ref().map(|line| {
            let runs = Script::parse(line).invocations;
            let again = runs.iter().find(|run| at_fault.iter().any(|failed| failed.goal() == run.goal()));
            let is_fix = |run: &&Invocation| !run.is_viewer() && changed.shows(&run.goal());
            let parts: Vec<_> = runs.iter().filter(|run| Some(*run) == again || is_fix(run)).collect();
            lesson.line(&if parts.is_empty() { self.at_fault(&runs, &example.cause, &lesson) } else { parts })
        });
        let (session, fixed_by) = (example.session.clone(), fixed_by.filter(|line| !line.is_empty()));
        Example { session, command: lesson.line(&at_fault), cause, fixed_by, change }
    }

    /// The invocation that the lesson says most about, or else the first few that do any work.
    fn at_fault<'a>(&self, runs: &'a [Invocation], cause: &str, lesson: &Wording) -> Vec<&'a Invocation> {
        let cause = Wording(cause.to_owned());
        let ties = |run: &Invocation| {
            // A plain word may be in the error by chance.
            let is_blamed = |word: &str| !word.chars().all(char::is_alphanumeric) && cause.shows(word);
            [
                self.signal_type == "lint" && is_check(run),
                run.arguments().any(is_blamed) || run.variables().any(|(name, _)| cause.shows(name)),
                speaker(&cause.0) == Some(run.program()) || cause.shows(run.program()),
                !run.is_viewer() && lesson.shows(&run.goal()),
                self.locus.split(['-', ' ']).any(|word| word == run.program()),
            ]
        };
        match runs.iter().rev().max_by_key(|run| ties(run)).filter(|run| ties(run).contains(&true)) {
            Some(run) => vec![run],
            None => {
                let only_shows = runs.iter().all(Invocation::is_viewer);
                runs.iter().filter(|run| only_shows || !run.is_viewer()).take(MAX_SUSPECTS).collect()
            }
        }
    }
}

/// Text that is shared in any case.
struct Wording(String);

impl Wording {
    /// Whether it has `value` as a word of its own.
    fn shows(&self, value: &str) -> bool {
        let joins = |c: char| c.is_alphanumeric() || "-_/".contains(c);
        value.contains(|c: char| c.is_alphanumeric() || c == '*')
            && self.0.match_indices(value).any(|(at, _)| {
                !self.0[..at].ends_with(joins) && !self.0[at + value.len()..].starts_with(joins)
            })
    }

    fn line(&self, runs: &[&Invocation]) -> String {
        let folder = runs.first().and_then(|run| run.dir.as_deref()).filter(|dir| self.shows(dir));
        let parts = runs.iter().map(|run| self.outline(run));
        folder.map(|dir| format!("cd {dir}")).into_iter().chain(parts).collect::<Vec<_>>().join(" && ")
    }

    fn outline(&self, run: &Invocation) -> String {
        let is_shown = |word: &&Word| word.assignment().is_some_and(|(name, _)| self.shows(name));
        let mut words: Vec<_> =
            run.env.iter().map(|word| &**word).filter(is_shown).map(|word| self.word(word)).collect();
        let mut is_value = false;
        for word in &run.launcher {
            words.push(if is_value { self.word(word) } else { word.raw.clone() });
            is_value = word.text.starts_with('-') && word.text != "--";
        }
        let program = &run.words[0];
        let is_whole = self.shows(&program.text) || program.text.contains(char::is_whitespace);
        words.push(if is_whole { self.word(program) } else { run.name().to_owned() });
        // The first argument of `ssh` or `psql` only looks like a subcommand.
        let known = if has_subcommands(run.program()) {
            run.subcommands()
        } else {
            Vec::from_iter(run.script_file().filter(|file| !file.starts_with(['~', '$'])))
        };
        let is_known = |word: &Word| known.contains(&word.text.as_str());
        words.extend(
            run.words[1..]
                .iter()
                .map(|word| if is_known(word) { word.text.clone() } else { self.word(word) }),
        );
        words.dedup_by(|a, b| a == BLANK && b == BLANK);
        without_values(&words.join(" "))
    }

    /// The word, or the name in it, or a blank.
    fn word(&self, word: &Word) -> String {
        let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        let is_flag =
            |name: &str| name.starts_with("--") || name.starts_with('-') && name.len() <= MAX_SHORT_OPTION;
        if word.text.is_empty() || self.shows(&word.text) {
            return word.raw.clone();
        }
        match word.text.split_once('=') {
            Some((name, value)) if is_name(name) && (name.starts_with('-') || self.shows(name)) => {
                if self.shows(value) { word.raw.clone() } else { format!("{name}={BLANK}") }
            }
            None if is_name(&word.text) && is_flag(&word.text) => word.raw.clone(),
            _ => BLANK.to_owned(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::candidate::Fix;
    use super::*;

    fn shared(cause: &str, fix: &str, command: &str, fixed_by: &str) -> (String, String) {
        let (command, cause, fixed_by) = (command.into(), cause.into(), Some(fixed_by.into()));
        let candidate = Candidate {
            fix: Some(Fix { summary: fix.into(), ..Fix::default() }),
            examples: vec![Example { command, cause, fixed_by, ..Example::default() }],
            ..Candidate::default()
        };
        let example = candidate.shared_examples().remove(0);
        (example.command, example.fixed_by.unwrap_or_default())
    }

    #[test]
    fn a_command_keeps_what_its_lesson_is_about() {
        for (cause, fix, command, fixed_by, expected) in [
            (
                "zsh:1: no matches found: --include=*.go",
                "Quote it.",
                "cd /srv/payroll && grep -rn 'Ann Lee' --include=*.go a b | head; make",
                "grep -rn 'Ann Lee' --include='*.go' a b",
                ("grep -rn … --include=*.go …", "grep -rn … --include='*.go' …"),
            ),
            (
                "error: the registry is unavailable",
                "Run `make seed` before `go test`, with `REGISTRY=local` set, from `api`.",
                "CUSTOMER=initech go test -run=Initech ./billing",
                "./notify bob; cd api; make seed && CUSTOMER=initech REGISTRY=local go test ./billing",
                ("go test -run=… …", "cd api && make seed && REGISTRY=local go test …"),
            ),
            (
                "error: a terminal is required",
                "Add `-t`.",
                "sudo -u carol /opt/acme/ssh vault7 -pswordfish 'cat notes'",
                "ssh -t vault7 <<E\nnotes\nE",
                ("sudo -u … ssh …", "ssh -t …"),
            ),
            ("error: no idea", "", "ls x; ./one a; ./two b", "", ("./one … && ./two …", "")),
            ("error: too long", "", "git commit -m \"Refund Ann\nLee, cut sh…", "", ("git commit -m …", "")),
        ] {
            let (command, fixed_by) = shared(cause, fix, command, fixed_by);
            assert_eq!((&*command, &*fixed_by), expected);
        }
    }
}
