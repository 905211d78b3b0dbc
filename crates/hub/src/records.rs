//! The hub's records, as they are stored and as they travel. The comments here become the
//! descriptions in the OpenAPI document.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use smem_base::named_enum;
use smem_ledger::diff::FieldChange;
use smem_lessons::measure::{Counts, Effect, ReplayTotals, Results, Savings};
use smem_plans::{PlanStatus, Priority, TaskStatus};

/// A repository whose plans and decisions the hub holds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Repository {
    /// Given by the hub.
    pub id: String,
    /// The same, under the original hub's name for it.
    pub slug: String,
    pub name: String,
    /// Digests of its root commit, catalog root and remote, as `root:…`, `catalog:…` and `remote:…`. A token for
    /// this repository is refused in a clone that they do not fit.
    pub marks: Vec<String>,
    /// Those that the hub, its own token or its admin gave. A clone that has them belongs here. No client can set it.
    pub confirmed: Vec<String>,
    /// Until then, those that a token for this repository sent first. They count only for a clone of the same
    /// name. No client can set it.
    pub claimed: Vec<String>,
    /// The secret id of the clone that sends this. A hub never gives it out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clone: Option<String>,
    /// The name of the person whose clone sends this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    /// Why the catalog's tip does not verify, for the clone that sends this. A hub answers with that of any clone.
    pub catalog_problem: Option<String>,
    /// What keeps plans or proposals from being read whole, likewise.
    pub problems: Vec<String>,
    /// The same for each clone that has any. No client can set it, nor the fields that follow.
    pub notices: Vec<Notice>,
    /// How many clones share their results.
    pub sharing: usize,
    /// What the rules have done in those.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub totals: Option<Savings>,
    /// How many mistakes their guards had prevented by the end of each day.
    pub prevented: BTreeMap<String, u64>,
    /// That of the clone with the longest history.
    pub replay: Option<ReplayTotals>,
    /// What the hub has verified itself.
    pub verified: Option<Verified>,
}

/// What one clone found wrong when it last reported.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Notice {
    /// A digest of the clone's id.
    pub clone: String,
    pub owner: Option<String>,
    pub date: String,
    pub catalog_problem: Option<String>,
    pub problems: Vec<String>,
}

/// What one clone shares of its results. It replaces what that clone shared before.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SharedResults {
    /// The clone's secret id.
    pub clone: String,
    /// With none, it shares them no more.
    pub results: Option<Results>,
}

/// A catalog whose whole history was checked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Verified {
    /// The pinned root.
    pub root: String,
    pub tip: String,
    /// How many of its commits an admin accepted without proof.
    #[serde(default)]
    pub accepted: u32,
}

/// The form in which a clone's root commit, catalog root or remote stands among a repository's marks.
pub fn mark(kind: &str, value: &str) -> String {
    format!("{kind}:{}", &smem_base::text::sha256_hex(value)[..24])
}

/// The id that a repository of this name gets, if that is free.
pub fn id_for(name: &str) -> String {
    let id = smem_base::text::ascii_slug(name, 60);
    if id.is_empty() { "repo".to_owned() } else { id }
}

/// A commit that changed a plan.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Revision {
    pub commit: String,
    /// When it was authored, in UTC.
    pub date: String,
}

/// A workplan.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Workstream {
    /// The plan's `state_hub_workstream_id`.
    pub id: String,
    /// Empty for one that was made through the API.
    pub repo_id: String,
    /// The plan's own id, such as `APP-WP-0004`.
    pub plan_id: String,
    pub title: String,
    pub status: PlanStatus,
    pub archived: bool,
    pub path: String,
    pub description: String,
    pub priority: Option<Priority>,
    pub order: Option<i64>,
    pub domain: Option<String>,
    pub owner: Option<String>,
    /// Only while it is blocked.
    pub blocking_reason: Option<String>,
    /// The repository that its file names.
    pub repo_slug: Option<String>,
    /// `priority`, under the original hub's name for it.
    pub planning_priority: Option<Priority>,
    /// `order`, likewise.
    pub planning_order: Option<i64>,
    pub topic_id: Option<String>,
    pub topic_slug: Option<String>,
    pub slug: Option<String>,
    pub due_date: Option<String>,
    pub created: Option<String>,
    pub updated: Option<String>,
    pub depends_on: Vec<String>,
    pub tasks_total: usize,
    /// Done or cancelled.
    pub tasks_closed: usize,
    /// Oldest first. They tell a later checkout from a stale one.
    pub revisions: Vec<Revision>,
    /// Its file was deleted. The record stays, so that a stale checkout cannot bring it back.
    pub deleted: bool,
    /// The first error in its file. Such a plan is not sent to a hub.
    pub problem: Option<String>,
    /// Of its tasks' records.
    pub tasks_digest: String,
}

/// A commit that gave a task a status.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct StatusChange {
    pub status: TaskStatus,
    pub commit: String,
    pub date: String,
    pub author: String,
}

/// A commit that names a task in a `Task:` trailer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LinkedCommit {
    pub commit: String,
    pub date: String,
    pub author: String,
    pub subject: String,
}

/// A task of a workstream.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Task {
    /// The task's `state_hub_task_id`.
    pub id: String,
    pub repo_id: String,
    pub workstream_id: String,
    /// The same, under its newer name.
    pub workplan_id: String,
    pub plan_id: String,
    /// The task's own id, such as `APP-WP-0004-T01`.
    pub task_id: String,
    /// Its place in the plan.
    pub position: usize,
    pub title: String,
    pub status: TaskStatus,
    pub priority: Priority,
    pub description: String,
    pub assignee: Option<String>,
    pub due_date: Option<String>,
    /// Only while it waits.
    pub blocking_reason: Option<String>,
    /// An agent has asked for a person, through the API.
    pub needs_human: bool,
    pub intervention_note: Option<String>,
    pub depends_on: Vec<String>,
    /// Oldest first.
    pub history: Vec<StatusChange>,
    pub commits: Vec<LinkedCommit>,
    /// Its status was last set through the API, and holds until a commit changes it.
    pub patched: bool,
}

/// A plan with its tasks, as one checkout has it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Bundle {
    pub workstream: Workstream,
    pub tasks: Vec<Task>,
    /// Commits that this clone sent before and has since amended, rebased or deleted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub abandoned: Vec<String>,
}

/// A pattern of a catalog. Its versions are the decisions that name it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CatalogEntry {
    #[serde(default)]
    pub repo_id: String,
    /// Whether the decision that made this version has reached the git remote.
    #[serde(default)]
    pub published: bool,
    pub pattern: smem_ledger::Pattern,
    /// What `git smem measure` finds in the sessions of all clones that share their results. No client can set it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Value>")]
    pub effect: Option<Effect>,
    /// What its guard has done in those clones, likewise.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub acts: Option<Counts>,
    /// Why its guard acts for nobody.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub idle: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub held: Option<Held>,
    /// How many more endorsements it needs before agents get it.
    #[serde(default)]
    pub endorsements_missing: u64,
    /// The included catalog that it comes from.
    #[serde(default)]
    pub included_from: Option<String>,
    /// The token that sent it. With none, the hub has verified it.
    #[serde(default)]
    pub reported_by: Option<String>,
}

named_enum! {
    /// Whether a decision is in force.
    #[derive(Default)]
    pub enum DecisionType {
        #[default]
        Made = "made",
        /// A discussion, or part of a proposal that is not merged.
        Pending = "pending",
    }
}

named_enum! {
    /// Where a decision stands.
    #[derive(Default)]
    pub enum DecisionStatus {
        Open = "open",
        #[default]
        Resolved = "resolved",
        /// Open, and urgent. Only the API sets it.
        Escalated = "escalated",
        /// A later one took its place. Only the API sets it.
        Superseded = "superseded",
        /// Dropped before it was published.
        Withdrawn = "withdrawn",
        /// An endorsement, or upkeep of the catalog. Only the audit trail lists these.
        Noted = "noted",
    }
}

named_enum! {
    /// What the hub knows of a decision's signature.
    #[derive(Default)]
    pub enum Verification {
        /// The hub has checked it, against a pinned root.
        Verified = "verified",
        /// A client says that it is signed.
        Reported = "reported",
        /// An admin accepted it without proof.
        Accepted = "accepted",
        /// It came through the API, with no commit.
        #[default]
        Unsigned = "unsigned",
    }
}

/// How a pending decision ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Resolution {
    pub rationale: String,
    pub decided_by: String,
    /// The token that sent it. With none, it comes from a verified commit.
    #[serde(default)]
    pub reported_by: Option<String>,
    /// The verdict's own id.
    #[serde(default)]
    pub resolved_by: Option<String>,
    /// It was dropped instead of decided.
    #[serde(default)]
    pub withdrawn: bool,
}

/// A decision, usually one signed commit of a catalog.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Decision {
    /// The commit's `Decision-Id`. A second record with the same id updates the first.
    #[serde(alias = "decision_id")]
    pub id: String,
    pub repo_id: String,
    pub title: String,
    pub decision_type: DecisionType,
    pub status: DecisionStatus,
    pub topic_id: Option<String>,
    #[serde(alias = "workplan_id")]
    pub workstream_id: Option<String>,
    pub deadline: Option<String>,
    pub description: Option<String>,
    pub decided_by: Option<String>,
    pub action: Option<String>,
    pub rationale: Option<String>,
    pub pattern_id: Option<String>,
    pub pattern_version: Option<String>,
    pub pattern_status: Option<String>,
    pub source_key: Option<String>,
    /// The redacted snapshot that was signed.
    pub evidence: Option<Value>,
    /// What it changed in the pattern, the policy or the signers.
    pub changes: Vec<FieldChange>,
    /// What it does to the pattern's guard, in words. `changes` does not repeat that.
    pub guard_change: Option<String>,
    pub signer: Option<String>,
    pub commit: Option<String>,
    pub date: String,
    /// The number of commits on the longest way back to the root. It orders decisions of one second.
    pub depth: u64,
    pub review_mode: Option<String>,
    pub verification: Verification,
    /// The token that sent it, unless the hub has verified it.
    pub reported_by: Option<String>,
    /// The proposal that it waits in.
    pub proposal: Option<String>,
    /// In a proposal, what agents read of its pattern before it and after it.
    pub rule: [Option<String>; 2],
    /// For the last decision of a proposal, what the whole proposal does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review: Option<Review>,
    /// Whether it has reached the catalog on the git remote.
    pub published: bool,
    pub resolution: Option<Resolution>,
}

/// What merging a proposal would do, as `git smem diff --proposal` prints it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Review {
    pub rules: Vec<ReviewedRule>,
    /// The changes to the policy and to the signers.
    pub settings: Vec<FieldChange>,
    /// What else agents would gain or lose.
    pub warnings: Vec<String>,
}

/// What all the decisions of a proposal do to one pattern.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ReviewedRule {
    pub name: String,
    pub status: String,
    pub version: String,
    pub reasons: Vec<String>,
    pub guard_change: Option<String>,
    /// What agents read before and after.
    pub text: [Option<String>; 2],
    /// The changes that neither the text nor the guard shows.
    pub others: Vec<FieldChange>,
    /// On its evidence.
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
}

/// A guard that still acts, while the decision that would end or change it waits for endorsements.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Held {
    /// What it does.
    pub guard: String,
    pub waiting: String,
}

/// Something that happened, as an agent reports at the end of a session.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Progress {
    /// Given by the hub.
    pub id: String,
    pub repo_id: String,
    pub summary: String,
    pub event_type: Option<String>,
    pub author: Option<String>,
    pub topic_id: Option<String>,
    #[serde(alias = "workstream_id")]
    pub workplan_id: Option<String>,
    pub task_id: Option<String>,
    pub session_id: Option<String>,
    pub detail: Option<Value>,
    pub created_at: String,
    /// The token that sent it.
    pub reported_by: Option<String>,
}

/// One thing that a clone tells a hub.
#[derive(Clone, Debug)]
pub enum Parcel {
    /// The id of a decision that is gone.
    Withdrawal(String),
    Decision(Box<Decision>),
    Pattern(Box<CatalogEntry>),
    Plan(Box<Bundle>),
    Results(Box<SharedResults>),
}

impl Resolution {
    pub(crate) fn withdrawal() -> Self {
        let rationale = "withdrawn before it was published".to_owned();
        Self {
            rationale,
            decided_by: "git smem".to_owned(),
            reported_by: None,
            resolved_by: None,
            withdrawn: true,
        }
    }
}
