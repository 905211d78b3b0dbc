//! What asks questions, through a real pseudo-terminal of 80 columns.

use rexpect::session::PtySession;
use serde_json::json;

use crate::world::{Person, candidate, newcomer, solo, write};

fn start(person: &Person, arguments: &[&str]) -> PtySession {
    // `Person::command` closes standard input, and here the terminal is to be it.
    let mut command = person.with_env("TERM", "xterm").with_env("NO_COLOR", "1").command("sh");
    command
        .args(["-c", "stty cols 80 rows 40; exec git-smem \"$@\"", "sh"])
        .args(arguments)
        .stdin(std::process::Stdio::inherit());
    rexpect::session::spawn_command(command, Some(60_000)).unwrap()
}

/// Waits for `prompt`, types `keys`, and returns what was shown before the prompt.
fn answer(session: &mut PtySession, prompt: &str, keys: &str) -> String {
    let shown = session.exp_string(prompt).unwrap();
    session.send(keys).unwrap();
    session.flush().unwrap();
    // rexpect makes a character of each byte.
    String::from_utf8_lossy(&shown.chars().map(|c| c as u8).collect::<Vec<_>>()).replace('\r', "")
}

const MENU: &str = "[q]uit ";

#[test]
fn one_key_decides_each_candidate() {
    let ada = solo();
    ada.program("reword", r#"sed 's/Mind edited\./Better words./' "$1" > "$1.new"; mv "$1.new" "$1""#);
    let mut candidates = ["edited", "rejected", "discussed", "skipped", "mute", "twin", "unseen", "approved"]
        .map(|name| candidate(name, 3));
    candidates[4]["fix"] = json!(null);
    candidates[7]["flavors"] = json!(["claude", "codex"]);
    candidates[7]["cost_impact"] = json!(12_400);
    candidates[7]["fix"]["summary"] = json!(
        "Quote every pattern that is meant for the program and not for the shell, as in `rg --glob '*.md'`."
    );
    candidates[7]["examples"] = json!([{ "session": "codex:1", "command": "rg x *.md", "cause": "no matches found", "fixed_by": "rg x '*.md'" }]);
    candidates[5]["fix"] = candidates[7]["fix"].clone();
    let file = ada.candidates(&candidates);

    let mut review = start(&ada.with_env("GIT_EDITOR", "reword"), &["review", "--from", &file]);
    let card = answer(&mut review, MENU, "a");
    assert!(card.lines().all(|line| line.chars().count() <= 80), "{card}");
    insta::assert_snapshot!(card);
    answer(&mut review, MENU, "e");
    // Backing out of a rejection, and an empty comment, both lead to the menu again.
    answer(&mut review, MENU, "r");
    answer(&mut review, "no reason) ", "\x1b\n");
    answer(&mut review, MENU, "d");
    answer(&mut review, "Comment: ", "\n");
    answer(&mut review, MENU, "r");
    answer(&mut review, "no reason) ", "too vague\n");
    answer(&mut review, MENU, "d");
    answer(&mut review, "Comment: ", "is it real?\n");
    answer(&mut review, MENU, "xs");
    answer(&mut review, MENU, "a");
    answer(&mut review, "provisional) ", "Say something.\n");
    assert!(answer(&mut review, MENU, "f").contains("Similar   sp-problem-test-approved"));
    answer(&mut review, MENU, "q");
    assert!(review.exp_eof().unwrap().contains("3 added, 1 bumped, 1 rejected, 1 discussed, 2 undecided."));
    assert_eq!(
        ada.statuses(),
        "approved=approved discussed=discussing edited=approved mute=approved rejected=rejected"
    );
    assert_eq!(ada.pattern("edited")["resolutions"][0]["summary"], "Better words.");
    assert_eq!(ada.pattern("rejected")["decision"]["rationale"], "too vague");
    assert_eq!(ada.trailer("Review-Mode"), "interactive");

    // Only the discussion and what was not decided are asked about again.
    let mut again = start(&ada, &["review", "--from", &file]);
    let card = answer(&mut again, MENU, "q");
    assert!(card.contains("1 of 3") && card.contains("ada@example.com: is it real?"), "{card}");
    again.exp_eof().unwrap();
}

#[test]
fn ctrl_c_loses_no_decision_and_a_dry_run_makes_none() {
    let ada = solo();
    let file = ada.candidates(&[candidate("a", 3), candidate("b", 3)]);
    for (flag, statuses) in [("--dry-run", ""), ("--quiet", "a=approved")] {
        let mut review = start(&ada, &["review", "--from", &file, flag]);
        answer(&mut review, MENU, "a");
        answer(&mut review, MENU, "\x03");
        review.exp_eof().unwrap();
        assert_eq!(ada.statuses(), statuses);
    }
}

#[test]
fn init_offers_an_existing_key() {
    let ada = newcomer();
    write(&ada.home.join(".gitconfig"), "[user]\nname = ada\nemail = ada@example.com\n");
    write(&ada.home.join(".ssh/config"), "");
    let key = ada.new_key(".ssh/id_ed25519");
    let mut init = start(&ada, &["init"]);
    assert!(answer(&mut init, "Which? ", "1").contains("a new key"));
    assert!(init.exp_eof().unwrap().contains("Created smem/catalog"));
    assert_eq!(ada.git(&["config", "smem.signingKey"]), key);
}

#[test]
fn only_long_output_goes_through_gits_pager() {
    let ada = newcomer();
    ada.git(&["config", "core.pager", "sed s/^/paged:/"]);
    let shown = |person: &Person| start(person, &["recall", "--full"]).exp_eof().unwrap();
    ada.smem(&["checkpoint", "Short"]).ok();
    assert!(shown(&ada).contains("\nShort"));
    ada.smem(&["checkpoint", &"Long\n".repeat(50)]).ok();
    assert!(shown(&ada).contains("paged:Short"));
    assert!(shown(&ada.with_env("GIT_PAGER", "no-such-pager")).contains("\nShort"));
}

#[test]
fn the_man_pages_and_completions_work_through_git() {
    let ada = newcomer();
    let folder = ada.home.join("man");
    ada.smem(&["man", &folder.join("man1").to_string_lossy()]).ok();
    assert!(
        std::fs::read_to_string(folder.join("man1/git-smem-plan-add.1")).unwrap().contains(".SH OPTIONS")
    );
    assert!(folder.join("man1/git-smem.1").exists());
    let script = r#"source <(git smem completions bash)
        complete_line() { COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _git_smem; echo "${COMPREPLY[*]}"; }
        complete_line git smem prom; complete_line git smem hub sync --for"#;
    assert_eq!(crate::world::run(ada.command("bash").args(["-c", script])).ok().stdout, "promote\n--force\n");
}

#[test]
#[ignore = "needs the tools that .ci/run installs"]
fn fish_completes_through_git() {
    let ada = newcomer();
    write(
        &ada.home.join(".config/fish/conf.d/git-smem.fish"),
        ada.smem(&["completions", "fish"]).ok().stdout,
    );
    ada.shell(r#"fish -c "complete -C 'git smem prom'; complete -C 'git smem hub sync --for'""#)
        .ok()
        .says("promote")
        .says("--force");
}

#[test]
fn no_escape_of_a_transcript_or_a_file_reaches_a_colour_terminal() {
    let ada = solo();
    let escapes = "\x1b[31mRED <U+001B>[31mRED \x1b]0;title\x07 \u{9b}2J";
    let error = format!("{} {escapes}", crate::sessions::GLOB[0].2);
    for id in ["s1", "s2"] {
        let path = crate::sessions::claude(&ada, id, &[(escapes, 1, &error)]);
        let fields = format!(r#""gitBranch":{0},"cwd":"#, json!(escapes));
        write(&path, std::fs::read_to_string(&path).unwrap().replace(r#""cwd":"#, &fields));
    }
    write(&ada.repo.join("workplans/a.md"), format!("- [ ] {escapes}\n"));
    let mut command = ada.with_env("TERM", "xterm").with_env("GIT_PAGER", "cat").command("sh");
    let script = "for words in 'show zsh' 'session list' 'session show' 'plan list --tasks'; do git smem $words; git smem $words --json; done";
    command.args(["-ec", script]).stdin(std::process::Stdio::inherit());
    let shown = rexpect::session::spawn_command(command, Some(60_000)).unwrap().exp_eof().unwrap();
    assert!(shown.contains("\x1b[2mTASK") && shown.contains("RED"), "{shown}");
    assert!(["\x1b[31mRED", "\x1b]", "\u{9b}"].iter().all(|escape| !shown.contains(escape)), "{shown:?}");
}

#[test]
fn one_key_makes_a_candidate_a_personal_rule() {
    let ada = solo();
    let mut far = candidate("far", 3);
    far["repos"] = json!(["app", "mill"]);
    let file = ada.candidates(&[far]);
    let mut review = start(&ada, &["review", "--from", &file]);
    assert!(answer(&mut review, MENU, "p").contains("shows the team examples from mill"));
    assert!(review.exp_eof().unwrap().contains("1 personal."));
    assert_eq!(
        (ada.commits(), &ada.json(&["list", "--personal"])["patterns"][0]["status"]),
        (1, &json!("approved"))
    );
    assert!(start(&ada, &["review", "--from", &file]).exp_eof().unwrap().contains("nothing to review"));
}
