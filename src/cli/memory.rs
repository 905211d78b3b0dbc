//! What the memory commands share. Each turns its flags into the arguments of its MCP tool, and calls that.

use anyhow::Result;
use git_smem::base::error::Hinted;
use git_smem::memory::sessions::Sessions;
use git_smem::memory::{Args, Reply, Whereabouts};

use super::context::Context;
use super::finding::{Finding, optional_catalog};
use super::ui::Ui;

impl Context {
    pub fn whereabouts(&self) -> Whereabouts {
        Whereabouts { environment: self.environment.clone(), folder: self.folder.clone() }
    }
}

/// Flags as a tool's arguments. One that was not given is left out.
pub fn arguments(flags: &impl serde::Serialize) -> Args {
    let mut args = Args::from(serde_json::json!(flags));
    args.0.retain(|_, value| !value.is_null() && *value != serde_json::json!([]));
    args
}

pub fn call(context: &Context, tool: &str, args: &Args) -> Result<Reply> {
    git_smem::mcp::tools()
        .into_iter()
        .find(|known| known.name == tool)
        .expect("a command names its own tool")
        .call(&context.whereabouts(), args)
}

pub fn print(ui: &Ui, reply: &Reply) -> Result<()> {
    ui.report(&reply.json, || ui.line(&reply.text))
}

pub fn run_tool(ui: &Ui, context: &Context, tool: &str, flags: &impl serde::Serialize) -> Result<()> {
    print(ui, &call(context, tool, &arguments(flags)).map_err(|error| in_flags(error, flags))?)
}

/// Rewords a tool's error for the command line, where the argument `briefId` is the flag `--brief-id`.
fn in_flags(mut error: anyhow::Error, flags: &impl serde::Serialize) -> anyhow::Error {
    let spell = |c: char| if c.is_uppercase() { format!("-{}", c.to_lowercase()) } else { c.to_string() };
    if let Some(Hinted { cause, hint, .. }) = error.downcast_mut() {
        for key in Args::from(serde_json::json!(flags)).0.keys().filter(|key| *key != "action") {
            let flag = format!("`--{}`", key.chars().map(spell).collect::<String>());
            (*cause, *hint) =
                (cause.replace(&format!("`{key}`"), &flag), hint.replace(&format!("`{key}`"), &flag));
        }
    }
    error
}

/// Text, or with `-` what comes on standard input.
pub fn text_or_stdin(text: Option<String>) -> Result<Option<String>> {
    text.map(|text| {
        if text == "-" {
            git_smem::base::files::TextFile::read_or_stdin("-".as_ref()).map(|file| file.text)
        } else {
            Ok(text)
        }
    })
    .transpose()
}

/// Runs `work` on the sessions that the flags cover, after capturing what is new.
pub fn with_sessions<T>(
    ui: &Ui,
    context: &Context,
    finding: &Finding,
    work: impl FnOnce(&Sessions) -> Result<T>,
) -> Result<T> {
    let (catalog, patterns) = optional_catalog(ui, context)?;
    let lookout = finding.open(ui, context, catalog.as_ref(), &patterns)?;
    lookout.capture(ui)?;
    let workspace =
        context.maybe_repo()?.and_then(|_| context.whereabouts().workspace(&Args::default()).ok());
    let sessions = Sessions::open(
        &lookout.store,
        &lookout.detector,
        &lookout.scope,
        workspace.as_ref(),
        &context.environment,
        git_smem::base::time::now(),
    )?;
    sessions.record(None)?;
    work(&sessions)
}
