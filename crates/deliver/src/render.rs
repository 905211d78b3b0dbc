//! Working out what the instruction files should hold, and writing them.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use serde::Serialize;
use smem_agents::Adapted as _;
use smem_agents::instructions::AGENTS_MD;
use smem_base::Agent;
use smem_base::error::fail;
use smem_git::Oid;
use smem_ledger::{Pattern, Render, Snapshot};

use super::block;
use super::file::{Content, FilePlan};
use super::layout::{Agents, Layout};
use super::routing::{Reach, route};
use super::select::{LeftOut, select};
use super::tree::Tree;
use super::wording::{HEADING, import_line, pointer};

#[derive(Serialize)]
pub struct Share {
    pub rules: usize,
    pub tokens: usize,
    pub budget: usize,
}

#[derive(Serialize)]
pub struct Plan {
    pub catalog: Oid,
    /// The ids of the patterns that any agent gets.
    pub patterns: Vec<String>,
    /// The most that any agent loads.
    pub tokens: usize,
    pub targets: BTreeMap<Agent, Share>,
    pub left_out: Vec<LeftOut>,
    pub files: Vec<FilePlan>,
    /// The same patterns, each with the targets that get it.
    #[serde(skip)]
    pub(super) rules: Vec<(Pattern, Agents)>,
    #[serde(skip)]
    pub(super) cut_off: Agents,
    #[serde(skip)]
    pub(super) layout: Layout,
    #[serde(skip)]
    pub(super) tree: Tree,
}

/// The policy's targets; or else Codex, for AGENTS.md, and each agent that the repository or the evidence shows.
fn targets(policy: &Render, tree: &Tree, patterns: &[Pattern]) -> Agents {
    let is_shown = |agent: &Agent| agent.instructions().signs.iter().any(|name| tree.has(name));
    let named = patterns.iter().flat_map(|pattern| {
        pattern.evidence().flavors().into_iter().chain(pattern.scope.flavors.iter().map(String::as_str))
    });
    match &policy.targets[..] {
        [] => {
            let shown = Agent::ALL.iter().copied().filter(is_shown);
            shown.chain(named.filter_map(|name| name.parse().ok())).chain([Agent::Codex]).collect()
        }
        listed => listed.iter().copied().collect(),
    }
}

/// Plans every file before any is written, so that one damaged block changes nothing.
pub fn plan(catalog: &Snapshot) -> Result<Plan> {
    plan_in(Tree::of(catalog.repo)?, catalog)
}

pub(super) fn plan_in(tree: Tree, catalog: &Snapshot) -> Result<Plan> {
    let (patterns, left_out) = select(catalog)?;
    let mut commits = vec![catalog.commit];
    for (name, commit) in catalog.policy().include.keys().zip(catalog.included_commits()?) {
        commits.push(commit.ok_or_else(|| {
            fail(format!("the included catalog {name} has not been fetched"), "run `git smem sync`")
        })?);
    }
    let mut plan = plan_for(tree, patterns, &catalog.policy().render, &commits)?;
    plan.left_out.splice(..0, left_out);
    Ok(plan)
}

pub(super) fn plan_for(
    tree: Tree,
    mut patterns: Vec<Pattern>,
    policy: &Render,
    commits: &[Oid],
) -> Result<Plan> {
    let layout = Layout::new(&tree, targets(policy, &tree, &patterns));
    let leave_out =
        |pattern: &Pattern, reason: &str| LeftOut { id: pattern.id.to_string(), reason: reason.to_owned() };
    let hints_only = patterns.extract_if(.., |pattern| policy.is_hint_only(pattern));
    let mut left_out: Vec<_> = hints_only.map(|it| leave_out(&it, "policy makes it a hint only")).collect();

    let hidden: std::collections::BTreeSet<_> = layout.hidden.iter().map(|(_, name)| pointer(name)).collect();
    let pointers: String = hidden.into_iter().collect();
    let routes = route(&layout, &patterns, policy, &block::wrap(&format!("{pointers}{HEADING}"), commits));
    let files = plan_files(&tree, &contents(&layout, routes.files, &pointers), commits)?;

    let mut rules = Vec::new();
    for (pattern, Reach { reached, missed }) in patterns.into_iter().zip(routes.reach) {
        let names = missed.iter().map(|agent| agent.name()).collect::<Vec<_>>().join(", ");
        if !missed.is_empty() {
            left_out.push(leave_out(
                &pattern,
                &format!("there is no room for it with {names}; hints still give it"),
            ));
        } else if reached.is_empty() {
            left_out.push(leave_out(&pattern, "it is for agents that are no target"));
        }
        rules.extend((!reached.is_empty()).then_some((pattern, reached)));
    }
    let share = |agent: &Agent| Share {
        rules: rules.iter().filter(|(_, reached)| reached.contains(agent)).count(),
        tokens: *routes.tokens.get(agent).unwrap_or(&0),
        budget: policy.budget_of(*agent),
    };
    Ok(Plan {
        catalog: commits[0],
        patterns: rules.iter().map(|(pattern, _)| pattern.id.to_string()).collect(),
        tokens: routes.tokens.values().copied().max().unwrap_or(0),
        targets: layout.targets.iter().map(|agent| (*agent, share(agent))).collect(),
        left_out,
        files,
        rules,
        cut_off: routes.cut_off,
        layout,
        tree,
    })
}

/// What each file gets, given its rules: the heading, and the lines that lead to other files.
fn contents(
    layout: &Layout,
    mut files: BTreeMap<String, Content>,
    pointers: &str,
) -> BTreeMap<String, Content> {
    files.values_mut().for_each(|content| content.body.insert_str(0, HEADING));
    let Some(shared) = files.get(AGENTS_MD).map(|content| content.body.clone()) else { return files };
    for importer in &layout.importers {
        let import = import_line(&importer.path);
        let body = match files.get(&importer.path).map(|content| &content.body) {
            Some(own) if importer.is_required => format!("{import}\n{own}"),
            None if importer.is_required => import,
            // An import is shorter than a copy.
            Some(own) if *own == shared => import,
            _ => continue,
        };
        files.entry(importer.path.clone()).or_default().body = body;
    }
    files.entry(AGENTS_MD.to_owned()).or_default().body.insert_str(0, pointers);
    files
}

/// A plan for each file that gets a block or has one.
fn plan_files(tree: &Tree, contents: &BTreeMap<String, Content>, commits: &[Oid]) -> Result<Vec<FilePlan>> {
    let wanted = contents.keys().map(|name| tree.open(name)).collect::<Result<Vec<_>>>()?;
    let marked = tree.instruction_files().into_iter().filter(|file| !matches!(file.block, Ok(None)));
    // Of two names for one file, the one that has content counts.
    let mut seen = HashSet::new();
    let mut files = Vec::new();
    for file in wanted.into_iter().chain(marked).filter(|file| seen.insert(file.real.clone())) {
        let content = contents.get(&file.name);
        files.push(file.plan(content, commits)?);
    }
    files.sort_by_key(|file| (file.path != AGENTS_MD, file.path.clone()));
    Ok(files)
}

impl Plan {
    /// Whether the files already hold these rules, whichever catalog commit they name.
    pub fn is_current(&self) -> bool {
        self.files.iter().all(|file| file.means_the_same)
    }

    pub fn write(&self) -> Result<()> {
        self.files.iter().try_for_each(|file| self.tree.write(file))
    }

    /// The working tree as it is once the plan is written.
    pub(super) fn written(&self) -> Tree {
        self.tree
            .with(self.files.iter().map(|file| (file.before.real.clone(), file.new.clone().into_bytes())))
    }
}
