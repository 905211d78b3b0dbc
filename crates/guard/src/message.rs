//! The texts that a command is given, such as a commit's message.

use smem_shell::{GivenFlag, HOLE, Line, Step};

use super::changes::{output_of, text_of};
use super::operands::is_path;
use super::world::World;

/// Whether a flag names the file that holds a command's text.
fn names_text_file(step: &Step, flag: &GivenFlag) -> bool {
    match &*flag.name {
        _ if flag.value.is_none() => false,
        name if step.arguments.spellings("--file").contains(&name) => {
            !step.arguments.spellings("--message").is_empty()
        }
        name => step
            .arguments
            .spellings(name)
            .iter()
            .chain([&name])
            .any(|one| ["--body-file", "--notes-file"].contains(one)),
    }
}

/// What a file holds when the step at a place reads it.
fn file_text(line: &Line, place: usize, file: &str, world: Option<&dyn World>) -> Option<String> {
    let step = &line.steps[place];
    if ["-", "/dev/stdin"].contains(&file) {
        return Some(text_of(line, step)).filter(|text| !text.is_empty());
    }
    let path = step.path(file)?;
    let is_it = |other: &Step, word: &str| other.shells_path(word).as_ref() == Some(&path);
    let mut text = world.and_then(|world| world.text(&path));
    for earlier in &line.steps[..place] {
        if let Some(output) = earlier.outputs.iter().find(|output| is_it(earlier, &output.file.text)) {
            let kept = if output.appends { text.unwrap_or(HOLE.into()) } else { String::new() };
            text = Some(kept + &output_of(line, earlier));
        } else if !earlier.arguments.only_views()
            && earlier.arguments.operands.iter().any(|operand| is_it(earlier, &operand.text))
        {
            text = None;
        }
    }
    text
}

/// The words of `step` that are no subcommand and no path, and what it reads. What cannot be told is a [`HOLE`].
pub(super) fn texts(line: &Line, place: usize, step: &Step, world: Option<&dyn World>) -> Vec<String> {
    let arguments = &step.arguments;
    let (of_files, others): (Vec<_>, Vec<_>) =
        arguments.flags.iter().partition(|flag| names_text_file(step, flag));
    let files = Vec::from_iter(of_files.iter().filter_map(|flag| flag.value.as_ref()));
    let values = others.iter().filter_map(|flag| flag.value.as_ref());
    let paths = values.clone().chain(&arguments.operands).filter(|given| is_path(arguments, given));
    let skipped: Vec<_> = paths
        .chain(&arguments.subcommands)
        .chain(files.iter().copied())
        .filter_map(|given| given.at)
        .collect();
    let words = step.words.iter().enumerate().skip(1);
    let words = words
        .filter(|(at, word)| !skipped.contains(at) || word.may_be_flag() && !word.typed.raw.starts_with('"'));
    let mut all = Vec::from_iter(words.map(|(_, word)| word.text.clone()));
    all.extend(values.filter(|value| !is_path(arguments, value)).map(|value| value.text.clone()));
    all.extend(files.iter().map(|file| file_text(line, place, &file.text, world).unwrap_or(HOLE.into())));
    all.push(text_of(line, step));
    // The message then comes from an editor, or from another commit.
    if arguments.is(&["git", "commit"]) && files.is_empty() && !arguments.has_any(&["--message"]) {
        all.push(HOLE.into());
    }
    all
}
