//! One line about each pattern, so that a decision reads only the patterns that could bear on it.
//!
//! A large catalog's lines are kept in a file, with the tree that they are of. What has changed since is read
//! afresh. The lines only narrow a search, and the patterns that they lead to decide.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;
use memchr::memmem;
use smem_base::expressions::words_of;
use smem_git::{Oid, Repo};
use smem_ledger::{Pattern, Snapshot};

use super::bloat::{COMPARED, Duplicate, KnownRules, instruction, locus};
use super::index::claimed_keys;
use super::written::telling;
use crate::detect::Candidate;

/// Raise this when the same pattern would give another line.
const FORMAT_VERSION: u32 = 1;
/// Reading this many patterns afresh costs about as much as saving the file.
const MAX_UNSAVED: usize = 100;

pub struct Outline<'r> {
    repo: &'r Repo,
    /// Each line has a blob's id, then keys, then words of which a cause needs one, then the rule's words.
    text: String,
}

fn line(blob: Oid, pattern: &Pattern) -> String {
    let keys: String = pattern.keys().map(|key| format!("\x1f{key}\x1f")).collect();
    // An empty word is in every line.
    let causes = pattern.matcher.cause.iter().flat_map(|cause| words_of(cause).unwrap_or(vec![Vec::new()]));
    let plain = |word: Vec<u8>| {
        let word = String::from_utf8_lossy(&word).to_lowercase();
        format!("{}\x1f", word.split(char::is_control).next().unwrap_or_default())
    };
    let words = pattern
        .status
        .is_promoted()
        .then(|| format!("={} {}", locus(pattern), telling(&instruction(pattern)).join(" ")));
    format!("{blob}\t{keys}\t{}\t {} \n", causes.map(plain).collect::<String>(), words.unwrap_or_default())
}

fn header(tree: Oid, text: &str) -> String {
    format!("{tree} {FORMAT_VERSION} {} {:08x}", env!("CARGO_PKG_VERSION"), crc32fast::hash(text.as_bytes()))
}

impl<'r> Outline<'r> {
    pub fn of(catalog: &Snapshot<'r>) -> Result<Self> {
        let (repo, path) = (catalog.repo, catalog.repo.state_dir().join("outline"));
        let saved = std::fs::read_to_string(&path).ok().and_then(|mut file| {
            let first: String = file.drain(..=file.find('\n')?).collect();
            let tree = first.split(' ').next()?.parse().ok()?;
            let changes = repo.changes_under(Some(tree), Some(catalog.tree), "catalog").ok()?;
            (first.trim_end() == header(tree, &file)).then_some((file, changes))
        });
        let (mut text, changes) = match saved {
            Some(saved) => saved,
            None => (String::new(), repo.changes_under(None, Some(catalog.tree), "catalog")?),
        };
        let gone: HashSet<_> = changes.iter().filter_map(|change| Some(change.old?.id.to_string())).collect();
        if !gone.is_empty() {
            text = text.split_inclusive('\n').filter(|line| !gone.contains(blob_of(line))).collect();
        }
        for entry in changes.iter().filter_map(|change| change.new) {
            text += &line(entry.id, &Pattern::parse(&repo.blob(entry.id)?)?);
        }
        if changes.len() > MAX_UNSAVED {
            // The repository may be read-only.
            drop(smem_base::files::write_atomically(
                &path,
                format!("{}\n{text}", header(catalog.tree, &text)).as_bytes(),
            ));
        }
        Ok(Self { repo, text })
    }

    /// The lines that hold a text.
    fn with<'s>(&'s self, needle: &'s str) -> impl Iterator<Item = &'s str> {
        let start = |at: usize| self.text[..at].rfind('\n').map_or(0, |end| end + 1);
        memmem::find_iter(self.text.as_bytes(), needle).map(move |at| blob_of(&self.text[start(at)..]))
    }

    fn read(&self, blobs: BTreeSet<&str>) -> Result<Vec<Pattern>> {
        let read = |blob: &str| Ok(Pattern::parse(&self.repo.blob(blob.parse()?)?)?);
        let mut patterns = blobs.into_iter().map(read).collect::<Result<Vec<_>>>()?;
        patterns.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(patterns)
    }

    /// All that a candidate could belong to.
    pub fn claiming(&self, candidate: &Candidate) -> Result<Vec<Pattern>> {
        let keys: Vec<_> = claimed_keys(candidate).map(|key| format!("\x1f{key}\x1f")).collect();
        let causes: String =
            candidate.examples.iter().map(|example| example.cause.to_ascii_lowercase() + "\n").collect();
        let may_match = |line: &&str| {
            line.split('\t')
                .nth(2)
                .is_some_and(|words| words.split_terminator('\x1f').any(|word| causes.contains(word)))
        };
        let by_cause = self.text.lines().filter(may_match).map(blob_of);
        self.read(keys.iter().flat_map(|key| self.with(key)).chain(by_cause).collect())
    }

    /// Those with a pattern's locus, and those that share its rarest words.
    fn resembling(&self, pattern: &Pattern) -> Result<Vec<Pattern>> {
        let words: BTreeSet<_> =
            telling(&instruction(pattern)).iter().map(|word| format!(" {word} ")).collect();
        let mut lists: Vec<Vec<_>> =
            words.iter().map(|word| self.with(word).take(COMPARED + 1).collect()).collect();
        lists.sort_by_key(Vec::len);
        let locus = format!(" ={} ", locus(pattern));
        self.read(lists.into_iter().flatten().take(COMPARED).chain(self.with(&locus)).collect())
    }
}

/// What already says the same as a pattern, in the catalog or in the repository's own files.
pub fn duplicates(catalog: &Snapshot, pattern: &Pattern) -> Result<Vec<Duplicate>> {
    let near = Outline::of(catalog)?.resembling(pattern)?;
    Ok(KnownRules::new(near.iter(), catalog.repo.workdir()).duplicates(pattern))
}

fn blob_of(line: &str) -> &str {
    line.split('\t').next().unwrap_or_default()
}
