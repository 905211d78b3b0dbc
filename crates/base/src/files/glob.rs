//! Globs, as git reads them.

use gix_glob::pattern::Case;
use gix_glob::wildmatch::Mode;

/// Braces multiply, so a short glob could otherwise stand for millions.
const MAX_CHOICES: usize = 256;

/// Whether a path fits a glob, in which only `**` crosses folders.
pub fn fits_glob(glob: &str, path: &str) -> bool {
    gix_glob::wildmatch(glob.into(), path.into(), Mode::NO_MATCH_SLASH_LITERAL)
}

/// A glob with each choice among its `{a,b}`.
fn choices(glob: &str) -> Vec<String> {
    let parts = glob.split_once('{').and_then(|(head, rest)| Some((head, rest.split_once('}')?)));
    let Some((head, (inner, tail))) = parts.filter(|(_, (inner, _))| inner.contains(',')) else {
        return vec![glob.to_owned()];
    };
    let tails = choices(tail);
    let all = inner.split(',').flat_map(|one| tails.iter().map(move |tail| format!("{head}{one}{tail}")));
    all.take(MAX_CHOICES).collect()
}

/// Whether the lines of a `.gitignore` would take in a path from the top of the repository. A folder's path ends
/// in `/`.
///
/// The last line that fits the path or a folder above it decides. So an exception also works where git would pass it
/// over, as for a file in a listed folder. A list that opens with an exception starts from everything.
pub fn is_listed(lines: &[impl AsRef<str>], path: &str, ignores_case: bool) -> bool {
    let case = if ignores_case { Case::Fold } else { Case::Sensitive };
    let folders = path.match_indices('/').map(|(at, _)| (&path[..at], true));
    let levels: Vec<_> = folders.chain((!path.ends_with('/')).then_some((path, false))).collect();
    let fits = |glob: &String| {
        let anchored = glob.strip_prefix('.').filter(|rest| rest.starts_with('/')).unwrap_or(glob);
        gix_glob::Pattern::from_bytes_without_negation(anchored.as_bytes()).is_some_and(|pattern| {
            levels.iter().any(|(level, is_folder)| {
                let name_start = level.rfind('/').map(|at| at + 1);
                pattern.matches_repo_relative_path(
                    (*level).into(),
                    name_start,
                    Some(*is_folder),
                    case,
                    Mode::NO_MATCH_SLASH_LITERAL,
                )
            })
        })
    };
    // To git, `!*/` only says that the later lines reach into folders.
    let mut deciding = lines.iter().map(AsRef::as_ref).rev().filter(|line| *line != "!*/");
    match deciding.find(|line| choices(line.strip_prefix('!').unwrap_or(line)).iter().any(fits)) {
        Some(line) => !line.starts_with('!'),
        None => lines.first().is_some_and(|line| line.as_ref().starts_with('!')),
    }
}
