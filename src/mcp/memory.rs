//! The tools for checkpoints, recall, briefs, consolidation, sessions and patterns. Each reads its
//! arguments into a request, makes one call, and presents the result.

use anyhow::Result;
use smem_base::error::misuse;
use smem_base::named_enum;
use smem_base::time::{Millis, parse_end, parse_moment};
use smem_guard::Written;
use smem_lessons::curate::explain::{self, History};
use smem_lessons::curate::suggestions::Suggestion;
use smem_memory::brief::{self, Action};
use smem_memory::checkpoint::{self, NewCheckpoint};
use smem_memory::consolidation::{self, Method};
use smem_memory::sessions::{Filter, NewSummary, Topic};
use smem_memory::{Caller, Workspace, recall, why};

use super::args::Args;
use crate::app::{self, Explanation, Learning, Lookup, lookup, with_sessions};
use crate::present::{self, Answer, Detail};

named_enum! {
    /// What the `session` tool does.
    pub enum SessionAction { List = "list", Show = "show", Summarize = "summarize", }
}

pub(super) fn checkpoint(workspace: &Workspace, args: &Args, now: Millis) -> Result<Answer> {
    let new = NewCheckpoint {
        description: Some(args.required("description")?),
        confidence: args.number("confidence")?,
        tags: args.list("tags", true)?,
        kind: args.choice("type")?,
        context: args.text("context")?,
        decision: args.text("decision")?,
        alternatives: args.list("alternatives", false)?,
        impact: args.text("impact")?,
        evidence: args.list("evidence", false)?,
        symbols: args.list("symbols", true)?,
        next: args.text("next")?,
        unknowns: args.list("unknowns", false)?,
    };
    Ok(present::checkpoint(&checkpoint::save(workspace, new, now)?))
}

pub(super) fn recall(caller: &Caller, args: &Args, now: Millis) -> Result<Answer> {
    if let Some(id) = args.text("open")?.filter(|id| !id.trim().is_empty()) {
        return Ok(present::scene(
            &recall::open(caller, &args.text("workspace")?, &id)?,
            args.count("budget")?,
        ));
    }
    let request = recall::Request {
        workspace: args.text("workspace")?,
        search: args.text("search")?,
        limit: args.count("limit")?,
        since: args.time("since", parse_moment, now)?,
        from: args.time("from", parse_moment, now)?,
        to: args.time("to", parse_end, now)?,
        days: args.number("days")?,
        kind: args.text("type")?,
        tags: args.list("tags", true)?,
        file: args.text("file")?,
        symbol: args.text("symbol")?,
        brief: args.text(args.spelling(&["briefId", "planId"]))?,
        with_memory: args.flag("includeMemory")?,
    };
    let detail = Detail { full: args.is_on("full")?, budget: args.count("budget")? };
    Ok(present::recall(&recall::run(caller, &request, now)?, detail))
}

pub(super) fn why(workspace: &Workspace, args: &Args, _: Millis) -> Result<Answer> {
    Ok(present::why(&why::run(workspace, workspace.top(), &args.required("target")?, why::DEFAULT_LIMIT)?))
}

pub(super) fn brief(workspace: &Workspace, args: &Args, now: Millis) -> Result<Answer> {
    let action = args.required_choice("action")?;
    let given = match action {
        Action::Save | Action::List => args.clone(),
        Action::Update => Args(args.0.clone().into_iter().chain(args.object("updates")?.0).collect()),
        _ => Args::default(),
    };
    let fields = brief::Fields {
        title: given.text("title")?,
        content: given.text("content")?,
        status: given.choice("status")?,
        tags: given.get("tags").map(|_| given.list("tags", true)).transpose()?,
    };
    let id = args.text(args.spelling(&["id", "briefId", "brief_id", "planId", "plan_id"]))?;
    let request = brief::Request { action, id, fields, activate: given.flag("activate")? != Some(false) };
    Ok(present::brief(&brief::run(workspace, request, now)?))
}

pub(super) fn consolidate(workspace: &Workspace, args: &Args, now: Millis) -> Result<Answer> {
    if let Some(name) = args.text("session")? {
        let (name, force) = (Some(&*name).filter(|name| *name != "all"), args.is_on("force")?);
        return Ok(present::consolidated(&with_sessions(workspace, now, |all| {
            all.consolidate(name, None, force)
        })?));
    }
    let method = match args.get("apply") {
        Some(given) => Method::Apply {
            memory: given.as_str().map_or_else(|| given.to_string(), str::to_owned),
            batch: args.text("batch")?,
        },
        None if args.is_on("auto")? => Method::ByRule,
        None => Method::Offer,
    };
    Ok(present::consolidation::answer(
        workspace,
        &consolidation::run(workspace, method, args.is_on("all")?, now)?,
    ))
}

/// The argument `topics`, which has lines by topic and label.
pub fn topics(args: &Args) -> Result<Vec<(Topic, &'static str, Vec<String>)>> {
    let (given, mut all) = (args.object("topics")?, Vec::new());
    for name in given.0.keys() {
        let hint = "give testing, debugging, learnings, architecture or patterns";
        let topic = Topic::named(name).ok_or_else(|| misuse(format!("{name:?} is no topic"), hint))?;
        let (fields, hint) = (given.object(name)?, format!("give Title, {}", topic.labels().join(", ")));
        for key in fields.0.keys() {
            let label =
                topic.label(key).ok_or_else(|| misuse(format!("a {topic} entry has no {key:?}"), &hint))?;
            all.push((topic, label, fields.list(key, false)?));
        }
    }
    Ok(all)
}

pub fn new_summary(args: &Args) -> Result<NewSummary> {
    Ok(NewSummary {
        summary: args.list("summary", false)?,
        work_done: args.list("workDone", false)?,
        decisions: args.list("decisions", false)?,
        next_steps: args.list("nextSteps", false)?,
        notes: args.list("notes", false)?,
        topics: topics(args)?,
        force: args.is_on("force")?,
    })
}

pub(super) fn session(workspace: &Workspace, args: &Args, now: Millis) -> Result<Answer> {
    let (action, id) = (args.required_choice("action")?, args.text("id")?.unwrap_or("latest".to_owned()));
    with_sessions(workspace, now, |sessions| match action {
        SessionAction::Show => Ok(present::session(&sessions.show(&id)?)),
        SessionAction::Summarize => {
            let new = new_summary(args)?;
            sessions.summarize(&id, &new).map(present::summarized)
        }
        SessionAction::List => {
            let (found, skipped) = sessions.list(&Filter {
                since: args.time(args.spelling(&["since", "date"]), parse_moment, now)?,
                until: args.time(args.spelling(&["until", "date"]), parse_end, now)?,
                branch: args.text("branch")?,
                file: args.text("file")?,
                tags: args.list("tag", true)?,
                status: args.choice("status")?,
                project: args.text("project")?,
                limit: args.count("limit")?.or(Some(10)),
            });
            Ok(present::sessions(&found, &skipped))
        }
    })
}

pub(super) fn patterns(workspace: &Workspace, args: &Args, _: Millis) -> Result<Answer> {
    let (task, error, command) = (args.text("task")?, args.text("error")?, args.text("command")?);
    Ok(present::patterns(&lookup(workspace, &Lookup { task, error, command, limit: args.count("limit")? })?))
}

pub(super) fn suggest(workspace: &Workspace, args: &Args, _: Millis) -> Result<Answer> {
    let new = Suggestion {
        key: args.text("key")?,
        title: args.text("title")?,
        resolution: args.required("resolution")?,
        command: args.text("command")?,
        error: args.text("error")?,
        guard: None,
    };
    Ok(present::suggestion(&Learning::suggest(workspace, new)?))
}

/// A refusal of a guard, with the tool's keys where it names flags of the command line.
fn with_keys(error: anyhow::Error) -> anyhow::Error {
    const FLAGS: &str = "never instead unless with-text without-text never-edit never-write must-write regex run \
                         run-from must-pass must-change when-changed at on-branch";
    let Some(hinted) = error.downcast_ref::<smem_base::error::Hinted>() else { return error };
    let as_key = |text: String, flag: &str| {
        text.replace(&format!("`--{flag}`"), &format!("`{}`", flag.replace('-', "_")))
    };
    let reworded = |text: String| FLAGS.split(' ').fold(text, as_key);
    smem_base::error::misuse(reworded(error.to_string()), reworded(hinted.hint.to_string()))
}

pub(super) fn suggest_guard(workspace: &Workspace, args: &Args, _: Millis) -> Result<Answer> {
    let list = |name| args.literals(name);
    let written = Written {
        never: list("never")?,
        instead: list("instead")?,
        unless: list("unless")?,
        with_text: args.text("with_text")?,
        without_text: args.text("without_text")?,
        never_edit: list("never_edit")?,
        never_write: list("never_write")?,
        must_write: list("must_write")?,
        regex: args.is_on("regex")?,
        never_skill: list("never_skill")?,
        never_tool: list("never_tool")?,
        remind_on: list("remind_on")?,
        run: list("run")?,
        run_from: args.text("run_from")?,
        must_pass: list("must_pass")?,
        must_change: list("must_change")?,
        when_changed: list("when_changed")?,
        at: list("at")?,
        only_in: list("only_in")?,
        on_branch: args.list("on_branch", true)?,
        only_on: args.list("only_on", true)?,
        firm: args.is_on("firm")?,
    };
    let suggested =
        app::suggest_guard(workspace, args.required("title")?, args.text("resolution")?, &written)
            .map_err(with_keys)?;
    Ok(present::suggested_guard(&suggested))
}

pub(super) fn unexplained(workspace: &Workspace, args: &Args, _: Millis) -> Result<Answer> {
    let learning = Learning::of_workspace(workspace)?;
    let all = learning.recurring()?;
    let Some(key) = args.text("key")? else { return Ok(present::unexplained(&all, 20)) };
    let failure = explain::failure(&all, &key)?;
    Ok(present::scenes(failure, &History::of(&learning.finder.store, failure)?.scenes()))
}

pub(super) fn explain(workspace: &Workspace, args: &Args, _: Millis) -> Result<Answer> {
    let (key, cause, resolution) =
        (args.required("key")?, args.required("cause")?, args.required("resolution")?);
    let explanation =
        Explanation { cause, resolution, title: args.text("title")?, quote: args.text("quote")? };
    let learning = Learning::of_workspace(workspace)?;
    Ok(present::suggestion(&learning.explain(explain::failure(&learning.recurring()?, &key)?, explanation)?))
}

/// Checks an answer if there is one, and else gives the next part of the dossier.
pub(super) fn learn(workspace: &Workspace, args: &Args, _: Millis) -> Result<Answer> {
    let learning = Learning::of_workspace(workspace)?;
    let dossier = learning.dossier()?;
    if let Some(answer) = args.get("answer") {
        let text = answer.as_str().map_or_else(|| answer.to_string(), str::to_owned);
        let checked = learning.apply(&dossier, &Learning::answers_in(&text, "`answer`")?, None)?;
        return Ok(present::checked(&checked, dossier.parts(&learning.progress()?).len()));
    }
    let first = learning.hand_out(&dossier, 1)?.pop();
    Ok(first.map_or_else(present::nothing_waits, |(_, text)| Answer::new(text, serde_json::Value::Null)))
}

pub(super) fn state(workspace: &Workspace, args: &Args, _: Millis) -> Result<Answer> {
    Ok(present::state(&app::state(workspace, args.count("limit")?)))
}
