//! Matching lines against the cause rules: the built-in ones, and the team's.

use std::sync::OnceLock;

use smem_base::expressions::{ExpressionSet, Lazy};
use smem_ledger::{CauseRule, Noise, RuleFile};

use super::placeholders::{Values, fill};

macro_rules! rule_files {
    ($($name:literal),*) => { [$(include_str!(concat!("../../../../catalog/causes/", $name, ".toml"))),*] };
}

/// Earlier rules win, so files go from the particular to the general.
pub(super) const BUILT_IN: [&str; 14] = rule_files!(
    "sandbox",
    "portability",
    "agents",
    "git",
    "go",
    "javascript",
    "python",
    "rust",
    "jvm",
    "ruby",
    "swift",
    "linters",
    "shell",
    "noise"
);

pub(super) fn advice_for(rule: &CauseRule, values: &Values) -> Option<String> {
    let particular = values.get("rule").and_then(|name| rule.advice_by_rule.get(name));
    particular.or(rule.advice.as_ref()).map(|advice| fill(advice, values))
}

/// The call in which a line was printed.
#[derive(Clone, Copy)]
pub(super) struct Setting<'a> {
    /// `None` for a tool other than the shell.
    pub command: Option<&'a str>,
    pub sandboxed: bool,
}

pub(super) enum LineKind<'a> {
    Cause(&'a CauseRule, Values),
    Noise(Noise),
    Unknown,
}

#[derive(Clone, Copy)]
enum Owner {
    Cause(usize),
    Noise(Noise),
}

#[derive(Default)]
pub(super) struct Rules {
    causes: Vec<CauseRule>,
    /// Every `line` expression in order of precedence.
    lines: Vec<(String, Owner)>,
    /// Built on first use: a rerun with nothing new never needs it.
    set: OnceLock<ExpressionSet>,
    commands: Vec<Option<Lazy>>,
}

impl Rules {
    /// Each layer, with all its noise, takes precedence over the next.
    pub fn new(layers: Vec<Vec<RuleFile>>) -> Self {
        let mut rules = Self::default();
        let mut routine = Vec::new();
        for layer in layers {
            for rule in layer.iter().flat_map(|file| &file.noise) {
                let list = if rule.kind == Noise::Routine { &mut routine } else { &mut rules.lines };
                list.extend(rule.line.as_slice().iter().map(|line| (line.clone(), Owner::Noise(rule.kind))));
            }
            for rule in layer.into_iter().flat_map(|file| file.cause) {
                let owner = Owner::Cause(rules.causes.len());
                rules.lines.extend(rule.line.as_slice().iter().map(|line| (line.clone(), owner)));
                rules.commands.push(rule.command.as_ref().map(Lazy::new));
                rules.causes.push(rule);
            }
        }
        rules.lines.extend(routine);
        rules
    }

    pub fn built_in() -> Vec<RuleFile> {
        BUILT_IN.iter().map(|text| toml::from_str(text).expect("a test parses every rule file")).collect()
    }

    pub fn get(&self, id: &str) -> Option<&CauseRule> {
        self.causes.iter().find(|rule| rule.id == id)
    }

    pub fn classify(&self, line: &str, setting: Setting) -> LineKind<'_> {
        let set =
            self.set.get_or_init(|| ExpressionSet::new(self.lines.iter().map(|(line, _)| line.clone())));
        for (index, regex) in set.candidates(line).filter(|(_, regex)| regex.is_match(line)) {
            match self.lines[index].1 {
                Owner::Noise(kind) => return LineKind::Noise(kind),
                Owner::Cause(index) if self.applies(index, setting) => {
                    let groups = regex.captures(line).expect("it matched");
                    let named = regex
                        .capture_names()
                        .flatten()
                        .filter_map(|name| Some((name.to_owned(), groups.name(name)?.as_str().to_owned())));
                    return LineKind::Cause(&self.causes[index], named.collect());
                }
                Owner::Cause(_) => {}
            }
        }
        LineKind::Unknown
    }

    fn applies(&self, index: usize, setting: Setting) -> bool {
        let rule = &self.causes[index];
        let matches_command = |wanted: &Lazy| setting.command.is_some_and(|command| wanted.is_match(command));
        rule.tool == setting.command.is_none()
            && (setting.sandboxed || !rule.sandboxed)
            && self.commands[index].as_ref().is_none_or(matches_command)
    }
}

#[cfg(test)]
mod tests {
    use smem_shell::without_prefix;

    use super::*;

    #[test]
    fn every_example_is_won_by_its_own_rule() {
        let files = Rules::built_in();
        let mut rules = Rules::new(vec![files.clone()]);
        // An example is a line without its command, so conditions on the command are lifted in turn.
        let mut ids = std::collections::HashSet::new();
        for rule in files.iter().flat_map(|file| &file.cause) {
            assert!(ids.insert(&rule.id) && !rule.examples.is_empty() && rule.title.is_some(), "{}", rule.id);
            let index = rules.causes.iter().position(|other| other.id == rule.id).unwrap();
            let condition = rules.commands[index].take();
            for example in &rule.examples {
                let setting = Setting { command: (!rule.tool).then_some("run"), sandboxed: rule.sandboxed };
                let LineKind::Cause(winner, mut values) = rules.classify(without_prefix(example), setting)
                else {
                    panic!("{example}")
                };
                assert_eq!(winner.id, rule.id, "{example}");
                values.extend(["program", "command"].map(|name| (name.to_owned(), "x".to_owned())));
                for text in [&rule.locus, &rule.title].into_iter().flatten() {
                    assert!(
                        !fill(text, &values).contains('{'),
                        "{} leaves a placeholder for {example}",
                        rule.id
                    );
                }
            }
            rules.commands[index] = condition;
        }
        for rule in files.iter().flat_map(|file| &file.noise) {
            assert!(!rule.examples.is_empty(), "{}", rule.id);
            for example in &rule.examples {
                let kind = rules
                    .classify(without_prefix(example), Setting { command: Some("run"), sandboxed: true });
                assert!(matches!(kind, LineKind::Noise(_)), "{example}");
            }
        }
        files.iter().for_each(|file| file.check().unwrap());
    }

    #[test]
    fn every_rule_file_is_embedded() {
        let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../catalog/causes")).unwrap();
        assert_eq!(folder.count(), BUILT_IN.len());
    }
}
