//! What a transcript saw pass, kept as short hashes so that it can be set against other sessions' failures.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use smem_sessions::CallId;

/// A mark is this many hexadecimal digits. Among a transcript's few hundred, two then meet by chance once in 50,000.
const DIGITS: usize = 6;

/// A line, or a shape of call, as a number. It is stored, so the functions must not change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Mark(u32);

impl Mark {
    fn of<'a>(words: impl Iterator<Item = &'a str>) -> Self {
        let hash = words.fold(0, |hash: u64, word| hash.rotate_left(7) ^ CallId::of(&[word]).0);
        Self((hash ^ hash >> 32) as u32 & ((1 << (4 * DIGITS)) - 1))
    }

    /// Of an output line, whatever its numbers.
    pub fn of_line(line: &str) -> Self {
        Self::of(line.split_ascii_whitespace().filter(|word| !word.bytes().any(|byte| byte.is_ascii_digit())))
    }

    /// Of a goal with one of its words, or with none. With no goal, the word is the first of a call.
    pub fn of_shape(goal: &str, word: &str) -> Self {
        Self::of(["$", goal, word].into_iter())
    }
}

/// A set of marks. It stays one string, because every run reads all of them and asks about a few.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Marks(String);

impl Marks {
    fn all(&self) -> &[[u8; DIGITS]] {
        self.0.as_bytes().as_chunks().0
    }

    /// A test for whether a set has this mark.
    pub fn having(mark: Mark) -> impl Fn(&Marks) -> bool {
        let number =
            |digits: &[u8]| digits.iter().fold(0, |number: u64, digit| number << 8 | u64::from(*digit));
        let wanted = number(format!("{:0DIGITS$x}", mark.0).as_bytes());
        move |marks| marks.all().binary_search_by_key(&wanted, |known| number(known)).is_ok()
    }

    pub fn join(&self, other: &Marks) -> Self {
        let all: BTreeSet<_> = self.all().iter().chain(other.all()).collect();
        Self(all.into_iter().flatten().map(|digit| char::from(*digit)).collect())
    }
}

impl FromIterator<Mark> for Marks {
    fn from_iter<T: IntoIterator<Item = Mark>>(marks: T) -> Self {
        let digit = |mark: Mark, place: usize| char::from_digit(mark.0 >> (4 * place) & 15, 16);
        let all: BTreeSet<_> = marks.into_iter().collect();
        Self(
            all.into_iter()
                .flat_map(|mark| (0..DIGITS).rev().filter_map(move |place| digit(mark, place)))
                .collect(),
        )
    }
}
