//! Cutting an output into comments, and a comment down to its writer's words.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use super::calls::Fetch;
use crate::prose::MAX_REVIEW;

/// An object with one of these is the pull request, whose `body` is its description.
const PULL_REQUEST_FIELDS: &[&str] = &["title", "headRefName", "comments", "reviews"];
/// A shorter paragraph is a heading, or a label such as an author's name.
const FEWEST_WORDS: usize = 5;

/// The comments in the output of a fetch. They may still hold secrets.
pub(crate) fn comments(output: &str, fetch: Fetch) -> Vec<String> {
    // Claude Code saves a long output to a file, and shows its start after a heading.
    let preview = output.strip_prefix("<persisted-output>").and_then(|rest| rest.split_once("):\n"));
    let output =
        preview.map_or(output, |(_, start)| start.trim_end().trim_end_matches("</persisted-output>"));
    let mut bodies = json_bodies(output);
    if bodies.is_empty() {
        bodies = between_separators(output);
    }
    if bodies.is_empty() && fetch == Fetch::Plain && !is_json(output) {
        return paragraphs(&words_of(output));
    }
    bodies.iter().map(|body| words_of(body)).collect()
}

fn is_json(output: &str) -> bool {
    let start = output.trim_start_matches(['[', ' ', '\r', '\n']);
    start.starts_with(['{', '"', ']'])
}

/// Outputs are often cut short or follow other text, so the fields are searched for and nothing is parsed whole.
fn json_bodies(output: &str) -> Vec<String> {
    static BODY: LazyLock<Regex> = LazyLock::new(|| {
        let field = r#""(?:[a-z_]*body|lastBody|firstBody|body_text|bodyText)": ?"((?:[^"\\\n]|\\.)*)(?:",\s*"(title|headRef\w+|comments|commits|files|reviews)": ?[\["])?"#;
        Regex::new(field).expect("it is valid")
    });
    let descriptions = descriptions(output);
    // Where the object is cut short, the next field may still show whose body this is.
    let is_comment = |found: &Captures| found.get(2).is_none();
    let written = BODY.captures_iter(output).filter(is_comment).map(|found| format!("\"{}\"", &found[1]));
    let bodies = written.filter_map(|text| serde_json::from_str(&text).ok());
    bodies.filter(|body| !descriptions.contains(body)).collect()
}

fn descriptions(output: &str) -> Vec<String> {
    let later_starts = output.match_indices("\n{").map(|(at, _)| at);
    let description = |start: usize| {
        let object: Value = serde_json::Deserializer::from_str(&output[start..]).into_iter().next()?.ok()?;
        let is_pull_request = PULL_REQUEST_FIELDS.iter().any(|field| object.get(field).is_some());
        object.get("body").filter(|_| is_pull_request)?.as_str().map(str::to_owned)
    };
    [0].into_iter().chain(later_starts).filter_map(description).collect()
}

/// `gh` and `glab` print a comment's fields, its author first, and then its body between two lines of `--`.
fn between_separators(output: &str) -> Vec<String> {
    let text = format!("\n{}\n", output.replace('\r', ""));
    let body = |comment: &str| {
        let (fields, rest) = comment.split_once("\n--\n")?;
        let is_description = fields.contains("\nlabels:");
        let body = rest.rsplit_once("\n--\n").map_or(rest, |(body, _)| body);
        (!is_description).then(|| body.trim_end().trim_end_matches("\n--").to_owned())
    };
    text.split("\nauthor:\t").skip(1).filter_map(body).collect()
}

fn paragraphs(text: &str) -> Vec<String> {
    let mut all = Vec::new();
    for paragraph in text.split("\n\n") {
        // A filter that prints one comment a line leaves no empty line between them.
        if paragraph.len() > MAX_REVIEW {
            all.extend(paragraph.lines());
        } else {
            all.push(paragraph);
        }
    }
    all.retain(|text| text.split_whitespace().count() >= FEWEST_WORDS);
    all.into_iter().map(str::to_owned).collect()
}

/// A text without HTML comments, `<details>` blocks, images and the tags of links.
fn without_markup(text: &str) -> String {
    static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
        let tags = "details|a|img|picture|source|p|div|br|sub|sup|h[1-6]";
        let image = r"\[!\[[^\]]*\]\([^)]*\)\]\([^)]*\)|!\[[^\]]*\]\([^)]*\)";
        // A tag in a code span is what the comment is about.
        Regex::new(&format!(r"`[^`\n]+`|<!--(?s:.*?)(?:-->|\z)|</?(?:{tags})(?: [^<>]*)?(?:/?>|\z)|{image}"))
            .expect("it is valid")
    });
    let mut kept = String::new();
    let mut depth = 0_usize;
    let mut from = 0;
    for mark in MARKUP.find_iter(text).filter(|mark| !mark.as_str().starts_with('`')) {
        if depth == 0 {
            kept.push_str(&text[from..mark.start()]);
        }
        from = mark.end();
        if mark.as_str().starts_with("<details") {
            depth += 1;
        } else if mark.as_str().starts_with("</details") {
            depth = depth.saturating_sub(1);
        }
    }
    kept + if depth == 0 { &text[from..] } else { "" }
}

/// The same without diffs, and with one empty line between paragraphs.
fn words_of(body: &str) -> String {
    let mut kept = String::new();
    let mut in_fence = false;
    let mut in_hunk = false;
    for line in without_markup(body).lines() {
        let language = line.trim().strip_prefix("```").map(|rest| rest.trim_start_matches('`'));
        if in_fence {
            in_fence = language.is_none();
            continue;
        }
        in_fence = language.is_some_and(|name| name == "diff" || name.starts_with("suggestion"));
        in_hunk = line.contains("@@ -") || in_hunk && line.starts_with(['+', '-', ' ', '\\']);
        let is_spare = line.trim().is_empty() && kept.ends_with("\n\n");
        if !in_fence && !in_hunk && !is_spare {
            kept.extend([line.trim_end(), "\n"]);
        }
    }
    kept.trim().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_of_output_gives_its_comments() {
        let listed = "author:\tbo\nstatus:\tnone\n--\nName it.\n\nTwice.\n--\nauthor:\tcy\nstatus:\tnone\n--\nTest it.\n--\n";
        let folded = r#"[{"body": "<!-- bot -->Keep `<details>`.<details>a<details>b</details>c</details>\n```diff\n-x\n```"}]"#;
        for (output, expected) in [
            (listed, &["Name it.\n\nTwice.", "Test it."][..]),
            (
                r#"{"body":"What I did","commits":[{"messageBody":"Why"}],"reviews":[{"body":"![P1](a.svg) No"#,
                &["No"],
            ),
            (folded, &["Keep `<details>`."]),
            (r#"{"body":"What I did","comments":[{"body":"Name it."}]}"#, &["Name it."]),
            (r#"[{"diff_hunk":"@@ -1 +1 @@","body":"Name it."},{"body":"Cut sh"#, &["Name it.", "Cut sh"]),
            ("bo:\n\n@@ -1 +1 @@\n-old\n+new\nThis lock is never freed.\n", &["This lock is never freed."]),
            (r#"[{"id": 1, "path": "a b c d e"}]"#, &[]),
        ] {
            assert_eq!(comments(output, Fetch::Plain), expected, "{output}");
        }
        assert!(comments("A page of some other file.", Fetch::Marked).is_empty());
    }
}
