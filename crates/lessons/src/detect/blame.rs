//! Which command of a line an output line is about, and which of that command's words it names.

use serde::{Deserialize, Serialize};
use smem_base::text::file_name;
use smem_shell::excerpt::speaker;
use smem_shell::{Invocation, is_shell};

use super::marks::Mark;
use super::placeholders::Values;
use super::vocabulary::is_check;

/// A longer word is no part of a call's shape: no two sessions would type it alike.
const MAX_WORD: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Role {
    Program,
    Subcommand,
    Flag,
    Operand,
    /// An argument that the shell expands, which differs from call to call.
    Pattern,
}

/// A word of a call that its failure names.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Blamed {
    pub role: Role,
    pub word: String,
}

impl Blamed {
    /// What a call with this goal has in common with all others that could be refused for the same word.
    pub fn shape(&self, goal: &str) -> Option<Mark> {
        match self.role {
            Role::Program => Some(Mark::of_shape("", &self.word)),
            Role::Subcommand => Some(Mark::of_shape(goal, "")),
            Role::Flag | Role::Operand if is_shape(&self.word) => Some(Mark::of_shape(goal, &self.word)),
            _ => None,
        }
    }

    /// Whether a command still has the word, in the form that was refused.
    pub fn is_in(&self, run: &Invocation) -> bool {
        match self.role {
            Role::Program => first_word(run) == self.word,
            _ => run.arguments().flat_map(parts).any(|part| part == self.word),
        }
    }
}

fn is_shape(word: &str) -> bool {
    word.len() <= MAX_WORD
        && word.contains(char::is_alphabetic)
        && !word.starts_with(['/', '~'])
        && !word.contains([' ', '\n', '$', '*', '|', '\\'])
}

fn first_word(run: &Invocation) -> &str {
    &run.launcher.first().unwrap_or(&run.words[0]).text
}

/// An argument, or else a flag's name and the items of a list.
fn parts(word: &str) -> impl Iterator<Item = &str> {
    let is_divided = !word.contains([' ', '\n']);
    word.split(move |c| is_divided && (c == ',' || c == '=' && word.starts_with('-')))
}

/// The shapes that a command has.
pub(super) fn shapes(run: &Invocation) -> Vec<Mark> {
    let goal = run.goal();
    let words = run.arguments().flat_map(parts).filter(|word| is_shape(word)).chain([""]);
    words.map(|word| Mark::of_shape(&goal, word)).chain([Mark::of_shape("", first_word(run))]).collect()
}

/// The words of a message that stand out as names: quoted, after a colon, or unlike a word of prose.
fn names(line: &str) -> Vec<&str> {
    let message = speaker(line).and_then(|_| line.split_once(": ")).map_or(line, |(_, message)| message);
    let words: Vec<_> = message.split_whitespace().take(24).collect();
    let mut names = Vec::new();
    for (at, word) in words.iter().enumerate() {
        let bare =
            word.trim_end_matches([':', ',', '.', ';']).trim_matches(['\'', '"', '`', '‘', '’', '“', '”']);
        let opens_part = at == 0 || words[at - 1].ends_with(':') || words[at - 1] == "--";
        let is_whole_part = opens_part && (word.ends_with(':') || at + 1 == words.len());
        let is_prose = word.trim_end_matches([':', ',', '.', ';']).chars().all(char::is_alphanumeric);
        names.extend((!bare.is_empty() && (is_whole_part || !is_prose)).then_some(bare));
    }
    names
}

/// The command that a refusal is about, and the word of it that the refusal names.
pub(super) fn blame(line: &str, runs: &[Invocation]) -> Option<(usize, Blamed)> {
    let (names, speaker) = (names(line), speaker(line));
    let is_the_shell = speaker.is_some_and(is_shell);
    let role_of = |run: &Invocation, name: &str| {
        let is_letter = name.len() == 1 && line.contains("-- ");
        let is_program =
            name == first_word(run) || name.starts_with('/') && file_name(name) == first_word(run);
        if is_program && is_the_shell {
            return Some(Blamed { role: Role::Program, word: first_word(run).to_owned() });
        }
        let has_letter = |word: &str| word.starts_with('-') && !word.starts_with("--") && word.contains(name);
        let role = match () {
            // zsh takes a word that starts with `=` for the name of a program.
            _ if is_the_shell && run.arguments().any(|word| word.strip_prefix('=') == Some(name)) => {
                return Some(Blamed { role: Role::Pattern, word: format!("={name}") });
            }
            _ if is_letter => run.arguments().any(has_letter).then_some(Role::Flag)?,
            _ if name.contains(['*', '?', '[']) => {
                run.arguments().any(|word| word == name).then_some(Role::Pattern)?
            }
            _ if is_the_shell || name.len() < 2 => return None,
            _ if run.goal_words()[1..].contains(&name) => Role::Subcommand,
            _ if !run.arguments().flat_map(parts).any(|part| part == name) => return None,
            _ if name.starts_with('-') => name.contains(char::is_alphabetic).then_some(Role::Flag)?,
            _ => Role::Operand,
        };
        Some(Blamed { role, word: if is_letter { format!("-{name}") } else { name.to_owned() } })
    };
    // A program that gives its name speaks of itself alone.
    let is_own = |run: &Invocation| speaker.is_some_and(|name| run.program() == name);
    let named = runs.iter().any(is_own);
    let suspects = runs
        .iter()
        .enumerate()
        .filter(|(_, run)| is_own(run) || !named && (is_the_shell || run.program() != "echo"));
    let found =
        suspects.flat_map(|(at, run)| names.iter().filter_map(move |name| Some((at, role_of(run, name)?))));
    found.min_by_key(|(_, blamed)| blamed.role)
}

/// The first name that a line quotes.
pub(super) fn subject(line: &str) -> Option<&str> {
    let quoted = line.split(' ').filter(|word| word.starts_with(['\'', '"', '`']));
    quoted
        .map(|word| word.trim_matches(|c: char| !c.is_alphanumeric() && c != '_'))
        .find(|name| name.len() > 2)
}

/// Whether a name is anywhere in a command's arguments, such as in code that it is given.
pub(super) fn mentions(run: &Invocation, name: &str) -> bool {
    run.arguments().any(|word| word.contains(name))
}

/// The command that most likely printed `line`.
pub(super) fn culprit(runs: &[Invocation], line: &str, values: &Values, is_lint: bool) -> Option<usize> {
    let named = |name: &str| {
        runs.iter().position(|run| {
            run.program() == file_name(name) || run.launcher.iter().any(|word| word.text == name)
        })
    };
    let working = || {
        runs.iter().rposition(|run| {
            !run.is_viewer() && run.fed_by.is_none() && !["git", "mkdir", "rm"].contains(&run.program())
        })
    };
    values
        .get("program")
        .map(String::as_str)
        .or(speaker(line))
        .and_then(named)
        .or_else(|| runs.iter().position(|run| is_lint && is_check(run)))
        .or_else(|| {
            subject(line).and_then(|name| runs.iter().position(|run| !run.is_viewer() && mentions(run, name)))
        })
        .or_else(working)
        // These are the ones that run hooks.
        .or_else(|| runs.iter().position(|run| ["git commit", "git push"].contains(&run.goal().as_str())))
        .or_else(|| runs.iter().position(|run| !run.is_viewer()))
        .or_else(|| runs.iter().rposition(|run| run.goal_words().len() > 1))
        .or((!runs.is_empty()).then_some(0))
}

#[cfg(test)]
mod tests {
    use super::*;
    use smem_shell::Script;

    #[test]
    fn a_refusal_names_a_word_of_its_call() {
        for (command, line, expected) in [
            ("ls; pip list", "bash: line 1: pip: Befehl nicht gefunden", Some((1, Role::Program, "pip"))),
            ("shim npm test", "error: unrecognized subcommand 'npm'", Some((0, Role::Subcommand, "npm"))),
            ("echo -A; cat -nA f", "cat: illegal option -- A", Some((1, Role::Flag, "-A"))),
            ("tool --out=x", "Opção desconhecida: --out", Some((0, Role::Flag, "--out"))),
            ("rg x src spec", "rg: spec: No such file", Some((0, Role::Operand, "spec"))),
            ("gh pr view --json a,size", "Unknown field: \"size\"", Some((0, Role::Operand, "size"))),
            ("ls *.x", "zsh:1: no matches found: *.x", Some((0, Role::Pattern, "*.x"))),
            ("make all now", "all is lost now, it seems", None),
        ] {
            let found = blame(line, &Script::parse(command).invocations);
            assert_eq!(
                found.as_ref().map(|(at, blamed)| (*at, blamed.role, &*blamed.word)),
                expected,
                "{line}"
            );
        }
    }
}
