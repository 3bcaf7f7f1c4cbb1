//! A model of pairs as a network: its units on a circle, and its strongest couplings as chords.

use std::f64::consts::TAU;

use ebmc_algorithms::learn::evaluate::CouplingScores;
use ebmc_core::graph::{CouplingRanking, Role};
use ebmc_core::model::Model;
use ebmc_core::wording::{counted, grouped, significant};
use maud::html;
use nalgebra::DMatrix;

use super::Figure;
use super::figure::{BLUE, GREY, ORANGE, PAPER, svg};

const MAX_UNITS: usize = 120;
const MAX_SLOTS: usize = 3000;
const EDGES_PER_UNIT: usize = 3;
/// Of the strongest.
const MIN_STRENGTH: f64 = 0.1;
const MAX_NAME_CHARS: usize = 18;
const RADIUS: f64 = 200.0;

/// Two units, and their weight or corrected norm.
type Edge = ([usize; 2], f64);

pub fn figure(model: &Model) -> Option<Figure> {
    let graph = model.graph();
    let units = graph.units();
    let pairs = model.pairs().filter(|_| units <= MAX_UNITS && graph.slots() <= MAX_SLOTS)?;
    let scores = CouplingScores::of(pairs, CouplingRanking { separation: 1 });
    let has_norms = graph.slots() > units;
    let mut edges: Vec<Edge> = scores.ranked.iter().map(|&[i, j]| ([i, j], scores.values[(i, j)])).collect();
    // A corrected norm below 0 is a pair that is weaker than most.
    edges.retain(|&(ends, score)| score > 0.0 || ends.iter().all(|&unit| graph.kind_of(unit).slots() == 1));
    edges.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
    let strongest = edges.first().map(|edge| edge.1.abs()).filter(|size| size.is_normal())?;
    edges.truncate(EDGES_PER_UNIT * units);
    edges.retain(|edge| edge.1.abs() >= MIN_STRENGTH * strongest);

    let names: Vec<String> =
        (0..units).map(|unit| graph.unit_name(unit).chars().take(MAX_NAME_CHARS).collect()).collect();
    let font_size = (0.9 * TAU * RADIUS / units as f64).clamp(9.0, 13.0).round();
    let centre = RADIUS + 16.0 + 0.6 * font_size * names.iter().map(|name| name.chars().count()).max()? as f64;
    let angles = angles(units, &edges);
    let at = |unit: usize, radius: f64| {
        [angles[unit].cos(), angles[unit].sin()].map(|part| (centre + radius * part).round())
    };
    let content = html! {
        @for &([i, j], score) in edges.iter().rev() {
            @let [[x0, y0], [x1, y1]] = [i, j].map(|unit| at(unit, RADIUS));
            @let [bend_x, bend_y] = [x0 + x1, y0 + y1].map(|sum| (0.3 * sum + 0.4 * centre).round());
            @let share = score.abs() / strongest;
            path d={ "M" (x0) " " (y0) "Q" (bend_x) " " (bend_y) " " (x1) " " (y1) } fill="none"
                stroke=(if score > 0.0 { ORANGE } else { BLUE }) stroke-width=(format!("{:.1}", 5.0 * share))
                stroke-opacity=(format!("{:.2}", 0.3 + 0.6 * share)) {
                title { (names[i]) ", " (names[j]) ": " (significant(score, 3)) }
            }
        }
        @for (unit, name) in names.iter().enumerate() {
            @let [x, y] = at(unit, RADIUS);
            @let is_hidden = graph.layers[graph.layer_of(unit)].role == Role::Hidden;
            circle cx=(x) cy=(y) r="4" fill=(if is_hidden { PAPER } else { GREY }) stroke=(GREY) {}
            @let [x, y] = at(unit, RADIUS + 9.0);
            @let is_left = angles[unit].cos() < 0.0;
            @let turn = angles[unit].to_degrees().round() + if is_left { 180.0 } else { 0.0 };
            text transform={ "translate(" (x) " " (y) ") rotate(" (turn) ")" } dy="4" font-size=(font_size)
                text-anchor=(if is_left { "end" } else { "start" }) { (name) }
        }
    };
    let key = if has_norms { "corrected norm" } else { "weight; orange is positive, and blue is negative" };
    let all = counted(scores.ranked.len(), "pair");
    let caption = format!("The strongest {} of {all}. A line's width shows its {key}.", grouped(edges.len()));
    Some(Figure::new("network.svg", caption, svg([(2.0 * centre) as usize; 2], content)))
}

/// Evenly spaced, in the order of the Fiedler vector, which keeps coupled units together. Lone units come last.
fn angles(units: usize, edges: &[Edge]) -> Vec<f64> {
    /// A weak tie between all pairs makes the graph connected.
    const BACKGROUND: f64 = 1e-4;
    let mut linked: Vec<usize> = edges.iter().flat_map(|edge| edge.0).collect();
    linked.sort_unstable();
    linked.dedup();
    let mut laplacian = DMatrix::repeat(linked.len(), linked.len(), -BACKGROUND);
    for (ends, score) in edges {
        let [i, j] = ends.map(|unit| linked.partition_point(|&other| other < unit));
        laplacian[(i, j)] -= (score / edges[0].1).powi(2);
        laplacian[(j, i)] = laplacian[(i, j)];
    }
    laplacian.set_diagonal(&(laplacian.diagonal() - laplacian.column_sum()));
    let eigen = laplacian.symmetric_eigen();
    let mut ranks: Vec<usize> = (0..linked.len()).collect();
    ranks.sort_by(|&a, &b| eigen.eigenvalues[a].total_cmp(&eigen.eigenvalues[b]));
    let fiedler = eigen.eigenvectors.column(ranks[1]);
    let position = |unit: usize| linked.binary_search(&unit).map_or(f64::INFINITY, |index| fiedler[index]);
    let mut order: Vec<usize> = (0..units).collect();
    order.sort_by(|&a, &b| position(a).total_cmp(&position(b)));
    let mut angles = vec![0.0; units];
    for (place, unit) in order.into_iter().enumerate() {
        angles[unit] = TAU * place as f64 / units as f64;
    }
    angles
}
