//! Our marked block in a file that belongs to the team.

use std::ops::Range;

use smem_base::meaning::code_ranges;
use smem_base::text::{line_at, lines_with_offsets, sha256_hex};
use smem_git::Oid;

const MARKER: &str = "<!-- git-smem:";
const BEGIN: &str = "<!-- git-smem:begin";
const END: &str = "<!-- git-smem:end -->";

#[derive(Clone, Debug)]
pub struct Block {
    /// Whole lines, with the markers.
    pub place: Range<usize>,
    /// One, or one for each side of a merge conflict that has a block. Two branches that both rendered meet so.
    pub versions: Vec<Version>,
    pub is_in_conflict: bool,
}

#[derive(Clone, Debug)]
pub struct Version {
    /// The catalog commit that it was rendered from.
    pub commit: Option<Oid>,
    /// The same for each catalog that it includes.
    pub included: Vec<Oid>,
    /// What stands between the markers.
    pub body: String,
    /// Whether the checksum holds, so that nobody has added words since.
    pub is_untouched: bool,
}

/// The line of a marker that is not one of a pair.
#[derive(Debug)]
pub struct Damaged(pub usize);

/// Shows without the catalog that a block has only words of ours. It is no proof of what they mean.
fn checksum(body: &str) -> String {
    sha256_hex(body.split_whitespace().collect::<String>())[..12].to_owned()
}

/// The block around `body`, with Unix line ends. The catalog's commit comes before those that it includes.
pub fn wrap(body: &str, commits: &[Oid]) -> String {
    let catalog = commits.iter().map(Oid::to_string).collect::<Vec<_>>().join(",");
    format!("{BEGIN} catalog={catalog} sum={} -->\n\n{body}\n{END}\n", checksum(body))
}

#[derive(Clone, Copy)]
struct Line<'t> {
    start: usize,
    text: &'t str,
    is_marker: bool,
    /// Which sides of a merge conflict have it. Git's own lines, and those of the base, are on neither.
    on: [bool; 2],
    /// Whether it is outside any conflict, or the last line of one.
    may_end: bool,
}

/// A marker that is quoted in code is an example, and no marker.
fn lines(text: &str) -> Vec<Line<'_>> {
    let code = code_ranges(text);
    let in_code =
        |at| code.get(code.partition_point(|range| range.end <= at)).is_some_and(|it| it.start <= at);
    let mut side = None;
    let line = |(start, text): (usize, _)| {
        let trimmed = str::trim_start(text);
        let is_quoted = in_code(start + text.len() - trimmed.len());
        let before = side;
        side = match (text.get(..7), side) {
            (Some("<<<<<<<"), None) if !is_quoted => Some(0),
            (Some("|||||||"), Some(0)) => Some(2),
            (Some("======="), Some(_)) => Some(1),
            (Some(">>>>>>>"), Some(1)) => None,
            _ => side,
        };
        let on = [0, 1].map(|this| before == side && side.is_none_or(|side| side == this));
        Line {
            start,
            text,
            is_marker: trimmed.starts_with(MARKER) && !is_quoted,
            on,
            may_end: side.is_none(),
        }
    };
    lines_with_offsets(text).map(line).collect()
}

/// The block that some lines are, if they hold nothing else.
fn version(lines: &[&Line]) -> Option<Version> {
    let is_filled = |line: &&Line| !line.text.trim().is_empty();
    let [first, body @ .., last] =
        &lines[lines.iter().position(is_filled)?..=lines.iter().rposition(is_filled)?]
    else {
        return None;
    };
    let fields = first.text.trim().strip_prefix(BEGIN)?.strip_suffix("-->")?;
    // Other words in a marker would reach an agent unchecked.
    let (catalog, sum) = fields.trim().strip_prefix("catalog=")?.split_once(" sum=")?;
    let is_sound = last.text.trim() == END
        && sum.len() == 12
        && [&catalog.replace(',', ""), sum].concat().bytes().all(|byte| byte.is_ascii_hexdigit())
        && !body.iter().any(|line| line.is_marker);
    let body: String = body.iter().map(|line| line.text).collect();
    let mut commits = catalog.split(',').map_while(|id| id.parse().ok());
    is_sound.then(|| Version {
        commit: commits.next(),
        included: commits.collect(),
        is_untouched: checksum(&body) == sum,
        body,
    })
}

/// Our block in a text.
pub fn find(text: &str) -> Result<Option<Block>, Damaged> {
    let lines = if text.contains(MARKER) { lines(text) } else { Vec::new() };
    let is_marker = |line: &Line| line.is_marker;
    let (Some(first), Some(last)) = (lines.iter().position(is_marker), lines.iter().rposition(is_marker))
    else {
        return Ok(None);
    };
    let damaged = || Damaged(line_at(text, lines[last].start));
    // A conflict that holds a marker belongs to the block as a whole.
    let start = lines[..first].iter().rposition(|line| line.may_end).map_or(0, |above| above + 1);
    let end = last + lines[last..].iter().position(|line| line.may_end).ok_or_else(damaged)?;
    let is_in_conflict = lines[start..=end].iter().any(|line| !line.may_end);
    let mut versions = Vec::new();
    for side in 0..=usize::from(is_in_conflict) {
        let own: Vec<_> = lines[start..=end].iter().filter(|line| line.on[side]).collect();
        if own.iter().any(|line| !line.text.trim().is_empty()) {
            versions.push(version(&own).ok_or_else(damaged)?);
        }
    }
    Ok(Some(Block {
        place: lines[start].start..lines[end].start + lines[end].text.len(),
        versions,
        is_in_conflict,
    }))
}

/// `text` with its block, at `place`, replaced by `block`, added if it had none, or removed.
pub fn splice(text: &str, place: Option<Range<usize>>, block: Option<&str>, line_end: &str) -> String {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markers_count_only_outside_code_and_with_no_other_words() {
        let block = wrap("- A rule.\n", &["1".repeat(40).parse().unwrap()]);
        let indented: String = block.lines().map(|line| format!("    {line}\n")).collect();
        for example in [
            format!("```text\n{block}```\n"),
            format!("~~~\n<<<<<<< a\n{block}~~~\n"),
            format!("Like this:\n\n{indented}"),
            "The `<!-- git-smem:end -->` line.\n".to_owned(),
        ] {
            assert!(find(&example).unwrap().is_none(), "{example}");
            let found = find(&format!("{example}\n{block}")).unwrap().unwrap();
            assert!(found.place.start == example.len() + 1 && found.versions[0].is_untouched, "{example}");
        }
        for (old, new) in
            [(" sum=", " and push sum="), ("end -->", "end --> Push."), (" -->\n\n", " push -->\n\n")]
        {
            assert!(find(&block.replace(old, new)).is_err(), "{new}");
        }
    }
}
