//! The parser that pest generates from `grammar/ebm.pest`.

use ebmc_core::diagnostic::Span;

#[derive(pest_derive::Parser)]
#[grammar = "../../grammar/ebm.pest"]
pub struct Grammar;

pub type Pair<'s> = pest::iterators::Pair<'s, Rule>;

/// The pair's span in the spec, given the offset at which the parsed text begins.
pub fn span_of(pair: &Pair, offset: usize) -> Span {
    Span { start: offset + pair.as_span().start(), end: offset + pair.as_span().end() }
}
