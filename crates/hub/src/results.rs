//! What the rules have done for a team. Each clone's results are kept apart, and a repository has them joined.

use std::collections::BTreeSet;

use anyhow::Result;
use rusqlite::OptionalExtension as _;
use smem_lessons::measure::{Results, Team};

use super::records::{CatalogEntry, Repository, SharedResults};
use super::store::{Store, is_name, require};
use super::tables::{self, Filter};
use super::tokens::Sender;

impl Store {
    /// The checkouts that an earlier run of the hub showed may be others than this one's.
    pub(super) fn forget_own_results(&self) -> Result<()> {
        let mut delete = self.db.prepare("DELETE FROM results WHERE is_own RETURNING repo")?;
        let repos = delete.query_map([], |row| row.get(0))?.collect::<Result<BTreeSet<String>, _>>()?;
        repos.iter().try_for_each(|repo| self.join_results(repo))
    }

    /// Replaces what one clone shares.
    pub(super) fn take_results(&self, repo: &str, sent: SharedResults, sender: &Sender) -> Result<()> {
        require(is_name(&sent.clone), "`clone` must be one word")?;
        // Only the clone knows its id, so no other sender can replace its results.
        let clone = tables::digest(&sent.clone);
        let is_own = sender.name.is_none();
        let changed = match sent.results {
            Some(results) => self.db.execute(
                "INSERT INTO results VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET record = ?4 WHERE record != ?4",
                (repo, clone, is_own, serde_json::to_string(&results)?),
            )?,
            None => self.db.execute("DELETE FROM results WHERE (repo, clone, is_own) = (?, ?, ?)", (repo, clone, is_own))?,
        };
        if changed > 0 { self.join_results(repo) } else { Ok(()) }
    }

    /// A pattern may arrive after the results that name it.
    pub(super) fn join_results_of(&self, repo: &str, pattern: &str) -> Result<()> {
        let mut query =
            self.db.prepare_cached("SELECT 1 FROM results WHERE repo = ? AND instr(record, ?)")?;
        query.query_row([repo, pattern], |_| Ok(())).optional()?.map_or(Ok(()), |()| self.join_results(repo))
    }

    /// The joined figures are written into the records, since those are read far more often than they change.
    fn join_results(&self, repo: &str) -> Result<()> {
        // Of a checkout of the hub's that also syncs to it, SQLite takes the row with the greater `is_own`.
        let mut query = self
            .db
            .prepare_cached("SELECT record, max(is_own) FROM results WHERE repo = ? GROUP BY clone")?;
        let rows = query.query_map([repo], |row| row.get::<_, String>(0))?;
        let clones = rows.map(|json| Ok(serde_json::from_str(&json?)?)).collect::<Result<Vec<Results>>>()?;
        let entries = self.list::<CatalogEntry>(&Filter::repo(repo))?;
        let team = Team::of(&clones, &Vec::from_iter(entries.iter().map(|entry| entry.pattern.clone())));
        for entry in entries {
            let id = entry.pattern.id.as_str();
            let effect = team.effects.iter().find(|effect| effect.id == id).cloned();
            tables::put(&self.db, &CatalogEntry { effect, acts: team.guards.get(id).cloned(), ..entry })?;
        }
        let joined = Repository {
            sharing: clones.len(),
            totals: (!clones.is_empty()).then_some(team.totals),
            prevented: team.prevented,
            replay: team.replay,
            ..self.get(repo, None)?
        };
        tables::put(&self.db, &joined).map(drop)
    }
}
