//! The evidence bar.

use serde::{Deserialize, Serialize};

use super::json::plain_number;
use super::pattern::{Evidence, Pattern, Status};

/// `[curate.gate]` in the policy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Gate {
    pub min_frequency: u64,
    pub min_sessions: u64,
    #[serde(serialize_with = "plain_number")]
    pub min_cost_impact: f64,
    pub dist_min_frequency: u64,
    #[serde(serialize_with = "plain_number")]
    pub dist_min_cost_impact: f64,
    pub dist_require_cross_flavor: bool,
    pub manual_needs_evidence: bool,
}

impl Default for Gate {
    fn default() -> Self {
        Self {
            min_frequency: 2,
            min_sessions: 2,
            min_cost_impact: 0.0,
            dist_min_frequency: 3,
            dist_min_cost_impact: 0.0,
            dist_require_cross_flavor: false,
            manual_needs_evidence: false,
        }
    }
}

/// One thing that a pattern lacks.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Shortfall {
    /// As "frequency 3 (has 2)".
    pub needs: String,
    /// The policy key and value that would let it pass, where the policy is what stops it.
    #[serde(skip)]
    pub setting: Option<(&'static str, String)>,
}

fn floor(key: &'static str, what: &str, has: f64, needs: f64) -> Option<Shortfall> {
    (has < needs).then(|| Shortfall {
        needs: format!("{what} {needs} (has {has})"),
        setting: Some((key, has.to_string())),
    })
}

impl Gate {
    /// What keeps evidence below the promotion bar.
    pub fn below_promotion(&self, evidence: &Evidence) -> Vec<Shortfall> {
        let floors = [
            floor("min_frequency", "frequency", evidence.frequency() as f64, self.min_frequency as f64),
            floor("min_sessions", "sessions", evidence.sessions() as f64, self.min_sessions as f64),
            floor("min_cost_impact", "cost", evidence.cost_impact(), self.min_cost_impact),
        ];
        floors.into_iter().flatten().collect()
    }

    /// What keeps a pattern from being distributed.
    pub fn below_distribution(&self, pattern: &Pattern) -> Vec<Shortfall> {
        let mut missing = Vec::new();
        let evidence = pattern.evidence();
        if self.manual_needs_evidence || !pattern.is_manual() {
            missing = self.below_promotion(evidence);
            let frequency = evidence.frequency() as f64;
            let cost = evidence.cost_impact();
            missing.extend(floor(
                "dist_min_frequency",
                "frequency",
                frequency,
                self.dist_min_frequency as f64,
            ));
            missing.extend(floor("dist_min_cost_impact", "cost", cost, self.dist_min_cost_impact));
            if self.dist_require_cross_flavor && !evidence.cross_flavor() {
                missing.push(Shortfall {
                    needs: "evidence from a second agent".to_owned(),
                    setting: Some(("dist_require_cross_flavor", "false".to_owned())),
                });
            }
        }
        if pattern.resolutions.is_empty() {
            missing.push(Shortfall { needs: "a resolution".to_owned(), setting: None });
        }
        missing
    }

    /// The status that a pattern gets when it is promoted.
    pub fn status(&self, pattern: &Pattern) -> Status {
        if self.below_distribution(pattern).is_empty() { Status::Approved } else { Status::Provisional }
    }
}
