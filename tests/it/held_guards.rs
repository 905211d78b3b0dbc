//! Where endorsements are required, one reviewer cannot take a guard from the team.

use crate::guards::{before, is_denied};
use crate::world::{Person, solo, team};

const KEY: &str = "manual:no-wipe";
const ADD: [&str; 5] = ["add", "No wipe", "--never", "dbtool wipe", "--firm"];

fn is_guarded(person: &Person) -> bool {
    is_denied(&before(person, "s", "dbtool wipe"))
}

fn with_own_guard() -> [Person; 3] {
    let [ada, bo, cy] = team();
    ada.smem(&ADD).ok();
    ada.shell("git smem policy set endorsements 1 && git smem sync").ok();
    bo.shell("git smem sync && git smem endorse no-wipe --push").ok();
    [ada, bo, cy]
}

fn include(admin: &Person, org: &Person) {
    let root = org.json(&["verify"])["root"].take();
    admin
        .smem(&["policy", "include", "org", org.repo.to_str().unwrap(), "--root", root.as_str().unwrap()])
        .ok();
    admin.smem(&["policy", "set", "include.org.guards", "true"]).ok();
}

/// The team, and the person whose catalog it includes.
fn with_included_guard() -> ([Person; 3], Person) {
    let (org, [ada, bo, cy]) = (solo(), team());
    org.smem(&ADD).ok();
    include(&ada, &org);
    ada.shell("git smem policy set endorsements 1 && git smem sync").ok();
    bo.smem(&["sync"]).ok();
    ([ada, bo, cy], org)
}

#[test]
fn an_own_guard_outlasts_every_decision_until_one_is_endorsed() {
    let [ada, bo, _] = with_own_guard();
    for decision in [
        &["bump", KEY, "patch"][..],
        &["edit", KEY, "--never", "dbtool wipe --all"],
        &["edit", KEY, "--agent", "gemini"],
        &["edit", KEY, "--no-guard"],
        &["retire", KEY],
        &["discuss", KEY],
        &["reject", KEY],
    ] {
        bo.smem(decision).ok().says("1.0.0 still acts").says("git smem endorse");
        assert!(is_guarded(&bo), "{decision:?}");
    }
    bo.smem(&["endorse", KEY]).fails("your own");
    bo.smem(&["sync"]).ok();
    for command in [&["sync"][..], &["status"], &["list"], &["show", KEY], &["guard", "list"]] {
        ada.smem(command).ok().says("still acts");
    }
    assert_eq!(ada.json(&["guard", "test", "dbtool wipe"])["action"], "stop");
    ada.smem(&["endorse", KEY]).ok().says("loses its guard");
    ada.smem(&["verify"]).ok();
    assert!(!is_guarded(&ada));

    // A later decision does not bring the guard back.
    ada.smem(&["sync"]).ok();
    bo.shell("git smem sync && git smem discuss no-wipe").ok();
    assert!(!is_guarded(&bo));
}

#[test]
fn an_included_guard_outlasts_a_local_pattern_until_that_is_endorsed() {
    let ([ada, bo, cy], _org) = with_included_guard();
    for decision in [&["discuss", KEY][..], &["reject", KEY], &["promote", KEY], &["retire", KEY]] {
        bo.smem(decision).ok().says("still acts");
        assert!(is_guarded(&bo), "{decision:?}");
    }
    bo.smem(&["propose", "drop-it", "--push"]).ok().says("still acts");
    cy.shell("git smem sync && git smem endorse drop-it --push && git smem merge drop-it --push").ok();
    assert!(!is_guarded(&cy));
    ada.smem(&["sync"]).ok();
    ada.smem(&["signer", "remove", &cy.email]).ok();
    assert!(!is_guarded(&ada), "the endorser's leaving brings no guard back");
}

#[test]
fn an_alias_takes_no_included_guard_away() {
    let ([ada, bo, _], _org) = with_included_guard();
    ada.shell("git smem add Other --resolution 'Mind the other.' && git smem sync").ok();
    bo.shell("git smem sync && git smem endorse manual:other").ok();
    bo.smem(&["promote", KEY, "--into", "manual:other"]).ok().says("still acts");
    assert!(is_guarded(&bo));
}

#[test]
fn a_guard_that_is_held_in_an_included_catalog_is_held_here() {
    let [ada, bo, _] = with_own_guard();
    bo.smem(&["retire", KEY]).ok();
    let user = solo();
    include(&user, &bo);
    assert!(is_guarded(&user));
    user.smem(&["guard", "list"]).ok().says("in the included catalog org");

    bo.smem(&["sync"]).ok();
    ada.smem(&["sync"]).ok();
    ada.smem(&["repair", "--rebuild"]).ok().says("the unendorsed decision of bo@");
    assert!(is_guarded(&ada), "a rebuild keeps it too");
}

#[test]
fn a_rejection_needs_no_endorsement_only_if_it_was_in_before_the_policy_asked() {
    for is_in_time in [true, false] {
        let (org, [ada, bo, _]) = (solo(), team());
        org.smem(&ADD).ok();
        include(&ada, &org);
        ada.smem(&["sync"]).ok();
        bo.shell("git smem sync && git smem reject manual:no-wipe && git smem propose early --push").ok();
        let [merge, ask] = ["git smem merge early", "git smem policy set endorsements 1"];
        let steps = if is_in_time { [merge, ask] } else { [ask, merge] };
        ada.shell(&steps.join(" && ")).ok();
        assert_eq!(is_guarded(&ada), !is_in_time);
    }
}
