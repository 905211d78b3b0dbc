//! The read model against real history.

use serde_json::Value;

use crate::plans::plan;
use crate::world::{Person, World, newcomer, solo};

fn column(list: &Value, key: &str) -> String {
    list.as_array().unwrap().iter().map(|entry| entry[key].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

fn history(person: &Person, task: &str) -> String {
    column(&person.json(&["plan", "show", task])["history"], "status")
}

#[test]
fn history_survives_renames_and_follows_branches_and_rewrites() {
    let ada = newcomer();
    ada.commit_plan(1, &["todo", "todo"]);
    ada.commit_plan(1, &["progress", "todo"]);
    ada.shell("mkdir workplans/archived; git mv workplans/1.md workplans/archived/260101-1.md; git commit -qm Move; git switch -qc side").ok();
    ada.smem(&["plan", "set", "T1", "done"]).ok();
    ada.commit_all("Finish it\n\nTask: T1, app-wp-0001-t2");
    assert_eq!(history(&ada, "T1"), "todo progress done");
    assert_eq!(column(&ada.json(&["plan", "show", "T2"])["commits"], "subject"), "Finish it");
    ada.git(&["switch", "-q", "main"]);
    let status = ada.json(&["hub", "status"]);
    assert_eq!((&status["current"], &status["drift"]["commits_removed"]), (&false.into(), &1.into()));
    assert_eq!(history(&ada, "T1"), "todo progress");
    ada.shell("git merge -q --no-ff --no-edit side").ok();
    assert_eq!(history(&ada, "T1"), "todo progress done");

    // The commits that the model knew are gone for good.
    ada.shell("git reset -q --hard HEAD~3; git branch -qD side; git reflog expire --expire=now --all; git gc -q --prune=now").ok();
    assert_eq!(history(&ada, "T1"), "todo");
    ada.shell("git rm -q workplans/1.md; git commit -qm Drop").ok();
    assert_eq!(ada.json(&["hub", "sync"])["counts"]["tasks"], 0);
    assert_eq!(ada.json(&["hub", "sync"])["changed"], false);
}

#[test]
fn syncing_step_by_step_gives_the_model_that_a_rebuild_gives() {
    std::thread::scope(|scope| (0..4).for_each(|seed| drop(scope.spawn(move || wander(seed)))));
}

/// Does what people do to a repository, at random, and compares after each few steps.
fn wander(seed: u64) {
    let (ada, mut random) = (solo(), fastrand::Rng::with_seed(seed));
    ada.shell("git branch b0; git branch b1").ok();
    for step in 0..45 {
        let (file, number, branch) =
            (format!("workplans/{}.md", random.u32(..4)), random.u32(..3), format!("b{}", random.u32(..2)));
        let statuses: Vec<_> = (0..random.usize(1..4))
            .map(|_| random.choice(["todo", "progress", "done", "done", "["]).unwrap())
            .collect();
        let commit = format!(
            "git add -A; git commit -q --allow-empty -m 'Step {step}' -m 'Task: {}'",
            random.choice(["T1", "APP-WP-0001-T02", "APP-WP-0002-T1"]).unwrap()
        );
        let line = match random.u32(..14) {
            0..5 => {
                ada.write(&file, plan(number, &statuses));
                commit
            }
            5 => format!("rm -f {file}; {commit}"),
            6 => format!("mv {file} workplans/{}.md || true; {commit}", random.u32(..4)),
            7 | 8 => format!("git switch -q {branch}"),
            9 => format!("git merge -q --no-edit {branch} || {{ {commit}; }}"),
            10 => format!("git rebase -q -X theirs {branch} || git rebase --abort"),
            11 => format!("{commit} --amend"),
            12 => "git reset -q --hard HEAD~ || true".to_owned(),
            _ => {
                ada.decide(
                    random.choice(["promote", "discuss", "reject"]).unwrap(),
                    &format!("p{number}"),
                    &["--reason", "why"],
                );
                continue;
            }
        };
        ada.shell(&line).ok();
        if random.bool() {
            let synced = ada.json(&["hub", "sync"]);
            // The rebuild goes on a copy, so that the incremental model lives through the whole walk.
            ada.shell("cp .git/smem/hub.db ~/kept.db").ok();
            assert_eq!(
                synced["digest"],
                ada.json(&["hub", "rebuild"])["digest"],
                "seed {seed}, step {step}: {line}"
            );
            ada.shell("cp ~/kept.db .git/smem/hub.db").ok();
        }
    }
}

#[test]
fn a_damaged_or_outdated_database_is_rebuilt_and_a_newer_one_refused() {
    let ada = solo();
    ada.promote("a");
    ada.commit_plan(1, &["todo"]);
    let (sound, path) = (ada.json(&["hub", "sync"]), ada.repo.join(".git/smem/hub.db"));
    let sql = |statement: &str| rusqlite::Connection::open(&path).unwrap().execute_batch(statement).unwrap();
    let damages: [&dyn Fn(); 5] = [
        &|| std::fs::write(&path, "no database").unwrap(),
        &|| std::fs::File::options().write(true).open(&path).unwrap().set_len(9000).unwrap(),
        &|| sql("DROP TABLE notes"),
        &|| sql("PRAGMA user_version = 0"),
        &|| sql("UPDATE notes SET value = '0 ' WHERE name = 'basis'; DELETE FROM tasks"),
    ];
    for damage in damages {
        damage();
        assert_eq!(ada.json(&["hub", "sync"])["digest"], sound["digest"]);
    }
    sql("PRAGMA user_version = 99");
    ada.smem(&["hub", "sync"]).fails("format version 99");
}

#[test]
fn shallow_partial_sha256_and_reftable_clones_work() {
    for (init, clone) in [
        (&[][..], "--depth=1"),
        (&[], "--filter=blob:none"),
        (&["--object-format=sha256"], "-q"),
        (&[], "--ref-format=reftable"),
    ] {
        let world = World::new();
        let (ada, bo) = (world.person("ada"), world.person("bo"));
        if clone.contains("reftable") && !ada.shell("git clone -h 2>&1 || true").stdout.contains("ref-format")
        {
            continue;
        }
        ada.start_repository(init);
        ada.commit_plan(1, &["todo"]);
        ada.commit_plan(1, &["done"]);
        ada.publish(init);
        bo.clone_remote(&[clone]);
        if clone == "--depth=1" {
            assert_eq!(history(&bo, "T1"), "done");
            bo.git(&["fetch", "-q", "--unshallow"]);
        }
        assert_eq!(history(&bo, "T1"), "todo done", "{clone}");
    }
}

#[test]
fn status_shows_drift_and_changes_nothing() {
    let ada = newcomer();
    ada.commit_plan(1, &["todo"]);
    ada.write("workplans/2.md", plan(2, &["todo"]));
    ada.smem(&["hub", "status"])
        .ok()
        .says("behind by 2 new commits, 1 changed plan")
        .says("workplans/2.md (in the model once committed)");
    assert!(!ada.repo.join(".git/smem").exists());
}
