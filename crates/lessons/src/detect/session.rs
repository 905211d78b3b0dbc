//! What a single session shows, for its notes: its commits, and what it mended.

use smem_ledger::ChangeKind;
use smem_sessions::Digest;
use smem_shell::{Invocation, Script};

use super::change::Change;
use super::detector::Detector;
use super::findings::{Failure, Findings};
use super::placeholders::fill;

/// A failure, and the change after which its cause was gone.
pub struct Mended {
    /// The same for the same cause in any session.
    pub key: String,
    /// What a rule calls this cause.
    pub title: Option<String>,
    /// As `go test`.
    pub goal: Option<String>,
    pub error: String,
    /// The end of a sentence that begins "Run it".
    pub change: String,
    /// The command that worked.
    pub proof: String,
    pub advice: Option<String>,
}

/// The subject of the commit that a shell line makes.
pub fn commit_subject(line: &str) -> Option<String> {
    let runs = line.contains("commit").then(|| Script::parse(line).invocations)?;
    let mut arguments = runs.iter().find(|run| run.goal_words() == ["git", "commit"])?.arguments();
    let message = loop {
        let word = arguments.next()?;
        if word == "--message" || word.starts_with('-') && !word.starts_with("--") && word.ends_with('m') {
            break arguments.next()?;
        } else if let Some(message) = word.strip_prefix("--message=") {
            break message;
        }
    };
    // Agents often pass it as "$(cat <<'EOF' … EOF)".
    let subject = message.lines().nth(usize::from(message.starts_with("$(cat <<")))?.trim();
    (!subject.is_empty() && !subject.starts_with('$')).then(|| subject.to_owned())
}

/// The title of the pull request that a shell line opens, which is empty if the line does not give it.
pub fn pull_request_title(line: &str) -> Option<String> {
    let runs = line.contains("r create").then(|| Script::parse(line).invocations)?;
    let opens = |run: &&Invocation| {
        [["gh", "pr", "create"], ["glab", "mr", "create"]].iter().any(|[program, rest @ ..]| {
            run.program() == *program && run.arguments().take(2).eq(rest.iter().copied())
        })
    };
    let words = Vec::from_iter(runs.iter().find(opens)?.arguments());
    let apart = words.windows(2).find(|pair| ["--title", "-t"].contains(&pair[0])).map(|pair| pair[1]);
    let title = apart.or_else(|| words.iter().find_map(|word| word.strip_prefix("--title=")));
    Some(title.filter(|title| !title.starts_with('$')).unwrap_or_default().to_owned())
}

impl Detector {
    /// Each cause that a session cleared by a change which can be named. Trying again teaches
    /// nothing, and one session cannot show which of its edits cleared a cause.
    pub fn mended(&self, digest: &Digest) -> Vec<Mended> {
        let mended = |failure: &Failure| {
            let (cause, recovery) = (&failure.cause, failure.recovery.as_ref()?);
            let rule = cause.rule.as_deref().and_then(|id| self.rules.get(id));
            let advice = rule.and_then(|rule| super::rules::advice_for(rule, &cause.values));
            let tells = |change: &&Change| match change.kind {
                ChangeKind::Retry | ChangeKind::Edit => false,
                _ if cause.routine || recovery.after_edits && !cause.is_named() => false,
                // Any command may have come in between.
                ChangeKind::Prepare => {
                    let program = change.text().split(' ').next().unwrap_or_default();
                    advice.as_ref().is_some_and(|advice| advice.contains(&format!("`{program} ")))
                }
                kind if rule.is_some_and(|rule| rule.fixed_by.contains(&kind)) => true,
                ChangeKind::Sandbox => true,
                // With another operand or flag, it may just have done another job.
                ChangeKind::Env => cause.line.contains(&*change.to),
                ChangeKind::Launcher | ChangeKind::Directory => recovery.changes.len() == 1,
                ChangeKind::Program => recovery.changes.len() == 1 && cause.signal == "missing",
                _ => false,
            };
            let change = recovery.changes.iter().find(tells)?;
            Some(Mended {
                key: format!("{}:{}", cause.signal, cause.locus),
                title: rule
                    .and_then(|rule| rule.title.as_ref())
                    .map(|title| fill(title, &cause.values))
                    .or_else(|| cause.is_lint().then(|| format!("Lint fails on {}", cause.locus))),
                goal: cause
                    .values
                    .get("command")
                    .filter(|goal| {
                        let script = Script::parse(&failure.command);
                        let mut own = script.invocations.iter().filter(|run| run.goal() == **goal);
                        // Of a long line, the part that only shows a file is not what the agent was after.
                        !own.any(Invocation::is_viewer)
                            || script.invocations.iter().all(Invocation::is_viewer)
                    })
                    .cloned(),
                error: cause.line.clone(),
                change: change.clause(change.text()),
                proof: recovery.command.clone(),
                advice,
            })
        };
        let mut keys = std::collections::HashSet::new();
        Findings::of(digest, &self.rules)
            .sure_failures()
            .filter_map(mended)
            .filter(|mended| keys.insert(mended.key.clone()))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::detect::test_command;

    #[test]
    fn commits_and_test_runs_are_found_in_a_line() {
        assert_eq!(
            commit_subject("git add . && git commit -m \"$(cat <<'EOF'\nKeep UTC\n\nWhy\nEOF\n)\"").unwrap(),
            "Keep UTC"
        );
        assert_eq!(commit_subject("git commit -q -m 'Say \"hi\"' -m More").unwrap(), "Say \"hi\"");
        assert_eq!(commit_subject("git -C app commit -qam \"It's done\"").unwrap(), "It's done");
        assert_eq!(commit_subject("echo \"git commit -m 'no'\""), None);
        assert_eq!(test_command("cd a && go test ./... 2>&1 | tail").unwrap().1, "go test ./...");
        assert_eq!(test_command("cat test.log; test -f x"), None);
    }
}
