//! Text that is made from the verified catalog, kept so that a hook need not open the repository.
//!
//! The file's first line is a checksum, and its second lists the files that say which commit is the
//! catalog. The checksum covers the rest and the state of those files, so a fetch, a change of remote
//! and damage to the file all look alike: the text is made again.

use std::io::Read as _;
use std::path::{Path, PathBuf};

use anyhow::Result;
use smem_git::Repo;
use smem_ledger::Ledger;

const FILE: &str = "hints";
/// Raise this when the same catalog would give other text.
const FORMAT_VERSION: u32 = 5;
/// Enough of a file to hold a commit id, since two writes within one tick of the clock have one time.
const START: u64 = 256;

fn state_of(git_dir: &Path, sources: &[PathBuf]) -> String {
    let state = |path: &PathBuf| {
        let file = std::fs::File::open(git_dir.join(path)).ok()?;
        let (facts, mut start) = (file.metadata().ok()?, Vec::with_capacity(START as usize));
        file.take(START).read_to_end(&mut start).ok()?;
        Some((facts.len(), facts.modified().ok(), crc32fast::hash(&start)))
    };
    format!(
        "{FORMAT_VERSION} {} {:?}",
        env!("CARGO_PKG_VERSION"),
        sources.iter().map(state).collect::<Vec<_>>()
    )
}

fn checksum(state: &str, rest: &str) -> String {
    format!("{} {:08x}", smem_base::text::sha256_hex(state.as_bytes()), crc32fast::hash(rest.as_bytes()))
}

fn read(git_dir: &Path, path: &Path) -> Option<String> {
    let file = std::fs::read_to_string(path).ok()?;
    let (sum, rest) = file.split_once('\n')?;
    let (sources, text) = rest.split_once('\n')?;
    let sources: Vec<_> = serde_json::from_str(sources).ok()?;
    (sum == checksum(&state_of(git_dir, &sources), rest)).then(|| text.to_owned())
}

/// What `make` gives for the catalog of the repository that `open` gives; nothing if it has none.
pub(super) fn cached(
    git_dir: &Path,
    open: impl FnOnce() -> Result<Option<Repo>>,
    make: fn(&Ledger) -> Result<String>,
) -> Result<String> {
    let path = git_dir.join("smem").join(FILE);
    if let Some(text) = read(git_dir, &path) {
        return Ok(text);
    }
    let Some(repo) = open()? else { return Ok(String::new()) };
    let Some(ledger) = Ledger::find(&repo)?.map(Ledger::offline) else { return Ok(String::new()) };
    // Relative, so that a copy of the repository watches its own files.
    let relative = |path: &PathBuf| path.strip_prefix(repo.common_dir()).unwrap_or(path).to_owned();
    let sources: Vec<_> = ledger.sources().iter().map(relative).collect();
    // Taken first: if the branch moves meanwhile, the next call makes the text again.
    let state = state_of(git_dir, &sources);
    let text = make(&ledger)?;
    if let Ok(sources) = serde_json::to_string(&sources) {
        let rest = format!("{sources}\n{text}");
        let file = format!("{}\n{rest}", checksum(&state, &rest));
        // The repository may be read-only, as in an agent's sandbox.
        drop(smem_base::files::write_atomically(&path, file.as_bytes()));
    }
    Ok(text)
}
