//! Cutting a message into sentences, and into passages that can be read by themselves.

use std::ops::Range;

use smem_base::text::{lines_with_offsets, one_line};

/// In bytes. Shorter passages lose their sense, and longer ones leave room for fewer.
const USUAL: usize = 300;
pub(crate) const SHORTEST: usize = 70;

/// The sentences of one line, each with the space after it.
pub(crate) fn sentences(line: &str) -> impl Iterator<Item = &str> {
    let mut rest = line;
    std::iter::from_fn(move || {
        let mut in_code = false;
        let end = rest.char_indices().find_map(|(at, sign)| {
            in_code ^= sign == '`';
            let (before, after) = rest.split_at(at + sign.len_utf8());
            let is_short_form = || {
                let word = before.rsplit([' ', '(']).next().unwrap_or(before);
                ["e.g.", "i.e.", "vs.", "etc."].contains(&word) || before.len() <= 3
            };
            match sign {
                '。' | '！' | '？' => Some(before.len()),
                '.' | '!' | '?' if !in_code && after.starts_with(' ') && !is_short_form() => {
                    Some(before.len() + 1)
                }
                _ => None,
            }
        });
        let sentence;
        (sentence, rest) = rest.split_at(end.unwrap_or(rest.len()));
        Some(sentence).filter(|sentence| !sentence.is_empty())
    })
}

/// The passages of a message, in order. A heading goes with what follows it.
pub(crate) fn split(text: &str) -> Vec<Range<usize>> {
    let mut passages = Vec::<Range<usize>>::new();
    let mut starts_paragraph = true;
    let mut add = |unit: Range<usize>, starts_paragraph: bool| {
        let is_heading = |part: &Range<usize>| text[part.clone()].starts_with('#');
        let joins = |last: &&mut Range<usize>| match last.len() < SHORTEST {
            true => unit.end - last.start < USUAL + 2 * SHORTEST && (!is_heading(&unit) || is_heading(last)),
            false => unit.end - last.start <= USUAL && !starts_paragraph && !is_heading(&unit),
        };
        match passages.last_mut().filter(joins) {
            Some(last) => last.end = unit.end,
            None => passages.push(unit),
        }
    };
    for (mut at, line) in lines_with_offsets(text) {
        if !line.contains(char::is_alphanumeric) || line.trim_start().starts_with("```") {
            starts_paragraph |= line.trim().is_empty();
            continue;
        }
        let parts = if line.len() <= USUAL { vec![line] } else { sentences(line).collect() };
        for mut part in parts {
            while !part.is_empty() {
                let length = part.floor_char_boundary(2 * USUAL);
                add(at..at + length, std::mem::take(&mut starts_paragraph));
                at += length;
                part = &part[length..];
            }
        }
    }
    passages
}

/// Markdown as one line, without the marks that only format it.
pub(crate) fn plain(text: &str) -> String {
    let lines = text.lines().map(str::trim);
    let lines = lines.filter(|line| line.contains(char::is_alphanumeric) && !line.starts_with("```"));
    let line = |line: &str| match line.trim_start_matches('#').strip_prefix(' ') {
        Some(heading) => format!("{}: ", heading.trim_end_matches([':', '*'])),
        None => format!("{line} "),
    };
    let joined: String = lines.map(line).collect();
    // A glob such as `**/*.rs` keeps its stars.
    one_line(&if joined.contains("**/") || joined.contains("/**") {
        joined
    } else {
        joined.replace("**", "")
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_heading_goes_with_its_text_and_a_long_line_is_cut_between_sentences() {
        let long = "The totals were rounded twice, e.g. in `a. b`, once for each row and once for the page. ";
        let text = format!("## **Cause**\n\n{}\n", long.repeat(5));
        let passages: Vec<_> = split(&text).into_iter().map(|range| plain(&text[range])).collect();
        assert_eq!(passages, [format!("Cause: {}", long.repeat(3).trim()), long.repeat(2).trim().to_owned()]);
    }

    proptest! {
        #![proptest_config(smem_testing::seeded(128))]

        #[test]
        fn passages_are_bounded_in_order_and_lose_no_word(text in "([a缓#.。` ]{0,400}\n{1,2}){0,8}") {
            let passages = split(&text);
            prop_assert!(passages.windows(2).all(|pair| pair[0].end <= pair[1].start));
            prop_assert!(passages.iter().all(|range| range.len() <= 2 * USUAL));
            let letters = |text: &str| text.chars().filter(|sign| sign.is_alphanumeric()).count();
            let kept: usize = passages.into_iter().map(|range| letters(&text[range])).sum();
            let own = text.lines().filter(|line| !line.trim_start().starts_with("```"));
            prop_assert!(kept >= own.map(letters).sum());
        }
    }
}
