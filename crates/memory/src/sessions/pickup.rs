//! Where the work stands, for a session that is about to go on with it.

use anyhow::Result;
use smem_base::time::Millis;
use smem_sessions::{Membership, Store, Summary};

use super::account::Account;
use super::facts::file_id;
use super::file::SessionFile;
use crate::workspace::Workspace;

/// This many of the newest sessions are read.
const RECENT: usize = 8;
const MAX_DECISIONS: usize = 3;

#[derive(Default)]
pub struct Pickup {
    pub last: Option<LastSession>,
    /// The newest first, each with its time.
    pub decisions: Vec<(Millis, String)>,
}

pub struct LastSession {
    pub summary: Summary,
    /// Whether it ran on the branch that is checked out. If none did, it is the newest of all.
    pub is_on_branch: bool,
    pub asked: Option<String>,
    pub stopped_at: Option<String>,
    pub open: Vec<String>,
}

/// A session's account, in which what somebody wrote into its file comes first.
fn account(store: &Store, workspace: &Workspace, summary: &Summary) -> Result<Account> {
    let mut account = super::digest_of(store, summary)?.as_ref().map(Account::of).unwrap_or_default();
    if let Ok(file) = SessionFile::load(&workspace.notebook()?.session_path(&file_id(&summary.key()))) {
        let written = |title| (!file.is_ours(title)).then(|| file.bullets(title));
        account.last_word = written("Summary").map(|lines| lines.join(" ")).or(account.last_word);
        account.open = written("Next Steps").unwrap_or(account.open);
        account.decisions = written("Decisions Made").unwrap_or(account.decisions);
    }
    Ok(account)
}

impl Pickup {
    pub fn of(workspace: &Workspace) -> Result<Self> {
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
        for summary in own().filter(is_on_branch).take(RECENT).chain(own().take(RECENT)) {
            let Account { asked, outcome, last_word, open, decisions, .. } =
                account(&store, workspace, summary)?;
            let is_new = |text: &String| pickup.decisions.iter().all(|(_, known)| known != text);
            let decisions: Vec<_> =
                decisions.into_iter().take(2).filter(is_new).map(|text| (summary.ended, text)).collect();
            pickup.decisions.extend(decisions);
            let stopped_at = last_word.or(outcome);
            if pickup.last.is_none() && (stopped_at.is_some() || !open.is_empty()) {
                let is_on_branch = is_on_branch(&summary);
                let summary = summary.clone();
                pickup.last = Some(LastSession { summary, is_on_branch, asked, stopped_at, open });
            }
        }
        pickup.decisions.sort_by_key(|(at, _)| std::cmp::Reverse(*at));
        pickup.decisions.truncate(MAX_DECISIONS);
        Ok(pickup)
    }
}
