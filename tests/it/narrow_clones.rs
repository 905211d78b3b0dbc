//! Clones that were made without the catalog, as those of agents in the cloud and in CI are.

use serde_json::json;

use crate::agents::feed;
use crate::guards::{before, is_denied};
use crate::world::{Person, team};

/// An admin who has pushed a firm guard, its rule and shared hooks. With the root that those name.
fn published() -> (Person, String) {
    let [ada, ..] = team();
    ada.shell(
        "git smem add 'Use pnpm' --never npm --firm; git smem sync; git smem render; git smem install --agent claude --shared
         git add -A; git commit -qm Rules; git push -q origin main",
    )
    .ok();
    let root = ada.json(&["verify"])["root"].as_str().unwrap().to_owned();
    (ada, root)
}

fn clone(ada: &Person, name: &str, flags: &[&str]) -> Person {
    let runner = ada.world.person(name);
    runner.clone_remote(flags);
    runner
}

fn start(who: &Person, words: &[&str]) -> String {
    let input = json!({ "hook_event_name": "SessionStart", "session_id": "1", "source": "startup" });
    feed(who, &[&["claude", "start"], words].concat(), input.to_string()).stdout
}

#[test]
fn the_repositorys_own_start_hook_fetches_the_catalog_once() {
    let (ada, root) = published();
    let kinds: [&[&str]; 4] =
        [&["--depth=1"], &["--single-branch"], &["--depth=1", "--no-single-branch"], &["--filter=blob:none"]];
    for (number, flags) in kinds.into_iter().enumerate() {
        let runner = clone(&ada, &format!("runner{number}"), flags);
        assert_eq!(start(&runner, &["--root", &root]), "", "{flags:?}");
        assert!(is_denied(&before(&runner, "1", "npm test")), "{flags:?}");
        let commits =
            if flags[0] == "--depth=1" { "1".to_owned() } else { ada.git(&["rev-list", "--count", "main"]) };
        assert_eq!(
            runner.git(&["rev-list", "--count", "main"]),
            commits,
            "the code's history is not fetched"
        );
        runner.git(&["remote", "set-url", "origin", "../gone"]);
        assert_eq!(start(&runner, &["--root", &root]), "");
        assert!(!runner.home.join("smem/hook-faults.log").exists());
        assert_eq!(runner.git(&["status", "--porcelain"]), "");
    }
}

#[cfg(unix)]
#[test]
fn the_agent_is_told_if_the_catalog_cannot_be_had() {
    let (ada, root) = published();
    let runner = clone(&ada, "runner", &["--depth=1"]);
    assert!(start(&runner, &[]).contains("until this repository's own start hook has fetched"));
    runner.program("silent", "exec sleep 60");
    runner.git(&["config", "remote.origin.uploadpack", "silent"]);
    assert!(start(&runner, &["--root", &root]).contains("guards and hints are off, as this clone lacks"));
    runner.smem(&["doctor"]).says("origin did not answer in time");

    let other = clone(&ada, "other", &["--depth=1"]);
    other.shell("rm -r .claude").ok();
    assert!(start(&other, &[]).contains("this clone lacks"), "a personal hook fetches nothing, and says so");
    let wrong = ada.git(&["rev-parse", "main"]);
    other.shell("rm -r ../smem/hinted").ok();
    assert!(start(&other, &["--root", &wrong]).contains("has not accepted"));
}

#[cfg(unix)]
#[test]
fn openpgp_signatures_are_checked_with_gits_own_program() {
    let [ada, bo, _] = team();
    ada.shell(
        "gpg --batch --passphrase '' --quick-gen-key 'ada <ada@example.com>' ed25519 sign 2>&1
         gpg --armor --export > ../key.asc; git smem signer add ada@example.com ../key.asc
         git config gpg.format openpgp; git config user.signingKey ada@example.com
         git smem add 'Use pnpm' --never npm --firm; git smem sync; gpgconf --kill gpg-agent",
    )
    .ok();
    let gpg = bo.shell("command -v gpg").ok().stdout;
    let mac = bo.at(bo.home.join("fresh")).without_program("gpg");
    mac.clone_remote(&[]);
    mac.smem(&["verify"]).fails("gpg.program");
    assert!(start(&mac, &[]).contains("cannot be verified here"));
    mac.git(&["config", "gpg.program", gpg.trim()]);
    assert!(is_denied(&before(&mac, "1", "npm test")));
    mac.smem(&["signer", "add", "ada@example.com", ada.home.join("key.asc").to_str().unwrap(), "--dry-run"])
        .ok();
}
