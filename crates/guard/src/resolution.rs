//! The resolution that a rule gets from its guard, where the person gave none.

use std::collections::BTreeSet;

use smem_base::text::shell_word;

use super::command::is_variable;
use super::decide::Verdict;
use super::spec::{Act, Edit, Guard, Shape};
use super::wording::{listed, with_exceptions};
use super::written::{END_OF_TURN, Written};

/// Whether a command has a word, alone or with a value.
fn has_word(command: &str, word: &str) -> bool {
    command.split(' ').any(|own| own == word || own.split('=').next() == Some(word))
}

/// The plainest line that has a shape.
fn example(shape: &Shape) -> String {
    let (variables, with): (Vec<_>, Vec<_>) = shape.with.iter().partition(|word| is_variable(word));
    let quoted = |word: &String| match word.contains(|c| " '\"$`;&|<>()".contains(c)) {
        true => shell_word(word).into_owned(),
        false => word.clone(),
    };
    Vec::from_iter(variables.into_iter().chain(&shape.command).chain(with).map(quoted)).join(" ")
}

impl Guard {
    /// The resolution that it gives its rule. A reminder gives none.
    pub fn resolution(&self) -> String {
        Written::of(self).resolution()
    }

    /// Whether a resolution is the one that it gives. A guard does not keep the order and the quotes in which its
    /// commands were typed, so only the words are compared.
    pub fn gave(&self, resolution: &str) -> bool {
        let words = |text: &str| {
            let all = text.split(|c: char| !c.is_alphanumeric());
            // Catalogs have exceptions under either word.
            BTreeSet::from_iter(all.filter(|word| !["", "but", "except"].contains(word)).map(str::to_owned))
        };
        words(resolution) == words(&self.resolution())
    }
}

impl Written {
    /// The words that a guard's resolution is made of.
    fn of(guard: &Guard) -> Self {
        let mut words =
            Self { only_in: guard.paths.clone(), on_branch: guard.branches.clone(), ..Self::default() };
        let Some(need) = &guard.needs else {
            guard.calls.iter().filter(|_| guard.action != Act::Remind).for_each(|shape| words.forbid(shape));
            return words;
        };
        let moment = |shape: &Shape| match &*example(shape) {
            _ if shape.end_of_turn => END_OF_TURN.to_owned(),
            "git commit" | "git push" => shape.command[1].clone(),
            command => command.to_owned(),
        };
        Self {
            at: guard.calls.iter().map(moment).collect(),
            must_pass: need.passed.iter().map(example).collect(),
            must_change: need.changed.clone(),
            when_changed: need.when_changed.clone(),
            ..words
        }
    }

    fn forbid(&mut self, shape: &Shape) {
        let filled = |text: &String| Some(text.clone()).filter(|text| !text.is_empty());
        self.regex |= shape.regex;
        self.never_skill.extend(filled(&shape.skill));
        self.never_tool.extend(filled(&shape.tool));
        match &shape.edits[..] {
            [Edit::RunFrom(folder)] => {
                self.run.push(example(shape));
                self.run_from = Some(folder.clone());
            }
            _ if !shape.command.is_empty() => {
                let plain = Shape { text: String::new(), without_text: String::new(), ..shape.clone() };
                let alone = Guard { action: Act::Rewrite, calls: vec![plain], ..Guard::default() };
                let right = match alone.try_on(&example(shape)) {
                    Verdict::Rewrite(right) => Some(right),
                    _ => None,
                };
                let is_implied = |word: &String| right.as_ref().is_some_and(|right| has_word(right, word));
                self.unless = shape.without.iter().filter(|word| !is_implied(word)).cloned().collect();
                self.never.push(example(shape));
                self.instead.extend(right);
                self.with_text = filled(&shape.text);
                self.without_text = filled(&shape.without_text);
            }
            _ if !shape.must_write.is_empty() => self.must_write.push(shape.must_write.clone()),
            _ if !shape.text.is_empty() => self.never_write.push(shape.text.clone()),
            _ => self.never_edit.extend(filled(&shape.path)),
        }
    }

    fn of_need(&self) -> Option<String> {
        let moment = |name: &str| match name {
            "commit" | "push" => name.to_owned(),
            END_OF_TURN => "end your turn".to_owned(),
            command => format!("run `{command}`"),
        };
        let before = Vec::from_iter(self.moments().into_iter().map(moment)).join(" or ");
        let passes = (!self.must_pass.is_empty())
            .then(|| format!("run {} and see it pass", listed(&self.must_pass, " and ")));
        let changes =
            (!self.must_change.is_empty()).then(|| format!("update {}", listed(&self.must_change, " and ")));
        let tasks = Some(Vec::from_iter(changes.into_iter().chain(passes)).join(", and "))
            .filter(|text| !text.is_empty())?;
        Some(match self.when_changed.is_empty() {
            true => format!("Before you {before}, {tasks}"),
            false => format!(
                "If you change {}, {tasks} before you {before}",
                with_exceptions(&self.when_changed, "any file")
            ),
        })
    }

    fn of_command(&self, at: usize) -> String {
        let wrong = &self.never[at];
        let with = self.with_text.iter().map(|text| format!(" with `{text}`"));
        let unless = self
            .unless
            .iter()
            .filter(|word| !self.instead.get(at).is_some_and(|right| has_word(right, word)));
        let lacking: Vec<_> = unless.chain(&self.without_text).collect();
        let without = (!lacking.is_empty()).then(|| format!(" without {}", listed(lacking, " or ")));
        let more: String = with.chain(without).collect();
        match self.instead.get(at) {
            Some(right) => format!("Use `{right}`, never `{wrong}`{more}"),
            None => format!("Never run `{wrong}`{more}"),
        }
    }

    /// The rule in a sentence or two, for a person who gave no resolution.
    pub fn resolution(&self) -> String {
        let mut sentences: Vec<_> = (0..self.never.len()).map(|at| self.of_command(at)).collect();
        let folder = self.run_from.as_deref().unwrap_or_default();
        sentences.extend(self.run.iter().map(|command| format!("Run `{command}` from `{folder}`")));
        sentences.extend(
            (!self.never_edit.is_empty())
                .then(|| format!("Do not edit {}", with_exceptions(&self.never_edit, "any file"))),
        );
        let write = if self.regex { "write text that matches" } else { "write" };
        for (verb, names) in [
            (write, &self.never_write),
            ("use the skill", &self.never_skill),
            ("use the tool", &self.never_tool),
        ] {
            sentences.extend(names.iter().map(|name| format!("Do not {verb} `{name}`")));
        }
        let keep = if self.regex { "text that matches " } else { "" };
        sentences.extend(
            self.must_write
                .iter()
                .map(|text| format!("Put {keep}`{text}` in each new file, and never take it out of a file")),
        );
        sentences.extend(self.of_need());
        let place =
            (!self.only_in.is_empty()).then(|| format!(" in {}", with_exceptions(&self.only_in, "any path")));
        let branch = (!self.on_branch.is_empty())
            .then(|| format!(" on {}", with_exceptions(&self.on_branch, "any branch")));
        let limits: String = place.into_iter().chain(branch).collect();
        Vec::from_iter(sentences.iter().map(|sentence| format!("{sentence}{limits}."))).join(" ")
    }
}
