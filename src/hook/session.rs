//! What guards remember of a session, from one hook to the next.

use std::cell::OnceCell;
use std::io::{Read as _, Seek as _, SeekFrom};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use smem_agents::{Adapted as _, Event, ToolCall};
use smem_base::Agent;
use smem_base::environment::Environment;
use smem_base::text::sha256_hex;
use smem_base::time::{Millis, now};
use smem_deliver::Session;
use smem_guard::{Acting, Fact, Rule, STOPPED, What};
use smem_shell::Checkout;

use super::marks::Marks;
use crate::install::agents::Setup;

/// How much of a transcript's end is searched for a call.
const TAIL: u64 = 4 << 20;
/// The same for a call that has just ended. Codex cuts a long output, so that its record stays near 80 kB.
const SHORT_TAIL: u64 = 256 << 10;
/// How long a late transcript is waited for, and how often it is read meanwhile. Only a repeated call waits, and its
/// hook has five seconds.
const PATIENCE: Duration = Duration::from_secs(1);
const PAUSE: Duration = Duration::from_millis(25);
const JOURNAL: &str = "journal";

/// A line of the journal.
#[derive(Serialize, Deserialize)]
struct Noted {
    /// A digest of the rule and its working tree.
    key: String,
    fact: Fact,
    /// The call, if its status is still to be looked up.
    call: Option<String>,
}

/// What the mark of a stop holds.
#[derive(Serialize, Deserialize)]
struct Stopped {
    at: Millis,
    call: Option<String>,
}

pub(super) struct HookSession<'a> {
    pub agent: Agent,
    pub event: &'a Event,
    pub environment: &'a Environment,
    /// Those of the model's present context.
    pub marks: Marks,
    /// Those that outlast a compaction, and that subagents share.
    pub lasting: Marks,
    started: Millis,
    journal: OnceCell<Vec<Noted>>,
    tail: OnceCell<String>,
    late_tail: OnceCell<String>,
}

fn key(rule: &Rule, checkout: &Checkout) -> String {
    sha256_hex(format!("{} {}", rule.id, checkout.top.display()))[..16].to_owned()
}

/// It is empty if there is no transcript to read.
fn read_tail(transcript: Option<&Path>, length: u64) -> String {
    let read = |path| {
        let mut file = std::fs::File::open(path)?;
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(length)))?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).map(|_| bytes)
    };
    let bytes = transcript.and_then(|path| read(path).ok());
    String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned()
}

/// Adds the status of a call that has ended, where only the transcript has it. A later hook might not find it: a
/// subagent has a transcript of its own, and a long session buries the record.
pub(super) fn with_status(agent: Agent, mut event: Event) -> Event {
    if let Some(ToolCall { id: Some(id), result: Some(result), .. }) = &mut event.call {
        let look_up = || agent.adapter().has_failed(&read_tail(event.transcript.as_deref(), SHORT_TAIL), id);
        result.failed = result.failed.or_else(look_up);
    }
    event
}

impl<'a> HookSession<'a> {
    pub fn of(agent: Agent, event: &'a Event, environment: &'a Environment) -> Result<Self> {
        let session = event.session.as_deref().unwrap_or_default();
        let context = format!("{session}\n{}", event.subagent.as_deref().unwrap_or_default());
        Ok(Self {
            agent,
            event,
            environment,
            marks: Marks::of(&context, environment)?,
            lasting: Marks::of(session, environment)?,
            started: now(),
            journal: OnceCell::new(),
            tail: OnceCell::new(),
            late_tail: OnceCell::new(),
        })
    }

    fn call_id(&self) -> Option<&String> {
        self.event.call.as_ref()?.id.as_ref()
    }

    /// The same for the same tool and input in the same folder.
    fn what_is_called(&self) -> String {
        let call = self.event.call.as_ref().map(|call| (&call.tool, &call.folder));
        format!("{call:?} {:?}", self.event.folder)
    }

    /// Whether this hook is the first to deal with its call. An agent may run two installs of it.
    pub fn is_first_for_call(&self) -> bool {
        self.call_id().is_none_or(|id| {
            self.marks.claim(&format!("call {id} {}", self.what_is_called())).unwrap_or(true)
        })
    }

    /// Remembers that the call was stopped, and says whether that is the first time.
    pub fn mark_stop(&self) -> Result<bool> {
        let stopped = serde_json::json!(Stopped { at: now(), call: self.call_id().cloned() });
        self.marks.claim_with(&format!("stop {}", self.what_is_called()), &stopped.to_string())
    }

    fn tail(&self) -> &str {
        self.tail.get_or_init(|| read_tail(self.event.transcript.as_deref(), TAIL))
    }

    /// The end of the transcript, once it has this hook's call.
    fn tail_with(&self, call: &str) -> &str {
        let Some(path) = self.agent.adapter().late_transcript(self.event) else { return self.tail() };
        self.late_tail.get_or_init(|| {
            let start = Instant::now();
            loop {
                let tail = read_tail(Some(&path), TAIL);
                if tail.contains(call) || start.elapsed() > PATIENCE {
                    return tail;
                }
                std::thread::sleep(PAUSE);
            }
        })
    }

    /// Whether the model asked for both calls in one reply, and so before it could read the first one's answer.
    fn is_of_same_reply(&self, earlier: &str, own: &str) -> bool {
        let tail = self.tail_with(own);
        // An agent may answer the first call while the reply is still coming in, so the order alone can mislead.
        if let [Some(one), Some(other)] = [earlier, own].map(|call| self.agent.adapter().reply_of(tail, call))
        {
            return one == other;
        }
        let between = tail
            .find(earlier)
            .zip(tail.find(own))
            .and_then(|(one, other)| tail.get(one.min(other)..one.max(other)));
        between.is_some_and(|text| !text.contains(STOPPED))
    }

    /// A guard acts even where its facts cannot be kept.
    pub fn note(&self, facts: impl IntoIterator<Item = (Acting, What)>) {
        let failed = self.event.call.as_ref().and_then(|call| call.result.as_ref()?.failed);
        let line = |(acting, what): (Acting, What)| {
            let call =
                self.call_id().filter(|_| failed.is_none() && matches!(what, What::Ran { .. })).cloned();
            let noted = Noted {
                key: key(&acting.rule, &acting.checkout),
                fact: Fact { at: now(), what, failed },
                call,
            };
            serde_json::json!(noted).to_string()
        };
        drop(self.lasting.append(JOURNAL, facts.into_iter().map(line)));
    }
}

impl Session for HookSession<'_> {
    fn takes_rewrites(&self, checkout: Option<&Checkout>) -> bool {
        Setup { environment: self.environment, project: checkout.map(|checkout| &*checkout.top) }
            .takes_rewrites(self.agent)
    }

    fn insists(&self) -> bool {
        let mark = self.marks.read(&format!("stop {}", self.what_is_called()));
        let Ok(Stopped { at, call }) = serde_json::from_str(&mark) else { return false };
        let is_unread = || {
            call.as_ref()
                .zip(self.call_id())
                .is_some_and(|(earlier, own)| earlier == own || self.is_of_same_reply(earlier, own))
        };
        at <= self.started && !is_unread()
    }

    fn facts(&self, rule: &Rule, checkout: &Checkout) -> Vec<Fact> {
        let read = || {
            self.lasting.read(JOURNAL).lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
        };
        let key = key(rule, checkout);
        let completed = |Noted { fact, call, .. }: &Noted| {
            let looked_up = call.as_ref().and_then(|call| self.agent.adapter().has_failed(self.tail(), call));
            Fact { failed: fact.failed.or(looked_up), ..fact.clone() }
        };
        self.journal.get_or_init(read).iter().filter(|noted| noted.key == key).map(completed).collect()
    }
}
