//! A tool's arguments, read as leniently as agents write them, and its reply.

use anyhow::Result;
use serde_json::{Map, Value};

use super::fields::split_list;
use crate::base::error::misuse;
use crate::redact::for_memory;

/// The longest text that one argument may hold.
pub const MAX_TEXT: usize = 1 << 20;

#[derive(Clone, Debug, Default)]
pub struct Args(pub Map<String, Value>);

/// The same result for a reader and for a program.
pub struct Reply {
    pub text: String,
    pub json: Value,
}

impl Reply {
    /// A reply whose text is its JSON.
    pub fn data(json: Value) -> Self {
        Self { text: format!("{json:#}"), json }
    }
}

impl From<Value> for Args {
    fn from(value: Value) -> Self {
        Self(if let Value::Object(fields) = value { fields } else { Map::new() })
    }
}

fn wrong(key: &str, value: &Value, expected: &str) -> anyhow::Error {
    let shown = crate::base::text::clip(&crate::redact::remove_secrets(&value.to_string()), 80).into_owned();
    misuse(format!("`{key}` must be {expected}, not {shown}"), format!("give `{key}` as {expected}"))
}

impl Args {
    /// A value that is there, and no blank text.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.0
            .get(key)
            .filter(|value| !value.is_null() && value.as_str().is_none_or(|text| !text.trim().is_empty()))
    }

    /// The first of several spellings of a key that is given.
    pub fn spelling<'k>(&self, keys: &[&'k str]) -> &'k str {
        keys.iter().find(|key| self.get(key).is_some()).unwrap_or(&keys[0])
    }

    pub fn text(&self, key: &str) -> Result<Option<String>> {
        match self.get(key) {
            None => Ok(None),
            Some(Value::String(text)) if text.len() > MAX_TEXT => Err(misuse(
                format!("`{key}` is longer than {} MiB", MAX_TEXT >> 20),
                "keep what a later session needs, and name files instead of pasting them",
            )),
            Some(Value::String(text)) => Ok(Some(text.trim().to_owned())),
            Some(Value::Number(number)) => Ok(Some(number.to_string())),
            Some(other) => Err(wrong(key, other, "text")),
        }
    }

    pub fn required(&self, key: &str) -> Result<String> {
        self.text(key)?.ok_or_else(|| misuse(format!("`{key}` is required"), format!("give `{key}` as text")))
    }

    /// Text that is going to be stored, without secrets or home folders.
    pub fn prose(&self, key: &str) -> Result<Option<String>> {
        Ok(self.text(key)?.map(|text| for_memory(&text.replace("\r\n", "\n"))))
    }

    /// One of a few words, in any case.
    pub fn choice(&self, key: &str, choices: &[&'static str]) -> Result<Option<&'static str>> {
        let find = |text: String| {
            let found = choices
                .iter()
                .copied()
                .find(|choice| crate::base::text::fold(choice) == crate::base::text::fold(&text));
            found.ok_or_else(|| wrong(key, &text.into(), &format!("one of {}", choices.join(", "))))
        };
        self.text(key)?.map(find).transpose()
    }

    pub fn required_choice(&self, key: &str, choices: &[&'static str]) -> Result<&'static str> {
        self.choice(key, choices)?.ok_or_else(|| {
            misuse(format!("`{key}` is required"), format!("give one of {}", choices.join(", ")))
        })
    }

    pub fn number(&self, key: &str) -> Result<Option<f64>> {
        let read = |value: &Value| {
            value
                .as_f64()
                .or_else(|| value.as_str()?.trim().parse().ok())
                .filter(|number| number.is_finite())
                .ok_or_else(|| wrong(key, value, "a number"))
        };
        self.get(key).map(read).transpose()
    }

    /// A whole number, 0 or more.
    pub fn count(&self, key: &str) -> Result<Option<usize>> {
        self.number(key)?
            .map(
                |number| {
                    if number >= 0.0 {
                        Ok(number as usize)
                    } else {
                        Err(wrong(key, &self.0[key], "0 or more"))
                    }
                },
            )
            .transpose()
    }

    pub fn flag(&self, key: &str) -> Result<Option<bool>> {
        let read = |value: &Value| {
            value
                .as_bool()
                .or_else(|| value.as_str()?.to_lowercase().parse().ok())
                .ok_or_else(|| wrong(key, value, "true or false"))
        };
        self.get(key).map(read).transpose()
    }

    pub fn is_on(&self, key: &str) -> Result<bool> {
        Ok(self.flag(key)? == Some(true))
    }

    /// Texts that are going to be stored, given as a list or as [`split_list`] reads one.
    pub fn list(&self, key: &str, by_commas: bool) -> Result<Vec<String>> {
        let items = match self.get(key) {
            Some(Value::Array(items)) => items
                .iter()
                .map(|item| Self::from(serde_json::json!({ key: item })).text(key))
                .filter_map(Result::transpose)
                .collect::<Result<_>>()?,
            Some(other @ Value::Object(_)) => return Err(wrong(key, other, "a list of texts")),
            _ => self.text(key)?.map(|text| split_list(&text, by_commas)).unwrap_or_default(),
        };
        Ok(items.iter().map(|item| for_memory(item)).collect())
    }

    /// A value that some clients send as JSON text.
    fn decoded(&self, key: &str) -> Option<Value> {
        self.get(key).map(|value| {
            value.as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or_else(|| value.clone())
        })
    }

    pub fn object(&self, key: &str) -> Result<Self> {
        match self.decoded(key) {
            Some(other) if !other.is_object() => Err(wrong(key, &other, "an object")),
            found => Ok(found.map(Self::from).unwrap_or_default()),
        }
    }

    pub fn objects(&self, key: &str) -> Result<Vec<Self>> {
        match self.decoded(key) {
            None => Ok(Vec::new()),
            Some(Value::Array(items)) if items.iter().all(Value::is_object) => {
                Ok(items.into_iter().map(Self::from).collect())
            }
            Some(other) => Err(wrong(key, &other, "a list of objects")),
        }
    }
}
