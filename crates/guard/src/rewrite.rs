//! Correcting a command line by typed edits. Every byte outside the words that they name stays as it was.

use std::ops::Range;
use std::path::Path;

use smem_base::text::shell_word;
use smem_shell::{Answer, Argument, Dialect, Entry, GivenFlag, Line, Step};

use super::command::Wanted;
use super::judge::{Hit, Judge};
use super::spec::{Edit, Shape};

/// Bytes of the line, and what takes their place.
type Splice = (Range<usize>, String);

/// What becomes of one word of a step.
#[derive(Clone, Default, PartialEq)]
struct Slot {
    before: String,
    /// An empty text drops the word.
    text: Option<String>,
    after: String,
}

/// The edits of one step. Each method gives `None` where its edit cannot be made safely.
struct Correction<'a> {
    judge: Judge<'a>,
    shape: &'a Shape,
    place: usize,
    step: &'a Step,
    slots: Vec<Slot>,
    splices: Vec<Splice>,
}

/// The way from one folder to another, as `../web`.
fn way(from: &Path, to: &Path) -> String {
    let common = from.iter().zip(to).take_while(|(one, other)| one == other).count();
    let up = from.iter().skip(common).map(|_| "..".into());
    Vec::from_iter(up.chain(to.iter().skip(common).map(|part| part.to_string_lossy()))).join("/")
}

impl Correction<'_> {
    /// A word with its quotes. Without them, what it holds would become code.
    fn text(&self, at: usize) -> &str {
        self.slots[at].text.as_ref().unwrap_or(&self.step.words[at].typed.raw)
    }

    /// Takes a flag out, with its value, or puts another in its place.
    fn replace_flag(&mut self, flag: &GivenFlag, new: Option<&str>) -> Option<()> {
        let at = flag.at?;
        let value = flag.value.as_ref().filter(|_| new.is_none_or(|new| !new.contains('=')));
        let own_word = flag.value.as_ref().and_then(|value| value.at).filter(|own| *own != at);
        // A word such as `-D` stands for two flags, and cannot lose one.
        let is_shared = self
            .step
            .arguments
            .flags
            .iter()
            .any(|other| other.at == flag.at && other.letter == flag.letter && other.name != flag.name);
        if is_shared || flag.letter.is_some() && flag.value.is_some() {
            return None;
        }
        if let Some(letter) = flag.letter {
            let (before, after) = self.text(at).split_once(letter)?;
            let is_plain = before.chars().all(|c| c == '-' || c.is_ascii_alphanumeric());
            let rest = is_plain.then(|| format!("{before}{after}"))?;
            self.slots[at].text = Some(if rest == "-" { String::new() } else { rest });
            self.slots[at].before.extend(new.map(|new| format!("{new} ")));
            return Some(());
        }
        self.slots[at].text = Some(match (new, value.filter(|_| own_word.is_none())) {
            (Some(new), Some(value)) => {
                format!("{new}{}{}", if new.starts_with("--") { '=' } else { ' ' }, shell_word(&value.text))
            }
            (new, _) => new.unwrap_or_default().to_owned(),
        });
        if let Some(own) = own_word.filter(|_| new.is_none() || value.is_none()) {
            self.slots[own].text = Some(String::new());
        }
        Some(())
    }

    fn replace_program(&mut self, new: Option<&str>) -> Option<()> {
        let Step { words, arguments, .. } = self.step;
        let is_module = self.judge.scene.line.wrappers(self.step).next().is_some_and(Step::starts_module);
        // A path may name the very copy that is needed. Without a wrapper, its first argument is the program.
        let is_by_path = words[0].text != arguments.program && words[0].text != self.shape.command[0];
        let leaves_no_program = new.is_none() && words.get(1).is_none_or(|next| next.text.starts_with('-'));
        self.slots[0].text = Some(new.unwrap_or_default().to_owned());
        (!is_module && !is_by_path && !leaves_no_program).then_some(())
    }

    /// Drops or swaps whatever spelling the step has of one of the shape's words.
    fn replace(&mut self, old: &str, new: Option<&str>) -> Option<()> {
        let (step, wanted) = (self.step, Wanted::of(self.shape));
        if old == self.shape.command[0] {
            return self.replace_program(new);
        }
        let names: Vec<_> = wanted
            .flags_in(&[old])
            .into_iter()
            .map(|flag| flag.name)
            .filter(|_| old.starts_with('-'))
            .collect();
        let flags: Vec<_> = step.arguments.flags.iter().filter(|flag| names.contains(&flag.name)).collect();
        if let [first, others @ ..] = &flags[..] {
            if flags.iter().all(|flag| flag.at == first.at && flag.letter.is_none()) && !others.is_empty() {
                self.slots[first.at?].text = Some(new.unwrap_or_default().to_owned());
                return Some(());
            }
            self.replace_flag(first, new)?;
            return others.iter().try_for_each(|flag| self.replace_flag(flag, None));
        }
        let is_old = |text: &str| text.trim_end_matches('/') == wanted.meaning_of(old).trim_end_matches('/');
        let values = step.arguments.flags.iter().filter_map(|flag| flag.value.as_ref());
        let (at, length) = match step.arguments.positional().chain(values).find(|given| is_old(&given.text)) {
            Some(given) if step.words[given.at?].text.starts_with('-') => (given.at?, given.text.len()),
            Some(given) => (given.at?, usize::MAX),
            None => (
                (step.arguments.flags_end..step.words.len()).find(|at| step.words[*at].text == old)?,
                usize::MAX,
            ),
        };
        let text = self.text(at);
        // It has gone with its flag.
        if text.is_empty() {
            return Some(());
        }
        let kept = match length {
            usize::MAX => "",
            _ => text
                .get(..self.step.words[at].text.len() - length)
                .filter(|kept| shell_word(kept) == *kept || kept.ends_with('='))?,
        };
        self.step.words[at].text.starts_with(kept).then_some(())?;
        self.slots[at].text = Some(match new {
            Some(new) => format!("{kept}{new}"),
            None => kept.is_empty().then(String::new)?,
        });
        Some(())
    }

    /// Adds the words of all [`Edit::Add`] together, unless the step has them.
    fn add(&mut self) {
        let wanted = Wanted::of(self.shape);
        let words: Vec<_> = self
            .shape
            .edits
            .iter()
            .filter_map(|edit| if let Edit::Add(word) = edit { Some(&**word) } else { None })
            .collect();
        let flags = wanted.flags_in(&words);
        let is_there = match flags.is_empty() {
            true => words.iter().all(|word| wanted.has(self.step, word) == Answer::Yes),
            false => flags.iter().all(|flag| self.step.arguments.has_any(&[&flag.name])),
        };
        let last_leading = self
            .shape
            .command
            .last()
            .and_then(|last| self.step.words.iter().position(|word| word.text == *last));
        if !is_there {
            self.slots[wanted.last_of_start(self.step).max(last_leading.unwrap_or(0))].after =
                format!(" {}", words.join(" "));
        }
    }

    fn command(&mut self, words: &[String]) -> Option<()> {
        let last = Wanted::of(self.shape).last_of_start(self.step);
        let old = self.step.arguments.positional().filter_map(|given| given.at).filter(|at| *at <= last);
        old.for_each(|at| self.slots[at].text = Some(String::new()));
        self.replace_program(Some(&words.join(" ")))
    }

    /// Whether a word or a variable of the step may be a path that leads somewhere from its folder, and so would not
    /// from another.
    fn may_name_path(&self) -> bool {
        let step = self.step;
        let leads_somewhere = |text: &str| {
            let paths = text
                .split(['=', ':', ','])
                .filter(|path| !["", "."].contains(path) && !Path::new(path).has_root());
            let mut entries = paths.filter_map(|path| self.judge.scene.world.entry(&step.path(path)?));
            entries.any(|entry| entry != Entry::Missing)
        };
        let subcommands = step.arguments.subcommands.iter().filter_map(|given| given.at);
        let own = subcommands.max().unwrap_or(0).max(Wanted::of(self.shape).last_of_start(step));
        let mut named = step
            .words
            .iter()
            .enumerate()
            .filter(|(at, word)| *at > own || *at == 0 && word.text.contains('/'));
        named.any(|(_, word)| !word.is_known() || word.glob.is_some() || leads_somewhere(&word.text))
            || step
                .variables
                .iter()
                .any(|(name, value)| step.exported.contains(name) && leads_somewhere(value))
    }

    /// The shell stays where it is, and so do the step's redirections.
    fn run_from(&mut self, folder: &Path) -> Option<()> {
        let scene = self.judge.scene;
        let outermost = scene.line.wrappers(self.step).last().unwrap_or(self.step);
        let spans: Vec<_> =
            outermost.words.iter().map(|word| word.typed.span.clone()).collect::<Option<_>>()?;
        let (start, end) = (outermost.start?, spans.last()?.end);
        let gaps = spans.windows(2).map(|pair| pair[0].end..pair[1].start).chain(Some(start..spans[0].start));
        let is_unbroken = gaps.filter_map(|gap| scene.text.get(gap)).all(|gap| !gap.contains(['<', '>']));
        // Its words would be expanded after the `cd`.
        let depends_on_folder = outermost.words.iter().any(|word| word.glob.is_some())
            || ["PWD", "$(", "`"].iter().any(|sign| scene.text[start..end].contains(sign));
        // `find` would look elsewhere too.
        let is_found = scene.line.wrappers(self.step).any(|wrapper| wrapper.arguments.name() == "find");
        // A subshell takes redirections only after it, and `exec` would end no more than the subshell.
        let fits_subshell = !outermost.starts_with_redirection && outermost.arguments.name() != "exec";
        // `((` would start a sum.
        let space = if scene.text[..start].ends_with('(') { " " } else { "" };
        let way = way(
            &scene
                .world
                .real(outermost.folder.as_ref().filter(|from| Some(*from) == self.step.works_in.as_ref())?),
            folder,
        );
        self.splices.extend([
            (start..start, format!("{space}(cd {} && ", shell_word(&way))),
            (end..end, ")".to_owned()),
        ]);
        (is_unbroken && fits_subshell && !depends_on_folder && !is_found).then_some(())
    }

    fn make(&mut self, edit: &Edit) -> Option<()> {
        let (Judge { scene, checkout, .. }, step) = (self.judge, self.step);
        let is_posix = Dialect::of(&scene.call.machine.shell) != Dialect::PowerShell;
        edit.check().ok()?;
        match edit {
            Edit::Drop(word) => self.replace(word, None)?,
            Edit::Swap { from, to } => self.replace(from, Some(to))?,
            Edit::Add(_) => self.add(),
            Edit::Command(words) => self.command(words)?,
            Edit::Launcher(words) => self.slots[0].before += &format!("{} ", words.join(" ")),
            Edit::Set { name, value } => {
                let start =
                    scene.line.wrappers(step).last().unwrap_or(step).words[0].typed.span.as_ref()?.start;
                step.words[0].typed.span.as_ref().filter(|_| is_posix)?;
                self.splices.push((start..start, format!("{name}={value} ")));
            }
            Edit::Quote => {
                for at in self.judge.failing_words(self.shape, self.place) {
                    self.splices.extend(quoted(&step.words[at])?);
                }
            }
            Edit::RunFrom(folder) => {
                let folder = scene.world.real(&checkout.top.join(folder));
                if scene.world.real(step.works_in.as_ref()?) != folder {
                    (is_posix && !self.may_name_path()).then_some(())?;
                    self.run_from(&folder)?;
                }
            }
            Edit::FromTop
                if step.arguments.only_views() || ["cd", "pushd"].contains(&step.arguments.name()) =>
            {
                let way = way(&scene.world.real(step.folder.as_ref()?), &checkout.top);
                for at in self.judge.failing_words(self.shape, self.place) {
                    self.slots[at].before = format!("{way}/");
                }
            }
            Edit::FromTop => self.run_from(&checkout.top).filter(|()| is_posix)?,
        }
        Some(())
    }

    fn finish(mut self) -> Option<Vec<Splice>> {
        let line = self.judge.scene.text;
        for (at, slot) in self.slots.iter().enumerate().filter(|(_, slot)| **slot != Slot::default()) {
            let word = &self.step.words[at];
            let span = word.span()?;
            let text = format!(
                "{}{}{}",
                slot.before,
                slot.text.as_ref().unwrap_or(&line[span.clone()].to_owned()),
                slot.after
            );
            let blank = [' ', '\t'];
            self.splices.push(match at {
                _ if !text.trim().is_empty() => (span, text.trim().to_owned()),
                0 => {
                    (span.start..line.len() - line[span.end..].trim_start_matches(blank).len(), String::new())
                }
                // A `2` before the word would become part of the redirection.
                _ if line[span.end..].starts_with(['<', '>']) => (span, String::new()),
                _ => {
                    // The word before may end in an escaped space.
                    let before = line[..span.start].trim_end_matches(blank);
                    let start = before.len() + usize::from(before.ends_with('\\'));
                    (start.min(span.start)..span.end, String::new())
                }
            });
        }
        Some(self.splices)
    }
}

/// Makes a word's signs stand for themselves. Its variables, its `~` and its braces keep their meaning.
fn quoted(word: &Argument) -> Option<Vec<Splice>> {
    let span = word.typed.span.clone()?;
    Some(match word.typed.raw == word.text {
        true => vec![(span, format!("'{}'", word.text))],
        false if word.wildcards.is_empty() => vec![(span.start..span.start, "\\".to_owned())],
        false => word.wildcards.iter().map(|at| (*at..*at, "\\".to_owned())).collect(),
    })
}

impl<'a> Judge<'a> {
    fn splices(&self, hit: &Hit<'a>) -> Option<Vec<Splice>> {
        let place = hit.step?;
        let step = &self.scene.line.steps[place];
        let slots = vec![Slot::default(); step.words.len()];
        let mut correction =
            Correction { judge: *self, shape: hit.shape, place, step, slots, splices: Vec::new() };
        hit.shape.edits.first()?;
        hit.shape.edits.iter().try_for_each(|edit| correction.make(edit))?;
        correction.finish()
    }

    /// The line with each hit's edits made, unless one of them cannot be made safely. It is the same line if they
    /// find nothing to do.
    pub fn corrected(&self, hits: &[&Hit<'a>]) -> Option<String> {
        let (text, steps) = (self.scene.text, &self.scene.line.steps);
        let mut all = Vec::new();
        for hit in hits {
            let own = self.splices(hit)?;
            // In a loop or a function one typed command is several steps, and an edit changes them all.
            let typed_at = |place: usize| steps[place].words.first().and_then(|word| word.typed.span.clone());
            let twins = (0..steps.len()).filter(|place| {
                !own.is_empty() && Some(*place) != hit.step && typed_at(*place) == hit.step.and_then(typed_at)
            });
            for twin in twins {
                let mut of_twin = hits.iter().filter(|other| other.step == Some(twin));
                of_twin.find(|other| self.splices(other).as_ref() == Some(&own))?;
            }
            all.extend(own);
        }
        all.sort_by_key(|(span, _)| (span.start, span.end));
        all.dedup();
        let (mut corrected, mut done) = (String::new(), 0);
        for (span, new) in all {
            corrected.extend([text.get(done..span.start)?, &new]);
            done = span.end;
        }
        corrected.push_str(&text[done..]);
        // It must hand no more of its text to a shell than before.
        let evaluating = |line: &Line| {
            line.steps
                .iter()
                .filter(|step| {
                    step.arguments.usage().is_some_and(|usage| usage.is_shell)
                        || ["eval", "source", ".", "xargs", "sudo"].contains(&step.arguments.name())
                })
                .count()
        };
        let again = Line::read(
            &corrected,
            self.scene.call.folder,
            Dialect::of(&self.scene.call.machine.shell),
            self.scene.world,
        );
        (again.is_parsed && evaluating(&again) <= evaluating(&self.scene.line)).then_some(corrected)
    }
}
