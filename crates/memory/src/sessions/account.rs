//! What a session was about, in sentences that were said in it. They are picked by their place and by English
//! cue words, and never reworded.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use smem_base::text::{clip_words, content_words};
use smem_sessions::{Digest, Said, Speaker};

use super::statements::{Statement, Turn, statements};

const MAX_SENTENCE: usize = 320;
const MAX_OPEN: usize = 3;
const MAX_DECISIONS: usize = 5;
/// In bytes. A longer prompt is mostly pasted.
const LONGEST_TYPED: usize = 1500;
/// In bytes. A shorter text cannot stand by itself.
const SHORTEST_LEAD: usize = 20;
const SHORTEST_OPEN: usize = 24;
const SHORTEST_CAUSE: usize = 70;
const SHORTEST_DECISION: usize = 40;

macro_rules! cues {
    ($($(#[$meta:meta])* $name:ident = $text:expr;)*) => {
        $($(#[$meta])* static $name: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(concat!("(?i)", $text).replace(r"\b", r"(?-u:\b)").as_str()).expect("the cue is valid"));)*
    };
}

cues! {
    /// A prompt that only lets the agent go on.
    GOING_ON = r"^(y|yes|yep|ok|okay|sure|hi|hello|please continue|continue|go ahead|go on|proceed|resume|try again|retry)\b";
    /// A sentence that tells nothing of the work.
    CHATTER = concat!(
        r"^(here('s| is| are)|you('re| are) (absolutely |completely )?right|good (catch|question|call|point|idea)|great|perfect|",
        r"sorry|thanks|let me|let's|now let me|i'll|i now have|now i (have|see|understand)|i have (all|everything|enough)|",
        r"all (done|set|green|clean|good)|everything (is|looks|passes|compiles)|(the )?(build|lint|ci|commit) (succe|pass|is)|runs clean)|",
        r"\b(tests?|checks?) (are |all |still )*pass|\bpassed\.?$"
    );
    HEDGE = r"\b(might|may|maybe|could|would|perhaps|probably|likely|whether|if you|suspect|seems|let me|i need to|i'll)\b";
    OPEN_HEADING = r"next step|remain|still |open (question|item|point)|todo|follow-?up|not (done|yet|verified|covered)|outstanding|left to";
    OPEN = concat!(
        r"^(the )?next step|\b(not yet|still (needs?|fails?|failing|open|pending|running|to be|missing)|the next step|remains? (open|to be)|",
        r"(you|we)('ll| will)? (still )?need to|(could not|couldn't|did not|didn't|have not|haven't|was not able to) ",
        r"(run|test|verify|push|commit|finish|fix)|(is|are) (blocked|pending|uncommitted)|left (uncommitted|to do))"
    );
    SETTLED = r"^(no|none|nothing)\b|\bno (remaining|open|unresolved|pending)";
    OFFER = r"^(want me to|do you want|would you like|should i|shall i|which )";
    /// Words that announce a cause.
    CAUSE = concat!(
        r"\broot cause( is| was|:)|^(problem|bug|cause):|",
        r"(^|[.:;!] |— )the (real |actual |underlying |core )?(issue|problem|bug|cause|culprit)( here)?( is| was|:)"
    );
    /// These do so only where the user reported trouble.
    WEAK_CAUSE = r"\b(is|was|are|were) caused by\b|\b(fail(s|ed|ing)|crash(es|ed)|broke|breaks) because";
    CAUSE_HEADING = r"^#?(the )?(root cause|cause|bug|problem|what (was|went) wrong)\b";
    /// What follows a cue where no cause does.
    NO_CAUSE = r"(cause|issue|problem|bug) (is|was) (confirmed as|not|now|fixed|resolved|gone|real|valid|unrelated)|pre-?existing|unrelated to|not caused";
    FIX = r"^(the )?(fix|solution)\b|^(i )?(fixed|changed|replaced|switched|added|removed|moved|made|updated)\b|[a-z`] now [a-z]+s\b";
    FIX_HEADING = r"^#?(the )?(fix|solution|change)";
    TROUBLE = r"\b(bug|fail|error|broke|crash|wrong|not work|doesn't|does not|can't|cannot|isn't|why)";
    CHOICE = concat!(
        r"^(decision|decided):|\b(i|we) (deliberately |intentionally )?(decided|chose|went with|opted|settled on|picked)\b|",
        r"(^(use|used|keep|kept|chose)|\b(i|we|let's) (kept|used?|made|put|extracted|moved|want|should))\b.* (instead of|rather than)\b"
    );
    CHOICE_HEADING = r"\bdecisions\b|\bdesign (decision|choice)|^#?decision:";
    NO_CHOICE_HEADING = r"\b(open|your|need|pending|for you)";
    REASON = r"\b(because|since|so that|to avoid|to prevent|to keep|otherwise|avoids|keeps|ensures)\b|, so ";
}

/// A bug that the session explained, and mended by an edit.
pub(crate) struct Diagnosis {
    /// As the user reported it.
    pub problem: Option<String>,
    pub cause: String,
    pub fix: Option<String>,
    pub files: BTreeSet<String>,
}

#[derive(Default)]
pub(crate) struct Account {
    pub asked: Option<String>,
    /// How its last report began.
    pub outcome: Option<String>,
    pub open: Vec<String>,
    pub diagnoses: Vec<Diagnosis>,
    /// Each with its reason.
    pub decisions: Vec<String>,
}

fn has(cue: &Regex, text: &str) -> bool {
    cue.is_match(&text.replace('’', "'"))
}

/// How many telling words two texts share.
pub(crate) fn shared_words(one: &str, other: &str) -> usize {
    let stems = |text| {
        let words = content_words(text).into_iter().filter(|word| word.len() > 3);
        BTreeSet::from_iter(words.map(|word| word[..word.floor_char_boundary(6)].to_owned()))
    };
    stems(one).intersection(&stems(other)).count()
}

/// A text that more can follow.
pub(crate) fn with_stop(text: &str) -> String {
    if text.ends_with(['.', ':', '!', '?', '…', '。', '：', '！']) {
        text.to_owned()
    } else {
        format!("{text}.")
    }
}

/// The first statement, and those after it until they have `least` bytes.
fn opening<'a>(statements: impl IntoIterator<Item = &'a Statement>, least: usize) -> Option<String> {
    let mut text = String::new();
    let mut line = 0;
    for next in statements {
        let is_whole = text.len() >= least && !text.ends_with(':');
        if is_whole || !text.is_empty() && !text.ends_with(':') && text.len() + next.text.len() > MAX_SENTENCE
        {
            break;
        }
        text = match () {
            _ if text.is_empty() => next.text.clone(),
            _ if next.line == line => format!("{text} {}", next.text),
            _ => format!("{} {}", with_stop(&text), next.text),
        };
        line = next.line;
    }
    (!text.is_empty()).then(|| clip_words(text.trim_end_matches([':', '：']), MAX_SENTENCE))
}

fn request(prompt: &Said) -> Option<String> {
    let title = prompt.text.lines().next().and_then(|line| line.strip_prefix("# "));
    if let Some(title) = title.filter(|title| title.contains(' ') || !title.is_ascii()) {
        return Some(clip_words(title.trim_start_matches("Plan:").trim(), MAX_SENTENCE));
    }
    let all = statements(&prompt.text);
    let own = all.iter().skip_while(|one| all.len() > 1 && one.text.starts_with("You are "));
    let is_telling = |text: &String| {
        let words = text.split(' ').count();
        text.starts_with('/') || (words > 2 || text.len() > 14) && !(has(&GOING_ON, text) && words < 16)
    };
    opening(own, 60).filter(is_telling)
}

/// How a report begins, once the chatter is over.
fn lead(report: &Said) -> Option<String> {
    let all = statements(&report.text);
    let is_telling = |one: &&Statement| {
        let is_to_do = has(&OPEN_HEADING, &one.heading) || has(&OPEN, &one.text);
        !is_to_do
            && one.text.len() > SHORTEST_LEAD
            && !has(&CHATTER, &one.text)
            && !one.text.ends_with(['?', '？'])
    };
    let mut telling = all.iter().filter(is_telling).peekable();
    // The first item of a list is only a part.
    let least = if telling.peek()?.is_item { 200 } else { 110 };
    opening(telling, least)
}

fn open(turn: &Turn, asked: Option<&String>) -> Vec<String> {
    let Some(report) = turn.report else {
        let cut_off = turn.prompt.and_then(request).filter(|text| !text.starts_with('/'));
        return Vec::from_iter(cut_off.map(|text| match Some(&text) == asked {
            true => "The session breaks off in the middle of the work.".to_owned(),
            false => format!("The session breaks off before this is answered: {text}"),
        }));
    };
    let all = statements(&report.text);
    let is_open = |(at, one): &(usize, &Statement)| {
        let opens_item = *at == 0 || all[at - 1].line != one.line;
        let is_offer = at + 2 >= all.len() && has(&OFFER, &one.text);
        (opens_item && has(&OPEN_HEADING, &one.heading) || has(&OPEN, &one.text) || is_offer)
            && one.text.len() > SHORTEST_OPEN
            && !one.text.ends_with(':')
            && !has(&SETTLED, &one.text)
    };
    all.iter().enumerate().filter(is_open).take(MAX_OPEN).filter_map(|(_, one)| opening([one], 1)).collect()
}

/// The last cause that a turn stated, since an earlier one may have been a guess.
fn diagnosis(turn: &Turn) -> Option<Diagnosis> {
    let replies = turn.replies.iter().enumerate().rev();
    replies.filter(|(_, said)| said.by == Speaker::Agent).find_map(|(at, said)| {
        let is_report = turn.report.is_some_and(|report| std::ptr::eq(report, said));
        let files: BTreeSet<_> = match is_report {
            true => turn.edited(0).cloned().collect(),
            false => turn.replies[at + 1..].iter().take(2).flat_map(|said| said.edited.clone()).collect(),
        };
        if files.iter().all(|path| path.ends_with(".md")) {
            return None;
        }
        let all = statements(&said.text);
        let problem = turn.prompt.and_then(request).filter(|text| has(&TROUBLE, text));
        let names_cause = |one: &Statement| {
            let is_announced = has(&CAUSE, &one.text) || has(&CAUSE_HEADING, &one.heading);
            // In the middle of other work, an agent mostly explains a slip that it has just made.
            let is_sure = is_report || problem.is_some() || one.text.to_lowercase().contains("root cause");
            is_announced && is_sure || problem.is_some() && has(&WEAK_CAUSE, &one.text)
        };
        let is_firm = |one: &Statement| !has(&HEDGE, &one.text) && !has(&NO_CAUSE, &one.text);
        let start = all.iter().position(|one| names_cause(one) && is_firm(one))?;
        let is_fix = |one: &Statement| {
            (has(&FIX, &one.text) || has(&FIX_HEADING, &one.heading)) && !has(&CHATTER, &one.text)
        };
        let goes_on = |one: &&Statement| !is_fix(one) && !has(&CHATTER, &one.text);
        let length = 1 + all[start + 1..].iter().take_while(goes_on).count();
        let cause = opening(&all[start..start + length], 150).filter(|cause| cause.len() > SHORTEST_CAUSE)?;
        let fix = opening(all[start + length..].iter().filter(|one| is_fix(one)), 60);
        let problem = problem.filter(|text| shared_words(text, &cause) > 0);
        let cause = cause.trim_start_matches("Root cause: ").trim_start_matches("Problem: ").to_owned();
        Some(Diagnosis { problem, cause, fix, files })
    })
}

/// What a person decided, and the choices in a plan or a report of work that was done.
fn decisions(turn: &Turn) -> Vec<String> {
    let typed = turn.prompt.filter(|said| said.by == Speaker::User && said.text.len() < LONGEST_TYPED);
    // A plan that nobody carried out decided nothing.
    let planned = turn.prompt.into_iter().chain(turn.replies).rfind(|said| said.by == Speaker::Plan);
    let done = [planned, turn.report].into_iter().flatten().filter(|_| turn.edited(0).next().is_some());
    let messages = typed.into_iter().chain(done).map(|said| statements(&said.text));
    let of_line = |line: &[Statement]| {
        let heading = &line[0].heading;
        let is_listed = line[0].is_item && has(&CHOICE_HEADING, heading) && !has(&NO_CHOICE_HEADING, heading);
        let choice = if is_listed {
            line
        } else {
            let rest = &line[line.iter().position(|one| has(&CHOICE, &one.text))?..];
            // The reason may be in the next sentence.
            &rest[..=rest.iter().take(2).position(|one| has(&REASON, &one.text))?]
        };
        let text = opening(choice, MAX_SENTENCE)?;
        let is_part =
            ["It ", "That ", "This ", "They ", "Both ", "But "].iter().any(|start| text.starts_with(start));
        let is_firm = !text.ends_with('?') && (is_listed || !has(&HEDGE, &text));
        (text.len() > SHORTEST_DECISION && !is_part && is_firm).then_some(text)
    };
    messages
        .flat_map(|all| Vec::from_iter(all.chunk_by(|a, b| a.line == b.line).filter_map(of_line)))
        .collect()
}

impl Account {
    pub(crate) fn of(digest: &Digest) -> Self {
        let turns = Turn::all(digest);
        let asked = turns.iter().find_map(|turn| request(turn.prompt?));
        let mut reports = turns.iter().rev().filter_map(|turn| turn.report);
        let outcome =
            reports.clone().find_map(lead).or_else(|| opening(statements(&reports.next()?.text).first(), 1));
        let mut open = turns.last().map(|turn| open(turn, asked.as_ref())).unwrap_or_default();
        open.retain(|item| outcome.as_ref().is_none_or(|outcome| !outcome.contains(item)));
        Self {
            diagnoses: turns.iter().filter_map(diagnosis).collect(),
            decisions: turns.iter().rev().flat_map(decisions).take(MAX_DECISIONS).collect(),
            asked,
            outcome,
            open,
        }
    }
}
