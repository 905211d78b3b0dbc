//! Learning for one project: handing out the dossier, and keeping the claims that stand. Every way in ends here.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};
use smem_base::Agent;
use smem_base::error::fail;
use smem_base::text::ascii_slug;
use smem_ledger::{Acceptance, Pattern, personal};
use smem_lessons::curate::Instructions;
use smem_lessons::curate::suggestions::{self, Suggestion};
use smem_lessons::detect::{Candidate, Options};
use smem_lessons::learn::{self, Answer, Checked, Dossier, Judgement, Known, Part, Progress};
use smem_memory::{Notebook, Workspace};

use super::finder::Finder;

/// Stands for a reader that gave no name.
const SOME_AGENT: &str = "an agent";

pub struct Learning<'w> {
    pub finder: Finder,
    /// Where the project's claims are kept.
    folder: PathBuf,
    patterns: Vec<Pattern>,
    instructions: Instructions<'w>,
}

/// What an agent makes of one failure.
pub struct Explanation {
    /// Words of the output that name the cause.
    pub cause: String,
    pub resolution: String,
    pub title: Option<String>,
    /// What the agent said or did next.
    pub quote: Option<String>,
}

/// What became of a single suggestion.
pub enum Suggested {
    Checked(Box<Candidate>),
    /// The sessions say nothing of it, and it waits with that mark. It has the reason, if it named an error.
    Unproved {
        key: String,
        reason: Option<String>,
    },
}

/// One of our agents by its short name, so that the commit can credit it, or else any plain name.
fn reader_name(given: &str) -> String {
    let slug = ascii_slug(given, 40);
    let known = Agent::ALL.iter().find(|agent| slug.split('-').any(|word| word == agent.name()));
    known
        .map(|agent| agent.name().to_owned())
        .or(Some(slug).filter(|slug| !slug.is_empty()))
        .unwrap_or(SOME_AGENT.to_owned())
}

impl<'w> Learning<'w> {
    /// `patterns` are the team's. What is learned of all projects is kept apart from any one of them, and needs no
    /// `workspace`.
    pub fn new(finder: Finder, workspace: Option<&'w Workspace>, mut patterns: Vec<Pattern>) -> Result<Self> {
        let notebook = match workspace.filter(|_| !finder.view.all_projects) {
            Some(workspace) => workspace.notebook()?,
            None => Notebook::of_all_projects(&finder.environment)?,
        };
        let own = personal::patterns(&finder.environment)?.into_iter();
        let repo = workspace.and_then(Workspace::repo);
        let holds_here = |pattern: &Pattern| {
            pattern.status.is_promoted() && repo.is_some_and(|repo| pattern.scope.takes_in(repo))
        };
        patterns.extend(own.filter(|pattern| finder.view.all_projects || holds_here(pattern)));
        Ok(Self { finder, folder: notebook.folder, patterns, instructions: Instructions::of(repo) })
    }

    /// For an agent at work, which is told of a catalog only once the person has accepted it.
    pub fn of_workspace(workspace: &'w Workspace) -> Result<Self> {
        let ledger =
            workspace.repo().and_then(|repo| Acceptance::of(&workspace.environment).ledger(repo).ok()?);
        let patterns = ledger.map(|ledger| ledger.readable()?.0.all_patterns()).transpose()?;
        Self::new(Finder::of_workspace(workspace)?, Some(workspace), patterns.unwrap_or_default())
    }

    fn known(&self) -> Known<'_> {
        Known { patterns: &self.patterns, instructions: &self.instructions }
    }

    pub fn progress(&self) -> Result<Progress> {
        Progress::load(&self.folder)
    }

    pub fn start_again(&self) -> Result<()> {
        Progress::change(&self.folder, |progress| {
            progress.start_again();
            Ok(())
        })
    }

    pub fn dossier(&self) -> Result<Dossier> {
        Dossier::gather(self.finder.sources(), &self.finder.survey(Options::default())?.candidates)
    }

    /// The candidates, and then the failures that recur with no known fix.
    pub fn recurring(&self) -> Result<Vec<Candidate>> {
        Ok(self.finder.survey_with(&self.progress()?, Options::default())?.everything())
    }

    /// What a reader would get now of each part that waits.
    pub fn texts<'d>(
        &self,
        dossier: &'d Dossier,
        progress: &Progress,
        most: usize,
    ) -> Vec<(Part<'d>, String)> {
        let claims = dossier.claims(progress);
        let with_text = |part: Part<'d>| {
            let text = part.text(self.known(), &claims);
            (part, text)
        };
        dossier.parts(progress).into_iter().take(most).map(with_text).collect()
    }

    /// The same, noted as handed out, so that an answer can finish it.
    pub fn hand_out<'d>(&self, dossier: &'d Dossier, most: usize) -> Result<Vec<(Part<'d>, String)>> {
        if self.finder.store.is_read_only() {
            return Ok(self.texts(dossier, &self.progress()?, most));
        }
        Progress::change(&self.folder, |progress| {
            let parts = self.texts(dossier, progress, most);
            progress.hand_out(parts.iter().map(|(part, _)| part));
            Ok(parts)
        })
    }

    /// `source` names the text in an error.
    pub fn answers_in(text: &str, source: &str) -> Result<Vec<Answer>> {
        Answer::all_in(text).map_err(|cause| {
            fail(
                format!("{source} is no answer: {cause}"),
                "give one JSON object with `part` and `claims`, as each part of the dossier shows",
            )
        })
    }

    /// Checks some answers, keeps the claims that stand, and notes their parts as read. `reader` is the agent, if we
    /// know it better than its answer does.
    pub fn apply(&self, dossier: &Dossier, answers: &[Answer], reader: Option<&str>) -> Result<Vec<Checked>> {
        Progress::change(&self.folder, |progress| {
            let mut checked = Vec::new();
            let waiting = dossier.parts(progress);
            for answer in answers {
                let reader = reader_name(reader.or(answer.reader.as_deref()).unwrap_or_default());
                checked.extend(learn::check(
                    self.finder.sources(),
                    self.known(),
                    &mut progress.claims,
                    &answer.claims,
                    &reader,
                )?);
                answer.part.iter().for_each(|part| progress.finish(part, &waiting));
            }
            progress.read_until = dossier.read_until(progress);
            Ok(checked)
        })
    }

    /// The error is why the claim was refused.
    fn claim(&self, claim: Value) -> Result<Result<Suggested, String>> {
        let mut checked = Progress::change(&self.folder, |progress| {
            learn::check(self.finder.sources(), self.known(), &mut progress.claims, &[claim], SOME_AGENT)
        })?;
        Ok(match checked.remove(0).judgement {
            Judgement::Offered(candidate) | Judgement::Kept(candidate) => Ok(Suggested::Checked(candidate)),
            Judgement::Refused(reason) => Err(reason),
        })
    }

    pub fn explain(
        &self,
        failure: &Candidate,
        Explanation { cause, resolution, title, quote }: Explanation,
    ) -> Result<Suggested> {
        let title = title.filter(|title| !title.trim().is_empty()).unwrap_or_else(|| failure.title.clone());
        let evidence = json!([{ "cause": cause, "quote": quote.unwrap_or_default() }]);
        let claim = json!({ "name": failure.locus, "key": failure.key, "title": title, "rule": resolution, "evidence": evidence });
        self.claim(claim)?.map_err(|reason| {
            let (why, next) = reason
                .rsplit_once("; ")
                .unwrap_or((&reason, "read the calls again with `git smem explain KEY`"));
            fail(format!("the history does not bear this out: {why}"), next)
        })
    }

    /// A suggestion needs no evidence, but only one that passes the check gets any.
    pub fn suggest(workspace: &Workspace, new: Suggestion) -> Result<Suggested> {
        let mut reason = None;
        if let Some(error) = new.error.as_ref().filter(|_| workspace.repo().is_some() && new.key.is_none()) {
            let name = smem_base::text::slug(new.title.as_deref().unwrap_or_default(), 48);
            let (key, evidence) = (format!("{}{name}", suggestions::SUGGESTED), json!([{ "cause": error }]));
            let claim = json!({ "name": name, "key": key, "title": new.title, "rule": new.resolution, "evidence": evidence });
            match Learning::of_workspace(workspace)?.claim(claim)? {
                Ok(checked) => return Ok(checked),
                Err(why) => reason = Some(why),
            }
        }
        Ok(Suggested::Unproved { key: suggestions::add(&workspace.notebook()?.folder, new)?, reason })
    }

    /// The claims that are kept, as candidates.
    pub fn claimed(workspace: &Workspace) -> Result<Vec<Candidate>> {
        let claims = Progress::load(&workspace.notebook()?.folder)?.claims;
        let Some(repo) = workspace.repo().filter(|_| !claims.is_empty()) else { return Ok(Vec::new()) };
        let finder = Finder::of_repo(repo, &workspace.environment)?;
        Ok(learn::candidates(finder.sources(), &claims)?
            .into_iter()
            .map(|(candidate, _)| candidate)
            .collect())
    }
}
