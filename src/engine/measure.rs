//! The energy and magnetisation of a group of chains, in f64 with chains across the vector lanes.

use ebmc_core::model::{BitForm, Coupling};
use fearless_simd::{dispatch, f64x8, mask64x8, prelude::*};

use super::{Measurement, SimdLevel};

pub fn measure(simd: SimdLevel, form: &BitForm, states: &[u64], chains: usize) -> Vec<Measurement> {
    let mut measurements = dispatch!(simd.level, simd => match chains {
        ..=8 => measure_vectors::<_, 1>(simd, form, states),
        9..=32 => measure_vectors::<_, 4>(simd, form, states),
        _ => measure_vectors::<_, 8>(simd, form, states),
    });
    measurements.truncate(chains);
    measurements
}

/// One sum for each of `8 V` chains.
#[derive(Clone, Copy)]
struct ChainSums<S: Simd, const V: usize>([f64x8<S>; V]);

impl<S: Simd, const V: usize> ChainSums<S, V> {
    #[inline(always)]
    fn all(simd: S, value: f64) -> Self {
        Self([f64x8::splat(simd, value); V])
    }

    /// Adds `terms` in the chains whose bit is set.
    #[inline(always)]
    fn add_where(&mut self, simd: S, lanes: &[u8; 8], terms: Self) {
        for ((sum, term), &lanes) in self.0.iter_mut().zip(&terms.0).zip(lanes) {
            *sum = mask64x8::from_bitmask(simd, lanes.into()).select(*sum + *term, *sum);
        }
    }
}

#[inline(always)]
fn measure_vectors<S: Simd, const V: usize>(simd: S, form: &BitForm, states: &[u64]) -> Vec<Measurement> {
    let graph = &form.model.graph;
    // Masks load fastest from memory, a byte at a time.
    let bytes: Vec<[u8; 8]> = states.iter().map(|lanes| lanes.to_le_bytes()).collect();
    let mut negative_energy = ChainSums::<S, V>::all(simd, 0.0);
    let mut total = ChainSums::<S, V>::all(simd, 0.0);
    for layer in &graph.layers {
        let span = ChainSums::all(simd, layer.kind.span());
        for (on, &linear) in bytes[layer.units()].iter().zip(&form.linear[layer.units()]) {
            negative_energy.add_where(simd, on, ChainSums::all(simd, linear));
            total.add_where(simd, on, span);
        }
    }
    for coupling in &form.model.couplings {
        match coupling {
            Coupling::Matrix { rows, columns, weights } => {
                let row_layer = &graph.layers[*rows];
                let column_layer = &graph.layers[*columns];
                let spans = row_layer.kind.span() * column_layer.kind.span();
                for (j, column) in column_layer.units().zip(weights.as_slice().chunks(weights.nrows())) {
                    let end = if rows == columns { j } else { row_layer.units().end };
                    let mut field = ChainSums::all(simd, 0.0);
                    for (on, &weight) in bytes[row_layer.start..end].iter().zip(column) {
                        field.add_where(simd, on, ChainSums::all(simd, weight));
                    }
                    for field in &mut field.0 {
                        *field *= spans;
                    }
                    negative_energy.add_where(simd, &bytes[j], field);
                }
            }
            Coupling::Edges { layers, pairs, weights } => {
                let spans: f64 = layers.iter().map(|&layer| graph.layers[layer].kind.span()).product();
                for (&[i, j], weight) in pairs.iter().zip(weights) {
                    let both = states[i as usize] & states[j as usize];
                    negative_energy.add_where(simd, &both.to_le_bytes(), ChainSums::all(simd, weight * spans));
                }
            }
        }
    }
    let lowest_total: f64 = graph.layers.iter().map(|layer| layer.kind.low() * layer.size() as f64).sum();
    // Copied out, since indexing the sums would keep them in memory through the loops above.
    let negative_energy = negative_energy.0.map(|sums| *sums);
    let total = total.0.map(|sums| *sums);
    let measurement = |(negative_energy, total): (f64, f64)| Measurement {
        energy: form.constant - negative_energy,
        magnetization: (lowest_total + total) / states.len() as f64,
    };
    negative_energy.concat().into_iter().zip(total.concat()).map(measurement).collect()
}
