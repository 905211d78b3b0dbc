//! Checking one commit against its parent: who signed it, and whether they may do what it does.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use smem_git::{Checked, Commit, Keyring, Oid, Repo};

use super::content;
use super::problem::{Fault, Problem, Rule, require};
use crate::action::Action;
use crate::message::Message;
use crate::policy::Role;
use crate::trust::{Trust, TrustFiles, is_key_path, is_trust_path};

/// The bytes of policies and keys that stay parsed. A team's whole history fits, and what a stranger pushes need not.
const MAX_REMEMBERED: usize = 8 << 20;

/// What checking one commit showed.
#[derive(Default)]
pub(super) struct CommitCheck {
    pub problem: Option<Problem>,
    pub action: Option<Action>,
    /// The fingerprint of the listed key that signed it.
    pub key: Option<String>,
    /// The key that its signature names, if that is not listed.
    pub unlisted_key: Option<String>,
    /// Whether it adds a proof that does not bear it out.
    pub has_false_proof: bool,
}

impl CommitCheck {
    /// Whether only an admin may make such a commit.
    pub(crate) fn is_administrative(&self) -> bool {
        matches!(self.action, Some(Action::Signer | Action::Policy | Action::Repair))
    }
}

#[derive(Default)]
pub(super) struct Checker {
    keyring: Keyring,
    trusts: Mutex<HashMap<TrustFiles, Arc<Trust>>>,
}

impl Checker {
    pub(crate) fn trust(&self, repo: &Repo, tree: Oid) -> Result<Arc<Trust>, Fault> {
        let files = TrustFiles::of(repo, tree)?;
        let mut trusts = self.trusts.lock().expect("no holder of the lock panics");
        if let Some(trust) = trusts.get(&files) {
            return Ok(trust.clone());
        }
        let trust = Trust::read(repo, tree)?.map_err(|(path, cause)| content::unreadable(&path, cause))?;
        let size = |trust: &Arc<Trust>| {
            trust.policy_text.len() + trust.holders.iter().map(|holder| holder.key.text.len()).sum::<usize>()
        };
        if trusts.values().map(size).sum::<usize>() > MAX_REMEMBERED {
            trusts.clear();
        }
        Ok(trusts.entry(files).or_insert(Arc::new(trust)).clone())
    }

    /// Checks a root or an ordinary commit. Merges and repairs need the graph, and pass here.
    pub(crate) fn check(
        &self,
        repo: &Repo,
        commit: &Commit,
        parent_tree: Option<Oid>,
    ) -> Result<CommitCheck> {
        let message = Message::parse(&repo.message(commit)?);
        let mut check = CommitCheck::default();
        if commit.parents.len() > 1 {
            return Ok(check);
        }
        check.action = message.as_ref().ok().map(|message| message.action);
        if check.action != Some(Action::Repair) || parent_tree.is_none() {
            let checked = self.ordinary(repo, commit, parent_tree, message, &mut check);
            check.problem = Fault::settle(commit.id, checked)?.err();
        }
        Ok(check)
    }

    /// The role of the committer, who must have signed with a listed key. The key is noted in `check`.
    pub(crate) fn signer(
        &self,
        repo: &Repo,
        commit: &Commit,
        trust: &Trust,
        check: &mut CommitCheck,
    ) -> Result<Role, Fault> {
        let mut stranger = |key: &str| {
            check.unlisted_key = Some(key.to_owned());
            Rule::Signer.broken(format!("it is signed by {key}, which is not a signer's key"))
        };
        let holder =
            match self.keyring.check(repo, commit.id, trust.holders.iter().map(|holder| &holder.key))? {
                Checked::Unsigned => return Err(Rule::Signature.broken("it is not signed")),
                Checked::Bad => return Err(Rule::Signature.broken("its signature is bad")),
                Checked::UnknownKey(key) => return Err(stranger(&key)),
                Checked::Good(fingerprint) => {
                    trust.holder(&fingerprint).ok_or_else(|| stranger(&fingerprint))?
                }
            };
        for claimed in [&commit.committer.email, &commit.author.email] {
            require(claimed.eq_ignore_ascii_case(&holder.email), Rule::Signer, || {
                format!("it claims to be by {claimed}, but is signed with the key of {}", holder.email)
            })?;
        }
        check.key = Some(holder.key.fingerprint.clone());
        Ok(trust.policy.role(&holder.email).expect("every holder has a role"))
    }

    fn ordinary(
        &self,
        repo: &Repo,
        commit: &Commit,
        parent_tree: Option<Oid>,
        message: Result<Message, String>,
        check: &mut CommitCheck,
    ) -> Result<(), Fault> {
        // The parent says who may sign, so no commit can let itself in. A root speaks for itself, and is pinned.
        let trust = self.trust(repo, parent_tree.unwrap_or(commit.tree))?;
        let role = self.signer(repo, commit, &trust, check)?;
        let changes = repo.changes(parent_tree, commit.tree)?;
        if let Some(change) = changes.iter().find(|change| !content::is_decision_path(&change.path)) {
            require(role == Role::Admin, Rule::Role, || {
                format!("it changes {}, but {} is no admin", change.path, commit.committer.email)
            })?;
        }
        let bad_message = |cause| Rule::Trailers.broken(format!("its message {cause}"));
        let message = message.map_err(bad_message)?;
        let stamp = message.stamp().map_err(bad_message)?;
        let action = message.action;
        require((action == Action::Init) == parent_tree.is_none(), Rule::Trailers, || {
            "the root, and no other commit, must have the action init".to_owned()
        })?;
        require(!changes.is_empty(), Rule::Trailers, || {
            format!("it claims to {action}, but changes nothing")
        })?;

        let expected =
            match (action, parent_tree) {
                (Action::Init | Action::Signer | Action::Policy, _) | (_, None) => {
                    let may_change = |path: &str| match action {
                        Action::Signer => is_trust_path(path),
                        Action::Policy => !is_key_path(path) && !content::is_decision_path(path),
                        _ => true,
                    };
                    for change in &changes {
                        require(may_change(&change.path), Rule::Trailers, || {
                            format!("its action is {action}, but it changes {}", change.path)
                        })?;
                        content::check_file(repo, change)?;
                    }
                    self.trust(repo, commit.tree)?.policy.rules().check().map_err(|(id, cause)| {
                        Rule::Schema.broken(format!("the policy's rule {id}: {cause}"))
                    })?;
                    let paths = changes.iter().map(|change| change.path.as_str());
                    Message::about_paths(action, &message.subject, paths, &stamp)
                }
                (_, Some(parent_tree)) => {
                    content::check_decision(repo, commit, parent_tree, action, &changes, &trust, stamp)?
                }
            };
        message.difference(&expected).map_or(Ok(()), |difference| Err(Rule::Trailers.broken(difference)))
    }
}
