//! Adding our part to an agent's settings, and taking it out, with every other key and comment kept.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use serde_json::Value;
use smem_agents::{PROGRAM, Part, SERVER, portable};
use toml_edit::DocumentMut;

/// A file that is all ours says this.
const CLAIM: &str = "git-smem installed this";

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => text.clone().into(),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.iter().map(|(key, value)| (key.clone(), input(value))).collect())
        }
    }
}

fn edit_json(text: &str, edit: impl FnOnce(&CstObject) -> Result<(), String>) -> Result<String, String> {
    // Comments and trailing commas, which agents take; nothing looser, which they would not.
    let options = ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        ..ParseOptions::default()
    };
    let root = CstRootNode::parse(if text.trim().is_empty() { "{}\n" } else { text }, &options)
        .map_err(|error| format!("bad JSON: {error}"))?;
    edit(&root.object_value().ok_or("it holds no JSON object")?)?;
    Ok(root.to_string())
}

fn edit_toml(
    text: &str,
    edit: impl FnOnce(&mut DocumentMut) -> Result<(), String>,
) -> Result<String, String> {
    let at = |error: &toml_edit::TomlError| {
        smem_base::text::line_at(text, error.span().map_or(0, |span| span.start))
    };
    let mut document: DocumentMut = text.parse().map_err(|error| {
        format!("line {}: bad TOML: {}", at(&error), toml_edit::TomlError::message(&error))
    })?;
    edit(&mut document)?;
    Ok(if text.contains("\r\n") {
        document.to_string().replace("\r\n", "\n").replace('\n', "\r\n")
    } else {
        document.to_string()
    })
}

fn is_our_handler(handler: &Value) -> bool {
    ["command", "bash"]
        .iter()
        .any(|key| handler[key].as_str().is_some_and(|line| line.contains("git-smem hook ")))
}

/// Takes our handlers out of one event's list, and any group or list that they leave empty.
fn remove_handlers(parent: &CstObject, key: &str) -> bool {
    let Some(list) = parent.array_value(key) else { return false };
    let is_ours = |item: &jsonc_parser::cst::CstNode| {
        item.to_serde_value().is_some_and(|handler| is_our_handler(&handler))
            || item.as_object().is_some_and(|group| remove_handlers(&group, "hooks"))
    };
    let removed = list.elements().into_iter().filter(is_ours).map(|item| item.remove()).count();
    removed > 0 && list.elements().is_empty()
}

fn drop_if_empty(root: &CstObject, key: &str) {
    root.get(key)
        .filter(|_| root.object_value(key).is_some_and(|inner| inner.properties().is_empty()))
        .into_iter()
        .for_each(|key| key.remove());
}

/// An entry as `install` writes it on Windows.
fn made_portable(entry: &Value) -> Value {
    let mut entry = entry.clone();
    let place = if entry.get("hooks").is_some() { "/hooks/0/command" } else { "/command" };
    if let Some(Value::String(line)) = entry.pointer_mut(place) {
        *line = portable(line);
    }
    entry
}

fn add_hook(events: &CstObject, event: &str, ours: &Value) -> Result<(), String> {
    let list = events.array_value_or_create(event).ok_or(format!("`hooks.{event}` is no list"))?;
    let entries = || list.elements().into_iter().filter_map(|node| Some((node.to_serde_value()?, node)));
    // A teammate's line for Windows works here too.
    if entries().any(|(known, _)| known == *ours || known == made_portable(ours)) {
        return Ok(());
    }
    // Codex trusts a hook by its position, so neither an older entry of ours nor what follows it may move.
    let is_only_ours = |known: &Value| match known["hooks"].as_array() {
        Some(handlers) => !handlers.is_empty() && handlers.iter().all(is_our_handler),
        None => is_our_handler(known),
    };
    match entries().find(|(known, _)| is_only_ours(known)).and_then(|(_, node)| node.element_index()) {
        // Replacing the node in one step would lose its indentation.
        Some(place) => {
            list.insert(place + 1, input(ours));
            list.elements().swap_remove(place).remove();
        }
        None => {
            remove_handlers(events, event);
            list.append(input(ours));
        }
    }
    Ok(())
}

pub fn add(part: &Part, text: &str) -> Result<String, String> {
    let taken = || format!("it has another MCP server called {SERVER}");
    match part {
        Part::Whole(ours) if text.is_empty() || text.contains(CLAIM) => Ok(ours.clone()),
        Part::Whole(_) => Err("git smem did not write it".to_owned()),
        Part::Server(key, entry) => edit_json(text, |root| {
            let servers = root.object_value_or_create(key).ok_or(format!("`{key}` is no object"))?;
            match servers.get(SERVER) {
                // The user may have given ours more arguments.
                Some(known)
                    if known.to_string().contains("smem\"") && known.to_string().contains("\"mcp\"") => {}
                Some(_) => return Err(taken()),
                None => drop(servers.append(SERVER, input(entry))),
            }
            Ok(())
        }),
        Part::TomlServer { passed } => edit_toml(text, |document| {
            let mut implicit = toml_edit::Table::new();
            implicit.set_implicit(true);
            let servers = document
                .entry("mcp_servers")
                .or_insert(implicit.into())
                .as_table_like_mut()
                .ok_or("`mcp_servers` is no table")?;
            let new = toml_edit::Table::from_iter([
                ("command", toml_edit::Value::from(PROGRAM)),
                ("args", toml_edit::Array::from_iter(["mcp"]).into()),
            ]);
            if !servers.contains_key(SERVER) {
                servers.insert(SERVER, new.into());
            }
            let ours = servers.get_mut(SERVER).filter(|known| known.to_string().contains(PROGRAM));
            let ours = ours.and_then(toml_edit::Item::as_table_like_mut).ok_or_else(taken)?;
            for name in *passed {
                let list = ours.entry("env_vars").or_insert(toml_edit::value(toml_edit::Array::new()));
                let list = list.as_array_mut().ok_or("`env_vars` is no list")?;
                if list.iter().all(|known| known.as_str() != Some(name)) {
                    list.push(*name);
                }
            }
            Ok(())
        }),
        Part::Hooks { events: ours, version } => edit_json(text, |root| {
            if let Some(version) = version.filter(|_| root.get("version").is_none()) {
                root.append("version", input(&version.into()));
            }
            let events = root.object_value_or_create("hooks").ok_or("`hooks` is no object")?;
            ours.iter().try_for_each(|(event, entry)| add_hook(&events, event, entry))
        }),
    }
}

pub fn remove(part: &Part, text: &str) -> Result<String, String> {
    match part {
        Part::Whole(_) => Ok(if text.contains(CLAIM) { String::new() } else { text.to_owned() }),
        Part::Server(key, _) => edit_json(text, |root| {
            if let Some(ours) = root
                .object_value(key)
                .and_then(|servers| servers.get(SERVER))
                .filter(|known| known.to_string().contains(PROGRAM))
            {
                ours.remove();
                drop_if_empty(root, key);
            }
            Ok(())
        }),
        Part::TomlServer { .. } => edit_toml(text, |document| {
            let servers = document.get_mut("mcp_servers").and_then(toml_edit::Item::as_table_like_mut);
            servers
                .filter(|servers| {
                    servers.get(SERVER).is_some_and(|known| known.to_string().contains(PROGRAM))
                })
                .map(|servers| servers.remove(SERVER));
            Ok(())
        }),
        Part::Hooks { .. } => edit_json(text, |root| {
            let Some(events) = root.object_value("hooks") else { return Ok(()) };
            let names = events
                .properties()
                .into_iter()
                .filter_map(|event| Some((event.name()?.decoded_value().ok()?, event)));
            if names
                .filter(|(name, _)| remove_handlers(&events, name))
                .map(|(_, event)| event.remove())
                .count()
                > 0
            {
                drop_if_empty(root, "hooks");
            }
            Ok(())
        }),
    }
}
