//! What a team's hub claims, and whom it lets do what.

use serde_json::{Value, json};

use crate::hubs::{Hub, TOKEN};
use crate::world::{Person, solo, team};

fn token(admin: &Person, name: &str, flags: &[&str]) -> String {
    admin.smem(&[&["hub", "token", "add", name], flags].concat()).ok().stdout.trim().to_owned()
}

#[test]
fn only_what_the_hub_verified_itself_is_called_verified() {
    let [ada, bo, cy] = team();
    ada.promote("shared");
    ada.smem(&["sync"]).ok();
    let hub = Hub::start(&cy.with_env("SMEM_HUB_TOKEN", TOKEN), &["--fetch"]);
    bo.use_hub(&hub.url());
    bo.git(&["config", "smem.hubToken", &token(&cy, "bo", &["--repo", "remote", "--write"])]);
    bo.smem(&["sync"]).ok();
    bo.promote("unpushed");
    bo.flush();
    let decisions = || {
        hub.list("/decisions/", &["source_key", "verification", "reported_by"]).replace("problem:test:", "")
    };
    assert_eq!(decisions(), "unpushed/reported/bo, shared/verified/-");
    assert_eq!(hub.list("/patterns/", &["reported_by"]), "-, bo");

    let mut forged = hub.get("/decisions/?q=shared")[0].take();
    forged["source_key"] = "forged".into();
    hub.send("POST", "/decisions/", forged.clone()).json();
    let id = forged["id"].as_str().unwrap();
    assert_eq!(hub.send("PATCH", &format!("/decisions/{id}"), json!({ "title": "x" })).status, 409);
    hub.send(
        "POST",
        &format!("/decisions/{id}/resolve"),
        json!({ "rationale": "", "decided_by": "", "withdrawn": true }),
    )
    .json();
    (forged["id"], forged["date"]) = ("new".into(), "2001-01-01T00:00:00Z".into());
    hub.send("POST", "/decisions/", forged).json();
    assert_eq!(decisions(), "unpushed/reported/bo, shared/verified/-, forged/reported/the hub's own token");
    let mut entry = hub.get("/patterns/")[0].take();
    entry["pattern"]["name"] = "Forged".into();
    hub.send("POST", "/repos/remote/patterns?force=true", entry).json();
    bo.smem(&["edit", "problem:test:shared", "--name", "Not published"]).ok();
    bo.flush();
    assert_eq!(hub.get("/patterns/")[0]["pattern"]["name"], "Trouble with shared");
    let claim = json!({ "name": "other", "marks": ["m"], "verified": { "root": "a", "tip": "b" } });
    assert_eq!(hub.send("POST", "/repos/", claim).json()["verified"], Value::Null);
    assert_eq!(hub.get("/repos/remote")["verified"]["tip"], ada.tip());

    bo.smem(&["sync"]).ok();
    drop(hub);
    let hub = Hub::start(&cy.with_env("SMEM_HUB_TOKEN", TOKEN), &["--fetch"]);
    assert_eq!(hub.list("/decisions/?q=unpushed", &["verification", "reported_by"]), "verified/-");
}

#[test]
fn a_token_gives_one_repository_until_it_is_revoked() {
    let (ada, eve) = (solo(), solo());
    let admin = ada.at(ada.world.path("server")).with_env("SMEM_HUB_TOKEN", TOKEN);
    let hub = Hub::start(&admin, &["--host", "hub.test"]);
    let [shop, blog] = [(&ada, "shop"), (&eve, "blog")].map(|(person, repo)| {
        let secret = token(&admin, repo, &["--repo", repo, "--write"]);
        person.promote(repo);
        person.commit_plan(1, &["todo"]);
        person.use_hub(&hub.url());
        person.git(&["config", "smem.hubToken", &secret]);
        person.flush();
        secret
    });
    let reader = token(&admin, "guest", &["--repo", "blog"]);
    let ask = |secret: &str, method: &str, path: &str, body: Value| {
        hub.ask(method, path, &[&format!("Authorization: Bearer {secret}")], &body.to_string())
    };
    let first =
        |list: &str| ask(&shop, "GET", list, Value::Null).json()[0]["id"].as_str().unwrap().to_owned();
    let [plan, task, decision] = ["/workplans/", "/tasks/", "/decisions/"].map(first);

    // No route shows the other repository, or changes it.
    let state = || {
        ["/workplans/", "/tasks/", "/audit/", "/patterns/", "/progress/"]
            .map(|list| ask(&shop, "GET", list, Value::Null).body)
    };
    let (before, document) = (state(), hub.get("/openapi.json"));
    let body = json!({
        "id": decision, "repo_id": "shop", "title": "Taken", "summary": "Taken", "status": "done", "commit": "c", "keep": [], "workplan_id": plan,
        "to_workplan_id": plan, "rationale": "", "decided_by": "", "withdrawn": true, "updates": [{ "task_id": task, "status": "done" }],
    });
    for (path, operations) in document["paths"].as_object().unwrap() {
        for (method, id) in operations
            .as_object()
            .unwrap()
            .keys()
            .flat_map(|method| [&*plan, &task, &decision, "shop"].map(|id| (method, id)))
        {
            let answer = ask(&blog, &method.to_uppercase(), &path.replace("{id}", id), body.clone());
            assert!(
                answer.status >= 400 || !answer.body.contains("shop"),
                "{method} {path}: {}",
                answer.body
            );
        }
    }
    assert_eq!(state(), before);
    assert_eq!(ask(&blog, "GET", "/tasks/?repo_id=shop", Value::Null).status, 403);
    let marks = |secret: &str| {
        ask(secret, "GET", "/repos/", Value::Null).json()[0]["marks"].as_array().unwrap().clone()
    };
    let own = marks(&blog);
    ask(&blog, "POST", "/repos/", json!({ "marks": ([own.clone(), marks(&shop)].concat()) })).json();
    assert_eq!(marks(&blog), own);
    ada.flush();
    ada.git(&["config", "smem.hubToken", &blog]);
    ada.smem(&["hub", "sync"]).fails("this token is for the repository blog");

    assert_eq!(ask(&reader, "GET", "/tasks/", Value::Null).json()[0]["repo_id"], "blog");
    assert_eq!(ask(&reader, "POST", "/progress/", json!({ "summary": "x" })).status, 403);
    admin.smem(&["hub", "token", "revoke", "guest"]).ok();
    assert_eq!(ask(&reader, "GET", "/tasks/", Value::Null).status, 401);
    assert!(!admin.smem(&["hub", "token", "list"]).ok().says("blog").stdout.contains(&blog));
    assert!(
        !String::from_utf8_lossy(&admin.shell("cat \"$SMEM_HOME\"/hub.db*").stdout.into_bytes())
            .contains(&blog)
    );
}

#[test]
fn what_went_while_the_hub_was_down_goes_from_it_too() {
    let ada = solo().with_env("SMEM_HUB_TOKEN", TOKEN);
    ada.decide("promote", "a", &["--proposal", "x"]).ok();
    assert_eq!(Hub::start(&ada, &[]).list("/decisions/", &["status"]), "open");
    ada.smem(&["propose", "x", "--discard"]).ok();
    assert_eq!(Hub::start(&ada, &[]).list("/decisions/", &["status"]), "withdrawn");
}
