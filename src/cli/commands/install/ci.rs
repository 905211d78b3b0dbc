use anyhow::Result;
use smem_base::error::{fail, misuse};
use smem_base::files::WorkTree;
use smem_git::Repo;
use smem_ledger::team::ci_gate::{CiGate, Pin, Source};
use smem_ledger::team::forge::{self, Forge};
use smem_ledger::{BRANCH, Draft, ReviewMode};

use crate::cli::context::Context;
use crate::cli::deciding::{Deciding, describe};
use crate::cli::ui::Ui;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Host {
    Github,
    Gitlab,
    Gitea,
    Forgejo,
}

#[derive(clap::Args)]
pub struct Gate {
    /// Write the CI workflow that verifies proposals; by default for the forge that the remote's address suggests
    #[arg(long, value_name = "FORGE")]
    pub(super) ci: Option<Option<Host>>,
    /// Have CI install git-smem from this git URL instead of a registry
    #[arg(long, value_name = "URL", requires = "ci")]
    source: Option<String>,
    /// The tag, branch or full commit id whose commit is compiled; by default its default branch
    #[arg(long, value_name = "REV", requires = "source")]
    rev: Option<String>,
    /// Have CI download this release archive instead of compiling git-smem
    #[arg(long, value_name = "URL", requires_all = ["ci", "sha256"], conflicts_with = "source")]
    binary: Option<String>,
    /// The checksum that the archive must have
    #[arg(long, value_name = "SUM", requires = "binary")]
    sha256: Option<String>,
    /// Also commit the workflow to the catalog branch, where GitLab, Gitea and Forgejo look for it
    #[arg(long, requires = "ci")]
    on_catalog: bool,
    /// For a public repository on GitHub, which blocks the usual trigger; it implies --on-catalog
    #[arg(long, requires = "ci")]
    public: bool,
}

/// A tag is looked up too, since it can be moved. Where the repository cannot be asked, its name has to do.
fn pin<'a>(ui: &Ui, repo: &Repo, url: &str, rev: Option<&'a str>) -> Result<Pin<'a>> {
    if let Some(commit) = rev.and_then(|rev| rev.parse().ok()) {
        return Ok(Pin::Commit(commit));
    }
    let full_names = |rev| vec![format!("refs/tags/{rev}"), format!("refs/heads/{rev}")];
    match repo.commit_at(url, &rev.map_or(vec!["HEAD".to_owned()], full_names)) {
        Ok(Some(commit)) => Ok(Pin::Commit(commit)),
        Ok(None) => Err(fail(
            format!("{url} has no tag or branch {}", rev.unwrap_or("to compile")),
            "give --rev one that it has, or all the digits of a commit's id",
        )),
        Err(error) => {
            let tag = rev.unwrap_or(concat!("v", env!("CARGO_PKG_VERSION")));
            ui.warn(format!(
                "{error:#}; so the gate compiles the tag {tag}, and --rev names another tag or a commit"
            ));
            Ok(Pin::Tag(tag))
        }
    }
}

pub fn run(ui: &Ui, context: &Context, args: &Gate, deciding: &Deciding) -> Result<()> {
    let ledger = context.ledger()?;
    let root = ledger.report(ledger.verified()?.commit, None)?.pin;
    let forge = match args.ci.flatten() {
        Some(Host::Github) => Forge::Github,
        Some(Host::Gitlab) => Forge::Gitlab,
        Some(Host::Gitea) => Forge::Gitea,
        Some(Host::Forgejo) => Forge::Forgejo,
        None => forge::kind(&ledger)?.unwrap_or_else(|| {
            ui.warn("the remote's address names no known forge, so this workflow is for GitHub; for another, give --ci gitlab, gitea or forgejo");
            Forge::Github
        }),
    };
    if args.public && forge != Forge::Github {
        return Err(misuse("--public is for GitHub alone", "give --on-catalog instead"));
    }
    let source = match (&args.source, args.binary.as_ref().zip(args.sha256.as_ref())) {
        (_, Some((url, sha256))) => Source::Archive { url, sha256 },
        (Some(url), None) => Source::Git { url, pin: pin(ui, ledger.repo, url, args.rev.as_deref())? },
        (None, None) => Source::Crate,
    };
    let top = ledger.repo.workdir();
    let tree = WorkTree::new(top.ok_or_else(|| {
        fail("a bare repository has no place for a workflow", "run this in a working tree")
    })?);
    let exists = |folder: &str| top.is_some_and(|top| top.join(folder).is_dir());
    let CiGate { file: (name, text), on_catalog, check } =
        CiGate::new(forge, root, &source, args.public, exists)?;
    let old = tree.read(&name)?.map(|file| file.unix_text());
    if old.as_ref().is_some_and(|old| old.lines().next() != text.lines().next()) {
        return Err(fail(
            format!("{name} exists, and git smem did not write it"),
            "move it away, then run this again",
        ));
    }
    let changed = old.as_ref() != Some(&text);
    if args.on_catalog || args.public {
        let files = vec![(on_catalog.0, Some(on_catalog.1.into_bytes()))];
        let decider = deciding.decider(&ledger)?;
        let stamp = deciding.signoff(&decider, ReviewMode::Command).stamp("");
        let decided =
            decider.decide(|catalog| Draft::files(catalog, "add the CI gate", files.clone(), &stamp))?;
        decided.iter().try_for_each(|decided| ui.line(describe(ui, decided)))?;
    }
    if changed && !deciding.dry_run {
        tree.write(&name, text.as_bytes())?;
    }
    let verb = if !changed {
        "Kept"
    } else if deciding.dry_run {
        "Would write"
    } else if old.is_some() {
        "Replaced"
    } else {
        "Wrote"
    };
    ui.report(
        &serde_json::json!({ "path": name, "root": root, "changed": changed, "check": check }),
        || ui.line(format!("{verb} {name}, pinned to the root {root}.")),
    )?;
    if matches!(source, Source::Crate) {
        ui.warn("the gate installs the crate git-smem, and fails until that is published; give --source or --binary");
    }
    let first = if ledger.has_unpublished()? { "run `git smem sync`, " } else { "" };
    ui.hint(format!("{first}commit the file to the default branch, then protect {BRANCH}: require \"{check}\", and block force pushes"));
    match forge {
    _ if args.public => {}
    Forge::Github => ui.hint("GitHub blocks this workflow's trigger in a public repository; there an admin runs this with --public"),
    _ if args.on_catalog => {}
    _ => ui.hint("this forge looks for a proposal's workflow on the catalog branch, so an admin must also run this with --on-catalog"),
}
    Ok(())
}
