//! What the word at the cursor refers to.

use ebmc_core::diagnostic::Span;
use ebmc_language::check::{Entry, Parameter, Position, Type};
use ebmc_language::syntax::Keyword;

use super::cursor::{Cursor, Expected};

pub enum Symbol {
    Keyword(&'static Keyword),
    Builtin(Entry),
    /// An argument's name, or one of the words that it takes.
    Parameter(&'static Parameter),
    /// With the span of its name in the `for`.
    LoopVariable(Span),
    /// With the span of its name in the statement that defines it.
    Defined(Span),
}

impl Symbol {
    pub fn at(cursor: &Cursor) -> Option<Self> {
        let word = cursor.word?;
        let builtin = |position| Entry::find(word.text).filter(|entry| entry.position == position).map(Self::Builtin);
        let inner_word = || Keyword::find_inner(word.text).map(Self::Keyword);
        let parameter = match cursor.expected() {
            Expected::Keyword => return Keyword::find(word.text).map(Self::Keyword),
            Expected::Builtin(position) => return builtin(position),
            Expected::RoleOrUnitType => return builtin(Position::UnitType).or_else(inner_word),
            Expected::On => return None,
            Expected::Argument(callee) if cursor.neighbour(1) == "=" => {
                return callee.signature.parameter(word.text).map(Self::Parameter);
            }
            Expected::Argument(callee) => cursor.open_parameters(callee).into_iter().find(|open| open.is_positional()),
            Expected::ValueOf(parameter) => Some(parameter),
            Expected::Value(_) => None,
            Expected::Nothing if cursor.neighbour(-1) == "for" => None,
            Expected::Nothing => {
                let own = cursor.defined_names().into_iter().find(|name| name.span == word.span);
                return own.map(|name| Self::Defined(name.span));
            }
        };
        if cursor.neighbour(1) == "("
            || parameter.is_some_and(|parameter| matches!(parameter.accepts, Type::GradientRule))
        {
            return Entry::find(word.text).map(Self::Builtin).or_else(inner_word);
        }
        if let Some(parameter) = parameter.filter(|parameter| parameter.accepts.words().contains(&word.text)) {
            return Some(Self::Parameter(parameter));
        }
        if let Some(variable) = cursor.loop_variables().into_iter().find(|variable| variable.text == word.text) {
            return Some(Self::LoopVariable(variable.span));
        }
        let steps = parameter.map(|parameter| cursor.steps_for(parameter)).unwrap_or_default();
        if let Some(name) = cursor.defined_names().into_iter().chain(steps).find(|name| name.text == word.text) {
            return Some(Self::Defined(name.span));
        }
        match Entry::find(word.text) {
            Some(entry) if matches!(entry.position, Position::Expression(_)) => Some(Self::Builtin(entry)),
            _ => inner_word(),
        }
    }

    /// Where the spec defines it.
    pub fn definition(&self) -> Option<Span> {
        match self {
            Self::LoopVariable(span) | Self::Defined(span) => Some(*span),
            Self::Keyword(_) | Self::Builtin(_) | Self::Parameter(_) => None,
        }
    }
}
