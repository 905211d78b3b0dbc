//! Proposals that a forge squashes or rebases, and what must not get in that way.

use crate::world::{CATALOG, Person, team};

impl Person {
    /// Pushes what is unpublished as a proposal, and returns the commit that a forge would merge.
    pub fn proposed(&self, name: &str) -> String {
        self.smem(&["propose", name, "--push"]).ok();
        self.smem(&["propose", "--leave"]).ok();
        self.git(&["rev-parse", &format!("origin/smem/proposal/{name}")])
    }

    pub fn squash(&self, onto: &str, proposal: &str) -> String {
        self.commit_tree(&self.tree_of(&self.forge_merge(onto, proposal)), &[onto], "Catalog (#1)", false)
    }

    fn fresh_clone(&self) -> Person {
        let clone = self.at(self.home.join("fresh"));
        clone.clone_remote(&["--single-branch", "--branch", CATALOG]);
        clone
    }
}

#[test]
fn a_squash_is_traced_to_its_signers_by_us_and_by_plain_git() {
    let [ada, bo, cy] = team();
    bo.promote("a");
    bo.decide("reject", "b", &["--reason", "too rare"]).ok();
    bo.proposed("x");
    cy.smem(&["endorse", "x", "--push"]).ok();
    ada.promote("meanwhile");
    ada.smem(&["sync"]).ok();
    let squash = ada.squash(CATALOG, "origin/smem/proposal/x");
    ada.force_push(&squash);
    ada.git(&["push", "--quiet", "origin", ":smem/proposal/x"]);

    let fresh = ada.fresh_clone();
    fresh.smem(&["verify"]).ok().says("by 3 signers");
    assert_eq!(fresh.statuses(), "a=approved b=rejected meanwhile=approved");
    let log = fresh.json(&["log", "problem:test:a"]);
    let traced =
        |at: usize| ["action", "signer", "carried_by"].map(|key| log["decisions"][at][key].as_str().unwrap());
    assert_eq!([traced(0), traced(1)], [["endorse", &cy.email, &squash], ["promote", &bo.email, &squash]]);
    fresh.smem(&["show", "problem:test:a@1.0.0"]).ok().says("promote by bo@example.com");
    fresh.smem(&["init"]).ok();
    let page = include_str!("../../docs/audit.md").split_once("## What did a squash").unwrap().1;
    let recipes: Vec<_> =
        page.split("```sh\n").skip(1).map(|block| block.split("```").next().unwrap()).collect();
    fresh.shell(recipes[0]).ok().says("Rationale: too rare");
    fresh.shell(recipes[1]).ok().says("G bo@example.com reject: Trouble with b");

    bo.smem(&["sync"]).ok().says("The proposal x is merged");
    bo.smem(&["edit", "problem:test:a", "--resolution", "Mind it more."]).ok();
    bo.smem(&["sync"]).ok();
    ada.smem(&["sync"]).ok();
    ada.smem(&["diff", "problem:test:a"]).ok().says("1.0.0 -> 1.0.1");
}

#[test]
fn a_squash_that_adds_drops_or_alters_anything_is_refused() {
    let [ada, bo, _] = team();
    bo.promote("a");
    let path = bo.changed_path(CATALOG);
    bo.promote("b");
    let (sealed, base) = (bo.proposed("x"), ada.tip());
    let files = bo.git(&["ls-tree", "-r", "--name-only", &sealed, "proofs"]);
    let in_proof = |end: &str| files.lines().find(|file| file.ends_with(end)).unwrap();
    let altered =
        |path: &str| bo.tree_with(&sealed, path, &bo.file_at(&sealed, path).replace("Trouble", "Fun"));
    let without = |path: &str| {
        let script =
            format!("git read-tree {sealed}; git update-index --force-remove {path}; git write-tree");
        bo.with_env("GIT_INDEX_FILE", bo.home.join("index").display())
            .shell(&script)
            .ok()
            .stdout
            .trim()
            .to_owned()
    };
    bo.smem(&["verify", &bo.squash(&base, &sealed)]).ok();
    for (tree, rule) in [
        (bo.tree_with(&sealed, "catalog/extra.json", "{}"), "merge"),
        (bo.tree_with(&sealed, "allowed_signers", ""), "merge"),
        (bo.tree_with(&sealed, "proofs/note", "x"), "merge"),
        (bo.tree_with(&sealed, &in_proof("/version").replace("version", "note"), "x"), "proof"),
        (altered(&path), "merge"),
        (without(&path), "merge"),
        (altered(in_proof(&path)), "proof"),
        (altered(in_proof("/1.commit")), "proof"),
        (without(in_proof("/2.commit")), "proof"),
        (bo.tree_with(&sealed, in_proof("/version"), "2\n"), "upgrade"),
    ] {
        let squash = bo.commit_tree(&tree, &[&base], "Catalog (#1)", false);
        bo.refuses(&squash, &squash, rule);
    }
}

#[test]
fn an_old_proof_cannot_be_used_again() {
    let [ada, bo, _] = team();
    bo.promote("a");
    let sealed = bo.proposed("x");
    // Merged without its seal, so that the proof's folder is still free.
    bo.force_push(&format!("{sealed}^"));
    ada.smem(&["sync"]).ok();
    ada.smem(&["retire", "problem:test:a"]).ok();
    ada.smem(&["sync"]).ok();
    let again = ada.commit_tree(&ada.tree_of(&sealed), &[CATALOG], "Catalog (#1)", false);
    ada.refuses(&again, &again, "proof");
}

#[test]
fn a_rebase_may_not_slip_a_commit_in() {
    let [ada, bo, _] = team();
    bo.promote("a");
    bo.promote("b");
    let sealed = bo.proposed("x");
    ada.promote("meanwhile");
    ada.smem(&["sync"]).ok();
    let rebased = |between: &str| {
        let script = format!(
            "git worktree add -qf --detach ../rebase {CATALOG}; cd ../rebase; git cherry-pick {sealed}~2 >&2; {between}
             git cherry-pick {sealed}~2..{sealed} >&2; git rev-parse HEAD; cd ..; rm -rf rebase"
        );
        ada.shell(&script).ok().stdout.trim().to_owned()
    };
    ada.aside(|| {
        ada.set_catalog(&rebased(""));
        ada.smem(&["diff"]).ok().says("Trouble with a").says("Trouble with b");
        std::fs::remove_file(ada.repo.join(".git/smem/verified")).unwrap();
    });
    let slipped = rebased("echo x > x; git add x; git commit -qm Slip;");
    assert_eq!(ada.smem(&["verify", &slipped]).status, 1);
    // Half a rebase has no proof yet.
    assert_eq!(ada.smem(&["verify", &format!("{}^", rebased(""))]).status, 1);
}

#[test]
fn a_commit_that_was_squashed_still_counts_as_part_of_the_catalog() {
    let [ada, bo, _] = team();
    bo.promote("a");
    let signed = bo.tip();
    bo.shell("git smem render; git add .; git commit -qm Rules; git push -q origin main").ok();
    bo.force_push(&bo.squash("origin/smem/catalog", &bo.proposed("x")));
    bo.git(&["push", "--quiet", "origin", ":smem/proposal/x"]);
    let runner = ada.at(ada.home.join("runner"));
    runner.clone_remote(&["--depth=1"]);
    runner.smem(&["render", "--check"]).ok().says("as the catalog has them");
    runner.smem(&["verify", "--require", &signed]).ok();
}

#[test]
fn a_repair_keeps_a_removal_whose_squash_came_after_the_keys_last_decision() {
    let [ada, bo, _] = team();
    ada.smem(&["signer", "remove", &bo.email]).ok();
    let sealed = ada.proposed("x");
    bo.promote("a");
    bo.smem(&["sync"]).ok();
    ada.smem(&["sync"]).ok();
    ada.force_push(&ada.squash(CATALOG, &sealed));
    ada.smem(&["sync"]).fails("it removes a key that signed commit");
    ada.smem(&["repair"]).ok();
    assert!(!ada.smem(&["signer", "list"]).ok().stdout.contains(&bo.email));
}

#[test]
fn a_repair_can_be_squashed_whatever_it_undoes() {
    for name in [None, Some("Icon\r"), Some("two\nlines")] {
        let [ada, bo, _] = team();
        let tree = name.map_or_else(|| bo.tree_of(CATALOG), |name| bo.tree_with(CATALOG, name, "x"));
        bo.force_push(&bo.commit_tree(&tree, &[CATALOG], "Start CI", false));
        ada.smem(&["repair"]).ok();
        let proposed = ada.proposed("x");
        if name == Some("two\nlines") {
            ada.smem(&["propose", "x"]).ok().says("It has no proof");
        } else {
            ada.smem(&["verify", &ada.squash("origin/smem/catalog", &proposed)]).ok();
        }
    }
}
