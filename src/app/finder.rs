//! Finding the transcripts that are in view, and the candidates and sessions in them.

use std::path::Path;

use anyhow::Result;
use smem_base::Agent;
use smem_base::environment::Environment;
use smem_base::error::fail;
use smem_base::time::Millis;
use smem_git::Repo;
use smem_lessons::curate::pool::Pool;
use smem_lessons::curate::{self, Survey, View};
use smem_lessons::detect::{Candidate, Detector, Options, Transcripts};
use smem_lessons::learn::{self, Progress, Sources};
use smem_lessons::measure::History;
use smem_memory::sessions::Sessions;
use smem_memory::{Workspace, forget};
use smem_sessions::{Budget, Capture, Locator, Places, Report, Scope, Store};

pub struct Finder {
    pub store: Store,
    pub places: Places,
    pub view: View,
    pub scope: Scope,
    pub detector: Detector,
    /// Teammates' evidence. It starts empty.
    pub pool: Pool,
    pub environment: Environment,
    locator: Locator,
    budget: Budget,
}

impl Finder {
    pub fn new(
        store: Store,
        places: Places,
        view: View,
        detector: Detector,
        repo: Option<&Repo>,
        environment: &Environment,
    ) -> Result<Self> {
        let locator = Locator::open(environment)?;
        if let Some(repo) = repo {
            locator.visit(repo);
        }
        Ok(Self {
            store,
            places,
            scope: view.scope(repo, environment)?,
            view,
            detector,
            pool: Pool::default(),
            environment: environment.clone(),
            locator,
            budget: Budget::of(repo)?,
        })
    }

    /// A repository's own, in the user's usual folders.
    pub fn of_repo(repo: &Repo, environment: &Environment) -> Result<Self> {
        let (store, places) = (Store::open(&environment.smem_home()?)?, Places::of_user(environment)?);
        let detector = curate::accepted_detector(repo, environment)?;
        Self::new(store, places, View::default(), detector, Some(repo), environment)
    }

    /// The same for a workspace, with what is new captured.
    pub fn of_workspace(workspace: &Workspace) -> Result<Self> {
        let repo = workspace
            .repo()
            .ok_or_else(|| fail("sessions belong to a git repository, and this is none", "run `git init`"))?;
        let finder = Self::of_repo(repo, &workspace.environment)?;
        finder.capture(&mut |_, _| {}).map(|_| finder)
    }

    /// Reads what is new, if it can be stored. `progress` gets the bytes that are done, and the total.
    pub fn capture(&self, progress: &mut dyn FnMut(u64, u64)) -> Result<Report> {
        forget::finish(&self.environment)?;
        if self.store.is_read_only() {
            return Ok(Report::default());
        }
        let Self { store, places, scope, locator, .. } = self;
        Capture { store, places, scope, locator, analyser: &self.detector, budget: self.budget }.run(progress)
    }

    /// Reads what one transcript has gained, for an agent at work in `folder`. Returns its key, if it is stored.
    pub fn follow(&self, agent: Agent, transcript: &Path, folder: &Path) -> Result<Option<String>> {
        forget::finish(&self.environment)?;
        smem_sessions::follow(&self.store, agent, transcript, folder, &self.locator, &self.detector)
    }

    pub fn evidence(&self) -> Result<Transcripts> {
        curate::gather(&self.store, &self.scope, &self.detector, &self.pool.sessions)
    }

    /// What the sessions prove with no reader.
    pub fn survey(&self, options: Options) -> Result<Survey> {
        self.survey_with(&Progress::default(), options)
    }

    /// The same, with what readers have claimed.
    pub fn survey_with(&self, progress: &Progress, options: Options) -> Result<Survey> {
        let options = Options { since: self.scope.since, ..options };
        let mut survey = Survey::of(self.evidence()?, &self.detector, options, progress.read_until);
        let claimed = learn::candidates(self.sources(), &progress.claims)?.into_iter();
        let offered =
            claimed.filter(|(_, is_offered)| *is_offered || options.min_sessions < learn::LEAST_SESSIONS);
        learn::join(
            &mut survey.candidates,
            &mut survey.unexplained,
            offered.map(|(claim, _)| claim).collect(),
        );
        Ok(survey)
    }

    /// The sessions as trials of the rules.
    pub fn history(&self, progress: &Progress) -> Result<History> {
        let mut history = History::of(self.evidence()?, &self.store)?;
        history.tellings = learn::tellings(self.sources(), progress)?;
        Ok(history)
    }

    pub fn sources(&self) -> Sources<'_> {
        Sources { store: &self.store, scope: &self.scope, locator: &self.locator }
    }

    /// Gives candidates their guards. It reads the detail of every session, so only those who show a guard ask.
    pub fn offer_guards(&self, candidates: &mut [Candidate]) -> Result<()> {
        curate::backtest::offer(self.past(), candidates).map(drop)
    }

    /// The sessions that guards are tried on.
    pub fn past(&self) -> curate::backtest::Past<'_> {
        curate::backtest::Past {
            store: &self.store,
            scope: &self.scope,
            here: smem_guard::System::here(&self.environment),
        }
    }

    /// The captured sessions, with their files brought up to date.
    pub fn sessions(
        &self,
        here: Option<&Workspace>,
        environment: &Environment,
        now: Millis,
    ) -> Result<Sessions<'_>> {
        let sessions = Sessions::open(&self.store, &self.detector, &self.scope, here, environment, now)?;
        if !self.store.is_read_only() {
            sessions.record(None)?;
        }
        Ok(sessions)
    }
}

/// Runs `work` on a workspace's sessions, after capturing what is new.
pub fn with_sessions<T>(
    workspace: &Workspace,
    now: Millis,
    work: impl FnOnce(&Sessions) -> Result<T>,
) -> Result<T> {
    let finder = Finder::of_workspace(workspace)?;
    work(&finder.sessions(Some(workspace), &workspace.environment, now)?)
}
