//! What a decision does to a pattern's guard, in the words that everyone who decides on it reads.

use std::fmt;

use serde::{Serialize, Serializer};
use serde_json::Value;
use smem_guard::Guard;

use super::pattern::{Pattern, Status};

/// A few sentences on one line. They hold a user's words, so markdown and HTML must escape them.
#[derive(Clone, Debug)]
pub struct GuardChange {
    text: String,
    /// Whether the sentences make a list of the guard's changed fields needless.
    pub(crate) replaces_fields: bool,
}

/// One version's guard.
#[derive(PartialEq)]
struct Side<'p> {
    /// The error is a guard that this release cannot read, as it is stored.
    guard: Result<Guard, &'p Value>,
    /// As "only in `src/**`". It is `None` for a guard that holds everywhere.
    scope: Option<String>,
}

impl<'p> Side<'p> {
    fn of(pattern: &'p Pattern) -> Option<Self> {
        let stored = pattern.extra.get("guard")?;
        let scope = &pattern.scope;
        let limits = [("in", &scope.paths), ("in the repository", &scope.repos), ("for", &scope.flavors)];
        let limits = limits.into_iter().filter(|(_, names)| !names.is_empty()).map(|(word, names)| {
            let mut names = Vec::from_iter(names.iter().map(|name| format!("`{name}`")));
            names.sort();
            format!("only {word} {}", names.join(" or "))
        });
        let scope = Some(Vec::from_iter(limits).join(", and ")).filter(|scope| !scope.is_empty());
        Some(Self { guard: pattern.guard().map(Guard::untested).ok_or(stored), scope })
    }

    /// What follows "it" or "which".
    fn does(&self) -> String {
        self.guard.as_ref().map_or("cannot be read by this release".to_owned(), Guard::to_string)
    }

    fn holds(&self) -> &str {
        self.scope.as_deref().unwrap_or("everywhere")
    }
}

impl GuardChange {
    /// `None` if the guard stays as it was, or there is none. Only an approved pattern's guard acts, so a change of
    /// status alone can give or take one.
    pub fn between(old: Option<&Pattern>, new: Option<&Pattern>) -> Option<Self> {
        let is_approved = |pattern: &&Pattern| pattern.status == Status::Approved;
        let [old_acting, new_acting] =
            [old, new].map(|pattern| pattern.filter(is_approved).and_then(Side::of));
        let unapproved = new.filter(|pattern| !is_approved(pattern)).map(|pattern| pattern.status);
        if old_acting.is_some() || new_acting.is_some() {
            let change = Self::of_sides(old_acting, new_acting)?;
            let reason =
                unapproved.map(|status| format!(" Only an approved rule has one, and this is now {status}."));
            return Some(change.followed_by(reason));
        }
        let change = Self::of_sides(old.and_then(Side::of), new.and_then(Side::of))?;
        Some(
            change
                .followed_by(unapproved.map(|status| format!(" No guard acts while the rule is {status}."))),
        )
    }

    fn followed_by(mut self, sentence: Option<String>) -> Self {
        self.text.extend(sentence);
        self
    }

    fn of_sides(old: Option<Side>, new: Option<Side>) -> Option<Self> {
        let mut replaces_fields = old.iter().chain(&new).all(|side| side.guard.is_ok());
        let text = match (&old, &new) {
            (None, None) => return None,
            (None, Some(new)) => {
                let scope = new.scope.as_ref().map(|scope| format!(" It holds {scope}.")).unwrap_or_default();
                format!("The rule gains a guard, which {}.{scope}", new.does())
            }
            (Some(old), None) => format!("The rule loses its guard, which {}.", old.does()),
            (Some(old), Some(new)) if old == new => return None,
            (Some(old), Some(new)) => {
                let [before, after] = [old.does(), new.does()];
                let what = if old.guard == new.guard {
                    format!("The rule keeps its guard, which {after}.")
                } else if before == after {
                    replaces_fields = false;
                    format!("The guard changes in a way that only its fields show. It {after}.")
                } else {
                    format!("The guard changes. The old one {before}. The new one {after}.")
                };
                if old.scope == new.scope {
                    what
                } else {
                    format!("{what} It held {}, and now holds {}.", old.holds(), new.holds())
                }
            }
        };
        Some(Self { text, replaces_fields })
    }
}

impl fmt::Display for GuardChange {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.text)
    }
}

impl Serialize for GuardChange {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn rule(status: Status, guard: Value) -> Pattern {
        let mut pattern = Pattern { status, ..Pattern::blank("manual:a", "A") };
        pattern.extra.insert("guard".to_owned(), guard);
        pattern
    }

    fn said(old: &Pattern, new: &Pattern) -> String {
        GuardChange::between(Some(old), Some(new)).map(|change| change.text).unwrap_or_default()
    }

    #[test]
    fn a_guard_of_a_later_release_is_never_passed_over() {
        let [one, other] = [1, 2].map(|number| rule(Status::Approved, json!({ "later": number })));
        let added = GuardChange::between(None, Some(&one)).unwrap();
        assert_eq!(added.text, "The rule gains a guard, which cannot be read by this release.");
        assert!(!added.replaces_fields);
        assert_eq!(said(&one, &one), "");
        assert!(said(&one, &other).starts_with("The guard changes"));
    }

    #[test]
    fn the_status_decides_whether_a_guard_acts() {
        let with = |status| rule(status, json!({ "calls": [{ "command": ["wipe"] }] }));
        assert!(said(&with(Status::Provisional), &with(Status::Approved)).contains("gains a guard"));
        assert!(said(&with(Status::Approved), &with(Status::Discussing)).contains("loses its guard"));
        assert_eq!(said(&with(Status::Discussing), &with(Status::Rejected)), "");
        let idle = GuardChange::between(None, Some(&with(Status::Provisional))).unwrap();
        assert!(idle.text.ends_with("No guard acts while the rule is provisional."));
    }

    #[test]
    fn a_newer_back_test_is_no_change() {
        let tested = |sound: u32| {
            rule(
                Status::Approved,
                json!({ "calls": [{ "command": ["wipe"] }], "backtest": { "sound": sound } }),
            )
        };
        assert_eq!(said(&tested(1), &tested(2)), "");
    }
}
