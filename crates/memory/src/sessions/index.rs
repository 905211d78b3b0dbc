//! A notebook's `MEMORY.md`. Our own lines give way to keep it within its limit; nobody else's ever do.

use std::collections::BTreeSet;

use anyhow::Result;
use smem_base::files::{TextFile, write_atomically};
use smem_base::markdown::sections;
use smem_base::text::{clip, count};

use super::file::{Listing, SessionFile};
use super::topic::Topic;
use super::topic_file::split;
use crate::notebook::Notebook;

/// Ends each line that we write.
pub(crate) const GENERATED: &str = " <!-- smem -->";
const MAX_LINES: usize = 200;
const HEADINGS: [&str; 5] =
    ["Recent Sessions", "Active Work", "Key Patterns", "Quick Commands", "Topic Files"];
/// The place of "Topic Files" among those.
const TOPICS: usize = 4;

/// Whether a line is ours, or one that the plugin kept up in the same way.
fn is_generated(line: &str) -> bool {
    let is_link = |target: &str| line.starts_with("- [") && line.contains(target);
    line.ends_with(GENERATED)
        || (is_link("](sessions/") && line.contains(" @ ") && line.ends_with(" files"))
        || ["Last updated: ", "Current branch: "].iter().any(|start| line.starts_with(start))
        || Topic::ALL
            .iter()
            .any(|topic| line.starts_with(&format!("- [{}]({}) - ", topic.title(), topic.file_name())))
}

/// The file as saved, and its text without our lines.
fn open(notebook: &Notebook) -> Result<(TextFile, String)> {
    let saved = TextFile::read_or_empty(&notebook.folder.join("MEMORY.md"))?;
    let text = saved.unix_text();
    let kept: String =
        text.lines().filter(|line| !is_generated(line)).map(|line| format!("{line}\n")).collect();
    Ok((saved, if kept.trim().is_empty() { format!("# {} - Project Memory\n", notebook.name) } else { kept }))
}

fn save(notebook: &Notebook, saved: &TextFile, text: &str) -> Result<()> {
    if saved.unix_text() == text {
        Ok(())
    } else {
        write_atomically(&notebook.folder.join("MEMORY.md"), &saved.encode_lines(text))
    }
}

/// Puts lines at the start or the end of a section, which is added if it is not there.
fn insert(text: &mut String, title: &str, lines: &str, at_end: bool) {
    if lines.is_empty() {
        return;
    }
    let section = sections(text, 0).into_iter().find(|section| section.title == title);
    match section.map(|found| if at_end { text[..found.span.end].trim_end().len() + 1 } else { found.body }) {
        Some(at) => text.insert_str(at.min(text.len()), lines),
        None => *text = format!("{}\n\n## {title}\n{lines}", text.trim_end()),
    }
}

/// The lines for the last three of [`HEADINGS`], from the topic files.
fn highlights(notebook: &Notebook) -> [Vec<String>; 3] {
    let read = |topic: &Topic| {
        TextFile::read(&notebook.folder.join(topic.file_name())).map(|file| split(&file.unix_text()).1)
    };
    let entries: Vec<_> = Topic::ALL.iter().map(|topic| read(topic).unwrap_or_default()).collect();
    let titles = |topic: Topic| {
        entries[topic as usize].iter().filter_map(move |entry| {
            Some(format!("- {} ([{topic}]({topic}.md))", entry.lines().next()?.split_once("] ")?.1))
        })
    };
    let command = |entry: &String| {
        Some(format!("- {}", entry.lines().find_map(|line| line.strip_prefix("**Command:** "))?))
    };
    let mut commands: Vec<_> = entries[Topic::Testing as usize].iter().filter_map(command).collect();
    commands.sort_by_key(|command| (command.len(), command.clone()));
    commands.dedup();
    commands.truncate(3);
    let link = |(topic, entries): (&Topic, &Vec<String>)| {
        format!("- [{}]({}) - {} ({})", topic.title(), topic.file_name(), topic.purpose(), entries.len())
    };
    let topics = Topic::ALL.iter().zip(&entries).filter(|(_, entries)| !entries.is_empty()).map(link);
    [
        titles(Topic::Patterns).take(4).chain(titles(Topic::Debugging)).take(8).collect(),
        commands,
        topics.collect(),
    ]
}

/// What a person wrote into the index, and then the links to the topic files, as markdown.
pub fn notes(notebook: &Notebook) -> Vec<String> {
    let kept = open(notebook).map(|(_, kept)| kept).unwrap_or_default();
    let own = sections(&kept, 0).into_iter().filter(|section| !HEADINGS[..2].contains(&section.title));
    let own = own.map(|section| kept[section.body..section.span.end].trim().to_owned());
    let [.., topics] = highlights(notebook);
    own.chain(topics).filter(|note| !note.is_empty()).collect()
}

/// The files of the sessions that an index lists, and that of one more. `None` if it lists none, or one is gone.
fn listed_with(notebook: &Notebook, index: &str, id: &str) -> Option<Vec<SessionFile>> {
    let ours = index.lines().filter(|line| line.ends_with(GENERATED));
    let links = ours.filter_map(|line| line.split_once("](sessions/")?.1.split_once(".md)"));
    let mut ids: BTreeSet<_> = links.map(|(id, _)| id).collect();
    if ids.is_empty() {
        return None;
    }
    ids.insert(id);
    ids.into_iter().map(|id| SessionFile::load(&notebook.session_path(id)).ok()).collect()
}

/// The lines for each of [`HEADINGS`], and when the newest session began.
fn generated(notebook: &Notebook, mut files: Vec<SessionFile>) -> ([Vec<String>; 5], Option<String>) {
    files.sort_by_cached_key(|file| std::cmp::Reverse((file.started(), file.id())));
    let recent: Vec<_> = files.iter().take(10).map(SessionFile::listing).collect();
    let session = |listing: &Listing| {
        let place = listing.branch.iter().chain(&listing.commit).cloned().collect::<Vec<_>>().join(" @ ");
        let parts = [
            smem_base::markdown::line(&place),
            count(listing.files.len(), "file"),
            clip(&listing.title, 100).into_owned(),
        ];
        let told: String =
            parts.iter().filter(|part| !part.is_empty()).map(|part| format!(" - {part}")).collect();
        format!(
            "- [{}-{}](sessions/{}.md){told}",
            &listing.started[..10],
            listing.started[11..19].replace(':', ""),
            listing.id
        )
    };
    let [patterns, commands, topics] = highlights(notebook);
    let branch = recent.iter().find_map(|listing| listing.branch.as_ref());
    let active = branch.map(|branch| format!("Current branch: {}", smem_base::markdown::line(branch)));
    let lines = [recent.iter().map(session).collect(), Vec::from_iter(active), patterns, commands, topics];
    (lines, recent.first().map(|listing| listing.started.clone()))
}

/// Like [`refresh`], for work that goes on without the index: a file that cannot be read is a warning.
pub fn refresh_or_warn(notebook: &Notebook) -> Result<Option<String>> {
    refresh_after(notebook, None)
}

/// The same. If only the session with this id has changed, no file is read but its own and those that the index
/// lists, since the stop hook comes here after every turn.
pub(super) fn refresh_after(notebook: &Notebook, only: Option<&str>) -> Result<Option<String>> {
    match open(notebook) {
        Ok(_) => write(notebook, only),
        Err(error) => Ok(Some(format!("{error}, so it was not updated."))),
    }
}

/// Returns a warning if text that is not ours leaves no room. Needs the notebook's lock.
pub(crate) fn refresh(notebook: &Notebook) -> Result<Option<String>> {
    write(notebook, None)
}

fn write(notebook: &Notebook, only: Option<&str>) -> Result<Option<String>> {
    let (saved, kept) = open(notebook)?;
    let listed = only.and_then(|id| listed_with(notebook, &saved.unix_text(), id));
    let all = || SessionFile::all(notebook).filter_map(|(_, file)| file.ok()).collect();
    let (mut lines, updated) = generated(notebook, listed.unwrap_or_else(all));
    loop {
        let mut text = kept.clone();
        for (title, lines) in HEADINGS.iter().zip(&lines) {
            let marked: String = lines.iter().map(|line| format!("{line}{GENERATED}\n")).collect();
            insert(&mut text, title, &marked, false);
        }
        if let Some(updated) = updated.as_ref().filter(|_| !lines[TOPICS].is_empty() || !lines[0].is_empty())
        {
            let second_line = text.find('\n').map_or(0, |at| at + 1);
            text.insert_str(second_line, &format!("Last updated: {updated}{GENERATED}\n"));
        }
        // The links to the topics go last, since they lead to all the rest.
        let longest = (0..TOPICS).filter(|at| !lines[*at].is_empty()).max_by_key(|at| lines[*at].len());
        let is_over = text.lines().count() > MAX_LINES;
        let giving_way = &mut lines[longest.unwrap_or(TOPICS)];
        if is_over && !giving_way.is_empty() {
            giving_way.pop();
            continue;
        }
        save(notebook, &saved, &text)?;
        let cause = format!("MEMORY.md has more than {MAX_LINES} lines that we did not write");
        return Ok(is_over.then(|| format!("{cause}, so it lists no sessions; shorten it.")));
    }
}

/// Adds the hand-written lines of another index to the same sections. Returns how many were new.
pub(crate) fn take_over(notebook: &Notebook, other: &str) -> Result<usize> {
    let (saved, mut text) = open(notebook)?;
    let found = sections(other, 0);
    let mut added = 0;
    let top = ("Notes", &other[..found.first().map_or(other.len(), |first| first.span.start)]);
    let headed = found.iter().map(|section| (section.title, &other[section.body..section.span.end]));
    for (title, body) in [top].into_iter().chain(headed) {
        let is_own = |line: &&str| {
            !is_generated(line)
                && !line.ends_with(" - Project Memory")
                && !smem_base::markdown::without_comments(line).trim().is_empty()
        };
        let lines: Vec<_> = body.lines().filter(is_own).collect();
        let has_code = lines.iter().any(|line| line.starts_with("```"));
        let is_new = |line: &&str| text.lines().all(|known| known != *line);
        // Code is taken whole or not at all.
        let lines: Vec<_> = if has_code && lines.iter().any(is_new) {
            lines
        } else {
            lines.into_iter().filter(is_new).collect()
        };
        added += lines.len();
        insert(&mut text, title, &lines.iter().map(|line| format!("{line}\n")).collect::<String>(), true);
    }
    if added > 0 {
        save(notebook, &saved, &text)?;
    }
    Ok(added)
}
