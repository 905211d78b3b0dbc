//! The shape of a command that a person typed as an example, and the edits that lead to another.

use std::path::Path;

use anyhow::Result;
use smem_base::error::misuse;
use smem_shell::{Arguments, Dialect, Line, NoDisk, Role, Script};

use super::decide::Verdict;
use super::spec::{Act, Edit, Guard, Shape};

struct Example {
    variables: Vec<(String, String)>,
    words: Vec<String>,
}

impl Example {
    fn of(text: &str) -> Result<Self> {
        let refusal = |why: &str, hint: &str| misuse(format!("{text:?} {why}"), hint);
        let mut line = Line::read(text, Path::new("/"), Dialect::Bash, &NoDisk);
        line.steps.retain(|step| step.wrapper.is_none());
        let step = line
            .steps
            .pop()
            .filter(|_| line.is_parsed && line.steps.is_empty() && !Script::parse(text).is_compound);
        let Some(step) =
            step.filter(|step| step.words.first().is_some_and(|first| !first.text.starts_with('-')))
        else {
            return Err(refusal(
                "is not one command",
                "give a program and its words, such as 'git push --force'",
            ));
        };
        if !step.outputs.is_empty() || step.input.is_some() {
            return Err(refusal("has a redirection", "leave it out; `--never-edit` protects a file"));
        }
        if step.words.iter().any(|word| word.typed.raw.contains(['$', '`']) && !word.is_known()) {
            return Err(refusal(
                "has a variable or a substitution",
                "give only the words that are the same in every call",
            ));
        }
        let words =
            step.words.into_iter().map(|word| if word.is_known() { word.text } else { word.typed.text });
        Ok(Self { variables: step.variables.into_iter().collect(), words: words.collect() })
    }

    fn arguments(&self) -> Arguments {
        Arguments::read(&Vec::from_iter(self.words.iter().map(String::as_str)))
    }

    /// How many words say which command it is. Of a program that we do not know, the first plain word is taken for a
    /// subcommand.
    fn command_length(&self) -> usize {
        let arguments = self.arguments();
        let is_in_turn =
            |(at, given): &(usize, &smem_shell::Given)| given.at.is_none_or(|place| place <= at + 1);
        let subcommands = arguments
            .subcommands
            .iter()
            .enumerate()
            .take_while(is_in_turn)
            .filter_map(|(_, given)| given.at)
            .max();
        let length = 1 + subcommands.unwrap_or(0);
        let is_plain = self.words.get(length).is_some_and(|word| {
            word.starts_with(|c: char| c.is_ascii_lowercase()) && !word.contains(['/', '.', '*'])
        });
        let has_role = arguments
            .operands
            .first()
            .is_some_and(|first| first.role.is_some_and(|role| role != Role::Goals));
        let names_a_task = length == 1 && !arguments.only_views()
            || arguments.subcommands.last().is_some_and(|last| last.text == "run");
        length + usize::from(is_plain && !has_role && names_a_task)
    }

    fn shape(&self) -> Shape {
        let (command, with) = self.words.split_at(self.command_length());
        let variables = self.variables.iter().map(|(name, value)| format!("{name}={value}"));
        Shape {
            command: command.to_vec(),
            with: with.iter().cloned().chain(variables).collect(),
            ..Shape::default()
        }
    }
}

pub(super) fn shape_of(text: &str) -> Result<Shape> {
    Ok(Example::of(text)?.shape())
}

/// The edits that make one list of words of another, taking each word for itself.
fn word_edits(old: &[String], new: &[String]) -> Vec<Edit> {
    let only = |own: &[String], other: &[String]| {
        Vec::from_iter(own.iter().filter(|word| !other.contains(word)).cloned())
    };
    let (dropped, added) = (only(old, new), only(new, old));
    let swaps =
        dropped.iter().zip(&added).map(|(from, to)| Edit::Swap { from: from.clone(), to: to.clone() });
    let drops = dropped.iter().skip(added.len()).cloned().map(Edit::Drop);
    swaps.chain(drops).chain(added.iter().skip(dropped.len()).cloned().map(Edit::Add)).collect()
}

/// The ways to get from one command to another, the plainest first.
fn ways(wrong: &Example, right: &Example) -> Vec<Vec<Edit>> {
    let (old, new) = (&wrong.words, &right.words);
    let mut ways = Vec::new();
    if let Some(start) = new.iter().position(|word| *word == old[0]).filter(|start| *start > 0) {
        ways.push([vec![Edit::Launcher(new[..start].to_vec())], word_edits(old, &new[start..])].concat());
    }
    let length = wrong.command_length();
    let named = new.iter().take_while(|word| !word.starts_with('-') && !old[length..].contains(word)).count();
    let by_command =
        [vec![Edit::Command(new[..named].to_vec())], word_edits(&old[length..], &new[named..])].concat();
    match named > length && new[0] != old[0] {
        true => ways.extend([by_command, word_edits(old, new)]),
        false => ways.extend([word_edits(old, new), by_command]),
    }
    let sets = right.variables.iter().filter(|one| !wrong.variables.contains(one));
    let sets: Vec<_> =
        sets.map(|(name, value)| Edit::Set { name: name.clone(), value: value.clone() }).collect();
    ways.into_iter().map(|edits| [sets.clone(), edits].concat()).collect()
}

fn with_edits(mut shape: Shape, edits: Vec<Edit>) -> Shape {
    // The right form must not be taken for the wrong one.
    for edit in &edits {
        match edit {
            Edit::Launcher(_) => shape.bare = true,
            Edit::Add(word) if edits.len() == 1 => {
                shape.without.extend(word.split('=').next().map(str::to_owned))
            }
            Edit::Set { name, .. } => shape.without.push(name.clone()),
            Edit::Swap { from, to } if to.ends_with(&format!("/{from}")) => shape.bare = true,
            _ => {}
        }
    }
    Shape { edits, ..shape }
}

/// The shape of one command, with the edits that make another of it.
pub(super) fn correction(wrong_text: &str, right_text: &str) -> Result<Shape> {
    let (wrong, right) = (Example::of(wrong_text)?, Example::of(right_text)?);
    let sorted = |words: &[String]| std::collections::BTreeSet::from_iter(words.iter().cloned());
    let mut objection = None;
    for edits in ways(&wrong, &right) {
        let shape = with_edits(wrong.shape(), edits);
        let guard = Guard { action: Act::Rewrite, calls: vec![shape.clone()], ..Guard::default() };
        objection = objection.or(guard.check().err());
        let Verdict::Rewrite(line) = guard.try_on(wrong_text) else { continue };
        let made = Example::of(&line)?;
        let positional = |example: &Example| {
            Vec::from_iter(example.arguments().positional().map(|given| given.text.clone()))
        };
        let has_same_order = made.words == right.words
            || made.words[0] == right.words[0]
                && positional(&made) == positional(&right)
                && made.arguments().runs.is_empty();
        if has_same_order && sorted(&made.words) == sorted(&right.words) && made.variables == right.variables
        {
            return Ok(shape);
        }
    }
    let why = objection.unwrap_or("it takes more than dropping, swapping or adding words".to_owned());
    Err(misuse(
        format!("`{wrong_text}` cannot be corrected to `{right_text}`: {why}"),
        "leave out `--instead`, so that the call is stopped, and give the right command in the resolution",
    ))
}
