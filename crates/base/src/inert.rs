//! Text that stays text in a markdown file which agents read.

use super::meaning::glued_marks;
use super::text::{one_line, printable};

/// Puts the words into code spans that a formatter would take for emphasis and rewrite, such as `__init__.py`.
fn protect_words(line: &str) -> String {
    let (marks, mut start) = (glued_marks(line), 0);
    let protected = line.split(' ').map(|word| {
        let has_mark =
            marks.get(marks.partition_point(|at| *at < start)).is_some_and(|at| *at < start + word.len());
        start += word.len() + 1;
        let bare = word.trim_end_matches(['.', ',', ';', ':']);
        if has_mark && !word.contains('`') {
            format!("`{bare}`{}", &word[bare.len()..])
        } else {
            word.to_owned()
        }
    });
    protected.collect::<Vec<_>>().join(" ")
}

/// Text as one line of markdown that can neither open a comment or a tag, nor import a file with `@`.
///
/// An `@` is harmless in a code span. So each gets one, and all that could take a backtick from a span is
/// disarmed: escapes, tags, addresses and the targets of links.
pub fn inert(text: &str) -> String {
    // Not even inside a code span, since agents remove comments without parsing markdown.
    let line = one_line(&printable(&one_line(text))).replace("<!--", "<! --").replace("-->", "-- >");
    let line = if line.contains(['*', '_']) { protect_words(&line) } else { line };
    let (mut safe, mut rest) = (Inert::default(), line.as_str());
    // The lengths of backtick runs that are known to have no partner further on.
    let mut unpaired = std::collections::HashSet::new();
    while let Some(at) = rest.find(['`', '@', '\\', '<', ']']) {
        let (plain, special) = rest.split_at(at);
        safe.push(plain);
        let run = special.len() - special.trim_start_matches('`').len();
        // Whether only plain characters lead up to `close`.
        let is_plain_until = |from: usize, close: char| {
            special[from..].chars().take(500).find(|c| *c == close || " `@\\<(".contains(*c)) == Some(close)
        };
        // What follows a `<` up to an `@`, if it could be the start of an email address.
        let mailbox = || {
            let end = special[1..].find([' ', '<', '>', '@'])?;
            special[1 + end..].starts_with('@').then(|| &special[1..1 + end])
        };
        let (replacement, length) = match special.as_bytes() {
            [b'`', ..] => {
                match (!unpaired.contains(&run)).then(|| closing_run(&special[run..], run)).flatten() {
                    Some(end) => (safe.span(&special[..run + end]), run + end),
                    // Left open, it would pair with a later one and expose that span's content.
                    None => {
                        unpaired.insert(run);
                        ("'".repeat(run), run)
                    }
                }
            }
            [b'@', ..] if safe.has_address || !safe.text.ends_with(char::is_alphanumeric) => {
                let word = special.split([' ', '`']).next().unwrap_or(special);
                let word = word.trim_end_matches(['.', ',', ';', ':', ')']);
                (safe.span(&format!("`{word}`")), word.len())
            }
            [b'\\', b'`' | b'@' | b'\\' | b'<', ..] => ("\\\\".to_owned(), 1),
            // Whether the backtick opens a span must not hang on an escape, which a formatter may drop.
            [b'<', ..] if mailbox().is_some_and(|name| name.contains('`')) => ("< ".to_owned(), 1),
            [b'<', next, ..]
                if next.is_ascii_alphabetic() || b"/!?".contains(next) || mailbox().is_some() =>
            {
                ("\\<".to_owned(), 1)
            }
            [b']', b'(', ..] if !is_plain_until(2, ')') => ("]\\(".to_owned(), 2),
            [b']', b'[', ..] if !is_plain_until(2, ']') => ("]\\[".to_owned(), 2),
            _ => (special[..1].to_owned(), 1),
        };
        safe.push(&replacement);
        rest = &special[length..];
    }
    safe.text + rest
}

#[derive(Default)]
struct Inert {
    text: String,
    /// Whether the last word so far holds an address, which some parsers make a link of.
    has_address: bool,
}

impl Inert {
    fn push(&mut self, text: &str) {
        let word = text.rsplit(' ').next().unwrap_or(text);
        self.has_address &= word.len() == text.len();
        self.has_address |=
            !text.ends_with('`') && ["@", "://", "www."].iter().any(|sign| word.contains(sign));
        self.text += text;
    }

    /// A code span as it must follow the text: apart from another, and from an address that would swallow its start.
    fn span(&self, span: &str) -> String {
        let is_apart = self.text.ends_with('`') || (self.has_address && span.contains([' ', '<']));
        [if is_apart { " " } else { "" }, span].concat()
    }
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
            ("[a](`) @x `", "[a]\\(`) @x `"),
            ("<1`a@b.c> @x `", "< 1`a@b.c> @x `"),
            ("http://a.test/`b @x`", "http://a.test/ `b @x`"),
            ("see [it](http://a.test) and a[0][1]", "see [it](http://a.test) and a[0][1]"),
            ("touch __init__.py, rm a/*.o b/*.o *now*", "touch `__init__.py`, rm `a/*.o` `b/*.o` *now*"),
            ("`a`@b", "`a` `@b`"),
            ("x\n<!-- git-smem:end -->\n# Y <script>", "x \\<! -- git-smem:end -- > # Y \\<script>"),
        ] {
            assert_eq!(inert(text), expected);
        }
    }

    proptest::proptest! {
        #![proptest_config(smem_testing::seeded(3000))]
        #[test]
        fn no_rule_imports_a_file(fields in proptest::array::uniform3(r#"(`|``| @x|@|\[|\]|\(|\)|\]\(|<|>|1|a|\.| |\\|\*|_|"|:|http://){0,12}"#)) {
            let [name, summary, step] = fields.map(|field| inert(&field));
            let rule = format!("- **{name}.** {summary}\n  1. {step}\n");
            proptest::prop_assert!(crate::meaning::imports(&rule).is_empty(), "{rule}");
        }
    }
}
