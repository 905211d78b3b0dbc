//! From digests to ranked candidates. Nothing here touches a file or a repository.
//!
//! Each transcript is reduced to findings once, when it is captured. Ranking then needs only those.

mod candidate;
mod cause;
mod change;
mod corrections;
mod edits;
mod findings;
mod fix;
mod general;
mod lessons;
mod matcher;
mod observed;
mod pooled;
mod recovery;
mod rules;
mod session;
mod shell;
mod signals;
mod tally;
#[cfg(test)]
mod tests;

use anyhow::Result;

pub use candidate::{Candidate, Example, Fix, Polarity, find_candidate, plain_number};

pub use matcher::{Matcher, Recogniser};
pub(crate) use observed::goals;
pub use observed::{Goal, Met, Observed};
pub use pooled::Shared;
pub use rules::{CauseRule, NoiseRule, RuleFile};
pub(crate) use session::{Mended, commit_subject, test_command};

use crate::base::text::sha256_hex;
use crate::base::time::Millis;
use crate::capture::{Analyser, Digest, Summary};
use findings::Findings;
use rules::Rules;

/// Raise this with any change to the code that gives other findings for the same digest, so that
/// stored findings are made again.
const REVISION: u32 = 1;

pub struct Detector {
    rules: Rules,
    id: String,
}

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// List the whole-session signals too.
    pub signals: bool,
    pub min_sessions: usize,
    pub since: Option<Millis>,
}

impl Default for Options {
    fn default() -> Self {
        Self { signals: false, min_sessions: 2, since: None }
    }
}

/// The stored findings of the transcripts that count.
#[derive(Default)]
pub struct Evidence(Vec<(Summary, Findings)>);

impl Evidence {
    pub(crate) fn add(&mut self, summary: Summary, findings: &str) -> Result<()> {
        self.0.push((summary, serde_json::from_str(findings)?));
        Ok(())
    }

    pub fn sessions(&self) -> usize {
        let sessions = crate::capture::session_of_each(self.0.iter().map(|(summary, _)| summary));
        sessions.into_iter().collect::<std::collections::HashSet<_>>().len()
    }
}

impl Detector {
    /// A team's own rules come before the built-in ones, which `built_in` can switch off.
    pub fn new(team: RuleFile, built_in: bool) -> Self {
        let files = if built_in { &rules::BUILT_IN[..] } else { &[] };
        let own = serde_json::to_string(&team).expect("rules are plain data");
        let id = sha256_hex(format!("{REVISION} {} {own} {}", env!("CARGO_PKG_VERSION"), files.concat()))
            [..16]
            .to_owned();
        Self {
            rules: Rules::new(vec![vec![team], if built_in { Rules::built_in() } else { Vec::new() }]),
            id,
        }
    }

    /// The candidates, best first.
    pub fn rank(&self, evidence: Evidence, options: Options) -> Vec<Candidate> {
        let mut witnesses = tally::witnesses(evidence.0, options.since);
        let mut candidates = lessons::candidates(&witnesses, &self.rules, options.min_sessions);
        // Teammates share only their failures.
        witnesses.retain(|witness| witness.findings.pooled.is_none());
        candidates.extend(corrections::candidates(&witnesses, options.min_sessions));
        if options.signals {
            candidates.extend(signals::candidates(&witnesses));
        }
        candidates.sort_by(|a, b| {
            b.actionable.cmp(&a.actionable).then(b.score.total_cmp(&a.score)).then_with(|| a.key.cmp(&b.key))
        });
        let mut keys = std::collections::HashSet::new();
        candidates.retain(|candidate| keys.insert(candidate.key.clone()));
        candidates
    }
}

impl Analyser for Detector {
    fn id(&self) -> &str {
        &self.id
    }

    fn analyse(&self, digest: &Digest, earlier: Option<&str>) -> String {
        let mut findings = Findings::of(digest, &self.rules);
        if let Some(earlier) = earlier.and_then(|text| serde_json::from_str(text).ok()) {
            findings.carry_over(earlier, digest);
        }
        serde_json::to_string(&findings).expect("findings are plain data")
    }
}
