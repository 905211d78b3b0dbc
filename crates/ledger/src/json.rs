//! The one way that JSON is written on the catalog branch.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// The newest `schema_version` that this release reads, and the one that it writes.
pub(crate) const SCHEMA_VERSION: u64 = 1;

/// Sorted keys, two-space indent and a final newline. Signed history is checked against this, so
/// the result must never change.
pub fn canonical(value: &impl Serialize) -> String {
    let mut value = serde_json::to_value(value).expect("catalog types are plain data");
    value.sort_all_objects();
    serde_json::to_string_pretty(&value).expect("a value can be written") + "\n"
}

/// Why a file on the branch cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error("{0}")]
    Invalid(String),
    #[error("it has schema version {0}, which needs a newer git-smem")]
    Newer(u64),
}

impl Unreadable {
    pub(super) fn at(self, path: &str) -> anyhow::Error {
        match self {
            Self::Newer(found) => smem_base::error::newer_format(path, found, SCHEMA_VERSION),
            Self::Invalid(cause) => smem_base::error::fail(
                format!("{path} on the catalog branch is invalid: {cause}"),
                "run `git smem verify` to find the commit at fault",
            ),
        }
    }
}

/// Reads a versioned file. A newer version is told apart from damage.
pub(super) fn parse<T: DeserializeOwned>(bytes: &[u8], version: impl Fn(&T) -> u64) -> Result<T, Unreadable> {
    let parsed = serde_json::from_slice::<T>(bytes);
    let claimed = || serde_json::from_slice::<Value>(bytes).ok()?.get("schema_version")?.as_u64();
    let found = parsed.as_ref().map_or_else(|_| claimed(), |value| Some(version(value)));
    match (found, parsed) {
        (Some(newer), _) if newer > SCHEMA_VERSION => Err(Unreadable::Newer(newer)),
        (Some(SCHEMA_VERSION), Ok(value)) => Ok(value),
        (_, Ok(_)) => Err(Unreadable::Invalid(format!("`schema_version` must be {SCHEMA_VERSION}"))),
        (_, Err(error)) => Err(Unreadable::Invalid(error.to_string())),
    }
}

/// Whether bytes are as [`canonical`] writes them. A repeated key, which two readers could each
/// take differently, is not.
pub(super) fn is_canonical(bytes: &[u8]) -> bool {
    serde_json::from_slice::<Value>(bytes).is_ok_and(|value| canonical(&value).as_bytes() == bytes)
}

pub(super) fn digest(text: impl AsRef<[u8]>) -> String {
    format!("sha256:{}", smem_base::text::sha256_hex(text))
}

/// Calls `visit` on every string in a value, with the key that holds it.
pub fn for_each_string(value: &mut Value, key: &str, visit: &mut impl FnMut(&str, &mut String)) {
    match value {
        Value::String(text) => visit(key, text),
        Value::Array(items) => items.iter_mut().for_each(|item| for_each_string(item, key, visit)),
        Value::Object(fields) => fields.iter_mut().for_each(|(key, item)| for_each_string(item, key, visit)),
        _ => {}
    }
}

/// Writes a whole number without a fraction, so that one value has one spelling.
pub fn plain_number<S: serde::Serializer>(number: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    /// Beyond this a float no longer holds every whole number.
    const EXACT: f64 = 9_007_199_254_740_992.0;
    if number.fract() == 0.0 && number.abs() < EXACT {
        serializer.serialize_i64(*number as i64)
    } else {
        serializer.serialize_f64(*number)
    }
}
