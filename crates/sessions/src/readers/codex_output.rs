//! The shapes in which Codex reports how a call ended.

use std::borrow::Cow;

use super::arguments::{number_after, word_after};
use super::document::Document;

#[rustfmt::skip]
const FAULTS: &[&str] = &[
    "apply_patch verification failed", "exec_command failed", "write_stdin failed", "failed to parse function arguments",
    "Script failed", "execution error", "unsupported call",
];
const REFUSALS: &[&str] = &["patch rejected", "exec command rejected"];

#[derive(Debug, PartialEq)]
pub(super) enum Status {
    Exited(i32),
    /// Still running, under this process or cell id.
    Running(String),
    /// The call could not be carried out.
    Fault,
    Refused,
    Aborted,
    /// Nothing is said either way.
    Silent,
}

impl Status {
    pub fn counts_as_failed(&self) -> bool {
        !matches!(self, Self::Exited(0) | Self::Running(_) | Self::Silent)
    }
}

/// Splits a call's output into its status and what the command printed.
pub(super) fn parse(text: &str) -> (Status, Cow<'_, str>) {
    let opens_with = |starts: &[&str]| starts.iter().any(|start| text.starts_with(start));
    if text.starts_with("aborted by user") {
        return (Status::Aborted, "".into());
    }
    if opens_with(REFUSALS) || text.starts_with("exec_command failed") && text.contains("Rejected(") {
        return (Status::Refused, "".into());
    }
    if text.starts_with("exec_command failed") {
        return (Status::Fault, unwrap_debug_text(text).into());
    }
    if text.starts_with('{') {
        return parse_object(text)
            .map_or((Status::Silent, text.into()), |(status, output)| (status, output.into()));
    }
    let has_header = opens_with(&["Chunk ID:", "Command:", "Wall time", "Exit code:", "Process ", "Script "]);
    let (header, body) = match text.split_once("\nOutput:") {
        Some((header, body)) if has_header => (header, body.strip_prefix('\n').unwrap_or(body)),
        _ => (if has_header { text } else { "" }, text),
    };
    // The header may open with the command itself, over several lines, so read it from the end.
    let status = header.lines().rev().find_map(|line| {
        let exit = ["Process exited with code", "Exit code:"].iter().find(|label| line.starts_with(**label));
        let running = line.starts_with("Process running with") || line.starts_with("Script running with");
        let id = || word_after(line, " ID").filter(|_| running).map(|id| Status::Running(id.to_owned()));
        exit.and_then(|label| number_after(line, label)).map(Status::Exited).or_else(id)
    });
    (status.unwrap_or(if opens_with(FAULTS) { Status::Fault } else { Status::Silent }), body.into())
}

/// A result printed as JSON: by older releases, and by scripts in code mode.
pub(super) fn parse_object(text: &str) -> Option<(Status, String)> {
    let document = Document::lenient(text);
    let fields = document.root();
    let output = fields.get("output").str()?;
    let exit =
        fields.get("exit_code").exit_code().or_else(|| fields.get("metadata").get("exit_code").exit_code());
    let status = exit.map(Status::Exited).or_else(|| fields.get("session_id").id().map(Status::Running));
    Some((status.unwrap_or(Status::Silent), output.into_owned()))
}

/// Recovers a command's output from the Rust debug text in which a sandbox denial quotes it.
fn unwrap_debug_text(text: &str) -> String {
    let mut plain = text.to_owned();
    // The quoting is at most two levels deep.
    for _ in 0..2 {
        plain = plain.replace("\\\\", "\\").replace("\\\"", "\"");
    }
    let quoted = plain.rsplit_once("aggregated_output: StreamOutput { text: \"").map(|(_, rest)| rest);
    let output = quoted.and_then(|rest| rest.split("\", truncated_after_lines").next());
    let message = || plain.split_once("`: ").map(|(_, message)| message);
    output.or_else(message).unwrap_or(&plain).replace("\\n", "\n").replace("\\t", "\t").replace("\\r", "")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_header_shape_gives_its_status() {
        for (text, status, body) in [
            (
                "Chunk ID: a\nWall time: 1\nProcess exited with code 2\nOutput:\nboom",
                Status::Exited(2),
                "boom",
            ),
            (
                "Command: sh -c 'x\nExit code: 9'\nProcess running with session ID 7\nOutput:\n",
                Status::Running("7".into()),
                "",
            ),
            (
                "Exit code: 0\nWall time: 1\nOutput:\nProcess exited with code 1",
                Status::Exited(0),
                "Process exited with code 1",
            ),
            (r#"{"output":"no","metadata":{"exit_code":1}}"#, Status::Exited(1), "no"),
            ("aborted by user after 2s", Status::Aborted, ""),
            (
                "exec_command failed for `x`: CreateProcess { message: \"Rejected(\\\"no\\\")\" }",
                Status::Refused,
                "",
            ),
        ] {
            assert_eq!(parse(text), (status, body.into()), "{text}");
        }
    }

    #[test]
    fn a_denial_gives_back_the_commands_own_lines() {
        let text = r#"exec_command failed for `x`: A { message: "B { aggregated_output: StreamOutput { text: \"one\\ntwo\\n\", truncated_after_lines: None } }" }"#;
        assert_eq!(parse(text), (Status::Fault, "one\ntwo\n".into()));
    }
}
