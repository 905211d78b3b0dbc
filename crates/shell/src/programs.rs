//! What is known about particular programs.

use super::word::Word;

/// Words that start another program in a project's own environment.
#[rustfmt::skip]
const LAUNCHERS: &[&[&str]] = &[
    &["npx"], &["bunx"], &["uvx"], &["pnpm", "exec"], &["pnpm", "dlx"], &["npm", "exec"], &["yarn", "exec"], &["corepack"],
    &["uv", "run"], &["poetry", "run"], &["pipenv", "run"], &["pdm", "run"], &["hatch", "run"], &["python", "-m"], &["python3", "-m"],
    &["bundle", "exec"], &["mise", "exec"], &["mise", "x"], &["direnv", "exec", "."], &["nix", "develop", "-c"], &["xcrun"], &["sudo"],
    &["fnm", "exec"], &["asdf", "exec"], &["rbenv", "exec"], &["volta", "run"], &["pixi", "run"], &["timeout"],
];
/// Flags of those launchers that take a value.
#[rustfmt::skip]
const LAUNCHER_FLAGS: &[&str] = &[
    "-k", "-p", "-s", "-u", "--directory", "--extra", "--from", "--group", "--package", "--project", "--python", "--signal", "--using", "--with",
];
/// Flags that come before a subcommand and take a value.
pub(super) const VALUED_FLAGS: &[&str] =
    &["-C", "-c", "-F", "-f", "-w", "--filter", "--prefix", "--dir", "--cwd", "--workspace", "--project"];
/// Subcommands that need a second word to say what is done.
pub(super) const GROUPS: &[&str] =
    &["run", "mod", "compose", "pip", "workspace", "tool", "pr", "issue", "repo", "release"];

/// Programs whose first argument is known to say what they do, and so names no host, file or person.
#[rustfmt::skip]
const WITH_SUBCOMMANDS: &[&str] = &[
    "apt", "apt-get", "aws", "az", "bazel", "biome", "brew", "bun", "bundle", "cargo", "composer", "deno", "docker", "dotnet", "flutter",
    "gcloud", "gem", "gh", "git", "glab", "go", "golangci-lint", "gradle", "gradlew", "helm", "just", "kubectl", "make", "mise", "mix", "mvn",
    "mvnw", "next", "nix", "npm", "nx", "pip", "pip3", "playwright", "pnpm", "podman", "poetry", "prisma", "rails", "rake", "ruff", "rustup",
    "swift", "task", "terraform", "turbo", "uv", "vite", "vitest", "wrangler", "yarn",
];
#[rustfmt::skip]
const VIEWERS: &[&str] = &[
    "ack", "ag", "awk", "basename", "bat", "cat", "cd", "column", "comm", "command", "cut", "date", "diff", "dirname", "du", "echo", "egrep", "fd",
    "file", "find", "grep", "head", "hexdump", "jq", "less", "ls", "nl", "od", "printf", "pwd", "readlink", "realpath", "rg", "sed",
    "sleep", "sort", "stat", "strings", "tail", "tee", "test", "tr", "tree", "true", "type", "ugrep", "uniq", "wc", "which", "xargs",
    "xxd", "yq", "[", "Get-Content", "Get-ChildItem", "Select-String", "Select-Object",
];

/// Whether a program, with its subcommand, only shows files or history. What it prints is then
/// somebody else's text, however much of it looks like an error.
pub(super) fn is_viewer(program: &str, subcommand: &str) -> bool {
    match program {
        "git" => [
            "blame",
            "branch",
            "cat-file",
            "diff",
            "grep",
            "log",
            "ls-files",
            "ls-tree",
            "rev-parse",
            "show",
            "status",
        ]
        .contains(&subcommand),
        "gh" => ["api", "issue", "pr", "run", "search"].contains(&subcommand),
        "docker" | "kubectl" => subcommand == "logs",
        "go" => subcommand == "doc",
        _ => VIEWERS.contains(&program),
    }
}

/// What a program calls itself in its messages, besides its name.
pub(super) fn other_names(program: &str) -> &'static [&'static str] {
    match program {
        "git" => &["fatal", "error", "ssh"],
        "gh" => &["GraphQL"],
        "grep" => &["ugrep"],
        "find" => &["bfs"],
        _ => &[],
    }
}

pub fn is_shell(name: &str) -> bool {
    ["(eval)", "zsh", "bash", "sh", "dash", "fish"].contains(&name)
}

pub fn has_subcommands(program: &str) -> bool {
    WITH_SUBCOMMANDS.contains(&program)
}

/// How many of the first words are one launcher with its own arguments. Some word is always left.
pub(super) fn launcher_length(words: &[Word]) -> Option<usize> {
    let opens =
        |launcher: &&&[&str]| launcher.iter().eq(words.iter().map(|word| &word.text).take(launcher.len()));
    let launcher = *LAUNCHERS.iter().find(opens)?;
    let mut length = launcher.len();
    while let Some(flag) = words.get(length).filter(|word| word.text.starts_with('-')) {
        length += 1 + usize::from(LAUNCHER_FLAGS.contains(&flag.text.as_str()));
    }
    match launcher {
        // The time that it allows.
        ["timeout"] => length += 1,
        // The tools that it provides.
        ["mise", _] => length = words.iter().position(|word| word.text == "--").map_or(length, |at| at + 1),
        _ => {}
    }
    (length < words.len()).then_some(length)
}

/// Whether a program's flag takes the next word as its value.
pub fn takes_value(program: &str, flag: &str) -> bool {
    match program {
        "git" => ["-C", "-c", "-o"].contains(&flag),
        "cargo" => [
            "-p",
            "-F",
            "-j",
            "--package",
            "--bin",
            "--test",
            "--example",
            "--features",
            "--target",
            "--manifest-path",
            "--profile",
        ]
        .contains(&flag),
        "gh" => ["-R", "--repo"].contains(&flag),
        _ => VALUED_FLAGS.contains(&flag),
    }
}

/// How many of the words after a program say what it is to do.
pub fn subcommand_count(words: &[String]) -> usize {
    let is_name = |at: usize| {
        words.get(at).is_some_and(|word| {
            word.starts_with(|c: char| c.is_ascii_lowercase()) && !word.contains(['/', '.'])
        })
    };
    match is_name(1) && !is_viewer(&words[0], "") {
        true => 1 + usize::from(is_name(2) && GROUPS.contains(&&*words[1])),
        false => 0,
    }
}

/// Whether these words are a launcher that only gives a program the project's environment.
pub fn is_launcher(words: &[String]) -> bool {
    let as_word = |text: &str| Word { raw: text.to_owned(), text: text.to_owned(), span: None };
    let line: Vec<_> = words.iter().map(|word| as_word(word)).chain([as_word("program")]).collect();
    // These fetch what they are given, or raise its rights.
    let is_risky =
        |word: &String| ["sudo", "dlx", "uvx", "--with", "--from", "--package", "-p"].contains(&&**word);
    !words.iter().any(is_risky) && launcher_length(&line) == Some(words.len())
}
