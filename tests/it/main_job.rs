//! From transcripts to a rule, and the first errors that a new user can meet.

use crate::sessions::{GLOB, three};
use crate::world::{CATALOG, World, newcomer, run, solo, write};

#[test]
fn the_readmes_first_lines_work_as_typed() {
    let ada = newcomer();
    three(&ada, "glob", &GLOB);
    write(&ada.repo.join("staged"), "work in progress");
    ada.git(&["add", "staged"]);
    let untouched = || {
        (
            ada.git(&["rev-parse", "HEAD"]),
            ada.git(&["symbolic-ref", "HEAD"]),
            ada.git(&["ls-files", "--stage"]),
            ada.git(&["status", "--short"]),
        )
    };
    let before = untouched();

    let readme = include_str!("../../README.md");
    let lines: Vec<_> = readme
        .lines()
        .skip_while(|line| *line != "git smem init")
        .take_while(|line| *line != "```")
        .collect();
    let [init, detect, learn, promote, log, render] = lines[..] else { panic!("{lines:?}") };
    ada.shell(init).ok();
    let key = "problem:shell:zsh-unquoted-glob";
    ada.shell(detect).ok().says(key).says("claude+codex");
    // With nobody to ask, it sends nothing. `tests/it/learn.rs` runs it with the real agents.
    assert_eq!(ada.shell(learn).status, 1);
    ada.shell(&promote.replace("<key>", key)).ok();
    assert_eq!(ada.shell(log).ok().stdout.matches("Good \"git\" signature for ada@example.com").count(), 2);
    assert_eq!(untouched(), before);
    ada.shell(render).ok();
    assert!(ada.read("AGENTS.md").contains("Quote every argument"));
    assert!(ada.read("CLAUDE.md").contains("\n@AGENTS.md\n"));

    ada.smem(&["bump", key, "minor"]).ok();
    ada.decide("reject", "noise", &[]).ok();
    let signers = ada.home.join("signers");
    write(&signers, ada.git(&["show", "smem/catalog:allowed_signers"]));
    for commit in ada.git(&["rev-list", CATALOG]).lines() {
        ada.git(&[
            "-c",
            &format!("gpg.ssh.allowedSignersFile={}", signers.display()),
            "verify-commit",
            commit,
        ]);
    }
    let keys = ada.git(&["log", "--format=%(trailers:key=Source-Key,valueonly)", CATALOG]);
    assert_eq!(keys.split_whitespace().collect::<Vec<_>>(), ["problem:test:noise", key, key]);
    assert_eq!(run(ada.command("git").args(["fsck", "--strict"])).ok().stdout, "");
}

#[test]
fn the_demo_runs_and_touches_nothing_of_the_users() {
    let ada = World::new().person("ada");
    let listing = || {
        walkdir::WalkDir::new(&ada.home)
            .sort_by_file_name()
            .into_iter()
            .map(|entry| entry.unwrap().into_path())
            .collect::<Vec<_>>()
    };
    let before = listing();
    let shown = ada
        .smem(&["demo"])
        .ok()
        .says("Good \"git\" signature")
        .says("Everything has been read.")
        .says("Run `make fixtures` before `make test`.");
    assert_eq!(listing(), before);
    let repo = shown.stdout.lines().find_map(|line| line.strip_prefix("The repository is at ")).unwrap();
    ada.at(repo).smem(&["verify"]).ok().says("5 commits");
}

#[test]
fn first_mistakes_get_one_line_and_a_hint() {
    let ada = World::new().person("ada");
    let check = |arguments: &[&str], cause: &str| {
        assert_eq!(ada.smem(arguments).fails(cause).stderr.lines().count(), 2)
    };
    for command in ["init", "detect", "list", "render"] {
        check(&[command], "is not in a git repository");
    }
    ada.start_repository(&[]);
    for command in [&["list"][..], &["promote", "x"], &["verify"], &["render"], &["log"]] {
        check(command, "has no pattern catalog yet");
    }
    ada.smem(&[]).ok().says("git smem init");
    ada.smem(&["init"]).ok();
    check(&["detect"], &format!("looked in {}", ada.home.join(".claude/projects").display()));
    check(&["promote", "nothing"], "no candidate matches \"nothing\"");
    check(&["bump", "nothing", "patch"], "no pattern matches \"nothing\"");
    assert_eq!(ada.smem(&["bump", "x", "huge"]).status, 2);
}

#[test]
fn init_names_the_exact_fix_and_never_commits_unsigned() {
    let ada = newcomer();
    write(&ada.home.join(".gitconfig"), "");
    ada.smem(&["init"]).fails("git config --global user.email");
    write(&ada.home.join(".gitconfig"), "[user]\nname = ada\nemail = ada@example.com\n");
    ada.smem(&["init"]).fails("git smem init --generate-key");
    std::fs::create_dir(ada.home.join(".ssh")).unwrap();
    ada.new_key(".ssh/id_ed25519");
    ada.smem(&["init"]).fails("git smem init --key ").says("id_ed25519");
    ada.smem(&["init", "--key", "README"]).fails("cannot sign");
    assert_eq!(ada.git(&["branch", "--list", CATALOG]), "");

    ada.smem(&["init", "--generate-key"]).ok().says("as a signing key");
    ada.git(&["commit", "--quiet", "--allow-empty", "--message=Ordinary"]);
    assert_eq!(ada.git(&["log", "-1", "--format=%G?"]), "N");
    assert_eq!(ada.git(&["log", "--format=%G?", CATALOG]), "G");
    ada.smem(&["init"]).ok().says("set up already");
    assert_eq!(ada.commits(), 1);
}

#[test]
fn init_leaves_the_users_own_signers_file_alone() {
    let ada = newcomer();
    ada.git(&["config", "--global", "gpg.ssh.allowedSignersFile", "/own/signers"]);
    ada.smem(&["init"]).ok().says("-c gpg.ssh.allowedSignersFile=");
    assert_eq!(ada.git(&["config", "gpg.ssh.allowedSignersFile"]), "/own/signers");
}

#[test]
fn every_way_of_naming_an_ssh_key_signs() {
    let ada = solo();
    let deep = ada.at(ada.repo.join("deep/folder"));
    for (name, key) in
        [("public", ada.public_key("key")), ("tilde", "~/key".to_owned()), ("relative", "../key".to_owned())]
    {
        ada.git(&["config", "user.signingKey", &key]);
        deep.promote(name);
    }
    ada.git(&["config", "user.signingKey", "/no/such/key"]);
    ada.git(&["-c", "user.signingKey=~/key", "smem", "bump", "public", "patch"]);
    for kind in ["rsa", "ecdsa"] {
        ada.shell(&format!("ssh-keygen -q -t {kind} -N '' -f ~/{kind}")).ok();
        ada.git(&["-c", "user.signingKey=~/key", "smem", "signer", "add", &ada.email, &ada.public_key(kind)]);
        ada.git(&["config", "user.signingKey", &format!("~/{kind}")]);
        ada.promote(kind);
    }
    ada.smem(&["verify"]).ok().says("9 commits");
}

#[test]
fn a_closed_pipe_is_silent() {
    let ada = solo();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert_eq!(run(ada.command("git-smem").arg("log").stdout(writer)).ok().stderr, "");
}
