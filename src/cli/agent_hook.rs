//! `git-smem hook AGENT MOMENT [--root ID | --plugin]`. It comes before the argument parser, which would cost every tool call
//! time and answers misuse with status 2, which agents take as "block". It always exits with 0.

use std::io::{Read as _, Write as _};

use smem_agents::{HEADLESS, Moment, PLUGIN_FLAG, ROOT_FLAG};
use smem_base::Agent;
use smem_base::environment::Environment;

use crate::hook::HookLine;
use crate::install::git_hooks::Hook;
use crate::install::hook_log::record_fault;

const MAX_INPUT: u64 = 64 << 20;

/// Returns false if the command line is something else.
pub fn run() -> bool {
    let words: Vec<_> =
        std::env::args_os().skip(1).take(5).map(|word| word.to_string_lossy().into_owned()).collect();
    let [first, name, rest @ ..] = &words[..] else { return false };
    if first != "hook" || name.starts_with('-') || name.parse::<Hook>().is_ok() {
        return false;
    }
    let (environment, label): (Environment, _) =
        (std::env::vars_os().collect(), words[1..words.len().min(3)].join(" "));
    // We started this agent ourselves, so it is no session to give rules to or to capture.
    if environment.text(HEADLESS).is_some() {
        return true;
    }
    let (Ok(agent), Some(Ok(moment))) =
        (name.parse::<Agent>(), rest.first().map(|word| word.parse::<Moment>()))
    else {
        record_fault(&environment, &label, "there is no such hook");
        return true;
    };
    let root = match rest {
        [_, flag, root] if flag == ROOT_FLAG => root.parse().ok(),
        _ => None,
    };
    let line =
        HookLine { owner: agent, moment, root, is_plugin: rest.iter().any(|word| word == PLUGIN_FLAG) };
    let (for_timer, for_panic) = ((environment.clone(), label.clone()), (environment.clone(), label.clone()));
    // Every write is atomic, so stopping anywhere loses nothing but this round.
    let give_up = |(environment, label): &(Environment, String), cause: &str| {
        record_fault(environment, label, cause);
        std::process::exit(0)
    };
    // A panic's message may quote the command that was being read, so only its place is kept.
    std::panic::set_hook(Box::new(move |panic| {
        let place = panic.location().map(|place| format!(" at {place}")).unwrap_or_default();
        give_up(&for_panic, &format!("it panicked{place}"))
    }));
    drop(std::thread::Builder::new().spawn(move || {
        // A little before the agent would give up on us, and tell the person.
        std::thread::sleep(moment.timeout() * 9 / 10);
        give_up(&for_timer, "it ran out of time")
    }));
    let mut input = Vec::new();
    let read = std::io::stdin().take(MAX_INPUT).read_to_end(&mut input).map_err(anyhow::Error::from);
    match read.and_then(|_| {
        crate::hook::run(line, &input, &environment, std::env::current_dir().unwrap_or_default())
    }) {
        Ok(answer) => answer.into_iter().for_each(|answer| drop(writeln!(std::io::stdout(), "{answer}"))),
        Err(error) => record_fault(&environment, &label, &format!("{error:#}")),
    }
    true
}
