//! A person's own rules, in the words that their agents read. They go into no file of a repository.

use anyhow::Result;
use smem_base::Agent;
use smem_base::environment::Environment;
use smem_base::text::{count, token_estimate};
use smem_git::Repo;
use smem_ledger::{Ledger, Pattern, personal};

use super::routing::is_for;
use super::select::select_where;
use super::wording::own_text;

const HEADING: &str = "## The user's own rules\n\n\
    The user signed these with git smem. Where one contradicts this project's rules, follow the project's.\n\n";

/// Where an agent is at work.
#[derive(Clone, Copy)]
pub struct Workplace<'a> {
    pub repo: &'a Repo,
    /// The team's rules, which the agent has read already.
    pub rules: &'a [Pattern],
}

pub struct PersonalRules {
    /// It is empty if there is no rule to give.
    pub text: String,
    /// The names of those for which the budget has no room.
    pub left_out: Vec<String>,
}

/// With no `place`, the text is for all repositories, and a rule says which ones it is limited to.
pub fn personal_rules(
    environment: &Environment,
    agent: Agent,
    place: Option<Workplace>,
) -> Result<PersonalRules> {
    let mut rules = PersonalRules { text: String::new(), left_out: Vec::new() };
    let Some(repo) = personal::repository(environment)? else { return Ok(rules) };
    let Some(ledger) = Ledger::find(&repo)?.map(Ledger::offline) else { return Ok(rules) };
    let catalog = ledger.readable()?.0;
    let policy = &catalog.policy().render;
    let is_here = |pattern: &Pattern| {
        place.is_none_or(|Workplace { repo, rules }| {
            pattern.scope.takes_in(repo) && rules.iter().all(|teams| teams.resolutions != pattern.resolutions)
        })
    };
    for mut pattern in select_where(&catalog, is_here)?.0 {
        if !is_for(&pattern, agent) || policy.is_hint_only(&pattern) {
            continue;
        }
        let repos = pattern.scope.repos.iter().filter(|_| place.is_none());
        let named: Vec<_> = repos.map(|name| format!("the repository {name}")).collect();
        pattern.scope.domains.extend(named);
        let item = own_text(&pattern, agent, false);
        if token_estimate(&format!("{HEADING}{}{item}", rules.text)) <= policy.budget_of(agent) {
            rules.text += &item;
        } else {
            rules.left_out.push(pattern.name);
        }
    }
    if !rules.text.is_empty() {
        rules.text.insert_str(0, HEADING);
        if !rules.left_out.is_empty() {
            let more = count(rules.left_out.len(), "more rule");
            rules.text += &format!("\n`git smem list --personal` has {more}.\n");
        }
    }
    Ok(rules)
}
