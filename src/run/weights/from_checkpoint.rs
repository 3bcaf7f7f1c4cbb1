//! Takes the weights out of a checkpoint.

use ebmc_algorithms::learn::load_weights;
use ebmc_core::data::DataError;
use ebmc_core::graph::Topology;
use ebmc_core::model::Model;
use ebmc_language::formats::tensors::Tensors;

use super::format::Metadata;
use super::save::structure_digest;

pub fn load(model: &mut Model, tensors: &Tensors, metadata: &Metadata) -> Result<(), DataError> {
    let has_random_edges =
        model.graph().active_connections().any(|(_, it)| matches!(it.topology, Topology::Random { .. }));
    // Format 1 records no structure, so its edges can be trusted only if they do not depend on the seed.
    let fits = metadata
        .structure
        .as_ref()
        .map_or(!has_random_edges, |stored| *stored == structure_digest(model.parameters().weights()));
    if fits && load_weights(model, |name| Some(&tensors.get(name)?.values)).is_some() {
        return Ok(());
    }
    Err(DataError::new(
        "this checkpoint does not hold the weights of this model",
        "give one from `cd`, `pcd` or `exact`, with the spec, parameters and seed of its run. That of `backprop`, or of \
         a stage of `layerwise`, holds only a part: finish its run with `--resume`",
    ))
}
