//! The words that name a secret, alone or as part of a name such as `dbPasswordProd`.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use super::random::is_generated;
use super::words::{is_among, words};

/// What a name promises of its value.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Meaning {
    /// A person may have chosen it, so it can look like anything.
    Password,
    /// A secret that a program made, as a rule.
    Token,
    /// A word such as "login" or "pass", which may have a password near it.
    Access,
    /// A word such as "key", which mostly means something else.
    Key,
    /// A short number.
    Pin,
}
use Meaning::{Access, Key, Password, Pin, Token};

/// These tell even at the end of a longer word, as in `PGPASSWORD`.
#[rustfmt::skip]
const ENDINGS: &[(&str, Meaning)] = &[
    ("password", Password), ("passwd", Password), ("passphrase", Password), ("passcode", Password), ("passwort", Password),
    ("secret", Token), ("token", Token), ("apikey", Token), ("accesskey", Token), ("secretkey", Token), ("privatekey", Token),
    ("credential", Access), ("credentials", Access), ("sshpass", Password), ("dbpass", Password),
];

/// These tell only as whole words. The second meaning holds after another word of a name, as in `db_pass`.
#[rustfmt::skip]
const WORDS: &[(&str, Meaning, Meaning)] = &[
    ("pass", Access, Password), ("pwd", Access, Password), ("pw", Access, Password), ("psk", Password, Password), ("passwords", Password, Access),
    ("creds", Access, Access), ("login", Access, Access), ("auth", Key, Access), ("authorization", Access, Access), ("key", Key, Access),
    ("pin", Pin, Pin), ("mnemonic", Password, Password), ("bearer", Token, Token), ("pat", Key, Access), ("secrets", Access, Access),
];

/// A key with one of these before it is a secret one.
#[rustfmt::skip]
const SECRET_KEYS: &[&str] = &[
    "access", "account", "admin", "api", "app", "application", "auth", "client", "deploy", "encryption", "hmac", "licence", "license", "master",
    "private", "recovery", "secret", "service", "shared", "signing", "subscription",
];

/// A key with one of these before it is meant to be seen.
const OPEN: &[&str] =
    &["cache", "foreign", "idempotency", "primary", "pub", "public", "publishable", "source"];

/// With one of these before it, "pass" is a step of some work.
const COUNTS: &[&str] = &["first", "multi", "one", "render", "second", "single", "two"];

/// With one of these after its telling word, a name is for something about a secret: `TOKEN_FILE`.
#[rustfmt::skip]
const ABOUT: &[&str] = &[
    "address", "arn", "at", "budget", "bytes", "cache", "cmd", "command", "count", "dir", "enabled", "endpoint", "env", "error", "expires",
    "expiry", "field", "file", "format", "hash", "header", "helper", "id", "ids", "label", "len", "length", "limit", "max", "method", "min",
    "mode", "name", "path", "pattern", "policy", "prefix", "prompt", "provider", "ref", "regex", "required", "scope", "scopes", "seconds", "size",
    "source", "stdin", "store", "timeout", "ttl", "type", "uri", "url", "usage", "user", "username", "var", "version",
];

/// Names of two words, of which neither tells alone.
#[rustfmt::skip]
const PHRASES: &[(&str, Meaning)] = &[
    ("log in", Access), ("logged in", Access), ("sign in", Access), ("signed in", Access), ("seed phrase", Password), ("recovery phrase", Password),
    ("recovery code", Token), ("backup code", Token), ("access code", Password),
];

pub(super) struct Name {
    pub range: Range<usize>,
    pub meaning: Meaning,
}

/// How many bytes around a name are searched for its value. It bounds the work for each name.
pub(super) const REACH: usize = 240;

impl Name {
    pub fn text<'t>(&self, text: &'t str) -> &'t str {
        &text[self.range.clone()]
    }

    /// Whether this is a word of prose, and not a name in code.
    pub fn is_a_word(&self, text: &str) -> bool {
        self.text(text).bytes().skip(1).all(|byte| byte.is_ascii_lowercase() || byte == b' ')
    }

    pub fn line_before<'t>(&self, text: &'t str) -> &'t str {
        let near = &text[text.floor_char_boundary(self.range.start.saturating_sub(REACH))..self.range.start];
        &near[memchr::memrchr(b'\n', near.as_bytes()).map_or(0, |at| at + 1)..]
    }
}

/// Each telling name in `text`, in order.
pub(super) fn names(text: &str) -> impl Iterator<Item = Name> {
    static SEARCH: LazyLock<AhoCorasick> = LazyLock::new(|| {
        // Every telling word holds one of these.
        let stems = [
            "pass", "pw", "psk", "secret", "token", "key", "cred", "login", "auth", "pin", "mnemonic",
            "bearer", "pat ", "pat:", "pat=", "pat*",
        ];
        AhoCorasick::builder()
            .ascii_case_insensitive(true)
            .kind(Some(AhoCorasickKind::DFA))
            .build(PHRASES.iter().map(|(phrase, _)| phrase).chain(&stems))
            .expect("the words are short")
    });
    let mut done = 0;
    SEARCH.find_iter(text).filter_map(move |stem| {
        if stem.start() < done {
            return None;
        }
        let mut start = text[..stem.start()].trim_end_matches(is_in_name).len();
        let follows_escape =
            start < stem.start() && text[..start].ends_with('\\') && text[start..].starts_with(['n', 't']);
        start += usize::from(follows_escape);
        // A stem may end in the sign that follows the name.
        let stem_end = stem.end() - usize::from(!text[..stem.end()].ends_with(is_in_name));
        let end = text.len() - text[stem_end..].trim_start_matches(is_in_name).len();
        done = end;
        let name = text[start..end].trim_end_matches(['.', '-', '_']);
        let range = start..start + name.len();
        if let Some(&(_, meaning)) = PHRASES.get(stem.pattern().as_usize()) {
            return (range == stem.range()).then_some(Name { range, meaning });
        }
        // The word before may be part of the name, as in "API key".
        let before = text[..start].strip_suffix(' ').unwrap_or_default();
        let word_before = &before[before.trim_end_matches(is_in_name).len()..];
        // Base64 spells a short telling word now and then.
        let meaning = meaning(word_before, name).filter(|_| !is_generated(name))?;
        Some(Name { range, meaning })
    })
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.')
}

pub(super) fn is_about_a_secret(rest_of_name: &str) -> bool {
    words(rest_of_name).any(|word| is_among(ABOUT, word))
}

fn meaning(word_before: &str, name: &str) -> Option<Meaning> {
    // In `auth.timeout` and `token.go`, the telling word is not what is named.
    let (owner, field) = name.rsplit_once('.').unwrap_or(("", name));
    let mut previous = words(owner).last().or(words(word_before).last()).unwrap_or_default();
    let mut is_first = owner.is_empty();
    let mut meaning = None;
    for word in words(field) {
        meaning = match meaning_of_word(previous, word, is_first) {
            // `SECRET_KEY` is no less a secret for its second word.
            Some(Key | Access | Pin) if matches!(meaning, Some(Password | Token)) => meaning,
            Some(own) => Some(own),
            None if is_among(ABOUT, word) => None,
            // `passRate` and `authHandler` are no secrets, but `tokenProd` is one.
            None if !matches!(meaning, Some(Password | Token)) => None,
            None => meaning,
        };
        previous = word;
        is_first = false;
    }
    meaning
}

fn meaning_of_word(previous: &[u8], word: &[u8], is_first: bool) -> Option<Meaning> {
    let ends_with =
        |end: &str| word[word.len().saturating_sub(end.len())..].eq_ignore_ascii_case(end.as_bytes());
    if let Some((_, meaning)) = ENDINGS.iter().find(|(end, _)| ends_with(end)) {
        return Some(*meaning);
    }
    let (_, alone, in_name) = WORDS.iter().find(|(known, ..)| word.eq_ignore_ascii_case(known.as_bytes()))?;
    let is_key = word.eq_ignore_ascii_case(b"key");
    if is_key && is_among(SECRET_KEYS, previous) {
        return Some(Token);
    }
    let is_open = is_key && is_among(OPEN, previous) || is_among(COUNTS, previous) && *alone == Access;
    (!is_open).then_some(if is_first { *alone } else { *in_name })
}
