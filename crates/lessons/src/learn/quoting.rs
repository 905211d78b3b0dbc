//! Text as a reader sees it, the ids of its pieces, and whether a quotation is in it.

use smem_base::redact::{BLANK, for_sharing};
use smem_base::text::{one_line, sha256_hex};
use smem_sessions::{Said, Speaker};

use crate::detect::Cause;

/// What a piece of evidence is. Its id opens with the letter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Source {
    Failure,
    Typed,
    Review,
    Note,
}

const LETTERS: [(Source, char); 4] =
    [(Source::Failure, 'f'), (Source::Typed, 'u'), (Source::Review, 'r'), (Source::Note, 'n')];

impl Source {
    pub fn of_id(id: &str) -> Option<Self> {
        LETTERS.iter().find(|(_, letter)| id.starts_with(*letter)).map(|(source, _)| *source)
    }

    pub fn of_message(said: &Said) -> Option<Self> {
        match said.by {
            Speaker::User => Some(Self::Typed),
            Speaker::Review => Some(Self::Review),
            Speaker::Note => Some(Self::Note),
            Speaker::Agent | Speaker::Plan => None,
        }
    }

    /// Claims keep these, so the function must not change. Equal texts have one id.
    pub fn id(self, text: &str) -> String {
        let letter = LETTERS[self as usize].1;
        format!("{letter}{}", &sha256_hex(one_line(text).to_lowercase())[..7])
    }
}

/// The id of the group that a failure's line is in.
pub(super) fn group_id(cause: &Cause) -> String {
    Source::Failure.id(&match cause {
        _ if cause.is_named() => format!("{}:{}", cause.signal, cause.locus),
        _ if cause.locus.is_empty() => cause.value("command").to_owned(),
        _ => cause.wording(),
    })
}

/// Without secrets, home folders and line breaks.
pub(super) fn shown(text: &str) -> String {
    one_line(&for_sharing(text))
}

/// Whether a text has the words of a quotation, in which a blank may stand for what was left out.
pub(super) fn holds(text: &str, quotation: &str) -> bool {
    let mut parts = quotation.split(BLANK).map(str::trim);
    parts.try_fold(text, |rest, part| Some(rest.split_once(part)?.1)).is_some()
}
