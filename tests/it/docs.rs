//! Pages that are generated from the code.

use std::path::Path;

use crate::world::{World, solo};

/// Compares a file with what it should hold, or rewrites it if `UPDATE` is set.
fn keep_current(name: &str, expected: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(name);
    if std::env::var_os("UPDATE").is_some() {
        std::fs::write(&path, expected).unwrap();
    }
    let actual = std::fs::read_to_string(path).unwrap_or_default().replace("\r\n", "\n");
    assert!(actual == expected, "{name} is out of date; refresh it with `UPDATE=1 cargo test`");
}

#[test]
fn short_help_lists_only_the_daily_commands() {
    let ada = solo();
    let short = ada.smem(&["-h"]).ok().says("git smem help").stdout;
    assert_eq!(short.lines().filter(|line| line.starts_with("  ") && !line.contains(" -")).count(), 13);
}

#[test]
fn a_name_that_help_does_not_list_is_misuse() {
    let ada = solo();
    for line in [
        "state",
        "patterns pnpm",
        "session start",
        "session end --yes",
        "list --flavor codex",
        "add Title --resolution Text --flavor codex",
        "graph loadcontext Kiln",
        "graph buildcontext entities []",
        "graph deletecontext entities []",
        "graph advancedcontext",
    ] {
        let words: Vec<_> = line.split(' ').collect();
        assert_eq!(ada.smem(&words).status, 2, "{line}");
    }
}

#[test]
fn the_command_reference_is_current() {
    let ada = World::new().person("ada");
    let help = |words: &[&str]| {
        ada.smem(&[words, &["-h"]].concat())
            .ok()
            .stdout
            .lines()
            .map(|line| format!("{}\n", line.trim_end()))
            .collect::<String>()
    };
    let top = help(&[]);
    let all = ada.smem(&["help"]).ok().stdout;
    let all = all.split_once("\nOptions:").unwrap().0.split_once("[COMMAND]\n\n").unwrap().1;
    let mut page = format!(
        "# Commands\n\nGenerated from `-h` by a test. Exit status is 0, 1 for a failure or a failed check, and 2 for misuse.\n\n```text\n{top}```\n\n`git smem help` lists them all:\n\n```text\n{all}```\n"
    );
    for name in all
        .lines()
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
        .filter(|name| name.starts_with(char::is_lowercase))
    {
        let own = help(&[name]);
        page.push_str(&format!("\n## {name}\n\n```text\n{own}```\n"));
        let listed =
            own.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
        for sub in
            listed.filter_map(|line| line[2..].split(' ').next()).filter(|sub| !["", "help"].contains(sub))
        {
            page.push_str(&format!("\n### {name} {sub}\n\n```text\n{}```\n", help(&[name, sub])));
        }
    }
    keep_current("docs/cli.md", &page);
}

#[test]
fn the_json_schemas_are_current() {
    use smem_ledger::{Note, Pattern};
    for (name, schema) in [("pattern", schemars::schema_for!(Pattern)), ("note", schemars::schema_for!(Note))]
    {
        keep_current(&format!("catalog/schema/{name}.schema.json"), &format!("{:#}\n", schema.as_value()));
    }
}
