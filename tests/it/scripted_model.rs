//! A real agent on a person's path, set up to reach nothing but a scripted model on loopback.

use std::fs;
use std::io::{BufRead as _, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};

use serde_json::Value;
use smem_base::text::shell_word;

use crate::real_agents::edit_json;
use crate::world::{Person, write};

pub struct ScriptedModel {
    /// The person, with the environment that leads the agent to this model.
    pub person: Person,
    pub url: String,
    folder: PathBuf,
    server: Child,
}

impl ScriptedModel {
    /// Until it is given `replies`, the model says "Done." to everything.
    pub fn start(person: &Person, agent: &str) -> Self {
        let folder = person.world.path(&format!("model-of-{agent}"));
        write(&folder.join("replies.json"), "[]");
        write(&folder.join("requests.jsonl"), "");
        let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/clients/reader.js");
        let mut node = person.command("node");
        node.arg(script).arg(agent).arg(&folder).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut server = node.spawn().unwrap();
        let line = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let setup: Value = serde_json::from_str(&line).unwrap();

        let words =
            setup["program"].as_array().unwrap().iter().map(|word| shell_word(word.as_str().unwrap()));
        person.program(agent, &format!(r#"exec {} "$@""#, Vec::from_iter(words).join(" ")));
        let url = setup["url"].as_str().unwrap().to_owned();
        match agent {
            "codex" => lead_codex_to(person, &url),
            "gemini" => edit_json(person, ".gemini/settings.json", |all| {
                all["security"]["auth"]["selectedType"] = "gemini-api-key".into();
                all["privacy"]["usageStatisticsEnabled"] = false.into();
                // Otherwise it first asks a small model which one to use.
                all["model"]["name"] = "gemini-2.5-pro".into();
            }),
            _ => {}
        }
        let variables = setup["env"].as_object().unwrap().iter();
        let person = variables
            .fold(person.clone(), |person, (name, value)| person.with_env(name, value.as_str().unwrap()));
        Self { person, url, folder, server }
    }

    /// Sets the replies to come, as `tests/clients/reader.js` describes them, and forgets earlier requests.
    pub fn replies(&self, replies: Value) {
        write(&self.folder.join("replies.json"), replies.to_string());
        write(&self.folder.join("requests.jsonl"), "");
    }

    /// The body of each request so far.
    pub fn requests(&self) -> Vec<Value> {
        let lines = fs::read_to_string(self.folder.join("requests.jsonl")).unwrap();
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

impl Drop for ScriptedModel {
    fn drop(&mut self) {
        // Waiting closes its stdin, which ends it.
        drop(self.server.wait());
    }
}

fn lead_codex_to(person: &Person, url: &str) {
    let file = person.home.join(".codex/config.toml");
    let earlier = fs::read_to_string(&file).unwrap_or_default();
    let settings = format!(
        r#"model_provider = "mock"
model_providers.mock = {{ name = "mock", base_url = "{url}", env_key = "MOCK_KEY" }}
analytics.enabled = false
check_for_update_on_startup = false
{earlier}"#
    );
    write(&file, settings);
}

/// Every string in a request, such as the prompt.
pub fn texts(request: &Value) -> Vec<&str> {
    match request {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(texts).collect(),
        Value::Object(fields) => fields.values().flat_map(texts).collect(),
        _ => Vec::new(),
    }
}
