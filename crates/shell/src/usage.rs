//! What programs' flags, subcommands and operands mean. The data and its format are in `catalog/programs/`.
//!
//! A hook reads one or two programs in its whole life, so each entry is parsed only when it is asked for.

use std::collections::HashMap;
use std::sync::{LazyLock, OnceLock};

use strum::EnumString;

const FILES: [&str; 7] = [
    include_str!("../../../catalog/programs/wrappers.txt"),
    include_str!("../../../catalog/programs/files.txt"),
    include_str!("../../../catalog/programs/git.txt"),
    include_str!("../../../catalog/programs/javascript.txt"),
    include_str!("../../../catalog/programs/python.txt"),
    include_str!("../../../catalog/programs/builders.txt"),
    include_str!("../../../catalog/programs/services.txt"),
];

/// What a flag's value or an operand is for.
#[derive(Clone, Copy, Debug, PartialEq, EnumString)]
#[strum(serialize_all = "SCREAMING-KEBAB-CASE")]
pub enum Role {
    Operand,
    Script,
    Input,
    Inputs,
    Paths,
    Changed,
    Copies,
    Target,
    Goals,
    Folder,
    Rest,
    Variables,
    Command,
    Module,
    AfterDashes,
    Line,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Takes {
    #[default]
    Nothing,
    Value,
    /// A value that may be left out, and so must be attached.
    Attached,
}

#[derive(Debug, Default)]
pub(crate) struct Flag {
    pub spellings: Vec<&'static str>,
    pub takes: Takes,
    pub role: Option<Role>,
    /// The flags that it is short for.
    pub means: Vec<&'static str>,
}

/// A program, or one of its subcommands.
#[derive(Debug, Default)]
pub struct Usage {
    /// The usual name comes first.
    pub names: Vec<&'static str>,
    pub(crate) flags: Vec<Flag>,
    pub(crate) operands: Vec<Role>,
    pub(crate) subcommands: Vec<Usage>,
    /// The spellings of a word that stands for several, and those words.
    pub(crate) shorthands: Vec<(Vec<&'static str>, Vec<&'static str>)>,
    /// The subcommand that takes an operand which is no subcommand.
    pub(crate) default: Option<&'static str>,
    /// The subcommand that is meant when there is no operand.
    pub(crate) bare: Option<&'static str>,
    /// It changes no file by itself.
    pub only_views: bool,
    /// A flag with one dash is a whole word.
    pub(crate) has_word_flags: bool,
    /// All of its subcommands are listed.
    pub is_complete: bool,
    /// It starts a command with a `PATH` of its own.
    pub is_launcher: bool,
    /// It starts a command just as the shell would, and changes only how its output looks.
    pub is_transparent: bool,
    pub is_shell: bool,
}

struct Entry {
    lines: &'static str,
    usage: OnceLock<Usage>,
}

struct Index {
    entries: Vec<Entry>,
    places: HashMap<&'static str, usize>,
}

static INDEX: LazyLock<Index> = LazyLock::new(|| {
    let mut index = Index { entries: Vec::new(), places: HashMap::with_capacity(512) };
    for file in FILES {
        let mut starts = Vec::new();
        for start in memchr::memchr_iter(b'\n', file.as_bytes()).map(|at| at + 1) {
            let rest = &file.as_bytes()[start..];
            let end =
                memchr::memchr3(b':', b' ', b'\n', rest).filter(|end| rest[*end] == b':' && rest[0] != b'#');
            let Some(end) = end else { continue };
            let place = index.entries.len() + starts.len();
            index.places.extend(file[start..start + end].split('|').map(|name| (name, place)));
            starts.push(start);
        }
        let ends = starts.iter().skip(1).copied().chain([file.len()]);
        let entry =
            |(start, end): (&usize, usize)| Entry { lines: &file[*start..end], usage: OnceLock::new() };
        index.entries.extend(starts.iter().zip(ends).map(entry));
    }
    index
});

impl Usage {
    pub fn of(program: &str) -> Option<&'static Self> {
        let entry = &INDEX.entries[*INDEX.places.get(program)?];
        Some(entry.usage.get_or_init(|| Self::parse(entry.lines).expect("a test reads all the data")))
    }

    pub(crate) fn subcommand(&self, name: &str) -> Option<&Self> {
        self.subcommands.iter().find(|one| one.names.contains(&name))
    }

    pub fn subcommand_names(&self) -> impl Iterator<Item = &'static str> + Clone {
        self.subcommands.iter().map(|one| one.names[0])
    }

    /// The error is the line at fault.
    fn parse(lines: &'static str) -> Result<Self, &'static str> {
        let mut program = Self::default();
        let mut path = Vec::new();
        for line in lines.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            let (head, items) = match line.split_once(" = ") {
                _ if line.starts_with(' ') => ("", line),
                Some((head, words)) => {
                    let spellings = head.split_once(' ').ok_or(line)?.1.split('|').collect();
                    program.shorthands.push((spellings, words.split(' ').collect()));
                    continue;
                }
                None => line.split_once(": ").or(line.strip_suffix(':').zip(Some(""))).ok_or(line)?,
            };
            if !head.is_empty() {
                path = head.split(' ').collect();
            }
            let usage = program.at(&path).ok_or(line)?;
            items.split_whitespace().try_for_each(|item| usage.take(item)).ok_or(line)?;
        }
        Ok(program)
    }

    /// The entry that a line's head names. Only its last word may be new.
    fn at(&mut self, path: &[&'static str]) -> Option<&mut Self> {
        let (own, below) = path.split_first()?;
        if self.names.is_empty() {
            self.names = own.split('|').collect();
        }
        let Some(next) = below.first() else { return Some(self) };
        let name = next.split('|').next();
        let known = self.subcommands.iter().position(|one| one.names.first().copied() == name);
        if known.is_none() && below.len() == 1 {
            self.subcommands.push(Self::default());
            return self.subcommands.last_mut()?.at(below);
        }
        self.subcommands[known?].at(below)
    }

    fn take(&mut self, item: &'static str) -> Option<()> {
        match item.split_once('=').unwrap_or((item, "")) {
            ("+views", _) => self.only_views = true,
            ("+words", _) => self.has_word_flags = true,
            ("+complete", _) => self.is_complete = true,
            ("+launcher", _) => self.is_launcher = true,
            ("+transparent", _) => self.is_transparent = true,
            ("+shell", _) => self.is_shell = true,
            ("+default", name) => self.default = Some(name),
            ("+bare", name) => self.bare = Some(name),
            _ if item.starts_with('-') => self.flags.push(Flag::parse(item)?),
            _ => self.operands.push(item.parse().ok()?),
        }
        Some(())
    }
}

impl Flag {
    fn parse(item: &'static str) -> Option<Self> {
        let (item, means) = item.split_once('>').unwrap_or((item, ""));
        let (spellings, takes, role) = match (item.strip_suffix("[=]"), item.split_once('=')) {
            (Some(spellings), _) => (spellings, Takes::Attached, None),
            (None, Some((spellings, ""))) => (spellings, Takes::Value, None),
            (None, Some((spellings, role))) => (spellings, Takes::Value, Some(role.parse().ok()?)),
            (None, None) => (item, Takes::Nothing, None),
        };
        Some(Self {
            spellings: spellings.split('|').collect(),
            takes,
            role,
            means: means.split_terminator(',').collect(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(usage: &Usage, program: &str) {
        let mut spellings: Vec<_> = usage.flags.iter().flat_map(|flag| &flag.spellings).collect();
        spellings.extend(usage.subcommands.iter().flat_map(|one| &one.names));
        spellings.sort();
        assert_eq!(spellings.windows(2).find(|pair| pair[0] == pair[1]), None, "{program} {:?}", usage.names);
        assert!(
            usage.default.iter().chain(&usage.bare).all(|name| usage.subcommand(name).is_some()),
            "{program}"
        );
        usage.subcommands.iter().for_each(|one| check(one, program));
    }

    #[test]
    fn all_the_data_is_sound() {
        assert!(FILES.iter().all(|file| file.starts_with('#')), "the index skips a file's first line");
        for (place, entry) in INDEX.entries.iter().enumerate() {
            let usage = Usage::parse(entry.lines).unwrap();
            let program = usage.names[0];
            assert!(usage.names.iter().all(|name| INDEX.places[name] == place), "{program} has two entries");
            let stray = entry
                .lines
                .lines()
                .find(|line| !line.is_empty() && !line.starts_with(['#', ' ']) && !line.starts_with(program));
            assert_eq!(stray, None);
            check(&usage, program);
        }
    }
}
