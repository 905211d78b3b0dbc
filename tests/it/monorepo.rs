//! Rules for one folder, in a repository whose folders have an `AGENTS.md` of their own.

use crate::world::{Person, solo, write};

fn monorepo(targets: &str) -> Person {
    let ada = solo();
    for folder in ["", "web/", "web/admin/", "api/"] {
        write(&ada.repo.join(format!("{folder}AGENTS.md")), "# Our own words\n");
    }
    ada.shell(&format!(
        "git add -A; git commit -qm Files; git smem policy set targets {targets}
         git smem add Web --resolution 'Use hooks.' --path 'web/**'
         git smem add Admin --resolution 'Check roles.' --path 'web/admin/*.ts'
         git smem add Both --resolution 'Share types.' --path 'web/**' --path 'api/**'
         git smem add Docs --resolution 'Spell well.' --path 'docs/**'
         git smem render"
    ))
    .ok();
    ada
}

fn holders(ada: &Person, words: &str) -> String {
    ada.shell(&format!("git grep --untracked -l '{words}' | tr '\\n' ' '")).stdout.trim().to_owned()
}

#[test]
fn a_rule_goes_into_the_deepest_file_that_covers_its_paths() {
    let ada = monorepo("codex,opencode");
    let places = ["Use hooks", "Check roles", "Share types", "Spell well"].map(|words| holders(&ada, words));
    assert_eq!(places, ["web/AGENTS.md", "web/admin/AGENTS.md", "AGENTS.md", "AGENTS.md"]);
    ada.smem(&["render", "--check"]).ok();
    ada.smem(&["doctor"]).says("loads 4 rules from AGENTS.md, web/AGENTS.md, web/admin/AGENTS.md");

    write(&ada.repo.join("web/AGENTS.md"), ada.read("web/AGENTS.md").replace("Use hooks", "Use classes"));
    ada.smem(&["render", "--check"]).says("web/AGENTS.md").says("edited by hand");
    ada.shell("git checkout -q web/AGENTS.md; git smem retire manual:admin; git smem render").ok();
    assert_eq!(ada.read("web/admin/AGENTS.md"), "# Our own words\n");
}

#[test]
fn an_agent_that_does_not_look_there_gets_the_rule_its_own_way() {
    let ada = monorepo("codex,claude");
    assert_eq!(holders(&ada, "Use hooks"), "web/AGENTS.md");
    write(&ada.repo.join("CLAUDE.md"), "@AGENTS.md\n");
    ada.smem(&["render"]).ok();
    let found = holders(&ada, "Use hooks");
    assert!(
        found.starts_with(".claude/rules/smem-manual-web") && found.ends_with(" web/AGENTS.md"),
        "{found}"
    );
}

#[test]
fn a_vendored_project_keeps_the_block_of_its_own_catalog() {
    let (ada, vendor) = (monorepo("codex"), monorepo("codex"));
    write(&ada.repo.join("vendor/lib/AGENTS.md"), vendor.read("AGENTS.md"));
    ada.shell("git add -A; git smem render; git smem render --check").ok();
    assert_eq!(ada.read("vendor/lib/AGENTS.md"), vendor.read("AGENTS.md"));
}

#[test]
fn a_sparse_checkout_renders_as_a_whole_one_does() {
    let ada = monorepo("codex,cursor");
    ada.shell("git add -A; git commit -qm Rules; git sparse-checkout set api; git smem render --check; git smem render").ok();
    assert_eq!(ada.git(&["status", "--porcelain"]), "");
    ada.shell(
        "git smem edit manual:web --resolution 'Use signals.'; git smem render; git smem render --check",
    )
    .ok();
    assert!(
        ada.read("web/AGENTS.md").starts_with("# Our own words")
            && !ada.read("AGENTS.md").contains("signals")
    );
}

#[test]
fn a_file_comes_back_whole_whatever_its_line_ends() {
    let ada = monorepo("codex");
    for (number, own) in
        ["# Ours\r\rMore\r", "# Ours\r\n\r\nMore\r\n", "# Ours\n\nMore"].into_iter().enumerate()
    {
        write(&ada.repo.join("api/AGENTS.md"), own);
        ada.shell(&format!(
            "git smem add Api{number} --resolution 'Page all lists.' --path 'api/**'; git smem render"
        ))
        .ok();
        assert_eq!(holders(&ada, "Page all lists"), "api/AGENTS.md");
        ada.shell(&format!("git smem retire manual:api{number}; git smem render")).ok();
        assert_eq!(ada.read("api/AGENTS.md"), own);
    }
}
