//! Working out what the instruction files should hold, and writing them.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use serde::Serialize;

use super::block;
use super::routing::{self, Agents, Place, Team};
use super::target::{AGENTS, FilePlan, SHARED_FILES, Target, Tree};
use crate::agents::Agent::{self, *};
use crate::base::error::fail;
use crate::base::files::TextFile;
use crate::base::text::token_estimate;
use crate::base::time::Millis;
use crate::base::yaml::quoted;
use crate::catalog::{Pattern, PatternId, Snapshot, Status, pattern_in};
use crate::git::{Oid, Repo};

const HEADING: &str = "## Lessons from earlier sessions\n\nWritten by `git smem render` from the team's reviewed catalog. Do not edit this block.\n\n";
/// Codex reads no more than this of its instruction files.
const CODEX_LIMIT: usize = 32 << 10;

/// A promoted pattern that some or all agents do not get.
#[derive(Serialize)]
pub struct LeftOut {
    pub id: String,
    pub reason: String,
}

#[derive(Serialize)]
pub struct Share {
    pub rules: usize,
    pub tokens: usize,
    pub budget: usize,
}

#[derive(Serialize)]
pub struct Plan {
    pub catalog: Oid,
    /// The ids of the patterns that any agent gets.
    pub patterns: Vec<String>,
    /// The most that any agent loads.
    pub tokens: usize,
    pub targets: BTreeMap<Agent, Share>,
    pub left_out: Vec<LeftOut>,
    pub files: Vec<FilePlan>,
    pub warnings: Vec<String>,
}

/// The policy's targets; or else Codex, for AGENTS.md, and each agent that the repository or the evidence shows.
fn targets(catalog: &Snapshot, tree: &Tree, patterns: &[Pattern]) -> Agents {
    let signs: [(Agent, &[&str]); 5] = [
        (Claude, &SHARED_FILES[1..3]),
        (Gemini, &["GEMINI.md"]),
        (Grok, &[".grok/rules"]),
        (Cursor, &[".cursor/rules"]),
        (Copilot, &[SHARED_FILES[4], ".github/instructions"]),
    ];
    let by_files = signs
        .into_iter()
        .filter(|(_, names)| names.iter().any(|name| tree.has(name)))
        .map(|(agent, _)| agent);
    let named = patterns.iter().flat_map(|pattern| {
        pattern.evidence().flavors().into_iter().chain(pattern.scope.flavors.iter().map(String::as_str))
    });
    match &catalog.policy().render.targets[..] {
        [] => [Codex].into_iter().chain(by_files).chain(named.filter_map(|name| name.parse().ok())).collect(),
        listed => listed.iter().copied().collect(),
    }
}

/// The file for a place that is one agent's alone, and its front matter.
fn rule_file(agent: Agent, scoped: Option<&Pattern>) -> (String, String) {
    let (name, paths) = scoped.map_or(("smem".to_owned(), &[][..]), |pattern| {
        (pattern.id.as_str().replacen("sp", "smem", 1), &pattern.scope.paths)
    });
    let joined = crate::base::text::one_line(&paths.join(","));
    let (path, keys) = match agent {
        Claude if paths.is_empty() => (format!(".claude/rules/{name}.md"), String::new()),
        Claude => (
            format!(".claude/rules/{name}.md"),
            paths.iter().fold("paths:\n".to_owned(), |keys, path| keys + &format!("  - {}\n", quoted(path))),
        ),
        // Cursor splits the raw line at commas, and would keep quotes as part of a glob.
        Cursor => (
            format!(".cursor/rules/{name}.mdc"),
            format!(
                "description: Lessons from earlier sessions\n{}alwaysApply: {}\n",
                scoped.map(|_| format!("globs: {joined}\n")).unwrap_or_default(),
                paths.is_empty()
            ),
        ),
        Copilot if paths.is_empty() => (SHARED_FILES[4].to_owned(), String::new()),
        Copilot => (
            format!(".github/instructions/{name}.instructions.md"),
            format!("applyTo: {}\n", quoted(&joined)),
        ),
        _ => (format!(".grok/rules/{name}.md"), String::new()),
    };
    (path, if keys.is_empty() { keys } else { format!("---\n{keys}---\n") })
}

/// Plans every file before any is written, so that one damaged block changes nothing.
pub fn plan(catalog: &Snapshot) -> Result<Plan> {
    plan_with(catalog, &HashMap::new())
}

pub(super) fn plan_with(catalog: &Snapshot, staged: &HashMap<String, Vec<u8>>) -> Result<Plan> {
    let top = catalog
        .repo
        .workdir()
        .ok_or_else(|| fail("a bare repository has no instruction files", "run this in a working tree"))?;
    let (tree, policy, (mut patterns, mut left_out)) =
        (Tree { top, staged }, &catalog.policy().render, select(catalog)?);
    let targets = targets(catalog, &tree, &patterns);
    left_out.extend(patterns.extract_if(.., |pattern| policy.is_hint_only(pattern)).map(|pattern| LeftOut {
        id: pattern.id.to_string(),
        reason: "policy makes it a hint only".to_owned(),
    }));

    let shared = tree.open(AGENTS)?;
    let claude_file = if !tree.has("CLAUDE.md") && tree.has(".claude/CLAUDE.md") {
        ".claude/CLAUDE.md"
    } else {
        "CLAUDE.md"
    };
    let mains = [(Claude, claude_file), (Gemini, "GEMINI.md")]
        .into_iter()
        .filter(|(agent, _)| targets.contains(agent));
    let mains: BTreeMap<Agent, Target> =
        mains.map(|(agent, name)| Ok((agent, tree.open(name)?))).collect::<Result<_>>()?;
    let gemini_is_told = TextFile::read(&top.join(".gemini/settings.json"))
        .is_ok_and(|file| file.text.contains("\"AGENTS.md\""));
    let importing: Agents = mains
        .iter()
        .filter(|(agent, main)| main.brings(&shared) || (**agent == Gemini && gemini_is_told))
        .map(|(agent, _)| *agent)
        .collect();
    let frame = block::wrap(HEADING, catalog.commit);
    let taken =
        if targets.contains(&Codex) { shared.own().replace('\r', "").len() + frame.len() + 1 } else { 0 };
    let team = Team {
        sharing: routing::sharing(&targets, &importing),
        gemini_is_linked: gemini_is_told || mains.get(&Gemini).is_some_and(|main| main.real == shared.real),
        shared_room: if taken > 0 { CODEX_LIMIT.saturating_sub(taken) } else { usize::MAX },
        targets,
    };
    let mut routes = team.route(&patterns, policy, token_estimate(&frame));

    let (mut contents, rules) = (BTreeMap::new(), routes.texts.remove(&Place::Shared));
    contents.extend(
        rules.as_ref().map(|rules| (AGENTS.to_owned(), (String::new(), format!("{HEADING}{rules}")))),
    );
    for (agent, main) in mains.iter().filter(|(_, main)| main.real != shared.real) {
        let is_sharing = team.sharing.contains(agent);
        // Others read CLAUDE.md too, so what is for Claude Code alone then goes to its rules folder.
        let own = routes
            .texts
            .extract_if(.., |place, _| *place == Place::Own(*agent) && !(is_sharing && *agent == Claude))
            .next()
            .map(|(_, text)| text);
        let imports = rules.is_some() && if is_sharing { !importing.contains(agent) } else { own == rules };
        let import = imports.then(|| format!("@{}{AGENTS}\n", "../".repeat(main.name.matches('/').count())));
        let own = own.filter(|_| is_sharing || !imports).map(|own| format!("{HEADING}{own}"));
        contents.extend(
            Some([import, own].into_iter().flatten().collect::<Vec<_>>().join("\n"))
                .filter(|body| !body.is_empty())
                .map(|body| (main.name.clone(), (String::new(), body))),
        );
    }
    for (place, text) in &routes.texts {
        let (path, head) = match place {
            Place::Scoped(agent, at) => rule_file(*agent, Some(&patterns[*at])),
            Place::Own(agent) => rule_file(*agent, None),
            Place::Shared => continue,
        };
        contents.insert(path, (head, format!("{HEADING}{text}")));
    }
    // Of two names for one file, the one that has content counts.
    let (mut files, mut seen) = (Vec::new(), std::collections::HashSet::new());
    for name in contents.keys().cloned().chain(tree.instruction_files()) {
        let target = tree.open(&name)?;
        files.extend(
            (seen.insert(target.real.clone()) && (contents.contains_key(&name) || target.block.is_some()))
                .then(|| target.plan(contents.get(&name), catalog.commit)),
        );
    }
    files.sort_by_key(|file| (file.path != AGENTS, file.path.clone()));

    let listed = |agents: &Agents| agents.iter().map(|agent| agent.name()).collect::<Vec<_>>().join(", ");
    for (pattern, (reached, missed)) in patterns
        .iter()
        .zip(&routes.reach)
        .filter(|(_, (reached, missed))| reached.is_empty() || !missed.is_empty())
    {
        let reason = if missed.is_empty() && reached.is_empty() {
            "it is for agents that are no target".to_owned()
        } else {
            format!("there is no room for it with {}; hints still give it", listed(missed))
        };
        left_out.push(LeftOut { id: pattern.id.to_string(), reason });
    }
    let warnings = [
        (
            routes.reach.iter().any(|(_, missed)| missed.contains(&Codex))
                && team.shared_room < 4 * policy.budget_of(Codex),
            format!(
                "Codex reads only 32 KiB of {AGENTS}, and your own text leaves {} bytes for rules",
                team.shared_room
            ),
        ),
        (
            rules.is_some() && tree.has("AGENTS.override.md"),
            format!("Codex reads AGENTS.override.md instead of {AGENTS}, so it will not see these rules"),
        ),
        (
            rules.is_some()
                && team.targets.contains(&Grok)
                && mains.get(&Claude).is_some_and(|main| main.real == shared.real),
            format!(
                "Grok reads both {AGENTS} and the link to it; make {claude_file} a file with the line @{AGENTS}"
            ),
        ),
    ];
    let share = |agent: &Agent| Share {
        rules: routes.reach.iter().filter(|(reached, _)| reached.contains(agent)).count(),
        tokens: *routes.tokens.get(agent).unwrap_or(&0),
        budget: policy.budget_of(*agent),
    };
    Ok(Plan {
        catalog: catalog.commit,
        patterns: patterns
            .iter()
            .zip(&routes.reach)
            .filter(|(_, (reached, _))| !reached.is_empty())
            .map(|(pattern, _)| pattern.id.to_string())
            .collect(),
        tokens: routes.tokens.values().copied().max().unwrap_or(0),
        targets: team.targets.iter().map(|agent| (*agent, share(agent))).collect(),
        left_out,
        files,
        warnings: warnings.into_iter().filter(|(holds, _)| *holds).map(|(_, warning)| warning).collect(),
    })
}

/// The patterns that agents may get here, the most valuable first, and those that they may not.
pub(crate) fn select(catalog: &Snapshot) -> Result<(Vec<Pattern>, Vec<LeftOut>)> {
    let (mut chosen, mut left_out) = (Vec::new(), Vec::new());
    let names: Vec<_> =
        catalog.repo.remote_identities().into_iter().chain([catalog.repo.name().to_lowercase()]).collect();
    let is_here = |repo: &String| {
        names.iter().any(|name| format!("/{name}").ends_with(&format!("/{}", repo.to_lowercase())))
    };
    for pattern in catalog.patterns()?.into_iter().filter(|pattern| pattern.status.is_promoted()) {
        let reason = match catalog.endorsements_missing(&pattern)? {
            _ if pattern.status == Status::Provisional => "it is provisional".to_owned(),
            _ if !pattern.scope.repos.is_empty() && !pattern.scope.repos.iter().any(is_here) => {
                "it is for other repositories".to_owned()
            }
            0 => {
                chosen.push(pattern);
                continue;
            }
            missing => format!("it needs {}", crate::base::text::count(missing, "more endorsement")),
        };
        left_out.push(LeftOut { id: pattern.id.to_string(), reason });
    }
    chosen.sort_by_key(|pattern| {
        std::cmp::Reverse((
            pattern.is_manual(),
            pattern.evidence().sessions(),
            pattern.evidence().cost_impact() as u64,
        ))
    });
    Ok((chosen, left_out))
}

/// When each of some patterns first stood in a committed block.
pub(crate) fn first_rendered(repo: &Repo, patterns: &[Pattern]) -> Result<HashMap<PatternId, Millis>> {
    let mut found = HashMap::new();
    let paths: Vec<_> = SHARED_FILES.into_iter().chain(super::target::RULE_FOLDERS).collect();
    for id in repo.commits_touching(&paths) {
        let commit = repo.code_commit(id)?;
        let parent = commit
            .parents
            .first()
            .and_then(|parent| repo.code_commit(*parent).ok())
            .map(|parent| parent.tree);
        let files = repo
            .changes(parent, commit.tree)
            .unwrap_or_default()
            .into_iter()
            .filter(|change| super::is_instruction_path(&change.path));
        for text in files
            .filter_map(|change| repo.blob(change.new?.id).ok())
            .map(|bytes| TextFile::decode(&bytes).text)
        {
            // A pattern may have had another name then.
            let then = block::named_commit(&text).and_then(|named| repo.commit(named).ok());
            for pattern in patterns {
                let named =
                    then.as_ref().and_then(|then| pattern_in(repo, then.tree, &pattern.id).ok().flatten());
                if text.contains(&format!("- **{}", super::wording::name(named.as_ref().unwrap_or(pattern))))
                {
                    found.entry(pattern.id.clone()).or_insert(commit.time);
                }
            }
        }
        if found.len() == patterns.len() {
            break;
        }
    }
    Ok(found)
}

impl Plan {
    /// Whether the files already hold these rules, whichever catalog commit they name.
    pub fn is_current(&self) -> bool {
        self.files.iter().all(|file| block::is_same(&file.old, &file.new))
    }

    /// What to say, and what to do, if there are rules and `agent` reads none of these files.
    pub fn misses(&self, agent: Agent) -> Option<(String, String)> {
        let is_missed = matches!(agent, Claude | Gemini)
            && !self.patterns.is_empty()
            && !self.targets.contains_key(&agent);
        let all: Vec<_> = self.targets.keys().chain([&agent]).map(|agent| agent.name()).collect();
        is_missed.then(|| {
            (
                format!("{agent} does not read {AGENTS}, so it gets the rules here only as hints"),
                format!("run `git smem policy set targets {}`, then `git smem render`", all.join(",")),
            )
        })
    }

    pub fn write(&self) -> Result<()> {
        self.files.iter().try_for_each(FilePlan::write)
    }
}
