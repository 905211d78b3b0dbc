//! Markdown as a list of pieces from which a page builds its elements. No text ever becomes markup on the way.

use pulldown_cmark::{Event, Options, Parser, Tag};
use schemars::JsonSchema;
use serde::Serialize;

/// Deeper elements give only their text.
const MAX_DEPTH: usize = 20;

#[derive(Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Piece {
    /// Starts an element with this name.
    Open(&'static str),
    /// Starts a link to this address on the web.
    Link(String),
    Text(String),
    /// Ends the last one that was started.
    Close,
}

fn opening(tag: Tag, is_in_head: bool) -> Piece {
    Piece::Open(match tag {
        Tag::Link { dest_url, .. }
            if ["https://", "http://"].iter().any(|start| dest_url.starts_with(start)) =>
        {
            return Piece::Link(dest_url.into_string());
        }
        Tag::Paragraph | Tag::HtmlBlock => "p",
        // The page has the first level, and a text may skip any.
        Tag::Heading { .. } => "h2",
        Tag::BlockQuote(_) => "blockquote",
        Tag::CodeBlock(_) => "pre",
        Tag::List(Some(_)) => "ol",
        Tag::List(None) => "ul",
        Tag::Item => "li",
        Tag::Table(_) => "table",
        Tag::TableHead | Tag::TableRow => "tr",
        Tag::TableCell if is_in_head => "th",
        Tag::TableCell => "td",
        Tag::Emphasis => "em",
        Tag::Strong => "strong",
        Tag::Strikethrough => "s",
        _ => "span",
    })
}

/// HTML stays text, an image gives its description, and so does a link that does not lead to the web.
pub fn pieces(text: &str) -> Vec<Piece> {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let text = smem_base::markdown::without_comments(text);
    let mut pieces = Vec::new();
    let mut depth = 0;
    let mut is_in_head = false;
    for event in Parser::new_ext(&text, options) {
        match event {
            Event::Start(tag) => {
                depth += 1;
                is_in_head = tag == Tag::TableHead || is_in_head && tag != Tag::TableRow;
                pieces.extend((depth <= MAX_DEPTH).then(|| opening(tag, is_in_head)));
            }
            Event::End(_) => {
                pieces.extend((depth <= MAX_DEPTH).then_some(Piece::Close));
                depth -= 1;
            }
            Event::Code(code) => {
                pieces.extend([Piece::Open("code"), Piece::Text(code.into_string()), Piece::Close])
            }
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                pieces.push(Piece::Text(text.into_string()))
            }
            Event::SoftBreak => pieces.push(Piece::Text(" ".to_owned())),
            Event::HardBreak => pieces.extend([Piece::Open("br"), Piece::Close]),
            Event::Rule => pieces.extend([Piece::Open("hr"), Piece::Close]),
            Event::TaskListMarker(is_done) => {
                pieces.push(Piece::Text(if is_done { "☑ " } else { "☐ " }.to_owned()))
            }
            _ => {}
        }
    }
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_link_to_the_web_is_one_and_depth_is_bounded() {
        let links = pieces(
            "[a](javascript:alert(1)) ![b](https://x.test/b.png) [c](https://x.test/c) <a href=//x.test>",
        );
        let links = Vec::from_iter(links.into_iter().filter(|piece| matches!(piece, Piece::Link(_))));
        assert_eq!(links, [Piece::Link("https://x.test/c".to_owned())]);
        assert_eq!(pieces(&format!("{} deep", ">".repeat(5000))).len(), 2 * MAX_DEPTH + 1);
    }
}
