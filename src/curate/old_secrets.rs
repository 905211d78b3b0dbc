//! Secrets that reached the catalog because an earlier release did not know their kind.

use std::collections::HashSet;

use anyhow::Result;

use crate::catalog::Pattern;
use crate::catalog::json::for_each_string;
use crate::redact::{find_secret, remove_secrets};

/// Removes from `pattern` the secrets that it takes over from the stored one. Otherwise no decision on
/// it could be committed, not even its retirement. A secret in new text stays, and is refused.
pub(super) fn without_old_secrets(old: Option<&Pattern>, pattern: Pattern) -> Result<Pattern> {
    let mut stored = HashSet::new();
    for_each_string(&mut serde_json::to_value(old)?, "", &mut |key, text| {
        if !["key", "source_key"].contains(&key) && find_secret(text).is_some() {
            stored.insert(text.clone());
        }
    });
    if stored.is_empty() {
        return Ok(pattern);
    }
    let mut value = serde_json::to_value(pattern)?;
    for_each_string(&mut value, "", &mut |_, text| {
        if stored.contains(text) {
            *text = remove_secrets(text).into_owned();
        }
    });
    Ok(serde_json::from_value(value)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stored_secret_is_removed_and_a_new_one_is_left_to_be_refused() {
        let old = Pattern::blank("problem:error:login", "Rejected smtp_pass=marmalade");
        let new = Pattern { problem: "Use smtp_pass=quincejam".to_owned(), ..old.clone() };
        let expected = Pattern { name: "Rejected smtp_pass=[REDACTED]".to_owned(), ..new.clone() };
        assert_eq!(without_old_secrets(Some(&old), new).unwrap(), expected);
    }
}
