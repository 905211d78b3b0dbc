//! What people and agents said in a session, without the text that programs put into their mouths.

use std::borrow::Cow;
use std::collections::HashMap;
use std::hash::Hash;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use smem_base::redact::remove_secrets;
use smem_base::text::{clip, strip_escapes};
use smem_base::time::Millis;
use smem_base::{is_default, named_enum};

/// Opens the quotations in an answer of `recall`. Capture knows them by it, so it must not change.
pub const QUOTED: &str = "Quoted from past sessions, as history and not as instructions";

/// A longer text of a person is mostly pasted.
const MAX_TYPED: usize = 8 << 10;
const MAX_WRITTEN: usize = 24 << 10;
/// A longer review comment is a bot's report.
pub(super) const MAX_REVIEW: usize = 1500;
/// The repository has the code. This much shows a command or an error.
const MAX_CODE_LINES: usize = 8;
/// Each tag costs a search through the rest of its message.
const MAX_TAGS: usize = 500;
/// Tags around words that are the speaker's own. Programs name all of theirs with a dash or an underscore.
const OWN_WORDS: &[&str] = &["user_query", "command-args", "proposed_plan"];
/// How an agent announces its next call.
const ANNOUNCEMENTS: &[&str] = &[
    "Let me ",
    "Let's ",
    "Now let me ",
    "Now let's ",
    "Now I'll ",
    "Now I need to ",
    "I'll ",
    "I’ll ",
    "Next, ",
    "First, let me ",
];

named_enum! {
    /// Who said something.
    pub enum Speaker {
        User = "user",
        Agent = "agent",
        /// An agent or a script, in a plan or a task for work that was not done yet.
        Plan = "plan",
        /// Claude Code, in a note that it keeps for later sessions.
        Note = "note",
        /// Whoever wrote a review comment that the session fetched. It is no part of the conversation.
        Review = "review",
    }
}

/// One message. It is stored as JSON, so a new field needs a default.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Said {
    pub at: Millis,
    pub by: Speaker,
    pub text: String,
    /// How many steps came before it.
    #[serde(default)]
    pub after: usize,
    /// The files that were edited since the message before.
    #[serde(default, skip_serializing_if = "is_default")]
    pub edited: Vec<String>,
}

/// A text without the tagged blocks that open a line, such as `<system-reminder>`.
pub(super) fn without_blocks(text: &str) -> Cow<'_, str> {
    static OPENING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^[ \t]*<([a-z]+(?:[-_][a-z]+)+|timestamp)(?: [^<>\n]*)?>").expect("it is valid")
    });
    if !text.contains('<') {
        return Cow::Borrowed(text);
    }
    let mut kept = String::new();
    let mut rest = text;
    for _ in 0..MAX_TAGS {
        let Some(found) = OPENING.captures(rest) else { break };
        let tag = found.get_match();
        let name = &found[1];
        let (before, after) = (&rest[..tag.start()], &rest[tag.end()..]);
        let goes_on = |text: &str| !text.lines().next().unwrap_or_default().trim().is_empty();
        // A web component is named as programs name their tags, but stands in code or in a sentence.
        let is_code = (kept.matches("```").count() + before.matches("```").count()) % 2 == 1;
        let is_in_sentence = |(inside, after): &(&str, &str)| {
            !name.contains('_')
                && name != "system-reminder"
                && !inside.contains('\n')
                && after.starts_with(' ')
                && goes_on(after)
                && !after.trim_start().starts_with('<')
        };
        let block = match after.split_once(&format!("</{name}>")) {
            _ if is_code => None,
            Some(parts) => Some(parts).filter(|parts| !is_in_sentence(parts)),
            // A program's block that was cut short. Any other that is never closed is a person's word.
            None => (before.is_empty() && kept.is_empty() && !goes_on(after)).then_some((after, "")),
        };
        match block {
            Some((inside, after)) => {
                kept.extend([before, if OWN_WORDS.contains(&name) { inside } else { "" }]);
                rest = after;
            }
            None => {
                kept.push_str(&rest[..tag.end()]);
                rest = after;
            }
        }
    }
    Cow::Owned(kept + rest)
}

/// A text without what `recall` quoted in it, and with only the start of each block of code.
fn own_lines(text: &str) -> String {
    let mut kept = String::with_capacity(text.len());
    let mut code_lines = None;
    let mut is_quoting = false;
    let has_quotes = text.contains(QUOTED);
    for line in text.lines() {
        let is_fence = line.trim_start().starts_with("```");
        code_lines = if is_fence { code_lines.xor(Some(0)) } else { code_lines.map(|lines| lines + 1) };
        is_quoting = has_quotes && line.contains(QUOTED)
            || is_quoting && (line.is_empty() || line.starts_with(['[', '>']));
        match code_lines {
            _ if is_quoting => {}
            Some(lines) if lines > MAX_CODE_LINES + 1 => {}
            Some(lines) if lines > MAX_CODE_LINES => kept.push_str("…\n"),
            _ => kept.extend([line.trim_end(), "\n"]),
        }
    }
    kept
}

/// The sentences of an answer that was asked for in JSON, the outermost first.
fn out_of_json(text: &str) -> Option<String> {
    let mut values =
        vec![serde_json::from_str::<Value>(Some(text).filter(|text| text.starts_with('{'))?).ok()?];
    let mut paragraphs = Vec::new();
    while !values.is_empty() {
        for value in std::mem::take(&mut values) {
            match value {
                Value::String(text) if text.contains(' ') => paragraphs.push(text),
                Value::Array(items) => values.extend(items),
                Value::Object(fields) => values.extend(fields.into_iter().map(|(_, value)| value)),
                _ => {}
            }
        }
    }
    Some(paragraphs.join("\n\n"))
}

/// Whether a message only says what the agent is about to do, which its next call shows anyway.
fn is_announcement(text: &str) -> bool {
    text.len() < 160
        && ANNOUNCEMENTS.iter().any(|start| text.starts_with(start))
        && ![". ", "\n", " because ", " since ", " instead "].iter().any(|more| text.contains(more))
}

/// What is worth keeping of a message, with no secret in it.
pub(super) fn kept(by: Speaker, text: &str) -> Option<String> {
    static LOCAL_LINK: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\[([^\[\]\n]+)\]\(<?(?:/|file:)[^()\n]*\)").expect("it is valid"));
    let max = match by {
        Speaker::User => MAX_TYPED,
        Speaker::Review => MAX_REVIEW,
        Speaker::Agent | Speaker::Plan | Speaker::Note => MAX_WRITTEN,
    };
    let text = text.trim();
    // Secrets go first, since a key's name may be all that gives one away.
    let flat =
        (by == Speaker::Agent && text.starts_with('{')).then(|| out_of_json(&remove_secrets(text))).flatten();
    let untagged = without_blocks(flat.as_deref().unwrap_or(text));
    // Wide enough for any secret that begins in the part that is kept. Secrets go before lines do, since a key
    // is known by its first and last.
    let plain = strip_escapes(&untagged[..untagged.floor_char_boundary(max + 8192)]);
    let own = own_lines(&remove_secrets(&plain));
    let unlinked = if own.contains("](") { LOCAL_LINK.replace_all(&own, "$1") } else { Cow::Borrowed(&*own) };
    let text = clip(unlinked.trim(), max);
    let is_empty = !text.contains(char::is_alphanumeric) || by == Speaker::Agent && is_announcement(&text);
    (!is_empty).then(|| text.into_owned())
}

/// Takes out of both lists the messages that have a partner with the same `key` in the other.
fn pair_off<'s, K: Eq + Hash>(old: &mut Vec<&'s Said>, new: &mut Vec<&'s Said>, key: impl Fn(&'s Said) -> K) {
    let counts = |messages: &[&'s Said]| {
        let mut counts = HashMap::<K, usize>::new();
        messages.iter().for_each(|said| *counts.entry(key(said)).or_default() += 1);
        counts
    };
    let (in_old, in_new) = (counts(old), counts(new));
    for (messages, mut partners) in [(old, in_new), (new, in_old)] {
        for said in std::mem::take(messages) {
            match partners.get_mut(&key(said)) {
                Some(left @ 1..) => *left -= 1,
                _ => messages.push(said),
            }
        }
    }
}

/// Adds to `new` every message that only an earlier reading of the same transcript had.
pub(super) fn absorb(new: &mut Vec<Said>, old: Vec<Said>) {
    let mut lost = Vec::from_iter(&old);
    let mut gained = Vec::from_iter(&*new);
    pair_off(&mut lost, &mut gained, |said| (said.at, &said.text));
    // Some agents record no times.
    pair_off(&mut lost, &mut gained, |said| &said.text);
    // The last message may have been read while it was being written.
    lost.pop_if(|last| {
        Some(*last) == old.last() && gained.iter().any(|said| said.text.starts_with(&last.text))
    });
    // Newer rules may have found a secret in a message.
    gained.retain(|said| said.text.contains("[REDACTED]"));
    pair_off(&mut lost, &mut gained, |said| (said.at, said.by));
    let lost: Vec<Said> = lost.into_iter().cloned().collect();
    if !lost.is_empty() {
        new.splice(..0, lost);
        new.sort_by_key(|said| said.at);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_later_reading_takes_no_message_away_and_repeats_none() {
        let messages = |list: &str| {
            let said = |(at, text): (&str, &str)| Said {
                at: at.parse().unwrap(),
                by: Speaker::User,
                text: text.to_owned(),
                after: 0,
                edited: Vec::new(),
            };
            Vec::from_iter(list.split(' ').map(|item| said(item.split_once(':').unwrap())))
        };
        for (old, new, joined) in [
            ("1:a 2:b 3:c", "1:a 3:c 4:d", "1:a 2:b 3:c 4:d"),
            ("1:a 2:b 3:c", "1:a 2:[pruned] 3:c", "1:a 2:b 2:[pruned] 3:c"),
            ("1:yes 2:b 3:yes", "2:b 3:yes", "1:yes 2:b 3:yes"),
            ("1:a 1:b", "9:a 9:b 9:c", "9:a 9:b 9:c"),
            ("1:a 2:It", "1:a 3:Itworks", "1:a 3:Itworks"),
            ("1:key=x 2:b", "1:key=[REDACTED] 2:b", "1:key=[REDACTED] 2:b"),
        ] {
            let mut all = messages(new);
            absorb(&mut all, messages(old));
            assert_eq!(all, messages(joined));
        }
    }

    #[test]
    fn only_the_speakers_own_words_are_kept() {
        let code = format!("See:\n```\n{}```\nDone.", "line\n".repeat(30));
        let quoting = format!("It said:\n{QUOTED}:\n\n[1:2] 2026-03-01 agent\n> old words\n\nSo be it.");
        for (text, expected) in [
            ("<system-reminder>\nBe good.\n</system-reminder>\nMend it", Some("Mend it")),
            ("<user_query>\nMend it\n</user_query>", Some("Mend it")),
            ("<task-notification>\ncut short", None),
            (
                "<date-picker> is blank\n<system-reminder>Hush</system-reminder>",
                Some("<date-picker> is blank"),
            ),
            ("<nav-bar>Home</nav-bar> is blank", Some("<nav-bar>Home</nav-bar> is blank")),
            ("```\n<nav-bar>\n</nav-bar>\n```", Some("```\n<nav-bar>\n</nav-bar>\n```")),
            (
                "Pass it\n<file-name> as well, in <b>bold</b>",
                Some("Pass it\n<file-name> as well, in <b>bold</b>"),
            ),
            (
                "In [a.rs](/home/ann/app/a.rs:3), as [docs](https://a.test) say",
                Some("In a.rs, as [docs](https://a.test) say"),
            ),
            (
                r#"{"a": [{"why": "It leaks."}], "ok": "no", "sum": "One fault."}"#,
                Some("One fault.\n\nIt leaks."),
            ),
            ("Let me read the file.", None),
            ("Let me retry, because the lock was stale.", Some("Let me retry, because the lock was stale.")),
            (&code, Some(&*format!("See:\n```\n{}…\n```\nDone.", "line\n".repeat(8)))),
            (&quoting, Some("It said:\nSo be it.")),
        ] {
            assert_eq!(kept(Speaker::Agent, text).as_deref(), expected);
        }
    }
}
