//! How a failure is named after its command. Candidates' keys hold these names, so they do not follow the data on
//! programs, which grows.

use super::arguments::{Arguments, Runs};
use super::word::Word;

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
    let arguments = Arguments::read(&Vec::from_iter(words.iter().map(|word| word.text.as_str())));
    let launches = arguments.is_launcher() || arguments.program == "timeout";
    match &arguments.runs[..] {
        [Runs::Module(command)] if words[0].text == arguments.program => Some(command.start),
        [Runs::Words(command)] if launches && !command.is_empty() => Some(command.start),
        _ => None,
    }
}
