//! What a hub makes of the results and notices of several clones.

use serde_json::{Value, json};

use crate::effects::session_on;
use crate::guards::before;
use crate::hubs::{Hub, TOKEN};
use crate::sessions::GLOB;
use crate::world::{Person, team};

/// Has the person's agent run into the guard against `npm` so often.
pub fn slip(who: &Person, times: usize) {
    for number in 0..times {
        assert!(
            before(who, &format!("{}-{number}", who.email), "npm test").to_string().contains("pnpm test")
        );
    }
}

/// A team that has one rewrite, and a hub.
fn with_hub() -> ([Person; 3], Hub) {
    let people = team();
    people[0].smem(&["add", "Use pnpm", "--never", "npm", "--instead", "pnpm"]).ok();
    let hub = Hub::for_team(&people[0]);
    for person in &people {
        person.use_hub(&hub.url());
        person.smem(&["sync"]).ok();
    }
    (people, hub)
}

fn share(who: &Person) {
    who.shell("git smem sync --share-evidence --yes; git smem hub sync").ok();
}

fn prevented(hub: &Hub) -> Value {
    hub.get("/state/summary")["totals"]["prevented"].take()
}

#[test]
fn each_clones_acts_count_once_for_as_long_as_it_shares_them() {
    let ([ada, bo, cy], hub) = with_hub();
    for (who, times) in [(&ada, 5), (&bo, 1), (&cy, 9)] {
        slip(who, times);
    }
    for (who, sum) in [(&ada, 5), (&bo, 6), (&ada, 6)] {
        share(who);
        assert_eq!(prevented(&hub), sum);
    }
    cy.flush();
    assert_eq!(hub.get("/effects/")[0]["facts"][0], json!(["Guard", "6 corrected"]));
    let repos = hub.get("/repos/");
    assert_eq!(repos[0]["sharing"], 2);
    assert!(!repos.to_string().contains(&ada.read(".git/smem/clone-id")));

    // A clone stays the same one when it moves, or loses its receipts.
    ada.shell("rm .git/smem/hub.db; cd ..; mv app moved; cd moved; git smem hub sync").ok();
    assert_eq!(prevented(&hub), 6);
    bo.shell("git smem sync --withdraw-evidence; git smem hub sync").ok();
    assert_eq!(prevented(&hub), 5);
}

#[test]
fn a_session_that_two_clones_have_measured_counts_once() {
    let ([ada, bo, _], hub) = with_hub();
    let month = |who: &Person, month: &str, days: std::ops::Range<usize>, failing: usize| {
        for day in days {
            session_on(who, &format!("{month}-{day:02}"), &GLOB[usize::from(day >= failing)..]);
        }
    };
    month(&ada, "2026-01", 1..11, 9);
    month(&bo, "2026-01", 11..21, 15);
    let date = "2026-02-01T00:00:00Z";
    let on_the_first = ada.with_env("GIT_COMMITTER_DATE", date).with_env("GIT_AUTHOR_DATE", date);
    on_the_first.shell("git smem review --auto-approve; git smem sync").ok();
    month(&ada, "2026-02", 2..12, 3);
    month(&bo, "2026-02", 12..22, 0);
    let on_hub = || {
        let patterns = hub.get("/patterns/?q=glob");
        ["before", "after", "verdict"].map(|key| patterns[0]["effect"][key].clone())
    };
    // A second clone of Bo's has his sessions too.
    let again = bo.at(bo.home.join("again"));
    again.clone_remote(&[]);
    again.use_hub(&hub.url());
    [&ada, &bo, &again, &bo].into_iter().for_each(share);
    let joined = on_hub();
    assert_eq!(
        [&joined[0]["opportunities"], &joined[0]["failures"], &joined[1]["opportunities"]],
        [20, 12, 20]
    );
    share(&ada);
    let report = ada.json(&["measure"]);
    let own = report["patterns"].as_array().unwrap().iter().find(|one| one["verdict"] == "improved").unwrap();
    ada.flush();
    assert_eq!(
        [on_hub(), ["before", "after", "verdict"].map(|key| own[key].clone())],
        [joined.clone(), joined]
    );
    ada.shell("git smem sync --withdraw-evidence; git smem hub sync").ok();
    assert_eq!(on_hub()[0]["opportunities"], 10);
}

#[test]
fn a_checkout_counts_once_and_only_while_the_hub_shows_it() {
    let [ada, bo, _] = team();
    ada.shell("git smem add 'Use pnpm' --never npm --instead pnpm; git smem sync").ok();
    bo.smem(&["sync"]).ok();
    for (who, times) in [(&ada, 2), (&bo, 1)] {
        slip(who, times);
    }
    let showing = |who: &Person| {
        Hub::start(&ada.with_env("SMEM_HUB_TOKEN", TOKEN), &["--repo", who.repo.to_str().unwrap()])
    };
    let hub = showing(&bo);
    bo.use_hub(&hub.url());
    bo.git(&["config", "smem.shareEvidence", "true"]);
    bo.flush();
    assert_eq!(
        (prevented(&hub), &hub.get("/effects/")[0]["facts"]),
        (1.into(), &json!([["Guard", "1 corrected"]]))
    );
    drop(hub);
    assert_eq!(prevented(&showing(&ada)), 3);
    assert_eq!(prevented(&showing(&bo)), 1);
}

#[test]
fn a_clone_clears_only_its_own_notice() {
    let ([ada, bo, _], hub) = with_hub();
    bo.commit_plan(1, &["waitng"]);
    bo.flush();
    ada.flush();
    let repo = hub.get("/repos/")[0].take();
    assert!(repo["problems"][0].as_str().unwrap().contains("waitng") && repo["notices"][0]["owner"] == "bo");
    bo.commit_plan(1, &["wait"]);
    bo.flush();
    assert_eq!(hub.get("/repos/")[0]["problems"], json!([]));
}

#[test]
fn results_that_no_clone_could_have_break_nothing() {
    let ([ada, ..], hub) = with_hub();
    let id = ada.pattern("use-pnpm")["id"].as_str().unwrap().to_owned();
    let results = json!({
        "guards": { &id: { "rewrote": u64::MAX, "prevented": u64::MAX, "overridden": u64::MAX, "last_day": u32::MAX } },
        "prevented": { "soon": u64::MAX, "2026-01-01": 3 },
        "observations": {
            "sessions": [[1, i64::MIN, "claude"], [2, i64::MAX, "codex"]], "working": usize::MAX,
            "rules": { &id: { "adopted": i64::MIN, "tokens": u32::MAX, "trials": [[0, 1, u32::MAX], [1, 0, 0], [7, 1, 1]] } },
        },
    });
    let path = format!("/repos/{}/results", hub.get("/repos/")[0]["id"].as_str().unwrap());
    for clone in ["one", "two"] {
        hub.send("POST", &path, json!({ "clone": clone, "results": results })).json();
    }
    assert_eq!(prevented(&hub), u64::MAX);
    assert_eq!(hub.get("/effects/")[0]["verdict"], "not enough evidence");
    assert!(hub.get("/state/prevented")["chart"].is_string());
}
