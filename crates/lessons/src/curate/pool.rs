//! Pooled evidence: each signer's counts as one signed commit at `refs/smem/evidence/<signer>`.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Deserialize;
use smem_base::error::fail;
use smem_base::files::RealPath as _;
use smem_base::text::{shell_word, slug};
use smem_git::{Checked, Keyring, Oid, Repo};
use smem_ledger::{Ledger, Role, require_role, require_signer};

use crate::detect::PooledSession;

const REFS: &str = "refs/smem/evidence/";
const FILE: &str = "counts.json";
const FORMAT_VERSION: u64 = 1;
const MAX_FILE: u64 = 64 << 20;

#[derive(Deserialize)]
struct Counts {
    sessions: Vec<PooledSession>,
}

fn ref_of(email: &str) -> String {
    format!("{REFS}{}", slug(email, 100))
}

/// The counts at a ref, if a current signer signed them and the ref is that signer's.
fn read(ledger: &Ledger, trust: &smem_ledger::Trust, name: &str, commit: Oid) -> Result<Vec<PooledSession>> {
    let (repo, refuse) = (ledger.repo, |cause: &str| Err(anyhow::anyhow!("{cause}")));
    let Checked::Good(key) =
        Keyring::default().check(repo, commit, trust.holders.iter().map(|holder| &holder.key))?
    else {
        return refuse("it has no good signature");
    };
    if trust.holder(&key).is_none_or(|holder| ref_of(&holder.email) != name) {
        return refuse("it is not signed by that signer's current key");
    }
    let Some(entry) = repo
        .entry(repo.commit(commit)?.tree, FILE)?
        .filter(|entry| repo.size_of(entry.id).is_ok_and(|size| size <= MAX_FILE))
    else {
        return refuse("its counts are missing or over 64 MiB");
    };
    let bytes = repo.blob(entry.id)?;
    smem_base::error::refuse_newer("it", &bytes, FORMAT_VERSION)?;
    Ok(serde_json::from_slice::<Counts>(&bytes)?.sessions)
}

/// The verified sessions of teammates, each with its repository's name.
#[derive(Clone, Default)]
pub struct Pool {
    pub sessions: Vec<(String, PooledSession)>,
    /// What was left out, and why.
    pub refused: Vec<String>,
}

impl Pool {
    /// Those of this repository, and of the clones that the setting `smem.poolRepos` names.
    pub fn of(repo: &Repo) -> Self {
        let (mut pool, listed) = (Self::default(), repo.setting("smem.poolRepos").unwrap_or_default());
        pool.add(repo);
        for folder in listed.split(',').map(str::trim).filter(|folder| !folder.is_empty()) {
            match repo
                .workdir()
                .unwrap_or(repo.common_dir())
                .join(folder)
                .real_path()
                .ok()
                .and_then(|place| Repo::discover(&place).ok()?)
            {
                Some(other) => pool.add(&other),
                None => pool.refused.push(format!("{folder}, from smem.poolRepos, is no repository")),
            }
        }
        pool
    }

    fn add(&mut self, repo: &Repo) {
        let mut add = || -> Result<()> {
            let refs = repo.refs_under(REFS)?;
            let Some(ledger) = Ledger::find(repo)?.filter(|_| !refs.is_empty()) else { return Ok(()) };
            let trust = ledger.readable()?.0.trust;
            let remedy = |name: &str| {
                let has_left = trust.holders.iter().all(|holder| ref_of(&holder.email) != name);
                ledger
                    .remote
                    .as_ref()
                    .filter(|_| has_left)
                    .map(|remote| {
                        format!("; `git push {} :{}` removes it", shell_word(remote), shell_word(name))
                    })
                    .unwrap_or_default()
            };
            for (name, commit) in refs {
                match read(&ledger, &trust, &name, commit) {
                    Ok(sessions) => self.sessions.extend(std::iter::repeat(repo.name()).zip(sessions)),
                    Err(error) => {
                        self.refused.push(format!("{name} does not count: {error}{}", remedy(&name)))
                    }
                }
            }
            Ok(())
        };
        if let Err(error) = add() {
            self.refused.push(format!("the pooled evidence of {} does not count: {error:#}", repo.name()));
        }
    }
}

/// Brings everyone's counts up to date, and forgets those that were withdrawn.
pub fn fetch(ledger: &Ledger) -> Result<()> {
    ledger.remote.iter().try_for_each(|remote| ledger.repo.mirror(remote, REFS))
}

/// What this signer would publish.
pub struct Outgoing {
    pub name: String,
    /// The whole file, with one session a line.
    pub text: String,
    pub sessions: usize,
    /// Whether the remote has none of this signer's yet.
    pub is_first: bool,
    is_news: bool,
}

impl Outgoing {
    /// `own` and what this signer published before, perhaps from another machine.
    pub fn of(ledger: &Ledger, own: Vec<PooledSession>) -> Result<Self> {
        let (me, trust) = (ledger.repo.identity()?, ledger.verified()?.trust);
        require_role(&trust, &me, Role::Reviewer).map_err(|error| {
            fail(
                format!("your counts cannot be published: {error}"),
                "stop sharing them with `git smem sync --withdraw-evidence`",
            )
        })?;
        let name = ref_of(&me.email);
        let old = ledger.repo.find_ref(&name)?;
        let earlier = old.and_then(|commit| read(ledger, &trust, &name, commit).ok());
        let all: BTreeMap<_, _> =
            earlier.iter().flatten().chain(&own).map(|shared| (&shared.session, shared)).collect();
        let lines = all.values().map(serde_json::to_string).collect::<Result<Vec<_>, _>>()?;
        let text =
            format!("{{\"schema_version\": {FORMAT_VERSION}, \"sessions\": [\n{}\n]}}\n", lines.join(",\n"));
        Ok(Self {
            is_news: !all.values().copied().eq(earlier.iter().flatten()),
            name,
            text,
            sessions: lines.len(),
            is_first: old.is_none(),
        })
    }

    /// Signs and pushes it. Returns whether there was anything new.
    pub fn publish(&self, ledger: &Ledger) -> Result<bool> {
        let repo = ledger.repo;
        if self.is_news {
            let tree = repo.write_tree(None, &[(FILE.to_owned(), Some(self.text.clone().into()))])?;
            // With no parent, so that what is withdrawn leaves no history behind.
            let commit = repo.write_signed_commit(
                &require_signer(repo)?,
                tree,
                &[FILE],
                &[],
                &format!("Evidence of {}\n", smem_base::text::count(self.sessions, "session")),
            )?;
            replace(ledger, &self.name, Some(commit))?;
        }
        Ok(self.is_news)
    }
}

fn replace(ledger: &Ledger, name: &str, new: Option<Oid>) -> Result<()> {
    let remote = ledger
        .remote
        .as_ref()
        .ok_or_else(|| fail("there is no remote to share with", "add one with `git remote add`"))?;
    ledger.repo.replace_remote_ref(remote, name, ledger.repo.find_ref(name)?, new)?;
    fetch(ledger)
}

/// Takes this signer's counts off the remote. Returns whether there were any.
pub fn withdraw(ledger: &Ledger) -> Result<bool> {
    let name = ref_of(&ledger.repo.identity()?.email);
    ledger.repo.find_ref(&name)?.map_or(Ok(false), |_| replace(ledger, &name, None).map(|()| true))
}
