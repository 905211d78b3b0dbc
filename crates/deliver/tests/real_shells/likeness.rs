//! Whether a step of the model describes a record.

use std::path::PathBuf;

use smem_shell::{Argument, Disk, HOLE, Step};

use crate::sandbox::Record;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    Differs,
    /// As far as the step is known.
    Fits,
    Exact,
}

/// Whether some texts in the holes of a pattern give this one.
fn fills(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once(HOLE) else { return pattern == text };
    let Some(text) = text.strip_prefix(start) else { return false };
    (0..=text.len()).filter_map(|at| text.get(at..)).any(|end| fills(rest, end))
}

fn of_part<T: PartialEq>(said: Option<T>, real: T) -> Likeness {
    said.map_or(Likeness::Fits, |said| if said == real { Likeness::Exact } else { Likeness::Differs })
}

/// How well one argument describes the words that it may have become.
fn of_argument(argument: &Argument, words: &[String], step: &Step, disk: &dyn Disk) -> Likeness {
    if !argument.is_known() {
        // The model writes one of the files of `*.c` with a `./`, to say that it is a relative path.
        let plain = argument.text.replace("./\0", "\0");
        let text = words.join(" ");
        let fits = argument.glob.is_some() || fills(&argument.text, &text) || fills(&plain, &text);
        return if fits { Likeness::Fits } else { Likeness::Differs };
    }
    let as_it_stands = of_part(Some(std::slice::from_ref(&argument.text)), words);
    let Some(glob) = &argument.glob else { return as_it_stands };
    let Some(folder) = &step.folder else { return Likeness::Fits };
    // The model has seen the disk as it was before the line.
    let mut files: Vec<PathBuf> = words
        .iter()
        .filter(|word| !word.contains("made") && !word.starts_with("out"))
        .map(|word| folder.join(word))
        .collect();
    files.sort();
    match disk.matches(folder, glob) {
        Some(found) if found.is_empty() => as_it_stands,
        found => of_part(found, files),
    }
}

fn of_words(arguments: &[Argument], words: &[String], step: &Step, disk: &dyn Disk) -> Likeness {
    let Some((first, rest)) = arguments.split_first() else { return of_part(Some(0), words.len()) };
    let with_length = |length: usize| match of_argument(first, &words[..length], step, disk) {
        Likeness::Differs => Likeness::Differs,
        own => own.min(of_words(rest, &words[length..], step, disk)),
    };
    (0..=words.len()).map(with_length).max().unwrap_or(Likeness::Differs)
}

pub fn likeness(step: &Step, record: &Record, disk: &dyn Disk) -> Likeness {
    let words = of_words(&step.words, &record.words, step, disk);
    if words == Likeness::Differs {
        return words;
    }
    let folder = of_part(step.works_in.as_ref().map(|folder| disk.real(folder)), record.folder.clone());
    let branch = match record.branch.is_empty() {
        true => Likeness::Exact,
        false => of_part(step.branch(disk).as_ref(), &record.branch),
    };
    words.min(folder).min(branch)
}
