//! Guards on made-up calls, in a made-up repository at `/w` that is on `main`.

mod commands;
mod conditions;
mod files;
mod matching;
mod properties;
mod rewrites;

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use smem_base::files::fits_glob;
use smem_shell::{Checkout, Disk, Entry};

use super::*;

const FILES: [&str; 8] = [
    "/w/.env",
    "/w/README.md",
    "/w/gen/a.rs",
    "/w/src/a.c",
    "/w/web/app.ts",
    "/w/web/ui/b.ts",
    "/w/tools/run.sh",
    "/other/gen/a.rs",
];

struct Made {
    rules: Vec<Rc<Rule>>,
    folder: &'static str,
    shell: &'static str,
    facts: RefCell<Vec<Fact>>,
}

impl Disk for Made {
    fn entry(&self, path: &Path) -> Option<Entry> {
        let found = FILES.iter().map(Path::new).find(|file| file.starts_with(path));
        Some(found.map_or(Entry::Missing, |file| if file == path { Entry::File } else { Entry::Folder }))
    }

    fn matches(&self, folder: &Path, glob: &str) -> Option<Vec<PathBuf>> {
        let glob = smem_shell::resolved(folder, glob);
        Some(
            FILES.iter().filter(|file| fits_glob(&glob.to_string_lossy(), file)).map(PathBuf::from).collect(),
        )
    }

    fn checkout(&self, path: &Path) -> Option<Checkout> {
        let top = ["/w", "/other"].map(PathBuf::from).into_iter().find(|top| path.starts_with(top))?;
        Some(Checkout { git_dir: top.join(".git"), top })
    }

    fn branch(&self, _: &Checkout) -> Option<String> {
        Some("main".to_owned())
    }

    fn has_ref(&self, _: &Checkout, name: &str) -> Option<bool> {
        Some(["refs/heads/main", "refs/heads/old"].contains(&name))
    }

    fn setting(&self, _: &Checkout, key: &str) -> Option<String> {
        let all = [("alias.pf", "push --force"), ("alias.ship", "!git add . && git push")];
        all.iter().find(|(own, _)| *own == key).map(|(_, value)| (*value).to_owned())
    }
}

impl World for Made {
    fn session_checkout(&self) -> Option<Checkout> {
        self.checkout(Path::new("/w"))
    }

    fn rules(&self, checkout: &Checkout, cue: &Cue) -> Vec<Rc<Rule>> {
        let near = self.rules.iter().filter(|rule| rule.keys().iter().any(|key| cue.fits(key)));
        near.filter(|_| checkout.top == Path::new("/w")).cloned().collect()
    }

    fn text(&self, path: &Path) -> Option<String> {
        let all = [("/w/web/app.ts", "// Licence\nconsole.info(1)\n  name: a\n"), ("/w/src/a.c", "fix: a\n")];
        all.iter().find(|(file, _)| Path::new(file) == path).map(|(_, text)| (*text).to_owned())
    }

    fn facts(&self, _: &Rule, _: &Checkout) -> Vec<Fact> {
        self.facts.borrow().clone()
    }
}

impl Made {
    fn with(guards: &[&Guard]) -> Self {
        let rule = |guard: &&Guard| Rc::new(Rule { guard: (*guard).clone(), ..Rule::default() });
        Self {
            rules: guards.iter().map(rule).collect(),
            folder: "/w",
            shell: "zsh",
            facts: RefCell::default(),
        }
    }

    fn decide(&self, tool: &Tool, outcome: Option<&Outcome>) -> Ruling {
        let machine = Machine { system: System::Macos, shell: self.shell.to_owned() };
        let mut ruling =
            decide(Call { tool, folder: Path::new(self.folder), machine: &machine, outcome }, self);
        let failed = outcome.and_then(|outcome| outcome.failed);
        for (_, what) in ruling.facts.drain(..).filter(|_| !matches!(ruling.verdict, Verdict::Stop(_))) {
            let at = self.facts.borrow().len() as _;
            self.facts.borrow_mut().push(Fact { at, what, failed });
        }
        ruling
    }

    /// `pass`, `stop`, `unknown`, or the corrected line.
    fn says(&self, tool: &Tool) -> String {
        let ruling = self.decide(tool, None);
        match ruling.verdict {
            Verdict::Pass if ruling.unsure.is_empty() => "pass".to_owned(),
            Verdict::Pass => "unknown".to_owned(),
            Verdict::Stop(_) => "stop".to_owned(),
            Verdict::Rewrite(line) => line,
        }
    }

    #[track_caller]
    fn check(&self, expected: &str, lines: &[&str]) {
        let wrong: Vec<_> = lines
            .iter()
            .map(|line| (line, self.says(&shell(line))))
            .filter(|(_, said)| said != expected)
            .collect();
        assert!(wrong.is_empty(), "not `{expected}`: {wrong:#?}");
    }
}

fn list(words: &[&str]) -> Vec<String> {
    words.iter().filter(|word| !word.is_empty()).map(|word| (*word).to_owned()).collect()
}

fn guard(rule: Written) -> Guard {
    rule.guard().unwrap().unwrap()
}

fn written(never: &str, instead: &str) -> Guard {
    guard(Written { never: list(&[never]), instead: list(&[instead]), ..Written::default() })
}

fn never(command: &str) -> Made {
    Made::with(&[&written(command, "")])
}

fn shell(line: &str) -> Tool {
    Tool::Shell { command: line.to_owned() }
}

fn edit(path: &str) -> Tool {
    Tool::Edit { files: vec![FileEdit::of(path)] }
}

fn corrected(guard: &Guard, line: &str) -> Option<String> {
    let Verdict::Rewrite(line) = Made::with(&[guard]).decide(&shell(line), None).verdict else { return None };
    Some(line)
}

fn zsh() -> Guard {
    let shape = |kind| Shape { unquoted: Some(kind), edits: vec![Edit::Quote], ..Shape::default() };
    let calls = [Expansion::NoMatch, Expansion::Equals].map(shape).into();
    Guard { action: Act::Rewrite, calls, shells: list(&["zsh"]), ..Guard::default() }
}
