use anyhow::Result;
use serde_json::json;
use smem_base::error::misuse;
use smem_base::time::{DAY, now, parse_timestamp};
use smem_memory::Workspace;
use smem_memory::graph::{
    self, Closing, Draft, Entity, EntityType, Graph, Items, NewTask, Stage, TaskUpdate,
};
use smem_plans::{PlanSet, task_trailers};

use crate::cli::context::Context;
use crate::cli::memory::{print, text_or_stdin};
use crate::cli::ui::{Style, Ui};
use crate::present::{self, Answer};

/// Record a work session: summary, achievements, task updates, new tasks and project status
///
/// At a terminal it asks for each stage, prefilled from your commits since the last recorded session.
#[derive(clap::Args, serde::Serialize)]
#[command(after_help = "Example: git smem graph end")]
#[serde(rename_all = "camelCase")]
pub struct Args {
    /// Take what git suggests, and ask nothing
    #[arg(long, short, conflicts_with = "stage")]
    #[serde(skip)]
    yes: bool,
    /// The id from `graph start`; --stage needs it
    #[arg(long, value_name = "ID")]
    session_id: Option<String>,
    /// Send just this stage, as the endsession tool does; assembly applies them all
    #[arg(long, requires = "session_id")]
    stage: Option<String>,
    /// Its data; - is standard input
    #[arg(long, value_name = "JSON", requires = "stage")]
    stage_data: Option<String>,
    /// Its number
    #[arg(long, value_name = "N", requires = "stage")]
    stage_number: Option<usize>,
    /// Notes on it
    #[arg(long, value_name = "TEXT", requires = "stage")]
    analysis: Option<String>,
    /// The number of the stage that it replaces
    #[arg(long, value_name = "N", requires = "stage")]
    revises_stage: Option<usize>,
    /// By default true, but false for the assembly
    #[arg(long, value_name = "BOOL", requires = "stage")]
    next_stage_needed: Option<bool>,
}

/// The answers, as lines that a person can read and retype.
struct Answers {
    /// All but the tasks.
    closing: Closing,
    /// `ID STATUS`
    updates: Vec<String>,
    new_tasks: Vec<String>,
}

impl Answers {
    fn from_git(context: &Context, graph: &Graph, plan_set: &PlanSet) -> Result<Self> {
        let since = graph.last_closed().and_then(parse_timestamp).map_or(now() - DAY, |time| time + 1000);
        let messages = context.repo()?.own_messages_since(since);
        let achievements: Vec<_> =
            messages.iter().filter_map(|message| message.lines().next()).map(str::to_owned).collect();
        let named = messages
            .iter()
            .flat_map(|message| task_trailers(message))
            .filter_map(|id| plan_set.at(plan_set.find(id).ok()?).1);
        // A commit shows that a task was worked on, not that it is finished.
        let updates: std::collections::BTreeSet<_> =
            named.filter(|task| !task.status.is_closed()).map(|task| format!("{} active", task.id)).collect();
        let project = graph
            .nodes()
            .find(|node| node.kind == "project")
            .map_or(context.repo()?.name(), |node| node.name.clone());
        let summary = achievements.last().cloned().unwrap_or_default();
        let closing = Closing { summary, project, achievements, ..Closing::default() };
        Ok(Self { closing, updates: updates.into_iter().collect(), new_tasks: Vec::new() })
    }

    fn ask(&mut self, ui: &Ui, stage: usize) -> Result<()> {
        let text = |question: &str, value: &mut String| {
            ui.ask_line(&format!("{question} [{value}]:"))
                .map(|answer| *value = answer.unwrap_or(value.clone()))
        };
        let list = |question: &str, values: &mut Vec<String>| {
            values.iter().for_each(|value| ui.alert(format!("  - {value}")));
            if !values.is_empty() && ui.ask_key("Keep these? [y/n]", "yn")? != Some('y') {
                values.clear();
            }
            while let Some(answer) = ui.ask_line(&format!("{question} (empty to go on):"))? {
                values.push(answer);
            }
            Ok(())
        };
        ui.alert(ui.paint(
            Style::Bold,
            format!(
                "\n{}/6 {}",
                stage + 1,
                ["Summary", "Achievements", "Task updates", "New tasks", "Project status"][stage]
            ),
        ));
        match stage {
            0 => text("What was done", &mut self.closing.summary)
                .and_then(|()| text("Project", &mut self.closing.project)),
            1 => list("Achievement", &mut self.closing.achievements),
            2 => list("Task and its status, as `T02 done`", &mut self.updates),
            3 => list("New task", &mut self.new_tasks),
            _ => text("Status (inactive, active or complete)", &mut self.closing.status)
                .and_then(|()| text("Observation", &mut self.closing.observation)),
        }
    }

    fn record(&self, workspace: &Workspace, id: &str, plan_set: &PlanSet) -> Result<Answer> {
        let update = |line: &String| {
            let (name, status) = line.rsplit_once(' ').unwrap_or((line, "done"));
            let name = plan_set.find(name).map_or(name, |task| plan_set.id(task)).to_owned();
            TaskUpdate { name, status: Some(status.to_owned()), priority: None }
        };
        let closing = Closing {
            focus: self.closing.project.clone(),
            updates: self.updates.iter().map(update).collect(),
            new_tasks: self
                .new_tasks
                .iter()
                .map(|name| NewTask { name: name.clone(), ..NewTask::default() })
                .collect(),
            ..self.closing.clone()
        };
        let _draft = Draft::resume(workspace, id)?;
        closing.check().and_then(|()| graph::refuse_recorded(workspace, id))?;
        let project = Entity {
            name: closing.project.clone(),
            kind: EntityType::Project,
            observations: Vec::new(),
            plan: None,
        };
        graph::add(workspace, Items::Entities(vec![project]), now())?;
        let recorded = graph::close(workspace, id, closing, now())?;
        let (stage, stage_data) = ("assembly".to_owned(), present::assembled(&recorded.closing, None));
        Ok(present::recorded(
            &recorded,
            &Stage { stage, stage_number: 6, analysis: String::new(), stage_data, completed: true },
        ))
    }
}

pub fn run(ui: &Ui, context: &Context, mut args: Args) -> Result<()> {
    let workspace = &context.workspace(None)?;
    if let Some(stage) = &args.stage {
        (args.next_stage_needed, args.stage_data) =
            (args.next_stage_needed.or(Some(stage != "assembly")), text_or_stdin(args.stage_data)?);
        let mut given = crate::mcp::Args::from(json!(args));
        given.0.insert("isRevision".to_owned(), args.revises_stage.is_some().into());
        return print(ui, crate::mcp::graph::end_session(workspace, &given, now())?);
    }
    if !args.yes && !ui.is_interactive() {
        return Err(misuse(
            "this command asks questions, and there is no terminal",
            "add --yes to take what git suggests, or send each stage with --stage",
        ));
    }
    let (graph, plan_set) = Graph::load(workspace)?;
    let mut answers = Answers::from_git(context, &graph, &plan_set)?;
    if args.yes && answers.closing.summary.is_empty() {
        return ui.report(&json!({ "sessionRecorded": false }), || {
            ui.line("You have made no commit since the last recorded session, so nothing was recorded.")
        });
    }
    let id = args.session_id.map_or_else(|| graph::start_session(workspace, now()).map(|(id, _)| id), Ok)?;
    let mut to_ask = if args.yes { 0..0 } else { 0..5 };
    loop {
        to_ask.try_for_each(|stage| answers.ask(ui, stage))?;
        let choice = if args.yes {
            Some('y')
        } else {
            ui.ask_key(
                &format!(
                    "\n{} Record it? [y]es, [n]o, or 1-5 to revise a stage",
                    ui.paint(Style::Bold, "6/6")
                ),
                "yn12345",
            )?
        };
        match choice {
            Some('y') => match answers.record(workspace, &id, &plan_set) {
                Ok(answer) => return print(ui, answer),
                Err(error) if args.yes => return Err(error),
                Err(error) => ui.warn(format!("nothing was recorded: {error:#}")),
            },
            Some(number @ '1'..='5') => {
                to_ask = number as usize - '1' as usize..number as usize - '0' as usize
            }
            _ => return ui.line("Nothing was recorded."),
        }
    }
}
