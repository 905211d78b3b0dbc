//! Command lines from a seed. In a template, `%` and a letter stand for a pick from another table.
//!
//! No line leaves the sandbox's home or writes outside it. Git never runs on both sides of a pipe, where it would race.

use smem_base::text::shell_word;

/// `%w`
#[rustfmt::skip]
const WORDS: &[&str] = &[
    "a", "-n", "--key=value", "é", "2", "a#b", "'a  b'", "\"a 'b'\"", r"a\ b", r"a\ ", "''", "\"\"", r#"a'b'"c"\d"#,
    r#""a\"\$\\\b""#, r"'a\'", r"$'a\tb\''", "'$v;&|'", "\"a\nb\"", "a\\\nb", r"\#", "\"a$\"",
    "$v", "\"$v\"", "${v}x", "x$w", "\"$v/$w\"", "$w", "\"${w}\"", "\"$PWD\"", "$HOME/a", "~", "~/a", "'~'", "a=~/b", "a~",
    "$(echo a b)", "\"$(echo a  b)\"", "`echo a`", "x$(echo \"$v\")y", "\"$(pwd)\"", "\"$(echo \"$(echo 'a )')\")\"",
    "\"$(cat <<'E'\nit's $v\nE\n)\"", "\"$(cat <<E\n$v \\$w\nE\n)\"", "\"$(cat <<-E\n\ta\n\tE\n)\"",
    "{a,b}", "x{a,b{c,d}}y", "a{,.bak}", "'{a,b}'", "{\"a b\",$w}x", "x{a}", "${v}{1,2}",
    "*.c", "src/*.c", "?.c", "[ab].c", "[!a].c", "'*'.c", r"\*.c", "*.{c,md}", "~/one/*/*.c", "**/*.c", "*/",
    "%u",
];

/// `%u`: words that are rare, or that only running the line can tell.
#[rustfmt::skip]
const ODD_WORDS: &[&str] = &[
    "$(emit %t)", "\"$(emit %t)\"", "${v:-a}", "${#v}", "$((1 + 2))", "{1..3}", r"$'\x41'", "$\"a\"", "*.none", "\"$v:h\"",
    "\"$v[1]\"", "$v{a,b}", "x$(echo a >/dev/null)", r"`echo \$v`", "{a,}", "$OLDPWD", "$1", "\"$@\"",
];

/// `%d`
#[rustfmt::skip]
const FOLDERS: &[&str] = &[
    "src", "web", "./web/", "web/ui", "src/..", "../web", "../two", "~/one", "~/two", "~/one/web", "\"$HOME\"/two/src",
    "~/one/'a b'", "~/one/link", "~/one/s*c", "gone",
];

/// `%b`
const BRANCHES: &[&str] = &["main", "old", "old", "new", "gone"];

/// `%c`: the program `%x`, with what may stand around it.
#[rustfmt::skip]
const COMMANDS: &[&str] = &[
    "%x", "%x", "%x", "%x", "%x", "%x", "%x", "%x", "%r %x", "%r %x", "%r %x", "%r %x", "%r %r %x",
    "v=own %x", "A=1 B='a b' %r %x", "command %x", "time %x", "fail %t",
    "%x > ~/out", "%x >>~/out 2>&1", "%x 2>/dev/null", "%x &>/dev/null", "%x </dev/null", ">~/out %x", "A=1 2>&1 %x",
    "%x <<< %w", "%x > ~/out last", "%x>~/out",
];

/// `%r`
#[rustfmt::skip]
const WRAPPERS: &[&str] = &[
    "env", "env A=1", "env -u v A=1", "env --unset=v --", "env -C ~/two", "env --chdir=src", "env -i HOME=\"$HOME\" PATH=\"$HOME/../bin\"",
    "env - HOME=\"$HOME\" PATH=\"$HOME/../bin\"", "nice", "nice -n 5", "nice -5", "timeout 60", "timeout -k 5 -s TERM 1m", "nohup",
];

/// `%g`
#[rustfmt::skip]
const GIT: &[&str] = &[
    "git status %t", "git commit -m %t", "git -C %d status %t", "git -C ~/one -C web -c a.b=c log %t", "%r git status %t",
    "git checkout -q %b", "git switch -q %b", "git checkout -q -b %b", "git switch -qc %b", "git checkout -qB %b",
    "git -C %d switch -q %b", "git checkout -q --detach", "git checkout -q old -- a.c", "git branch -m %b", "git branch %b",
    "git switch -q %b && git commit -m %t", "git checkout -qb new; git commit -m %t", "git switch -q -",
    "git push origin \"$(git branch --show-current)\" %t", "cd \"$(git rev-parse --show-toplevel)\"",
    "(cd ~/one/link && git -C ../../../two status %t)",
];

/// `%s`: what changes the shell.
#[rustfmt::skip]
const SETTINGS: &[&str] = &[
    "cd %d", "cd %d", "cd %d", "cd -- %d", "cd - >/dev/null", "pushd %d >/dev/null", "popd >/dev/null", "builtin cd %d",
    "command cd %d", "A=1 cd %d", "mkdir -p ~/one/made && cd ~/one/made", "v=%w", "w=%w", "v='*.c'", "w=", "export v=%w",
    "v+=x", "v=~/a:~/b", "unset w", "set -e", "set -o pipefail", "true", "false", "%o",
];

/// `%o`: the rare ones.
#[rustfmt::skip]
const ODD_SETTINGS: &[&str] = &[
    "IFS= read -r v <<< line", "v=1; ((v++))", ": ${w:=set}", "printf -v v a", "IFS=/", "exit", "exit 1", "exec %x",
    "cd -P ~/one/link", "pushd >/dev/null", "v=(a b)", "cd",
];

/// `%l`
#[rustfmt::skip]
const LISTS: &[&str] = &[
    "%l; %l", "%l; %l", "%s; %l", "%l\n%l", "%l && %l", "%l && %l", "%s && %l", "%l || %l", "%l &&\n  %l", "%g; %l",
    "( %l )", "(%c)", "(%s; %l); %l", "{ %l; }", "{ %l; } >~/out", "%c | %c", "{ %l; } | %c", "%c | { %l; }", "! %c",
    "{ %c & wait; }", "if %l; then %l; fi", "if %c; then %l; elif %c; then %l; else %l; fi", "[ -d src ] && %l",
    "[[ -f a.c ]] || %l", "case $v in a*) %l;; *) %l;; esac",
    "for v in a 'b c'; do %l; done", "for d in ~/one ~/two; do (cd $d && %l); done", "for w in %w; do %c; done",
    "for v in a b; do %l; %c && break; %l; done", "for v in a b; do for w in c d; do %l; %c && break 2; done; %s; done",
    "echo a | while read -r v; do %l; done", "while %c; do %l; break; done",
    "{ %c <<'E'\nshow never $(show never)\nE\n}", "{ %c <<E && %c\n$(%c)\nE\n}", "{ %c # ; show 'never\n}",
    "w=$(%c)", "show %t \"$( %l )\"", "cat <(%c; true)",
    "bash -c %q", "bash -ec %q", "%r bash -o pipefail -c %q", "v=own bash -c %q", "bash -c 'show %t \"$1\" $2' name %w %w",
    "{ bash <<'END'\n%c\nEND\n}", "eval %q", "(exec %x)", "p=show; $p %t %w",
    "echo a b | xargs %x", "emit %t | xargs -n 1 %x", "echo a | xargs -I{} %x x{}",
    "find src -name '*.c' -exec %x {} \\;", "find src web -name '*.c' -exec %x {} +", "find src -name a.c -execdir %x {} ';'",
    "%f() { %l; }; %f", "%f() { show %t \"$@\" $2; }; %f %w %w", "%f() { local v=in; shift; show %t $1 $v; }; %f a b",
    "%f() { echo a; echo b; }; show %t $(%f)", "%f() { for w in a; do %s; %c && return; done; %s; }; %f",
];

/// `%x`, unless a test is about other programs.
pub const SHOWS: &[&str] = &["show %t", "show %t %w", "show %t %w", "show %t %w %w", "'sh'ow %t \\\n  %w"];

const MAX_DEPTH: u32 = 2;

struct Generator<'a> {
    random: fastrand::Rng,
    programs: &'a [&'a str],
    /// Each command has a word of its own (`%t`), so that one step cannot stand for another's run.
    tags: usize,
}

pub fn line(seed: u64, programs: &[&str]) -> String {
    let mut generator = Generator { random: fastrand::Rng::with_seed(seed), programs, tags: 0 };
    let template = generator.pick(&["%l", "%l; %c", "%l; %l", "%l; git status %t $v"]);
    format!("v='a b' w=x; {}", generator.fill(template, MAX_DEPTH))
}

impl Generator<'_> {
    fn pick<'t>(&mut self, table: &[&'t str]) -> &'t str {
        table[self.random.u32(..table.len() as u32) as usize]
    }

    fn fill(&mut self, template: &str, depth: u32) -> String {
        let function = format!("f{}", self.random.u32(..1000));
        let mut parts = template.split('%');
        let mut text = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let (symbol, rest) = part.split_at(1);
            text += &match symbol {
                "f" => function.clone(),
                _ => self.symbol(symbol, depth),
            };
            text += rest;
        }
        text
    }

    fn symbol(&mut self, symbol: &str, depth: u32) -> String {
        let table = match symbol {
            "t" => {
                self.tags += 1;
                return format!("t{}", self.tags);
            }
            "q" => return shell_word(&self.symbol("l", depth)).into_owned(),
            "l" if depth == 0 || self.random.u32(..4) == 0 => &["%c", "%c", "%c", "%s", "%g"],
            "l" => {
                let template = self.pick(LISTS);
                return self.fill(template, depth - 1);
            }
            "x" => self.programs,
            "w" => WORDS,
            "u" => ODD_WORDS,
            "d" => FOLDERS,
            "b" => BRANCHES,
            "c" => COMMANDS,
            "r" => WRAPPERS,
            "g" => GIT,
            "s" => SETTINGS,
            "o" => ODD_SETTINGS,
            _ => panic!("no table for %{symbol}"),
        };
        let template = self.pick(table);
        self.fill(template, depth)
    }
}
