//! The commit message of a decision.
//!
//! Git's own trailer parsers disagree on odd input, so there is exactly one legal spelling: a
//! subject, a blank line, and one-line trailers in a fixed order. Verification rebuilds the message
//! and compares bytes, so the spelling must never change.

use std::collections::BTreeMap;
use std::fmt;

use smem_base::named_enum;
use smem_base::text::{count, one_line};
use smem_git::{Identity, Oid};

use super::action::Action;
use super::note::Note;
use super::pattern::{DecisionId, Pattern};

named_enum! {
    /// How a decision was reached.
    pub enum ReviewMode {
        Interactive = "interactive",
        Command = "command",
        Auto = "auto",
    }
}

pub(crate) mod trailer {
    pub(crate) const ACTION: &str = "Smem-Action";
    pub(crate) const PATTERN_ID: &str = "Pattern-Id";
    pub(crate) const VERSION: &str = "Pattern-Version";
    pub(crate) const STATUS: &str = "Pattern-Status";
    pub(crate) const SOURCE_KEY: &str = "Source-Key";
    pub(crate) const EVIDENCE_DIGEST: &str = "Evidence-Digest";
    pub(crate) const CONTENT_DIGEST: &str = "Content-Digest";
    pub(crate) const REVIEWED_BY: &str = "Reviewed-By";
    pub(crate) const CHANGED_PATH: &str = "Changed-Path";
    pub(crate) const LAST_VERIFIED: &str = "Last-Verified";
    pub(crate) const ACCEPTED_COMMIT: &str = "Accepted-Commit";
    pub(crate) const DROPPED_COMMIT: &str = "Dropped-Commit";
    pub(crate) const DECISION_ID: &str = "Decision-Id";
    pub(crate) const REVIEW_MODE: &str = "Review-Mode";
    pub(crate) const RATIONALE: &str = "Rationale";
    pub(crate) const CO_AUTHORED_BY: &str = "Co-Authored-By";
}
use trailer::*;

/// What a repair does with the changes of a commit that it sets aside.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Fate {
    #[default]
    Accepted,
    Dropped,
}

const FATES: [(Fate, &str); 2] = [(Fate::Accepted, ACCEPTED_COMMIT), (Fate::Dropped, DROPPED_COMMIT)];

/// The part of a decision that its files do not hold.
#[derive(Clone, Debug, PartialEq)]
pub struct Stamp {
    pub id: DecisionId,
    pub mode: ReviewMode,
    pub rationale: String,
    pub co_authors: Vec<String>,
}

impl Stamp {
    pub fn new(mode: ReviewMode, rationale: impl Into<String>) -> Self {
        Self { id: DecisionId::random(), mode, rationale: rationale.into(), co_authors: Vec::new() }
    }
}

/// Whether text has the form `Name <address>`.
pub fn is_person(text: &str) -> bool {
    let parts = text.strip_suffix('>').and_then(|text| text.split_once(" <"));
    text == one_line(text)
        && parts.is_some_and(|(name, email)| {
            !name.contains(['<', '>']) && email.contains('@') && !email.contains(['<', '>', ' '])
        })
}

#[derive(Clone, Debug, PartialEq)]
pub struct Message {
    pub action: Action,
    /// What follows `<action>: ` in the first line.
    pub subject: String,
    trailers: Vec<(String, String)>,
}

impl Message {
    fn new(action: Action, subject: &str, details: Vec<(&str, String)>, stamp: &Stamp) -> Self {
        let mut trailers = vec![(ACTION, action.to_string())];
        trailers.extend(details);
        trailers.extend([
            (DECISION_ID, stamp.id.to_string()),
            (REVIEW_MODE, stamp.mode.to_string()),
            (RATIONALE, stamp.rationale.clone()),
        ]);
        trailers.extend(stamp.co_authors.iter().map(|author| (CO_AUTHORED_BY, author.clone())));
        let trailers = trailers.into_iter().map(|(key, value)| (key.to_owned(), one_line(&value)));
        let trailers = trailers.filter(|(_, value)| !value.is_empty()).collect();
        Self { action, subject: one_line(subject), trailers }
    }

    /// The message of a decision on a pattern, which is given as the commit leaves it.
    pub(super) fn about_pattern(
        action: Action,
        pattern: &Pattern,
        endorsement: Option<(&Note, &Identity)>,
        stamp: &Stamp,
    ) -> Self {
        let mut details = vec![
            (PATTERN_ID, pattern.id.to_string()),
            (VERSION, pattern.version.to_string()),
            (STATUS, pattern.status.to_string()),
            (SOURCE_KEY, pattern.provenance.source_key.clone()),
            (EVIDENCE_DIGEST, pattern.evidence().digest()),
        ];
        if let Some((note, signer)) = endorsement {
            details.push((CONTENT_DIGEST, note.content_digest.clone()));
            details.push((REVIEWED_BY, signer.to_string()));
        }
        Self::new(action, &format!("{} ({})", pattern.name, pattern.version), details, stamp)
    }

    /// The message of a commit that changes the branch's own files.
    pub(super) fn about_paths<'a>(
        action: Action,
        subject: &str,
        paths: impl Iterator<Item = &'a str>,
        stamp: &Stamp,
    ) -> Self {
        let mut paths: Vec<_> = paths.filter(|_| action != Action::Init).collect();
        paths.sort_unstable();
        let details = paths.into_iter().map(|path| (CHANGED_PATH, path.to_owned())).collect();
        Self::new(action, subject, details, stamp)
    }

    pub(super) fn about_repair(last_verified: Oid, set_aside: &BTreeMap<Oid, Fate>, stamp: &Stamp) -> Self {
        let [accepted, dropped]: [Vec<_>; 2] = FATES.map(|(wanted, key)| {
            let with_fate = set_aside.iter().filter(|(_, fate)| **fate == wanted);
            with_fate.map(|(id, _)| (key, id.to_string())).collect()
        });
        let subject = match (count(accepted.len(), "commit"), dropped.len()) {
            (accepted, 0) => format!("accept {accepted} without proof"),
            (_, all) if accepted.is_empty() => format!("drop {}", count(all, "commit")),
            (accepted, dropped) => format!("accept {accepted} without proof, and drop {dropped}"),
        };
        let details = [vec![(LAST_VERIFIED, last_verified.to_string())], accepted, dropped].concat();
        Self::new(Action::Repair, &subject, details, stamp)
    }

    /// The commits that a repair names.
    pub(crate) fn set_aside(&self) -> BTreeMap<Oid, Fate> {
        let named = |(fate, key)| self.all(key).filter_map(move |id| Some((id.parse().ok()?, fate)));
        FATES.into_iter().flat_map(named).collect()
    }

    /// Reads a message in the one legal spelling. The error completes "its message ...".
    pub fn parse(text: &str) -> Result<Self, String> {
        let (first, block) = text.split_once("\n\n").ok_or("has no trailers")?;
        let pair = |line: &str| line.split_once(": ").map(|(key, value)| (key.to_owned(), value.to_owned()));
        let trailers: Option<Vec<_>> = block.lines().map(pair).collect();
        let trailers = trailers.ok_or("has lines that are no trailers")?;
        let opening = trailers.first().filter(|(key, _)| key == ACTION);
        let (_, name) = opening.ok_or(format!("does not open its trailers with {ACTION}"))?;
        let action: Action = name.parse().map_err(|_| format!("has the unknown action {name:?}"))?;
        let subject = first
            .strip_prefix(&format!("{action}: "))
            .ok_or(format!("has a subject that does not open with \"{action}: \""))?;
        let message = Self { action, subject: subject.to_owned(), trailers };
        let is_plain = text.lines().all(|line| line == one_line(line))
            && !first.contains('\n')
            && message.to_string() == text;
        if is_plain { Ok(message) } else { Err("has control characters or stray white space".to_owned()) }
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.trailers.iter().find(|(name, _)| name == key).map(|(_, value)| value.as_str())
    }

    pub fn all<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a str> {
        self.trailers.iter().filter(move |(name, _)| name == key).map(|(_, value)| value.as_str())
    }

    /// The error completes "its message ...".
    pub fn stamp(&self) -> Result<Stamp, String> {
        let id = self.get(DECISION_ID).and_then(|id| DecisionId::try_from(id.to_owned()).ok());
        let id = id.ok_or(format!("has no valid {DECISION_ID}"))?;
        let mode = self.get(REVIEW_MODE).and_then(|mode| mode.parse().ok());
        let mode = mode.ok_or(format!("has no valid {REVIEW_MODE}"))?;
        let co_authors: Vec<_> = self.all(CO_AUTHORED_BY).map(str::to_owned).collect();
        if !co_authors.iter().all(|author| is_person(author)) {
            return Err(format!("has a {CO_AUTHORED_BY} that is not a name and an address"));
        }
        Ok(Stamp { id, mode, rationale: self.get(RATIONALE).unwrap_or_default().to_owned(), co_authors })
    }

    /// Says where this message departs from the one that its change calls for.
    pub(super) fn difference(&self, expected: &Self) -> Option<String> {
        let differs = |key: &&String| !self.all(key).eq(expected.all(key));
        let list = |message: &Self, key| {
            let values = message.all(key).collect::<Vec<_>>().join(", ");
            if values.is_empty() { "absent".to_owned() } else { values }
        };
        match expected.trailers.iter().chain(&self.trailers).map(|(key, _)| key).find(differs) {
            Some(key) => Some(format!(
                "its {key} trailer is {}, but its change calls for {}",
                list(self, key),
                list(expected, key)
            )),
            None if self.subject != expected.subject => {
                Some(format!("its subject should be {:?}", expected.subject))
            }
            None => (self != expected).then(|| "its trailers are out of order".to_owned()),
        }
    }
}

impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "{}: {}\n", self.action, self.subject)?;
        self.trailers.iter().try_for_each(|(key, value)| writeln!(f, "{key}: {value}"))
    }
}
