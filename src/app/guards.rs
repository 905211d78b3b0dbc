//! A guard that a person or an agent has written, before anybody signs it.

use std::path::Path;

use anyhow::Result;
use smem_base::environment::Environment;
use smem_deliver::Live;
use smem_guard::{Guard, Written};
use smem_lessons::curate::backtest;
use smem_lessons::curate::suggestions::{self, Suggestion};
use smem_memory::Workspace;
use smem_shell::Disk as _;

use super::Finder;

pub struct SuggestedGuard {
    pub key: String,
    /// With its back-test.
    pub guard: Guard,
    pub notes: Vec<String>,
}

/// Refuses a guard that could never act in the repository around a folder, and gives what its signer should know.
pub fn vetted(guard: &Guard, folder: &Path, environment: &Environment) -> Result<Vec<String>> {
    let world = Live::at(folder, environment);
    world.checkout(folder).map_or(Ok(Vec::new()), |checkout| guard.vet(&world, &checkout))
}

/// Checks a guard, tries it on past sessions, and leaves it for a person to review.
pub fn suggest_guard(
    workspace: &Workspace,
    title: String,
    resolution: Option<String>,
    written: &Written,
) -> Result<SuggestedGuard> {
    let new = Suggestion::of_guard(title, resolution, written)?;
    let guard = new.guard.clone().expect("it was made of a guard");
    let notes = vetted(&guard, workspace.top(), &workspace.environment)?;
    let guard = backtest::tested(Finder::of_workspace(workspace)?.past(), guard, &[])?;
    Ok(SuggestedGuard { key: suggestions::add(&workspace.notebook()?.folder, new)?, guard, notes })
}
