//! The smallest difference between two commands that do one job.

use smem_base::redact::BLANK;
use smem_base::text::{file_name, sha256_hex};
use smem_ledger::ChangeKind;
use smem_shell::{Invocation, Word};

use super::blame::{Blamed, Role};
use super::change::Change;
use super::vocabulary::COSMETIC;

/// A flag with its value, spelled as typed.
struct Flag {
    name: String,
    typed: String,
}

/// The flags of `run` that `other` lacks.
fn own_flags(run: &Invocation, other: &Invocation) -> Vec<Flag> {
    let name = |word: &str| word.split('=').next().unwrap_or_default().to_owned();
    let words = &run.words[1..];
    let found = words
        .iter()
        .enumerate()
        .filter(|(_, word)| word.text.starts_with('-') && word.text.chars().any(char::is_alphabetic));
    found
        .map(|(at, word)| {
            // The next word is a value, not an operand, if it came with the flag.
            let is_new =
                |next: &&Word| !next.text.starts_with('-') && !other.arguments().any(|old| old == next.text);
            let value = words.get(at + 1).filter(is_new).filter(|_| !word.text.contains('=')).map(|next| {
                if next.text.contains(['/', ' ', '.']) || next.text.len() >= 30 { BLANK } else { &next.raw }
            });
            Flag {
                name: name(&word.text),
                typed: value.map_or_else(|| word.raw.clone(), |value| format!("{} {value}", word.raw)),
            }
        })
        .filter(|flag| !other.arguments().any(|word| name(word) == flag.name))
        .collect()
}

pub(super) fn operands(run: &Invocation) -> Vec<&str> {
    run.arguments().filter(|word| !word.starts_with('-') && !word.is_empty()).collect()
}

/// The changes from one command to a later one. Where the failure blamed a word, only those count
/// that could have answered it.
pub(super) fn between(before: &Invocation, after: &Invocation, blamed: Option<&Blamed>) -> Vec<Change> {
    let mut changes = of_start(before, after);
    if changes.iter().any(|change| change.kind != ChangeKind::Env) {
        return changes;
    }
    let is_pattern = |text: &str| text.contains(['*', '?', '[', '(', '!', '^']) || text.starts_with('=');
    let is_now_quoted = |old: &Word| {
        let is_same =
            |new: &Word| new.text == old.text || old.text.starts_with('=') && new.text.starts_with('=');
        old.raw == old.text
            && is_pattern(&old.text)
            && after.words.iter().any(|new| is_same(new) && new.raw != new.text)
    };
    if before.words.iter().any(is_now_quoted) {
        return vec![Change::new(ChangeKind::Quote, "", "")];
    }
    match blamed {
        Some(Blamed { role: Role::Pattern, .. }) => changes.clear(),
        Some(Blamed { role: Role::Program, .. }) => changes.retain(|change| change.to == "PATH"),
        Some(blamed) if !blamed.is_in(after) => changes.extend(without(blamed, before, after)),
        // It asks for something else, so its flags say nothing about the first.
        _ if operands(before).iter().filter(|old| !operands(after).contains(old)).count() > 1 => {}
        _ => changes.extend(of_arguments(before, after)),
    }
    changes
}

/// The changes to variables, launchers and the program.
fn of_start(before: &Invocation, after: &Invocation) -> Vec<Change> {
    let mut changes = Vec::new();
    for (name, value) in after.variables().filter(|new| !before.variables().any(|old| old == *new)) {
        let value = if value.contains("REDACTED") || value.len() > 80 { BLANK } else { value };
        // Double quotes leave the variables in it working.
        let quote = if value.contains(' ') { "\"" } else { "" };
        changes.push(Change::new(ChangeKind::Env, "", name).spelled(format!("{name}={quote}{value}{quote}")));
    }
    let start = |run: &'_ Invocation| {
        run.launcher.iter().chain(&run.words).map(|word| word.text.clone()).collect::<Vec<_>>()
    };
    let (old, new) = (start(before), start(after));
    let is_other_program = match before.program() == after.program() {
        // From another directory, the same script has another path.
        true => before.words[0] != after.words[0] && before.dir == after.dir,
        false => old[0] != new[0] && (after.launcher.len() <= before.launcher.len() || new[0].contains('/')),
    };
    if is_other_program {
        let from = if before.program() == after.program() { &before.words[0].text } else { &old[0] };
        let to = if before.program() == after.program() { &after.words[0].text } else { &new[0] };
        changes.push(Change::new(ChangeKind::Program, from, to));
    } else if let Some([dropped, ..]) = before.launcher.strip_suffix(&after.launcher[..]) {
        changes.push(Change::new(ChangeKind::Drop, &dropped.text, "").spelled(after.goal()));
    } else if after.launcher != before.launcher && new[0] != "timeout" {
        let from = Word::join(&before.launcher) + " " + &before.goal();
        let to = Word::join(&after.launcher) + " " + &after.goal();
        changes.push(Change::new(ChangeKind::Launcher, from.trim(), &new[0]).spelled(to));
    }
    changes
}

/// What became of a blamed word that is gone.
fn without(blamed: &Blamed, before: &Invocation, after: &Invocation) -> Vec<Change> {
    let dropped = Change::new(ChangeKind::Drop, &blamed.word, "");
    let (old, new) = (operands(before), operands(after));
    let replacement = match (blamed.role, &own_flags(after, before)[..]) {
        (Role::Flag, [flag]) => {
            Some(Change::new(ChangeKind::Swap, &blamed.word, &flag.name).spelled(flag.typed.clone()))
        }
        (Role::Flag, _) => None,
        _ if old.len() == new.len() => only_swap(&old, &new),
        // Several names, where it takes one.
        _ => (new.len() == before.goal_words().len() && old.len() > new.len() && !before.is_viewer())
            .then(|| Change::new(ChangeKind::Drop, BLANK, "")),
    };
    // A word that was spelled out further was not left out.
    let is_longer = blamed.role != Role::Flag
        && after
            .arguments()
            .any(|word| word.contains(&blamed.word) && !before.arguments().any(|old| old == word));
    replacement.into_iter().chain((!is_longer || after.is_viewer()).then_some(dropped)).collect()
}

fn only_swap(old: &[&str], new: &[&str]) -> Option<Change> {
    let mut differing = old.iter().zip(new).filter(|(old, new)| old != new);
    differing.next().filter(|_| differing.next().is_none()).and_then(|(from, to)| swap(from, to))
}

fn of_arguments(before: &Invocation, after: &Invocation) -> Vec<Change> {
    let mut changes = Vec::new();
    let [dropped, added] = [own_flags(before, after), own_flags(after, before)].map(|flags| {
        Vec::from_iter(flags.into_iter().filter(|flag| !COSMETIC.contains(&flag.name.as_str())))
    });
    if let ([from], [to]) = (&dropped[..], &added[..]) {
        changes.push(Change::new(ChangeKind::Swap, &from.name, &to.name).spelled(to.typed.clone()));
    }
    changes.extend(
        added.iter().map(|flag| Change::new(ChangeKind::Add, "", &flag.name).spelled(flag.typed.clone())),
    );
    if added.is_empty() {
        changes.extend(dropped.iter().map(|flag| Change::new(ChangeKind::Drop, &flag.name, "")));
    }
    if changes.is_empty() {
        let (old, new): (Vec<_>, Vec<_>) = (before.arguments().collect(), after.arguments().collect());
        let shared = old.iter().zip(&new).take_while(|(old, new)| old == new).count();
        if old.len() == new.len() {
            changes.extend(only_swap(&old, &new));
        } else if new.len() == old.len() + 1
            && old[shared..] == new[shared + 1..]
            && !COSMETIC.contains(&new[shared])
        {
            changes.push(Change::new(ChangeKind::Add, "", &after.words[shared + 1].raw));
        }
    }
    changes
}

/// One word for another. Of two paths in one folder, only the names matter.
pub(super) fn swap(from: &str, to: &str) -> Option<Change> {
    let same_folder = from.strip_suffix(file_name(from)) == to.strip_suffix(file_name(to));
    let (from, to) = if same_folder { (file_name(from), file_name(to)) } else { (from, to) };
    // A long argument, such as a query, was reworded in a way that no other session will share.
    let short = |text: &'_ str| {
        if text.len() < 80 { text.to_owned() } else { format!("{BLANK}{}", &sha256_hex(text)[..6]) }
    };
    (from != to && !from.is_empty() && !to.is_empty())
        .then(|| Change::new(ChangeKind::Swap, &short(from), &short(to)))
}
