//! The top-level help: the commands of daily use for `-h`, and all of them for `help`.

use std::fmt::Write as _;

type Groups = &'static [(&'static str, &'static [&'static str])];

const DAILY: Groups = &[
    ("Set up", &["init", "install", "doctor"]),
    ("Turn mistakes into rules", &["detect", "promote", "review", "add", "list", "show"]),
    ("Share the rules", &["sync", "render"]),
    ("Pick up work", &["recall", "plan"]),
];

const ALL: Groups = &[
    ("Start", &["demo", "init", "status", "install", "uninstall", "doctor", "man", "completions", "hook"]),
    ("Find", &["capture", "detect", "learn"]),
    (
        "Decide",
        &[
            "review", "promote", "reject", "discuss", "add", "edit", "bump", "retire", "offer", "suggest",
            "explain", "policy",
        ],
    ),
    ("Audit", &["list", "show", "diff", "log", "verify"]),
    ("Team", &["sync", "propose", "endorse", "merge", "signer", "repair"]),
    ("Deliver", &["render", "guard", "lookup", "measure"]),
    ("Plan", &["plan", "hub"]),
    (
        "Remember",
        &[
            "checkpoint",
            "recall",
            "why",
            "brief",
            "consolidate",
            "session",
            "graph",
            "import",
            "store",
            "mcp",
        ],
    ),
];

const FOOTER: &str = "`git smem COMMAND -h` explains one command, with an example.";
const DAILY_FOOTER: &str = "\
`git smem` alone says what to do next, and `git smem demo` shows it at work.
`git smem help` lists every command, and `git smem COMMAND -h` explains one.";

fn listing(command: &clap::Command, groups: Groups) -> String {
    let heading = *command.get_styles().get_header();
    let mut listing = String::new();
    for (group, names) in groups {
        writeln!(listing, "{heading}{group}:{heading:#}").expect("a string takes any text");
        for subcommand in names.iter().filter_map(|name| command.find_subcommand(name)) {
            let about = subcommand.get_about().map(ToString::to_string).unwrap_or_default();
            writeln!(listing, "  {:13}{about}", subcommand.get_name()).expect("a string takes any text");
        }
    }
    listing
}

/// Clap would wrap a listing in `before_help`, so the template is chosen before the arguments are parsed.
pub fn grouped(command: clap::Command, is_short: bool) -> clap::Command {
    let (groups, footer) = if is_short { (DAILY, DAILY_FOOTER) } else { (ALL, FOOTER) };
    let (heading, listing) = (*command.get_styles().get_header(), listing(&command, groups));
    command.help_template(format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{listing}\n{heading}Options:{heading:#}\n{{options}}\n\n{footer}"
    ))
}

/// Ends with help or a usage error. Git takes `--help` to mean a man page, so errors point to `-h`.
pub fn exit(error: &clap::Error) -> ! {
    if !error.use_stderr() {
        error.exit();
    }
    let text = error.render().to_string().replace("try '--help'", "try '-h'");
    super::ui::Ui::new(false, false).alert(text.trim_end());
    std::process::exit(error.exit_code())
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory as _;

    #[test]
    fn every_command_is_in_a_group_and_has_an_example() {
        let cli = crate::cli::Cli::command();
        cli.clone().debug_assert();
        for command in cli.get_subcommands() {
            assert!(super::ALL.iter().any(|(_, names)| names.contains(&command.get_name())), "{command}");
            assert!(
                command.get_after_help().is_some_and(|text| text.to_string().contains("git smem ")),
                "{command}"
            );
        }
        for name in super::DAILY.iter().chain(super::ALL).flat_map(|(_, names)| *names) {
            assert!(cli.find_subcommand(name).is_some(), "{name}");
        }
    }
}
