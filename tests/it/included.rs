//! One catalog for many repositories.

use crate::world::{CATALOG, Person, solo, team};

/// A team whose policy includes the catalog of the person who comes first.
fn including() -> (Person, [Person; 3]) {
    let (shared, team) = (solo(), team());
    shared.smem(&["add", "Use pnpm", "--resolution", "Run pnpm, never npm.", "--never", "npm"]).ok();
    shared.promote("globs");
    shared.decide("reject", "noise", &[]).ok();
    let (url, root) = (shared.repo.to_string_lossy().into_owned(), shared.json(&["verify"])["root"].clone());
    let include = |root: &str| team[0].smem(&["policy", "include", "org", &url, "--root", root]);
    include(&team[0].tip()).fails("and not at");
    include(team[0].json(&["verify"])["root"].as_str().unwrap()).fails("its own");
    include(root.as_str().unwrap()).ok().says("include the catalog org");
    team[0].smem(&["sync"]).ok();
    (shared, team)
}

#[test]
fn its_rules_arrive_with_their_origin_and_can_be_turned_down() {
    let (shared, [ada, bo, _]) = including();
    bo.smem(&["sync"]).ok().says("The included catalog org has news");
    assert_eq!(bo.statuses(), "globs=approved use-pnpm=approved");
    bo.smem(&["list"]).ok().says("Use pnpm (from org)");
    bo.smem(&["status"]).ok().says("2 approved");
    bo.smem(&["retire", "manual:use-pnpm"]).fails("included catalog");
    assert_eq!(bo.pattern("manual:use-pnpm")["included_from"], "org");
    bo.smem(&["lookup", "install with pnpm"]).ok().says("never npm");
    let review = bo.json(&[
        "review",
        "--auto-approve",
        "--from",
        &bo.candidates(&[crate::world::candidate("globs", 9)]),
    ]);
    assert_eq!(bo.tip(), ada.tip(), "{review}");

    assert_eq!(bo.json(&["guard", "list"])["guards"], serde_json::json!([]));
    ada.smem(&["policy", "set", "include.org.guards", "true"]).ok();
    ada.smem(&["guard", "test", "npm install"]).ok().says("stopped");

    bo.smem(&["reject", "manual:use-pnpm", "--reason", "this one uses yarn"]).ok();
    shared.promote("later");
    bo.smem(&["sync"]).ok();
    std::fs::rename(&shared.repo, shared.home.join("away")).unwrap();
    bo.smem(&["sync"]).ok().says("org was not brought up to date");
    bo.smem(&["render"]).ok();
    let rules = bo.read("AGENTS.md");
    assert!(
        rules.contains("Mind globs") && rules.contains("Mind later") && !rules.contains("pnpm"),
        "{rules}"
    );

    ada.smem(&["policy", "exclude", "org"]).ok().says("exclude the catalog org");
    assert_eq!(ada.statuses(), "");
}

#[test]
fn it_moves_only_forward_and_only_as_far_as_it_verifies() {
    let (shared, [ada, bo, _]) = including();
    let before = shared.tip();
    shared.promote("signed");
    shared.promote("forged");
    shared.set_catalog(&shared.remake(CATALOG, false));
    for person in [&ada, &bo] {
        person.smem(&["sync"]).ok().says("it is not signed");
        assert_eq!(person.statuses(), "globs=approved signed=approved use-pnpm=approved");
    }
    shared.set_catalog(&before);
    ada.smem(&["sync"]).ok().says("does not descend");
    ada.git(&["gc", "--quiet", "--prune=now"]);
    assert_eq!(ada.statuses(), "globs=approved signed=approved use-pnpm=approved");
}

#[test]
fn a_block_is_checked_against_the_commits_that_it_names() {
    let (shared, [ada, _, cy]) = including();
    ada.smem(&["render"]).ok();
    ada.shell("git add .; git commit -qm Rules; git push -q origin main").ok();
    shared.promote("later");
    let runner = cy.at(cy.home.join("runner"));
    runner.clone_remote(&["--depth=1"]);
    runner.smem(&["render", "--check"]).ok().says("the catalog has newer rules");
    let named = shared.git(&["rev-parse", "smem/catalog^"]);
    for other in [String::new(), format!(",{}", ada.tip())] {
        crate::world::write(
            &runner.repo.join("AGENTS.md"),
            ada.read("AGENTS.md").replace(&format!(",{named}"), &other),
        );
        assert_eq!(runner.smem(&["render", "--check"]).says("each included catalog").status, 1);
    }
}

#[test]
fn a_block_may_not_name_a_commit_that_a_repair_dropped() {
    let (shared, [ada, ..]) = including();
    let sound = shared.tip();
    shared.promote("forged");
    let forged = shared.remake(CATALOG, false);
    shared.set_catalog(&forged);
    shared.smem(&["repair", "--drop", "all"]).ok();
    ada.shell("git smem sync && git smem render").ok();
    let block = ada.read("AGENTS.md");
    for (named, status) in [(&sound, 0), (&forged, 1)] {
        ada.write("AGENTS.md", block.replace(&shared.tip(), named));
        let done = ada.smem(&["render", "--check"]);
        assert_eq!(
            (done.status, done.stdout.contains("each included catalog")),
            (status, status == 1),
            "{done:?}"
        );
    }
}

/// A server that takes one connection and never finishes its answer. Its thread ends when the client has hung up.
#[cfg(target_os = "linux")]
fn stalling(start: &'static str) -> (u16, std::thread::JoinHandle<()>) {
    use std::io::{Read as _, Write as _};
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let serve = move || {
        let (mut stream, _) = listener.accept().unwrap();
        drop(stream.write_all(start.as_bytes()));
        while !start.is_empty() && stream.write_all(b"x").is_ok() {
            std::thread::sleep(std::time::Duration::from_millis(50));
        }
        drop(stream.read_to_end(&mut Vec::new()));
    };
    (port, std::thread::spawn(serve))
}

#[cfg(target_os = "linux")]
#[test]
fn catalogs_that_never_answer_cost_a_warning_each_and_leave_nothing_running() {
    let (shared, [ada, ..]) = including();
    let root = shared.json(&["verify"])["root"].as_str().unwrap().to_owned();
    let (silent, trickling, daemon) = (stalling(""), stalling("HTTP/1.1 200 OK\r\nX-Wait: "), stalling(""));
    // This ssh has a child of its own, and neither ends when asked to.
    ada.program("ssh", r#"trap '' TERM; sleep 600 & echo $$ $! > "$HOME/ids"; wait"#);
    let addresses = [
        ("a", format!("http://127.0.0.1:{}/a", silent.0)),
        ("b", format!("http://127.0.0.1:{}/b", trickling.0)),
        ("c", format!("git://127.0.0.1:{}/c", daemon.0)),
        ("d", "ssh://127.0.0.1/d".to_owned()),
    ];
    let mut policy = ada.smem(&["policy"]).ok().stdout;
    for (name, address) in &addresses {
        policy += &format!("\n[include.{name}]\nremote = \"{address}\"\nroot = \"{root}\"\n");
    }
    ada.write("../policy.toml", policy);
    ada.smem(&["policy", "edit", "--from", "../policy.toml"]).ok();
    ada.git(&["config", "smem.includeTimeout", "3"]);
    shared.promote("later");

    let mut done = ada.smem(&["sync"]).ok().says("The included catalog org has news");
    for (name, address) in &addresses {
        done = done
            .says(&format!("{name} was not brought up to date: {address} did not send it within 3 seconds"));
    }
    [silent, trickling, daemon].into_iter().for_each(|(_, server)| server.join().unwrap());
    for id in ada.read("../ids").split_whitespace() {
        let is_alive = || std::fs::read(format!("/proc/{id}/cmdline")).is_ok_and(|line| !line.is_empty());
        // A kill takes a moment to arrive.
        let has_ended = (0..200).any(|_| {
            std::thread::sleep(std::time::Duration::from_millis(50));
            !is_alive()
        });
        assert!(has_ended, "process {id} is still running");
    }
    ada.smem(&["policy", "include", "e", "ssh://127.0.0.1/e", "--root", &root])
        .fails("smem.includeTimeout SECONDS");
}

#[test]
fn its_address_stays_one_word_in_a_hint() {
    let ada = solo();
    let root = "1".repeat(40);
    for (address, words) in [("/no/it's $(here)", "fetch|/no/it's $(here)|"), ("-odd", "fetch|--|-odd|")] {
        let said = ada
            .smem(&["policy", "include", "--root", &root, "--", "org", address])
            .fails("cannot fetch")
            .stderr;
        let command = said.rsplit('`').nth(1).unwrap();
        assert_eq!(ada.shell(&format!("git() {{ printf '%s|' \"$@\"; }}; {command}")).ok().stdout, words);
    }
}
