use anyhow::Result;
use smem_base::text::{count, shell_word};
use smem_base::time::date;
use smem_git::Repo;
use smem_sessions::{Membership, Store, Totals, Unclaimed, totals};

use crate::app::Finder;
use crate::cli::context::Context;
use crate::cli::finding::{self, Finding, optional_catalog};
use crate::cli::ui::Ui;

/// Read new transcripts into your private evidence store
///
/// Agents delete their transcripts after about 30 days; the store keeps what they showed.
#[derive(clap::Args)]
#[command(after_help = "Example: git smem capture --all-projects")]
pub struct Args {
    /// Remove a session by its id, or a project's sessions by its name or folder, and never read them again
    #[arg(long, value_name = "WHAT", conflicts_with_all = ["home", "export", "since", "all_projects", "no_rules"])]
    forget: Option<String>,
    /// List the folders whose sessions may be this repository's, though nothing proves it
    #[arg(long, conflicts_with_all = ["forget", "claim", "all_projects"])]
    doubtful: bool,
    /// Give this repository the sessions that ran in DIR, and the doubtful ones that ran below it
    #[arg(long, value_name = "DIR", num_args = 1.., conflicts_with_all = ["forget", "all_projects"])]
    claim: Vec<String>,
    #[command(flatten)]
    finding: Finding,
}

fn members(finder: &Finder) -> &Membership {
    finder.scope.repository.as_ref().expect("without --all-projects there is a repository")
}

fn print_folders(ui: &Ui, folders: &[Unclaimed]) -> Result<()> {
    let row = |one: &Unclaimed| vec![one.sessions.to_string(), date(one.last), one.folder.clone()];
    ui.table(&["SESSIONS", "LAST", "FOLDER"], &Vec::from_iter(folders.iter().map(row)))
}

fn list_doubtful(ui: &Ui, context: &Context, finder: &Finder) -> Result<()> {
    let folders = smem_sessions::doubtful(&finder.store, members(finder))?;
    let notes = smem_memory::sessions::unowned_notes(context.repo()?, &context.environment)?;
    ui.report(&serde_json::json!({ "doubtful": folders, "notes": notes }), || match &folders[..] {
        [] => ui.line("No session is in doubt."),
        _ => print_folders(ui, &folders),
    })?;
    if let Some(first) = folders.first() {
        let example = format!("git smem capture --claim {}", shell_word(&first.folder));
        ui.hint(format!("name the folders that were this repository's, as in `{example}`"));
    }
    if let Some(notes) = notes {
        let path = notes.to_string_lossy();
        ui.hint(format!(
            "this repository once shared its private notes with another; `git smem import {}` takes what is left of them",
            shell_word(&path)
        ));
    }
    Ok(())
}

fn claim(ui: &Ui, context: &Context, finder: &Finder, folders: &[String]) -> Result<()> {
    let claimed = smem_sessions::claim(&finder.store, members(finder), folders, &context.folder)?;
    let sessions = claimed.iter().map(|folder| folder.sessions).sum::<usize>();
    ui.report(&serde_json::json!({ "claimed": claimed }), || {
        ui.line(format!("Claimed {} for this repository.", count(sessions, "session")))
    })
}

fn forget(ui: &Ui, context: &Context, what: &str) -> Result<()> {
    // A session that is not captured yet could not be chosen, and would come in afterwards.
    let named = Repo::with_user_settings(&context.folder.join(what));
    if let Some(repo) = named.as_ref().or(context.maybe_repo()?)
        && !Store::is_forgetting(&context.environment.smem_home()?)
    {
        // What is stored can be forgotten even if this fails.
        drop(Finder::of_repo(repo, &context.environment).and_then(|finder| finder.capture(&mut |_, _| {})));
    }
    let sessions = smem_memory::forget::forget(what, &context.folder, &context.environment)?;
    ui.report(&serde_json::json!({ "forgotten": sessions }), || {
        ui.line(format!("Forgot {}.", count(sessions.len(), "session")))
    })?;
    ui.hint(
        "the agent's own transcripts stay, as do examples in the catalog and counts that you have shared",
    );
    Ok(())
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    if let Some(what) = &args.forget {
        return forget(ui, context, what);
    }
    let (catalog, patterns) = optional_catalog(ui, context)?;
    let open = || args.finding.open(context, catalog.as_ref(), &patterns);
    let finder = open()?;
    if finder.store.is_read_only() {
        return Err(smem_base::error::fail(
            format!("your private store in {} is read-only", context.environment.smem_home()?.display()),
            "run this outside any sandbox, or set SMEM_HOME to a folder that you can write to",
        ));
    }
    let report = finding::capture(ui, &finder)?;
    if args.doubtful {
        return list_doubtful(ui, context, &finder);
    }
    if !args.claim.is_empty() {
        claim(ui, context, &finder, &args.claim)?;
        return finding::capture(ui, &open()?).map(drop);
    }
    let unread = finding::note_unread(ui, &finder);
    let flavors = totals(&finder.store, &finder.scope)?;
    if flavors.is_empty() {
        finding::explain_nothing(ui, &finder, &report)?;
    }
    ui.report(
        &serde_json::json!({ "flavors": flavors, "skipped": report.skipped, "read": report.read, "unread": unread }),
        || {
            let row = |name: &str, totals: &Totals| {
                let counts = [totals.files, totals.sessions, totals.tool_calls, totals.failed_tool_calls]
                    .map(|number| number.to_string());
                [name.to_owned()]
                    .into_iter()
                    .chain(counts)
                    .chain([format!("{} torn, {} unknown", totals.unreadable_lines, totals.unknown_lines)])
                    .collect()
            };
            let rows: Vec<_> = flavors.iter().map(|(flavor, totals)| row(flavor.name(), totals)).collect();
            if rows.is_empty() {
                Ok(())
            } else {
                ui.table(&["AGENT", "FILES", "SESSIONS", "CALLS", "FAILED", "LINES SKIPPED"], &rows)
            }
        },
    )?;
    ui.note(format!("Read {}.", count(report.read, "new or changed transcript")));
    Ok(())
}
