//! The cells below a telling name in a table's heading.

use std::ops::Range;

use super::judge::{Link, is_secret};
use super::names::Meaning::{Password, Token};
use super::names::Name;
use super::value::{Value, value_at};

/// Markdown and database shells, boxes, and tab- or comma-separated values.
const BORDERS: [char; 4] = ['|', '│', '\t', ','];

/// A longer line is no heading.
const MAX_HEADING: usize = 200;

/// The secrets in the column that `name` heads.
pub(super) fn column<'t>(text: &'t str, name: &Name, last_table: &mut Range<usize>) -> Vec<Value<'t>> {
    let mut values = Vec::new();
    let Some(heading) = Heading::around(text, name) else { return values };
    // A row of a table that was read is no heading, so each row is read once for each column.
    if heading.start > last_table.start && heading.start < last_table.end {
        return values;
    }
    let mut at = heading.end;
    for row in text[heading.end..].split_inclusive('\n') {
        let is_rule = row.contains(['-', '─']) && !row.contains(char::is_alphanumeric);
        if !is_rule && row.matches(heading.border).count() != heading.borders {
            break;
        }
        let start = row.split_inclusive(heading.border).take(heading.column).map(str::len).sum::<usize>();
        let cell = row[start..].split(heading.border).next().unwrap_or_default();
        let cell_end = at + start + cell.trim_end().len();
        let value = value_at(&text[..cell_end], cell_end - cell.trim().len());
        // Commas also stand between the lines of code, so only bars prove a table.
        let link = if heading.border == ',' { Link::Near } else { Link::Label };
        if is_secret(&text[..cell_end], name, link, &value) {
            values.push(value);
        }
        at += row.len();
    }
    *last_table = heading.start..at;
    values
}

struct Heading {
    start: usize,
    end: usize,
    border: char,
    /// How many borders the line has, and how many of them stand before the name.
    borders: usize,
    column: usize,
}

impl Heading {
    fn around(text: &str, name: &Name) -> Option<Self> {
        if !matches!(name.meaning, Password | Token) {
            return None;
        }
        let next = text[name.range.end..].trim_start_matches(['*', '`', '"', ' ']);
        if !next.starts_with(BORDERS) && !next.starts_with(['\r', '\n', '(']) {
            return None;
        }
        let before =
            &text[text.floor_char_boundary(name.range.start.saturating_sub(MAX_HEADING))..name.range.start];
        let before = before.rsplit('\n').next()?;
        let after = &text[name.range.end..text.floor_char_boundary(name.range.end + MAX_HEADING)];
        let (after, _) = after.split_once('\n')?;
        let start = name.range.start - before.len();
        let end = name.range.end + after.len() + 1;
        let line = &text[start..end];
        let border = BORDERS.into_iter().find(|border| line.trim().contains(*border))?;
        let is_code = line.contains(['=', ':', ';', '{']);
        let borders = line.matches(border).count();
        (!is_code).then_some(Self { start, end, border, borders, column: before.matches(border).count() })
    }
}
