//! Having the person's own agent read something, which happens only when they ask and agree.

use std::time::Duration;

use anyhow::Result;
use serde_json::Value;
use smem_agents::Headless;
use smem_base::Agent;
use smem_base::error::{fail, misuse};

use super::context::Context;
use super::ui::Ui;

#[derive(clap::Args)]
pub struct ReaderArgs {
    /// Have this agent of yours do it, with no tools: claude, codex, gemini, copilot or opencode
    #[arg(long, value_name = "AGENT", hide_possible_values = true)]
    with: Option<Agent>,
    /// Send it without asking
    #[arg(long, short, requires = "with")]
    yes: bool,
    /// The model that the agent is to use, in place of its usual one
    #[arg(long, value_name = "NAME", requires = "with")]
    model: Option<String>,
    /// How many seconds the agent has for one answer
    #[arg(long, value_name = "SECONDS", default_value_t = 600, requires = "with")]
    timeout: u64,
}

pub struct Reader {
    pub agent: Agent,
    pub headless: Headless,
    is_agreed: bool,
}

impl ReaderArgs {
    pub fn reader(&self, context: &Context) -> Result<Option<Reader>> {
        let reader = |agent| {
            let timeout = Duration::from_secs(self.timeout);
            let headless = Headless::of(agent, &context.environment, self.model.as_deref(), timeout)?;
            Ok(Reader { agent, headless, is_agreed: self.yes })
        };
        self.with.map(reader).transpose()
    }
}

impl Reader {
    /// Says what will be sent, and asks. `less` tells how to send less.
    pub fn confirm(&self, ui: &Ui, amount: &str, content: &str, less: &str) -> Result<()> {
        let agent = self.agent;
        ui.alert(format!(
            "This sends {amount}, to your own {agent}, and so to its model's provider, at your cost.\n{content}"
        ));
        match () {
            _ if self.is_agreed => Ok(()),
            _ if !ui.is_interactive() => {
                Err(misuse("nothing was sent, since there is no terminal to ask at", "add --yes to send it"))
            }
            _ if ui.ask_key("Send it? [y]es  [n]o", "yn")? == Some('y') => Ok(()),
            _ => Err(fail("nothing was sent", less)),
        }
    }

    /// Gives `take` the JSON object in the agent's answer. One that it cannot take goes back once, with the reason.
    pub fn ask_for<T>(&self, prompt: &str, take: impl Fn(Value) -> Result<T>) -> Result<T> {
        let taken = |said: String| {
            let mut values =
                serde_json::Deserializer::from_str(&said[said.find('{').unwrap_or(0)..]).into_iter();
            let object = values.next().and_then(Result::ok).filter(Value::is_object);
            take(object.ok_or_else(|| {
                fail(
                    format!("{} answered with no JSON object", self.agent),
                    "try again, or with another --model",
                )
            })?)
        };
        taken(self.headless.ask(prompt)?).or_else(|fault| {
            taken(
                self.headless
                    .ask(&format!("{prompt}\nYour first answer was refused ({fault}). Answer again.\n"))?,
            )
        })
    }
}
