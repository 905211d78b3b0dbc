//! Several people, their clones and one remote.

use crate::world::{CATALOG, Person, team};

pub fn sync_all(people: &[&Person]) {
    people.iter().chain(people).for_each(|person| drop(person.smem(&["sync"]).ok()));
    for person in people {
        assert_eq!(person.tip(), people[0].tip());
        person.smem(&["verify"]).ok();
    }
}

#[test]
fn decisions_on_different_patterns_are_replayed_and_keep_their_ids() {
    let [ada, bo, cy] = team();
    ada.promote("a");
    ada.smem(&["policy", "set", "dist_min_frequency", "4"]).ok();
    bo.decide("promote", "b", &["--reason", "two\nlines"]).ok();
    bo.smem(&["bump", "b", "minor"]).ok();
    let (decision, commit) = (bo.trailer("Decision-Id"), bo.tip());
    for person in [&bo, &cy] {
        person.decide("discuss", "c", &["--reason", &person.email]).ok();
    }
    ada.smem(&["sync"]).ok();
    bo.smem(&["sync"]).ok().says("received 2 commits, replayed 3 commits, pushed 3 commits");
    sync_all(&[&ada, &bo, &cy]);
    let log = ada.git(&["log", "--format=%H %B", CATALOG]);
    assert!(log.contains(&decision) && !log.contains(&commit));
    assert_eq!(ada.pattern("b@1.0.0")["decision"]["rationale"], "two\nlines");
    assert_eq!(ada.pattern("b")["version"], "1.1.0");
    // The replay met the stricter policy.
    assert_eq!(cy.statuses(), "a=approved b=provisional c=discussing");
    ada.smem(&["show", "c"]).says("bo@example.com: bo@").says("cy@example.com: cy@");
}

#[test]
fn two_decisions_on_one_pattern_stop_until_one_is_chosen_whole() {
    let [ada, bo, _] = team();
    ada.promote("a");
    ada.promote("b");
    sync_all(&[&ada, &bo]);
    for name in ["a", "b"] {
        ada.smem(&["edit", name, "--path", "src", "--reason", "narrower"]).ok();
        bo.smem(&["reject", name, "--reason", "wrong"]).ok();
    }
    ada.smem(&["sync"]).ok();
    let before = bo.tip();
    bo.smem(&["sync"])
        .fails("both sides decided")
        .says("reject by bo@example.com")
        .says("bump by ada@example.com")
        .says("--theirs");
    assert_eq!(bo.tip(), before);
    bo.smem(&["sync", "--ours", "problem:test:a", "--theirs"]).ok().says("theirs was chosen");
    sync_all(&[&ada, &bo]);
    assert_eq!(ada.statuses(), "a=rejected b=approved");
    assert_eq!(ada.pattern("a")["scope"]["paths"], serde_json::json!([]));
}

#[test]
fn two_admins_changes_to_signers_and_policy_both_survive() {
    let [ada, bo, cy] = team();
    ada.smem(&["signer", "role", &bo.email, "admin"]).ok();
    sync_all(&[&ada, &bo]);
    let dee = ada.world.person("dee");
    ada.smem(&["signer", "remove", &cy.email]).ok();
    ada.smem(&["policy", "set", "min_sessions", "3", "min_frequency", "3"]).ok();
    bo.smem(&["signer", "add", &dee.email, &dee.public_key("key")]).ok();
    bo.smem(&["policy", "set", "min_sessions", "5", "endorsements", "1"]).ok();
    ada.smem(&["sync"]).ok();
    bo.smem(&["sync"]).fails("min_sessions = 5");
    bo.smem(&["sync", "--theirs", "policy"]).ok();
    let policy = bo.json(&["policy"]);
    assert_eq!(policy["roles"]["reviewers"], serde_json::json!([dee.email]));
    assert_eq!([&policy["curate"]["gate"]["min_sessions"], &policy["review"]["endorsements"]], [3, 1]);
    cy.promote("late");
    cy.smem(&["sync"]).fails("is not a signer");
}

#[test]
fn a_fresh_clone_reads_without_a_key_or_a_name() {
    let [ada, ..] = team();
    ada.promote("a");
    ada.smem(&["sync"]).ok();
    let reader = ada.world.person("reader");
    reader.clone_remote(&[]);
    reader.shell("rm ~/.gitconfig ~/key").ok();
    assert_eq!(reader.statuses(), "a=approved");
    reader.smem(&["init", "--root", &ada.git(&["rev-parse", "main"])]).fails("does not verify");
    reader.smem(&["init"]).ok().says("you can read and render");
    ada.promote("b");
    ada.smem(&["sync"]).ok();
    reader.smem(&["sync"]).ok();
    reader.smem(&["render"]).ok().says("2 rules");
    assert_eq!(reader.git(&["rev-list", "--max-parents=0", CATALOG]).lines().count(), 1);
}

#[test]
fn a_proposal_is_described_endorsed_and_merged() {
    let [ada, bo, cy] = team();
    ada.smem(&["policy", "set", "endorsements", "1"]).ok();
    sync_all(&[&ada, &bo, &cy]);
    let published = bo.tip();
    bo.decide("promote", "a", &["--reason", "worth it"]).ok().says("1 more endorsement");
    let described = bo.smem(&["propose", "rules", "--push"]).ok().stdout;
    insta::assert_snapshot!(described);
    assert_eq!(bo.tip(), published);
    bo.smem(&["endorse", "rules"]).fails("your own changes");
    bo.smem(&["endorse", "a", "--proposal", "rules"]).fails("is your own");

    cy.smem(&["endorse", "rules", "--push"]).ok().says("Mind a.");
    assert!(cy.message_of("smem/proposal/rules").contains("\nReviewed-By: cy <cy@example.com>\n"));
    let own = bo.at(&cy.repo).remake("smem/proposal/rules", true);
    cy.refuses(&own, &own, "trailers");
    ada.promote("b");
    ada.smem(&["merge", "rules", "--push"]).ok().says("merged its 2 decisions");
    ada.smem(&["render"]).ok().says("1 rule").says("it needs 1 more endorsement");
    bo.smem(&["sync"]).ok().says("The proposal rules is merged");

    bo.smem(&["edit", "a", "--name", "Reworded"]).ok();
    bo.smem(&["render"]).ok().says("No pattern is ready");
    bo.smem(&["endorse", "b"]).ok();
    bo.smem(&["endorse", "b"]).ok().says("You have endorsed");
    bo.smem(&["render"]).ok().says("1 rule");
    sync_all(&[&bo, &ada, &cy]);
}

#[test]
fn policy_can_make_proposals_the_only_way_in() {
    let [ada, bo, _] = team();
    ada.smem(&["policy", "set", "require_proposals", "true"]).ok();
    sync_all(&[&ada, &bo]);
    let published = bo.tip();
    bo.decide("promote", "a", &[]).ok().says("[smem/proposal/by-bo-example-com ");
    bo.smem(&["bump", "a", "minor"]).ok();
    bo.smem(&["sync"]).ok();
    assert_eq!((bo.tip(), bo.statuses()), (published, String::new()));
    assert_eq!(bo.json(&["propose", "named", "--push"])["decisions"].as_array().unwrap().len(), 2);

    // The forge merges it with a commit of its own.
    ada.git(&["fetch", "--quiet"]);
    ada.force_push(&ada.commit_tree(
        &ada.tree_of("origin/smem/proposal/named"),
        &[CATALOG, "origin/smem/proposal/named"],
        "Merge #1",
        false,
    ));
    sync_all(&[&ada, &bo]);
    assert_eq!(ada.statuses(), "a=approved");
    bo.smem(&["propose"]).ok().says("No proposal is open");
}

#[test]
fn a_proposal_in_conflict_is_not_merged_until_its_author_chooses() {
    let [ada, bo, _] = team();
    bo.smem(&["propose", "mine"]).ok();
    bo.promote("a");
    bo.smem(&["propose", "mine", "--push"]).ok();
    ada.decide("reject", "a", &[]).ok();
    ada.smem(&["sync"]).ok();
    ada.smem(&["merge", "mine"]).fails("git smem propose mine --push").says("promote by bo@example.com");
    bo.smem(&["propose", "mine", "--push"]).fails("both sides decided");
    bo.smem(&["propose", "mine", "--push", "--ours"]).ok();
    ada.smem(&["merge", "mine", "--push"]).ok();
    assert_eq!(ada.statuses(), "a=approved");
}

#[cfg(unix)]
#[test]
fn a_proposal_gets_the_forges_link_or_a_request_through_gh() {
    let [ada, ..] = team();
    ada.git(&["config", &format!("url.{}.insteadOf", ada.world.remote()), "git@github.example:team/app.git"]);
    ada.git(&["remote", "set-url", "origin", "git@github.example:team/app.git"]);
    ada.promote("a");
    ada.smem(&["propose", "x"])
        .ok()
        .says("https://github.example/team/app/compare/smem/catalog...smem/proposal/x");
    ada.program("gh", r#"{ echo "$@"; cat; } > ~/asked; echo https://github.example/team/app/pull/7"#);
    ada.smem(&["propose", "x", "--open"]).ok().says("/pull/7");
    assert!(
        ada.read("../asked").starts_with("pr create --base smem/catalog --head smem/proposal/x")
            && ada.read("../asked").contains("Mind a.")
    );
    assert_eq!(ada.smem(&["propose", "a..b"]).status, 2);

    ada.git(&["config", "smem.forge", "gitlab"]);
    ada.smem(&["propose", "x"]).ok().says("/team/app/-/merge_requests/new?");
    ada.program("glab", r#"echo "$@" > ~/asked; echo https://github.example/team/app/-/merge_requests/8"#);
    ada.smem(&["propose", "x", "--open"]).ok().says("/merge_requests/8");
    assert!(
        ada.read("../asked")
            .starts_with("mr create --target-branch smem/catalog --source-branch smem/proposal/x")
    );
    ada.git(&["config", "smem.forge", "gitlub"]);
    ada.smem(&["propose", "x"]).fails("smem.forge");
}

#[test]
fn random_decisions_and_syncs_always_converge_and_verify() {
    for seed in 0..4 {
        let (people, mut random) = (team(), fastrand::Rng::with_seed(seed));
        for _ in 0..30 {
            let (person, name) = (&people[random.usize(..3)], ["a", "b", "c"][random.usize(..3)]);
            let words = format!("Words {}.", random.u32(..));
            let done = match random.u8(..10) {
                0 | 1 => person.decide("promote", name, &["--resolution", &words]),
                2 => person.decide("reject", name, &[]),
                3 => person.decide("discuss", name, &["--reason", &words]),
                4 => person.smem(&["edit", name, "--add-resolution", &words]),
                5 => person.smem(&["retire", name]),
                6 => person.smem(&["endorse", &format!("problem:test:{name}")]),
                _ => person.smem(&["sync", if random.bool() { "--ours" } else { "--theirs" }]).ok(),
            };
            // Some are not possible in the pattern's state, and say so.
            assert!(
                done.status == 0
                    || ["no pattern matches", "cannot ", "your own"]
                        .iter()
                        .any(|cause| done.stderr.contains(cause)),
                "seed {seed}: {done:?}"
            );
        }
        people.iter().for_each(|person| drop(person.smem(&["sync", "--ours"]).ok()));
        sync_all(&people.each_ref());
    }
}

#[test]
fn work_in_flight_survives_a_rotation() {
    let [ada, bo, cy] = team();
    bo.promote("b");
    bo.smem(&["propose", "b", "--push"]).ok();
    let (for_bo, for_ada) = (bo.new_key("new"), ada.new_key("new"));
    ada.smem(&["signer", "rotate", &bo.email, &bo.public_key("new")]).ok();
    ada.smem(&["sync"]).ok();
    bo.smem(&["init", "--key", &for_bo]).ok();
    bo.smem(&["propose", "b", "--push"]).ok();
    cy.smem(&["merge", "b", "--push"]).ok();

    ada.smem(&["signer", "rotate", &ada.email, &ada.public_key("new")]).ok();
    ada.smem(&["init", "--key", &for_ada]).ok();
    ada.promote("a");
    sync_all(&[&ada, &bo, &cy]);
    assert_eq!(cy.statuses(), "a=approved b=approved");
}

#[test]
fn a_replayed_removal_takes_every_key_and_a_reopened_pattern_is_no_conflict() {
    let [ada, bo, cy] = team();
    ada.smem(&["signer", "role", &cy.email, "admin"]).ok();
    ada.decide("reject", "a", &[]).ok();
    sync_all(&[&ada, &cy]);
    bo.new_key("second");
    cy.smem(&["signer", "add", &bo.email, &bo.public_key("second")]).ok();
    cy.smem(&["sync"]).ok();
    ada.smem(&["signer", "remove", &bo.email]).ok();
    ada.smem(&["discuss", "a"]).ok();
    ada.smem(&["promote", "a"]).ok();
    sync_all(&[&ada, &cy]);
    assert!(!cy.smem(&["signer"]).ok().stdout.contains(&bo.email));
    assert_eq!(cy.statuses(), "a=approved");
}

#[test]
fn a_projects_pre_push_hook_is_for_its_code_and_a_persons_own_is_heard() {
    let [ada, ..] = team();
    ada.program("pre-push", "echo '3 tests failed in cart.test.ts'; exit 1");
    ada.shell("mkdir -p .git/hooks; cp ~/bin/pre-push .git/hooks").ok();
    ada.promote("a");
    ada.smem(&["sync"]).ok().says("pushed 1 commit");
    ada.shell("git config --global core.hooksPath ~/bin").ok();
    ada.promote("b");
    ada.smem(&["sync"]).fails("the pre-push hook in").says("3 tests failed in cart.test.ts");
}
