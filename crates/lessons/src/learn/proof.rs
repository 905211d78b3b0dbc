//! What the store shows of some claims. Every count of a claim comes from here, and none from its reader.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::rc::Rc;

use anyhow::Result;
use smem_base::text::{code_spans, one_line};
use smem_base::time::Millis;
use smem_sessions::{CallId, Kind, Step, Summary};
use smem_shell::without_prefix;

use super::claim::{Claim, Quotation};
use super::quoting::{Source, group_id, holds, in_context, shown};
use super::sources::{FailedCall, Sources, Transcript};

/// One failure or message that counts for a claim.
pub(super) struct Instance {
    pub source: Source,
    pub at: Millis,
    /// The same for the copy that a fork has.
    pub call: CallId,
    pub command: String,
    /// The line that holds the cause, or the sentence that was quoted.
    pub line: String,
    pub goal: String,
    pub cost: u64,
    /// The later call that did as the rule says, and got past the failure.
    pub fixed_by: Option<String>,
}

/// What one transcript shows of one claim.
#[derive(Default)]
struct Shown {
    instances: Vec<Instance>,
    /// The places of the quotations that it has.
    quotations: BTreeSet<usize>,
    sound_calls: usize,
    has_tried: bool,
    spans: Spans,
}

/// The code spans of a rule, by what is known of them.
#[derive(Default)]
pub(super) struct Spans {
    /// A call that has these words passed.
    pub passed: BTreeSet<String>,
    /// A failing call that is cited has them, so the rule may warn of them.
    pub failed: BTreeSet<String>,
    /// Such a call printed them, or the agent wrote them next.
    pub mentioned: BTreeSet<String>,
}

#[derive(Default)]
pub(super) struct Proof {
    /// Each with its transcript and its session, the oldest first.
    pub instances: Vec<(Rc<(Summary, String)>, Instance)>,
    /// The first session that has each quotation, by its place.
    pub found: BTreeMap<usize, String>,
    /// The calls that print a cause and did not fail.
    pub sound_calls: usize,
    /// The sessions that did as the rule says after the failure, and then tried again.
    pub tried: BTreeSet<String>,
    pub spans: Spans,
}

impl Proof {
    pub fn sessions(&self, counts: impl Fn(&Instance) -> bool) -> usize {
        let counted = self.instances.iter().filter(|(_, instance)| counts(instance));
        counted.map(|(place, _)| &place.1).collect::<HashSet<_>>().len()
    }
}

/// Words between single spaces, with a home folder as the reader saw it.
fn spaced(text: &str) -> String {
    format!(" {} ", one_line(&smem_base::redact::generalise(text).replace([';', '(', ')', '"', '\''], " ")))
}

/// A call, ready to be searched.
struct Call<'a> {
    step: &'a Step,
    words: String,
    is_sound: bool,
}

impl Call<'_> {
    /// Whether it has these very words, or edits this file.
    fn does(&self, span: &str) -> bool {
        let edits = self.step.kind == Kind::Edit && self.step.input.lines().any(|path| path.ends_with(span));
        edits || has_words(&self.words, span)
    }
}

/// A placeholder such as `…` or `<file>` stands for any words.
fn has_words(words: &str, span: &str) -> bool {
    let is_placeholder =
        |word: &str| ["…", "..."].contains(&word) || word.starts_with('<') && word.ends_with('>');
    let span = spaced(span);
    let all: Vec<_> = span.split_whitespace().collect();
    let mut parts = all.split(|word| is_placeholder(word)).filter(|part| !part.is_empty()).peekable();
    let after = |rest: &'_ str, part: &[&str]| rest.find(&format!(" {} ", part.join(" "))).map(|at| at + 1);
    parts.peek().is_some()
        && parts.try_fold(0, |from, part| Some(from + after(&words[from..], part)?)).is_some()
}

/// One transcript, with its texts as a reader saw them.
struct Searched<'a> {
    session: &'a str,
    calls: Vec<Call<'a>>,
    /// Each with its lines, and the ids of its groups.
    failed: Vec<(FailedCall<'a>, Vec<String>, Vec<String>)>,
    messages: Vec<(String, &'a smem_sessions::Said)>,
}

impl<'a> Searched<'a> {
    fn of(transcript: &'a Transcript) -> Self {
        let call =
            |step| Call { step, words: spaced(&step.call_line()), is_sound: transcript.is_sound(step) };
        let failed = transcript.failed_calls().map(|call| {
            let lines =
                smem_base::redact::for_sharing(&call.lines().join("\n")).lines().map(one_line).collect();
            let groups = call.failures.iter().map(|failure| group_id(&failure.cause)).collect();
            (call, lines, groups)
        });
        let messages =
            transcript.messages().filter_map(|said| Some((Source::of_message(said)?.id(&said.text), said)));
        Self {
            session: transcript.session,
            calls: transcript.digest.detail.steps.iter().map(call).collect(),
            failed: failed.collect(),
            messages: messages.collect(),
        }
    }

    fn later(&self, failed: &FailedCall) -> &[Call<'a>] {
        let first = failed
            .later
            .first()
            .and_then(|first| self.calls.iter().position(|call| std::ptr::eq(call.step, first)));
        first.map_or(&[], |first| &self.calls[first..first + failed.later.len()])
    }

    /// The call that tried a failed one again once the agent had done as advised, if it did both. With no such
    /// call, the advised one counts if it took the failed one's place at once.
    fn trial(&self, failed: &FailedCall, advised: &[&str]) -> Option<&Call<'a>> {
        let later = self.later(failed);
        let done =
            later.iter().position(|call| call.is_sound && advised.iter().any(|span| call.does(span)))?;
        let retry = later[done..].iter().find(|call| failed.is_retried_by(call.step));
        retry.or((done == 0).then_some(&later[0]))
    }

    fn failures(&self, claim: &Claim, spans: &[&str], into: &mut Shown) {
        let prints = |step: &Step| claim.causes().any(|cause| holds(&step.output, cause));
        into.sound_calls = self.calls.iter().filter(|call| call.is_sound && prints(call.step)).count();
        for (call, lines, groups) in &self.failed {
            let is_cited = |(_, quotation): &(usize, &Quotation)| {
                quotation.id.is_empty() || groups.contains(&quotation.id)
            };
            for (at, quotation) in claim.evidence.iter().enumerate().filter(is_cited) {
                let has = |text: &str| holds(&shown(text), &quotation.quote);
                let is_there = match quotation.cause.is_empty() {
                    false => lines.iter().any(|line| holds(line, &quotation.cause)),
                    true => {
                        call.said_next.is_some_and(has)
                            || call.later.iter().any(|step| has(&step.call_line()))
                    }
                };
                into.quotations.extend(is_there.then_some(at));
            }
            let Some(line) = lines.iter().find(|line| claim.causes().any(|cause| holds(line, cause))) else {
                continue;
            };
            let (command, words) = (call.command(), spaced(&call.command()));
            let (own, advised): (Vec<_>, Vec<_>) = spans.iter().partition(|span| has_words(&words, span));
            into.spans.failed.extend(own.into_iter().map(str::to_owned));
            let is_mentioned = |span: &&&str| {
                lines.iter().map(String::as_str).chain(call.said_next).any(|text| text.contains(**span))
            };
            into.spans.mentioned.extend(advised.iter().filter(is_mentioned).map(|span| (*span).to_owned()));
            let trial = self.trial(call, &advised);
            into.has_tried |= trial.is_some();
            let first = call.first();
            into.instances.push(Instance {
                source: Source::Failure,
                at: first.at,
                call: first.call,
                command,
                line: without_prefix(line).to_owned(),
                goal: first.cause.value("command").to_owned(),
                cost: first.cost,
                fixed_by: trial
                    .filter(|retry| retry.is_sound && !prints(retry.step))
                    .map(|retry| retry.step.call_line()),
            });
        }
    }

    fn of_claim(&self, claim: &Claim) -> Shown {
        let mut found = Shown::default();
        let spans: Vec<_> = code_spans(&claim.rule).map(|(_, span)| span).collect();
        if claim.source() == Source::Failure {
            self.failures(claim, &spans, &mut found);
        }
        for (at, Quotation { id, quote, .. }) in claim.evidence.iter().enumerate() {
            for (_, said) in self.messages.iter().filter(|(own, _)| own == id) {
                let Some(line) = in_context(&shown(&said.text), quote) else { continue };
                found.quotations.insert(at);
                found.instances.extend(Source::of_message(said).map(|source| Instance {
                    source,
                    at: said.at,
                    // A review comment is written once, however often it is fetched.
                    call: match source {
                        Source::Review => CallId::of(&[id]),
                        _ => CallId::of(&[id, self.session, &said.at.to_string()]),
                    },
                    command: String::new(),
                    line,
                    goal: String::new(),
                    cost: 0,
                    fixed_by: None,
                }));
            }
        }
        let has_passed = |span: &&str| self.calls.iter().any(|call| call.is_sound && call.does(span));
        found.spans.passed = spans.into_iter().filter(has_passed).map(str::to_owned).collect();
        found
    }
}

/// A proof for each claim, from one pass over the store.
pub(super) fn prove(sources: Sources, claims: &[Claim]) -> Result<Vec<Proof>> {
    let mut proofs = Vec::from_iter(claims.iter().map(|_| Proof::default()));
    if claims.is_empty() {
        return Ok(proofs);
    }
    let all = sources.map(|transcript| {
        let searched = Searched::of(transcript);
        Vec::from_iter(claims.iter().map(|claim| searched.of_claim(claim)))
    })?;
    let mut counted = HashSet::new();
    for (summary, session, shown) in all {
        let place = Rc::new((summary, session.clone()));
        for (at, (proof, shown)) in proofs.iter_mut().zip(shown).enumerate() {
            let new = shown.instances.into_iter().filter(|instance| counted.insert((at, instance.call)));
            proof.instances.extend(new.map(|instance| (place.clone(), instance)));
            shown
                .quotations
                .into_iter()
                .for_each(|at| _ = proof.found.entry(at).or_insert_with(|| session.clone()));
            proof.sound_calls += shown.sound_calls;
            proof.tried.extend(shown.has_tried.then(|| session.clone()));
            proof.spans.passed.extend(shown.spans.passed);
            proof.spans.failed.extend(shown.spans.failed);
            proof.spans.mentioned.extend(shown.spans.mentioned);
        }
    }
    Ok(proofs)
}
