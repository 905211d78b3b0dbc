//! Our marked block in a file that belongs to the user.

use std::ops::Range;

use crate::git::Oid;
use crate::text::sha256_hex;

const BEGIN: &str = "<!-- git-smem:begin";
const END: &str = "<!-- git-smem:end";

/// Notices hand edits. White space is left out, so that a formatter or a change of line ends is none.
fn checksum(body: &str) -> String {
    sha256_hex(body.split_whitespace().collect::<String>())[..12].to_owned()
}

/// The block around `body`, with Unix line ends.
pub(super) fn wrap(body: &str, catalog: Oid) -> String {
    format!("{BEGIN} catalog={catalog} sum={} -->\n\n{body}\n{END} -->\n", checksum(body))
}

/// Where our block is. The error is a line number and what is wrong there.
pub(super) fn find(text: &str) -> Result<Option<Range<usize>>, (usize, &'static str)> {
    let (mut markers, mut offset) = (Vec::new(), 0);
    for (index, line) in text.split_inclusive('\n').enumerate() {
        if line.trim_start().starts_with("<!-- git-smem:") {
            markers.push((index + 1, line.trim(), offset..offset + line.len()));
        }
        offset += line.len();
    }
    match &markers[..] {
        [] => Ok(None),
        [(number, begin, first), (_, end, last)] if begin.starts_with(BEGIN) && end.starts_with(END) => {
            let is_intact = begin.ends_with(&format!(" sum={} -->", checksum(&text[first.end..last.start])))
                && *end == format!("{END} -->");
            if is_intact {
                Ok(Some(first.start..last.end))
            } else {
                Err((*number, "the git-smem block was edited by hand"))
            }
        }
        [.., (number, ..)] => {
            Err((*number, "the git-smem markers are damaged; there must be one begin and one end"))
        }
    }
}

/// `text` with its block, at `place`, replaced by `block`, added if it had none, or removed.
pub(super) fn splice(text: &str, place: Option<Range<usize>>, block: Option<&str>, line_end: &str) -> String {
    let block = block.map(|block| block.replace('\n', line_end));
    match (place, block) {
        (Some(place), Some(block)) => [&text[..place.start], &block, &text[place.end..]].concat(),
        // The line end that set the block apart goes with it.
        (Some(place), None) if place.end == text.len() => {
            text[..place.start].strip_suffix(line_end).unwrap_or(&text[..place.start]).to_owned()
        }
        (Some(place), None) => [&text[..place.start], &text[place.end..]].concat(),
        (None, Some(block)) => [text, if text.is_empty() { "" } else { line_end }, &block].concat(),
        (None, None) => text.to_owned(),
    }
}

/// The catalog commit that a text's block names.
pub(super) fn named_commit(text: &str) -> Option<Oid> {
    text.split_once(BEGIN)?.1.trim_start().strip_prefix("catalog=")?.split(' ').next()?.parse().ok()
}

/// Whether two texts differ only in white space, and in the commits that their blocks name.
pub(super) fn is_same(one: &str, other: &str) -> bool {
    let words = |text: &str| {
        text.lines()
            .filter(|line| !line.trim_start().starts_with(BEGIN))
            .flat_map(str::split_whitespace)
            .collect::<String>()
    };
    words(one) == words(other)
}
