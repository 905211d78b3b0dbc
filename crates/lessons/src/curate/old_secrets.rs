//! Secrets that reached the catalog because an earlier release did not know their kind.

use std::collections::HashSet;

use anyhow::Result;
use smem_base::redact::{find_secret, remove_secrets};
use smem_base::text::clip;
use smem_ledger::json::for_each_string;
use smem_ledger::{MAX_NAME, Pattern};

/// Removes from `pattern` the secrets that it takes over from the stored one. A secret in new text stays, and
/// is refused.
///
/// The source key stays, since the id derives from it. So does the guard, which would act on other calls, or
/// write the mark into a command, if a word of it were replaced.
pub(super) fn without_old_secrets(old: Option<&Pattern>, mut pattern: Pattern) -> Result<Pattern> {
    let mut stored = HashSet::new();
    for_each_string(&mut serde_json::to_value(old)?, "", &mut |_, text| {
        if find_secret(text).is_some() {
            stored.insert(text.clone());
        }
    });
    if stored.is_empty() {
        return Ok(pattern);
    }
    // With the mark in it, an expression would match nothing, or be invalid.
    pattern.matcher.cause.retain(|expression| !stored.contains(expression));
    let matcher = std::mem::take(&mut pattern.matcher);
    let guard = pattern.extra.remove("guard");
    let mut value = serde_json::to_value(pattern)?;
    for_each_string(&mut value, "", &mut |key, text| {
        if !["id", "key", "source_key"].contains(&key) && stored.contains(text) {
            *text = remove_secrets(text).into_owned();
        }
    });
    let mut pattern: Pattern = serde_json::from_value(value)?;
    // The mark can be longer than the secret was.
    if pattern.name.chars().count() > MAX_NAME && old.is_some_and(|old| stored.contains(&old.name)) {
        pattern.name = clip(&pattern.name, MAX_NAME).into_owned();
    }
    pattern.matcher = matcher;
    pattern.extra.extend(guard.map(|guard| ("guard".to_owned(), guard)));
    Ok(pattern)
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

    #[test]
    fn the_key_and_the_guard_stay_whole_and_an_expression_goes_whole() {
        let text = "the password is Tulip-Harbor-2291";
        let mut old = Pattern::blank(&format!("problem:error:{text}"), "Rejected");
        old.extra.insert("guard".to_owned(), serde_json::json!({ "add": ["--password=marmalade"] }));
        old.matcher.cause = vec![format!("(?:{})", regex::escape(text)), "denied".to_owned()];
        let mut expected = old.clone();
        expected.matcher.cause.remove(0);
        assert_eq!(without_old_secrets(Some(&old), old.clone()).unwrap(), expected);
    }
}
