//! Whether a later command is the one that failed in another form, and what differs.
//!
//! It is if it works on the same things, or if it lacks the very word that the failure named. Any other command may
//! do the same job too, but only a reader can tell.

use smem_base::redact::BLANK;
use smem_ledger::ChangeKind;
use smem_shell::{Invocation, Usage, Word, has_subcommands};

use super::blame::{Blamed, Role};
use super::change::Change;

/// The most words in one piece of a cut, which a launcher with its options has.
const MAX_PIECE: usize = 8;

/// The launcher, the program and its arguments.
fn all_words(run: &Invocation) -> Vec<&Word> {
    run.launcher.iter().chain(&run.words).collect()
}

fn texts<'w>(words: &[&'w Word]) -> Vec<&'w str> {
    words.iter().map(|word| &*word.text).collect()
}

fn is_flag(word: &str) -> bool {
    word.starts_with('-') && word.contains(char::is_alphabetic)
}

/// The arguments that `other` lacks, as typed. A flag keeps the word after it, if that is new too.
fn own_arguments(run: &Invocation, other: &Invocation) -> Vec<String> {
    let mut own: Vec<String> = Vec::new();
    let mut follows_flag = false;
    for word in &run.words[1..] {
        let is_new = !other.arguments().any(|known| known == word.text);
        match own.last_mut().filter(|_| follows_flag && !word.text.starts_with('-')) {
            _ if !is_new => {}
            Some(flag) => flag.extend([" ", &word.raw]),
            None => own.push(word.raw.clone()),
        }
        follows_flag = is_new && is_flag(&word.text) && !word.text.contains('=');
    }
    own
}

/// A wrapper or a launcher came or went, or another program took the same arguments.
fn of_start(before: &Invocation, after: &Invocation, blamed: Option<&Blamed>) -> Option<Change> {
    let (old, new) = (all_words(before), all_words(after));
    let (was, is) = (texts(&old), texts(&new));
    let shared = was.iter().rev().zip(is.iter().rev()).take_while(|(was, is)| was == is).count();
    let (gone, come) = (&old[..old.len() - shared], &new[..new.len() - shared]);
    let joined = |words: &[&Word]| Word::join(words.iter().copied());
    let is_refused_by_wrapper =
        blamed.is_some_and(|blamed| blamed.word == is[0]) && was.get(1) == Some(&is[0]);
    let is_missing = blamed.is_some_and(|blamed| blamed.role == Role::Program);
    let is_other_name = || Usage::of(was[0]).is_some_and(|usage| usage.names.contains(&is[0]));
    match (gone, come) {
        _ if was[0] == is[0] && before.launcher == after.launcher => None,
        _ if is_refused_by_wrapper => Some(Change::new(ChangeKind::Drop, was[0], "")),
        // Looking at a program is not running it.
        _ if after.is_viewer() && !before.is_viewer() && !come.is_empty() => None,
        (_, []) => Some(Change::new(ChangeKind::Drop, &joined(gone), "")),
        ([], _) => Some(Change::new(ChangeKind::Launcher, "", &joined(come))),
        _ if before.words == after.words => Some(Change::new(
            ChangeKind::Launcher,
            &Word::join(&before.launcher),
            &Word::join(&after.launcher),
        )),
        ([_], [_]) if shared > 0 && (is_missing || !before.is_viewer()) => {
            Some(Change::new(ChangeKind::Program, was[0], is[0]))
        }
        _ if is_missing && (before.program() == after.program() || is_other_name()) && was[0] != is[0] => {
            Some(Change::new(ChangeKind::Program, was[0], is[0]))
        }
        _ => None,
    }
}

fn of_arguments(before: &Invocation, after: &Invocation, blamed: Option<&Blamed>) -> Option<Vec<Change>> {
    let is_now_quoted = |old: &Word| {
        old.raw == old.text && after.words.iter().any(|new| new.text == old.text && new.raw != new.text)
    };
    let (gone, come) = (own_arguments(before, after), own_arguments(after, before));
    match (blamed, &gone[..], &come[..]) {
        (_, [], []) | (Some(Blamed { role: Role::Pattern, .. }), ..)
            if before.words.iter().any(is_now_quoted) =>
        {
            Some(vec![Change::new(ChangeKind::Quote, "", "")])
        }
        (Some(Blamed { role: Role::Pattern | Role::Program, .. }), [_, ..], _) => None,
        (Some(blamed), [_], [new]) if !blamed.is_in(after) => {
            let dropped = Change::new(ChangeKind::Drop, &blamed.word, "");
            let swapped = Change::new(ChangeKind::Swap, &blamed.word, new);
            Some([swapped].into_iter().chain((blamed.role == Role::Flag).then_some(dropped)).collect())
        }
        (Some(blamed), ..) if blamed.role == Role::Flag && !blamed.is_in(after) => {
            Some(vec![Change::new(ChangeKind::Drop, &blamed.word, "")])
        }
        // With other operands it is another job.
        _ if gone.iter().chain(&come).any(|word| !is_flag(word) && !["''", "\"\""].contains(&&**word)) => {
            None
        }
        (_, [old], [new]) => Some(vec![Change::new(ChangeKind::Swap, old, new)]),
        _ => {
            let added = come.iter().map(|flag| Change::new(ChangeKind::Add, "", flag));
            Some(added.chain(gone.iter().map(|flag| Change::new(ChangeKind::Drop, flag, ""))).collect())
        }
    }
}

/// `None` if `after` is not known to be another attempt. `has_moved` says that it ran in another folder, from which
/// the same script has another path.
pub(super) fn between(
    before: &Invocation,
    after: &Invocation,
    blamed: Option<&Blamed>,
    has_moved: bool,
) -> Option<Vec<Change>> {
    let is_same_program =
        before.words[0].text == after.words[0].text || has_moved && before.program() == after.program();
    let has_same_subcommands = || before.goal_words()[1..] == after.goal_words()[1..];
    let mut changes = match is_same_program && before.launcher == after.launcher {
        true => has_same_subcommands().then(|| of_arguments(before, after, blamed))??,
        false => vec![of_start(before, after, blamed)?],
    };
    for word in after.env.iter().filter(|new| !before.env.iter().any(|old| old.text == new.text)) {
        let name = word.assignment().map_or("", |(name, _)| name);
        changes.push(Change::new(ChangeKind::Env, "", name).spelled(word.raw.clone()));
    }
    Some(changes)
}

fn known_goal(run: &Invocation) -> Vec<&str> {
    // The first argument of `ssh` or `psql` only looks like a subcommand.
    let has_goal =
        has_subcommands(run.program()) || run.script_file().is_some() || Usage::of(run.program()).is_none();
    if has_goal { run.goal_words() } else { vec![run.name()] }
}

/// A command cut down to what it sets out to do and to the words that `differing` has, each of which is one piece.
/// A blank stands for all else. The goal of `other` stays too, since a wrapper may hide it here.
pub(super) fn cut(run: &Invocation, other: &Invocation, differing: &[&str]) -> Vec<String> {
    let words: Vec<&Word> = run.env.iter().map(|word| &**word).chain(all_words(run)).collect();
    let program = run.env.len() + run.launcher.len();
    let goal = [known_goal(run), known_goal(other)].concat();
    let (mut pieces, mut at) = (Vec::new(), 0);
    while let Some(word) = words.get(at) {
        let piece = |length: usize| Word::join(words[at..].iter().take(length).copied());
        let length =
            (1..=words.len() - at).take(MAX_PIECE).find(|length| differing.contains(&&*piece(*length)));
        let is_value = at > 0 && is_flag(&words[at - 1].text);
        match length {
            Some(length) => pieces.push(piece(length)),
            None if at < run.env.len() => {}
            None if at == program => pieces.push(run.name().to_owned()),
            None if at < program && !is_value || goal.contains(&&*word.text) => pieces.push(word.raw.clone()),
            None => pieces.push(BLANK.to_owned()),
        }
        at += length.unwrap_or(1);
    }
    pieces.dedup_by(|a, b| a == BLANK && b == BLANK);
    pieces
}
