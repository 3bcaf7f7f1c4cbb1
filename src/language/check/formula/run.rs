//! Runs compiled expressions.

use ebmc_core::diagnostic::{Code, Span};
use ebmc_core::graph::formula::{Operand, Relation};
use smallvec::SmallVec;

use super::code::{Compiled, Function, Kind, LoopClause, Reduction};
use super::host::Host;
use super::index::Subscript;
use super::item::Item;
use super::machine::Machine;
use super::operators::{combine, not_nan};
use super::progress::Progress;
use crate::check::value::{Located, Value};
use crate::syntax::{Expr, Operator};

impl<'m, 'a, H: Host<'a>> Machine<'m, 'a, H> {
    #[inline(always)]
    pub fn scalar(&mut self, code: &Compiled<'m>) -> Option<Operand> {
        match &code.kind {
            Kind::Constant(Item::Scalar(operand)) => Some(*operand),
            Kind::Variable(position) if let Item::Scalar(operand) = self.variables[*position].1 => Some(operand),
            _ => self.computed_scalar(code),
        }
    }

    /// Arithmetic, and plain indices of a layer or data, are most of any loop, and so bypass items.
    fn computed_scalar(&mut self, code: &Compiled<'m>) -> Option<Operand> {
        let item = match &code.kind {
            Kind::Infix(first, rest) => return self.infix(first, rest),
            Kind::Index(base, brackets)
                if let (Kind::Constant(base), [bracket]) = (&base.kind, &brackets[..])
                    && let [Some(first), Some(second)] = &bracket[..]
                    && self.is_number(first)
                    && self.is_number(second) =>
            {
                let indices = [self.scalar(first)?, self.scalar(second)?];
                if let Some(element) = self.plain_element(base, indices) {
                    return Some(element);
                }
                let subscripts = [(indices[0], first), (indices[1], second)]
                    .map(|(index, code)| Some((Item::Scalar(index), code.span)));
                self.index(base, &subscripts, code.span)?
            }
            _ => self.item(code)?,
        };
        match item {
            Item::Scalar(operand) => Some(operand),
            other => self.scalar_of(other, code.span),
        }
    }

    /// False if it may be a column's name.
    #[inline(always)]
    fn is_number(&self, code: &Compiled) -> bool {
        match &code.kind {
            Kind::Variable(position) => matches!(self.variables[*position].1, Item::Scalar(_)),
            other => matches!(other, Kind::Infix(..) | Kind::Constant(Item::Scalar(_))),
        }
    }

    pub fn item(&mut self, Compiled { kind, span }: &Compiled<'m>) -> Option<Item> {
        let span = *span;
        Some(Item::Scalar(match kind {
            Kind::Constant(item) => return Some(item.clone()),
            Kind::Variable(position) => return Some(self.variables[*position].1.clone()),
            Kind::Once(known, code) => {
                let item = known.get().cloned().or_else(|| self.outside_loops(code))?;
                return Some(known.get_or_init(|| item).clone());
            }
            Kind::Outer(expr, positions) => return self.outer(expr, positions),
            Kind::Index(base, brackets) => return self.indexed(base, brackets, span),
            Kind::Call(function, name, arguments) => return self.called(*function, name, arguments, span),
            Kind::List(items) => {
                return items.iter().map(|item| self.listed_item(item)).collect::<Option<_>>().map(Item::List);
            }
            Kind::Loop(body, clauses) => {
                let mut items = Vec::new();
                self.each_turn(clauses, span, &mut |this| this.listed_item(body).map(|item| items.push(item)))?;
                return Some(Item::List(items.into()));
            }
            Kind::Draw(distribution) => self.draw(distribution, span)?,
            Kind::Infix(first, rest) => self.infix(first, rest)?,
            Kind::Power(operands) => self.power(operands, span)?,
            Kind::Compare(first, rest) => self.compare(first, rest)?,
            Kind::Not(count, operand) => match self.bit(operand, "not")? {
                operand if count % 2 == 0 => operand,
                operand => self.formula().not(operand),
            },
            Kind::And(operands) => self.all(operands, false)?,
            Kind::Or(operands) => self.all(operands, true)?,
        }))
    }

    /// Evaluates what is done only once, so that its size is not taken for that of every turn.
    fn outside_loops(&mut self, code: &Compiled<'m>) -> Option<Item> {
        let (mut progress, before) = (std::mem::take(&mut self.progress), self.work());
        let (item, after) = (self.item(code), self.work());
        progress.iter_mut().for_each(|progress| progress.exclude(before, after));
        self.progress = progress;
        item
    }

    fn outer(&mut self, expr: &Expr, positions: &[usize]) -> Option<Item> {
        /// Such a call takes about as long as this many turns of plain arithmetic.
        const TURNS: usize = 20;
        self.count_turns(TURNS, expr.span)?;
        let local = |&position: &usize| {
            let (name, item) = self.variables[position].clone();
            Some((name.into(), self.value_of(item, expr.span)?))
        };
        let (locals, earlier) = (positions.iter().map(local).collect::<Option<_>>()?, self.loader.diagnostics.count());
        let Some(located) = self.host.evaluate_with(expr, locals) else {
            self.loader.diagnostics.extend_messages(earlier, &self.loop_values());
            return None;
        };
        match &located.value {
            Value::Distribution(distribution) => self.draw(distribution, expr.span).map(Item::Scalar),
            value => self.item_of(value, expr.span),
        }
    }

    fn indexed(&mut self, base: &Compiled<'m>, brackets: &[Vec<Option<Compiled<'m>>>], span: Span) -> Option<Item> {
        let mut item = self.item(base)?;
        for bracket in brackets {
            let mut subscripts = SmallVec::<[Subscript; 3]>::new();
            for code in bracket {
                subscripts.push(match code {
                    Some(code) => Some((self.item(code)?, code.span)),
                    None => None,
                });
            }
            item = self.index(&item, &subscripts, span)?;
        }
        Some(item)
    }

    fn called(&mut self, function: Function, name: &str, arguments: &[Compiled<'m>], span: Span) -> Option<Item> {
        if let (Function::Reduce(_) | Function::Extreme(_), [Compiled { kind: Kind::Loop(body, clauses), .. }]) =
            (function, arguments)
        {
            let (first, is_sum) = (self.operands.len(), function == Function::Reduce(Reduction::Sum));
            self.each_turn(clauses, span, &mut |this| {
                let term = this.scalar(body)?;
                // A sum needs no memory for its zeros, of which a sparse matrix has many.
                if !is_sum || term.factor != 0.0 {
                    this.operands.push(term);
                }
                Some(())
            })?;
            return self.reduce(function, name, first, span).map(Item::Scalar);
        }
        let arguments: SmallVec<[_; 2]> =
            arguments.iter().map(|code| Some((self.item(code)?, code.span))).collect::<Option<_>>()?;
        self.call(function, name, &arguments, span)
    }

    fn listed_item(&mut self, code: &Compiled<'m>) -> Option<Located> {
        self.listed += 2;
        let item = self.item(code)?;
        Some(Located { value: self.value_of(item, code.span)?, span: code.span })
    }

    /// Calls `body` in each turn that the conditions let through, with the loops' variables in scope.
    pub fn each_turn(
        &mut self,
        clauses: &[LoopClause<'m>],
        span: Span,
        body: &mut impl FnMut(&mut Self) -> Option<()>,
    ) -> Option<()> {
        let (names, code, rest) = match clauses.split_first() {
            None => return body(self),
            Some((LoopClause::For(names, code), rest)) => (names, code, rest),
            Some((LoopClause::If(condition), rest)) => {
                return match self.bit(condition, "if")?.as_constant() {
                    Some(0.0) => Some(()),
                    Some(_) => self.each_turn(rest, span, body),
                    None => {
                        let help = "a comparison is 0 or 1, so multiply the term by it";
                        self.fail(Code::Type, condition.span, "an `if` may not depend on the units", help)
                    }
                };
            }
        };
        let items = self.item(code).and_then(|items| self.iterable(items, code.span))?;
        let (turns, outer) = (self.turns(&items, code.span)?, self.variables.len());
        let depth = self.progress.len();
        let start = self.work();
        self.progress.push(Progress::new(turns, start));
        for turn in 0..turns {
            self.progress[depth].begin(turn, self.turns);
            self.count_turns(1, span)?;
            self.bind(names, &items, turn, code.span)?;
            self.each_turn(rest, span, body)?;
            self.variables.truncate(outer);
        }
        self.progress.pop();
        Some(())
    }

    /// A run of sums, or of products, becomes one node.
    fn infix(&mut self, first: &Compiled<'m>, rest: &[(Operator, Compiled<'m>)]) -> Option<Operand> {
        let (start, depths) = (self.operands.len(), [self.variables.len(), self.progress.len()]);
        let Some(mut result) = self.scalar(first) else { return self.report_rest(rest, depths) };
        let is_sum = matches!(rest[0].0, Operator::Add | Operator::Subtract);
        let joined = |this: &mut Self, last: Operand| {
            this.operands.push(last);
            let (formula, run) = (&mut this.host.draft().formula, &this.operands[start..]);
            let joined = if is_sum { formula.sum(run) } else { formula.product(run) };
            this.operands.truncate(start);
            this.report(not_nan(joined, first.span, || "this".into()))
        };
        for (index, (operator, code)) in rest.iter().enumerate() {
            let Some(operand) = self.scalar(code) else { return self.report_rest(&rest[index + 1..], depths) };
            let are_constant =
                result.as_constant().and(operand.as_constant()).is_some() && self.operands.len() == start;
            if are_constant || matches!(operator, Operator::Divide | Operator::Modulo) {
                let left = if self.operands.len() == start { result } else { joined(self, result)? };
                let combined = combine(self.formula(), *operator, left, operand, first.span.to(code.span));
                result = self.report(combined)?;
            } else {
                self.operands.push(result);
                result = if *operator == Operator::Subtract { operand.scaled(-1.0) } else { operand };
            }
        }
        if self.operands.len() == start { Some(result) } else { joined(self, result) }
    }

    /// After one operand has failed, evaluates the others for their own errors. `depths` are those of the loops around them.
    #[cold]
    fn report_rest(&mut self, rest: &[(Operator, Compiled<'m>)], depths: [usize; 2]) -> Option<Operand> {
        for (_, code) in rest {
            self.variables.truncate(depths[0]);
            self.progress.truncate(depths[1]);
            self.scalar(code);
        }
        None
    }

    fn power(&mut self, operands: &[(bool, Compiled<'m>)], span: Span) -> Option<Operand> {
        let mut exponent = None;
        for (is_negated, code) in operands.iter().rev() {
            let mut value = self.scalar(code)?;
            if let Some(exponent) = exponent {
                let raised = combine(self.formula(), Operator::Raise, value, exponent, span);
                value = self.report(raised)?;
            }
            exponent = Some(if *is_negated { value.scaled(-1.0) } else { value });
        }
        exponent
    }

    fn compare(&mut self, first: &Compiled<'m>, rest: &[(Relation, Compiled<'m>)]) -> Option<Operand> {
        let (mut left, mut links) = (self.scalar(first)?, SmallVec::<[Operand; 2]>::new());
        for (relation, code) in rest {
            let right = self.scalar(code)?;
            self.check_spin_test(*relation, [left, right], first.span.to(code.span));
            links.push(self.formula().compare(*relation, left, right));
            left = right;
        }
        Some(self.formula().product(&links))
    }

    /// `a and b`, or with `is_dual`, `not (not a and not b)`. It stops at an operand that settles the result.
    fn all(&mut self, operands: &[Compiled<'m>], is_dual: bool) -> Option<Operand> {
        let mut factors = SmallVec::<[Operand; 4]>::new();
        for code in operands {
            let operand = self.bit(code, if is_dual { "or" } else { "and" })?;
            factors.push(if is_dual { self.formula().not(operand) } else { operand });
            if factors[factors.len() - 1].as_constant() == Some(0.0) {
                break;
            }
        }
        let product = self.formula().product(&factors);
        Some(if is_dual { self.formula().not(product) } else { product })
    }

    pub fn bit(&mut self, code: &Compiled<'m>, word: &str) -> Option<Operand> {
        let operand = self.scalar(code)?;
        let bounds = self.formula().bounds(operand);
        if bounds.is_bit() {
            return Some(operand);
        }
        let found = match operand.as_constant() {
            Some(_) => format!("is {}", Item::Scalar(operand).describe()),
            None => "can take other values".into(),
        };
        let help = "write a comparison, such as `s[i] == 1` or `sum(x) <= 3`";
        self.fail(Code::Type, code.span, format!("`{word}` takes only what is 0 or 1, and this {found}"), help)
    }
}
