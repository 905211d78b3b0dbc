//! A repository's status.

use serde_json::{Value, json};
use smem_base::text::{count, shell_word};
use smem_ledger::team::Waiting;
use smem_ledger::verify::Problem;
use smem_ledger::{BRANCH, NOT_ACCEPTED, Status};

use crate::app::{NextCommand, RepoStatus, Standing};

fn command(next: &NextCommand) -> String {
    let words = match next {
        NextCommand::Verify => "verify",
        NextCommand::Repair => "repair --dry-run",
        NextCommand::VerifyRemote(remote) => &format!("verify {}/{BRANCH}", shell_word(remote)),
        NextCommand::Init => "init",
        NextCommand::Sync => "sync",
        NextCommand::Render => "render",
        NextCommand::Push(name) => &format!("propose {} --push", shell_word(name)),
        NextCommand::Merge(name) => &format!("merge {} --push", shell_word(name)),
        NextCommand::Read(name) => &format!("diff --proposal {}", shell_word(name)),
        NextCommand::Detect => "detect",
        NextCommand::Install => "install",
        NextCommand::Review => "review",
    };
    format!("git smem {words}")
}

pub fn waiting(one: &Waiting) -> String {
    match one {
        Waiting::BrokenRemote(Problem { commit, cause, remedy, .. }) => {
            format!("the remote's catalog does not verify (commit {}: {cause}); {remedy}", commit.short())
        }
        Waiting::Removal(name, people) => format!(
            "the proposal {name} removes a key or a role of {}, which still counts until it is merged",
            people.join(", ")
        ),
        Waiting::Include(name) => format!(
            "the included catalog {name} has not been fetched here, so agents lack its hints and guards"
        ),
        Waiting::Guard(held) => held.to_string(),
        Waiting::Update(name) => format!(
            "your proposal {name} is behind the catalog, and may conflict with it; run `git smem propose {} --push`",
            shell_word(name)
        ),
        Waiting::Push(name) => {
            format!("the proposal {name} is not pushed; run `git smem propose {} --push`", shell_word(name))
        }
        Waiting::Merge(name) => {
            format!("the proposal {name} has been answered; run `git smem merge {} --push`", shell_word(name))
        }
        Waiting::Read(name) => {
            format!(
                "the proposal {name} waits for review; run `git smem diff --proposal {}`",
                shell_word(name)
            )
        }
        Waiting::Review(name) => {
            format!("your proposal {name} waits for a teammate, or for its pull request to be merged")
        }
    }
}

/// What waits for a person.
fn attention(status: &RepoStatus) -> Vec<String> {
    let advice = status.effects.iter().filter_map(|effect| {
        Some(format!("{}: {} (`git smem measure`)", effect.name, effect.advice.as_ref()?))
    });
    let counts = [
        (status.suggestions, "suggestion", "from agents (`git smem suggest`)"),
        (status.hook_faults, "fault", "of agent hooks this week (`git smem doctor`)"),
        (status.unendorsed, "pattern", "without enough endorsements (`git smem list`, `git smem endorse`)"),
    ];
    let counts = counts.into_iter().filter(|(number, ..)| *number > 0);
    let unaccepted =
        (!status.is_accepted).then(|| format!("{NOT_ACCEPTED}; if you trust it, run `git smem init`"));
    let losing = (status.losing > 0).then(|| {
        format!(
            "`git smem render` would take {} away from the agents, for lack of endorsements; a guard is idle without them already",
            count(status.losing, "rule")
        )
    });
    unaccepted
        .into_iter()
        .chain(losing)
        .chain(status.waiting.iter().map(waiting))
        .chain(advice)
        .chain(counts.map(|(number, noun, rest)| format!("{} {rest}", count(number, noun))))
        .collect()
}

pub fn json(status: &RepoStatus) -> Value {
    let proposals: Vec<_> = status.proposals.iter().map(|open| &open.name).collect();
    let is_synced = status.remote.as_ref().is_none_or(|(_, standing)| *standing == Standing::Same);
    json!({
        "initialized": true, "root": status.root, "tip": status.tip, "verified": status.is_verified, "patterns": status.patterns,
        "proposals": proposals, "open_proposal": status.open_proposal, "rendered": status.is_rendered, "synced": is_synced,
        "accepted": status.is_accepted, "totals": status.totals, "attention": attention(status), "next": command(&status.next),
    })
}

/// Each line's label and text.
pub fn fields(status: &RepoStatus) -> Vec<(&'static str, String)> {
    let (verified, keys) = (
        if status.is_verified { "verified" } else { "NOT verified" },
        count(status.signing_keys, "signing key"),
    );
    let counts: Vec<_> =
        status.patterns.iter().map(|(status, number)| format!("{number} {status}")).collect();
    let agents = match status.patterns.get(&Status::Approved).unwrap_or(&0) - status.unendorsed {
        _ if !status.is_rendered => "do not have the latest rules".to_owned(),
        0 => "have no rules yet".to_owned(),
        ready if status.delivered < ready => {
            format!(
                "read {} of the {}; `git smem render` says why",
                status.delivered,
                count(ready, "approved rule")
            )
        }
        _ => "have the approved rules".to_owned(),
    };
    let mut fields = vec![
        ("Catalog", format!("{BRANCH} at {}, {verified}, {keys}", status.tip.short())),
        ("Patterns", if counts.is_empty() { "none yet".to_owned() } else { counts.join(", ") }),
        ("Agents", agents),
    ];
    if status.totals != Default::default() {
        fields.insert(0, ("Effect", status.totals.to_string()));
    }
    if let Some((remote, standing)) = &status.remote {
        let standing = match standing {
            _ if matches!(status.waiting.first(), Some(Waiting::BrokenRemote(_))) => {
                "has a catalog that does NOT verify"
            }
            Standing::Same => "had the same when last asked",
            Standing::Diverged => "has decisions that you lack, and lacks some of yours",
            Standing::Behind => "has decisions that you lack",
            Standing::Ahead => "lacks some of your decisions",
            Standing::Unshared => "does not have the catalog yet",
        };
        fields.push(("Remote", format!("{remote} {standing}")));
    }
    let named: Vec<_> = status
        .proposals
        .iter()
        .map(|open| format!("{}{}", open.name, if open.pushed { "" } else { " (not pushed)" }))
        .collect();
    let open = status.open_proposal.as_ref().map(|name| format!(" (your decisions go to {name})"));
    let proposals = named.join(", ") + &open.unwrap_or_default();
    fields.extend((!proposals.is_empty()).then(|| ("Proposals", proposals.trim().to_owned())));
    fields.extend(attention(status).into_iter().map(|line| ("Attention", line)));
    let then = match &status.next {
        NextCommand::Read(name) => {
            format!(", then `git smem endorse {0}` or `git smem merge {0}`", shell_word(name))
        }
        NextCommand::Render if status.losing > 0 => {
            ", but first have teammates endorse the rules that are to stay".to_owned()
        }
        _ => String::new(),
    };
    fields.push(("Next", command(&status.next) + &then));
    fields
}
