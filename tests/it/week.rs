//! What a team meets in a week, when code, rules and proposals move at different times.

use crate::team::sync_all;
use crate::world::{Person, candidate, run, solo, team, write};

fn commit_rules(person: &Person) {
    person.smem(&["render"]).ok();
    person.shell("git add -A; git commit -qm Rules").ok();
}

#[test]
fn a_pull_without_a_sync_cannot_roll_a_rule_back() {
    let [ada, bo, _] = team();
    ada.decide("promote", "a", &[]).ok().says("`git smem sync`, then `git smem render`");
    ada.smem(&["render"]).ok().says("before you commit");
    ada.shell("git add -A; git commit -qm Rules; git push -q origin main").ok();
    bo.git(&["pull", "--quiet"]);
    let rules = bo.read("AGENTS.md");
    bo.smem(&["render"]).ok().says("a catalog commit that this clone lacks");
    write(&bo.repo.join("AGENTS.md"), &rules);

    sync_all(&[&ada]);
    bo.git(&["checkout", "--quiet", "."]);
    bo.git(&["pull", "--quiet", "origin", "main"]);
    bo.smem(&["render"]).fails("newer catalog").says("git smem sync");
    assert_eq!(bo.read("AGENTS.md"), rules);
    bo.smem(&["status"]).ok().says("has decisions that you lack");
    assert_eq!(bo.json(&[])["next"], "git smem sync");
    bo.smem(&["doctor"]).says("the remote has more");
    assert!(!bo.smem(&["sync"]).ok().stderr.contains("render"));

    ada.shell("git smem retire a; git smem sync").ok();
    commit_rules(&ada);
    ada.git(&["push", "--quiet", "origin", "main"]);
    bo.git(&["pull", "--quiet"]);
    bo.smem(&["render", "--dry-run"]).ok().says("has decisions that you lack");
}

#[test]
fn a_block_that_names_a_replayed_decision_wants_rendering_again() {
    let [ada, bo, _] = team();
    bo.decide("reject", "noise", &["-m", "too rare"]).ok();
    assert_eq!(bo.trailer("Rationale"), "too rare");
    sync_all(&[&bo]);
    ada.promote("a");
    ada.smem(&["render"]).ok();
    ada.smem(&["sync"]).ok().says("replayed").says("git smem render");
    ada.smem(&["render"]).ok();
    ada.smem(&["render", "--check"]).ok();
}

#[test]
fn render_settles_a_merge_conflict_in_its_block_and_none_outside() {
    for (style, first_block) in [("merge", true), ("diff3", true), ("zdiff3", false)] {
        let ada = solo();
        ada.git(&["config", "merge.conflictStyle", style]);
        write(&ada.repo.join("AGENTS.md"), "# Ours\n");
        if first_block {
            ada.promote("base");
        }
        commit_rules(&ada);
        ada.git(&["branch", "other"]);
        for (name, then) in [("one", "other"), ("two", "main")] {
            ada.promote(name);
            commit_rules(&ada);
            ada.git(&["switch", "--quiet", then]);
        }
        assert_eq!(run(ada.command("git").args(["merge", "other"])).status, 1);
        ada.smem(&["render", "--check"]).says("merge conflict").says("which settles it");
        let conflicted = ada.read("AGENTS.md");
        write(&ada.repo.join("AGENTS.md"), conflicted.replacen("=======\n", "=======\nMy words.\n", 1));
        ada.smem(&["render"]).fails("AGENTS.md: line");
        write(&ada.repo.join("AGENTS.md"), conflicted.replacen("Mind two.\n", "Mind two.\nMine.\n", 1));
        ada.smem(&["render"]).fails("\"Mine.\"");
        write(&ada.repo.join("AGENTS.md"), conflicted);
        ada.smem(&["render"]).ok();
        assert_eq!(ada.read("AGENTS.md").trim(), ada.git(&["show", "other:AGENTS.md"]));
    }
}

#[test]
fn no_rule_loses_its_endorsements_in_silence() {
    let [ada, bo, _] = team();
    ada.promote("a");
    ada.smem(&["policy", "set", "endorsements", "1"])
        .ok()
        .says("agents no longer read 1 rule: sp-problem-test-a");
    ada.smem(&["list"]).ok().says("(needs 1 more endorsement)");
    sync_all(&[&ada, &bo]);
    bo.promote("b");
    let before = bo.tip();
    bo.smem(&["endorse", "a", "b", "--push"]).fails("your own");
    assert_eq!(bo.tip(), before);
    bo.smem(&["endorse", "a", "--push"]).ok().says("pushed 2 commits");
    sync_all(&[&ada]);

    let stronger = ada.candidates(&[candidate("a", 30)]);
    ada.smem(&["review", "--auto-approve", "--from", &stronger]).ok().says("1 unchanged");
    ada.smem(&["promote", "test:a", "--from", &stronger, "--proposal", "more"])
        .ok()
        .says("once this is merged");
    ada.smem(&["propose", "more"]).ok().says("No agent gets this version");
    ada.smem(&["signer", "remove", &bo.email]).ok().says("agents no longer read 1 rule: sp-problem-test-a");
    ada.smem(&["status"]).ok().says("2 patterns without enough endorsements");
}

#[test]
fn a_machine_does_not_approve_past_a_comment() {
    let ada = solo();
    ada.smem(&["promote", "a", "--from", &ada.candidates(&[candidate("a", 2)])]).ok();
    ada.smem(&["discuss", "a", "--reason", "Is this so?"]).ok();
    let stronger = ada.candidates(&[candidate("a", 9)]);
    ada.smem(&["review", "--auto-approve", "--from", &stronger]).ok().says("nobody has answered");
    assert_eq!(ada.statuses(), "a=provisional");
}

#[test]
fn proposals_by_policy_go_round_twice_and_can_be_discarded() {
    let [ada, bo, cy] = team();
    ada.smem(&["policy", "set", "require_proposals", "true"]).ok();
    sync_all(&[&ada, &bo]);
    let own = "by-ada-example-com";
    ada.smem(&["propose", "empty", "--push"]).fails("no decisions");
    ada.smem(&["propose"]).ok().says("Policy sends your decisions");
    ada.promote("a");
    ada.smem(&["sync"]).ok().says("is not pushed");
    assert_eq!(ada.json(&[])["next"], format!("git smem propose {own} --push"));
    ada.smem(&["propose", own, "--push"]).ok();
    sync_all(&[&bo]);
    assert_eq!(bo.json(&[])["next"], format!("git smem diff --proposal {own}"));
    bo.smem(&["merge", own, "--push"]).ok().says("pushed 2 commits");
    sync_all(&[&ada, &cy]);
    cy.smem(&["endorse", own]).fails("is merged already");
    cy.smem(&["endorse", "a"]).ok();
    cy.smem(&["endorse", "a", "--push"]).ok().says("Pushed the proposal by-cy-example-com");

    ada.promote("b");
    ada.smem(&["propose", "second", "--push"]).ok().says("holds 1 decision, and is pushed");
    sync_all(&[&bo]);
    ada.decide("promote", "c", &["--proposal", "second"]).ok();
    ada.smem(&["propose", "second", "--push"]).ok();
    bo.smem(&["propose", "second", "--discard"]).fails("nothing was deleted");
    sync_all(&[&bo]);
    let way_back = bo.smem(&["propose", "second", "--discard"]).ok().stdout;
    assert_eq!(bo.git(&["ls-remote", "origin", "smem/proposal/second"]), "");
    bo.smem(&["list", "--proposal", "second"]).fails("there is no proposal");
    bo.shell(way_back.split_once("back: ").unwrap().1).ok();
    bo.smem(&["list", "--proposal", "second"]).ok().says("Trouble with c");
}

#[test]
fn a_side_is_chosen_by_any_short_name() {
    let [ada, bo, _] = team();
    ada.promote("errcheck");
    bo.decide("reject", "errcheck", &[]).ok();
    sync_all(&[&ada]);
    bo.smem(&["sync", "--ours", "errcheck"]).ok();
    assert_eq!(bo.statuses(), "errcheck=rejected");
}

#[test]
fn a_leaver_is_told_how_to_stop_sharing_and_the_team_how_to_tidy() {
    let [ada, bo, _] = team();
    crate::sessions::three(&bo, "glob", &crate::sessions::GLOB);
    bo.smem(&["sync", "--share-evidence", "--yes"]).ok();
    ada.smem(&["signer", "remove", &bo.email]).ok();
    sync_all(&[&ada]);
    ada.smem(&["detect"]).says("`git push origin :refs/smem/evidence/bo-example-com` removes it");
    bo.smem(&["sync"]).fails("--withdraw-evidence");
    bo.smem(&["doctor"]).ok().says("can only read and render");
}

#[test]
fn a_discarded_proposal_stays_away_and_can_come_back_whole() {
    let [ada, bo, _] = team();
    ada.smem(&["propose", "empty"]).ok();
    ada.smem(&["propose", "empty", "--discard"]).ok();
    ada.promote("a");
    ada.smem(&["propose", "p", "--push"]).ok();
    bo.smem(&["endorse", "p", "--push"]).ok();
    assert_eq!(bo.json(&[])["next"], "git smem merge p --push");
    let whole = bo.git(&["rev-parse", "smem/proposal/p"]);
    sync_all(&[&ada]);
    assert_eq!(ada.json(&["propose", "p", "--discard"])["discarded"], whole);
    bo.smem(&["sync"]).ok().says("deleted on the remote").says(&whole[..10]);
    assert_eq!(bo.json(&[])["proposals"], serde_json::json!([]));
}

#[test]
fn a_merge_names_the_rule_that_it_takes_from_agents() {
    let [ada, bo, _] = team();
    ada.smem(&["policy", "set", "endorsements", "1", "budgets.claude", "900"])
        .ok()
        .says("budgets.claude = 900");
    ada.promote("a");
    sync_all(&[&ada, &bo]);
    bo.smem(&["endorse", "a", "--push"]).ok();
    ada.shell("git smem sync; git smem edit a --resolution Anew.; git smem propose p --push").ok();
    bo.smem(&["merge", "p"]).ok().says("agents no longer read 1 rule: sp-problem-test-a");
}

#[test]
fn a_removed_signer_can_drop_their_decisions_and_go_on_reading() {
    let [ada, bo, _] = team();
    bo.promote("a");
    ada.smem(&["signer", "remove", &bo.email]).ok();
    sync_all(&[&ada]);
    let said = bo.smem(&["sync"]).fails("cannot be made again").stderr;
    bo.shell(said.split('`').nth(1).unwrap()).ok();
    sync_all(&[&bo]);
    assert_eq!(bo.tip(), ada.tip());
}
