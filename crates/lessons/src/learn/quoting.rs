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

/// The whole sentences of a text that a quotation is taken from, so that it cannot lose a "never". Of a long
/// sentence, the words nearest to it.
pub(super) fn in_context(text: &str, quotation: &str) -> Option<String> {
    const REACH: usize = 160;
    const ENDS: [&str; 6] = [". ", "! ", "? ", "。", "！", "？"];
    let (mut start, mut end) = (None, 0);
    for part in quotation.split(BLANK).map(str::trim).filter(|part| !part.is_empty()) {
        let at = end + text[end..].find(part)?;
        (start, end) = (start.or(Some(at)), at + part.len());
    }
    let start = start?;
    let opens =
        ENDS.iter().filter_map(|mark| Some(text[..start].rfind(mark)? + mark.len())).max().unwrap_or(0);
    let last = text.floor_char_boundary(end - 1);
    let closes =
        ENDS.iter().filter_map(|mark| Some(last + text[last..].find(mark)? + mark.trim_end().len())).min();
    let closes = closes.unwrap_or(text.len());
    let from = opens.max(text.floor_char_boundary(start.saturating_sub(REACH)));
    let to = closes.min(text.floor_char_boundary(end + REACH));
    let blank = |is_cut| if is_cut { BLANK } else { "" };
    Some(format!("{}{}{}", blank(from > opens), &text[from..to], blank(to < closes)))
}

/// Whether a text has the words of a quotation, in which a blank may stand for what was left out.
pub(super) fn holds(text: &str, quotation: &str) -> bool {
    let mut parts = quotation.split(BLANK).map(str::trim);
    parts.try_fold(text, |rest, part| Some(rest.split_once(part)?.1)).is_some()
}
