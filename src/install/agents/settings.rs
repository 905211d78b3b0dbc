//! Adding our part to an agent's settings, and taking it out, with every other key and comment kept.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use serde_json::Value;
use toml_edit::DocumentMut;

const SERVER: &str = "smem";
/// Everything of ours holds this.
pub const SIGN: &str = "git-smem";

pub enum Part {
    /// A snippet of `hooks/agents/`.
    Hooks(Value),
    /// The key that lists MCP servers, and our entry.
    Server(&'static str, Value),
    TomlServer,
    /// A file that is all ours.
    Whole(&'static str),
}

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
        crate::base::text::line_at(text, error.span().map_or(0, |span| span.start))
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

impl Part {
    pub fn add(&self, text: &str) -> Result<String, String> {
        let taken = || format!("it has another MCP server called {SERVER}");
        match self {
            Self::Whole(ours) if text.is_empty() || text.contains("git-smem installed this") => {
                Ok((*ours).to_owned())
            }
            Self::Whole(_) => Err("git smem did not write it".to_owned()),
            Self::Server(key, entry) => edit_json(text, |root| {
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
            Self::TomlServer => edit_toml(text, |document| {
                let mut implicit = toml_edit::Table::new();
                implicit.set_implicit(true);
                let servers = document
                    .entry("mcp_servers")
                    .or_insert(implicit.into())
                    .as_table_like_mut()
                    .ok_or("`mcp_servers` is no table")?;
                if let Some(known) = servers.get(SERVER) {
                    return if known.to_string().contains(SIGN) { Ok(()) } else { Err(taken()) };
                }
                let ours = toml_edit::Table::from_iter([
                    ("command", toml_edit::Value::from(SIGN)),
                    ("args", toml_edit::Array::from_iter(["mcp"]).into()),
                ]);
                servers.insert(SERVER, ours.into());
                Ok(())
            }),
            Self::Hooks(snippet) => edit_json(text, |root| {
                snippet
                    .get("version")
                    .filter(|_| root.get("version").is_none())
                    .map(|version| root.append("version", input(version)));
                let events = root.object_value_or_create("hooks").ok_or("`hooks` is no object")?;
                for (event, ours) in snippet["hooks"].as_object().into_iter().flatten() {
                    let list =
                        events.array_value_or_create(event).ok_or(format!("`hooks.{event}` is no list"))?;
                    if list.elements().iter().all(|known| known.to_serde_value().as_ref() != Some(&ours[0])) {
                        remove_handlers(&events, event);
                        list.append(input(&ours[0]));
                    }
                }
                Ok(())
            }),
        }
    }

    pub fn remove(&self, text: &str) -> Result<String, String> {
        match self {
            Self::Whole(_) => {
                Ok(if text.contains("git-smem installed this") { String::new() } else { text.to_owned() })
            }
            Self::Server(key, _) => edit_json(text, |root| {
                if let Some(ours) = root
                    .object_value(key)
                    .and_then(|servers| servers.get(SERVER))
                    .filter(|known| known.to_string().contains(SIGN))
                {
                    ours.remove();
                    drop_if_empty(root, key);
                }
                Ok(())
            }),
            Self::TomlServer => edit_toml(text, |document| {
                let servers = document.get_mut("mcp_servers").and_then(toml_edit::Item::as_table_like_mut);
                servers
                    .filter(|servers| {
                        servers.get(SERVER).is_some_and(|known| known.to_string().contains(SIGN))
                    })
                    .map(|servers| servers.remove(SERVER));
                Ok(())
            }),
            Self::Hooks(_) => edit_json(text, |root| {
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
}
