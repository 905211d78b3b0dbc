//! Lists, pipelines and compound commands.

use std::rc::Rc;

use super::reader::{Announced, Reader};
use super::tree::{Command, Joint, Node, Piece, Redirection, Spelling};

/// The longer come first. `<(` and `>(` start a word instead.
const REDIRECTIONS: [&str; 12] = ["<<<", "<<-", "&>>", "<<", ">>", "<&", ">&", "<>", ">|", "&>", "<", ">"];
/// What ends a list: the operators, and then the keywords.
const CLOSERS: [&str; 12] = [")", ";;&", ";;", ";&", "then", "elif", "else", "fi", "do", "done", "esac", "}"];

impl Reader<'_> {
    /// Whether a keyword or an operator is next.
    fn is_at(&self, token: &str) -> bool {
        let ends_word = |rest: &str| {
            rest.is_empty() || rest.starts_with([' ', '\t', '\n', ';', '&', '|', '(', ')', '<', '>'])
        };
        // It is asked some fifty times for each command, and the first byte nearly always tells.
        self.line.as_bytes().get(self.at) == token.as_bytes().first()
            && self
                .rest()
                .strip_prefix(token)
                .is_some_and(|rest| token.starts_with([')', ';']) || ends_word(rest))
    }

    fn keyword(&mut self, keyword: &str) -> bool {
        let is_next = self.is_at(keyword) && self.eat(keyword);
        if is_next {
            self.blanks();
        }
        is_next
    }

    fn closer(&self) -> Option<&'static str> {
        CLOSERS.into_iter().find(|closer| self.is_at(closer))
    }

    /// Commands up to one of `ends`, which is passed and returned. With none, they go to the end of the line.
    pub(super) fn list(&mut self, ends: &[&str]) -> (Vec<Node>, &'static str) {
        let mut nodes = Vec::new();
        loop {
            self.line_breaks();
            if self.rest().is_empty() {
                self.expect(ends.is_empty());
                return (nodes, "");
            }
            if let Some(closer) = self.closer() {
                self.eat(closer);
                if ends.contains(&closer) {
                    return (nodes, closer);
                }
                self.expect(false);
                continue;
            }
            let node = self.chain();
            let is_closed = self.closer().is_some();
            if !is_closed && self.eat("&") {
                self.syntax.is_compound = true;
                nodes.push(Node::Background(Box::new(node)));
                continue;
            }
            if !is_closed && self.eat(";") {
                self.syntax.is_compound = true;
            } else {
                self.expect(is_closed || self.rest().is_empty() || self.rest().starts_with('\n'));
            }
            nodes.push(node);
        }
    }

    pub(super) fn up_to(&mut self, end: &str) -> Vec<Node> {
        self.deeper(|reader| reader.list(&[end]).0)
    }

    /// Passes an operator that joins two commands, and the line breaks that may follow it.
    fn joins(&mut self, operator: &str) -> bool {
        let is_next = self.eat(operator);
        if is_next {
            self.syntax.is_compound = true;
            self.line_breaks();
        }
        is_next
    }

    fn chain(&mut self) -> Node {
        let first = self.pipeline();
        let mut others = Vec::new();
        loop {
            if self.joins("&&") {
                others.push((Joint::And, self.pipeline()));
            } else if self.joins("||") {
                others.push((Joint::Or, self.pipeline()));
            } else if others.is_empty() {
                return first;
            } else {
                return Node::Chain(Box::new(first), others);
            }
        }
    }

    fn pipeline(&mut self) -> Node {
        if self.keyword("!") {
            return Node::Not(Box::new(self.deeper(Self::pipeline)));
        }
        if self.keyword("time") {
            self.keyword("-p");
            return self.deeper(Self::pipeline);
        }
        let mut stages = vec![self.command()];
        while !self.rest().starts_with("||") && (self.joins("|&") || self.joins("|")) {
            stages.push(self.command());
        }
        if stages.len() == 1 { stages.remove(0) } else { Node::Pipeline(stages) }
    }

    fn command(&mut self) -> Node {
        self.spend();
        let Some(node) = self.compound() else { return self.simple() };
        let mut redirections = Vec::new();
        self.blanks();
        while self.is_at_redirection() {
            redirections.extend(self.redirection());
            self.blanks();
        }
        if redirections.is_empty() { node } else { Node::Redirected(Box::new(node), redirections) }
    }

    fn compound(&mut self) -> Option<Node> {
        Some(if self.rest().starts_with("((") {
            self.arithmetic()
        } else if self.eat("(") {
            Node::Subshell(self.up_to(")"))
        } else if self.keyword("{") {
            Node::Group(self.up_to("}"))
        } else if self.keyword("if") {
            self.deeper(Self::branches)
        } else if self.keyword("while") || self.keyword("until") {
            let mut nodes = self.up_to("do");
            nodes.extend(self.up_to("done"));
            Node::Loop(nodes)
        } else if self.keyword("for") || self.keyword("select") {
            self.each()
        } else if self.keyword("case") {
            self.deeper(Self::cases)
        } else if self.keyword("[[") {
            Node::Test(self.words_until("]]"))
        } else if self.keyword("function") {
            let name = self.word_before_brackets().unwrap_or_default();
            self.blanks();
            self.eat("()");
            self.function(name)
        } else {
            return None;
        })
    }

    fn arithmetic(&mut self) -> Node {
        self.eat("((");
        let pieces = vec![Piece::Other(self.group(")", false))];
        let is_closed = self.eat(")");
        self.expect(is_closed);
        Node::Test(vec![Spelling { pieces, ..Spelling::default() }])
    }

    fn branches(&mut self) -> Node {
        let mut branches = Vec::new();
        loop {
            let (condition, _) = self.list(&["then"]);
            let (body, closer) = self.list(&["elif", "else", "fi"]);
            branches.push((condition, body));
            match closer {
                "elif" => {}
                "else" => return Node::If(branches, self.list(&["fi"]).0),
                _ => return Node::If(branches, Vec::new()),
            }
        }
    }

    fn each(&mut self) -> Node {
        let counter = self.rest().starts_with("((").then(|| self.arithmetic());
        let name = self.word().map(|name| name.word.text);
        self.expect(counter.is_some() != name.is_some());
        self.line_breaks();
        let mut words = Vec::new();
        if self.keyword("in") {
            while let Some(word) = self.word() {
                words.push(word);
                self.blanks();
            }
        } else {
            words.push(Spelling { pieces: vec![Piece::Other(Vec::new())], ..Spelling::default() });
        }
        self.eat(";");
        self.line_breaks();
        let is_opened = self.keyword("do");
        self.expect(is_opened);
        let body = self.up_to("done");
        match name {
            Some(name) => Node::For { name, words, body },
            None => Node::Loop(counter.into_iter().chain(body).collect()),
        }
    }

    fn cases(&mut self) -> Node {
        let mut words = Vec::from_iter(self.word());
        self.line_breaks();
        let is_in = self.keyword("in");
        self.expect(is_in);
        let mut bodies = Vec::new();
        loop {
            self.line_breaks();
            if self.keyword("esac") {
                return Node::Case(words, bodies);
            }
            self.eat("(");
            words.extend(self.words_until(")"));
            let (body, closer) = self.list(&[";;&", ";;", ";&", "esac"]);
            bodies.push(body);
            if !closer.starts_with(';') {
                return Node::Case(words, bodies);
            }
        }
    }

    /// Words and operators that run nothing.
    fn words_until(&mut self, end: &str) -> Vec<Spelling> {
        let mut words = Vec::new();
        self.line_breaks();
        while !self.closes(end) {
            match self.word() {
                Some(word) => words.push(word),
                None => _ = self.next(),
            }
            self.line_breaks();
        }
        words
    }

    fn function(&mut self, name: Spelling) -> Node {
        self.line_breaks();
        Node::Function(name.word.text, Rc::new(self.deeper(Self::command)))
    }

    fn simple(&mut self) -> Node {
        let mut command = Command::default();
        if self.closer().is_none() && !self.is_at_redirection() {
            let first = self.word_before_brackets();
            self.blanks();
            if self.eat("()") {
                return self.function(first.unwrap_or_default());
            }
            command.words.extend(first);
        }
        loop {
            self.blanks();
            let is_empty = command.words.is_empty() && command.redirections.is_empty();
            if self.is_at_redirection() {
                command.redirections.extend(self.redirection());
                continue;
            }
            let word = if is_empty { None } else { self.word() };
            let Some(word) = word else {
                self.expect(!is_empty);
                return Node::Command(command);
            };
            command.words.push(word);
        }
    }

    fn is_at_redirection(&self) -> bool {
        let after_stream = self.rest().trim_start_matches(|c: char| c.is_ascii_digit()).as_bytes();
        self.rest().starts_with("&>")
            || matches!(after_stream, [b'<' | b'>', next, ..] if *next != b'(')
            || matches!(after_stream, [b'<' | b'>'])
    }

    fn redirection(&mut self) -> Option<Redirection> {
        let stream = self.until(|c| !c.is_ascii_digit()).to_owned();
        let operator = REDIRECTIONS.into_iter().find(|operator| self.eat(operator)).unwrap_or_default();
        self.blanks();
        let target = self.word();
        self.expect(target.is_some());
        let redirection = Redirection { stream, operator, target: target?, document: Rc::default() };
        if redirection.is_document() {
            let marker = &redirection.target.word;
            self.documents.push(Announced {
                marker: marker.text.clone(),
                drops_tabs: operator == "<<-",
                is_expanded: marker.raw == marker.text,
                text: redirection.document.clone(),
            });
        }
        Some(redirection)
    }
}
