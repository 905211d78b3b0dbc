//! Wherever a person decides on a rule, they read what becomes of its guard.

use crate::world::{Person, solo, team};

const KEY: &str = "manual:no-wipe";
const ADD: [&str; 6] = ["add", "No wipe", "--resolution", "Be careful.", "--never", "dbtool wipe"];

fn latest_change(person: &Person) -> String {
    let logged = person.json(&["log", "-n", "1"])["decisions"][0]["guard_change"].take();
    assert_eq!(logged, person.json(&["diff"])["changes"][0]["guard_change"]);
    logged.as_str().unwrap_or_default().to_owned()
}

#[test]
fn diff_and_log_say_what_each_decision_does_to_the_guard() {
    let ada = solo();
    for (decision, parts) in [
        (&ADD[..], &["gains a guard", "`dbtool wipe`"][..]),
        (&["edit", KEY, "--never", "dbtool drop"], &["The old one", "`dbtool wipe`", "`dbtool drop`"]),
        (&["edit", KEY, "--path", "db/**"], &["held everywhere, and now holds only in `db/**`"]),
        (&["edit", KEY, "--resolution", "Be very careful."], &[]),
        (&["retire", KEY], &["loses its guard", "`dbtool drop`", "now retired"]),
        (&["promote", KEY], &["gains a guard", "only in `db/**`"]),
        (&["edit", KEY, "--no-guard"], &["loses its guard", "`dbtool drop`"]),
    ] {
        ada.smem(decision).ok();
        let change = latest_change(&ada);
        assert_eq!(change.is_empty(), parts.is_empty(), "{decision:?}: {change}");
        assert!(parts.iter().all(|part| change.contains(part)), "{decision:?}: {change}");
    }
    ada.smem(&["log"]).ok().says("loses its guard");
    let shown = ada.smem(&["diff"]).ok().says("loses its guard").stdout;
    assert!(!shown.contains("guard."), "{shown}");
}

#[test]
fn everyone_who_handles_a_proposal_reads_of_its_guard() {
    let [ada, bo, _] = team();
    ada.smem(&ADD).ok();
    ada.smem(&["sync"]).ok();
    ada.smem(&["edit", KEY, "--no-guard"]).ok();
    ada.smem(&["propose", "tidy", "--push"]).ok().says("**Guard:** The rule loses its guard");
    bo.smem(&["sync"]).ok();
    for command in [&["diff", "--proposal", "tidy"][..], &["endorse", "tidy"], &["merge", "tidy"]] {
        bo.smem(command).ok().says("loses its guard").says("dbtool wipe");
    }
}

#[test]
fn a_guards_words_stay_text_in_a_pull_request() {
    let [ada, ..] = team();
    ada.smem(&ADD).ok();
    ada.smem(&["edit", KEY, "--path", "a`<img src=x><!--"]).ok();
    let body = ada.smem(&["propose", "tidy", "--push"]).ok().stdout;
    let line = body.lines().find(|line| line.starts_with("**Guard:**")).unwrap();
    assert!(line.contains("img src") && !line.contains("`<img") && !line.contains("<!--"), "{line}");
}

#[test]
fn a_conflict_says_what_our_side_does_to_the_guard() {
    let [ada, bo, _] = team();
    ada.smem(&ADD).ok();
    ada.smem(&["sync"]).ok();
    bo.shell("git smem sync && git smem edit no-wipe --resolution 'Take care.' && git smem sync").ok();
    ada.smem(&["retire", KEY]).ok();
    ada.smem(&["sync"]).fails("both sides").says("loses its guard");
}

#[test]
fn a_proposal_reads_as_what_agents_would_get_and_lose() {
    let ada = crate::world::solo();
    ada.shell(
        "git smem add Pushing --never 'git push --force' --firm --resolution 'Never force.'
         for name in A B C D; do git smem add $name --resolution \"Mind $name.\"; done; git smem render
         git smem edit manual:pushing --no-guard --resolution 'Ask first.' --proposal next
         git smem add Logs --never 'log dump' --instead 'log tail' --cause 'too much output' --proposal next
         git smem policy set endorsements 1 --proposal next",
    )
    .ok();
    insta::assert_snapshot!(ada.smem(&["diff", "--proposal", "next"]).ok().stdout);
    ada.smem(&["propose", "next"]).ok().says("agents no longer read 5 rules");

    ada.smem(&["policy", "set", "endorsements", "1"]).ok();
    ada.smem(&["status"]).ok().says("would take 5 rules away").says("first have teammates endorse");
    ada.smem(&["show", "manual:pushing"]).ok().says("its pattern lacks endorsements");
    ada.smem(&["render"]).ok();
    assert!(!ada.smem(&["status"]).ok().stdout.contains("would take"));
}

#[test]
fn a_proposal_says_what_a_setting_does_to_todays_rules() {
    let [ada, bo, _] = crate::world::team();
    let warnings = |name: &str, change: &str| {
        ada.shell(&format!("git smem {change} --proposal {name}")).ok();
        ada.json(&["diff", "--proposal", name])["warnings"].to_string()
    };
    ada.shell("git smem add Wiping --never 'rm -rf'; git smem add Packages --never npm; git smem policy set targets codex").ok();
    assert!(warnings("small", "policy set budget 10").contains("no longer read 2 rules"));
    assert!(warnings("other", "policy set targets gemini").contains("no rule is written for codex"));
    let scoped = warnings("scoped", "edit manual:packages --repo elsewhere");
    assert!(
        scoped.contains("it is for other repositories") && scoped.contains("no longer held to 1 guard"),
        "{scoped}"
    );
    ada.smem(&["diff", "--proposal", "scoped"]).ok().says("After     Agents read nothing of it.");
    assert_eq!(warnings("plain", "retire manual:packages"), "[]");
    warnings("twin", "edit manual:wiping --on-branch m\u{430}in");
    ada.smem(&["diff", "--proposal", "twin"]).ok().says("U+0430");

    ada.smem(&["add", "Later", "--resolution", "Mind it."]).ok();
    ada.smem(&["diff", "--proposal", "small"]).ok().says("no longer read 3 rules");

    ada.shell("git smem policy set endorsements 1; git smem sync").ok();
    bo.shell("git smem sync; git smem endorse manual:wiping --push").ok();
    ada.shell("git smem sync; git smem retire manual:wiping").ok();
    assert!(!ada.smem(&["show", "manual:wiping"]).ok().says("still acts").stdout.contains("Idle"));
    let entry = crate::hubs::Hub::start(&ada, &[]).get("/patterns/?q=wiping")[0].take();
    assert!(entry["idle"].is_null() && entry["held"]["guard"].as_str().unwrap().contains("rm"));
    let lax = warnings("lax", "policy set endorsements 0");
    assert!(
        lax.contains(r#"no longer held to 1 guard: \"Wiping"#)
            && lax.contains(r#"start to be held to 1 guard: \"Packages"#),
        "{lax}"
    );

    ada.shell("git smem policy set endorsements 0 budget 10; git smem render").ok().says("no room");
    ada.smem(&["status"]).ok().says("read 0 of the 2 approved rules");
}
