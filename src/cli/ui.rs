//! The one way to the terminal. Data goes to stdout and everything else to stderr, and no control
//! character of a transcript or a catalog gets through.

use std::io::{IsTerminal as _, Write as _};

use anyhow::Result;
use smem_base::text::printable;

/// Our own stdout was closed, as by `| head`.
#[derive(Debug, thiserror::Error)]
#[error("the output was closed")]
pub struct OutputClosed;

#[derive(Clone, Copy)]
pub enum Style {
    Bold = 1,
    Dim = 2,
    Red = 31,
    Green = 32,
    Yellow = 33,
}

pub struct Ui {
    pub json: bool,
    /// Whether the command is about the personal catalog, as its next steps then are too.
    pub(super) is_personal: bool,
    pub(super) pager: super::pager::Pager,
    quiet: bool,
    /// With colour, a random mark for our own styles, by which no text that we show can pass for one.
    colour: Option<String>,
    /// Lines are wrapped only for a terminal, so that `grep` finds whole ones.
    width: Option<usize>,
}

/// The end of an escape sequence, with parameters that take no width when lines are wrapped.
fn style_mark() -> String {
    uuid::Uuid::new_v4().as_bytes()[..6]
        .iter()
        .map(|byte| format!(";{byte}"))
        .chain(["m".to_owned()])
        .collect()
}

impl Ui {
    pub fn new(json: bool, quiet: bool) -> Self {
        let columns =
            console::Term::stdout().size_checked().map(|(_, columns)| usize::from(columns).clamp(40, 120));
        let wanted = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        Self {
            json,
            is_personal: false,
            pager: Default::default(),
            quiet,
            colour: (wanted && console::colors_enabled() && console::colors_enabled_stderr())
                .then(style_mark),
            width: columns,
        }
    }

    /// Whether a person is there to answer.
    pub fn is_interactive(&self) -> bool {
        std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
    }

    pub fn shows_progress(&self) -> bool {
        !self.quiet && std::io::stderr().is_terminal()
    }

    pub fn paint(&self, style: Style, text: impl std::fmt::Display) -> String {
        self.colour
            .as_ref()
            .map_or_else(|| text.to_string(), |mark| format!("\x1b[{}{mark}{text}\x1b[0{mark}", style as u8))
    }

    /// Spells out every control character but those of our own styles.
    fn safe(&self, text: &str) -> String {
        let mut safe = printable(text).into_owned();
        if let Some(mark) = &self.colour {
            for code in [0, 1, 2, 31, 32, 33] {
                safe = safe.replace(&format!("<U+001B>[{code}{mark}"), &format!("\x1b[{code}m"));
            }
        }
        safe
    }

    fn write(&self, text: &str) -> Result<()> {
        if self.pager.takes(text, true) {
            return Ok(());
        }
        match writeln!(std::io::stdout().lock(), "{text}") {
            Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Err(OutputClosed.into()),
            written => Ok(written?),
        }
    }

    /// A result for people. With `--json` it goes to stderr, so that stdout holds only the data.
    pub fn line(&self, text: impl AsRef<str>) -> Result<()> {
        if self.json {
            self.note(text);
            return Ok(());
        }
        self.write(&self.safe(text.as_ref().trim_end_matches([' ', '\n'])))
    }

    /// `label` and then `text`, wrapped to line up after the label.
    pub fn hanging(&self, label: &str, text: &str) -> String {
        let indent = " ".repeat(console::measure_text_width(label));
        let options = textwrap::Options::new(self.width.unwrap_or(usize::MAX / 2))
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        textwrap::fill(
            text.trim_end(),
            options.break_words(false).initial_indent(label).subsequent_indent(&indent),
        )
    }

    /// A labelled field of a record.
    pub fn field(&self, label: &str, text: impl AsRef<str>) -> Result<()> {
        self.line(self.hanging(&self.paint(Style::Dim, format!("{label:9} ")), text.as_ref()))
    }

    /// Rows in aligned columns under a heading. The last column is not padded.
    pub fn table(&self, heading: &[&str], rows: &[Vec<String>]) -> Result<()> {
        let cells = |column: usize| {
            rows.iter()
                .map(move |row| console::measure_text_width(&row[column]))
                .chain([heading[column].len()])
        };
        let widths: Vec<_> = (0..heading.len()).map(|column| cells(column).max().unwrap_or(0)).collect();
        let aligned = |row: &[String]| {
            let (last, others) = row.split_last().expect("a table has columns");
            let start: String = others
                .iter()
                .zip(&widths)
                .map(|(cell, width)| console::pad_str(cell, width + 2, console::Alignment::Left, None))
                .collect();
            if self.width.is_some_and(|width| console::measure_text_width(&start) + 24 < width) {
                self.hanging(&start, last)
            } else {
                start + last
            }
        };
        self.line(
            self.paint(Style::Dim, aligned(&heading.iter().map(ToString::to_string).collect::<Vec<_>>())),
        )?;
        rows.iter().try_for_each(|row| self.line(aligned(row)))
    }

    pub fn print_json(&self, value: &impl serde::Serialize) -> Result<()> {
        // JSON escapes the first 32 control characters only, and some terminals obey the others too.
        let mut json = String::new();
        for c in serde_json::to_string_pretty(value)?.chars() {
            if c.is_control() && c != '\n' {
                json += &format!("\\u{:04x}", u32::from(c))
            } else {
                json.push(c)
            }
        }
        self.write(&json)
    }

    /// `value` with `--json`, and otherwise what `plain` prints.
    pub fn report(&self, value: &impl serde::Serialize, plain: impl FnOnce() -> Result<()>) -> Result<()> {
        if self.json { self.print_json(value) } else { plain() }
    }

    /// Always shown, on stderr.
    pub fn alert(&self, text: impl AsRef<str>) {
        let text = self.safe(text.as_ref());
        if !self.pager.takes(&text, false) {
            // With stderr gone there is nobody left to tell.
            drop(writeln!(std::io::stderr().lock(), "{text}"));
        }
    }

    pub fn note(&self, text: impl AsRef<str>) {
        if !self.quiet {
            self.alert(text);
        }
    }

    pub fn hint(&self, text: impl AsRef<str>) {
        self.note(self.as_hint(text.as_ref()));
    }

    pub fn as_hint(&self, text: &str) -> String {
        let text = if self.is_personal { super::personal::staying(text) } else { text.to_owned() };
        format!("{} {text}", self.paint(Style::Dim, "hint:"))
    }

    pub fn warn(&self, text: impl AsRef<str>) {
        self.alert(format!("{} {}", self.paint(Style::Yellow, "warning:"), text.as_ref()));
    }

    /// Waits for one of `keys`. Escape and Ctrl-C answer `None`.
    pub fn ask_key(&self, question: &str, keys: &str) -> Result<Option<char>> {
        let terminal = console::Term::stderr();
        terminal.write_str(&self.safe(&format!("{question} ")))?;
        loop {
            let answer = match terminal.read_key_raw()? {
                console::Key::Char(key) if keys.contains(key.to_ascii_lowercase()) => {
                    Some(key.to_ascii_lowercase())
                }
                console::Key::CtrlC | console::Key::Escape | console::Key::Char('\x04') => None,
                _ => continue,
            };
            terminal.write_line(&answer.map(String::from).unwrap_or_default())?;
            return Ok(answer);
        }
    }

    /// Reads a line. An empty one answers `None`; Escape in it, or Ctrl-D, backs out with an error.
    pub fn ask_line(&self, question: &str) -> Result<Option<String>> {
        console::Term::stderr().write_str(&self.safe(&format!("{question} ")))?;
        let mut answer = String::new();
        if std::io::stdin().read_line(&mut answer)? == 0 || answer.contains('\x1b') {
            return Err(smem_base::error::fail("nothing was decided", "choose again"));
        }
        Ok(Some(answer.trim().to_owned()).filter(|answer| !answer.is_empty()))
    }
}
