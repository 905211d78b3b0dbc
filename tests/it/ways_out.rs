//! Getting going again after something has gone wrong with the shared branch.

use crate::team::sync_all;
use crate::world::{CATALOG, World, team, write};

/// Makes the remote refuse every push to the catalog branch.
#[cfg(unix)]
fn protect(admin: &crate::world::Person) {
    admin.program("protect", "if grep -q 'refs/heads/smem/catalog$'; then echo protected >&2; exit 1; fi");
    admin.shell("cp ~/bin/protect ../../remote.git/hooks/pre-receive").ok();
}

#[cfg(unix)]
fn unprotect(admin: &crate::world::Person) {
    admin.shell("rm ../../remote.git/hooks/pre-receive").ok();
}

#[cfg(unix)]
#[test]
fn a_protected_branch_turns_the_push_into_a_proposal() {
    let [ada, bo, _] = team();
    protect(&ada);
    let published = bo.tip();
    bo.promote("a");
    bo.smem(&["sync"]).ok().says("pushed as the proposal by-bo-example-com");
    bo.promote("b");
    bo.smem(&["sync"]).ok();
    assert_eq!(bo.tip(), published);
    unprotect(&ada);
    ada.smem(&["merge", "by-bo-example-com", "--push"]).ok();
    sync_all(&[&ada, &bo]);
    assert_eq!(bo.statuses(), "a=approved b=approved");
}

#[test]
fn a_squash_stops_sync_but_not_delivery_and_an_admin_can_repair_it() {
    let [ada, bo, cy] = team();
    ada.promote("a");
    sync_all(&[&ada, &bo, &cy]);
    let verified = ada.tip();
    bo.promote("b");
    bo.smem(&["propose", "b"]).ok();
    let eve = ada.world.person("eve");
    let signers = bo.file_at(CATALOG, "allowed_signers")
        + &format!("ada@example.com {}", std::fs::read_to_string(eve.public_key("key")).unwrap());
    let squash = bo.commit_tree(
        &bo.tree_with("smem/proposal/b", "allowed_signers", &signers),
        &[CATALOG],
        "Add b (#1)",
        false,
    );
    bo.force_push(&squash);

    cy.smem(&["sync"]).fails("it is not signed");
    assert_eq!(cy.tip(), verified);
    eve.clone_remote(&[]);
    cy.set_catalog(&squash);
    for reader in [&cy, &eve] {
        reader.smem(&["render"]).ok().says("using the last verified commit").says("1 rule");
    }
    bo.smem(&["repair"]).fails("only an admin");
    ada.promote("c");
    ada.smem(&["repair", "--dry-run"]).ok().says("Undoes    allowed_signers");
    ada.smem(&["repair", "--reason", "squashed by mistake"]).ok().says("Add b (#1)");
    ada.smem(&["repair"]).ok().says("nothing to repair");
    sync_all(&[&ada, &bo, &cy]);
    assert_eq!(cy.statuses(), "a=approved b=approved c=approved");
    assert_eq!(cy.json(&["signer", "list"])["signers"].as_array().unwrap().len(), 3);
    cy.smem(&["verify"]).ok().says(&format!("accepted, not proven: {squash}"));
    cy.smem(&["log"]).ok().says("(accepted, not proven)");
    bo.smem(&["propose"]).ok().says("No proposal is open");
}

#[test]
fn a_repair_keeps_a_squashed_removal_for_good() {
    let [ada, bo, _] = team();
    let removal = ada.aside(|| drop(ada.smem(&["signer", "remove", &bo.email]).ok()));
    ada.force_push(&ada.remake(&removal, false));
    ada.smem(&["repair"]).ok();
    ada.smem(&["signer", "add", &bo.email, &bo.public_key("key")]).fails("removed key");
}

#[test]
fn a_forced_rollback_is_refused_until_it_is_restored_or_accepted() {
    let [ada, bo, cy] = team();
    let old = ada.tip();
    ada.promote("a");
    sync_all(&[&ada, &bo, &cy]);
    let new = ada.tip();
    ada.force_push(&old);
    bo.smem(&["sync"]).fails("already published");
    assert_eq!(bo.tip(), new);
    bo.refuses("origin/smem/catalog", &old, "rollback");
    cy.git(&["fetch", "--quiet", "origin", "+smem/catalog:smem/catalog"]);
    cy.refuses(CATALOG, &old, "rollback");
    cy.smem(&["render"]).ok().says("last verified").says("1 rule");

    bo.promote("b");
    bo.smem(&["sync", "--repin", bo.json(&["verify"])["root"].as_str().unwrap()]).ok();
    assert_eq!(bo.statuses(), "b=approved");
}

#[test]
fn two_people_who_both_ran_init_end_on_one_root() {
    let world = World::new();
    let (ada, bo) = (world.person("ada"), world.person("bo"));
    ada.start_repository(&[]);
    ada.publish(&[]);
    bo.clone_remote(&[]);
    let root = ada.json(&["init"])["root"].as_str().unwrap().to_owned();
    bo.smem(&["init"]).ok();
    ada.promote("a");
    bo.promote("b");
    ada.smem(&["sync"]).ok();
    bo.smem(&["sync"]).fails("--repin");
    bo.smem(&["sync", "--repin", &bo.tip()]).fails("does not have the root");
    bo.smem(&["sync", "--repin", &root]).fails("is not a signer");
    assert_eq!(bo.statuses(), "b=approved");
    ada.smem(&["signer", "add", &bo.email, &bo.public_key("key")]).ok();
    ada.smem(&["sync"]).ok();
    bo.smem(&["sync", "--repin", &root]).ok();
    sync_all(&[&ada, &bo]);
    assert_eq!(ada.statuses(), "a=approved b=approved");
}

#[test]
fn a_secret_is_rebuilt_away_and_teammates_repin_by_hand() {
    let [ada, bo, _] = team();
    ada.decide("promote", "a", &["--resolution", "Log in with swordfish.", "--reason", "it is swordfish"])
        .ok();
    sync_all(&[&ada, &bo]);
    bo.promote("b");
    write(&ada.home.join("secrets"), "swordfish\r\n");
    bo.smem(&["repair", "--rebuild"]).fails("only an admin");
    let root = ada.json(&["repair", "--rebuild", "--without", "../secrets", "--push"])["root"]
        .as_str()
        .unwrap()
        .to_owned();
    bo.smem(&["sync"]).fails("the pinned root is");
    bo.smem(&["sync", "--repin", &root]).ok();
    sync_all(&[&ada, &bo]);
    assert_eq!(bo.statuses(), "a=approved b=approved");
    let history = bo.git(&["log", "--patch", CATALOG]);
    assert!(
        !history.contains("swordfish")
            && history.contains("Log in with [REDACTED].")
            && history.contains("add bo@example.com as reviewer")
    );
}

#[test]
fn a_repair_brings_back_what_a_bad_merge_dropped() {
    let [ada, bo, _] = team();
    ada.promote("a");
    sync_all(&[&ada, &bo]);
    ada.smem(&["retire", "a"]).ok();
    ada.promote("c");
    ada.smem(&["sync"]).ok();
    bo.promote("b");
    bo.git(&["fetch", "--quiet"]);
    bo.force_push(&bo.commit_tree(
        &bo.tree_of(CATALOG),
        &[CATALOG, "origin/smem/catalog"],
        "Merge -s ours",
        false,
    ));
    ada.smem(&["repair"]).ok().says("Undoes    catalog/sp-problem-test-a");
    sync_all(&[&ada, &bo]);
    assert_eq!(bo.statuses(), "a=retired b=approved c=approved");
}

#[test]
fn a_merge_that_restores_an_old_tree_delivers_nothing_old_and_can_be_repaired() {
    let [ada, bo, _] = team();
    ada.promote("a");
    let old = ada.tip();
    ada.smem(&["retire", "a"]).ok();
    ada.smem(&["signer", "remove", &bo.email]).ok();
    let deep = ada.tree_with(&old, &("d/".repeat(20) + "file"), "x");
    ada.force_push(&ada.commit_tree(&deep, &[&old, CATALOG], "Merge", false));
    let fresh = ada.at(ada.home.join("fresh"));
    fresh.clone_remote(&[]);
    fresh.smem(&["render"]).ok().says("No pattern is ready");
    ada.smem(&["repair"]).ok();
    sync_all(&[&ada, &fresh]);
    assert_eq!(fresh.statuses(), "a=retired");
}

#[cfg(unix)]
#[test]
fn a_repair_reaches_a_protected_branch_as_a_proposal() {
    let [ada, bo, _] = team();
    bo.promote("a");
    bo.force_push(&bo.remake(CATALOG, false));
    ada.decide("reject", "a", &[]).ok();
    protect(&ada);
    ada.smem(&["repair"]).fails("both sides decided");
    ada.smem(&["repair", "--theirs"]).ok();
    ada.smem(&["sync"]).ok().says("pushed as the proposal");
    unprotect(&ada);
    ada.force_push(&ada.forge_merge("origin/smem/catalog", "smem/proposal/by-ada-example-com"));
    sync_all(&[&ada, &bo]);
    assert_eq!(ada.statuses(), "a=approved");
}

#[test]
fn a_rebuild_loses_neither_published_decisions_nor_open_proposals() {
    let [ada, bo, _] = team();
    bo.promote("a");
    bo.smem(&["sync"]).ok();
    bo.promote("b");
    bo.smem(&["propose", "b", "--push"]).ok();
    ada.smem(&["repair", "--rebuild"]).fails("would lose");
    ada.smem(&["sync"]).ok();
    let root = ada.json(&["repair", "--rebuild", "--push"])["root"].as_str().unwrap().to_owned();
    bo.smem(&["sync", "--repin", &root]).ok();
    bo.smem(&["propose", "b", "--push"]).ok();
    ada.smem(&["merge", "b"]).ok();
    assert_eq!(ada.statuses(), "a=approved b=approved");
}

#[cfg(unix)]
#[test]
fn a_refused_merge_leaves_the_proposal_as_it_was() {
    let [ada, bo, _] = team();
    protect(&ada);
    bo.promote("a");
    bo.smem(&["propose", "x", "--push"]).ok();
    ada.smem(&["sync"]).ok().says("the proposal x waits for review");
    let before = ada.tip();
    ada.smem(&["merge", "x", "--push"]).ok().says("x stays open");
    ada.smem(&["sync"]).ok();
    assert_eq!(
        (ada.tip(), ada.git(&["ls-remote", "origin", "smem/proposal/*"]).lines().count()),
        (before, 1)
    );
    bo.smem(&["status"]).ok().says("your proposal x waits");
    unprotect(&ada);
    ada.promote("b");
    ada.smem(&["sync"]).ok();
    bo.smem(&["sync"]).ok().says("your proposal x is behind");
}

#[cfg(unix)]
#[test]
fn everybody_is_told_of_a_removal_that_waits_in_a_proposal() {
    let [ada, bo, cy] = team();
    protect(&ada);
    ada.smem(&["signer", "remove", &bo.email]).ok();
    for person in [&ada, &cy] {
        person.smem(&["sync"]).ok().says("bo@example.com, which still counts");
        person.smem(&["status"]).ok().says("which still counts");
    }
}

#[test]
fn status_and_doctor_name_a_broken_remote() {
    let [ada, bo, _] = team();
    bo.force_push(&bo.commit_tree(&bo.tree_of(CATALOG), &[CATALOG], "Edited on the forge", false));
    for (person, next) in [(&ada, "git smem repair --dry-run"), (&bo, "git smem verify origin/smem/catalog")]
    {
        person.smem(&["sync"]).fails("not signed");
        assert_eq!(person.json(&["status"])["next"], next);
        person.smem(&["doctor"]).says("the remote's catalog");
    }
}

#[test]
fn a_shallow_clone_fetches_the_catalog_that_it_was_made_without() {
    let [_, bo, _] = team();
    for command in ["verify", "status", "list"] {
        let clone = bo.at(bo.home.join(command));
        clone.clone_remote(&["--depth=1"]);
        assert!(!clone.smem(&[command]).ok().stdout.contains("no pattern catalog"));
    }
}
