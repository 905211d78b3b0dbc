//! A group of failures as a candidate: its key, its title, its matcher and its examples.

use std::collections::BTreeSet;

use smem_base::redact::{BLANK, for_sharing};
use smem_base::text::{clip_words, sha256_hex, slug};
use smem_ledger::{CauseRule, Matcher, Polarity};
use smem_shell::excerpt::speaker;

use super::blame::Role;
use super::candidate::{Candidate, Example, Fix, Occurrence};
use super::cause::Printer;
use super::change::Change;
use super::general::{message, substance, template, template_expression};
use super::groups::{Common, Group};
use super::lessons::SEVERAL;
use super::matcher::{command_expression, failing_form, narrowed};
use super::placeholders::{Values, fill};
use super::recovery::Recovery;
use super::rules::Rules;
use super::tally::{self, Sighting};
use super::vocabulary::telling_words;
use super::votes::{self, Hit, Vote, commonest};
use super::{fix, guards};

/// How a candidate's rank is scaled when its fix is only advice, when it has none, and when its
/// rule calls it minor.
pub(crate) const UNVERIFIED: f64 = 0.8;
const NO_FIX: f64 = 0.5;
const MINOR: f64 = 0.4;
const MAX_LOCUS: usize = 48;
/// How many wordings of one cause a matcher knows.
const MAX_WORDINGS: usize = 6;

/// The commonest value of each placeholder.
fn values(hits: &[Hit]) -> Values {
    let names: BTreeSet<_> = hits.iter().flat_map(|(_, failure)| failure.cause.values.keys()).collect();
    let value = |name: &String| {
        commonest(hits.iter().filter_map(|(_, failure)| failure.cause.values.get(name)))
            .map(|(value, _)| value.clone())
    };
    names.into_iter().filter_map(|name| Some((name.clone(), value(name)?))).collect()
}

/// Failures that a rule or a linter's tag names. It is not actionable if it is only a lesson with a fix, and has none.
pub(super) fn named(hits: &[Hit], rules: &Rules) -> Candidate {
    let (cause, values, votes) = (&hits[0].1.cause, values(hits), votes::votes(hits));
    let ids = || hits.iter().filter_map(|(_, failure)| failure.cause.rule.as_deref());
    let rule = commonest(ids()).and_then(|(id, _)| rules.get(id));
    let title = rule.and_then(|rule| rule.title.as_ref()).map(|title| fill(title, &values));
    let title = title.unwrap_or_else(|| match cause.is_lint() {
        true => format!("Lint fails on {}", cause.locus),
        false => fix::usual_words(hits),
    });
    let mut matcher = Matcher::default();
    for rule in ids().collect::<BTreeSet<_>>().into_iter().filter_map(|id| rules.get(id)) {
        widen(&mut matcher, rule, &values);
    }
    if rule.is_none() {
        let by_tag = format!(
            r"(?:[(\[]|  ){0}[)\]]?$|[0-9]:? (?:error )?(?:[\w/]+/)?{0}[ /]",
            regex::escape(&cause.locus)
        );
        matcher.cause.push(if cause.is_lint() { by_tag } else { template_expression(&for_sharing(&title)) });
    }
    let is_minor = rule.zip(values.get("rule")).is_some_and(|(rule, name)| rule.minor.contains(name));
    let fix = fix::of_named(hits, &votes, rule, &values);
    let is_lesson = match rule {
        Some(rule) if rule.needs_fix => votes::shared(hits, &votes).is_some(),
        _ => !cause.is_lint() || !(2..SEVERAL).contains(&votes::sessions(hits)),
    };
    let weight = if is_minor { MINOR } else { 1.0 };
    let heading = Heading { signal: &cause.signal, locus: cause.locus.clone(), title, matcher };
    Candidate { actionable: is_lesson, ..heading.candidate(hits, &votes, weight, fix.filter(|_| is_lesson)) }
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

/// Failures that no rule names. With no fix they are no lesson, and only listed.
pub(super) fn learned(group: &Group, fix: Option<Fix>) -> Candidate {
    let (actionable, votes) = (fix.is_some(), votes::votes(&group.hits));
    Candidate { actionable, ..Heading::of(group).candidate(&group.hits, &votes, 1.0, fix) }
}

struct Heading<'a> {
    signal: &'a str,
    locus: String,
    title: String,
    matcher: Matcher,
}

/// The line as the sessions saw it, without a label such as `error:`.
fn shown_line(hits: &[Hit]) -> String {
    let line = fix::usual_words(hits);
    let is_decoration = |c: char| !c.is_alphanumeric() && !"'\"`.=-[{".contains(c);
    let line = line.trim_start_matches(is_decoration);
    let label = line
        .split_once(": ")
        .filter(|(label, _)| !label.trim().contains(' ') && telling_words(label).next().is_none());
    let mut line = label.map_or(line, |(_, rest)| rest).to_owned();
    // Leaders only line up a column.
    while line.contains("....") {
        line = line.replace("....", "...");
    }
    line
}

fn locus_of(text: &str) -> String {
    let words =
        text.split(' ').filter(|word| !["error:", "fatal:", "error"].contains(&word.to_lowercase().as_str()));
    let whole = slug(&words.collect::<Vec<_>>().join(" "), usize::MAX);
    if whole.len() <= MAX_LOCUS {
        whole
    } else {
        format!("{}-{}", slug(&whole, MAX_LOCUS - 5), &sha256_hex(&whole)[..4])
    }
}

/// An expression for each of the commonest wordings among some failures.
fn expressions(hits: &[Hit], template_of: impl Fn(&Hit) -> String) -> Vec<String> {
    let (mut left, mut found) = (Vec::from_iter(hits.iter().map(template_of)), Vec::new());
    while let Some((text, _)) = commonest(left.iter().cloned()).filter(|_| found.len() < MAX_WORDINGS) {
        left.retain(|other| *other != text);
        let expression = template_expression(&for_sharing(&text));
        found.extend((!expression.is_empty() && !found.contains(&expression)).then_some(expression));
    }
    found
}

impl Heading<'_> {
    fn of(group: &Group) -> Self {
        let hits = &group.hits[..];
        let usual = commonest(hits.iter().map(|(_, failure)| &*failure.cause.locus)).unwrap_or_default().0;
        let is_tool = hits[0].1.cause.printer == Printer::Tool;
        let by_call = |signal, words: String, cause, command: Option<&str>| {
            let said = if usual.is_empty() { String::new() } else { format!(": {}", shown_line(hits)) };
            let said = said.replacen(&format!(": {}: ", hits[0].1.cause.value("program")), ": ", 1);
            let matcher = Matcher {
                cause,
                command: command.filter(|_| !is_tool).map(command_expression),
                ..Matcher::default()
            };
            Self { signal, title: clip_words(&format!("`{words}` fails{said}"), 150), locus: words, matcher }
        };
        let (text, program) = match &group.common {
            Common::Word { goal, blamed } => {
                // The word may be a path, which a template would blank.
                let cause = expressions(hits, |(_, failure)| {
                    let parts =
                        message(&failure.cause.line).split(&blamed.word).map(|part| template(part, false));
                    let whole = parts.collect::<Vec<_>>().join(&format!("{BLANK}{}{BLANK}", blamed.word));
                    if failure.cause.locus.contains(&blamed.word) {
                        failure.cause.locus.clone()
                    } else {
                        whole
                    }
                });
                let to_the_end = |text: String| {
                    if text.ends_with(&regex::escape(&blamed.word)) { text + r"(?:[^\w.-]|$)" } else { text }
                };
                let cause = cause.into_iter().map(to_the_end).collect();
                return match blamed.role {
                    Role::Program => by_call("missing", blamed.word.clone(), cause, None),
                    Role::Subcommand => by_call("usage", (*goal).to_owned(), cause, Some(goal)),
                    _ => by_call("usage", format!("{goal} {}", blamed.word), cause, Some(goal)),
                };
            }
            Common::Line { template, program } => (*template, *program),
            Common::Wording(text) => (&**text, None),
        };
        // A few common words could come from any program, so then the program is part of the cause.
        let words: Vec<_> = telling_words(text).collect();
        let only = commonest(hits.iter().map(|(_, failure)| failure.cause.value("program")))
            .filter(|(_, times)| *times == hits.len());
        let is_particular = words.len() > 4
            || words.iter().any(|word| word.contains('_'))
            || hits[0].1.cause.printer >= Printer::Shell
            || speaker(text).is_some_and(|name| only.is_some_and(|(program, _)| program == name));
        let about = program.or(only.filter(|_| !is_particular).map(|(program, _)| program));
        // The shell's few words, such as `not found`, mean this only where the shell says them.
        let by_shell = if hits[0].1.cause.printer == Printer::Shell && words.len() < 3 {
            r"(?:sh|\(eval\)):.*"
        } else {
            ""
        };
        let mut cause = vec![format!("{by_shell}{}", template_expression(&for_sharing(text)))];
        // Other wordings of the same root cause were added to the group.
        let known = Matcher { cause: cause.clone(), ..Matcher::default() }.recogniser();
        let is_other = |(_, failure): &Hit| {
            substance(&failure.cause.locus) > 2 && !known.knows(None, &failure.cause.line)
        };
        let others: Vec<_> = hits.iter().copied().filter(is_other).collect();
        cause.extend(expressions(&others, |(_, failure)| failure.cause.locus.clone()));
        let (text, line) = (for_sharing(text), shown_line(hits));
        Self {
            signal: "error",
            locus: locus_of(&about.map_or_else(|| text.clone(), |program| format!("{program}: {text}"))),
            title: clip_words(
                &about.map_or_else(|| line.clone(), |program| format!("`{program}` reports: {line}")),
                150,
            ),
            matcher: Matcher { cause, command: about.map(command_expression), ..Matcher::default() },
        }
    }

    fn candidate(self, hits: &[Hit], votes: &[Vote], weight: f64, mut fix: Option<Fix>) -> Candidate {
        let certainty =
            fix.as_ref().map_or(NO_FIX, |fix| if fix.verified_sessions > 0 { 1.0 } else { UNVERIFIED });
        if let Some(fix) = &mut fix {
            fix.summary = for_sharing(&fix.summary);
        }
        let sightings = hits.iter().map(|hit| Sighting {
            summary: &hit.0.summary,
            session: &hit.0.session,
            at: hit.1.at,
            cost: hit.0.findings.cost_share(hit.1),
        });
        let candidate = tally::counted(
            Polarity::Problem,
            self.signal,
            &self.locus,
            &self.title,
            weight * certainty,
            sightings,
        );

        let is_fix = |change: &&Change| fix.as_ref().is_some_and(|fix| fix.kind == change.kind.fix_kind());
        let shows_fix = |(_, failure): &Hit| {
            failure.recovery.iter().flat_map(|recovery| &recovery.changes).any(|change| is_fix(&change))
        };
        let mut best_first = hits.to_vec();
        best_first.retain(|(transcript, _)| transcript.findings.pooled.is_none());
        let occurrence = |(transcript, failure): &Hit| Occurrence {
            session: transcript.session.clone(),
            transcript: transcript.summary.key(),
            call: failure.call,
            at: failure.at,
            goal: failure.cause.value("command").to_owned(),
            line: failure.cause.line.clone(),
        };
        let mut occurrences: Vec<_> = best_first.iter().map(occurrence).collect();
        occurrences.sort_by_key(|occurrence| occurrence.at);
        let wording = |(_, failure): &Hit| template(&failure.cause.locus, true);
        let main = commonest(hits.iter().map(wording)).map(|(wording, _)| wording);
        best_first.sort_by_cached_key(|hit| {
            (Some(wording(hit)) != main, !shows_fix(hit), std::cmp::Reverse(hit.1.at))
        });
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
                    let change = changes.iter().find(is_fix).unwrap_or(&changes[0]);
                    change.clause(&change.without_spelling())
                }),
                ..Example::default()
            }
        };
        Candidate {
            examples: tally::examples(&best_first, |hit| hit.0, example),
            proposals: if fix.is_some() { guards::proposals(&best_first, votes) } else { Vec::new() },
            fix,
            occurrences,
            matcher: Matcher { before: votes::shared(hits, votes).and_then(failing_form), ..self.matcher },
            ..candidate
        }
    }
}
