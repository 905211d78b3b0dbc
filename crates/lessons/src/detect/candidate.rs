//! A lesson proposed for the catalog. Its JSON is a public contract: add keys, never change one.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use smem_base::text::count;
use smem_base::time::Millis;
use smem_guard::Guard;
use smem_ledger::{Matcher, Polarity, plain_number};
use smem_sessions::CallId;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Example {
    pub session: String,
    pub command: String,
    /// The output line that names the fault.
    pub cause: String,
    /// The later attempt in which the cause was gone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fixed_by: Option<String>,
    /// What differed in that attempt, in words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub change: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Fix {
    pub kind: String,
    /// One instruction that an agent can follow.
    pub summary: String,
    /// Sessions in which this made the cause go away. With 0, it is only a rule's advice.
    pub verified_sessions: u64,
    /// Whose words the summary is: a `rule`'s, the `sessions`' or an `agent`'s.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub wording: String,
    /// The agent that read the evidence and wrote the summary.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub read_by: String,
    /// The commands in an agent's summary that a session ran with success.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub seen_to_work: Vec<String>,
    /// Those that no session has.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub untested: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Candidate {
    /// `<polarity>:<signal_type>:<locus>`.
    pub key: String,
    pub polarity: Polarity,
    pub signal_type: String,
    pub locus: String,
    pub title: String,
    pub frequency: u64,
    pub sessions: Vec<String>,
    /// The part of those that teammates have shared.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pooled: Option<Pooled>,
    pub repos: Vec<String>,
    pub flavors: Vec<String>,
    pub cross_flavor: bool,
    #[serde(serialize_with = "plain_number")]
    pub cost_impact: f64,
    #[serde(serialize_with = "plain_number")]
    pub score: f64,
    pub actionable: bool,
    pub examples: Vec<Example>,
    pub fix: Option<Fix>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_seen: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_seen: Option<String>,
    #[serde(rename = "match", default, skip_serializing_if = "Matcher::is_empty")]
    pub matcher: Matcher,
    /// What could act on the call before it fails.
    pub guard: Option<Guard>,
    /// Guards of one shape each, from which the back-test makes `guard`.
    #[serde(skip)]
    pub proposals: Vec<Guard>,
    /// Keys of another tool's candidate file, kept with the evidence.
    #[serde(flatten)]
    pub extra: Map<String, Value>,
    /// The text of the line of an instruction file that a reader holds to be the cause.
    #[serde(skip)]
    pub wrong_line: String,
    /// This machine's own failed calls, oldest first.
    #[serde(skip)]
    pub occurrences: Vec<Occurrence>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pooled {
    pub frequency: usize,
    pub sessions: usize,
}

impl std::fmt::Display for Pooled {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{} in {}", count(self.frequency, "time"), count(self.sessions, "session"))
    }
}

/// Where the store holds a failed call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Occurrence {
    pub session: String,
    /// The key of the transcript, which for a subagent is not the session's.
    pub transcript: String,
    pub call: CallId,
    pub at: Millis,
    /// What the call was after, as `go test`.
    pub goal: String,
    /// The line that names the fault.
    pub line: String,
}

/// What a set of sessions shows. Each list has its best first.
#[derive(Default)]
pub struct Ranking {
    pub candidates: Vec<Candidate>,
    /// Failures that recur, and that no candidate accounts for.
    pub unexplained: Vec<Candidate>,
}

/// The candidate that a user means by a key or by the start of one.
pub fn find_candidate<'a>(candidates: &'a [Candidate], name: &str) -> anyhow::Result<Option<&'a Candidate>> {
    let found = smem_base::short_names::by_name(candidates, name, "candidate", |candidate| {
        vec![candidate.key.clone()]
    })?;
    Ok(found.map(|index| &candidates[index]))
}
