//! Passages of past sessions. Every line of them is marked as a quotation.

use serde_json::{Value, json};
use smem_base::redact::remove_secrets;
use smem_base::text::{BYTES_PER_TOKEN, one_line};
use smem_base::time::{date, timestamp};
use smem_memory::history::{Passage, Scene};
use smem_sessions::{QUOTED, Said};

use super::answer::Answer;

/// In tokens.
const SCENE_BUDGET: usize = 1500;

pub(super) fn json(one: &Passage) -> Value {
    json!({
        "id": one.id, "session": one.session, "flavor": one.flavor, "project": one.project,
        "timestamp": timestamp(one.at), "speaker": one.by, "text": one.text, "repeats": one.repeats,
        "newerThan": one.newer_than,
    })
}

fn heading(one: &Passage, everywhere: bool) -> String {
    let project = everywhere.then(|| format!("in {}", one_line(&one.project)));
    let repeats = (one.repeats > 0).then(|| format!("said {} times", one.repeats + 1));
    let newer = one.newer_than.as_ref().map(|id| format!("newer than {id}, and differs"));
    let notes: String =
        [project, repeats, newer].into_iter().flatten().map(|note| format!(", {note}")).collect();
    format!("\n[{}] {} {}{notes}\n>", one.id, date(one.at), one.by)
}

/// As many of the best as fit into `room` bytes, and their text. Those of one message stand together.
pub(super) fn passages(all: &[Passage], room: usize, everywhere: bool) -> (Vec<&Passage>, String) {
    let mut text = format!("\n{QUOTED}. To see around one, give its id as `--open`.\n");
    let (mut groups, mut room) = (Vec::<Vec<&Passage>>::new(), room.saturating_sub(text.len()));
    for one in all {
        let is_beside = |group: &&mut Vec<&Passage>| {
            (group[0].place.0, group[0].place.1) == (one.place.0, one.place.1)
                && one.newer_than.is_none()
                && all.iter().all(|other| other.newer_than.as_ref() != Some(&one.id))
        };
        let group = groups.iter_mut().find(is_beside);
        let cost =
            one.text.len() + if group.is_some() { " … ".len() } else { heading(one, everywhere).len() + 2 };
        let Some(left) = room.checked_sub(cost) else { continue };
        room = left;
        match group {
            Some(group) => group.push(one),
            None => groups.push(vec![one]),
        }
    }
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
    (groups.concat(), if groups.is_empty() { String::new() } else { text })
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
        .scan(0, |next, said| Some(std::mem::replace(next, *next + said.text.len() + 40)))
        .collect();
    let window =
        (starts[*own] + range.start).saturating_sub(side)..(starts[*own] + range.end).saturating_add(side);
    let (mut text, mut shown) =
        (format!("{QUOTED}. This is session {}.\n", one_line(&passage.session)), Vec::new());
    for (Said { at, by, text: whole, .. }, start) in messages.iter().zip(starts) {
        let [from, to] =
            [window.start, window.end].map(|end| whole.floor_char_boundary(end.saturating_sub(start)));
        let between_words =
            |at: usize| if at == whole.len() { at } else { whole[..at].rfind([' ', '\n']).unwrap_or(at) };
        let (from, to) = (between_words(from), between_words(to));
        if from < to {
            let (before, after) = (if from > 0 { "…" } else { "" }, if to < whole.len() { " …" } else { "" });
            let part = remove_secrets(&format!("{before}{}{after}", &whole[from..to])).into_owned();
            text += &format!("\n[{}] {by}\n", timestamp(*at)[..16].replace('T', " "));
            text.extend(part.lines().map(|line| format!("> {line}").trim_end().to_owned() + "\n"));
            shown.push(json!({ "timestamp": timestamp(*at), "speaker": by, "text": part }));
        }
    }
    let json = json!({ "id": passage.id, "session": passage.session, "messages": shown, "notice": QUOTED });
    Answer::new(text.trim_end(), json)
}
