//! What all the rules together make of a call. The hook, `guard test` and the back-test each ask here.

use std::path::Path;
use std::rc::Rc;

use smem_shell::{Answer, Checkout, Disk};

use super::call::{Call, Scene};
use super::judge::{Hit, Judge};
use super::machine::{Machine, System};
use super::need::What;
use super::rule::{Cue, Rule};
use super::spec::{Act, Guard};
use super::tool::Tool;
use super::world::{Level, World};

/// A line that ends in this comment is not corrected, unless the guard is firm.
pub const AS_WRITTEN: &str = "# smem: as written";
/// Rewrites that still find work after so many rounds undo each other.
const MAX_ROUNDS: usize = 12;
const UNSURE: &str = "It cannot be told whether this call breaks the rule. Spell it plainly: a short line with no variable or \
                      substitution in the command, and `&&` after any `cd` or change of branch.";
const UNSURE_OF_BRANCH: &str = "It cannot be told whether this call breaks the rule, since its branch is not known. Name the \
                                branch, as in `git push origin NAME` or `git switch NAME && ...`.";
const UNSURE_OF_FILES: &str = "It cannot be told whether this call breaks the rule. Spell it plainly: name each file that it \
                               changes, or use your edit tool.";

/// A rule that has something to say of a call.
#[derive(Clone, Debug, PartialEq)]
pub struct Acting {
    pub rule: Rc<Rule>,
    pub checkout: Checkout,
    /// What the agent needs to know besides the fix.
    pub detail: String,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Verdict {
    #[default]
    Pass,
    /// With the corrected line.
    Rewrite(String),
    /// With the line to run instead, if there is one.
    Stop(Option<String>),
}

#[derive(Debug, Default)]
pub struct Ruling {
    pub verdict: Verdict,
    /// The rules that stop or correct the call.
    pub acting: Vec<Acting>,
    pub reminders: Vec<Acting>,
    /// Those that would have acted, had the agent not insisted.
    pub overridden: Vec<Acting>,
    /// Those that could not tell, and so let the call pass.
    pub unsure: Vec<Acting>,
    /// What rules with a need have to remember of the call, if it runs.
    pub facts: Vec<(Acting, What)>,
}

enum Response {
    Stop,
    Rewrite(String),
    Remind,
    Unsure,
}

impl Acting {
    fn is_same_rule(&self, other: &Self) -> bool {
        self.rule == other.rule && (self.rule.is_personal || self.checkout.git_dir == other.checkout.git_dir)
    }

    fn add_to(self, list: &mut Vec<Self>) {
        if !list.iter().any(|other| other.is_same_rule(&self)) {
            list.push(self);
        }
    }
}

impl Guard {
    pub fn holds_on(&self, machine: &Machine) -> bool {
        (self.systems.is_empty() || self.systems.contains(&machine.system))
            && (self.shells.is_empty() || self.shells.contains(&machine.shell))
    }

    /// What it makes of a line on its own: at the top of a repository, on a machine where it holds.
    pub fn try_on(&self, line: &str) -> Verdict {
        let system = self.systems.first().copied().unwrap_or(System::Linux);
        let machine = Machine { system, shell: self.shells.first().cloned().unwrap_or_default() };
        let tool = Tool::Shell { command: line.to_owned() };
        let world = Alone(Rc::new(Rule { guard: self.clone(), ..Rule::default() }));
        decide(Call { tool: &tool, folder: Path::new("/"), machine: &machine, outcome: None }, &world).verdict
    }
}

/// A world of one rule, and one repository that holds every folder.
struct Alone(Rc<Rule>);

impl Disk for Alone {
    fn checkout(&self, _: &Path) -> Option<Checkout> {
        Some(Checkout { top: "/".into(), git_dir: "/.git".into() })
    }
}

impl World for Alone {
    fn session_checkout(&self) -> Option<Checkout> {
        self.checkout(Path::new("/"))
    }

    fn rules(&self, _: &Checkout, _: &Cue) -> Vec<Rc<Rule>> {
        vec![self.0.clone()]
    }
}

impl<'a> Judge<'a> {
    /// The hits at which the guard's need is not met, and what it lacks.
    fn unmet(&self, mut hits: Vec<Hit<'a>>) -> (Vec<Hit<'a>>, String) {
        let Some(need) = &self.rule.guard.needs else { return (hits, String::new()) };
        let mut all = Vec::new();
        for hit in hits.iter_mut().filter(|hit| hit.step.is_some() || hit.shape.end_of_turn) {
            let lacks = self.lacks(need, hit.step);
            hit.answer = hit.answer.min(Answer::any(lacks.iter().map(|lack| lack.answer)));
            for lack in lacks {
                all.extend(Some(lack.words).filter(|words| !all.contains(words)));
            }
        }
        hits.retain(|hit| hit.answer != Answer::No);
        (hits, all.join(" "))
    }

    fn response(&self) -> Option<(Response, String)> {
        let guard = &self.rule.guard;
        let (hits, detail) = self.unmet(self.hits());
        let (sure, unsure): (Vec<_>, Vec<_>) = hits.iter().partition(|hit| hit.answer == Answer::Yes);
        let response = match guard.action {
            _ if sure.is_empty() => None,
            Act::Remind => Some(Response::Remind),
            Act::Stop => Some(Response::Stop),
            Act::Rewrite => match self.corrected(&sure) {
                Some(line) => (line != self.scene.text).then_some(Response::Rewrite(line)),
                None => Some(Response::Stop),
            },
        };
        let advice = || match () {
            _ if unsure.iter().any(|hit| self.lacks_branch(hit)) => UNSURE_OF_BRANCH,
            _ if unsure.iter().all(|hit| !hit.shape.path.is_empty()) => UNSURE_OF_FILES,
            _ => UNSURE,
        };
        match response {
            Some(response) => Some((response, detail)),
            None if unsure.is_empty() => None,
            None if !guard.firm || guard.action == Act::Remind => Some((Response::Unsure, detail)),
            None => Some((Response::Stop, if detail.is_empty() { advice().to_owned() } else { detail })),
        }
    }
}

/// Asks each rule once. Rewrites and stops are returned, and all else goes into the ruling.
fn round(call: Call, world: &dyn World, ruling: &mut Ruling) -> Vec<(Acting, Response)> {
    let scene = Scene::of(call, world);
    let cue = scene.cue();
    let mut holding = Vec::new();
    (ruling.reminders, ruling.unsure, ruling.facts) = Default::default();
    for checkout in scene.concerned() {
        for rule in world.rules(checkout, &cue).iter().filter(|rule| rule.guard.holds_on(call.machine)) {
            let judge = Judge { scene: &scene, rule, checkout };
            let acting = |detail| Acting { rule: rule.clone(), checkout: checkout.clone(), detail };
            let facts = rule.guard.needs.iter().flat_map(|need| judge.facts(need));
            ruling.facts.extend(facts.map(|what| (acting(String::new()), what)));
            let Some((response, detail)) = judge.response() else { continue };
            let acting = acting(detail);
            match response {
                _ if !rule.is_of_match() && world.level(checkout) == Level::Off => {}
                _ if ruling.overridden.iter().any(|other| other.is_same_rule(&acting)) => {}
                Response::Remind => acting.add_to(&mut ruling.reminders),
                Response::Unsure => acting.add_to(&mut ruling.unsure),
                Response::Stop | Response::Rewrite(_) => holding.push((acting, response)),
            }
        }
    }
    holding
}

/// Of the rules that hold a line, those whose turn it is. The team's come first, so that a personal rewrite never leads
/// round one of them. Nor is it made where it would undo what the team's have `corrected`, or lead into a team's stop.
fn due(
    mut holding: Vec<(Acting, Response)>,
    corrected: &[Acting],
    call: Call,
    world: &dyn World,
) -> Vec<(Acting, Response)> {
    let is_the_teams = |(acting, _): &(Acting, Response)| !acting.rule.is_personal;
    if holding.iter().any(is_the_teams) {
        holding.retain(is_the_teams);
        return holding;
    }
    let vetted = |(acting, response): (Acting, Response)| {
        let Response::Rewrite(command) = &response else { return Some((acting, response)) };
        let tool = &Tool::Shell { command: command.clone() };
        for (teams, then) in
            round(Call { tool, ..call }, world, &mut Ruling::default()).into_iter().filter(is_the_teams)
        {
            let is_undone = matches!(&then, Response::Rewrite(line) if call.tool.line() == Some(line));
            if is_undone || corrected.iter().any(|one| one.is_same_rule(&teams)) {
                return None;
            }
            if matches!(then, Response::Stop) {
                let detail = format!(
                    "Here that would break the team's rule {:?}, so find another way.",
                    teams.rule.name
                );
                return Some((Acting { detail, ..acting }, Response::Stop));
            }
        }
        Some((acting, response))
    };
    holding.into_iter().filter_map(vetted).collect()
}

/// Rewrites come first, and each may act on another's result. A stop holds for the line as it would run, so that no
/// rewrite leads round one.
fn apart_from(overridden: Vec<Acting>, call: Call, world: &dyn World) -> Ruling {
    let mut ruling = Ruling { overridden, ..Ruling::default() };
    let mut corrected: Option<Tool> = None;
    for _ in 0..MAX_ROUNDS {
        let now = Call { tool: corrected.as_ref().unwrap_or(call.tool), ..call };
        let holding = due(round(now, world, &mut ruling), &ruling.acting, now, world);
        let rewrite = holding.iter().find_map(|(acting, response)| match response {
            Response::Rewrite(line) => Some((acting, line)),
            _ => None,
        });
        if let Some((acting, line)) = rewrite {
            acting.clone().add_to(&mut ruling.acting);
            corrected = Some(Tool::Shell { command: line.clone() });
            continue;
        }
        if !holding.is_empty() {
            ruling.acting.clear();
            holding.into_iter().for_each(|(acting, _)| acting.add_to(&mut ruling.acting));
            return Ruling { verdict: Verdict::Stop(None), ..ruling };
        }
        let Some(Tool::Shell { command }) = corrected else { return ruling };
        if call.tool.line() == Some(&command) {
            return Ruling { acting: Vec::new(), ..ruling };
        }
        let may_rewrite =
            ruling.acting.iter().all(|one| world.level(&one.checkout) == Level::On) && world.takes_rewrites();
        let verdict = if may_rewrite { Verdict::Rewrite(command) } else { Verdict::Stop(Some(command)) };
        return Ruling { verdict, ..ruling };
    }
    Ruling { verdict: Verdict::Stop(None), ..ruling }
}

pub fn decide(call: Call, world: &dyn World) -> Ruling {
    let is_as_written = call.tool.line().is_some_and(|line| line.trim_end().ends_with(AS_WRITTEN));
    let mut ruling = apart_from(Vec::new(), call, world);
    loop {
        let is_repeated = matches!(ruling.verdict, Verdict::Stop(_)) && world.insists();
        let gives_way = |one: &&Acting| {
            !one.rule.guard.firm && (is_repeated || is_as_written && one.rule.guard.action == Act::Rewrite)
        };
        let more: Vec<_> = ruling.acting.iter().filter(gives_way).cloned().collect();
        if more.is_empty() {
            return ruling;
        }
        ruling = apart_from([ruling.overridden, more].concat(), call, world);
    }
}
