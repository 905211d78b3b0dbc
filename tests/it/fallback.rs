//! What is served while the catalog's tip fails to verify, and how an admin sets hostile commits aside.

use crate::team::sync_all;
use crate::world::{CATALOG, Person, team};

const SHARED: &str = "origin/smem/catalog";

impl Person {
    /// Another clone of this person's, which has pinned nothing.
    fn fresh(&self, name: &str) -> Self {
        let fresh = self.at(self.home.join(name));
        fresh.clone_remote(&[]);
        fresh
    }

    /// Pushes the local catalog's files as an unsigned merge, which is a plain fast-forward.
    fn push_merge(&self, parents: [&str; 2]) {
        self.git(&["fetch", "--quiet"]);
        let merge = self.commit_tree(&self.tree_of(CATALOG), &parents, "Merge", false);
        self.git(&["push", "--quiet", "origin", &format!("{merge}:refs/heads/{CATALOG}")]);
    }
}

/// A team whose second admin has been removed, and has not synced since. The reader saw neither step.
fn after_a_removal() -> ([Person; 3], Person) {
    let [ada, bo, cy] = team();
    ada.smem(&["signer", "role", &bo.email, "admin"]).ok();
    ada.promote("good");
    sync_all(&[&ada, &bo, &cy]);
    let reader = cy.fresh("reader");
    reader.smem(&["verify"]).ok();
    ada.smem(&["signer", "remove", &bo.email]).ok();
    sync_all(&[&ada, &cy]);
    ([ada, bo, cy], reader)
}

#[test]
fn a_removed_admins_line_is_served_to_nobody_and_a_repair_drops_it() {
    let ([ada, bo, cy], reader) = after_a_removal();
    bo.smem(&["policy", "set", "budget", "2100"]).ok();
    bo.promote("late");
    let late = bo.tip();
    bo.push_merge([CATALOG, SHARED]);

    reader.git(&["fetch", "--quiet"]);
    assert_eq!(reader.statuses(), "good=approved");
    assert_eq!(reader.smem(&["verify"]).says("The history has forked").status, 1);
    let fresh = cy.fresh("fresh");
    fresh.smem(&["render"]).fails("no rule is served");

    let plan = ada.smem(&["repair", "--dry-run"]).ok().says("Would be dropped:");
    plan.says("the key was removed by ada@example.com").says("changes: sp-problem-test-late");
    ada.smem(&["repair", "--drop", "nothing"]).fails("no unproven commit");
    ada.smem(&["repair"]).ok();
    sync_all(&[&ada, &cy, &reader, &fresh]);
    assert_eq!(fresh.statuses(), "good=approved");
    fresh.smem(&["verify"]).ok().says(&format!("dropped by a repair: {late}"));
    fresh.smem(&["log"]).ok().says("(dropped by a repair)");
    assert_eq!(fresh.trailer("Dropped-Commit").lines().count(), 3);
}

#[test]
fn a_removed_keys_rule_is_kept_only_when_the_admin_names_it() {
    let ([ada, bo, _], _) = after_a_removal();
    bo.promote("wanted");
    bo.promote("unwanted");
    bo.push_merge([SHARED, CATALOG]);
    let done = ada.json(&["repair", "--accept", "sp-problem-test-wanted"]);
    assert_eq!(done["repair"]["accepted"][0]["signer"], bo.email);
    assert_eq!(ada.statuses(), "good=approved wanted=approved");
    ada.smem(&["verify"]).ok().says("1 of them accepted without proof");
}

#[test]
fn one_decision_of_a_squash_can_be_dropped() {
    let [ada, bo, _] = team();
    bo.promote("a");
    bo.promote("b");
    bo.force_push(&bo.commit_tree(&bo.tree_of(CATALOG), &[SHARED], "Add two (#1)", false));
    ada.smem(&["repair", "--dry-run"]).ok().says("it is not signed").says("changes: sp-problem-test-b");
    assert_eq!(ada.json(&["repair", "--dry-run", "--drop", "all"])["repair"]["kept"], serde_json::json!([]));
    ada.smem(&["repair", "--drop", "sp-problem-test-b"]).ok();
    assert_eq!(ada.statuses(), "a=approved");
}

#[test]
fn admins_who_remove_each_other_are_told_apart_only_from_outside() {
    contested_repair(false);
}

#[test]
fn a_contested_repair_can_be_named_after_a_squash() {
    contested_repair(true);
}

fn contested_repair(is_squashed: bool) {
    let ([ada, bo, cy], reader) = after_a_removal();
    let ours = ada.tip();
    bo.smem(&["signer", "remove", &ada.email]).ok();
    bo.promote("late");
    bo.push_merge([CATALOG, SHARED]);
    // His own repair convinces nobody else.
    bo.smem(&["repair"]).fails("removed each other");
    bo.smem(&["repair", "--base", &bo.tip()]).ok();
    bo.smem(&["sync"]).ok();
    for other in [&cy, &reader] {
        other.smem(&["sync"]).fails("does not verify");
        assert_eq!(other.statuses(), "good=approved");
    }

    let elsewhere = ada.fresh("elsewhere");
    elsewhere.smem(&["repair"]).fails("--base");
    elsewhere.smem(&["repair", "--base", &ours]).ok().says("sync --repin");
    let repair = elsewhere.tip();
    if is_squashed {
        elsewhere.force_push(&elsewhere.squash(SHARED, &elsewhere.proposed("repair")));
        elsewhere.git(&["push", "--quiet", "origin", ":smem/proposal/repair"]);
    }
    sync_all(&[&elsewhere, &ada, &cy]);
    cy.promote("next");
    cy.smem(&["sync"]).ok();
    assert_eq!(cy.json(&["verify"])["pin"], repair);
    cy.smem(&["install", "--ci", "github"]).ok().says(&repair);

    reader.smem(&["sync"]).fails("does not verify");
    reader.smem(&["sync", "--repin", &repair[..12]]).ok();
    let fresh = cy.fresh("fresh");
    fresh.smem(&["list"]).fails("no rule is served");
    fresh.smem(&["init", "--root", &repair]).ok();
    for clone in [&reader, &fresh] {
        assert_eq!(clone.statuses(), "good=approved next=approved");
        clone.smem(&["verify"]).ok();
    }
}

#[test]
fn a_strangers_catalog_that_is_merged_in_is_never_taken_for_the_teams() {
    let [ada, bo, _] = team();
    ada.promote("good");
    ada.smem(&["sync"]).ok();
    let root = ada.json(&["verify"])["root"].as_str().unwrap().to_owned();
    let eve = ada.world.person("eve");
    eve.start_repository(&[]);
    eve.smem(&["init"]).ok();
    eve.promote("foreign");
    eve.git(&["remote", "add", "origin", &eve.world.remote()]);
    eve.push_merge([CATALOG, SHARED]);

    let fresh = bo.fresh("fresh");
    fresh.smem(&["render"]).fails("one of 2 roots");
    ada.smem(&["repair"]).ok().says("the root of another history");
    sync_all(&[&ada, &bo]);
    fresh.git(&["fetch", "--quiet"]);
    fresh.smem(&["list"]).fails("init --root");
    fresh.smem(&["init", "--root", &root]).ok();
    assert_eq!([fresh.statuses(), bo.statuses()], ["good=approved"; 2]);
}

#[test]
fn a_proposal_on_a_line_that_was_set_aside_is_made_again() {
    let [ada, bo, cy] = team();
    bo.promote("stale");
    bo.smem(&["sync"]).ok();
    cy.smem(&["sync"]).ok();
    cy.promote("mine");
    cy.smem(&["propose", "mine", "--push"]).ok();
    ada.smem(&["signer", "remove", &bo.email]).ok();
    ada.push_merge([SHARED, CATALOG]);
    ada.smem(&["repair"]).ok().says("Dropped:");
    sync_all(&[&ada, &cy]);
    cy.smem(&["propose", "mine", "--push"]).ok();
    ada.smem(&["merge", "mine"]).ok();
    assert_eq!(ada.statuses(), "mine=approved");
}

#[test]
fn hints_follow_any_remote_and_survive_damage_to_their_cache() {
    let [ada, bo, _] = team();
    ada.smem(&["add", "Widget", "--resolution", "Run the old fix.", "--cause", "widget exploded"]).ok();
    ada.smem(&["sync"]).ok();
    let reader = bo.at(bo.home.join("reader"));
    reader.clone_remote(&["--origin", "up/stream"]);
    let sessions = std::cell::Cell::new(0);
    let hint = |clone: &Person| {
        sessions.set(sessions.get() + 1);
        let call = serde_json::json!({
            "session_id": sessions.get().to_string(), "cwd": clone.repo, "tool_name": "Bash",
            "tool_input": { "command": "make" }, "error": "Exit code 2\nerror: widget exploded",
        });
        clone.with_env("CALL", call).shell(r#"printf %s "$CALL" | git smem hook claude failed"#).ok().stdout
    };
    for damage in ["true", "true", "sed -i.old s/old/bad/", "truncate -s -9", "truncate -s 0"] {
        reader.shell(&format!("{damage} .git/smem/hints")).ok();
        assert!(hint(&reader).contains("Run the old fix."), "{damage}");
    }
    reader.git(&["pack-refs", "--all"]);
    assert!(hint(&reader).contains("old fix"));
    reader.shell("cp -Rp . ../copy").ok();

    ada.smem(&["retire", "widget"]).ok();
    ada.smem(&["sync"]).ok();
    let copy = bo.at(bo.home.join("copy"));
    copy.git(&["fetch", "--quiet"]);
    assert_eq!(hint(&copy), "");
    reader.git(&["remote", "add", "other", &ada.world.remote()]);
    reader.git(&["fetch", "--quiet", "other"]);
    reader.git(&["config", "smem.remote", "up/stream"]);
    assert!(hint(&reader).contains("old fix"));
    reader.git(&["config", "smem.remote", "other"]);
    assert_eq!(hint(&reader), "");
}
