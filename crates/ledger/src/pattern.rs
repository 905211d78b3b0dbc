//! The Solution Pattern: `catalog/<id>.json`. Every object keeps the fields that it does not know.
//! The comments here become the descriptions in the JSON Schema.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use semver::Version;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use smem_base::named_enum;
use smem_base::text::{sha256_hex, slug};
use smem_guard::Guard;

use super::action::Action;
use super::json::{self, Unreadable};
use super::matcher::Matcher;

pub const MAX_NAME: usize = 200;
const MAX_KEY: usize = 400;
const MAX_TEXT: usize = 8000;
/// The largest file that may be on the branch.
pub(crate) const MAX_FILE: u64 = 4 << 20;
/// How the source key of a pattern that a signer wrote begins.
pub const MANUAL: &str = "manual:";

/// Derived from the source key alone, and safe as a file name on any system.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(extend("pattern" = "^sp-[a-z0-9-]+$"))]
pub struct PatternId(String);

impl PatternId {
    /// Ids are stored, so this must never change.
    pub fn of(source_key: &str) -> Self {
        let ascii: String = source_key.chars().map(|c| if c.is_ascii() { c } else { '-' }).collect();
        let parts = ["sp", &slug(&ascii, 56), &sha256_hex(source_key)[..6]].map(str::to_owned);
        Self(parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("-"))
    }

    /// The pattern that a path on the branch holds.
    pub fn at(path: &str) -> Option<Self> {
        Self::try_from(path.strip_prefix("catalog/")?.strip_suffix(".json")?.to_owned()).ok()
    }

    pub fn path(&self) -> String {
        format!("catalog/{}.json", self.0)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for PatternId {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let is_id = text.starts_with("sp-")
            && text.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-');
        if is_id { Ok(Self(text)) } else { Err(format!("{text:?} is no pattern id")) }
    }
}

impl fmt::Display for PatternId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// Names one decision. It survives a replay onto a new tip, which the commit id does not.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(extend("pattern" = "^[a-z0-9-]{1,64}$"))]
pub struct DecisionId(String);

impl DecisionId {
    pub(crate) fn random() -> Self {
        Self(uuid::Uuid::new_v4().to_string())
    }
}

impl TryFrom<String> for DecisionId {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let is_id = (1..=64).contains(&text.len())
            && text.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-');
        if is_id { Ok(Self(text)) } else { Err(format!("{text:?} is no decision id")) }
    }
}

impl fmt::Display for DecisionId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Polarity {
    /// Something that goes wrong.
    #[default]
    Problem,
    /// Something that goes right.
    Success,
}

named_enum! {
    /// Where a pattern stands.
    pub enum Status {
        /// Promoted, and past the distribution bar.
        Approved = "approved",
        /// Promoted, but short of evidence or of a resolution. No agent gets it.
        Provisional = "provisional",
        /// Commented on, and still undecided.
        Discussing = "discussing",
        /// Turned down.
        Rejected = "rejected",
        /// Withdrawn after it was promoted.
        Retired = "retired",
    }
}

impl Status {
    pub fn is_promoted(self) -> bool {
        matches!(self, Self::Approved | Self::Provisional)
    }
}

/// A reviewed lesson, or the record that one was turned down.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(title = "Solution Pattern")]
pub struct Pattern {
    pub schema_version: u64,
    pub id: PatternId,
    /// One line.
    pub name: String,
    /// Rises with every change. It is below 1.0.0 until the first promotion.
    pub version: Version,
    pub status: Status,
    /// True exactly when the status is `approved`.
    pub distribution_ready: bool,
    pub polarity: Polarity,
    /// What happens, in words that fit any agent.
    pub problem: String,
    pub resolutions: Vec<Resolution>,
    pub scope: Scope,
    pub provenance: Provenance,
    #[serde(rename = "match")]
    pub matcher: Matcher,
    /// By flavor: the only place for wording or placement that is specific to one agent.
    pub rendering_hints: BTreeMap<String, Hint>,
    pub decision: Decision,
    #[serde(flatten)]
    pub extra: Map<String, Value>,
}

/// One way to avoid the problem.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Resolution {
    /// The instruction that agents get.
    pub summary: String,
    /// Background for people. It is not rendered.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<String>,
    #[serde(flatten)]
    pub extra: Map<String, Value>,
}

impl Resolution {
    pub fn new(summary: &str) -> Self {
        Self { summary: summary.trim().to_owned(), ..Self::default() }
    }
}

/// Where a pattern applies. An empty list means everywhere.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Scope {
    pub repos: Vec<String>,
    pub domains: Vec<String>,
    pub flavors: Vec<String>,
    pub paths: Vec<String>,
    #[serde(flatten)]
    pub extra: Map<String, Value>,
}

impl Scope {
    /// Whether it takes in a repository. That is named by its folder, or by the end of a remote's address.
    pub fn takes_in(&self, repo: &smem_git::Repo) -> bool {
        let is_it = |wanted: &String| {
            let wanted =
                format!("/{}", smem_git::normalise_remote(wanted).trim_start_matches('/').to_lowercase());
            let mut names = repo.remote_identities().into_iter().chain([repo.name()]);
            names.any(|name| format!("/{}", name.to_lowercase()).ends_with(&wanted))
        };
        self.repos.is_empty() || self.repos.iter().any(is_it)
    }
}

/// Where a pattern came from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Provenance {
    /// The candidate's key, or `manual:<slug>` for a pattern that a signer wrote.
    pub source_key: String,
    /// The keys of other candidates that were folded into this pattern.
    pub aliases: Vec<String>,
    pub evidence: Evidence,
    #[serde(flatten)]
    pub extra: Map<String, Value>,
}

/// A redacted snapshot of the candidate, with the keys that `detect --json` prints.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Evidence(pub Map<String, Value>);

impl Evidence {
    fn number(&self, key: &str) -> f64 {
        self.0.get(key).and_then(Value::as_f64).unwrap_or(0.0)
    }

    fn names(&self, key: &str) -> std::collections::BTreeSet<&str> {
        self.0.get(key).and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str).collect()
    }

    pub fn frequency(&self) -> u64 {
        self.number("frequency") as u64
    }

    pub fn cost_impact(&self) -> f64 {
        self.number("cost_impact")
    }

    pub fn score(&self) -> f64 {
        self.number("score")
    }

    pub fn sessions(&self) -> u64 {
        self.names("sessions").len() as u64
    }

    pub fn flavors(&self) -> std::collections::BTreeSet<&str> {
        self.names("flavors")
    }

    pub fn cross_flavor(&self) -> bool {
        self.0.get("cross_flavor").is_some_and(|value| *value == true)
    }

    pub fn signal_type(&self) -> &str {
        self.0.get("signal_type").and_then(Value::as_str).unwrap_or_default()
    }

    pub fn has_fix(&self) -> bool {
        self.0.get("fix").is_some_and(Value::is_object)
    }

    pub fn digest(&self) -> String {
        json::digest(json::canonical(self))
    }
}

named_enum! {
    /// Where one agent gets a pattern.
    #[derive(Default)]
    pub enum Placement {
        /// In its instruction file.
        #[default]
        Instructions = "instructions",
        /// Nowhere: the rule is not for this agent.
        Nowhere = "none",
    }
}

/// How a pattern is given to one agent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Hint {
    pub placement: Placement,
    /// A sentence for this agent alone, added after the resolutions.
    pub note: String,
    #[serde(flatten)]
    pub extra: Map<String, Value>,
}

/// The latest decision. Its id makes two concurrent edits conflict instead of blending.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Decision {
    pub id: DecisionId,
    pub action: Action,
    pub rationale: String,
    /// The signer's email address.
    pub by: String,
    #[serde(flatten)]
    pub extra: Map<String, Value>,
}

impl Pattern {
    /// A pattern that no decision has been made on yet.
    pub fn blank(source_key: &str, name: &str) -> Self {
        Self {
            schema_version: json::SCHEMA_VERSION,
            id: PatternId::of(source_key),
            name: name.to_owned(),
            version: Version::new(0, 0, 0),
            status: Status::Discussing,
            distribution_ready: false,
            polarity: Polarity::Problem,
            problem: name.to_owned(),
            resolutions: Vec::new(),
            scope: Scope::default(),
            provenance: Provenance { source_key: source_key.to_owned(), ..Provenance::default() },
            matcher: Matcher::default(),
            rendering_hints: BTreeMap::new(),
            decision: Decision {
                id: DecisionId::random(),
                action: Action::Discuss,
                rationale: String::new(),
                by: String::new(),
                extra: Map::new(),
            },
            extra: Map::new(),
        }
    }

    pub fn parse(bytes: &[u8]) -> Result<Self, Unreadable> {
        json::parse(bytes, |pattern: &Self| pattern.schema_version)
    }

    pub(crate) fn to_json(&self) -> String {
        json::canonical(self)
    }

    pub fn evidence(&self) -> &Evidence {
        &self.provenance.evidence
    }

    /// Its guard, unless that is of a later release or unsound. It is kept among the unknown fields, so that
    /// every release verifies a pattern alike.
    pub fn guard(&self) -> Option<Guard> {
        Guard::deserialize(self.extra.get("guard")?).ok().filter(|guard| guard.check().is_ok())
    }

    /// Whether it has a guard, even one that this release cannot read.
    pub fn has_guard(&self) -> bool {
        self.extra.contains_key("guard")
    }

    /// Gives it a guard, or takes its guard away. A newer back-test alone changes nothing.
    pub fn set_guard(&mut self, guard: Option<&Guard>) {
        match guard {
            None => _ = self.extra.remove("guard"),
            Some(new) if self.guard().map(Guard::untested) == Some(new.clone().untested()) => {}
            Some(new) => _ = self.extra.insert("guard".to_owned(), serde_json::json!(new)),
        }
    }

    pub fn is_manual(&self) -> bool {
        self.provenance.source_key.starts_with(MANUAL)
    }

    /// The source key, then the aliases.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        [&self.provenance.source_key].into_iter().chain(&self.provenance.aliases).map(String::as_str)
    }

    /// All that a user may call it by: its keys, then its id.
    pub(crate) fn names(&self) -> Vec<String> {
        self.keys().chain([self.id.as_str()]).map(str::to_owned).collect()
    }

    /// Checks what the types cannot. The error is the field at fault and the cause.
    pub fn validate(&self) -> Result<(), (&'static str, String)> {
        let require =
            |holds: bool, field, cause: &str| if holds { Ok(()) } else { Err((field, cause.to_owned())) };
        let is_line = |text: &str, max| {
            !text.trim().is_empty() && text.chars().count() <= max && !text.contains(char::is_control)
        };
        let fits = |text: &String| text.len() <= MAX_TEXT;
        let has_plain_keys = self.keys().all(|key| is_line(key, MAX_KEY) && key.trim() == key);
        require(has_plain_keys, "source_key", &format!("a key is one line of at most {MAX_KEY} characters"))?;
        let has_own_id = self.id == PatternId::of(&self.provenance.source_key);
        require(has_own_id, "id", "it does not derive from the source key")?;
        let has_name = is_line(&self.name, MAX_NAME);
        require(has_name, "name", &format!("it must be one line of 1 to {MAX_NAME} characters"))?;
        let has_plain_version = self.version.pre.is_empty() && self.version.build.is_empty();
        require(has_plain_version, "version", "it must be three plain numbers")?;
        let fits_status = self.distribution_ready == (self.status == Status::Approved);
        require(fits_status, "distribution_ready", "it must be true exactly when the status is approved")?;
        let has_summaries = self.resolutions.iter().all(|resolution| !resolution.summary.trim().is_empty());
        require(has_summaries, "summary", "a resolution needs one")?;
        let too_long = format!("it is longer than {MAX_TEXT} bytes");
        require(fits(&self.problem), "problem", &too_long)?;
        require(fits(&self.decision.rationale), "rationale", &too_long)?;
        require(self.resolutions.iter().all(|resolution| fits(&resolution.summary)), "summary", &too_long)
    }
}
