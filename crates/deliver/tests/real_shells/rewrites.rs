//! A corrected line does what the typed one does, but for what its guard says.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use smem_deliver::Live;
use smem_guard::{
    Act, Call, Cue, Edit, Expansion, Guard, Machine, Rule, Shape, System, Tool, Verdict, World, Written,
    decide,
};
use smem_shell::{Checkout, Disk, Entry};

use crate::generator;
use crate::sandbox::{Record, Sandbox};

/// The real disk, with one rule in every repository.
struct OneRule<'a> {
    live: Live<'a>,
    start: &'a Path,
    rule: Rc<Rule>,
}

impl Disk for OneRule<'_> {
    fn entry(&self, path: &Path) -> Option<Entry> {
        self.live.entry(path)
    }

    fn real(&self, path: &Path) -> PathBuf {
        self.live.real(path)
    }

    fn matches(&self, folder: &Path, glob: &str) -> Option<Vec<PathBuf>> {
        self.live.matches(folder, glob)
    }

    fn home(&self) -> Option<PathBuf> {
        self.live.home()
    }

    fn checkout(&self, path: &Path) -> Option<Checkout> {
        self.live.checkout(path)
    }
}

impl World for OneRule<'_> {
    fn session_checkout(&self) -> Option<Checkout> {
        self.checkout(self.start)
    }

    fn rules(&self, _: &Checkout, _: &Cue) -> Vec<Rc<Rule>> {
        vec![self.rule.clone()]
    }
}

struct Corrected {
    line: String,
    /// The guard could tell of every step.
    is_whole: bool,
}

fn corrected(sandbox: &Sandbox, guard: &Guard, shell: &str, line: &str, start: &Path) -> Option<Corrected> {
    let rule = Rc::new(Rule { guard: guard.clone(), ..Rule::default() });
    let world = OneRule { live: Live::at(start, &sandbox.environment), start, rule };
    let machine = Machine { system: System::Linux, shell: shell.to_owned() };
    let tool = Tool::Shell { command: line.to_owned() };
    let ruling = decide(Call { tool: &tool, folder: start, machine: &machine, outcome: None }, &world);
    let Verdict::Rewrite(line) = ruling.verdict else { return None };
    Some(Corrected { line, is_whole: ruling.unsure.is_empty() })
}

fn instead(never: &str, instead: &str) -> Guard {
    let rule = Written { never: vec![never.into()], instead: vec![instead.into()], ..Written::default() };
    rule.guard().unwrap().unwrap()
}

fn rewrite(shape: Shape, edit: Edit) -> Guard {
    Guard { action: Act::Rewrite, calls: vec![Shape { edits: vec![edit], ..shape }], ..Guard::default() }
}

fn from_top() -> Guard {
    rewrite(Shape { misplaced: true, ..Shape::default() }, Edit::FromTop)
}

struct Case {
    guard: Guard,
    /// The first word is the program that `change` is for.
    programs: &'static [&'static str],
    /// What the guard says, done to a record in the repository with this top.
    change: fn(&mut Record, &Path),
}

fn cases() -> Vec<Case> {
    vec![
        Case {
            guard: instead("npm", "pnpm"),
            programs: &["npm test %t %w", "'npm' test %t npm", "show %t npm"],
            change: |record, _| record.words[0] = "pnpm".into(),
        },
        Case {
            guard: instead("go test", "go test -race"),
            programs: &["go test %t %w", "go \\\n 'test' %t", "go test -race %t"],
            change: |record, _| {
                if record.words[2] != "-race" {
                    record.words.insert(2, "-race".into());
                }
            },
        },
        Case {
            guard: instead("cargo test --lib", "cargo test"),
            programs: &[
                "cargo test --lib %t %w",
                "cargo test %t %w --lib",
                "cargo test %t 2 \"--lib\"",
                "cargo test %t a\\  --lib",
            ],
            change: |record, _| record.words.retain(|word| word != "--lib"),
        },
        Case {
            guard: instead("pip install", "uv pip install"),
            programs: &["pip install %t %w", "pip  install -U %t"],
            change: |record, _| record.words.insert(0, "uv".into()),
        },
        Case {
            guard: instead("make e2e", "CI=true make e2e"),
            programs: &["make e2e %t %w"],
            change: |record, _| record.variable = "true".into(),
        },
        Case {
            guard: rewrite(Shape::of_command(["make"]), Edit::RunFrom("web".into())),
            programs: &["make %t", "make %t %w"],
            change: |record, top| record.folder = top.join("web"),
        },
        Case {
            guard: from_top(),
            programs: &["head -n 1 README.md", "head 'src/a.c' web/c.c"],
            change: |record, top| {
                let depth = record.folder.strip_prefix(top).unwrap().iter().count();
                for word in
                    record.words.iter_mut().filter(|word| word.contains('.') && top.join(word).is_file())
                {
                    word.insert_str(0, &"../".repeat(depth));
                }
            },
        },
    ]
}

impl Case {
    /// Whether the second records are the first with the change. Where the guard could not tell, it may be missing.
    fn explains(&self, before: &[Record], after: &[Record], is_whole: bool, sandbox: &Sandbox) -> bool {
        let mut left = after.to_vec();
        for record in before {
            let mut changed = record.clone();
            let is_meant = self.programs[0].split(' ').next() == Some(&record.words[0]);
            if let Some(top) = sandbox.top_of(&record.folder).filter(|_| is_meant) {
                (self.change)(&mut changed, &top);
            }
            let place_of = |wanted: &Record| left.iter().position(|other| other == wanted);
            let Some(place) = place_of(&changed).or(place_of(record).filter(|_| !is_whole)) else {
                return false;
            };
            left.remove(place);
        }
        left.is_empty()
    }
}

fn compare(shell: &str) {
    let sandbox = Sandbox::new();
    let mut faults = Vec::new();
    for (number, case) in (1..).zip(cases()) {
        // A path is corrected only where it is sure to fail, so some may be left.
        let is_from_top = case.guard == from_top();
        let start = if is_from_top { sandbox.top().join("web") } else { sandbox.top() };
        let seeds = crate::seeds(0..40);
        let tried = seeds.clone().count();
        let mut count = 0;
        for seed in seeds {
            let line = generator::line(number << 32 | seed, case.programs);
            let Some(right) = corrected(&sandbox, &case.guard, shell, &line, &start) else { continue };
            // A corrected `cd` moves all that follows. The test of lines for the top has that case.
            let moves_up =
                |line: &str| ["cd ../", "cd -- ../", "pushd ../"].map(|start| line.matches(start).count());
            if is_from_top && moves_up(&right.line) != moves_up(&line) {
                continue;
            }
            count += 1;
            let before = sandbox.run(shell, &line, &start);
            let after = sandbox.run(shell, &right.line, &start);
            let is_whole = right.is_whole && !is_from_top;
            if before.has_passed != after.has_passed
                || !case.explains(&before.records, &after.records, is_whole, &sandbox)
            {
                let only = |one: &[Record], other: &[Record]| {
                    format!("{:?}", one.iter().find(|record| !other.contains(record)))
                };
                let (lost, new) =
                    (only(&before.records, &after.records), only(&after.records, &before.records));
                faults.push(format!(
                    "{seed}: {line}\n  became {}\n  {lost}\n  {new}\n  {:?}",
                    right.line, after.errors
                ));
            }
        }
        println!("{shell}: {count} of {tried} lines are corrected by the guard that {}", case.guard);
        assert!(count * 8 >= tried, "a guard that corrects nothing is never wrong");
    }
    crate::assert_none(faults);
}

#[test]
fn a_rewrite_changes_only_what_its_guard_says_in_bash() {
    compare("bash");
}

#[test]
#[ignore = "needs the tools that .ci/run installs"]
fn a_rewrite_changes_only_what_its_guard_says_in_zsh() {
    compare("zsh");
}

#[test]
fn a_line_for_the_top_does_what_it_would_do_there() {
    let sandbox = Sandbox::new();
    let below = sandbox.top().join("web");
    for line in [
        "cd src && show a",
        "pushd 'a b' && show a",
        "CI=1 src/run.sh 'a b' >~/out",
        "(src/run.sh a)",
        "v=$(src/run.sh a)",
        "timeout 60 src/run.sh a <<E\nb\nE",
    ] {
        let right = corrected(&sandbox, &from_top(), "bash", line, &below).expect(line).line;
        let meant = sandbox.run("bash", line, &sandbox.top()).records;
        assert!(!meant.is_empty(), "{line}");
        assert_eq!(sandbox.run("bash", &right, &below).records, meant, "{right}");
    }
}

#[test]
#[ignore = "needs the tools that .ci/run installs"]
fn a_quoted_glob_is_passed_as_by_a_zsh_that_does_not_abort() {
    const PROGRAMS: &[&str] = &[
        "show %t --include=*.go %w",
        "show %t a?b=c *.c",
        "show %t \"$w\"/*.{go,rs}",
        "show %t ~/one/[id]/'a b'",
        "show %t *.md",
    ];
    let sandbox = Sandbox::new();
    let top = sandbox.top();
    let guard = rewrite(Shape { unquoted: Some(Expansion::NoMatch), ..Shape::default() }, Edit::Quote);
    let lenient = |line: &str| sandbox.run("zsh", &format!("setopt no_nomatch; {line}"), &top).records;
    let seeds = crate::seeds(0..100);
    let tried = seeds.clone().count();
    let mut faults = Vec::new();
    let mut saved = 0;
    for seed in seeds {
        let line = generator::line(seed, PROGRAMS);
        let Some(right) = corrected(&sandbox, &guard, "zsh", &line, &top) else { continue };
        let strict = sandbox.run("zsh", &right.line, &top);
        // A glob of which the guard cannot be sure is left, and may still abort the line.
        let is_saved = !strict.errors.contains("no matches found");
        saved += usize::from(is_saved);
        if lenient(&line) != if is_saved { strict.records } else { lenient(&right.line) } {
            faults.push(format!("{seed}: {line}\n  became {}", right.line));
        }
    }
    println!("{saved} of {tried} lines are corrected, and run to their end");
    crate::assert_none(faults);
    assert!(saved * 8 >= tried, "a guard that corrects nothing is never wrong");
}
