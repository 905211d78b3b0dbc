//! The state of one workspace for an agent: its plans as they are on disk, and the decisions that wait.

use std::collections::BTreeMap;

use smem_hub::{Effort, Model};
use smem_memory::Workspace;
use smem_plans::{OpenWork, PlanSet, Step, next_steps};

pub struct State {
    pub plan_set: PlanSet,
    /// The most that each list holds.
    limit: usize,
    /// How many patterns have each status.
    pub patterns: BTreeMap<String, u32>,
    /// Their titles.
    pub pending_decisions: Vec<String>,
}

pub fn state(workspace: &Workspace, limit: Option<usize>) -> State {
    let mut state = State::of_plans(workspace, limit.unwrap_or(10));
    let read = |repo| Model::with(repo, Effort::Quick, |model| model.overview()).ok();
    let repo = workspace.repo().filter(|_| workspace.awaits_acceptance().is_ok_and(|awaits| !awaits));
    if let Some(summary) = repo.and_then(read).map(|overview| overview.summary) {
        let pending = summary.pending_decisions.into_iter().take(state.limit);
        (state.patterns, state.pending_decisions) =
            (summary.patterns, pending.map(|one| one.title).collect());
    }
    state
}

impl State {
    /// Without what the catalog adds.
    pub(super) fn of_plans(workspace: &Workspace, limit: usize) -> Self {
        Self {
            plan_set: PlanSet::in_worktree(&workspace.tree),
            limit,
            patterns: BTreeMap::new(),
            pending_decisions: Vec::new(),
        }
    }

    pub fn open(&self) -> OpenWork<'_> {
        OpenWork::of(self.plan_set.plans())
    }

    pub fn next_steps(&self) -> Vec<Step<'_>> {
        next_steps(&self.plan_set.plans()).into_iter().take(self.limit).collect()
    }

    pub fn waiting(&self) -> Vec<Step<'_>> {
        self.open().waiting().take(self.limit).collect()
    }
}
