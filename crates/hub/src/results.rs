//! What the rules have done for a team. Each clone's results are kept apart, and a repository has them joined.

use anyhow::Result;
use rusqlite::OptionalExtension as _;
use smem_lessons::measure::{Results, Team};

use super::records::{CatalogEntry, Repository, SharedResults};
use super::store::{Store, is_name, require};
use super::tables::{self, Filter};

impl Store {
    /// Replaces what one clone shares.
    pub(super) fn take_results(&self, repo: &str, sent: SharedResults) -> Result<()> {
        require(is_name(&sent.clone), "`clone` must be one word")?;
        // Only the clone knows its id, so no other sender can replace its results.
        let clone = tables::digest(&sent.clone);
        let changed = match sent.results {
            Some(results) => self.db.execute(
                "INSERT INTO results VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET record = ?3 WHERE record != ?3",
                (repo, clone, serde_json::to_string(&results)?),
            )?,
            None => self.db.execute("DELETE FROM results WHERE repo = ? AND clone = ?", (repo, clone))?,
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
        let mut query = self.db.prepare_cached("SELECT record FROM results WHERE repo = ? ORDER BY clone")?;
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
