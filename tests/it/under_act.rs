//! The gate's workflow, run by `act` with no container.

use serde_json::json;

use crate::world::{CATALOG, Output, Person, run, team, write};

/// Stands in for `actions/cache`, with the same inputs, and keeps each key's folder in `$CACHES`.
const CACHE: [(&str, &str); 2] = [
    (
        "action.yml",
        "name: cache\ninputs: { path: {}, key: {} }\nruns: { using: node20, main: index.js, post: index.js }\n",
    ),
    (
        "index.js",
        r#"const fs = require("fs"), { CACHES, HOME, INPUT_KEY, INPUT_PATH } = process.env;
           const places = [`${CACHES}/${INPUT_KEY}`, INPUT_PATH.replace("~", HOME)];
           const [from, to] = fs.existsSync(places[0]) ? places : places.reverse();
           if (fs.existsSync(from)) fs.cpSync(from, to, { recursive: true });"#,
    ),
];

/// Runs the gate on a new machine, for the pull request with this head.
fn gate(ada: &Person, head: &str, machine: &str) -> Output {
    ada.git(&["push", "--quiet", "--force", "origin", &format!("{head}:refs/pull/7/head")]);
    let runner = ada.world.person(machine);
    runner.clone_remote(&[]);
    // It notes what it was asked to compile, and installs the program under test.
    let install = format!(
        r#"echo "$*" >> "$HOME/../compiled"; mkdir -p "$4/bin"; printf '#!/bin/sh\nexec "{}" "$@"' > "$4/bin/git-smem"; chmod +x "$4/bin/git-smem""#,
        env!("CARGO_BIN_EXE_git-smem")
    );
    runner.program("cargo", &install);
    let runner = runner.without_program("git-smem").with_env("CACHES", ada.world.path("caches").display());
    let request =
        json!({ "pull_request": { "number": 7, "head": { "sha": head }, "base": { "ref": CATALOG } } });
    write(&runner.home.join("event.json"), request.to_string());
    let local = format!("actions/cache@v5={}", ada.world.path("cache-action").display());
    let flags = "pull_request_target -P ubuntu-latest=-self-hosted --no-cache-server --container-daemon-socket - \
                 --action-offline-mode --eventpath ../event.json --artifact-server-addr 127.0.0.1 --cache-server-addr 127.0.0.1";
    let mut act = runner.with_env("ACT_DISABLE_VERSION_CHECK", 1).command("act");
    // It does not quote the paths of its scripts.
    let actions = tempfile::tempdir().unwrap();
    run(act
        .args(flags.split_whitespace())
        .args(["--local-repository", &local, "--action-cache-path"])
        .arg(actions.path()))
}

#[test]
#[ignore = "needs the act that .ci/run installs"]
fn the_gate_compiles_one_commit_once_and_judges_each_proposal() {
    let [ada, ..] = team();
    CACHE.iter().for_each(|(name, text)| write(&ada.world.path("cache-action").join(name), text));
    let source = ada.project("tool");
    let url = format!("file://{}", source.repo.display()).replace(' ', "%20");
    ada.smem(&["install", "--ci", "github", "--source", &url]).ok();
    ada.shell("git add -A; git commit -qm Gate; git push -q origin main").ok();
    let pinned = source.git(&["rev-parse", "HEAD"]);
    source.git(&["commit", "--quiet", "--allow-empty", "--message=Later"]);

    ada.promote("a");
    gate(&ada, &ada.tip(), "first").ok().says("Verified");
    assert_eq!(gate(&ada, &ada.remake(CATALOG, false), "second").says("not signed").status, 1);
    let compiled = std::fs::read_to_string(ada.world.path("compiled")).unwrap();
    assert!(compiled.lines().count() == 1 && compiled.contains(&format!("--rev {pinned}")), "{compiled}");
}
