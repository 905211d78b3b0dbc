//! Forgiving JSON access. Values stay unparsed until they are needed, and one of an unexpected
//! type reads as absent instead of costing its record.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use crate::time::{Millis, parse_timestamp};

/// Any JSON value, or none.
#[derive(Clone, Copy, Default, serde::Deserialize)]
#[serde(transparent)]
pub(super) struct Json<'a>(#[serde(borrow)] Option<&'a RawValue>);

impl<'a> Json<'a> {
    pub fn parse(text: &'a str) -> Self {
        serde_json::from_str(text).unwrap_or_default()
    }

    pub fn is_present(self) -> bool {
        self.0.is_some()
    }

    pub fn raw(self) -> &'a str {
        self.0.map_or("null", RawValue::get)
    }

    pub fn read<T: Deserialize<'a>>(self) -> Option<T> {
        serde_json::from_str(self.0?.get()).ok()
    }

    pub fn str(self) -> Option<Cow<'a, str>> {
        let inner = self.raw().strip_prefix('"')?.strip_suffix('"')?;
        if memchr::memchr(b'\\', inner.as_bytes()).is_none() {
            return Some(Cow::Borrowed(inner));
        }
        self.read::<Text>().map(|text| text.0)
    }

    /// The string, or nothing.
    pub fn text(self) -> Cow<'a, str> {
        self.str().unwrap_or_default()
    }

    /// The string, unless it is empty.
    pub fn string(self) -> Option<String> {
        self.str().filter(|text| !text.is_empty()).map(Cow::into_owned)
    }

    /// A string or a number, as text.
    pub fn id(self) -> Option<String> {
        self.string().or_else(|| self.number().map(|number| number.to_string()))
    }

    pub fn is_true(self) -> bool {
        self.raw() == "true"
    }

    pub fn number(self) -> Option<i64> {
        self.raw().parse().ok().or_else(|| self.raw().parse::<f64>().ok().map(|number| number as i64))
    }

    /// A token count; a third of the range, so that sums of a few cannot overflow.
    pub fn tokens(self) -> u64 {
        self.number().unwrap_or(0).clamp(0, i64::MAX / 3) as u64
    }

    pub fn exit_code(self) -> Option<i32> {
        self.number().map(|code| code as i32)
    }

    pub fn time(self) -> Option<Millis> {
        parse_timestamp(&self.str()?)
    }

    pub fn list(self) -> Vec<Json<'a>> {
        if self.raw().starts_with('[') { self.read().unwrap_or_default() } else { Vec::new() }
    }

    pub fn object(self) -> Object<'a> {
        if self.raw().starts_with('{') { self.read().unwrap_or_default() } else { Object::default() }
    }

    pub fn get(self, key: &str) -> Json<'a> {
        self.object().get(key)
    }

    /// A string, or the `text` of each part of a list.
    pub fn parts(self) -> Vec<Cow<'a, str>> {
        match self.str() {
            Some(text) => vec![text],
            None => self
                .list()
                .into_iter()
                .filter_map(|part| part.str().or_else(|| part.get("text").str()))
                .collect(),
        }
    }

    pub fn joined(self) -> Cow<'a, str> {
        self.str().unwrap_or_else(|| Cow::Owned(self.parts().join("\n")))
    }
}

/// An object whose values are not parsed yet.
#[derive(Default)]
pub(super) struct Object<'a>(Vec<(Text<'a>, Json<'a>)>);

impl<'a> Object<'a> {
    pub fn get(&self, key: &str) -> Json<'a> {
        self.0.iter().find(|(name, _)| name.0 == key).map(|(_, value)| *value).unwrap_or_default()
    }

    /// The first of `keys` that has a value. Agents spell one argument in many ways.
    pub fn any(&self, keys: &[&str]) -> Json<'a> {
        keys.iter().map(|key| self.get(key)).find(|value| value.is_present()).unwrap_or_default()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, Json<'a>)> {
        self.0.iter().map(|(name, value)| (&*name.0, *value))
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Object<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Fields;
        impl<'de> Visitor<'de> for Fields {
            type Value = Object<'de>;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
                let mut fields = Vec::with_capacity(12);
                while let Some(field) = map.next_entry()? {
                    fields.push(field);
                }
                Ok(Object(fields))
            }
        }
        deserializer.deserialize_map(Fields)
    }
}

/// A string that may end in half a surrogate pair, as JavaScript leaves when it cuts text short.
struct Text<'a>(Cow<'a, str>);

impl<'de: 'a, 'a> Deserialize<'de> for Text<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match TextOrList::<de::IgnoredAny>::deserialize(deserializer)? {
            TextOrList::Text(text) => Ok(Self(text)),
            TextOrList::List(_) => Err(de::Error::custom("expected a string")),
        }
    }
}

/// A field that is a string in one record and a list in the next, read in one pass.
pub(super) enum TextOrList<'a, T> {
    Text(Cow<'a, str>),
    List(Vec<T>),
}

impl<'de: 'a, 'a, T: Deserialize<'de>> Deserialize<'de> for TextOrList<'a, T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either<T>(PhantomData<T>);
        impl<'de, T: Deserialize<'de>> Visitor<'de> for Either<T> {
            type Value = TextOrList<'de, T>;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a string or a list")
            }

            fn visit_borrowed_bytes<E>(self, bytes: &'de [u8]) -> Result<Self::Value, E> {
                Ok(TextOrList::Text(lossy(bytes)))
            }

            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Self::Value, E> {
                Ok(TextOrList::Text(Cow::Owned(lossy(bytes).into_owned())))
            }

            fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Self::Value, A::Error> {
                Vec::deserialize(de::value::SeqAccessDeserializer::new(items)).map(TextOrList::List)
            }
        }
        // Asked for bytes, serde_json takes a list too, and lets a lone surrogate through.
        deserializer.deserialize_bytes(Either(PhantomData))
    }
}

/// [`String::from_utf8_lossy`], with the faster check first.
pub(super) fn lossy(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}
