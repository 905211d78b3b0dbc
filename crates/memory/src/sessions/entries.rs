//! Composing topic entries from a session's facts and from what an agent supplied. A field that
//! neither gives is left out, and so is an entry that would say nothing.

use std::collections::BTreeMap;

use smem_base::markdown::{code_block, code_span, line};
use smem_base::text::{clip, clip_words, content_words};
use smem_lessons::detect::Mended;

use super::account::{Diagnosis, shared_words, with_stop};
use super::facts::{Facts, LEAST_COMPONENT, TestRun, is_test_file};
use super::file::SessionFile;
use super::topic::{Supplied, Topic};
use crate::passages::sentences;

const MAX_FIXES: usize = 3;
const MAX_ITEMS: usize = 6;
const LISTS: &[&str] = &["New Tests Added", "Lessons Learned", "Key Takeaways", "Key Components", "Benefits"];
const CODE: &[&str] = &["Solution", "Implementation"];

pub(crate) struct TopicEntry {
    /// What it is about. A topic has one entry for each.
    pub key: String,
    pub title: String,
    pub body: String,
}

/// Markdown by label.
#[derive(Default)]
struct Draft(BTreeMap<&'static str, String>);

fn bullets(items: impl IntoIterator<Item = String>) -> String {
    let mut items: Vec<_> = items.into_iter().collect();
    // "And 1 more" would take the room of the item that it stands for.
    if items.len() > MAX_ITEMS + 1 {
        let more = items.split_off(MAX_ITEMS).len();
        items.push(format!("and {more} more"));
    }
    items.iter().map(|item| format!("\n- {item}")).collect()
}

fn spans(paths: &[String]) -> String {
    paths.iter().take(MAX_ITEMS).map(|path| code_span(path)).collect::<Vec<_>>().join(", ")
}

impl Draft {
    fn with(mut self, label: &'static str, text: impl Into<Option<String>>) -> Self {
        if let Some(text) = text.into().filter(|text| !text.is_empty()) {
            self.0.insert(label, text);
        }
        self
    }

    /// What an agent supplied takes the place of the facts.
    fn overlay(mut self, topic: Topic, supplied: &Supplied) -> Self {
        for label in topic.labels().iter().chain(&["Title"]) {
            let Some(lines) = supplied.get(*label).filter(|lines| !lines.is_empty()) else { continue };
            let text = match *label {
                _ if LISTS.contains(label) => bullets(lines.iter().map(|text| line(text))),
                _ if CODE.contains(label) => format!("\n{}", code_block("", &lines.join("\n"))),
                "Command" | "Error Message" | "Location" => code_span(&lines.join(" ")),
                _ => line(&lines.join(" ")),
            };
            self = self.with(label, text);
        }
        self
    }

    fn has(&self, labels: &[&str]) -> bool {
        labels.iter().any(|label| self.0.contains_key(label))
    }

    /// With no `key`, its words are what it is about.
    fn entry(self, topic: Topic, key: Option<String>) -> Option<TopicEntry> {
        let field = |label: &&str| {
            self.0.get(label).map(|text| {
                if text.starts_with('\n') {
                    format!("**{label}:**{text}\n\n")
                } else {
                    format!("**{label}:** {text}\n{}", if text.contains('\n') { "\n" } else { "" })
                }
            })
        };
        let body = topic.labels().iter().filter_map(field).collect::<String>().trim_end().to_owned();
        let title = format!("{}{}", topic.prefix(), clip_words(self.0.get("Title")?, 100));
        Some(TopicEntry { key: key.unwrap_or_else(|| content_words(&body).join(" ")), title, body })
    }
}

fn fix(mended: &Mended, facts: &Facts) -> Draft {
    let error = facts.shortened(&mended.error);
    let proof = facts.shortened(&mended.proof);
    let said = format!("Ran it {}.", facts.shortened(&mended.change));
    // A long script, or a tool's one argument, would show nothing that the sentence does not.
    let is_telling = proof.contains(' ') && !proof.contains('\n');
    let shown = if is_telling { format!("\n{}", code_block("sh", &proof)) } else { String::new() };
    let problem = mended.goal.as_ref().map(|goal| format!("{} failed.", code_span(&facts.shortened(goal))));
    Draft::default()
        .with("Title", line(mended.title.as_ref().unwrap_or(&error)))
        .with("Problem", problem)
        .with("Error Message", code_span(&clip(&error, 240)))
        .with("Solution", line(&said) + &shown)
        .with("Prevention", mended.advice.as_deref().map(line))
}

fn diagnosed(Diagnosis { problem, cause, fix, files }: &Diagnosis, facts: &Facts) -> Option<Draft> {
    let said = |text: &String| line(&facts.shortened(text));
    let files: Vec<_> = files.iter().filter_map(|path| facts.within(path)).collect();
    let changed = format!("Changed {}.", spans(Some(&files).filter(|files| !files.is_empty())?));
    let commit = facts.commits.iter().find(|subject| {
        shared_words(subject, cause) > if subject.to_lowercase().starts_with("fix") { 1 } else { 2 }
    });
    let draft = Draft::default()
        .with("Title", said(commit.unwrap_or(&gist(cause))))
        .with("Problem", problem.as_ref().map(said))
        .with("Root Cause", said(cause));
    let fix = fix.iter().map(|text| with_stop(&said(text)) + " ");
    Some(draft.with("Solution", fix.chain([changed]).collect::<String>()))
}

/// A cause without the words that announce it.
fn gist(cause: &str) -> String {
    let announcing = [
        ": ",
        " is that ",
        " was that ",
        "issue is ",
        "issue was ",
        "problem is ",
        "problem was ",
        "cause is ",
        "cause was ",
    ];
    let ends = announcing.iter().filter_map(|words| Some(cause.find(words)? + words.len()));
    let rest = &cause[ends.filter(|end| *end < 44).max().unwrap_or(0)..];
    let first_long = sentences(rest).find(|sentence| sentence.len() > 30);
    first_long.unwrap_or(rest).trim_end_matches(['.', ' ']).to_owned()
}

/// The folder that most of some files are in.
fn common_folder(paths: &[String]) -> String {
    let mut counts = BTreeMap::<&str, usize>::new();
    for folder in paths.iter().flat_map(|path| path.match_indices('/').map(|(at, _)| &path[..at])) {
        *counts.entry(folder).or_default() += 1;
    }
    counts.retain(|_, count| 2 * *count > paths.len());
    counts.into_keys().max_by_key(|folder| folder.len()).unwrap_or_default().to_owned()
}

pub(crate) fn of(topic: Topic, facts: &Facts, file: &SessionFile) -> Vec<TopicEntry> {
    let supplied = file.supplied(topic);
    let summary = file.listing().title;
    // A person's or an agent's words, or a commit's, say what was done; a prompt only what was asked.
    let purpose = Some(summary.clone())
        .filter(|_| !file.is_ours("Summary"))
        .or_else(|| facts.commits.first().map(|subject| line(subject)));
    let about = purpose.clone().or(Some(summary).filter(|text| !text.is_empty()));
    let (new_tests, components): (Vec<_>, Vec<_>) =
        facts.created.iter().cloned().partition(|path| is_test_file(path));
    let finish = |draft: Draft, needed: &[&str], key: Option<String>| {
        let draft = draft.overlay(topic, &supplied);
        let key = key.filter(|_| supplied.is_empty());
        if draft.has(needed) { Vec::from_iter(draft.entry(topic, key)) } else { Vec::new() }
    };
    match topic {
        Topic::Testing => {
            let new_tests: Vec<_> = new_tests.into_iter().filter(|path| !path.ends_with(".md")).collect();
            // A run of a few tests, or one that failed, says something only with an agent's word on it.
            let is_whole = |run: &&TestRun| {
                !run.is_narrow() && run.counts.as_ref().is_some_and(|counts| !counts.contains("failed"))
            };
            let run = facts.main_test().filter(|run| is_whole(run) || !supplied.is_empty());
            let suite = || run.map(|run| line(&clip(&run.goal, 40)));
            let title = purpose.filter(|_| !supplied.is_empty()).or_else(suite).or(about);
            let draft = Draft::default()
                .with("Title", title)
                .with("Test Suite", run.map(|run| line(&run.goal)))
                .with("Command", run.map(|run| code_span(&clip(&facts.shortened(&run.command), 200))))
                .with("Results", run.and_then(|run| run.counts.clone()))
                .with("New Tests Added", bullets(new_tests.iter().map(|path| code_span(path))));
            // That a known suite ran again is no news.
            finish(draft, &["Results", "Lessons Learned"], run.map(|run| run.goal.clone()))
        }
        Topic::Debugging => {
            let named = |mended: &Mended| {
                let error = supplied.get("Error Message").and_then(|lines| lines.first());
                error.is_none_or(|error| mended.error.contains(error) || error.contains(&mended.error))
            };
            // An agent's account is of the first fix, unless it has a problem of its own.
            let has_own_problem = supplied.contains_key("Problem") && !supplied.contains_key("Error Message");
            let own = if has_own_problem { None } else { facts.mended.iter().position(named) };
            let told =
                own.map_or_else(|| Draft::default().with("Title", about), |at| fix(&facts.mended[at], facts));
            let others = facts.mended.iter().enumerate().filter(|(at, _)| Some(*at) != own);
            let others =
                others.filter_map(|(_, mended)| fix(mended, facts).entry(topic, Some(mended.key.clone())));
            let stated = facts.account.diagnoses.iter().filter(|_| !supplied.contains_key("Root Cause"));
            let stated =
                stated.filter_map(|one| diagnosed(one, facts)?.entry(topic, Some(one.cause.clone())));
            let told = finish(told, &["Solution", "Root Cause"], own.map(|at| facts.mended[at].key.clone()));
            told.into_iter().chain(others).take(MAX_FIXES).chain(stated.take(MAX_FIXES)).collect()
        }
        Topic::Learnings => {
            let is_local = |page: &str| page.contains("localhost") || page.contains("127.0.0.1");
            let pages = facts.pages.iter().filter(|page| !is_local(page));
            // That pages were read does not say what was learned from them.
            let draft = Draft::default()
                .with("Title", about.clone())
                .with("Context", about.filter(|_| supplied.contains_key("Title")))
                .with("Source", bullets(pages.map(|page| code_span(page))))
                .with("Applied To", spans(&facts.files));
            finish(draft, &["Discovery", "Key Takeaways"], None)
        }
        Topic::Architecture => {
            let components: Vec<_> = components.into_iter().filter(|path| !path.ends_with(".md")).collect();
            let folder = common_folder(&components);
            let listed = if components.len() >= LEAST_COMPONENT { &components[..] } else { &[] };
            let names = listed.iter().map(|path| path.strip_prefix(&format!("{folder}/")).unwrap_or(path));
            let draft = Draft::default()
                .with("Title", Some(file.listing().title).filter(|title| !title.is_empty()).or(about))
                .with("Location", (!folder.is_empty()).then(|| code_span(&folder)))
                .with("Key Components", bullets(names.map(code_span)));
            let decided = match &file.bullets("Decisions Made")[..] {
                [one] => one.clone(),
                all => bullets(all.to_vec()),
            };
            // A list of new files says nothing that git does not.
            let key = Some(decided.clone());
            let needed = if supplied.is_empty() { &["Design Decision"] } else { topic.labels() };
            finish(draft.with("Design Decision", decided), needed, key)
        }
        // That many edits form a pattern takes judgement to see.
        Topic::Patterns => finish(
            Draft::default().with("Title", purpose).with("Used In", spans(&facts.files)),
            &["Context", "Implementation"],
            None,
        ),
    }
}
