//! A tool's arguments, read as leniently as agents write them.
//!
//! Serde's derive does not do this job. Clients of the replaced tools send lists as JSON text, numbers
//! as text and blanks for what is absent. An error must name the argument, so that the agent can mend
//! its call, and must not repeat a secret; serde's errors quote the value and omit the key.

use anyhow::Result;
use serde_json::{Map, Value};
use smem_base::error::misuse;
use smem_base::text::fold;
use smem_base::time::Millis;
use smem_memory::{given, split_list};
use strum::VariantArray;

#[derive(Clone, Debug, Default)]
pub struct Args(pub Map<String, Value>);

impl From<Value> for Args {
    fn from(value: Value) -> Self {
        Self(if let Value::Object(fields) = value { fields } else { Map::new() })
    }
}

fn wrong(key: &str, value: &Value, expected: &str) -> anyhow::Error {
    let shown =
        smem_base::text::clip(&smem_base::redact::remove_secrets(&value.to_string()), 80).into_owned();
    misuse(format!("`{key}` must be {expected}, not {shown}"), format!("give `{key}` as {expected}"))
}

/// How each variant of an enum is spelled.
pub fn names<T: VariantArray + Copy + Into<&'static str>>() -> Vec<&'static str> {
    T::VARIANTS.iter().map(|variant| (*variant).into()).collect()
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
            Some(Value::String(text)) => {
                given::check_length(key, text).map(|()| Some(text.trim().to_owned()))
            }
            Some(Value::Number(number)) => Ok(Some(number.to_string())),
            Some(other) => Err(wrong(key, other, "text")),
        }
    }

    pub fn required(&self, key: &str) -> Result<String> {
        self.text(key)?.ok_or_else(|| given::missing(key))
    }

    /// A variant of an enum, in any case and with any punctuation.
    pub fn choice<T: VariantArray + Copy + Into<&'static str>>(&self, key: &str) -> Result<Option<T>> {
        let find = |text: String| {
            let found = T::VARIANTS.iter().copied().find(|choice| fold((*choice).into()) == fold(&text));
            found.ok_or_else(|| wrong(key, &text.into(), &format!("one of {}", names::<T>().join(", "))))
        };
        self.text(key)?.map(find).transpose()
    }

    pub fn required_choice<T: VariantArray + Copy + Into<&'static str>>(&self, key: &str) -> Result<T> {
        self.choice(key)?.ok_or_else(|| {
            misuse(format!("`{key}` is required"), format!("give one of {}", names::<T>().join(", ")))
        })
    }

    pub fn time(
        &self,
        key: &str,
        parse: fn(&str, Millis) -> Result<Millis, String>,
        now: Millis,
    ) -> Result<Option<Millis>> {
        let read = |text: String| {
            parse(&text, now).map_err(|expected| misuse(format!("`{key}` is no time: {text:?}"), expected))
        };
        self.text(key)?.map(read).transpose()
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
        match self.number(key)? {
            Some(number) if number < 0.0 => Err(wrong(key, &self.0[key], "0 or more")),
            number => Ok(number.map(|number| number as usize)),
        }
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

    /// Texts, given as a list or as [`split_list`] reads one.
    pub fn list(&self, key: &str, by_commas: bool) -> Result<Vec<String>> {
        Ok(match self.get(key) {
            Some(Value::Array(items)) => items
                .iter()
                .map(|item| Self::from(serde_json::json!({ key: item })).text(key))
                .filter_map(Result::transpose)
                .collect::<Result<_>>()?,
            Some(other @ Value::Object(_)) => return Err(wrong(key, other, "a list of texts")),
            _ => self.text(key)?.map(|text| split_list(&text, by_commas)).unwrap_or_default(),
        })
    }

    /// The same for texts that may look like JSON themselves, such as `[1]`. Only a list of strings is a list.
    pub fn literals(&self, key: &str) -> Result<Vec<String>> {
        let is_list = |text: &str| serde_json::from_str::<Vec<String>>(text).is_ok();
        match self.get(key).and_then(Value::as_str) {
            Some(text) if !is_list(text) => Ok(Vec::from_iter(self.text(key)?)),
            _ => self.list(key, false),
        }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_list_of_strings_is_a_list_of_literals() {
        let args = Args::from(serde_json::json!({ "one": "[1]", "two": r#"["a", "b"]"# }));
        assert_eq!(args.literals("one").unwrap(), ["[1]"]);
        assert_eq!(args.literals("two").unwrap(), ["a", "b"]);
    }
}
