//! Whether the value that goes with a name is a secret.
//!
//! The less the name promises, and the looser the link between the two, the more the value itself must look like one.

use super::harmless::{
    digits, is_description, is_like_a_password, is_method, is_placeholder, is_reference, is_strong,
    is_technical, reads_as_code,
};
use super::names::Meaning::{Access, Key, Password, Pin, Token};
use super::names::Name;
use super::random::{is_generated, is_uuid};
use super::value::Value;
use super::words::is_hex;

/// How a value is tied to its name.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Link {
    /// `DB_PASSWORD=X`
    Variable,
    /// `password=X`
    Assignment,
    /// `password: X`, a table's cell, or the `value` of a pair.
    Label,
    /// "the password is X"
    Verb,
    /// "with password X"
    Next,
    /// "the password that we use on staging, X"
    Near,
}

impl Link {
    fn is_syntax(self) -> bool {
        matches!(self, Self::Variable | Self::Assignment | Self::Label)
    }

    /// The length of the shortest value that counts.
    fn shortest(self) -> usize {
        match self {
            // Shorter values are switches and sizes.
            Self::Variable => 4,
            // Shorter words with digits are mostly names, such as `web3js`.
            Self::Near => 7,
            // The least that any site asks of a password.
            _ => 6,
        }
    }
}

pub(super) fn is_secret(text: &str, name: &Name, link: Link, value: &Value) -> bool {
    /// Shorter words after "secret" or "key" are mostly their names.
    const SHORTEST_CHOSEN: usize = 10;
    let word = value.text;
    let name_text = name.text(text);
    if name.meaning == Pin {
        let is_pin = (4..=8).contains(&word.len()) && word.bytes().all(|byte| byte.is_ascii_digit());
        // In code, a pin is mostly a part of a circuit or a test's value.
        let is_stated = link == Link::Verb || link == Link::Label && !value.is_quoted;
        return is_pin && (link == Link::Variable || is_stated);
    }
    if word.len() < link.shortest() || is_placeholder(word) {
        return false;
    }
    if link == Link::Variable && matches!(name.meaning, Password | Token) {
        let is_command = text[..value.range.start].ends_with('`');
        return !is_command;
    }
    // Test runners print `PASS: TestName`.
    if name_text == "PASS" && link != Link::Variable {
        return false;
    }
    if word.contains(' ') {
        return name.meaning == Password && !matches!(link, Link::Next | Link::Near) && is_phrase(word);
    }
    let after = &text[value.end..];
    let is_next_label = !value.is_quoted && after.starts_with(':') || !link.is_syntax() && is_setting(word);
    if is_next_label || link != Link::Variable && is_fingerprint(name_text, word) {
        return false;
    }
    // A sentence about a secret may well name a commit or a session.
    let is_id = is_hex(word) || is_uuid(word);
    // People choose some secrets as they choose passwords. A bare word after "token" is mostly a parser's.
    let is_stated_secret = || {
        let is_chosen = !name_text.to_ascii_lowercase().contains("token") && link != Link::Next;
        let is_stated = value.is_quoted || name_text.to_ascii_lowercase().ends_with("secret");
        is_chosen && is_stated && word.len() >= SHORTEST_CHOSEN && is_plain_password(value, link, after)
    };
    match (name.meaning, link) {
        (Password, Link::Assignment) => is_like_a_password(word) || !is_reference(word),
        (Password, Link::Near) => is_like_a_password(word) && is_distinct(word) && !is_id,
        (Password, Link::Label) if !reads_as_code(word) && !is_method(word) => true,
        (Password, _) => is_like_a_password(word) || is_plain_password(value, link, after),
        (Token, Link::Near) => is_generated(word) && !is_id,
        (Token, Link::Verb | Link::Next) => {
            is_generated(word)
                || is_like_a_password(word) && is_distinct(word) && !is_id
                || is_stated_secret()
        }
        (Token, _) if is_stated_secret() => true,
        (Token, _) if value.is_quoted => is_like_a_password(word),
        (Token, _) => is_generated(word) || is_like_a_password(word) && !is_code(word),
        // `Pwd=X` in a connection string.
        (Access, Link::Variable | Link::Assignment) if name_text.starts_with(['p', 'P']) => {
            is_like_a_password(word) || !is_reference(word)
        }
        // Tests pass on all sorts of things.
        (Access, Link::Next) if name_text == "pass" => is_like_a_password(word) && is_strong(word),
        (Access, Link::Verb | Link::Next) => {
            is_generated(word) || is_like_a_password(word) && is_distinct(word) && !is_id
        }
        (Access, Link::Near) => is_like_a_password(word) && is_strong(word) && !is_id,
        (Access, _) => is_like_a_password(word) && is_distinct(word) && !is_setting(word),
        (Key, Link::Near) | (Pin, _) => false,
        (Key, _) => is_generated(word),
    }
}

/// Whether a word is a setting of its own, such as `user=kim2`.
fn is_setting(word: &str) -> bool {
    let setting = word.trim_end_matches('=').split_once('=');
    setting.is_some_and(|(name, _)| name.chars().all(|c| c.is_alphabetic() || c == '_'))
}

/// Whether a key is named by its OpenPGP fingerprint or its long id.
fn is_fingerprint(name: &str, word: &str) -> bool {
    name.to_ascii_lowercase().ends_with("key")
        && [16, 40].contains(&word.len())
        && is_hex(word)
        && !word.contains(char::is_lowercase)
}

/// Whether a word is a type, a call, or a name with a single digit, such as `string_token1` or `web3Session`.
fn is_code(word: &str) -> bool {
    let has_parts =
        word.contains('_') || word.starts_with(char::is_lowercase) && word.contains(char::is_uppercase);
    let is_name = has_parts && digits(word) == 1 && word.chars().all(|c| c.is_alphanumeric() || c == '_');
    is_name || reads_as_code(word) && !is_strong(word)
}

/// Whether several words in quotes are a passphrase, and not a message about one or the code between two strings.
fn is_phrase(words: &str) -> bool {
    let is_message = words.to_ascii_lowercase().contains("pass") || words.split(' ').any(is_placeholder);
    let is_code =
        words.starts_with([' ', ',', ')']) || words.ends_with(' ') || words.contains(['(', '{', '<', '=']);
    !is_message && !is_code
}

/// Whether letters alone, or digits alone, are a password: they are quoted, or the line or the clause ends there.
fn is_plain_password(value: &Value, link: Link, after: &str) -> bool {
    let word = value.text;
    let is_number = digits(word) == word.len();
    // In a sentence or in quotes, `monkeybars` is no variable that holds a key.
    let is_literal =
        (value.is_quoted || link == Link::Verb) && word.chars().all(|c| c.is_lowercase() || c == '-');
    if is_reference(word) && !is_literal || is_technical(word) && !is_number {
        return false;
    }
    if value.is_quoted && link == Link::Label {
        return true;
    }
    let after = after.trim_start_matches(' ');
    let ends_line =
        after.is_empty() || after.starts_with(['\r', '\n', '|', '#', '.']) || after.starts_with("\\n");
    let ends_clause = link == Link::Verb && (after.starts_with([',', ')']) || after.starts_with("and "));
    let stands_out = value.is_quoted || is_number || link != Link::Next && (ends_line || ends_clause);
    stands_out && !is_description(word)
}

/// Whether a word with digits or signs is more than a name such as `web3`, `step-2` or `user_1a2b`.
fn is_distinct(word: &str) -> bool {
    let is_snake_case = word.contains('_') && !word.contains(char::is_uppercase);
    // As a licence key is printed: at least four groups of at least four.
    let is_serial = word.split('-').filter(|group| group.len() >= 4).count() >= 4;
    is_strong(word) || is_serial || digits(word) >= 2 && word.contains(char::is_lowercase) && !is_snake_case
}
