//! Turning a failure into text and an exit status.

use std::process::ExitCode;

use smem_base::error::Hinted;
use smem_base::text::one_line;
use smem_ledger::team::Conflicts;

use super::display;
use super::ui::{OutputClosed, Style, Ui};

/// A check that failed and has already said why.
#[derive(Debug, thiserror::Error)]
#[error("the check failed")]
pub struct Reported;

pub fn report(ui: &Ui, result: anyhow::Result<()>) -> ExitCode {
    let error = match result {
        Err(error) if error.is::<Reported>() => return ExitCode::FAILURE,
        Err(error) if !error.is::<OutputClosed>() => error,
        _ => return ExitCode::SUCCESS,
    };
    ui.alert(format!("{} {}", ui.paint(Style::Red, "error:"), one_line(&format!("{error:#}"))));
    let (hinted, conflicts) = (error.downcast_ref::<Hinted>(), error.downcast_ref::<Conflicts>());
    for conflict in conflicts.iter().flat_map(|conflicts| &conflicts.0) {
        ui.alert(format!(
            "\n{}\n  ours:   {}\n  theirs: {}",
            conflict.id,
            one_line(&conflict.ours),
            one_line(&conflict.theirs)
        ));
        conflict
            .guard_change
            .iter()
            .for_each(|change| ui.alert(display::guard_change(ui, "guard, with ours", change)));
        conflict.fields.iter().for_each(|change| ui.alert(display::field_change(ui, change)));
    }
    if let Some(conflicts) = conflicts.filter(|_| ui.json) {
        drop(ui.print_json(&serde_json::json!({ "conflicts": conflicts.0 })));
    }
    let choose =
        "nothing was changed; run it again with `--ours` or `--theirs`, each with ids to choose one by one";
    if let Some(hint) = hinted.map(|hinted| hinted.hint.as_str()).or(conflicts.map(|_| choose)) {
        ui.alert(ui.as_hint(&one_line(hint)));
    }
    ExitCode::from(if hinted.is_some_and(|hinted| hinted.misuse) { 2 } else { 1 })
}
