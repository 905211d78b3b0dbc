//! What is left to do. The command line and the hub both count by this.

use std::collections::BTreeMap;

use super::next::Step;
use super::plan::{Plan, PlanStatus, TaskStatus};

pub struct OpenWork<'a> {
    /// Those that are neither finished nor archived.
    pub plans: Vec<&'a Plan>,
}

impl<'a> OpenWork<'a> {
    pub fn of(plans: impl IntoIterator<Item = &'a Plan>) -> Self {
        Self { plans: plans.into_iter().filter(|plan| !plan.is_closed()).collect() }
    }

    pub fn tasks(&self) -> impl Iterator<Item = Step<'a>> + use<'a> {
        self.plans.clone().into_iter().flat_map(|plan| plan.tasks.iter().map(move |task| Step { plan, task }))
    }

    /// How many of their tasks have each status.
    pub fn counts(&self) -> BTreeMap<TaskStatus, u32> {
        let mut counts = BTreeMap::new();
        self.tasks().for_each(|step| *counts.entry(step.task.status).or_default() += 1);
        counts
    }

    pub fn waiting(&self) -> impl Iterator<Item = Step<'a>> + use<'a> {
        self.tasks().filter(|step| step.task.status == TaskStatus::Wait)
    }

    pub fn blocked(&self) -> impl Iterator<Item = &'a Plan> {
        self.plans.iter().copied().filter(|plan| plan.status == PlanStatus::Blocked)
    }
}
