//! A catalog's rules in the form that a hook can search without opening the repository.
//!
//! Each rule is one line, which opens with its keys. So the usual call reads one small file, and parses none of it.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use smem_base::Agent;
use smem_base::environment::Environment;
use smem_base::text::one_line;
use smem_git::{Oid, Repo};
use smem_guard::{Cue, Guard, Rule};
use smem_ledger::{Acceptance, Ledger, Pattern, Scope, personal};
use smem_shell::Checkout;

use super::cache::cached;
use super::routing::is_for;
use super::select::{guarded, select, select_where};
use super::wording::own_text;

/// Ends each key. No key holds it, since they are printable.
const KEY_END: char = '\x1f';

#[derive(Serialize, Deserialize)]
struct Entry {
    rule: Rule,
    /// Each wording of its fix, with the agents that get it.
    fixes: Vec<(String, Vec<Agent>)>,
    /// The repositories that it is limited to.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    repos: Vec<String>,
}

fn line(pattern: &Pattern, guard: Guard, fix: impl Fn(Agent) -> String) -> String {
    let mut fixes: Vec<(String, Vec<Agent>)> = Vec::new();
    for agent in Agent::ALL.iter().copied().filter(|agent| is_for(pattern, *agent)) {
        let own = fix(agent);
        match fixes.iter_mut().find(|(text, _)| *text == own) {
            Some((_, agents)) => agents.push(agent),
            None => fixes.push((own, vec![agent])),
        }
    }
    let rule = Rule {
        id: pattern.id.to_string(),
        name: pattern.name.clone(),
        fix: String::new(),
        guard,
        scope: pattern.scope.paths.clone(),
        is_personal: false,
    };
    let keys: String = rule.keys().iter().map(|key| format!("{key}{KEY_END}")).collect();
    let entry = Entry { rule, fixes, repos: pattern.scope.repos.clone() };
    format!("{keys}\t{}\n", serde_json::to_string(&entry).expect("a rule is plain data"))
}

fn of_guard(pattern: &Pattern) -> Option<String> {
    let guard = pattern.guard()?.untested();
    let fix = match guard.withholds_fix {
        true => format!("In past sessions, {} has always failed here.", guard.calls_in_words()),
        false => Vec::from_iter(pattern.resolutions.iter().map(|resolution| one_line(&resolution.summary)))
            .join(" "),
    };
    Some(line(pattern, guard, |_| fix.clone()))
}

fn of_match(pattern: &Pattern) -> Option<String> {
    Some(line(pattern, pattern.matcher.reminder()?, |agent| {
        own_text(pattern, agent, false).trim_end().to_owned()
    }))
}

/// The table's first line.
#[derive(Serialize, Deserialize)]
struct Origin {
    root: Option<Oid>,
    was_initialized: bool,
}

fn make(ledger: &Ledger) -> Result<String> {
    let catalog = ledger.readable()?.0;
    let state = ledger.state();
    let origin =
        serde_json::to_string(&Origin { root: state.root, was_initialized: state.was_initialized() })?;
    let patterns = select(&catalog)?.0;
    Ok(format!("{origin}\n{}", lines(&guarded(&catalog, &patterns)?, &patterns)))
}

fn make_personal(ledger: &Ledger) -> Result<String> {
    let patterns = select_where(&ledger.readable()?.0, |_| true)?.0;
    Ok(lines(&patterns, &patterns))
}

fn lines(guarded: &[Pattern], patterns: &[Pattern]) -> String {
    guarded.iter().filter_map(of_guard).chain(patterns.iter().filter_map(of_match)).collect()
}

pub(super) struct Table(String);

impl Table {
    /// A repository's, if the person has accepted its catalog. They do so by running a hook whose line has `named`
    /// that very root.
    pub fn of(checkout: &Checkout, acceptance: &Acceptance, named: Option<Oid>) -> Result<Option<Self>> {
        let mut text = cached(&checkout.git_dir, || Repo::discover(&checkout.top), make)?;
        let Some(end) = text.find('\n') else { return Ok(None) };
        let Origin { root, was_initialized } = serde_json::from_str(text.drain(..=end).as_str())?;
        let is_accepted =
            root.is_some_and(|root| acceptance.covers(root, was_initialized || named == Some(root)));
        Ok(is_accepted.then_some(Self(text)))
    }

    /// The person's own, if they have any rule.
    pub fn personal(environment: &Environment) -> Result<Option<Self>> {
        let git_dir = personal::git_dir(environment)?;
        let text = cached(&git_dir, || personal::repository(environment), make_personal)?;
        Ok((!text.is_empty()).then_some(Self(text)))
    }

    /// The rules that could concern a call: the guards, and then the reminders, each with the most valuable first.
    /// With no agent, those of any count. Each comes with the repositories that it is limited to.
    pub fn rules(&self, agent: Option<Agent>, cue: &Cue) -> impl Iterator<Item = (Rule, Scope)> {
        let near = move |line: &str| {
            let (keys, json) = line.split_once('\t')?;
            keys.split_terminator(KEY_END).find(|key| cue.fits(key))?;
            let Entry { rule, fixes, repos } = serde_json::from_str(json).ok()?;
            let (fix, _) =
                fixes.into_iter().find(|(_, agents)| agent.is_none_or(|agent| agents.contains(&agent)))?;
            Some((Rule { fix, ..rule }, Scope { repos, ..Scope::default() }))
        };
        self.0.lines().filter_map(near)
    }
}
