//! Whether a newer statement takes the place of an older one. It only compares English words, and goes by plain signs.

use std::collections::BTreeSet;

use smem_base::text::{content_words, words};

/// What follows one of these is given up.
const GIVING_UP: &[&str] = &[
    "instead of ",
    "rather than ",
    "no longer ",
    "replace ",
    "replaces ",
    "replacing ",
    "away from ",
    "switch from ",
    "move from ",
    "migrate from ",
    "drop ",
    "stop ",
    "revert ",
    "not use ",
    "don't use ",
    "never use ",
];
/// Purposes that many tools serve at once.
const BROAD: &[&str] = &[
    "prod",
    "test",
    "dev",
    "ci",
    "stag",
    "deploy",
    "backend",
    "frontend",
    "project",
    "app",
    "now",
    "local",
    "build",
    "everything",
];
const CHOOSING: &[&str] = &[
    "use", "using", "adopt", "choose", "chose", "pick", "prefer", "switch", "go", "keep", "we", "will", "to",
    "with", "now",
];

/// The words that say what a decision is about.
fn topic_words(text: &str) -> BTreeSet<String> {
    content_words(text).into_iter().filter(|word| !CHOOSING.contains(&&**word)).collect()
}

/// For "Use X for Y", the words of Y.
fn purpose(text: &str) -> Option<BTreeSet<String>> {
    let lower = text.to_lowercase();
    let (choice, rest) = lower.split_once(" for ").or_else(|| lower.split_once(" as "))?;
    let ends = [",", ";", ". ", " because", " since", " instead", " rather", " ("];
    let end = ends.iter().filter_map(|end| rest.find(end)).min().unwrap_or(rest.len());
    Some(topic_words(&rest[..end])).filter(|purpose| {
        let is_broad = |word: &String| BROAD.iter().any(|broad| word.starts_with(broad));
        !purpose.iter().all(is_broad) && words(choice).first().is_some_and(|verb| CHOOSING.contains(&&**verb))
    })
}

/// The words of a text with each amount blanked: a number that something is set to, or that has a unit.
fn without_amounts(text: &str) -> Vec<String> {
    let all = words(text);
    let is_amount = |at: usize| {
        all[at].starts_with(|c: char| c.is_ascii_digit())
            && (all[at].ends_with(char::is_alphabetic)
                || (at > 0 && ["to", "at", "is", "of", "after"].contains(&&*all[at - 1])))
    };
    (0..all.len()).map(|at| if is_amount(at) { "#".to_owned() } else { all[at].clone() }).collect()
}

/// Whether a newer decision takes the place of an older one.
fn supersedes(new: &str, old: &str) -> bool {
    let lower = new.to_lowercase();
    let new_words = topic_words(new);
    let old_lower = old.to_lowercase();
    // What the older one itself turned down is not what it chose.
    let turned_down = ["instead of ", "rather than "].iter().find_map(|sign| old_lower.split_once(sign));
    let chosen = topic_words(turned_down.map_or(old, |(chosen, _)| chosen));
    let named = GIVING_UP.iter().filter_map(|sign| lower.split_once(sign)).map(|(_, rest)| {
        let clause = rest.split([',', ';', '.']).next().unwrap_or(rest);
        let ends = [" with ", " to ", " for ", " by ", " in "];
        ends.iter().fold(clause, |rest, end| rest.split(end).next().unwrap_or(rest))
    });
    let gives_up = |given_up: BTreeSet<String>| {
        // "Use Redis for the queue instead of SQLite" leaves "Use SQLite for the cache" alone.
        let is_same_matter = chosen.difference(&given_up).next().is_none()
            || chosen.difference(&given_up).any(|word| new_words.contains(word));
        !given_up.is_empty() && given_up.is_subset(&chosen) && is_same_matter
    };
    let affirmed = |text| {
        let mut words = without_amounts(text);
        words.retain(|word| !["do", "not", "don", "t", "never"].contains(&&**word));
        words
    };
    affirmed(new) == affirmed(old)
        || purpose(new).is_some_and(|new| Some(new) == purpose(old))
        || named.map(topic_words).any(gives_up)
}

/// The same for two sentences of a conversation, most of which decide nothing.
pub(crate) fn disagrees(new: &str, old: &str) -> bool {
    let bare = |sentence: &str| {
        let openings =
            ["ok", "okay", "so", "actually", "please", "always", "let's", "lets", "i", "we'll", "i'll"];
        let is_opening = |word: &&str| openings.contains(&&*word.trim_end_matches(',').to_lowercase());
        sentence.split(' ').skip_while(is_opening).collect::<Vec<_>>().join(" ")
    };
    let new = bare(new);
    let old = bare(old);
    let new_words = topic_words(&new);
    let old_words = topic_words(&old);
    let is_same_matter = 2 * new_words.intersection(&old_words).count() >= old_words.len().max(2);
    // One that only adds words to the other, and none that negates or gives up, repeats it.
    let turns = |text: &str| {
        let lower = text.to_lowercase();
        GIVING_UP.iter().chain(&["never ", "not ", "n't "]).any(|sign| lower.contains(sign))
    };
    let repeats = old_words.is_subset(&new_words) && turns(&new) == turns(&old);
    is_same_matter
        && !repeats
        && words(&new) != words(&old)
        && supersedes(&new, &old)
        && !give_up_alike(&new, &old)
}

/// Whether both give the same thing up, and so agree.
fn give_up_alike(new: &str, old: &str) -> bool {
    let new = new.to_lowercase();
    let old = old.to_lowercase();
    let given_up = |text: &str| {
        let rests = GIVING_UP.iter().filter_map(|sign| Some(text.split_once(sign)?.1));
        rests.filter_map(|rest| content_words(rest).into_iter().next()).collect::<BTreeSet<_>>()
    };
    !given_up(&new).is_disjoint(&given_up(&old))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sentences_disagree_only_on_plain_signs() {
        for (new, old, expected) in [
            ("Actually, let's use Redis for the cache.", "Use SQLite for the cache.", true),
            ("Never open draft pull requests.", "Always open draft pull requests.", true),
            ("Set the upload timeout to 60s.", "Set the upload timeout to 30s.", true),
            ("The queue now uses Redis instead of SQLite.", "The queue uses SQLite.", true),
            ("Use Redis for the queue.", "Use SQLite for the cache.", false),
            ("Use SQLite for the cache.", "use SQLite for the cache", false),
            ("We use SQLite for the cache, as agreed.", "Use SQLite for the cache.", false),
            ("The queue is on Redis instead of SQLite.", "Replace SQLite in the queue.", false),
        ] {
            assert_eq!(disagrees(new, old), expected, "{new}");
        }
    }
}
