use anyhow::Result;
use git_smem::base::error::fail;
use git_smem::base::files::WorkTree;
use git_smem::catalog::{BRANCH, Draft, ReviewMode};
use git_smem::team::forge::{self, Forge};

use crate::cli::context::Context;
use crate::cli::deciding::{Deciding, describe};
use crate::cli::ui::Ui;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Host {
    Github,
    Gitea,
    Forgejo,
}

#[derive(clap::Args)]
pub struct Gate {
    /// Write the CI workflow that verifies proposals; by default for the forge that the remote's address suggests
    #[arg(long, value_name = "FORGE")]
    pub(super) ci: Option<Option<Host>>,
    /// Have CI install git-smem from this git URL instead of the published crate
    #[arg(long, value_name = "URL", requires = "ci")]
    source: Option<String>,
    /// Also commit the workflow to the catalog branch, where Gitea and Forgejo look for it
    #[arg(long, requires = "ci")]
    on_catalog: bool,
}

pub fn run(ui: &Ui, context: &Context, args: &Gate, deciding: &Deciding) -> Result<()> {
    let ledger = context.ledger()?;
    let root = ledger.report(ledger.verified()?.commit, None)?.pin;
    let forge = match args.ci.flatten() {
        Some(Host::Github) => Forge::Github,
        Some(Host::Gitea) => Forge::Gitea,
        Some(Host::Forgejo) => Forge::Forgejo,
        None => forge::locate(&ledger).and_then(|(_, forge)| forge).unwrap_or(Forge::Github),
    };
    let (name, text) = forge::ci_gate(forge, root, args.source.as_deref())?;
    let top = ledger.repo.workdir();
    let tree = WorkTree::new(top.ok_or_else(|| {
        fail("a bare repository has no place for a workflow", "run this in a working tree")
    })?);
    let old = tree.read(&name)?.map(|file| file.unix_text());
    if old.as_ref().is_some_and(|old| old.lines().next() != text.lines().next()) {
        return Err(fail(
            format!("{name} exists, and git smem did not write it"),
            "move it away, then run this again",
        ));
    }
    let changed = old.as_ref() != Some(&text);
    if changed && !deciding.dry_run {
        tree.write(&name, text.as_bytes())?;
    }
    if args.on_catalog {
        let decider = deciding.decider(&ledger)?;
        let stamp = deciding.signoff(&decider, ReviewMode::Command).stamp("");
        let decided = decider.decide(|catalog| {
            Draft::files(catalog, "add the CI gate", vec![(name.clone(), Some(text.clone().into()))], &stamp)
        })?;
        decided.iter().try_for_each(|decided| ui.line(describe(ui, decided)))?;
    }
    let verb = if !changed {
        "Kept"
    } else if deciding.dry_run {
        "Would write"
    } else {
        "Wrote"
    };
    ui.report(&serde_json::json!({ "path": name, "root": root, "changed": changed }), || {
        ui.line(format!("{verb} {name}, pinned to the root {root}."))
    })?;
    ui.hint(format!("commit it to the default branch, then protect {BRANCH}: require this check, allow only merge commits, block force pushes"));
    if forge != Forge::Github && !args.on_catalog {
        ui.hint("this forge takes a pull request's workflow from its target branch, so an admin must also run this with --on-catalog");
    }
    Ok(())
}
