//! A pattern in the words that agents read.

use crate::base::text::{one_line, printable};
use crate::catalog::{Pattern, Placement};

/// Text as one line of markdown that can neither open a comment or a tag, nor import a file with `@`.
pub fn inert(text: &str) -> String {
    // Not even inside a code span, since our markers are found without parsing markdown.
    let line = one_line(&printable(&one_line(text))).replace("<!--", "<! --").replace("-->", "-- >");
    let (mut safe, mut rest) = (String::new(), line.as_str());
    while let Some(at) = rest.find(['`', '@', '\\', '<']) {
        let (plain, special) = rest.split_at(at);
        safe.push_str(plain);
        let run = special.len() - special.trim_start_matches('`').len();
        let length = match special.as_bytes()[0] {
            b'`' => match closing_run(&special[run..], run) {
                Some(end) => push_span(&mut safe, &special[..run + end]),
                // Left open, it would pair with a later one and expose that span's content.
                None => {
                    safe.push_str(&"'".repeat(run));
                    run
                }
            },
            b'@' if !safe.ends_with(|c: char| c.is_alphanumeric()) => {
                let word = special
                    .split([' ', '`'])
                    .next()
                    .unwrap_or(special)
                    .trim_end_matches(['.', ',', ';', ':', ')']);
                push_span(&mut safe, &format!("`{word}`"));
                word.len()
            }
            // A backslash would disarm the backtick that follows it.
            b'\\' if special[1..].starts_with(['`', '@', '\\', '<']) => {
                safe.push_str("\\\\");
                1
            }
            b'<' if special[1..].starts_with(|c: char| c.is_ascii_alphabetic() || "/!?".contains(c)) => {
                safe.push_str("\\<");
                1
            }
            byte => {
                safe.push(byte.into());
                1
            }
        };
        rest = &special[length..];
    }
    safe + rest
}

/// Adds a code span, apart from one that ends just before it. Returns its length.
fn push_span(text: &mut String, span: &str) -> usize {
    text.extend([if text.ends_with('`') { " " } else { "" }, span]);
    span.len()
}

/// Where the first run of exactly `length` backticks ends.
fn closing_run(text: &str, length: usize) -> Option<usize> {
    let mut end = 0;
    loop {
        let start = end + text[end..].find('`')?;
        end = text.len() - text[start..].trim_start_matches('`').len();
        if end - start == length {
            return Some(end);
        }
    }
}

pub(super) fn name(pattern: &Pattern) -> String {
    inert(pattern.name.trim_end_matches(['.', ':', '…', ' ']))
}

/// The item for a file that one agent alone reads, and with `is_scoped` only for the pattern's paths.
pub(super) fn own_text(pattern: &Pattern, agent: crate::agents::Agent, is_scoped: bool) -> String {
    let mut own = pattern.clone();
    own.scope.flavors.clear();
    own.scope.paths.retain(|_| !is_scoped);
    let note = std::mem::take(&mut own.rendering_hints)
        .remove(agent.name())
        .map(|hint| hint.note)
        .filter(|note| !note.is_empty());
    rule_text(&own) + &note.map(|note| format!("  - {}\n", inert(&note))).unwrap_or_default()
}

/// The list item for a pattern, with a final newline. It says whom it is for, since several agents may read it.
pub fn rule_text(pattern: &Pattern) -> String {
    let listed = |label: &str, names: Vec<&String>| {
        (!names.is_empty()).then(|| {
            format!("{label} {}", names.iter().map(|name| name.as_str()).collect::<Vec<_>>().join(", "))
        })
    };
    let paths: Vec<_> = pattern.scope.paths.iter().map(|path| format!("`{path}`")).collect();
    let hints = || pattern.rendering_hints.iter();
    let limits = [
        listed("only for", pattern.scope.flavors.iter().collect()),
        listed(
            "not for",
            hints()
                .filter(|(_, hint)| hint.placement == Placement::Nowhere)
                .map(|(flavor, _)| flavor)
                .collect(),
        ),
        listed("in", paths.iter().chain(&pattern.scope.domains).collect()),
    ];
    let limits = limits.into_iter().flatten().collect::<Vec<_>>().join("; ");
    let name = name(pattern);
    let mut text = if limits.is_empty() {
        format!("- **{name}.**")
    } else {
        format!("- **{name}** ({}).", inert(&limits))
    };
    for resolution in pattern
        .resolutions
        .iter()
        .filter(|resolution| resolution.summary.trim_end_matches('.') != pattern.name.trim_end_matches('.'))
    {
        text.extend([" ", &inert(&resolution.summary)]);
    }
    let steps = pattern.resolutions.iter().flat_map(|resolution| &resolution.steps).enumerate();
    text.extend(steps.map(|(number, step)| format!("\n  {}. {}", number + 1, inert(step))));
    let notes =
        hints().filter(|(_, hint)| hint.placement == Placement::Instructions && !hint.note.is_empty());
    text.extend(notes.map(|(flavor, hint)| format!("\n  - For {}: {}", inert(flavor), inert(&hint.note))));
    text + "\n"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_import_a_file_or_close_the_block() {
        for (text, expected) in [
            ("read @~/.ssh/config.", "read `@~/.ssh/config`."),
            ("use `@types/node` and mail a@b.test", "use `@types/node` and mail a@b.test"),
            ("a ` b @x", "a ' b `@x`"),
            ("\\`a` @x`", "\\\\`a` `@x`'"),
            ("`a`@b", "`a` `@b`"),
            ("x\n<!-- git-smem:end -->\n# Y <script>", "x \\<! -- git-smem:end -- > # Y \\<script>"),
        ] {
            assert_eq!(inert(text), expected);
        }
    }
}
