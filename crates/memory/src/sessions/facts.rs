//! What a session did, as its transcripts record it. Nothing here is guessed.

use std::collections::BTreeSet;

use smem_base::named_enum;
use smem_base::text::{fold, is_safe_name, sha256_hex};
use smem_base::time::{Millis, timestamp};
use smem_lessons::detect::{Detector, Mended, commit_subject, pull_request_title, test_command};
use smem_sessions::{Digest, Kind, Outcome, Step, Summary};

use super::account::Account;
use crate::fields::{first_of_each, push_new};

/// A session that has been silent this long counts as over, for agents that never say so.
const SILENCE: Millis = 3_600_000;
/// This many new files count as a component, and this many edits as a refactoring.
pub(crate) const LEAST_COMPONENT: usize = 3;
const LEAST_REFACTORING: usize = 6;

/// Ends `smem_seen`. Change it when the same session would be told otherwise, and its notes are written again.
pub(crate) const WORDING_REVISION: &str = "r4";

named_enum! {
    /// Whether a session is over.
    pub enum Status { InProgress = "in_progress", Completed = "completed", }
}

pub(crate) struct TestRun {
    /// As `go test`.
    pub goal: String,
    pub command: String,
    pub counts: Option<String>,
}

impl TestRun {
    /// Whether it picks tests by name.
    pub(crate) fn is_narrow(&self) -> bool {
        self.command.split([' ', '=']).skip(2).any(|word| {
            ["-run", "-k", "-t", "--grep", "--filter", "--testNamePattern"].contains(&word)
                || word.starts_with("test_") && !word.contains('.')
        })
    }
}

#[derive(Default)]
pub(crate) struct Facts {
    pub summary: Summary,
    pub transcript: Option<String>,
    /// What it was asked to do.
    pub request: String,
    pub account: Account,
    /// The user took a turn back.
    pub has_undone: bool,
    pub calls: usize,
    pub errors: usize,
    pub edits: usize,
    pub tools: BTreeSet<String>,
    /// Within the project, from its top.
    pub files: Vec<String>,
    /// Those that were written whole before any edit.
    pub created: Vec<String>,
    pub commits: Vec<String>,
    /// The titles of those that it opened.
    pub pull_requests: Vec<String>,
    pub tests: Vec<TestRun>,
    pub searches: Vec<String>,
    pub pages: Vec<String>,
    pub mended: Vec<Mended>,
}

/// The name of a session's file. A transcript can claim any id.
pub(crate) fn file_id(session: &str) -> String {
    let id = session.split_once(':').map_or(session, |(_, id)| id);
    if is_safe_name(id) { id.to_owned() } else { format!("session-{}", &sha256_hex(session)[..16]) }
}

/// How far a session's transcripts reach, and whether it is over. A file that has this is up to date.
pub(crate) struct Extent {
    pub ended: Millis,
    /// Changes whenever a transcript grows.
    pub reach: String,
    pub status: Status,
}

impl Extent {
    pub(crate) fn of(family: &[Summary], now: Millis) -> Self {
        let ended = family.iter().map(|summary| summary.ended).max().unwrap_or(0);
        let tokens = family.iter().fold(0, |sum: u64, summary| sum.saturating_add(summary.tokens));
        let status = if now - ended > SILENCE { Status::Completed } else { Status::InProgress };
        let reach = format!("{} {}-{}-{tokens}", timestamp(ended), ended % 1000, family.len());
        Self { ended, reach, status }
    }

    /// As a session's file has it.
    pub(crate) fn stored(&self) -> String {
        format!("{} {} {WORDING_REVISION}", self.reach, self.status)
    }
}

pub(crate) fn is_test_file(path: &str) -> bool {
    let words = smem_base::text::words(path);
    words.iter().any(|word| ["test", "tests", "spec", "specs", "bats"].contains(&&**word))
}

impl Facts {
    /// `digests` are the session's own transcript, and then those of its subagents and forks.
    pub(crate) fn of(digests: &[Digest], transcript: Option<String>, detector: &Detector) -> Self {
        let Some(own) = digests.first() else { return Self::default() };
        let title = &own.detail.plan_title;
        let request = if title.is_empty() { own.detail.first_prompt.clone() } else { title.clone() };
        let account = Account::of(own);
        let mut facts =
            Self { summary: own.summary.clone(), transcript, request, account, ..Self::default() };
        facts.has_undone = !own.detail.undone.is_empty();
        // A fork repeats its parent's calls.
        for tally in first_of_each(digests.iter().flat_map(|digest| &digest.tallies), |tally| tally.call) {
            facts.calls += 1;
            facts.errors += usize::from(tally.failed);
        }
        let mut steps =
            first_of_each(digests.iter().flat_map(|digest| &digest.detail.steps), |step| step.call);
        steps.sort_by_key(|step| step.at);
        steps.into_iter().for_each(|step| facts.take(step));
        let mended = digests.iter().flat_map(|digest| detector.mended(digest));
        facts.mended = first_of_each(mended, |mended| mended.key.clone());
        facts
    }

    /// The files that one transcript edited, the latest first.
    pub(crate) fn edited_last(digest: &Digest) -> Vec<String> {
        let mut facts = Self { summary: digest.summary.clone(), ..Self::default() };
        digest
            .detail
            .steps
            .iter()
            .rev()
            .filter(|step| step.kind == Kind::Edit)
            .for_each(|step| facts.take(step));
        facts.files
    }

    /// A path from the top of the project, if it is in it. Scratch files and an agent's own plans are not.
    pub(crate) fn within(&self, path: &str) -> Option<String> {
        let path = path.replace('\\', "/");
        let top = self.summary.project.origin.cwd.as_deref().unwrap_or_default().replace('\\', "/");
        let is_absolute = path.starts_with(['/', '~']) || path.get(1..3) == Some(":/");
        let inside = if is_absolute {
            path.strip_prefix(&top)?.strip_prefix('/')?
        } else {
            path.trim_start_matches("./")
        };
        Some(smem_base::text::one_line(inside)).filter(|inside| !inside.starts_with(".."))
    }

    /// Text with the project's own folder taken out of its paths.
    pub(crate) fn shortened(&self, text: &str) -> String {
        let top = self.summary.project.origin.cwd.as_deref().filter(|top| top.len() > 1);
        top.map_or(text.to_owned(), |top| {
            text.replace(&format!("cd {top} && "), "").replace(&format!("{top}/"), "")
        })
    }

    fn take(&mut self, step: &Step) {
        self.tools.insert(if step.tool.is_empty() { "Bash".to_owned() } else { step.tool.clone() });
        let has_run = matches!(step.outcome, Outcome::Ok | Outcome::Unknown);
        match step.kind {
            Kind::Edit if has_run => {
                for path in step.input.lines() {
                    let Some(inside) = self.within(path) else { continue };
                    let is_whole = step.written.iter().any(|written| written == path);
                    if is_whole && !self.files.contains(&inside) {
                        self.created.push(inside.clone());
                    }
                    self.edits += usize::from(!is_whole);
                    push_new(&mut self.files, inside);
                }
            }
            Kind::Shell if has_run || step.outcome == Outcome::Failed => {
                if has_run && let Some(subject) = commit_subject(&step.input) {
                    push_new(&mut self.commits, subject);
                }
                self.pull_requests.extend(pull_request_title(&step.input).filter(|_| has_run));
                let runners = ["test", "jest", "bats", "spec", "mocha", "tox"];
                let may_test = runners.iter().any(|word| step.input.contains(word));
                if may_test && let Some((goal, command)) = test_command(&step.input) {
                    self.tests.push(TestRun { goal, command, counts: step.tests.clone() });
                }
            }
            Kind::Other
                if has_run && ["websearch", "webfetch", "googlewebsearch"].contains(&&*fold(&step.tool)) =>
            {
                let list = if step.input.starts_with("http") { &mut self.pages } else { &mut self.searches };
                push_new(list, step.input.clone());
            }
            _ => {}
        }
    }

    /// Whether nothing was asked and nothing done.
    pub(crate) fn is_empty(&self) -> bool {
        self.calls == 0 && self.request.is_empty() && self.account.asked.is_none()
    }

    pub(crate) fn activities(&self) -> Vec<String> {
        let found = [
            ("testing", !self.tests.is_empty()),
            ("debugging", self.errors + self.mended.len() + self.account.diagnoses.len() > 0),
            ("learning", self.pages.len() + self.searches.len() > 0),
            ("architecture", self.created.len() >= LEAST_COMPONENT),
            ("refactoring", self.edits >= LEAST_REFACTORING),
        ];
        found.into_iter().filter(|(_, is_found)| *is_found).map(|(name, _)| name.to_owned()).collect()
    }

    pub(crate) fn tags(&self) -> Vec<String> {
        let found = [
            ("work-in-progress", !self.files.is_empty() && self.commits.is_empty()),
            ("testing", self.files.iter().any(|path| is_test_file(path))),
            ("documentation", self.files.iter().any(|path| path.ends_with(".md"))),
        ];
        found.into_iter().filter(|(_, is_found)| *is_found).map(|(name, _)| name.to_owned()).collect()
    }

    /// The run that says most about how the session ended: the last that was not narrowed to a few tests.
    pub(crate) fn main_test(&self) -> Option<&TestRun> {
        let counted = || self.tests.iter().rev().filter(|run| run.counts.is_some());
        counted().find(|run| !run.is_narrow()).or_else(|| counted().next())
    }
}
