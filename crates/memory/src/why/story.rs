//! What was said round the calls that made a change. Messages are chosen by their place, never by their words.

use smem_base::redact::remove_secrets;
use smem_base::text::{clip_words, one_line};
use smem_base::time::Millis;
use smem_sessions::{Digest, Outcome, Said, Speaker};

use super::proof::Part;

/// "Yes, do that" asks nothing by itself, so earlier requests are added until there are this many bytes.
const ENOUGH_ASKED: usize = 80;
const MAX_ASKED: usize = 3;
const MAX_REFUSALS: usize = 3;
/// With these, an answer that names three sessions takes about 1,500 tokens.
const MAX_QUOTE: usize = 500;
const MAX_CALL: usize = 160;

pub struct Quote {
    pub at: Millis,
    pub by: Speaker,
    pub text: String,
}

/// A call that the user, a policy or a guard did not let run.
pub struct Refusal {
    pub at: Millis,
    pub call: String,
    /// What the user typed with it.
    pub words: Option<String>,
}

#[derive(Default)]
pub struct Story {
    pub asked: Vec<Quote>,
    /// What the agent said just before the edit, just after it, and at the end of that turn.
    pub reasons: Vec<Quote>,
    pub turned_down: Vec<Refusal>,
    /// The user took back the turn of the edit, so its words are not kept.
    pub is_taken_back: bool,
}

/// Rules for secrets that a later release knows hold for what is shown.
fn shown(text: &str, max: usize) -> String {
    clip_words(&one_line(&remove_secrets(text)), max)
}

fn quote(said: &Said) -> Quote {
    Quote { at: said.at, by: said.by, text: shown(&said.text, MAX_QUOTE) }
}

fn is_request(said: &Said) -> bool {
    matches!(said.by, Speaker::User | Speaker::Plan)
}

/// The last requests among these messages, in order.
fn requests(messages: &[Said]) -> Vec<&Said> {
    let mut asked = Vec::new();
    let mut bytes = 0;
    for said in messages.iter().rev().filter(|said| is_request(said)).take(MAX_ASKED) {
        asked.insert(0, said);
        // A plan answers a request, which is wanted too.
        bytes += if said.by == Speaker::User { said.text.len() } else { 0 };
        if bytes >= ENOUGH_ASKED {
            break;
        }
    }
    asked
}

/// What a session had been asked by the time that its subagent worked.
pub(super) fn asked_before(digest: &Digest, time: Millis) -> Vec<Quote> {
    let before = digest.prose.iter().take_while(|said| said.at <= time).count();
    requests(&digest.prose[..before]).into_iter().map(quote).collect()
}

/// `main` is the call to explain, and `parts` has all of the session's calls in the change.
pub(super) fn tell(digest: &Digest, main: &Part, parts: &[Part]) -> Story {
    let Digest { prose, detail, .. } = digest;
    let place_of = |part: &Part| detail.steps.iter().position(|step| step.call == part.call);
    let place = place_of(main);
    // The size budget may have evicted the steps.
    let is_before = |said: &&Said| place.map_or(said.at <= main.at, |place| said.after <= place);
    let (before, after) = prose.split_at(prose.iter().take_while(is_before).count());
    if detail.undone.iter().any(|at| *at <= main.at && before.last().is_none_or(|kept| kept.at < *at)) {
        return Story { is_taken_back: true, ..Story::default() };
    }
    let asked = requests(before);

    let is_reply = |said: &&Said| said.by == Speaker::Agent;
    // A request may only say yes to what the agent proposed, so the search goes back to the first that is shown.
    let is_since_asked = |said: &&Said| asked.first().is_none_or(|first| !std::ptr::eq(*first, *said));
    let leading = before.iter().rev().take_while(is_since_asked).find(is_reply);
    let mut following = after.iter().take_while(|said| said.by != Speaker::User).filter(is_reply);
    let reasons = [leading, following.next(), following.last()];

    let first = asked.first().map_or(0, |said| said.after);
    let turn_end =
        after.iter().find(|said| said.by == Speaker::User).map_or(detail.steps.len(), |said| said.after);
    let end = parts.iter().filter_map(place_of).fold(turn_end, usize::max);
    let mut refused = Vec::from_iter(
        detail
            .steps
            .iter()
            .enumerate()
            .take(end)
            .skip(first)
            .filter(|(_, step)| step.outcome == Outcome::Refused),
    );
    refused.sort_by_key(|(at, _)| at.abs_diff(place.unwrap_or_default()));
    refused.truncate(MAX_REFUSALS);
    refused.sort_by_key(|(at, _)| *at);
    let top = digest.summary.project.origin.cwd.as_ref().map(|folder| format!("{folder}/"));
    let turned_down = Vec::from_iter(refused.into_iter().map(|(_, step)| {
        let line = step.call_line();
        let remark = detail.remarks.iter().find(|remark| remark.call == step.call);
        Refusal {
            at: step.at,
            call: shown(&top.as_ref().map_or(line.clone(), |top| line.replace(top, "")), MAX_CALL),
            words: remark.map(|remark| shown(&remark.text, MAX_QUOTE)),
        }
    }));

    let is_refusal =
        |asked: &Quote| turned_down.iter().any(|refusal| refusal.words.as_ref() == Some(&asked.text));
    Story {
        asked: asked.iter().copied().map(quote).filter(|asked| !is_refusal(asked)).collect(),
        reasons: reasons.into_iter().flatten().map(quote).collect(),
        turned_down,
        is_taken_back: false,
    }
}
