//! Correcting a command line by typed edits. Every byte outside the words that they name stays as it was.

use std::ops::Range;

use smem_shell::{Script, Word, is_shell};

use super::shape::Hit;
use super::spec::Edit;

/// Bytes of the line, and what takes their place.
type Splice = (Range<usize>, String);

fn splices(line: &str, hit: &Hit, edit: &Edit) -> Option<Vec<Splice>> {
    edit.check().ok()?;
    let place = |word: &Word| word.span.clone().filter(|span| line.get(span.clone()) == Some(&word.raw));
    let is = |word: &Word, wanted: &str| word.text.trim_end_matches('/') == wanted.trim_end_matches('/');
    let find = |wanted: &str| hit.words.iter().position(|word| is(word, wanted));
    let before = |word: &Word, text: String| place(word).map(|span| (span.start..span.start, text + " "));
    let one = match edit {
        Edit::Quote => {
            return hit.words.iter().map(|word| Some((place(word)?, format!("'{}'", word.raw)))).collect();
        }
        Edit::Drop(word) => {
            let at = find(word)?;
            let span = place(hit.words[at])?;
            let blank = [' ', '\t'];
            match at {
                // Without a wrapper, its first argument is the program.
                0 if hit.words.get(1)?.text.starts_with('-') => return None,
                0 => {
                    (span.start..line.len() - line[span.end..].trim_start_matches(blank).len(), String::new())
                }
                _ => (line[..span.start].trim_end_matches(blank).len()..span.end, String::new()),
            }
        }
        Edit::Swap { from, to } => (place(hit.words[find(from)?])?, to.clone()),
        Edit::Add(word) => place(hit.words[hit.last]).map(|span| (span.end..span.end, format!(" {word}")))?,
        Edit::Set { name, value } => {
            before(hit.run.launcher.first().unwrap_or(&hit.run.words[0]), format!("{name}={value}"))?
        }
        Edit::Launcher(words) => before(hit.words[0], words.join(" "))?,
    };
    Some(vec![one])
}

/// The line with each hit's edits made, unless one of them cannot be made safely.
pub(super) fn corrected(line: &str, script: &Script, hits: &[(Hit, &[Edit])]) -> Option<String> {
    let mut all = Vec::new();
    for (hit, edits) in hits {
        edits.first()?;
        for edit in *edits {
            all.extend(splices(line, hit, edit)?);
        }
    }
    all.sort_by_key(|(span, _)| (span.start, span.end));
    all.dedup();
    let (mut text, mut done) = (String::new(), 0);
    for (span, new) in all {
        text.extend([line.get(done..span.start)?, &new]);
        done = span.end;
    }
    text.push_str(&line[done..]);
    // It must run as many commands as before, and hand no more of its text to a shell.
    let size = |script: &Script| {
        let all = || script.all();
        let evaluates = all().filter(|run| {
            is_shell(run.program()) || ["eval", "source", ".", "xargs"].contains(&run.program())
        });
        (
            script.is_parsed,
            all().count(),
            evaluates.count(),
            all().filter(|run| run.words[0].span.is_none()).count(),
        )
    };
    (size(&Script::parse(&text)) == size(script)).then_some(text)
}
