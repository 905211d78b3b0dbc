//! The git hooks, alone and beside others.

use crate::clients;
use crate::plans::plan;
use crate::world::{Person, newcomer};

fn hooks_folder(person: &Person) -> String {
    person.shell("cd .git; find hooks* -type l -exec readlink {} +; find hooks* -type f -exec cksum {} + | sort; find hooks* -perm -100 | sort; cat config").ok().stdout
}

fn is_synced(person: &Person) -> bool {
    person.json(&["hub", "status"])["current"] == true
}

/// The hooks stop a bad plan, let a good one through, and sync the model after it.
fn assert_hooks_work(person: &Person) {
    person.write("workplans/1.md", plan(1, &["finito"]));
    assert_ne!(person.shell("git add -A; git commit -m Bad").says("unknown status").status, 0);
    person.commit_plan(1, &["todo"]);
    assert!(is_synced(person));
}

#[test]
fn pre_commit_checks_what_is_staged_and_changes_nothing() {
    let ada = newcomer();
    ada.smem(&["install", "--git-hooks"]).ok();
    assert_hooks_work(&ada);
    ada.write("workplans/1.md", plan(1, &["finito"]));
    ada.write("README", "more");
    ada.shell("git commit -qm Other README").ok();
    ada.shell("git commit -qam All").fails("workplans/1.md:12: error: unknown status");
    ada.git(&["add", "."]);
    ada.write("workplans/1.md", plan(1, &["done"]));
    ada.shell("git commit -qm Staged").fails("unknown status");
    assert_eq!(ada.git(&["status", "--short"]), "MM workplans/1.md");

    // An error that is already committed blocks only those who touch that plan, but breaking another plan does.
    ada.shell("git commit -qm Forced --no-verify; git checkout -q .").ok();
    ada.commit_plan(2, &["todo"]);
    ada.commit_plan(3, &["todo\ndepends_on: APP-WP-0002-T01"]);
    ada.shell("git rm -q workplans/2.md; git commit -qm Drop")
        .fails("workplans/3.md:11: error: missing dependency");
}

#[test]
fn the_model_follows_merges_and_rebases_and_no_fault_fails_a_commit() {
    let ada = newcomer();
    ada.smem(&["install", "--git-hooks"]).ok();
    ada.git(&["switch", "-qc", "side"]);
    ada.commit_plan(1, &["todo"]);
    ada.git(&["switch", "-q", "main"]);
    ada.commit_plan(2, &["todo"]);
    for line in [
        "git merge -q --no-edit side",
        "git switch -q side; git rebase -q main~",
        "git commit -q --amend -m Reworded",
    ] {
        ada.shell(line).ok();
        assert!(is_synced(&ada), "{line}");
    }
    // A hub that accepts and never answers.
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    ada.git(&["config", "smem.hubUrl", &format!("http://{}", silent.local_addr().unwrap())]);
    ada.shell("echo junk > .git/smem/hub.db").ok();
    ada.commit_plan(1, &["done"]);
    assert!(is_synced(&ada));
    silent.set_nonblocking(true).unwrap();
    assert!(silent.accept().is_err(), "a hook went to the network");
    let committed = ada.shell("rm -r .git/smem; touch .git/smem; git commit -q --allow-empty -m Still").ok();
    assert_eq!(committed.stderr, "");
}

#[test]
fn existing_hooks_keep_running_and_uninstall_restores_every_byte() {
    let ada = newcomer();
    let setup = r#"cd .git/hooks
        printf '#!/usr/bin/env bash\necho "shell $(basename "$0")" >> "$HOME/ran"\nexit 0' > pre-commit
        printf '#!/bin/sh\n. "$(dirname "$0")/helper"\n' > dispatcher
        echo 'echo "linked $(basename "$0")" >> "$HOME/ran"' > helper
        ln -s dispatcher post-commit
        echo 'echo "plain $1 $(wc -l)" >> "$HOME/ran"' > post-rewrite
        printf '#!/bin/sh\necho off >> "$HOME/ran"\n' > post-merge
        chmod +x pre-commit dispatcher post-rewrite"#;
    ada.shell(setup).ok();
    let before = hooks_folder(&ada);
    ada.smem(&["install", "--git-hooks", "--dry-run"]).ok();
    assert_eq!(hooks_folder(&ada), before);
    ada.smem(&["install", "--git-hooks"])
        .ok()
        .says("added to .git/hooks/pre-commit")
        .says("wrapped .git/hooks/post-commit");
    assert_eq!(ada.smem(&["install", "--git-hooks"]).ok().stdout.matches("kept").count(), 4);
    let ran = ada.shell("git commit -q --amend -m Again; .git/hooks/post-merge; cat ~/ran").ok().stdout;
    assert_eq!(ran, "shell pre-commit\nlinked post-commit\nplain amend 1\n");
    assert_hooks_work(&ada);
    ada.smem(&["uninstall"]).ok();
    assert_eq!(hooks_folder(&ada), before);
    ada.smem(&["uninstall"]).ok().says("Nothing is installed");
}

#[test]
fn a_teammate_without_the_binary_or_with_an_older_one_can_commit() {
    let ada = newcomer();
    ada.smem(&["install", "--git-hooks"]).ok();
    ada.write("workplans/1.md", plan(1, &["finito"]));
    let only_git =
        r#"mkdir ~/few; ln -s "$(command -v git)" ~/few; git add .; PATH=~/few git commit -qm Without"#;
    assert_eq!(ada.shell(only_git).ok().stderr, "");
    ada.program("git-smem", "exit 2");
    ada.commit_plan(1, &["odd"]);
}

/// Does what `install` asks for. A git with hooks in its settings needs nothing done.
fn follow_advice(person: &Person, manager: &str, apply: impl Fn(&str)) {
    let installed = person.json(&["install", "--git-hooks"]);
    assert_eq!(installed["manager"], manager);
    installed["snippet"].as_str().into_iter().for_each(apply);
    assert!(person.json(&["install", "--git-hooks"])["snippet"].is_null());
    assert_hooks_work(person);
    assert!(person.home.join("ran").exists(), "the team's own hook no longer runs");
}

#[test]
fn a_hooks_folder_of_the_users_gets_a_snippet() {
    let ada = newcomer();
    ada.shell(r#"mkdir mine; printf '#!/bin/sh\ntouch ~/ran\n[ ! -e ~/stop ]\n' > mine/pre-commit; chmod +x mine/*; git config core.hooksPath mine"#).ok();
    follow_advice(&ada, "core.hooksPath", |snippet| drop(ada.shell(snippet).ok()));
    assert_ne!(ada.shell("touch ~/stop; git commit --allow-empty -m Stopped").status, 0);
}

#[test]
fn doctor_asks_whether_git_runs_the_hook_and_install_mends_it() {
    let ada = newcomer();
    ada.shell("git config core.hooksPath ./.git/../.git/hooks; git smem install --git-hooks").ok();
    for damage in ["chmod -x pre-commit", "rm post-merge", "sed -i.old '1a\\\nexit 0' pre-commit; rm *.old"] {
        ada.smem(&["doctor"]).ok().says("git runs the pre-commit hook");
        ada.shell(&format!("cd .git/hooks; {damage}")).ok();
        ada.smem(&["doctor"]).fails("git smem install --git-hooks");
        ada.smem(&["install", "--git-hooks"]).ok();
    }
    ada.shell("sed -i.old '1s|.*|#!/missing/sh|' .git/hooks/pre-commit").ok();
    ada.smem(&["doctor"]).fails("did not reach git-smem");
}

#[test]
fn our_line_goes_above_a_scripts_exec() {
    let ada = newcomer();
    ada.write("mine/pre-commit", "#!/bin/sh\nexec touch ~/ran\ngit-smem hook pre-commit\n");
    ada.shell("chmod +x mine/*; git config core.hooksPath mine").ok();
    ada.smem(&["doctor"]).fails("ends at line 2");
    follow_advice(&ada, "core.hooksPath", |snippet| drop(ada.shell(snippet).ok()));
    ada.shell("rm ~/ran; git smem doctor; test ! -e ~/ran").ok().says("git runs the pre-commit hook");
}

#[test]
#[ignore = "needs the tools that .ci/run installs"]
fn husky_runs_our_hooks() {
    let ada = clients::with_tools(&newcomer());
    ada.shell("husky; echo 'touch ~/ran' > .husky/pre-commit").ok();
    follow_advice(&ada, "husky", |snippet| drop(ada.shell(snippet).ok()));
}

#[test]
#[ignore = "needs the tools that .ci/run installs"]
fn lefthook_runs_our_hooks() {
    let ada = clients::with_tools(&newcomer());
    let own = "commit-msg:\n  commands:\n    own:\n      run: touch ~/ran\n";
    ada.write("lefthook.yml", own);
    ada.shell("lefthook install").ok();
    follow_advice(&ada, "lefthook", |snippet| {
        ada.write("lefthook.yml", format!("{own}{snippet}"));
        ada.shell("lefthook install").ok();
    });
}

#[test]
#[ignore = "needs the tools that .ci/run installs"]
fn pre_commit_runs_our_snippet_and_the_hooks_that_we_ship() {
    let own = "repos:\n  - repo: local\n    hooks:\n      - {id: own, name: own, language: system, entry: sh -c 'touch ~/ran', always_run: true}\n";
    let install = "git add -A; pre-commit install -t pre-commit -t post-commit -t post-merge -t post-rewrite";
    let ada = clients::with_tools(&newcomer());
    ada.write(".pre-commit-config.yaml", own);
    ada.shell("pre-commit install").ok();
    follow_advice(&ada, "pre-commit", |snippet| {
        ada.write(".pre-commit-config.yaml", format!("{own}{snippet}"));
        ada.shell(install).ok();
    });

    let (bo, shipped) = (clients::with_tools(&newcomer()), ada.at(ada.home.join("shipped")));
    shipped.write(".pre-commit-hooks.yaml", include_str!("../../.pre-commit-hooks.yaml"));
    shipped.start_repository(&[]);
    let (place, commit) = (&shipped.repo, shipped.git(&["rev-parse", "HEAD"]));
    bo.write(".pre-commit-config.yaml", format!("repos:\n  - {{repo: {place:?}, rev: '{commit}', hooks: [{{id: git-smem-check}}, {{id: git-smem-sync}}, {{id: git-smem-sync-rewritten}}]}}\n"));
    bo.shell(install).ok();
    assert_hooks_work(&bo);
}
