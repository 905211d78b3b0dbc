use anyhow::Result;
use clap_complete::Shell;

use crate::cli::ui::Ui;

/// git's own completion calls this for `git smem`. zsh finds that of `git-smem` by itself.
const BASH_FOR_GIT: &str = r#"
_git_smem() {
    local skipped=${__git_cmd_idx:-1} own
    own=$(complete -p git-smem) && own=${own##*-F } || return
    local COMP_WORDS=(git-smem "${COMP_WORDS[@]:skipped+1}") COMP_CWORD=$((COMP_CWORD - skipped))
    "${own%% *}" git-smem "${COMP_WORDS[COMP_CWORD]}" "${COMP_WORDS[COMP_CWORD-1]}"
}
"#;

/// fish does the same by itself, but for 3.6.0, which looks for `git git-smem`.
const FISH_FOR_GIT: &str =
    "complete -c git -f -n '__fish_git_using_command smem' -a '(__fish_git_complete_custom_command smem)'\n";

/// Print a shell's completions, for `git smem` and `git-smem`
#[derive(clap::Args)]
#[command(
    after_help = "Examples: git smem completions bash > ~/.local/share/bash-completion/completions/git-smem
          git smem completions zsh > ~/.zfunc/_git-smem
          git smem completions fish > ~/.config/fish/completions/git-smem.fish
          (with fish 3.6.0, save it in conf.d instead)"
)]
pub struct Args {
    shell: Shell,
}

pub fn run(ui: &Ui, args: Args, mut definition: clap::Command) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut definition, "git-smem", &mut script);
    let mut script = String::from_utf8(script)?;
    if args.shell == Shell::Bash {
        // clap_complete spells the hyphen of our name in two ways, and so finds no subcommand's flags.
        script = script.replace("git__subcmd__smem", "git__smem") + BASH_FOR_GIT;
    } else if args.shell == Shell::Fish {
        script += FISH_FOR_GIT;
    }
    ui.report(&serde_json::json!({ "script": script }), || ui.line(&script))
}
