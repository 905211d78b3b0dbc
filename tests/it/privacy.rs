//! Secrets stay out of everything that is stored or sent, and a session can be forgotten.

use std::fs;

use serde_json::json;
use smem_ledger::PatternId;

use crate::hubs::Hub;
use crate::sessions::{GLOB, claude, talk, three};
use crate::world::{CATALOG, Person, newcomer, solo, team, write};

/// Every byte under some folders, with the store's details and prose and git's objects unpacked.
pub fn everything(person: &Person, folders: &[&str]) -> String {
    let mut bytes = person.git(&["cat-file", "--batch-all-objects", "--batch"]).into_bytes();
    let files = folders.iter().flat_map(|folder| walkdir::WalkDir::new(person.home.join(folder))).flatten();
    for file in files.filter(|entry| entry.file_type().is_file()) {
        let content = fs::read(file.path()).unwrap();
        bytes.extend(zstd::decode_all(&*content).unwrap_or(content));
    }
    let store = rusqlite::Connection::open(person.home.join("smem/evidence.db")).unwrap();
    let mut query = store.prepare("SELECT data FROM details UNION ALL SELECT data FROM prose").unwrap();
    for detail in query.query_map([], |row| row.get::<_, Vec<u8>>(0)).unwrap() {
        bytes.extend(zstd::decode_all(&*detail.unwrap()).unwrap());
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

const BODY: &str = "q7Lm2Xv9Rt4Zk8Wn3Bc6Yd1Fh5Jp0Gs7Ua2Ne9T";

/// Made up, and assembled here so that no scanner takes this file for a leak.
fn credentials() -> Vec<String> {
    let prefixes = "ghp_ gho_ github_pat_ glpat- sk-ant-api03- sk-proj- sk- xai- gsk_ hf_ AIza ya29. GOCSPX- xoxb-1 \
        sk_live_ whsec_ shpat_ npm_ pypi-Ag dckr_pat_ dop_v1_ lin_api_ sntrys_ glsa_ tskey- hvs. 123456789:AA \
        SG.a1B2c3D4e5F6g7H8. eyJhbGciOiJub25l.eyJzdWIiOiIxIn0. hooks.slack.com/services/T1/B2/";
    let places = [
        "postgres://app:{}@db.test/app",
        "mongodb+srv://app:{}@db.test",
        "https://{}@forge.test/x.git",
        "Authorization: Bearer {}",
        "Authorization: Basic {}",
        "X-Api-Key: {}",
        "Cookie: session={}",
        "DB_PASSWORD='{}'",
        "aws_secret_access_key = {}",
        r#"{"client_secret": "{}"}"#,
        r#"{\"password\":\"{}\"}"#,
        "curl -u bot:{} host",
        "mysql -u root -p{}",
        "tool --token {}",
        "https://files.test/a?sig={}",
        "AccountKey={};",
        "nvapi-{}",
        "{}",
        "-----BEGIN RSA PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----",
    ];
    let prefixed = prefixes.split_whitespace().map(|prefix| format!("{prefix}{BODY}"));
    let bytes = format!("ghp_{BODY}").into_bytes();
    let hex: String = bytes.iter().map(|byte| format!(" {byte:x}")).collect();
    let arrays = [format!("{bytes:?}"), format!("<Buffer{hex}>")];
    prefixed.chain(places.map(|place| place.replace("{}", BODY))).chain(arrays).collect()
}

#[test]
fn no_planted_credential_is_stored_shown_or_sent() {
    let ([ada, ..], credentials) = (team(), credentials());
    assert!(credentials.len() >= 40);
    for (number, secret) in credentials.iter().enumerate() {
        let (broken, mended, error) = (
            format!("rg {secret} *.md"),
            format!("rg {secret} '*.md'"),
            format!("{}\nerror: {secret}", GLOB[0].2),
        );
        let calls = [
            (&*broken, 1, &*error),
            (&mended, 0, ""),
            (&format!("TEST={secret} cargo test"), 0, "test result: ok. 1 passed; 0 failed"),
        ];
        let path = claude(&ada, &format!("s{number}"), &calls);
        let prompt = json!(format!("Use {secret}")).to_string();
        write(&path, fs::read_to_string(&path).unwrap().replace("\"Mend the build\"", &prompt));
        write(&ada.home.join("input"), json!({ "transcript_path": path }).to_string());
        if number % 10 == 0 {
            ada.shell("git-smem hook claude stop < ../input").ok();
        }
    }
    for (number, secret) in credentials.iter().enumerate() {
        let cause = format!(
            "Root cause: the deploy script was given a key that had long expired, and it was {secret}"
        );
        let (plan, fenced) =
            (format!("Implement the following plan:\n{cause}"), format!("```\n{secret}\n```"));
        let in_json = json!({ "why": cause }).to_string();
        let said =
            [("user", &*plan), ("agent", &fenced), ("agent", &in_json), ("edit", "a.rs"), ("agent", &cause)];
        talk(&ada, &format!("t{number}"), 2, &said);
    }
    // Grok gives a command's output as an array of bytes.
    let grok =
        |update| format!("{}\n", json!({ "timestamp": 1_772_359_200, "params": { "update": update } }));
    let output =
        json!({ "exit_code": 1, "output": format!("error: {}", credentials.join("\nerror: ")).as_bytes() });
    let updates = [
        json!({ "sessionUpdate": "tool_call", "toolCallId": "1", "title": "bash", "rawInput": { "command": "make" } }),
        json!({ "sessionUpdate": "tool_call_update", "toolCallId": "1", "status": "completed", "rawOutput": output }),
    ];
    write(&ada.home.join(".grok/sessions/app/g/updates.jsonl"), updates.map(grok).concat());
    write(
        &ada.home.join(".grok/sessions/app/g/summary.json"),
        json!({ "info": { "cwd": ada.repo } }).to_string(),
    );
    assert_eq!(ada.json(&["capture"])["flavors"]["grok"]["failed_tool_calls"], 1);
    let (hub, all) = (Hub::for_team(&ada), credentials.join("\n"));
    // A plan is the user's own file, but its secrets stop at the hub's door.
    let planner = ada.at(ada.home.join("plans"));
    planner.start_repository(&[]);
    let token = &credentials[0];
    planner.smem(&["plan", "add", "--new", token, "--owner", token, "--description", &all]).ok();
    planner.commit_all("Plan");
    planner.use_hub(&hub.url());
    planner.smem(&["hub", "sync"]).ok();
    assert_eq!(hub.list("/workstreams/", &["owner"]), "[REDACTED]");
    ada.use_hub(&hub.url());
    let mut shown = String::new();
    for words in [
        &["checkpoint", &all, "--context", &all, "--decision", &all][..],
        &["brief", "save", "--title", "Keys", "--content", &all],
        &["consolidate", "--auto"],
        &["consolidate", "--sessions"],
        &["show", "zsh"],
        &["promote", "zsh"],
        &["render"],
        &["measure"],
        &["sync", "--share-evidence", "--yes"],
        &["hub", "sync"],
        &["recall", "rg", "--full"],
        &["recall", "Why did the deploy script fail?", "-n", "99"],
    ] {
        let said = ada.smem(words).ok();
        shown += &(said.stdout + &said.stderr);
    }
    assert!(hub.get("/decisions/").to_string().contains("zsh"));
    let all = everything(&ada, &["smem", "app"]) + &shown;
    assert!(shown.contains("long expired, and it was [REDACTED]"));
    let part = &BODY.as_bytes()[8..12];
    for spelling in [
        BODY[8..20].to_owned(),
        // As an index or a file's name has it.
        BODY[8..20].to_lowercase(),
        format!("{part:?}").replace(['[', ']'], ""),
        format!("{part:x?}").replace(['[', ',', ']'], ""),
    ] {
        assert_eq!(all.find(&spelling).map(|at| &all[all.floor_char_boundary(at - 150)..at]), None);
    }
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&fs::metadata(ada.home.join("smem")).unwrap()) & 0o077,
        0
    );
}

const PASSWORD: &str = "Tulip-Harbor-2291";

#[test]
fn a_password_in_a_sentence_reaches_no_store_note_or_rule() {
    let ada = solo();
    ada.smem(&["install", "--git-hooks"]).ok();
    let words =
        format!("Never use the admin account, always use the reader instead, its password is {PASSWORD}");
    let refusal = format!(
        "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n{words}"
    );
    for number in 0..4 {
        let calls = [("psql -U admin orders", 1, "REFUSAL"), ("psql -U reader orders", 0, "3 rows")];
        let path = claude(&ada, &format!("s{number}"), &calls);
        let transcript = fs::read_to_string(&path).unwrap();
        write(&path, transcript.replace(r#""Exit code 1\nREFUSAL""#, &json!(refusal).to_string()));
    }
    let table = format!("| User | Password |\n|---|---|\n| reader | {PASSWORD} |");
    talk(&ada, "t", 2, &[("user", &words), ("agent", &format!("The reader account:\n\n{table}"))]);
    let text = crate::learn::dossier(&ada);
    assert!(!text.contains(PASSWORD), "{text}");
    let mut claim = crate::learn::preference(&text, &["always use the reader instead"]);
    claim["rule"] = json!(words);
    crate::learn::apply(&ada, &text, &[claim]).ok().says("offered");
    for words in [
        &["promote", "problem:preference:changelog"][..],
        &["render"],
        &["checkpoint", &words, "--context", &table, "--decision", "Rotate the password"],
        &["brief", "save", "--title", "Accounts", "--content", &table],
        &["consolidate", "--auto"],
        &["consolidate", "--sessions"],
    ] {
        ada.smem(words).ok();
    }
    assert!(ada.read("AGENTS.md").contains("its password is"));
    ada.smem(&["recall", "Which password has the reader account?"]).ok().says("its password is [REDACTED]");
    // The commit hook finds nothing in what we wrote ourselves.
    ada.commit_all("Notes");
    assert!(!everything(&ada, &["smem", "app"]).to_lowercase().contains(&PASSWORD.to_lowercase()));
}

#[test]
fn a_pattern_with_a_secret_that_was_once_missed_can_still_be_decided_on() {
    let ada = solo();
    let (harmless, secret) = ("the password is wrong", format!("the password is {PASSWORD}"));
    ada.smem(&["add", harmless, "--never", "npm", "--instead", "pnpm"]).ok();
    // The same decision, as a release that missed the password would have signed it.
    let tip = ada.tip();
    let key = format!("manual:{secret}");
    let old_key = "manual:the-password-is-wrong";
    let (old_id, id) = (PatternId::of(old_key), PatternId::of(&key));
    let reword = |text: String| {
        text.replace(harmless, &secret).replace(old_key, &key).replace(old_id.as_str(), id.as_str())
    };
    let parent = format!("{tip}^");
    let tree = ada.tree_with(&parent, &id.path(), &reword(ada.file_at(&tip, &old_id.path())));
    let commit = ada.commit_tree(&tree, &[&parent], &reword(ada.message_of(&tip)), true);
    ada.git(&["branch", "--force", CATALOG, &commit]);
    fs::remove_dir_all(ada.repo.join(".git/smem")).unwrap();
    ada.smem(&["verify"]).ok();

    let id = id.as_str();
    ada.smem(&["discuss", id, "--reason", "Is this still true?"]).ok();
    ada.smem(&["edit", id, "--resolution", "Its password is Otter-Meadow-4410"]).fails("refusing to commit");
    ada.smem(&["edit", id, "--resolution", "Ask for an account of your own."]).ok();
    assert_eq!(ada.pattern(id)["name"], "the password is [REDACTED]");
    assert!(ada.pattern(id)["guard"].to_string().contains("pnpm"));
    ada.smem(&["retire", id]).ok();
    ada.smem(&["verify"]).ok();
}

#[test]
fn a_lesson_is_shared_without_the_values_that_no_rule_knows() {
    let [ada, ..] = team();
    let release = "make release CUSTOMER=initech";
    let calls = [
        (
            &*format!("./notify bobbins; {release}"),
            2,
            "error: no lease from https://leases.shop.test/eu for 48151623",
        ),
        ("vault login -address=https://safe.shop.test --note 'for Ann Lee' --role k3Jd8sLq2", 0, ""),
        (release, 0, ""),
    ];
    three(&ada, "release", &calls);
    let found = ada.json(&["detect"])["candidates"][0].take();
    assert!(found["examples"][0]["command"].as_str().unwrap().contains("initech"));
    ada.smem(&["promote", found["key"].as_str().unwrap()]).ok();
    ada.smem(&["render"]).ok();
    ada.smem(&["sync", "--share-evidence", "--yes"]).ok();

    let shared = ada.git(&["cat-file", "--batch-all-objects", "--batch"]) + &ada.read("AGENTS.md");
    assert!(shared.contains("Run `vault login -address=https://… --note … --role …` before `make release`."));
    assert!(shared.contains(r#""command": "make release …""#), "{shared}");
    for value in ["initech", "bobbins", "shop", "48151623", "Ann Lee", "k3Jd8sLq2"] {
        assert!(!shared.contains(value), "{value} in {shared}");
    }
}

#[test]
fn what_is_forgotten_is_gone_and_does_not_come_back() {
    let ada = newcomer();
    three(&ada, "kept", &GLOB);
    let private = [("cargo test -p pangolin", 0, "test result: ok. 1 passed; 0 failed")];
    claude(&ada, "0123456789", &private);
    let path = ada.home.join(".claude/projects/app/0123456789.jsonl");
    write(&path, fs::read_to_string(&path).unwrap().replace("the build", "the pangolin"));
    ada.shell("git smem consolidate --sessions && git smem recall pangolin").ok().says("pangolin");
    let is_kept = || everything(&ada, &["smem", "app"]).contains("pangolin");
    assert!(is_kept());

    ada.at(ada.repo.join("src"));
    for slip in ["0123", "", "src"] {
        ada.smem(&["capture", "--forget", slip]).fails("names no one captured session");
    }
    ada.smem(&["capture", "--forget", "01234567"]).ok().says("Forgot 1 session.");
    assert!(!is_kept());
    let path = claude(&ada, "0123456789", &private.repeat(2));
    write(&ada.home.join("input"), json!({ "transcript_path": path }).to_string());
    ada.shell("git-smem hook claude stop < ../input && git smem consolidate --sessions").ok();
    assert!(!is_kept());

    assert_eq!(ada.json(&["detect"])["candidates"][0]["frequency"], 3);
    ada.smem(&["capture", "--forget", "."]).ok().says("Forgot 3 sessions.");
    three(&ada, "new", &GLOB);
    assert_eq!(ada.json(&["detect"])["candidates"][0]["frequency"], 3);
}

#[test]
#[cfg(unix)]
fn private_files_are_the_owners_alone_even_in_a_folder_that_was_there() {
    use std::os::unix::fs::MetadataExt as _;
    let ada = newcomer();
    let path = claude(&ada, "s", &GLOB);
    write(&ada.home.join("input"), json!({ "transcript_path": path }).to_string());
    let script = "umask 0; mkdir ../smem; git smem init --generate-key; git smem install --agent claude
        git-smem hook claude stop < ../input; echo | git-smem hook claude stop; git smem graph start
        git smem checkpoint Words; git smem recall words; git smem suggest --title A --resolution B";
    ada.shell(script).ok();
    drop(Hub::for_team(&ada));
    let tops: Vec<_> = smem_base::files::entries(ada.home.join("smem")).map(|entry| entry.path()).collect();
    assert!(tops.len() >= 9, "{tops:?}");
    for path in tops {
        assert_eq!(fs::metadata(&path).unwrap().mode() & 0o077, 0, "{}", path.display());
    }
}
