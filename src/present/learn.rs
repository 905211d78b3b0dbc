//! What became of a reader's claims.

use serde_json::{Value, json};
use smem_base::text::{count, one_line};
use smem_lessons::curate::concerns_in;
use smem_lessons::detect::{Candidate, Fix};
use smem_lessons::learn::{Checked, Judgement};

use super::answer::Answer;
use crate::app::Suggested;

const WAITS: &str = "It is no rule until a person promotes it in `git smem review`.";

/// How far a fix can be trusted.
pub fn fix_standing(fix: &Fix, signal: &str) -> String {
    let is_about_words = ["preference", "review", "note"].contains(&signal);
    let whose = match (&*fix.wording, &*fix.read_by) {
        ("agent", "") => Some("an agent's suggestion".to_owned()),
        ("agent", reader) => Some(format!("read by {reader}")),
        ("user", _) => return "the user's words".to_owned(),
        _ => (fix.verified_sessions == 0).then(|| "advice".to_owned()),
    };
    let worked = match fix.verified_sessions {
        0 => (!is_about_words).then(|| "not seen to work".to_owned()),
        sessions => Some(format!("worked in {}", count(sessions, "session"))),
    };
    let untested = (!fix.untested.is_empty()).then(|| format!("untested: `{}`", fix.untested.join("`, `")));
    let concerns = if fix.wording == "agent" { concerns_in(&fix.summary) } else { Vec::new() };
    let carries = (!concerns.is_empty()).then(|| format!("carries {}", concerns.join(" and ")));
    Vec::from_iter([whose, worked, untested, carries].into_iter().flatten()).join("; ")
}

/// Its counts, and all that a person must know before trusting it.
fn standing(candidate: &Candidate) -> String {
    let counts =
        format!("{} in {}", count(candidate.frequency, "time"), count(candidate.sessions.len(), "session"));
    let of_fix = candidate.fix.iter().map(|fix| fix_standing(fix, &candidate.signal_type));
    Vec::from_iter(
        [counts].into_iter().chain(of_fix).chain(candidate.guard.as_ref().map(|_| "with a guard".to_owned())),
    )
    .join("; ")
}

fn line(Checked { name, judgement, given }: &Checked) -> (String, Value) {
    let standing = |candidate: &Candidate| {
        let rule = candidate.fix.as_ref().map_or("", |fix| &fix.summary);
        let is_other = given["rule"].as_str().is_some_and(|given| one_line(given) != rule);
        standing(candidate) + &if is_other { format!("; its rule reads {rule:?}") } else { String::new() }
    };
    let (word, more, json) = match judgement {
        Judgement::Offered(candidate) => ("offered", standing(candidate), json!({ "candidate": candidate })),
        Judgement::Kept(candidate) => (
            "kept",
            format!("{}; it waits for another session", standing(candidate)),
            json!({ "candidate": candidate }),
        ),
        Judgement::Refused(reason) => ("refused", reason.clone(), json!({ "reason": reason })),
    };
    let mut json = json;
    (json["name"], json["result"]) = (json!(name), json!(word));
    (format!("{word:8} {name}: {more}\n"), json)
}

pub fn checked(checked: &[Checked], parts_left: usize) -> Answer {
    let (lines, claims): (String, Vec<_>) = checked.iter().map(line).unzip();
    let left = match parts_left {
        0 => "Everything has been read.".to_owned(),
        1 => "1 part still waits.".to_owned(),
        more => format!("{more} parts still wait."),
    };
    Answer::new(lines + &left, json!({ "claims": claims, "parts_left": parts_left }))
}

pub fn nothing_waits() -> Answer {
    Answer::new("Nothing new waits to be read.", json!({ "parts": [] }))
}

pub fn suggestion(suggested: &Suggested) -> Answer {
    match suggested {
        Suggested::Checked(candidate) => {
            let text = format!("The history bears out {}: {}.\n{WAITS}", candidate.key, standing(candidate));
            let worked = candidate.fix.as_ref().map_or(0, |fix| fix.verified_sessions);
            Answer::new(text, json!({ "key": candidate.key, "verified_sessions": worked }))
        }
        Suggested::Unproved { key, reason } => {
            let why = reason.as_ref().map(|reason| format!(" ({reason})")).unwrap_or_default();
            Answer::new(
                format!("Suggested {key}, with no evidence{why}. {WAITS}"),
                json!({ "key": key, "unproved": reason }),
            )
        }
    }
}
