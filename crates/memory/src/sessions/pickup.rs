//! Where the work stands, for a session that is about to go on with it.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;
use smem_base::time::Millis;
use smem_sessions::{Digest, Membership, Store, Summary};

use super::account::Account;
use super::facts::{Facts, file_id};
use super::file::SessionFile;
use crate::workspace::Workspace;

/// This many of the newest sessions are read.
const RECENT: usize = 8;
const MAX_DECISIONS: usize = 3;
const MAX_FILES: usize = 12;

#[derive(Default)]
pub struct Pickup {
    pub last: Option<LastSession>,
    /// The newest first, each with its time.
    pub decisions: Vec<(Millis, String)>,
    /// Those that sessions edited on this branch and that are still there, the latest first.
    pub files: Vec<String>,
}

pub struct LastSession {
    pub summary: Summary,
    /// Whether it ran on the branch that is checked out. If none did, it is the newest of all.
    pub is_on_branch: bool,
    /// It is the very session that starts.
    pub is_own: bool,
    pub asked: Option<String>,
    pub stopped_at: Option<String>,
    pub open: Vec<String>,
}

/// A session's account, in which what somebody wrote into its file comes first.
fn account(digest: Option<&Digest>, workspace: &Workspace, summary: &Summary) -> Result<Account> {
    let mut account = digest.map(Account::of).unwrap_or_default();
    if let Ok(file) = SessionFile::load(&workspace.notebook()?.session_path(&file_id(&summary.key()))) {
        let written = |title| (!file.is_ours(title)).then(|| file.bullets(title));
        account.outcome = written("Summary").map(|lines| lines.join(" ")).or(account.outcome);
        account.open = written("Next Steps").unwrap_or(account.open);
        account.decisions = written("Decisions Made").unwrap_or(account.decisions);
    }
    Ok(account)
}

impl Pickup {
    /// A session that has been at work before, with the id `starting`, gets its own open work or none.
    pub fn of(workspace: &Workspace, starting: Option<&str>) -> Result<Self> {
        let Some(repo) = workspace.repo() else { return Ok(Self::default()) };
        let smem_home = workspace.environment.smem_home()?;
        let store = Store::if_present(&smem_home)?.filter(|_| !Store::is_forgetting(&smem_home));
        let Some(store) = store else { return Ok(Self::default()) };
        let members = Membership::of(repo, &workspace.environment)?;
        let branch = repo.branch();
        let mut all = store.summaries(|one| one.parent.is_none() && !one.automatic)?;
        all.sort_by_key(|one| std::cmp::Reverse(one.ended));
        let own = || all.iter().filter(|one| members.includes(&one.project));
        let is_on_branch = |one: &&Summary| branch.is_some() && one.branch == branch;
        let mut pickup = Self::default();
        let itself = own().find(|one| Some(&*one.id) == starting);
        let others = own().filter(is_on_branch).take(RECENT).chain(own().take(RECENT));
        let mut seen = HashSet::new();
        for summary in itself.into_iter().chain(others).filter(|one| seen.insert(one.key())) {
            let digest = super::digest_of(&store, summary)?;
            for path in digest.iter().filter(|_| is_on_branch(&summary)).flat_map(Facts::edited_last) {
                let place = Path::new(summary.project.origin.cwd.as_deref().unwrap_or_default()).join(&path);
                let from_top = repo.workdir().and_then(|top| place.strip_prefix(top).ok());
                let path = from_top.map_or(path, |inside| inside.to_string_lossy().replace('\\', "/"));
                let is_there = repo.workdir().is_some_and(|top| top.join(&path).is_file());
                if is_there && pickup.files.len() < MAX_FILES && !pickup.files.contains(&path) {
                    pickup.files.push(path);
                }
            }
            let Account { asked, outcome: stopped_at, open, decisions, .. } =
                account(digest.as_ref(), workspace, summary)?;
            let is_new = |text: &String| pickup.decisions.iter().all(|(_, known)| known != text);
            let decisions: Vec<_> =
                decisions.into_iter().take(2).filter(is_new).map(|text| (summary.ended, text)).collect();
            pickup.decisions.extend(decisions);
            let is_own = Some(&*summary.id) == starting;
            let is_wanted = pickup.last.is_none() && (is_own || starting.is_none());
            if is_wanted && (stopped_at.is_some() || !open.is_empty()) {
                let is_on_branch = is_on_branch(&summary);
                let summary = summary.clone();
                pickup.last = Some(LastSession { summary, is_on_branch, is_own, asked, stopped_at, open });
            }
        }
        pickup.decisions.sort_by_key(|(at, _)| std::cmp::Reverse(*at));
        pickup.decisions.truncate(MAX_DECISIONS);
        Ok(pickup)
    }
}
