use anyhow::Result;
use smem_base::error::fail;
use smem_base::text::{count, shell_word};
use smem_ledger::team::{Choices, forge, proposal};
use smem_ledger::{Ledger, PROPOSALS};

use super::sync::Sides;
use crate::cli::context::Context;
use crate::cli::ui::Ui;

/// Put your unpublished decisions on a branch for review
///
/// It prints a description for the pull request. With no decisions to move, your next ones go to the
/// proposal. With no name, it lists the open proposals.
#[derive(clap::Args)]
#[command(after_help = "Example: git smem propose lint-rules --push")]
pub struct Args {
    /// The branch is smem/proposal/NAME
    name: Option<String>,
    /// Bring it up to date with the catalog, and push it
    #[arg(long, requires = "name")]
    push: bool,
    /// Push it, and open the pull request with gh, or with glab on GitLab
    #[arg(long, visible_alias = "gh", requires = "name")]
    open: bool,
    /// Send your next decisions to the catalog again
    #[arg(long, conflicts_with = "name")]
    leave: bool,
    /// Delete it, here and on the remote
    #[arg(long, requires = "name", conflicts_with_all = ["push", "open"])]
    discard: bool,
    #[command(flatten)]
    sides: Sides,
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    let ledger = context.ledger()?;
    if args.leave {
        proposal::turn_to(&ledger, None)?;
    }
    let Some(name) = &args.name else { return list(ui, &ledger) };
    let word = shell_word(name);
    if args.discard {
        let tip = proposal::discard(&ledger, name)?;
        return ui.report(&serde_json::json!({ "name": name, "discarded": tip }), || {
            let way_back =
                tip.map(|tip| format!(" To bring it back: git branch {PROPOSALS}{word} {}", tip.short()));
            ui.line(format!("Discarded {name}.{}", way_back.unwrap_or_default()))
        });
    }
    let (choices, push) = (args.sides.choices()?, args.push || args.open);
    proposal::carry(&ledger, name, &choices)?;
    if push && proposal::find(&ledger, name)?.is_some() {
        self::push(ui, &ledger, name, &choices)?;
    }
    let Some(open) = proposal::find(&ledger, name)? else {
        if push {
            return Err(fail(
                format!("the proposal {name} has no decisions to push"),
                format!("run `git smem propose {word}`, decide, and then push"),
            ));
        }
        proposal::turn_to(&ledger, Some(name))?;
        let then = format!("your next decisions go to it; then run `git smem propose {word} --push`");
        return ui.report(&serde_json::json!({ "name": name, "decisions": [] }), || {
            ui.line(format!("Opened the proposal {name}: {then}."))
        });
    };
    report(ui, &ledger, &open, args.open)
}

pub fn push(ui: &Ui, ledger: &Ledger, name: &str, choices: &Choices) -> Result<()> {
    let left = proposal::push(ledger, name, choices)?;
    left.iter().for_each(|decision| ui.warn(format!("left behind: {decision}")));
    Ok(())
}

/// Prints a proposal's description and the next step. With `opens_request`, that step is taken.
pub fn report(ui: &Ui, ledger: &Ledger, open: &proposal::Proposal, opens_request: bool) -> Result<()> {
    let (name, word) = (&open.name, shell_word(&open.name));
    let (title, description) = crate::app::describe(ledger, open)?;
    let forge = forge::kind(ledger)?;
    let link = forge::compare_link(ledger, forge, &open.branch);
    let request =
        opens_request.then(|| forge::open_request(ledger, &open.branch, &title, &description)).transpose()?;
    let json = serde_json::json!({
        "name": name, "branch": open.branch, "tip": open.tip, "pushed": open.pushed, "decisions": open.decisions,
        "title": title, "description": description, "compare_url": link, "request_url": request,
    });
    ui.report(&json, || ui.line(format!("# {title}\n\n{description}")))?;
    ui.note(format!(
        "\n{} holds {}{}.",
        open.branch,
        count(open.decisions.len(), "decision"),
        if open.pushed { ", and is pushed" } else { "" }
    ));
    match (request, link) {
        (Some(request), _) => ui.alert(format!("Opened {request}")),
        (None, Some(link)) => {
            ui.alert(format!("Open the pull request at {link}"));
            if forge.is_none() {
                ui.hint("that link is a guess; name your forge with `git config smem.forge github`, gitlab, gitea, forgejo or bitbucket");
            }
        }
        (None, None) if open.pushed => {
            ui.hint(format!("a teammate can now run `git smem endorse {word}` and `git smem merge {word}`"))
        }
        (None, None) => {}
    }
    if ledger.remote.is_none() {
        ui.hint(format!("this repository has no remote, so `git smem merge {word}` adopts it"));
    } else if !open.pushed {
        ui.hint(format!("run `git smem propose {word} --push` to send it for review"));
    }
    Ok(())
}

fn list(ui: &Ui, ledger: &Ledger) -> Result<()> {
    let (open, current) = (proposal::list(ledger)?, ledger.state().proposal);
    ui.report(&serde_json::json!({ "proposals": open, "open_proposal": current }), || {
        let row = |open: &proposal::Proposal| {
            let signers: std::collections::BTreeSet<_> =
                open.decisions.iter().map(|entry| entry.signer.as_str()).collect();
            vec![
                open.name.clone(),
                open.decisions.len().to_string(),
                (if open.pushed { "yes" } else { "no" }).to_owned(),
                Vec::from_iter(signers).join(", "),
            ]
        };
        if open.is_empty() {
            ui.line("No proposal is open.")
        } else {
            ui.table(&["PROPOSAL", "DECISIONS", "PUSHED", "BY"], &open.iter().map(row).collect::<Vec<_>>())
        }
    })?;
    let otherwise = if ledger.readable()?.0.policy().review.require_proposals {
        "Policy sends your decisions to a proposal of your own."
    } else {
        "Your decisions go to the catalog."
    };
    ui.note(
        current.map_or(otherwise.to_owned(), |name| format!("Your decisions go to the proposal {name}.")),
    );
    Ok(())
}
