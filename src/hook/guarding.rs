//! Guards at work: the answer before a call, and the record of what came of it.

use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use smem_agents::{Adapted as _, Answer, ToolCall};
use smem_base::environment::Environment;
use smem_base::text::{clip, sha256_hex, token_estimate};
use smem_base::time::now;
use smem_base::{Agent, named_enum};
use smem_deliver::hints::Hint;
use smem_deliver::{Guarding, Table};
use smem_git::Repo;
use smem_guard::{Act, Call, Machine, Ruling, STOPPED, Tool, rule_on};
use smem_lessons::measure::{GuardEvent, GuardRecord};

use super::marks::Marks;

/// A line that ends in this comment is not corrected, unless the guard is firm.
pub const AS_WRITTEN: &str = "# smem: as written";
/// The most reminders in one answer. The rest come at the next edit.
const MAX_REMINDERS: usize = 8;
/// A longer line is not repeated to the model.
const MAX_SHOWN: usize = 600;

named_enum! {
    /// How far one person lets guards go.
    #[derive(Default)]
    pub enum Level {
        #[default]
        On = "on",
        /// A call is stopped where it would be corrected.
        Stop = "stop",
        Off = "off",
    }
}

impl Level {
    pub fn of(repo: &Repo) -> Self {
        match repo.setting("smem.guards").as_deref() {
            Some("false" | "no" | "0") => Self::Off,
            name => name.and_then(|name| name.parse().ok()).unwrap_or_default(),
        }
    }
}

/// An act whose outcome the hook after a call records.
#[derive(Serialize, Deserialize)]
struct Pending {
    ids: Vec<String>,
    /// Digests of the line before and after a rewrite. After a stop, any next call is the outcome.
    lines: Vec<String>,
    /// What the model could not be told before the call. It holds only the words of rules, never the command.
    note: Option<String>,
}

pub(super) struct Guards<'a> {
    pub agent: Agent,
    pub table: &'a Table,
    pub marks: &'a Marks,
    pub folder: &'a Path,
    pub environment: &'a Environment,
}

fn rules(acting: &[&Guarding]) -> String {
    acting.iter().map(|one| format!("\n- {} ({}): {}", one.name, one.id, one.fix)).collect()
}

fn what_ran(corrected: &str) -> String {
    if corrected.len() > MAX_SHOWN { String::new() } else { format!("\nWhat ran: {corrected}") }
}

impl Guards<'_> {
    fn record(&self, acting: &[&Guarding], event: GuardEvent, said: &str) {
        let tokens = (token_estimate(said) / acting.len().max(1)) as u64;
        acting.iter().for_each(|one| {
            GuardRecord { at: now(), id: one.id.clone(), event, tokens }.record(&self.table.git_dir)
        });
    }

    fn leave(&self, acting: &[&Guarding], lines: &[&str], note: Option<&str>) {
        let (ids, lines) =
            (acting.iter().map(|one| one.id.clone()).collect(), lines.iter().map(sha256_hex).collect());
        // A guard acts even where its outcome cannot be noted.
        drop(
            self.marks
                .leave(&serde_json::json!(Pending { ids, lines, note: note.map(str::to_owned) }).to_string()),
        );
    }

    /// `is_for_another_hook` is asked only if a guard acts.
    pub fn before(&self, call: &ToolCall, is_for_another_hook: impl Fn() -> bool) -> Result<Option<Answer>> {
        let mut near = self.table.guards(self.agent, &call.tool);
        let repo = std::cell::LazyCell::new(|| Repo::discover(&self.table.top).ok().flatten());
        let (top, folder) = (self.table.top.to_string_lossy(), self.folder.to_string_lossy());
        let (branch, machine) = (|| repo.as_ref()?.branch(), Machine::here(self.environment));
        let judge = |near: &[Guarding]| {
            rule_on(
                &Vec::from_iter(near.iter().map(|one| &one.guard)),
                &Call::new(&call.tool, &top, &folder, &branch),
                &machine,
            )
        };
        let mut ruling = judge(&near);
        if ruling == Ruling::default() || is_for_another_hook() {
            return Ok(None);
        }
        let level = repo.as_ref().map_or(Level::On, Level::of);
        if level == Level::Off {
            return Ok(None);
        }
        let line = if let Tool::Shell { command } = &call.tool { command } else { "" };
        if line.trim_end().ends_with(AS_WRITTEN) {
            let waived: Vec<_> =
                ruling.rewrites.iter().map(|at| &near[*at]).filter(|one| !one.guard.firm).collect();
            self.record(&waived, GuardEvent::Overridden, "");
            near.retain(|one| one.guard.firm || one.guard.action != Act::Rewrite);
            ruling = judge(&near);
        }
        if let Some(command) = ruling.corrected.clone() {
            // The corrected line may name a program that other guards are for.
            let more = self.table.guards(self.agent, &Tool::Shell { command });
            let more: Vec<_> = more
                .into_iter()
                .filter(|one| one.guard.action == Act::Stop && near.iter().all(|old| old.id != one.id))
                .collect();
            near.extend(more);
            ruling = judge(&near);
        }
        let those = |places: &[usize]| Vec::from_iter(places.iter().map(|at| &near[*at]));
        let may_rewrite = level == Level::On && self.agent.adapter().takes_rewrites();
        match &ruling.corrected {
            _ if !ruling.stops.is_empty() => self.stop(&those(&ruling.stops), call, None),
            Some(corrected) if may_rewrite => {
                Ok(Some(self.rewrite(&those(&ruling.rewrites), line, corrected)))
            }
            Some(corrected) => self.stop(&those(&ruling.rewrites), call, Some(corrected)),
            None => self.remind(&those(&ruling.reminders)),
        }
    }

    fn stop(&self, acting: &[&Guarding], call: &ToolCall, corrected: Option<&str>) -> Result<Option<Answer>> {
        let is_firm = acting.iter().any(|one| one.guard.firm);
        // Where a stop cannot be remembered, only a firm guard holds, or the agent could never get through.
        let is_new = self
            .marks
            .claim(&format!("stop {:?}", call.tool))
            .or_else(|error| if is_firm { Ok(true) } else { Err(error) })?;
        if !is_new && !is_firm {
            self.record(acting, GuardEvent::Overridden, "");
            self.settle(|pending| pending.lines.is_empty());
            return Ok(None);
        }
        let instead = corrected
            .map(|line| format!("\nRun this instead: {}", clip(line, 8 * MAX_SHOWN)))
            .unwrap_or_default();
        let way_out = match (is_firm, is_new) {
            (false, _) => "If the rule does not fit here, repeat the very same call, and it will run.",
            (true, true) => "This rule is firm. Do not work around it; if it blocks your task, ask the user.",
            (true, false) => "This call will never run. Stop trying it, and tell the user what you need.",
        };
        let reason = format!("{STOPPED}, by your team's rule:{}{instead}\n{way_out}", rules(acting));
        if is_new {
            self.record(acting, GuardEvent::Stopped, &reason);
            self.leave(acting, &[], None);
        }
        Ok(Some(Answer::Deny(reason)))
    }

    fn rewrite(&self, acting: &[&Guarding], line: &str, corrected: &str) -> Answer {
        let way_out = match acting.iter().any(|one| one.guard.firm) {
            true => String::new(),
            false => format!("\nIf the rule does not fit, end the command with `{AS_WRITTEN}`."),
        };
        let without_command =
            format!("git smem corrected this call, by your team's rule:{}{way_out}", rules(acting));
        let note = format!("{without_command}{}", what_ran(corrected));
        self.record(acting, GuardEvent::Rewrote, &note);
        let is_told_later = !self.agent.adapter().takes_context_before();
        self.leave(acting, &[line, corrected], is_told_later.then_some(&*without_command));
        Answer::Rewrite { command: corrected.to_owned(), note }
    }

    fn remind(&self, acting: &[&Guarding]) -> Result<Option<Answer>> {
        let is_new = |one: &&Guarding| self.marks.claim(&format!("remind {}", one.id)).unwrap_or(false);
        let new: Vec<_> = acting.iter().copied().filter(is_new).take(MAX_REMINDERS).collect();
        if new.is_empty() {
            return Ok(None);
        }
        let text = format!("Your team's rules for this kind of file (git smem):{}", rules(&new));
        self.record(&new, GuardEvent::Reminded, &text);
        if !self.agent.adapter().takes_context_before() {
            self.leave(&[], &[], Some(&text));
        }
        Ok(Some(Answer::Context(text)).filter(|_| self.agent.adapter().takes_context_before()))
    }

    /// Takes the pending acts that `is_due` picks, and leaves the rest.
    fn settle(&self, is_due: impl Fn(&Pending) -> bool) -> Vec<Pending> {
        let mut due = Vec::new();
        for line in self.marks.collect().lines() {
            match serde_json::from_str(line) {
                Ok(pending) if is_due(&pending) => due.push(pending),
                Ok(_) => drop(self.marks.leave(line)),
                Err(_) => {}
            }
        }
        due
    }

    /// Records what came of the acts before this call, and gives what the model is still to be told.
    /// `hints` are those that the call's output fits.
    pub fn after(&self, call: &ToolCall, hints: &[Hint]) -> Option<String> {
        let is_due = |pending: &Pending| match &call.tool {
            Tool::Shell { command } => {
                pending.lines.is_empty() || pending.lines.contains(&sha256_hex(command))
            }
            _ => pending.lines.is_empty(),
        };
        let (due, has_failed) =
            (self.settle(is_due), call.result.as_ref().is_some_and(|result| result.failed == Some(true)));
        for id in due.iter().flat_map(|pending| &pending.ids) {
            let event = match hints.iter().any(|hint| hint.id == *id && hint.is_for_output) {
                true => GuardEvent::Recurred,
                false if has_failed => GuardEvent::Failed,
                false => GuardEvent::Passed,
            };
            GuardRecord { at: now(), id: id.clone(), event, tokens: 0 }.record(&self.table.git_dir);
        }
        let note = |pending: &Pending| {
            let ran = self.corrected_line(pending, &call.tool).map(|line| what_ran(&line));
            Some(pending.note.clone()? + &ran.unwrap_or_default())
        };
        Some(Vec::from_iter(due.iter().filter_map(note)).join("\n")).filter(|text| !text.is_empty())
    }

    /// The line that a pending rewrite made. An agent reports either that one or the one that the model wrote.
    fn corrected_line(&self, pending: &Pending, tool: &Tool) -> Option<String> {
        let (Tool::Shell { command }, [_, digest]) = (tool, &pending.lines[..]) else { return None };
        let mut line = command.clone();
        for id in &pending.ids {
            if sha256_hex(&line) != *digest {
                let near = self.table.guards(self.agent, &Tool::Shell { command: line.clone() });
                line = near.iter().find(|one| one.id == *id)?.guard.try_on(&line)?;
            }
        }
        (sha256_hex(&line) == *digest).then_some(line)
    }
}
