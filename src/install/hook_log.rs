//! What agents' hooks leave for `doctor`, since a hook may neither fail nor speak.

use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::Result;
use smem_base::Agent;
use smem_base::environment::Environment;
use smem_base::files::{create_private_dir, create_private_file, write_atomically};
use smem_base::text::{clip, one_line};
use smem_base::time::{DAY, now, timestamp};

const MAX_FAULTS: usize = 50;

pub fn faults_file(environment: &Environment) -> Result<PathBuf> {
    Ok(environment.smem_home()?.join("hook-faults.log"))
}

/// Oldest first, each starting with its time.
fn faults(environment: &Environment) -> Vec<String> {
    let text = faults_file(environment).ok().and_then(|path| std::fs::read_to_string(path).ok());
    text.unwrap_or_default().lines().map(str::to_owned).collect()
}

/// The faults of the last week.
pub fn recent_faults(environment: &Environment) -> Vec<String> {
    let since = timestamp(now() - 7 * DAY);
    faults(environment).into_iter().filter(|line| *line >= since).collect()
}

pub fn record_fault(environment: &Environment, hook: &str, cause: &str) {
    let fault =
        smem_base::redact::remove_secrets(&format!("{} {hook}: {cause}", timestamp(now()))).to_string();
    let mut lines = faults(environment);
    lines.push(clip(&one_line(&fault), 400).into_owned());
    let text = lines[lines.len().saturating_sub(MAX_FAULTS)..].join("\n") + "\n";
    drop(faults_file(environment).and_then(|path| {
        create_private_dir(&environment.smem_home()?)?;
        create_private_file(&path)?;
        write_atomically(&path, text.as_bytes())
    }));
}

/// An empty file for each agent, which is as old as the last start or stop of a session.
fn runs_folder(environment: &Environment) -> Result<PathBuf> {
    Ok(environment.smem_home()?.join("hooks-ran"))
}

pub fn record_run(environment: &Environment, agent: Agent) {
    drop(runs_folder(environment).and_then(|folder| {
        create_private_dir(&folder)?;
        Ok(std::fs::File::create(folder.join(agent.name()))?.set_modified(SystemTime::now())?)
    }));
}

pub fn last_run(environment: &Environment, agent: Agent) -> Option<SystemTime> {
    runs_folder(environment).ok()?.join(agent.name()).metadata().ok()?.modified().ok()
}
