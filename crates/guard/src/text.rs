//! Finding a guard's text in a longer one.

use smem_base::expressions::compile;
use smem_shell::HOLE;

fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// How often a plain text occurs, other than as part of a longer word: `print(` is not in `pprint(`.
pub(super) fn occurrences(wanted: &str, text: &str) -> usize {
    let stands_alone = |(at, _): &(usize, &str)| {
        let goes_on_before = wanted.starts_with(is_in_word) && text[..*at].ends_with(is_in_word);
        let goes_on_after = wanted.ends_with(is_in_word) && text[at + wanted.len()..].starts_with(is_in_word);
        !goes_on_before && !goes_on_after
    };
    text.match_indices(wanted).filter(stands_alone).count()
}

/// The same for a text that may be a regular expression, in which `^` and `$` hold for each line.
pub(super) fn count(wanted: &str, is_expression: bool, text: &str) -> usize {
    match is_expression {
        true => compile(&format!("(?mR){wanted}")).map_or(0, |expression| expression.find_iter(text).count()),
        false => occurrences(wanted, text),
    }
}

/// Whether a text with unknown parts could be `wanted`.
pub(super) fn may_be(text: &str, wanted: &str) -> bool {
    let (Some((start, _)), Some((_, end))) = (text.split_once(HOLE), text.rsplit_once(HOLE)) else {
        return false;
    };
    match wanted.split_once('*') {
        Some((head, _)) => head.starts_with(start) || start.starts_with(head),
        None => wanted.starts_with(start) && wanted.ends_with(end),
    }
}
