//! Knowing what `git smem` itself printed, so that what it quotes from sessions is not stored a second time.

use smem_agents::{PROGRAM, SERVER};
use smem_shell::{Invocation, Script};

use super::digest::{Kind, Step};

/// Opens the prompt with which `git smem learn` has an agent read a dossier. Capture knows such a session by it, so
/// it must not change.
pub const READING: &str = "git smem learn: part";

/// Some agents put quotes around a prompt from their command line.
pub(super) fn is_reading(prompt: &str) -> bool {
    prompt.trim_start().trim_start_matches('"').starts_with(READING)
}

fn runs_us(run: &Invocation) -> bool {
    run.program().trim_end_matches(".exe") == PROGRAM
        || run.program() == "git" && run.subcommands().first() == Some(&"smem")
}

/// Whether a call's output holds a dossier, or is ours alone.
pub(super) fn is_our_output(step: &Step, output: &str) -> bool {
    if output.contains(READING) {
        return true;
    }
    if step.kind != Kind::Shell {
        return step.tool.split(['_', '-', ':', '.']).any(|word| word == SERVER);
    }
    if !step.input.contains("smem") {
        return false;
    }
    let script = Script::parse(&step.input);
    let (ours, others): (Vec<_>, Vec<_>) = script.all().partition(|run| runs_us(run));
    let prints_dossier = ours.iter().any(|run| run.arguments().any(|word| word == "learn"));
    prints_dossier || !ours.is_empty() && others.iter().all(|run| run.is_viewer())
}
