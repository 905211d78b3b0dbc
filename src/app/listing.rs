//! The finished listing of `detect`, which is kept until something that it depends on changes.

use anyhow::Result;
use smem_lessons::curate::Survey;
use smem_lessons::curate::backtest::{self, WorkingTrees};
use smem_lessons::detect::Options;
use smem_lessons::learn::Progress;
use smem_sessions::{Analyser as _, Derived, Membership};

use super::Finder;

/// Tells this program from another build, which may rank otherwise under the same version.
fn build() -> Result<String> {
    let file = std::env::current_exe()?.metadata()?;
    Ok(format!("{} {} {:?}", env!("CARGO_PKG_VERSION"), file.len(), file.modified()?))
}

impl Finder {
    /// [`Self::survey_with`], with guards offered. A cache that cannot be used costs only time.
    pub fn listing(&self, progress: &Progress, options: Options) -> Result<Survey> {
        let cache = self.cache(progress, options).ok();
        let kept = cache.as_ref().and_then(Derived::get::<(Survey, WorkingTrees)>);
        if let Some((survey, _)) = kept.filter(|(_, trees)| trees.are_unchanged()) {
            return Ok(survey);
        }
        let mut survey = self.survey_with(progress, options)?;
        let trees = backtest::offer(self.past(), &mut survey.candidates)?;
        debug_assert!(survives_keeping(&survey), "a part of a candidate is missing from a survey's JSON");
        if let Some(cache) = cache {
            drop(cache.put(&(&survey, trees)));
        }
        Ok(survey)
    }

    fn cache(&self, progress: &Progress, options: Options) -> Result<Derived<'_>> {
        // Each view has a file of its own. `--since 2w` is another moment each time, so those share one.
        let project = self.scope.repository.as_ref().map(Membership::project);
        let name =
            format!("listing {project:?} {options:?} {} {}", self.view.no_rules, self.scope.since.is_some());
        let inputs = serde_json::to_string(&(
            build()?,
            self.detector.id(),
            self.past().here,
            &self.pool.sessions,
            &progress.claims,
            progress.read_until,
        ))?;
        // Only the proof of a claim heeds today's privacy switches.
        let locator = Some(self.sources().locator).filter(|_| !progress.claims.is_empty());
        self.store.derived(&name, &inputs, &self.scope, locator)
    }
}

fn survives_keeping(survey: &Survey) -> bool {
    let read_back = serde_json::to_vec(survey).and_then(|json| serde_json::from_slice::<Survey>(&json));
    read_back.is_ok_and(|read_back| read_back == *survey)
}
