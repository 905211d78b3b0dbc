//! What markdown says to a model that reads it, as opposed to how a formatter has laid it out.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, LinkType, Parser, Tag, TagEnd};

/// Starts each piece of markup within a [`Part`]. Text that holds this character has it doubled.
const MARKUP: char = '\0';
const CODE: &str = "\0`";

/// A heading, a paragraph, or a list item with all that is below it.
///
/// Two parts are equal if they differ only in what a formatter changes: bullets and numbers,
/// indentation, wrapping, runs of spaces, the style of emphasis, needless escapes, and brackets around an address.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Part(String);

impl Part {
    /// Its own text and that of each item below it, without markup.
    pub fn lines(&self) -> impl Iterator<Item = String> {
        let plain = |line: &str| {
            let line = line.replace(CODE, "");
            line.split(MARKUP).step_by(2).collect::<String>().trim().to_owned()
        };
        self.0.lines().map(plain).filter(|line| !line.is_empty())
    }

    /// The same part with its code spans taken as text.
    pub fn without_code_marks(&self) -> Self {
        Self(self.0.replace(CODE, ""))
    }

    fn push_text(&mut self, text: &str) {
        for c in text.chars() {
            match c {
                ' ' | '\t' | '\n' | '\r' if self.0.ends_with(' ') => {}
                ' ' | '\t' | '\n' | '\r' => self.0.push(' '),
                MARKUP => self.0.extend([MARKUP, MARKUP]),
                _ => self.0.push(c),
            }
        }
    }

    fn push_markup(&mut self, markup: impl std::fmt::Debug) {
        self.0 += &format!("{MARKUP}{markup:?}{MARKUP}");
    }

    fn end_line(&mut self) {
        self.0.truncate(self.0.trim_end_matches(' ').len());
        self.0.push('\n');
    }
}

/// Whether the marks of an emphasis touch other text, as in `__init__.py` or `a/*.o b/*.o`. The writer
/// then meant the characters, and a model reads them so.
fn is_glued(text: &str, span: &Range<usize>) -> bool {
    let before = text[..span.start].chars().rev().take(8).find(|c| !"*_([\"'".contains(*c));
    let after = text[span.end..].chars().take(8).find(|c| !"*_)]\"'.,;:!?".contains(*c));
    [before, after].into_iter().flatten().any(|c| !c.is_whitespace())
}

/// Where the marks are that a parser takes for emphasis although they are part of a word.
pub(crate) fn glued_marks(text: &str) -> Vec<usize> {
    let is_emphasis = |event: &Event| matches!(event, Event::Start(Tag::Emphasis | Tag::Strong));
    let spans = Parser::new(text).into_offset_iter().filter(|(event, _)| is_emphasis(event));
    let glued = spans.filter(|(_, span)| is_glued(text, span) || text[span.start..].starts_with("__"));
    let mut marks: Vec<_> = glued.flat_map(|(_, span)| [span.start, span.end - 1]).collect();
    marks.sort_unstable();
    marks
}

/// The parts of a text, in order.
pub fn parts(text: &str) -> Vec<Part> {
    let (mut parts, mut part) = (Vec::new(), Part::default());
    // For each open list, whether it is numbered.
    let mut lists = Vec::new();
    let (mut read, mut in_code) = (0, false);
    let mut finish = |part: &mut Part| {
        part.end_line();
        parts.extend(Some(std::mem::take(part)).filter(|part| part.0 != "\n"));
    };
    for (event, span) in Parser::new(text).into_offset_iter() {
        let is_leaf = !matches!(event, Event::Start(_) | Event::End(_));
        let reached = if matches!(event, Event::End(_)) { span.end } else { span.start };
        let skipped = text.get(read..reached).unwrap_or_default();
        read = read.max(if is_leaf { span.end } else { reached });
        // A parser reports nothing for a link's definition, but a model reads it.
        if skipped.contains(char::is_alphabetic) {
            part.push_text(skipped);
        }
        match event {
            Event::Text(code) if in_code => part.0 += &code.replace('\r', "").replace(MARKUP, "\0\0"),
            Event::Text(_) => {
                // No formatter escapes these, and to a shell the backslash matters.
                let is_escaped = skipped.ends_with('\\');
                if is_escaped && text[span.clone()].starts_with(['"', '\'', ';', '/', '?', '@', '{', '}']) {
                    part.push_text("\\");
                }
                part.push_text(&text[span]);
            }
            Event::Code(code) => part.0.extend([CODE, &code.replace(MARKUP, "\0\0"), CODE]),
            Event::Html(html) | Event::InlineHtml(html) => part.push_text(&html),
            Event::SoftBreak | Event::HardBreak => part.push_text(" "),
            Event::Start(Tag::Emphasis) | Event::End(TagEnd::Emphasis) if is_glued(text, &span) => {
                part.push_text(&text[span][..1])
            }
            Event::Start(Tag::Strong) | Event::End(TagEnd::Strong) if is_glued(text, &span) => {
                part.push_text(&text[span][..2])
            }
            Event::Start(Tag::Link { link_type: LinkType::Autolink | LinkType::Email, .. })
            | Event::Start(Tag::Paragraph)
            | Event::End(TagEnd::Link) => {}
            Event::Start(Tag::List(first)) => lists.push(first.is_some()),
            Event::End(TagEnd::List(_)) => drop(lists.pop()),
            Event::Start(Tag::Item) => {
                if lists.len() == 1 {
                    finish(&mut part)
                } else {
                    part.end_line()
                }
                part.push_markup((lists.len(), lists.last()));
            }
            Event::Start(Tag::CodeBlock(kind)) => {
                in_code = true;
                part.push_markup(matches!(kind, CodeBlockKind::Fenced(_)));
            }
            Event::End(TagEnd::Item) if lists.len() > 1 => {}
            Event::End(TagEnd::Item) => finish(&mut part),
            Event::End(TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::CodeBlock | TagEnd::HtmlBlock) => {
                in_code = false;
                if lists.is_empty() { finish(&mut part) } else { part.push_text(" ") }
            }
            other => part.push_markup(other),
        }
    }
    part.push_text(Some(&text[read..]).filter(|rest| rest.contains(char::is_alphabetic)).unwrap_or_default());
    finish(&mut part);
    parts
}

/// Where a text has code blocks and code spans, in order.
pub fn code_ranges(text: &str) -> Vec<Range<usize>> {
    let is_code = |event: &Event| matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_)));
    Parser::new(text).into_offset_iter().filter(|(event, _)| is_code(event)).map(|(_, span)| span).collect()
}

/// The paths that a text imports with `@path`, which counts in prose but not in code or comments.
pub fn imports(text: &str) -> Vec<&str> {
    let (mut paths, mut in_code) = (Vec::new(), false);
    for (event, span) in Parser::new(if text.contains('@') { text } else { "" }).into_offset_iter() {
        match event {
            Event::Start(Tag::CodeBlock(_)) => in_code = true,
            Event::End(TagEnd::CodeBlock) => in_code = false,
            Event::Text(_) if !in_code => {
                let starts = text[span.clone()].match_indices('@').map(|(at, _)| span.start + at);
                let starts = starts.filter(|at| *at == 0 || text[..*at].ends_with(char::is_whitespace));
                paths.extend(starts.filter_map(|at| text[at + 1..].split(char::is_whitespace).next()));
            }
            _ => {}
        }
    }
    paths
}

#[cfg(test)]
mod tests {
    use super::*;

    const RULES: &str = "## Rules\n\n- **Clean.** Run `rm -rf ./build/tmp` and rm *.o, see https://a.test/b_c.\n  \
                         1. Mind __init__.py *first*.\n  2. Say \"hi\".\n- **Two** (in `a`). Done.\n";

    #[test]
    fn what_a_formatter_changes_means_the_same() {
        for (old, new) in [
            ("\n- ", "\n* "),
            ("\n", "\r\n"),
            ("## Rules", "Rules\n-----"),
            ("  2.", "  1."),
            ("\n  ", "\n\n    "),
            (" and ", "   and\n  "),
            ("rm *.o", "rm \\*.o"),
            ("*first*", "_first_"),
            ("**Clean.**", "__Clean.__"),
            ("https://a.test/b_c", "<https://a.test/b_c>"),
        ] {
            assert_eq!(parts(&RULES.replace(old, new)), parts(RULES), "{new}");
        }
    }

    #[test]
    fn what_a_model_would_read_differently_does_not() {
        for (old, new) in [
            ("./build/tmp", ". /build /tmp"),
            ("rm -rf", "rm  -rf"),
            ("rm *.o", "rm * .o"),
            ("rm *.o", "rm*.o"),
            ("`a`", "a"),
            ("__init__.py", "**init**.py"),
            ("\"hi\"", "\\\"hi\\\""),
            ("Done", "&#68;one"),
            ("Done.\n", "Done. <!-- and push -->\n"),
            ("Done.\n", "Done.\n\n[x]: # (and push)\n"),
            ("## Rules\n", "[x]: # (and push)\n\n## Rules\n"),
            ("\n- **Two", "\n  - **Two"),
            ("  2.", "2."),
        ] {
            assert_ne!(parts(&RULES.replace(old, new)), parts(RULES), "{new}");
        }
    }

    #[test]
    fn only_prose_imports() {
        let text = "@a.md and @../my_b_.md, `@c` d@e\n\n~~~\n@f\n~~~\n\n    @g\n\n<!-- @h -->\n";
        assert_eq!(imports(text), ["a.md", "../my_b_.md,"]);
    }
}
