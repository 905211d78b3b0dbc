//! The topic files. Entries that we wrote carry a mark, so that they can be updated in place; any
//! other text, and any entry that somebody has edited since, is left as it is.

use std::path::PathBuf;

use anyhow::Result;
use smem_base::files::{MAX_FILE, TextFile, read_up_to, write_atomically};
use smem_base::markdown::{conflict_line, ends_in_code, sections};
use smem_base::text::sha256_hex;

use super::entries::TopicEntry;
use super::file::SessionFile;
use super::topic::Topic;
use crate::notebook::Notebook;

const MARK: &str = " <!-- smem ";
const EDITED: &str = "*Edited by hand, so `git smem` no longer updates this entry.*";

pub(crate) struct TopicFile {
    pub topic: Topic,
    path: PathBuf,
    saved: TextFile,
    header: String,
    /// Each with its heading, and with all up to the next.
    pub entries: Vec<String>,
    changed: bool,
    pub warning: Option<String>,
}

fn digest(text: &str) -> String {
    sha256_hex(text.split_whitespace().collect::<String>())[..8].to_owned()
}

/// An entry's subject, and whether it is as we wrote it.
fn mark_of(entry: &str) -> Option<(&str, bool)> {
    let (before, mark) = entry.rsplit_once(MARK)?;
    let subject = mark.get(..8)?;
    let sum = mark.get(9..17)?;
    Some((subject, digest(before) == sum && mark[17..].split_whitespace().eq(["-->", "---"])))
}

/// The text before the first entry, and the entries.
pub(crate) fn split(text: &str) -> (&str, Vec<String>) {
    let headings = sections(text, 0).into_iter().filter(|section| section.title.starts_with('['));
    let starts: Vec<_> = headings.map(|section| section.span.start).chain([text.len()]).collect();
    let entries = starts.windows(2).map(|pair| format!("{}\n\n", text[pair[0]..pair[1]].trim_end()));
    (&text[..starts[0]], entries.collect())
}

/// Whether a text links to the file of one of these sessions.
pub(crate) fn links_to(text: &str, ids: &[String]) -> bool {
    let mut linked = text.split("(sessions/").skip(1).filter_map(|rest| rest.split_once(".md)"));
    linked.any(|(id, _)| ids.iter().any(|wanted| wanted == id))
}

fn date_of(entry: &str) -> &str {
    entry.split(']').next().unwrap_or_default()
}

impl TopicFile {
    /// Needs the notebook's lock, since a damaged file is moved away at once.
    pub(crate) fn open(notebook: &Notebook, topic: Topic) -> Result<Self> {
        let path = notebook.folder.join(topic.file_name());
        let has_bad_bytes = read_up_to(&path, MAX_FILE).is_ok_and(|bytes| TextFile::decode(&bytes).is_err());
        let mut saved = if has_bad_bytes { TextFile::default() } else { TextFile::read_or_empty(&path)? };
        let mut warning = None;
        let text = saved.unix_text();
        let damage = [
            (has_bad_bytes, "is not UTF-8 text"),
            (text.contains(|c: char| c.is_control() && c < ' ' && !"\n\t\r\x1b".contains(c)), "is not text"),
            (conflict_line(&text).is_some(), "has conflict markers"),
            (ends_in_code(&text), "has a code fence that is never closed"),
        ];
        if let Some((_, cause)) = damage.iter().find(|(is_damaged, _)| *is_damaged) {
            let backup = smem_base::files::set_aside(&path, "backup")?;
            saved = TextFile::default();
            let name = topic.file_name();
            warning =
                Some(format!("{name} {cause}; it is kept as {} and was started again.", backup.display()));
        }
        let text = saved.unix_text();
        let (header, mut entries) = split(&text);
        let is_newly_edited = |entry: &&mut String| {
            !entry.contains(EDITED) && mark_of(entry).is_some_and(|(_, is_untouched)| !is_untouched)
        };
        let mut changed = warning.is_some();
        for entry in entries.iter_mut().filter(is_newly_edited) {
            entry.insert_str(entry.find('\n').unwrap_or(entry.len()), &format!("\n\n{EDITED}"));
            changed = true;
        }
        let header = if header.trim().is_empty() {
            format!("# {} - {}\n\n{}. Newest first.", notebook.name, topic.title(), topic.purpose())
        } else {
            header.trim_end().to_owned()
        };
        Ok(Self { topic, path, saved, header, entries, changed, warning })
    }

    fn insert(&mut self, entry: String) {
        let first_older = self.entries.iter().position(|other| date_of(other) < date_of(&entry));
        self.entries.insert(first_older.unwrap_or(self.entries.len()), entry);
    }

    /// Adds the entries of another file that this one lacks. Returns how many.
    pub(crate) fn absorb(&mut self, text: &str) -> usize {
        let (header, entries) = split(text);
        let is_note =
            |line: &&str| !line.starts_with("# ") && !line.trim().is_empty() && !self.header.contains(line);
        let notes: Vec<_> = header.lines().filter(is_note).collect();
        // One that we wrote is no news where this file has another wording of its subject.
        let is_new = |entry: &String| {
            let subject =
                mark_of(entry).filter(|(_, is_untouched)| *is_untouched).map(|(subject, _)| subject);
            let has_subject = |known: &str| mark_of(known).is_some_and(|(own, _)| Some(own) == subject);
            let words = |entry: &str| digest(&entry.replace(EDITED, ""));
            self.entries.iter().all(|known| words(known) != words(entry) && !has_subject(known))
        };
        let new: Vec<_> = entries.into_iter().filter(is_new).collect();
        self.changed |= !notes.is_empty() || !new.is_empty();
        if !notes.is_empty() {
            self.header += &format!("\n\n{}", notes.join("\n"));
        }
        let added = new.len();
        new.into_iter().for_each(|entry| self.insert(entry));
        added
    }

    /// Makes `new` the entries of a session, but for those that the file already has from another.
    /// Returns the titles of those that were written.
    pub(crate) fn replace(&mut self, session: &SessionFile, new: Vec<TopicEntry>) -> Vec<String> {
        let link = format!("[Full session](sessions/{}.md)", session.id());
        let before = self.entries.clone();
        // An entry that the plugin's model wrote for this session says it better than the bare facts.
        let has_foreign = self.entries.iter().any(|entry| entry.contains(&link) && mark_of(entry).is_none())
            && session.supplied(self.topic).is_empty();
        self.entries.retain(|entry| {
            !(entry.contains(&link) && mark_of(entry).is_some_and(|(_, is_untouched)| is_untouched))
        });
        let mut titles = Vec::new();
        for TopicEntry { key, title, body } in new.into_iter().filter(|_| !has_foreign) {
            let subject = digest(&key);
            let date = smem_base::time::timestamp(session.started());
            if self.entries.iter().all(|entry| mark_of(entry).is_none_or(|(known, _)| known != subject)) {
                let text = format!("## [{} {}] {title}\n\n{body}\n\n{link}", &date[..10], &date[11..16]);
                self.insert(format!("{text}{MARK}{subject} {} -->\n\n---\n\n", digest(&text)));
                titles.push(title);
            }
        }
        self.changed |= self.entries != before;
        titles
    }

    /// Takes out every entry that links to one of these sessions' files, edited or not, and returns their text.
    pub(crate) fn take_entries_of(&mut self, ids: &[String]) -> String {
        let taken: String = self.entries.extract_if(.., |entry| links_to(entry, ids)).collect();
        self.changed |= !taken.is_empty();
        taken
    }

    /// Returns its path if it changed.
    pub(crate) fn save(&self) -> Result<Option<PathBuf>> {
        if !self.changed {
            return Ok(None);
        }
        let text = format!("{}\n\n{}", self.header, self.entries.concat());
        write_atomically(&self.path, &self.saved.encode_lines(&format!("{}\n", text.trim_end())))?;
        Ok(Some(self.path.clone()))
    }
}
