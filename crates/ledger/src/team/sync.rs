//! Exchanging decisions with the remote: receiving its catalog, then pushing ours.

use anyhow::Result;
use smem_base::error::fail;
use smem_git::Pushed;

use super::proposal;
use super::receive::{Synced, ahead, receive, require_remote};
use super::replay::Choices;
use crate::{BRANCH, Ledger, local_ref};

/// How often to start again when a teammate's push lands first.
const ROUNDS: usize = 8;

#[derive(Clone, Debug, Default)]
pub struct SyncOptions {
    pub no_push: bool,
    /// If the remote refuses the push, do not push a proposal instead.
    pub no_proposal: bool,
    /// Trust the remote's catalog as it now is, if it has this root or this repair.
    pub repin: Option<String>,
    pub choices: Choices,
}

pub fn sync(ledger: &Ledger, options: &SyncOptions) -> Result<Synced> {
    let remote = require_remote(ledger)?;
    let mut synced = Synced { remote: remote.clone(), ..Synced::default() };
    // Noted first, since the fetch overwrites the only trace of a plain `git push`.
    drop(ledger.verified());
    ledger.exclusively(|| {
        let shared = proposal::shared(ledger)?;
        ledger.repo.fetch_all(&remote, crate::PROPOSALS)?;
        for round in 0..ROUNDS {
            let repin = options.repin.as_deref().filter(|_| round == 0);
            let replaced = repin.and(ledger.repo.find_ref(&local_ref(BRANCH))?);
            let (tip, theirs) = receive(ledger, repin, &options.choices, &mut synced)?;
            if let Some(old) = theirs.and(replaced) {
                synced.dropped.extend(proposal::transplant(ledger, old, &options.choices)?);
            }
            if !options.no_push && Some(tip) != theirs {
                match ledger.repo.push(&remote, tip, BRANCH, None)? {
                    Pushed::Accepted => {
                        synced.pushed = ahead(ledger, tip, theirs)?;
                        ledger.accept(tip)?;
                    }
                    Pushed::Behind => continue,
                    Pushed::Refused(reason) if options.no_proposal => synced.refused = Some(reason),
                    Pushed::Refused(reason) if theirs.is_some() => {
                        let name = crate::default_proposal(&ledger.repo.identity()?);
                        proposal::carry(ledger, &name, &options.choices)?;
                        proposal::push(ledger, &name, &options.choices)?;
                        synced.refused = Some(reason);
                        synced.proposal = Some(name);
                    }
                    Pushed::Refused(reason) => {
                        return Err(fail(
                            format!("{remote} refuses to create {BRANCH}: {reason}"),
                            "push it once before protecting it, or have someone who may do so push it",
                        ));
                    }
                }
            }
            synced.closed = proposal::close_merged(ledger)?;
            synced.dropped.extend(proposal::close_discarded(ledger, shared)?);
            synced.tip = Some(ledger.tip()?);
            return Ok(());
        }
        Err(fail(format!("{remote} keeps changing"), "run `git smem sync` again; nothing is lost"))
    })?;
    Ok(synced)
}
