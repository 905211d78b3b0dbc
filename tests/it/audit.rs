//! Reading the catalog and its history.

use crate::world::{Person, solo};

fn history() -> Person {
    let ada = solo();
    let on = |day: &str| ada.with_env("GIT_COMMITTER_DATE", format!("{day}T12:00:00Z"));
    on("2020-01-05")
        .decide("promote", "errcheck", &["--resolution", "Check every error.", "--reason", "it bites weekly"])
        .ok();
    on("2020-02-05").decide("reject", "dupl", &["--reason", "the linter says enough"]).ok();
    ada.smem(&["edit", "errcheck", "--resolution", "Check every returned error.", "--reason", "clearer"])
        .ok();
    ada
}

#[test]
fn log_and_list_filter() {
    let ada = history();
    let logged = |flags: &[&str]| {
        let log = ada.json(&[&["log"], flags].concat());
        log["decisions"]
            .as_array()
            .unwrap()
            .iter()
            .map(|entry| entry["action"].as_str().unwrap())
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(logged(&[]), "bump reject promote init");
    assert_eq!(logged(&["errcheck"]), "bump promote");
    assert_eq!(logged(&["--action", "reject,init"]), "reject init");
    assert_eq!(logged(&["--since", "2020-02-01", "--until", "2020-02-05"]), "reject");
    assert_eq!(
        (logged(&["--signer", "ADA", "-n1"]), logged(&["--signer", "bo"])),
        ("bump".to_owned(), String::new())
    );
    let listed =
        |flags: &[&str]| ada.json(&[&["list"], flags].concat())["patterns"].as_array().unwrap().len();
    assert_eq!(
        [&["--status=rejected"][..], &["--agent=claude"], &["--agent=grok"], &["RETURNED"]].map(listed),
        [1, 2, 0, 1]
    );
    ada.smem(&["show", "sp-problem-test"]).fails("matches 2 patterns");
}

#[test]
fn earlier_versions_can_be_shown_and_compared() {
    let ada = history();
    assert_eq!(ada.pattern("errcheck@1.0.0")["resolutions"][0]["summary"], "Check every error.");
    ada.smem(&["show", "errcheck@3.0.0"]).fails("its versions are 1.0.0, 1.0.1");
    for names in [
        &[][..],
        &["errcheck"],
        &["errcheck@1.0.0"],
        &["errcheck@1.0.0", "errcheck@1.0.1"],
        &["errcheck", "1.0.0", "1.0.1"],
        &["smem/catalog~1..smem/catalog"],
    ] {
        ada.smem(&[&["diff"], names].concat())
            .ok()
            .says("1.0.0 -> 1.0.1")
            .says("resolutions[0].summary\n    Check every {+returned+} error.");
    }
    assert_eq!(ada.json(&["diff", "smem/catalog~3"])["changes"].as_array().unwrap().len(), 2);
    ada.smem(&["diff", "main"]).fails("no pattern and no revision");
}

#[test]
fn every_recipe_of_the_audit_page_answers_its_question() {
    let ada = history();
    let page = include_str!("../../docs/audit.md")
        .replace("problem:lint:", "problem:test:")
        .replace("problem-lint-", "problem-test-");
    let recipes: Vec<_> = page
        .split("## What did a squash")
        .next()
        .unwrap()
        .split("```sh\n")
        .skip(1)
        .map(|block| block.split("```").next().unwrap())
        .collect();
    // What each must show, and what it must not.
    let answers = [
        ("ada@example.com G 1.0.0 it bites weekly", "clearer"),
        ("the linter says enough", "weekly"),
        ("bump: Trouble with errcheck", "reject"),
        ("+      \"summary\": \"Check every returned error.\"", "dupl"),
        ("promote: Trouble with errcheck", "init"),
        ("init: start", "promote"),
        ("4 G ada@example.com", "N"),
    ];
    assert_eq!(recipes.len(), answers.len());
    for (recipe, (present, absent)) in recipes.into_iter().zip(answers) {
        assert!(!recipe.contains("git smem"), "{recipe}");
        assert!(!ada.shell(recipe).ok().says(present).stdout.contains(absent), "{recipe}");
    }
}
