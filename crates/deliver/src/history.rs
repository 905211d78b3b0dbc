//! What the code's history says of the blocks.

use std::collections::HashMap;

use anyhow::Result;
use smem_base::files::TextFile;
use smem_base::time::Millis;
use smem_git::Repo;
use smem_ledger::{Pattern, PatternId, pattern_in};

use super::block;
use super::file::{is_instruction_path, rule_folders, team_files};
use super::wording::{first_lines, plain_name};

/// When each of some patterns first stood in a committed block.
pub fn first_rendered(repo: &Repo, patterns: &[Pattern]) -> Result<HashMap<PatternId, Millis>> {
    let mut found = HashMap::new();
    let paths: Vec<_> = team_files().chain(rule_folders()).chain(["*/AGENTS.md"]).collect();
    for id in repo.commits_touching(&paths) {
        let commit = repo.code_commit(id)?;
        let parent = commit
            .parents
            .first()
            .and_then(|parent| repo.code_commit(*parent).ok())
            .map(|parent| parent.tree);
        let files = repo
            .changes(parent, commit.tree)
            .unwrap_or_default()
            .into_iter()
            .filter(|change| is_instruction_path(&change.path));
        for text in files
            .filter_map(|change| repo.blob(change.new?.id).ok())
            .map(|bytes| TextFile::decode_lossy(&bytes).text)
        {
            // A pattern may have had another name then.
            let Some(version) = block::find(&text).ok().flatten().and_then(|mut block| block.versions.pop())
            else {
                continue;
            };
            let (then, names) =
                (version.commit.and_then(|named| repo.commit(named).ok()), first_lines(&version.body));
            for pattern in patterns {
                let named =
                    then.as_ref().and_then(|then| pattern_in(repo, then.tree, &pattern.id).ok().flatten());
                let name = plain_name(named.as_ref().unwrap_or(pattern));
                if names.iter().any(|line| line.starts_with(&name)) {
                    found.entry(pattern.id.clone()).or_insert(commit.time);
                }
            }
        }
        if found.len() == patterns.len() {
            break;
        }
    }
    Ok(found)
}
