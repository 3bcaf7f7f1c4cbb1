//! Builds the syntax tree from pest's pairs.

use ebmc_core::diagnostic::Span;
use pest::Parser;

use super::grammar::{Grammar, Pair, Rule, span_of};
use super::tree::*;

pub struct TreeBuilder {
    /// Where the parsed text begins in the spec.
    pub offset: usize,
}

/// A pair's children without punctuation, which the grammar names only so that errors can mention it.
fn parts(pair: Pair) -> std::iter::Peekable<impl Iterator<Item = Pair>> {
    let is_punctuation = |rule| {
        let is_mark = matches!(rule, Rule::equals | Rule::colon | Rule::comma);
        let is_closer = matches!(rule, Rule::close_round | Rule::close_square | Rule::close_curly);
        let is_word = matches!(rule, Rule::on_word | Rule::for_word | Rule::in_word | Rule::if_word | Rule::else_word);
        is_mark || is_closer || is_word
    };
    pair.into_inner().filter(move |part| !is_punctuation(part.as_rule())).peekable()
}

fn required<'s>(parts: &mut impl Iterator<Item = Pair<'s>>) -> Pair<'s> {
    parts.next().expect("the grammar requires this part")
}

impl TreeBuilder {
    pub fn statement(&self, pair: Pair) -> Statement {
        let rule = pair.as_rule();
        let parts = &mut parts(pair);
        let keyword = required(parts);
        match rule {
            Rule::definition => {
                let kind = match keyword.as_str() {
                    "param" => DefinitionKind::Param,
                    "data" => DefinitionKind::Data,
                    "connect" => DefinitionKind::Connect,
                    "schedule" => DefinitionKind::Schedule,
                    other => unreachable!("`{other}` does not begin a definition"),
                };
                Statement::Definition {
                    kind,
                    name: self.name(required(parts)),
                    value: self.expression(required(parts)),
                }
            }
            Rule::family => Statement::Family {
                kind: if keyword.as_str() == "measure" { FamilyKind::Measure } else { FamilyKind::Constraint },
                name: self.name(required(parts)),
                value: self.expression(required(parts)),
                loops: parts.next().map_or_else(Vec::new, |loops| self.loops(loops)),
            },
            Rule::binding => Statement::Let {
                name: self.name(required(parts)),
                indices: match parts.next_if(|part| part.as_rule() == Rule::indices) {
                    Some(indices) => self::parts(indices).map(|name| self.name(name)).collect(),
                    None => Vec::new(),
                },
                value: self.expression(required(parts)),
                loops: parts.next().map_or_else(Vec::new, |loops| self.loops(loops)),
            },
            Rule::units => Statement::Units {
                name: self.name(required(parts)),
                role: parts.next_if(|part| part.as_rule() == Rule::role).map(|role| self.name(role)),
                kind: self.call(required(parts)),
                shape: parts.next().map_or_else(Vec::new, |shape| self.expressions(shape)),
            },
            Rule::weight => Statement::Weight {
                name: self.name(required(parts)),
                shape: parts
                    .next_if(|part| part.as_rule() == Rule::shape)
                    .map_or_else(Vec::new, |it| self.expressions(it)),
                start: parts.next().map(|start| self.expression(start)),
            },
            Rule::energy => Statement::Energy { keyword: self.span(&keyword), value: self.expression(required(parts)) },
            Rule::simulation | Rule::step_on_data => Statement::Step {
                kind: StepKind::of_keyword(keyword.as_str()).expect("the grammar admits only these steps"),
                name: parts
                    .next_if(|part| part.as_rule() == Rule::step_name)
                    .map(|name| self.name(required(&mut name.into_inner()))),
                rule: self.call(required(parts)),
                data: parts.next().map(|data| self.expression(data)),
            },
            other => unreachable!("{other:?} is not a statement"),
        }
    }

    pub fn invalid(&self, text: &str) -> Statement {
        let mut head = Grammar::parse(Rule::head, text).into_iter().flatten();
        let defines = head.next().filter(|keyword| {
            matches!(
                keyword.as_rule(),
                Rule::definer | Rule::family_word | Rule::let_word | Rule::units_word | Rule::weight_word
            )
        });
        let words = text.split(|c: char| !(c.is_alphanumeric() || c == '_')).filter(|word| !word.is_empty());
        Statement::Invalid {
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
        let Some(list) = parts.next() else { return Call::bare(&name) };
        let span = name.span.to(self.span(&list));
        let argument = |pair| {
            let parts = &mut self::parts(pair);
            let name = parts.next_if(|part| part.as_rule() == Rule::name).map(|name| self.name(name));
            let value = self.expression(required(parts));
            let value = match parts.next() {
                Some(loops) => self.comprehension(value, loops),
                None => value,
            };
            Argument { name, value }
        };
        Call { name, arguments: self::parts(list).map(argument).collect(), span }
    }

    fn expressions(&self, pair: Pair) -> Vec<Expr> {
        parts(pair).map(|item| self.expression(item)).collect()
    }

    fn loops(&self, pair: Pair) -> Vec<Clause> {
        let clause = |pair: Pair| {
            let parts = &mut parts(pair);
            let names = std::iter::from_fn(|| parts.next_if(|part| part.as_rule() == Rule::name));
            let names: Vec<Name> = names.map(|name| self.name(name)).collect();
            let expr = self.expression(required(parts));
            if names.is_empty() { Clause::If(expr) } else { Clause::For(names, expr) }
        };
        parts(pair).map(clause).collect()
    }

    fn comprehension(&self, body: Expr, loops: Pair) -> Expr {
        let loops = self.loops(loops);
        let (Clause::For(_, last) | Clause::If(last)) = &loops[loops.len() - 1];
        Expr { span: body.span.to(last.span), kind: ExprKind::Comprehension(Box::new(body), loops) }
    }

    fn list(&self, pair: Pair) -> ExprKind {
        let parts = &mut parts(pair);
        let mut items = Vec::new();
        while let Some(item) = parts.next().map(|item| self.expression(item)) {
            if let Some(loops) = parts.next_if(|part| part.as_rule() == Rule::loops) {
                return self.comprehension(item, loops).kind;
            }
            items.push(item);
        }
        ExprKind::List(items)
    }

    fn conditional(&self, pair: Pair) -> Expr {
        let parts = &mut parts(pair);
        let mut cases = Vec::new();
        let mut value = self.logic(required(parts));
        while let Some(condition) = parts.next() {
            cases.push([value, self.logic(condition)]);
            value = self.logic(required(parts));
        }
        match cases.first() {
            Some([first, _]) => {
                Expr { span: first.span.to(value.span), kind: ExprKind::Conditional(cases, value.into()) }
            }
            None => value,
        }
    }

    /// `None` for a lone `:`.
    fn subscript(&self, pair: Pair) -> Option<Expr> {
        let parts = &mut parts(pair);
        let from = parts.next_if(|part| part.as_rule() == Rule::expression).map(|from| self.expression(from));
        let Some(mark) = parts.next().map(|mark| self.span(&mark)) else { return from };
        let to = parts.next().map(|to| self.expression(to));
        if from.is_none() && to.is_none() {
            return None;
        }
        let [first, last] = [&from, &to].map(|end| end.as_ref().map_or(mark, |end| end.span));
        Some(Expr { span: first.to(last), kind: ExprKind::Slice([from, to].into()) })
    }

    /// Comparisons, joined by `and`, joined by `or`.
    fn logic(&self, pair: Pair) -> Expr {
        let joined = |mut operands: Vec<Expr>, kind: fn(Vec<Expr>) -> ExprKind| match &operands[..] {
            [first, .., last] => Expr { span: first.span.to(last.span), kind: kind(operands) },
            _ => operands.remove(0),
        };
        let parts = &mut parts(pair);
        let mut alternatives = Vec::new();
        let mut conditions = Vec::new();
        loop {
            let negations: Vec<Pair> =
                std::iter::from_fn(|| parts.next_if(|part| part.as_rule() == Rule::not_word)).collect();
            let mut condition = self.expression(required(parts));
            let mut rest = Vec::new();
            while let Some(relation) = parts.next_if(|part| part.as_rule() == Rule::relation) {
                rest.push((comparison(relation.as_str()), self.expression(required(parts))));
            }
            if let Some((_, last)) = rest.last() {
                condition =
                    Expr { span: condition.span.to(last.span), kind: ExprKind::Compare(Box::new(condition), rest) };
            }
            if let Some(first) = negations.first() {
                let span = self.span(first).to(condition.span);
                condition = Expr { span, kind: ExprKind::Not(negations.len(), Box::new(condition)) };
            }
            let word = parts.next().map(|word| word.as_rule());
            if word.is_none() && alternatives.is_empty() && conditions.is_empty() {
                return condition;
            }
            conditions.push(condition);
            if word != Some(Rule::and_word) {
                alternatives.push(joined(std::mem::take(&mut conditions), ExprKind::And));
            }
            if word.is_none() {
                return joined(alternatives, ExprKind::Or);
            }
        }
    }

    /// `base` with one more pair of square brackets after it.
    fn indexed(&self, base: Expr, pair: Pair) -> Expr {
        let span = base.span.to(self.span(&pair));
        let subscripts = parts(pair).map(|part| self.subscript(part)).collect();
        let (base, mut all) = match base.kind {
            ExprKind::Index(base, earlier) => (base, earlier),
            _ => (Box::new(base), Vec::new()),
        };
        all.push(subscripts);
        Expr { kind: ExprKind::Index(base, all), span }
    }

    pub fn expression(&self, pair: Pair) -> Expr {
        let span = self.span(&pair);
        let text = pair.as_str();
        let kind = match pair.as_rule() {
            Rule::expression => return self.conditional(pair),
            Rule::logic => return self.logic(pair),
            Rule::sum | Rule::product => return self.infix(pair),
            Rule::power => return self.power(pair),
            Rule::number => ExprKind::Number(text.replace('_', "").parse().expect("the grammar admits only numbers")),
            Rule::boolean => ExprKind::Bool(text == "true"),
            Rule::string => ExprKind::Text(text[1..text.len() - 1].into()),
            Rule::unknown => ExprKind::Unknown,
            Rule::name => ExprKind::Name(self.name(pair)),
            Rule::call => ExprKind::Call(self.call(pair)),
            Rule::list => self.list(pair),
            Rule::map => {
                let entries = parts(pair).map(parts);
                let entry = |mut entry| (self.name(required(&mut entry)), self.expression(required(&mut entry)));
                ExprKind::Map(entries.map(entry).collect())
            }
            other => unreachable!("{other:?} is not an expression"),
        };
        Expr { kind, span }
    }

    fn infix(&self, pair: Pair) -> Expr {
        let parts = &mut parts(pair);
        let first = self.expression(required(parts));
        let mut rest = Vec::new();
        while let Some(operator) = parts.next() {
            let operator = match operator.as_rule() {
                Rule::plus => Operator::Add,
                Rule::minus => Operator::Subtract,
                Rule::times => Operator::Multiply,
                Rule::over => Operator::Divide,
                Rule::modulo => Operator::Modulo,
                other => unreachable!("{other:?} is not an operator"),
            };
            rest.push((operator, self.expression(required(parts))));
        }
        match rest.last() {
            Some((_, last)) => Expr { span: first.span.to(last.span), kind: ExprKind::Infix(Box::new(first), rest) },
            None => first,
        }
    }

    fn power(&self, pair: Pair) -> Expr {
        // The pair's own span may include trailing whitespace.
        let mut span = self.span(&pair);
        let mut operands = Vec::new();
        let mut negated = false;
        for part in pair.into_inner() {
            span.end = self.span(&part).end;
            match part.as_rule() {
                Rule::sign => negated ^= part.as_str() == "-",
                Rule::caret | Rule::close_round => {}
                Rule::subscripts => {
                    let (is_negated, base) = operands.pop().expect("subscripts follow a name or a call");
                    operands.push((is_negated, self.indexed(base, part)));
                }
                _ => operands.push((std::mem::take(&mut negated), self.expression(part))),
            }
        }
        match operands.as_slice() {
            [(false, _)] => Expr { span, ..operands.remove(0).1 },
            _ => Expr { kind: ExprKind::Power(operands), span },
        }
    }
}

fn comparison(symbol: &str) -> Relation {
    match symbol {
        "==" => Relation::Equal,
        "!=" => Relation::Unequal,
        "<" => Relation::Less,
        "<=" => Relation::AtMost,
        ">" => Relation::Greater,
        ">=" => Relation::AtLeast,
        other => unreachable!("`{other}` is not a comparison"),
    }
}
