//! The dashboard in a real browser. Its screenshots are left in `target/tmp/dashboard`.

use serde_json::json;

use crate::hubs::{Hub, TOKEN};
use crate::learn::{SAYINGS, apply, dossier, preference, told_again};
use crate::team_results::slip;
use crate::world::{candidate, solo, team};
use crate::{clients, effects::month, plans::plan};

const SHOTS: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/dashboard");

#[test]
#[ignore = "needs the tools that .ci/run installs"]
fn the_dashboard_works_in_chromium_with_hostile_text_in_every_field() {
    const HOSTILE: &str = "<img src=x onerror=alert(1)></script>\"'`${alert(2)}";
    let ada = solo();
    ada.git(&["config", "author.name", "\"'&onload=alert(3)"]);
    let (quoted, long) = (json!(format!("{HOSTILE} \u{202e}reversed")), "W".repeat(150));
    let tasks = [
        format!("wait\nassignee: {quoted}\nblocking_reason: {quoted}\ntitle: {quoted}"),
        format!("todo\ntitle: {long}"),
        "done".to_owned(),
    ];
    let text = plan(1, &tasks.each_ref().map(String::as_str))
        .replace("title: Plan 1", &format!("title: {quoted}\nowner: {quoted}"));
    ada.write(
        "workplans/<b>'.md",
        text.replace("```\n", &format!("```\n\n{HOSTILE}\n")).replace("APP-WP", "<i>-WP"),
    );
    ada.commit_all(&format!("{HOSTILE}\n\nTask: T1"));
    let mut hostile = candidate("<svg/onload=alert(4)>", 3);
    (hostile["title"], hostile["repos"], hostile["fix"]["summary"]) =
        (HOSTILE.into(), json!([HOSTILE]), format!("Mind {HOSTILE}").into());
    hostile["examples"] = json!([{ "session": HOSTILE, "command": HOSTILE, "cause": HOSTILE }]);
    let (key, file) = (hostile["key"].as_str().unwrap(), ada.candidates(std::slice::from_ref(&hostile)));
    ada.smem(&["discuss", key, "--from", &file, "--reason", HOSTILE]).ok();
    ada.smem(&["promote", key, "--from", &file, "--reason", HOSTILE]).ok();
    ada.smem(&["edit", key, "--resolution", &format!("Heed {HOSTILE}"), "--path", "<u>/**"]).ok();
    ada.promote("plain");
    crate::sessions::claude(&ada, "one", &crate::sessions::GLOB);
    ada.smem(&["measure"]).ok();

    let hub = Hub::start(&ada.with_env("SMEM_HUB_TOKEN", TOKEN), &["--host", "hub.test"]);
    hub.send("POST", "/repos/", json!({ "name": HOSTILE, "marks": ["m"], "catalog_problem": HOSTILE }))
        .json();
    let fields = ["title", "rationale", "signer", "commit", "date", "proposal", "topic_id"]
        .map(|field| (field, HOSTILE));
    hub.send("POST", "/decisions/", fields.into_iter().chain([("decision_type", "pending")]).collect())
        .json();
    clients::node(&ada, "dashboard.js", &[&hub.url(), TOKEN, HOSTILE, SHOTS]).ok();
}

#[test]
#[ignore = "needs the tools that .ci/run installs"]
fn each_page_says_what_the_command_line_says() {
    let ada = solo();
    month(&ada, "2026-01", 12);
    ada.shell("git smem review --auto-approve --guard && git smem render").ok();
    let date = "2026-02-01T00:00:00Z";
    ada.with_env("GIT_COMMITTER_DATE", date).with_env("GIT_AUTHOR_DATE", date).commit_all("Rules");
    month(&ada, "2026-02", 1);
    let (id, day) = (ada.json(&["list"])["patterns"][0]["id"].take(), 86_400_000_i64);
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_millis() as i64;
    let act = |ago: i64| {
        format!("{}\n", json!({ "at": now - ago * day, "id": id, "deed": "rewrote", "tokens": 40 }))
    };
    ada.write(
        ".git/smem/guards.jsonl",
        [27, 26, 26, 22, 19, 19, 19, 15, 12, 12, 8, 7, 4, 4, 1].map(act).concat(),
    );
    let bo = ada.world.person("bo");
    ada.smem(&["signer", "add", &bo.email, &bo.public_key("key")]).ok();
    let empty = ada.at(ada.home.join("empty"));
    empty.start_repository(&[]);
    empty.smem(&["init"]).ok();
    clients::node(&ada, "dashboard-truth.js", &[&empty.repo.to_string_lossy(), SHOTS]).ok();
}

#[test]
#[ignore = "needs the tools that .ci/run installs"]
fn a_teams_hub_adds_up_its_clones_and_shows_what_a_proposal_does() {
    let [ada, bo, _] = team();
    month(&ada, "2026-01", 4);
    let on = |date: &str| ada.with_env("GIT_COMMITTER_DATE", date).with_env("GIT_AUTHOR_DATE", date);
    on("2026-02-01T00:00:00Z").smem(&["review", "--auto-approve"]).ok();
    month(&ada, "2026-02", 18);
    told_again(&ada);
    let text = dossier(&ada);
    apply(&ada, &text, &[preference(&text, &SAYINGS)]).ok();
    on("2026-03-10T00:00:00Z").smem(&["promote", "problem:preference"]).ok();
    let story = "Start **soon**.\n\n- Customs\n- Taxes\n\n| Country | Rate |\n|---|---|\n| Norway | 25% |\n\nSee [the rules](https://customs.test/).\n";
    ada.write("workplans/APP-WP-0002.md", format!("---\nid: APP-WP-0002\ntype: workplan\ntitle: Ship abroad\nstatus: active\ndepends_on: [APP-WP-0001]\n---\n\n{story}"));
    ada.write("workplans/APP-WP-0001.md", plan(1, &["todo\ntitle: Sign the contract"]));
    ada.shell(
        r#"git smem plan set APP-WP-0001 --status blocked --blocking-reason "The vendor's contract"
           git smem plan add 0002 'Änderung prüfen'; git add .; git commit -qm Plans
           git smem add 'Use pnpm' --never npm --instead pnpm
           git smem add 'Old habit' --never yarn --instead pnpm; git smem retire manual:old-habit
           git smem add 'Test first' --must-pass 'pnpm test' --when-changed 'src/**' --at push --resolution 'Run the tests before you push.'
           git smem add Pushing --never 'git push --force' --firm --resolution 'Never push with force.'
           git smem add Logs --resolution 'Logs go to stderr.'; git smem sync
           git smem edit manual:pushing --no-guard --resolution 'Ask before you push with force.' --proposal gentler
           git smem edit manual:pushing --problem 'History is lost.' --proposal gentler
           git smem edit manual:logs --never 'logtool dump' --instead 'logtool tail' --resolution 'Use logtool tail.' --proposal gentler
           git smem policy set endorsements 1 --proposal stricter"#,
    )
    .ok();
    bo.smem(&["sync"]).ok();
    bo.commit_plan(3, &["waitng"]);

    let server = ada.at(ada.world.path("server")).with_env("SMEM_HUB_TOKEN", TOKEN);
    let hub = Hub::start(&server, &["--host", "hub.test"]);
    let tokens = [(&ada, "ada", 5), (&bo, "bo", 1)].map(|(who, name, slips)| {
        let token =
            server.json(&["hub", "token", "add", name, "--repo", "remote", "--write"])["token"].take();
        who.git(&["config", "smem.hubUrl", &hub.url()]);
        who.git(&["config", "smem.hubToken", token.as_str().unwrap()]);
        slip(who, slips);
        who.flush();
        token.as_str().unwrap().to_owned()
    });
    let costly =
        json!({ "at": 0, "id": ada.pattern("use-pnpm")["id"], "deed": "passed", "tokens": 1_247_320 });
    ada.write(".git/smem/guards.jsonl", format!("{}{costly}\n", ada.read(".git/smem/guards.jsonl")));
    let [clone, home] = [&bo.repo, &bo.home].map(|path| path.to_string_lossy());
    clients::node(&ada, "dashboard-team.js", &[&hub.url(), &tokens[0], &clone, &home, SHOTS]).ok();
}
