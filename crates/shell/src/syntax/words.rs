//! Words, with their quotations and expansions.

use super::reader::Reader;
use super::tree::{Piece, Spelling};
use crate::word::{Word, is_name};

/// Whether a character may end a word, or start something other than plain text.
fn is_sign(c: char) -> bool {
    matches!(
        c,
        ' ' | '\t' | '\n' | ';' | '&' | '|' | '<' | '>' | '(' | ')' | '\\' | '\'' | '"' | '`' | '$' | '}'
    )
}

impl Reader<'_> {
    pub(super) fn word(&mut self) -> Option<Spelling> {
        self.spelling(false)
    }

    /// A word that may be the name of a function, and so ends before `()`.
    pub(super) fn word_before_brackets(&mut self) -> Option<Spelling> {
        self.spelling(true)
    }

    fn spelling(&mut self, may_name_function: bool) -> Option<Spelling> {
        let start = self.at;
        let mut spelling = Spelling::default();
        loop {
            match self.rest().as_bytes() {
                [b'<' | b'>', b'(', ..] => {}
                [] | [b' ' | b'\t' | b'\n' | b';' | b'&' | b'|' | b'<' | b'>' | b')', ..] => break,
                [b'(', b')', ..] if may_name_function && !spelling.word.text.ends_with('=') => break,
                _ => {}
            }
            self.piece(&mut spelling, false);
        }
        let raw = Some(&self.line[start..self.at]).filter(|raw| !raw.is_empty())?;
        let span = Some(start..self.at);
        // The command has paid for its first word.
        if !may_name_function {
            self.spend();
        }
        // Transcripts come from Windows too, where a backslash divides a path.
        if (raw.contains(":\\") || raw.starts_with(".\\")) && !raw.contains(['\'', '"']) {
            raw.clone_into(&mut spelling.word.text);
        }
        spelling.word = Word { raw: raw.to_owned(), span, ..spelling.word };
        Some(spelling)
    }

    /// The text of a here-document whose variables and substitutions are expanded.
    pub(super) fn expanded_text(&mut self) -> Vec<Piece> {
        let mut spelling = Spelling::default();
        loop {
            spelling.keep(self.until(|c| matches!(c, '\\' | '`' | '$')));
            if self.rest().is_empty() {
                return spelling.pieces;
            }
            match self.eat("\\\"") {
                true => spelling.keep("\\\""),
                false => self.piece(&mut spelling, true),
            }
        }
    }

    /// Adds some plain text, a quotation or an expansion.
    fn piece(&mut self, spelling: &mut Spelling, is_quoted: bool) {
        let start = self.at;
        let piece = match self.next().unwrap_or_default() {
            '\\' => return self.escape(spelling, is_quoted),
            '\'' if !is_quoted => {
                spelling.keep(self.until(|c| c == '\''));
                self.closes("'");
                return;
            }
            '"' => {
                spelling.keep("");
                while !self.closes("\"") {
                    self.piece(spelling, true);
                }
                return;
            }
            '`' => {
                let inner = self.escaped_until("`");
                match ["\\`", "\\$", "\\\\"].iter().any(|escape| self.line[inner.clone()].contains(escape)) {
                    true => self.escaped_backticks(),
                    false => {
                        Piece::Output { nodes: self.again(inner, |reader| reader.list(&[]).0), is_quoted }
                    }
                }
            }
            '$' if !is_quoted && self.eat("'") => {
                let inner = self.escaped_until("'");
                without_escapes(&self.line[inner]).map_or(Piece::Other(Vec::new()), Piece::Quoted)
            }
            '$' if self.rest().starts_with("((") && self.eat("(") => Piece::Other(self.group(")", false)),
            '$' if self.eat("{") => {
                let inner = self.group("}", is_quoted);
                match self.line[start + 2..self.at].strip_suffix('}').filter(|name| is_name(name)) {
                    Some(name) => Piece::Variable { name: name.to_owned(), is_quoted, is_closed: true },
                    None => Piece::Other(inner),
                }
            }
            '$' if self.eat("(") => self.substitution(is_quoted),
            '$' if self.rest().starts_with(|c: char| c.is_ascii_digit() || "@*#?$!-".contains(c)) => {
                Piece::Variable { name: self.next().into_iter().collect(), is_quoted, is_closed: false }
            }
            '$' if self.rest().starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') => {
                let name = self.until(|c| !c.is_ascii_alphanumeric() && c != '_').to_owned();
                Piece::Variable { name, is_quoted, is_closed: false }
            }
            // Bash drops the sign of `$"text"`, and zsh keeps it.
            '$' if !is_quoted && self.rest().starts_with('"') => Piece::Other(Vec::new()),
            '<' | '>' if !is_quoted && self.eat("(") => {
                spelling.pieces.push(Piece::Quoted("/".to_owned()));
                Piece::Other(vec![self.substitution(false)])
            }
            // An array, an extended glob, or what zsh takes for a glob, as in `app/(auth)/page.tsx`.
            '(' if !is_quoted => {
                let inner = self.group(")", false);
                let text = &self.line[start..self.at];
                let is_folder =
                    self.rest().starts_with('/') && !text[1..].contains(|c| c != ')' && is_sign(c));
                if is_folder { Piece::Bare(text.to_owned(), start) } else { Piece::Other(inner) }
            }
            _ => {
                self.until(is_sign);
                let text = &self.line[start..self.at];
                if is_quoted {
                    return spelling.keep(text);
                }
                Piece::Bare(text.to_owned(), start)
            }
        };
        spelling.word.text.push_str(&self.line[start..self.at]);
        spelling.pieces.push(piece);
    }

    fn escape(&mut self, spelling: &mut Spelling, is_quoted: bool) {
        let start = self.at;
        match self.next() {
            Some('\n') => {}
            Some(c) if !is_quoted || "$`\"\\".contains(c) => spelling.keep(&self.line[start..self.at]),
            escaped => {
                self.expect(escaped.is_some());
                spelling.keep(&self.line[start - 1..self.at]);
            }
        }
    }

    /// The commands inside them could only be read from a copy without the backslashes.
    fn escaped_backticks(&mut self) -> Piece {
        self.expect(false);
        Piece::Other(Vec::new())
    }

    /// Passes text in which a backslash hides `end`, and returns its place.
    fn escaped_until(&mut self, end: &str) -> std::ops::Range<usize> {
        let mut inner = self.at..self.at;
        while !self.closes(end) {
            self.eat("\\");
            self.next();
            inner.end = self.at;
        }
        inner
    }

    pub(super) fn group(&mut self, end: &str, is_quoted: bool) -> Vec<Piece> {
        self.deeper(|reader| {
            let mut inner = Spelling::default();
            while !reader.closes(end) {
                reader.piece(&mut inner, is_quoted);
            }
            inner.pieces
        })
    }

    fn substitution(&mut self, is_quoted: bool) -> Piece {
        self.spend();
        // A here-document that was announced outside starts only after the whole line.
        let outer = std::mem::take(&mut self.documents);
        let nodes = self.up_to(")");
        self.documents = outer;
        Piece::Output { nodes, is_quoted }
    }
}

impl Spelling {
    /// Adds text that stands for itself.
    fn keep(&mut self, text: &str) {
        self.word.text.push_str(text);
        match self.pieces.last_mut() {
            Some(Piece::Quoted(last)) => last.push_str(text),
            _ => self.pieces.push(Piece::Quoted(text.to_owned())),
        }
    }
}

/// What `$'…'` stands for, unless it has an escape by number.
fn without_escapes(text: &str) -> Option<String> {
    let mut plain = String::new();
    let mut characters = text.chars();
    while let Some(c) = characters.next() {
        plain.push(match c {
            '\\' => match characters.next()? {
                'n' => '\n',
                't' => '\t',
                c @ ('\\' | '\'' | '"') => c,
                _ => return None,
            },
            c => c,
        });
    }
    Some(plain)
}
