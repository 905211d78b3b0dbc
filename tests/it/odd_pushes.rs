//! Whatever a stranger pushes is at worst an unproven commit, which `verify` names and an admin can drop.

use crate::world::{CATALOG, Output, Person, team};

/// Shell functions that make trees, which no index could hold.
const TOOLS: &str = r#"
    blob() { git hash-object -w --stdin; }
    # many COUNT MODE KIND ID [SUFFIX]: a tree that names one object so often.
    many() { for n in $(seq "$1"); do printf '%s %s %s\t%s%s\n' "$2" "$3" "$4" "$n" "${5-}"; done | git mktree --missing; }
    # with TREE NAME MODE KIND ID: that tree with one entry replaced.
    with() { { git ls-tree "$1" | grep -v "	$2\$" || true; printf '%s %s %s\t%s\n' "$3" "$4" "$5" "$2"; } | git mktree --missing; }
    folder() { with "$1" "$2" 040000 tree "$3"; }
    # bomb TREE: that tree, a thousand million times.
    bomb() { t=$1; for _ in 1 2 3 4 5 6 7 8 9; do t=$(many 10 040000 tree "$t"); done; echo "$t"; }
    empty=$(git mktree </dev/null)
    files=$(bomb "$(many 1 100644 blob "$(echo x | blob)")")
    large=$(head -c 4000000 /dev/zero | tr '\0' y | blob)
"#;

impl Person {
    /// What a script prints that has the [`TOOLS`].
    fn crafted(&self, script: &str) -> String {
        self.shell(&format!("{TOOLS}\n{script}")).ok().stdout.trim().to_owned()
    }

    /// Runs `git smem` with 1 GiB of data. The time is generous, since this build is not optimised.
    fn capped(&self, arguments: &str) -> Output {
        self.shell(&format!("ulimit -d 1048576; ulimit -t 60; git smem {arguments}"))
    }

    /// Pushes a commit as a proposal, and then as the catalog. The team goes on, and this admin drops it.
    #[track_caller]
    fn outlasts(&self, commit: &str) {
        self.git(&[
            "push",
            "--quiet",
            "--force",
            "origin",
            &format!("{commit}:refs/heads/smem/proposal/odd"),
        ]);
        self.capped("sync").ok();
        self.capped("status").ok();
        self.force_push(commit);
        self.capped("sync").fails("does not verify");
        self.capped("repair --drop all").ok().says("Dropped");
        self.capped("sync").ok();
        self.capped("verify").ok();
    }
}

/// An admin, a pushed proposal's seal, and the folder of its proof.
fn sealed_proposal() -> (Person, String, String) {
    let [ada, ..] = team();
    ada.promote("a");
    let sealed = ada.proposed("x");
    let tip = ada.git(&["rev-parse", &format!("{sealed}^")]);
    (ada, sealed, format!("proofs/{}/{tip}", &tip[..2]))
}

#[test]
fn a_proof_may_have_only_paths_that_a_file_can_have() {
    let (ada, sealed, folder) = sealed_proposal();
    let written = ada.changed_path(&format!("{sealed}^"));
    let squash = |removed: &str| {
        let tree = ada.tree_with(&sealed, &format!("{folder}/1.removed"), removed);
        ada.commit_tree(&tree, &[CATALOG], "Catalog (#1)", false)
    };
    for (removed, cause) in [
        ("notes\nnotes/\n".to_owned(), "a path that no file can have"),
        ("\n\n/\n".to_owned(), "a path that no file can have"),
        ("x//y\n".to_owned(), "a path that no file can have"),
        (format!("{}x\n", "d/".repeat(500)), "a path that no file can have"),
        (format!("{}\n", "n".repeat(2000)), "too long a path"),
        (format!("{written}\n"), "a path twice"),
        ("catalog\n".to_owned(), "another 1.removed|more than its commits"),
        ((0..100_001).map(|number| format!("{number}\n")).collect(), "too many paths"),
    ] {
        let commit = squash(&removed);
        ada.refuses(&commit, &commit, "proof");
        let said = ada.capped(&format!("verify {commit}")).stdout;
        assert!(cause.split('|').any(|cause| said.contains(cause)), "{cause} is not in {said}");
    }
    ada.outlasts(&squash("notes\nnotes/\n"));
}

#[test]
fn a_proof_is_measured_before_it_is_read() {
    let (ada, sealed, folder) = sealed_proposal();
    let [_, first, tip] = folder.split('/').collect::<Vec<_>>()[..] else { unreachable!() };
    let squash = |proof: &str| {
        let tree = ada.crafted(&format!(
            "folder {sealed} proofs $(folder $empty {first} $(folder $empty {tip} $({proof})))"
        ));
        ada.commit_tree(&tree, &[CATALOG], "Catalog (#1)", false)
    };
    for (proof, cause) in [
        ("many 900 100644 blob $large .commit".to_owned(), "is too large"),
        (format!("many 3 100644 blob $(git rev-parse {sealed}:{folder}/1.commit) .commit"), "a commit twice"),
        (format!("folder {sealed}:{folder} 1 $(many 900 100644 blob $large)"), "other files than"),
        (format!("folder {sealed}:{folder} 1 $files"), "more than 200000 files"),
        (format!("folder {sealed}:{folder} 1 $(bomb $empty)"), "more than 200000 files"),
    ] {
        let commit = squash(&proof);
        ada.refuses(&commit, &commit, "proof");
        ada.capped(&format!("verify {commit}")).says(cause);
    }
    ada.outlasts(&squash(&format!("folder {sealed}:{folder} 1 $files")));
}

#[test]
fn no_tree_keeps_an_admin_from_repairing() {
    let [ada, ..] = team();
    ada.promote("a");
    ada.smem(&["sync"]).ok();
    for tree in [
        "folder smem/catalog catalog $files",
        "folder smem/catalog keys $files",
        "folder smem/catalog keys $(many 900 100644 blob $large)",
        "folder smem/catalog catalog $(many 5000 100644 blob $large .json)",
        // A submodule names a commit that no clone has.
        "with smem/catalog config.toml 160000 commit 1111111111111111111111111111111111111111",
        "with smem/catalog keys 160000 commit 1111111111111111111111111111111111111111",
        "with smem/catalog catalog 100644 blob $(echo x | blob)",
    ] {
        let tree = ada.crafted(tree);
        // The second commit is judged by the first one's keys, and the merge by its files.
        let first = ada.commit_tree(&tree, &[CATALOG], "One", false);
        let second = ada.commit_tree(&tree, &[&first], "Two", false);
        let beside = ada.commit_tree(&ada.tree_of(CATALOG), &[CATALOG], "Beside", false);
        ada.outlasts(&ada.commit_tree(&tree, &[&beside, &second], "Merge", false));
        assert_eq!(ada.statuses(), "a=approved");
    }
}

#[test]
fn a_repair_of_more_than_a_proof_can_hold_is_proposed_without_one() {
    let [ada, bo, _] = team();
    let broken = bo.commit_tree(&bo.crafted("folder smem/catalog junk $files"), &[CATALOG], "Junk", false);
    bo.force_push(&broken);
    ada.capped("repair").ok();
    ada.capped("propose mend --push").ok().says("It has no proof");
    let mend = "origin/smem/proposal/mend";
    let merged = ada.commit_tree(&ada.tree_of(mend), &[&broken, mend], "Merge pull request #1", false);
    ada.capped(&format!("verify {merged}")).ok();
}

#[test]
fn a_commit_that_only_git_can_read_is_unproven() {
    let [ada, ..] = team();
    let commit = ada.crafted(
        r"printf 'tree %s\nparent %s\nauthor nobody\n\nOdd\n' $(git rev-parse smem/catalog^{tree} smem/catalog) |
          git hash-object -w -t commit --literally --stdin",
    );
    ada.refuses(&commit, &commit, "schema");
    ada.outlasts(&commit);
}

#[test]
fn a_long_message_is_judged_whole() {
    let [ada, ..] = team();
    let signed = ada.aside(|| ada.promote("a"));
    // Its first lines are just what the change calls for.
    let commit = ada.crafted(&format!(
        r"{{ git log -1 --format=format:%B {signed}; printf 'Note: '; head -c 100000 /dev/zero | tr '\0' z; echo; }} |
          git commit-tree -S -p smem/catalog {signed}^{{tree}}"
    ));
    ada.refuses(&commit, &commit, "trailers");
}

#[test]
fn the_name_of_a_pushed_ref_stays_one_word_in_a_hint() {
    let [ada, bo, _] = team();
    let name = "x;touch${IFS}pasted";
    bo.promote("a");
    let sealed = bo.proposed(name);
    bo.git(&["push", "--quiet", "origin", &format!("{sealed}:refs/smem/evidence/{name}")]);
    let said = [&["sync"][..], &["status"], &["propose", name], &["endorse", name], &["detect"]]
        .map(|arguments| ada.smem(arguments))
        .map(|done| done.stdout + &done.stderr)
        .concat();
    let commands: Vec<_> =
        said.split('`').filter(|part| part.starts_with("git ") && part.contains(name)).collect();
    assert!(commands.len() >= 5 && commands.iter().any(|command| command.starts_with("git push")), "{said}");
    for command in commands.into_iter().chain(ada.json(&["status"])["next"].as_str()) {
        ada.shell(&format!("git() {{ :; }}; {command}; test ! -e pasted")).ok();
    }
}
