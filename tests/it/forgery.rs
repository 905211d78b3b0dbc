//! Making catalog commits with plain git, as a forge or a careless person would.

use crate::world::{CATALOG, Person, run, write};

impl Person {
    pub fn tree_of(&self, commit: &str) -> String {
        self.git(&["rev-parse", &format!("{commit}^{{tree}}")])
    }

    pub fn message_of(&self, commit: &str) -> String {
        self.git(&["log", "-1", "--format=%B", commit])
    }

    pub fn file_at(&self, commit: &str, path: &str) -> String {
        self.git(&["show", &format!("{commit}:{path}")]) + "\n"
    }

    /// The one path that a commit changes.
    pub fn changed_path(&self, commit: &str) -> String {
        self.git(&["diff-tree", "--no-commit-id", "--name-only", "-r", commit])
    }

    /// A commit's tree with one file replaced.
    pub fn tree_with(&self, commit: &str, path: &str, content: &str) -> String {
        let apart = self.with_env("GIT_INDEX_FILE", self.home.join("index").display());
        write(&self.home.join("blob"), content);
        let blob = self.git(&["hash-object", "-w", &self.home.join("blob").to_string_lossy()]);
        apart.git(&["read-tree", commit]);
        apart.git(&["update-index", "--add", "--cacheinfo", &format!("100644,{blob},{path}")]);
        apart.git(&["write-tree"])
    }

    pub fn commit_tree(&self, tree: &str, parents: &[&str], message: &str, signed: bool) -> String {
        let parents = parents.iter().flat_map(|parent| ["-p", parent]);
        let done = run(self
            .command("git")
            .args(["commit-tree", tree, "-m", message])
            .args(parents)
            .args(signed.then_some("-S")));
        done.ok().stdout.trim().to_owned()
    }

    /// The same commit on the same parent, made by this person.
    pub fn remake(&self, commit: &str, signed: bool) -> String {
        self.commit_tree(&self.tree_of(commit), &[&format!("{commit}^")], &self.message_of(commit), signed)
    }

    /// An unsigned merge with the tree that git itself would make.
    pub fn forge_merge(&self, first: &str, second: &str) -> String {
        self.commit_tree(
            &self.git(&["merge-tree", "--write-tree", first, second]),
            &[first, second],
            "Merge pull request #1",
            false,
        )
    }

    /// The commit that `work` makes on the catalog, which is then put back as it was.
    pub fn aside(&self, work: impl FnOnce()) -> String {
        let before = self.tip();
        work();
        let after = self.tip();
        self.set_catalog(&before);
        after
    }

    pub fn set_catalog(&self, commit: &str) {
        self.git(&["update-ref", &format!("refs/heads/{CATALOG}"), commit]);
    }

    pub fn force_push(&self, commit: &str) {
        self.git(&["push", "--quiet", "--force", "origin", &format!("{commit}:refs/heads/{CATALOG}")]);
    }

    /// Checks that verifying `tip` fails by `rule`, and names `culprit`.
    #[track_caller]
    pub fn refuses(&self, tip: &str, culprit: &str, rule: &str) {
        let done = self.smem(&["verify", tip, "--json"]);
        let report: serde_json::Value =
            serde_json::from_str(&done.stdout).unwrap_or_else(|_| panic!("{done:?}"));
        let first = &report["problems"][0];
        assert_eq!(
            (done.status, first["rule"].as_str(), first["commit"].as_str()),
            (1, Some(rule), Some(culprit)),
            "{report:#}"
        );
        assert!(first["remedy"].is_string() && report["ok"] == false);
    }
}
