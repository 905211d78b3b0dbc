//! The sessions behind a line, a file or a commit. Every line from a session is marked as a quotation.

use serde_json::{Value, json};
use smem_base::text::{clip_words, count, one_line};
use smem_base::time::{date, timestamp};
use smem_git::CommitFacts;
use smem_memory::why::{Proof, Quote, Refusal, Source, Story, Target, Why};
use smem_sessions::QUOTED;

use super::answer::Answer;

const MAX_SUBJECT: usize = 120;

fn commit_json(commit: &CommitFacts) -> Value {
    json!({ "id": commit.id, "subject": commit.subject, "author": commit.author, "timestamp": timestamp(commit.authored) })
}

fn source_json(Source { session, at, commit, proof, story }: &Source) -> Value {
    let quote = |one: &Quote| json!({ "timestamp": timestamp(one.at), "speaker": one.by, "text": one.text });
    let refusal =
        |one: &Refusal| json!({ "timestamp": timestamp(one.at), "call": one.call, "words": one.words });
    json!({
        "id": session, "timestamp": timestamp(*at), "commit": commit.as_ref().map(|commit| &commit.id),
        "proof": {
            "printedId": proof.printed_id, "sameMessage": proof.same_message, "lines": proof.lines,
            "ofLines": proof.of_lines, "onlyRemoves": proof.only_removes, "thisLine": proof.this_line,
        },
        "asked": Vec::from_iter(story.asked.iter().map(quote)),
        "reasons": Vec::from_iter(story.reasons.iter().map(quote)),
        "takenBack": story.is_taken_back,
        "turnedDown": Vec::from_iter(story.turned_down.iter().map(refusal)),
    })
}

fn commit_line(commit: Option<&CommitFacts>) -> String {
    let Some(commit) = commit else { return "a change that is not committed".to_owned() };
    let subject = clip_words(&one_line(&commit.subject), MAX_SUBJECT);
    format!(
        "commit {:.10} \"{subject}\" ({}, {})",
        commit.id,
        one_line(&commit.author),
        date(commit.authored)
    )
}

fn proof_line(proof: &Proof, target: &Target) -> String {
    let verb = if proof.only_removes { "removed" } else { "wrote" };
    let lines = count(proof.of_lines, if proof.only_removes { "removed line" } else { "new line" });
    let place = if matches!(target, Target::Commit { .. }) { "" } else { " in this file" };
    let clauses = [
        proof.this_line.then(|| "it wrote this line".to_owned()),
        proof.printed_id.then(|| "git printed the commit's id in it".to_owned()),
        proof.same_message.then(|| "it gave the same message".to_owned()),
        (proof.lines > 0).then(|| format!("it {verb} {} of the change's {lines}{place}", proof.lines)),
        (matches!(target, Target::Line { .. }) && !proof.this_line)
            .then(|| "nothing shows that it wrote this very line".to_owned()),
    ];
    Vec::from_iter(clauses.into_iter().flatten()).join("; ")
}

fn story_text(story: &Story) -> String {
    let mut text = String::from(if story.is_taken_back {
        "The turn was taken back, so its words are not kept.\n"
    } else {
        ""
    });
    for (label, quotes) in [("asked", &story.asked), ("reasons", &story.reasons)] {
        if !quotes.is_empty() {
            text += &format!("[{label}]\n");
            text.extend(quotes.iter().map(|one| format!("> {}: {}\n", one.by, one.text)));
        }
    }
    if !story.turned_down.is_empty() {
        text += "[turned down]\n";
    }
    for refusal in &story.turned_down {
        text += &format!("> call: {}\n", refusal.call);
        text.extend(refusal.words.iter().map(|words| format!("> user: {words}\n")));
    }
    text
}

pub fn why(Why { target, commit, sources, more }: &Why) -> Answer {
    let mut text = match target {
        Target::Line { path, line } => {
            format!("{}:{line} comes from {}.\n", one_line(path), commit_line(commit.as_ref()))
        }
        Target::File { path } => format!("The sessions behind the lines of {}.\n", one_line(path)),
        Target::Commit { .. } => format!("The sessions behind {}.\n", commit_line(commit.as_ref())),
    };
    if sources.is_empty() && *more == 0 {
        text += "No stored session of this project has proof of a part in it. `git smem capture` reads new sessions.\n";
    } else {
        text += &format!("{QUOTED}.\n");
    }
    for source in sources {
        text += &format!("\n[session {}] {}", one_line(&source.session), date(source.at));
        if matches!(target, Target::File { .. }) {
            text += &format!(", {}", commit_line(source.commit.as_ref()));
        }
        text += &format!("\n[proof] {}\n{}", proof_line(&source.proof, target), story_text(&source.story));
    }
    if *more > 0 {
        text += &format!(
            "\nLeft out: {} with proof. Ask about one line, or raise `--limit`.",
            count(*more, "more session")
        );
    }
    let json = json!({
        "commit": commit.as_ref().map(commit_json), "sessions": Vec::from_iter(sources.iter().map(source_json)),
        "more": more, "notice": QUOTED,
    });
    Answer::new(text.trim_end(), json)
}
