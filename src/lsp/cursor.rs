//! What may stand at a place in a statement, which may be half typed.

use ebmc_language::check::{Entry, Parameter, Position, Type, ValueKind};
use ebmc_language::syntax::{self, Name, Statement, StepKind, Token, TokenKind};

use super::loops;

pub struct Cursor<'s> {
    pub source: &'s str,
    /// The statement's tokens, without its comments.
    tokens: Vec<Token<'s>>,
    /// The word that the cursor touches, or else the token after it.
    index: usize,
    pub word: Option<Token<'s>>,
    /// The brackets around it, outermost first.
    openers: Vec<usize>,
    is_in_prose: bool,
}

/// What the grammar expects at the cursor.
pub enum Expected {
    Keyword,
    /// The name that a statement defines, or anything else that cannot be suggested.
    Nothing,
    Builtin(Position),
    RoleOrUnitType,
    On,
    /// The start of an argument: its name, or its value if it may be given by position.
    Argument(Entry),
    /// The value of a named argument.
    ValueOf(&'static Parameter),
    Value(&'static [ValueKind]),
}

impl<'s> Cursor<'s> {
    pub fn new(source: &'s str, offset: usize) -> Self {
        let mut tokens = syntax::tokens(source, syntax::statement_at(source, offset));
        let before = tokens.iter().rfind(|token| token.span.start < offset);
        let is_in_prose = before.is_some_and(|token| match token.kind {
            TokenKind::Comment | TokenKind::Number => offset <= token.span.end,
            TokenKind::Text => offset < token.span.end || offset == token.span.end && !token.text[1..].ends_with('"'),
            _ => false,
        });
        tokens.retain(|token| token.kind != TokenKind::Comment);
        let touches =
            |token: &Token| token.kind == TokenKind::Name && (token.span.start..=token.span.end).contains(&offset);
        let word = tokens.iter().position(touches);
        let index = word.unwrap_or_else(|| tokens.partition_point(|token| token.span.start < offset));
        let mut openers = Vec::new();
        for (position, token) in tokens[..index].iter().enumerate() {
            if token.kind == TokenKind::Opener {
                openers.push(position);
            } else if token.kind == TokenKind::Closer {
                openers.pop();
            }
        }
        Self { source, word: word.map(|index| tokens[index]), tokens, index, openers, is_in_prose }
    }

    /// The token that lies this many places after the cursor's.
    pub fn neighbour(&self, distance: isize) -> &'s str {
        self.index.checked_add_signed(distance).and_then(|index| self.tokens.get(index)).map_or("", |token| token.text)
    }

    pub fn expected(&self) -> Expected {
        if self.is_in_prose {
            return Expected::Nothing;
        } else if !self.openers.is_empty() {
            return self.expected_in_brackets();
        }
        let before: Vec<&str> = self.tokens[..self.index].iter().map(|token| token.text).collect();
        let step = before.first().and_then(|word| StepKind::of_keyword(word));
        match (step, &before[..]) {
            (_, []) => Expected::Keyword,
            (Some(_), [_]) if self.word.is_some() && self.neighbour(1) == "=" => Expected::Nothing,
            (Some(kind), [_] | [_, _, "="]) => Expected::Builtin(Position::Rule(kind)),
            (Some(StepKind::Simulate), _) => Expected::Nothing,
            (Some(_), [_, _, rest @ ..]) if !rest.contains(&"on") => Expected::On,
            (Some(_), _) => Expected::Value(Type::Data.kinds()),
            (None, ["units", _, ":"]) => Expected::RoleOrUnitType,
            (None, ["units", _, ":", _]) => Expected::Builtin(Position::UnitType),
            (None, ["connect", _, "="]) => Expected::Value(&[ValueKind::Connectivity]),
            (None, ["data", _, "="]) => Expected::Value(Type::DataOrGraph.kinds()),
            (None, ["weight", .., "="]) => Expected::Value(Type::Values.kinds()),
            (None, ["schedule", _, "="]) => Expected::Value(Type::Temperature.kinds()),
            (None, _) if before.contains(&"=") => Expected::Value(Type::Formula.kinds()),
            (None, _) => Expected::Nothing,
        }
    }

    fn expected_in_brackets(&self) -> Expected {
        match (self.callee(), self.neighbour(-1)) {
            (Some(callee), "(" | ",") => Expected::Argument(callee),
            (Some(callee), "=") if let Some(named) = callee.signature.parameter(self.neighbour(-2)) => {
                Expected::ValueOf(named)
            }
            (_, "{") => Expected::Value(Type::Layer.kinds()),
            (_, "for") => Expected::Nothing,
            _ => Expected::Value(Type::Formula.kinds()),
        }
    }

    /// The built-in whose brackets are the nearest around the cursor.
    fn callee(&self) -> Option<Entry> {
        let opener = *self.openers.last().filter(|&&opener| self.tokens[opener].text == "(")?;
        Entry::find(self.tokens[opener.checked_sub(1)?].text)
    }

    /// The parameters of the nearest call that its other arguments have not taken. One that is given by position counts
    /// only before the cursor.
    pub fn open_parameters(&self, callee: Entry) -> Vec<&'static Parameter> {
        let mut open = Vec::from_iter(callee.signature.parameters);
        let mut depth = 0;
        for position in self.openers.last().map_or(0, |opener| opener + 1)..self.tokens.len() {
            let [before, token] = [position - 1, position].map(|position| self.tokens[position]);
            if depth == 0 && matches!(before.text, "(" | ",") && position != self.index {
                let is_named = self.tokens.get(position + 1).is_some_and(|next| next.text == "=");
                let taken = open.iter().position(|parameter| {
                    if is_named {
                        parameter.name == token.text
                    } else {
                        parameter.is_positional() && position < self.index
                    }
                });
                if let Some(taken) = taken.filter(|&taken| !open[taken].is_repeated()) {
                    open.remove(taken);
                }
            }
            depth += i32::from(token.kind == TokenKind::Opener) - i32::from(token.kind == TokenKind::Closer);
            if depth < 0 {
                break;
            }
        }
        open
    }

    /// Innermost first.
    pub fn loop_variables(&self) -> Vec<Token<'s>> {
        loops::variables(&self.tokens, &self.openers, self.index)
    }

    /// The names that the spec's statements define, even those that do not parse.
    pub fn defined_names(&self) -> Vec<Name> {
        syntax::parse(self.source).0.iter().filter_map(|statement| statement.defined_name().cloned()).collect()
    }

    /// The names of the earlier `simulate` steps, if a parameter takes one.
    pub fn steps_for(&self, parameter: &Parameter) -> Vec<Name> {
        let name = |statement| match statement {
            Statement::Step { kind: StepKind::Simulate, name, .. } => name,
            _ => None,
        };
        let statements =
            if matches!(parameter.accepts, Type::Start) { syntax::parse(self.source).0 } else { Vec::new() };
        statements.into_iter().filter_map(name).filter(|name| self.follows(name)).collect()
    }

    /// Whether a name is defined in an earlier statement.
    pub fn follows(&self, name: &Name) -> bool {
        self.tokens.first().is_some_and(|first| name.span.end <= first.span.start)
    }
}
