//! One fix at the moment that it is needed.
//!
//! This runs on every tool call, so the usual call opens neither the repository nor the catalog. It
//! reads one small file, in which each pattern starts with words that any match must contain.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::routing::is_for;
use super::wording::own_text;
use crate::agents::Agent;
use crate::base::expressions::{Lazy, words_of};
use crate::capture::excerpt;
use crate::catalog::{BRANCH, Ledger, Pattern};
use crate::detect::Matcher;
use crate::git::Repo;

const FORMAT_VERSION: u32 = 1;
/// How much of each end of a long output is looked at.
const ENDS: usize = 64 << 10;
/// Divides words in the file. No expression's words hold it, since they are printable.
const BETWEEN: char = '\x1f';

/// A tool call that an agent is about to make, or has made.
#[derive(Default)]
pub struct Call {
    pub command: String,
    /// `None` before it has run.
    pub output: Option<String>,
    /// `None` where the agent does not say.
    pub failed: Option<bool>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    id: String,
    matcher: Matcher,
    /// The rule in the words for each agent that it is for.
    texts: Vec<(Agent, String)>,
}

pub struct Hint {
    pub id: String,
    pub text: String,
}

/// The git directory that worktrees share, found without git.
fn common_dir(folder: &Path) -> Option<PathBuf> {
    let dot_git = folder.ancestors().map(|folder| folder.join(".git")).find(|path| path.exists())?;
    let pointed = std::fs::read_to_string(&dot_git)
        .ok()
        .and_then(|text| Some(dot_git.with_file_name("").join(text.strip_prefix("gitdir:")?.trim())));
    let own = pointed.unwrap_or(dot_git);
    Some(std::fs::read_to_string(own.join("commondir")).map_or(own.clone(), |common| own.join(common.trim())))
}

/// Changes whenever the catalog's branch may have moved.
fn stamp(git_dir: &Path) -> String {
    let loose = [format!("refs/heads/{BRANCH}"), format!("refs/remotes/origin/{BRANCH}")]
        .map(|name| std::fs::read_to_string(git_dir.join(name)).unwrap_or_default());
    let changed = |name: &str| std::fs::metadata(git_dir.join(name)).and_then(|facts| facts.modified()).ok();
    let packed = loose[0].is_empty().then(|| ["packed-refs", "reftable/tables.list"].map(changed));
    format!(
        "{FORMAT_VERSION} {} {} {} {packed:?}",
        env!("CARGO_PKG_VERSION"),
        loose[0].trim(),
        loose[1].trim()
    )
}

fn line(pattern: &Pattern) -> String {
    let words = |sources: &[String]| {
        // An empty word is in every text, so an expression with none is always tried.
        let words = sources.iter().flat_map(|source| words_of(source).unwrap_or(vec![Vec::new()]));
        words
            .map(|word| {
                format!(
                    "{}{BETWEEN}",
                    String::from_utf8_lossy(&word)
                        .to_ascii_lowercase()
                        .split(char::is_control)
                        .next()
                        .unwrap_or_default()
                )
            })
            .collect::<String>()
    };
    let mut texts: Vec<_> = Agent::ALL
        .iter()
        .filter(|agent| is_for(pattern, **agent))
        .map(|agent| (*agent, own_text(pattern, *agent, false)))
        .collect();
    // An empty text means the one before it.
    (1..texts.len())
        .rev()
        .filter(|at| texts[*at].1 == texts[at - 1].1)
        .collect::<Vec<_>>()
        .into_iter()
        .for_each(|at| texts[at].1.clear());
    let entry = Entry { id: pattern.id.to_string(), matcher: pattern.matcher.clone(), texts };
    format!(
        "{}\t{}\t{}\n",
        words(pattern.matcher.before.as_slice()),
        words(&pattern.matcher.cause),
        serde_json::to_string(&entry).expect("an entry is plain data")
    )
}

/// The table of the repository around `folder`, made again from the verified catalog if that has moved.
fn table(folder: &Path) -> Result<String> {
    let Some(git_dir) = common_dir(folder) else { return Ok(String::new()) };
    let (path, stamp) = (git_dir.join("smem/hints"), stamp(&git_dir));
    if let Some(text) =
        std::fs::read_to_string(&path).ok().filter(|text| text.split('\n').next() == Some(&stamp))
    {
        return Ok(text);
    }
    let Some(repo) = Repo::discover(folder)? else { return Ok(String::new()) };
    let Some(ledger) = Ledger::find(&repo)?.map(Ledger::offline) else { return Ok(String::new()) };
    let text: String = [format!("{stamp}\n")]
        .into_iter()
        .chain(super::select(&ledger.readable()?.0)?.0.iter().map(line))
        .collect();
    drop(crate::base::files::write_atomically(&path, text.as_bytes()));
    Ok(text)
}

/// The hints that fit a call, the most valuable first.
pub fn find(folder: &Path, agent: Agent, call: &Call) -> Result<Vec<Hint>> {
    let output = call.output.as_deref().map(|output| crate::base::text::clip_middle(output, 2 * ENDS));
    let haystack =
        crate::base::text::strip_escapes(output.as_deref().unwrap_or(&call.command)).to_ascii_lowercase();
    // What a command that did not fail prints is often somebody else's text, such as a file or a log.
    let believed = std::cell::LazyCell::new(|| match (output.as_deref().unwrap_or_default(), call.failed) {
        (output, Some(true)) => excerpt::unredacted(&call.command, output, false),
        (_, Some(false)) if !call.command.contains(['|', ';', '\n']) => String::new(),
        (output, Some(false)) => excerpt::unredacted(&call.command, output, true),
        (output, None) => excerpt::unredacted(&format!("{};", call.command), output, true),
    });
    let fits = |line: &str| {
        let mut columns = line.splitn(3, '\t');
        let (before, cause, json) = (columns.next()?, columns.next()?, columns.next()?);
        if output.is_some() { cause } else { before }
            .split_terminator(BETWEEN)
            .find(|word| haystack.contains(word))?;
        let Entry { id, matcher, texts } = serde_json::from_str(json).ok()?;
        let is_match = match output {
            None => Lazy::new(matcher.before?).matches_a_line(&call.command),
            Some(_) => {
                // Building the search for secrets takes longer than the rest of a hint. Only a cause that was
                // learned from a redacted or shortened line needs the lines as they are stored.
                let is_from_stored =
                    matcher.cause.iter().any(|cause| cause.contains("REDACTED") || cause.contains('…'));
                let (matcher, stored) =
                    (matcher.recogniser(), is_from_stored.then(|| excerpt::for_storing(&believed)));
                stored
                    .as_ref()
                    .unwrap_or(&believed)
                    .lines()
                    .any(|line| matcher.knows(Some(&call.command), line))
            }
        };
        let (_, text) = texts[..=texts.iter().position(|(known, _)| *known == agent).filter(|_| is_match)?]
            .iter()
            .rfind(|(_, text)| !text.is_empty())?;
        let occasion = if output.is_some() { "this failure" } else { "this form of the command" };
        Some(Hint {
            id,
            text: format!("Your team has a reviewed fix for {occasion} (git smem):\n{}", text.trim_end()),
        })
    };
    Ok(table(folder)?.lines().skip(1).filter_map(fits).collect())
}
