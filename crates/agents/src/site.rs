//! Where an agent is set up, and reading its settings there.

use std::path::{Path, PathBuf};

use serde_json::Value;
use smem_base::environment::Environment;
use smem_base::files::{RealPath as _, TextFile, WorkTree};
use smem_git::Oid;

use super::settings::{PROGRAM, Part, SERVER};

pub struct Site<'a> {
    pub home: PathBuf,
    pub environment: &'a Environment,
    /// The repository that the person is in.
    pub repository: Option<WorkTree>,
    /// Whether we go into that repository's settings, and not the person's own.
    pub is_shared: bool,
    /// The root of that repository's catalog, which its own hooks name.
    pub root: Option<Oid>,
}

/// JSON with comments, or TOML. What does not parse is null: `install` reports that.
pub(super) fn parse(path: &Path, text: &str) -> Value {
    if path.extension().is_some_and(|ending| ending == "toml") {
        toml::from_str(text).unwrap_or_default()
    } else {
        let root = jsonc_parser::cst::CstRootNode::parse(text, &Default::default());
        root.ok().and_then(|root| root.to_serde_value()).unwrap_or_default()
    }
}

impl Site<'_> {
    /// The repository's top folder.
    pub fn top(&self) -> Option<&Path> {
        self.repository.as_ref().map(WorkTree::top)
    }

    /// The same, if we go into its settings.
    pub fn shared(&self) -> Option<&Path> {
        self.top().filter(|_| self.is_shared)
    }

    /// One of the person's own settings files.
    pub(super) fn own(&self, path: &Path) -> Value {
        parse(path, &TextFile::read_lossy(path).unwrap_or_default().text)
    }

    /// One of the repository's.
    pub(super) fn of_repository(&self, path: impl AsRef<Path>) -> Value {
        let file = self.repository.as_ref().and_then(|tree| tree.read_lossy(&path).ok());
        parse(path.as_ref(), &file.unwrap_or_default().text)
    }

    /// The person's file and then the repository's, of which a later one overrides an earlier.
    pub(super) fn layers(&self, own: PathBuf, of_repository: &[&str]) -> Layers {
        let later = of_repository.iter().map(|name| (PathBuf::from(name), self.of_repository(name)));
        Layers([(own.clone(), self.own(&own))].into_iter().chain(later).collect())
    }

    /// An obstacle, if a person gave our server's entry the full path of a program that is gone.
    pub fn lost_server(&self, (file, part): &(PathBuf, Part)) -> Option<Obstacle> {
        let settings = if self.is_shared { self.of_repository(file) } else { self.own(file) };
        let key = if let Part::Server(key, _) = part { key } else { "mcp_servers" };
        let command = &settings[key][SERVER]["command"];
        let program = Path::new(command.as_str().or(command[0].as_str())?);
        (program.is_absolute() && !program.is_file()).then(|| {
            Obstacle::new(
                format!("it starts our MCP server as {}, which does not exist", program.display()),
                format!("change that to {PROGRAM} in {}", file.display()),
            )
        })
    }

    /// Whether the repository is `folder`, or lies below it.
    pub(super) fn is_within(&self, folder: impl AsRef<Path>) -> bool {
        self.top().is_some_and(|top| top.real_or_same().starts_with(folder.as_ref().real_or_same()))
    }
}

pub(super) struct Layers(Vec<(PathBuf, Value)>);

impl Layers {
    pub fn all(&self) -> impl Iterator<Item = &Value> {
        self.0.iter().map(|(_, settings)| settings)
    }

    /// The setting at a JSON pointer, and the file that decides it.
    pub fn get(&self, pointer: &str) -> Option<(&Value, &Path)> {
        self.0.iter().rev().find_map(|(path, settings)| Some((settings.pointer(pointer)?, path.as_path())))
    }

    /// An obstacle, if the setting at `pointer` has the value `off`.
    pub fn switch(&self, pointer: &str, off: bool, effect: &str) -> Option<Obstacle> {
        let (_, file) = self.get(pointer).filter(|(value, _)| **value == off)?;
        Some(Obstacle::new(effect, format!("remove `{}` from {}", dotted(pointer), file.display())))
    }

    /// An obstacle, if the list at `pointer` has an entry that `is_ours`.
    pub fn listed(&self, pointer: &str, is_ours: fn(&str) -> bool, effect: &str) -> Option<Obstacle> {
        // The lists of all layers add up.
        let (entry, file) = self.0.iter().find_map(|(file, settings)| {
            Some((strings(settings.pointer(pointer)?).find(|entry| is_ours(entry))?, file))
        })?;
        Some(Obstacle::new(
            effect,
            format!("remove {entry:?} from `{}` in {}", dotted(pointer), file.display()),
        ))
    }
}

fn dotted(pointer: &str) -> String {
    pointer.trim_start_matches('/').replace('/', ".")
}

/// A setting that is one string or a list of them.
pub(super) fn strings(value: &Value) -> impl Iterator<Item = &str> {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().filter_map(Value::as_str)
}

pub(super) const HOOKS_OFF: &str = "its hooks are switched off";
pub(super) const SERVER_OFF: &str = "our MCP server is switched off";

/// What keeps an agent from getting the rules or using what we installed, such as one of its own switches.
#[derive(Debug)]
pub struct Obstacle {
    pub effect: String,
    pub fix: String,
}

impl Obstacle {
    pub fn new(effect: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { effect: effect.into(), fix: fix.into() }
    }
}

impl std::fmt::Display for Obstacle {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}; {}", self.effect, self.fix)
    }
}
