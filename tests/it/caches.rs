//! The search index and the read model hold what the verified catalog gives, and mend themselves. The listing that
//! `detect` keeps changes no output.

use std::path::PathBuf;

use serde_json::json;

use crate::hubs::Hub;
use crate::learn::{SAYINGS, dossier, preference, told_again};
use crate::sessions::{GLOB, claude, three};
use crate::world::{CATALOG, Person, newcomer, solo, team, write};

/// The rules that a search finds, and how many the read model counts.
fn served(person: &Person) -> (String, u64) {
    let mut found = person.json(&["recall", "mind"])["matches"].take();
    let mut rules: Vec<_> =
        found.as_array_mut().unwrap().iter().map(|hit| hit["text"].as_str().unwrap()).collect();
    rules.sort_unstable();
    (rules.join(" "), person.json(&["plan", "summary"])["patterns"]["approved"].as_u64().unwrap_or(0))
}

fn search_index(person: &Person) -> PathBuf {
    let files = std::fs::read_dir(person.home.join("smem/search")).unwrap();
    files
        .map(|entry| entry.unwrap().path())
        .find(|path| {
            path.to_string_lossy().contains("notes-") && path.extension().is_some_and(|end| end == "db")
        })
        .unwrap()
}

#[test]
fn both_follow_a_remote_of_any_name_and_take_nothing_unsigned() {
    let [ada, ..] = team();
    ["a", "b"].into_iter().for_each(|name| ada.promote(name));
    ada.smem(&["sync"]).ok();
    let dee = ada.world.person("dee");
    // Accepted elsewhere, so that this clone has no branch of its own.
    dee.at(dee.home.join("first"))
        .shell(&format!("git clone -q '{}' . && git smem init", ada.world.remote()))
        .ok();
    dee.clone_remote(&["--origin", "upstream"]);
    assert_eq!(served(&dee), ("Mind a. Mind b.".to_owned(), 2));
    ada.smem(&["retire", "problem:test:a", "--reason", "Done"]).ok();
    ada.smem(&["sync"]).ok();
    ada.force_push(&ada.remake(&ada.aside(|| ada.promote("c")), false));
    dee.git(&["fetch", "--quiet"]);
    let (rules, count) = served(&dee);
    assert!(!rules.contains("Mind c."), "{rules}");
    let listed = dee.statuses().matches("approved").count();
    assert_eq!((rules.matches("Mind").count(), count), (listed, listed as u64));
    ada.force_push(&ada.tip());
    dee.git(&["fetch", "--quiet"]);
    assert_eq!(served(&dee), ("Mind b.".to_owned(), 1));
}

#[test]
fn both_let_go_of_a_catalog_that_cannot_be_verified_any_more() {
    let ada = solo();
    ada.promote("a");
    let (hub, sound) = (Hub::start(&ada, &[]), ada.tip());
    let hub_lists = |wanted: usize| {
        let mut tries = (0..600).inspect(|_| std::thread::sleep(std::time::Duration::from_millis(100)));
        assert!(tries.any(|_| hub.get("/patterns/").as_array().unwrap().len() == wanted), "{wanted:?}");
    };
    assert_eq!(served(&ada), ("Mind a.".to_owned(), 1));
    hub_lists(1);
    // Another root, and no earlier tip to fall back on.
    ada.set_catalog(&ada.commit_tree(&ada.tree_of(CATALOG), &[], "Start", false));
    std::fs::remove_file(ada.repo.join(".git/smem/verified")).unwrap();
    assert_eq!(served(&ada), (String::new(), 0));
    hub_lists(0);
    ada.set_catalog(&sound);
    assert_eq!(served(&ada), ("Mind a.".to_owned(), 1));
    hub_lists(1);
}

#[test]
fn both_are_rebuilt_whichever_page_is_lost() {
    let ada = solo();
    ada.promote("a");
    ada.commit_plan(1, &["todo"]);
    ada.smem(&["checkpoint", "Kept"]).ok();
    let answers =
        || (served(&ada), ada.json(&["consolidate"])["batch"].take(), ada.json(&["plan", "show", "T1"]));
    let sound = answers();
    let files = [search_index(&ada), ada.repo.join(".git/smem/hub.db")]
        .map(|path| (std::fs::read(&path).unwrap(), path));
    for page in 0..files.iter().map(|(bytes, _)| bytes.len() / 4096).max().unwrap() {
        for is_cut in [false, true].into_iter().filter(|is_cut| !is_cut || page % 8 == 0) {
            for (bytes, path) in &files {
                let mut bytes = bytes.clone();
                bytes.iter_mut().skip(page * 4096).take(4096).for_each(|byte| *byte = 0);
                bytes.truncate(if is_cut { page * 4096 } else { usize::MAX });
                std::fs::write(path, bytes).unwrap();
            }
            assert_eq!(answers(), sound, "page {page}, cut: {is_cut}");
        }
    }

    // Damage that SQLite cannot see changes no rule.
    for change in [
        "UPDATE details SET text = 'Mind nothing.'",
        "UPDATE documents SET id = 'sp-gone' WHERE kind = 'pattern'",
    ] {
        rusqlite::Connection::open(&files[0].1).unwrap().execute_batch(change).unwrap();
        assert_eq!(served(&ada), sound.0);
    }
}

#[test]
fn a_large_catalogs_outline_follows_it_and_mends_itself() {
    let ada = solo();
    let known = |name: &str| {
        let mut one = crate::world::candidate(name, 3);
        one["match"] = json!({ "cause": [format!("(?i)broken {name}$")] });
        one
    };
    let many: Vec<_> = (0..101).map(|number| known(&format!("n{number}"))).collect();
    ada.smem(&["review", "--auto-approve", "--from", &ada.candidates(&many)]).ok();
    // The pattern that a candidate with a new key and this cause goes to.
    let owner = |cause: &str| {
        let mut renamed = crate::world::candidate("renamed", 3);
        renamed["examples"] = json!([{ "command": "make", "cause": cause }]);
        ada.smem(&["reject", "renamed", "--dry-run", "--from", &ada.candidates(&[renamed])]).ok().stdout
    };
    assert!(owner("BROKEN n7").contains("Trouble with n7"));
    let outline = ada.read(".git/smem/outline");
    ada.smem(&["promote", "late", "--from", &ada.candidates(&[known("late")])]).ok();
    assert!(
        owner("broken late").contains("Trouble with late") && owner("other").contains("Trouble with renamed")
    );
    ada.smem(&["edit", "problem:test:n9", "--resolution", "Warm the build cache first."]).ok();
    ada.smem(&["add", "Twin", "--resolution", "Warm the build cache first."])
        .ok()
        .says("it resembles sp-problem-test-n9");
    write(&ada.repo.join(".git/smem/outline"), outline.replace("broken n7", "mended n7"));
    assert!(owner("broken n7").contains("Trouble with n7"));
}

const LISTINGS: &str = "smem/search/derived";

fn kept_listings(person: &Person) -> Vec<PathBuf> {
    smem_base::files::entries(person.home.join(LISTINGS)).map(|entry| entry.path()).collect()
}

/// What `detect` prints. It must be the same from what an earlier run kept, from nothing, and from what this one keeps.
#[track_caller]
fn listing(person: &Person, flags: &[&str]) -> String {
    let detect = || person.smem(&[&["detect", "--json"], flags].concat()).ok().stdout;
    let from_earlier = detect();
    std::fs::remove_dir_all(person.home.join(LISTINGS)).unwrap();
    assert_eq!(from_earlier, detect(), "an earlier listing was used");
    let written = || {
        Vec::from_iter(kept_listings(person).iter().map(|path| path.metadata().unwrap().modified().unwrap()))
    };
    let before = written();
    assert_eq!(from_earlier, detect(), "the kept listing differs");
    assert_eq!((before.len(), written()), (1, before), "the kept listing was not used");
    from_earlier
}

/// Checks that `change` shows in the listing.
#[track_caller]
fn shows<T>(person: &Person, change: impl FnOnce() -> T) {
    let before = listing(person, &[]);
    change();
    assert_ne!(listing(person, &[]), before);
}

#[test]
fn a_listing_follows_the_store_the_flags_and_the_rules() {
    let ada = solo();
    three(&ada, "glob", &GLOB);
    let once = [("make docs", 1, "error: the heron is asleep")];
    claude(&ada, "once", &once);
    three(&ada, "stuck", &[("make lint", 1, "error: the ibis is out"); 8]);
    for flags in [&["--all"][..], &["--min-sessions", "4"], &["--no-rules"]] {
        assert_ne!(listing(&ada, &[]), listing(&ada, flags), "{flags:?}");
    }
    assert_ne!(listing(&ada, &["--since", "2026-01-01"]), listing(&ada, &["--since", "2026-06-01"]));
    shows(&ada, || claude(&ada, "twice", &once));
    shows(&ada, || claude(&ada, "twice", &[once[0], once[0]]));
    shows(&ada, || ada.smem(&["add", "Herons", "--resolution", "Wake it.", "--cause", "heron is"]).ok());
    shows(&ada, || ada.git(&["config", "--global", "smem.storeBudget", "1"]));

    listing(&ada, &[]);
    ada.smem(&["capture", "--forget", "glob-1"]).ok();
    assert!(kept_listings(&ada).is_empty() && !listing(&ada, &[]).contains("glob-1"));
}

#[test]
fn a_listing_follows_claims_what_was_read_and_the_privacy_switches() {
    let ada = solo();
    told_again(&ada);
    let text = dossier(&ada);
    let answer = |answer: serde_json::Value| {
        write(&ada.home.join("answer"), answer.to_string());
        ada.smem(&["learn", "--apply", "../answer"]).ok()
    };
    let part = text.lines().next().unwrap().rsplit(' ').next();
    shows(&ada, || answer(json!({ "part": part, "claims": [] })));
    shows(&ada, || answer(json!({ "part": part, "claims": [preference(&text, &SAYINGS)] })));
    shows(&ada, || ada.git(&["config", "smem.prose", "false"]));
}

#[test]
fn a_listing_follows_the_project_and_the_pool() {
    let [ada, bo, _] = team();
    claude(&ada, "own", &GLOB);
    let other = ada.at(ada.home.join("other"));
    other.start_repository(&[]);
    claude(&other, "other", &GLOB);
    other.smem(&["capture"]).ok();
    assert_ne!(listing(&ada, &[]), listing(&ada, &["--all-projects"]));
    shows(&ada, || {
        other.git(&["remote", "add", "origin", &ada.world.remote()]);
        other.smem(&["capture"]).ok()
    });
    claude(&bo, "theirs", &[("make", 0, ""), GLOB[0], GLOB[1]]);
    bo.smem(&["sync", "--share-evidence", "--yes"]).ok();
    shows(&ada, || ada.smem(&["sync"]).ok());
}

#[test]
fn a_listings_guards_follow_the_system_and_the_disk() {
    let ada = newcomer().with_env("SMEM_OS", "linux");
    let missing = [("python a.py", 127, "bash: python: command not found"), ("python3 a.py", 0, "done")];
    three(&ada, "python", &missing);
    assert_ne!(listing(&ada, &[]), listing(&ada.with_env("SMEM_OS", "macos"), &[]));

    // A guard has no say in another repository.
    let other = ada.at(ada.home.join("other"));
    claude(&ada, "away", &[("cd ../other && python b.py", 0, "done")]);
    shows(&ada, || other.start_repository(&[]));
}

#[test]
fn a_listing_that_is_damaged_or_cannot_be_kept_costs_only_time() {
    let ada = newcomer();
    three(&ada, "glob", &GLOB);
    let sound = listing(&ada, &[]);
    let path = kept_listings(&ada).remove(0);
    let bytes = std::fs::read(&path).unwrap();
    for at in (0..8).map(|eighth| bytes.len() * eighth / 8) {
        let mut flipped = bytes.clone();
        flipped[at] ^= 1;
        for damaged in [&flipped, &bytes[..at]] {
            write(&path, damaged);
            assert_eq!(ada.smem(&["detect", "--json"]).ok().stdout, sound, "at byte {at}");
        }
    }
    std::fs::remove_dir_all(ada.home.join(LISTINGS)).unwrap();
    write(&ada.home.join(LISTINGS), "in the way");
    assert_eq!(ada.smem(&["detect", "--json"]).ok().stdout, sound);
}
