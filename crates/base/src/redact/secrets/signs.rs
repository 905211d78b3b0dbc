//! The punctuation and markup between a name and its value. Each function returns the text that follows.

/// What stands between a label and its value. The longer of two that begin alike comes first.
const SIGNS: &[&str] = &[":=", "=>", "?=", "=", ":", "：", "->", "→", "- ", "– ", "— ", "</td><td>"];

/// What closes a name in quotes, in brackets or in markdown.
pub(super) fn after_closing(rest: &str) -> &str {
    let rest = ["\\\"", "</b>", "</strong>"].iter().find_map(|end| rest.strip_prefix(end)).unwrap_or(rest);
    rest.trim_start_matches(['"', '\'', '`', '*', '_', ']'])
}

/// Skips a remark or a type, as in `Password (staging): X` and `password: str = "X"`.
pub(super) fn after_remark(rest: &str) -> &str {
    if let Some((_, after)) = rest.strip_prefix(" (").and_then(|remark| remark.split_once(')')) {
        return after_closing(after);
    }
    let types = [": str", ": string", ": String", ": &str", " string"];
    let mut typed = types.iter().filter_map(|name| rest.strip_prefix(name));
    typed.find(|after| after.starts_with(" = ")).unwrap_or(rest)
}

pub(super) fn after_sign(rest: &str) -> Option<&str> {
    let rest = rest.trim_start_matches(' ');
    let after = SIGNS.iter().find_map(|sign| rest.strip_prefix(sign))?;
    // `a == b` and `token::Kind` label nothing.
    (!after.starts_with(['=', ':'])).then_some(after)
}

/// Skips the end of a bold label, and the way to a value on a later line: a block scalar's sign, or a fence.
pub(super) fn to_value(rest: &str) -> &str {
    let is_closing = |after: &&str| after.starts_with(char::is_whitespace);
    let rest = ["**", "__", "*", "_", "</b>", "</strong>"]
        .iter()
        .filter_map(|end| rest.strip_prefix(end))
        .find(is_closing)
        .unwrap_or(rest);
    let rest = rest.trim_start_matches([' ', '\t', '\u{a0}']);
    let Some(next) = after_line_end(rest.trim_start_matches(['|', '>', '-', '+'])) else { return rest };
    let Some(fenced) = next.strip_prefix("```") else {
        return next.trim_start_matches("- ").trim_start_matches("> ");
    };
    after_line_end(fenced.trim_start_matches(char::is_alphanumeric)).unwrap_or(fenced)
}

/// The start of the next line with text, if this line ends here. In JSON a line ends in an escape.
pub(super) fn after_line_end(rest: &str) -> Option<&str> {
    let next = ["\n", "\r", "\\n"].iter().find_map(|end| rest.strip_prefix(end))?;
    Some(next.trim_start_matches("\\n").trim_start())
}
