//! What the property tests share.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;

/// The same cases on every run.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(2026), failure_persistence: None, ..Config::default() }
}

/// Text that is rich in what breaks parsers.
pub fn awkward_text() -> impl Strategy<Value = String> {
    let pieces = [
        "\n",
        "\r\n",
        "\n\n",
        "\"",
        "\\",
        "\0",
        "\x1b[2J",
        "\u{2028}",
        "😀",
        "é",
        "`",
        "@x",
        "# ",
        "---",
        "Source-Key: x",
        " ",
        "word",
    ];
    let piece = prop_oneof![3 => proptest::sample::select(pieces.to_vec()).prop_map(String::from), 1 => any::<char>().prop_map(String::from)];
    proptest::collection::vec(piece, 0..10).prop_map(|pieces| pieces.concat())
}

pub fn any_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        awkward_text().prop_map(Value::from),
    ];
    leaf.prop_recursive(3, 16, 4, |inner| {
        prop_oneof![
            proptest::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            proptest::collection::vec((awkward_text(), inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}
