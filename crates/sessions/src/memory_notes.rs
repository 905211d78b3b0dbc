//! The notes that Claude Code keeps for itself. Each is stored like a transcript with one message, and is no session.

use std::path::{Path, PathBuf};

use anyhow::Result;
use smem_agents::Adapted as _;
use smem_base::Agent;
use smem_base::files::{TextFile, entries};
use smem_base::front_matter::{self, FrontMatter};
use smem_base::time::{DAY, Millis};
use smem_base::yaml;

use super::analyser::Analyser;
use super::digest::{Digest, Kind, Summary};
use super::intake::Intake;
use super::locator::Locator;
use super::places::Places;
use super::project::{Origin, Project};
use super::prose::Speaker;
use super::readers::{Found, Skipped, Source, folder_of_slug, is_subagent};
use super::recorder::Recorder;
use super::scope::Scope;
use super::store::{Store, fingerprint, withheld_note};

const FOLDER: &str = "memory";
const INDEX: &str = "MEMORY.md";
/// Far more than is kept of a note, or than settings hold.
const MAX_FILE: u64 = 4 << 20;

/// Whether a file that the store has seen is a note. No transcript has this ending.
pub(super) fn is_note(name: &str) -> bool {
    name.ends_with(".md")
}

/// What tells the project of the notes in a folder.
pub(super) enum Owner<'a> {
    Project(&'a Project),
    /// The sessions in the folder above.
    Slug,
    /// The working tree whose settings name the folder.
    Tree(&'a Path),
    /// All projects share the folder, so a note belongs to the session that wrote it.
    Writer,
}

/// The folder that `autoMemoryDirectory` names in a file of settings.
fn moved_folder(settings: &Path, home: &Path) -> Option<PathBuf> {
    let text = TextFile::read_up_to(settings, MAX_FILE).ok()?.text;
    let settings: serde_json::Value = serde_json::from_str(&text).ok()?;
    let folder = Path::new(settings["autoMemoryDirectory"].as_str()?);
    let folder = folder.strip_prefix("~").map_or_else(|_| folder.to_owned(), |rest| home.join(rest));
    folder.is_absolute().then_some(folder)
}

/// A note's description and body. Of the index, only what it says beyond its links.
fn text_of(path: &Path) -> Result<String> {
    let text = TextFile::read_up_to(path, MAX_FILE)?.unix_text();
    if path.ends_with(INDEX) {
        let is_link =
            |line: &str| line.trim_start_matches(['-', '*', ' ']).starts_with('[') && line.contains(".md)");
        let own = Vec::from_iter(text.lines().filter(|line| !is_link(line)));
        let says_more = own.iter().any(|line| !line.trim().is_empty() && !line.starts_with('#'));
        return Ok(if says_more { own.join("\n") } else { String::new() });
    }
    let FrontMatter::Found { yaml, body } = front_matter::find(&text) else { return Ok(text) };
    let description = yaml::salvage(&text, yaml).0.text("description").unwrap_or_default();
    Ok(format!("{description}\n\n{}", text[body..].trim()))
}

pub(super) struct MemoryNotes<'a> {
    pub store: &'a Store,
    pub scope: &'a Scope,
    pub locator: &'a Locator,
    pub analyser: &'a dyn Analyser,
}

impl MemoryNotes<'_> {
    /// Captures all that are new or have changed, and returns those that cannot be read. Sessions must be captured
    /// first, since they tell the projects.
    pub fn capture_all(&self, places: &Places) -> Result<Vec<Skipped>> {
        let claude = Agent::Claude.adapter();
        let clones = self.locator.clones();
        let mut skipped = Vec::new();
        for home in &places.homes {
            for slug in claude.transcripts(home, &places.overrides).into_iter().flat_map(entries) {
                skipped.extend(self.capture(&slug.path().join(FOLDER), &Owner::Slug)?);
            }
            let shared = moved_folder(&claude.folder(home, &places.overrides).join("settings.json"), home);
            if let Some(folder) = &shared {
                skipped.extend(self.capture(folder, &Owner::Writer)?);
            }
            // The settings that a repository shares are somebody else's word, and could name any folder of the user's.
            for top in clones.all.iter().flat_map(|known| &known.folders) {
                let own = moved_folder(&top.join(".claude/settings.local.json"), home);
                if let Some(folder) = own.filter(|folder| Some(folder) != shared.as_ref()) {
                    skipped.extend(self.capture(&folder, &Owner::Tree(top))?);
                }
            }
        }
        Ok(skipped)
    }

    /// Captures those beside a transcript of this project.
    pub fn capture_beside(&self, transcript: &Path, project: &Project) -> Result<()> {
        self.capture(&transcript.with_file_name(FOLDER), &Owner::Project(project)).map(drop)
    }

    fn capture(&self, folder: &Path, owner: &Owner) -> Result<Vec<Skipped>> {
        if !folder.is_dir() {
            return Ok(Vec::new());
        }
        let mut found = Found::default();
        found.add_files(Agent::Claude, folder, 1, is_note);
        let mut seen = self.store.seen_below(folder)?;
        let mut project = None;
        for source in std::mem::take(&mut found.sources) {
            let seen = seen.remove(&source.name());
            if seen.is_some_and(|seen| seen.is_up_to_date(&source) && seen.passed_over.is_none()) {
                continue;
            }
            if project.is_none() || matches!(owner, Owner::Writer) {
                project = Some(self.project_of(&source, owner)?);
            }
            let Some(project) = project.as_ref().filter(|project| self.scope.takes_project(project)) else {
                continue;
            };
            match text_of(&source.path) {
                Ok(text) => self.keep(&source, &text, project)?,
                Err(error) => found.skip(&source.path, error),
            }
        }
        // A note is deleted when it turns out to be wrong. A transcript is deleted only for its age.
        for (name, seen) in seen.iter().filter(|(name, _)| is_note(name) && !Path::new(name).exists()) {
            self.store.remove_note(name, seen.transcript.as_deref())?;
        }
        Ok(found.skipped)
    }

    fn keep(&self, source: &Source, text: &str, project: &Project) -> Result<()> {
        let placer = |_: &Origin| (project.clone(), true);
        let mut recorder =
            Recorder::new(Agent::Claude, &format!("note-{}", fingerprint(&source.name())), &placer);
        recorder.summary().is_note = true;
        recorder.time(Some(source.written()));
        recorder.say(Speaker::Note, text);
        let (digest, _) = recorder.into_digest();
        let withheld = self.store.note(&withheld_note(&digest.summary.key()))?;
        let intake = Intake::of(digest, &[], source, withheld, self.locator, self.analyser)?;
        self.store.writing(|| intake.write(self.store, source, source.size, self.analyser).map(drop))
    }

    fn project_of(&self, note: &Source, owner: &Owner) -> Result<Project> {
        let in_folder = |folder: Option<&Path>| {
            let cwd = folder.map(|folder| folder.to_string_lossy().into_owned());
            self.locator.place(&Origin { cwd, ..Origin::default() }, note.written())
        };
        Ok(match owner {
            Owner::Project(project) => (*project).clone(),
            Owner::Tree(top) => in_folder(Some(top)),
            Owner::Writer => self.project_of_writer(note)?.unwrap_or_else(|| in_folder(None)),
            Owner::Slug => {
                let above = note.path.ancestors().nth(2).unwrap_or(&note.path);
                let named = || folder_of_slug(&above.file_name().unwrap_or_default().to_string_lossy());
                self.project_of_sessions(above)?.unwrap_or_else(|| in_folder(Some(&named())))
            }
        })
    }

    /// That of the latest session in a folder, even if its transcript is gone.
    fn project_of_sessions(&self, folder: &Path) -> Result<Option<Project>> {
        let mut files = Vec::from_iter(self.store.seen_below(folder)?);
        files.retain(|(name, _)| !is_note(name) && !is_subagent(Path::new(name)));
        files.sort_by_key(|(_, seen)| std::cmp::Reverse(seen.modified));
        for (_, seen) in files {
            let stored = seen.transcript.map(|key| self.store.summary(&key)).transpose()?.flatten();
            if let Some(project) = stored.map(|summary| summary.project).or(seen.passed_over) {
                return Ok(Some(project));
            }
        }
        Ok(None)
    }

    fn project_of_writer(&self, note: &Source) -> Result<Option<Project>> {
        let name = note.name();
        let was_running = |one: &Summary| {
            one.flavor == Agent::Claude && (one.started - DAY..=one.ended + DAY).contains(&note.written())
        };
        let last_write = |digest: &Digest, _: &str| -> Option<(Millis, Project)> {
            let step =
                digest.detail.steps.iter().rfind(|step| step.kind == Kind::Edit && step.input == name)?;
            Some((step.at, digest.summary.project.clone()))
        };
        let writes = self.store.map_digests(was_running, last_write)?;
        Ok(writes.into_iter().flatten().max_by_key(|(at, _)| *at).map(|(_, project)| project))
    }
}
