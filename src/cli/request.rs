//! Joins the flags with a `--params` file. A flag overrules the file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ebmc_algorithms::plan::Detail;
use ebmc_core::diagnostic::{Code, Diagnostic};
use ebmc_core::limits::SPEC_BYTES;
use ebmc_engine::SimdLevel;
use ebmc_language::check::{Override, Setting};
use ebmc_language::formats::{decode, read_bytes};

use super::arguments::{Command, SpecFlags};
use crate::out::names::weights_file;
use crate::run::weights::WeightsSource;
use crate::run::{Request, RunFile, ScanAxis, file_error};

pub fn of_command(command: &Command) -> Result<Request, Diagnostic> {
    let input = command.input();
    let recorded = input.params.as_deref().map(read).transpose()?.unwrap_or_default();
    let recorded_weights = || Some(input.params.as_ref()?.parent()?.join(recorded.weights.as_ref()?));
    let temperature = match command {
        Command::Exact { temperature, .. } => temperature.or(recorded.temperature),
        _ => None,
    };
    let unreadable = |help| Diagnostic::new(Code::File, None, "the recorded `scan` cannot be read", help);
    let mut scan =
        recorded.scan.iter().map(|axis| axis.parse().map_err(unreadable)).collect::<Result<Vec<ScanAxis>, _>>()?;
    scan.retain(|axis| !command.fixes(&axis.name) && command.scan().iter().all(|given| given.name != axis.name));
    scan.extend_from_slice(command.scan());
    if command.shard().is_some() && scan.is_empty() {
        return Err(Diagnostic::new(
            Code::Argument,
            None,
            "--shard takes a part of a scan, and there is none",
            "add `--scan`",
        ));
    }
    let recorded_simd =
        || SimdLevel::available().into_iter().find(|level| Some(level.name) == recorded.simd.as_deref());
    Ok(Request {
        task: command.task(),
        seed: input.flags.seed.or(recorded.seed).unwrap_or(0),
        disorder: input.disorder.or(recorded.disorder),
        overrides: overrides(input, &recorded),
        data: BTreeMap::new(),
        weights: input.weights.as_deref().map(weights_file).or_else(recorded_weights).map(WeightsSource::File),
        only: if input.only.is_empty() { &recorded.only } else { &input.only }.clone(),
        temperature,
        scan,
        shard: command.shard(),
        engine: input.engine.or(recorded.engine),
        simd: input.simd.or_else(recorded_simd),
        threads: input.flags.threads.map(usize::from),
        detail: if command.out().is_some() { Detail::Figures } else { Detail::Summary },
        out: command.out().map(PathBuf::from),
        is_resuming: command.is_resuming(),
        is_discarding: command.is_discarding(),
        params_file: input.params.clone(),
        recorded,
    })
}

fn read(path: &Path) -> Result<RunFile, Diagnostic> {
    let bytes = read_bytes(path, 2 * SPEC_BYTES).map_err(file_error)?;
    decode(&bytes).and_then(|text| RunFile::read(&text)).map_err(|error| file_error(error.within(path.display())))
}

fn overrides(input: &SpecFlags, file: &RunFile) -> Vec<Override> {
    let from_file = input.params.iter().flat_map(|path| {
        file.params.iter().flatten().map(|(name, value)| Override {
            name: name.clone(),
            setting: Setting::Value(value.clone()),
            folder: path.parent().map(PathBuf::from).unwrap_or_default(),
            origin: path.display().to_string(),
        })
    });
    from_file.chain(input.set.iter().map(|(name, value)| Override::typed(name, value))).collect()
}
