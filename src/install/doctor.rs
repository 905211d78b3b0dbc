//! Checking each thing that must be right for git-smem to work by itself.

use anyhow::Result;
use serde::Serialize;

use super::agents::{self, Setup};
use super::{git_hooks, hook_log};
use crate::agents::Agent;
use crate::base::environment::Environment;
use crate::base::error::{Hinted, fail};
use crate::base::text::count;
use crate::base::time::date;
use crate::catalog::{Ledger, Role, require_role, require_signer};
use crate::git::Repo;
use crate::hub::{Effort, Model, Remote};

named_enum! {
    /// How a check came out.
    pub enum Health {
        Ok = "ok",
        /// Something optional is not set up.
        Off = "off",
        Fault = "fault",
    }
}

#[derive(Serialize)]
pub struct Check {
    pub name: String,
    pub health: Health,
    pub detail: String,
    pub fix: Option<String>,
}

/// What was found, and for something that is off, how to switch it on.
type Found = Result<(String, Option<String>)>;

fn fine(detail: impl Into<String>) -> Found {
    Ok((detail.into(), None))
}

fn off(detail: impl Into<String>, fix: impl Into<String>) -> Found {
    Ok((detail.into(), Some(fix.into())))
}

fn check(name: impl ToString, found: Found) -> Check {
    let (health, detail, fix) = match found {
        Ok((detail, fix)) => (if fix.is_some() { Health::Off } else { Health::Ok }, detail, fix),
        Err(error) => (
            Health::Fault,
            format!("{error:#}"),
            error.downcast_ref::<Hinted>().map(|hinted| hinted.hint.clone()),
        ),
    };
    Check { name: name.to_string(), health, detail, fix }
}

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
        None => Err(fail(
            format!("your key {} is not one of the catalog's", key.fingerprint),
            "run `git smem sync`; then choose a listed one with `git smem init --key PATH`, or send an admin one that was never removed",
        )),
    }
}

fn trust(ledger: &Ledger) -> Found {
    let verified = format!("the catalog verifies at {}", ledger.verified()?.commit.short());
    if crate::catalog::init::has_moved(ledger.repo) {
        off(
            format!("{verified}, but plain git looks for its signers where the repository used to be"),
            "run `git smem init`",
        )
    } else if ledger.is_behind()? {
        off(format!("{verified}, and the remote has more"), "run `git smem sync`")
    } else {
        fine(verified)
    }
}

fn rules(ledger: &Ledger) -> Found {
    let findings = crate::distribute::check(ledger, &Default::default())?;
    match findings.iter().find(|finding| finding.is_error()).or(findings.first()) {
        Some(finding) if finding.is_error() => Err(fail(finding.to_string(), &finding.hint)),
        Some(finding) => off(finding.to_string(), &finding.hint),
        None => fine(format!(
            "agents get {}",
            count(crate::distribute::plan(&ledger.readable()?.0)?.patterns.len(), "rule")
        )),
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
    let captured = health.last_captured.map_or("no session is captured".to_owned(), |time| {
        format!("the last captured session is of {}", date(time))
    });
    if !health.is_installed {
        return off(format!("not set up; {captured}"), format!("run `git smem install --agent {agent}`"));
    }
    let missed =
        || crate::distribute::plan(&Ledger::find(repo?).ok()??.readable().ok()?.0).ok()?.misses(agent);
    let obstacles = health.obstacles.into_iter().map(|obstacle| (obstacle.effect, obstacle.fix));
    let (effects, fixes): (Vec<_>, Vec<_>) = missed().into_iter().chain(obstacles).unzip();
    if effects.is_empty() {
        fine(format!("set up; {captured}"))
    } else {
        off(format!("set up, but {}", effects.join("; and ")), fixes.join("; and "))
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

pub fn checks(repo: Option<&Repo>, environment: &Environment) -> Vec<Check> {
    let on_path = agents::try_program(environment).and_then(|()| fine("git-smem is on the path, and starts"));
    let mut checks = vec![check("program", on_path)];
    if let Some(repo) = repo {
        checks.push(check("identity", repo.identity().and_then(|who| fine(who.to_string()))));
        match Ledger::find(repo) {
            Ok(Some(ledger)) => checks.extend([
                check("signing", signing(&ledger)),
                check("trust", trust(&ledger)),
                check("rules", rules(&ledger)),
            ]),
            none => checks
                .push(check("trust", none.and_then(|_| off("there is no catalog", "run `git smem init`")))),
        }
        checks.push(check(
            "git hooks",
            if git_hooks::is_installed(repo) {
                fine("installed")
            } else {
                off("not installed", "run `git smem install --git-hooks`")
            },
        ));
        checks.push(check("hub", hub(repo, environment)));
    }
    checks.extend(
        Setup::found(environment).into_iter().map(|found| check(found, agent(found, repo, environment))),
    );
    checks.push(check("agent hooks", hook_faults(environment)));
    checks
}
