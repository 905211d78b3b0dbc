//! The part of `sync` that pools evidence.

use anyhow::Result;
use smem_base::text::count;
use smem_hub::Remote;
use smem_ledger::Ledger;
use smem_lessons::curate::goals_of;
use smem_lessons::curate::pool::{self, Outgoing};
use smem_lessons::measure::Report;

use super::context::Context;
use super::finding::{self, Finding};
use super::ui::Ui;

const SETTING: &str = "smem.shareEvidence";

#[derive(clap::Args)]
#[command(next_help_heading = "Pooled evidence")]
pub struct Sharing {
    /// From now on also publish your signed counts of failures; the first time, show them and ask
    #[arg(long, conflicts_with = "no_push")]
    share_evidence: bool,
    /// Do not ask
    #[arg(long, requires = "share_evidence")]
    yes: bool,
    /// Take your counts off the remote, and stop publishing them
    #[arg(long, conflicts_with_all = ["share_evidence", "no_push"])]
    withdraw_evidence: bool,
}

impl Sharing {
    /// Returns the number of sessions that were published, if any were.
    pub fn run(&self, ui: &Ui, context: &Context, ledger: &Ledger, may_push: bool) -> Result<Option<usize>> {
        pool::fetch(ledger)?;
        if self.withdraw_evidence {
            ledger.repo.store_setting(SETTING, "false")?;
            ui.note(if pool::withdraw(ledger)? {
                "Your counts were taken off the remote."
            } else {
                "The remote has no counts of yours."
            });
            return Ok(None);
        }
        if !may_push || !(self.share_evidence || ledger.repo.setting_is_on(SETTING)) {
            return Ok(None);
        }
        let catalog = ledger.verified()?;
        let mut finder = Finding::default().open(context, Some(&catalog), &catalog.patterns()?)?;
        finding::capture(ui, &finder)?;
        // So that a hub has this person's sessions with no further step.
        if Remote::configured(ledger.repo, &context.environment).is_ok_and(|hub| hub.is_some()) {
            Report::of(&finder.history(&context.progress()?)?, &catalog, None)?.keep(ledger.repo);
        }
        finder.pool = Default::default();
        let outgoing = Outgoing::of(ledger, finder.evidence()?.shared(|key| goals_of(&finder.store, key)))?;
        if outgoing.is_first && outgoing.sessions > 0 {
            ui.alert(format!(
                "This, signed by you, is all that would go to {}. The long numbers are digests.\n\n{}",
                outgoing.name, outgoing.text
            ));
            if !self.yes
                && (!ui.is_interactive()
                    || ui.ask_key("Publish it, and its like with every sync? [y/n]", "yn")? != Some('y'))
            {
                ui.hint("nothing was published; to agree, run `git smem sync --share-evidence --yes`");
                return Ok(None);
            }
        }
        ledger.repo.store_setting(SETTING, "true")?;
        let published = outgoing.publish(ledger)?.then_some(outgoing.sessions);
        published
            .inspect(|sessions| ui.note(format!("Published the counts of {}.", count(sessions, "session"))));
        Ok(published)
    }
}
