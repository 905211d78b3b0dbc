//! The two steps of detection: a transcript into findings, and all findings into ranked candidates.

use smem_base::text::sha256_hex;
use smem_base::time::Millis;
use smem_ledger::RuleFile;
use smem_sessions::{Analyser, Digest};

use super::candidate::{Candidate, Ranking};
use super::findings::Findings;
use super::rules::{self, Rules};
use super::tally::{self, Transcripts};
use super::{lessons, signals};

/// Raise this with any change to the code that gives other findings for the same digest, so that
/// stored findings are made again.
const REVISION: u32 = 4;

pub struct Detector {
    pub(super) rules: Rules,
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

/// The best first.
pub(crate) fn rank(candidates: &mut [Candidate]) {
    candidates.sort_by(|a, b| {
        b.actionable.cmp(&a.actionable).then(b.score.total_cmp(&a.score)).then_with(|| a.key.cmp(&b.key))
    });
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

    pub fn rank(&self, transcripts: Transcripts, options: Options) -> Ranking {
        let mut transcripts = tally::transcripts(transcripts.0, options.since);
        let Ranking { mut candidates, mut unexplained } =
            lessons::find(&transcripts, &self.rules, options.min_sessions);
        // Teammates share only their failures.
        transcripts.retain(|transcript| transcript.findings.pooled.is_none());
        if options.signals {
            candidates.extend(signals::candidates(&transcripts));
        }
        rank(&mut candidates);
        unexplained.sort_by(|a, b| b.score.total_cmp(&a.score).then_with(|| a.key.cmp(&b.key)));
        let mut keys = std::collections::HashSet::new();
        candidates.retain(|candidate| keys.insert(candidate.key.clone()));
        unexplained.retain(|failure| keys.insert(failure.key.clone()) && keys.insert(failure.title.clone()));
        Ranking { candidates, unexplained }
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
