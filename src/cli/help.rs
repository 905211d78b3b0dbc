//! The top-level help, with the commands in groups.

use std::fmt::Write as _;

const GROUPS: &[(&str, &[&str])] = &[
    ("Start", &["demo", "init", "status", "install", "uninstall", "doctor", "man", "completions", "hook"]),
    ("Find", &["capture", "detect"]),
    (
        "Decide",
        &["review", "promote", "reject", "discuss", "add", "edit", "bump", "retire", "suggest", "policy"],
    ),
    ("Audit", &["list", "show", "diff", "log", "verify"]),
    ("Team", &["sync", "propose", "endorse", "merge", "signer", "repair"]),
    ("Deliver", &["render", "patterns", "measure"]),
    ("Plan", &["plan", "state", "hub"]),
    ("Remember", &["checkpoint", "recall", "brief", "consolidate", "session", "graph", "import", "mcp"]),
];

pub fn grouped(command: clap::Command) -> clap::Command {
    let heading = *command.get_styles().get_header();
    let mut listing = String::new();
    for (group, names) in GROUPS {
        writeln!(listing, "{heading}{group}:{heading:#}").expect("a string takes any text");
        for subcommand in names.iter().filter_map(|name| command.find_subcommand(name)) {
            let about = subcommand.get_about().map(ToString::to_string).unwrap_or_default();
            writeln!(listing, "  {:13}{about}", subcommand.get_name()).expect("a string takes any text");
        }
    }
    let footer = "Example: git smem detect -h";
    command.help_template(format!("{{about}}\n\n{{usage-heading}} {{usage}}\n\n{listing}\n{heading}Options:{heading:#}\n{{options}}\n\n{footer}"))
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
            assert!(super::GROUPS.iter().any(|(_, names)| names.contains(&command.get_name())), "{command}");
            assert!(
                command.get_after_help().is_some_and(|text| text.to_string().contains("git smem ")),
                "{command}"
            );
        }
    }
}
