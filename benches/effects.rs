//! How often verdicts and hints are right, on a real history.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context as _, Result};
use serde_json::{Value, json};
use smem_ledger::Gate;
use smem_lessons::curate::{Survey, detector, gather};
use smem_lessons::measure::{Comparison, History, Trial, Verdict};
use smem_sessions::{CallId, Scope, Store};

use crate::measure::{SMEM, Scratch};

const SHUFFLES: usize = 1000;

fn history(home: &Path) -> Result<(History, Survey)> {
    let scratch = Scratch::new()?;
    scratch.time(&[SMEM, "capture", "--all-projects", "--home", &home.to_string_lossy()])?;
    let (store, detector) = (Store::open(&scratch.path("store"))?, detector(None, &[], true));
    let evidence = || gather(&store, &Scope { repository: None, since: None }, &detector, &[]);
    Ok((History::of(evidence()?, &store)?, Survey::of(evidence()?, &detector, Default::default(), 0)))
}

/// In a random order no rule has any effect, so each `improved` or `worse` is false.
pub fn shuffled_verdicts(home: &Path) -> Result<()> {
    let ((history, survey), mut random, mut verdicts) =
        (history(home)?, fastrand::Rng::with_seed(1), Vec::new());
    for candidate in survey.candidates.iter().filter(|candidate| candidate.actionable) {
        let mut trials = history.trials(std::slice::from_ref(&candidate.key), &candidate.matcher);
        for _ in 0..SHUFFLES {
            random.shuffle(&mut trials);
            trials.iter_mut().zip(0..).for_each(|(trial, at)| trial.at = at);
            let adopted = Trial::passing(&trials, &Gate::default());
            verdicts.extend(adopted.map(|at| Comparison::of(trials.iter(), trials[at].at).verdict));
        }
    }
    println!(
        "\nVerdicts on {} patterns, with session times shuffled {SHUFFLES} times",
        verdicts.len() / SHUFFLES
    );
    for verdict in Verdict::ALL {
        let times = verdicts.iter().filter(|given| *given == verdict).count();
        println!("  {:5.1}% {verdict}", 100.0 * times as f64 / verdicts.len() as f64);
    }
    Ok(())
}

fn records(path: &Path) -> Result<Vec<Value>> {
    let text = String::from_utf8_lossy(&std::fs::read(path)?).into_owned();
    Ok(text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect())
}

/// Copies the earlier half of Claude Code's sessions to `early`, and the rest to `late`. Returns the rest.
fn halve(home: &Path, scratch: &Scratch) -> Result<Vec<PathBuf>> {
    let mut sessions = Vec::new();
    for project in std::fs::read_dir(home.join(".claude/projects"))? {
        let paths = std::fs::read_dir(project?.path())?.flatten().map(|entry| entry.path());
        for path in paths.filter(|path| path.extension().is_some_and(|ending| ending == "jsonl")) {
            let started =
                records(&path)?.iter().find_map(|record| Some(record["timestamp"].as_str()?.to_owned()));
            sessions.push((started, path));
        }
    }
    sessions.sort();
    let later = sessions.split_off(sessions.len() / 2);
    for (half, sessions) in [("early", &sessions), ("late", &later)] {
        for (_, path) in sessions {
            let copy = scratch.path(half).join(path.strip_prefix(home)?);
            std::fs::create_dir_all(copy.parent().context("no folder")?)?;
            std::fs::copy(path, copy)?;
        }
    }
    Ok(later.into_iter().map(|(_, path)| path).collect())
}

/// What the hook says after one call, as if that were the first of its session.
fn hint(scratch: &Scratch, used: &Value, result: &Value) -> Result<String> {
    let blocks =
        result["content"].as_array().into_iter().flatten().filter_map(|block| block["text"].as_str());
    let text = result["content"].as_str().into_iter().chain(blocks).collect::<Vec<_>>().join("\n");
    let mut payload =
        json!({ "session_id": used["id"], "tool_name": used["name"], "tool_input": used["input"] });
    let moment = if result["is_error"] == true {
        payload["error"] = text.into();
        "failed"
    } else {
        payload["tool_response"] = json!({ "stdout": text });
        "after"
    };
    std::fs::write(scratch.path("payload"), payload.to_string())?;
    let input = Stdio::from(std::fs::File::open(scratch.path("payload"))?);
    let said = scratch.command(SMEM).args(["hook", "claude", moment]).stdin(input).output()?.stdout;
    let answer: Value = serde_json::from_slice(&said).unwrap_or_default();
    Ok(answer["hookSpecificOutput"]["additionalContext"].as_str().unwrap_or_default().to_owned())
}

pub fn replayed_hints(home: &Path) -> Result<()> {
    let scratch = crate::catalog::repository()?;
    let later = halve(home, &scratch)?;
    scratch.time(&[SMEM, "review", "--auto-approve", "--all-projects", "--home", "early"])?;
    let listed: Value =
        serde_json::from_slice(&scratch.command(SMEM).args(["list", "--json"]).output()?.stdout)?;
    let approved =
        listed["patterns"].as_array().into_iter().flatten().filter(|one| one["status"] == "approved");
    let names: HashMap<_, _> = approved
        .filter_map(|one| one["provenance"]["source_key"].as_str().zip(one["name"].as_str()))
        .collect();
    let (history, _) = history(&scratch.path("late"))?;
    let failures: Vec<_> = history.sessions.iter().flat_map(|session| &session.failures).collect();

    let (mut repeats, mut right, mut sound, mut needless, mut seen) = (0, 0, 0, 0, HashSet::new());
    for path in later {
        let (records, mut calls) = (records(&path)?, HashMap::new());
        for part in records.iter().filter_map(|record| record["message"]["content"].as_array()).flatten() {
            calls.extend(part["id"].as_str().map(|id| (id, part)));
            let Some((id, used)) = part["tool_use_id"].as_str().and_then(|id| calls.remove_entry(id)) else {
                continue;
            };
            // The hook is registered for the shell, and for any tool's failure.
            if (used["name"] != "Bash" && part["is_error"] != true) || !seen.insert(id.to_owned()) {
                continue;
            }
            let (call, hint) = (CallId::of(&["claude", "", id]), hint(&scratch, used, part)?);
            let met: Vec<_> = failures.iter().filter(|met| met.call == call).collect();
            let due: Vec<_> = met.iter().filter_map(|met| names.get(&*met.key)).collect();
            let (is_right, is_sound) =
                (due.iter().any(|name| hint.contains(**name)), met.is_empty() && part["is_error"] != true);
            (repeats, right) = (repeats + usize::from(!due.is_empty()), right + usize::from(is_right));
            (sound, needless) =
                (sound + usize::from(is_sound), needless + usize::from(is_sound && !hint.is_empty()));
        }
    }
    println!("\nHints from the {} patterns of the earlier half, on the later half", names.len());
    println!(
        "  {right} of {repeats} repeat failures got the right hint\n  {needless} of {sound} calls that did not fail got one"
    );
    Ok(())
}
