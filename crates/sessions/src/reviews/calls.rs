//! Telling the calls that fetch review comments.

use serde::{Deserialize, Serialize};
use smem_shell::{Invocation, Script};

/// The fields of `gh pr view --json` that hold comments.
const FIELDS: &[&str] = &["comments", "reviews", "latestReviews"];
/// With one of these, `gh api` and `glab api` send a POST.
const SENDING_FLAGS: &[&str] = &["-f", "-F", "--field", "--raw-field", "--input"];
const FORMATTING_FLAGS: &[&str] = &["-q", "--jq", "-t", "--template"];
/// The script by which Codex's GitHub plugin fetches a pull request's threads.
const PLUGIN_SCRIPT: &str = "gh-address-comments/scripts/fetch_comments.py";
/// Programs that print no text of their own, beyond a heading.
const SILENT: &[&str] = &["cd", "echo", "printf", "sleep", "true", "export", "set"];

/// What may be taken for comments in a call's output.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Fetch {
    /// Only what its form marks as one, since the call prints other things too.
    Marked,
    /// Plain text as well.
    Plain,
}

/// The values of a flag, as `--flag VALUE` or `--flag=VALUE`.
fn values<'a>(words: &'a [&str], flags: &'a [&str]) -> impl Iterator<Item = &'a str> {
    words.iter().enumerate().filter_map(|(at, word)| match word.split_once('=') {
        Some((flag, value)) if flags.contains(&flag) => Some(value),
        _ => words.get(at + 1).copied().filter(|_| flags.contains(word)),
    })
}

fn is_comments_path(path: &str) -> bool {
    let mut parts = path.split(['/', '?']).skip_while(|part| !["pulls", "merge_requests"].contains(part));
    parts.any(|part| ["comments", "reviews", "discussions", "notes"].contains(&part))
}

fn is_get(words: &[&str]) -> bool {
    let attached = || words.iter().find_map(|word| word.strip_prefix("-X"));
    match values(words, &["-X", "--method"]).next().or_else(attached) {
        Some(method) => method.eq_ignore_ascii_case("GET"),
        None => values(words, SENDING_FLAGS).next().is_none(),
    }
}

/// A GraphQL query may be in a variable or a here-document, so the whole `line` is searched for it.
fn fetches(run: &Invocation, line: &str) -> bool {
    let words = Vec::from_iter(run.arguments());
    let has = |word| words.contains(&word);
    let has_pair = |pair: [&str; 2]| words.windows(2).any(|words| words == pair);
    match run.program().trim_end_matches(".exe") {
        "gh" | "glab" if has_pair(["pr", "view"]) || has_pair(["mr", "view"]) => {
            let mut fields = values(&words, &["--json"]).flat_map(|list| list.split(','));
            has("--comments") || has("-c") || fields.any(|field| FIELDS.contains(&field))
        }
        "gh" if has("api") && has("graphql") => {
            (line.contains("reviewThreads") || line.contains("reviews(")) && !line.contains("mutation")
        }
        "gh" | "glab" if has("api") => words.iter().any(|word| is_comments_path(word)) && is_get(&words),
        _ => !run.is_viewer() && run.words.iter().any(|word| word.text.ends_with(PLUGIN_SCRIPT)),
    }
}

/// Whether a filter leaves only such things as ids and authors.
fn drops_bodies(run: &Invocation) -> bool {
    let words = Vec::from_iter(run.arguments());
    match run.program() {
        "jq" => !words.iter().any(|word| word.contains("body")),
        "gh" => values(&words, FORMATTING_FLAGS).any(|filter| !filter.contains("body")),
        _ => false,
    }
}

impl Fetch {
    pub fn by_line(line: &str) -> Option<Self> {
        if !["gh ", "gh.exe", "glab", PLUGIN_SCRIPT].iter().any(|word| line.contains(word)) {
            return None;
        }
        let script = Script::parse(line);
        if !script.all().any(|run| fetches(run, line)) {
            return None;
        }
        let prints_comments = |run: &Invocation| {
            let is_filter = run.fed_by.is_some() && (run.is_viewer() || run.program() == "jq");
            // The plugin's script prints JSON, so any plain text of it is an error.
            let is_client = ["gh", "glab"].contains(&run.program().trim_end_matches(".exe"));
            (is_client && fetches(run, line) || is_filter || SILENT.contains(&run.program()))
                && !drops_bodies(run)
        };
        Some(if script.invocations.iter().all(prints_comments) { Self::Plain } else { Self::Marked })
    }

    /// GitHub's server has one tool for all that is read of a pull request, and `method` says what.
    pub fn by_tool(tool: &str, method: &str) -> Option<Self> {
        let name = if tool.ends_with("pull_request_read") { &format!("{tool}_{method}") } else { tool };
        is_listing_tool(name).then_some(Self::Marked)
    }
}

/// Whether an MCP tool of GitHub or GitLab lists comments. Each server and each agent spells the names its own way.
pub(crate) fn is_listing_tool(name: &str) -> bool {
    let words = Vec::from_iter(name.split(['_', '-', ':', '.']));
    let has = |any: &[&str]| words.iter().any(|word| any.contains(word));
    has(&["pull", "pr", "merge", "mr"])
        && has(&["comments", "reviews", "threads", "discussions", "notes"])
        && !has(&["create", "add", "reply", "update", "delete", "resolve", "submit", "publish", "draft"])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_call_that_reads_comments_is_a_fetch() {
        let (plain, marked) = (Some(Fetch::Plain), Some(Fetch::Marked));
        for (line, expected) in [
            ("cd app && gh pr view 7 --comments 2>&1 | head -50", plain),
            ("gh pr view --json=title,reviews", plain),
            ("glab mr view 7 -c", plain),
            ("gh api 'repos/a/b/pulls/7/comments?per_page=9' --jq '.[].body'", plain),
            ("gh api -X GET repos/a/b/pulls/7/reviews -f per_page=9", plain),
            ("gh api graphql -f query='{ reviewThreads { nodes { body } } }'", plain),
            ("gh api repos/a/b/pulls/7/comments | jq '.[].id'", marked),
            ("cat NOTES.md; gh pr view 7 --comments", marked),
            ("gh pr view 7 --json title,body", None),
            ("gh api repos/a/b/pulls/7/comments/9/replies -f body=Done", None),
            ("gh api -XDELETE repos/a/b/pulls/comments/9", None),
            ("gh api graphql -f query='mutation { resolve { reviewThreads } }'", None),
            ("echo 'gh pr view --comments'", None),
        ] {
            assert_eq!(Fetch::by_line(line), expected, "{line}");
        }
        assert_eq!(Fetch::by_tool("mcp__github__pull_request_read", "get_review_comments"), marked);
        assert_eq!(Fetch::by_tool("mcp__gitlab__mr_discussions", ""), marked);
        assert_eq!(Fetch::by_tool("mcp__github__pull_request_read", "get_diff"), None);
        assert_eq!(Fetch::by_tool("mcp__tracker__list_comments", ""), None);
    }
}
