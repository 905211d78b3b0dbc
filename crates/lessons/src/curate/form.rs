//! The part of a pattern that a person edits, as commented TOML.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use smem_base::text::{line_at, one_line};
use smem_ledger::{Pattern, Placement};

const GUIDE: &str = "\
# Agents get the name and each resolution's summary and steps; the rest is for people.
# An empty scope list means everywhere. `match.cause` holds regular expressions for the
# output line, `match.before` one for a command line that is known to fail.
# A hint's placement is \"instructions\" or \"none\"; its note is for that agent alone.
# Save and close to go on. An empty file cancels.

";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Form {
    pub name: String,
    pub problem: String,
    pub resolutions: Vec<ResolutionForm>,
    pub scope: ScopeForm,
    #[serde(rename = "match")]
    pub matcher: MatchForm,
    pub rendering_hints: BTreeMap<String, HintForm>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ResolutionForm {
    pub summary: String,
    pub detail: String,
    pub steps: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ScopeForm {
    pub repos: Vec<String>,
    pub domains: Vec<String>,
    pub flavors: Vec<String>,
    pub paths: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MatchForm {
    pub cause: Vec<String>,
    pub command: String,
    pub before: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HintForm {
    pub placement: Placement,
    pub note: String,
}

impl Form {
    pub fn of(pattern: &Pattern) -> Self {
        let scope = pattern.scope.clone();
        let resolution = |old: &smem_ledger::Resolution| ResolutionForm {
            summary: old.summary.clone(),
            detail: old.detail.clone().unwrap_or_default(),
            steps: old.steps.clone(),
        };
        Self {
            name: pattern.name.clone(),
            problem: pattern.problem.clone(),
            resolutions: pattern.resolutions.iter().map(resolution).collect(),
            scope: ScopeForm {
                repos: scope.repos,
                domains: scope.domains,
                flavors: scope.flavors,
                paths: scope.paths,
            },
            matcher: MatchForm {
                cause: pattern.matcher.cause.clone(),
                command: pattern.matcher.command.clone().unwrap_or_default(),
                before: pattern.matcher.before.clone().unwrap_or_default(),
            },
            rendering_hints: pattern
                .rendering_hints
                .iter()
                .map(|(flavor, hint)| {
                    (flavor.clone(), HintForm { placement: hint.placement, note: hint.note.clone() })
                })
                .collect(),
        }
    }

    /// The text for an editor. With no resolution, it has a blank one to fill in.
    pub fn to_text(&self) -> String {
        let mut shown = self.clone();
        if shown.resolutions.is_empty() {
            shown.resolutions.push(ResolutionForm::default());
        }
        GUIDE.to_owned() + &toml::to_string(&shown).expect("a form is plain data")
    }

    /// Reads an edited form for `pattern`. The error gives the line and the cause.
    pub fn parse(text: &str, pattern: &Pattern) -> Result<Self, String> {
        let at = |offset: usize, cause: &str| format!("line {}: {}", line_at(text, offset), one_line(cause));
        let mut form: Self = toml::from_str(text)
            .map_err(|error| at(error.span().map_or(0, |span| span.start), error.message()))?;
        form.resolutions.retain(|resolution| *resolution != ResolutionForm::default());
        let place = |field: &str| text.find(&format!("\n{field} ")).map_or(0, |newline| newline + 1);
        form.check(pattern).map_err(|(field, cause)| at(place(field), &format!("`{field}`: {cause}")))?;
        Ok(form)
    }

    /// The error is the field at fault and the cause.
    pub fn check(&self, pattern: &Pattern) -> Result<(), (&'static str, String)> {
        let mut edited = pattern.clone();
        self.apply(&mut edited);
        edited.validate()?;
        edited.matcher.check().map_err(|cause| ("cause", cause))?;
        let is_old = |flavor: &String| {
            pattern.scope.flavors.contains(flavor) || pattern.rendering_hints.contains_key(flavor)
        };
        let is_known = |flavor: &String| {
            smem_base::Agent::ALL.iter().any(|agent| agent.name() == flavor) || is_old(flavor)
        };
        match edited
            .scope
            .flavors
            .iter()
            .chain(edited.rendering_hints.keys())
            .find(|flavor| !is_known(flavor))
        {
            Some(flavor) => Err((
                "flavors",
                format!(
                    "{flavor:?} is no agent; expected claude, codex, copilot, cursor, gemini, grok or opencode"
                ),
            )),
            None => Ok(()),
        }
    }

    /// Writes this into a pattern. Fields that the form does not show are kept.
    pub fn apply(&self, pattern: &mut Pattern) {
        let filled = |text: &str| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
        (pattern.name, pattern.problem) = (self.name.trim().to_owned(), self.problem.trim().to_owned());
        pattern.resolutions.resize_with(self.resolutions.len(), Default::default);
        for (resolution, form) in pattern.resolutions.iter_mut().zip(&self.resolutions) {
            (resolution.summary, resolution.detail, resolution.steps) =
                (form.summary.trim().to_owned(), filled(&form.detail), form.steps.clone());
        }
        let (scope, form) = (&mut pattern.scope, self.scope.clone());
        (scope.repos, scope.domains, scope.paths) = (form.repos, form.domains, form.paths);
        scope.flavors = form.flavors.iter().map(|flavor| flavor.to_lowercase()).collect();
        (pattern.matcher.cause, pattern.matcher.command) =
            (self.matcher.cause.clone(), filled(&self.matcher.command));
        pattern.matcher.before = filled(&self.matcher.before);
        pattern.rendering_hints.retain(|flavor, _| self.rendering_hints.contains_key(flavor));
        for (flavor, form) in &self.rendering_hints {
            let hint = pattern.rendering_hints.entry(flavor.clone()).or_default();
            (hint.placement, hint.note) = (form.placement, form.note.trim().to_owned());
        }
    }
}
