//! Decisions and plans on their way to a hub.

use serde_json::json;

use crate::hubs::{Hub, Proxy, Turn};
use crate::world::{newcomer, solo, team};

#[test]
fn every_decision_arrives_once_whatever_the_hub_does() {
    let ada = solo();
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    ada.use_hub(&format!("http://{closed}"));
    ada.decide("promote", "down", &["--reason", "It cost a day"]).ok().says("1 decision queued");
    ada.smem(&["hub", "sync"]).fails("1 decision queued");

    let proxy = Proxy::new(Some(Hub::for_team(&ada)));
    ada.use_hub(&proxy.url);
    let faults = [
        ("hanging", Turn::Hang),
        ("failing", Turn::Answer(500, String::new())),
        ("busy", Turn::Answer(429, String::new())),
    ];
    for (name, turn) in faults {
        proxy.behave(move |request, _| if request == "POST /decisions/" { turn.clone() } else { Turn::Pass });
        ada.decide("promote", name, &[]).ok().says("queued");
    }
    assert_eq!(ada.json(&["hub", "status"])["queued"]["decisions"], 4);

    proxy.behave(|request, body| {
        if request == "POST /decisions/" && body.contains("failing") { Turn::KillHub } else { Turn::Pass }
    });
    ada.smem(&["hub", "sync"]).fails("2 decisions queued");
    *proxy.hub.lock().unwrap() = Some(Hub::for_team(&ada));
    assert!(proxy.list("/decisions/", &["source_key"]).contains("failing"), "it was stored before the kill");
    proxy.behave(|_, _| Turn::Pass);
    ada.flush();
    let expected = "problem:test:busy, problem:test:failing, problem:test:hanging, problem:test:down";
    assert_eq!(proxy.list("/decisions/", &["source_key"]), expected);

    // The ledger is the outbox: neither side's database is needed.
    ada.shell("rm .git/smem/hub.db").ok();
    ada.flush();
    assert_eq!(proxy.list("/decisions/", &["source_key"]), expected);
    *proxy.hub.lock().unwrap() = None;
    ada.shell("rm \"$SMEM_HOME\"/hub.db*").ok();
    *proxy.hub.lock().unwrap() = Some(Hub::for_team(&ada));
    ada.flush();
    assert_eq!(proxy.list("/decisions/", &["source_key"]), expected);
    let first = proxy.hub.lock().unwrap().as_ref().unwrap().get("/decisions/?q=down")[0].take();
    assert_eq!(
        (&first["rationale"], &first["signer"], &first["evidence"]["frequency"]),
        (&json!("It cost a day"), &json!(ada.email), &json!(3))
    );
    assert_eq!(first["commit"], ada.git(&["rev-parse", "smem/catalog~3"]));
}

#[test]
fn a_refusal_is_reported_and_blocks_nothing_behind_it() {
    let ada = solo();
    ["first", "unwanted", "cursed", "last"].iter().for_each(|name| ada.promote(name));
    let proxy = Proxy::new(Some(Hub::for_team(&ada)));
    ada.use_hub(&proxy.url);
    proxy.behave(|request, body| match request == "POST /decisions/" {
        true if body.contains("unwanted") => {
            Turn::Answer(422, r#"{"detail": "not \u001b[2Jhere"}"#.to_owned())
        }
        true if body.contains("cursed") => Turn::Answer(500, String::new()),
        _ => Turn::Pass,
    });
    ada.smem(&["hub", "sync"])
        .fails("1 decision queued")
        .says("Trouble with unwanted (1.0.0)\": it answered 422: not [2Jhere");
    assert_eq!(proxy.list("/decisions/", &["source_key"]), "problem:test:last, problem:test:first");
    proxy.behave(|_, _| Turn::Pass);
    ada.flush();
    ada.smem(&["hub", "status"]).ok().says("nothing queued").says("Refused");
    ada.smem(&["hub", "sync", "--resend"]).ok();
    assert_eq!(proxy.list("/decisions/", &["action"]), "promote, promote, promote, promote");

    ada.git(&["config", "smem.hubToken", "wrong"]);
    ada.promote("later");
    ada.smem(&["hub", "sync"]).fails("smem.hubToken").says("1 decision queued");
}

#[test]
fn discussions_and_proposals_are_pending_until_they_are_settled() {
    let [ada, bo, _] = team();
    let hub = Hub::for_team(&ada);
    let decisions = |person: &crate::world::Person| {
        person.flush();
        hub.list("/decisions/", &["action", "decision_type", "status"])
    };
    [&ada, &bo].iter().for_each(|person| person.use_hub(&hub.url()));
    ada.decide("discuss", "a", &["--reason", "Is it real?"]).ok();
    ada.smem(&["sync"]).ok();
    bo.smem(&["sync"]).ok();
    assert_eq!(decisions(&ada), "discuss/pending/open");
    ada.decide("promote", "a", &["--proposal", "yes", "--reason", "It is"]).ok();
    assert_eq!(decisions(&ada), "promote/pending/open, discuss/pending/open");
    ada.smem(&["merge", "yes"]).ok();
    let settled = "promote/made/resolved, discuss/pending/resolved";
    assert_eq!(decisions(&ada), settled);
    assert_eq!(hub.get("/decisions/")[1]["resolution"]["rationale"], "It is");

    // Bo has not fetched the verdict.
    bo.smem(&["hub", "sync", "--resend"]).ok();
    assert_eq!(
        (decisions(&bo).as_str(), &hub.get("/patterns/")[0]["pattern"]["status"]),
        (settled, &json!("approved"))
    );

    ada.decide("reject", "b", &["--proposal", "no", "--reason", "Noise"]).ok();
    ada.flush();
    ada.git(&["branch", "-D", "smem/proposal/no"]);
    assert_eq!(decisions(&ada), format!("reject/pending/withdrawn, {settled}"));
    assert_eq!(hub.list("/repos/", &["id"]), "remote");
}

#[test]
fn a_stale_checkout_undoes_nothing_while_a_reopening_does() {
    let ada = newcomer();
    ada.commit_plan(1, &["todo", "todo"]);
    ada.commit_plan(2, &["todo"]);
    ada.publish(&[]);
    let (bo, hub) = (ada.world.person("bo"), Hub::for_team(&ada));
    bo.clone_remote(&[]);
    let tasks = |person: &crate::world::Person| {
        person.use_hub(&hub.url());
        person.flush();
        hub.list("/tasks/", &["status"])
    };
    ada.shell("git rm -q workplans/2.md").ok();
    ada.commit_plan(1, &["done", "todo"]);
    assert_eq!(tasks(&ada), "done, todo");
    assert_eq!(tasks(&bo), "done, todo");
    bo.commit_plan(1, &["progress", "progress"]);
    assert_eq!(tasks(&bo), "done, progress");
    ada.commit_plan(1, &["todo", "todo"]);
    assert_eq!(tasks(&ada), "todo, progress");
    ada.shell("git checkout -q HEAD~").ok();
    assert_eq!(tasks(&ada), "todo, progress");

    // A plan that cannot be read whole is held back, and does not look deleted.
    ada.commit_plan(1, &["done", "["]);
    assert_eq!(tasks(&ada), "todo, progress");
    bo.smem(&["hub", "sync", "--force"]).ok();
    assert_eq!(tasks(&bo), "progress, progress, todo");
    assert_eq!(bo.json(&["plan", "fix"])["written"][1]["hub_id"], hub.get("/tasks/")[0]["id"]);
}

#[test]
fn the_hub_follows_an_amended_commit() {
    let ada = newcomer();
    let hub = Hub::for_team(&ada);
    ada.use_hub(&hub.url());
    ada.commit_plan(1, &["todo"]);
    ada.commit_plan(1, &["done", "todo"]);
    ada.flush();
    ada.write("workplans/1.md", crate::plans::plan(1, &["progress"]));
    ada.git(&["commit", "--all", "--amend", "--message=Not yet"]);
    ada.flush();
    assert_eq!(hub.list("/tasks/", &["status"]), "progress");
}

#[test]
fn projects_from_one_starter_stay_apart() {
    let ada = newcomer();
    ada.publish(&[]);
    let hub = Hub::for_team(&ada);
    for (name, status) in [("shop", "done"), ("blog", "todo")] {
        let project = ada.at(ada.home.join(name));
        project.clone_remote(&[]);
        project.git(&["remote", "set-url", "origin", &format!("https://example.com/{name}")]);
        project.commit_plan(1, &[status]);
        project.use_hub(&hub.url());
        project.flush();
    }
    assert_eq!(hub.list("/tasks/", &["status"]), "todo, done");
    let path = format!("/tasks/{}", hub.get("/tasks/")[0]["id"].as_str().unwrap());
    assert!(hub.send("PATCH", &path, json!({ "status": "wait" })).body.contains("several repositories"));
}

#[test]
fn a_deleted_branchs_state_leaves_the_hub() {
    let ada = newcomer();
    let hub = Hub::for_team(&ada);
    ada.use_hub(&hub.url());
    ada.commit_plan(1, &["todo"]);
    ada.git(&["switch", "--quiet", "--create", "try"]);
    ada.commit_plan(1, &["done", "todo"]);
    ada.commit_plan(2, &["wait"]);
    ada.flush();
    ada.git(&["switch", "--quiet", "main"]);
    ada.flush();
    assert_eq!(hub.list("/tasks/", &["status"]), "done, todo, wait");
    ada.git(&["branch", "-D", "try"]);
    ada.flush();
    assert_eq!([hub.list("/tasks/", &["status"]), hub.list("/workplans/", &["title"])], ["todo", "Plan 1"]);
    ada.smem(&["hub", "status"]).ok().says("nothing queued");
}
