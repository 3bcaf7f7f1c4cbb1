//! Reads a file of weights, and checks that it fits the model.

use std::sync::Arc;

use ebmc_algorithms::learn::store_in_weights;
use ebmc_core::bits::BitRows;
use ebmc_core::data::DataError;
use ebmc_core::diagnostic::{Code, Diagnostic};
use ebmc_core::graph::{Connection, Examples, Graph, Patterns, StorageRule, Topology, UnitKind};
use ebmc_core::model::{
    Affine, Classifier, Coupling, Model, NamedTensor, PairModel, PairWeights, Parameters, TemperingPath, UNBOUNDED,
    matrix_offsets,
};
use ebmc_core::observer::Unobserved;
use ebmc_language::check::WeightsMetadata;
use ebmc_language::formats::Files;
use ebmc_language::formats::tensors::Tensors;

use super::format::{
    Activation, Metadata, PATH_BETAS, PATH_FIELDS, classifier_names, is_checkpoint, layers_of_connections,
};
use super::from_checkpoint;
use super::named::{NamedWeights, WeightsSource};

const REMEDY: &str = "use the spec and the parameters that the weights were learned with";

pub struct WeightsFile {
    /// For messages.
    name: String,
    named: Arc<NamedWeights>,
    metadata: Metadata,
    is_checkpoint: bool,
    pub for_checker: WeightsMetadata,
}

impl WeightsFile {
    pub fn open(source: &WeightsSource, files: &Files) -> Result<Self, DataError> {
        let (name, named) = match source {
            WeightsSource::File(path) => (path.display().to_string(), Arc::new(NamedWeights::read(path, files)?)),
            WeightsSource::Given(named) => ("the given weights".into(), named.clone()),
        };
        let NamedWeights { tensors, metadata } = &*named;
        let is_checkpoint = is_checkpoint(metadata);
        let damaged = |cause| {
            DataError::new(format!("{name}: its notes are damaged ({cause})"), "give a file that `--out` wrote")
        };
        let metadata: Metadata = serde_json::from_value::<Option<_>>(metadata.clone())
            .map_err(|error| damaged(error.to_string()))?
            .unwrap_or_default();
        if metadata.standardize.as_ref().is_some_and(|scaling| !scaling.fits(scaling.mean.len())) {
            return Err(damaged("`standardize` needs a mean and a positive sd for each column".into()));
        }
        let has_biases = tensors.iter().any(|(name, tensor)| name.ends_with(".bias") && !is_zero(&tensor.values));
        let patterns = tensors.iter().find(|(name, _)| name.ends_with(".patterns"));
        let hebbian_patterns = match patterns {
            Some((_, patterns)) if metadata.stored_by.is_none() && !has_biases => patterns.shape.first().copied(),
            _ => None,
        };
        let for_checker = WeightsMetadata {
            labels: metadata.labels.clone(),
            columns: metadata.columns.clone(),
            alphabet: metadata.alphabet.as_deref().map(Arc::from),
            scaling: metadata.standardize.clone().map(Arc::new),
            is_described: !metadata.units.is_empty(),
            has_classifier: metadata.classifier.is_some(),
            hebbian_patterns,
        };
        Ok(Self { name, named, metadata, is_checkpoint, for_checker })
    }

    /// Replaces the weights and biases, or names the first way in which the file does not fit the model.
    pub fn load(&self, model: &mut Model) -> Result<(), DataError> {
        let mut load = || {
            if self.is_checkpoint {
                from_checkpoint::load(model, &self.named.tensors, &self.metadata)?;
            } else {
                self.load_named(model)?;
            }
            self.load_base_rates(model)?;
            model.learned.scaling = self.for_checker.scaling.clone();
            model.learned.is_plain_stack = self.metadata.plain_stack;
            model.parameters_mut().are_learned = true;
            if model.pairs().is_none_or(PairModel::is_bounded) {
                Ok(())
            } else {
                Err(DataError::new(UNBOUNDED, "use smaller weights"))
            }
        };
        load().map_err(|error| error.within(&self.name))
    }

    /// A square matrix between two layers fits either way round, and only ebmc's metadata says which is meant.
    pub fn warnings(&self, graph: &Graph) -> Vec<Diagnostic> {
        let warning = |NamedTensor { connection, name, shape }| {
            let [rows, columns] = shape[..] else { return None };
            let values =
                &self.named.tensors.get(&name).filter(|tensor| tensor.shape == shape && rows == columns)?.values;
            let is_symmetric = (0..rows).all(|i| (0..i).all(|j| values[i * rows + j] == values[j * rows + i]));
            let is_described = self.metadata.connections.contains_key(&connection.name);
            if !connection.is_layer_to_layer() || is_symmetric || is_described {
                return None;
            }
            let layers = layers_of_connections(graph).remove(&connection.name)?;
            let message = format!(
                "{}: `{name}` is square, so it could be either way round; its rows are taken for the earlier layer of ({})",
                self.name,
                layers.join(", ")
            );
            let help = format!(
                "transpose it if need be, as with scikit-learn's `components_`; the metadata `ebmc` = `{}` ends this warning",
                serde_json::json!({"connections": {&connection.name: layers}})
            );
            Some(Diagnostic::new(Code::Suspect, None, message, help))
        };
        Parameters::tensors(graph).into_iter().filter_map(warning).collect()
    }

    fn load_named(&self, model: &mut Model) -> Result<(), DataError> {
        let base_rates = model.graph().layers.iter().map(|layer| format!("{}.base_rates", layer.name));
        let mut reader = TensorReader { tensors: &self.named.tensors, used: base_rates.collect() };
        self.load_layers(model, &mut reader)?;
        self.require_same_connections(model.graph())?;
        let rule = self.metadata.stored_by.unwrap_or(StorageRule::Hebbian);
        let patterns = load_patterns(model.graph(), &mut reader)?.map(|rows| Patterns::new(rule, rows));
        load_couplings(model.parameters_mut().weights_mut(), rule, &mut reader)?;
        let declared = model.graph().declared.iter().map(|weight| match &weight.schedule {
            Some(schedule) => Ok(vec![schedule.at(0, 2)]),
            None => reader.take(&weight.name, &weight.shape).map(Vec::from),
        });
        model.parameters_mut().declared = declared.collect::<Result<Vec<_>, _>>()?.concat().into();
        load_variances(model, &mut reader)?;
        model.learned.path = load_path(model.graph(), &mut reader)?;
        model.learned.classifier = self.classifier(model.graph(), &mut reader)?;
        if let Some(name) = self.named.tensors.keys().find(|name| !reader.used.contains(name)) {
            return Err(DataError::new(format!("it holds `{name}`, which has no place in this model"), REMEDY));
        }
        match patterns {
            Some(patterns) if rule == StorageRule::Hebbian => {
                store_in_weights(model, &patterns, &Unobserved).expect("nothing interrupts it")
            }
            patterns => model.parameters_mut().patterns = patterns,
        }
        Ok(())
    }

    fn load_base_rates(&self, model: &mut Model) -> Result<(), DataError> {
        let graph = model.graph().clone();
        let mut reader = TensorReader { tensors: &self.named.tensors, used: Vec::new() };
        for (id, layer) in graph.layers.iter().enumerate() {
            let name = format!("{}.base_rates", layer.name);
            if self.named.tensors.contains_key(&name) {
                let rates = reader.take(&name, &[layer.width()])?.iter();
                model.learned.base_rates[id] =
                    Some(rates.map(|&rate| Examples::clamp_rate(layer.kind, rate)).collect());
            }
        }
        Ok(())
    }

    fn require_same_connections(&self, graph: &Graph) -> Result<(), DataError> {
        for (name, layers) in layers_of_connections(graph) {
            if let Some(stored) = self.metadata.connections.get(&name).filter(|stored| **stored != layers) {
                let message =
                    format!("`{name}` joins ({}) there, and ({}) in the spec", stored.join(", "), layers.join(", "));
                return Err(DataError::new(message, REMEDY));
            }
        }
        Ok(())
    }

    fn load_layers(&self, model: &mut Model, reader: &mut TensorReader) -> Result<(), DataError> {
        let graph = model.graph().clone();
        let holds_patterns = reader.tensors.keys().any(|name| name.ends_with(".patterns"));
        for (id, layer) in graph.layers.iter().enumerate() {
            let stored = self.metadata.units.get(&layer.name).and_then(|kind| kind.as_str());
            if let Some(kind) = stored.filter(|kind| *kind != layer.kind.name()) {
                let message = format!("`{}` is {kind} there, and {} in the spec", layer.name, layer.kind.name());
                return Err(DataError::new(message, REMEDY));
            }
            let bias = format!("{}.bias", layer.name);
            let in_file = reader.tensors.get(&bias);
            // A storage rule learns no bias, so it leaves the spec's own as it is.
            if holds_patterns && in_file.is_none_or(|biases| is_zero(&biases.values)) {
                reader.used.push(bias);
                if !graph.has_stated_bias(id) {
                    model.parameters_mut().biases_mut()[layer.slots()].fill(0.0);
                }
            } else if graph.has_bias(id) || in_file.is_some() && !is_zero(model.parameters().weights().biases(id)) {
                let biases = reader.take(&bias, &[layer.width()])?;
                model.parameters_mut().biases_mut()[layer.slots()].copy_from_slice(biases);
            }
        }
        Ok(())
    }

    fn classifier(&self, graph: &Graph, reader: &mut TensorReader) -> Result<Option<Classifier>, DataError> {
        let Some(metadata) = &self.metadata.classifier else { return Ok(None) };
        let input = |name: &String| {
            let found = graph
                .observed_layers()
                .into_iter()
                .find(|&id| graph.layers[id].name == *name && Some(id) != graph.label_layer());
            found.ok_or_else(|| {
                DataError::new(format!("its classifier takes `{name}`, which no row fills here"), REMEDY)
            })
        };
        let inputs = metadata.inputs.iter().map(input).collect::<Result<Vec<_>, _>>()?;
        let mut width = inputs.iter().map(|&id| graph.layers[id].width()).sum::<usize>().max(1);
        let mut layers = Vec::new();
        for index in 0.. {
            let [weights, biases] = classifier_names(index);
            let is_last = !self.named.tensors.contains_key(&classifier_names(index + 1)[0]);
            let outputs = if is_last {
                graph.classes().max(2)
            } else {
                self.named.tensors.get(&biases).map_or(1, |biases| biases.values.len().max(1))
            };
            layers.push(Affine {
                weights: to_floats(reader.take(&weights, &[width, outputs])?),
                biases: to_floats(reader.take(&biases, &[outputs])?),
            });
            width = outputs;
            if is_last {
                break;
            }
        }
        let activation = if metadata.activation == Activation::Tanh { UnitKind::Spin } else { UnitKind::Binary };
        Ok(Some(Classifier { inputs, activation, layers }))
    }
}

fn is_zero(values: &[f64]) -> bool {
    values.iter().all(|&value| value == 0.0)
}

fn load_variances(model: &mut Model, reader: &mut TensorReader) -> Result<(), DataError> {
    let graph = model.graph().clone();
    for (id, layer) in graph.layers.iter().enumerate().filter(|(_, layer)| layer.has_learned_variance) {
        let variances = reader.take_variances(&format!("{}.variance", layer.name), layer.width())?;
        let precisions = &mut model.parameters_mut().weights_mut().precisions[layer.slots()];
        precisions.iter_mut().zip(variances).for_each(|(precision, variance)| *precision = variance.recip());
        let of_rows = format!("{}.base_variance", layer.name);
        if reader.tensors.contains_key(&of_rows) {
            model.learned.base_variances[id] = Some(to_floats(reader.take_variances(&of_rows, layer.width())?));
        }
    }
    Ok(())
}

fn load_path(graph: &Graph, reader: &mut TensorReader) -> Result<Option<TemperingPath>, DataError> {
    let Some(count) = reader.tensors.get(PATH_BETAS).map(|betas| betas.values.len()) else { return Ok(None) };
    let betas = to_floats(reader.take(PATH_BETAS, &[count])?);
    let fields = to_floats(reader.take(PATH_FIELDS, &[count, graph.slots()])?);
    if betas.first() != Some(&0.0) || !betas.is_sorted() || betas[count - 1] > 1.0 {
        let help = format!("leave out `{PATH_BETAS}` and `{PATH_FIELDS}`, which only help to sample the model");
        return Err(DataError::new(format!("`{PATH_BETAS}` does not rise from 0 towards 1"), help));
    }
    // A path is of one distribution, and inputs make many.
    Ok((!graph.is_conditional()).then_some(TemperingPath { betas, fields }))
}

fn to_floats(values: &[f64]) -> Vec<f32> {
    values.iter().map(|&value| value as f32).collect()
}

/// `None` if the file holds no patterns.
fn load_patterns(graph: &Graph, reader: &mut TensorReader) -> Result<Option<BitRows>, DataError> {
    let mut patterns = None;
    for (_, connection) in graph.active_connections().filter(|_| graph.is_two_valued()) {
        let name = format!("{}.patterns", connection.name);
        let width = graph.units();
        let Some(&count) = reader.tensors.get(&name).and_then(|tensor| tensor.shape.first()) else { continue };
        let values = reader.take(&name, &[count.max(1), width])?;
        let rows = patterns.insert(BitRows::zeros(count, width));
        values.iter().enumerate().for_each(|(cell, &value)| rows.set(cell / width, cell % width, value > 0.0));
    }
    Ok(patterns)
}

/// Hebbian patterns stand in place of the weights.
fn load_couplings(target: &mut PairWeights, rule: StorageRule, reader: &mut TensorReader) -> Result<(), DataError> {
    let graph = target.graph.clone();
    for (coupling, NamedTensor { connection, name, shape }) in
        target.couplings.iter_mut().zip(Parameters::tensors(&graph))
    {
        load_edges(coupling, connection, &graph, reader)?;
        if rule == StorageRule::Hebbian && reader.used.contains(&format!("{}.patterns", connection.name)) {
            continue;
        }
        let values = reader.take(&name, &shape)?;
        let [row_offset, column_offset] = matrix_offsets(connection, coupling, &graph);
        match coupling {
            Coupling::Edges { weights, .. } => weights.copy_from_slice(values),
            Coupling::Matrix { .. } => {
                let at = |row: usize, column: usize| values[row * shape[1] + column];
                let is_symmetric = || (0..shape[0]).all(|i| at(i, i) == 0.0 && (0..i).all(|j| at(i, j) == at(j, i)));
                if !connection.is_layer_to_layer() && !is_symmetric() {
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
    Ok(())
}

/// The stored edges replace those of a random graph, and must be those of any other.
fn load_edges(
    coupling: &mut Coupling,
    connection: &Connection,
    graph: &Graph,
    reader: &mut TensorReader,
) -> Result<(), DataError> {
    let Coupling::Edges { pairs, .. } = coupling else { return Ok(()) };
    let layer = &graph.layers[connection.layers()[0]];
    let name = format!("{}.edges", connection.name);
    let stored = reader.take(&name, &[pairs.len(), 2])?.as_chunks::<2>().0;
    let is_unit = |end: f64| end.fract() == 0.0 && (0.0..layer.width() as f64).contains(&end);
    for (index, (pair, ends)) in pairs.iter_mut().zip(stored).enumerate() {
        let units = ends.map(|end| (end as u32).wrapping_add(layer.first_slot as u32));
        let may_differ = matches!(connection.topology, Topology::Random { .. });
        if !ends.iter().all(|&end| is_unit(end))
            || ends.map(|end| end as usize / layer.kind.slots()).windows(2).any(|units| units[0] == units[1])
            || units != *pair && !may_differ
        {
            return Err(DataError::new(
                format!("edge {index} of `{name}` is {ends:?}, which is not that edge in the spec"),
                REMEDY,
            ));
        }
        *pair = units;
    }
    Ok(())
}

/// Hands out tensors, and remembers which were taken.
struct TensorReader<'t> {
    tensors: &'t Tensors,
    used: Vec<String>,
}

impl<'t> TensorReader<'t> {
    fn take_variances(&mut self, name: &str, count: usize) -> Result<&'t [f64], DataError> {
        let variances = self.take(name, &[count])?;
        match variances.iter().position(|&variance| variance < f32::MIN_POSITIVE.into()) {
            Some(unit) => {
                Err(DataError::new(format!("entry {unit} of `{name}` is not positive"), "give each unit's σ²"))
            }
            None => Ok(variances),
        }
    }

    fn take(&mut self, name: &str, shape: &[usize]) -> Result<&'t [f64], DataError> {
        self.used.push(name.into());
        let message = match self.tensors.get(name) {
            Some(tensor) if tensor.shape == shape => return Ok(&tensor.values),
            Some(tensor) => format!("`{name}` has the shape {:?} there, and {shape:?} in the spec", tensor.shape),
            None => format!(
                "it lacks `{name}`, and holds {}{}",
                if self.tensors.is_empty() { "nothing" } else { "" },
                self.tensors.keys().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
            ),
        };
        Err(DataError::new(message, REMEDY))
    }
}
