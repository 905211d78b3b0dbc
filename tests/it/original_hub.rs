//! The original State Hub's protocol, from both sides. That hub itself is played by a script.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::hubs::{Hub, Proxy, TOKEN, Turn};
use crate::world::{Person, newcomer, solo};

type Calls = Arc<Mutex<Vec<(String, Value)>>>;

/// A hub that notes each write, and takes it unless `special` has an answer. Its ids end in a number, shown as `#N`.
fn scripted(ada: &Person, special: impl Fn(&str) -> Option<(u16, Value)> + Send + 'static) -> (Proxy, Calls) {
    const ID: &str = "00000000-0000-4000-8000-00000000000";
    let (proxy, calls) = (Proxy::new(None), Calls::default());
    let seen = calls.clone();
    proxy.behave(move |request, body| {
        let (mut seen, request) = (seen.lock().unwrap(), request.replace(ID, "#"));
        let usual = if request.starts_with("GET") {
            (404, Value::Null)
        } else {
            seen.push((request.clone(), serde_json::from_str(&body.replace(ID, "#")).unwrap()));
            (201, json!({ "id": format!("{ID}{}", seen.len()) }))
        };
        let (status, answer) = special(&request).unwrap_or(usual);
        Turn::Answer(status, answer.to_string())
    });
    ada.use_hub(&proxy.url);
    (proxy, calls)
}

fn routes(calls: &Calls) -> Vec<String> {
    calls.lock().unwrap().iter().map(|(route, _)| route.clone()).collect()
}

#[test]
fn it_gets_the_documented_calls() {
    let ada = solo();
    ada.decide("discuss", "a", &["--reason", "Really?"]).ok();
    ada.decide("reject", "a", &["--reason", "No"]).ok();
    ada.commit_plan(1, &["progress"]);
    let root =
        format!("GET /repos/by-fingerprint?hash={}", ada.git(&["rev-list", "--max-parents=0", "HEAD"]));
    let (_proxy, calls) = scripted(&ada, move |request| match request {
        "GET /tasks/#5" => Some((200, json!({ "status": "done" }))),
        _ => (request == root).then(|| (200, json!([{ "id": "repo-1", "topic_id": "topic-1" }]))),
    });
    ada.flush();
    assert_eq!(ada.json(&["plan", "fix"])["written"][1]["hub_id"], "00000000-0000-4000-8000-000000000005");
    // That hub has the task as done, which this checkout has never seen.
    ada.smem(&["plan", "set", "0001", "--status", "finished"]).ok();
    ada.commit_all("Ids");
    ada.flush();
    assert_eq!(
        routes(&calls),
        [
            "POST /decisions/",
            "POST /decisions/#1/resolve",
            "POST /decisions/",
            "POST /workplans/",
            "POST /tasks/",
            "PATCH /tasks/#5",
            "PATCH /workplans/#4"
        ]
    );
    let calls = calls.lock().unwrap();
    let fields = |call: usize, names: &[&str]| {
        Vec::from_iter(names.iter().map(|name| calls[call].1[name].as_str().unwrap()))
    };
    assert_eq!(fields(0, &["topic_id", "decision_type", "decided_by"]), ["topic-1", "pending", &ada.email]);
    assert_eq!(calls[1].1, json!({ "rationale": "No", "decided_by": ada.email, "write_log": false }));
    assert!(fields(2, &["description"])[0].contains(&ada.tip()));
    assert_eq!(
        [fields(3, &["repo_id", "status"]), fields(4, &["workplan_id"]), fields(6, &["status"])].concat(),
        ["repo-1", "active", "#4", "finished"]
    );
}

#[test]
fn an_older_one_gets_what_its_openapi_document_asks_for() {
    let ada = newcomer();
    ada.commit_plan(1, &["wait"]);
    let takes = |schema: Value| json!({ "post": { "requestBody": { "content": { "application/json": { "schema": schema } } } } });
    let document = json!({
        "paths": {
            "/workstreams/": takes(json!({ "$ref": "#/components/schemas/New" })),
            "/tasks/": takes(json!({ "properties": { "workstream_id": {}, "title": {} } })),
        },
        "components": { "schemas": { "New": { "properties": { "slug": {}, "title": {} } } } },
    });
    let (_proxy, calls) =
        scripted(&ada, move |request| (request == "GET /openapi.json").then(|| (200, document.clone())));
    ada.flush();
    assert_eq!(
        json!(*calls.lock().unwrap()),
        json!([
            ["POST /workstreams/", { "slug": "app-wp-0001", "title": "Plan 1" }],
            ["POST /tasks/", { "workstream_id": "#1", "title": "Step 1" }],
            ["PATCH /tasks/#2", { "status": "wait", "blocking_reason": "not stated" }],
        ])
    );
}

#[test]
fn a_plan_that_got_no_id_stays_queued() {
    let ada = solo();
    ada.commit_plan(1, &["todo"]);
    for answer in [(409, Value::Null), (202, json!({ "queued": true }))] {
        let (_proxy, calls) =
            scripted(&ada, move |request| (request == "POST /workplans/").then(|| answer.clone()));
        ada.smem(&["hub", "sync"]).fails("1 plan queued").says("no id");
        assert_eq!(routes(&calls), ["POST /workplans/"]);
    }
    let (_proxy, _) = scripted(&ada, |request| (request == "POST /decisions/").then_some((422, Value::Null)));
    ada.promote("a");
    ada.smem(&["hub", "sync"]).fails("1 decision queued").says("smem.hubTopic");
}

#[test]
fn our_client_and_our_server_agree_on_it_and_nothing_arrives_twice() {
    let ada = solo();
    let proxy = Proxy::new(Some(Hub::for_team(&ada)));
    proxy.behave(
        |request, _| if request == "GET /health" { Turn::Answer(404, String::new()) } else { Turn::Pass },
    );
    ada.git(&["config", "smem.hubTopic", "topic-1"]);
    ada.promote("a");
    let commit = |statuses: &[&str], status: &str| {
        ada.write(
            "workplans/1.md",
            crate::plans::plan(1, statuses)
                .replace("status: active", &format!("domain: shop\nstatus: {status}")),
        );
        ada.commit_all("Plan");
        ada.flush();
        [
            proxy.list("/workplans/", &["repo_id", "status"]),
            proxy.list("/tasks/", &["status"]),
            proxy.list("/decisions/", &["decided_by"]),
        ]
    };
    ada.use_hub(&proxy.url);
    assert_eq!(commit(&["todo", "wait"], "proposed"), ["app/proposed", "todo, wait", &ada.email]);
    ada.shell("rm .git/smem/hub.db").ok();
    assert_eq!(commit(&["done", "done"], "finished"), ["app/finished", "done, done", &ada.email]);
    assert_eq!(commit(&["done", "todo"], "active"), ["app/active", "done, todo", &ada.email]);
}

#[test]
fn our_server_answers_its_clients() {
    let ada = newcomer();
    let hub = Hub::for_team(&ada);
    let post = |path: &str, body: Value| {
        let answer = hub.send("POST", path, body);
        assert_eq!(answer.status, 201, "{path}: {}", answer.body);
        answer.json()["id"].as_str().unwrap_or_default().to_owned()
    };
    assert_eq!(hub.get("/state/health")["status"], "ok");
    let repo = post(
        "/repos/",
        json!({ "domain_slug": "shop", "slug": "app", "name": "App", "local_path": "/srv/app" }),
    );
    ada.use_hub(&hub.url());
    ada.flush();
    let root = ada.git(&["rev-parse", "HEAD"]);
    assert_eq!(
        [hub.list("/repos/", &["slug"]), hub.list(&format!("/repos/by-fingerprint?hash={root}"), &["slug"])],
        ["app"; 2]
    );

    let [first, second] = ["a", "b"].map(|slug| {
        post(
            "/workplans/",
            json!({ "repo_id": repo, "topic_id": slug, "slug": slug, "title": slug, "status": "ready" }),
        )
    });
    post(&format!("/workplans/{second}/dependencies/"), json!({ "to_workplan_id": first }));
    assert_eq!(hub.list(&format!("/workstreams/{first}/dependencies/"), &["from_workstream_id"]), second);
    assert_eq!(hub.list("/workplans/?topic_id=b", &["slug", "status"]), "b/ready");
    let [one, two] =
        [&first, &second].map(|plan| post("/tasks/", json!({ "workplan_id": plan, "title": "Step" })));
    assert_eq!(hub.list("/state/next_steps", &["id"]), one);
    let bulk = |ids: [&str; 2]| {
        hub.send(
            "POST",
            "/tasks/bulk-status-sync",
            json!({ "updates": ids.map(|id| json!({ "task_id": id, "status": "in_progress" })) }),
        )
        .status
    };
    assert_eq!(
        (bulk([&one, &one]), bulk([&one, "none"]), hub.list("/tasks/", &["status"])),
        (400, 404, "todo, todo".to_owned())
    );
    assert_eq!(bulk([&one, &two]), 200);
    hub.send("PATCH", &format!("/tasks/{two}"), json!({ "needs_human": true, "intervention_note": "Keys" }))
        .json();
    assert_eq!(
        hub.list("/tasks/?needs_human=true", &["status", "intervention_note", "workplan_id"]),
        format!("progress/Keys/{second}")
    );
    assert_eq!(hub.send("DELETE", &format!("/workplans/{first}"), Value::Null).json()["status"], "archived");

    let decision = post(
        "/decisions/",
        json!({ "title": "Which?", "decision_type": "pending", "workstream_id": second }),
    );
    hub.send("PATCH", &format!("/decisions/{decision}"), json!({ "status": "escalated" })).json();
    assert_eq!(hub.list("/decisions/?decision_type=pending", &["status"]), "escalated");
    let keyed = |summary: &str| {
        let headers = [&format!("Authorization: Bearer {TOKEN}"), "Idempotency-Key: k"];
        hub.ask("POST", "/progress/", &headers, &json!({ "summary": summary, "task_id": two }).to_string())
    };
    assert_eq!((keyed("Done").json(), keyed("Other").status), (keyed("Done").json(), 409));
    let summary = hub.get("/state/summary");
    let totals = [
        ("workstreams", "total"),
        ("workstreams", "archived"),
        ("tasks", "progress"),
        ("tasks", "done"),
        ("decisions", "escalated"),
        ("topics", "total"),
    ];
    assert_eq!(
        totals.map(|(kind, status)| summary["totals"][kind][status].as_u64().unwrap()),
        [2, 1, 2, 0, 1, 2]
    );
    assert_eq!(
        ["open_workstreams", "blocking_decisions", "recent_progress"]
            .map(|list| summary[list].as_array().unwrap().len()),
        [1; 3]
    );
}
