//! The form of hooks that Claude Code has, and that most other agents took over.

use serde_json::{Value, json};
use smem_base::environment::Environment;
use smem_base::expressions::Lazy;

use super::event::{Answer, Event, Moment, text};
use super::settings::{Hook, PROGRAM, Part, SERVER};
use super::site::Layers;

/// `handler` gives the keys with the command line and the time limit.
pub fn hooks(hooks: &[Hook], handler: impl Fn(Moment) -> Value) -> Part {
    let group = |&(event, matcher, moment): &Hook| {
        let mut group = json!({ "hooks": [handler(moment)] });
        group["hooks"][0]["type"] = "command".into();
        if let Some(matcher) = matcher {
            group["matcher"] = matcher.into();
        }
        (event, group)
    };
    Part::Hooks { events: hooks.iter().map(group).collect(), version: None }
}

/// Whether some settings have a hook of somebody else's that runs at `event` for `tool`.
pub fn has_other_hook(settings: &Value, event: &str, tool: &str) -> bool {
    let is_for_tool = |group: &&Value| {
        text(&group["matcher"]).is_none_or(|matcher| matcher == "*" || Lazy::new(matcher).is_match(tool))
    };
    let groups = settings["hooks"][event].as_array().into_iter().flatten().filter(is_for_tool);
    let mut hooks = groups.flat_map(|group| group["hooks"].as_array().into_iter().flatten());
    hooks.any(|hook| hook["async"] != true && !hook.to_string().contains(PROGRAM))
}

/// The name under which some settings list our plugin at `key`, as `smem@marketplace`, if the last that names it has
/// it switched on.
pub fn enabled_plugin<'s>(settings: &'s Layers, key: &str) -> Option<&'s str> {
    let listed = settings.all().flat_map(|one| one[key].as_object().into_iter().flatten());
    let ours = listed.filter(|(name, _)| name.split_once('@').is_some_and(|(plugin, _)| plugin == SERVER));
    let (name, state) = ours.last()?;
    (*state == true || state["enabled"] == true).then_some(name)
}

/// Whether the agent that sets `variable` for its plugins' hooks runs this hook. All set Claude Code's too, so a
/// variable that was only inherited does not count.
pub fn runs_plugin(variable: &str, environment: &Environment) -> bool {
    environment.path(variable).is_some_and(|root| environment.path("CLAUDE_PLUGIN_ROOT") == Some(root))
}

/// All but the tool call, whose result each agent gives in its own way.
pub fn event(input: &Value) -> Event {
    Event {
        session: text(&input["session_id"]),
        subagent: text(&input["agent_id"]),
        folder: text(&input["cwd"]).map(Into::into),
        transcript: text(&input["transcript_path"]).map(Into::into),
        forgets: input["hook_event_name"] == "PreCompact"
            || matches!(input["source"].as_str(), Some("compact" | "clear")),
        goes_on: matches!(input["source"].as_str(), Some("compact" | "resume")),
        ends_turn: input["hook_event_name"] == "Stop",
        reason: text(&input["reason"]),
        call: None,
    }
}

/// A rewrite comes with no decision, so the corrected call goes through the usual permission rules.
pub fn answer(answer: &Answer, input: &Value) -> Value {
    let mut own = match answer {
        Answer::GoOn(reason) => return json!({ "decision": "block", "reason": reason }),
        Answer::Context(text) => json!({ "additionalContext": text }),
        Answer::Deny(reason) => json!({ "permissionDecision": "deny", "permissionDecisionReason": reason }),
        Answer::Rewrite { command, note } => {
            json!({ "updatedInput": with_command(&input["tool_input"], command), "additionalContext": note })
        }
    };
    own["hookEventName"] = input["hook_event_name"].clone();
    json!({ "hookSpecificOutput": own })
}

/// A shell call's whole input, with another line.
pub fn with_command(tool_input: &Value, command: &str) -> Value {
    let mut fields = tool_input.as_object().cloned().unwrap_or_default();
    fields.insert("command".to_owned(), command.into());
    fields.into()
}
