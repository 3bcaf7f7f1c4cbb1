//! A table of coloured cells, with a label for each row and each column.

use maud::{Markup, html};

use super::figure::{BLUE, FAINT, INK, svg};
use super::tiles::CLASSES;

const WIDTH: usize = 560;
const MAX_HEIGHT: usize = 440;
const MAX_LABEL_CHARS: usize = 16;
/// The width of a letter, and the height of a line.
const LETTER: usize = 7;
const LINE: usize = 14;
const BAR: usize = 200;

pub struct Grid<'g> {
    /// Those of the rows, and of the columns.
    pub titles: [&'g str; 2],
    pub labels: [Vec<String>; 2],
    /// The values that the lightest and the darkest shade stand for.
    pub scale: Option<[String; 2]>,
}

pub struct Cell {
    fill: String,
    opacity: f64,
    /// It is written in the cell if it fits, and otherwise shown under the pointer.
    text: String,
}

impl Cell {
    /// `share` is from 0 to 1.
    pub fn shaded(share: f64, text: String) -> Self {
        Self { fill: BLUE.into(), opacity: share, text }
    }

    pub fn of_class(class: usize, text: String) -> Self {
        let [red, green, blue] = CLASSES[class % CLASSES.len()];
        Self { fill: format!("#{red:02X}{green:02X}{blue:02X}"), opacity: 0.5, text }
    }
}

impl Grid<'_> {
    /// `cell` takes a row and a column.
    pub fn draw(&self, cell: impl Fn(usize, usize) -> Cell) -> String {
        let [rows, columns] = self.labels.each_ref().map(|labels| {
            labels.iter().map(|label| label.chars().take(MAX_LABEL_CHARS).collect()).collect::<Vec<String>>()
        });
        let length = |text: &String| LETTER * text.chars().count();
        let [row_length, column_length] = [&rows, &columns].map(|labels| labels.iter().map(length).max().unwrap_or(0));
        let left = 36 + row_length;
        let width = ((WIDTH - left - 10) / columns.len()).clamp(2, 64);
        let height = (MAX_HEIGHT / rows.len()).clamp(2, width.clamp(LINE + 4, 44));
        let is_turned = column_length + 2 > width && column_length > 3 * LETTER;
        let column_pitch = if is_turned { LINE } else { column_length + 2 };
        let [right, bottom] = [left + width * columns.len(), 8 + height * rows.len()];
        let title = bottom + 24 + if is_turned { column_length } else { LINE };
        let x = |column: usize| left + column * width;
        let y = |row: usize| 8 + row * height;
        let content = html! {
            @for row in 0..rows.len() {
                @for column in 0..columns.len() {
                    @let Cell { fill, opacity, text } = cell(row, column);
                    @let fits = length(&text) <= width && LINE <= height;
                    rect x=(x(column)) y=(y(row)) width=(width) height=(height) fill=(fill) fill-opacity=(format!("{opacity:.2}"))
                        stroke=[(width.min(height) > 6).then_some(FAINT)] {
                        @if !fits && !text.is_empty() { title { (text) } }
                    }
                    @if fits && !text.is_empty() {
                        text x=(x(column) + width / 2) y=(y(row) + height / 2 + 4) fill=(if opacity > 0.7 { "#FFF" } else { INK }) { (text) }
                    }
                }
            }
            @for (row, label) in rows.iter().enumerate().step_by(LINE.div_ceil(height)) {
                text x=(left - 6) y=(y(row) + height / 2 + 4) text-anchor="end" { (label) }
            }
            @for (column, label) in columns.iter().enumerate().step_by(column_pitch.div_ceil(width)) {
                @let middle = x(column) + width / 2;
                @if is_turned {
                    text transform={ "translate(" (middle + 4) " " (bottom + 6) ") rotate(-90)" } text-anchor="end" { (label) }
                } @else {
                    text x=(middle) y=(bottom + 16) { (label) }
                }
            }
            @let turn = if self.titles[0].chars().count() > 1 { -90 } else { 0 };
            text transform={ "translate(16 " ((8 + bottom) / 2) ") rotate(" (turn) ")" } font-size="14" { (self.titles[0]) }
            text x=((left + right) / 2) y=(title) font-size="14" { (self.titles[1]) }
            @if let Some(ends) = &self.scale { (scale_bar(ends, title + 16)) }
        };
        let size = if self.scale.is_some() { [WIDTH, title + 40] } else { [right + 10, title + 10] };
        svg(size, html! { g font-size="12" text-anchor="middle" { (content) } })
    }
}

fn scale_bar([low, high]: &[String; 2], top: usize) -> Markup {
    const SHADES: usize = 25;
    let left = (WIDTH - BAR) / 2;
    html! {
        @for shade in 0..SHADES {
            @let opacity = shade as f64 / (SHADES - 1) as f64;
            rect x=(left + shade * BAR / SHADES) y=(top) width=(BAR / SHADES) height="12" fill=(BLUE) fill-opacity=(format!("{opacity:.2}")) {}
        }
        rect x=(left) y=(top) width=(BAR) height="12" fill="none" stroke=(FAINT) {}
        text x=(left - 6) y=(top + 10) text-anchor="end" { (low) }
        text x=(left + BAR + 6) y=(top + 10) text-anchor="start" { (high) }
    }
}
