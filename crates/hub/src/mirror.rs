//! Copying a model into a store of the same process. That process has verified what it copies.

use std::collections::HashSet;
use std::sync::{Mutex, PoisonError};

use anyhow::Result;

use super::client::Receipt;
use super::model::Model;
use super::outbox::{DECISION, Outgoing, PATTERN, PLAN, Receipts};
use super::records::{CatalogEntry, Decision};
use super::store::{Refused, Store};
use super::tables::Filter;
use super::tokens::Sender;

#[derive(Default)]
pub struct Mirror {
    receipts: Receipts,
    /// The state of the model that was copied last.
    copied: Option<String>,
    /// Whether the store has no other source, and so follows the checkout wherever it goes.
    is_alone: bool,
}

impl Mirror {
    pub fn new(is_alone: bool) -> Self {
        Self { is_alone, ..Self::default() }
    }

    /// The store is locked for one record at a time, so that requests go on meanwhile.
    pub fn update(&mut self, model: &Model, store: &Mutex<Store>) -> Result<()> {
        let stamp = Some(model.stamp()?);
        if stamp == self.copied && !self.receipts.values().any(|receipt| model.has_abandoned(receipt)) {
            return Ok(());
        }
        let store = || store.lock().unwrap_or_else(PoisonError::into_inner);
        let hub = &Sender::default();
        let repo_id = store().register(model.repository()?, hub)?.id;
        let derive = model.derived_ids()?;
        if self.copied.is_none() {
            // What an earlier run of the hub verified may be gone by now.
            let own = Filter { only: Some(Filter::UNREPORTED), ..Filter::repo(&repo_id) };
            let decisions = store().list::<Decision>(&own)?;
            let patterns = store().list::<CatalogEntry>(&own)?;
            let decisions = decisions.iter().map(|one| format!("{DECISION}{}", one.id));
            let patterns = patterns.iter().map(|one| format!("{PATTERN}{}", one.pattern.id));
            self.receipts.extend(decisions.chain(patterns).map(|name| (name, Receipt::default())));
        }
        for item in model.waiting(&self.receipts, self.is_alone)? {
            let mut parcel = model.parcel(&item, Some(&derive))?;
            let told = self.receipts.remove(&item.name()).unwrap_or_default().commits;
            let commits = if self.is_alone { Vec::new() } else { model.note_abandoned(&mut parcel, &told) };
            if let Err(error) = store().accept(&repo_id, parcel, self.is_alone, hub)
                && !error.is::<Refused>()
            {
                return Err(error);
            }
            self.receipts.insert(item.name(), Receipt { digest: item.digest, commits, ..Receipt::default() });
        }
        // A pattern leaves the catalog with an included one, or when the history that brought it turns out not to verify.
        let live: HashSet<_> =
            model.outgoing(&self.receipts, self.is_alone)?.iter().map(Outgoing::name).collect();
        for (name, _) in self.receipts.extract_if(|name, _| name.starts_with(PATTERN) && !live.contains(name))
        {
            store().remove_pattern(&repo_id, &name[PATTERN.len()..])?;
        }
        if self.is_alone {
            self.receipts.retain(|name, _| !name.starts_with(PLAN) || live.contains(name));
            store().keep_only(&repo_id, &model.plan_keys()?)?;
        }
        self.copied = stamp;
        Ok(())
    }
}
