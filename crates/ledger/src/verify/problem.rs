//! What can be wrong with a history, and what to do about it.

use serde::Serialize;
use smem_base::named_enum;
use smem_base::text::clip_middle;
use smem_git::Oid;

/// A cause may name a path or an address, whose length is the pusher's choice.
const MAX_CAUSE: usize = 2000;

named_enum! {
    /// The rule that a commit breaks.
    pub enum Rule {
        Root = "root",
        Signature = "signature",
        Signer = "signer",
        Role = "role",
        Trailers = "trailers",
        Schema = "schema",
        Status = "status",
        Version = "version",
        Evidence = "evidence",
        Endorsement = "endorsement",
        Merge = "merge",
        Proof = "proof",
        Removal = "removal",
        Rollback = "rollback",
        Current = "current",
        Repair = "repair",
        Contested = "contested",
        Upgrade = "upgrade",
    }
}

impl Rule {
    fn remedy(self) -> &'static str {
        match self {
            Self::Root => {
                "ask an admin whether the catalog was started anew; only then run `git smem sync --repin ROOT`"
            }
            Self::Signature => {
                "only a proposal from `git smem propose --push` outlasts a squash or a rebase; drop the commit, or have an admin run `git smem repair`"
            }
            Self::Signer => {
                "an admin must add the key first (`git smem signer add`); drop the commit, or accept it with `git smem repair`"
            }
            Self::Role => {
                "only an admin may do this; drop the commit, or have an admin run `git smem repair`"
            }
            Self::Merge => "drop the merge and use `git smem merge`, or have an admin run `git smem repair`",
            Self::Proof => {
                "drop the commit and merge the proposal as it is, or have an admin run `git smem repair`"
            }
            Self::Removal => {
                "a removed key never counts again; drop the commit, or have an admin run `git smem repair`"
            }
            Self::Rollback => {
                "restore the branch by pushing that commit; if the rewind was meant, run `git smem sync --repin ROOT`"
            }
            Self::Current => {
                "bring it up to date: `git smem sync`, or `git smem propose NAME --push` for a proposal"
            }
            Self::Contested => {
                "ask an admin whom you trust which repair is the team's, and run `git smem sync --repin REPAIR`"
            }
            Self::Upgrade => "upgrade git-smem",
            _ => "drop the commit and decide again with `git smem`, or have an admin run `git smem repair`",
        }
    }

    pub(super) fn broken(self, cause: impl Into<String>) -> Fault {
        Fault::Broken(self, cause.into())
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Problem {
    pub commit: Oid,
    pub rule: Rule,
    pub cause: String,
    pub remedy: &'static str,
}

impl Problem {
    pub fn new(commit: Oid, rule: Rule, cause: String) -> Self {
        Self { commit, rule, cause: clip_middle(&cause, MAX_CAUSE).into_owned(), remedy: rule.remedy() }
    }

    pub fn error(&self, what: &str) -> anyhow::Error {
        smem_base::error::fail(
            format!("{what} does not verify: commit {}: {}", self.commit.short(), self.cause),
            self.remedy,
        )
    }
}

/// Fails if there is a problem. `what` names the history in the error.
pub(crate) fn refuse(problem: Option<Problem>, what: &str) -> anyhow::Result<()> {
    problem.map_or(Ok(()), |problem| Err(problem.error(what)))
}

/// Why a check stopped: the commit breaks a rule, or the repository could not be read.
pub(super) enum Fault {
    Broken(Rule, String),
    /// It brings in another commit that does.
    Elsewhere(Problem),
    Failed(anyhow::Error),
}

impl From<anyhow::Error> for Fault {
    fn from(error: anyhow::Error) -> Self {
        // A tree that git could not have written is the commit's fault. A missing object is not.
        let is_ours = error.is::<smem_git::MissingObject>() || error.is::<smem_base::error::Hinted>();
        if is_ours { Self::Failed(error) } else { Rule::Schema.broken(format!("{error:#}")) }
    }
}

impl Fault {
    /// The problem that a check found in a commit, if it found one.
    pub(crate) fn settle<T>(commit: Oid, checked: Result<T, Fault>) -> anyhow::Result<Result<T, Problem>> {
        match checked {
            Ok(value) => Ok(Ok(value)),
            Err(Self::Broken(rule, cause)) => Ok(Err(Problem::new(commit, rule, cause))),
            Err(Self::Elsewhere(problem)) => Ok(Err(problem)),
            Err(Self::Failed(error)) => Err(error),
        }
    }
}

pub(super) fn require(holds: bool, rule: Rule, cause: impl FnOnce() -> String) -> Result<(), Fault> {
    if holds { Ok(()) } else { Err(rule.broken(cause())) }
}
