//! Every state at the height of its energy. Each basin is a band, in which its descents form a tree.

use ebmc_algorithms::exact::Landscape;
use ebmc_core::graph::Graph;
use ebmc_core::wording::{fixed, number, significant};
use maud::{Markup, html};

use super::figure::{BLUE, FAINT, GREEN, GREY, INK, ORANGE, PAPER, SHADE, svg};
use crate::report::text::compact_state_text;

const SIZE: [usize; 2] = [1100, 540];
const LEFT: f64 = 76.0;
const RIGHT: f64 = 1092.0;
const TOP: f64 = 64.0;
const BOTTOM: f64 = 484.0;
/// With up to this many states, each is named and every descent is drawn.
pub const MAX_DETAILED: usize = 32;
pub const MAX_NUMBERED_MINIMA: usize = 40;

/// What a minimum is, in the order in which they are shown. Patterns are numbered from 0.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum MinimumKind {
    Stored(usize),
    Inverse(usize),
    Spurious,
    /// Only in a model without patterns, as is `Local`.
    Ground,
    Local,
    /// Moves that cost nothing lead from it to a way down.
    Plateau,
}

impl MinimumKind {
    fn key(self) -> (&'static str, &'static str) {
        match self {
            Self::Stored(_) => (BLUE, "basin of a stored pattern"),
            Self::Inverse(_) => (GREEN, "basin of an inverse"),
            Self::Spurious => (ORANGE, "basin of a spurious minimum"),
            Self::Ground => (BLUE, "basin of a ground state"),
            Self::Local => (ORANGE, "basin of a local minimum"),
            Self::Plateau => (GREY, "ends on a plateau"),
        }
    }
}

struct StatePositions {
    points: Vec<[String; 2]>,
    bands: Vec<Band>,
    /// The lowest and the highest.
    energies: [f64; 2],
}

/// The room of one basin.
struct Band {
    left: f64,
    width: f64,
    states: Vec<usize>,
}

impl StatePositions {
    fn of(Landscape { list, descents, basins }: &Landscape) -> Self {
        let mut above = vec![Vec::new(); descents.len()];
        for (state, lower) in descents.iter().enumerate().filter(|(_, lower)| !lower.is_empty()) {
            above[lower[0]].push(state);
        }
        let energies = list.energy_range();
        let mut positions = Self { points: vec![Default::default(); descents.len()], bands: Vec::new(), energies };
        // Wider than in proportion for a small basin, whose states would otherwise overlap.
        let weight = |size: usize| (size as f64).powf(0.7);
        let scale = (RIGHT - LEFT) / basins.iter().map(|basin| weight(basin.size)).sum::<f64>();
        for basin in basins {
            let left = positions.bands.last().map_or(LEFT, |band| band.left + band.width);
            let width = scale * weight(basin.size);
            let mut columns = Vec::new();
            let mut leaves = 0.0;
            place(basin.minimum, &above, &mut leaves, &mut columns);
            for &(state, column) in &columns {
                let x = left + width * (0.03 + 0.94 * column / leaves);
                positions.points[state] = [x, positions.height(list.energies[state])].map(|place| fixed(place, 1));
            }
            positions.bands.push(Band { left, width, states: columns.into_iter().map(|(state, _)| state).collect() });
        }
        positions
    }

    fn height(&self, energy: f64) -> f64 {
        BOTTOM - (BOTTOM - TOP) * (energy - self.energies[0]) / (self.energies[1] - self.energies[0])
    }

    /// As the data of one path.
    fn lines(&self, pairs: impl Iterator<Item = (usize, usize)>) -> String {
        pairs.map(|(from, to)| format!("M{}L{}", self.points[from].join(" "), self.points[to].join(" "))).collect()
    }

    fn axis(&self) -> Markup {
        let [low, high] = self.energies;
        let unit = 10f64.powf(((high - low) / 8.0).log10().floor());
        let step = [1.0, 2.0, 5.0].map(|factor| factor * unit).into_iter().find(|step| (high - low) / step <= 8.0);
        let step = step.unwrap_or(10.0 * unit);
        let ticks = (0..10).map(|tick| ((low / step).ceil() + f64::from(tick)) * step).filter(|&tick| tick <= high);
        html! {
            text transform={ "translate(16 " ((TOP + BOTTOM) / 2.0) ") rotate(-90)" } text-anchor="middle" font-size="16" { "energy" }
            @for tick in ticks {
                @let y = fixed(self.height(tick), 1);
                path d={ "M" (LEFT - 5.0) " " (y) "H" (RIGHT) } stroke=(INK) opacity="0.1" {}
                text x=(LEFT - 8.0) y=(y) dy="4" text-anchor="end" { (significant(tick, 10)) }
            }
        }
    }
}

/// Gives each leaf of a tree the next column, and each other state the middle of those above it.
fn place(state: usize, above: &[Vec<usize>], leaves: &mut f64, columns: &mut Vec<(usize, f64)>) {
    let first = *leaves;
    for &higher in &above[state] {
        place(higher, above, leaves, columns);
    }
    *leaves += f64::from(above[state].is_empty());
    columns.push((state, (first + *leaves) / 2.0));
}

/// `kinds` has one for each basin. `stored` has the state of each pattern, if it is feasible.
pub fn draw(graph: &Graph, landscape: &Landscape, kinds: &[MinimumKind], stored: &[Option<usize>]) -> String {
    let Landscape { list, descents, basins } = landscape;
    let positions = StatePositions::of(landscape);
    let is_detailed = descents.len() <= MAX_DETAILED;
    let radius = (30.0 / (descents.len() as f64).sqrt()).clamp(1.6, 4.0);
    let name = |state: usize| compact_state_text(graph, &list.states[state]);
    let lesser =
        descents.iter().enumerate().flat_map(|(state, lower)| lower.iter().skip(1).map(move |&to| (state, to)));
    let mut keys: Vec<_> = kinds.iter().map(|kind| kind.key()).collect();
    keys.sort_unstable();
    keys.dedup();
    let content = html! {
        @for ((colour, name), x) in keys.iter().zip((LEFT as usize..).step_by(240)) {
            circle cx=(x + 5) cy="14" r="5" fill=(colour) {}
            text x=(x + 16) y="19" font-size="14" { (name) }
        }
        @for Band { left, width, .. } in positions.bands.iter().step_by(2) {
            rect x=(fixed(*left, 1)) y=(TOP - 36.0) width=(fixed(*width, 1)) height=(BOTTOM - TOP + 88.0) fill=(SHADE) {}
        }
        (positions.axis())
        @if is_detailed { path d=(positions.lines(lesser)) stroke=(FAINT) stroke-dasharray="3 3" opacity="0.8" {} }
        @for (Band { states, .. }, kind) in positions.bands.iter().zip(kinds) {
            @let steepest = states.iter().filter_map(|&state| Some((state, *descents[state].first()?)));
            path d=(positions.lines(steepest)) stroke=(kind.key().0) stroke-width=(radius / 2.5) opacity="0.7" {}
            g fill=(kind.key().0) {
                @for &state in states {
                    @let [x, y] = &positions.points[state];
                    @let size = if descents[state].is_empty() { radius + 2.5 } else { radius };
                    circle cx=(x) cy=(y) r=(fixed(size, 1)) { title { (name(state)) ": " (number(list.energies[state])) } }
                }
            }
        }
        g text-anchor="middle" stroke=(PAPER) stroke-width="3" paint-order="stroke" {
            // Neighbouring names take turns at two heights.
            @for (&state, rise) in positions.bands.iter().flat_map(|band| &band.states).zip([-11, -22].into_iter().cycle()).filter(|_| is_detailed) {
                @let [x, y] = &positions.points[state];
                text x=(x) y=(y) dy=(if descents[state].is_empty() { -14 } else { rise }) font-family="monospace" font-size="12" { (name(state)) }
            }
            @for (pattern, [x, y]) in stored.iter().zip(1..).filter_map(|(state, pattern)| Some((pattern, &positions.points[(*state)?]))) {
                circle cx=(x) cy=(y) r="9" fill="none" stroke=(INK) stroke-width="1.5" {}
                text x=(x) y=(y) dy="24" font-weight="bold" { "P" (pattern) }
            }
        }
        @for (Band { left, width, .. }, basin) in positions.bands.iter().zip(1..).filter(|_| basins.len() <= MAX_NUMBERED_MINIMA) {
            text x=(fixed(left + width / 2.0, 1)) y=(BOTTOM + 45.0) text-anchor="middle" fill=(GREY) { (basin) }
        }
    };
    svg(SIZE, content)
}
