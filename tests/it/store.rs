//! The store is the only copy: damage, kills, a full disk and other processes lose nothing that can be read.

use std::collections::BTreeSet;
use std::fs;
use std::io::Write as _;
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use serde_json::json;

use crate::history::{CAUSE, QUESTION, history};
use crate::privacy::everything;
use crate::projects::confide;
use crate::sessions::{GLOB, talk, three};
use crate::switches::stop;
use crate::world::{Person, newcomer, write};

const PAGE: usize = 16384;

fn store(person: &Person) -> PathBuf {
    person.home.join("smem/evidence.db")
}

fn transcript(person: &Person, number: usize) -> PathBuf {
    let mut random = fastrand::Rng::with_seed(number as u64);
    let word = |_| (0..6).map(|_| random.lowercase()).collect::<String>() + " ";
    let filler: String = (0..300).map(word).collect();
    let record = json!({ "type": "assistant", "cwd": person.repo, "timestamp": "2026-03-01T10:00:00Z",
                         "message": { "content": format!("Ticket n{number} is about {filler}") } });
    let path = person.home.join(format!(".claude/projects/app/s{number:03}.jsonl"));
    write(&path, format!("{record}\n"));
    path
}

/// A store of so many sessions, whose transcripts are gone.
fn filled(sessions: usize) -> Person {
    let ada = newcomer();
    (0..sessions).for_each(|number| drop(transcript(&ada, number)));
    ada.shell("git smem capture && rm ../.claude/projects/app/*").ok();
    ada
}

fn query(person: &Person, sql: &str) -> Vec<String> {
    let db = rusqlite::Connection::open(store(person)).unwrap();
    let mut rows = db.prepare(sql).unwrap();
    rows.query_map([], |row| row.get(0)).unwrap().collect::<Result<_, _>>().unwrap()
}

/// The sessions whose prose the store gives to this project.
fn with_prose(person: &Person) -> BTreeSet<String> {
    let sql = "SELECT key FROM prose JOIN transcripts USING (key) WHERE transcripts.summary LIKE '%git_dir%'";
    query(person, sql).into_iter().collect()
}

/// Those whose prose is not in this page. None is so long that it takes two.
fn outside_page(person: &Person, page: usize) -> BTreeSet<String> {
    let bytes = fs::read(store(person)).unwrap();
    let page = &bytes[page * PAGE..][..PAGE];
    let db = rusqlite::Connection::open(store(person)).unwrap();
    let is_in_page = |key: &String| {
        let data: Vec<u8> =
            db.query_row("SELECT data FROM prose WHERE key = ?", [key], |row| row.get(0)).unwrap();
        memchr::memmem::find(page, &data).is_some()
    };
    with_prose(person).into_iter().filter(|key| !is_in_page(key)).collect()
}

fn spoil(person: &Person, page: usize, byte: u8) {
    use std::os::unix::fs::FileExt as _;
    let file = fs::File::options().write(true).open(store(person)).unwrap();
    file.write_all_at(&[byte; PAGE], (page * PAGE) as u64).unwrap();
}

fn start(person: &Person, words: &[&str], input: String) -> Child {
    let mut command = person.command("git-smem");
    let mut child = command
        .args(words)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    drop(child.stdin.take().unwrap().write_all(input.as_bytes()));
    child
}

fn recalls(person: &Person, number: usize) -> bool {
    person.smem(&["recall", &format!("n{number}")]).ok().stdout.contains(&format!("Ticket n{number} is"))
}

#[test]
fn whichever_page_is_lost_only_the_prose_in_it_is() {
    let ada = filled(40);
    let sound = fs::read(store(&ada)).unwrap();
    for page in 0..sound.len() / PAGE {
        ada.shell("rm -f ../smem/evidence.db.*").ok();
        write(&store(&ada), &sound);
        let expected = outside_page(&ada, page);
        spoil(&ada, page, [0, 0xff][page % 2]);
        ada.smem(&["doctor"]).says("evidence.db.damaged-1");
        assert_eq!(with_prose(&ada), expected, "page {page}");
    }
}

#[test]
fn kills_damage_and_hooks_at_once_lose_nothing_that_could_be_read() {
    let (ada, mut random) = (filled(60), fastrand::Rng::with_seed(25));
    let mut next = 60;
    let mut whole = Duration::from_millis(200);
    for round in 0..12 {
        let page = random.usize(..fs::metadata(store(&ada)).unwrap().len() as usize / PAGE);
        let mut expected = outside_page(&ada, page);
        spoil(&ada, page, random.u8(..));
        let mut children =
            vec![start(&ada, &["doctor"], String::new()), start(&ada, &["recall", "ticket"], String::new())];
        for _ in 0..4 {
            let input = json!({ "transcript_path": transcript(&ada, next) }).to_string();
            children.push(start(&ada, &["hook", "claude", "stop"], input));
            expected.insert(format!("claude:s{next:03}"));
            next += 1;
        }
        // The clock only spreads the kills over a whole run; nothing is asserted about it.
        let began = Instant::now();
        random.shuffle(&mut children);
        for child in children.iter_mut().take(round % 7) {
            std::thread::sleep(whole.mul_f64(random.f64() / 5.0));
            child.kill().unwrap();
        }
        children.iter_mut().for_each(|child| drop(child.wait()));
        if round == 0 {
            whole = began.elapsed();
        }
        ada.shell("git smem doctor || true; git smem capture && rm ../.claude/projects/app/*").ok();
        assert_eq!(
            Vec::from_iter(expected.difference(&with_prose(&ada))),
            [""; 0],
            "round {round}, page {page}"
        );
    }
    assert!(recalls(&ada, next - 1));
}

#[test]
fn a_rescue_that_runs_out_of_room_goes_on_later_and_recall_answers_meanwhile() {
    let ada = filled(40);
    spoil(&ada, 0, 0);
    let cramped = |command: &str| ada.shell(&format!("trap '' XFSZ; ulimit -f 64; git-smem {command}"));
    cramped("capture").fails("cannot copy the damaged evidence store");
    ada.smem(&["capture"]).says("evidence.db.damaged-1");
    assert_eq!(with_prose(&ada).len(), 40);

    // This is how a rescue stands when it has emptied the store.
    write(&store(&ada), "");
    cramped("capture").fails("nothing is lost");
    assert!(recalls(&ada, 7));
}

#[test]
fn recall_reads_a_damaged_store_that_it_cannot_mend() {
    let ada = filled(40);
    spoil(&ada, 0, 0);
    // No copy can be made while a folder has the name that the copy needs.
    fs::create_dir(ada.home.join("smem/copying")).unwrap();
    assert!(recalls(&ada, 7));
    assert_eq!(fs::read(store(&ada)).unwrap()[..16], [0; 16]);
}

#[test]
fn a_person_is_told_once_of_a_rescue_that_a_hook_made() {
    let ada = filled(3);
    spoil(&ada, 0, 0);
    ada.shell("echo '{}' | git-smem hook claude start").ok();
    ada.smem(&["status"]).ok().says("was damaged");
    assert!(!ada.smem(&["status"]).ok().stderr.contains("damaged"));
    ada.smem(&["doctor"]).says("now holds the 3 transcripts");
}

#[test]
fn a_pruned_transcript_takes_no_prose_away() {
    let ada = newcomer();
    let said = [("user", "First the heron"), ("agent", "Then the ibis"), ("user", "Last the jay")];
    let path = talk(&ada, "s", 1, &said);
    stop(&ada, &path);
    write(&path, fs::read_to_string(&path).unwrap().replace("Then the ibis\"", "\0\0"));
    ada.smem(&["capture"]).ok();
    ada.smem(&["recall", "ibis"]).ok().says("Then the ibis");
}

#[test]
fn a_budget_takes_no_prose_and_a_repositorys_own_takes_nothing_of_another() {
    let ada = newcomer();
    history(&ada);
    ada.shell("git smem capture && rm ../.claude/projects/app/*").ok();
    let other = ada.at(ada.home.join("other"));
    other.start_repository(&[]);
    three(&other, "glob", &GLOB);
    other.shell("git config smem.storeBudget 0 && git smem capture").ok().says("3 old transcripts");
    assert_eq!(query(&ada, "SELECT key FROM details"), ["claude:mend", "claude:rule"]);
    other.shell("git config --global smem.storeBudget 0 && git smem capture").ok().says("2 old transcripts");
    ada.smem(&["recall", QUESTION]).ok().says(CAUSE);
}

#[test]
fn a_secret_that_an_earlier_release_stored_is_removed() {
    let ada = filled(1);
    let token = format!("ghp_{}", "a1B2".repeat(9));
    let messages = json!([{ "at": 1, "by": "user", "text": format!("The heron has {token}") }]).to_string();
    let data = zstd::encode_all(messages.as_bytes(), 1).unwrap();
    let db = rusqlite::Connection::open(store(&ada)).unwrap();
    db.execute("UPDATE prose SET stamp = ?, data = ?", rusqlite::params![crc32fast::hash(&data), data])
        .unwrap();
    db.execute("DELETE FROM notes WHERE name = 'scrubbed'", []).unwrap();
    ada.smem(&["recall", "heron"]).ok().says("The heron has [REDACTED]");
    assert!(!everything(&ada, &["smem"]).contains("a1B2"));
}

#[test]
fn forgetting_from_any_folder_reaches_every_copy_and_goes_on_after_a_kill() {
    let mut random = fastrand::Rng::with_seed(4);
    let mut whole = None::<Duration>;
    for round in 0..6 {
        let ada = filled(5);
        stop(&ada, &confide(&ada, "heron"));
        ada.smem(&["recall", "audit"]).ok().says("plan heron");
        spoil(&ada, 0, 0);
        ada.smem(&["capture"]).ok().says("damaged-1");
        let outside = ada.at(&ada.home);
        let began = Instant::now();
        let mut child = start(&outside, &["capture", "--forget", "heron"], String::new());
        if let Some(whole) = whole {
            std::thread::sleep(whole.mul_f64(random.f64()));
            child.kill().unwrap();
        }
        child.wait().unwrap();
        whole.get_or_insert(began.elapsed());
        outside.smem(&["capture", "--forget", "heron"]).ok().says("Forgot 1 session");
        assert!(!everything(&ada, &["smem", "app"]).contains("heron"), "round {round}");

        // Not even the loss of the whole store brings it back.
        assert!(recalls(&ada, 3));
        write(&store(&ada), "no database");
        ada.smem(&["capture"]).ok();
        assert!(!everything(&ada, &["smem"]).contains("plan heron"));
    }
}

#[test]
fn a_header_that_claims_a_later_format_by_damage_is_mended() {
    // The version that SQLite needs to write, and the top byte of ours.
    for offset in [18, 60] {
        let ada = filled(2);
        let mut bytes = fs::read(store(&ada)).unwrap();
        bytes[offset] = 0x55;
        write(&store(&ada), bytes);
        transcript(&ada, 2);
        ada.smem(&["capture"]).ok().says("was damaged");
        assert_eq!(with_prose(&ada).len(), 3);
    }
}
