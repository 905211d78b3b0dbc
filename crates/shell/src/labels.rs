//! The labels that task runners put before the lines of the programs that they start.

/// A line without what a task runner put before it: `[lint] `, `web:test: ` or `api-1 | `.
pub fn without_prefix(line: &str) -> &str {
    let line = line.trim();
    let Some((first, rest)) = line.split_once(' ') else { return line };
    let is_level = |word: &str| {
        ["error", "err", "warn", "warning", "fatal", "fail"].contains(&word.to_ascii_lowercase().as_str())
    };
    let bracketed = first
        .strip_prefix('[')
        .and_then(|inner| inner.strip_suffix(']'))
        .is_some_and(|task| task.len() > 1 && !is_level(task) && !task.starts_with("ERR"));
    let is_task = |task: &str| {
        task.split(':').count() > 1
            && task.split(':').all(|part| part.starts_with(|c: char| c.is_ascii_lowercase() || c == '@'))
    };
    // pytest marks the lines of an exception with an `E`.
    if bracketed || first == "E" && rest.starts_with(' ') || first.strip_suffix(':').is_some_and(is_task) {
        return rest.trim_start();
    }
    // pnpm names the package and the script: `apps/web lint: `.
    let in_package = rest.split_once(": ").filter(|(script, _)| {
        first.contains('/') && !first.contains([':', '.']) && !script.contains([' ', '/', '.'])
    });
    let piped =
        rest.trim_start().strip_prefix("| ").filter(|_| first.starts_with(|c: char| c.is_ascii_alphabetic()));
    in_package.map(|(_, rest)| rest).or(piped).map_or(line, str::trim_start)
}
