//! Recognising a known failure by regular expressions: in a command, or in what it printed.

use serde::{Deserialize, Serialize};
use smem_base::expressions::Lazy;
use smem_shell::excerpt::{self, Standing};
use smem_shell::{Argument, Line, without_prefix};

use super::call::Outcome;

/// How much of each end of a long output is looked at.
const ENDS: usize = 64 << 10;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Causes {
    /// Expressions of which one must match an output line.
    pub cause: Vec<String>,
    /// One that the command must match as well.
    pub command: Option<String>,
}

/// [`Causes`] that are ready for use.
pub struct Recogniser {
    causes: Vec<Lazy>,
    command: Option<Lazy>,
}

impl Causes {
    pub fn recogniser(&self) -> Recogniser {
        Recogniser {
            causes: self.cause.iter().map(Lazy::new).collect(),
            command: self.command.as_ref().map(Lazy::new),
        }
    }

    pub(super) fn show_in(&self, command: &str, believed: &str) -> bool {
        // Building the search for secrets takes longer than all the rest. Only a cause that was learned from a
        // redacted or shortened line needs the lines as they are stored.
        let is_from_stored = self.cause.iter().any(|cause| cause.contains("REDACTED") || cause.contains('…'));
        let stored = is_from_stored.then(|| excerpt::for_storing(believed));
        let recogniser = self.recogniser();
        stored.as_deref().unwrap_or(believed).lines().any(|line| recogniser.knows(Some(command), line))
    }
}

impl Recogniser {
    /// Whether an output line shows the cause. It counts without a task runner's label, as in detection.
    /// With no command, the line alone decides.
    pub fn knows(&self, command: Option<&str>, line: &str) -> bool {
        let bare = without_prefix(line);
        let shows_cause = |cause: &Lazy| cause.is_match(line) || (bare != line && cause.is_match(bare));
        let commands = self.command.as_ref().zip(command);
        self.causes.iter().any(shows_cause) && commands.is_none_or(|(wanted, run)| wanted.matches_a_line(run))
    }
}

impl Outcome {
    pub(super) fn ends(&self) -> std::borrow::Cow<'_, str> {
        smem_base::text::clip_middle(&self.output, 2 * ENDS)
    }

    /// The lines that may tell of a failure. What a command prints that did not fail is often somebody else's text,
    /// such as a file or a log.
    pub(super) fn believed(&self, command: &str) -> String {
        let output = self.ends();
        match excerpt::unredacted(command, &output, self.failed) {
            (_, Standing::Shown) if self.failed == Some(true) => excerpt::select(&output),
            (_, Standing::Passed) => String::new(),
            (_, Standing::Shown) if self.failed == Some(false) && !command.contains(['|', ';', '\n']) => {
                String::new()
            }
            (lines, _) => lines,
        }
    }
}

/// Whether an expression matches a step of a line, or several at once, as for a pipe. Text in quotes or in a
/// here-document is left out.
pub(super) fn runs(expression: &str, text: &str, line: &Line) -> bool {
    let expression = Lazy::new(expression);
    if !line.is_parsed {
        return expression.matches_a_line(text);
    }
    let is_text = |word: &&Argument| {
        word.typed.raw != word.typed.text && word.typed.text.contains([' ', '\n', ';', '&', '|', '('])
    };
    let mut whole = text.to_owned();
    for span in line
        .steps
        .iter()
        .flat_map(|step| &step.words)
        .filter(is_text)
        .filter_map(|word| word.typed.span.clone())
    {
        if whole.get(span.clone()).is_some() {
            whole.replace_range(span.clone(), &"_".repeat(span.len()));
        }
    }
    let typed = |words: &[Argument]| {
        Vec::from_iter(words.iter().map(|word| if is_text(&word) { "'…'" } else { &word.typed.raw }))
            .join(" ")
    };
    let mut all =
        line.steps.iter().map(|step| typed(&step.words)).chain(whole.split("<<").next().map(str::to_owned));
    all.any(|one| expression.matches_a_line(&one))
}
