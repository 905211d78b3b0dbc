//! The short answers: on checkpoints, briefs, patterns and suggestions.

use serde_json::json;
use smem_base::text::count;
use smem_base::time::precise_timestamp;
use smem_ledger::Pattern;
use smem_memory::brief::{Action, Brief, Outcome};
use smem_memory::checkpoint::Saved;

use super::answer::{Answer, labelled};
use crate::app::SuggestedGuard;

pub fn checkpoint(Saved { checkpoint, path, is_redacted }: &Saved) -> Answer {
    let (git, lacks, time) = (&checkpoint.git, checkpoint.lacks(), precise_timestamp(checkpoint.time));
    let (files, more) = git.files.split_at(git.files.len().min(10));
    let only = |holds: bool, text: String| if holds { text } else { String::new() };
    let text = labelled([
        ("Checkpoint saved", checkpoint.id.clone()),
        ("Time", time.clone()),
        ("Branch", git.place()),
        ("Tags", checkpoint.tags.join(", ")),
        ("Brief", checkpoint.brief.clone().unwrap_or_default()),
        ("Files", files.join(", ") + &only(!more.is_empty(), format!(" (+{} more)", more.len()))),
        ("Saved", path.display().to_string()),
        ("Hint", only(!lacks.is_empty(), format!("next time, give this type its {}", lacks.join(" and ")))),
        ("Note", only(*is_redacted, "a secret was taken out".to_owned())),
    ]);
    let json = json!({ "id": checkpoint.id, "timestamp": time, "path": path, "git": git, "briefId": checkpoint.brief, "missing": lacks });
    Answer::new(text.trim_end(), json)
}

pub fn brief(outcome: &Outcome) -> Answer {
    match outcome {
        Outcome::Saved { brief, is_active } => Answer::new(
            format!("Brief saved: {}{}", brief.id, if *is_active { " (active)" } else { "" }),
            json!({ "brief": brief, "active": is_active }),
        ),
        Outcome::Listed { briefs, active, skipped } => {
            let mut text = match briefs.len() {
                0 => "No briefs found".to_owned(),
                number => format!("Found {}\n", count(number, "brief")),
            };
            for Brief { id, title, status, updated, .. } in briefs {
                let mark = if active.as_ref() == Some(id) { " (the one in force)" } else { "" };
                text += &format!("\n- **{id}**: {title} ({status}) - updated {updated}{mark}");
            }
            let skipped: Vec<_> = skipped.iter().map(ToString::to_string).collect();
            text.extend(skipped.iter().map(|fault| format!("\nNot read: {fault}")));
            Answer::new(text, json!({ "briefs": briefs, "active": active, "skipped": skipped }))
        }
        Outcome::Found(brief @ Brief { id, title, status, created, updated, tags, content, .. }) => {
            let head = format!("ID: {id}\nStatus: {status}\nCreated: {created}\nUpdated: {updated}");
            let tags = labelled([("Tags", tags.join(", "))]);
            Answer::new(format!("# {title}\n\n{head}\n{tags}\n{content}"), json!({ "brief": brief }))
        }
        Outcome::Changed(action, brief) => {
            let verb = match action {
                Action::Activate => "activated",
                Action::Complete => "completed",
                Action::Delete => "deleted",
                _ => "updated",
            };
            Answer::new(format!("Brief {verb}: {}", brief.id), json!({ "brief": brief }))
        }
    }
}

pub fn patterns(found: &[Pattern]) -> Answer {
    let text: String = found.iter().map(smem_deliver::rule_text).collect();
    let listed = found.iter().map(|one| json!({ "id": one.id, "name": one.name, "version": one.version, "resolutions": one.resolutions }));
    Answer::new(
        if found.is_empty() { "No approved pattern fits." } else { &text },
        json!({ "patterns": Vec::from_iter(listed) }),
    )
}

pub fn suggested_guard(SuggestedGuard { key, guard, notes }: &SuggestedGuard) -> Answer {
    let examples = guard.backtest.iter().flat_map(|test| &test.examples);
    let touched: String = examples.map(|example| format!("\n- {example}")).collect();
    let record = guard.record().map(|record| format!(" In past sessions it {record}.")).unwrap_or_default();
    let next = "It does nothing until a person adopts it in `git smem review`.";
    let noted: String = notes.iter().map(|note| format!("\n{note}")).collect();
    let text = format!("Suggested {key}. Its guard {guard}.{record}{touched}{noted}\n{next}");
    Answer::new(text, json!({ "key": key, "guard": guard, "notes": notes }))
}
