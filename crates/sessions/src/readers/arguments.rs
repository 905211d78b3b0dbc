//! Turning any agent's tool name and arguments into an agent-neutral action.

use smem_agents::{ADDED, EDITORS, FOLDERS, PATHS, REMOVED};
use smem_base::text::{file_name, shell_word};
use smem_guard::{PATCH_HEADERS, Tool};

use super::json::Json;
use crate::digest::{Hunk, Sandbox};
use crate::recorder::{Action, Recorder, StepRef};
use crate::trace::Trace;

#[rustfmt::skip]
const SHELLS: &[&str] = &[
    "bash", "powershell", "shell", "shell_command", "exec_command", "local_shell", "container.exec",
    "run_shell_command", "run_terminal_command", "run_terminal_cmd",
];
const SUBJECTS: &[&str] = &["skill", "subagent_type", "url", "query"];
/// The arguments that hold all of a new file, or of a notebook's cell.
const CONTENTS: &[&str] = &["content", "contents", "file_text", "new_source"];

/// Counts a call and starts its step, unless the transcript already had it.
pub(super) fn record_call(
    recorder: &mut Recorder,
    id: &str,
    tool: &str,
    arguments: Json,
    sandbox: Sandbox,
) -> Option<StepRef> {
    recorder.count(id).then(|| {
        let action = action(tool, arguments, sandbox, recorder);
        recorder.begin(id, tool, action)
    })
}

pub(super) fn action(tool: &str, arguments: Json, sandbox: Sandbox, recorder: &mut Recorder) -> Action {
    let with_hunks = recorder.wants_hunks();
    let is_one_of = |names: &[&str]| names.iter().any(|name| name.eq_ignore_ascii_case(tool));
    if is_one_of(SHELLS) {
        let escapes = arguments.get("sandbox_permissions").text() == "require_escalated"
            || arguments.any(&["with_escalated_permissions", "dangerouslyDisableSandbox"]).is_true();
        let dir = arguments.any(FOLDERS).string();
        let command = command_line(arguments.any(&["command", "cmd"]));
        return Action::Shell { command, dir, sandbox: if escapes { Sandbox::Escaped } else { sandbox } };
    }
    if !is_one_of(EDITORS) {
        if let Some(path) = arguments.any(PATHS).str() {
            recorder.touch(&path);
        }
        if tool.ends_with("pull_request_read") {
            return Action::Other { argument: arguments.get("method").text().into_owned() };
        }
        return Action::Other {
            argument: arguments
                .any(SUBJECTS)
                .str()
                .or_else(|| arguments.any(if Tool::is_skill(tool) { &["name"] } else { PATHS }).str())
                .unwrap_or_default()
                .into_owned(),
        };
    }
    if let Some(patch) = arguments.str().or_else(|| arguments.any(&["patchText", "patch", "input"]).str()) {
        return patch_action(&patch, with_hunks);
    }
    let several = arguments.get("edits").items();
    let paths: Vec<_> = arguments.any(PATHS).string().into_iter().collect();
    let written = if is_one_of(&["write", "write_file", "create"]) { paths.clone() } else { Vec::new() };
    let mut hunks: Vec<_> =
        if with_hunks { several.chain([arguments]).filter_map(replacement).collect() } else { Vec::new() };
    if recorder.wants_whole_files() {
        hunks.extend(arguments.any(CONTENTS).string().map(|added| Hunk { added, ..Hunk::default() }));
    }
    for hunk in &mut hunks {
        hunk.path = paths.first().cloned().unwrap_or_default();
    }
    let traces = paths.first().map(|path| traces(path, arguments)).unwrap_or_default();
    Action::Edit { paths, hunks, written, traces }
}

fn traces(path: &str, arguments: Json) -> Vec<Trace> {
    let replaced = |edit: Json| {
        let old = edit.any(REMOVED).str()?;
        Some(Trace::of_edit(path, old.lines(), edit.any(ADDED).text().lines()))
    };
    let whole = arguments.any(CONTENTS).str().map(|text| Trace::of_whole(path, text.lines()));
    arguments.get("edits").items().chain([arguments]).filter_map(replaced).chain(whole).collect()
}

/// A command given as a line or as an argument list, perhaps wrapped in `bash -lc`.
pub(super) fn command_line(command: Json) -> String {
    match command.parts().as_slice() {
        [line] => line.to_string(),
        [shell, flag, line] if is_shell_flag(shell, flag) => line.to_string(),
        words => words.iter().map(|word| shell_word(word)).collect::<Vec<_>>().join(" "),
    }
}

fn is_shell_flag(shell: &str, flag: &str) -> bool {
    let shell = file_name(shell).trim_end_matches(".exe");
    shell.ends_with("sh") && flag.starts_with('-') && flag.ends_with('c') || flag == "-Command"
}

/// The lines that differ between an edit's old and new text.
fn replacement(edit: Json) -> Option<Hunk> {
    let old = edit.any(REMOVED).str()?;
    let new = edit.any(ADDED).text();
    let (old, new): (Vec<_>, Vec<_>) = (old.lines().collect(), new.lines().collect());
    let head = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(|(a, b)| a == b).count();
    Some(Hunk {
        removed: old[head..old.len() - tail].join("\n"),
        added: new[head..new.len() - tail].join("\n"),
        ..Hunk::default()
    })
}

/// Reads a patch in the `*** Update File:` format, or the hunks of a unified diff.
pub(super) fn patch_action(patch: &str, with_hunks: bool) -> Action {
    let (mut paths, mut hunks, mut hunk) = (Vec::new(), Vec::new(), Hunk::default());
    for line in patch.lines().chain([""]) {
        let side = match line.as_bytes().first() {
            Some(b'-') if with_hunks => &mut hunk.removed,
            Some(b'+') if with_hunks => &mut hunk.added,
            _ => {
                if hunk != Hunk::default() {
                    let path = paths.last().cloned().unwrap_or_default();
                    hunks.push(Hunk { path, ..std::mem::take(&mut hunk) });
                }
                let named = PATCH_HEADERS.iter().find_map(|header| line.strip_prefix(header));
                paths.extend(named.map(|path| path.trim().to_owned()));
                continue;
            }
        };
        side.extend([if side.is_empty() { "" } else { "\n" }, &line[1..]]);
    }
    let written = patch
        .lines()
        .filter_map(|line| line.strip_prefix(PATCH_HEADERS[1]))
        .map(|path| path.trim().to_owned())
        .collect();
    Action::Edit { paths, hunks, written, traces: Trace::of_patch(patch) }
}

/// The whole number that follows `label` in `text`.
pub(super) fn number_after(text: &str, label: &str) -> Option<i32> {
    let rest = text.split_once(label)?.1.trim_start();
    let end = rest.find(|c: char| !c.is_ascii_digit() && c != '-').unwrap_or(rest.len());
    // Windows reports statuses beyond the range of a signed number.
    rest[..end].parse::<i64>().ok().map(|code| code as i32)
}

/// The identifier that follows `label` in `text`.
pub(super) fn word_after<'a>(text: &'a str, label: &str) -> Option<&'a str> {
    let rest = text.split_once(label)?.1.trim_start();
    rest.split(|c: char| !c.is_alphanumeric() && !"-_".contains(c)).next().filter(|word| !word.is_empty())
}
