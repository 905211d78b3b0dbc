//! Whether the rules arrive: the files are loaded as an agent would load them, and the rules are counted.

use std::collections::{BTreeSet, HashSet};

use smem_agents::instructions::{AGENTS_MD, Reading};
use smem_agents::{Adapted as _, Obstacle};
use smem_base::Agent;
use smem_base::files::fits_glob;
use smem_base::meaning::{Part, parts};
use smem_base::text::shell_word;
use smem_git::Repo;
use smem_ledger::Pattern;

use super::file::{InstructionFile, Written};
use super::layout::Place;
use super::render::Plan;
use super::routing::is_for;
use super::tree::Tree;
use super::wording::wordings;

#[derive(Debug)]
pub struct Arrival {
    /// How many rules the agent should get.
    pub wanted: usize,
    /// How many of those it loads.
    pub loaded: usize,
    /// How many of those it loads more than once.
    pub repeated: usize,
    /// The files that they come from.
    pub files: BTreeSet<String>,
    pub obstacle: Option<Obstacle>,
}

/// The parts of a file's block that lie within its first `limit` bytes.
fn parts_within(file: &InstructionFile, limit: usize) -> HashSet<Part> {
    let Some(block) = file.block() else { return HashSet::new() };
    let end = file.file.text.floor_char_boundary(limit).clamp(block.place.start, block.place.end);
    parts(&file.file.text[block.place.start..end]).iter().map(Part::without_code_marks).collect()
}

/// The part that each wording of a rule is.
pub(super) fn parts_of(pattern: &Pattern) -> Vec<Part> {
    wordings(pattern).iter().flat_map(|text| parts(text)).map(|part| part.without_code_marks()).collect()
}

impl Plan {
    /// What an agent gets from the files as they are now. `personal` is the text of a person's own settings for it.
    pub fn arrival(&self, agent: Agent, personal: Option<&str>) -> Arrival {
        self.arrival_in(&self.tree, agent, personal)
    }

    /// The same once the plan is written.
    pub fn planned_arrival(&self, agent: Agent, personal: Option<&str>) -> Arrival {
        self.arrival_in(&self.written(), agent, personal)
    }

    fn arrival_in(&self, tree: &Tree, agent: Agent, personal: Option<&str>) -> Arrival {
        let (facts, reading) = (agent.instructions(), tree.reading(agent.instructions(), personal));
        let mut names = tree.loaded(facts, &reading, &|name| tree.has(name), |file| file.file.text);
        let reads_nested = |place: &&Place| match self.targets.contains_key(&agent) {
            true => place.readers.contains(&agent),
            false => reading.groups.first().is_some_and(|names| names.iter().any(|name| name == AGENTS_MD)),
        };
        let nested = self.layout.places.iter().filter(|place| place.folder.is_some()).filter(reads_nested);
        names.extend(nested.map(|place| place.path.clone()));
        let mut seen = HashSet::new();
        let files = names
            .iter()
            .filter(|name| !tree.is_text_link(name) && excluded_by(tree, &reading, name).is_none());
        let files: Vec<_> = files
            .filter_map(|name| tree.open(name).ok())
            .filter(|file| file.block().is_some() && (seen.insert(file.real.clone()) || facts.repeats_links))
            .map(|file| (parts_within(&file, reading.size_limit.unwrap_or(usize::MAX)), file))
            .collect();

        let is_target = self.targets.contains_key(&agent);
        let wanted = self
            .rules
            .iter()
            .filter(|(it, reached)| if is_target { reached.contains(&agent) } else { is_for(it, agent) });
        let mut arrival =
            Arrival { wanted: 0, loaded: 0, repeated: 0, files: BTreeSet::new(), obstacle: None };
        for (pattern, _) in wanted {
            let forms = parts_of(pattern);
            let holding = files.iter().filter(|(held, _)| forms.iter().any(|form| held.contains(form)));
            let holding: Vec<_> = holding.map(|(_, file)| file.name.clone()).collect();
            arrival.wanted += 1;
            arrival.loaded += usize::from(!holding.is_empty());
            arrival.repeated += usize::from(holding.len() > 1);
            arrival.files.extend(holding);
        }
        arrival.obstacle = if arrival.loaded < arrival.wanted {
            self.why_missing(tree, agent, &reading, &names)
        } else {
            self.other_obstacle(tree, agent, &arrival)
        };
        arrival
    }

    fn why_missing(
        &self,
        tree: &Tree,
        agent: Agent,
        reading: &Reading,
        loaded: &[String],
    ) -> Option<Obstacle> {
        let has_block = |name: &&String| tree.open(name).is_ok_and(|file| file.block().is_some());
        if let Some((name, setting)) =
            loaded.iter().find_map(|name| Some((name, excluded_by(tree, reading, name)?)))
        {
            return Some(Obstacle::new(
                format!("{agent} skips {name}"),
                format!("change `{setting}` in its settings"),
            ));
        }
        if let Some(link) = loaded.iter().find(|name| tree.is_text_link(name)) {
            return Some(Obstacle::new(
                format!(
                    "git has checked out the link {link} as text, so {agent} finds no instructions in it"
                ),
                "clone with `-c core.symlinks=true`, or replace the link by a file that imports its target",
            ));
        }
        let is_cut = |name: &&String| {
            tree.open(name).is_ok_and(|file| {
                file.block().zip(reading.size_limit).is_some_and(|(it, max)| it.place.end > max)
            })
        };
        if let Some(((name, limit), bytes)) =
            loaded.iter().find(is_cut).zip(agent.instructions().size_limit.as_ref()).zip(reading.size_limit)
        {
            return Some(Obstacle::new(
                format!("{agent} reads only the first {bytes} bytes of {name}"),
                format!("raise {}", limit.setting),
            ));
        }
        let names = reading.groups.concat();
        let passed_over = names.iter().filter(|name| !loaded.contains(name)).find(has_block);
        let personal = loaded.iter().find(|name| agent.instructions().personal.contains(&name.as_str()));
        if let Some((first, name)) = personal.zip(passed_over) {
            return Some(Obstacle::new(
                format!("{agent} reads {first} instead of {name}, so it will not see these rules"),
                format!("move the text of {first} elsewhere, or have it refer to {name}"),
            ));
        }
        if !self.targets.contains_key(&agent) {
            let all: Vec<_> = self.targets.keys().chain([&agent]).map(|agent| agent.name()).collect();
            return Some(Obstacle::new(
                format!(
                    "{agent} does not read the files that have the rules here, so it gets them only as hints"
                ),
                format!("run `git smem policy set targets {}`, then `git smem render`", all.join(",")),
            ));
        }
        if self.files.iter().any(|file| {
            !file.means_the_same && tree.open(&file.path).is_ok_and(|now| now.file.text != file.new)
        }) {
            return Some(Obstacle::new(
                format!("the files that {agent} reads lack some rules"),
                "run `git smem render`",
            ));
        }
        Some(Obstacle::new(
            format!("its settings make {agent} read only {}", names.join(", ")),
            format!("add {AGENTS_MD} to the instruction files in its settings"),
        ))
    }

    fn other_obstacle(&self, tree: &Tree, agent: Agent, arrival: &Arrival) -> Option<Obstacle> {
        let limit = self
            .layout
            .places
            .iter()
            .find_map(|place| Some((place, place.limit.as_ref().filter(|it| it.agent == agent)?)));
        if let Some(((place, limit), known)) =
            limit.zip(agent.instructions().size_limit.as_ref()).filter(|_| self.cut_off.contains(&agent))
        {
            return Some(Obstacle::new(
                format!(
                    "{agent} reads only {} KiB of {}, and your own text leaves {} bytes for rules",
                    limit.bytes >> 10,
                    place.path,
                    limit.room
                ),
                format!("shorten it, or raise {}", known.setting),
            ));
        }
        if let Some((_, name)) = self.layout.hidden.iter().find(|(it, _)| *it == agent && tree.has(AGENTS_MD))
        {
            return Some(Obstacle::new(
                format!(
                    "{agent} loads {AGENTS_MD} in place of {name}, and is only told there to read that too"
                ),
                format!("to have it loaded at the start, move the text of {name} into {AGENTS_MD}"),
            ));
        }
        let files = || Vec::from_iter(arrival.files.iter().map(String::as_str)).join(" and ");
        (arrival.repeated > 0).then(|| Obstacle {
            effect: format!("{agent} loads rules twice, from {}", files()),
            fix: match arrival.files.iter().find(|name| tree.open(name).is_ok_and(|file| file.is_link)) {
                Some(link) => format!("make {link} a file that imports its target with `@`"),
                None if !self.targets.contains_key(&agent) => {
                    format!("add {agent} to the policy's `targets`, and run `git smem render`")
                }
                None if !tree.has(AGENTS_MD) => {
                    format!("move your own instructions to {AGENTS_MD}, and run `git smem render`")
                }
                None => "run `git smem render`".to_owned(),
            },
        })
    }

    /// Rules in a file that git ignores reach no teammate.
    pub fn ignored(&self, repo: &Repo) -> Option<Obstacle> {
        let kept = self.files.iter().filter(|file| file.change != Written::Removed);
        let ignored = repo.ignored(&kept.map(|file| file.before.real.as_str()).collect::<Vec<_>>());
        let first = shell_word(ignored.first()?);
        Some(Obstacle::new(
            format!("git ignores {}, so teammates do not get these rules", ignored.join(", ")),
            format!(
                "run `git add --force {first}`; if another tool generates the file, have everyone run `git smem render` after that tool"
            ),
        ))
    }
}

/// The setting that makes an agent skip a file.
fn excluded_by(tree: &Tree, reading: &Reading, name: &str) -> Option<&'static str> {
    let path = format!("{}/{name}", tree.top().display()).replace('\\', "/");
    reading.excluded.iter().find(|(glob, _)| fits_glob(glob, &path)).map(|(_, setting)| *setting)
}
