//! A session's summary with no model. It rests on what is certain: pull requests, commits, files and the last report.

use smem_base::markdown::{self, code_span};
use smem_base::text::{clip, clip_words, count};

use super::account::{Account, with_stop};
use super::facts::Facts;
use crate::fields::first_sentence;

const MAX_LISTED: usize = 20;
const MAX_OPENING: usize = 400;

/// What the session left in the repository or on the forge.
fn made(facts: &Facts) -> Option<String> {
    let (start, names) = match (&facts.pull_requests[..], &facts.commits[..]) {
        ([], []) => return None,
        ([], [_]) => ("Committed".to_owned(), &facts.commits),
        ([], commits) => (format!("Made {}", count(commits.len(), "commit")), &facts.commits),
        (opened, _) => (format!("Opened {}", count(opened.len(), "pull request")), &facts.pull_requests),
    };
    let names = Vec::from_iter(names.iter().map(String::as_str).filter(|name| !name.is_empty())).join("; ");
    Some(if names.is_empty() { start } else { clip_words(&format!("{start}: {names}"), MAX_OPENING) })
}

/// What was made, what was asked first, how it ended and what is open, each as a paragraph.
pub(super) fn summary(facts: &Facts) -> String {
    let Account { asked, outcome, open, .. } = &facts.account;
    let made = made(facts);
    let changed = Some(&facts.files).filter(|files| made.is_none() && !files.is_empty());
    let changed = changed.map(|files| format!("Changed {}", clip_words(&files.join(", "), 120)));
    // Where the prose was not kept, there is at most the start of the first prompt.
    let request = Some(first_sentence(&facts.request)).filter(|text| text.split(' ').count() >= 4);
    let asked = asked.clone().or(request.filter(|_| outcome.is_none()));
    let outcome = outcome.as_deref().map(with_stop).or(changed);
    let mut parts = Vec::from_iter(made);
    for (label, text) in [("Asked", asked), ("Outcome", outcome)] {
        // The first paragraph is the session's title.
        parts.extend(text.map(|text| if parts.is_empty() { text } else { format!("{label}: {text}") }));
    }
    parts.extend(parts.is_empty().then(|| first_sentence(&facts.request)));
    parts.extend(open.first().map(|text| format!("Open: {text}")));
    Vec::from_iter(parts.iter().map(|part| markdown::line(&facts.shortened(part)))).join("\n\n")
}

/// The pull requests, commits, files, tests and pages of a session, as a list.
pub(super) fn work_done(facts: &Facts) -> String {
    let mut work = Vec::new();
    for (label, names) in [("Pull request", &facts.pull_requests), ("Committed", &facts.commits)] {
        let listed = names.iter().take(MAX_LISTED).filter(|name| !name.is_empty());
        work.extend(listed.map(|name| format!("{label}: {name}")));
        work.extend(
            (names.len() > MAX_LISTED).then(|| format!("{label}: {} more", names.len() - MAX_LISTED)),
        );
    }
    if !facts.files.is_empty() {
        let changed = format!("Changed {}", count(facts.files.len(), "file"));
        work.push(match facts.created.len() {
            0 => changed,
            whole => format!("{changed}, {whole} of them written whole"),
        });
    }
    if let Some(run) = facts.main_test() {
        let command = code_span(&clip(&facts.shortened(&run.command), 160));
        work.push(format!("Ran {command}: {}", run.counts.as_deref().unwrap_or_default()));
    }
    if !facts.pages.is_empty() {
        work.push(format!("Read {}", count(facts.pages.len(), "web page")));
    }
    Vec::from_iter(work.iter().map(|line| format!("- {}", markdown::line(line)))).join("\n")
}
