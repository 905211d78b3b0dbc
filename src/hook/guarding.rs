//! Guards at work: the answers before a call, after it and at the end of a turn, and the record of what they did.

use std::cell::LazyCell;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use smem_agents::{Adapted as _, Answer, ToolCall};
use smem_base::text::{clip, sha256_hex, token_estimate};
use smem_base::time::now;
use smem_deliver::Live;
use smem_guard::{
    AS_WRITTEN, Acting, CORRECTED, Call, Machine, Ruling, STOPPED, Tool, UNFINISHED, Verdict, WHAT_RAN, What,
    World as _, decide,
};
use smem_lessons::measure::{GuardEvent, GuardRecord};

use super::session::HookSession;

/// The most reminders in one answer. The rest come at the next edit.
const MAX_REMINDERS: usize = 8;
/// A longer line is not repeated to the model.
const MAX_SHOWN: usize = 600;
const PENDING: &str = "pending";
const ASKED: &str = "asked at the end of a turn";

/// An act whose outcome the hook after a call records.
#[derive(Serialize, Deserialize)]
struct Pending {
    /// Each rule's id, and the git directory in which its acts are counted.
    rules: Vec<(String, PathBuf)>,
    /// Digests of the line before and after a rewrite. After a stop, any next call is the outcome.
    lines: Vec<String>,
    /// What the model could not be told before the call. It holds only the words of rules, never the command.
    note: Option<String>,
}

pub(super) struct Guards<'a> {
    pub session: &'a HookSession<'a>,
    pub world: &'a Live<'a>,
    /// Where the call starts.
    pub folder: &'a Path,
    pub machine: &'a Machine,
    /// The git directory in which the acts of personal rules are counted, apart from any team's.
    pub personal: PathBuf,
    /// How often the session has been compacted. It may be slow.
    pub compactions: &'a dyn Fn() -> usize,
}

fn rules(acting: &[Acting]) -> String {
    let is_mixed = acting.iter().any(|one| !one.rule.is_personal);
    let line = |Acting { rule, detail, .. }: &Acting| {
        let whose = if is_mixed && rule.is_personal { ", the user's own" } else { "" };
        format!("\n- {} ({}{whose}): {} {detail}", rule.name, rule.id, rule.fix).trim_end().to_owned()
    };
    acting.iter().map(line).collect()
}

fn what_ran(corrected: &str) -> String {
    if corrected.len() > MAX_SHOWN { String::new() } else { format!("{WHAT_RAN}{corrected}") }
}

fn is_firm(acting: &[Acting]) -> bool {
    acting.iter().any(|one| one.rule.guard.firm)
}

/// Whose rules these are, for a sentence.
fn whose(acting: &[Acting]) -> &'static str {
    if acting.iter().all(|one| one.rule.is_personal) { "the user's own" } else { "your team's" }
}

impl Guards<'_> {
    fn counted_in<'g>(&'g self, acting: &'g Acting) -> &'g Path {
        if acting.rule.is_personal { &self.personal } else { &acting.checkout.git_dir }
    }

    fn record(&self, acting: &[Acting], event: GuardEvent, said: &str) {
        let tokens = (token_estimate(said) / acting.len().max(1)) as u64;
        for one in acting {
            GuardRecord::new(now(), &one.rule.id, event, tokens).record(self.counted_in(one));
        }
    }

    fn decide(&self, tool: &Tool, outcome: Option<&smem_guard::Outcome>) -> Ruling {
        decide(Call { tool, folder: self.folder, machine: self.machine, outcome }, self.world)
    }

    fn leave(&self, acting: &[Acting], lines: &[&str], note: Option<&str>) {
        let rules = acting.iter().map(|one| (one.rule.id.clone(), self.counted_in(one).to_owned())).collect();
        let pending =
            Pending { rules, lines: lines.iter().map(sha256_hex).collect(), note: note.map(str::to_owned) };
        // A guard acts even where its outcome cannot be noted.
        drop(self.session.marks.append(PENDING, serde_json::to_string(&pending)));
    }

    /// Takes the pending acts that `is_due` picks, and leaves the rest.
    fn settle(&self, mut is_due: impl FnMut(&Pending) -> bool) -> Vec<Pending> {
        let taken = self
            .session
            .marks
            .take(PENDING, |line| serde_json::from_str(line).map_or(true, |pending| is_due(&pending)));
        taken.iter().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    /// `is_for_another_hook` is asked only if a guard acts.
    pub fn before(&self, call: &ToolCall, is_for_another_hook: impl Fn() -> bool) -> Result<Option<Answer>> {
        let Ruling { verdict, acting, overridden, reminders, facts, .. } = self.decide(&call.tool, None);
        if !matches!(verdict, Verdict::Stop(_)) {
            self.session.note(facts);
        }
        let acts = verdict != Verdict::Pass || !overridden.is_empty();
        if acts && is_for_another_hook() {
            return Ok(None);
        }
        let counts = acts && self.session.is_first_for_call();
        if counts && !overridden.is_empty() && !matches!(verdict, Verdict::Stop(_)) {
            self.record(&overridden, GuardEvent::Overridden, "");
            self.settle(|pending| pending.lines.is_empty());
        }
        Ok(match verdict {
            Verdict::Stop(corrected) => Some(self.stop(&acting, corrected, counts)?),
            Verdict::Rewrite(corrected) => {
                counts.then(|| self.rewrite(&acting, call.tool.line().unwrap_or_default(), corrected))
            }
            Verdict::Pass if self.session.agent.adapter().takes_context_before() => {
                self.remind(reminders, "this form of the command").map(Answer::Context)
            }
            Verdict::Pass => None,
        })
    }

    fn stop(&self, acting: &[Acting], corrected: Option<String>, counts: bool) -> Result<Answer> {
        let is_firm = is_firm(acting);
        // Where a stop cannot be remembered, only a firm guard holds, or the agent could never get through.
        let is_new = self.session.mark_stop().or_else(|error| if is_firm { Ok(true) } else { Err(error) })?;
        // An equal call in the same reply was made before the model could read the stop.
        let is_new = is_new || !self.world.insists();
        let instead = corrected
            .map(|line| format!("\nRun this instead: {}", clip(&line, 8 * MAX_SHOWN)))
            .unwrap_or_default();
        let has_way_out = !instead.is_empty() || acting.iter().any(|one| !one.detail.is_empty());
        let way_out = match (is_firm, is_new || !counts || has_way_out) {
            (false, _) => "If the rule does not fit here, repeat the very same call, and it will run.",
            (true, true) => "This rule is firm. Do not work around it; if it blocks your task, ask the user.",
            (true, false) => "This call will never run. Stop trying it, and tell the user what you need.",
        };
        let reason = format!("{STOPPED}, by {} rule:{}{instead}\n{way_out}", whose(acting), rules(acting));
        if counts && (is_new || !is_firm) {
            self.record(acting, GuardEvent::Stopped, &reason);
            self.leave(acting, &[], None);
        }
        Ok(Answer::Deny(reason))
    }

    fn rewrite(&self, acting: &[Acting], line: &str, corrected: String) -> Answer {
        let way_out = match is_firm(acting) {
            true => String::new(),
            false => format!("\nIf the rule does not fit, end the command with `{AS_WRITTEN}`."),
        };
        let without_command = format!("{CORRECTED}, by {} rule:{}{way_out}", whose(acting), rules(acting));
        let note = format!("{without_command}{}", what_ran(&corrected));
        self.record(acting, GuardEvent::Rewrote, &note);
        let is_told_later = !self.session.agent.adapter().takes_context_before();
        self.leave(acting, &[line, &corrected], is_told_later.then_some(&*without_command));
        Answer::Rewrite { command: corrected, note }
    }

    /// Each reminder is given once in a context. Of those that a pattern's `match` makes, an answer has only the first,
    /// as the fix for `occasion`.
    fn remind(&self, reminders: Vec<Acting>, occasion: &str) -> Option<String> {
        let compactions = LazyCell::new(self.compactions);
        let is_new = |one: &Acting| {
            let mark = format!("remind {} {} {}", one.rule.id, one.rule.is_of_match(), *compactions);
            self.session.marks.claim(&mark).unwrap_or(false)
        };
        let (of_matches, of_guards): (Vec<_>, Vec<_>) =
            reminders.into_iter().partition(|one| one.rule.is_of_match());
        let new: Vec<_> = of_guards.into_iter().filter(is_new).take(MAX_REMINDERS).collect();
        if new.is_empty() {
            let first = of_matches.into_iter().find(is_new)?;
            let who = if first.rule.is_personal { "The user" } else { "Your team" };
            return Some(format!("{who} has a reviewed fix for {occasion} (git smem):\n{}", first.rule.fix));
        }
        let owner = if new.iter().all(|one| one.rule.is_personal) { "The user's own" } else { "Your team's" };
        let text = format!("{owner} rules for this kind of file (git smem):{}", rules(&new));
        self.record(&new, GuardEvent::Reminded, &text);
        Some(text)
    }

    /// Records what came of the acts before this call, and gives what the model is still to be told.
    pub fn after(&self, call: &ToolCall) -> Option<String> {
        let Ruling { reminders, facts, .. } = self.decide(&call.tool, call.result.as_ref());
        self.session.note(facts);
        let mut digest = call.tool.line().map(sha256_hex);
        // Each of several equal lines has its own outcome.
        let due = self.settle(|pending| {
            pending.lines.is_empty() || digest.take_if(|own| pending.lines.contains(own)).is_some()
        });
        let has_failed = call.result.as_ref().is_some_and(|result| result.failed == Some(true));
        for (id, git_dir) in due.iter().flat_map(|pending| &pending.rules) {
            let event = match reminders.iter().any(|one| one.rule.id == *id) {
                true => GuardEvent::Recurred,
                false if has_failed => GuardEvent::Failed,
                false => GuardEvent::Passed,
            };
            GuardRecord::new(now(), id, event, 0).record(git_dir);
        }
        let earlier = LazyCell::new(|| self.decide(&call.tool, None));
        if let Some(Pending { note: Some(note), lines, .. }) =
            due.iter().find(|pending| pending.note.is_some())
        {
            // An agent reports either the corrected line, or the one that the model wrote.
            let corrected = if let Verdict::Rewrite(line) = &earlier.verdict { Some(&**line) } else { None };
            let ran = [call.tool.line(), corrected]
                .into_iter()
                .flatten()
                .find(|line| lines.last() == Some(&sha256_hex(line)));
            return Some(format!("{note}{}", ran.map(what_ran).unwrap_or_default()));
        }
        let is_told_now = !self.session.agent.adapter().takes_context_before();
        let untold = || self.remind(earlier.reminders.clone(), "this form of the command");
        self.remind(reminders, "this failure").or_else(|| is_told_now.then(untold)?)
    }

    /// Asks once for what the turn has left undone. The end that follows is never held, so this cannot loop.
    pub fn end_turn(&self) -> Option<Answer> {
        let was_asked = !self.session.lasting.take(ASKED, |_| true).is_empty();
        let Ruling { verdict, acting, .. } = self.decide(&Tool::EndOfTurn, None);
        if verdict == Verdict::Pass {
            return None;
        }
        if was_asked {
            self.record(&acting, GuardEvent::Overridden, "");
            self.session.note(acting.into_iter().map(|one| (one, What::Excused)));
            return None;
        }
        self.session.lasting.append(ASKED, [String::new()]).ok()?;
        let reason = format!(
            "{UNFINISHED}, by {} rule:{}\nDo that now, or tell the user why not. You will not be asked again.",
            whose(&acting),
            rules(&acting)
        );
        self.record(&acting, GuardEvent::Stopped, &reason);
        Some(Answer::GoOn(reason))
    }
}
