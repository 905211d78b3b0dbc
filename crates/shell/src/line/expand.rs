//! From a typed word to the arguments that it becomes.

use std::ops::Range;

use super::state::State;
use super::walk::{Dialect, Walk};
use crate::syntax::{Piece, Spelling};
use crate::word::{Word, is_name};

/// Stands in a text for a part that only running the line can tell. No program can be given this character.
pub const HOLE: char = '\0';
/// The most arguments that braces may make of one word. Past it the word is unknown.
const MAX_ALTERNATIVES: usize = 64;

#[derive(Clone, Debug, Default)]
pub struct Argument {
    /// What the program gets. A glob stands as it is.
    pub text: String,
    /// The glob by which the shell looks for files, with a backslash before each sign that means itself.
    pub glob: Option<String>,
    /// The places in the line of the signs that make it a glob.
    pub wildcards: Vec<usize>,
    /// The word that it comes from. That has no place if it stands in the text for an inner shell.
    pub typed: Word,
    /// Though it is not known, it is no flag: it comes from `xargs`, say.
    pub is_operand: bool,
}

impl Argument {
    pub(super) fn of(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn is_known(&self) -> bool {
        !self.text.contains(HOLE)
    }

    /// Whether it is unknown, and could be any flag.
    pub fn may_be_flag(&self) -> bool {
        !self.is_operand && self.text.trim_start_matches('-').chars().all(|c| c == HOLE) && !self.is_known()
    }

    /// Its bytes in the line, if they say just this argument.
    pub fn span(&self) -> Option<Range<usize>> {
        self.typed.span.clone().filter(|_| self.typed.text == self.text)
    }

    /// What a variable holds that gets one of the files of this glob.
    pub(super) fn one_match(&self) -> String {
        match (self.text.find(['*', '?', '[']), self.text.rfind(['*', '?', ']'])) {
            (Some(first), Some(last)) if self.glob.is_some() && first <= last => {
                let here = if first == 0 { "./" } else { "" };
                format!("{here}{}{HOLE}{}", &self.text[..first], &self.text[last + 1..])
            }
            _ => self.text.clone(),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Atom {
    /// A character outside of quotes, with its place in the line if it was typed there.
    Bare(char, Option<usize>),
    Kept(char),
    /// Quotes, which make an argument even with nothing between them.
    Quotes,
    /// Between two arguments.
    Gap,
}

fn kept(text: &str) -> impl Iterator<Item = Atom> {
    [Atom::Quotes].into_iter().chain(text.chars().map(Atom::Kept))
}

impl Atom {
    fn is_typed(self, wanted: char) -> bool {
        matches!(self, Self::Bare(c, Some(_)) if c == wanted)
    }

    fn character(self) -> Option<char> {
        match self {
            Self::Bare(c, _) | Self::Kept(c) => Some(c),
            Self::Quotes | Self::Gap => None,
        }
    }
}

/// The places of the first `{` that lists alternatives, of its commas and of its `}`.
fn braces(atoms: &[Atom]) -> Option<Vec<usize>> {
    let mut open: Vec<Vec<usize>> = Vec::new();
    let mut first: Option<Vec<usize>> = None;
    for (at, atom) in atoms.iter().enumerate() {
        if atom.is_typed('{') {
            open.push(vec![at]);
        } else if let Some(places) = open.last_mut().filter(|_| atom.is_typed(',')) {
            places.push(at);
        } else if let Some(mut places) = open.pop_if(|_| atom.is_typed('}')) {
            let is_range =
                || atoms[places[0]..at].windows(2).any(|pair| pair.iter().all(|one| one.is_typed('.')));
            if first.as_ref().is_none_or(|first| places[0] < first[0]) && (places.len() > 1 || is_range()) {
                places.push(at);
                first = Some(places);
            }
        }
    }
    first
}

fn alternatives(atoms: Vec<Atom>) -> Vec<Vec<Atom>> {
    let mut done = Vec::new();
    let mut waiting = vec![atoms];
    for _ in 0..MAX_ALTERNATIVES {
        let Some(atoms) = waiting.pop() else { return done };
        let Some(places) = braces(&atoms) else {
            done.push(atoms);
            continue;
        };
        let (before, after) = (&atoms[..places[0]], &atoms[places[places.len() - 1] + 1..]);
        match places.len() {
            2 => waiting.push([before, &[Atom::Kept(HOLE)], after].concat()),
            _ => waiting.extend(
                places.windows(2).rev().map(|pair| [before, &atoms[pair[0] + 1..pair[1]], after].concat()),
            ),
        }
    }
    vec![vec![Atom::Kept(HOLE)]]
}

fn argument(atoms: &[Atom], typed: &Word, dialect: Dialect) -> Argument {
    let text: String = atoms.iter().filter_map(|atom| atom.character()).collect();
    let has_class = text.find('[').is_some_and(|at| text[at..].contains(']'));
    let is_wildcard = |c: char| {
        "*?".contains(c) || has_class && "[]".contains(c) || dialect == Dialect::Zsh && "()".contains(c)
    };
    let (mut glob, mut wildcards, mut is_glob) = (String::new(), Vec::new(), false);
    for atom in atoms {
        match *atom {
            Atom::Bare(c, at) if is_wildcard(c) => {
                is_glob = true;
                wildcards.extend(at.filter(|_| typed.span.is_some()));
                // Bash takes `**` for `*`.
                if dialect == Dialect::Bash && c == '*' && glob.ends_with('*') && !glob.ends_with("\\*") {
                    continue;
                }
                // To zsh, brackets only group.
                glob.extend(Some(c).filter(|c| !"()".contains(*c)));
            }
            Atom::Bare(c, _) | Atom::Kept(c) => {
                glob.extend("*?[]\\".contains(c).then_some('\\').into_iter().chain([c]))
            }
            Atom::Quotes | Atom::Gap => {}
        }
    }
    let glob = Some(glob).filter(|_| is_glob && dialect != Dialect::PowerShell);
    Argument { text, glob, wildcards, typed: typed.clone(), is_operand: false }
}

/// The text of pieces in which no shell has anything to expand. Most words are such, and need no atoms.
fn literal(pieces: &[Piece]) -> Option<String> {
    let mut whole = String::new();
    for piece in pieces {
        match piece {
            Piece::Bare(text, _) if !text.contains(['{', '~', '*', '?', '[', ']', '(', ')']) => whole += text,
            Piece::Quoted(text) => whole += text,
            _ => return None,
        }
    }
    Some(whole).filter(|whole| !whole.is_empty())
}

/// `$1` and the like, inside a function or an inner shell. A word with a hole may have been any number of words.
fn parameter(name: &str, state: &State) -> Option<String> {
    let place = name.parse::<usize>().ok()?.checked_sub(1)?;
    let all = state.shell.parameters.as_ref()?;
    let is_placed = all.iter().take(place).all(|earlier| !earlier.contains(HOLE));
    is_placed.then(|| all.get(place).cloned().unwrap_or_default())
}

impl Walk<'_> {
    fn variable(&self, name: &str, state: &State) -> String {
        let shown = |path: &std::path::PathBuf| path.to_string_lossy().into_owned();
        let value = match (name, state.shell.variables.get(name)) {
            ("PWD", _) => state.shell.folder.as_ref().map(shown),
            ("HOME", None) => self.disk.home().as_ref().map(shown),
            (_, value) => value.cloned(),
        };
        value.unwrap_or(HOLE.into())
    }

    /// A variable's text or some output, outside of quotes.
    fn split(&self, text: &str, state: &State, atoms: &mut Vec<Atom>) {
        if state.shell.variables.contains_key("IFS") {
            return atoms.push(Atom::Kept(HOLE));
        }
        atoms.extend(text.chars().map(|c| match c {
            ' ' | '\t' | '\n' => Atom::Gap,
            _ if self.context.dialect == Dialect::Bash => Atom::Bare(c, None),
            _ => Atom::Kept(c),
        }));
    }

    fn atoms(&mut self, pieces: &[Piece], splits: bool, state: &mut State) -> Vec<Atom> {
        let mut atoms: Vec<Atom> = Vec::new();
        for (place, piece) in pieces.iter().enumerate() {
            match piece {
                Piece::Variable { is_closed: false, .. } if self.continues_variable(&pieces[place + 1..]) => {
                    Piece::substitutions(&pieces[place..])
                        .into_iter()
                        .for_each(|nodes| _ = self.output(nodes, state));
                    // The braces that are open here would not be closed.
                    atoms.truncate(atoms.iter().position(|atom| atom.is_typed('{')).unwrap_or(atoms.len()));
                    atoms.push(Atom::Kept(HOLE));
                    break;
                }
                Piece::Bare(text, start) => {
                    atoms.extend(text.char_indices().map(|(at, c)| Atom::Bare(c, Some(start + at))))
                }
                Piece::Quoted(text) => atoms.extend(kept(text)),
                Piece::Variable { name, is_quoted, .. }
                    if name == "@" && splits && state.shell.parameters.is_some() =>
                {
                    atoms.retain(|atom| *atom != Atom::Quotes);
                    for (at, parameter) in
                        state.shell.parameters.iter().flat_map(|all| all.iter()).enumerate()
                    {
                        atoms.extend((at > 0).then_some(Atom::Gap));
                        match !is_quoted && self.context.dialect == Dialect::Bash {
                            true => self.split(parameter, state, &mut atoms),
                            false => atoms.extend(kept(parameter)),
                        }
                    }
                }
                Piece::Variable { name, is_quoted, .. } => {
                    let value = parameter(name, state).unwrap_or_else(|| self.variable(name, state));
                    match splits && !is_quoted && self.context.dialect == Dialect::Bash {
                        true => self.split(&value, state, &mut atoms),
                        false => atoms.extend(value.chars().map(Atom::Kept)),
                    }
                }
                Piece::Output { nodes, is_quoted } => {
                    let output = self.output(nodes, state).unwrap_or(HOLE.into());
                    match splits && !is_quoted {
                        true => self.split(output.trim_end_matches('\n'), state, &mut atoms),
                        false => atoms.extend(kept(output.trim_end_matches('\n'))),
                    }
                }
                Piece::Other(inner) => {
                    Piece::substitutions(inner).into_iter().for_each(|nodes| _ = self.output(nodes, state));
                    let text = match &inner[..] {
                        [Piece::Quoted(text), ..] => text.clone(),
                        _ => Piece::bare_text(inner),
                    };
                    state.shell.forget_assigned(&text);
                    atoms.push(Atom::Kept(HOLE));
                }
            }
        }
        atoms
    }

    /// Whether what follows `$name` changes it: `:h` or `[1]` in zsh, and in bash `{a,b}`, which makes other names.
    fn continues_variable(&self, rest: &[Piece]) -> bool {
        const ZSH_MODIFIERS: &str = "aAcefFghlPqQrstuwW&";
        match (self.context.dialect, rest.first()) {
            (Dialect::Zsh, Some(Piece::Bare(text, _) | Piece::Quoted(text))) => {
                let modifier = text.strip_prefix(':').and_then(|rest| rest.chars().next());
                text.starts_with('[') || modifier.is_some_and(|letter| ZSH_MODIFIERS.contains(letter))
            }
            (Dialect::Bash, Some(Piece::Bare(text, _))) => {
                let extends = |part: &str| part.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_');
                let bare = Piece::bare_text(rest);
                let after_braces = bare.split_once('}').filter(|_| text.starts_with([',', '}']));
                text.strip_prefix('{').is_some_and(|list| list.split(',').any(extends))
                    || after_braces.is_some_and(|(_, after)| extends(after))
            }
            _ => false,
        }
    }

    /// Puts the home folder for each `~` that starts an assignment's value, or follows a colon in it.
    fn with_homes(&self, mut atoms: Vec<Atom>, state: &State) -> Vec<Atom> {
        let Some(equals) = atoms.iter().position(|atom| atom.is_typed('=')) else { return atoms };
        let name: String = atoms[..equals].iter().map(|atom| atom.character().unwrap_or(HOLE)).collect();
        if is_name(name.trim_end_matches('+')) {
            for at in (equals..atoms.len()).rev() {
                if at == equals || atoms[at].is_typed(':') {
                    atoms = self.with_home(atoms, at + 1, state);
                }
            }
        }
        atoms
    }

    /// Puts the home folder for a `~` at `start`.
    fn with_home(&self, mut atoms: Vec<Atom>, start: usize, state: &State) -> Vec<Atom> {
        if atoms.get(start).is_some_and(|atom| atom.is_typed('~')) {
            let is_own = atoms.get(start + 1).is_none_or(|next| next.is_typed('/') || next.is_typed(':'));
            let home = if is_own { self.variable("HOME", state) } else { HOLE.into() };
            atoms.splice(start..=start, kept(&home));
        }
        atoms
    }

    pub(super) fn expand(
        &mut self,
        Spelling { word, pieces }: &Spelling,
        state: &mut State,
    ) -> Vec<Argument> {
        let typed = Word { span: word.span.clone().filter(|_| !self.context.is_inner), ..word.clone() };
        if let Some(text) = literal(pieces) {
            return vec![Argument { text, typed, ..Argument::default() }];
        }
        let atoms = self.atoms(pieces, true, state);
        let mut arguments = Vec::new();
        for atoms in alternatives(atoms) {
            let mut atoms = self.with_home(atoms, 0, state);
            match self.context.dialect {
                Dialect::Bash => atoms = self.with_homes(atoms, state),
                // zsh keeps the empty word of `{a,}`.
                Dialect::Zsh if atoms.is_empty() && word.raw.starts_with('{') => atoms.push(Atom::Quotes),
                _ => {}
            }
            let parts = atoms.split(|atom| *atom == Atom::Gap).filter(|part| !part.is_empty());
            arguments.extend(parts.map(|part| argument(part, &typed, self.context.dialect)));
        }
        arguments
    }

    /// Pieces that make one text, as those of a here-document or an assignment do.
    pub(super) fn text(&mut self, pieces: &[Piece], state: &mut State) -> String {
        if let Some(text) = literal(pieces) {
            return text;
        }
        let atoms = self.atoms(pieces, false, state);
        let atoms = self.with_home(atoms, 0, state);
        self.with_homes(atoms, state).into_iter().filter_map(Atom::character).collect()
    }
}
