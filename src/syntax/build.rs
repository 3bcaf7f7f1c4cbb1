//! pest's pairs to the syntax tree.

use pest::Parser;

use super::tree::*;
use super::{Grammar, Rule, span_of};
use crate::diagnostic::Span;

type Pair<'s> = pest::iterators::Pair<'s, Rule>;

pub struct Builder {
    /// Where the parsed text begins in the spec.
    pub offset: usize,
}

/// A pair's children, less the marks that are named only so that errors can mention them.
fn parts(pair: Pair) -> std::iter::Peekable<impl Iterator<Item = Pair>> {
    use Rule::{close_curly, close_round, close_square, colon, comma, equals, on_word};
    let is_mark = |rule| matches!(rule, equals | colon | comma | close_round | close_square | close_curly | on_word);
    pair.into_inner().filter(move |part| !is_mark(part.as_rule())).peekable()
}

fn required<'s>(parts: &mut impl Iterator<Item = Pair<'s>>) -> Pair<'s> {
    parts.next().expect("the grammar requires this part")
}

impl Builder {
    pub fn statement(&self, pair: Pair) -> Statement {
        let rule = pair.as_rule();
        let parts = &mut parts(pair);
        let keyword = required(parts);
        match rule {
            Rule::definition => {
                let definer = match keyword.as_str() {
                    "param" => Definer::Param,
                    "data" => Definer::Data,
                    "connect" => Definer::Connect,
                    _ => Definer::Schedule,
                };
                Statement::Definition {
                    definer,
                    name: self.name(required(parts)),
                    value: self.expression(required(parts)),
                }
            }
            Rule::units => Statement::Units {
                name: self.name(required(parts)),
                role: parts.next_if(|part| part.as_rule() == Rule::role).map(|role| self.name(role)),
                kind: self.call(required(parts)),
                shape: parts.next().map_or_else(Vec::new, |shape| self.expressions(shape)),
            },
            Rule::energy => Statement::Energy { keyword: self.span(&keyword), value: self.expression(required(parts)) },
            _ => Statement::Step {
                verb: match keyword.as_str() {
                    "learn" => Verb::Learn,
                    "evaluate" => Verb::Evaluate,
                    _ => Verb::Simulate,
                },
                name: parts
                    .next_if(|part| part.as_rule() == Rule::step_name)
                    .map(|name| self.name(required(&mut name.into_inner()))),
                rule: self.call(required(parts)),
                data: parts.next().map(|data| self.expression(data)),
            },
        }
    }

    pub fn broken(&self, text: &str) -> Statement {
        let mut head = Grammar::parse(Rule::head, text).into_iter().flatten();
        let defines = head.next().filter(|keyword| matches!(keyword.as_rule(), Rule::definer | Rule::units_word));
        let words = text.split(|c: char| !(c.is_alphanumeric() || c == '_')).filter(|word| !word.is_empty());
        Statement::Broken {
            defines: defines.and(head.next()).map(|name| self.name(name)),
            words: words.map(String::from).collect(),
        }
    }

    fn span(&self, pair: &Pair) -> Span {
        span_of(pair, self.offset)
    }

    fn name(&self, pair: Pair) -> Name {
        Name { text: pair.as_str().into(), span: self.span(&pair) }
    }

    fn call(&self, pair: Pair) -> Call {
        let parts = &mut parts(pair);
        let name = self.name(required(parts));
        let Some(list) = parts.next() else { return Call { span: name.span, name, arguments: Vec::new() } };
        let span = name.span.to(self.span(&list));
        let argument = |pair| {
            let parts = &mut self::parts(pair);
            let name = parts.next_if(|part| part.as_rule() == Rule::name).map(|name| self.name(name));
            Argument { name, value: self.expression(required(parts)) }
        };
        Call { name, arguments: self::parts(list).map(argument).collect(), span }
    }

    fn expressions(&self, pair: Pair) -> Vec<Expr> {
        parts(pair).map(|item| self.expression(item)).collect()
    }

    pub fn expression(&self, pair: Pair) -> Expr {
        let (span, text) = (self.span(&pair), pair.as_str());
        let kind = match pair.as_rule() {
            Rule::sum | Rule::product => return self.chain(pair),
            Rule::power => return self.tower(pair),
            Rule::number => ExprKind::Number(text.replace('_', "").parse().expect("the grammar admits only numbers")),
            Rule::boolean => ExprKind::Bool(text == "true"),
            Rule::string => ExprKind::Text(text[1..text.len() - 1].into()),
            Rule::unknown => ExprKind::Unknown,
            Rule::name => ExprKind::Name(self.name(pair)),
            Rule::call => ExprKind::Call(self.call(pair)),
            Rule::list => ExprKind::List(self.expressions(pair)),
            _ => {
                let entries = parts(pair).map(parts);
                let entry = |mut entry| (self.name(required(&mut entry)), self.expression(required(&mut entry)));
                ExprKind::Map(entries.map(entry).collect())
            }
        };
        Expr { kind, span }
    }

    fn chain(&self, pair: Pair) -> Expr {
        let parts = &mut parts(pair);
        let first = self.expression(required(parts));
        let mut rest = Vec::new();
        while let Some(operator) = parts.next() {
            let operator = match operator.as_rule() {
                Rule::plus => Operator::Add,
                Rule::minus => Operator::Subtract,
                Rule::times => Operator::Multiply,
                _ => Operator::Divide,
            };
            rest.push((operator, self.expression(required(parts))));
        }
        match rest.last() {
            Some((_, last)) => Expr { span: first.span.to(last.span), kind: ExprKind::Chain(Box::new(first), rest) },
            None => first,
        }
    }

    fn tower(&self, pair: Pair) -> Expr {
        // The pair's own span may take in the blanks after it.
        let mut span = self.span(&pair);
        let (mut operands, mut negated) = (Vec::new(), false);
        for part in pair.into_inner() {
            span.end = self.span(&part).end;
            match part.as_rule() {
                Rule::sign => negated ^= part.as_str() == "-",
                Rule::caret | Rule::close_round => {}
                _ => operands.push((std::mem::take(&mut negated), self.expression(part))),
            }
        }
        match operands.as_slice() {
            [(false, _)] => Expr { span, ..operands.remove(0).1 },
            _ => Expr { kind: ExprKind::Tower(operands), span },
        }
    }
}
