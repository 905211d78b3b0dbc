//! Passages of past sessions. Every line of them is marked as a quotation.

use anyhow::Result;
use serde_json::{Value, json};
use smem_base::error::misuse;
use smem_base::redact::remove_secrets;
use smem_base::text::{BYTES_PER_TOKEN, count, one_line};
use smem_base::time::{date, timestamp};
use smem_memory::history::{Passage, Scene};
use smem_memory::sessions::Conversation;
use smem_sessions::{QUOTED, Said};

use super::answer::Answer;

/// In tokens.
const SCENE_BUDGET: usize = 1500;
/// In bytes: about 4,000 tokens, which no agent cuts short as a command's output.
const PAGE: usize = 16_000;
/// About what a message's heading takes.
const HEADING: usize = 40;

pub(super) fn json(one: &Passage) -> Value {
    let times: Vec<_> = one.times.iter().map(|at| timestamp(*at)).collect();
    // `newerThan` stays for the scripts that read it.
    json!({
        "id": one.id, "session": one.session, "flavor": one.flavor, "project": one.project,
        "timestamp": timestamp(one.at), "speaker": one.by, "text": one.text, "repeats": times.len() - 1,
        "times": times, "newerThan": null,
    })
}

/// How often a passage was said and when, if more than once.
fn repeats(one: &Passage) -> Option<String> {
    let [first, .., last] = one.times[..] else { return None };
    let (first, last) = (date(first), date(last));
    let days = if first == last { String::new() } else { format!(" from {first} to {last}") };
    Some(format!("said {} times{days}", one.times.len()))
}

fn heading(one: &Passage, everywhere: bool) -> String {
    let project = everywhere.then(|| format!("in {}", one_line(&one.project)));
    let notes: String =
        [project, repeats(one)].into_iter().flatten().map(|note| format!(", {note}")).collect();
    format!("\n[{}] {} {}{notes}\n>", one.id, date(one.at), one.by)
}

/// As many of the best as fit into `room` bytes, and their text. That has the best transcript first, and
/// each one's passages in the order in which they were said.
pub(super) fn passages(all: &[Passage], room: usize, everywhere: bool) -> (Vec<&Passage>, String) {
    let mut text = format!("\n{QUOTED}. To see around one, give its id as `--open`.\n");
    let mut room = room.saturating_sub(text.len());
    let mut shown = Vec::new();
    // Those of one message share a heading.
    let mut groups = Vec::<Vec<&Passage>>::new();
    for one in all {
        let is_beside = |group: &&mut Vec<&Passage>| {
            (group[0].place.0, group[0].place.1) == (one.place.0, one.place.1) && group[0].times == one.times
        };
        let group = groups.iter_mut().find(is_beside);
        let cost =
            one.text.len() + if group.is_some() { " … ".len() } else { heading(one, everywhere).len() + 2 };
        let Some(left) = room.checked_sub(cost) else { continue };
        room = left;
        shown.push(one);
        match group {
            Some(group) => group.push(one),
            None => groups.push(vec![one]),
        }
    }
    groups.sort_by_cached_key(|group| {
        let (transcript, message, range) = &group[0].place;
        (shown.iter().position(|one| one.place.0 == *transcript), *message, range.start)
    });
    for group in &groups {
        let mut in_order = group.clone();
        in_order.sort_by_key(|one| one.place.2.start);
        text += &heading(group[0], everywhere);
        for (at, one) in in_order.iter().enumerate() {
            // Blank lines and fences lie between two that follow each other.
            let has_gap = at > 0 && one.place.2.start > in_order[at - 1].place.2.end + 16;
            text.extend([if has_gap { " … " } else { " " }, &one.text]);
        }
        text.push('\n');
    }
    (shown, if groups.is_empty() { String::new() } else { text })
}

/// Adds a message, or a part of it, to a text, and returns it as JSON.
fn quote(text: &mut String, Said { at, by, .. }: &Said, part: &str) -> Value {
    let part = remove_secrets(part);
    *text += &format!("\n[{}] {by}\n", timestamp(*at)[..16].replace('T', " "));
    text.extend(part.lines().map(|line| format!("> {line}").trim_end().to_owned() + "\n"));
    json!({ "timestamp": timestamp(*at), "speaker": by, "text": part })
}

/// A passage with as much as fits on each side of it.
pub fn scene(Scene { passage, messages }: &Scene, budget: Option<usize>) -> Answer {
    let (_, own, range) = &passage.place;
    let side = budget
        .filter(|budget| *budget > 0)
        .unwrap_or(SCENE_BUDGET)
        .saturating_mul(BYTES_PER_TOKEN)
        .saturating_sub(range.len())
        / 2;
    // Where each message would start if all were one text, with room for its heading.
    let starts: Vec<_> = messages
        .iter()
        .scan(0, |next, said| Some(std::mem::replace(next, *next + said.text.len() + HEADING)))
        .collect();
    let window =
        (starts[*own] + range.start).saturating_sub(side)..(starts[*own] + range.end).saturating_add(side);
    let (mut text, mut shown) =
        (format!("{QUOTED}. This is session {}.\n", one_line(&passage.session)), Vec::new());
    for (said, start) in messages.iter().zip(starts) {
        let whole = &said.text;
        let [from, to] =
            [window.start, window.end].map(|end| whole.floor_char_boundary(end.saturating_sub(start)));
        let between_words =
            |at: usize| if at == whole.len() { at } else { whole[..at].rfind([' ', '\n']).unwrap_or(at) };
        let (from, to) = (between_words(from), between_words(to));
        if from < to {
            let (before, after) = (if from > 0 { "…" } else { "" }, if to < whole.len() { " …" } else { "" });
            shown.push(quote(&mut text, said, &format!("{before}{}{after}", &whole[from..to])));
        }
    }
    let json = json!({ "id": passage.id, "session": passage.session, "messages": shown, "notice": QUOTED });
    Answer::new(text.trim_end(), json)
}

/// Whole messages, as many to a page as fit. A longer one has a page to itself.
fn pages(messages: &[Said]) -> Vec<Vec<&Said>> {
    let mut pages = vec![Vec::new()];
    let mut used = 0;
    for said in messages {
        let cost = said.text.len() + HEADING;
        if used > 0 && used + cost > PAGE {
            pages.push(Vec::new());
            used = 0;
        }
        used += cost;
        pages.last_mut().expect("there is always one").push(said);
    }
    pages
}

/// One page of a conversation, counted from 1, or all of it.
pub fn conversation(
    Conversation { session, messages }: &Conversation,
    page: Option<usize>,
) -> Result<Answer> {
    let pages = if page.is_some() { pages(messages) } else { vec![Vec::from_iter(messages)] };
    let number = page.unwrap_or(1);
    let own = number.checked_sub(1).and_then(|at| pages.get(at)).ok_or_else(|| {
        misuse(
            format!("there is no page {number}"),
            format!("the conversation has {}", count(pages.len(), "page")),
        )
    })?;
    let mut text = format!("{QUOTED}. This is session {}.\n", one_line(session));
    let shown: Vec<_> = own.iter().map(|said| quote(&mut text, said, &said.text)).collect();
    if messages.is_empty() {
        text += "\nNone of its words were kept.";
    } else if number < pages.len() {
        text += &format!("\nPage {number} of {}. For the next, give `--page {}`.", pages.len(), number + 1);
    } else if number > 1 {
        text += &format!("\nPage {number} of {number}.");
    }
    let json = json!({ "session": session, "page": number, "pages": pages.len(), "messages": shown, "notice": QUOTED });
    Ok(Answer::new(text.trim_end(), json))
}
