//! What guards make of a call.

use super::call::Call;
use super::machine::Machine;
use super::rewrite::corrected;
use super::spec::{Act, Guard};
use super::tool::Tool;

#[derive(Clone, Debug, PartialEq)]
pub enum Response {
    Stop,
    /// With the corrected line.
    Rewrite(String),
    Remind,
}

impl Guard {
    pub fn holds_on(&self, machine: &Machine) -> bool {
        (self.systems.is_empty() || self.systems.contains(&machine.system))
            && (self.shells.is_empty() || self.shells.contains(&machine.shell))
    }

    /// What a rewrite makes of a line, on a machine where it holds.
    pub fn try_on(&self, line: &str) -> Option<String> {
        let (tool, anywhere) = (
            Tool::Shell { command: line.to_owned() },
            Self { systems: Vec::new(), shells: Vec::new(), ..self.clone() },
        );
        match anywhere.judge(&Call::new(&tool, "", "", &|| None), &Machine::of_session("", None))? {
            Response::Rewrite(line) => Some(line),
            Response::Stop | Response::Remind => None,
        }
    }

    pub fn judge(&self, call: &Call, machine: &Machine) -> Option<Response> {
        if !self.holds_on(machine) {
            return None;
        }
        let hits = self
            .calls
            .iter()
            .flat_map(|shape| shape.hits(call).into_iter().map(|hit| (hit, &shape.edits[..])));
        let (hits, is_named): (Vec<_>, _) =
            (hits.collect(), self.calls.iter().any(|shape| shape.names(call)));
        (is_named || !hits.is_empty()).then(|| match self.action {
            Act::Remind => Response::Remind,
            Act::Rewrite if !is_named => call
                .script()
                .and_then(|script| corrected(call.line(), script, &hits))
                .map_or(Response::Stop, Response::Rewrite),
            Act::Rewrite | Act::Stop => Response::Stop,
        })
    }
}

/// What several guards make of one call. Each is known by its place in the list.
#[derive(Debug, Default, PartialEq)]
pub struct Ruling {
    pub stops: Vec<usize>,
    pub rewrites: Vec<usize>,
    pub reminders: Vec<usize>,
    /// The line after all rewrites.
    pub corrected: Option<String>,
}

/// Rewrites come first, and each may act on another's result. A stop holds for the line as it would run, so
/// that no rewrite leads round one.
pub fn rule_on(guards: &[&Guard], call: &Call, machine: &Machine) -> Ruling {
    let mut ruling = Ruling::default();
    loop {
        let tool = ruling.corrected.clone().map(|command| Tool::Shell { command });
        let again = tool.as_ref().map(|tool| Call::new(tool, call.top, call.folder, call.branch));
        let verdicts = guards.iter().enumerate().filter(|(at, _)| !ruling.rewrites.contains(at));
        let verdicts: Vec<_> = verdicts
            .filter_map(|(at, guard)| Some((at, guard.judge(again.as_ref().unwrap_or(call), machine)?)))
            .collect();
        let having =
            |wanted: Response| verdicts.iter().filter(move |(_, own)| *own == wanted).map(|(at, _)| *at);
        let rewrite = verdicts.iter().find_map(|(at, verdict)| match verdict {
            Response::Rewrite(line) => Some((*at, line.clone())),
            _ => None,
        });
        let Some((at, line)) = rewrite else {
            return Ruling {
                stops: having(Response::Stop).collect(),
                reminders: having(Response::Remind).collect(),
                ..ruling
            };
        };
        ruling.rewrites.push(at);
        ruling.corrected = Some(line);
    }
}
