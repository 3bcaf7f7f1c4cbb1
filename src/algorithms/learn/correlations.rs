//! The connected correlations <x_i x_j> - <x_i> <x_j> of the visible units, and how well two sets of them agree.

use ebmc_core::graph::{Examples, Graph, UnitKind};
use ebmc_engine::batch::{BatchContext, Matrix};

const BATCH: usize = 512;

/// One for each two slots of different units. It is NaN if no row gives both.
pub struct Correlations(pub Vec<f32>);

#[derive(Clone, Copy, Debug)]
pub struct Agreement {
    pub pearson: f64,
    /// Of the least-squares line through 0, from the reference's correlations to these.
    pub slope: f64,
}

/// Weighted sums over the rows, each slots x slots.
struct ProductSums {
    /// Σ x_i x_j
    products: Matrix,
    /// With unknown cells: Σ x_i over the rows in which j is known, and the weight of those in which both are.
    pairwise: Option<[Matrix; 2]>,
}

/// The visible slots whose values may be far from 0, each with its first known value. Their products would lose digits.
struct Origins(Vec<(usize, f32)>);

impl Origins {
    fn new(graph: &Graph) -> Self {
        let layers = graph.visible_layers().into_iter().map(|layer| &graph.layers[layer]);
        let kinds = layers.flat_map(|layer| std::iter::repeat_n(layer.kind, layer.width())).enumerate();
        let numbers = kinds.filter(|(_, kind)| matches!(kind, UnitKind::Integer(_) | UnitKind::Gaussian));
        Self(numbers.map(|(slot, _)| (slot, f32::NAN)).collect())
    }

    fn subtract_from(&mut self, cells: &mut [f32]) {
        for (slot, origin) in &mut self.0 {
            if origin.is_nan() {
                *origin = cells[*slot];
            }
            cells[*slot] -= *origin;
        }
    }
}

impl Correlations {
    /// With unknown cells, each pair is taken from the rows that give both.
    pub fn of_rows(graph: &Graph, data: &Examples, context: BatchContext) -> Self {
        let layers = graph.visible_layers();
        let scale = data.count as f64 / data.effective_rows();
        let read = |row: usize, mut cells: &mut [f32]| {
            for &id in &layers {
                let slots = graph.layers[id].kind.slots();
                let width = graph.layers[id].width();
                let cells = cells.split_off_mut(..width).expect("there is a cell for each visible slot");
                data.read(graph, id, row, cells);
                data.unknown_in(graph, id, row).for_each(|unit| cells[unit * slots..][..slots].fill(f32::NAN));
            }
            (scale * data.weight(row)) as f32
        };
        Self::of(graph, data.count, data.has_unknown, context, read)
    }

    /// Of the first `rows` states. Each draw has some chains' states in every visible layer.
    pub fn of_draws(
        graph: &Graph,
        mut draws: impl Iterator<Item = Vec<Matrix>>,
        rows: usize,
        context: BatchContext,
    ) -> Self {
        let mut layers: Vec<Matrix> = Vec::new();
        Self::of(graph, rows, false, context, |row, mut cells| {
            if layers.first().is_none_or(|states| row % states.rows() == 0) {
                layers = draws.next().expect("there are enough draws");
            }
            for states in &layers {
                states.read_row(
                    row % states.rows(),
                    cells.split_off_mut(..states.columns()).expect("each slot has a cell"),
                );
            }
            1.0
        })
    }

    /// `read` writes a row's visible slots, with NaN for the unknown, and returns its weight.
    pub fn of(
        graph: &Graph,
        rows: usize,
        has_unknown: bool,
        context: BatchContext,
        mut read: impl FnMut(usize, &mut [f32]) -> f32,
    ) -> Self {
        let slots = graph.visible_slots();
        let square = || Matrix::zeros(slots, slots);
        let mut sums = ProductSums { products: square(), pairwise: has_unknown.then(|| [square(), square()]) };
        let mut totals = Matrix::zeros(1, slots);
        let mut weight = 0.0;
        let mut cells = vec![0.0; slots];
        let mut origins = Origins::new(graph);
        for first in (0..rows).step_by(BATCH) {
            let mut values = Matrix::zeros(BATCH.min(rows - first), slots);
            let mut known = has_unknown.then(|| values.clone());
            let mut weights = Vec::new();
            for row in 0..values.rows() {
                weights.push(read(first + row, &mut cells));
                origins.subtract_from(&mut cells);
                if let Some(known) = &mut known {
                    known.set_row(row, &cells.iter().map(|cell| f32::from(!cell.is_nan())).collect::<Vec<_>>());
                    cells.iter_mut().filter(|cell| cell.is_nan()).for_each(|cell| *cell = 0.0);
                }
                values.set_row(row, &cells);
            }
            let left = context.to_sparse(&values).transposed(1.0);
            context.scale_rows(&mut values, &weights);
            context.add_product(&left, &values, &mut sums.products);
            context.add_rows(1.0, &values, &mut totals);
            weight += weights.iter().sum::<f32>();
            if let Some(([values_where_known, both_known], mut known)) = sums.pairwise.as_mut().zip(known) {
                let known_left = context.to_sparse(&known).transposed(1.0);
                context.scale_rows(&mut known, &weights);
                context.add_product(&left, &known, values_where_known);
                context.add_product(&known_left, &known, both_known);
            }
        }
        let connected = |i: usize, j: usize| {
            let [first, second, weight] = match &sums.pairwise {
                Some([values, known]) => [values.get(i, j), values.get(j, i), known.get(i, j)],
                None => [totals.get(0, i), totals.get(0, j), weight],
            };
            (sums.products.get(i, j) - first * second / weight) / weight
        };
        let mut correlations = Vec::new();
        let mut first = 0;
        for layer in graph.visible_layers().into_iter().map(|layer| &graph.layers[layer]) {
            for slot in 0..layer.width() {
                correlations
                    .extend((0..first + slot - slot % layer.kind.slots()).map(|other| connected(first + slot, other)));
            }
            first += layer.width();
        }
        Self(correlations)
    }

    /// Each of the reference's correlations that is defined, with its own.
    pub fn against<'c>(&'c self, reference: &'c Self) -> impl Iterator<Item = (f64, f64)> + Clone {
        let pairs = reference.0.iter().zip(&self.0).filter(|(x, _)| !x.is_nan());
        pairs.map(|(&x, &y)| (x.into(), y.into()))
    }

    pub fn agreement_with(&self, reference: &Self) -> Agreement {
        let add = |[n, x, y, xx, xy, yy]: [f64; 6], (a, b): (f64, f64)| {
            [n + 1.0, x + a, y + b, xx + a * a, xy + a * b, yy + b * b]
        };
        let [n, x, y, xx, xy, yy] = self.against(reference).fold([0.0; 6], add);
        let pearson = (xy - x * y / n) / ((xx - x * x / n) * (yy - y * y / n)).sqrt();
        Agreement { pearson, slope: xy / xx }
    }
}
