//! The check for bloat: every rule costs every later session, so say when one adds little.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use serde::Serialize;
use smem_base::text::{clip, one_line, slug};
use smem_ledger::{Gate, Pattern, PatternId};

use super::written::{self, ALIKE, overlap, telling};

/// From here two texts say the same.
const SAME: f32 = 0.85;
/// A rule longer than this costs more than most mistakes do.
const LONG_RULE: usize = 600;
/// Only this many rules that share a rule's rarest words are compared with it, which keeps a large catalog quick.
pub(super) const COMPARED: usize = 200;

/// Something that already says what a pattern says.
#[derive(Clone, Debug, Serialize)]
pub struct Duplicate {
    /// A pattern's id, or `FILE:LINE`.
    pub place: String,
    pub text: String,
    #[serde(skip)]
    pub pattern: Option<PatternId>,
    /// Sure enough that no machine should add the rule again.
    #[serde(skip)]
    pub certain: bool,
    #[serde(skip)]
    likeness: f32,
}

struct Known {
    place: String,
    text: String,
    words: Vec<String>,
    /// For a pattern: its id, and the words of its name and of its key.
    pattern: Option<(PatternId, Vec<String>, Vec<String>)>,
}

/// The rules that agents already get, from the catalog and from the repository's own files.
#[derive(Default)]
pub struct KnownRules {
    known: Vec<Known>,
    by_word: HashMap<String, Vec<usize>>,
    by_locus: HashMap<String, usize>,
}

fn likeness(a: &[String], b: &[String]) -> f32 {
    let steps = similar::capture_diff_slices(similar::Algorithm::Myers, a, b);
    if a.is_empty() || b.is_empty() { 0.0 } else { similar::diff_ratio(&steps, a.len(), b.len()) }
}

pub(super) fn instruction(pattern: &Pattern) -> String {
    let summaries: Vec<_> =
        pattern.resolutions.iter().map(|resolution| resolution.summary.as_str()).collect();
    if summaries.is_empty() { pattern.name.clone() } else { summaries.join(" ") }
}

/// Signal type and locus, however they are cased and punctuated.
pub(super) fn locus(pattern: &Pattern) -> String {
    let key = &pattern.provenance.source_key;
    let stated = |field: &str| pattern.evidence().0.get(field)?.as_str().filter(|text| !text.is_empty());
    let both = stated("signal_type").zip(stated("locus")).map(|(signal, locus)| format!("{signal} {locus}"));
    slug(both.as_ref().unwrap_or(key), usize::MAX)
}

impl KnownRules {
    pub fn new<'a>(patterns: impl Iterator<Item = &'a Pattern>, workdir: Option<&Path>) -> Self {
        let mut known = Self::default();
        patterns.filter(|pattern| pattern.status.is_promoted()).for_each(|pattern| known.add(pattern));
        for passage in workdir.map(written::passages).unwrap_or_default() {
            known.push(format!("{}:{}", passage.file, passage.line), passage.text, None);
        }
        known
    }

    pub fn add(&mut self, pattern: &Pattern) {
        self.by_locus.insert(locus(pattern), self.known.len());
        let about = (pattern.id.clone(), telling(&pattern.name), telling(&pattern.provenance.source_key));
        self.push(pattern.id.to_string(), instruction(pattern), Some(about));
    }

    fn push(&mut self, place: String, text: String, pattern: Option<(PatternId, Vec<String>, Vec<String>)>) {
        let words = telling(&text);
        for word in words.iter().collect::<BTreeSet<_>>() {
            self.by_word.entry(word.clone()).or_default().push(self.known.len());
        }
        self.known.push(Known { place, text, words, pattern });
    }

    /// What already says the same as `pattern`, the likeliest first.
    pub fn duplicates(&self, pattern: &Pattern) -> Vec<Duplicate> {
        let (text, name, key) =
            (telling(&instruction(pattern)), telling(&pattern.name), telling(&pattern.provenance.source_key));
        let mut lists: Vec<_> = text
            .iter()
            .collect::<BTreeSet<_>>()
            .into_iter()
            .filter_map(|word| self.by_word.get(word))
            .collect();
        lists.sort_by_key(|list| list.len());
        let same_locus = self.by_locus.get(&locus(pattern)).copied();
        let near: BTreeSet<_> =
            lists.into_iter().flatten().copied().take(COMPARED).chain(same_locus).collect();
        let compare = |at: usize| {
            let known = &self.known[at];
            let mut alike = likeness(&text, &known.words);
            if known.pattern.is_none() {
                alike = alike.max(overlap(&text, &[&text[..], &name, &key].concat(), &known.words));
            }
            // "Run `make a`" and "Run `make b`" differ in just the word that their keys differ in.
            let tells_apart = |key: &[String], own: &[String], other: &[String]| {
                key.iter().any(|word| own.contains(word) && !other.contains(word))
            };
            let (own, certain) = match &known.pattern {
                Some((id, ..)) if *id == pattern.id => return None,
                Some((id, other_name, other_key)) => {
                    let (mine, theirs) =
                        ([&text[..], &name].concat(), [&known.words[..], other_name].concat());
                    let distinct =
                        tells_apart(&key, &mine, &theirs) && tells_apart(other_key, &theirs, &mine);
                    (Some(id.clone()), alike >= SAME && !distinct && likeness(&name, other_name) >= ALIKE)
                }
                None => (None, alike >= SAME),
            };
            let by_locus = same_locus == Some(at);
            let text = clip(&one_line(&known.text), 200).into_owned();
            (by_locus || alike >= ALIKE).then(|| Duplicate {
                place: known.place.clone(),
                text,
                pattern: own,
                certain: certain || by_locus,
                likeness: alike,
            })
        };
        let mut found: Vec<_> = near.into_iter().filter_map(compare).collect();
        found.sort_by(|a, b| b.certain.cmp(&a.certain).then(b.likeness.total_cmp(&a.likeness)));
        found.truncate(3);
        found
    }
}

/// Why a pattern may not be worth its tokens.
pub fn low_value(pattern: &Pattern, gate: &Gate) -> Vec<&'static str> {
    let evidence = pattern.evidence();
    let reasons = [
        (!pattern.is_manual() && !gate.below_promotion(evidence).is_empty(), "it is below the promotion bar"),
        (
            evidence.0.get("actionable").is_some_and(|value| *value == false),
            "it is no lesson about one fault",
        ),
        (pattern.resolutions.is_empty(), "it has no fix"),
        (instruction(pattern).len() > LONG_RULE, "its text is long"),
    ];
    reasons.into_iter().filter(|(holds, _)| *holds).map(|(_, reason)| reason).collect()
}
