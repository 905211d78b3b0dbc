//! The protocol side of the server.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, CustomRequest, Implementation,
    ListResourcesResult, ListToolsResult, PaginatedRequestParams, ReadResourceRequestParams,
    ReadResourceResponse, ReadResourceResult, Resource, ResourceContents, ServerCapabilities, ServerConfig,
    ServerRequest, ToolAnnotations,
};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt as _};
use serde_json::{Value, json};
use smem_memory::Caller;

use super::args::Args;
use super::tools::{Choice, Group, Tool, instructions, tools};
use crate::present::Answer;

const GRAPH: &str = "graph://developer";
const ROOTS_PATIENCE: Duration = Duration::from_secs(2);

struct Server {
    tools: Vec<Arc<Tool>>,
    choice: Choice,
    caller: Caller,
    /// The client's first root, once asked for. Holding it also keeps calls in the order that they came.
    root: tokio::sync::Mutex<Option<Option<PathBuf>>>,
}

async fn first_root(context: &RequestContext<RoleServer>) -> Option<PathBuf> {
    json!(context.peer.peer_info()?.capabilities).get("roots")?;
    let asked =
        context.peer.send_request(ServerRequest::CustomRequest(CustomRequest::new("roots/list", None)));
    let answer = json!(tokio::time::timeout(ROOTS_PATIENCE, asked).await.ok()?.ok()?);
    let path =
        percent_encoding::percent_decode_str(answer["roots"][0]["uri"].as_str()?.strip_prefix("file://")?)
            .decode_utf8()
            .ok()?;
    // `file:///C:/work` has a slash too many for Windows.
    Some(PathBuf::from(if cfg!(windows) { path.trim_start_matches('/') } else { &path }))
        .filter(|path| path.is_dir())
}

impl Server {
    fn tool(&self, name: &str) -> Result<Arc<Tool>, ErrorData> {
        // Clients of goldfish 6 call `brief` by the name `plan`.
        let found = self
            .tools
            .iter()
            .find(|tool| tool.name == name || (name == "plan" && tool.name == "brief"))
            .cloned();
        found.ok_or_else(|| {
            ErrorData::invalid_params(
                format!(
                    "there is no tool {name:?}; there are {}",
                    self.tools.iter().map(|tool| tool.name).collect::<Vec<_>>().join(", ")
                ),
                None,
            )
        })
    }

    /// The caller in the client's own project, and a turn that keeps requests in their order.
    async fn in_turn(&self, context: &RequestContext<RoleServer>) -> (Caller, impl Drop) {
        let mut root = self.root.lock().await;
        if root.is_none() {
            *root = Some(first_root(context).await);
        }
        let folder = root.clone().flatten().unwrap_or(self.caller.folder.clone());
        (Caller { folder, ..self.caller.clone() }, root)
    }

    async fn call(
        &self,
        tool: Arc<Tool>,
        args: Args,
        context: &RequestContext<RoleServer>,
    ) -> Result<Answer> {
        let (caller, _turn) = self.in_turn(context).await;
        tokio::task::spawn_blocking(move || tool.call(&caller, &args)).await?
    }

    fn has_graph(&self) -> bool {
        self.tools.iter().any(|tool| tool.group == Group::Graph)
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().enable_resources().build())
            .with_server_info(Implementation::new("git-smem", env!("CARGO_PKG_VERSION")))
            .with_instructions(instructions(self.tools.iter().map(Arc::as_ref)))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let (caller, _) = self.in_turn(&context).await;
        let listed = |tool: Tool| {
            let listed = rmcp::model::Tool::new(tool.name, tool.description, tool.schema);
            if tool.only_reads { listed.annotate(ToolAnnotations::new().read_only(true)) } else { listed }
        };
        Ok(ListToolsResult::with_all_items(self.choice.listed(&caller).into_iter().map(listed).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool = self.tool(&request.name)?;
        let answer = self.call(tool.clone(), Args(request.arguments.unwrap_or_default()), &context).await;
        let (text, is_error) =
            answer.map_or_else(|error| tool.failure(&error), |answer| (answer.text(), false));
        // Only text: Claude Code would pass structured content on in its place, and Codex beside it.
        let mut result = CallToolResult::success(vec![ContentBlock::text(text)]);
        result.is_error = is_error.then_some(true);
        Ok(result.into())
    }

    async fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListResourcesResult, ErrorData> {
        Ok(ListResourcesResult::with_all_items(Vec::from_iter(
            self.has_graph().then(|| Resource::new(GRAPH, "graph").with_mime_type("application/json")),
        )))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        if request.uri != GRAPH || !self.has_graph() {
            return Err(ErrorData::resource_not_found(format!("the only resource is {GRAPH}"), None));
        }
        let answer =
            self.call(self.tool("advancedcontext")?, json!({ "type": "graph" }).into(), &context).await;
        let graph: Value =
            answer.map_err(|error| ErrorData::internal_error(error.to_string(), None))?.json["graph"].take();
        Ok(ReadResourceResult::new(vec![
            ResourceContents::text(format!("{graph:#}"), GRAPH).with_mime_type("application/json"),
        ])
        .into())
    }

    async fn on_roots_list_changed(&self, _: NotificationContext<RoleServer>) {
        *self.root.lock().await = None;
    }
}

/// Serves the tools of some groups until the client closes its end.
pub fn serve(caller: Caller, choice: Choice) -> Result<()> {
    let server = Server {
        tools: tools().into_iter().filter(|tool| choice.serves(tool)).map(Arc::new).collect(),
        choice,
        caller,
        root: None.into(),
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    runtime.block_on(async {
        match server.serve(rmcp::transport::stdio()).await {
            Ok(running) => Ok(running.waiting().await.map(drop)?),
            Err(rmcp::service::ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(smem_base::error::fail(
                format!("the client did not start an MCP session: {error}"),
                "this command is for agents; `git smem install --agent` registers it",
            )),
        }
    })
}
