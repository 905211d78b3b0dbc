use anyhow::Result;
use serde_json::json;
use smem_base::error::fail;

use crate::cli::context::Context;
use crate::cli::ui::Ui;
use crate::mcp::{self, Choice, Group};

/// Serve the memory to an agent over MCP, on standard input and output
#[derive(clap::Args)]
#[command(after_help = "Example: git smem mcp --list --tools memory,patterns")]
pub struct Args {
    /// The groups to offer: memory, sessions, graph, patterns, plans. By default the setting smem.mcpTools, or all that the project uses
    #[arg(long, value_name = "GROUP", value_delimiter = ',')]
    tools: Vec<Group>,
    /// List the tools and what they cost in context, instead of serving
    #[arg(long)]
    list: bool,
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    let setting =
        smem_git::text_setting(context.maybe_repo().ok().flatten(), "smem.mcpTools").unwrap_or_default();
    let set = setting
        .split([',', ' '])
        .filter(|name| !name.is_empty())
        .map(str::parse)
        .collect::<Result<Vec<Group>, _>>();
    let set =
        set.map_err(|expected| fail(format!("the git setting smem.mcpTools is {setting:?}"), expected))?;
    let choice = Choice(if args.tools.is_empty() { set } else { args.tools });
    if !args.list {
        return mcp::serve(context.caller(), choice);
    }
    let tools = choice.listed(&context.caller());
    let (listed, total) = (
        tools.iter().map(|tool| json!({ "name": tool.name, "group": tool.group, "tokens": tool.tokens() })),
        tools.iter().map(mcp::Tool::tokens).sum::<usize>(),
    );
    ui.report(&json!({ "tools": listed.collect::<Vec<_>>(), "tokens": total }), || {
        ui.table(
            &["TOOL", "GROUP", "TOKENS"],
            &tools
                .iter()
                .map(|tool| vec![tool.name.to_owned(), tool.group.to_string(), tool.tokens().to_string()])
                .collect::<Vec<_>>(),
        )?;
        ui.line(format!("About {total} tokens in every session."))
    })
}
