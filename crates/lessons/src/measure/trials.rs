//! The sessions that had the opportunity to make one mistake.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use smem_base::Agent;
use smem_base::time::Millis;
use smem_ledger::Matcher;
use smem_sessions::Store;

use crate::detect::{ObservedFailure, ObservedSession, Transcripts};

#[derive(Clone, Copy, Debug, Default)]
pub struct Trial {
    /// The same on every machine that counts the session.
    pub session: u64,
    /// Whether it is a teammate's.
    pub is_pooled: bool,
    pub at: Millis,
    pub flavor: Agent,
    pub failures: usize,
    pub tokens_lost: u64,
}

impl Trial {
    /// One in which nothing failed.
    pub(super) fn of(session: &ObservedSession) -> Self {
        Self {
            session: session.mark,
            is_pooled: session.is_pooled,
            at: session.started,
            flavor: session.flavor,
            ..Self::default()
        }
    }
}

pub struct History {
    /// Oldest first.
    pub sessions: Vec<ObservedSession>,
    /// For each standing preference, by its key, how often people had to say it in each session.
    pub tellings: HashMap<String, Vec<Trial>>,
}

impl History {
    pub fn of(evidence: Transcripts, store: &Store) -> Result<Self> {
        let sessions = evidence.observed(|key| crate::curate::goals_of(store, key));
        Ok(Self { sessions, tellings: HashMap::new() })
    }

    /// The sessions that ran any command which has ever failed with this cause.
    pub fn trials(&self, keys: &[String], matcher: &Matcher) -> Vec<Trial> {
        let matcher = matcher.recogniser();
        let is_it =
            |met: &&ObservedFailure| keys.contains(&met.key) || matcher.knows(Some(&met.command), &met.line);
        let mut hits: Vec<Vec<_>> =
            self.sessions.iter().map(|session| session.failures.iter().filter(is_it).collect()).collect();
        // One call can show a cause in several lines.
        hits.iter_mut().for_each(|hits| hits.dedup_by_key(|met| met.call));
        let goals: BTreeSet<_> = hits.iter().flatten().map(|met| met.goal).collect();
        let exposed = self
            .sessions
            .iter()
            .zip(hits)
            .filter(|(session, hits)| !hits.is_empty() || !session.goals.is_disjoint(&goals));
        exposed
            .map(|(session, hits)| Trial {
                failures: hits.len(),
                tokens_lost: hits.iter().map(|met| met.cost).sum(),
                ..Trial::of(session)
            })
            .collect()
    }
}
