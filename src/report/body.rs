//! The tables and notes of a result, which the terminal and the page each lay out in their own way.

use std::ops::Add;

use super::grid::{Align, grid};

#[derive(Default)]
pub struct Body(pub Vec<Block>);

pub enum Block {
    /// Each row is a name and its value. A name that begins with spaces qualifies the one above it.
    Facts(Vec<Vec<String>>),
    /// The first row holds the titles. The last of the alignments serves all further columns.
    Table(Vec<Align>, Vec<Vec<String>>),
    Note(String),
    /// A part of the result, under its title.
    Part(String, Body),
    Heading(String),
    /// A note on the whole result.
    Remark(String),
    /// Blank lines, and pictures in characters, which the page does without.
    TerminalOnly(String),
}

impl From<Block> for Body {
    fn from(block: Block) -> Self {
        Self(vec![block])
    }
}

impl Body {
    pub fn facts(rows: impl IntoIterator<Item = Vec<String>>) -> Self {
        let rows = Vec::from_iter(rows);
        if rows.is_empty() { Self::default() } else { Block::Facts(rows).into() }
    }

    pub fn table(aligns: &[Align], titles: Vec<String>, rows: impl IntoIterator<Item = Vec<String>>) -> Self {
        Block::Table(aligns.into(), [titles].into_iter().chain(rows).collect()).into()
    }

    pub fn note(text: impl Into<String>) -> Self {
        Block::Note(text.into()).into()
    }

    pub fn blank_line() -> Self {
        Block::TerminalOnly("\n".into()).into()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn text(&self) -> String {
        let text = |block: &Block| match block {
            Block::Facts(rows) => grid(&[Align::Left], rows),
            Block::Table(aligns, rows) => grid(aligns, rows),
            Block::Note(text) => format!("  {text}\n"),
            Block::Part(title, body) => {
                format!("  {title}\n{}", body.text().lines().map(|line| format!("  {line}\n")).collect::<String>())
            }
            Block::Heading(text) | Block::Remark(text) => format!("\n{text}\n"),
            Block::TerminalOnly(text) => text.clone(),
        };
        self.0.iter().map(text).collect()
    }
}

impl Add for Body {
    type Output = Self;

    fn add(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }
}

impl FromIterator<Body> for Body {
    fn from_iter<I: IntoIterator<Item = Self>>(parts: I) -> Self {
        parts.into_iter().fold(Self::default(), Self::add)
    }
}
