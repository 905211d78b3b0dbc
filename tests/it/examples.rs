//! The manual is held to the product: its examples run, and its links, commands and flags exist.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::hubs::{Hub, TOKEN};
use crate::sessions::{Call, GLOB, three};
use crate::world::{Person, World, solo, team, write};

fn page(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(name)
}

fn pages() -> Vec<(PathBuf, String)> {
    let docs = std::fs::read_dir(page("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = docs.filter(|path| path.extension().unwrap() == "md").chain([page("README.md")]);
    pages.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}

/// The contents of a page's fences of one language.
fn blocks(name: &str, language: &str) -> Vec<String> {
    let text = std::fs::read_to_string(page(name)).unwrap();
    let fence = if text.contains(&format!("````{language}")) { "````" } else { "```" };
    let opening = format!("\n{fence}{language}\n");
    let content = |rest: &str| format!("{}\n", rest.split_once(&format!("\n{fence}\n")).unwrap().0);
    text.split(&opening).skip(1).map(content).collect()
}

fn shell_lines(name: &str) -> Vec<String> {
    blocks(name, "sh").concat().replace("\\\n", "").lines().map(str::to_owned).collect()
}

/// An admin whose agents keep meeting a linter, and a teammate.
fn stage() -> [Person; 2] {
    const LINT: [Call; 2] = [
        ("golangci-lint run", 1, "cmd/a.go:3:1: Error return value is not checked (errcheck)"),
        ("golangci-lint run", 0, "0 issues."),
    ];
    let [ada, bo, _] = team();
    three(&ada, "lint", &LINT);
    three(&ada, "glob", &GLOB);
    [ada, bo]
}

/// The pages whose shell examples all run as typed, top to bottom, and what they must have printed.
const PLAIN: [(&str, &[&str]); 4] = [
    ("daily-use", &["Agents get 1 rule", "is retired", "index on name", "Drop the index"]),
    ("configuration", &["min_sessions", "policy: "]),
    ("agents", &["Dry run", "sp-manual-use-pnpm"]),
    ("measuring", &["is all that would go"]),
];

fn run_page(name: &str, ada: &Person, expected: &[&str]) -> String {
    let said: String = shell_lines(&format!("docs/{name}.md"))
        .iter()
        .map(|line| {
            println!("$ {line}");
            let done = ada.shell(line).ok();
            done.stdout + &done.stderr
        })
        .collect();
    expected.iter().for_each(|text| assert!(said.contains(text), "{name}: {text:?} is not in:\n{said}"));
    said
}

#[test]
fn the_examples_of_the_guides_run() {
    for (name, expected) in PLAIN {
        run_page(name, &stage()[0], expected);
    }
}

fn assert_shows_what_is_printed(name: &str, ada: &Person) {
    let changing = Regex::new(r"\b[0-9a-f]{8,}\b|\d{4}-\d\d-\d\d( \d\d:\d\d)?").unwrap();
    let said = run_page(name, ada, &[]);
    for line in blocks(&format!("docs/{name}.md"), "text").concat().lines() {
        let shown = changing.replace_all(line, "");
        assert!(changing.replace_all(&said, "").contains(&*shown), "{line:?} is not in:\n{said}");
    }
}

#[test]
fn daily_use_shows_what_is_printed() {
    assert_shows_what_is_printed("daily-use", &stage()[0]);
}

#[test]
fn personal_rules_shows_what_is_printed() {
    assert_shows_what_is_printed("personal-rules", &stage()[0]);
}

#[test]
fn the_examples_of_memory_run() {
    let [ada, _] = stage();
    crate::history::history(&ada);
    ada.smem(&["capture"]).ok();
    let said = run_page("memory", &ada, &["Brief saved", "Use SQLite for the queue", "Queue", "suggest"]);
    assert!(blocks("docs/memory.md", "text")[0].lines().all(|line| said.contains(line)), "{said}");
}

#[test]
fn guards_shows_what_is_printed() {
    let ada = solo().with_env("SMEM_OS", "linux").without_program("python");
    write(&ada.repo.join("src/cart.ts"), "");
    three(&ada, "python", &crate::guards::PYTHON);
    assert_shows_what_is_printed("guards", &ada);
}

#[test]
fn the_examples_of_reviewing_detection_and_learning_run() {
    let [ada, _] = stage();
    ada.smem(&["promote", "errcheck"]).ok();
    run_page("reviewing", &ada, &["sp-manual-migrations", "1.0.0 -> 2.0.0"]);
    write(&ada.home.join("policy"), ada.smem(&["policy"]).stdout + &blocks("docs/detection.md", "toml")[0]);
    ada.smem(&["policy", "edit", "--from", "../policy"]).ok();
    three(&ada, "stale", &[("make test", 1, "error: fixtures for orders are out of date")]);
    ada.smem(&["detect"]).ok().says("The orders fixtures are stale");
    crate::lessons::unexplained(&ada);
    run_page("learning", &ada, &["Waiting to be read", "## Failures that recur", "worked in 1 session"]);
}

#[test]
fn the_examples_for_teams_run() {
    let [ada, bo] = stage();
    let dev = ada.world.person("dev");
    dev.clone_remote(&[]);
    for line in shell_lines("docs/teams.md") {
        if line.contains("# a newcomer") {
            dev.shell(&line).ok();
            std::fs::copy(dev.home.join("smem/keys/signing_ed25519.pub"), ada.repo.join("dev.pub")).unwrap();
        } else {
            if line.contains("# a teammate") { &bo } else { &ada }.shell(&line).ok();
        }
    }
    dev.smem(&["sync"]).ok();
    assert_eq!(dev.statuses(), "errcheck=approved");
    dev.promote("own");
}

#[test]
fn the_examples_of_workplans_and_formats_run() {
    let [ada, _] = stage();
    write(&ada.repo.join("workplans/offline.md"), &blocks("docs/workplans.md", "markdown")[0]);
    write(&ada.repo.join(".memories/memory.yaml"), &blocks("docs/formats.md", "yaml")[0]);
    ada.smem(&["recall"]).ok().says("Use SQLite for the queue");
    ada.shell("git add workplans; git commit -qm Plan").ok();
    write(&ada.repo.join("token"), TOKEN);
    let (hub, lines) = (Hub::for_team(&ada), shell_lines("docs/hub.md"));
    // A test listens on loopback only and on no fixed port, so these lines are just parsed.
    let (serving, sending): (Vec<_>, Vec<_>) = lines.into_iter().partition(|line| line.contains("hub serve"));
    serving.iter().for_each(|line| drop(ada.shell(&format!("{} -h", line.split('#').next().unwrap())).ok()));
    ada.shell(&sending.join("\n").replace("https://hub.example.com", &hub.url()).replace("...", TOKEN)).ok();
    assert_eq!(hub.list("/tasks/", &["title", "status"]), "Queue writes/progress, Replay the queue/todo");
    run_page("workplans", &ada, &["APP-WP-0001-T03"]);
}

#[test]
fn the_readme_shows_what_the_demo_prints() {
    let shown = World::new().person("ada").smem(&["demo"]).ok().stdout;
    for line in blocks("README.md", "text").concat().lines() {
        assert!(shown.contains(line), "{line:?} is not in:\n{shown}");
    }
}

#[test]
fn no_page_has_shell_examples_that_nothing_runs() {
    // All but the last two have tests of their own, and those run only cargo.
    let others = [
        "README",
        "audit",
        "learning",
        "guards",
        "hub",
        "memory",
        "personal-rules",
        "reviewing",
        "teams",
        "workplans",
        "benchmarks",
        "contributing",
    ];
    for (path, _) in pages().iter().filter(|(_, text)| text.contains("```sh\n")) {
        let name = path.file_stem().unwrap().to_str().unwrap();
        assert!(others.contains(&name) || PLAIN.iter().any(|(plain, _)| *plain == name), "{name}");
    }
}

#[test]
fn every_link_leads_somewhere() {
    let link = Regex::new(r"\]\(([^)#:]*)(?:#([^)]+))?\)").unwrap();
    let anchor = |heading: &str| {
        heading
            .trim_start_matches('#')
            .trim()
            .to_lowercase()
            .replace(' ', "-")
            .replace(['\'', ',', '?', '`'], "")
    };
    for (path, text) in pages() {
        for found in link.captures_iter(&text) {
            let target = if found[1].is_empty() { path.clone() } else { path.with_file_name(&found[1]) };
            let has = |wanted: regex::Match| {
                let text = std::fs::read_to_string(&target).unwrap();
                text.lines().any(|line| line.starts_with('#') && anchor(line) == wanted.as_str())
            };
            assert!(target.exists() && found.get(2).is_none_or(has), "{}: {}", path.display(), &found[0]);
        }
    }
}

#[test]
fn every_command_and_flag_that_a_page_or_a_hint_names_exists() {
    let (ada, mut helps) = (World::new().person("ada"), HashMap::new());
    let named = Regex::new(r"`git smem ([a-z]+)((?: [^`\n]*)?)`").unwrap();
    let sources =
        ["src", "crates", "hooks"].into_iter().flat_map(|folder| walkdir::WalkDir::new(page(folder)));
    let sources = sources.map(|entry| entry.unwrap().into_path());
    let sources = sources.filter_map(|path| Some((path.clone(), std::fs::read_to_string(path).ok()?)));
    for (path, text) in pages().into_iter().chain(sources) {
        for found in named.captures_iter(&text).filter(|found| &found[1] != "help") {
            let (command, rest) = (&found[1], found[2].split_whitespace().collect::<Vec<_>>());
            let mut help = |words: &[&str]| {
                let ask = || ada.smem(&[words, &["-h"]].concat()).ok().stdout;
                helps.entry(words.join(" ")).or_insert_with(ask).clone()
            };
            let mut words = vec![command];
            let mut text = help(&words);
            for word in &rest {
                if !text.contains(&format!("\n  {word} ")) || word.starts_with('-') {
                    break;
                }
                words.push(word);
                text = help(&words);
            }
            for flag in rest.iter().filter(|word| word.starts_with("--") && !word.contains('{')) {
                assert!(text.contains(flag), "{}: {}", path.display(), &found[0]);
            }
        }
    }
}
