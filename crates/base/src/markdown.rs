//! Sections of a markdown file, and text that must stay text in one.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};

/// A `##` heading with all that follows it, up to the next one of its level or above.
pub struct Section<'t> {
    pub title: &'t str,
    pub span: Range<usize>,
    /// Where the text below the heading starts.
    pub body: usize,
}

/// The sections from the offset `from` on. A `##` in a code block starts none.
pub fn sections(text: &str, from: usize) -> Vec<Section<'_>> {
    let mut found = Vec::<Section>::new();
    for (event, span) in Parser::new(&text[from..]).into_offset_iter() {
        let (start, end) = (span.start + from, span.end + from);
        let at_margin = start == from || text[..start].ends_with('\n');
        if let (Event::Start(Tag::Heading { .. }), true, Some(title)) =
            (event, at_margin, text[start..end].strip_prefix("## "))
        {
            found.iter_mut().next_back().into_iter().for_each(|last| last.span.end = start);
            found.push(Section { title: title.trim(), span: start..text.len(), body: end });
        }
    }
    found
}

/// Text without its HTML comments.
pub fn without_comments(text: &str) -> String {
    let mut parts = text.split("<!--");
    let first = parts.next().unwrap_or_default();
    [first]
        .into_iter()
        .chain(parts.map(|part| part.split_once("-->").map_or(part, |(_, after)| after)))
        .collect()
}

/// Whether a line is one of those that git puts around and between the sides of a conflict.
pub fn is_conflict_marker(line: &str) -> bool {
    ["<<<<<<< ", ">>>>>>> ", "||||||| "].iter().any(|mark| line.starts_with(mark))
        || line.trim_end() == "======="
}

/// The number of the line at which a merge conflict starts.
pub fn conflict_line(text: &str) -> Option<usize> {
    text.lines()
        .position(|line| line.starts_with("<<<<<<< "))
        .filter(|_| text.contains("\n>>>>>>> "))
        .map(|at| at + 1)
}

/// Whether a code fence is never closed, so that it would swallow whatever is added.
pub fn ends_in_code(text: &str) -> bool {
    sections(&format!("{text}\n\n## end\n"), 0).last().is_none_or(|last| last.span.start < text.len())
}

/// The text of each inline code span, in order.
pub fn code_spans(text: &str) -> Vec<String> {
    let code = |event| if let Event::Code(code) = event { Some(code.into_string()) } else { None };
    Parser::new(text).filter_map(code).collect()
}

fn longest_run(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

/// One line of code.
pub fn code_span(text: &str) -> String {
    let line = crate::text::one_line(text);
    let (ticks, pad) = ("`".repeat(longest_run(&line) + 1), if line.contains('`') { " " } else { "" });
    format!("{ticks}{pad}{line}{pad}{ticks}")
}

/// A fenced block that its content cannot close.
pub fn code_block(language: &str, text: &str) -> String {
    let fence = "`".repeat((longest_run(text) + 1).max(3));
    format!("{fence}{language}\n{}\n{fence}", text.trim_end())
}

/// Prose on one line that starts no block and opens no comment.
pub fn line(text: &str) -> String {
    let line = crate::text::one_line(text).replace("<!--", "<\\!--");
    if line.starts_with(['#', '>', '<', '=', '~']) || line.starts_with("---") || line.starts_with("```") {
        format!("\\{line}")
    } else {
        line
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoted_text_starts_no_section() {
        let nasty = "```\n## inner\n````";
        let text = format!(
            "## One\n{}\n{}\n\n{}\n\n## Two\n",
            code_block("", nasty),
            code_span(nasty),
            line("## not one")
        );
        assert_eq!(
            sections(&text, 0).iter().map(|section| section.title).collect::<Vec<_>>(),
            ["One", "Two"]
        );
        assert!(!ends_in_code(&text) && ends_in_code("```\nopen"));
    }
}
