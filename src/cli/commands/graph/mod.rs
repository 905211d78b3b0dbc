mod end;
mod start;

use anyhow::Result;
use serde_json::json;
use smem_base::time::now;
use smem_memory::graph::focus;

use crate::cli::context::Context;
use crate::cli::memory::{print, text_or_stdin};
use crate::cli::ui::Ui;
use crate::{mcp, present};

/// Read and change the knowledge graph, and record a work session in it
#[derive(clap::Args)]
#[command(
    after_help = "Example: git smem graph build entities '[{\"name\": \"Importer\", \"entityType\": \"component\"}]'"
)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Args)]
struct Items {
    /// entities, relations or observations
    #[arg(value_name = "TYPE")]
    kind: String,
    /// A JSON list; - is standard input
    data: String,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Show an entity with what surrounds it
    #[command(after_help = "Example: git smem graph load Importer")]
    Load {
        /// Its name, or a task's id
        entity_name: String,
        /// Note it in this session's draft
        #[arg(long, value_name = "ID")]
        session_id: Option<String>,
    },
    /// Add entities {name, entityType, observations}, relations {from, to, relationType} or observations {entityName, contents}
    #[command(
        after_help = "Example: git smem graph build relations '[{\"from\": \"Importer\", \"to\": \"SQLite\", \"relationType\": \"uses\"}]'"
    )]
    Build(Items),
    /// Remove entities by name, relations, or observations {entityName, observations}
    #[command(after_help = "Example: git smem graph delete entities '[\"Importer\"]'")]
    Delete(Items),
    /// Ask for the whole graph or a part
    #[command(after_help = "Example: git smem graph query search '{\"query\": \"gauge\"}'")]
    Query {
        /// graph, search, nodes, related, decisions or milestone
        #[arg(value_name = "TYPE", default_value = "graph")]
        kind: String,
        /// A JSON object, or just the words or the name that the query takes
        params: Option<String>,
    },
    Start(start::Args),
    End(end::Args),
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    let workspace = &context.workspace(None)?;
    let items =
        |Items { kind, data }| anyhow::Ok(json!({ "type": kind, "data": text_or_stdin(Some(data))? }).into());
    let answer = match args.command {
        Command::Start(_) => return start::run(ui, context),
        Command::End(args) => return end::run(ui, context, args),
        Command::Load { entity_name, session_id } => {
            present::entity(&focus(workspace, &entity_name, session_id.as_deref(), now())?)
        }
        Command::Build(given) => mcp::graph::build(workspace, &items(given)?, now())?,
        Command::Delete(given) => mcp::graph::delete(workspace, &items(given)?, now())?,
        Command::Query { kind, params } => {
            let keys = ["query", "names", "entityName", "projectName", "milestoneName"];
            let params = params.map(|text| {
                if text.starts_with('{') {
                    json!(text)
                } else {
                    keys.into_iter().map(|key| (key, &*text)).collect()
                }
            });
            mcp::graph::query(workspace, &json!({ "type": kind, "params": params }).into(), now())?
        }
    };
    print(ui, answer)
}
