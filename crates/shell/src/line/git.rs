//! What git's commands mean beyond their words: aliases, switches of branch, and where a push goes.

use super::disk::{Checkout, Disk, Entry, NoDisk};
use super::expand::{Argument, HOLE};
use super::state::{ANY_TOP, Flow, State, Switches};
use super::step::{Step, folder_from};
use crate::arguments::{Arguments, Given, GivenFlag, Runs};
use crate::usage::Role;

/// The commands that may leave a working tree on some other branch, besides those that [`switch`] follows.
const MAY_SWITCH: [&[&str]; 4] =
    [&["gh", "pr", "checkout"], &["glab", "mr", "checkout"], &["git", "bisect"], &["git", "stash", "branch"]];

/// Adds to a step of git what its words leave out.
pub(super) fn complete(step: &mut Step, disk: &dyn Disk) {
    let git_dir = step.arguments.flag("--git-dir").and_then(|flag| Some(&flag.value.as_ref()?.text));
    if let Some(git_dir) = git_dir.or(step.variables.get("GIT_DIR")) {
        let path = folder_from(step.works_in.as_deref(), git_dir).filter(|path| path.ends_with(".git"));
        step.works_in = path.and_then(|path| Some(path.parent()?.to_owned()));
    }
    if step.arguments.subcommands.is_empty() {
        follow_alias(step, disk);
    }
    if step.arguments.is(&["git", "push"]) {
        name_targets(step, disk);
    }
}

fn follow_alias(step: &mut Step, disk: &dyn Disk) -> Option<()> {
    let Given { text: name, at, .. } = step.arguments.operands.first()?;
    let at = (*at)?;
    let alias = disk.setting(&step.checkout(disk)?, &format!("alias.{name}"))?;
    if let Some(line) = alias.strip_prefix('!') {
        let given = step.words[at + 1..].iter().map(|word| smem_base::text::shell_word(&word.text));
        step.arguments.runs.push(Runs::Line(format!("{line} {}", Vec::from_iter(given).join(" "))));
        return Some(());
    }
    step.words.splice(at..=at, shlex::split(&alias)?.into_iter().map(Argument::of));
    step.arguments = Arguments::read(&Vec::from_iter(step.words.iter().map(|word| word.text.as_str())));
    Some(())
}

/// Makes the operands of a push the remote, and then the branches that it writes to.
fn name_targets(step: &mut Step, disk: &dyn Disk) {
    let checkout = step.checkout(disk);
    let setting = |key: &str| disk.setting(checkout.as_ref()?, key);
    let current = step.branch(disk).unwrap_or(HOLE.into());
    let arguments = &mut step.arguments;
    if arguments.operands.is_empty() {
        let remote = setting(&format!("branch.{current}.remote"));
        arguments.operands.push(Given::implied(remote.as_deref().unwrap_or("origin")));
    }
    if arguments.has_any(&["--all", "--mirror"]) {
        arguments.operands.push(Given::implied("*"));
    } else if arguments.operands.len() == 1 && !arguments.has_any(&["--tags"]) {
        let target = match setting("push.default").as_deref() {
            Some("upstream" | "tracking") => setting(&format!("branch.{current}.merge")),
            Some("matching") => Some(HOLE.into()),
            _ => None,
        };
        let configured = setting(&format!("remote.{}.push", arguments.operands[0].text));
        arguments.operands.push(Given::implied(&configured.or(target).unwrap_or(current.clone())));
    }
    for (sign, flag) in [('+', "--force"), (':', "--delete")] {
        if arguments.operands[1..].iter().any(|spec| spec.text.starts_with(sign)) {
            arguments.add_flag(flag);
        }
    }
    for spec in &mut arguments.operands[1..] {
        spec.text = match spec.text.rsplit([':', '+']).next().unwrap_or_default() {
            "HEAD" | "@" => current.clone(),
            name => name.trim_start_matches("refs/").trim_start_matches("heads/").to_owned(),
        };
        spec.role = Some(Role::Target);
    }
}

/// The flags of the subcommand. Before `switch`, `-c` and `-C` mean something else.
fn own_flags(arguments: &Arguments) -> impl Iterator<Item = &GivenFlag> {
    let subcommand = arguments.subcommands.first().and_then(|given| given.at);
    arguments.flags.iter().filter(move |flag| flag.at > subcommand)
}

/// The branch that a step switches to, and whether that is sure to work.
struct Switch {
    branch: Option<String>,
    is_sure: bool,
}

fn switch(step: &Step, checkout: &Checkout, state: &State, disk: &dyn Disk) -> Option<Switch> {
    let arguments = &step.arguments;
    let to = |name: &str, is_sure| {
        Some(Switch { branch: Some(name.to_owned()).filter(|name| !name.contains(HOLE)), is_sure })
    };
    let is_branch = |name: &str| disk.has_ref(checkout, &format!("refs/heads/{name}"));
    let value = |names: &[&str]| {
        let flag = own_flags(arguments).find(|flag| names.contains(&&*flag.name))?;
        Some(&*flag.value.as_ref()?.text)
    };
    let words =
        Vec::from_iter([arguments.name()].into_iter().chain(arguments.positional().map(|one| &*one.text)));
    match words[..] {
        ["git", "checkout" | "switch", ref operands @ ..] => {
            let (creates, resets) = if words[1] == "switch" { ("-c", "-C") } else { ("-b", "-B") };
            if let Some(name) = value(&[creates, "--orphan"]) {
                return to(name, is_branch(name) != Some(true) && !state.changed_branches.contains(name));
            }
            if let Some(name) = value(&[resets]) {
                return to(name, true);
            }
            if arguments.has_any(&["--detach"]) {
                return to("HEAD", true);
            }
            let names_files = arguments.operands.iter().any(|one| one.at >= Some(arguments.flags_end))
                || arguments.has_any(&["--patch"]);
            let ([name], false) = (operands, names_files) else { return None };
            let is_remote = || disk.has_ref(checkout, &format!("refs/remotes/origin/{name}")) == Some(true);
            let is_file = || {
                step.path(name)
                    .and_then(|path| disk.entry(&path))
                    .is_some_and(|entry| entry != Entry::Missing)
            };
            match is_branch(name) {
                _ if *name == "." => None,
                _ if *name == "-" || name.starts_with('@') => to("\0", true),
                _ if arguments.has_any(&["--track"]) => to(name.split_once('/')?.1, true),
                None => to(name, true),
                Some(true) => to(name, !state.changed_branches.contains(*name)),
                Some(false) if is_remote() => to(name, true),
                Some(false) if is_file() => None,
                // It is a commit, or a branch that the line has made or fetched.
                Some(false) if step.has_changed_disk && !name.starts_with("origin/") => to(name, false),
                Some(false) => to("HEAD", false),
            }
        }
        ["git", "branch", .., new] if arguments.has_any(&["--move", "-M"]) => {
            let is_current = words.len() == 3 || step.branch(disk).as_deref() == Some(words[2]);
            let is_free = is_branch(new) != Some(true) && !state.changed_branches.contains(new);
            to(new, is_free || arguments.has_any(&["--force"])).filter(|_| is_current)
        }
        ["git", "rebase", _, name] => to(name, false),
        ["git", "symbolic-ref", "HEAD", name] => to(name.trim_start_matches("refs/heads/"), true),
        _ if MAY_SWITCH.iter().any(|command| words.starts_with(command)) => to("\0", true),
        _ => None,
    }
}

/// The names of the branches that a step may make or remove.
fn made_or_removed(step: &Step, disk: &dyn Disk) -> Vec<String> {
    let arguments = &step.arguments;
    if arguments.is(&["git", "branch"]) {
        let renamed = arguments.has_any(&["--move", "-M"]).then(|| step.branch(disk)).flatten();
        return arguments.operands.iter().map(|name| name.text.clone()).chain(renamed).collect();
    }
    let switches = arguments.is(&["git", "checkout"]) || arguments.is(&["git", "switch"]);
    let values = own_flags(arguments).filter(|_| switches).filter_map(|flag| flag.value.as_ref());
    let exists = |name: &str| disk.has_ref(&step.checkout(disk)?, &format!("refs/heads/{name}"));
    values.map(|name| name.text.clone()).filter(|name| exists(name) != Some(true)).collect()
}

/// The flow after an ordinary program.
pub(super) fn effect(step: &Step, mut state: State, disk: &dyn Disk) -> Flow {
    let checkout =
        ["git", "gh", "glab"].contains(&step.arguments.name()).then(|| step.checkout(disk)).flatten();
    let any = Checkout { top: ANY_TOP.into(), git_dir: ANY_TOP.into() };
    if step.works_in.is_none() && switch(step, &any, &state, &NoDisk).is_some() {
        state.switches = Switches::from([(any.top, None)]);
    }
    let switch = checkout.as_ref().and_then(|checkout| switch(step, checkout, &state, disk));
    state.changed_branches.extend(made_or_removed(step, disk));
    let Some((Switch { branch, is_sure }, checkout)) = switch.zip(checkout) else { return Flow::open(state) };
    let is_folder_missing = step.works_in.as_ref().and_then(|path| disk.entry(path)) == Some(Entry::Missing);
    let is_sure = is_sure && branch.is_some() && !is_folder_missing;
    let mut switched = state.clone();
    switched.switches.insert(checkout.top, branch);
    if is_sure { Flow::passes(switched) } else { Flow { passed: switched, failed: state } }
}

/// What the commands print with which a line asks git where it is.
pub(super) fn printed(step: &Step, disk: &dyn Disk) -> Option<String> {
    let start = step.arguments.subcommands.first()?.at?;
    match Vec::from_iter(step.words[start..].iter().map(|word| &*word.text))[..] {
        ["branch", "--show-current"]
        | ["symbolic-ref", "--short", "HEAD"]
        | ["symbolic-ref", "--short", "-q", "HEAD"] => step.branch(disk).filter(|name| name != "HEAD"),
        ["rev-parse", "--abbrev-ref", "HEAD" | "@"] => step.branch(disk),
        ["rev-parse", "--show-toplevel"] => Some(step.checkout(disk)?.top.to_string_lossy().into_owned()),
        _ => None,
    }
}
