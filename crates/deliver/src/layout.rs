//! The files that can carry rules in one repository, and who reads each.
//!
//! All of it follows from the team's own files and from what each agent's adapter says. Files that only we
//! wrote, and one person's files and settings, play no part, so every clone comes to the same layout.

use std::collections::{BTreeMap, BTreeSet};

use smem_agents::Adapted as _;
use smem_agents::instructions::{AGENTS_MD, Reading, RuleFolder};
use smem_base::Agent;
use smem_ledger::Pattern;

use super::file::{InstructionFile, team_files};
use super::tree::{Tree, beside};

pub type Agents = BTreeSet<Agent>;

/// A file that can carry rules.
pub struct Place {
    /// For a scoped place, the pattern's name goes after `smem`.
    pub path: String,
    /// The targets that load it.
    pub readers: Agents,
    /// The agent for which it is meant. `AGENTS.md` has none.
    pub owner: Option<Agent>,
    /// Whether it stands for one file for each pattern, which its owner loads only for that pattern's paths.
    pub is_scoped: bool,
    /// For a subfolder's `AGENTS.md`, that folder with a final `/`. Its readers load it only for work in there.
    pub folder: Option<String>,
    pub limit: Option<Limit>,
}

/// A reader that cuts a file off.
pub struct Limit {
    pub agent: Agent,
    pub bytes: usize,
    /// What the team's own text leaves of that.
    pub room: usize,
    /// Whether going beyond it would cut off nothing but our rules.
    pub may_exceed: bool,
}

/// A file through which an agent can import `AGENTS.md`.
pub struct Importer {
    pub path: String,
    /// Whether it must, since it could not get the rules once in any other way, or would lose the team's text.
    pub is_required: bool,
}

pub struct Layout {
    pub targets: Agents,
    /// `AGENTS.md` comes first, if it is used.
    pub places: Vec<Place>,
    pub importers: Vec<Importer>,
    /// The team's files that some agent reads only for as long as there is no `AGENTS.md`.
    pub hidden: Vec<(Agent, String)>,
}

impl Layout {
    /// The places that may carry a pattern. Of the subfolders that hold all its paths, only the deepest counts.
    pub(crate) fn places_for(&self, pattern: &Pattern) -> impl Iterator<Item = &Place> {
        let paths = Vec::from_iter(pattern.scope.paths.iter().filter(|path| !path.starts_with('!')));
        let holds_all = |folder: &&String| {
            let is_within =
                |path: &&String| path.trim_start_matches("./").trim_start_matches('/').starts_with(*folder);
            !paths.is_empty() && paths.iter().all(is_within)
        };
        let deepest = self.places.iter().filter_map(|place| place.folder.as_ref()).filter(holds_all).max();
        let has_paths = !pattern.scope.paths.is_empty();
        self.places.iter().filter(move |place| match &place.folder {
            Some(folder) => Some(folder) == deepest,
            None => !place.is_scoped || has_paths,
        })
    }
}

impl Place {
    /// How many of `readers` load it whatever they work on.
    pub(crate) fn standing_readers(&self, readers: &Agents) -> usize {
        if self.folder.is_some() { 0 } else { readers.len() - usize::from(self.is_scoped) }
    }

    /// The file's path and front matter for one pattern.
    pub(crate) fn file_for(&self, pattern: &Pattern) -> (String, String) {
        let folder = self.owner.and_then(|agent| agent.instructions().rule_folder.as_ref());
        let Some(folder) = folder.filter(|folder| self.path == rule_file(folder, "smem")) else {
            return (self.path.clone(), String::new());
        };
        let (name, paths) = match self.is_scoped {
            true => (pattern.id.as_str().replacen("sp", "smem", 1), &pattern.scope.paths[..]),
            false => ("smem".to_owned(), &[][..]),
        };
        let keys = folder.front_matter.map(|keys| keys(paths)).filter(|keys| !keys.is_empty());
        (rule_file(folder, &name), keys.map(|keys| format!("---\n{keys}---\n")).unwrap_or_default())
    }
}

fn rule_file(folder: &RuleFolder, name: &str) -> String {
    format!("{}/{name}{}", folder.path, folder.ending)
}

/// The file in an agent's rule folder that it always loads.
fn general_rule_file(agent: Agent) -> Option<String> {
    Some(rule_file(agent.instructions().rule_folder.as_ref()?, "smem"))
}

/// Answers what agents would load if we added files to the team's.
struct Survey<'t> {
    tree: &'t Tree,
    readings: BTreeMap<Agent, Reading>,
    /// Those of the names that any agent looks for which the team has.
    present: BTreeSet<String>,
}

impl<'t> Survey<'t> {
    fn new(tree: &'t Tree) -> Self {
        let reading = |agent: &Agent| {
            let mut reading = tree.reading(agent.instructions(), None);
            let is_shared = |name: &String| !agent.instructions().personal.contains(&name.as_str());
            reading.groups.iter_mut().for_each(|names| names.retain(is_shared));
            (*agent, reading)
        };
        let readings: BTreeMap<_, _> = Agent::ALL.iter().map(reading).collect();
        let mut present: BTreeSet<_> =
            readings.values().flat_map(|reading| reading.groups.concat()).collect();
        present.retain(|name| tree.is_the_teams(name));
        Self { tree, readings, present }
    }

    fn loaded(&self, agent: Agent, added: &[&str]) -> Vec<String> {
        let (facts, reading) = (agent.instructions(), &self.readings[&agent]);
        let exists = |name: &str| {
            let is_in_folder = facts.folders().any(|(folder, _)| name.starts_with(folder));
            added.contains(&name)
                || self.present.contains(name)
                || (is_in_folder && self.tree.is_the_teams(name))
        };
        self.tree.loaded(facts, reading, &exists, |file| file.team_text())
    }

    fn is_same_file(&self, one: &str, other: &str) -> bool {
        one == other
            || self.tree.real(one).is_ok_and(|one| self.tree.real(other).is_ok_and(|other| one == other))
    }

    /// Whether an agent would load `name`, once that and `added` exist.
    fn would_load(&self, agent: Agent, name: &str, added: &[&str]) -> bool {
        let is_in = |(folder, ending): (&str, &str)| name.starts_with(folder) && name.ends_with(ending);
        agent.instructions().folders().any(is_in)
            || self.loaded(agent, &[added, &[name]].concat()).iter().any(|it| self.is_same_file(it, name))
    }

    /// The team's files that some agent would stop reading if we created `name`.
    fn hidden_by(&self, name: &str) -> Vec<(Agent, String)> {
        let mut hidden = Vec::new();
        for (&agent, reading) in self.readings.iter().filter(|_| !self.present.contains(name)) {
            let Some(at) = reading.groups.iter().position(|names| names.iter().any(|it| it == name)) else {
                continue;
            };
            let has_any = |names: &Vec<String>| names.iter().any(|name| self.present.contains(name));
            if reading.groups[..=at].iter().any(has_any) {
                continue;
            }
            let lost = reading.groups[at..].iter().find(|names| has_any(names)).into_iter().flatten();
            let lost = lost.filter(|it| self.present.contains(*it) && !self.is_same_file(it, name));
            let nested = self.tree.nested.iter().filter(|nested| {
                agent.instructions().hides_subfolders
                    && at == 0
                    && !reading.groups[0].iter().any(|own| self.tree.has(&beside(nested, own)))
            });
            hidden.extend(lost.chain(nested).map(|lost| (agent, lost.clone())));
        }
        hidden
    }

    /// The file that an agent always loads and in which we may write for it, other than `AGENTS.md`.
    fn own_file(&self, agent: Agent) -> Option<String> {
        let own = agent.instructions().own_files;
        let existing = own.iter().find(|name| self.present.contains(**name));
        // An import makes up for hiding AGENTS.md, but for no other file.
        let hides_little = |name: &&&str| self.hidden_by(name).iter().all(|(_, lost)| lost == AGENTS_MD);
        let file = existing.or_else(|| own.first().filter(hides_little)).map(|name| (*name).to_owned());
        let fallback = || self.loaded(agent, &[]).into_iter().find(|name| team_files().any(|it| it == name));
        let file = file.filter(|name| self.would_load(agent, name, &[]));
        file.or_else(|| general_rule_file(agent))
            .or_else(fallback)
            .filter(|name| !self.is_same_file(name, AGENTS_MD))
    }

    /// The team's `AGENTS.md` files in subfolders, each for the targets that look for that name once the `written`
    /// files exist. An import of the top one does not lead to them.
    fn nested_places(&self, targets: &Agents, written: &[&str]) -> Vec<Place> {
        let exists =
            |name: &String| name == AGENTS_MD || self.present.contains(name) || written.contains(&&**name);
        let looks_for_it = |agent: &&Agent| {
            let group = self.readings[*agent].groups.iter().find(|names| names.iter().any(exists));
            group.is_some_and(|names| names.iter().any(|name| name == AGENTS_MD))
        };
        let readers: Agents = targets.iter().filter(looks_for_it).copied().collect();
        let Ok(top) = self.tree.open(AGENTS_MD) else { return Vec::new() };
        let place = |name: &String| {
            let file = self
                .tree
                .open(name)
                .ok()
                .filter(|file| file.exists && !file.is_link && file.is_the_teams())?;
            // A subfolder may have a file of the agent's own, which hides this one or comes before it.
            let is_hidden = |agent: &Agent| {
                let groups = self.readings[agent].groups.iter();
                let mut earlier = groups.take_while(|names| names.iter().all(|it| it != AGENTS_MD)).flatten();
                earlier.any(|own| self.tree.is_the_teams(&beside(name, own)))
            };
            let readers: Agents = readers.iter().copied().filter(|agent| !is_hidden(agent)).collect();
            // Our text in all these files counts against the room that the top one has.
            let limit = self.limit(&top, &readers).map(|limit| {
                let is_cut_off = top.team_text().len() + file.team_text().len() > limit.bytes;
                Limit { room: if is_cut_off { 0 } else { limit.room }, may_exceed: false, ..limit }
            });
            let folder = Some(name.trim_end_matches(AGENTS_MD).to_owned());
            Some(Place { path: name.clone(), readers, owner: None, is_scoped: false, folder, limit })
        };
        self.tree.nested.iter().filter_map(place).collect()
    }

    /// The size limit that a file's readers put on it.
    fn limit(&self, file: &InstructionFile, readers: &Agents) -> Option<Limit> {
        let limits = readers.iter().filter_map(|agent| Some((self.readings[agent].size_limit?, *agent)));
        let (bytes, agent) = limits.min()?;
        let size = |file: &InstructionFile| file.team_text().replace('\r', "").len();
        let left = bytes.saturating_sub(size(file));
        // Files further down share the limit and are read later, so they would be cut off first.
        let nested: Vec<_> = self.tree.nested.iter().filter_map(|name| self.tree.open(name).ok()).collect();
        let down_to = |last: &InstructionFile| -> usize {
            nested
                .iter()
                .filter(|it| last.name.starts_with(it.name.trim_end_matches(AGENTS_MD)))
                .map(size)
                .sum()
        };
        let reserved = nested.iter().map(down_to).filter(|sum| *sum <= left).max().unwrap_or(0);
        let is_last = file.block().is_none_or(|block| file.file.text[block.place.end..].trim().is_empty());
        Some(Limit { agent, bytes, room: left - reserved, may_exceed: is_last && reserved == 0 })
    }
}

impl Layout {
    pub fn new(tree: &Tree, targets: Agents) -> Self {
        let survey = Survey::new(tree);
        let own: BTreeMap<_, _> =
            targets.iter().filter_map(|it| Some((*it, survey.own_file(*it)?))).collect();
        let readers = |name: &str, added: &[&str]| -> Agents {
            targets.iter().copied().filter(|agent| survey.would_load(*agent, name, added)).collect()
        };
        let mut hidden = survey.hidden_by(AGENTS_MD);
        let is_needed = targets.iter().any(|agent| {
            let reads_it = || survey.loaded(*agent, &[]).iter().any(|it| survey.is_same_file(it, AGENTS_MD));
            !own.contains_key(agent) || (agent.instructions().follows_imports && reads_it())
        });
        let overlaps =
            own.values().map(String::as_str).chain([AGENTS_MD]).any(|it| readers(it, &[]).len() > 1);
        let is_used = is_needed || (overlaps && !hidden.iter().any(|(agent, _)| targets.contains(agent)));
        hidden.retain(|_| is_used);
        let added = if is_used { &[AGENTS_MD][..] } else { &[] };

        let direct = if is_used { readers(AGENTS_MD, &[]) } else { Agents::new() };
        let (mut sharing, mut importers, mut places) = (direct.clone(), Vec::new(), Vec::new());
        let place = |path: String, owner, is_scoped| Place {
            readers: readers(&path, added),
            path,
            owner,
            is_scoped,
            folder: None,
            limit: None,
        };
        for (&agent, file) in &own {
            let mut file = file.clone();
            if is_used && agent.instructions().follows_imports {
                // A copy in its own file would be a second one for whoever reads both.
                let is_required = direct.contains(&agent) || !readers(&file, added).is_disjoint(&direct);
                if !survey.would_load(agent, AGENTS_MD, &[agent.instructions().own_files[0]]) {
                    importers.push(Importer { path: file.clone(), is_required });
                }
                if is_required {
                    sharing.insert(agent);
                    file = general_rule_file(agent).unwrap_or(file);
                }
            }
            places.push(place(file, Some(agent), false));
        }
        for &agent in &targets {
            let Some(file) = general_rule_file(agent) else { continue };
            // For an agent whose own file is a link to AGENTS.md.
            if !own.contains_key(&agent) {
                places.push(place(file.clone(), Some(agent), false));
            }
            if agent.instructions().rule_folder.as_ref().is_some_and(|folder| folder.front_matter.is_some()) {
                places.push(place(file, Some(agent), true));
            }
        }
        if is_used {
            places.insert(0, Place { readers: sharing, ..place(AGENTS_MD.to_owned(), None, false) });
        }
        for place in &mut places {
            place.limit = tree.open(&place.path).ok().and_then(|file| survey.limit(&file, &place.readers));
        }
        let written: Vec<_> = own.values().map(String::as_str).collect();
        let nested = survey.nested_places(&targets, &written);
        // Before the agents' own files, which it wins a tie against.
        let at = usize::from(is_used);
        places.splice(at..at, nested);
        Self { targets, places, importers, hidden }
    }
}
