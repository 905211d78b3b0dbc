//! Taking a person's memory and rules to a second machine.

use serde_json::{Value, json};

use crate::guards::{before, is_denied};
use crate::learn::preference;
use crate::personal::{FORCE, start};
use crate::privacy::everything;
use crate::projects::{confide, knows};
use crate::sessions::talk;
use crate::world::{Output, Person, World, newcomer, solo, write};

/// The same person with another home, in which git has their name and no key.
fn laptop(ada: &Person) -> Person {
    let home = ada.world.path("laptop");
    write(&home.join(".gitconfig"), format!("[user]\nname = ada\nemail = {}\n", ada.email));
    Person { home: home.clone(), ..ada.at(home) }
}

fn carry(from: &Person, to: &Person) -> Output {
    let file = from.world.path("smem.tar.zst").to_string_lossy().into_owned();
    from.smem(&["store", "export", &file]).ok().says("as private as your store");
    to.smem(&["store", "merge", &file]).ok()
}

fn clone_of(project: &Person, who: &Person, folder: &str) -> Person {
    project.git(&["push", "--quiet", "origin", "main"]);
    let clone = who.at(who.home.join(folder));
    clone.git(&["clone", "--quiet", &project.git(&["remote", "get-url", "origin"]), "."]);
    clone
}

fn checksums(who: &Person) -> String {
    who.shell(r#"cd "$SMEM_HOME"; find evidence.db projects -type f -exec cksum {} + | sort"#).ok().stdout
}

#[test]
fn one_person_goes_from_a_preference_in_two_repositories_to_a_guard_on_a_second_machine() {
    let ada = World::new().person("ada");
    write(
        &ada.home.join(".gitconfig"),
        "[user]\nname = ada\nemail = ada@example.com\n[init]\ndefaultBranch = main\n",
    );
    let (shop, mill) = (ada.project("shop"), ada.project("mill"));
    let sayings = ["never run git push --force on my branches", "stop, I told you: no git push --force"];
    talk(&shop, "in-shop", 1, &[("user", sayings[0]), ("agent", "The cart now rounds its prices.")]);
    talk(&mill, "in-mill", 2, &[("user", sayings[1]), ("agent", "The flour is weighed twice.")]);

    let dossier = ada.smem(&["learn", "--all-projects", "--print"]).ok().says("project 2").stdout;
    let mut claim = preference(&dossier, &sayings);
    claim["name"] = "force".into();
    claim["title"] = "Never force-push".into();
    claim["rule"] = "Never run `git push --force`.".into();
    claim["guard"] = json!({ "never": "git push --force" });
    write(&ada.home.join("answer"), json!({ "claims": [claim] }).to_string());
    ada.smem(&["learn", "--all-projects", "--apply", "../answer"]).ok().says("review --personal");
    assert_eq!(shop.json(&["detect"])["candidates"], json!([]), "one project's words reach no other");
    shop.shell("git smem init --generate-key; git smem detect --all-projects").ok().says("Never force-push");
    shop.smem(&["promote", "problem:preference:force"]).fails("stay out of a team's catalog");
    shop.smem(&["promote", "problem:preference:force", "--guard", "--personal"]).ok().says("is approved");
    assert!([&shop, &mill].iter().all(|place| is_denied(&before(
        place,
        &place.repo.to_string_lossy(),
        FORCE
    ))));

    let new = laptop(&ada);
    carry(&ada, &new).says("2 new").says("has that machine's rules");
    let shop_there = clone_of(&shop, &new, "code/the-shop");
    assert!(is_denied(&before(&shop_there, "2", FORCE)));
    assert!(start(&shop_there, "codex").contains("Never run `git push --force`."));
    shop_there.smem(&["recall", "cart rounds"]).ok().says("rounds its prices");
    assert_eq!(shop_there.json(&["recall", "flour weighed"])["passages"], json!([]));
    assert_eq!(
        new.json(&["detect", "--all-projects"])["candidates"][0]["sessions"].as_array().unwrap().len(),
        2
    );
    assert!(!new.home.join("smem/keys").exists());

    // The new machine gets a key of its own, and from then on the two share the catalog through a remote.
    let add = ["add", "Be brief", "--resolution", "Answer in few words.", "--personal"];
    new.smem(&add).fails("`git smem signer --personal add ada@example.com KEYFILE`");
    new.smem(&["doctor"]).says("no key to change them");
    new.smem(&["init", "--personal", "--generate-key"])
        .ok()
        .says("signing_ed25519.pub to your other machine");
    let remote = ada.world.path("mine.git").to_string_lossy().into_owned();
    ada.git(&["init", "--quiet", "--bare", &remote]);
    let key = new.home.join("smem/keys/signing_ed25519.pub");
    ada.smem(&["signer", "--personal", "add", &ada.email, key.to_str().unwrap()]).ok();
    for machine in [&ada, &new] {
        machine.smem(&["init", "--personal", "--remote", &remote]).ok();
        machine.smem(&["sync", "--personal"]).ok();
    }
    new.smem(&add).ok().says("git smem sync --personal");
    [&new, &ada].iter().for_each(|machine| drop(machine.smem(&["sync", "--personal"]).ok()));
    assert!(start(&mill, "claude").contains("Answer in few words."));
}

#[test]
fn merging_twice_changes_nothing_and_notes_of_both_machines_are_kept() {
    let ada = newcomer();
    let (shop, new) = (ada.project("shop"), laptop(&ada));
    let there = clone_of(&shop, &new, "shop2");
    talk(&shop, "both", 1, &[("user", "Round the prices"), ("agent", "They are rounded.")]);
    talk(&there, "theirs", 2, &[("user", "Weigh the flour"), ("agent", "It is weighed.")]);
    shop.smem(&["session", "summarize", "both", "--summary", "Rounded at the desk"]).ok();
    shop.smem(&["guard", "suggest", "Use pnpm", "--never", "npm"]).ok();
    there.smem(&["session", "summarize", "theirs", "--summary", "Weighed on the train"]).ok();
    for (who, note) in [(&shop, "desk"), (&there, "train")] {
        who.shell(&format!(r#"cd "$SMEM_HOME"/projects/*; printf '\n## Mine\nA note of the {note}\n' >> MEMORY.md; echo {note} > own.txt"#)).ok();
    }
    carry(&shop, &there).says("1 new");
    let once = checksums(&there);
    there
        .smem(&["store", "merge", ada.world.path("smem.tar.zst").to_str().unwrap()])
        .ok()
        .says("0 new, 0 longer");
    assert_eq!(checksums(&there), once);
    there.smem(&["session", "list"]).ok().says("Rounded at the desk").says("Weighed on the train");
    there.smem(&["suggest"]).ok().says("use-pnpm");
    let notes = there.shell(r#"cat "$SMEM_HOME"/projects/*/MEMORY.md "$SMEM_HOME"/projects/*/own.txt*"#).ok();
    notes.says("A note of the desk").says("A note of the train").says("train\ndesk\n");

    // The session goes on at the desk, and what comes back from the laptop does not undo that.
    let more = [
        ("user", "Round the prices"),
        ("agent", "They are rounded."),
        ("user", "And the taxes"),
        ("agent", "Taxes too."),
    ];
    talk(&shop, "both", 1, &more);
    shop.smem(&["capture"]).ok();
    carry(&there, &shop).says("1 new, 0 longer");
    carry(&shop, &there).says("0 new, 1 longer");
    [&shop, &there]
        .iter()
        .for_each(|who| drop(who.smem(&["session", "read", "both"]).ok().says("Taxes too.")));
}

#[test]
fn what_was_forgotten_on_either_machine_stays_forgotten() {
    let ada = newcomer();
    let (shop, new) = (ada.project("shop"), laptop(&ada));
    let there = clone_of(&shop, &new, "shop");
    for id in ["aardvark", "buffalo", "cheetah"] {
        confide(&shop, id);
    }
    shop.smem(&["consolidate", "--sessions"]).ok();
    carry(&shop, &there);
    let old = ada.world.path("old.tar.zst");
    std::fs::copy(ada.world.path("smem.tar.zst"), &old).unwrap();
    shop.smem(&["capture", "--forget", "aardvark"]).ok();
    there.smem(&["capture", "--forget", "buffalo"]).ok();
    carry(&shop, &there).says("Left out 1 transcript that you had").says("Removed 1 transcript");
    there.smem(&["store", "merge", old.to_str().unwrap()]).ok().says("Left out 2 transcripts");
    let kept = everything(&there, &["smem"]);
    assert!(!kept.contains("aardvark") && !kept.contains("buffalo") && knows(&there, "cheetah"));
}

#[test]
fn a_project_with_no_remote_is_claimed_and_one_that_is_switched_off_is_left_out() {
    let ada = newcomer();
    let (new, mill) = (laptop(&ada), ada.project("mill"));
    confide(&ada, "aardvark");
    confide(&mill, "buffalo");
    ada.smem(&["guard", "suggest", "Use pnpm", "--never", "npm"]).ok();
    mill.smem(&["consolidate", "--sessions"]).ok();
    let mill_there = clone_of(&mill, &new, "mill");
    mill_there.git(&["config", "smem.capture", "false"]);
    carry(&ada, &mill_there).says("1 transcript since `smem.capture` is off").says("--doubtful");
    assert!(!everything(&mill_there, &["smem"]).contains("buffalo"));

    // The old folders do not exist on the new machine.
    new.shell(&format!("cp -R '{0}' moved; rm -rf '{0}'", ada.repo.display())).ok();
    let moved = new.at(new.home.join("moved"));
    assert!(!knows(&moved, "aardvark"));
    let folder = moved.json(&["capture", "--doubtful"])["doubtful"][0]["folder"].take();
    moved.smem(&["capture", "--claim", folder.as_str().unwrap()]).ok();
    assert!(knows(&moved, "aardvark"));
    moved.smem(&["suggest"]).ok().says("use-pnpm");
}

#[test]
fn a_file_that_is_not_whole_changes_nothing_and_no_other_file_is_overwritten() {
    let ada = newcomer();
    let new = laptop(&ada);
    confide(&ada, "aardvark");
    ada.smem(&["store", "export", "README"]).fails("did not write it");
    ada.smem(&["store", "merge", "README"]).fails("README is no file of");
    ada.smem(&["store", "merge", "nothing"]).fails("nothing");
    ada.smem(&["store", "export", "../all.tar.zst"]).ok();
    #[cfg(unix)]
    ada.shell("ls -l ../all.tar.zst").ok().says("-rw-------");
    let whole = std::fs::read(ada.home.join("all.tar.zst")).unwrap();
    write(&new.home.join("cut"), &whole[..whole.len() - 2]);
    new.smem(&["store", "merge", "cut"]).fails("nothing was changed");
    assert_eq!(new.shell("find smem -type f").ok().stdout, "");
}

#[test]
fn rules_that_were_written_on_both_machines_are_joined() {
    let ada = newcomer();
    let new = laptop(&ada);
    for (who, name, words) in
        [(&ada, "Desk", "Sit up."), (&ada, "Both", "Be brief."), (&new, "Both", "Be kind.")]
    {
        who.smem(&["add", name, "--resolution", words, "--personal"]).ok();
    }
    carry(&ada, &new).says("has that machine's rules").says("you have decided on that rule here too");
    let rules = || Value::to_string(&new.json(&["list", "--personal"]));
    let once = rules();
    assert!(once.contains("Sit up.") && once.contains("Be kind.") && !once.contains("Be brief."));
    carry(&ada, &new);
    assert_eq!(rules(), once);
    ada.smem(&["retire", "manual:desk", "--personal"]).ok();
    carry(&ada, &new);
    assert!(!start(&new.project("mill"), "claude").contains("Sit up."));
}

#[test]
fn two_catalogs_that_were_begun_apart_meet_at_a_remote() {
    let ada = newcomer();
    let new = laptop(&ada);
    ada.smem(&["add", "Desk", "--resolution", "Sit up.", "--personal"]).ok();
    new.smem(&["add", "Train", "--resolution", "Hold on.", "--personal"]).ok();
    carry(&ada, &new);
    carry(&new, &ada);
    new.smem(&["add", "Late", "--resolution", "Go home.", "--personal"]).ok();
    let remote = ada.world.path("mine.git").to_string_lossy().into_owned();
    ada.shell(&format!("git init -q --bare '{remote}'; git smem init --personal --remote '{remote}'; git smem sync --personal")).ok();

    let root = ada.json(&["verify", "--personal"])["root"].as_str().unwrap().to_owned();
    new.smem(&["init", "--personal", "--remote", &remote]).ok().says(&format!("--repin {root}"));
    let key = new.home.join("smem/keys/signing_ed25519.pub");
    ada.smem(&["signer", "--personal", "add", &ada.email, key.to_str().unwrap()]).ok();
    ada.smem(&["sync", "--personal"]).ok();
    new.smem(&["sync", "--personal", "--repin", &root]).ok();
    ada.smem(&["sync", "--personal"]).ok();
    for machine in [&ada, &new] {
        machine.smem(&["list", "--personal"]).ok().says("Desk").says("Train").says("Late");
    }
}

#[test]
fn personal_rules_never_get_a_teams_repository_as_their_remote() {
    let ada = solo();
    ada.publish(&[]);
    ada.smem(&["sync"]).ok();
    let remote = ada.git(&["remote", "get-url", "origin"]);
    let join = ["init", "--personal", "--remote", &remote];
    ada.smem(&join).fails("is a remote of this repository");
    ada.at(ada.home.join("elsewhere")).smem(&join).fails("has a team's catalog");
    ada.smem(&["add", "Be brief", "--resolution", "Be brief.", "--personal"]).ok();
    ada.smem(&["sync", "--personal"]).fails("has no remote");
}

#[test]
fn the_only_admin_is_not_told_to_ask_herself() {
    let ada = solo();
    ada.publish(&[]);
    let own = ada.with_env("GIT_CONFIG_GLOBAL", laptop(&ada).home.join(".gitconfig").display());
    own.smem(&["init", "--generate-key"]).ok();
    ada.git(&["config", "--unset", "smem.signingKey"]);
    ada.smem(&[
        "signer",
        "add",
        &ada.email,
        ada.home.join("smem/keys/signing_ed25519.pub").to_str().unwrap(),
    ])
    .ok();
    ada.smem(&["sync"]).ok();

    let new = laptop(&ada);
    let clone = new.at(new.home.join("app"));
    clone.clone_remote(&[]);
    let said = clone.smem(&["init"]).ok().says("copy your key from your other machine");
    assert!(!said.stderr.contains("send your public key"));
    new.shell(&format!("mkdir -p smem; cp -R '{}' smem", ada.home.join("smem/keys").display())).ok();
    clone.smem(&["init"]).ok().says("git smem detect");
    clone.promote("a");
}
