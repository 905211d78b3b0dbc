//! Giving a store its tables, and bringing one of an earlier release up to date.

use std::path::Path;

use anyhow::Result;
use rusqlite::{Connection, TransactionBehavior};
use smem_base::database;
use smem_plans::key;

use super::notices;
use super::records::{CatalogEntry, Decision, Progress, Repository, Verification, Workstream, id_for, mark};
use super::tables::{self, Filter, Record as _};
use super::tokens::{self, HUB_TOKEN, Sender};

const FORMAT_VERSION: u64 = 4;
/// What version 2 added.
const TABLES: &str = "
    CREATE TABLE IF NOT EXISTS tokens (name TEXT PRIMARY KEY, digest TEXT NOT NULL UNIQUE, repo TEXT NOT NULL,
                                       may_write INTEGER NOT NULL, created TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, time INTEGER NOT NULL, request TEXT NOT NULL,
                                        status INTEGER NOT NULL, body TEXT NOT NULL);
    CREATE INDEX IF NOT EXISTS replies_time ON replies (time);
";

pub(crate) fn upgrade(db: &mut Connection, path: &Path) -> Result<()> {
    if database::version(db)? < 2 {
        add_tokens(db, path)?;
    }
    if database::version(db)? == 2 {
        sort_marks(db)?;
    }
    if database::version(db)? == 3 {
        add_results(db)?;
    }
    database::require(db, path, FORMAT_VERSION)
}

/// Makes version 2 of a new store, or of one of version 1.
fn add_tokens(db: &mut Connection, path: &Path) -> Result<()> {
    database::prepare(db, path, &tables::schema(), 1)?;
    let db = db.unchecked_transaction()?;
    let all = Filter::default();
    let reported_by = Some(HUB_TOKEN.to_owned());
    db.execute_batch(&(tables::table(Progress::TABLE) + TABLES))?;
    // Such a store took every sender's word.
    for decision in tables::list::<Decision>(&db, &all)? {
        let verification =
            if decision.commit.is_some() { Verification::Reported } else { Verification::Unsigned };
        tables::put(&db, &Decision { verification, reported_by: reported_by.clone(), ..decision })?;
    }
    for entry in tables::list::<CatalogEntry>(&db, &all)? {
        tables::put(&db, &CatalogEntry { reported_by: reported_by.clone(), ..entry })?;
    }
    for repo in tables::list::<Repository>(&db, &all)? {
        tables::put(&db, &Repository { slug: repo.id.clone(), ..repo })?;
    }
    for plan in tables::list::<Workstream>(&db, &all)? {
        if let Some(bundle) = tables::bundle(&db, &plan.repo_id, &key(&plan.plan_id))? {
            tables::put_bundle(&db, bundle)?;
        }
    }
    db.execute_batch("PRAGMA user_version = 2")?;
    Ok(db.commit()?)
}

/// Makes version 3. Version 2 did not note who gave a mark, so those that a token may have given are only claims.
fn sort_marks(db: &mut Connection) -> Result<()> {
    let db = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    if database::version(&db)? != 2 {
        return Ok(());
    }
    let tokens = tokens::all(&db, None)?;
    for mut repo in tables::list::<Repository>(&db, &Filter::default())? {
        let has_writer = tokens.iter().any(|token| token.repo == repo.id && token.may_write);
        if !has_writer {
            repo.confirmed = repo.marks.clone();
        } else if let Some(verified) = &repo.verified {
            repo.confirmed = vec![mark("catalog", &verified.root)];
        } else if has_id_of_its_name(&repo) {
            repo.claimed = repo.marks.clone();
        }
        tables::put(&db, &repo)?;
    }
    db.execute_batch("PRAGMA user_version = 3")?;
    Ok(db.commit()?)
}

/// Makes version 4. The figures that the last sender left stay until a clone shares its results again.
fn add_results(db: &mut Connection) -> Result<()> {
    let db = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    if database::version(&db)? != 3 {
        return Ok(());
    }
    for entry in tables::list::<CatalogEntry>(&db, &Filter::default())? {
        let idle =
            smem_deliver::why_idle(&entry.pattern, entry.endorsements_missing == 0, true).map(str::to_owned);
        let acts = entry.effect.as_ref().and_then(|effect| effect.guard.clone());
        tables::put(&db, &CatalogEntry { idle, acts, ..entry })?;
    }
    for mut repo in tables::list::<Repository>(&db, &Filter::default())? {
        repo.sharing = usize::from(repo.totals.is_some());
        let last = repo.clone();
        notices::take(&mut repo, last, &Sender::default());
        tables::put(&db, &repo)?;
    }
    db.execute_batch(
        "CREATE TABLE IF NOT EXISTS results (repo TEXT NOT NULL, clone TEXT NOT NULL, is_own INTEGER NOT NULL,
                                            record TEXT NOT NULL, PRIMARY KEY (repo, clone, is_own));
         PRAGMA user_version = 4",
    )?;
    Ok(db.commit()?)
}

/// A token could give its repository any name.
fn has_id_of_its_name(repo: &Repository) -> bool {
    let is_number = |rest: &str| rest.strip_prefix('-').is_some_and(|number| number.parse::<u32>().is_ok());
    repo.id.strip_prefix(&id_for(&repo.name)).is_some_and(|rest| rest.is_empty() || is_number(rest))
}
