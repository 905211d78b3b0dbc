//! A name and a value in two fields, as in `name: DB_PASSWORD` and `value: X`.

use super::judge::{Link, is_secret};
use super::names::{Name, REACH};
use super::signs::{after_sign, to_value};
use super::value::{Value, value_at};

/// A listing may begin each line with a number, and a diff with a sign.
fn is_between_fields(c: char) -> bool {
    c.is_whitespace() || c.is_ascii_digit() || ",{\"'\\+→".contains(c)
}

/// The value of a pair whose second half holds the name.
pub(super) fn before_name_field<'t>(text: &'t str, name: &Name) -> Option<Value<'t>> {
    let start = text.floor_char_boundary(name.range.start.saturating_sub(REACH));
    let before = text[start..name.range.start].trim_end_matches([' ', '"', '\'']).strip_suffix([':', '='])?;
    let before = before.trim_end_matches('"').strip_suffix("name")?;
    let rest = after_value_field(&before[before.rfind("value")?..])?;
    let value = value_at(text, start + before.len() - rest.len());
    let between = text.get(value.end..start + before.len())?;
    let is_same_pair = between.chars().all(|c| c.is_whitespace() || ",\"".contains(c));
    (is_same_pair && is_secret(text, name, Link::Label, &value)).then_some(value)
}

/// Skips to the value of a pair whose first half holds the name.
pub(super) fn after_value_field(rest: &str) -> Option<&str> {
    let mut rest = rest.trim_start_matches("\\n").trim_start_matches(is_between_fields);
    // One field, such as the type, may stand between the two.
    for _ in 0..2 {
        let after_field = rest.trim_start_matches(|c: char| c.is_ascii_alphabetic() || c == '-');
        let field = rest[..rest.len() - after_field.len()].to_ascii_lowercase();
        let after_field = after_field.trim_start_matches(['"', '\'', '\\']);
        let value =
            after_sign(after_field).or(after_field.strip_prefix(' ').filter(|_| field.starts_with("--")))?;
        if field.ends_with("value") || field == "default" {
            return Some(to_value(value));
        }
        if !["type", "description", "sensitive", "--type"].contains(&field.as_str()) {
            return None;
        }
        let value = value.trim_start();
        rest = value[value_at(value, 0).end..].trim_start_matches(is_between_fields);
    }
    None
}
