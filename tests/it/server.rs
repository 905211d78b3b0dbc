//! `hub serve`: its routes and its guards.

use serde_json::{Value, json};

use crate::hubs::{Hub, TOKEN};
use crate::world::{newcomer, solo};

#[test]
fn the_documented_calls_work_and_lists_are_paged() {
    let hub = Hub::for_team(&newcomer());
    let workstream =
        hub.send("POST", "/workstreams/", json!({ "topic_id": "t", "title": "By hand" })).json()["id"].take();
    let task = |title: &str, priority: &str| {
        hub.send(
            "POST",
            "/tasks",
            json!({ "workstream_id": workstream, "title": title, "priority": priority }),
        )
        .json()
    };
    let (_, urgent, _) = (task("One", "low"), task("Two", "high"), task("Three", "medium"));
    assert_eq!(hub.list("/state/next_steps", &["title", "reason"]), "Two/open");
    let path = format!("/tasks/{}", urgent["id"].as_str().unwrap());
    assert_eq!(
        hub.send("PATCH", &path, json!({ "status": "blocked", "blocking_reason": "Parts" })).json()["status"],
        "wait"
    );

    let pending = json!({ "decision_id": "d-1", "title": "Which?", "decision_type": "pending", "workstream_id": workstream });
    assert_eq!([(); 2].map(|()| hub.send("POST", "/decisions/", pending.clone()).status), [201, 200]);
    let summary = hub.get("/state/summary");
    assert_eq!(
        (&summary["tasks"], &summary["decisions"]),
        (&json!({ "todo": 2, "wait": 1 }), &json!({ "open": 1 }))
    );
    hub.send("POST", "/decisions/d-1/resolve", json!({ "rationale": "This", "decided_by": "ada" })).json();
    assert_eq!(hub.list("/state/next_steps", &["title", "reason"]), "Three/decision_resolved");

    let page = hub.ask("GET", "/tasks/?limit=2", &[], "");
    assert!(
        page.head.contains("x-total-count: 3")
            && page.head.contains("</tasks/?limit=2&offset=2>; rel=\"next\""),
        "{}",
        page.head
    );
    assert_eq!(hub.list("/tasks/?limit=2&offset=2", &["title"]), "Three");
    for (title, query) in [
        ("Änderung", "%C3%A4nderung"),
        ("A\u{30a}r", "%C3%A5r"),
        ("Straße", "STRASSE"),
        ("İzmir", "izmir"),
        ("ОШИБКА", "%D0%BE%D1%88"),
    ] {
        task(title, "low");
        assert_eq!(hub.list(&format!("/tasks/?q={query}"), &["title"]), title);
    }
    assert_eq!(hub.list("/tasks/?q=TW&status=wait,done", &["title"]), "Two");
    for (method, path, body, status) in [
        ("PATCH", &*path, json!({ "status": "nearly" }), 422),
        ("PATCH", "/tasks/none", json!({ "status": "done" }), 404),
        ("POST", "/decisions/", json!({ "title": "Of nothing" }), 422),
        ("POST", "/tasks/", json!([]), 422),
        ("GET", "/tasks/?limit=many", Value::Null, 422),
        ("DELETE", "/tasks/", Value::Null, 405),
    ] {
        let answer = hub.send(method, path, body);
        assert_eq!((answer.status, answer.body.contains("\"detail\"")), (status, true), "{method} {path}");
    }
}

#[test]
fn every_read_answers_as_the_openapi_document_says() {
    let ada = solo();
    ada.promote("a");
    ada.commit_plan(1, &["todo", "wait"]);
    ada.publish(&[]);
    let hub = Hub::start(&ada, &[]);
    let (document, mut checked) = (hub.get("/openapi.json"), 0);
    for (path, operations) in
        document["paths"].as_object().unwrap().iter().filter(|(_, operations)| operations["get"].is_object())
    {
        let path = path.split_once("{id}").map_or(
            format!("{path}?url={}", ada.world.remote().replace(' ', "%20")),
            |(list, rest)| {
                let first = hub.get(list)[0].take();
                format!("{list}{}{rest}", first["id"].as_str().or(first["pattern"]["id"].as_str()).unwrap())
            },
        );
        let mut schema =
            operations["get"]["responses"]["2XX"]["content"]["application/json"]["schema"].clone();
        schema["components"] = document["components"].clone();
        jsonschema::validate(&schema, &hub.get(&path)).unwrap_or_else(|fault| panic!("{path}: {fault}"));
        checked += 1;
    }
    assert_eq!(checked, 28);
}

#[test]
fn tokens_hosts_origins_bodies_and_rates_are_checked() {
    let ada = newcomer();
    let (bearer, body) = (format!("Authorization: Bearer {TOKEN}"), r#"{"title": "x"}"#);
    assert_eq!(Hub::start(&ada, &[]).ask("POST", "/workstreams/", &[&bearer], body).status, 401);
    ada.smem(&["hub", "serve", "--bind", "0.0.0.0"]).fails("needs a token");
    ada.with_env("SMEM_HUB_TOKEN", "short")
        .smem(&["hub", "serve", "--host", "hub.test"])
        .fails("at least 16");

    let owner = ada.with_env("SMEM_HUB_TOKEN", TOKEN);
    let hub = Hub::start(&owner, &[]);
    let own_origin = format!("Origin: {}", hub.url());
    for (method, headers, status) in [
        ("GET", vec![], 200),
        ("GET", vec!["Host: localhost:1"], 200),
        ("GET", vec!["Host: rebound.test"], 403),
        ("GET", vec!["Origin: http://other.test"], 403),
        ("POST", vec![], 401),
        ("POST", vec!["Authorization: Bearer wrong"], 401),
        ("POST", vec![&bearer, "Origin: null"], 403),
        ("POST", vec![&bearer, "Origin: http://127.0.0.1:1"], 403),
        ("POST", vec![&bearer, "Content-Length: 99000000"], 413),
        ("POST", vec![&bearer, &own_origin], 201),
    ] {
        assert_eq!(hub.ask(method, "/workstreams/", &headers, body).status, status, "{method} {headers:?}");
    }
    drop(hub);

    let hub = Hub::start(&owner, &["--host", "hub.test", "--rate", "4"]);
    assert_eq!(
        [("/tasks/", "Host: hub.test"), ("/tasks/", &bearer), ("/health", "Host: hub.test")]
            .map(|(path, header)| hub.ask("GET", path, &[header], "").status),
        [401, 200, 200]
    );
    let statuses = std::thread::scope(|scope| {
        [(); 40]
            .map(|()| scope.spawn(|| hub.ask("GET", "/health", &[], "").status))
            .map(|asking| asking.join().unwrap())
    });
    assert!(statuses.contains(&200) && statuses.contains(&429), "{statuses:?}");
}
