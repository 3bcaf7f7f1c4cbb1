//! A model's weights as the named tensors of `weights.safetensors`.

use std::sync::Arc;

use serde_json::json;
use sha2::{Digest, Sha256};

use crate::bits::BitRows;
use crate::data::DataError;
use crate::formats::tensors::{self, Tensor, Tensors};
use crate::graph::{Connection, Graph, Topology};
use crate::learn::store_hebbian;
use crate::model::{Coupling, Model, matrix_offsets};

const FORMAT: u64 = 1;
const REMEDY: &str = "use the spec and the parameters that the weights were learned with";

/// For each of the model's couplings: its connection, and the name and shape of the matrix that holds it.
fn homes(graph: &Graph) -> Vec<(&Connection, String, Vec<usize>)> {
    let size = |layer: usize| graph.layers[layer].size();
    let homes = graph.live_connections().flat_map(|(_, connection)| {
        connection.layer_pairs().into_iter().enumerate().map(move |(index, (a, b))| match &connection.topology {
            Topology::Layered(_) => (connection, format!("{}.{index}", connection.name), vec![size(a), size(b)]),
            Topology::Bipartite(..) => (connection, connection.name.clone(), vec![size(a), size(b)]),
            Topology::Full(layers) => {
                (connection, connection.name.clone(), vec![layers.iter().map(|&layer| size(layer)).sum(); 2])
            }
            _ => (connection, connection.name.clone(), vec![connection.edge_count(&graph.layers) as usize]),
        })
    });
    homes.collect()
}

pub fn to_bytes(model: &Model) -> Vec<u8> {
    let (graph, mut tensors) = (&*model.graph, Tensors::new());
    for (coupling, (connection, name, shape)) in model.couplings.iter().zip(homes(graph)) {
        let [row_offset, column_offset] = matrix_offsets(connection, coupling, graph);
        if let Coupling::Edges { pairs, .. } = coupling {
            let ends = pairs.as_flattened().iter().map(|&unit| f64::from(unit) + row_offset as f64);
            tensors.insert(
                format!("{name}.edges"),
                Tensor { is_index: true, ..Tensor::floats(vec![pairs.len(), 2], ends) },
            );
        }
        match (&model.patterns, coupling) {
            (Some(patterns), _) => {
                let (rows, width) = (patterns.rows(), patterns.width());
                let values =
                    (0..rows * width).map(|cell| if patterns.get(cell / width, cell % width) { 1.0 } else { -1.0 });
                tensors.insert(format!("{}.patterns", connection.name), Tensor::floats(vec![rows, width], values));
            }
            (None, Coupling::Edges { weights, .. }) => {
                drop(tensors.insert(name, Tensor::floats(shape, weights.iter().copied())))
            }
            (None, Coupling::Matrix { .. }) => {
                let (count, width) = (shape[0] * shape[1], shape[1]);
                let values = &mut tensors.entry(name).or_insert_with(|| Tensor::floats(shape, vec![0.0; count])).values;
                coupling.for_each_edge(graph, &mut |i, j, weight| {
                    let (row, column) = (i.wrapping_add_signed(row_offset), j.wrapping_add_signed(column_offset));
                    values[row * width + column] = weight;
                    if !connection.is_across() {
                        values[column * width + row] = weight;
                    }
                });
            }
        }
    }
    for (id, layer) in graph.layers.iter().enumerate() {
        let biases = &model.bias[layer.units()];
        if graph.has_bias(id) || biases.iter().any(|&bias| bias != 0.0) {
            tensors.insert(format!("{}.bias", layer.name), Tensor::floats(vec![layer.size()], biases.iter().copied()));
        }
    }
    if let Some(rates) = &model.base_rates {
        let mut rates = rates.iter().map(|&rate| f64::from(rate));
        for layer in graph.shown_layers().into_iter().map(|layer| &graph.layers[layer]) {
            tensors.insert(
                format!("{}.base_rates", layer.name),
                Tensor::floats(vec![layer.size()], rates.by_ref().take(layer.size())),
            );
        }
    }
    let kinds: serde_json::Map<_, _> =
        graph.layers.iter().map(|layer| (layer.name.clone(), layer.kind.name().into())).collect();
    tensors::write(&tensors, &json!({"format": FORMAT, "units": kinds}))
}

/// Replaces every weight and bias, or names the first way in which the file does not fit the model.
pub fn load(model: &mut Model, bytes: &[u8]) -> Result<(), DataError> {
    let (tensors, notes) = tensors::read(bytes, FORMAT)?;
    let (graph, mut shelf) = (model.graph.clone(), Shelf { tensors, used: Vec::new() });
    let mut rates = Some(Vec::new());
    for (id, layer) in graph.layers.iter().enumerate() {
        if let Some(kind) = notes["units"][&layer.name].as_str().filter(|kind| *kind != layer.kind.name()) {
            return Err(DataError::new(
                format!("`{}` is {kind} there, and {} in the spec", layer.name, layer.kind.name()),
                REMEDY,
            ));
        }
        let (bias, base) = (format!("{}.bias", layer.name), format!("{}.base_rates", layer.name));
        if graph.has_bias(id)
            || shelf.tensors.contains_key(&bias) && model.bias[layer.units()].iter().any(|&bias| bias != 0.0)
        {
            model.bias[layer.units()].copy_from_slice(shelf.take(&bias, &[layer.size()])?);
        }
        match &mut rates {
            Some(rates) if shelf.tensors.contains_key(&base) => {
                rates.extend(
                    shelf.take(&base, &[layer.size()])?.iter().map(|&rate| rate.clamp(1e-7, 1.0 - 1e-7) as f32),
                );
            }
            _ => rates = rates.filter(|_| !graph.shown_layers().contains(&id)),
        }
    }
    let mut patterns = None;
    for (coupling, (connection, name, shape)) in model.couplings.iter_mut().zip(homes(&graph)) {
        load_edges(coupling, connection, &graph, &mut shelf)?;
        let stored = format!("{}.patterns", connection.name);
        if let Some(count) = shelf.tensors.get(&stored).and_then(|tensor| tensor.shape.first().copied()) {
            let (mut rows, width) = (BitRows::zeros(0, graph.units()), graph.units());
            for (row, values) in shelf.take(&stored, &[count.max(1), width])?.chunks(width).enumerate() {
                rows.append(&BitRows::zeros(1, width));
                values.iter().enumerate().for_each(|(unit, &value)| rows.set(row, unit, value > 0.0));
            }
            patterns = Some(rows);
            continue;
        }
        let (values, [row_offset, column_offset]) =
            (shelf.take(&name, &shape)?, matrix_offsets(connection, coupling, &graph));
        match coupling {
            Coupling::Edges { weights, .. } => weights.copy_from_slice(values),
            Coupling::Matrix { .. } => {
                let at = |row: usize, column: usize| values[row * shape[1] + column];
                let is_symmetric = || (0..shape[0]).all(|i| at(i, i) == 0.0 && (0..i).all(|j| at(i, j) == at(j, i)));
                if !connection.is_across() && !is_symmetric() {
                    return Err(DataError::new(
                        format!("`{name}` is not symmetric with a zero diagonal"),
                        "write each pair's weight on both sides",
                    ));
                }
                coupling.update(&graph, |i, j, _| {
                    at(i.wrapping_add_signed(row_offset), j.wrapping_add_signed(column_offset))
                });
            }
        }
    }
    if let Some(name) = shelf.tensors.keys().find(|name| !shelf.used.contains(name)) {
        return Err(DataError::new(format!("it holds `{name}`, which has no place in this model"), REMEDY));
    }
    (model.base_rates, model.has_learned) = (rates.filter(|rates| rates.len() == graph.shown_units().count()), true);
    patterns.into_iter().for_each(|patterns| store_hebbian(model, Arc::new(patterns)));
    Ok(())
}

/// The stored edges replace those of a random graph, and must be those of any other.
fn load_edges(
    coupling: &mut Coupling,
    connection: &Connection,
    graph: &Graph,
    shelf: &mut Shelf,
) -> Result<(), DataError> {
    let Coupling::Edges { pairs, .. } = coupling else { return Ok(()) };
    let (layer, name) = (&graph.layers[connection.layers()[0]], format!("{}.edges", connection.name));
    let stored = shelf.take(&name, &[pairs.len(), 2])?.as_chunks::<2>().0;
    let is_unit = |end: f64| end.fract() == 0.0 && (0.0..layer.size() as f64).contains(&end);
    for (index, (pair, ends)) in pairs.iter_mut().zip(stored).enumerate() {
        let units = ends.map(|end| (end as u32).wrapping_add(layer.start as u32));
        let may_differ = matches!(connection.topology, Topology::Random { .. });
        if !ends.iter().all(|&end| is_unit(end)) || ends[0] == ends[1] || units != *pair && !may_differ {
            return Err(DataError::new(
                format!("edge {index} of `{name}` is {ends:?}, which is not that edge in the spec"),
                REMEDY,
            ));
        }
        *pair = units;
    }
    Ok(())
}

struct Shelf {
    tensors: Tensors,
    used: Vec<String>,
}

impl Shelf {
    fn take(&mut self, name: &str, shape: &[usize]) -> Result<&[f64], DataError> {
        self.used.push(name.into());
        let message = match self.tensors.get(name) {
            Some(tensor) if tensor.shape == shape => return Ok(&tensor.values),
            Some(tensor) => format!("`{name}` has the shape {:?} there, and {shape:?} in the spec", tensor.shape),
            None => format!(
                "it lacks `{name}`, and holds {}",
                self.tensors.keys().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
            ),
        };
        Err(DataError::new(message, REMEDY))
    }
}

/// Tells two sets of weights apart, without depending on how a file lays them out.
pub fn digest(model: &Model) -> String {
    let mut hash = Sha256::new();
    model.for_each_edge(|_, _, weight| hash.update((weight as f32).to_le_bytes()));
    model.bias.iter().for_each(|&bias| hash.update((bias as f32).to_le_bytes()));
    crate::formats::hex(hash.finalize())
}
