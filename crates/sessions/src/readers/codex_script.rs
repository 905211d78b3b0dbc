//! Finding the shell calls in the JavaScript that Codex writes in code mode. Nothing is evaluated:
//! a command that the script computes is seen only when Codex reports its end.

use super::arguments::{number_after, word_after};
use super::document::Document;

#[derive(Debug, PartialEq)]
pub(super) enum ScriptCall {
    Run {
        command: String,
        dir: Option<String>,
        escalated: bool,
    },
    /// A look at the process with this id.
    Poll(String),
}

/// The names of all the tools that a script calls.
pub(super) fn tools(script: &str) -> impl Iterator<Item = &str> {
    script.split("tools.").skip(1).filter_map(|after| word_after(after, ""))
}

pub(super) fn calls(script: &str) -> Vec<ScriptCall> {
    let mut found = Vec::new();
    let mut rest = script;
    while let Some((_, after)) = rest.split_once("tools.") {
        rest = after;
        let name = word_after(after, "").unwrap_or_default();
        if !["exec_command", "shell_command", "write_stdin"].contains(&name) {
            continue;
        }
        let (strings, code, end) = scan_arguments(after);
        let value = |keys: &[&str]| {
            strings.iter().find(|(key, _)| keys.contains(&key.as_str())).map(|(_, value)| value.clone())
        };
        match name {
            "exec_command" | "shell_command" => {
                found.extend(value(&["cmd", "command"]).map(|command| ScriptCall::Run {
                    command,
                    dir: value(&["workdir"]),
                    escalated:
                        value(&["sandbox_permissions"]).is_some_and(|asked| asked == "require_escalated"),
                }))
            }
            _ => found.extend(number_after(&code, "session_id:").map(|id| ScriptCall::Poll(id.to_string()))),
        }
        rest = &after[end..];
    }
    found
}

/// Reads up to the parenthesis that closes a call: its string values by key, the code between
/// them without spaces, and where it ends.
fn scan_arguments(text: &str) -> (Vec<(String, String)>, String, usize) {
    let (mut strings, mut code, mut depth, mut at) = (Vec::new(), String::new(), 0, 0);
    while let Some(c) = text[at..].chars().next() {
        if matches!(c, '"' | '\'' | '`') {
            let (value, length) = string_literal(&text[at..], c);
            match code.strip_suffix(':') {
                Some(before) => {
                    strings.push((before.rsplit(['{', ',']).next().unwrap_or_default().to_owned(), value));
                    code.push(',');
                }
                // A quoted key.
                None => code.push_str(&value),
            }
            at += length;
            continue;
        }
        at += c.len_utf8();
        depth += i32::from(c == '(') - i32::from(c == ')');
        if depth <= 0 && !c.is_alphanumeric() && c != '_' {
            break;
        }
        code.extend(Some(c).filter(|c| !c.is_whitespace()));
    }
    (strings, code, at)
}

/// The value and the length of the string literal that `text` opens with.
fn string_literal(text: &str, quote: char) -> (String, usize) {
    let mut escaped = false;
    let close = text.char_indices().skip(1).find(|&(_, c)| {
        let closes = c == quote && !escaped;
        escaped = c == '\\' && !escaped;
        closes
    });
    let end = close.map_or(text.len(), |(at, _)| at);
    let length = (end + 1).min(text.len());
    let plain = || {
        text[1..end]
            .replace("\\n", "\n")
            .replace(&format!("\\{quote}"), &quote.to_string())
            .replace("\\\\", "\\")
    };
    (Document::lenient(&text[..length]).root().string().unwrap_or_else(plain), length)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_are_found_in_any_quoting() {
        let script = r#"const [a,b] = await Promise.all([tools.exec_command({cmd:"echo \"tools.x(\"","workdir":"/w"}),
            tools.other({cmd: "no"}), tools.exec_command({ "cmd": 'it\'s', sandbox_permissions: `require_escalated` })]);
            await tools.write_stdin({"session_id": 42, chars: ""}); tools.exec_command({cmd: computed}); tools.exec_command({cmd: "torn"#;
        let run = |command: &str, dir: Option<&str>, escalated| ScriptCall::Run {
            command: command.into(),
            dir: dir.map(Into::into),
            escalated,
        };
        let expected = [
            run("echo \"tools.x(\"", Some("/w"), false),
            run("it's", None, true),
            ScriptCall::Poll("42".into()),
            run("torn", None, false),
        ];
        assert_eq!(calls(script), expected);
    }
}
