//! One project's words stay in that project.

use std::fs;

use serde_json::json;

use crate::sessions::{GLOB, codex, talk};
use crate::world::{Person, newcomer, write};

/// A session in which the agent says something that only this project may know.
pub fn confide(person: &Person, id: &str) -> std::path::PathBuf {
    let answer = format!("We decided to keep the plan {id} quiet until the audit of {id} is over.");
    talk(person, id, 1, &[("user", "What did the board say about the audit?"), ("agent", &answer)])
}

/// Whether any road brings that session's words to an agent here.
#[track_caller]
pub fn knows(person: &Person, id: &str) -> bool {
    let script = "git smem recall audit; echo '{}' | git-smem hook claude start; git smem session list";
    let shown = person.shell(script).ok().stdout;
    let is_recalled = person.smem(&["recall", "audit"]).ok().stdout.contains(&format!("plan {id}"));
    assert_eq!(is_recalled, shown.contains(id), "{shown}");
    is_recalled
}

fn twin(ada: &Person, name: &str, afterwards: &str) -> Person {
    let twin = ada.at(ada.home.join(name));
    twin.git(&["clone", "--quiet", "../app", "."]);
    twin.shell(afterwards).ok();
    twin
}

#[test]
fn repositories_from_one_template_are_two_projects() {
    for parting in [
        "git remote set-url origin https://forge.test/${PWD##*/}/shop",
        "git remote remove origin",
        "git remote rename origin upstream",
    ] {
        let ada = newcomer();
        let (east, west) = (twin(&ada, "east", parting), twin(&ada, "west", parting));
        confide(&east, "heron");
        west.smem(&["consolidate", "--sessions", "--all-projects"]).ok();
        assert!(knows(&east, "heron") && !knows(&west, "heron") && !knows(&ada, "heron"), "{parting}");
        fs::remove_dir_all(&east.repo).unwrap();
        assert!(!knows(&west, "heron"));
        // Nor does a new one in the same folder inherit them.
        assert!(!knows(&twin(&ada, "east", &parting.replace("shop", "other")), "heron"), "{parting}");
    }
}

#[test]
fn a_clone_takes_its_sessions_and_notes_along_when_it_parts_from_its_template() {
    let ada = newcomer();
    let east = twin(&ada, "east", "true");
    confide(&east, "heron");
    east.smem(&["consolidate", "--sessions"]).ok();
    assert!(knows(&ada, "heron"));
    east.git(&["remote", "set-url", "origin", "https://forge.test/east/shop"]);
    assert!(!knows(&twin(&ada, "west", "true"), "heron") && !knows(&ada, "heron"));
    assert!(knows(&east, "heron"));
}

#[test]
fn a_fetch_or_a_copy_joins_no_projects() {
    let ada = newcomer();
    ada.git(&["remote", "add", "origin", "https://forge.test/team/app"]);
    confide(&ada, "heron");
    codex(&ada, "calls", json!({ "git": { "commit_hash": ada.git(&["rev-parse", "HEAD"]) } }), &GLOB);
    ada.smem(&["consolidate", "--sessions"]).ok();
    let other = ada.at(ada.home.join("other"));
    other.start_repository(&[]);
    other.shell("git fetch -q ../app main:theirs && git remote add lib https://forge.test/team/app").ok();
    ada.shell("cp -a . ../copy && git -C ../copy remote set-url origin https://forge.test/team/copy").ok();
    for stranger in [other, ada.at(ada.home.join("copy"))] {
        assert!(!knows(&stranger, "heron"));
        assert_eq!(stranger.json(&["detect"])["sessions"], 0);
    }
    assert!(knows(&ada, "heron"));
}

#[test]
fn a_project_keeps_its_sessions_and_notes_through_a_move_a_first_remote_and_a_new_clone() {
    let ada = newcomer();
    confide(&ada, "heron");
    ada.shell("git smem consolidate --sessions && git smem suggest --title Kept --resolution 'Keep it.'")
        .ok();
    // This one is not captured before the move.
    confide(&ada, "ibis");
    fs::rename(&ada.repo, ada.home.join("moved")).unwrap();
    let moved = ada.at(ada.home.join("moved"));
    moved.smem(&["capture"]).ok();
    assert!(knows(&moved, "heron") && knows(&moved, "ibis"));
    moved.publish(&[]);
    moved.smem(&["suggest"]).ok().says("Keep it.");
    fs::remove_dir_all(&moved.repo).unwrap();
    let again = ada.at(ada.home.join("again"));
    again.clone_remote(&[]);
    assert!(knows(&again, "heron"));
    again.smem(&["suggest"]).ok().says("Keep it.");
}

#[test]
fn a_removed_worktree_that_nobody_saw_is_doubtful_until_it_is_claimed() {
    let ada = newcomer();
    ada.shell("git worktree add -q ../seen && git smem recall && git worktree add -q -b feat/offline-queue ../app-queue")
        .ok();
    confide(&ada.at(ada.home.join("seen")), "heron");
    confide(&ada.at(ada.home.join("app-queue")), "ibis");
    let client = ada.at(ada.home.join("clients/mill"));
    client.start_repository(&["--initial-branch=feat/offline-queue"]);
    confide(&client, "jay");
    ada.shell("git worktree remove ../seen && git worktree remove ../app-queue && rm -rf ../clients").ok();

    ada.smem(&["detect"]).ok().says("2 sessions whose folder is gone").says("capture --doubtful");
    assert!(knows(&ada, "heron") && !knows(&ada, "ibis") && !knows(&ada, "jay"));
    let listed = ada.json(&["capture", "--doubtful"])["doubtful"].take();
    let folders: Vec<_> = listed.as_array().unwrap().iter().map(|one| one["folder"].clone()).collect();
    assert_eq!(folders, [json!(ada.home.join("app-queue")), json!(client.repo)]);

    ada.smem(&["capture", "--claim", "../nowhere"]).fails("no session that could be claimed");
    ada.smem(&["capture", "--claim", "../app-queue"]).ok().says("Claimed 1 session");
    assert!(knows(&ada, "ibis") && !knows(&ada, "jay"));
    // A repository that is made in the folder later has no part in what was said there before.
    let later = ada.at(&client.repo);
    later.start_repository(&[]);
    later.smem(&["capture"]).ok();
    assert!(!knows(&later, "jay"));
}

#[test]
fn a_home_that_is_kept_in_git_gets_nothing_of_the_deleted_projects_below_it() {
    let ada = newcomer();
    let home = ada.at(&ada.home);
    home.git(&["init", "--quiet"]);
    confide(&ada, "heron");
    fs::remove_dir_all(&ada.repo).unwrap();
    let found = home.json(&["detect"]);
    assert_eq!((&found["sessions"], &found["left_out"]["folder_gone"]), (&json!(0), &json!(1)));
}

#[test]
fn a_notebook_that_two_projects_shared_is_sorted_out() {
    let ada = newcomer();
    let parting = "git remote set-url origin https://forge.test/${PWD##*/}/shop";
    let (east, west) = (twin(&ada, "east", parting), twin(&ada, "west", parting));
    confide(&east, "heron");
    confide(&west, "ibis");
    east.smem(&["consolidate", "--sessions", "--all-projects"]).ok();
    // Beside a store of format 2, one notebook went by the first commit, and each clone held an index of it.
    let key = &smem_base::text::sha256_hex(ada.git(&["rev-parse", "HEAD"]))[..10];
    write(&west.repo.join(".git/smem/search/index.db"), "plan heron");
    east.smem(&["suggest", "--title", "Kept", "--resolution", "Keep it."]).ok();
    let script = format!(
        "cd ../smem; mkdir -p old/sessions; mv projects/*/*.json old; mv projects/*/sessions/* old/sessions; rm -r projects clones
         printf '## Notes\\n\\nThe door code is on the fridge.\\n' > old/MEMORY.md; mkdir projects; mv old projects/shop-{key}
         sed -i 's/^## Notes$/&\\n\\nWritten by hand./' projects/*/sessions/*"
    );
    ada.shell(&script).ok();

    assert!(knows(&west, "ibis") && !knows(&west, "heron") && !west.repo.join(".git/smem/search").exists());
    east.smem(&["session", "show", "heron"]).ok().says("Written by hand.");
    assert!(!east.shell("echo '{}' | git-smem hook claude start").ok().stdout.contains("fridge"));
    let notes = east.json(&["capture", "--doubtful"])["notes"].take();
    east.smem(&["import", notes.as_str().unwrap()]).ok();
    east.shell("echo '{}' | git-smem hook claude start").ok().says("fridge");
    east.smem(&["suggest"]).ok().says("Keep it.");
}

#[test]
fn the_same_relative_origin_is_two_remotes() {
    let ada = newcomer();
    let [east, west] = ["east", "west"].map(|name| {
        let there = ada.at(ada.home.join(name).join("app"));
        there.shell("git init -q --bare ../hub.git; git init -q; git remote add origin ../hub.git").ok();
        there
    });
    confide(&east, "heron");
    east.smem(&["capture"]).ok();
    assert!(knows(&east, "heron") && !knows(&west, "heron"));
}

#[test]
fn an_earlier_clone_of_a_renamed_repository_is_doubtful() {
    let ada = newcomer();
    ada.publish(&[]);
    confide(&ada, "heron");
    ada.shell("git smem capture; cd; rm -rf app").ok();
    let again = ada.at(ada.home.join("again"));
    again.clone_remote(&[]);
    again.shell("git smem capture; git remote set-url origin https://forge.test/new/name").ok();
    assert_eq!(again.json(&["capture", "--doubtful"])["doubtful"][0]["folder"], json!(ada.repo));
}

#[test]
fn a_project_is_forgotten_whole_and_its_namesake_not_at_all() {
    let ada = newcomer();
    let namesake = ada.at(ada.home.join("other/app"));
    namesake.start_repository(&[]);
    confide(&namesake, "jay");
    ada.git(&["worktree", "add", "--quiet", "../linked"]);
    confide(&ada.at(ada.home.join("linked")), "heron");
    crate::sessions::claude(&ada, "calls", &[("make", 2, "error: no kite for this customer")]);
    ada.smem(&[
        "suggest",
        "--title",
        "A",
        "--resolution",
        "B",
        "--error",
        "error: no kite for this customer",
    ])
    .ok();
    ada.smem(&["capture", "--all-projects"]).ok();
    namesake.smem(&["capture", "--forget", "app"]).fails("several projects are named");
    confide(&ada, "ibis");
    namesake.smem(&["capture", "--forget", "../../app"]).ok().says("Forgot 3 sessions");
    ada.smem(&["capture"]).ok();
    let left = crate::privacy::everything(&ada, &["smem"]);
    assert_eq!(
        ["plan heron", "plan ibis", "kite", "plan jay"].map(|text| left.contains(text)),
        [false, false, false, true]
    );
}
