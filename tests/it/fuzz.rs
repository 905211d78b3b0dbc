//! What `fuzz/` runs: each function feeds some bytes to our parsers, and must not panic. The tests
//! run them again on every input that once made one fail.

use std::path::Path;

use serde_json::json;
use smem_base::files::TextFile;
use smem_base::{Agent, markdown, meaning, redact, text, time, yaml};
use smem_deliver::block;
use smem_git::{Oid, Repo};
use smem_ledger::verify::{Pins, verify};
use smem_ledger::{Message, Note, Pattern, Policy, seal};
use smem_lessons::detect::{Detector, Options, Transcripts};
use smem_memory::sessions::SessionFile;
use smem_plans::{NewTask, PlanFile, PlanSet, Update};
use smem_sessions::{Analyser as _, Digest};

/// Reads a transcript as `capture` does, and makes candidates of it.
fn detect(flavor: Agent, name: &str, content: &[u8]) {
    static DETECTOR: std::sync::LazyLock<Detector> =
        std::sync::LazyLock::new(|| Detector::new(Default::default(), true));
    thread_local!(static FOLDER: tempfile::TempDir = tempfile::tempdir().unwrap());
    let path = FOLDER.with(|folder| folder.path().join(name));
    std::fs::write(&path, content).unwrap();
    let Ok(mut digest) = Digest::of_file(flavor, &path) else { return };
    let mut evidence = Transcripts::default();
    // Some lessons need a second session.
    for _ in 0..2 {
        digest.summary.id.push('+');
        digest.summary.first_call = None;
        digest.detail.steps.iter_mut().for_each(|step| step.call.0 = step.call.0.wrapping_add(1));
        evidence.add(digest.summary.clone(), &DETECTOR.analyse(&digest, None)).unwrap();
    }
    DETECTOR.rank(evidence, Options { signals: true, min_sessions: 1, since: None });
    DETECTOR.mended(&digest);
}

/// The first byte picks the agent.
pub fn transcript(data: &[u8]) {
    use Agent::*;
    let forms = [
        (Claude, "a.jsonl"),
        (Codex, "a.jsonl"),
        (Copilot, "a.jsonl"),
        (Gemini, "a.jsonl"),
        (Gemini, "a.json"),
        (Grok, "a.jsonl"),
        (Opencode, "a.json"),
    ];
    if let Some((choice, content)) = data.split_first() {
        let (flavor, name) = forms[usize::from(*choice) % forms.len()];
        detect(flavor, name, content);
    }
}

/// Commands and their outputs in turn, between NUL bytes. Every other one fails.
pub fn calls(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    let parts: Vec<_> = text.split('\0').collect();
    let call = |(number, pair): (usize, &[&str])| {
        smem_lessons::detect::test_command(pair[0]);
        smem_lessons::detect::commit_subject(pair[0]);
        let (id, fails) = (number.to_string(), number % 2 == 0);
        let output = format!("{}{}", if fails { "Exit code 1\n" } else { "" }, pair.last().unwrap());
        let content = json!([
            { "type": "tool_use", "id": id, "name": "Bash", "input": { "command": pair[0] } },
            { "type": "tool_result", "tool_use_id": id, "is_error": fails, "content": output },
        ]);
        format!("{}\n", json!({ "type": "assistant", "message": { "content": content } }))
    };
    detect(Agent::Claude, "a.jsonl", parts.chunks(2).enumerate().map(call).collect::<String>().as_bytes());
}

pub fn plan(data: &[u8]) {
    let mut plan_set = PlanSet::of(vec![PlanFile::new("workplans/a.md", data)]);
    plan_set.problems();
    smem_plans::next_steps(&plan_set.plans());
    let update = Update {
        status: Some("done".into()),
        title: Some("é: x".into()),
        assignee: Some("bo".into()),
        ..Update::default()
    };
    for target in plan_set.targets().take(3).collect::<Vec<_>>() {
        drop(plan_set.update(target, &update));
        drop(plan_set.add_task(
            target,
            &NewTask { title: "New".into(), description: "- é".into(), ..NewTask::default() },
            &|_| false,
        ));
    }
    plan_set.write_hub_ids(&|_| Some(uuid::Uuid::nil().to_string()));
    plan_set.problems();
}

pub fn notes(data: &[u8]) {
    for name in ["2026-01-31/101500_ab.md", "2026-01-31/a.json", "briefs/a.md", "memory.yaml", "graph/1.json"]
    {
        smem_memory::fault_in(&format!(".memories/{name}"), data);
    }
    let mut text = TextFile::decode_lossy(data).unix_text();
    markdown::sections(&text, 0);
    if let Ok(file) = SessionFile::parse(Path::new("a.md"), text.clone()) {
        file.listing();
    }
    drop(yaml::set_in_front_matter(&mut text, "status", "done", "\n"));
}

/// The files of the catalog, and what any text goes through.
pub fn words(data: &[u8]) {
    let text = &*String::from_utf8_lossy(data);
    drop((Pattern::parse(data), Note::parse(data), Message::parse(text).map(|message| message.stamp())));
    if Policy::check(text).is_ok() {
        smem_ledger::with_setting(text, "curate.gate.min_sessions", Some(&3.into()));
    }
    drop((time::parse_end(text, 0), time::parse_absolute(text)));
    redact::for_sharing(&text::strip_escapes(text));
    assert!(!text::printable(text).contains('\x1b'));
    assert!(!smem_base::inert(text).contains("<!--"));
    let line = format!("key: {}", yaml::scalar(text));
    assert_eq!(
        yaml::mapping(&line, 0..line.len()).unwrap().get("key").and_then(yaml::Node::as_text),
        Some(text)
    );
}

/// An instruction file, and the same text as a rule in it. The byte 1 stands for a begin marker, and 2 for an end marker.
pub fn blocks(data: &[u8]) {
    let wrap = |body: &str| block::wrap(body, &["1".repeat(40).parse().unwrap()]);
    let empty = wrap("");
    let (begin, end) = empty.split_once("\n\n\n").unwrap();
    let text = TextFile::decode_lossy(data).text.replace('\x01', begin).replace('\x02', end);
    meaning::parts(&text).iter().flat_map(meaning::Part::lines).for_each(drop);
    meaning::imports(&text);
    if let Ok(Some(found)) = block::find(&text) {
        let new = block::splice(&text, Some(found.place.clone()), Some(&empty), "\n");
        assert!(new.starts_with(&text[..found.place.start]) && new.ends_with(&text[found.place.end..]));
        block::splice(&text, Some(found.place), None, "\r\n");
    }

    let rule = format!("- **Rule.** {}\n", smem_base::inert(&text));
    assert!(meaning::imports(&rule).is_empty(), "{rule}");
    let found = block::find(&wrap(&rule)).unwrap().unwrap();
    assert!(found.versions[0].is_untouched && found.versions[0].body.trim() == rule.trim());
}

/// A line of commits whose last one adds a proof. The first byte says how much is kept whole in memory. Then come
/// names and contents in turn, between NUL bytes:
///
/// - `commit` ends a commit, and has what follows the lines that name its tree and its parent;
/// - `proof/NAME` is a file of the proof, whose folder is named after the last `.commit` file;
/// - any other name is a file of the catalog, which is removed if it is empty.
pub fn proof(data: &[u8]) {
    thread_local!(static SCRATCH: (tempfile::TempDir, Repo) = empty_repository());
    let Some((room, records)) = data.split_first() else { return };
    SCRATCH.with(|(_, repo)| {
        repo.carry_anew(usize::from(*room) << 8);
        let Ok(Some(tip)) = commits(repo, records) else { return };
        // Whatever was pushed, there is a report, and no agent is served a commit that nobody signed.
        let report = verify(repo, tip, Pins::default()).unwrap();
        assert!(report.last_verified.is_none() || !report.signers.is_empty());
        assert_eq!(report.problems.is_empty(), report.last_verified == Some(tip));
    });
}

fn empty_repository() -> (tempfile::TempDir, Repo) {
    let folder = tempfile::tempdir().unwrap();
    for name in [".git/objects", ".git/refs"] {
        std::fs::create_dir_all(folder.path().join(name)).unwrap();
    }
    std::fs::write(folder.path().join(".git/HEAD"), "ref: refs/heads/main\n").unwrap();
    let repo = Repo::around(folder.path()).unwrap();
    (folder, repo)
}

/// Makes the commits that [`proof`] is given, and returns the last. It fails where git could hold no such files.
fn commits(repo: &Repo, records: &[u8]) -> anyhow::Result<Option<Oid>> {
    let (mut tip, mut tree) = (None, None);
    let mut files = Vec::new();
    let mut folder = String::new();
    let fields: Vec<_> = records.split(|byte| *byte == 0).collect();
    for record in fields.chunks_exact(2) {
        let name = String::from_utf8_lossy(record[0]).into_owned();
        let content = record[1];
        if name != "commit" {
            let blob = repo.carry_blob(content)?;
            if name.starts_with("proof/") && name.ends_with(".commit") {
                folder = seal::folder(repo.carry_commit(blob)?);
            }
            files.push((name, Some(blob).filter(|_| !content.is_empty())));
            continue;
        }
        for (name, blob) in files.drain(..) {
            let path = name.strip_prefix("proof/").map_or(name.clone(), |name| format!("{folder}/{name}"));
            tree = repo.carry_tree(tree, &[(&path, blob)], u64::MAX)?.tree;
        }
        let Some(tree) = tree else { return Ok(None) };
        let parent = tip.map(|id| format!("parent {id}\n")).unwrap_or_default();
        anyhow::ensure!(!content.starts_with(b"parent "), "git refuses a parent that it does not have");
        let bytes = [format!("tree {tree}\n{parent}").as_bytes(), content].concat();
        tip = Some(repo.carry_commit(repo.carry_blob(&bytes)?)?);
    }
    Ok(tip)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_once_failed_passes() {
        type Target = fn(&[u8]);
        let targets: [(&str, Target); 7] = [
            ("transcript", transcript),
            ("calls", calls),
            ("plan", plan),
            ("notes", notes),
            ("words", words),
            ("blocks", blocks),
            ("proof", proof),
        ];
        let findings: Vec<_> =
            smem_base::files::entries(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/findings")).collect();
        assert!(!findings.is_empty());
        for finding in findings {
            let name = finding.file_name().into_string().unwrap();
            let (_, run) = targets
                .iter()
                .find(|(target, _)| name.starts_with(target))
                .expect("a finding is named after its target");
            println!("{name}");
            run(&std::fs::read(finding.path()).unwrap());
        }
    }

    /// The first release wrote them. With no room, every tree is made again from its edits whenever it is read.
    #[test]
    fn the_seeds_of_the_proof_target_verify_however_little_is_kept_whole() {
        let (_folder, repo) = empty_repository();
        let seeds = smem_base::files::entries(concat!(env!("CARGO_MANIFEST_DIR"), "/fuzz/seeds/proof"));
        let seeds: Vec<_> = seeds.map(|seed| std::fs::read(seed.path()).unwrap()).collect();
        assert!(!seeds.is_empty());
        for seed in seeds {
            for room in [0, 2000, usize::MAX] {
                repo.carry_anew(room);
                let tip = commits(&repo, &seed[1..]).unwrap().unwrap();
                verify(&repo, tip, Pins::default()).unwrap().require_sound("the seed").unwrap();
            }
        }
    }

    proptest::proptest! {
        #![proptest_config(smem_testing::seeded(3000))]
        #[test]
        fn any_mix_of_markers_fences_and_conflicts_is_read(
            text in r"(\x01\n|\x02|\n|\r\n|```|`|    |<<<<<<< |=======|\|{7}|>>>>>>> |- |> |é|@a| |\*|_|\[|\]:|\\|<|&#64;){0,24}"
        ) {
            blocks(text.as_bytes());
        }
    }
}
