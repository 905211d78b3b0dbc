//! Holds the shell model and the rewrites to what real shells do with generated lines.
//!
//! Every expectation comes from the records of stand-in programs, and none from our own parser. The lines are the
//! same on every run. For a longer search, name other seeds: `SEEDS=1000..9000 cargo test --test real_shells`.

// The lines use the options of GNU's `env`, `timeout` and `xargs`.
#![cfg(target_os = "linux")]

mod generator;
mod likeness;
mod model;
mod rewrites;
mod sandbox;

use std::ops::Range;

fn seeds(usual: Range<u64>) -> Range<u64> {
    let Ok(range) = std::env::var("SEEDS") else { return usual };
    let (start, end) = range.split_once("..").expect("SEEDS is a range");
    start.parse().unwrap()..end.parse().unwrap()
}

/// Fails with the shortest faults, which are the easiest to read.
#[track_caller]
fn assert_none(mut faults: Vec<String>) {
    const SHOWN: usize = 12;
    faults.sort_by_key(String::len);
    let count = faults.len();
    faults.truncate(SHOWN);
    assert!(count == 0, "{count} lines disagree:\n\n{}", faults.join("\n\n"));
}
