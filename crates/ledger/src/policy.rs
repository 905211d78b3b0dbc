//! Team policy: `config.toml` on the catalog branch.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use smem_base::files::too_large;
use smem_base::text::{line_at, one_line, slug};
use smem_base::{Agent, named_enum};
use smem_git::Oid;
use toml_edit::{DocumentMut, Item};

use super::causes::{CauseRule, NoiseRule, RuleFile};
use super::gate::Gate;
use super::json::{SCHEMA_VERSION, Unreadable};
use super::message::is_person;
use super::pattern::MAX_FILE;

pub const POLICY_PATH: &str = "config.toml";
/// An included catalog's name becomes part of a ref's.
const MAX_INCLUDE_NAME: usize = 40;
pub const TEMPLATE: &str = include_str!("../../../catalog/template/config.toml");

named_enum! {
    /// What a signer may do.
    pub enum Role {
        /// Decide on patterns.
        Reviewer = "reviewer",
        /// Also change signers and policy.
        Admin = "admin",
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Policy {
    pub schema_version: u64,
    /// Whether the catalog is one person's own.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub personal: bool,
    pub roles: Roles,
    pub curate: Curate,
    pub review: Review,
    pub render: Render,
    /// `Name <address>` by flavor.
    pub co_authors: BTreeMap<String, String>,
    /// Other catalogs whose rules agents get too, by a name of the team's choice.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub include: BTreeMap<String, Include>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    cause: Vec<CauseRule>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    noise: Vec<NoiseRule>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Include {
    /// An address that git can fetch from.
    pub remote: String,
    pub root: Oid,
    /// Whether its guards act here.
    #[serde(default)]
    pub guards: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Roles {
    pub admins: Vec<String>,
    pub reviewers: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Curate {
    pub gate: Gate,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Review {
    pub require_proposals: bool,
    pub endorsements: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Render {
    /// With none, `render` goes by the repository's files and the patterns' evidence.
    pub targets: Vec<Agent>,
    /// In tokens, for each target that `budgets` does not name.
    pub budget: u64,
    pub budgets: BTreeMap<Agent, u64>,
    /// Ids or keys.
    pub hint_only: Vec<String>,
    /// Whether a pattern with a guard is left out of the instruction files.
    pub omit_guarded: bool,
}

impl Default for Render {
    fn default() -> Self {
        Self {
            targets: Vec::new(),
            budget: 2000,
            budgets: BTreeMap::new(),
            hint_only: Vec::new(),
            omit_guarded: false,
        }
    }
}

impl Render {
    pub fn budget_of(&self, agent: Agent) -> usize {
        usize::try_from(*self.budgets.get(&agent).unwrap_or(&self.budget)).unwrap_or(usize::MAX).min(1 << 30)
    }

    pub fn is_hint_only(&self, pattern: &super::Pattern) -> bool {
        let is_listed = pattern.names().iter().any(|name| self.hint_only.contains(name));
        is_listed || (self.omit_guarded && pattern.guard().is_some())
    }
}

fn at_line(text: &str, offset: usize, cause: &str) -> Unreadable {
    Unreadable::Invalid(format!("line {}: {}", line_at(text, offset), one_line(cause)))
}

/// An error at the first line that is no comment and holds `word`.
fn at_word(text: &str, word: &str, cause: &str) -> Unreadable {
    let is_comment = |at: &usize| text[..*at].rsplit('\n').next().is_some_and(|before| before.contains('#'));
    at_line(text, text.match_indices(word).map(|(at, _)| at).find(|at| !is_comment(at)).unwrap_or(0), cause)
}

impl Policy {
    /// Reads a policy. Keys that this release does not know are let through; see [`Policy::check`].
    pub fn parse(text: &str) -> Result<Self, Unreadable> {
        if text.len() as u64 > MAX_FILE {
            return Err(Unreadable::Invalid(too_large(MAX_FILE).to_string()));
        }
        let parsed = toml::from_str::<Self>(text);
        let claimed =
            || text.parse::<toml::Table>().ok()?.get("schema_version")?.as_integer().map(i64::unsigned_abs);
        let found = parsed.as_ref().map_or_else(|_| claimed(), |policy| Some(policy.schema_version));
        if let Some(newer) = found.filter(|found| *found > SCHEMA_VERSION) {
            return Err(Unreadable::Newer(newer));
        }
        let plain = |cause: &str| {
            cause
                .replace("expected u64", "expected a whole number, 0 or more")
                .replace("expected f64", "expected a number")
        };
        let policy = parsed.map_err(|error| {
            at_line(text, error.span().map_or(0, |span| span.start), &plain(error.message()))
        })?;
        let gate = &policy.curate.gate;
        for (key, cost) in
            [("min_cost_impact", gate.min_cost_impact), ("dist_min_cost_impact", gate.dist_min_cost_impact)]
        {
            if !(cost.is_finite() && cost >= 0.0) {
                return Err(at_word(text, key, &format!("`{key}` must be a number, 0 or more")));
            }
        }
        for (flavor, author) in &policy.co_authors {
            if !author.is_empty() && !is_person(author) {
                let cause = format!("the co-author for {flavor} must be `Name <address>`, or empty");
                return Err(at_word(text, flavor, &cause));
            }
        }
        if policy.schema_version != SCHEMA_VERSION {
            return Err(at_word(text, "schema_version", "`schema_version` must be 1"));
        }
        Ok(policy)
    }

    /// Reads a policy that someone has just written: a misspelt key or a broken rule is an error.
    pub fn check(text: &str) -> Result<Self, Unreadable> {
        let policy = Self::parse(text)?;
        policy.rules().check().map_err(|(id, cause)| at_word(text, &id, &format!("rule {id}: {cause}")))?;
        for (name, include) in &policy.include {
            if name.is_empty() || *name != slug(name, MAX_INCLUDE_NAME) {
                let cause = format!("{name:?} must be a short name of small letters, digits and dashes");
                return Err(at_word(text, name, &cause));
            }
            if include.remote.starts_with('.') {
                return Err(at_word(text, &include.remote, "a relative path leads elsewhere in each clone"));
            }
        }
        let known = policy.settings();
        let is_known = |key: &String| known.contains_key(key) || ["cause", "noise"].contains(&key.as_str());
        if let Some(key) = leaves(text).into_keys().find(|key| !is_known(key)) {
            let name = key.rsplit('.').next().unwrap_or(&key);
            return Err(at_word(text, name, &format!("`{key}` is no policy key")));
        }
        Ok(policy)
    }

    /// The team's own cause rules.
    pub fn rules(&self) -> RuleFile {
        RuleFile { cause: self.cause.clone(), noise: self.noise.clone() }
    }

    pub fn role(&self, email: &str) -> Option<Role> {
        let lists = |emails: &[String]| emails.iter().any(|listed| listed.eq_ignore_ascii_case(email));
        if lists(&self.roles.admins) {
            return Some(Role::Admin);
        }
        lists(&self.roles.reviewers).then_some(Role::Reviewer)
    }

    /// Every setting by its dotted key, defaults included.
    pub fn settings(&self) -> BTreeMap<String, toml::Value> {
        leaves(&toml::to_string(self).expect("a policy is plain data"))
    }

    /// The full key for one that may leave out its tables, as `min_sessions`.
    pub(crate) fn full_key(&self, key: &str) -> Option<String> {
        let key = key.to_lowercase().replace('-', "_");
        let known =
            self.settings().into_keys().find(|full| *full == key || full.ends_with(&format!(".{key}")));
        known.or_else(|| key.starts_with("co_authors.").then(|| key.clone())).or_else(|| {
            Some(format!("render.budgets.{}", key.trim_start_matches("render.").strip_prefix("budgets.")?))
        })
    }
}

/// The values of a TOML text by dotted key. A list is one value.
pub(crate) fn leaves(text: &str) -> BTreeMap<String, toml::Value> {
    let mut found = BTreeMap::new();
    let mut pending = vec![(String::new(), text.parse::<toml::Table>().unwrap_or_default())];
    while let Some((prefix, table)) = pending.pop() {
        for (key, value) in table {
            match value {
                toml::Value::Table(table) => pending.push((format!("{prefix}{key}."), table)),
                value => drop(found.insert(format!("{prefix}{key}"), value)),
            }
        }
    }
    found
}

/// A policy's text with one value set, or removed, and its comments and layout kept.
pub fn with_setting(text: &str, key: &str, value: Option<&toml::Value>) -> String {
    let Ok(mut document) = text.parse::<DocumentMut>() else { return text.to_owned() };
    let mut item = document.as_item_mut();
    for name in key.split('.') {
        if item.as_table_like().is_none() {
            let mut table = toml_edit::Table::new();
            table.set_implicit(true);
            *item = Item::Table(table);
        }
        item = &mut item[name];
    }
    let mut value = value.and_then(|value| value.to_string().parse::<toml_edit::Value>().ok());
    if let (Some(new), Some(old)) = (&mut value, item.as_value()) {
        *new.decor_mut() = old.decor().clone();
    }
    *item = value.map_or(Item::None, Item::Value);
    document.to_string()
}
