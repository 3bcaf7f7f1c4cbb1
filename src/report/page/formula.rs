//! An expression of the spec as it would stand in a paper.

use ebmc_core::graph::formula::Unary;
use ebmc_language::check::{FORMULA_FUNCTIONS, Function, Reduction};
use ebmc_language::syntax::{Argument, Call, Clause, Expr, ExprKind, Name, Operator, Relation};
use maud::html;

use super::math::{Math, Precedence};

/// A longer list ends in dots.
const MAX_ITEMS: usize = 10;

pub struct Typesetter<'t> {
    /// Gives the sum that a call stands for, if it is a built-in term.
    pub term: &'t dyn Fn(&Call) -> Option<Math>,
}

impl Typesetter<'_> {
    /// A condition stands in Iverson brackets.
    pub fn value(&self, expr: &Expr) -> Math {
        match &expr.kind {
            ExprKind::Number(value) => Math::number(*value),
            ExprKind::Bool(value) => Math::name(&value.to_string()),
            ExprKind::Text(text) => Math::new(Precedence::Atom, html! { mtext { "“" (text) "”" } }),
            ExprKind::Unknown => Math::name("?"),
            ExprKind::Name(name) => Math::name(&name.text),
            ExprKind::Call(call) => {
                (self.term)(call).or_else(|| self.function(call)).unwrap_or_else(|| self.call(call))
            }
            ExprKind::List(items) => self.list(items).fenced("(", ")"),
            ExprKind::Map(entries) => {
                Math::listed(entries.iter().map(|(name, value)| self.named(name, ":", value))).fenced("{", "}")
            }
            ExprKind::Infix(_, rest) if is_additive(rest[0].0) => {
                let (first, rest) = self.terms(expr);
                Math::joined(Precedence::Sum, first, rest)
            }
            ExprKind::Infix(first, rest) => self.product(first, rest),
            ExprKind::Power(operands) => self.power(operands, true),
            ExprKind::Index(base, brackets) => {
                let subscript = |given: &Option<Expr>| given.as_ref().map_or(Math::name(":"), |expr| self.value(expr));
                let base = self.value(base);
                let indices = Math::listed(brackets.iter().flatten().map(subscript));
                // A subscript of a subscript would be too small to read.
                let is_nested =
                    brackets.iter().flatten().flatten().any(|index| matches!(index.kind, ExprKind::Index(..)));
                if is_nested { base.applied_to(indices) } else { base.subscripted(indices) }
            }
            ExprKind::Slice(ends) => {
                let [from, to] = ends.each_ref().map(|end| end.as_ref().map(|end| self.value(end).markup));
                Math::new(
                    Precedence::Sum,
                    html! { mrow { (from.unwrap_or_default()) mi { ":" } (to.unwrap_or_default()) } },
                )
            }
            ExprKind::Conditional(cases, otherwise) => self.cases(cases, otherwise),
            ExprKind::Compare(..) | ExprKind::Not(..) | ExprKind::And(_) | ExprKind::Or(_) => {
                self.condition(expr).fenced("[", "]")
            }
            ExprKind::Comprehension(body, clauses) => {
                self.value(body).fenced("(", ")").subscripted(self.clauses(clauses))
            }
        }
    }

    fn cases(&self, cases: &[[Expr; 2]], otherwise: &Expr) -> Math {
        let table = html! {
            mtable {
                @for [value, condition] in cases {
                    mtr { mtd { (self.value(value).markup) } mtd { mtext { "if\u{a0}" } (self.condition(condition).markup) } }
                }
                mtr { mtd { (self.value(otherwise).markup) } mtd { mtext { "otherwise" } } }
            }
        };
        Math::new(Precedence::Reduction, html! { mrow { mo { "{" } (table) } })
    }

    fn list(&self, items: &[Expr]) -> Math {
        let mut shown: Vec<Math> = items.iter().take(MAX_ITEMS).map(|item| self.value(item)).collect();
        if items.len() > MAX_ITEMS {
            shown.push(Math::name("…"));
        }
        Math::listed(shown)
    }

    /// The first term of a sum, and each other with its sign.
    pub fn terms(&self, expr: &Expr) -> (Math, Vec<(&'static str, Math)>) {
        let signed = |(operator, term): &(Operator, Expr)| {
            (if *operator == Operator::Add { "+" } else { "−" }, self.value(term).at_least(Precedence::Reduction))
        };
        match &expr.kind {
            ExprKind::Infix(first, rest) if is_additive(rest[0].0) => {
                (self.value(first).at_least(Precedence::Negation), rest.iter().map(signed).collect())
            }
            _ => (self.value(expr), Vec::new()),
        }
    }

    /// A leading minus goes in front of the whole, unless there is a remainder.
    fn product(&self, first: &Expr, rest: &[(Operator, Expr)]) -> Math {
        let has_remainder = rest.iter().any(|(operator, _)| *operator == Operator::Modulo);
        let (is_negated, first) = match &first.kind {
            ExprKind::Power(operands) if operands[0].0 && !has_remainder => (true, self.power(operands, false)),
            _ => (false, self.value(first)),
        };
        let product = rest.iter().fold(first, |left, (operator, right)| match operator {
            Operator::Divide => left.over(self.value(right)),
            Operator::Modulo => {
                let divisor = self.value(right).at_least(Precedence::Power);
                Math::joined(Precedence::Sum, left.at_least(Precedence::Power), [("mod", divisor)])
            }
            _ => left.times(self.value(right)),
        });
        if is_negated { product.negated() } else { product }
    }

    fn power(&self, operands: &[(bool, Expr)], has_first_sign: bool) -> Math {
        let mut exponent = None;
        for (index, (is_negated, base)) in operands.iter().enumerate().rev() {
            let mut power = self.value(base);
            if let Some(exponent) = exponent {
                power = power.raised(exponent);
            }
            if *is_negated && (index > 0 || has_first_sign) {
                power = power.negated();
            }
            exponent = Some(power);
        }
        exponent.expect("a power has a base")
    }

    pub fn condition(&self, expr: &Expr) -> Math {
        let joined = |precedence, word, operands: &[Expr], tighter| {
            let operand = |operand| self.condition(operand).at_least(tighter);
            Math::joined(precedence, operand(&operands[0]), operands[1..].iter().map(|next| (word, operand(next))))
        };
        match &expr.kind {
            ExprKind::Or(operands) => joined(Precedence::Or, "∨", operands, Precedence::Comparison),
            ExprKind::And(operands) => joined(Precedence::And, "∧", operands, Precedence::Comparison),
            ExprKind::Not(count, operand) => {
                let operand = self.condition(operand).at_least(Precedence::Atom);
                Math::new(Precedence::Power, html! { @for _ in 0..*count { mo { "¬" } } (operand.markup) })
            }
            ExprKind::Compare(first, rest) => {
                let rest = rest.iter().map(|(relation, operand)| (relation_sign(*relation), self.value(operand)));
                Math::joined(Precedence::Comparison, self.value(first), rest)
            }
            _ => self.value(expr),
        }
    }

    /// `None` unless mathematics has a notation for it.
    fn function(&self, call: &Call) -> Option<Math> {
        let (function, arguments) = positional_call(call)?;
        Some(match (function, &arguments[..]) {
            (Function::Unary(Unary::Abs), [x]) => self.value(x).fenced("|", "|"),
            (Function::Unary(Unary::Floor), [x]) => self.value(x).fenced("⌊", "⌋"),
            (Function::Unary(Unary::Sqrt), [x]) => {
                Math::new(Precedence::Power, html! { msqrt { (self.value(x).markup) } })
            }
            (Function::Dot, [a, b]) => {
                let [a, b] = [a, b].map(|items| self.value(items).at_least(Precedence::Atom));
                Math::joined(Precedence::Sum, a, [("⋅", b)])
            }
            (Function::Reduce(Reduction::Sum), [items]) => self.nested("∑", items),
            (Function::Reduce(Reduction::Product), [items]) => self.nested("∏", items),
            (Function::Reduce(Reduction::Mean) | Function::Extreme(_), [items]) => {
                let ExprKind::Comprehension(body, clauses) = &items.kind else { return None };
                let lines = clauses.iter().map(|clause| self.clause(clause)).collect();
                Math::reduction(&call.name.text, lines, None, self.value(body))
            }
            _ => return None,
        })
    }

    /// One sign for each `for`, with its conditions under it.
    fn nested(&self, symbol: &str, items: &Expr) -> Math {
        let ExprKind::Comprehension(body, clauses) = &items.kind else {
            return Math::reduction(symbol, Vec::new(), None, self.value(items));
        };
        let mut nested = self.value(body);
        for clauses in clauses.chunk_by(|_, next| matches!(next, Clause::If(_))).rev() {
            let mut lines: Vec<Math> = clauses.iter().map(|clause| self.clause(clause)).collect();
            let mut last = None;
            if let Some((variable, from, to)) = self.range(&clauses[0]) {
                lines[0] = Math::joined(Precedence::Comparison, variable, [("=", from)]);
                last = Some(self.predecessor(to));
            }
            nested = Math::reduction(symbol, lines, last, nested);
        }
        nested
    }

    /// The variable, the first number and the end of a loop over a `range` without a step.
    fn range<'e>(&self, clause: &'e Clause) -> Option<(Math, Math, &'e Expr)> {
        let Clause::For(names, Expr { kind: ExprKind::Call(call), .. }) = clause else { return None };
        let (function, arguments) = positional_call(call)?;
        match (function, &names[..], &arguments[..]) {
            (Function::Range, [name], [to]) => Some((Math::name(&name.text), Math::number(0.0), to)),
            (Function::Range, [name], [from, to]) => Some((Math::name(&name.text), self.value(from), to)),
            _ => None,
        }
    }

    fn predecessor(&self, end: &Expr) -> Math {
        let (base, offset) = match &end.kind {
            ExprKind::Number(end) => return Math::number(end - 1.0),
            ExprKind::Infix(first, rest) => match rest[..] {
                [(Operator::Add, Expr { kind: ExprKind::Number(amount), .. })] => (&**first, amount - 1.0),
                [(Operator::Subtract, Expr { kind: ExprKind::Number(amount), .. })] => (&**first, -amount - 1.0),
                _ => (end, -1.0),
            },
            _ => (end, -1.0),
        };
        let sign = if offset < 0.0 { "−" } else { "+" };
        let term = if offset == 0.0 { None } else { Some((sign, Math::number(offset.abs()))) };
        Math::joined(Precedence::Sum, self.value(base), term)
    }

    pub fn clauses(&self, clauses: &[Clause]) -> Math {
        Math::listed(clauses.iter().map(|clause| self.clause(clause)))
    }

    fn clause(&self, clause: &Clause) -> Math {
        match (clause, self.range(clause)) {
            (_, Some((variable, from, to))) => {
                Math::joined(Precedence::Comparison, from, [("≤", variable), ("<", self.value(to))])
            }
            (Clause::For(names, items), None) => {
                let names = Math::listed(names.iter().map(|name| Math::name(&name.text)));
                let set = if let ExprKind::List(items) = &items.kind {
                    self.list(items).fenced("{", "}")
                } else {
                    self.value(items)
                };
                Math::joined(Precedence::Comparison, names, [("∈", set)])
            }
            (Clause::If(condition), None) => self.condition(condition),
        }
    }

    fn call(&self, call: &Call) -> Math {
        let argument = |Argument { name, value }: &Argument| match name {
            Some(name) => self.named(name, "=", value),
            None => self.value(value),
        };
        Math::name(&call.name.text).applied_to(Math::listed(call.arguments.iter().map(argument)))
    }

    fn named(&self, name: &Name, sign: &'static str, value: &Expr) -> Math {
        Math::joined(Precedence::Comparison, Math::name(&name.text), [(sign, self.value(value))])
    }
}

fn is_additive(operator: Operator) -> bool {
    matches!(operator, Operator::Add | Operator::Subtract)
}

/// `None` if an argument is named, since they may then be in any order.
fn positional_call(call: &Call) -> Option<(Function, Vec<&Expr>)> {
    let arguments = call.arguments.iter().map(|argument| argument.name.is_none().then_some(&argument.value));
    Some((FORMULA_FUNCTIONS.find(&call.name.text)?.lowering, arguments.collect::<Option<_>>()?))
}

fn relation_sign(relation: Relation) -> &'static str {
    match relation {
        Relation::Equal => "=",
        Relation::Unequal => "≠",
        Relation::Less => "<",
        Relation::AtMost => "≤",
        Relation::Greater => ">",
        Relation::AtLeast => "≥",
    }
}
