//! The grammar of sh, bash and zsh, as far as it tells where commands and words begin and end.
//!
//! The reader only ever moves forward, so its time grows with the length of the line and with nothing
//! else. It goes on past a fault, since a line that was cut short still names its programs.

use super::word::Word;

/// A line past one of these limits is left unparsed. They are counts, so every machine agrees.
pub(super) const MAX_BYTES: usize = 64 << 10;
pub(super) const MAX_WORDS: usize = 2000;
pub(super) const MAX_DEPTH: usize = 24;

/// The longer come first. `<(` and `>(` start a word instead.
const REDIRECTIONS: [&str; 12] = ["<<<", "<<-", "&>>", "<<", ">>", "<&", ">&", "<>", ">|", "&>", "<", ">"];
/// Words that only continue or close a compound command.
const CLOSERS: [&str; 8] = ["then", "elif", "else", "fi", "do", "done", "esac", "}"];

#[derive(Default)]
pub(super) struct Command {
    /// With its assignments, and without its redirections.
    pub words: Vec<Word>,
    /// It follows a `|`.
    pub piped: bool,
    /// It takes a here-document, or its output goes to a file.
    pub writes: bool,
    /// The files that its output goes to.
    pub outputs: Vec<String>,
    /// Its errors go to `/dev/null`.
    pub silenced: bool,
}

pub(super) enum Node {
    Command(Command),
    /// A `cd` or an `export` in here has no effect outside.
    Subshell(Vec<Node>),
    /// What comes before `||`.
    MayFail(Vec<Node>),
}

#[derive(Default)]
pub(super) struct Syntax {
    pub nodes: Vec<Node>,
    /// The commands inside substitutions and functions.
    pub indirect: Vec<Node>,
    /// It has an operator such as `|` or `;`.
    pub is_compound: bool,
    pub is_faulty: bool,
}

/// Reads a line, and takes its words from `words_left`.
pub(super) fn read(line: &str, words_left: &mut usize) -> Syntax {
    let mut reader = Reader {
        line: &line[..line.floor_char_boundary(MAX_BYTES)],
        at: 0,
        depth: 0,
        words_left,
        here_documents: Vec::new(),
        syntax: Syntax { is_faulty: line.len() > MAX_BYTES, ..Syntax::default() },
    };
    let nodes = reader.list("");
    Syntax { nodes, ..reader.syntax }
}

struct Reader<'a> {
    line: &'a str,
    at: usize,
    depth: usize,
    words_left: &'a mut usize,
    /// The end marker of each one that starts on the next line, and whether tabs may come before it.
    here_documents: Vec<(String, bool)>,
    syntax: Syntax,
}

/// What came last in a list.
#[derive(Clone, Copy, PartialEq)]
enum After {
    Separator,
    Command,
    Pipe,
    /// `&&` or `||`.
    Condition,
}

impl<'a> Reader<'a> {
    fn rest(&self) -> &'a str {
        &self.line[self.at..]
    }

    fn next(&mut self) -> Option<char> {
        self.rest().chars().next().inspect(|c| self.at += c.len_utf8())
    }

    fn eat(&mut self, text: &str) -> bool {
        let is_next = self.rest().starts_with(text);
        self.at += if is_next { text.len() } else { 0 };
        is_next
    }

    fn expect(&mut self, holds: bool) {
        self.syntax.is_faulty |= !holds;
    }

    /// Whether `end` is next, which is then passed. At the end of the line it is missing.
    fn closes(&mut self, end: &str) -> bool {
        self.expect(!self.rest().is_empty());
        self.rest().is_empty() || self.eat(end)
    }

    fn give_up(&mut self) {
        (self.at, self.syntax.is_faulty) = (self.line.len(), true);
    }

    /// All recursion goes through here.
    fn deeper<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        if self.depth > MAX_DEPTH {
            self.give_up();
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    /// Passes spaces and a comment, but no end of a line.
    fn blanks(&mut self) {
        while self.eat(" ") || self.eat("\t") || self.eat("\\\n") {}
        if self.rest().starts_with('#') {
            self.at += self.rest().find('\n').unwrap_or(self.rest().len());
        }
    }

    /// Passes the end of a line, with the here-documents that it announced.
    fn newline(&mut self) -> bool {
        if !self.eat("\n") {
            return false;
        }
        for (marker, indented) in std::mem::take(&mut self.here_documents) {
            let is_ended = self.rest().split_inclusive('\n').any(|line| {
                self.at += line.len();
                marker == if indented { line.trim_start_matches('\t') } else { line }.trim_end_matches('\n')
            });
            self.expect(is_ended);
        }
        true
    }

    /// Commands up to `end`, which is `)`, a closing keyword, or nothing for the whole line.
    fn list(&mut self, end: &str) -> Vec<Node> {
        let (mut nodes, mut pipeline, mut after) = (Vec::new(), 0, After::Separator);
        loop {
            self.blanks();
            let is_complete = matches!(after, After::Separator | After::Command);
            if self.rest().is_empty() {
                self.expect(is_complete && end.is_empty() && self.here_documents.is_empty());
                return nodes;
            } else if self.newline() {
                after = if is_complete { After::Separator } else { after };
            } else if self.eat(")") {
                self.expect(is_complete && end == ")");
                if end == ")" {
                    return nodes;
                }
            } else if end == "esac" && [";;&", ";;", ";&"].iter().any(|operator| self.eat(operator)) {
                if !self.case_pattern() {
                    return nodes;
                }
                after = After::Separator;
            } else if let Some(operator) = self.operator() {
                self.expect(after == After::Command);
                self.syntax.is_compound = true;
                if operator == "||" && pipeline < nodes.len() {
                    let tried = nodes.split_off(pipeline);
                    nodes.push(Node::MayFail(tried));
                    pipeline = nodes.len();
                }
                after = match operator {
                    "|" | "|&" => After::Pipe,
                    "&&" | "||" => After::Condition,
                    _ => After::Separator,
                };
            } else {
                if matches!(after, After::Separator | After::Condition) {
                    pipeline = nodes.len();
                }
                match self.command(&mut nodes, after == After::Pipe) {
                    None => after = After::Command,
                    Some(closer) if closer == end => {
                        self.expect(is_complete);
                        return nodes;
                    }
                    Some(closer) => {
                        self.expect(matches!(
                            (closer, end),
                            ("then" | "elif" | "else", "fi") | ("do", "done")
                        ));
                        after = After::Separator;
                    }
                }
            }
        }
    }

    fn operator(&mut self) -> Option<&'static str> {
        let redirects = self.rest().starts_with("&>");
        ["&&", "||", "|&", "|", ";", "&"].into_iter().find(|operator| !redirects && self.eat(operator))
    }

    fn inner_list(&mut self, end: &str) -> Vec<Node> {
        self.deeper(|reader| reader.list(end))
    }

    /// Adds one command, simple or compound. If one of the [`CLOSERS`] stands there instead, returns that.
    fn command(&mut self, nodes: &mut Vec<Node>, piped: bool) -> Option<&'static str> {
        if self.eat("((") {
            self.group(")", false);
            let is_arithmetic = self.eat(")");
            self.expect(is_arithmetic);
            return None;
        }
        if self.eat("(") {
            self.spend();
            nodes.push(Node::Subshell(self.inner_list(")")));
            return None;
        }
        let first = if self.is_at_redirection() { None } else { self.word_before(Some("()")) };
        self.blanks();
        match first.as_ref().map_or("", |word| word.raw.as_str()) {
            "!" | "time" => {
                self.eat("-p ");
                self.blanks();
                return self.deeper(|reader| reader.command(nodes, piped));
            }
            "{" => nodes.extend(self.inner_list("}")),
            "if" => nodes.extend(self.inner_list("fi")),
            "while" | "until" => nodes.extend(self.inner_list("done")),
            "for" | "select" => {
                let header = self.simple(None);
                self.expect(!header.words.is_empty());
                self.eat(";");
                nodes.extend(self.inner_list("done"));
            }
            "case" => {
                self.word();
                self.line_breaks();
                let is_in = self.word().is_some_and(|word| word.raw == "in");
                self.expect(is_in);
                if self.case_pattern() {
                    nodes.extend(self.inner_list("esac"));
                }
            }
            "[[" => self.words_until("]]"),
            "function" => {
                self.word_before(Some("()"));
                self.blanks();
                self.eat("()");
                self.function_body();
            }
            word if CLOSERS.contains(&word) => return CLOSERS.into_iter().find(|closer| *closer == word),
            _ if self.eat("()") => self.function_body(),
            _ => {
                // One without words is the redirection after a compound command.
                let command = Command { piped, ..self.simple(first) };
                nodes.extend((!command.words.is_empty()).then_some(Node::Command(command)));
            }
        }
        None
    }

    fn line_breaks(&mut self) {
        self.blanks();
        while self.newline() {
            self.blanks();
        }
    }

    fn function_body(&mut self) {
        self.line_breaks();
        let mut body = Vec::new();
        let closer = self.deeper(|reader| reader.command(&mut body, false));
        self.expect(closer.is_none());
        self.syntax.indirect.push(Node::Subshell(body));
    }

    /// Passes the `a | b)` before a branch of `case`. Returns false if `esac` stands there instead.
    fn case_pattern(&mut self) -> bool {
        self.line_breaks();
        self.eat("(");
        let is_branch = self.word().is_none_or(|word| word.raw != "esac");
        if is_branch {
            self.words_until(")");
        }
        is_branch
    }

    /// Passes words and operators that run nothing.
    fn words_until(&mut self, end: &str) {
        self.line_breaks();
        while !self.closes(end) {
            if self.word().is_none() {
                self.next();
            }
            self.line_breaks();
        }
    }

    fn simple(&mut self, first: Option<Word>) -> Command {
        let mut command = Command { words: Vec::from_iter(first), ..Command::default() };
        loop {
            self.blanks();
            if self.is_at_redirection() {
                self.redirection(&mut command);
            } else if let Some(word) = self.word() {
                command.words.push(word);
            } else {
                return command;
            }
        }
    }

    fn is_at_redirection(&self) -> bool {
        let after_stream = self.rest().trim_start_matches(|c: char| c.is_ascii_digit()).as_bytes();
        self.rest().starts_with("&>")
            || matches!(after_stream, [b'<' | b'>', next, ..] if *next != b'(')
            || matches!(after_stream, [b'<' | b'>'])
    }

    fn redirection(&mut self, command: &mut Command) {
        let stream = &self.rest()[..self.rest().bytes().take_while(u8::is_ascii_digit).count()];
        self.at += stream.len();
        let operator = REDIRECTIONS.into_iter().find(|operator| self.eat(operator)).unwrap_or_default();
        self.blanks();
        let Some(target) = self.word() else { return self.expect(false) };
        match operator {
            "<<" | "<<-" => {
                command.writes = true;
                self.here_documents.push((target.text, operator == "<<-"));
            }
            "<" | "<<<" | "<&" | ">&" => {}
            _ if target.text == "/dev/null" => command.silenced |= stream == "2" || operator.starts_with('&'),
            _ => {
                command.writes = true;
                command.outputs.push(target.text);
            }
        }
    }

    fn spend(&mut self) {
        match self.words_left.checked_sub(1) {
            Some(left) => *self.words_left = left,
            None => self.give_up(),
        }
    }

    fn word(&mut self) -> Option<Word> {
        self.word_before(None)
    }

    /// The word that starts here, which `stop` ends as an operator would.
    fn word_before(&mut self, stop: Option<&str>) -> Option<Word> {
        let (start, mut text) = (self.at, String::new());
        loop {
            match self.rest().as_bytes() {
                [b'<' | b'>', b'(', ..] => {}
                [] | [b' ' | b'\t' | b'\n' | b';' | b'&' | b'|' | b'<' | b'>' | b')', ..] => break,
                _ if stop.is_some_and(|stop| self.rest().starts_with(stop)) && !text.ends_with('=') => break,
                _ => {}
            }
            self.piece(&mut text, false);
        }
        let (raw, span) = (Some(&self.line[start..self.at]).filter(|raw| !raw.is_empty())?, start..self.at);
        self.spend();
        // Transcripts come from Windows too, where a backslash divides a path.
        if (raw.contains(":\\") || raw.starts_with(".\\")) && !raw.contains(['\'', '"']) {
            raw.clone_into(&mut text);
        }
        Some(Word { raw: raw.to_owned(), text, span: Some(span) })
    }

    /// Passes one character, quotation or expansion, and adds what it stands for to `text`.
    fn piece(&mut self, text: &mut String, in_quotes: bool) {
        let start = self.at;
        match self.next().unwrap_or_default() {
            '\\' => match self.next() {
                Some('\n') => return,
                Some(c) if !in_quotes || "$`\"\\".contains(c) => return text.push(c),
                escaped => self.expect(escaped.is_some()),
            },
            '\'' if !in_quotes => {
                while !self.closes("'") {
                    text.extend(self.next());
                }
                return;
            }
            '"' => {
                while !self.closes("\"") {
                    self.piece(text, true);
                }
                return;
            }
            '`' => self.escaped_until("`"),
            '$' if !in_quotes && self.eat("'") => self.escaped_until("'"),
            '$' if self.rest().starts_with("((") => self.piece(&mut String::new(), false),
            '$' if self.eat("{") => self.group("}", in_quotes),
            '$' if self.eat("(") => self.substitution(),
            '<' | '>' if !in_quotes && self.eat("(") => self.substitution(),
            // An array, an extended glob, or what zsh takes for a glob, as in `app/(auth)/page.tsx`.
            '(' if !in_quotes => self.group(")", false),
            _ => {}
        }
        text.push_str(&self.line[start..self.at]);
    }

    fn escaped_until(&mut self, end: &str) {
        while !self.closes(end) {
            self.eat("\\");
            self.next();
        }
    }

    fn group(&mut self, end: &str, in_quotes: bool) {
        self.deeper(|reader| {
            let mut text = String::new();
            while !reader.closes(end) {
                reader.piece(&mut text, in_quotes);
            }
        });
    }

    fn substitution(&mut self) {
        self.spend();
        // A here-document that was announced outside starts only after the whole line.
        let outer = std::mem::take(&mut self.here_documents);
        let nodes = self.inner_list(")");
        self.here_documents = outer;
        self.syntax.indirect.push(Node::Subshell(nodes));
    }
}
