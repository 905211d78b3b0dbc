//! Evidence as a team shares it: counts, and digests in place of any text from a transcript.
//!
//! The only words are those of the cause rules, and short plain names such as a linter's. A digest
//! means something only to a machine that has met the same cause, and there takes that cause's words.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};
use smem_base::text::sha256_hex;
use smem_base::time::Millis;
use smem_base::{Agent, is_default};
use smem_ledger::ChangeKind;
use smem_sessions::{CallId, Project, Summary, session_of_each};

use super::blame::Role;
use super::cause::Cause;
use super::change::Change;
use super::detector::Detector;
use super::findings::{Course, Failure, Findings, Goal};
use super::general::template;
use super::recovery::Recovery;
use super::tally::{self, Transcripts};

const HOUR: Millis = 3_600_000;
/// Starts the id of a teammate's session.
const POOLED: &str = "pooled-";

/// One session.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PooledSession {
    /// A digest of its id.
    pub session: String,
    pub flavor: Agent,
    /// Hours since 1970.
    pub hour: i64,
    /// Digests of the commands that it ran.
    pub goals: BTreeSet<Goal>,
    #[serde(skip_serializing_if = "is_default")]
    pub failures: Vec<PooledFailure>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PooledFailure {
    /// A digest of the call's id, by which a copy counts once.
    call: String,
    hour: i64,
    /// `signal:locus` where a rule names it plainly, and else a digest.
    cause: String,
    /// A digest of the cause without its quoted names.
    #[serde(skip_serializing_if = "is_default")]
    kind: String,
    #[serde(skip_serializing_if = "is_default")]
    rule: Option<String>,
    /// The parts of the locus, by their names in the rule.
    #[serde(skip_serializing_if = "is_default")]
    values: BTreeMap<String, String>,
    goal: Goal,
    tokens: u64,
    /// The kind and a digest of each change after which the cause was gone.
    #[serde(skip_serializing_if = "is_default")]
    fixed_by: Option<Vec<(ChangeKind, String)>>,
}

impl PooledSession {
    pub fn is_since(&self, time: Millis) -> bool {
        self.failures.iter().map(|failure| failure.hour).chain([self.hour]).any(|hour| hour >= time / HOUR)
    }
}

fn digest(text: &str) -> String {
    sha256_hex(text)[..12].to_owned()
}

/// The digest in the name of a teammate's session.
pub(super) fn pooled_digest(session: &str) -> Option<&str> {
    session.rsplit(':').next()?.strip_prefix(POOLED)
}

/// The digest by which a session of this machine is pooled, as a number.
pub(crate) fn session_mark(session: &str) -> u64 {
    u64::from_str_radix(&digest(session), 16).expect("a digest is a short number")
}

fn is_plain(name: &str) -> bool {
    name.len() <= 60
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_: ".contains(c))
        && smem_base::redact::for_sharing(name) == name
}

fn name_of(cause: &Cause) -> String {
    let name = format!("{}:{}", cause.signal, cause.locus);
    if cause.rule.is_some() && is_plain(&name) { name } else { digest(&name) }
}

fn kind_of(cause: &Cause) -> String {
    if cause.is_named() { String::new() } else { digest(&template(&cause.locus, true)) }
}

fn change_digest(change: &Change) -> String {
    let (kind, from, to) = change.identity();
    digest(&format!("{kind:?} {from} {to}"))
}

fn share(failure: &Failure) -> PooledFailure {
    let (cause, name) = (&failure.cause, name_of(&failure.cause));
    let is_open = name.contains(':');
    PooledFailure {
        call: format!("{:016x}", failure.call.0),
        hour: failure.at / HOUR,
        kind: kind_of(cause),
        rule: cause.rule.clone().filter(|_| is_open),
        values: cause
            .values
            .clone()
            .into_iter()
            .filter(|(_, value)| is_open && cause.locus.contains(value))
            .collect(),
        cause: name,
        goal: failure.goal(),
        tokens: failure.cost,
        fixed_by: failure.recovery.as_ref().map(|recovery| {
            recovery.changes.iter().map(|change| (change.kind, change_digest(change))).collect()
        }),
    }
}

impl Transcripts {
    /// What there is to share of each session, in the order of their digests.
    pub fn shared(self, mut goals_of: impl FnMut(&str) -> BTreeSet<Goal>) -> Vec<PooledSession> {
        let mut sessions = BTreeMap::<String, PooledSession>::new();
        for transcript in tally::transcripts(self.0, None)
            .into_iter()
            .filter(|transcript| transcript.findings.course.steps > 0)
        {
            let (session, summary) = (digest(&transcript.session), &transcript.summary);
            let shared = sessions.entry(session.clone()).or_insert(PooledSession {
                session,
                flavor: summary.flavor,
                hour: summary.started / HOUR,
                ..PooledSession::default()
            });
            shared.goals.extend(goals_of(&summary.key()));
            shared.failures.extend(transcript.findings.failures.iter().map(share));
        }
        sessions.into_values().collect()
    }

    /// Adds others' sessions, each with its repository's name. One that is here already, or comes twice, counts once.
    pub fn pool(&mut self, detector: &Detector, mut others: Vec<(String, PooledSession)>) {
        let mut seen: BTreeSet<_> = session_of_each(self.0.iter().map(|(summary, _)| summary))
            .iter()
            .map(|session| digest(session))
            .collect();
        let own = || self.0.iter().flat_map(|(_, findings)| &findings.failures);
        let causes: HashMap<_, _> = own()
            .flat_map(|failure| {
                // A teammate's rules may name plainly what is learned here.
                let Cause { signal, locus, blamed, .. } = &failure.cause;
                let missing = blamed.as_ref().filter(|blamed| blamed.role == Role::Program);
                let plain =
                    missing.map_or(format!("{signal}:{locus}"), |blamed| format!("missing:{}", blamed.word));
                [kind_of(&failure.cause), plain, name_of(&failure.cause)].map(|name| (name, failure))
            })
            .filter(|(name, _)| !name.is_empty())
            .collect();
        let changes: HashMap<_, _> = own()
            .flat_map(|failure| &failure.recovery)
            .flat_map(|recovery| &recovery.changes)
            .map(|change| (change_digest(change), change))
            .collect();
        let read = |shared: &PooledFailure| {
            let rule = shared.rule.as_deref().and_then(|id| detector.rules.get(id));
            let by_rule = || {
                let (signal, locus) =
                    shared.cause.split_once(':').filter(|_| rule.is_some() && is_plain(&shared.cause))?;
                let values =
                    shared.values.clone().into_iter().filter(|(_, value)| locus.contains(value)).collect();
                Some(Failure {
                    cause: Cause {
                        signal: signal.to_owned(),
                        locus: locus.to_owned(),
                        rule: shared.rule.clone(),
                        values,
                        ..Cause::default()
                    },
                    ..Failure::default()
                })
            };
            let known = causes.get(&shared.cause).or_else(|| causes.get(&shared.kind));
            // Without its words, a change can still bear out a rule's advice of the same kind.
            let bears_out = |kind: &ChangeKind| {
                rule.is_some_and(|rule| {
                    rule.advice.is_some() && rule.confirmed_by.is_none() && rule.fixed_by.contains(kind)
                })
            };
            let change = |(kind, name): &(ChangeKind, String)| {
                changes
                    .get(name)
                    .map(|change| (*change).clone())
                    .or_else(|| bears_out(kind).then(|| Change::new(*kind, "", "")))
            };
            Some(Failure {
                call: CallId(u64::from_str_radix(&shared.call, 16).ok()?),
                at: shared.hour.checked_mul(HOUR)?,
                cost: shared.tokens.min(u32::MAX.into()),
                recovery: shared.fixed_by.as_ref().map(|all| Recovery {
                    changes: all.iter().filter_map(change).collect(),
                    ..Recovery::default()
                }),
                pooled_goal: Some(shared.goal),
                ..known.map(|known| (*known).clone()).or_else(by_rule)?
            })
        };
        others.sort_by_key(|(_, shared)| std::cmp::Reverse(shared.failures.len()));
        others.retain(|(_, shared)| is_plain(&shared.session) && seen.insert(shared.session.clone()));
        let transcript = |(name, shared): (String, PooledSession)| {
            let started = shared.hour.saturating_mul(HOUR);
            let summary = Summary {
                flavor: shared.flavor,
                id: format!("{POOLED}{}", shared.session),
                project: Project { name, ..Project::default() },
                started,
                ended: started,
                ..Summary::default()
            };
            let failures = shared.failures.iter().filter_map(read).collect();
            (
                summary,
                Findings {
                    failures,
                    course: Course { steps: 1, ..Course::default() },
                    pooled: Some(shared.goals),
                    ..Findings::default()
                },
            )
        };
        let added: Vec<_> = others.into_iter().map(transcript).collect();
        self.0.extend(added);
    }
}
