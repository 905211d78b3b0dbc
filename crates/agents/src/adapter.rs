//! The questions that the rest of the program asks about an agent.

use std::path::{Path, PathBuf};

use serde_json::Value;
use smem_base::Agent;
use smem_base::environment::Environment;
use smem_guard::Machine;

use super::event::{Answer, Event, Moment};
use super::headless::Program;
use super::instructions::Instructions;
use super::settings::{Part, Settings};
use super::site::{Obstacle, Site};

pub trait Adapter: Sync {
    /// Its name in a sentence.
    fn title(&self) -> &'static str;

    /// Which instruction files it reads.
    fn instructions(&self) -> &'static Instructions;

    /// The folder of a person's own settings. Most agents have a variable that moves it.
    fn folder(&self, home: &Path, environment: &Environment) -> PathBuf;

    /// The folders that hold its transcripts.
    fn transcripts(&self, home: &Path, environment: &Environment) -> Vec<PathBuf>;

    /// Which files get our server, hooks and skills, and in what form.
    fn settings(&self, site: &Site) -> Settings;

    /// The file that lets it use our MCP tools when it runs headless, if it hides them there. That is a
    /// permission, so it is written only for a person who asks for it.
    fn headless_permit(&self, _site: &Site) -> Option<(PathBuf, Part)> {
        None
    }

    /// How to run it for one answer with no tools, if we know a way.
    fn headless(&self) -> Option<&'static Program> {
        None
    }

    /// Those of its own switches that keep it from using them. We report these, and never change one.
    fn obstacles(&self, _site: &Site) -> Vec<Obstacle> {
        Vec::new()
    }

    /// Whether this agent is the one that runs a hook from the settings of `owner`, another agent.
    fn borrows(&self, _owner: Agent, _input: &Value, _environment: &Environment) -> bool {
        false
    }

    /// Whether it sends a hook that it borrows the same input as one of its own.
    fn has_common_form(&self) -> bool {
        false
    }

    /// Whether our plugin is installed in it and switched on.
    fn has_plugin(&self, _site: &Site) -> bool {
        false
    }

    /// The file of the person's own that it always reads, for an agent that drops what a hook says at the start.
    fn personal_rules_file(&self, _site: &Site) -> Option<PathBuf> {
        None
    }

    /// Reads a hook's input. `None` means that there is nothing to do.
    fn event(&self, moment: Moment, input: &Value) -> Option<Event>;

    /// How often the session has been compacted, for an agent that runs no hook then. It may be slow.
    fn compactions(&self, _input: &Value) -> usize {
        0
    }

    /// Whether the model gets what a hook says before a call. If not, it is said after the call.
    fn takes_context_before(&self) -> bool {
        true
    }

    /// Whether a hook can correct a call without approving it. If not, the call is stopped with the right command.
    fn takes_rewrites(&self) -> bool {
        false
    }

    /// Whether another hook runs beside ours before a shell call. Each is given the line that the model wrote, and
    /// of two rewrites only one runs.
    fn has_rival_hook(&self, _site: &Site) -> bool {
        false
    }

    /// The shell that runs its lines on a machine, where that is not the person's own.
    fn shell(&self, _machine: &Machine, _environment: &Environment) -> Option<&'static str> {
        None
    }

    /// The machine on which one of its tools runs a line.
    fn machine(&self, tool: &str, environment: &Environment) -> Machine {
        let here = Machine::here(environment);
        let shell = if tool.eq_ignore_ascii_case("powershell") {
            Some("powershell")
        } else {
            self.shell(&here, environment)
        };
        Machine { shell: shell.map_or(here.shell, str::to_owned), ..here }
    }

    /// The folder in which the session began, if it tells its hooks.
    fn project(&self, _environment: &Environment) -> Option<PathBuf> {
        None
    }

    /// Whether a call failed, for an agent that says so only in its transcript. `tail` is the end of that.
    fn has_failed(&self, _tail: &str, _call: &str) -> Option<bool> {
        None
    }

    /// The transcript that gets an event's call, for an agent that may write it only after the hook has started.
    fn late_transcript(&self, _event: &Event) -> Option<PathBuf> {
        None
    }

    /// The id of the model's reply that asked for a call, if the end of the transcript has one.
    fn reply_of(&self, _tail: &str, _call: &str) -> Option<String> {
        None
    }

    /// What to print for an answer to that input. `None` means that the model would not get it.
    fn answer(&self, moment: Moment, answer: &Answer, input: &Value) -> Option<Value>;
}
