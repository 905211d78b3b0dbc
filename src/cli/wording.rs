//! The flags with which `add` and `edit` give a pattern's content.

use anyhow::Result;
use smem_base::error::misuse;
use smem_ledger::Pattern;
use smem_lessons::curate::form::{Form, ResolutionForm};

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "Content (without any, your editor opens)")]
pub struct Wording {
    /// What goes wrong
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    problem: Option<String>,
    /// What agents should do, in place of all earlier resolutions; can be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    resolution: Vec<String>,
    /// One more resolution; can be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    add_resolution: Vec<String>,
    /// A regular expression for the output line that shows the problem; can be repeated
    #[arg(long, visible_alias = "match", value_name = "REGEX", allow_hyphen_values = true)]
    cause: Option<Vec<String>>,
    /// A regular expression for a command that will fail so, to hint before it runs; an empty value clears it
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
    before: Option<String>,
    /// Limit it to these repositories; an empty value lifts the limit
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    repo: Option<Vec<String>>,
    /// Limit it to these domains
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    domain: Option<Vec<String>>,
    /// Limit it to these agents
    #[arg(long = "agent", value_name = "AGENT", value_delimiter = ',')]
    flavor: Option<Vec<String>>,
    /// Limit it to these paths; can be repeated
    #[arg(long, value_name = "GLOB")]
    path: Option<Vec<String>>,
    /// A sentence for one agent alone; can be repeated
    #[arg(long, value_name = "AGENT=TEXT", value_parser = hint)]
    hint: Vec<(String, String)>,
}

fn hint(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=')
        .map(|(flavor, note)| (flavor.trim().to_lowercase(), note.to_owned()))
        .ok_or("expected AGENT=TEXT, as in codex=\"Ask first.\"")
}

impl Wording {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Writes the given flags, and a new `name`, into a pattern.
    pub fn apply(&self, name: Option<&str>, pattern: &mut Pattern) -> Result<()> {
        let mut form = Form::of(pattern);
        form.name = name.map_or(form.name, str::to_owned);
        form.problem = self.problem.clone().unwrap_or(form.problem);
        let resolution = |text: &String| {
            let known = form.resolutions.iter().find(|old| old.summary == text.trim()).cloned();
            known.unwrap_or_else(|| ResolutionForm {
                summary: text.trim().to_owned(),
                ..ResolutionForm::default()
            })
        };
        let mut resolutions = if self.resolution.is_empty() {
            form.resolutions.clone()
        } else {
            self.resolution.iter().map(resolution).collect()
        };
        for added in self.add_resolution.iter().map(resolution) {
            resolutions.extend(Some(added).filter(|added| !resolutions.contains(added)));
        }
        form.resolutions = resolutions;
        form.matcher.before = self.before.clone().unwrap_or(form.matcher.before);
        let scope = &mut form.scope;
        let lists = [
            (&self.repo, &mut scope.repos),
            (&self.domain, &mut scope.domains),
            (&self.flavor, &mut scope.flavors),
            (&self.path, &mut scope.paths),
            (&self.cause, &mut form.matcher.cause),
        ];
        for (given, list) in lists {
            if let Some(given) = given {
                *list = given.iter().filter(|value| !value.is_empty()).cloned().collect();
            }
        }
        for (flavor, note) in &self.hint {
            form.rendering_hints.entry(flavor.clone()).or_default().note = note.clone();
        }
        form.check(pattern).map_err(|(field, cause)| {
            misuse(format!("`{field}` is invalid: {cause}"), "mend that flag; nothing was committed")
        })?;
        form.apply(pattern);
        Ok(())
    }
}
