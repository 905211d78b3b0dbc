use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;
use smem_base::error::fail;
use smem_base::files::TextFile;
use smem_base::text::{count, token_estimate, tokens};
use smem_lessons::learn::{Checked, Dossier, Judgement, Part};

use crate::app::Learning;
use crate::cli::context::Context;
use crate::cli::finding::Finding;
use crate::cli::memory::{print, with_learning};
use crate::cli::reader::{Reader, ReaderArgs};
use crate::cli::ui::Ui;
use crate::present;

const CONTENT: &str = "They hold failing commands and their output, what people typed, review comments, the agent's own notes,\n\
    and your rules and instruction files. Known secrets are removed. `git smem learn --print` shows the text.";

/// Have your own agent read the sessions for lessons and standing preferences
///
/// Its claims are checked against the sessions, and those that stand wait for `review`. With no flag, this says how
/// much waits to be read.
#[derive(clap::Args)]
#[command(after_help = "Example: git smem learn --with claude", group(clap::ArgGroup::new("way").arg("with")))]
pub struct Args {
    #[command(flatten)]
    reader: ReaderArgs,
    /// Print the parts that wait, each with instructions for its reader
    #[arg(long, group = "way")]
    print: bool,
    /// Take only the first N of the parts that wait
    #[arg(long, value_name = "N", conflicts_with = "apply")]
    parts: Option<NonZeroUsize>,
    /// Check a reader's answers, and keep the claims that stand; - is standard input
    #[arg(long, value_name = "FILE", group = "way")]
    apply: Option<PathBuf>,
    /// Treat everything as unread; the claims stay
    #[arg(long, conflicts_with = "apply")]
    again: bool,
    #[command(flatten)]
    finding: Finding,
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    let reader = args.reader.reader(context)?;
    let read =
        |file: &PathBuf| Learning::answers_in(&TextFile::read_or_stdin(file)?.text, &file.to_string_lossy());
    let answers = args.apply.as_ref().map(read).transpose()?;
    // An answer is checked against the sessions that were printed for it.
    with_learning(ui, context, &args.finding, answers.is_some(), |learning| {
        if args.again {
            learning.start_again()?;
        }
        let (dossier, most) = (learning.dossier()?, args.parts.map_or(usize::MAX, usize::from));
        if let Some(answers) = answers {
            let checked = learning.apply(&dossier, &answers, None)?;
            report(ui, context, learning, &dossier, &checked)?;
            return match checked.iter().filter(|one| matches!(one.judgement, Judgement::Refused(_))).count() {
                0 => Ok(()),
                refused => Err(fail(
                    format!("the check refused {}", count(refused, "claim")),
                    "give the reasons to the reader, and apply what it mends; the other claims are kept",
                )),
            };
        }
        let parts = if args.print {
            context.remember_view(&learning.finder)?;
            learning.hand_out(&dossier, most)?
        } else {
            learning.texts(&dossier, &learning.progress()?, most)
        };
        if parts.is_empty() {
            if !learning.finder.store.is_read_only() {
                learning.apply(&dossier, &[], None)?;
            }
            let answer = present::nothing_waits();
            return ui.report(&answer.json, || {
                ui.note(answer.text());
                Ok(())
            });
        }
        let size = parts.iter().map(|(_, text)| token_estimate(text)).sum::<usize>();
        let waiting = dossier.parts(&learning.progress()?).len();
        let some = if parts.len() < waiting { format!("{} of ", parts.len()) } else { String::new() };
        let amount =
            format!("{some}{}, of about {} tokens in all", count(waiting, "part"), tokens(size as f64));
        let Some(reader) = reader else {
            return show(ui, &parts, &amount, args.print, learning.finder.view.all_projects);
        };
        reader.confirm(
            ui,
            &amount,
            CONTENT,
            "take fewer sessions with --since, or fewer parts with --parts",
        )?;
        let agent = reader.agent;
        let mut checked = Vec::new();
        for number in 1..=parts.len() {
            ui.note(format!("{agent} reads part {number} of {} ...", parts.len()));
            let own = match read_next(ui, learning, &dossier, &reader) {
                Ok(own) => own,
                Err(error) => {
                    if !checked.is_empty() {
                        report(ui, context, learning, &dossier, &checked)?;
                    }
                    let command = if args.again { "without --again, the" } else { "the" };
                    let finished = count(number - 1, "finished part");
                    ui.note(format!("{finished} kept; {command} same command goes on from here."));
                    return Err(error);
                }
            };
            ui.note(format!("  {}", count(own.len(), "claim")));
            checked.retain(|earlier: &Checked| {
                own.iter()
                    .all(|one| one.name != earlier.name || matches!(one.judgement, Judgement::Refused(_)))
            });
            checked.extend(own);
        }
        report(ui, context, learning, &dossier, &checked)
    })
}

fn show(ui: &Ui, parts: &[(Part, String)], amount: &str, is_whole: bool, all_projects: bool) -> Result<()> {
    let learn = if all_projects { "git smem learn --all-projects" } else { "git smem learn" };
    let entry = |(part, text): &(Part, String)| json!({ "id": part.id, "tokens": token_estimate(text), "text": is_whole.then_some(text) });
    ui.report(&json!({ "parts": Vec::from_iter(parts.iter().map(entry)) }), || {
        if is_whole {
            ui.line(Vec::from_iter(parts.iter().map(|(_, text)| &**text)).join("\n"))?;
            ui.hint(format!("check the reader's answers with `{learn} --apply FILE`"));
        } else {
            ui.line(format!("Waiting to be read: {amount}."))?;
            ui.hint(format!(
                "have your agent read it with `{learn} --with AGENT`, or see it with `{learn} --print`"
            ));
        }
        Ok(())
    })
}

/// Has the first part that waits read. A faulty answer or a refused claim goes back to the reader once.
fn read_next(
    ui: &Ui,
    learning: &Learning,
    dossier: &Dossier,
    Reader { agent, headless, .. }: &Reader,
) -> Result<Vec<Checked>> {
    let Some((part, text)) = learning.hand_out(dossier, 1)?.pop() else { return Ok(Vec::new()) };
    let source = format!("what {agent} said");
    let ask = |text: &str| headless.ask(text).map(|said| Learning::answers_in(&said, &source));
    let mut answers = match ask(&text)? {
        Err(fault) => ask(&format!(
            "{text}\nYour first answer could not be read ({fault}). Answer with JSON alone.\n"
        ))??,
        Ok(answers) => answers,
    };
    answers.iter_mut().for_each(|answer| answer.part = Some(part.id.clone()));
    let mut checked = learning.apply(dossier, &answers, Some(agent.name()))?;
    if let Some(request) = part.second_request(&checked) {
        // The part is read and its claims are kept, whatever becomes of this.
        let second = ask(&request).flatten();
        let mut answers = second
            .inspect_err(|error| ui.warn(format!("the refused claims were not mended: {error}")))
            .unwrap_or_default();
        answers.iter_mut().for_each(|answer| answer.part = None);
        let mended = learning.apply(dossier, &answers, Some(agent.name()))?;
        checked.retain(|first| mended.iter().all(|second| second.name != first.name));
        checked.extend(mended);
    }
    Ok(checked)
}

fn report(
    ui: &Ui,
    context: &Context,
    learning: &Learning,
    dossier: &Dossier,
    checked: &[Checked],
) -> Result<()> {
    context.remember_view(&learning.finder)?;
    print(ui, present::checked(checked, dossier.parts(&learning.progress()?).len()))?;
    if checked.iter().any(|one| matches!(one.judgement, Judgement::Offered(_))) {
        ui.hint(if learning.finder.view.all_projects {
            "`git smem detect --all-projects` lists what is offered, and `git smem review --personal` makes your own rules of it"
        } else {
            "`git smem detect` lists what is offered, and `git smem review` lets you decide on it"
        });
    }
    Ok(())
}
