//! The confusion matrix as a picture.

use ebmc_core::graph::Graph;

use super::grid::{Cell, Grid};
use crate::report::text::class_name;

const MAX_CLASSES: usize = 30;

pub fn matrix(graph: &Graph, counts: &[Vec<usize>]) -> Option<String> {
    let classes = counts.len();
    if !(1..=MAX_CLASSES).contains(&classes) {
        return None;
    }
    let names: Vec<String> = (0..classes).map(|class| class_name(graph, class)).collect();
    let cell = |row: usize, column: usize| {
        let count = counts[row][column];
        let share = count as f64 / counts[row].iter().sum::<usize>().max(1) as f64;
        Cell::shaded(share.sqrt(), if count > 0 { count.to_string() } else { String::new() })
    };
    Some(Grid { titles: ["true label", "predicted label"], labels: [names.clone(), names], scale: None }.draw(cell))
}
