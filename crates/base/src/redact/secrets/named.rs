//! The value that goes with a telling name, in a setting, under a label or in a sentence.

use super::found::{Find, MARK};
use super::judge::{Link, is_secret};
use super::names::Meaning::{Access, Key, Password, Token};
use super::names::{Name, REACH, names};
use super::signs::{after_closing, after_remark, after_sign, to_value};
use super::value::{Value, phrase_at, value_at};
use super::{pairs, sentences, tables};

pub(super) fn find(text: &str, found: &mut Vec<Find>) {
    let mut last_table = 0..0;
    for name in names(text) {
        let kind = if matches!(name.meaning, Token | Key) { "a secret after its name" } else { "a password" };
        let mut values = tables::column(text, &name, &mut last_table);
        values.extend(sentences::before_name(text, &name));
        values.extend(pairs::before_name_field(text, &name));
        values.extend(passphrase(text, &name));
        match syntax_after(text, &name) {
            Some((link, at)) => values.extend(labelled(text, &name, link, at)),
            None => values.extend(in_prose(text, &name)),
        }
        found.extend(values.into_iter().map(|value| Find { kind, range: value.range }));
    }
}

/// How punctuation ties a name to a value, if it does, and where the value begins.
fn syntax_after(text: &str, name: &Name) -> Option<(Link, usize)> {
    let reach = text.floor_char_boundary(name.range.end + REACH);
    let before = &text[..name.range.start];
    let whole = &text[name.range.end..reach];
    let rest = after_closing(whole);
    let (link, value) =
        if let Some(value) = whole.strip_prefix('=').filter(|value| !value.starts_with(['=', '>'])) {
            let is_variable = !name.text(text).contains(char::is_lowercase);
            (if is_variable { Link::Variable } else { Link::Assignment }, value)
        } else if before.ends_with('$') && !whole.starts_with(" = ") {
            return None;
        } else if before.ends_with('<') && whole.starts_with('>') && name.meaning != Key {
            (Link::Assignment, &whole[1..])
        } else if let Some(value) = pairs::after_value_field(rest) {
            (Link::Label, value)
        } else if let Some(found) = string_in_code(whole, rest) {
            found
        } else {
            let rest = after_remark(rest);
            let value = after_sign(rest).or_else(|| next_cell(text, name, rest))?;
            (Link::Label, to_value(value))
        };
    Some((link, reach - value.len()))
}

/// Skips to the string in `setPassword("X")`, `set("password", "X")` or `env.TOKEN || "X"`.
fn string_in_code<'t>(whole: &'t str, after_closing: &'t str) -> Option<(Link, &'t str)> {
    const QUOTES: [char; 2] = ['"', '\''];
    let second_argument = after_closing.strip_prefix(',').filter(|_| whole.starts_with(QUOTES));
    let fallback = [" || ", " ?? ", ") or "].iter().find_map(|sign| after_closing.strip_prefix(sign));
    let value = whole.strip_prefix('(').or(second_argument).or(fallback)?.trim_start();
    let link = if fallback.is_some() { Link::Next } else { Link::Near };
    value.starts_with(QUOTES).then_some((link, value))
}

/// Skips to the next cell, if the name is in a row of a table and not in a pipeline.
fn next_cell<'t>(text: &str, name: &Name, rest: &'t str) -> Option<&'t str> {
    const BARS: [char; 2] = ['|', '│'];
    let cell = rest.trim_start_matches(' ').strip_prefix(BARS)?;
    name.line_before(text).trim_start().starts_with(BARS).then_some(cell)
}

/// The value at `at`. After a label in prose it may come some words later, as in `Login: admin / X`.
fn labelled<'t>(text: &'t str, name: &Name, link: Link, at: usize) -> Vec<Value<'t>> {
    let value = value_at(text, at);
    let is_settled = value.text.contains(MARK) && name.meaning != Access;
    let is_quoted_name = text[name.range.end..].starts_with(['"', '\'', '\\']);
    if is_secret(text, name, link, &value) {
        vec![value]
    } else if link == Link::Label && name.is_a_word(text) && !is_quoted_name && !is_settled {
        sentences::after_name(text, name, at, Link::Near)
    } else {
        Vec::new()
    }
}

fn in_prose<'t>(text: &'t str, name: &Name) -> Vec<Value<'t>> {
    // `$TOKEN` is only used here, and `loginPage` is only code.
    if text[..name.range.start].ends_with('$') || name.meaning == Access && !name.is_a_word(text) {
        return Vec::new();
    }
    if text[name.range.end..].starts_with("'s ") {
        return sentences::after_name(text, name, name.range.end + "'s".len(), Link::Next);
    }
    let rest = after_closing(&text[name.range.end..]);
    let at = text.len() - rest.len();
    match rest.chars().next() {
        Some(' ') => sentences::after_name(text, name, at, Link::Next),
        Some('\t' | ',' | '?' | ')') => sentences::after_name(text, name, at, Link::Near),
        _ => Vec::from_iter(sentences::on_own_line(text, name, at)),
    }
}

/// Several bare words after `Passphrase:`, or the groups of four in which an app password is shown.
fn passphrase<'t>(text: &'t str, name: &Name) -> Option<Value<'t>> {
    if name.meaning != Password {
        return None;
    }
    let reach = text.floor_char_boundary(name.range.end + REACH);
    let rest = after_closing(&text[name.range.end..reach]);
    let rest = to_value(rest.strip_prefix(" is ").or_else(|| after_sign(rest))?);
    let phrase = phrase_at(text, reach - rest.len())?;
    let is_in_fours = phrase.text.split(' ').map(str::len).eq([4; 4]);
    let name = name.text(text).to_ascii_lowercase();
    (is_in_fours || name.contains("phrase") || name.contains("mnemonic")).then_some(phrase)
}
