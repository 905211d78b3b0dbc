//! One fix at the moment that it is needed.
//!
//! This runs on every tool call, so the usual call opens neither the repository nor the catalog. It
//! reads one small file, in which each pattern starts with words that any match must contain.

use serde::{Deserialize, Serialize};
use smem_base::Agent;
use smem_base::expressions::{Lazy, words_of};
use smem_ledger::{Matcher, Pattern};
use smem_shell::excerpt::{self, Standing};
use smem_shell::{Script, Word};

use super::routing::is_for;
use super::wording::own_text;

/// How much of each end of a long output is looked at.
const ENDS: usize = 64 << 10;
/// Divides words in the file. No expression's words hold it, since they are printable.
const BETWEEN: char = '\x1f';

/// A tool call that an agent is about to make, or has made.
#[derive(Default)]
pub struct HintQuery {
    pub command: String,
    /// `None` before it has run.
    pub output: Option<String>,
    /// `None` where the agent does not say.
    pub failed: Option<bool>,
}

#[derive(Serialize, Deserialize)]
struct CompiledHint {
    id: String,
    matcher: Matcher,
    /// The rule in the words for each agent that it is for.
    texts: Vec<(Agent, String)>,
}

pub struct Hint {
    pub id: String,
    pub text: String,
    /// It fits the output, and not just the command.
    pub is_for_output: bool,
}

pub(super) fn line(pattern: &Pattern) -> String {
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
    let entry = CompiledHint { id: pattern.id.to_string(), matcher: pattern.matcher.clone(), texts };
    format!(
        "{}\t{}\t{}\n",
        words(pattern.matcher.before.as_slice()),
        words(&pattern.matcher.cause),
        serde_json::to_string(&entry).expect("an entry is plain data")
    )
}

/// The ways to read a line for the programs that it runs. Text in quotes or in a here-document is left out.
fn as_run(line: &str) -> Vec<String> {
    let script = Script::parse(line);
    if !script.is_parsed {
        return vec![line.to_owned()];
    }
    let is_text = |word: &Word| word.raw != word.text && word.text.contains([' ', '\n', ';', '&', '|', '(']);
    let (mut whole, mut texts, mut all) = (line.to_owned(), Vec::new(), Vec::new());
    for run in script.all() {
        let words = || run.launcher.iter().chain(&run.words);
        all.push(
            words().map(|word| if is_text(word) { "'…'" } else { &word.raw }).collect::<Vec<_>>().join(" "),
        );
        texts.extend(words().filter(|word| is_text(word)).filter_map(|word| word.span.clone()));
    }
    // An expression may span several commands, as a pipe does.
    texts.into_iter().for_each(|span| whole.replace_range(span.clone(), &"_".repeat(span.len())));
    all.extend(whole.split("<<").next().map(str::to_owned));
    all
}

/// `table` has a [`line`] for each pattern.
pub(super) fn find(table: &str, agent: Agent, call: &HintQuery) -> Vec<Hint> {
    let runs = std::cell::LazyCell::new(|| as_run(&call.command));
    let output = call.output.as_deref().map(|output| smem_base::text::clip_middle(output, 2 * ENDS));
    let haystack =
        smem_base::text::strip_escapes(output.as_deref().unwrap_or(&call.command)).to_ascii_lowercase();
    // What a command that did not fail prints is often somebody else's text, such as a file or a log.
    let believed = std::cell::LazyCell::new(|| {
        let output = output.as_deref().unwrap_or_default();
        match excerpt::unredacted(&call.command, output, call.failed) {
            (_, Standing::Shown) if call.failed == Some(true) => excerpt::select(output),
            (_, Standing::Passed) => String::new(),
            (_, Standing::Shown)
                if call.failed == Some(false) && !call.command.contains(['|', ';', '\n']) =>
            {
                String::new()
            }
            (lines, _) => lines,
        }
    });
    let fits = |line: &str| {
        let mut columns = line.splitn(3, '\t');
        let (before, cause, json) = (columns.next()?, columns.next()?, columns.next()?);
        if output.is_some() { cause } else { before }
            .split_terminator(BETWEEN)
            .find(|word| haystack.contains(word))?;
        let CompiledHint { id, matcher, texts } = serde_json::from_str(json).ok()?;
        let is_match = match output {
            None => {
                let before = Lazy::new(matcher.before?);
                runs.iter().any(|run| before.matches_a_line(run))
            }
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
            is_for_output: output.is_some(),
            text: format!("Your team has a reviewed fix for {occasion} (git smem):\n{}", text.trim_end()),
        })
    };
    table.lines().filter_map(fits).collect()
}
