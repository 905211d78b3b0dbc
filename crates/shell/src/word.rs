//! One word of a command line.

use std::ops::Range;

#[derive(Clone, Debug, Default, Eq)]
pub struct Word {
    /// As typed.
    pub raw: String,
    /// Without its quotes and escapes. Variables, globs and substitutions stay as typed.
    pub text: String,
    /// The bytes of the line that are `raw`. A word inside the argument of `sh -c` has none.
    pub span: Option<Range<usize>>,
}

/// Two words are equal if they were typed alike, wherever they stand.
impl PartialEq for Word {
    fn eq(&self, other: &Self) -> bool {
        self.raw == other.raw
    }
}

impl Word {
    /// The name and the value, if this sets a variable.
    pub fn assignment(&self) -> Option<(&str, &str)> {
        let (name, value) = self.text.split_once('=')?;
        is_name(name).then_some((name, value))
    }

    /// The words as typed, with a space between each two.
    pub fn join<'a>(words: impl IntoIterator<Item = &'a Word>) -> String {
        words.into_iter().map(|word| word.raw.as_str()).collect::<Vec<_>>().join(" ")
    }
}

/// Whether a variable can have this name.
pub fn is_name(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
