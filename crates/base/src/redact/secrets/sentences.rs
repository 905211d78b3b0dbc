//! A secret in the same sentence as its name.

use super::found::MARK;
use super::judge::{Link, is_secret};
use super::names::Meaning::{Access, Password, Token};
use super::names::{Name, REACH, is_about_a_secret};
use super::signs::{after_line_end, after_sign, to_value};
use super::value::{Value, value_at};
use super::words::{is_among, words};

/// How many words of a sentence may stand between a name and its value, as in "the password for the admin
/// account on the staging server has been changed to X".
const MAX_WORDS: usize = 12;

/// Words that say that a value follows.
const VERBS: &[&str] = &["is", "was", "are", "it's", "equals"];

/// Words after a verb that change nothing.
const FILLERS: &[&str] = &["now", "still", "just", "simply", "actually", "currently"];

/// Words that a value may follow, but so may any other word: "send the password to bcrypt".
const LEADS: &[&str] = &["to", "be", "as", "/"];

/// With one of these in the sentence, "to" does say that a value follows.
const CHANGES: &[&str] = &["set", "reset", "change", "changed", "update", "updated", "rotated"];

/// After one of these the sentence is still about the secret: "the password for staging is".
const PREPOSITIONS: &[&str] = &["for", "of", "on", "to", "in", "at", "has", "I", "we"];

/// The secrets in the rest of the sentence, whose first word has `link` to the name.
pub(super) fn after_name<'t>(text: &'t str, name: &Name, from: usize, mut link: Link) -> Vec<Value<'t>> {
    let reach = text.floor_char_boundary(from + REACH);
    let first = text[from..reach].trim_start().split([' ', '\n']).next().unwrap_or_default();
    // "The password file is" goes on about a file.
    if link == Link::Next
        && first != "at"
        && first.chars().all(char::is_alphabetic)
        && is_about_a_secret(first)
    {
        return Vec::new();
    }
    let is_about_the_value =
        first.starts_with('(') || VERBS.contains(&first) || PREPOSITIONS.contains(&first);
    let mut found = Vec::new();
    let mut at = from;
    for _ in 0..=MAX_WORDS {
        let Some(rest) = text.get(at..reach) else { break };
        let mut rest = rest.trim_start_matches([' ', '\t', ',', '(', ')', '?']).trim_start_matches("..");
        if let Some(labelled) = after_sign(rest) {
            if link == Link::Near && rest.starts_with([':', '=']) && is_about_the_value {
                link = Link::Next;
            }
            rest = to_value(labelled);
        } else if link == Link::Verb {
            rest = to_value(rest);
        }
        let value = value_at(text, reach - rest.len());
        let word = value.text;
        at = value.end;
        if word.is_empty() && !rest.starts_with(' ') || word == "&&" {
            found.extend(on_own_line(text, name, reach - rest.len()));
            break;
        }
        // A flag shows that this is a command, whose words are no sentence.
        if link != Link::Verb && word.starts_with('-') && !value.is_quoted {
            break;
        }
        let is_found = is_secret(text, name, link, &value);
        found.extend(is_found.then_some(value));
        // What is only near may be the user's name, with the password still to come.
        if (is_found || word.contains(MARK)) && link != Link::Near && name.meaning != Access {
            break;
        }
        let is_verb = is_among(VERBS, word.as_bytes())
            || word == "to" && is_change(name.line_before(text), &text[from..at]);
        link = match word {
            _ if is_verb && is_about_the_value => Link::Verb,
            _ if is_verb || LEADS.contains(&word) => Link::Next,
            _ if FILLERS.contains(&word) => link,
            _ => Link::Near,
        };
        // With no value right after it, "pass" is a verb.
        if link == Link::Near && name.text(text).eq_ignore_ascii_case("pass") {
            break;
        }
    }
    found
}

fn is_change(before_name: &str, after_name: &str) -> bool {
    words(before_name).chain(words(after_name)).any(|word| is_among(CHANGES, word))
}

/// A secret that has the next line to itself, after a sentence or a heading that ends at `end`.
pub(super) fn on_own_line<'t>(text: &'t str, name: &Name, end: usize) -> Option<Value<'t>> {
    let reach = text.floor_char_boundary(end + REACH);
    let rest = text[end..reach].trim_start_matches(['.', ' ']);
    after_line_end(rest).filter(|_| matches!(name.meaning, Password | Token))?;
    let value = value_at(text, reach - to_value(rest).len());
    let after = &text[value.end..];
    let is_alone = after.is_empty() || after.starts_with(['\r', '\n']);
    (is_alone && is_secret(text, name, Link::Near, &value)).then_some(value)
}

/// The value in "use X as the password" and "X is the admin password".
pub(super) fn before_name<'t>(text: &'t str, name: &Name) -> Option<Value<'t>> {
    /// As in "as the new admin password".
    const MAX_BETWEEN: usize = 4;
    if !matches!(name.meaning, Password | Token) || !text[..name.range.start].ends_with(' ') {
        return None;
    }
    let mut rest = name.line_before(text).trim_end();
    let start = name.range.start - name.line_before(text).len();
    for _ in 0..MAX_BETWEEN {
        let (before, word) = rest.rsplit_once(' ')?;
        if ["as", "is", "for", "into", "(the"].contains(&word) {
            let value = value_at(text, start + before.rfind(' ').map_or(0, |space| space + 1));
            let is_whole = value.end == start + before.len();
            return (is_whole && is_secret(text, name, Link::Near, &value)).then_some(value);
        }
        rest = before;
    }
    None
}
