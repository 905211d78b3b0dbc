//! Finding the one thing that a user means by a shortened name.

use anyhow::Result;

use crate::error::fail;

/// The ways in which a name may be meant by what was typed, the surest first: as it is, by the last part
/// of a key, by the start of either, and by a key's start without its first part.
const WAYS: [fn(&str, &str) -> bool; 5] = [
    |name, wanted| name == wanted,
    |name, wanted| locus(name) == wanted,
    |name, wanted| name.starts_with(wanted),
    |name, wanted| locus(name).starts_with(wanted),
    |name, wanted| {
        wanted.contains(':') && name.split_once(':').is_some_and(|(_, rest)| rest.starts_with(wanted))
    },
];

fn locus(name: &str) -> &str {
    name.splitn(3, ':').last().unwrap_or(name)
}

/// Whether `wanted` means `name` in any of the ways.
pub fn may_mean(name: &str, wanted: &str) -> bool {
    WAYS.iter().any(|way| way(name, wanted))
}

/// The index of the item that `wanted` means in the surest way. Several are an error that lists them.
pub fn by_name<T>(
    items: &[T],
    wanted: &str,
    noun: &str,
    names: impl Fn(&T) -> Vec<String>,
) -> Result<Option<usize>> {
    let names: Vec<_> = items.iter().map(names).collect();
    for way in WAYS.into_iter().filter(|_| !wanted.is_empty()) {
        let found: Vec<_> =
            (0..items.len()).filter(|index| names[*index].iter().any(|name| way(name, wanted))).collect();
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
pub fn ambiguous(wanted: &str, noun: &str, found: &[&str]) -> anyhow::Error {
    let (some, more) = (found[..found.len().min(5)].join(", "), if found.len() > 5 { ", …" } else { "" });
    fail(format!("{wanted:?} matches {} {noun}s: {some}{more}", found.len()), "give more of the name")
}
