//! The tables and notes of a result, which the terminal and the page each lay out in their own way.

use std::ops::{Add, AddAssign};

use ebmc_core::wording::grouped;

#[derive(Default)]
pub struct Body(pub Vec<BodyItem>);

pub enum BodyItem {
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

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Align {
    Left,
    Right,
}

impl From<BodyItem> for Body {
    fn from(item: BodyItem) -> Self {
        Self(vec![item])
    }
}

impl Body {
    pub fn facts(rows: impl IntoIterator<Item = Vec<String>>) -> Self {
        let rows = Vec::from_iter(rows);
        if rows.is_empty() { Self::default() } else { BodyItem::Facts(rows).into() }
    }

    pub fn table(aligns: &[Align], titles: Vec<String>, rows: impl IntoIterator<Item = Vec<String>>) -> Self {
        BodyItem::Table(aligns.into(), [titles].into_iter().chain(rows).collect()).into()
    }

    pub fn note(text: impl Into<String>) -> Self {
        BodyItem::Note(text.into()).into()
    }

    /// Says how many rows a table leaves out, if any.
    pub fn more(rows: usize, shown: usize) -> Self {
        if rows > shown { Self::note(format!("... and {} more", grouped(rows - shown))) } else { Self::default() }
    }

    pub fn blank_line() -> Self {
        BodyItem::TerminalOnly("\n".into()).into()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn text(&self) -> String {
        let text = |item: &BodyItem| match item {
            BodyItem::Facts(rows) => grid(&[Align::Left], rows),
            BodyItem::Table(aligns, rows) => grid(aligns, rows),
            BodyItem::Note(text) => format!("  {text}\n"),
            BodyItem::Part(title, body) => {
                format!("  {title}\n{}", body.text().lines().map(|line| format!("  {line}\n")).collect::<String>())
            }
            BodyItem::Heading(text) | BodyItem::Remark(text) => format!("\n{text}\n"),
            BodyItem::TerminalOnly(text) => text.clone(),
        };
        self.0.iter().map(text).collect()
    }
}

impl AddAssign for Body {
    fn add_assign(&mut self, other: Self) {
        self.0.extend(other.0);
    }
}

impl Add for Body {
    type Output = Self;

    fn add(mut self, other: Self) -> Self {
        self += other;
        self
    }
}

impl FromIterator<Body> for Body {
    fn from_iter<I: IntoIterator<Item = Self>>(parts: I) -> Self {
        parts.into_iter().fold(Self::default(), Self::add)
    }
}

/// Indented lines of text in aligned columns. The last of `aligns` serves all further columns.
pub fn grid(aligns: &[Align], rows: &[Vec<String>]) -> String {
    let mut widths = vec![0; rows.iter().map(Vec::len).max().unwrap_or(0)];
    for row in rows {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = cell.chars().count().max(*width);
        }
    }
    let mut text = String::new();
    for row in rows {
        let mut line = String::new();
        for (column, (cell, &width)) in row.iter().zip(&widths).enumerate() {
            line += &match aligns[column.min(aligns.len() - 1)] {
                Align::Left => format!("  {cell:<width$}"),
                Align::Right => format!("  {cell:>width$}"),
            };
        }
        text += line.trim_end();
        text += "\n";
    }
    text
}

pub fn row<const N: usize>(cells: [&str; N]) -> Vec<String> {
    cells.map(String::from).into()
}
