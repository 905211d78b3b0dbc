//! The unquoted words that zsh takes for patterns, though they are meant for the program.
//!
//! An ordinary glob such as `*.md` is not among them: only the files on disk decide whether it fails.

use smem_shell::{Invocation, Word};

use super::spec::Expansion;

/// Flags whose next word is a pattern for the program itself.
const PATTERN_FLAGS: &[&str] = &[
    "-name",
    "-iname",
    "-path",
    "-ipath",
    "-wholename",
    "--glob",
    "--iglob",
    "--include",
    "--exclude",
    "--exclude-dir",
];

impl Expansion {
    /// A sign that any line with such a word has.
    pub(super) fn signs(self) -> &'static [char] {
        match self {
            Self::FlagValue => &['*', '?', '['],
            Self::Query => &['?'],
            Self::Brackets => &['['],
            Self::Equals => &['='],
        }
    }

    fn fits(self, word: &str, before: &str, program: &str) -> bool {
        let is_value = || {
            word.starts_with('-') && word.contains('=')
                || PATTERN_FLAGS.contains(&before)
                || program == "rg" && before == "-g"
                || program == "git" && word.starts_with("refs/")
        };
        match self {
            Self::FlagValue => word.contains(self.signs()) && is_value(),
            Self::Query => {
                word.split_once('?').is_some_and(|(path, query)| path.contains('/') && query.contains('='))
            }
            // A class of letters is short, or has a range.
            Self::Brackets => {
                let inside = word.split_once('[').and_then(|(_, rest)| rest.split_once(']'));
                let is_name = |name: &str| {
                    (name.len() > 3 || name == "id" || name == "dev")
                        && name.chars().all(|c| c.is_ascii_alphabetic() || "._,".contains(c))
                };
                !word.contains(['*', '?']) && inside.is_some_and(|(name, _)| is_name(name))
            }
            Self::Equals => word.starts_with("==") && program != "[[",
        }
    }

    pub(super) fn words(self, run: &Invocation) -> impl Iterator<Item = &Word> {
        let is_hit = move |pair: &&[Word]| {
            let word = &pair[1];
            // Quotes would change what these mean. Inside `bash -c`, where a word has no place, zsh does not read it.
            let is_simple = word.raw == word.text && !word.raw.contains(['$', '`', '{', '(', '~']);
            is_simple && word.span.is_some() && self.fits(&word.text, &pair[0].text, run.program())
        };
        let is_read = !["noglob", "[["].contains(&run.program());
        run.words.windows(2).filter(move |_| is_read).filter(is_hit).map(|pair| &pair[1])
    }
}
