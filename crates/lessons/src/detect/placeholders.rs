//! The `{name}` placeholders in a cause rule's texts.

use std::collections::BTreeMap;

/// What the placeholders in a rule's texts stand for.
pub(super) type Values = BTreeMap<String, String>;

/// Replaces each `{name}` that has a value. Other braces are left as they are.
pub(super) fn fill(template: &str, values: &Values) -> String {
    let mut parts = template.split('{');
    let mut text = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        match part.split_once('}').and_then(|(name, rest)| Some((values.get(name)?, rest))) {
            Some((value, rest)) => text.extend([value, rest]),
            None => text.extend(["{", part]),
        }
    }
    text
}
