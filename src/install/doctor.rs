//! Checking each thing that must be right for git-smem to work by itself.

use super::agents::{self, Setup};
pub use super::health::{Check, Health};
use super::health::{Found, check, fine, off};
use super::{check_git_hooks, check_rules, hook_log};
use smem_base::Agent;
use smem_base::environment::Environment;
use smem_base::error::{Hinted, fail};
use smem_base::text::count;
use smem_base::time::date;
use smem_git::Repo;
use smem_hub::{Effort, Model, Remote};
use smem_ledger::{
    Acceptance, Ledger, NOT_ACCEPTED, Role, other_machine, personal, require_role, require_signer,
};
use smem_sessions::{Places, Store, set_aside};

fn signing(ledger: &Ledger) -> Found {
    let trust = ledger.readable()?.0.trust;
    if let Err(error) = require_role(&trust, &ledger.repo.identity()?, Role::Reviewer) {
        let Hinted { cause, hint, .. } = error.downcast()?;
        return off(format!("{cause}, and can only read and render"), hint);
    }
    let signer = require_signer(ledger.repo)?;
    let key = ledger.repo.public_key(&signer)?;
    match trust.holder(&key.fingerprint) {
        Some(_) => fine(format!("with {}", key.fingerprint)),
        None if trust.policy.role(&signer.identity.email) == Some(Role::Admin) => Err(fail(
            format!("your key {} is not one of the catalog's", key.fingerprint),
            other_machine(&signer.identity.email, None),
        )),
        None => Err(fail(
            format!("your key {} is not one of the catalog's", key.fingerprint),
            "run `git smem sync`; then choose a listed one with `git smem init --key PATH`, or send an admin one that was never removed",
        )),
    }
}

fn trust(ledger: &Ledger) -> Found {
    let verified = format!("the catalog verifies at {}", ledger.verified()?.commit.short());
    if smem_ledger::init::has_moved(ledger.repo) {
        off(
            format!("{verified}, but plain git looks for its signers where the repository used to be"),
            "run `git smem init`",
        )
    } else if let Some(problem) = ledger.remote_problem()? {
        Err(problem.error("the remote's catalog"))
    } else if ledger.is_behind()? {
        off(format!("{verified}, and the remote has more"), "run `git smem sync`")
    } else {
        fine(verified)
    }
}

fn acceptance(ledger: &Ledger, environment: &Environment) -> Found {
    if Acceptance::of(environment).covers_clone(ledger) {
        fine("you have accepted the catalog, so its guards and hints may act")
    } else {
        off(NOT_ACCEPTED, "if you trust it, run `git smem init`")
    }
}

fn hub(repo: &Repo, environment: &Environment) -> Found {
    let Some(remote) = Remote::configured(repo, environment)? else { return fine("none is set") };
    let queue = Model::open(repo, Effort::Trial)?.queue(&remote)?;
    remote.ping().map_err(|why| {
        fail(
            format!("{}: {why}", remote.url),
            "start it, or mend the setting smem.hubUrl; decisions wait meanwhile",
        )
    })?;
    match queue.refused.first() {
        Some(refusal) => Err(fail(
            format!("it refused {refusal}"),
            "mend the cause, then run `git smem hub sync --resend`",
        )),
        None if queue.queued.is_empty() => fine(format!("{} answers, and nothing is queued", remote.url)),
        None => off(format!("{} answers, and records are queued", remote.url), "run `git smem hub sync`"),
    }
}

fn agent(agent: Agent, repo: Option<&Repo>, environment: &Environment) -> Found {
    let health = agents::health(agent, environment, repo.and_then(Repo::workdir))?;
    let mut captured = health.last_captured.map_or("no session is captured".to_owned(), |time| {
        format!("the last captured session is of {}", date(time))
    });
    let unread = if agent == Agent::Cursor { Places::of_user(environment)?.unread() } else { 0 };
    if unread > 0 {
        captured +=
            &format!("; {} that it keeps only in its databases cannot be read", count(unread, "session"));
    }
    if !health.is_installed {
        return off(format!("not set up; {captured}"), format!("run `git smem install --agent {agent}`"));
    }
    let obstacles = health.obstacles.into_iter().map(|obstacle| (obstacle.effect, obstacle.fix));
    let (effects, fixes): (Vec<_>, Vec<_>) = obstacles.unzip();
    let how = if health.has_plugin { "set up as a plugin" } else { "set up" };
    if effects.is_empty() {
        fine(format!("{how}; {captured}"))
    } else {
        off(format!("{how}, but {}", effects.join("; and ")), fixes.join("; and "))
    }
}

fn personal_catalog(repo: &Repo, environment: &Environment) -> Found {
    let ledger = Ledger::find(repo)?.map(Ledger::offline);
    let Some(ledger) = ledger else { return off("it has no catalog yet", "run `git smem init --personal`") };
    let rules = count(ledger.verified()?.in_force()?.len(), "rule");
    let mut left_out = std::collections::BTreeSet::new();
    for agent in Setup::found(environment) {
        left_out.extend(smem_deliver::personal_rules(environment, agent, None)?.left_out);
    }
    match left_out.first() {
        Some(first) => off(
            format!(
                "it has {rules}, and a session may have no room for {}, such as {first:?}",
                left_out.len()
            ),
            "limit some to their repositories, or allow more tokens with `git smem policy --personal set budget NUMBER`",
        ),
        None if signing(&ledger).is_err() => off(
            format!("it has {rules}, which act, but this machine has no key to change them"),
            "run `git smem init --personal`, which names the next step",
        ),
        None if ledger.has_unpublished()? => off(
            format!("it has {rules}, and its remote lacks some decisions"),
            "run `git smem sync --personal`",
        ),
        None => fine(format!("it verifies, and has {rules}")),
    }
}

fn hook_faults(environment: &Environment) -> Found {
    let recent = hook_log::recent_faults(environment);
    let log = hook_log::faults_file(environment)?;
    recent.last().map_or(fine("no fault this week"), |last| {
        Err(fail(
            format!("{} this week; the last was {last}", count(recent.len(), "fault")),
            format!("mend the cause, then delete {}", log.display()),
        ))
    })
}

fn store(environment: &Environment) -> Found {
    let smem_home = environment.smem_home()?;
    let Some(store) = Store::if_present(&smem_home)? else { return fine("no session is captured yet") };
    let transcripts = count(store.check()?, "transcript");
    match set_aside(&smem_home).last() {
        None => fine(format!("it holds {transcripts}, and is sound")),
        Some(copy) => off(
            format!("it was damaged, and now holds the {transcripts} that could still be read"),
            format!("delete the damaged copy {} when you no longer want it", copy.display()),
        ),
    }
}

pub fn checks(repo: Option<&Repo>, environment: &Environment) -> Vec<Check> {
    let program = agents::try_program(environment).and_then(|()| fine("git-smem is on the path, and starts"));
    let starts = program.is_ok();
    let mut checks = vec![check("program", program)];
    if let Some(repo) = repo {
        checks.push(check("identity", repo.identity().and_then(|who| fine(who.to_string()))));
        match Ledger::find(repo) {
            Ok(Some(ledger)) => {
                checks.extend([check("signing", signing(&ledger)), check("trust", trust(&ledger))]);
                checks.push(check("consent", acceptance(&ledger, environment)));
                let plan = ledger.readable().and_then(|(catalog, _)| smem_deliver::plan(&catalog));
                let arrivals = plan
                    .as_ref()
                    .map(|plan| check_rules::agents(plan, &Setup::found(environment), environment))
                    .unwrap_or_default();
                checks.push(check("rules", check_rules::files(&ledger, plan)));
                checks.extend(
                    arrivals.into_iter().map(|(agent, found)| check(format!("{agent} rules"), found)),
                );
            }
            none => checks
                .push(check("trust", none.and_then(|_| off("there is no catalog", "run `git smem init`")))),
        }
        checks.push(check("git hooks", check_git_hooks::run(repo, starts)));
        checks.push(check("hub", hub(repo, environment)));
    }
    if let Some(own) = personal::repository(environment).transpose() {
        checks.push(check("personal", own.and_then(|repo| personal_catalog(&repo, environment))));
    }
    checks.extend(
        Setup::found(environment).into_iter().map(|found| check(found, agent(found, repo, environment))),
    );
    checks.push(check("store", store(environment)));
    checks.push(check("agent hooks", hook_faults(environment)));
    checks
}
