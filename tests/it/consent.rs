//! A catalog steers only the agents of a person who has accepted it, and hooks keep no command.

use serde_json::{Value, json};

use crate::agents::hook;
use crate::guards::{before, call, is_denied};
use crate::world::{Person, run, solo, write};

const OFF: &str = "guards and hints are off";

/// An author with a guard and a hint, and somebody who has only cloned their repository.
fn visit() -> (Person, Person) {
    let ada = solo();
    ada.smem(&["add", "No yarn", "--never", "yarn", "--firm"]).ok();
    ada.smem(&["add", "Gears", "--resolution", "Oil the gears.", "--cause", "gears are stuck"]).ok();
    ada.smem(&["install", "--agent", "claude,codex,opencode", "--shared"]).ok();
    ada.shell("git add -A && git commit -qm Hooks").ok();
    ada.publish(&[]);
    ada.smem(&["sync"]).ok();
    let guest = ada.world.person("guest");
    // No name and no key.
    write(&guest.home.join(".gitconfig"), "");
    guest.clone_remote(&[]);
    (ada, guest)
}

fn is_guarded(person: &Person) -> bool {
    is_denied(&before(person, "s", "yarn add left-pad"))
}

fn start(person: &Person) -> String {
    hook(person, "claude", "start", json!({ "session_id": "s", "hook_event_name": "SessionStart" }))
}

fn second_clone(person: &Person, name: &str) -> Person {
    let other = person.at(person.home.join(name));
    other.clone_remote(&[]);
    other
}

/// The line of one of the repository's own hooks for Claude Code.
fn shared_line(person: &Person, event: &str) -> String {
    let settings: Value = serde_json::from_str(&person.read(".claude/settings.json")).unwrap();
    settings["hooks"][event][0]["hooks"][0]["command"].as_str().unwrap().to_owned()
}

fn run_line(person: &Person, line: &str, input: &Value) -> String {
    write(&person.home.join("input"), input.to_string());
    person.shell(&format!(r#"({line}) < "$HOME/input""#)).ok().stdout
}

#[test]
fn a_clone_steers_nothing_until_init_and_everything_says_so() {
    let (_, guest) = visit();
    let failure = json!({ "session_id": "s", "tool_name": "Bash", "tool_input": { "command": "make" }, "error": "error: gears are stuck" });
    guest.shell("git smem verify && git smem sync && git smem list && git smem render").ok();
    assert!(!is_guarded(&guest));
    assert_eq!(hook(&guest, "claude", "failed", failure.clone()), "");
    guest.smem(&["lookup", "gears"]).fails("has not accepted");
    guest.smem(&["recall", "gears"]).ok().says("Nothing matches");
    assert_eq!(guest.json(&["guard", "test", "yarn"])["action"], "pass");
    guest.smem(&["guard", "list"]).ok().says("you have not accepted this catalog");
    guest.smem(&["doctor"]).says(OFF);
    for said in [start(&guest), guest.smem(&["status"]).ok().stdout] {
        assert!(said.matches(OFF).count() == 1 && said.contains("git smem init"), "{said}");
    }

    guest.smem(&["init"]).ok();
    assert!(is_guarded(&guest));
    assert!(hook(&guest, "claude", "failed", failure).contains("Oil the gears."));
    guest.smem(&["lookup", "gears"]).ok().says("Oil the gears.");
    guest.smem(&["recall", "gears"]).ok().says("Oil the gears.");
    assert_eq!(start(&guest), "");
    assert_eq!(guest.json(&["status"])["accepted"], true);
}

#[test]
fn acceptance_goes_with_the_person_and_the_root() {
    let (ada, guest) = visit();
    assert!(!is_guarded(&guest.at(&ada.repo)), "the author's own clone gives another person nothing");
    guest.smem(&["init"]).ok();
    guest.git(&["worktree", "add", "--quiet", "../linked"]);
    assert!(is_guarded(&guest.at(guest.home.join("linked"))));
    // As Codex starts an MCP server.
    let again = second_clone(&guest, "again");
    run(again.command("git-smem").env_remove("SMEM_HOME").args(["lookup", "gears"]))
        .ok()
        .says("Oil the gears.");
    assert!(is_guarded(&again));

    let stranger = solo();
    stranger.smem(&["add", "No yarn", "--never", "yarn", "--firm"]).ok();
    let other = guest.at(guest.home.join("other"));
    other.git(&["clone", "--quiet", stranger.repo.to_str().unwrap(), "."]);
    assert!(!is_guarded(&other));
}

#[test]
fn a_home_folder_that_cannot_be_written_leaves_the_private_folder() {
    let (_, guest) = visit();
    write(&guest.home.join(".config"), "a file in the way");
    guest.smem(&["init"]).ok();
    assert!(is_guarded(&guest));
}

#[test]
fn the_repositorys_own_hooks_accept_only_the_root_that_they_name() {
    let (ada, guest) = visit();
    let root = ada.json(&["verify"])["root"].as_str().unwrap().to_owned();
    for file in [".codex/hooks.json", ".opencode/plugins/git-smem.js"] {
        assert!(guest.read(file).contains(&root), "{file}");
    }
    let line = shared_line(&guest, "PreToolUse");
    let input = call("s", "Bash", json!({ "command": "yarn" }));
    assert_eq!(run_line(&guest, &line.replace(&root, &ada.tip()), &input), "");
    assert!(!is_guarded(&guest) && !guest.home.join(".config/git-smem").exists());
    assert!(run_line(&guest, &line, &input).contains("deny"));
    assert!(is_guarded(&second_clone(&guest, "again")));

    let other = ada.world.person("other");
    other.clone_remote(&[]);
    assert_eq!(run_line(&other, &shared_line(&other, "SessionStart"), &json!({ "session_id": "s" })), "");
    other.smem(&["lookup", "gears"]).ok().says("Oil the gears.");
}

#[test]
fn a_call_that_the_persons_and_the_repositorys_hook_both_see_counts_once() {
    let (ada, _) = visit();
    ada.smem(&["add", "No bower", "--never", "bower"]).ok();
    ada.smem(&["install", "--agent", "claude"]).ok();
    let shared = shared_line(&ada, "PreToolUse");
    let answers = |id: &str| {
        let mut input = call("s", "Bash", json!({ "command": "bower install" }));
        input["tool_use_id"] = id.into();
        run_line(&ada, &shared, &input) + &run_line(&ada, "git-smem hook claude before", &input)
    };
    let counts = || {
        let counts = ada.json(&["guard", "list"])["guards"][0]["counts"].take();
        [counts["stopped"].clone(), counts["overridden"].clone()]
    };
    assert_eq!(answers("first").matches("deny").count(), 1);
    assert_eq!(counts(), [1, 0]);
    assert_eq!(answers("insisting"), "");
    assert_eq!(counts(), [1, 1]);
}

#[test]
fn acceptance_follows_a_new_root_that_the_person_names() {
    let (ada, guest) = visit();
    let idle = ada.world.person("idle");
    idle.clone_remote(&[]);
    idle.smem(&["sync"]).ok();
    guest.smem(&["init"]).ok();
    let root = ada.json(&["repair", "--rebuild", "--push"])["root"].take();
    assert!(is_guarded(&ada));
    for person in [&guest, &idle] {
        person.smem(&["sync", "--repin", root.as_str().unwrap()]).ok();
    }
    assert!(is_guarded(&guest) && !is_guarded(&idle));
}

#[test]
fn of_what_an_earlier_release_left_only_init_counts() {
    let (ada, _) = visit();
    for (name, command, is_accepted) in
        [("joined", "init", true), ("read", "verify", false), ("synced", "sync", false)]
    {
        let person = ada.world.person(name);
        person.clone_remote(&[]);
        person.smem(&[command]).ok();
        let mut state: Value = serde_json::from_str(&person.read(".git/smem/trust.json")).unwrap();
        state.as_object_mut().unwrap().remove("initialized").unwrap();
        write(&person.repo.join(".git/smem/trust.json"), state.to_string());
        person.shell(r#"rm -rf "$HOME/.config""#).ok();
        assert_eq!(is_guarded(&person), is_accepted, "{name}");
        person.smem(&["sync"]).ok();
        assert_eq!(is_guarded(&person), is_accepted, "{name}, after a sync");
        assert_eq!(is_guarded(&second_clone(&person, "again")), is_accepted, "{name}, in another clone");
    }
}

#[test]
fn no_hook_writes_a_command_to_disk() {
    let ada = solo();
    ada.smem(&["add", "Use bun", "--never", "yarn", "--instead", "bun"]).ok();
    ada.smem(&["add", "No bower", "--never", "bower"]).ok();
    write(&ada.home.join("smem/hinted/0123456789abcdef-note"), "What ran: bun login tulip-marmalade");
    start(&ada);
    let ask = |moment, line: &str| {
        let mut input = call("s", "run_shell_command", json!({ "command": line }));
        input["tool_response"] = json!({ "llmContent": "done" });
        crate::guards::hook(&ada, "gemini", moment, input).to_string()
    };
    // No rule for secrets could know this one.
    for reported in ["yarn login tulip-marmalade", "bun login tulip-marmalade"] {
        assert!(ask("before", "yarn login tulip-marmalade").contains("bun login"));
        ask("before", "bower login tulip-marmalade");
        let found = ada.shell(r#"grep -rla marmalade "$SMEM_HOME" .git"#);
        assert_eq!((found.status, found.stdout), (1, String::new()));
        assert!(ask("after", reported).contains("What ran: bun login tulip-marmalade"));
    }
}

#[test]
fn shared_hooks_that_name_no_root_gain_it_and_keep_their_layout() {
    let (ada, _) = visit();
    let current = ada.read(".claude/settings.json");
    let rootless = regex::Regex::new(" --root [0-9a-f]+").unwrap().replace_all(&current, "");
    assert_ne!(rootless, current);
    write(&ada.repo.join(".claude/settings.json"), &*rootless);
    ada.smem(&["install", "--agent", "claude", "--shared"]).ok();
    assert_eq!(ada.read(".claude/settings.json"), current);
}
