//! A lesson's fix: what its sessions did, a rule's advice, or the bare fact that a call is refused. Every command in
//! it is a cut of one that a session ran.

use smem_base::expressions::compile;
use smem_base::redact::BLANK;
use smem_base::text::clip_words;
use smem_ledger::{CauseRule, ChangeKind};

use super::blame::Role;
use super::candidate::Fix;
use super::change::{Change, shareable};
use super::general::template;
use super::groups::{Common, Group};
use super::placeholders::{Values, fill};
use super::votes::{Case, Hit, Vote, commonest, sessions_of, shared};

fn fix(kind: &str, summary: String, sessions: usize, wording: &str) -> Fix {
    let (kind, wording) = (kind.to_owned(), wording.to_owned());
    Fix { kind, summary, verified_sessions: sessions as u64, wording, ..Fix::default() }
}

/// Words what the sessions of a vote did, from one case. What the others did not do too is left blank.
struct Telling<'v, 'a> {
    vote: &'v Vote<'a>,
    case: Case<'a>,
}

impl<'v, 'a> Telling<'v, 'a> {
    fn of(vote: &'v Vote<'a>) -> Option<Self> {
        let passed = vote
            .cases
            .iter()
            .filter(|case| !case.recovery.failed_later && !case.recovery.contrast[1].is_empty());
        let fewest = passed.clone().map(|case| case.recovery.changes.len()).min()?;
        let passed = passed.filter(move |case| case.recovery.changes.len() == fewest);
        let (usual, _) = commonest(passed.clone().map(|case| &case.recovery.contrast))?;
        Some(Self { vote, case: *passed.into_iter().find(|case| case.recovery.contrast == *usual)? })
    }

    /// Whether every case has this change too.
    fn is_shared(&self, change: &Change) -> bool {
        let has = |case: &Case| case.recovery.changes.iter().any(|own| own.identity() == change.identity());
        self.vote.cases.iter().all(has)
    }

    fn shared(&self, kind: ChangeKind) -> impl Iterator<Item = &'a Change> {
        self.case.recovery.changes.iter().filter(move |change| change.kind == kind && self.is_shared(change))
    }

    /// As it was typed, if two sessions typed it alike.
    fn spelling(&self, change: &Change) -> String {
        let alike = self.vote.cases.iter().filter(|case| case.recovery.changes.contains(change));
        if sessions_of(alike) > 1 { change.text().to_owned() } else { change.without_spelling() }
    }

    fn line(&self, pieces: &[String]) -> String {
        let changes_with = |piece: &String| {
            let changes = self.case.recovery.changes.iter();
            Vec::from_iter(changes.filter(|change| change.from == *piece || change.text() == piece))
        };
        let program = pieces.iter().find(|piece| changes_with(piece).is_empty());
        let is_common = |piece: &String| {
            let has = |case: &&Case| case.recovery.contrast.iter().any(|line| line.contains(piece));
            Some(piece) == program || sessions_of(self.vote.cases.iter().filter(has)) > 1
        };
        let shown = |piece: &String| {
            let own = changes_with(piece);
            match own.iter().find(|change| self.is_shared(change)) {
                Some(change) if change.text() == piece => self.spelling(change),
                None if !own.is_empty() || !is_common(piece) => BLANK.to_owned(),
                _ => piece.clone(),
            }
        };
        let mut pieces: Vec<_> = pieces.iter().map(shown).skip_while(|piece| piece == BLANK).collect();
        pieces.dedup_by(|a, b| a == BLANK && b == BLANK);
        pieces.pop_if(|last| last == BLANK);
        shareable(&pieces.join(" "))
    }

    fn sentence(&self) -> String {
        let [failed, passed] = self.case.recovery.contrast.each_ref().map(|pieces| self.line(pieces));
        let first =
            self.shared(ChangeKind::Prepare).map(|change| format!("`{}`", shareable(&self.spelling(change))));
        let mut first: Vec<_> = first.collect();
        first.dedup();
        let places =
            [ChangeKind::Directory, ChangeKind::Sandbox].into_iter().flat_map(|kind| self.shared(kind));
        let place: String = places.map(|change| format!(" {}", change.clause(&change.to))).collect();
        let is_of_words =
            |change: &&Change| ![ChangeKind::Directory, ChangeKind::Sandbox].contains(&change.kind);
        let is_reworded =
            self.case.recovery.changes.iter().filter(is_of_words).any(|change| self.is_shared(change));
        match self.vote.change().kind {
            ChangeKind::Quote => {
                "Quote arguments that hold `*`, `?` or brackets, or that start with `=`".to_owned()
            }
            ChangeKind::Prepare => format!("Run {} before `{passed}`", first.join(", then ")),
            _ if !is_reworded => format!("Run `{passed}`{place}"),
            _ => format!("Run `{passed}`{place}, not `{failed}`"),
        }
    }
}

pub(super) fn from_sessions(vote: &Vote, ending: &str) -> Option<Fix> {
    let summary = format!("{}{ending}.", Telling::of(vote)?.sentence());
    Some(fix(vote.change().kind.fix_kind(), summary, sessions_of(&vote.cases), "sessions"))
}

/// The cases that did what a rule's advice says, in the advice's own words.
fn bearing_out<'a>(votes: &[Vote<'a>], rule: &CauseRule, advice: &str) -> Vec<Case<'a>> {
    let expression = rule.confirmed_by.as_ref().and_then(|source| compile(source).ok());
    let says =
        |word: &str| advice.split(|c: char| c.is_whitespace() || "`=".contains(c)).any(|own| own == word);
    let does_so = |case: &Case| {
        let Change { kind, from, to, .. } = case.change;
        let is_as_worded = match kind {
            ChangeKind::Sandbox | ChangeKind::Quote | ChangeKind::Retry | ChangeKind::Directory => true,
            ChangeKind::Drop => says(from),
            ChangeKind::Edit => false,
            _ => to.split([' ', '=']).all(says),
        };
        let is_confirmed =
            |wanted: &regex::Regex| wanted.is_match(case.change.text()) || wanted.is_match(from);
        rule.fixed_by.contains(kind) && is_as_worded && expression.as_ref().is_none_or(is_confirmed)
    };
    votes.iter().flat_map(|vote| vote.cases.iter().copied()).filter(does_so).collect()
}

/// What most of some failures say, without what varies.
pub(super) fn usual_words(hits: &[Hit]) -> String {
    let (usual, _) =
        commonest(hits.iter().map(|(_, failure)| template(&failure.cause.line, false))).unwrap_or_default();
    clip_words(&usual, 160)
}

/// The fix for failures that a rule or a linter's tag names.
pub(super) fn of_named(
    hits: &[Hit],
    votes: &[Vote],
    rule: Option<&CauseRule>,
    values: &Values,
) -> Option<Fix> {
    let when = rule.and_then(|rule| rule.when.as_ref()).map(|when| format!(" {}", fill(when, values)));
    let is_foreseen = |vote: &&Vote| {
        let kind = vote.change().kind;
        // In a sandbox, a call also prints much that is not why it fails.
        rule.is_none_or(|rule| {
            rule.fixed_by.contains(&kind) || rule.fixed_by.is_empty() && kind != ChangeKind::Sandbox
        })
    };
    let own = shared(hits, votes)
        .filter(is_foreseen)
        .and_then(|vote| from_sessions(vote, &when.unwrap_or_default()));
    let Some((rule, advice)) = rule.zip(rule.and_then(|rule| super::rules::advice_for(rule, values))) else {
        let tag = &hits[0].1.cause.locus;
        let said = usual_words(hits).replace(&format!(" ({tag})"), "");
        // Some linters give the tag a line of its own, with nothing but the place.
        let is_prose = said.split(' ').filter(|word| word.starts_with(char::is_lowercase)).count() > 1;
        let such_as = if is_prose { format!(", such as: {said}") } else { ".".to_owned() };
        let by_tag =
            || fix("advice", format!("Avoid what the lint rule `{tag}` reports{such_as}"), 0, "sessions");
        return own.or_else(|| hits[0].1.cause.is_lint().then(by_tag));
    };
    let borne_out = bearing_out(votes, rule, &advice);
    let sessions = sessions_of(&borne_out);
    let kind = borne_out.first().map_or("advice", |case| case.change.kind.fix_kind());
    // The project's own command beats a rule's. Where sessions did just what the rule says, the rule words it better.
    own.filter(|own| own.verified_sessions > sessions as u64).or(Some(fix(kind, advice, sessions, "rule")))
}

/// Says that a call is refused, and prescribes nothing in its place.
pub(super) fn of_refusal(Group { common, hits }: &Group) -> Fix {
    let summary = match common {
        Common::Word { blamed, .. } if blamed.role == Role::Program => {
            format!(
                "`{}` cannot be started here. Use another tool, or ask the user to put it on the `PATH`.",
                blamed.word
            )
        }
        Common::Word { goal, blamed } if blamed.role == Role::Subcommand => {
            format!("Do not run `{goal}`, which is refused here: {}", usual_words(hits))
        }
        Common::Word { goal, blamed } => {
            format!("Do not give `{}` to `{goal}`, which refuses it here.", blamed.word)
        }
        _ => format!("A hook blocks such calls, and says: {}", usual_words(hits)),
    };
    fix("advice", summary, 0, "sessions")
}
