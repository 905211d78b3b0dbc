//! Grouping failures by cause, and deciding which groups are lessons.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::candidate::{Candidate, Example, Fix, Polarity};
use super::change::{Change, ChangeKind};
use super::fix::{self, Hit, Vote, commonest};
use super::general::{telling_words, template, template_expression};
use super::matcher::{Matcher, command_expression, narrowed};
use super::placeholders::{Values, fill};
use super::recovery::Recovery;
use super::rules::{CauseRule, Rules};
use super::tally::{self, Sighting, Witness};
use crate::base::text::{clip_words, sha256_hex, slug};
use crate::redact::{for_sharing, without_values};

/// How a candidate's rank is scaled when its fix is only advice, when it has none, and when its
/// rule calls it minor.
const UNVERIFIED: f64 = 0.8;
const NO_FIX: f64 = 0.5;
const MINOR: f64 = 0.4;
const MAX_LOCUS: usize = 48;

fn sessions(hits: &[Hit]) -> usize {
    hits.iter().map(|(witness, _)| &witness.session).collect::<BTreeSet<_>>().len()
}

pub(super) fn candidates(witnesses: &[Witness], rules: &Rules, min_sessions: usize) -> Vec<Candidate> {
    let mut named: BTreeMap<(&str, &str), Vec<Hit>> = BTreeMap::new();
    let mut unknown: BTreeMap<&str, Vec<Hit>> = BTreeMap::new();
    for hit in witnesses
        .iter()
        .flat_map(|witness| witness.findings.failures.iter().map(move |failure| (witness, failure)))
    {
        let cause = &hit.1.cause;
        if cause.is_named() {
            named.entry((&cause.signal, &cause.locus)).or_default()
        } else {
            unknown.entry(&cause.locus).or_default()
        }
        .push(hit);
    }
    let mut found = Vec::new();
    for hits in named.values().filter(|hits| sessions(hits) >= min_sessions) {
        found.extend(named_lesson(hits, rules));
    }
    // Two lines of one failure are one lesson, so the better supported takes the calls.
    let mut groups = unknown_groups(unknown);
    groups.retain(|(_, hits)| sessions(hits) >= min_sessions);
    groups.sort_by_cached_key(|(_, hits)| {
        let (witness, failure) = hits[0];
        (std::cmp::Reverse(sessions(hits)), witness.findings.failures.element_offset(failure))
    });
    let mut taken = HashSet::new();
    for (text, hits) in groups {
        let is_repeat =
            2 * hits.iter().filter(|(_, failure)| taken.contains(&failure.call)).count() > hits.len();
        if let Some(candidate) = (!is_repeat).then(|| unknown_lesson(&text, &hits)).flatten() {
            taken.extend(hits.iter().map(|(_, failure)| failure.call));
            found.push(candidate);
        }
    }
    found
}

/// Whether sessions cleared a cause in one way, and not just by trying again.
fn shared_fix<'v, 'a>(hits: &[Hit], votes: &'v [Vote<'a>]) -> Option<&'v Vote<'a>> {
    let recovered: Vec<_> = hits.iter().copied().filter(|(_, failure)| failure.recovery.is_some()).collect();
    let by_itself =
        votes.iter().find(|vote| vote.kind == ChangeKind::Retry).map_or(0, |vote| vote.sessions.len());
    votes.first().filter(|best| {
        best.sessions.len() > by_itself.max(1)
            && 2 * best.sessions.len() >= sessions(&recovered)
            && 4 * best.sessions.len() >= sessions(hits)
    })
}

/// Whether agents keep making a mistake and mending it at once by rewording the command, each in
/// their own way. That is a lesson, though the sessions give no one fix for it.
fn is_habit(hits: &[Hit]) -> bool {
    let is_reworded = |(_, failure): &Hit| {
        let only_words =
            |change: &Change| change.kind.fix_kind() == "command" && change.kind != ChangeKind::Retry;
        failure.recovery.as_ref().is_some_and(|recovery| {
            recovery.command != failure.command && recovery.changes.iter().all(only_words)
        })
    };
    let reworded: Vec<_> =
        hits.iter().copied().filter(|hit| !hit.1.cause.routine && is_reworded(hit)).collect();
    sessions(&reworded) >= 3 && 2 * sessions(&reworded) > sessions(hits)
}

/// Lines that differ only in a quoted name are one group if one change cleared them all.
fn unknown_groups<'a>(exact: BTreeMap<&'a str, Vec<Hit<'a>>>) -> Vec<(String, Vec<Hit<'a>>)> {
    let mut loose: BTreeMap<String, Vec<(String, Vec<Hit>)>> = BTreeMap::new();
    for (text, hits) in exact {
        loose.entry(template(text, true)).or_default().push((text.to_owned(), hits));
    }
    let merged = |(text, variants): (String, Vec<(String, Vec<Hit<'a>>)>)| {
        let all: Vec<_> = variants.iter().flat_map(|(_, hits)| hits).copied().collect();
        let is_one = variants.len() > 1 && telling_words(&text).count() > 1 && {
            let votes = fix::votes(&all);
            shared_fix(&all, &votes).is_some_and(|best| {
                let cleared = variants.iter().filter(|(_, hits)| {
                    hits.iter().any(|(witness, _)| best.sessions.contains(witness.session.as_str()))
                });
                best.kind != ChangeKind::Edit && 2 * cleared.count() > variants.len()
            }) || is_habit(&all) && variants.iter().all(|(_, hits)| 2 * sessions(hits) <= sessions(&all))
        };
        if is_one { vec![(text, all)] } else { variants }
    };
    loose.into_iter().flat_map(merged).flat_map(by_program).collect()
}

/// Programs that print the same line have one cause only if one change clears it for several.
fn by_program<'a>((text, hits): (String, Vec<Hit<'a>>)) -> Vec<(String, Vec<Hit<'a>>)> {
    let mut programs: BTreeMap<_, Vec<Hit>> = BTreeMap::new();
    hits.iter().for_each(|hit| programs.entry(hit.1.cause.values.get("program")).or_default().push(*hit));
    let is_own_lesson = |hits: &&Vec<Hit>| shared_fix(hits, &fix::votes(hits)).is_some();
    if programs.len() < 2
        || programs.values().filter(is_own_lesson).count() < 2
        || fix::votes(&hits)[0].programs().len() > 1
    {
        return vec![(text, hits)];
    }
    programs
        .into_iter()
        .map(|(program, hits)| (format!("{}: {text}", program.map_or("", String::as_str)), hits))
        .collect()
}

/// The commonest value of each placeholder.
fn values(hits: &[Hit]) -> Values {
    let names: BTreeSet<_> = hits.iter().flat_map(|(_, failure)| failure.cause.values.keys()).collect();
    let value = |name: &String| {
        commonest(hits.iter().filter_map(|(_, failure)| failure.cause.values.get(name)))
            .map(|(value, _)| value.clone())
    };
    names.into_iter().filter_map(|name| Some((name.clone(), value(name)?))).collect()
}

fn named_lesson(hits: &[Hit], rules: &Rules) -> Option<Candidate> {
    let (cause, values, votes) = (&hits[0].1.cause, values(hits), fix::votes(hits));
    let ids: BTreeSet<_> = hits.iter().filter_map(|(_, failure)| failure.cause.rule.as_deref()).collect();
    let rule = commonest(hits.iter().filter_map(|(_, failure)| failure.cause.rule.as_deref()))
        .and_then(|(id, _)| rules.get(id));
    if rule.is_some_and(|rule| rule.needs_fix)
        && shared_fix(hits, &votes).is_none_or(|best| best.kind == ChangeKind::Edit)
    {
        return None;
    }
    let title = rule.and_then(|rule| rule.title.as_ref()).map(|title| fill(title, &values));
    let title = title.unwrap_or_else(|| {
        if cause.is_lint() { format!("Lint fails on {}", cause.locus) } else { template(&cause.line, false) }
    });
    let mut matcher = Matcher::default();
    for rule in ids.into_iter().filter_map(|id| rules.get(id)) {
        widen(&mut matcher, rule, &values);
    }
    if rule.is_none() {
        let by_tag = format!(r"[(\[]{0}[)\]]$|[0-9]:? (?:error )?{0}[ /]", regex::escape(&cause.locus));
        matcher.cause.push(if cause.is_lint() { by_tag } else { template_expression(&for_sharing(&title)) });
    }
    let is_minor = rule.zip(values.get("rule")).is_some_and(|(rule, name)| rule.minor.contains(name));
    let lesson = Lesson {
        signal: &cause.signal,
        locus: &cause.locus,
        title,
        matcher,
        weight: if is_minor { MINOR } else { 1.0 },
    };
    Some(lesson.candidate(hits, fix::choose(hits, &votes, rule, &values)))
}

/// Adds a rule's expressions to a matcher, narrowed to the values that are part of the key.
fn widen(matcher: &mut Matcher, rule: &CauseRule, values: &Values) {
    let in_key = |name: &str| rule.locus.as_ref().is_some_and(|locus| locus.contains(&format!("{{{name}}}")));
    let keyed: Values = values
        .iter()
        .filter(|(name, _)| in_key(name))
        .map(|(name, value)| (name.clone(), for_sharing(value)))
        .collect();
    let lines = rule.line.as_slice();
    matcher.cause.extend(lines.iter().map(|line| narrowed(line, &keyed)));
    let is_captured = |name: &str| lines.iter().all(|line| line.contains(&format!("<{name}>")));
    let from_command = ["command", "program"]
        .into_iter()
        .find(|name| !is_captured(name) && in_key(name))
        .and_then(|name| keyed.get(name));
    matcher.command = from_command.map(|words| command_expression(words));
}

fn unknown_lesson(text: &str, hits: &[Hit]) -> Option<Candidate> {
    let (values, votes) = (values(hits), fix::votes(hits));
    let best = shared_fix(hits, &votes);
    // Any short error goes away after some edit. Only a check that explains itself is a lesson.
    let explains = telling_words(text).count() >= 4
        && hits.iter().all(|(_, failure)| {
            !crate::capture::excerpt::has_position(&failure.cause.line)
                || !failure.cause.line.contains("test")
        });
    if best.map_or(!is_habit(hits), |best| best.kind == ChangeKind::Edit && !explains) {
        return None;
    }
    let text = for_sharing(text);
    let about = values
        .get("about")
        .or(values.get("program"))
        .filter(|program| text.starts_with(&format!("{program}: ")));
    let line = about.map_or(&*text, |program| &text[program.len() + 2..]);
    let matcher = Matcher {
        cause: vec![template_expression(line)],
        command: about.map(|program| command_expression(program)),
        ..Matcher::default()
    };
    let words: Vec<_> = text
        .split(' ')
        .filter(|word| !["error:", "fatal:", "error"].contains(&word.to_lowercase().as_str()))
        .collect();
    // Where every session saw the very same line, only what may not be shared needs to be blanked.
    let first = &hits[0].1.cause.line;
    let is_constant = hits.iter().all(|(_, failure)| failure.cause.line == *first)
        && about.is_none()
        && first.len() < 140
        && without_values(&for_sharing(first)) == *first;
    let shown = if is_constant { first } else { line };
    let title = ["error: ", "Error: ", "ERROR: ", "fatal: "]
        .iter()
        .find_map(|label| shown.strip_prefix(label))
        .unwrap_or(shown);
    let title = about.map_or_else(|| title.to_owned(), |program| format!("`{program}` reports: {title}"));
    let whole = slug(&words.join(" "), usize::MAX);
    let locus = if whole.len() <= MAX_LOCUS {
        whole
    } else {
        format!("{}-{}", slug(&whole, MAX_LOCUS - 5), &sha256_hex(&whole)[..4])
    };
    let lesson =
        Lesson { signal: "error", locus: &locus, title: clip_words(&title, 150), matcher, weight: 1.0 };
    Some(lesson.candidate(hits, best.and_then(|_| fix::choose(hits, &votes, None, &values))))
}

struct Lesson<'a> {
    signal: &'a str,
    locus: &'a str,
    title: String,
    matcher: Matcher,
    weight: f64,
}

impl Lesson<'_> {
    fn candidate(self, hits: &[Hit], mut fix: Option<Fix>) -> Candidate {
        let certainty =
            fix.as_ref().map_or(NO_FIX, |fix| if fix.verified_sessions > 0 { 1.0 } else { UNVERIFIED });
        if let Some(fix) = &mut fix {
            fix.summary = for_sharing(&fix.summary);
        }
        let sightings = hits.iter().map(|hit| Sighting {
            witness: hit.0,
            at: hit.1.at,
            cost: hit.0.findings.cost_share(hit.1),
        });
        let candidate = tally::candidate(
            Polarity::Problem,
            self.signal,
            self.locus,
            &self.title,
            self.weight * certainty,
            sightings,
        );

        let is_fix = |change: &&Change| fix.as_ref().is_some_and(|fix| fix.kind == change.kind.fix_kind());
        let shows_fix = |(_, failure): &Hit| {
            failure.recovery.iter().flat_map(|recovery| &recovery.changes).any(|change| is_fix(&change))
        };
        let mut best_first = hits.to_vec();
        best_first.retain(|(witness, _)| witness.findings.pooled.is_none());
        best_first.sort_by_cached_key(|hit| (!shows_fix(hit), std::cmp::Reverse(hit.1.at)));
        let example = |hit @ (_, failure): &Hit| {
            // An attempt that passed for another reason is not shown as the fix.
            let recovery = failure
                .recovery
                .as_ref()
                .filter(|recovery| !recovery.changes.is_empty() && (fix.is_none() || shows_fix(hit)));
            Example {
                command: failure.command.clone(),
                cause: failure.cause.line.clone(),
                fixed_by: recovery.map(|recovery| recovery.command.clone()),
                change: recovery.map(|Recovery { changes, .. }| {
                    fix::clause(&changes.iter().find(is_fix).unwrap_or(&changes[0]).for_sharing())
                }),
                ..Example::default()
            }
        };
        Candidate {
            examples: tally::examples(&best_first, |hit| hit.0, example),
            fix,
            matcher: Matcher {
                before: fix::votes(hits).first().and_then(Vote::failing_form),
                ..self.matcher
            },
            ..candidate
        }
    }
}
