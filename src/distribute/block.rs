//! Our marked block in a file that belongs to the user.

use std::ops::Range;

use crate::base::text::sha256_hex;
use crate::git::Oid;

const MARKER: &str = "<!-- git-smem:";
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
        if line.trim_start().starts_with(MARKER) {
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

/// Where our block is if git left a merge conflict in it, and the lines inside it on either side.
/// Two branches that both rendered meet so, and a new block settles it.
pub(super) fn find_conflicted(text: &str) -> Option<(Range<usize>, Vec<&str>)> {
    // A unit is a plain line or a whole conflict, with the lines that each side has there.
    let (mut units, mut side, mut offset) = (Vec::<(Range<usize>, [Vec<&str>; 3])>::new(), None, 0);
    for line in text.split_inclusive('\n') {
        if side.is_none() {
            units.push((offset..offset, Default::default()));
        }
        offset += line.len();
        let (place, sides) = units.last_mut()?;
        place.end = offset;
        match (line.get(..7), side) {
            (Some("<<<<<<<"), None) => side = Some(0),
            (Some("|||||||"), Some(0)) => side = Some(2),
            (Some("======="), Some(_)) => side = Some(1),
            (Some(">>>>>>>"), Some(1)) => side = None,
            _ if line.trim().is_empty() => {}
            (_, Some(side)) => sides[side].push(line.trim()),
            (_, None) => sides.iter_mut().for_each(|lines| lines.push(line.trim())),
        }
    }
    let is_marker = |line: &&str| line.starts_with(MARKER);
    let is_marked = |(_, sides): &(_, [Vec<&str>; 3])| sides.iter().flatten().any(is_marker);
    let units = &units[units.iter().position(is_marked)?..=units.iter().rposition(is_marked)?];
    let [ours, theirs] = [0, 1]
        .map(|side| units.iter().flat_map(|(_, sides)| sides[side].iter().copied()).collect::<Vec<_>>());
    let is_block = |lines: &[&str]| match lines {
        [first, body @ .., last] => {
            first.starts_with(BEGIN) && last.starts_with(END) && !body.iter().any(is_marker)
        }
        _ => lines.is_empty(),
    };
    (side.is_none() && ours != theirs && is_block(&ours) && is_block(&theirs)).then_some((
        units.first()?.0.start..units.last()?.0.end,
        ours.into_iter().chain(theirs).filter(|line| !is_marker(line)).collect(),
    ))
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
    named_commits(text).next()
}

/// The same for each side of a merge conflict.
pub(super) fn named_commits(text: &str) -> impl Iterator<Item = Oid> {
    text.split(BEGIN)
        .skip(1)
        .filter_map(|rest| rest.trim_start().strip_prefix("catalog=")?.split(' ').next()?.parse().ok())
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
