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
                let some: Vec<_> = found.iter().take(5).map(|index| names[*index][0].as_str()).collect();
                let more = if found.len() > some.len() { ", …" } else { "" };
                return Err(fail(
                    format!("{wanted:?} matches {} {noun}s: {}{more}", found.len(), some.join(", ")),
                    "give more of the name",
                ));
            }
        }
    }
    Ok(None)
}
