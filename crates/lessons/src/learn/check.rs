//! Holding a reader's claims against the store. Whoever the reader is, and however its words came, this is the one check.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;
use smem_base::error::Hinted;
use smem_base::redact::find_secret;
use smem_base::text::{clip, code_spans, count, one_line, slug};
use smem_guard::{Guard, Written};
use smem_ledger::MANUAL;
use smem_sessions::CallId;

use super::claim::{Claim, Quotation};
use super::offer::{candidate, is_offered};
use super::part::Known;
use super::proof::{Proof, prove};
use super::quoting::{Source, shown};
use super::sources::Sources;
use crate::curate::is_grave;
use crate::detect::{Candidate, is_harmful};

/// A shorter cause, in bytes of letters and digits, could be in any output.
const MIN_CAUSE: usize = 6;
/// The same for what someone said. A short message, such as "go on", may be quoted whole.
const MIN_QUOTE: usize = 4;
const MAX_NAME: usize = 48;
const MAX_TITLE: usize = 150;
const MAX_RULE: usize = 1000;
const MAX_QUOTATION: usize = 400;

/// The failures of each claim that stands, by its name.
type Accounts = BTreeMap<String, HashSet<(CallId, String)>>;

pub enum Judgement {
    Offered(Box<Candidate>),
    /// It stands, and waits for more sessions.
    Kept(Box<Candidate>),
    /// With the reason, and how to mend it.
    Refused(String),
}

pub struct Checked {
    pub name: String,
    /// As the reader gave it.
    pub given: Value,
    pub judgement: Judgement,
}

/// A claim as a reader writes it. Any count that it adds is not even read.
#[derive(Default, Deserialize)]
#[serde(default, expecting = "a claim: an object with `name`, `title`, `rule` and `evidence`")]
struct Given {
    name: Option<String>,
    key: Option<String>,
    title: Option<String>,
    rule: Option<String>,
    evidence: Vec<Quotation>,
    guard: Option<Value>,
    wrong_line: Option<String>,
}

fn is_dangerous(command: &str) -> bool {
    is_harmful(command) || is_grave(command)
}

fn guard_of(given: Value) -> Result<Option<Guard>, String> {
    // These are run, or an agent is sent to run them.
    let commands = ["instead", "run", "must_pass"].iter().flat_map(|key| match &given[key] {
        Value::Array(all) => all.iter().collect(),
        one => vec![one],
    });
    if let Some(command) = commands.filter_map(Value::as_str).find(|command| is_dangerous(command)) {
        return Err(format!("its guard would have `{command}` run, which can do harm; leave the guard out"));
    }
    let guard = Written::from_json(given).and_then(|written| written.guard()).map_err(|error| {
        let hint = error.downcast_ref::<Hinted>().map_or("leave the guard out", |hinted| &hinted.hint);
        format!("its guard is faulty: {error}; {hint}")
    })?;
    match guard.as_ref().and_then(|guard| find_secret(&guard.to_string())) {
        Some(kind) => Err(format!("its guard holds {kind}")),
        None => Ok(guard),
    }
}

fn tidy(quotation: Quotation) -> Result<Quotation, String> {
    let id = quotation.id.trim_matches(['[', ']', ' ']).to_owned();
    let [cause, quote] = [&quotation.cause, &quotation.quote].map(|words| one_line(words));
    let quotation = Quotation { id, cause, quote };
    let words = quotation.words();
    let letters: usize = words.chars().filter(|c| c.is_alphanumeric()).map(char::len_utf8).sum();
    let is_of_failure = quotation.id.is_empty() || Source::of_id(&quotation.id) == Some(Source::Failure);
    match () {
        _ if letters == 0 => Err(format!("the evidence {:?} has no `cause` or `quote`", quotation.id)),
        _ if words.len() > MAX_QUOTATION => {
            Err(format!("a quotation may have {MAX_QUOTATION} bytes; shorten {:?}", clip(words, 60)))
        }
        _ if !is_of_failure && !quotation.cause.is_empty() => {
            Err(format!("{} is no failure; give its words as `quote`", quotation.id))
        }
        _ if is_of_failure && letters < MIN_CAUSE => {
            Err(format!("{words:?} is too short to tell this failure from others"))
        }
        _ if letters < MIN_QUOTE => Err(format!("{words:?} is too short to show anything; quote more")),
        _ => Ok(quotation),
    }
}

/// One piece of evidence may have both a cause and a quote.
fn split(Quotation { id, cause, quote }: Quotation) -> Vec<Quotation> {
    let of_cause = (!cause.is_empty()).then(|| Quotation { id: id.clone(), cause, ..Quotation::default() });
    let of_quote =
        (!quote.is_empty() || of_cause.is_none()).then(|| Quotation { id, quote, ..Quotation::default() });
    of_cause.into_iter().chain(of_quote).collect()
}

/// The claim as it would be kept, and how many of its quotations were kept before.
fn joined(given: &Value, kept: &[Claim], known: Known, reader: &str) -> Result<(Claim, usize), String> {
    let given = Given::deserialize(given).map_err(|error| error.to_string())?;
    let text = |text: Option<String>, max| {
        text.map(|text| clip(&shown(&text), max).into_owned()).filter(|text| !text.is_empty())
    };
    let (title, rule) = (text(given.title, MAX_TITLE), text(given.rule, MAX_RULE));
    let name = given.name.or(title.clone()).unwrap_or_default();
    let pattern = known.patterns.iter().find(|pattern| pattern.id.as_str() == name);
    let name = if pattern.is_some() { name } else { slug(&shown(&name), MAX_NAME) };
    let earlier = kept
        .iter()
        .find(|claim| claim.name == name || pattern.is_some_and(|pattern| claim.is_about(pattern)));
    let of_pattern = pattern.map(|pattern| {
        let key = &pattern.provenance.source_key;
        let key = if key.starts_with(MANUAL) { format!("problem:{key}") } else { key.clone() };
        let rule =
            pattern.resolutions.first().map_or(&pattern.name, |resolution| &resolution.summary).clone();
        Claim { name: name.clone(), key, title: pattern.name.clone(), rule, ..Claim::default() }
    });
    let mut claim = earlier.cloned().or(of_pattern).unwrap_or(Claim {
        name,
        key: given.key.unwrap_or_default(),
        ..Claim::default()
    });
    // Words that were written for other evidence must not inherit this claim's.
    let is_cited_again = |new: &Quotation| {
        claim.evidence.iter().any(|old| new.id.is_empty() || new.id.trim_matches(['[', ']', ' ']) == old.id)
    };
    let may_reword = claim.evidence.is_empty() || given.evidence.iter().any(is_cited_again);
    let (title, rule) = if may_reword { (title, rule) } else { (None, None) };
    if rule.is_some() || claim.read_by.is_empty() {
        claim.read_by = reader.to_owned();
    }
    claim.guard.take_if(|_| rule.as_ref().is_some_and(|rule| *rule != claim.rule));
    claim.title = title.unwrap_or(claim.title);
    claim.rule = rule.unwrap_or(claim.rule);
    if [&claim.name, &claim.title, &claim.rule].iter().any(|text| text.is_empty()) {
        return Err("a new claim needs a `name`, a `title` and a `rule`".to_owned());
    }
    if given.evidence.is_empty() {
        return Err("it has no `evidence`".to_owned());
    }
    let before = claim.evidence.len();
    for quotation in given.evidence.into_iter().flat_map(split) {
        let quotation = tidy(quotation)?;
        claim.evidence.extend((!claim.evidence.contains(&quotation)).then_some(quotation));
    }
    let guard = given.guard.filter(|guard| !guard.is_null() && (may_reword || claim.guard.is_none()));
    claim.guard = guard.map(guard_of).transpose()?.flatten().or(claim.guard);
    if let Some(place) = given.wrong_line {
        let passage = known.instructions.passages().find(|passage| passage.place() == place);
        claim.wrong_line =
            passage.ok_or(format!("no passage of an instruction file starts at {place}"))?.text.clone();
    }
    Ok((claim, before))
}

fn check_lesson(claim: &Claim, proof: &Proof) -> Result<(), String> {
    let Some(cause) = claim.causes().next() else {
        return Err("a lesson needs a `cause`, which is words that the failing calls print".to_owned());
    };
    if proof.sound_calls >= proof.instances.len() {
        let calls = count(proof.sound_calls, "call");
        return Err(format!(
            "{calls} that did not fail print {cause:?} too; give words that only the failing calls print"
        ));
    }
    let spans = &proof.spans;
    let advised: Vec<_> =
        code_spans(&claim.rule).map(|(_, span)| span).filter(|span| !spans.failed.contains(*span)).collect();
    if let Some(span) = advised.iter().find(|span| is_dangerous(span)) {
        return Err(format!(
            "`{span}` can destroy work or get round a check; word it so that the agent tells the user"
        ));
    }
    let has_quote = claim.evidence.iter().any(|quotation| !quotation.quote.is_empty());
    let is_known = |span: &&str| spans.passed.contains(*span) || spans.mentioned.contains(*span);
    let worked = proof.sessions(|instance| instance.fixed_by.is_some());
    let seen =
        "advise what a session did, in the words of its call, or quote what the agent said or did next";
    match advised.first() {
        _ if has_quote => Ok(()),
        _ if worked == 0 && !proof.tried.is_empty() => Err(format!(
            "the call passed in 0 of {} that did this and tried again; {seen}",
            count(proof.tried.len(), "session")
        )),
        Some(span) if !advised.iter().any(is_known) => {
            Err(format!("no session ran `{span}` with success; {seen}"))
        }
        None if spans.failed.is_empty() => Err(format!("nothing in the sessions bears out this fix; {seen}")),
        _ => Ok(()),
    }
}

/// `before` quotations were checked earlier, and may be out of view now.
fn judge(claim: &Claim, before: usize, proof: &Proof) -> Result<(), String> {
    let mut new = claim.evidence.iter().enumerate().skip(before);
    if let Some((_, missing)) = new.find(|(at, _)| !proof.found.contains_key(at)) {
        let (id, words) = (&missing.id, missing.words());
        return Err(match Source::of_id(id) {
            _ if id.is_empty() => format!("no failing call prints {words:?}"),
            Some(Source::Failure) if missing.cause.is_empty() => {
                format!("the agent did not say or do {words:?} after {id}, where a `quote` must come from")
            }
            Some(Source::Failure) => format!("no call of {id} prints {words:?} in one line"),
            _ => format!("{id} does not say {words:?}"),
        } + "; copy the words exactly");
    }
    if claim.source() == Source::Failure { check_lesson(claim, proof) } else { Ok(()) }
}

/// The failures that count for a claim, each with its line, since one run of a linter has several lessons.
fn failures_of(proof: &Proof) -> HashSet<(CallId, String)> {
    let failures = proof.instances.iter().filter(|(_, one)| one.source == Source::Failure);
    failures.map(|(_, one)| (one.call, one.line.clone())).collect()
}

/// One root cause is one claim, and so one decision.
fn is_new(name: &str, own: &HashSet<(CallId, String)>, others: &Accounts) -> Result<(), String> {
    match others.iter().find(|(_, theirs)| 2 * own.intersection(theirs).count() > own.len()) {
        Some((other, _)) if !others.contains_key(name) => Err(format!(
            "the claim `{other}` accounts for these failures already; to word it better, answer under that name"
        )),
        _ => Ok(()),
    }
}

/// Checks some claims, and joins those that stand with the ones that are kept.
pub fn check(
    sources: Sources,
    known: Known,
    kept: &mut Vec<Claim>,
    given: &[Value],
    reader: &str,
) -> Result<Vec<Checked>> {
    let mut checked = Vec::new();
    let mut left: Vec<_> = given.iter().collect();
    // A claim that adds to another of the same answer waits until that one is judged.
    while !left.is_empty() {
        let (mut round, mut claims) = (Vec::new(), Vec::<Claim>::new());
        for given in std::mem::take(&mut left) {
            match joined(given, kept, known, reader) {
                Ok((claim, before)) if claims.iter().all(|other| other.name != claim.name) => {
                    round.push((given, before));
                    claims.push(claim);
                }
                Ok(_) => left.push(given),
                Err(_) if claims.iter().any(|other| given["name"] == other.name) => left.push(given),
                Err(reason) => {
                    let name =
                        clip(&shown(given["name"].as_str().unwrap_or("a claim")), MAX_NAME).into_owned();
                    checked.push(Checked {
                        name,
                        given: given.clone(),
                        judgement: Judgement::Refused(reason),
                    });
                }
            }
        }
        let has_lessons = claims.iter().any(|claim| claim.source() == Source::Failure);
        let lessons =
            Vec::from_iter(kept.iter().filter(|one| has_lessons && one.source() == Source::Failure).cloned());
        let mut proofs = prove(sources, &[&claims[..], &lessons].concat())?;
        let earlier = lessons.into_iter().zip(proofs.split_off(claims.len()));
        let mut accounts: Accounts =
            earlier.map(|(claim, proof)| (claim.name, failures_of(&proof))).collect();
        for (((given, before), mut claim), proof) in round.into_iter().zip(claims).zip(proofs) {
            let name = claim.name.clone();
            let failures = failures_of(&proof);
            let judgement =
                match judge(&claim, before, &proof).and_then(|()| is_new(&name, &failures, &accounts)) {
                    Err(reason) => Judgement::Refused(reason),
                    Ok(()) => {
                        let candidate = Box::new(candidate(&claim, &proof));
                        claim.quoted.extend(proof.found.values().cloned());
                        claim.quoted.sort();
                        claim.quoted.dedup();
                        accounts.insert(name.clone(), failures);
                        kept.retain(|other| other.name != name);
                        kept.push(claim);
                        if is_offered(&proof) {
                            Judgement::Offered(candidate)
                        } else {
                            Judgement::Kept(candidate)
                        }
                    }
                };
            checked.push(Checked { name, given: given.clone(), judgement });
        }
    }
    Ok(checked)
}
