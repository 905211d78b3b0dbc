//! Giving a store its tables, and bringing one of an earlier release up to date.

use std::path::Path;

use anyhow::Result;
use rusqlite::Connection;

use super::records::{CatalogEntry, Decision, Progress, Repository, Verification, Workstream};
use super::tables::{self, Filter, Record as _};
use super::tokens::HUB_TOKEN;
use crate::base::database;
use crate::workplan::key;

const FORMAT_VERSION: u64 = 2;
/// What version 2 added.
const TABLES: &str = "
    CREATE TABLE IF NOT EXISTS tokens (name TEXT PRIMARY KEY, digest TEXT NOT NULL UNIQUE, repo TEXT NOT NULL,
                                       may_write INTEGER NOT NULL, created TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, time INTEGER NOT NULL, request TEXT NOT NULL,
                                        status INTEGER NOT NULL, body TEXT NOT NULL);
    CREATE INDEX IF NOT EXISTS replies_time ON replies (time);
";

pub fn upgrade(db: &mut Connection, path: &Path) -> Result<()> {
    if database::version(db)? > 1 {
        return database::require(db, path, FORMAT_VERSION);
    }
    database::prepare(db, path, &tables::schema(), 1)?;
    let (db, all, reported_by) = (db.unchecked_transaction()?, Filter::default(), Some(HUB_TOKEN.to_owned()));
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
        tables::bundle(&db, &plan.repo_id, &key(&plan.plan_id))?
            .map(|bundle| tables::put_bundle(&db, bundle))
            .transpose()?;
    }
    db.execute_batch(&format!("PRAGMA user_version = {FORMAT_VERSION}"))?;
    Ok(db.commit()?)
}
