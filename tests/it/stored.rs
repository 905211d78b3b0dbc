//! What earlier releases stored must open, whole. An archive in `tests/stored/` is a made-up user's
//! repository and private folder, without the transcripts. Never change one; add another.

use crate::hubs::Hub;
use crate::world::{World, run};

#[test]
fn all_that_the_first_formats_hold_opens() {
    let ada = World::new().person("ada");
    let archive = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stored/v1.tar.gz");
    run(ada.command("tar").args(["--no-same-owner", "-xzf", archive, "-C", ".."])).ok();

    ada.smem(&["verify"]).ok();
    assert_eq!(ada.statuses(), "old=retired use-pnpm=approved zsh-unquoted-glob=approved");
    assert_eq!(ada.pattern("use-pnpm")["match"]["before"], "^npm install");
    ada.smem(&["render", "--check"]).ok();
    ada.smem(&["plan", "show", "APP-WP-0001-T01"]).ok().says("Queue writes");

    assert_eq!(ada.json(&["recall"])["consolidation"]["staleCheckpoints"], 0);
    ada.smem(&["recall"]).ok().says("Use SQLite for the queue");
    ada.smem(&["recall", "store"]).ok().says("Chose a store");
    ada.smem(&["brief"]).ok().says("Lose no write.");
    ada.smem(&["graph", "load", "Queue"]).ok().says("Holds writes");
    ada.smem(&["session", "show", "s0"]).ok().says("Quoted the glob");
    ada.smem(&["recall", "unquoted"]).ok().says("debugging.md");

    let hub = Hub::for_team(&ada);
    assert_eq!(hub.list("/tasks/", &["title"]), "Queue writes");
    assert_eq!(hub.get("/decisions/").as_array().unwrap().len(), 4);

    // The same three sessions are in the pooled counts and in the store.
    let frequency = |person: &crate::world::Person| {
        person.json(&["detect", "--all-projects"])["candidates"][0]["frequency"].take()
    };
    assert_eq!(frequency(&ada.with_env("SMEM_HOME", ada.home.join("empty").display())), 3);
    ada.git(&["update-ref", "-d", "refs/smem/evidence/ada-example-com"]);
    assert_eq!(frequency(&ada), 3);
}
