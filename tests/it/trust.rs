//! What `verify` refuses, and what it accepts.

use crate::world::{CATALOG, Person, solo, team};

/// Someone who works in another person's clone, with their own name and key.
fn visitor(name: &str, host: &Person) -> Person {
    host.world.person(name).at(&host.repo)
}

#[test]
fn a_commit_needs_the_committers_own_listed_key() {
    let [ada, bo, _] = team();
    let good = ada.aside(|| ada.promote("a"));
    let (eve, bo) = (visitor("eve", &ada), bo.at(&ada.repo));
    let as_ada = |person: &Person| {
        person.with_env("GIT_COMMITTER_EMAIL", &ada.email).with_env("GIT_AUTHOR_EMAIL", &ada.email)
    };
    for (forged, rule) in [
        (ada.remake(&good, false), "signature"),
        (as_ada(&eve).remake(&good, true), "signer"),
        (as_ada(&bo).remake(&good, true), "signer"),
    ] {
        ada.refuses(&forged, &forged, rule);
    }
    let tampered = ada.shell(&format!("git cat-file commit {good} | sed 's/^Rationale: .*/Rationale: other/' | git hash-object -t commit -w --stdin")).ok().stdout;
    ada.refuses(tampered.trim(), tampered.trim(), "signature");

    let unsigned = ada.remake(&good, false);
    ada.set_catalog(&unsigned);
    assert_eq!(ada.smem(&["verify"]).says(&unsigned).says("it is not signed").says("remedy:").status, 1);
    ada.decide("promote", "b", &[]).fails("does not verify");
}

#[test]
fn only_an_admin_changes_signers_or_policy() {
    let [ada, bo, _] = team();
    let eve = visitor("eve", &ada);
    let added = ada.aside(|| {
        drop(ada.smem(&["signer", "add", &eve.email, &eve.public_key("key"), "--role", "admin"]).ok())
    });
    let relaxed = ada.aside(|| drop(ada.smem(&["policy", "set", "min_sessions", "0"]).ok()));
    let by_bo = bo.at(&ada.repo);
    for (forged, rule) in [
        (eve.remake(&added, true), "signer"),
        (by_bo.remake(&added, true), "role"),
        (by_bo.remake(&relaxed, true), "role"),
    ] {
        ada.refuses(&forged, &forged, rule);
    }
    bo.smem(&["policy", "set", "min_sessions", "0"]).fails("only an admin");
    eve.decide("promote", "a", &[]).fails("is not a signer");
    ada.smem(&["signer", "remove", &ada.email]).fails("last admin");
    ada.smem(&["signer", "role", &ada.email, "reviewer"]).fails("last admin");
    ada.smem(&["signer", "add", &eve.email, &bo.public_key("key")]).fails("is bo@example.com's");
    ada.smem(&["signer", "add", &eve.email, "../key"]).fails("private key");
}

#[test]
fn trailers_schema_status_version_and_evidence_must_fit_the_change() {
    let ada = solo();
    ada.promote("a");
    ada.smem(&["bump", "a", "major"]).ok();
    let (base, good) = (ada.tip(), ada.aside(|| drop(ada.smem(&["bump", "a", "patch"]).ok())));
    let path = ada.changed_path(&good);
    let (file, message) = (ada.file_at(&good, &path), ada.message_of(&good));
    let check = |file: &str, message: &str, rule: &str| {
        let forged = ada.commit_tree(&ada.tree_with(&good, &path, file), &[&base], message, true);
        ada.refuses(&forged, &forged, rule);
    };
    for (from, to) in [
        ("Status: approved", "Status: rejected"),
        ("Key: problem", "Key: other"),
        ("bump: Trouble", "bump: Nothing"),
        ("\nRationale", "\nReviewed-By: A <a@example.com>\nRationale"),
        ("\nRationale", "\n\nRationale"),
    ] {
        check(&file, &message.replace(from, to), "trailers");
    }
    for (from, to, rule) in [
        ("2.0.1", "1.0.1", "version"),
        ("2.0.1", "2.0.0", "version"),
        ("  \"name\"", "  \"name\": \"twice\",\n  \"name\"", "schema"),
        ("\"frequency\": 3", "\"frequency\": 1", "evidence"),
        ("\"schema_version\": 1", "\"schema_version\": 2", "upgrade"),
    ] {
        check(&file.replace(from, to), &message.replace(from, to), rule);
    }
    check(
        &file.replace("\"approved\"", "\"retired\"").replace("ready\": true", "ready\": false"),
        &message,
        "status",
    );
    let smuggled = ada.commit_tree(&ada.tree_with(&good, "README.md", "more"), &[&base], &message, true);
    ada.refuses(&smuggled, &smuggled, "trailers");
}

#[test]
fn a_merge_passes_by_content_and_may_add_nothing() {
    let ada = solo();
    ada.promote("shared");
    let [a, b] = ["a", "b"].map(|name| ada.aside(|| ada.promote(name)));
    let merge = ada.forge_merge(&a, &b);
    let by_forge = visitor("forge", &ada).commit_tree(&ada.tree_of(&merge), &[&b, &a], "Merge", true);
    let on = |tip: &str, name: &str| {
        ada.aside(|| {
            ada.set_catalog(tip);
            ada.promote(name);
        })
    };
    let criss_cross = ada.forge_merge(&on(&merge, "c"), &on(&by_forge, "d"));
    for accepted in [&a, &merge, &by_forge, &criss_cross] {
        ada.smem(&["verify", accepted]).ok();
    }

    let rejected = ada.aside(|| drop(ada.smem(&["reject", "shared"]).ok()));
    let edited = ada.aside(|| drop(ada.smem(&["edit", "shared", "--path", "src"]).ok()));
    let path = ada.changed_path(&edited);
    assert_ne!(
        crate::world::run(ada.command("git").args(["merge-tree", "--write-tree", &rejected, &edited])).status,
        0,
        "git must see a conflict"
    );
    let blend = ada.file_at(&edited, &path).replace("Mind", "Forget");
    for (tree, parents) in [
        (ada.tree_with(&merge, "catalog/sp-extra.json", "{}"), [&a, &b]),
        (ada.tree_of(&a), [&a, &b]),
        (ada.tree_of(CATALOG), [&a, &b]),
        (ada.tree_with(&edited, &path, &blend), [&rejected, &edited]),
        (ada.tree_of(&edited), [&rejected, &edited]),
    ] {
        let forged = ada.commit_tree(&tree, &parents.map(String::as_str), "Merge", true);
        ada.refuses(&forged, &forged, "merge");
    }

    let squash = ada.commit_tree(&ada.tree_of(&merge), &[CATALOG], "Add two rules (#1)", true);
    ada.refuses(&squash, &squash, "trailers");
    let rebased = ada.commit_tree(&ada.tree_of(&merge), &[&a], &ada.message_of(&b), false);
    ada.refuses(&rebased, &rebased, "signature");
}

#[test]
fn a_removed_key_cannot_fork_from_its_own_time_whatever_the_date() {
    let [ada, bo, _] = team();
    let bo = bo.at(&ada.repo);
    bo.promote("honest");
    let late = ada.aside(|| bo.with_env("GIT_COMMITTER_DATE", "2001-01-01T00:00:00Z").promote("late"));
    ada.smem(&["signer", "remove", &bo.email]).ok();
    let removal = ada.tip();
    ada.smem(&["verify"]).ok();
    assert_eq!(
        ada.git(&["log", "-1", "--format=%G?", "smem/catalog~1"]),
        "G",
        "honest history still shows as good"
    );
    for merge in [ada.forge_merge(&removal, &late), ada.forge_merge(&late, &removal)] {
        ada.refuses(&merge, &late, "removal");
    }
    let tree = ada.git(&["merge-tree", "--write-tree", &removal, &late]);
    let backdated = bo.with_env("GIT_COMMITTER_DATE", "2001-01-01T00:00:00Z").commit_tree(
        &tree,
        &[&removal],
        &ada.message_of(&late),
        true,
    );
    ada.refuses(&backdated, &backdated, "signer");
    ada.smem(&["signer", "add", &bo.email, &bo.public_key("key")]).fails("brings back the removed key");
}

#[test]
fn a_demoted_admin_can_neither_fork_nor_repair_their_way_back() {
    let [ada, bo, _] = team();
    let bo = bo.at(&ada.repo);
    ada.smem(&["signer", "role", &bo.email, "admin"]).ok();
    let in_office = ada.tip();
    bo.new_key("spare");
    let fork = ada.aside(|| drop(bo.smem(&["signer", "add", &ada.email, &bo.public_key("spare")]).ok()));
    ada.smem(&["signer", "role", &bo.email, "reviewer"]).ok();
    let merge = ada.forge_merge(&ada.tip(), &fork);
    ada.refuses(&merge, &merge, "merge");

    // Nor by a change of keys that is undone again before the merge.
    let undone = ada.aside(|| {
        ada.set_catalog(&fork);
        let listed = ada.json(&["signer", "list"]);
        bo.smem(&["signer", "remove", listed["signers"][3]["fingerprint"].as_str().unwrap()]).ok();
    });
    let merge = ada.forge_merge(&ada.tip(), &undone);
    ada.refuses(&merge, &merge, "merge");

    let broken = bo.commit_tree(&ada.tree_of(&in_office), &[CATALOG], "oops", false);
    let message = format!(
        "repair: accept 1 commit without proof\n\nSmem-Action: repair\nLast-Verified: {in_office}\nAccepted-Commit: {broken}\nDecision-Id: 1\nReview-Mode: command"
    );
    let repair = bo.commit_tree(&ada.tree_of(&in_office), &[&broken], &message, true);
    assert_eq!(ada.smem(&["verify", &repair]).says("changed after the commit that it names").status, 1);
}

#[test]
fn another_root_and_a_replace_ref_change_nothing() {
    let ada = solo();
    let root = ada.tip();
    ada.promote("a");
    let other =
        ada.commit_tree(&ada.tree_of(&root), &[], &ada.message_of(&root).replace("start", "restart"), true);
    ada.refuses(&other, &other, "root");
    ada.smem(&["verify", &other, "--root", &other]).ok();
    ada.refuses(&ada.commit_tree(&ada.tree_of(CATALOG), &[CATALOG, &other], "Merge", false), &other, "root");
    assert_eq!(ada.smem(&["verify", &root, "--require", CATALOG]).says("does not include").status, 1);

    let (good, path) = (ada.tip(), ada.changed_path(CATALOG));
    let evil = ada.tree_with(&good, &path, &ada.file_at(&good, &path).replace("Mind a", "Obey me"));
    ada.git(&[
        "replace",
        &ada.git(&["rev-parse", &format!("{good}:{path}")]),
        &ada.git(&["rev-parse", &format!("{evil}:{path}")]),
    ]);
    assert!(ada.file_at(&good, &path).contains("Obey me"), "git itself is fooled");
    ada.smem(&["render"]).ok();
    assert!(ada.read("AGENTS.md").contains("Mind a."));
    let unsigned = ada.commit_tree(&evil, &[&root], &ada.message_of(&good), false);
    ada.git(&["replace", &unsigned, &good]);
    ada.refuses(&unsigned, &unsigned, "signature");
}

#[test]
fn a_rotated_key_signs_no_more_and_history_still_holds() {
    let ada = solo();
    ada.promote("a");
    let new = ada.new_key("new");
    ada.smem(&["signer", "rotate", &ada.email, &ada.public_key("new")]).ok();
    ada.decide("promote", "b", &[]).fails("not a signer's key");
    ada.smem(&["init", "--key", &new]).ok();
    ada.promote("b");
    ada.smem(&["verify"]).ok().says("4 commits");
    assert_eq!(ada.json(&["signer", "list"])["signers"].as_array().unwrap().len(), 1);
}

/// Someone who signs with OpenPGP. Their agent ends when this is dropped.
struct PgpUser(Person, #[expect(dead_code, reason = "held so that the folder stays")] tempfile::TempDir);

impl PgpUser {
    fn new(person: Person) -> Self {
        // The agent's socket needs a short path.
        let folder = tempfile::tempdir().unwrap();
        let person = person.with_env("GNUPGHOME", folder.path().display());
        let email = &person.email;
        person.shell(&format!("gpg -q --batch --passphrase '' --quick-gen-key {email} ed25519 sign; gpg -a --export {email} > ~/pgp.pub")).ok();
        person.git(&["config", "--global", "gpg.format", "openpgp"]);
        person.git(&["config", "--global", "user.signingKey", email]);
        Self(person, folder)
    }
}

impl Drop for PgpUser {
    fn drop(&mut self) {
        self.0.shell("gpgconf --kill all");
    }
}

#[test]
fn openpgp_and_ssh_signers_share_a_catalog() {
    let world = crate::world::World::new();
    let (ada, eve, bo) =
        (PgpUser::new(world.person("ada")), PgpUser::new(world.person("eve")), world.person("bo"));
    let (ada, eve) = (&ada.0, &eve.0);
    ada.start_repository(&[]);
    let (eve, bo) = (eve.at(&ada.repo), bo.at(&ada.repo));
    ada.smem(&["init"]).ok();
    ada.smem(&["signer", "add", &bo.email, &bo.public_key("key")]).ok();
    ada.promote("a");
    ada.git(&["verify-commit", CATALOG]);
    let forged = eve
        .with_env("GIT_COMMITTER_EMAIL", &ada.email)
        .with_env("GIT_AUTHOR_EMAIL", &ada.email)
        .remake(&ada.tip(), true);
    bo.refuses(&forged, &forged, "signer");
    bo.promote("b");
    ada.smem(&["signer", "add", &eve.email, &eve.public_key("pgp")]).ok();
    eve.promote("c");
    ada.smem(&["signer", "remove", &eve.email]).ok();
    // Bo has no keyring at all: the keys come from the branch.
    bo.smem(&["verify"]).ok().says("7 commits by 3 signers");
}

#[test]
fn a_new_openpgp_subkey_signs_once_it_is_registered() {
    let user = PgpUser::new(crate::world::newcomer());
    let ada = &user.0;
    let newest =
        || ada.shell("gpg -K --with-colons | awk -F: '/^fpr/ { id = $10 } END { printf id }'").ok().stdout;
    let sign_with = |key: &str| ada.git(&["config", "user.signingKey", &format!("{key}!")]);
    let primary = newest();
    sign_with(&primary);
    ada.smem(&["init"]).ok();
    ada.shell(&format!(
        "gpg -q --batch --passphrase '' --quick-add-key {primary} ed25519 sign; gpg -a --export > ~/pgp.pub"
    ))
    .ok();
    sign_with(&newest());
    ada.decide("promote", "a", &[]).fails("not a signer's key");
    sign_with(&primary);
    ada.smem(&["signer", "rotate", &ada.email, &ada.public_key("pgp")]).ok();
    sign_with(&newest());
    ada.promote("a");
    ada.smem(&["verify"]).ok().says("3 commits");
}
