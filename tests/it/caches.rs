//! The search index and the read model hold what the verified catalog gives, and mend themselves.

use std::path::PathBuf;

use crate::hubs::Hub;
use crate::world::{CATALOG, Person, solo, team};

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
        one["match"] = serde_json::json!({ "cause": [format!("(?i)broken {name}$")] });
        one
    };
    let many: Vec<_> = (0..101).map(|number| known(&format!("n{number}"))).collect();
    ada.smem(&["review", "--auto-approve", "--from", &ada.candidates(&many)]).ok();
    // The pattern that a candidate with a new key and this cause goes to.
    let owner = |cause: &str| {
        let mut renamed = crate::world::candidate("renamed", 3);
        renamed["examples"] = serde_json::json!([{ "command": "make", "cause": cause }]);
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
    crate::world::write(&ada.repo.join(".git/smem/outline"), outline.replace("broken n7", "mended n7"));
    assert!(owner("broken n7").contains("Trouble with n7"));
}
