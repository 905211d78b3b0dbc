//! Shell lines as the programs that they run. Parsing is by brush; nothing is ever executed.

use brush_parser::ast::{self, CommandPrefixOrSuffixItem as Item, CompoundCommand};

use crate::base::text::file_name;
use crate::capture::excerpt::{is_shell, is_viewer};

/// The parser backtracks at every level, so deeper lines are only split into words.
const MAX_NESTING: usize = 6;

/// Words that start another program in a project's own environment.
#[rustfmt::skip]
const LAUNCHERS: &[&[&str]] = &[
    &["npx"], &["bunx"], &["uvx"], &["pnpm", "exec"], &["pnpm", "dlx"], &["npm", "exec"], &["yarn", "exec"], &["corepack"],
    &["uv", "run"], &["poetry", "run"], &["pipenv", "run"], &["pdm", "run"], &["hatch", "run"], &["python", "-m"], &["python3", "-m"],
    &["bundle", "exec"], &["mise", "exec"], &["mise", "x"], &["direnv", "exec", "."], &["nix", "develop", "-c"], &["xcrun"], &["sudo"],
];
/// Flags that come before a subcommand and take a value.
const VALUED_FLAGS: &[&str] =
    &["-C", "-c", "-F", "-f", "-w", "--filter", "--prefix", "--dir", "--cwd", "--workspace", "--project"];
/// Subcommands that need a second word to say what is done.
const GROUPS: &[&str] =
    &["run", "mod", "compose", "pip", "workspace", "tool", "pr", "issue", "repo", "release"];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Word {
    /// As typed.
    pub raw: String,
    /// Without quotes.
    pub text: String,
}

/// One program with its arguments.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Invocation {
    /// Variables set for it, on it or earlier in the line.
    pub env: Vec<(String, String)>,
    /// Such as `uv run`; empty if there is none.
    pub launcher: String,
    /// The program, then its arguments. Never empty.
    pub words: Vec<Word>,
    /// Where an earlier `cd` in the line went.
    pub dir: Option<String>,
    /// The program that feeds it through a pipe.
    pub fed_by: Option<String>,
    /// It takes a here-document, or its output goes to a file.
    pub writes: bool,
    /// It is followed by `||`, or its errors are thrown away, so a failure would leave no trace.
    pub guarded: bool,
}

impl Invocation {
    pub fn program(&self) -> &str {
        file_name(&self.words[0].text)
    }

    /// A project's script is known by its path, a system program by its name.
    fn name(&self) -> &str {
        let typed = self.words[0].text.as_str();
        if typed.starts_with(['/', '~', '$']) { self.program() } else { typed }
    }

    pub fn arguments(&self) -> impl Iterator<Item = &str> {
        self.words[1..].iter().map(|word| word.text.as_str())
    }

    fn subcommands(&self) -> Vec<&str> {
        let is_name = |word: &&str| {
            word.starts_with(|c: char| c.is_ascii_lowercase())
                && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_:".contains(c))
        };
        let mut arguments = self.arguments().peekable();
        while let Some(flag) = arguments.next_if(|word| word.starts_with('-')) {
            if VALUED_FLAGS.contains(&flag) {
                arguments.next();
            }
        }
        let first = arguments.next().filter(is_name);
        let second = first
            .filter(|first| GROUPS.contains(first))
            .and_then(|_| arguments.find(|word| !word.starts_with('-')))
            .filter(is_name);
        first.into_iter().chain(second).collect()
    }

    /// What it sets out to do, as `go test` or `npm run lint`.
    pub fn goal(&self) -> String {
        let program = self.name();
        if is_viewer(program, "") {
            return program.to_owned();
        }
        let is_interpreter = is_shell(program)
            || ["python", "node", "ruby", "tsx"].iter().any(|name| program.starts_with(name));
        let script =
            self.arguments().next().filter(|script| is_interpreter && !script.starts_with(['-', '/']));
        [program]
            .into_iter()
            .chain(script.map_or_else(|| self.subcommands(), |script| vec![script]))
            .collect::<Vec<_>>()
            .join(" ")
    }

    /// Whether it only shows files or history.
    pub fn is_viewer(&self) -> bool {
        is_viewer(self.name(), self.subcommands().first().unwrap_or(&""))
    }

    /// Whether it changes files by hand, as an edit tool would.
    pub fn is_hand_edit(&self) -> bool {
        let in_place = self
            .arguments()
            .any(|word| word.starts_with("-i") || word.starts_with("-pi") || word.starts_with("-0pi"));
        match self.program() {
            "sed" | "perl" => in_place,
            "apply_patch" => true,
            program => {
                self.writes
                    && (["cat", "echo", "printf", "tee"].contains(&program) || program.starts_with("python"))
            }
        }
    }

    /// The line as typed, without redirections.
    pub fn typed(&self) -> String {
        let words = self.words.iter().map(|word| word.raw.as_str());
        Some(self.launcher.as_str())
            .filter(|launcher| !launcher.is_empty())
            .into_iter()
            .chain(words)
            .collect::<Vec<_>>()
            .join(" ")
    }
}

/// The programs of a shell line, in order.
pub(super) fn parse(line: &str) -> Vec<Invocation> {
    let mut walk = Walk::default();
    walk.line(line, 0);
    walk.found
}

#[derive(Default)]
struct Walk {
    found: Vec<Invocation>,
    exported: Vec<(String, String)>,
    dir: Option<String>,
}

fn too_deep(line: &str) -> bool {
    let mut depth = 0usize;
    let brackets = line.bytes().any(|byte| {
        depth = if b"({".contains(&byte) {
            depth + 1
        } else {
            depth.saturating_sub(usize::from(b")}".contains(&byte)))
        };
        depth > MAX_NESTING
    });
    brackets
        || line.split_whitespace().filter(|word| ["if", "do", "case"].contains(word)).count()
            > 2 * MAX_NESTING
}

/// Whether a redirection follows a number too large for a stream, on which the parser would panic.
fn has_huge_stream(line: &str) -> bool {
    let joined = line.replace("\\\n", "");
    joined
        .match_indices(['<', '>'])
        .any(|(at, _)| joined[..at].bytes().rev().take_while(u8::is_ascii_digit).count() > 9)
}

impl Walk {
    fn line(&mut self, line: &str, level: usize) {
        let options = brush_parser::ParserOptions::default();
        let parse = || brush_parser::Parser::new(line.as_bytes(), &options).parse_program().ok();
        match (!too_deep(line) && !has_huge_stream(line)).then(parse).flatten() {
            Some(program) => program.complete_commands.iter().for_each(|list| self.list(list, level)),
            // PowerShell, zsh's own syntax, or a line that was cut short.
            None => {
                for part in line.lines().next().unwrap_or_default().split(['|', ';', '&']) {
                    let words =
                        part.split_whitespace().filter(|word| !word.contains(['<', '>']) && *word != "1");
                    self.add(words.map(word).collect(), None, false, usize::MAX);
                }
            }
        }
    }

    fn list(&mut self, list: &ast::CompoundList, level: usize) {
        let mut start = self.found.len();
        for (operator, pipeline) in list.0.iter().flat_map(|item| item.0.iter()) {
            if matches!(operator, ast::PipelineOperator::Or) {
                self.found[start..].iter_mut().for_each(|run| run.guarded = true);
            }
            start = self.found.len();
            let mut fed_by = None;
            for command in &pipeline.seq {
                match command {
                    ast::Command::Simple(simple) => self.simple(simple, fed_by, level),
                    ast::Command::Compound(compound, _) => self.compound(compound, level),
                    _ => {}
                }
                fed_by = self.found.last().map(Invocation::goal);
            }
        }
    }

    fn compound(&mut self, compound: &CompoundCommand, level: usize) {
        let lists = match compound {
            CompoundCommand::BraceGroup(group) => vec![&group.list],
            CompoundCommand::Subshell(subshell) => vec![&subshell.list],
            CompoundCommand::ForClause(clause) => vec![&clause.body.list],
            CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
                vec![&clause.0, &clause.1.list]
            }
            CompoundCommand::IfClause(clause) => [&clause.condition, &clause.then]
                .into_iter()
                .chain(clause.elses.iter().flatten().map(|other| &other.body))
                .collect(),
            _ => Vec::new(),
        };
        lists.into_iter().for_each(|list| self.list(list, level));
    }

    fn simple(&mut self, simple: &ast::SimpleCommand, fed_by: Option<String>, level: usize) {
        let (mut words, mut writes, mut silenced) = (Vec::new(), false, false);
        let mut take = |item: &Item, words: &mut Vec<Word>| match item {
            Item::Word(typed) | Item::AssignmentWord(_, typed) => words.push(word(&typed.value)),
            Item::IoRedirect(ast::IoRedirect::HereDocument(..)) => writes = true,
            Item::IoRedirect(ast::IoRedirect::OutputAndError(target, _)) => {
                *(if target.value == "/dev/null" { &mut silenced } else { &mut writes }) = true
            }
            Item::IoRedirect(ast::IoRedirect::File(
                stream,
                kind,
                ast::IoFileRedirectTarget::Filename(target),
            )) => {
                silenced |= *stream == Some(2) && target.value == "/dev/null";
                writes |= !matches!(kind, ast::IoFileRedirectKind::Read) && target.value != "/dev/null";
            }
            _ => {}
        };
        simple.prefix.iter().flat_map(|prefix| &prefix.0).for_each(|item| take(item, &mut words));
        words.extend(simple.word_or_name.iter().map(|name| word(&name.value)));
        simple.suffix.iter().flat_map(|suffix| &suffix.0).for_each(|item| take(item, &mut words));
        let start = self.found.len();
        self.add(words, fed_by, writes, level);
        self.found[start..].iter_mut().for_each(|run| run.guarded |= silenced);
    }

    fn add(&mut self, words: Vec<Word>, fed_by: Option<String>, writes: bool, level: usize) {
        let mut env = self.exported.clone();
        let mut rest = words.as_slice();
        while let Some((first, others)) = rest.split_first() {
            rest = match (assignment(&first.text), first.text.as_str()) {
                (Some(variable), _) => {
                    env.push(variable);
                    others
                }
                (None, "env" | "export" | "time" | "nohup" | "exec")
                    if others.first().is_some_and(|next| !next.text.starts_with('-')) =>
                {
                    others
                }
                (None, "timeout") if others.len() > 1 && !others[0].text.starts_with('-') => {
                    // `timeout` itself is often what is missing, so it stays a launcher.
                    return self.push(
                        env,
                        format!("timeout {}", others[0].text),
                        &others[1..],
                        fed_by,
                        writes,
                    );
                }
                _ => break,
            };
        }
        match rest {
            [] => self.exported = env,
            [cd, target, ..] if cd.text == "cd" || cd.text == "pushd" => self.dir = Some(target.text.clone()),
            [shell, flag, inner, ..]
                if level < 2
                    && is_shell(file_name(&shell.text))
                    && flag.text.starts_with('-')
                    && flag.text.ends_with('c') =>
            {
                self.line(&inner.text, level + 1);
            }
            _ => {
                let opens = |launcher: &&&[&str]| {
                    rest.len() > launcher.len() && launcher.iter().zip(rest).all(|(a, b)| *a == b.text)
                };
                let mut length = LAUNCHERS.iter().find(opens).map_or(0, |launcher| launcher.len());
                if length > 0 {
                    let flags = rest[length..].iter().take_while(|word| word.text.starts_with('-')).count();
                    length = (length + flags).min(rest.len() - 1);
                }
                let launcher =
                    rest[..length].iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" ");
                self.push(env, launcher, &rest[length..], fed_by, writes);
            }
        }
    }

    fn push(
        &mut self,
        env: Vec<(String, String)>,
        launcher: String,
        words: &[Word],
        fed_by: Option<String>,
        writes: bool,
    ) {
        self.found.push(Invocation {
            env,
            launcher,
            words: words.to_vec(),
            dir: self.dir.clone(),
            fed_by,
            writes,
            guarded: false,
        });
    }
}

fn word(raw: &str) -> Word {
    let text = if raw.contains(['\'', '"'])
        || raw.contains("\\") && !raw.contains(":\\") && !raw.starts_with(".\\")
    {
        brush_parser::unquote_str(raw)
    } else {
        raw.to_owned()
    };
    Word { raw: raw.to_owned(), text }
}

fn assignment(word: &str) -> Option<(String, String)> {
    let (name, value) = word.split_once('=')?;
    let is_name = name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    is_name.then(|| (name.to_owned(), value.to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn goals(line: &str) -> Vec<String> {
        parse(line).iter().map(Invocation::goal).collect()
    }

    #[test]
    fn quotes_and_here_documents_hide_no_commands_and_invent_none() {
        assert_eq!(goals("git commit -m 'a && b; c' | tail -1"), ["git commit", "tail"]);
        assert_eq!(
            goals("cat > f <<'EOF'\nrm -rf x\nEOF\nfor d in a b; do (cd $d && make lint); done"),
            ["cat", "make lint"]
        );
        assert_eq!(goals("bash -lc 'pnpm --filter web run test:unit -- a.ts'"), ["pnpm run test:unit"]);
    }

    #[test]
    fn setting_and_launching_are_kept_apart_from_the_goal() {
        let [pytest] = &parse("export A=1; cd api && env B='x y' uv run pytest -q 2>&1")[..] else {
            panic!()
        };
        assert_eq!(pytest.env, [("A".into(), "1".into()), ("B".into(), "x y".into())]);
        assert_eq!(
            (pytest.launcher.as_str(), pytest.goal().as_str(), pytest.dir.as_deref()),
            ("uv run", "pytest", Some("api"))
        );
    }

    #[test]
    fn lines_that_do_not_parse_still_name_their_programs() {
        assert_eq!(goals("make test 'unclosed | tail"), ["make test", "tail"]);
        assert_eq!(goals(&format!("make {}", "$(".repeat(400))), ["make"]);
    }
}
