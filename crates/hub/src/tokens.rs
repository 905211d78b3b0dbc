//! Tokens that each give one repository's records, for reading or for writing too. Only their digests are kept.

use std::path::Path;

use anyhow::Result;
use rusqlite::Connection;
use serde::Serialize;
use smem_base::error::{fail, misuse};
use smem_base::text::{ascii_slug, sha256_hex};

/// The name of the token that a hub is started with. No other token can have it, since it has spaces.
pub const HUB_TOKEN: &str = "the hub's own token";

/// Who gives a store something. The default is the hub itself, which has verified it.
#[derive(Clone, Debug, Default)]
pub struct Sender {
    /// Its token's.
    pub name: Option<String>,
    /// The only repository that it may see.
    pub repo: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Token {
    pub name: String,
    pub repo: String,
    pub may_write: bool,
    pub created: String,
}

pub struct Tokens(Connection);

impl Tokens {
    /// Those of a store that has been opened before.
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self(Connection::open(path)?))
    }

    /// Returns the secret.
    pub fn add(&self, name: &str, repo: &str, may_write: bool) -> Result<String> {
        if let Some(odd) =
            [name, repo].into_iter().find(|word| word.is_empty() || *word != ascii_slug(word, 60))
        {
            return Err(misuse(format!("{odd:?} is no plain name"), "use small letters, digits and dashes"));
        }
        let secret = format!("smem_{}{}", uuid::Uuid::new_v4().simple(), uuid::Uuid::new_v4().simple());
        let row = (name, sha256_hex(&secret), repo, may_write, smem_base::time::date(smem_base::time::now()));
        match self.0.execute("INSERT OR IGNORE INTO tokens VALUES (?, ?, ?, ?, ?)", row)? {
            0 => Err(fail(
                format!("there is a token named {name} already"),
                "revoke it first, or choose another name",
            )),
            _ => Ok(secret),
        }
    }

    pub fn revoke(&self, name: &str) -> Result<()> {
        match self.0.execute("DELETE FROM tokens WHERE name = ?", [name])? {
            0 => Err(fail(format!("there is no token named {name:?}"), "run `git smem hub token list`")),
            _ => Ok(()),
        }
    }

    /// All of them, or the one that has this secret.
    pub fn list(&self, secret: Option<&str>) -> Result<Vec<Token>> {
        all(&self.0, secret)
    }
}

pub(super) fn all(db: &Connection, secret: Option<&str>) -> Result<Vec<Token>> {
    let sql = "SELECT name, repo, may_write, created FROM tokens WHERE ?1 IS NULL OR digest = ?1 ORDER BY repo, name";
    let mut query = db.prepare_cached(sql)?;
    let rows = query.query_map([secret.map(sha256_hex)], |row| {
        row.try_into().map(|(name, repo, may_write, created)| Token { name, repo, may_write, created })
    })?;
    Ok(rows.collect::<Result<_, _>>()?)
}
