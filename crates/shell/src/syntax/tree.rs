//! A command line as the grammar divides it.

use std::cell::OnceCell;
use std::rc::Rc;

use crate::word::Word;

#[derive(Default)]
pub(crate) struct Syntax {
    pub nodes: Vec<Node>,
    /// It has an operator such as `|` or `;`.
    pub is_compound: bool,
    pub is_faulty: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Joint {
    And,
    Or,
}

pub(crate) enum Node {
    Command(Command),
    /// `{ a; b; }`.
    Group(Vec<Node>),
    /// A `cd` or an `export` in here has no effect outside.
    Subshell(Vec<Node>),
    Pipeline(Vec<Node>),
    /// `a && b || c`.
    Chain(Box<Node>, Vec<(Joint, Node)>),
    Not(Box<Node>),
    Background(Box<Node>),
    /// Each condition with its body, and what comes after `else`.
    If(Vec<(Vec<Node>, Vec<Node>)>, Vec<Node>),
    /// `while`, `until`, or a `for` that counts.
    Loop(Vec<Node>),
    For {
        name: String,
        words: Vec<Spelling>,
        body: Vec<Node>,
    },
    Case(Vec<Spelling>, Vec<Vec<Node>>),
    /// `[[ … ]]` or `(( … ))`, which starts no program.
    Test(Vec<Spelling>),
    Function(String, Rc<Node>),
    /// A compound command with the redirections after it.
    Redirected(Box<Node>, Vec<Redirection>),
}

#[derive(Default)]
pub(crate) struct Command {
    /// With its assignments.
    pub words: Vec<Spelling>,
    pub redirections: Vec<Redirection>,
}

pub(crate) struct Redirection {
    /// The digits before the operator.
    pub stream: String,
    pub operator: &'static str,
    pub target: Spelling,
    /// A here-document's text, which stands only after the end of the line.
    pub document: Rc<OnceCell<Vec<Piece>>>,
}

/// A word, with the parts that the shell treats differently.
#[derive(Default)]
pub(crate) struct Spelling {
    pub word: Word,
    pub pieces: Vec<Piece>,
}

pub(crate) enum Piece {
    /// Text outside of quotes, and its place in the line.
    Bare(String, usize),
    Quoted(String),
    Variable {
        name: String,
        is_quoted: bool,
        /// It is written as `${name}`, so what follows cannot belong to it.
        is_closed: bool,
    },
    /// What some commands print.
    Output {
        nodes: Vec<Node>,
        is_quoted: bool,
    },
    /// Any other expansion, with the pieces inside it.
    Other(Vec<Piece>),
}

impl Redirection {
    fn is_output(&self) -> bool {
        self.operator.contains('>') && self.operator != ">&"
    }

    pub fn writes_a_file(&self) -> bool {
        self.is_output() && self.target.word.text != "/dev/null"
    }

    pub fn is_document(&self) -> bool {
        matches!(self.operator, "<<" | "<<-")
    }

    /// Whether what the command prints goes elsewhere.
    pub fn diverts(&self) -> bool {
        self.operator.starts_with(['>', '&']) && matches!(&*self.stream, "" | "1")
    }

    /// Whether it throws errors away.
    pub fn silences(&self) -> bool {
        self.is_output() && !self.writes_a_file() && (self.stream == "2" || self.operator.starts_with('&'))
    }
}

impl Piece {
    /// The text outside of quotes, also that inside of other expansions.
    pub fn bare_text(pieces: &[Self]) -> String {
        let text = |piece: &Self| match piece {
            Self::Bare(text, _) => text.clone(),
            Self::Other(inner) => Self::bare_text(inner),
            _ => " ".to_owned(),
        };
        pieces.iter().map(text).collect()
    }

    /// The lists of commands that run when these pieces are expanded.
    pub fn substitutions(pieces: &[Self]) -> Vec<&[Node]> {
        let mut found = Vec::new();
        for piece in pieces {
            match piece {
                Self::Output { nodes, .. } => found.push(&nodes[..]),
                Self::Other(inner) => found.extend(Self::substitutions(inner)),
                Self::Bare(..) | Self::Quoted(_) | Self::Variable { .. } => {}
            }
        }
        found
    }
}
