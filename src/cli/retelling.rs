//! Summaries and consolidated memory in the words of the person's own agent.

use anyhow::Result;
use smem_base::error::fail;
use smem_base::files::TextFile;
use smem_base::text::{count, token_estimate, tokens};
use smem_base::time::now;
use smem_memory::Workspace;
use smem_memory::consolidation::{self, Method, Outcome};
use smem_memory::sessions::{NewSummary, Retelling, Sessions};

use super::memory::print;
use super::reader::Reader;
use super::ui::Ui;
use crate::{mcp, present};

/// Why a session is not sent.
fn obstacle(one: &Retelling, force: bool) -> Option<anyhow::Error> {
    match one {
        Retelling { id, prompt: None, .. } => Some(fail(
            format!("nothing that was said in the session {id} is kept, or a privacy switch holds it back"),
            "leave out --with, for a summary of its facts",
        )),
        Retelling { id, is_told: true, .. } if !force => Some(fail(
            format!("the summary of the session {id} is already written"),
            "add --force to replace it",
        )),
        _ => None,
    }
}

/// Each summary is kept as soon as it is written. A session that cannot be sent is an error only if it `is_named`.
pub fn sessions(
    ui: &Ui,
    reader: &Reader,
    sessions: &Sessions,
    mut all: Vec<Retelling>,
    is_named: bool,
    force: bool,
) -> Result<()> {
    if let Some(error) = all.iter().filter(|_| is_named).find_map(|one| obstacle(one, force)) {
        return Err(error);
    }
    all.retain(|one| obstacle(one, force).is_none());
    if all.is_empty() {
        return print(ui, present::consolidated(&[]));
    }
    let size: usize = all.iter().flat_map(|one| &one.prompt).map(|prompt| token_estimate(prompt)).sum();
    reader.confirm(
        ui,
        &format!("{}, of about {} tokens in all", count(all.len(), "session"), tokens(size as f64)),
        "That is what people and the agent said, and the subjects of its commits. Known secrets are removed.",
        "take fewer sessions with --since, or name one",
    )?;
    let mut done = Vec::new();
    for (Retelling { id, prompt, .. }, number) in all.iter().zip(1..) {
        ui.note(format!("{} reads session {number} of {} ...", reader.agent, all.len()));
        done.push(reader.ask_for(prompt.as_deref().unwrap_or_default(), |answer| {
            let mut new =
                NewSummary { force, notes: Vec::new(), ..mcp::memory::new_summary(&answer.into())? };
            if new.summary.is_empty() {
                return Err(fail("the answer has no `summary`", "try again, or with another --model"));
            }
            new.summary.push(format!("(Told by {}.)", reader.agent));
            sessions.summarize(id, &new)
        })?);
    }
    match done.pop_if(|_| is_named) {
        Some(only) => print(ui, present::summarized(only)),
        None => print(ui, present::consolidated(&done)),
    }
}

/// Has the next batch of checkpoints distilled, and with `all` the batches after it.
pub fn memory(ui: &Ui, reader: &Reader, workspace: &Workspace, all: bool) -> Result<Outcome> {
    let mut outcome = consolidation::run(workspace, Method::Offer, all, now())?;
    let lines =
        || TextFile::read_or_empty(&workspace.memories().join(consolidation::FILE)).map(|file| file.text);
    let before = lines()?;
    while let Some(offer) = outcome.offer {
        let prompt = present::consolidation::whole_prompt(&offer)?;
        if offer.round == 1 {
            let number = offer.checkpoints.len() + if all { offer.remaining } else { 0 };
            let size = token_estimate(&prompt) * number / offer.checkpoints.len();
            reader.confirm(
                ui,
                &format!("{}, of about {} tokens in all", count(number, "checkpoint"), tokens(size as f64)),
                "The memory and the active brief go with them. Known secrets are removed.",
                "`git smem consolidate --auto` needs no model",
            )?;
        }
        ui.note(format!("{} reads batch {} ...", reader.agent, offer.round));
        outcome = reader.ask_for(&prompt, |answer| {
            let method = Method::Apply { memory: answer.to_string(), batch: Some(offer.batch.clone()) };
            consolidation::run(workspace, method, all, now())
        })?;
    }
    let after = lines()?;
    let entries = before
        .lines()
        .filter_map(|line| line.trim_start().strip_prefix("- "))
        .filter(|line| line.contains(" | "));
    for entry in entries.filter(|entry| !after.contains(entry)) {
        ui.warn(format!("{} dropped or reworded: {entry}", reader.agent));
    }
    Ok(outcome)
}
