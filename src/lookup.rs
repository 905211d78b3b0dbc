//! Finding the one thing that a user means by a shortened name.

use anyhow::Result;

use crate::error::fail;

/// The index of the item that has `wanted` as a name, as the last part of a key, or as the start of
/// either, in that order. Several at one level are an error that lists them.
pub(crate) fn by_name<T>(
    items: &[T],
    wanted: &str,
    noun: &str,
    names: impl Fn(&T) -> Vec<String>,
) -> Result<Option<usize>> {
    let names: Vec<_> = items.iter().map(names).collect();
    let locus = |name: &str| name.splitn(3, ':').last().unwrap_or(name).to_owned();
    let tests: [&dyn Fn(&str) -> bool; 4] =
        [&|name| name == wanted, &|name| locus(name) == wanted, &|name| name.starts_with(wanted), &|name| {
            locus(name).starts_with(wanted)
        }];
    for test in tests.into_iter().filter(|_| !wanted.is_empty()) {
        let found: Vec<_> =
            (0..items.len()).filter(|index| names[*index].iter().any(|name| test(name))).collect();
        match found[..] {
            [] => {}
            [only] => return Ok(Some(only)),
            _ => {
                return Err(ambiguous(
                    wanted,
                    noun,
                    &found.iter().map(|index| names[*index][0].as_str()).collect::<Vec<_>>(),
                ));
            }
        }
    }
    Ok(None)
}

/// The error for a name that fits several things.
pub(crate) fn ambiguous(wanted: &str, noun: &str, found: &[&str]) -> anyhow::Error {
    let (some, more) = (found[..found.len().min(5)].join(", "), if found.len() > 5 { ", …" } else { "" });
    fail(format!("{wanted:?} matches {} {noun}s: {some}{more}", found.len()), "give more of the name")
}
