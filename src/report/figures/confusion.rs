//! The confusion matrix as a picture.

use ebmc_core::graph::Graph;
use maud::html;

use super::figure::{BLUE, FAINT, INK, PAPER, svg};
use crate::report::text::class_name;

const MAX_CLASSES: usize = 30;

pub fn matrix(graph: &Graph, counts: &[Vec<usize>]) -> Option<String> {
    let classes = counts.len();
    if classes > MAX_CLASSES {
        return None;
    }
    let names: Vec<String> = (0..classes).map(|class| class_name(graph, class).chars().take(16).collect()).collect();
    let longest = names.iter().map(|name| name.chars().count()).max()?;
    let margin = 44 + 8 * longest;
    let cell = (400 / classes).clamp(30, 64);
    let side = margin + classes * cell + 4;
    let centre = |class: usize| margin + class * cell + cell / 2;
    let fraction = |count: usize, row: &[usize]| (count as f64 / row.iter().sum::<usize>().max(1) as f64).sqrt();
    let content = html! {
        text x=((margin + side) / 2) y="16" font-size="14" { "predicted label" }
        text transform={ "translate(16 " ((margin + side) / 2) ") rotate(-90)" } font-size="14" { "true label" }
        @for (class, (name, row)) in names.iter().zip(counts).enumerate() {
            text x=(margin - 8) y=(centre(class) + 4) text-anchor="end" { (name) }
            @if 8 * longest <= cell {
                text x=(centre(class)) y=(margin - 8) { (name) }
            } @else {
                text transform={ "translate(" (centre(class) + 4) " " (margin - 8) ") rotate(-90)" } text-anchor="start" { (name) }
            }
            @for (other, &count) in row.iter().enumerate() {
                @let fraction = fraction(count, row);
                rect x=(margin + other * cell) y=(margin + class * cell) width=(cell) height=(cell) fill=(BLUE) fill-opacity={ (format!("{fraction:.2}")) } stroke=(FAINT) {}
                @if count > 0 { text x=(centre(other)) y=(centre(class) + 4) fill=(if fraction > 0.6 { PAPER } else { INK }) { (count) } }
            }
        }
    };
    Some(svg([side; 2], html! { g font-size="12" text-anchor="middle" { (content) } }))
}
