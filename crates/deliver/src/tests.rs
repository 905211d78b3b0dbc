//! Any team's files, rendered and then loaded as each agent would load them.

use proptest::prelude::*;
use proptest::sample::subsequence;
use smem_agents::Adapted as _;
use smem_agents::instructions::AGENTS_MD;
use smem_base::Agent;
use smem_ledger::{Pattern, Render};

use super::render::plan_for;
use super::tree::Tree;

const TEAM_FILES: [(&str, &str); 10] = [
    ("AGENTS.md", "Ours."),
    ("CLAUDE.md", "Ours."),
    ("CLAUDE.md", "@AGENTS.md"),
    (".claude/CLAUDE.md", "Ours."),
    (".claude/AGENTS.md", "Ours."),
    ("CONTEXT.md", "Ours."),
    ("GEMINI.md", "Ours."),
    (".github/copilot-instructions.md", "Ours."),
    (".codex/config.toml", "project_doc_fallback_filenames = ['CLAUDE.md']"),
    (".gemini/settings.json", r#"{"context": {"fileName": ["AGENTS.md", "GEMINI.md"]}}"#),
];

fn loaded(tree: &Tree, agent: Agent) -> Vec<String> {
    let facts = agent.instructions();
    tree.loaded(facts, &tree.reading(facts, None), &|name| tree.has(name), |file| file.file.text)
}

proptest! {
    #![proptest_config(smem_testing::seeded(400))]
    #[test]
    fn each_target_loads_each_rule_once_and_no_agent_loses_a_file(
        targets in subsequence(Agent::ALL, 1..=Agent::ALL.len()),
        files in subsequence(&TEAM_FILES[..], 0..=4),
        rules in prop::collection::vec((subsequence(Agent::ALL, 0..=2), any::<bool>()), 1..=3),
    ) {
        let rule = |(at, (agents, is_scoped)): (usize, &(Vec<Agent>, bool))| {
            let mut pattern = Pattern::blank(&format!("manual:{at}"), &format!("Rule {at}"));
            pattern.scope.flavors = agents.iter().map(ToString::to_string).collect();
            pattern.scope.paths.extend(is_scoped.then(|| "src/**".to_owned()));
            pattern
        };
        let patterns: Vec<_> = rules.iter().enumerate().map(rule).collect();
        let policy = Render { targets: targets.clone(), ..Render::default() };
        let render = |tree: &Tree| plan_for(tree.clone(), patterns.clone(), &policy, &["1".repeat(40).parse().unwrap()]).unwrap();
        let empty = tempfile::tempdir().unwrap();
        let before = Tree::at(empty.path()).with(files.iter().map(|(name, text)| ((*name).to_owned(), (*text).into())));
        let plan = render(&before);
        let after = plan.written();

        let with_shared = before.with([(AGENTS_MD.to_owned(), b"Ours.".to_vec())]);
        let would_lose = |agent: &Agent| loaded(&before, *agent).iter().any(|it| !loaded(&with_shared, *agent).contains(it));
        let spares_a_file = !after.has(AGENTS_MD) && targets.iter().any(would_lose);

        for &agent in &targets {
            let arrival = plan.planned_arrival(agent, None);
            let wanted = patterns.iter().filter(|pattern| super::is_for(pattern, agent)).count();
            prop_assert_eq!(arrival.loaded, wanted, "{}: {:?}", agent, arrival);
            // A second copy is better than a new AGENTS.md that would hide the team's file from a target.
            prop_assert!(arrival.repeated == 0 || spares_a_file, "{agent}: {arrival:?}");
        }
        for &agent in Agent::ALL {
            let now = loaded(&after, agent);
            let is_named = |lost: &str| now.iter().any(|it| after.open(it).unwrap().file.text.contains(&format!("`{lost}`")));
            for name in loaded(&before, agent) {
                prop_assert!(now.contains(&name) || is_named(&name), "{agent} loses {name}");
            }
        }
        prop_assert!(render(&after).is_current());
    }
}
