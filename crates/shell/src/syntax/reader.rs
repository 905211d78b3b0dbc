//! The reader's place in a line, its limits, and what lies between words.

use std::cell::OnceCell;
use std::ops::Range;
use std::rc::Rc;

use super::tree::{Piece, Syntax};

/// A line past one of these limits is left unparsed. They are counts, so every machine agrees.
pub(crate) const MAX_BYTES: usize = 1 << 20;
pub(crate) const MAX_WORDS: usize = 2000;
pub(crate) const MAX_DEPTH: usize = 24;

/// Reads a line, and takes its words from `words_left`.
pub(crate) fn read(line: &str, words_left: &mut usize) -> Syntax {
    let mut reader = Reader {
        line: &line[..line.floor_char_boundary(MAX_BYTES)],
        at: 0,
        depth: 0,
        words_left,
        documents: Vec::new(),
        syntax: Syntax { is_faulty: line.len() > MAX_BYTES, ..Syntax::default() },
    };
    let (nodes, _) = reader.list(&[]);
    let is_whole = reader.documents.is_empty();
    reader.expect(is_whole);
    Syntax { nodes, ..reader.syntax }
}

/// A here-document that starts on the next line.
pub(super) struct Announced {
    pub marker: String,
    pub drops_tabs: bool,
    /// Its marker has no quotes.
    pub is_expanded: bool,
    pub text: Rc<OnceCell<Vec<Piece>>>,
}

pub(super) struct Reader<'a> {
    pub line: &'a str,
    pub at: usize,
    depth: usize,
    words_left: &'a mut usize,
    pub documents: Vec<Announced>,
    pub syntax: Syntax,
}

impl<'a> Reader<'a> {
    pub fn rest(&self) -> &'a str {
        &self.line[self.at..]
    }

    pub fn next(&mut self) -> Option<char> {
        self.rest().chars().next().inspect(|c| self.at += c.len_utf8())
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let is_next = self.rest().starts_with(text);
        self.at += if is_next { text.len() } else { 0 };
        is_next
    }

    /// Passes the text up to the first character that `ends` it.
    pub fn until(&mut self, ends: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let text = &rest[..rest.find(ends).unwrap_or(rest.len())];
        self.at += text.len();
        text
    }

    pub fn expect(&mut self, holds: bool) {
        self.syntax.is_faulty |= !holds;
    }

    /// Whether `end` is next, which is then passed. At the end of the line it is missing.
    pub fn closes(&mut self, end: &str) -> bool {
        self.expect(!self.rest().is_empty());
        self.rest().is_empty() || self.eat(end)
    }

    fn give_up(&mut self) {
        self.at = self.line.len();
        self.syntax.is_faulty = true;
    }

    pub fn spend(&mut self) {
        match self.words_left.checked_sub(1) {
            Some(left) => *self.words_left = left,
            None => self.give_up(),
        }
    }

    /// All recursion goes through here.
    pub fn deeper<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        if self.depth > MAX_DEPTH {
            self.give_up();
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    /// Reads a part that has just been passed, as if it were the whole line.
    pub fn again<T>(&mut self, part: Range<usize>, read: impl FnOnce(&mut Self) -> T) -> T {
        let (line, at) = (self.line, self.at);
        (self.line, self.at) = (&line[..part.end], part.start);
        let result = self.deeper(read);
        (self.line, self.at) = (line, at);
        result
    }

    /// Passes spaces and a comment, but no end of a line.
    pub fn blanks(&mut self) {
        while self.eat(" ") || self.eat("\t") || self.eat("\\\n") {}
        if self.rest().starts_with('#') {
            self.until(|c| c == '\n');
        }
    }

    pub fn line_breaks(&mut self) {
        self.blanks();
        while self.eat("\n") {
            std::mem::take(&mut self.documents).into_iter().for_each(|document| self.document(document));
            self.blanks();
        }
    }

    fn document(&mut self, Announced { marker, drops_tabs, is_expanded, text }: Announced) {
        let start = self.at;
        let mut end = None;
        while end.is_none() && !self.rest().is_empty() {
            let line_start = self.at;
            let line = self.until(|c| c == '\n');
            self.eat("\n");
            let line = if drops_tabs { line.trim_start_matches('\t') } else { line };
            end = (line == marker).then_some(line_start);
        }
        self.expect(end.is_some());
        let body = start..end.unwrap_or(self.at);
        let mut pieces = match is_expanded {
            true => self.again(body, Self::expanded_text),
            false => vec![Piece::Quoted(self.line[body].to_owned())],
        };
        if drops_tabs {
            drop_leading_tabs(&mut pieces);
        }
        text.get_or_init(|| pieces);
    }
}

fn drop_leading_tabs(pieces: &mut [Piece]) {
    for (place, piece) in pieces.iter_mut().enumerate() {
        let Piece::Quoted(text) = piece else { continue };
        let lines = text.split('\n').enumerate().map(|(number, line)| match place == 0 || number > 0 {
            true => line.trim_start_matches('\t'),
            false => line,
        });
        *text = Vec::from_iter(lines).join("\n");
    }
}
