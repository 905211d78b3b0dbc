//! Answering a question with passages of what people and agents said in past sessions.

mod index;
mod question;
mod rank;
mod work;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use anyhow::Result;
use rayon::prelude::*;

pub(super) use question::Question;
pub use rank::Fit;
pub use work::{Work, WorkLog};

use super::passages::{self, plain};
use super::terms;
use super::workspace::Workspace;
use index::ProseIndex;
use rank::{Place, Scale};
use smem_base::Agent;
use smem_base::error::{fail, misuse};
use smem_base::redact::remove_secrets;
use smem_base::text::{file_name, one_line, sha256_hex};
use smem_base::time::{Millis, date};
use smem_sessions::{Archive, Membership, Said, Speaker, Summary, Talk};

/// The best this many are compared with each other.
const MAX_COMPARED: usize = 200;
/// A passage with less of the best one's score is left out.
const LEAST_SCORE: f64 = 0.4;
/// Each passage that is taken lowers the score of the others in its transcript, and more in its message.
const IN_TRANSCRIPT: f64 = 0.97;
const IN_MESSAGE: f64 = 0.96;

pub struct Passage {
    /// The start of its session's id, and a digest of its text.
    pub id: String,
    /// As `<flavor>:<id>`.
    pub session: String,
    pub flavor: Agent,
    pub project: String,
    pub at: Millis,
    pub by: Speaker,
    pub text: String,
    /// Its transcript and message among those that were read, and its bytes in that message.
    pub place: (usize, usize, Range<usize>),
    /// Each time at which it was said, letter for letter, the earliest first.
    pub times: Vec<Millis>,
}

/// What the sessions say to a question.
#[derive(Default)]
pub struct Quoted {
    /// The best first.
    pub passages: Vec<Passage>,
    pub fit: Fit,
    /// Whether any of the question's words was said, and if so, those that were not.
    pub has_some_words: bool,
    pub missing: Vec<String>,
}

/// What to look for. It has a question, a file or both.
pub struct Ask<'a> {
    pub question: Option<&'a str>,
    pub file: Option<&'a str>,
    pub from: Option<Millis>,
    pub to: Option<Millis>,
    pub limit: usize,
}

/// The whole conversation around a passage.
pub struct Scene {
    pub passage: Passage,
    pub messages: Vec<Said>,
}

/// The sessions of one workspace, or of all.
pub struct History<'a> {
    index: ProseIndex<'a>,
}

/// The messages without the review comments, which anyone who can comment on a pull request may have written.
fn conversation(talk: &Talk) -> Result<Vec<Said>> {
    let mut messages = talk.messages()?;
    messages.retain(|said| said.by != Speaker::Review);
    Ok(messages)
}

fn id_start(summary: &Summary) -> String {
    one_line(&summary.id).chars().take(8).collect()
}

fn digest(text: &str) -> String {
    format!("{:06x}", crc32fast::hash(text.as_bytes()) >> 8)
}

fn passage(summary: &Summary, messages: &[Said], place: (usize, usize, Range<usize>)) -> Passage {
    let said = &messages[place.1];
    let text = &said.text[place.2.clone()];
    Passage {
        id: format!("{}:{}", id_start(summary), digest(text)),
        session: format!("{}:{}", summary.flavor, summary.parent.as_ref().unwrap_or(&summary.id)),
        flavor: summary.flavor,
        project: summary.project.name.clone(),
        at: said.at,
        by: said.by,
        text: plain(text),
        place,
        times: vec![said.at],
    }
}

/// Takes the best. Only passages with the very same text are folded, since one word can reverse a statement.
fn choose(mut scored: Vec<(f64, Passage)>, limit: usize) -> Vec<Passage> {
    let mut chosen = Vec::<Passage>::new();
    let best = scored.first().map_or(0.0, |(score, _)| *score);
    while let Some(at) = (0..scored.len()).rev().max_by(|a, b| scored[*a].0.total_cmp(&scored[*b].0)) {
        let (score, new) = scored.remove(at);
        if let Some(same) = chosen.iter_mut().find(|old| old.text == new.text) {
            // A fork has its parent's messages, which were said once.
            if let Err(place) = same.times.binary_search(&new.at) {
                same.times.insert(place, new.at);
            }
        } else if chosen.len() < limit && score >= LEAST_SCORE * best {
            for (score, other) in scored.iter_mut().filter(|(_, other)| other.place.0 == new.place.0) {
                *score *= if other.place.1 == new.place.1 { IN_MESSAGE } else { IN_TRANSCRIPT };
            }
            chosen.push(new);
        }
    }
    // Rules that a later release knows hold for what is shown.
    let redacted = |one: Passage| Passage { text: remove_secrets(&one.text).into_owned(), ..one };
    chosen.into_iter().map(redacted).collect()
}

impl History<'_> {
    /// Runs `work`, unless no session was ever captured on this machine.
    pub fn with<T>(
        workspace: &Workspace,
        everywhere: bool,
        work: impl Fn(&History) -> Result<T>,
    ) -> Result<Option<T>> {
        let environment = &workspace.environment;
        let repo = workspace.repo().filter(|_| !everywhere);
        let members = repo.map(|repo| Membership::of(repo, environment)).transpose()?;
        let (identity, revision) = match &members {
            Some(members) => (members.project().to_owned(), members.locator.clones().stamp()),
            None if everywhere => Default::default(),
            None => (workspace.top().to_string_lossy().into_owned(), String::new()),
        };
        let takes = |Summary { project, .. }: &Summary| match &members {
            Some(members) => members.includes(project),
            None if everywhere => true,
            None => {
                let is_below = |cwd: &String| Path::new(cwd).starts_with(workspace.top());
                !project.is_settled() && project.origin.cwd.as_ref().is_some_and(is_below)
            }
        };
        Archive::with(&environment.smem_home()?, |archive| {
            let name = sha256_hex(&identity)[..16].to_owned();
            work(&History { index: ProseIndex { archive, name, takes: &takes, revision: &revision } })
        })
    }

    pub fn ask(&self, ask: &Ask) -> Result<Quoted> {
        let question = Question::new(ask.question.unwrap_or_default());
        let of_file = ask.file.and_then(|file| terms::queries(file_name(file))).map(|[all, _]| all);
        let query = [question.any_word(), of_file].into_iter().flatten().map(|part| format!("({part})"));
        let query = query.collect::<Vec<_>>().join(" AND ");
        let times = ask.from.unwrap_or(0)..=ask.to.unwrap_or(Millis::MAX);
        if query.is_empty() || ask.limit == 0 {
            return Ok(Quoted::default());
        }
        let mut wanted = BTreeMap::<_, Vec<_>>::new();
        for stretch in self.index.best(&query, *times.start(), *times.end())? {
            wanted.entry(stretch.key).or_default().push(stretch.messages);
        }
        let mut talks = Vec::new();
        for (key, ranges) in &wanted {
            let talk = self.index.archive.talk(key)?.filter(|talk| (self.index.takes)(&talk.summary));
            talks.extend(talk.map(|talk| (talk, ranges)));
        }
        let read = talks.par_iter().map(|(talk, ranges)| {
            let messages = conversation(talk)?;
            let is_wanted = |at: usize| {
                ranges.iter().any(|range| range.contains(&at)) && times.contains(&messages[at].at)
            };
            Ok((rank::places(&messages, is_wanted, &question), messages))
        });
        let mut read: Vec<(Vec<Place>, _)> = read.collect::<Result<_>>()?;
        let scale = Scale::of(&Vec::from_iter(read.iter().map(|(places, _)| &**places)), &question);
        let mut best = Vec::new();
        for (talk, (places, messages)) in read.iter_mut().enumerate() {
            scale.score(places, messages);
            if let Some(file) = ask.file {
                rank::weigh_for_file(places, messages, file, ask.question.is_some());
            }
            let scored = places.iter().filter(|place| place.score > 0.0);
            best.extend(scored.map(|place| {
                (place.score, messages[place.message].at, (talk, place.message, place.range.clone()))
            }));
        }
        best.sort_by(|a, b| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1)));
        let best = best.into_iter().take(MAX_COMPARED.max(ask.limit));
        let scored = best
            .map(|(score, _, place)| (score, passage(&talks[place.0].0.summary, &read[place.0].1, place)));
        let answers = read.iter().flat_map(|(places, _)| places).filter(|place| place.score > 0.0);
        let fit = if ask.question.is_some() { scale.fit(answers) } else { Fit::Close };
        let limit = if fit == Fit::Nothing { 0 } else { ask.limit };
        let has_some_words = !read.is_empty();
        let missing = scale.missing().filter(|_| has_some_words).map(|(word, _)| question.as_typed(word));
        Ok(Quoted {
            passages: choose(scored.collect(), limit),
            fit,
            has_some_words,
            missing: missing.collect(),
        })
    }

    fn find(&self, start: &str, sum: &str) -> Result<Option<Scene>> {
        let is_named = |key: &str| key.split_once(':').is_some_and(|(_, id)| one_line(id).starts_with(start));
        let ProseIndex { archive, takes, .. } = self.index;
        for (key, _) in archive.stamps(|summary| is_named(&summary.key()) && takes(summary))? {
            let Some(talk) = archive.talk(&key)? else { continue };
            let messages = conversation(&talk)?;
            let place = messages.iter().enumerate().find_map(|(at, said)| {
                let mut ranges = passages::split(&said.text).into_iter();
                let range = ranges.find(|range| digest(&said.text[range.clone()]) == sum)?;
                Some((0, at, range))
            });
            if let Some(place) = place {
                let passage = passage(&talk.summary, &messages, place);
                return Ok(Some(Scene { passage, messages }));
            }
        }
        Ok(None)
    }
}

impl Scene {
    /// The passage, or its whole message, as a quotation in markdown that says who said it and when.
    pub fn quotation(&self, whole_message: bool) -> String {
        let Passage { by, at, place: (_, message, range), .. } = &self.passage;
        let text = &self.messages[*message].text;
        let text = remove_secrets(if whole_message { text } else { &text[range.clone()] });
        let lines = text.trim().lines().map(|line| format!("> {line}").trim_end().to_owned() + "\n");
        format!("{}\nFrom a session of {} ({by}).", lines.collect::<String>(), date(*at))
    }
}

/// The conversation around the passage that has this id.
pub fn open(workspace: &Workspace, everywhere: bool, id: &str) -> Result<Scene> {
    let hint = "give an id that `recall` printed, such as 4a881bb4:1f2e9c";
    let parts = id.trim().trim_matches(['[', ']']).rsplit_once(':');
    let (start, sum) = parts.ok_or_else(|| misuse(format!("{id:?} is no passage's id"), hint))?;
    let found = History::with(workspace, everywhere, |history| history.find(start, sum))?;
    found
        .flatten()
        .ok_or_else(|| fail(format!("no passage of this project's sessions has the id {id:?}"), hint))
}
