//! One person's own rules, beside those of their teams.

use serde_json::{Value, json};

use crate::agents::hook;
use crate::guards::{before, is_denied};
use crate::sessions::claude;
use crate::world::{CATALOG, Person, World, newcomer, solo, team, write};

pub const FORCE: &str = "git push --force origin topic";

pub fn start(ada: &Person, agent: &str) -> String {
    hook(ada, agent, "start", json!({ "hook_event_name": "SessionStart", "session_id": "1" }))
}

fn corrected(ada: &Person, line: &str) -> Value {
    ada.json(&["guard", "test", line])["command"].take()
}

#[test]
fn a_personal_rule_holds_in_every_repository_and_touches_none() {
    let ada = solo();
    let (other, tip) = (ada.project("mill"), ada.tip());
    let add = ["add", "Never force-push", "--never", "git push --force", "--firm", "--personal"];
    other.smem(&[&add[..], &["--dry-run"]].concat()).ok().says("would be approved");
    assert!(!ada.home.join("smem/personal").exists());
    other.smem(&add).ok().says("Started your personal catalog");
    ada.at(ada.home.join("nowhere"))
        .smem(&["add", "Be brief", "--resolution", "Answer in few words.", "--personal"])
        .ok();

    for place in [&ada, &other] {
        let answer = before(place, &place.repo.to_string_lossy(), FORCE);
        assert!(is_denied(&answer) && answer.to_string().contains("the user's own rule"), "{answer}");
        assert!(start(place, "claude").contains("Answer in few words."));
        place.smem(&["list"]).ok().says("Be brief (personal)");
        place.smem(&["guard", "test", FORCE]).ok().says("From      your personal catalog");
        assert_eq!(place.git(&["status", "--porcelain", "--ignored"]), "");
    }
    assert_eq!(ada.json(&["guard", "list"])["guards"][0]["counts"]["stopped"], 2);
    ada.smem(&["render"]).ok();
    assert!(ada.tip() == tip && !ada.repo.join("AGENTS.md").exists());
    assert!(!ada.repo.join(".git/smem/guards.jsonl").exists(), "a hub would get these counts");

    ada.smem(&["verify", "--personal"]).ok();
    let audit = ada.at(ada.home.join("smem/personal")).git(&["log", "--format=%G? %s", "-1", CATALOG]);
    assert_eq!(audit, "G promote: Be brief (1.0.0)");
    ada.smem(&["show", "manual:be-brief"]).ok().says("your personal catalog");
    for command in ["retire", "log", "diff"] {
        ada.smem(&[command, "manual:never-force"]).fails("add --personal");
    }
    ada.smem(&["retire", "manual:never-force", "--personal"]).ok();
    assert!(!is_denied(&before(&other, "2", FORCE)));
    ada.smem(&["retire", "none", "--personal"]).fails("`git smem list --personal`");
}

#[test]
fn a_personal_rule_holds_only_in_the_repositories_that_it_names() {
    let ada = newcomer();
    let mill = ada.project("mill");
    ada.smem(&["add", "Use pnpm", "--never", "npm", "--repo", "mill", "--personal"]).ok();
    assert!(is_denied(&before(&mill, "1", "npm test")) && start(&mill, "codex").contains("Use pnpm"));
    assert!(is_denied(&before(&ada, "2", "cd ../mill && npm test")));
    assert!(!is_denied(&before(&ada, "3", "npm test")) && start(&ada, "codex").is_empty());
    assert_eq!(ada.json(&["list"])["patterns"], json!([]));
    assert_eq!(mill.json(&["list"])["patterns"][0]["personal"], true);
    ada.smem(&["list", "--personal"]).ok().says("Use pnpm");
    mill.git(&["remote", "set-url", "origin", "git@forge.test:acme/mill.git"]);
    ada.smem(&[
        "add",
        "Use uv",
        "--never",
        "pip",
        "--repo",
        "https://forge.test/acme/mill.git",
        "--personal",
    ])
    .ok();
    assert!(is_denied(&before(&mill, "4", "pip list")) && !is_denied(&before(&ada, "5", "pip list")));
}

#[test]
fn a_personal_rule_cannot_lift_a_teams_guard() {
    let ada = solo();
    ada.shell(
        "git smem add Deploying --never 'make deploy' --firm
         git smem add Packages --never npm --instead pnpm
         git smem add Pushing --never 'git push --force' --firm
         git smem add Round --never 'make deploy' --instead 'make release' --personal
         git smem add Back --never pnpm --instead npm --personal
         git smem add Into --never 'make ship' --instead 'make deploy' --personal
         git smem add Pushing --resolution 'Push as you like.' --personal
         git smem reject manual:pushing --personal",
    )
    .ok();
    for line in ["make deploy", FORCE] {
        let ruling = ada.json(&["guard", "test", line]);
        assert_eq!((&ruling["action"], &ruling["personal"]), (&json!("stop"), &json!([])), "{line}");
    }
    let led_into = before(&ada, "1", "make ship");
    assert!(
        is_denied(&led_into) && led_into.to_string().contains("would break the team's rule"),
        "{led_into}"
    );
    assert!(!ada.repo.join(".git/smem/guards.jsonl").exists(), "the agent broke no rule of the team's");
    ada.smem(&["add", "Bun", "--never", "yarn", "--instead", "bun", "--personal"]).ok();
    assert_eq!(corrected(&ada, "yarn build && npm test"), "bun build && pnpm test");
    assert_eq!(corrected(&ada, "npm test"), "pnpm test");
    assert_eq!(ada.json(&["guard", "test", "pnpm test"])["action"], "pass");
}

#[test]
fn a_key_is_made_where_git_has_none_and_the_name_is_the_repositorys() {
    let ada = World::new().person("ada");
    write(&ada.home.join(".gitconfig"), "");
    ada.shell("git init -q; git config user.name Ada; git config user.email ada@mill.example").ok();
    ada.smem(&["list", "--personal"]).fails("no personal catalog");
    ada.smem(&["add", "Be brief", "--resolution", "Be brief.", "--personal"]).ok().says("signing_ed25519");
    let elsewhere = ada.at(ada.home.join("elsewhere"));
    elsewhere.smem(&["bump", "manual:be-brief", "minor", "--personal"]).ok();
    elsewhere.smem(&["signer", "list", "--personal"]).ok().says("ada@mill.example");
}

#[test]
fn an_offer_is_a_proposal_with_nothing_of_other_projects() {
    let [ada, bo, _] = team();
    claude(&bo.project("client"), "secret", &[("npm run payroll", 0, "ok")]);
    let mut learned = crate::world::candidate("payroll", 3);
    learned["title"] = "Use pnpm".into();
    learned["fix"]["summary"] = "Install with pnpm.".into();
    learned["repos"] = json!(["client"]);
    learned["key"] = "problem:preference:pnpm".into();
    bo.smem(&["promote", "problem:pref", "--from", &bo.candidates(&[learned]), "--personal"]).ok();
    bo.smem(&["edit", "problem:pref", "--never", "npm", "--repo", "client,remote", "--personal"])
        .ok()
        .says("1 of 1");

    bo.smem(&["offer", "nothing"]).fails("no personal rule");
    bo.smem(&["offer", "problem:pref"])
        .ok()
        .says("smem/proposal/offer-use-pnpm holds 1 decision, and is pushed");
    ada.shell("git smem sync; git smem merge offer-use-pnpm --push").ok();
    let shared = ada.git(&["log", "--patch", CATALOG]);
    assert!(
        shared.contains("Install with pnpm.") && !shared.contains("payroll") && !shared.contains("client")
    );
    assert!(is_denied(&before(&ada, "1", "npm test")));

    bo.smem(&["sync"]).ok();
    bo.smem(&["offer", "problem:pref"]).ok().says("already");
    assert_eq!(bo.json(&["guard", "test", "npm test"])["patterns"].as_array().unwrap().len(), 1);
    assert!(!start(&bo, "claude").contains("pnpm"), "the instruction file has it now");
}

#[test]
fn rules_beyond_the_budget_are_named_and_a_forged_catalog_is_reported() {
    let ada = newcomer();
    write(&ada.home.join(".claude/settings.json"), "{}");
    ada.shell(
        "git smem policy set budget 50 --personal
         for name in One Two Three; do git smem add $name --resolution \"Mind rule $name at all times.\" --personal; done",
    )
    .ok();
    assert!(start(&ada, "claude").contains("`git smem list --personal` has 2 more rules"));
    ada.smem(&["doctor"]).says("no room for 2").says("set budget");
    let own = ada.at(ada.home.join("smem/personal"));
    own.git(&["update-ref", "refs/heads/smem/catalog", &own.remake(CATALOG, false)]);
    ada.smem(&["doctor"]).says("not signed");
}
