//! What a team's hub claims, and whom it lets do what.

use serde_json::{Value, json};
use smem_hub::records::mark;

use crate::hubs::{Answer, Hub, TOKEN};
use crate::world::{Output, Person, World, solo, team};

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
    hub.send("POST", "/repos/remote/patterns?force=true", entry.clone()).json();
    (entry["pattern"]["version"], entry["published"]) = ("9.0.0".into(), true.into());
    hub.send("POST", "/repos/remote/patterns", entry).json();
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
        person.git(&["remote", "add", "origin", &format!("https://forge.test/team/{repo}.git")]);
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

/// A hub that others can reach, and its admin, who is in no clone.
struct Served {
    hub: Hub,
    admin: Person,
}

impl Served {
    fn new() -> Self {
        let admin = World::new().person("admin").with_env("SMEM_HUB_TOKEN", TOKEN);
        Self { hub: Hub::start(&admin, &["--host", "hub.test"]), admin }
    }

    /// A clone of `forge.test/PATH`, with a plan that has `PATH` as its title.
    fn project(&self, path: &str) -> Person {
        let clone = self.admin.at(self.admin.world.path(path));
        clone.start_repository(&[]);
        clone.git(&["remote", "add", "origin", &format!("git@forge.test:{path}.git")]);
        clone.smem(&["plan", "add", "--new", path]).ok();
        clone.shell("git add .; git commit -qm Plan").ok();
        clone.git(&["config", "smem.hubUrl", &self.hub.url()]);
        clone
    }

    fn ask(&self, secret: &str, method: &str, path: &str, body: Value) -> Answer {
        self.hub.ask(method, path, &[&format!("Authorization: Bearer {secret}")], &body.to_string())
    }

    /// The plans that a token reads, as `REPOSITORY=TITLE`.
    fn plans(&self, secret: &str) -> String {
        let plans = self.ask(secret, "GET", "/workplans/", Value::Null).json();
        let shown = |plan: &Value| ["repo_id", "title"].map(|key| plan[key].as_str().unwrap()).join("=");
        Vec::from_iter(plans.as_array().unwrap().iter().map(shown)).join(" ")
    }

    fn claim(&self, secret: &str, name: &str, paths: &[&str]) -> u16 {
        let marks = Vec::from_iter(paths.iter().map(|path| mark("remote", &format!("forge.test/{path}"))));
        let body = json!({ "name": name, "marks": marks, "confirmed": marks, "claimed": marks });
        self.ask(secret, "POST", "/repos/", body).status
    }
}

fn sync_with(clone: &Person, secret: &str) -> Output {
    clone.with_env("SMEM_HUB_TOKEN", secret).smem(&["hub", "sync"])
}

#[test]
fn a_sync_from_the_wrong_clone_stores_nothing_and_says_what_to_do() {
    let served = Served::new();
    let [wiki, pay] = ["team/wiki", "team/pay"].map(|path| served.project(path));
    let secret = token(&served.admin, "bo", &["--repo", "wiki", "--write"]);
    sync_with(&pay, &secret).fails("this token is for the repository wiki").says("--remote URL --write");
    assert_eq!(served.ask(TOKEN, "GET", "/repos/", Value::Null).json(), json!([]));
    sync_with(&wiki, &secret).ok();
    sync_with(&pay, &secret).fails("this token is for the repository wiki");

    // A project that began as a copy of it, and has no remote yet, is another one for every token.
    let copy = wiki.at(wiki.world.path("ledger"));
    copy.shell("git clone -q ../team/wiki .; git remote remove origin; git smem plan add --new Copy").ok();
    copy.shell("git add .; git commit -qm Copy").ok();
    copy.use_hub(&served.hub.url());
    sync_with(&copy, &secret).fails("this token is for the repository wiki");
    [&copy, &pay, &wiki].into_iter().for_each(|clone| drop(sync_with(clone, TOKEN).ok()));
    assert_eq!(served.plans(&secret), "wiki=team/wiki");
    assert_eq!(served.plans(TOKEN), "ledger=team/wiki ledger=Copy pay=team/pay wiki=team/wiki");
}

#[test]
fn no_claim_of_a_token_brings_another_repository_to_it() {
    for (is_first, other) in [(true, "team/pay"), (false, "team/pay"), (false, "rival/wiki")] {
        let served = Served::new();
        let [wiki, other_clone] = ["team/wiki", other].map(|path| served.project(path));
        let secret = token(&served.admin, "bo", &["--repo", "wiki", "--write"]);
        assert_eq!(served.claim(&secret, "pay", &[other]), 403);
        if is_first {
            assert_eq!(served.claim(&secret, "wiki", &[other]), 200);
        } else {
            sync_with(&wiki, &secret).ok();
            assert_eq!(served.claim(&secret, "pay", &["team/wiki", other]), 200);
        }
        let lookup = format!("/repos/by-remote?url=https://forge.test/{other}");
        assert_eq!(served.ask(TOKEN, "GET", &lookup, Value::Null).status, 404);
        sync_with(&other_clone, TOKEN).ok();
        assert!(served.plans(TOKEN).contains(other));
        assert!(!served.plans(&secret).contains(other), "{other}");
    }
}

#[test]
fn a_claim_keeps_no_other_token_from_its_repository() {
    let served = Served::new();
    let [wiki, pay] = ["wiki", "pay"].map(|repo| token(&served.admin, repo, &["--repo", repo, "--write"]));
    served.claim(&wiki, "wiki", &["team/pay"]);
    sync_with(&served.project("team/pay"), &pay).ok();
    assert_eq!([served.plans(&wiki), served.plans(&pay)], ["", "pay=team/pay"]);
}

#[test]
fn namesakes_are_told_apart_by_their_addresses() {
    let served = Served::new();
    let [ours, theirs, third] = ["team/wiki", "rival/wiki", "third/wiki"].map(|path| served.project(path));
    let bound = |name: &str, path: &str| {
        token(
            &served.admin,
            name,
            &["--repo", name, "--write", "--remote", &format!("https://forge.test/{path}")],
        )
    };
    let (wiki, other) = (bound("wiki", "team/wiki"), bound("other", "rival/wiki"));
    let numbered = token(&served.admin, "early", &["--repo", "wiki-2"]);
    sync_with(&theirs, &wiki).fails("this token is for the repository wiki");
    for (clone, secret) in [(&third, TOKEN), (&theirs, &other), (&ours, &wiki), (&theirs, TOKEN)] {
        sync_with(clone, secret).ok();
    }
    assert_eq!(served.plans(TOKEN), "other=rival/wiki wiki=team/wiki wiki-3=third/wiki");
    assert_eq!(served.plans(&numbered), "");
    let again = ["hub", "token", "add", "x", "--repo", "x", "--remote", "git@forge.test:team/wiki"];
    served.admin.smem(&again).fails("--repo wiki");
    assert_eq!(served.admin.json(&["hub", "token", "list"])["tokens"].as_array().unwrap().len(), 3);
}

#[test]
fn a_claim_that_turned_one_namesake_away_does_not_take_the_next() {
    let served = Served::new();
    let secret = token(&served.admin, "bo", &["--repo", "wiki", "--write"]);
    served.claim(&secret, "wiki", &["rival/wiki"]);
    for path in ["team/wiki", "rival/wiki"] {
        sync_with(&served.project(path), TOKEN).ok();
    }
    assert_eq!(served.plans(&secret), "");
}

#[test]
fn an_id_that_a_token_takes_first_draws_no_record_of_another_repository() {
    let served = Served::new();
    let [app, pay] = ["team/app", "team/pay"].map(|path| served.project(path));
    let secret = token(&served.admin, "bo", &["--repo", "app", "--write"]);
    sync_with(&app, &secret).ok();
    sync_with(&pay, TOKEN).ok();
    let plan = served.ask(TOKEN, "GET", "/workplans/?repo_id=pay", Value::Null).json()[0]["id"].take();
    let bundle =
        json!({ "workstream": { "id": plan, "plan_id": "X-WP-0001", "title": "Bait" }, "tasks": [] });
    served.ask(&secret, "POST", "/repos/app/plans", bundle).json();
    let decision = |repo, title| json!({ "id": "d1", "repo_id": repo, "title": title, "commit": "c" });
    served.ask(&secret, "POST", "/decisions/", decision("app", "Bait")).json();

    served.ask(TOKEN, "POST", "/decisions/", decision("pay", "Private")).json();
    let task = json!({ "workplan_id": plan, "title": "Private" });
    assert_eq!(served.ask(TOKEN, "POST", "/tasks/", task.clone()).status, 422);
    assert_eq!(served.ask(TOKEN, "POST", "/tasks/?repo_id=pay", task).json()["repo_id"], "pay");
    for list in ["/decisions/", "/tasks/"] {
        assert!(served.ask(TOKEN, "GET", list, Value::Null).body.contains("Private"));
        assert!(!served.ask(&secret, "GET", list, Value::Null).body.contains("Private"));
    }
}

#[test]
fn the_marks_in_a_database_of_version_2_count_by_who_could_have_sent_them() {
    let served = Served::new();
    let [wiki, pay, blog] = ["team/wiki", "team/pay", "team/blog"].map(|path| served.project(path));
    let secret = token(&served.admin, "bo", &["--repo", "wiki", "--write"]);
    sync_with(&wiki, &secret).ok();
    sync_with(&blog, TOKEN).ok();
    let Served { hub, admin } = served;
    drop(hub);
    // As version 2 stored them, after the token had added another repository's remote to its own.
    let as_before = format!(
        "UPDATE repos SET digest = '', record = json_remove(record, '$.confirmed', '$.claimed');
         UPDATE repos SET record = json_insert(record, '$.marks[#]', '{}') WHERE id = 'wiki';
         PRAGMA user_version = 2",
        mark("remote", "forge.test/team/pay")
    );
    rusqlite::Connection::open(admin.home.join("smem/hub.db")).unwrap().execute_batch(&as_before).unwrap();

    let served = Served { hub: Hub::start(&admin, &["--host", "hub.test"]), admin };
    for (clone, secret) in [(&wiki, &*secret), (&pay, TOKEN), (&blog, TOKEN), (&wiki, TOKEN)] {
        clone.use_hub(&served.hub.url());
        sync_with(clone, secret).ok();
    }
    assert_eq!(served.plans(TOKEN), "blog=team/blog pay=team/pay wiki=team/wiki");
    assert_eq!(served.plans(&secret), "wiki=team/wiki");
}

#[test]
fn a_catalog_that_came_with_a_template_joins_a_fork_and_no_other_project() {
    let served = Served::new();
    let wiki = served.project("team/wiki");
    wiki.smem(&["init"]).ok();
    let secret = token(&served.admin, "bo", &["--repo", "wiki", "--write"]);
    sync_with(&wiki, &secret).ok();
    let [fork, pay] = ["bo/wiki", "team/pay"].map(|path| served.project(path));
    for clone in [&fork, &pay] {
        clone.shell("git fetch -q ../../team/wiki smem/catalog:smem/catalog").ok();
    }
    sync_with(&pay, &secret).fails("this token is for the repository wiki");
    sync_with(&fork, &secret).ok();
    [&wiki, &pay].into_iter().for_each(|clone| drop(sync_with(clone, TOKEN).ok()));
    assert!(served.plans(TOKEN).contains("pay=team/pay"));
    assert!(!served.plans(&secret).contains("pay"));
}
