//! The whole flow in every kind of repository.

use crate::team::sync_all;
use crate::world::{CATALOG, Person, solo, team, team_with};

fn whole_flow([ada, bo, cy]: [Person; 3]) {
    ada.promote("a");
    ada.smem(&["bump", "a", "minor"]).ok();
    ada.smem(&["sync"]).ok();
    bo.promote("b");
    bo.smem(&["propose", "b", "--push"]).ok();
    cy.decide("reject", "c", &[]).ok();
    cy.smem(&["endorse", "b"]).ok();
    cy.smem(&["merge", "b", "--push"]).ok();
    sync_all(&[&ada, &bo, &cy]);
    assert_eq!(bo.statuses(), "a=approved b=approved c=rejected");
    assert_eq!(bo.pattern("a@1.0.0")["version"], "1.0.0");
    bo.smem(&["render"]).ok().says("2 rules");
    bo.git(&["verify-commit", CATALOG]);
    ada.git(&["fsck", "--strict"]);
}

#[test]
fn reftable() {
    // Older git cannot make such a repository, so its users cannot have one.
    if solo().shell("git init --quiet --ref-format=reftable ../probe").status == 0 {
        whole_flow(team_with(&["--ref-format=reftable"], &["--ref-format=reftable"]));
    }
}

#[test]
fn sha256() {
    whole_flow(team_with(&["--object-format=sha256"], &[]));
}

#[test]
fn shallow_clones() {
    whole_flow(team_with(&[], &["--depth=1"]));
    whole_flow(team_with(&[], &["--depth=1", "--no-single-branch"]));
}

#[test]
fn blobless_clones() {
    whole_flow(team_with(&[], &["--filter=blob:none"]));
}

#[test]
fn linked_worktrees() {
    whole_flow(team().map(|person| {
        person.git(&["worktree", "add", "--quiet", "../linked"]);
        person.at(person.home.join("linked"))
    }));
}

#[test]
fn an_incomplete_clone_can_be_read_before_init() {
    let [ada, ..] = team();
    ada.promote("a");
    ada.smem(&["sync"]).ok();
    for (name, flags) in
        [("shallow", &["--depth=1", "--no-single-branch"][..]), ("blobless", &["--filter=blob:none"])]
    {
        let reader = ada.at(ada.home.join(name));
        reader.clone_remote(flags);
        assert_eq!(reader.statuses(), "a=approved");
    }
}

#[test]
fn a_checked_out_catalog_is_never_moved() {
    let [ada, bo, _] = team();
    bo.promote("b");
    bo.smem(&["sync"]).ok();
    ada.git(&["worktree", "add", "--quiet", "../browse", CATALOG]);
    let tip = ada.tip();
    ada.decide("promote", "a", &[]).fails("is checked out in");
    ada.smem(&["sync"]).fails("is checked out in");
    assert_eq!(
        (ada.tip(), ada.at(ada.home.join("browse")).git(&["status", "--short"])),
        (tip, String::new())
    );
}

#[test]
fn a_branch_named_smem_is_explained() {
    let ada = crate::world::newcomer();
    ada.git(&["branch", "smem"]);
    ada.smem(&["init"]).fails("because refs/heads/smem exists");
}

#[test]
fn reading_works_where_state_cannot_be_written() {
    let ada = solo();
    ada.promote("a");
    // Root ignores permissions, so the folder is made unusable in another way.
    ada.shell("cd .git/smem; rm lock verified; mkdir lock verified").ok();
    for command in ["list", "log", "verify", "render"] {
        ada.smem(&[command]).ok();
    }
    ada.decide("promote", "b", &[]).fails("cannot write to");
}

#[test]
fn a_ceiling_that_is_not_above_the_repository_is_ignored() {
    let ada = crate::world::solo();
    ada.with_env("GIT_CEILING_DIRECTORIES", ada.world.person("bo").home.display()).smem(&["verify"]).ok();
}
