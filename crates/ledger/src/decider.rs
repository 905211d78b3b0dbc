//! Turning a signer's decisions into commits.

use anyhow::Result;
use smem_base::error::fail;
use smem_base::text::{shell_word, slug};
use smem_git::{Identity, Oid, Repo, Signer};

use super::action::Action;
use super::draft::Draft;
use super::history::are_related;
use super::ledger::{BRANCH, Ledger, PROPOSALS, local_ref};
use super::pattern::Pattern;
use super::policy::Role;
use super::snapshot::Snapshot;
use super::trust::Trust;
use super::verify::{Rule, holds};

/// Only another program can move the branch while the lock is held, so this is seldom needed.
const ATTEMPTS: usize = 5;
/// How much of an address goes into a branch's name. Open proposals are found by it, so it must stay.
const MAX_SLUG: usize = 60;

/// The signer that the settings name. Without one nothing is ever committed.
pub fn require_signer(repo: &Repo) -> Result<Signer> {
    repo.signer()?.ok_or_else(no_signing_key)
}

pub fn no_signing_key() -> anyhow::Error {
    fail(
        "no signing key is set, and catalog commits are always signed",
        "run `git smem init --generate-key`, or `git smem init --key PATH` for an SSH key that you have",
    )
}

/// What an admin does whose key is on another machine. They have nobody to ask but themselves.
pub fn other_machine(email: &str, public_key: Option<&std::path::Path>) -> String {
    let add =
        format!("run `git smem signer add {} KEYFILE`, and then `git smem sync` on both", shell_word(email));
    match public_key {
        Some(file) => format!("to decide, take {} to your other machine, {add}", file.display()),
        None => format!(
            "to decide, copy your key from your other machine and run `git smem init --key PATH`; or take this \
             machine's public key there (`git smem init --generate-key` names one), {add}"
        ),
    }
}

/// Fails unless `who` holds a key and at least the role `needed`.
pub fn require_role(trust: &Trust, who: &Identity, needed: Role) -> Result<()> {
    let admins = || trust.policy.roles.admins.join(", ");
    match trust.policy.role(&who.email) {
        Some(role) if role >= needed => Ok(()),
        Some(_) => Err(fail(
            format!("only an admin may do this, and {} is a reviewer", who.email),
            format!("ask {}", admins()),
        )),
        None => Err(fail(
            format!("{} is not a signer of this catalog", who.email),
            format!(
                "send your public key to {}, who can run `git smem signer add {} KEYFILE`; once they have, run `git smem sync`",
                admins(),
                shell_word(&who.email)
            ),
        )),
    }
}

/// A decision that was made, or that a dry run would make.
pub struct Decided {
    /// `None` in a dry run.
    pub commit: Option<Oid>,
    /// The commit that it builds on.
    pub parent: Oid,
    pub branch: String,
    pub action: Action,
    pub subject: String,
    pub before: Option<Pattern>,
    pub after: Option<Pattern>,
}

pub struct Decider<'l, 'r> {
    pub ledger: &'l Ledger<'r>,
    /// `None` for a dry run, which writes nothing and needs no key.
    signer: Option<Signer>,
    pub identity: Identity,
    proposal: Option<String>,
}

impl<'l, 'r> Decider<'l, 'r> {
    /// `proposal` sends decisions to that one, whatever is open.
    pub fn new(ledger: &'l Ledger<'r>, proposal: Option<String>, dry_run: bool) -> Result<Self> {
        smem_base::redact::prepare();
        let signer = if dry_run { None } else { Some(require_signer(ledger.repo)?) };
        let nobody = || Identity { name: "nobody".to_owned(), email: "nobody".to_owned() };
        let identity = ledger.repo.identity().unwrap_or_else(|_| nobody());
        if let Some(name) = &proposal {
            proposal_branch(name)?;
        }
        Ok(Self { ledger, signer, identity, proposal })
    }

    pub fn is_dry_run(&self) -> bool {
        self.signer.is_none()
    }

    /// The proposal that the next decision goes to, if any, and what it builds on.
    fn target(&self) -> Result<(Option<String>, Snapshot<'r>)> {
        let catalog = self.ledger.verified()?;
        let by_policy =
            || catalog.policy().review.require_proposals.then(|| default_proposal(&self.identity));
        let Some(name) = self.proposal.clone().or(self.ledger.state().proposal).or_else(by_policy) else {
            return Ok((None, catalog));
        };
        let is_open = match self.ledger.branch_tip(&proposal_branch(&name)?)? {
            Some(tip) => {
                !holds(self.ledger.repo, catalog.commit, tip)?
                    && are_related(self.ledger.repo, catalog.commit, tip)?
            }
            None => false,
        };
        let base = if is_open { self.ledger.proposal(&name)? } else { catalog };
        Ok((Some(name), base))
    }

    /// The proposal that the next decision goes to, if any.
    pub fn proposal(&self) -> Result<Option<String>> {
        Ok(self.target()?.0)
    }

    /// The verified catalog that the next decision builds on.
    pub fn catalog(&self) -> Result<Snapshot<'r>> {
        Ok(self.target()?.1)
    }

    /// Commits what `build` drafts on the current tip; `None` from it means that nothing changes.
    /// If the tip moves meanwhile, `build` is asked again.
    pub fn decide(&self, build: impl Fn(&Snapshot) -> Result<Option<Draft>>) -> Result<Option<Decided>> {
        let attempts = || {
            for _ in 0..ATTEMPTS {
                if let Some(outcome) = self.attempt(&build)? {
                    return Ok(outcome);
                }
            }
            Err(fail(
                "another program keeps moving the catalog branch",
                "run the command again when it has stopped",
            ))
        };
        if self.is_dry_run() { attempts() } else { self.ledger.exclusively(attempts) }
    }

    /// `None` if the branch moved first.
    fn attempt(
        &self,
        build: &impl Fn(&Snapshot) -> Result<Option<Draft>>,
    ) -> Result<Option<Option<Decided>>> {
        let ledger = self.ledger;
        let repo = ledger.repo;
        let (proposal, base) = self.target()?;
        let branch = proposal.as_deref().map_or(Ok(BRANCH.to_owned()), proposal_branch)?;
        let old = repo.find_ref(&local_ref(&branch))?;
        if proposal.is_none() && old.is_some_and(|old| old != base.commit) {
            return Ok(None);
        }
        let Some(draft) = build(&base)? else { return Ok(Some(None)) };
        let action = draft.message.action;
        let before = match &draft.pattern {
            Some(pattern) => base.pattern(&pattern.id)?,
            None => None,
        };
        let mut commit = None;
        if let Some(signer) = &self.signer {
            let needed = if draft.pattern.is_some() { Role::Reviewer } else { Role::Admin };
            require_role(&base.trust, &self.identity, needed)?;
            repo.refuse_checked_out(&local_ref(&branch))?;
            let new = draft.write(repo, signer, Some(base.commit))?;
            check_own(ledger, new)?;
            if !ledger.swap(&branch, old, new, action.name())? {
                return Ok(None);
            }
            match proposal {
                Some(name) if self.proposal.is_none() => {
                    ledger.remember(|state| state.proposal = Some(name))?
                }
                Some(_) => {}
                None if action == Action::Signer => ledger.advance(BRANCH, Some(new), new, "signer")?,
                None => ledger.accept(new)?,
            }
            commit = Some(new);
        } else {
            draft.screen(repo, &[base.tree])?;
        }
        Ok(Some(Some(Decided {
            commit,
            parent: base.commit,
            branch,
            action,
            subject: draft.message.subject,
            before,
            after: draft.pattern,
        })))
    }
}

/// Holds a commit that was just signed to the same rules as anyone's, before any ref points at it.
pub(crate) fn check_own(ledger: &Ledger, commit: Oid) -> Result<()> {
    let Some(problem) = ledger.problem(commit)? else { return Ok(()) };
    let me = ledger.repo.identity().map(|me| me.email).unwrap_or_default();
    let is_admin =
        || ledger.readable().is_ok_and(|(catalog, _)| catalog.policy().role(&me) == Some(Role::Admin));
    let hint = match problem.rule {
        Rule::Signer if is_admin() => &other_machine(&me, None),
        Rule::Signer => {
            "sign with a listed key (`git smem init --key PATH`), or have an admin add this one (`git smem signer add`)"
        }
        Rule::Removal => "a removed key never counts again; use a new one",
        _ => "nothing was committed; `git smem verify` and `git smem signer list` show the catalog's state",
    };
    Err(fail(format!("the new commit would not verify: {}", problem.cause), hint))
}

/// The branch of a proposal.
pub fn proposal_branch(name: &str) -> Result<String> {
    let branch = format!("{PROPOSALS}{name}");
    if name.starts_with('-') || !Repo::is_valid_ref_name(&local_ref(&branch)) {
        return Err(smem_base::error::misuse(
            format!("{name:?} cannot name a proposal"),
            "use what git allows in a branch name, such as lint-rules",
        ));
    }
    Ok(branch)
}

/// The proposal that a signer's decisions go to when they did not name one.
pub(crate) fn default_proposal(who: &Identity) -> String {
    format!("by-{}", slug(&who.email, MAX_SLUG))
}
