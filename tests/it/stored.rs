//! What earlier releases stored must open, whole. An archive in `tests/stored/` is a made-up user's
//! repository and private folder, without the transcripts. Never change one; add another.

use crate::hubs::Hub;
use crate::world::{Person, World, run, write};

fn unpack(name: &str) -> Person {
    let ada = World::new().person("ada");
    let archive = format!("{}/tests/stored/{name}.tar.gz", env!("CARGO_MANIFEST_DIR"));
    run(ada.command("tar").args(["--no-same-owner", "-xzf", &archive, "-C", ".."])).ok();
    ada
}

#[test]
fn all_that_the_first_formats_hold_opens() {
    let ada = unpack("v1");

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
    assert_eq!(hub.list("/decisions/", &["verification"]), ["reported"; 4].join(", "));

    // The same three sessions are in the pooled counts and in the store.
    let frequency =
        |person: &Person| person.json(&["detect", "--all-projects"])["candidates"][0]["frequency"].take();
    assert_eq!(frequency(&ada.with_env("SMEM_HOME", ada.home.join("empty").display())), 3);
    ada.git(&["update-ref", "-d", "refs/smem/evidence/ada-example-com"]);
    assert_eq!(frequency(&ada), 3);

    // The store takes prose from now on.
    crate::history::history(&ada);
    ada.smem(&["capture"]).ok();
    ada.smem(&["recall", crate::history::QUESTION]).ok().says("rounded twice");
}

#[test]
fn work_that_was_under_way_in_the_first_formats_goes_on() {
    let ada = unpack("v1-under-way");
    assert_eq!(ada.json(&["status"])["open_proposal"], "later");
    ada.smem(&["list", "--proposal", "later"]).ok().says("Later (needs 1 more endorsement)");
    ada.smem(&["show", "use-pnpm"]).ok().says("Also in CI?");
    ada.smem(&["render"]).ok().says("Agents get 1 rule");
    ada.smem(&["suggest"]).ok().says("Run make fixtures.");
    assert_eq!(crate::hubs::Hub::start(&ada, &[]).get("/patterns/")[0]["effect"]["name"], "Use pnpm");

    // A draft of a session's close, and the journal of a change to the graph that was killed.
    ada.smem(&["graph", "end", "--session-id", "dev_1798222123753_3b72660cfc", "--stage", "assembly"])
        .ok()
        .says("Half closed");
    ada.smem(&["plan", "list", "--tasks"]).ok().says("Cut off");
    ada.smem(&["graph", "load", "Queue"]).ok();

    crate::sessions::claude(&ada, "forgotten", &crate::sessions::GLOB);
    let listed = ada.smem(&["session", "list"]).ok().says("kept").stdout;
    assert!(!listed.contains("forgotten"), "{listed}");

    // A receipt is named after the path of its file, which differs here.
    let settings = ada.home.join(".gemini").join("settings.json");
    let name = &smem_base::text::sha256_hex(settings.to_str().unwrap())[..16];
    write(&ada.home.join(format!("smem/installed/{name}.json")), ada.read("../receipt.json"));
    ada.smem(&["uninstall", "--agent", "gemini"]).ok();
    assert_eq!(ada.read("../.gemini/settings.json"), r#"{ "theme":"dark" }"#);
}

#[test]
fn proofs_included_catalogs_prose_and_a_hubs_tokens_open() {
    let ada = unpack("v2");
    ada.smem(&["verify"]).ok();
    ada.smem(&["log"]).ok().says("carried by");
    ada.smem(&["list"]).ok().says("Use pnpm (from org)").says("Keep logs short");
    ada.smem(&["render", "--check"]).ok();
    ada.smem(&["guard", "test", "npm install"]).ok().says("stopped");
    ada.smem(&["recall", "why is the total off?", "--workspace", "all"]).ok().says("rounded twice");
    ada.smem(&["hub", "token", "list"]).ok().says("guest");
    assert_eq!(Hub::for_team(&ada).list("/progress/", &["summary"]), "Closed a session");
}

#[test]
fn a_hubs_repository_that_was_named_by_its_address_opens() {
    let ada = unpack("hub-v3");
    ada.smem(&["hub", "token", "list"]).ok().says("labs-shop");
    let found = Hub::for_team(&ada).get("/repos/by-remote?url=https://forge.example/labs/shop");
    assert_eq!(found["id"], "labs-shop");
}

#[test]
fn claims_and_what_was_forgotten_or_withheld_outlast_a_move_of_the_store() {
    let ada = unpack("v3");
    for id in ["forgotten", "withheld"] {
        crate::sessions::talk(&ada, id, 1, &[("agent", "The totals must stay out.")]);
    }
    ada.smem(&["capture"]).ok();
    let recalled = ada.smem(&["recall", "totals"]).ok().says("rounded twice").says("from the ledger").stdout;
    assert!(!recalled.contains("stay out"), "{recalled}");
}

#[test]
fn a_teams_results_and_another_machines_export_open() {
    let ada = unpack("v4");
    let hub = Hub::for_team(&ada);
    let results = || {
        let totals = hub.get("/state/summary")["totals"].take();
        [totals["prevented"].clone(), hub.get("/patterns/?q=glob")[0]["effect"]["before"]["failures"].take()]
    };
    // What another clone sends makes the hub read the stored results again.
    hub.send("POST", "/repos/app/results", serde_json::json!({ "clone": "new", "results": {} })).json();
    assert_eq!(results(), [4, 3]);

    ada.smem(&["store", "merge", "../smem.tar.zst"]).ok().says("3 new");
    ada.smem(&["list", "--personal"]).ok().says("Be brief");
    ada.smem(&["recall", "quoted", "--workspace", "all"]).ok().says("The glob is quoted now.");
}
