//! What a review did to the catalog. Its JSON is a public contract.

use serde::Serialize;
use smem_git::Oid;
use smem_ledger::{Action, Decided, Pattern, Status};

#[derive(Clone, Debug, Serialize)]
pub struct Reviewed {
    pub key: String,
    pub id: String,
    pub name: String,
    /// These two are absent for a candidate that is not in the catalog.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<Status>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<Oid>,
    /// Why it was held or left, what it lacks, or what the check for bloat noticed.
    pub reasons: Vec<String>,
}

impl Reviewed {
    /// For a pattern that is in the catalog, or a draft of one that is not.
    pub fn of(pattern: &Pattern, reasons: Vec<String>) -> Self {
        let is_stored = pattern.version != semver::Version::new(0, 0, 0);
        Self {
            key: pattern.provenance.source_key.clone(),
            id: pattern.id.to_string(),
            name: pattern.name.clone(),
            version: is_stored.then(|| pattern.version.to_string()),
            status: is_stored.then_some(pattern.status),
            commit: None,
            reasons,
        }
    }
}

#[derive(Debug, Default, Serialize)]
pub struct ReviewOutcome {
    pub added: Vec<Reviewed>,
    pub bumped: Vec<Reviewed>,
    /// Put into the reviewer's own catalog instead.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub personal: Vec<Reviewed>,
    pub rejected: Vec<Reviewed>,
    /// Decided before, with nothing new to say.
    pub unchanged: Vec<Reviewed>,
    /// Past the bar, but for a person to decide.
    pub held: Vec<Reviewed>,
    pub discussed: Vec<Reviewed>,
    /// Below the bar, or skipped.
    pub undecided: Vec<Reviewed>,
    /// The keys whose guard was on offer, and needs a person.
    pub guards_left: Vec<String>,
    pub dry_run: bool,
    /// Where the commits went.
    pub branch: Option<String>,
}

impl ReviewOutcome {
    /// Files a decision under its kind. With none, `pattern` was unchanged.
    pub fn record(&mut self, decided: Option<&Decided>, pattern: &Pattern, reasons: Vec<String>) {
        let Some(Decided { commit, branch, action, before, after: Some(after), .. }) = decided else {
            return self.unchanged.push(Reviewed::of(pattern, reasons));
        };
        self.branch = Some(branch.clone());
        let list = match action {
            Action::Reject => &mut self.rejected,
            Action::Discuss => &mut self.discussed,
            _ if before.as_ref().is_some_and(|before| before.status.is_promoted()) => &mut self.bumped,
            _ => &mut self.added,
        };
        list.push(Reviewed { commit: *commit, ..Reviewed::of(after, reasons) });
    }
}
