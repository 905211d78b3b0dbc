//! Pooled evidence, and measuring what a rule did.

use crate::sessions::{Call, GLOB, claude};
use crate::world::{Person, newcomer, solo, team, write};

pub fn session_on(person: &Person, day: &str, calls: &[Call]) {
    let path = claude(person, day, calls);
    write(&path, std::fs::read_to_string(&path).unwrap().replace("2026-03-01T", &format!("{day}T")));
}

pub fn month(person: &Person, month: &str, failing: usize) {
    (0..20).for_each(|day| {
        session_on(person, &format!("{month}-{:02}", day + 1), &GLOB[usize::from(day >= failing)..])
    });
}

#[test]
fn a_rule_is_measured_from_when_agents_got_it() {
    let ada = solo();
    month(&ada, "2026-01", 12);
    ada.shell("git smem review --auto-approve && git smem render").ok();
    ada.smem(&["measure"])
        .ok()
        .says("not enough evidence")
        .says("no session since ran such a command")
        .says("not an experiment");
    let date = "2026-02-01T00:00:00Z";
    ada.with_env("GIT_COMMITTER_DATE", date).with_env("GIT_AUTHOR_DATE", date).commit_all("Rules");
    month(&ada, "2026-02", 1);
    insta::assert_snapshot!(ada.smem(&["measure"]).ok().stdout);

    month(&ada, "2026-02", 20);
    assert_eq!(ada.json(&["measure"])["patterns"][0]["verdict"], "worse");
    ada.smem(&[]).ok().says("retire");
}

#[test]
fn a_replay_needs_no_catalog() {
    let ada = newcomer();
    month(&ada, "2026-01", 8);
    ada.smem(&["measure", "--replay"]).ok().says("5 of 8").says("2026-01-03").says("upper bound");
}

#[test]
fn a_mistake_that_each_made_once_surfaces_in_the_pool() {
    let people = team();
    let [ada, bo, cy] = &people;
    let private = ("./deploy /srv/acme", 1, "fatal: tenant acme is locked");
    let frequency = |person: &Person| person.json(&["detect"])["candidates"][0]["frequency"].as_u64();
    for (number, person) in people.iter().enumerate() {
        session_on(person, &format!("2026-01-0{}", number + 1), &[GLOB[0], GLOB[1], private]);
    }
    // One session is on two machines.
    session_on(cy, "2026-01-02", &[GLOB[0], GLOB[1], private]);
    let remote_refs = || ada.git(&["ls-remote", "origin", "refs/smem/*"]).lines().count();
    ada.smem(&["sync"]).ok();
    let shown = ada.smem(&["sync", "--share-evidence"]).ok().says("nothing was published").stderr;
    assert_eq!((remote_refs(), frequency(ada)), (0, None));
    people.iter().for_each(|person| drop(person.smem(&["sync", "--share-evidence", "--yes"]).ok()));
    ada.smem(&["sync"]).ok();
    let (name, theirs) = ("refs/smem/evidence/ada-example-com", "refs/smem/evidence/cy-example-com");
    let sent = ada.git(&["show", &format!("{name}:counts.json")]);
    assert!(shown.contains(&sent), "{shown}");
    assert!(["acme", "deploy", "*.md", "Mend", "app"].iter().all(|word| !sent.contains(word)), "{sent}");
    assert_eq!(frequency(ada), Some(3));
    ada.smem(&["detect"]).ok().says("teammates have shared 2 times in 2 sessions");

    let other = ada.at(ada.home.join("other"));
    other.start_repository(&[]);
    other.git(&["config", "smem.poolRepos", "../app, ../app"]);
    assert_eq!(frequency(&other), Some(3));

    // Counts under another's name do not count.
    ada.git(&["update-ref", theirs, name]);
    ada.smem(&["detect"]).ok().says("does not count");
    assert_eq!(frequency(ada), Some(2));
    for person in [bo, cy] {
        person.smem(&["sync", "--withdraw-evidence"]).ok();
        person.smem(&["sync"]).ok();
    }
    ada.smem(&["sync"]).ok();
    assert_eq!((remote_refs(), frequency(ada)), (1, None));
}

#[test]
fn a_rule_is_not_offered_again_under_the_key_of_teammates_counts() {
    let [ada, bo, _] = team();
    month(&bo, "2026-01", 4);
    let mut learned = bo.json(&["detect"])["candidates"][0].take();
    learned["key"] = "problem:lesson:quote-globs".into();
    bo.smem(&["promote", "problem:lesson", "--from", &bo.candidates(&[learned])]).ok();
    bo.smem(&["sync", "--share-evidence", "--yes"]).ok();
    session_on(&ada, "2026-02-01", &GLOB[1..]);
    ada.smem(&["sync"]).ok();
    let listed = ada.json(&["detect"])["candidates"][0].take();
    assert_eq!(
        (&listed["pooled"]["sessions"], &listed["catalog"]["status"]),
        (&4.into(), &"approved".into())
    );
    let tip = ada.tip();
    ada.smem(&["review", "--auto-approve"]).ok();
    assert_eq!(ada.tip(), tip);
}

#[test]
fn since_counts_only_later_acts_and_leaves_the_last_report_alone() {
    let ada = solo();
    ada.smem(&["add", "Use pnpm", "--never", "npm", "--instead", "pnpm"]).ok();
    crate::team_results::slip(&ada, 1);
    month(&ada, "2026-01", 0);
    ada.smem(&["measure"]).ok().says("1 mistake prevented").says("nothing to compare");
    let kept = ada.read(".git/smem/measure.json");
    ada.smem(&["measure", "--since", "1h"]).ok().says(": 1 mistake prevented");
    ada.smem(&["measure", "--since", "2999-01-01"]).ok().says("Since 2999-01-01: 0 mistakes prevented");
    assert_eq!(ada.read(".git/smem/measure.json"), kept);
}
