use anyhow::Result;
use serde_json::json;

use crate::cli::context::Context;
use crate::cli::memory::{run_tool, text_or_stdin};
use crate::cli::ui::Ui;

/// Read and change the knowledge graph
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
    #[command(alias = "loadcontext", after_help = "Example: git smem graph load Importer")]
    Load {
        /// Its name, or a task's id
        entity_name: String,
        /// Note it in this session's draft
        #[arg(long, value_name = "ID")]
        session_id: Option<String>,
    },
    /// Add entities {name, entityType, observations}, relations {from, to, relationType} or observations {entityName, contents}
    #[command(
        alias = "buildcontext",
        after_help = "Example: git smem graph build relations '[{\"from\": \"Importer\", \"to\": \"SQLite\", \"relationType\": \"uses\"}]'"
    )]
    Build(Items),
    /// Remove entities by name, relations, or observations {entityName, observations}
    #[command(
        alias = "deletecontext",
        after_help = "Example: git smem graph delete entities '[\"Importer\"]'"
    )]
    Delete(Items),
    /// Ask for the whole graph or a part
    #[command(
        alias = "advancedcontext",
        after_help = "Example: git smem graph query search '{\"query\": \"gauge\"}'"
    )]
    Query {
        /// graph, search, nodes, related, decisions or milestone
        #[arg(value_name = "TYPE", default_value = "graph")]
        kind: String,
        /// A JSON object, or just the words or the name that the query takes
        params: Option<String>,
    },
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    let items = |Items { kind, data }| {
        Ok::<_, anyhow::Error>(json!({ "type": kind, "data": text_or_stdin(Some(data))? }))
    };
    match args.command {
        Command::Load { entity_name, session_id } => run_tool(
            ui,
            context,
            "loadcontext",
            &json!({ "entityName": entity_name, "sessionId": session_id }),
        ),
        Command::Build(given) => run_tool(ui, context, "buildcontext", &items(given)?),
        Command::Delete(given) => run_tool(ui, context, "deletecontext", &items(given)?),
        Command::Query { kind, params } => {
            let plain = |text: &String| {
                ["query", "names", "entityName", "projectName", "milestoneName"]
                    .map(|key| (key, &**text))
                    .into_iter()
                    .collect()
            };
            run_tool(
                ui,
                context,
                "advancedcontext",
                &json!({ "type": kind, "params": params.map(|text| if text.starts_with('{') { json!(text) } else { plain(&text) }) }),
            )
        }
    }
}
