//! The CI files that `install --ci` writes. Their steps are run here as a runner would run them.

use crate::world::{CATALOG, Person, run, team, write};

/// The shell lines of the last step in a CI file that holds `word`.
fn step(file: &str, word: &str) -> String {
    let block = file.split("|\n").filter(|block| block.contains(word)).last().unwrap();
    let indent = &block[..block.len() - block.trim_start().len()];
    Vec::from_iter(block.lines().map_while(|line| line.strip_prefix(indent))).join("\n")
}

/// `.ci/run` installs the linters; elsewhere they are used if they are there.
fn lint(who: &Person, linter: &[&str], path: &str) {
    if who.shell(&format!("command -v {}", linter[0])).status == 0 {
        run(who.command(linter[0]).args(&linter[1..]).arg(path)).ok();
    }
}

#[test]
fn each_gate_passes_a_sound_proposal_and_fails_a_forged_or_stale_one() {
    let [ada, bo, cy] = team();
    let root = ada.json(&["verify"])["root"].as_str().unwrap().to_owned();
    let script = |flags: &[&str]| {
        let path = ada.json(&[&["install", "--ci"], flags].concat())["path"].as_str().unwrap().to_owned();
        let gitlab = ["check-jsonschema", "--builtin-schema", "vendor.gitlab-ci"];
        lint(&ada, if flags == ["gitlab"] { &gitlab } else { &["actionlint"] }, &path);
        assert!(ada.read(&path).contains(&format!("SMEM_ROOT: \"{root}\"")));
        step(&ada.read(&path), "git smem verify")
    };
    let scripts = [&["forgejo"][..], &["gitlab"], &["github"], &["github", "--public"]].map(script);
    write(&ada.repo.join("notice.yml"), ada.file_at(CATALOG, ".github/workflows/smem-proposal.yml"));
    lint(&ada, &["actionlint"], "notice.yml");
    let gates = |head: &str, status: i32, said: &str| {
        bo.git(&["push", "--quiet", "--force", "origin", &format!("{head}:refs/pull/1/head")]);
        for (number, script) in scripts.iter().enumerate() {
            let runner = cy.at(cy.home.join(format!("runner-{number}-{}", said.len())));
            runner.clone_remote(&["--depth=1"]);
            let runner =
                runner.with_env("NUMBER", 1).with_env("CI_MERGE_REQUEST_IID", 1).with_env("SMEM_ROOT", &root);
            let done = runner.with_env("HEAD_SHA", head).with_env("CI_COMMIT_SHA", head).shell(script);
            assert_eq!(done.says(said).status, status, "{script}");
        }
    };
    bo.promote("a");
    gates(&bo.tip(), 0, "Verified");
    gates(&bo.remake(CATALOG, false), 1, "not signed");
    ada.smem(&["sync"]).ok();
    gates(&bo.tip(), 1, "bring it up to date");
}

#[test]
fn a_workflow_goes_where_the_forge_reads_the_teams_own() {
    let [ada, bo, _] = team();
    let path =
        |forge: &str| ada.json(&["install", "--ci", forge, "--dry-run"])["path"].as_str().unwrap().to_owned();
    assert_eq!(path("gitea"), ".gitea/workflows/smem-verify.yml");
    write(&ada.repo.join(".github/workflows/test.yml"), "on: push\n");
    assert_eq!([path("gitea"), path("forgejo")], [".github/workflows/smem-verify.yml"; 2]);
    write(&ada.repo.join(".gitea/workflows/test.yml"), "on: push\n");
    assert_eq!([path("gitea"), path("forgejo")], [".gitea/workflows/smem-verify.yml"; 2]);
    ada.smem(&["install", "--ci"]).ok().says("names no known forge").says("give --source or --binary");
    assert_eq!(ada.smem(&["install", "--ci", "gitea", "--public"]).status, 2);
    bo.smem(&["install", "--ci", "gitea", "--on-catalog"]).fails("admin");
    assert!(!bo.repo.join(".gitea").exists());
    ada.git(&["config", "smem.forge", "gitlab"]);
    ada.smem(&["install", "--ci", "--on-catalog"]).ok().says(".gitlab/smem-verify.yml");
    assert!(ada.file_at(CATALOG, ".gitlab-ci.yml").contains("smem-verify:"));
}

#[cfg(target_os = "linux")]
#[test]
fn the_gate_takes_an_archive_only_with_its_checksum() {
    let [ada, ..] = team();
    let packed = ada.shell(
        "mkdir -p v1/bin; echo program > v1/bin/git-smem; tar -czf ../v1.tar.gz v1; sha256sum ../v1.tar.gz",
    );
    ada.program("curl", r#"while [ "$1" != --output ]; do shift; done; cp ~/v1.tar.gz "$2""#);
    let install = |sum: &str| {
        ada.smem(&[
            "install",
            "--ci",
            "github",
            "--binary",
            "https://forge.example/v1.tar.gz",
            "--sha256",
            sum,
        ])
    };
    let download = |sum: &str| {
        install(sum).ok();
        lint(&ada, &["actionlint"], ".github/workflows/smem-verify.yml");
        ada.with_env("GITHUB_PATH", "path")
            .shell(&step(&ada.read(".github/workflows/smem-verify.yml"), "curl"))
    };
    assert_eq!(install("abc").says("no SHA-256 sum").status, 2);
    assert_eq!(download(&"0".repeat(64)).status, 1);
    assert!(!ada.home.join(".smem-gate/bin/git-smem").exists());
    download(&packed.stdout[..64]).ok();
    assert_eq!(ada.read("../.smem-gate/bin/git-smem"), "program\n");
}

#[test]
fn a_gate_that_compiles_names_a_commit_and_gitlabs_job_fits_any_pipeline() {
    let [ada, ..] = team();
    ada.shell("git tag -a -m One v1; git push -q origin v1; git commit -q --allow-empty -m Later; git push -q origin main").ok();
    let url = ada.world.remote().replace(' ', "%20");
    let written = |flags: &[&str]| {
        ada.smem(&[&["install", "--ci", "gitlab", "--on-catalog", "--source"], flags].concat()).ok();
        ada.read(".gitlab/smem-verify.yml")
    };
    assert!(written(&[&url]).contains(&format!("--rev {}", ada.git(&["rev-parse", "main"]))));
    assert!(written(&[&url, "--rev", "v1"]).contains(&format!("--rev {}", ada.git(&["rev-parse", "main^"]))));
    assert!(
        written(&[&url, "--rev", "main"]).contains(&format!("--rev {}", ada.git(&["rev-parse", "main"])))
    );
    ada.smem(&["install", "--ci", "gitlab", "--source", &url, "--rev", "3a8b602"]).fails("all the digits");
    assert!(written(&["file:///gone", "--rev", "v2"]).contains("--tag v2"));
    assert!(ada.read(".gitlab/smem-verify.yml").contains("  stage: \".pre\"\n"));
    assert!(
        ada.file_at(CATALOG, ".gitlab-ci.yml").contains("  stage: \"test\"\n"),
        "alone, .pre would not run"
    );
}
