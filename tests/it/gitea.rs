//! Review by pull request on a real Gitea, which runs on loopback for the length of the test.

use std::os::unix::fs::MetadataExt as _;
use std::os::unix::process::CommandExt as _;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

use crate::world::{CATALOG, Person, World, run, write};

const NOBODY: u32 = 65534;
const PASSWORD: &str = "throwaway-1";

struct Gitea {
    server: Child,
    port: u16,
    _folder: tempfile::TempDir,
}

impl Drop for Gitea {
    fn drop(&mut self) {
        drop(self.server.kill());
        drop(self.server.wait());
    }
}

fn name(person: &Person) -> &str {
    person.email.split('@').next().unwrap()
}

/// Gitea works out much in the background.
#[track_caller]
fn eventually<T>(ask: impl Fn() -> Option<T>) -> T {
    let mut tries = (0..600).inspect(|_| std::thread::sleep(Duration::from_millis(100)));
    tries.find_map(|_| ask()).expect("Gitea never got there")
}

impl Gitea {
    fn start(people: &[Person]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let (top, is_root) = (folder.path(), folder.path().metadata().unwrap().uid() == 0);
        let settings = format!(
            "WORK_PATH = {0}\n[server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = {port}\nROOT_URL = http://127.0.0.1:{port}/\n\
             OFFLINE_MODE = true\nDISABLE_SSH = true\n[database]\nDB_TYPE = sqlite3\nPATH = {0}/db\n\
             [security]\nINSTALL_LOCK = true\nPASSWORD_HASH_ALGO = pbkdf2_v1\n[cron.update_checker]\nENABLED = false\n[log]\nLEVEL = Error\n",
            top.display()
        );
        write(&top.join("app.ini"), settings);
        // Gitea does not run as root, and another user may be unable to reach the installed program.
        people[0].with_env("TOP", top.display()).shell(r#"cp "$(command -v gitea)" "$TOP""#).ok();
        for path in [top.to_owned(), top.join("app.ini")].iter().filter(|_| is_root) {
            std::os::unix::fs::chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
        }
        let gitea = || {
            let mut command = Command::new(top.join("gitea"));
            command
                .env_clear()
                .env("HOME", top)
                .env("USER", "gitea")
                .env("PATH", "/usr/local/bin:/usr/bin:/bin");
            command.current_dir(top).arg("--config").arg(top.join("app.ini")).stdin(Stdio::null());
            if is_root {
                command.uid(NOBODY).gid(NOBODY);
            }
            command
        };
        run(gitea().arg("migrate")).ok();
        for person in people {
            let flags = ["--username", name(person), "--password", PASSWORD, "--email", &person.email];
            run(gitea().args(["admin", "user", "create", "--must-change-password=false"]).args(flags)).ok();
        }
        let server = gitea().arg("web").stdout(Stdio::null()).spawn().unwrap();
        let gitea = Self { server, port, _folder: folder };
        eventually(|| std::net::TcpStream::connect(("127.0.0.1", port)).ok());
        gitea
    }

    fn url(&self, who: &Person, path: &str) -> String {
        format!("http://{}:{PASSWORD}@127.0.0.1:{}/{path}", name(who), self.port)
    }

    /// The status and the body. A path that starts with no slash is below the team's repository.
    fn ask(&self, who: &Person, method: &str, path: &str, body: &Value) -> (u16, Value) {
        let path = if path.starts_with('/') {
            format!("api/v1{path}")
        } else {
            format!("api/v1/repos/ada/app/{path}")
        };
        let request =
            ureq::http::Request::builder().method(method).uri(self.url(who, path.trim_end_matches('/')));
        let agent = ureq::Agent::config_builder()
            .proxy(None)
            .http_status_as_error(false)
            .allow_non_standard_methods(true);
        let request = request.header("Content-Type", "application/json").body(body.to_string()).unwrap();
        let mut answer = agent.build().new_agent().run(request).unwrap();
        let text = answer.body_mut().read_to_string().unwrap();
        (answer.status().as_u16(), serde_json::from_str(&text).unwrap_or_default())
    }

    #[track_caller]
    fn ok(&self, who: &Person, method: &str, path: &str, body: Value) -> Value {
        let (status, answer) = self.ask(who, method, path, &body);
        assert!(status < 300, "{method} {path}: {status} {answer}");
        answer
    }

    /// Pushes a person's unpublished decisions as a proposal, and returns its pull request's path.
    fn propose(&self, who: &Person, proposal: &str) -> String {
        let pushed = who.json(&["propose", proposal, "--push"]);
        who.smem(&["propose", "--leave"]).ok();
        let request = json!({ "head": pushed["branch"], "base": CATALOG, "title": pushed["title"], "body": pushed["description"] });
        format!("pulls/{}", self.ok(who, "POST", "pulls", request)["number"])
    }

    /// Presses a merge button, and has the branch deleted.
    #[track_caller]
    fn merge(&self, who: &Person, request: &str, style: &str) {
        let (path, body) =
            (format!("{request}/merge"), json!({ "Do": style, "delete_branch_after_merge": true }));
        let is_ready = |(_, answer): &(u16, Value)| !answer.to_string().contains("try again later");
        let (status, answer) = eventually(|| Some(self.ask(who, "POST", &path, &body)).filter(is_ready));
        assert_eq!(status, 200, "{style}: {answer}");
    }

    fn fresh_clone(&self, who: &Person, folder: &str) -> Person {
        let clone = who.at(who.home.join(folder));
        clone.git(&["clone", "--quiet", &self.url(who, "ada/app.git"), "."]);
        clone
    }
}

/// An admin and two reviewers, whose catalog takes nothing but pull requests.
fn team() -> (Gitea, [Person; 3]) {
    let world = World::new();
    let people = ["ada", "bo", "cy"].map(|name| world.person(name));
    let (gitea, [ada, others @ ..]) = (Gitea::start(&people), &people);
    gitea.ok(
        ada,
        "POST",
        "/user/repos",
        json!({ "name": "app", "auto_init": true, "default_branch": "main" }),
    );
    let styles = json!({
        "has_pull_requests": true, "has_actions": true, "allow_merge_commits": true, "allow_rebase": true,
        "allow_rebase_explicit": true, "allow_squash_merge": true, "allow_fast_forward_only_merge": true,
    });
    gitea.ok(ada, "PATCH", "", styles);
    gitea.fresh_clone(ada, "app").smem(&["init"]).ok();
    ada.smem(&["install", "--ci", "gitea", "--on-catalog"]).ok();
    for other in others {
        gitea.ok(ada, "PUT", &format!("collaborators/{}", name(other)), json!({ "permission": "write" }));
        ada.smem(&["signer", "add", &other.email, &other.public_key("key")]).ok();
    }
    ada.smem(&["sync"]).ok();
    gitea.ok(ada, "POST", "branch_protections", json!({ "rule_name": CATALOG, "enable_push": false }));
    others.iter().for_each(|other| drop(gitea.fresh_clone(other, "app").smem(&["init"]).ok()));
    (gitea, people)
}

#[test]
#[ignore = "needs gitea"]
fn every_merge_button_keeps_the_proof() {
    let (gitea, [ada, bo, cy]) = team();
    for style in ["squash", "rebase", "rebase-merge", "merge", "fast-forward-only"] {
        // Two at once, so that the second is behind when it is merged.
        let mut requests = Vec::new();
        for who in &[&bo, &cy][..if style == "fast-forward-only" { 1 } else { 2 }] {
            (1..=2).for_each(|number| who.promote(&format!("{style}-{}-{number}", name(who))));
            requests.push(gitea.propose(who, &format!("{style}-{}", name(who))));
        }
        requests.iter().for_each(|request| gitea.merge(&ada, request, style));
        bo.smem(&["sync"]).ok().says(&format!("The proposal {style}-bo is merged"));
        cy.smem(&["sync"]).ok();

        let fresh = gitea.fresh_clone(&ada, style);
        assert_eq!(fresh.git(&["branch", "--remotes", "--list", "*/proposal/*"]), "");
        assert_eq!(fresh.json(&["verify"])["accepted"], json!([]), "{style}");
        let log = fresh.json(&["log", "--action", "promote"]);
        for decision in log["decisions"].as_array().unwrap() {
            let signer = decision["signer"].as_str().unwrap().split('@').next().unwrap();
            assert!(decision["subject"].as_str().unwrap().contains(&format!("-{signer}-")), "{decision}");
            assert_eq!(decision["proven"], true);
        }
        assert_eq!(
            log["decisions"].as_array().unwrap().len(),
            fresh.statuses().split(' ').count(),
            "{style}"
        );
        fresh.smem(&["show", &format!("problem:test:{style}-bo-2")]).ok().says("promote by bo@example.com");
    }
    ada.smem(&["sync"]).ok();
    assert_eq!(ada.statuses().matches("=approved").count(), 18);
}

#[test]
#[ignore = "needs gitea"]
fn a_revoked_keys_open_pull_request_is_refused() {
    let (gitea, [ada, bo, cy]) = team();
    bo.promote("late");
    let late = gitea.propose(&bo, "late");
    let head = gitea.ok(&ada, "GET", &late, json!({}))["head"]["sha"].as_str().unwrap().to_owned();

    // No runner takes the job, but Gitea has found the workflow and named its check.
    let statuses = || gitea.ok(&ada, "GET", &format!("commits/{head}/statuses"), json!({}));
    let check = eventually(|| Some(statuses()[0]["context"].as_str()?.to_owned()));
    let required = ada.json(&["install", "--ci", "gitea"])["check"].as_str().unwrap().to_owned();
    assert!(check.starts_with(required.strip_suffix('*').unwrap()), "{check}");

    ada.smem(&["signer", "remove", &bo.email]).ok();
    ada.smem(&["sync"]).ok().says("pushed as the proposal").says("bo@example.com, which still counts");
    ada.smem(&["merge", "by-ada-example-com", "--push"]).ok().says("stays open");
    gitea.merge(&ada, &gitea.propose(&ada, "by-ada-example-com"), "squash");
    cy.smem(&["sync"]).ok();
    // This is what the gate runs.
    assert_eq!(cy.smem(&["verify", &head, "--require", CATALOG]).says("bring it up to date").status, 1);

    gitea.merge(&ada, &late, "squash");
    cy.smem(&["sync"]).fails("its key was removed");
    let fresh = gitea.fresh_clone(&cy, "fresh");
    assert_eq!(fresh.smem(&["verify"]).says("removal rule").status, 1);
    assert_eq!(fresh.statuses(), "");

    ada.smem(&["sync"]).fails("its key was removed");
    ada.smem(&["status"]).ok().says("does NOT verify").says("git smem repair");
    ada.smem(&["repair"]).ok();
    gitea.merge(&ada, &gitea.propose(&ada, "repair"), "squash");
    cy.smem(&["sync"]).ok();
    gitea.fresh_clone(&cy, "repaired").smem(&["verify"]).ok().says("dropped by a repair");
    assert_eq!(cy.statuses(), "");
}
