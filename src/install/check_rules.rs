//! What `doctor` asks about the rules: are the files right, and does each agent load them?

use anyhow::Result;
use smem_agents::Adapted as _;
use smem_base::Agent;
use smem_base::environment::Environment;
use smem_base::error::fail;
use smem_base::files::TextFile;
use smem_base::text::{count, file_name};
use smem_deliver::Plan;
use smem_ledger::Ledger;

use super::health::{Found, fine, off};

/// Whether the instruction files are what the catalog gives, and reach teammates.
pub fn files(ledger: &Ledger, plan: Result<Plan>) -> Found {
    let problems = smem_deliver::check(ledger, &Default::default())?.problems;
    match problems.iter().find(|problem| problem.is_error()).or(problems.first()) {
        Some(problem) if problem.is_error() => return Err(fail(problem.to_string(), &problem.hint)),
        Some(problem) => return off(problem.to_string(), &problem.hint),
        None => {}
    }
    let plan = plan?;
    match plan.ignored(ledger.repo) {
        Some(obstacle) => off(obstacle.effect, obstacle.fix),
        None => fine(format!("agents get {}", count(plan.patterns.len(), "rule"))),
    }
}

/// The text of a person's own settings that bear on an agent's instruction files.
fn personal_settings(agent: Agent, environment: &Environment) -> Result<Option<String>> {
    let Some(switches) = &agent.instructions().switches else { return Ok(None) };
    let folder = agent.adapter().folder(&environment.home()?, environment);
    Ok(Some(TextFile::read_lossy(&folder.join(file_name(switches.file)))?.text))
}

fn arrival(plan: &Plan, agent: Agent, environment: &Environment) -> Found {
    let arrival = plan.arrival(agent, personal_settings(agent, environment)?.as_deref());
    match arrival.obstacle {
        // Rules that are merely not rendered yet, or not meant for this agent, are no fault.
        Some(obstacle)
            if arrival.loaded < arrival.wanted && plan.is_current() && plan.targets.contains_key(&agent) =>
        {
            Err(fail(obstacle.effect, obstacle.fix))
        }
        Some(obstacle) => off(obstacle.effect, obstacle.fix),
        None if arrival.wanted == 0 => fine("no rule is for it"),
        None => fine(format!(
            "loads {} from {}",
            count(arrival.loaded, "rule"),
            Vec::from_iter(arrival.files).join(", ")
        )),
    }
}

/// Whether the rules arrive, for each target and each agent of `in_use`. Without rules there is nothing to say.
pub fn agents(plan: &Plan, in_use: &[Agent], environment: &Environment) -> Vec<(Agent, Found)> {
    let has_rules = !plan.patterns.is_empty() || !plan.left_out.is_empty();
    let asked =
        Agent::ALL.iter().filter(|it| has_rules && (in_use.contains(it) || plan.targets.contains_key(it)));
    asked.map(|agent| (*agent, arrival(plan, *agent, environment))).collect()
}
