//! Compiling and running.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use ebmc::{Monitor, Options, Scan};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::arrays::{GivenWeights, NumpyArrays, to_numpy, weights_to_numpy};
use crate::data::Data;
use crate::wait::{Finished, wait};

type Axes = Vec<(String, Vec<String>)>;

#[pyclass(frozen, module = "ebmc._native")]
pub struct Run(ebmc::Run);

#[pymethods]
impl Run {
    #[new]
    fn new(
        command: &str,
        temperature: f64,
        threads: Option<usize>,
        out: Option<PathBuf>,
        resume: bool,
        discard: bool,
        report: bool,
    ) -> PyResult<Self> {
        let mut run = match command {
            "simulate" => ebmc::Run::simulate(),
            "train" => ebmc::Run::train(),
            "exact" => ebmc::Run::exact(temperature),
            "verify" => ebmc::Run::verify(),
            "explain" => ebmc::Run::explain(),
            _ => return Err(PyValueError::new_err(format!("{command:?} is not simulate, train, exact or verify"))),
        };
        if let Some(threads) = threads {
            run = run.threads(threads);
        }
        if let Some(folder) = out {
            run = run.out(folder);
        }
        if resume {
            run = run.resume();
        }
        if discard {
            run = run.discard();
        }
        if report {
            run = run.report();
        }
        Ok(Self(run))
    }
}

#[derive(FromPyObject)]
enum StartingWeights<'py> {
    File(PathBuf),
    Arrays(GivenWeights<'py>),
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Source<'py> {
    /// `None` if it is to be read from `path`.
    text: Option<String>,
    path: PathBuf,
    folder: PathBuf,
    seed: u64,
    disorder: Option<u64>,
    params: Vec<(String, String)>,
    data: Vec<(String, Bound<'py, Data>)>,
    only: Vec<String>,
    weights: Option<StartingWeights<'py>>,
}

#[derive(IntoPyObject)]
struct Results<'py> {
    summary: String,
    text: String,
    report: Option<String>,
    warnings: Vec<String>,
    arrays: NumpyArrays<'py>,
    weights: Option<(NumpyArrays<'py>, String)>,
    tables: BTreeMap<String, String>,
}

impl<'py> Results<'py> {
    fn new(py: Python<'py>, results: ebmc::Results) -> PyResult<Self> {
        let summary = results.summary_json().into();
        let ebmc::Results { text, report, warnings, arrays, weights, tables, .. } = results;
        let weights = weights.map(|weights| weights_to_numpy(py, weights)).transpose()?;
        Ok(Self { summary, text, report, warnings, arrays: to_numpy(py, arrays)?, weights, tables })
    }
}

#[pyclass(frozen, module = "ebmc._native")]
pub struct Program(Arc<ebmc::Program>);

#[pymethods]
impl Program {
    #[new]
    fn new(py: Python, source: Source) -> PyResult<Self> {
        let Source { text, path, folder, seed, disorder, params, data, only, weights } = source;
        let mut options = Options::default().path(&path).folder(folder).seed(seed);
        if let Some(disorder) = disorder {
            options = options.disorder(disorder);
        }
        for (name, value) in &params {
            options = options.set(name, value);
        }
        for (name, data) in &data {
            options = options.data(name, data.get().0.clone());
        }
        for step in &only {
            options = options.only(step);
        }
        let options = match weights {
            Some(StartingWeights::File(file)) => options.weights_file(file),
            Some(StartingWeights::Arrays(weights)) => options.weights(&weights.into_weights()?),
            None => options,
        };
        let compile = move || match text {
            Some(text) => ebmc::Program::compile(&text, &options),
            None => ebmc::Program::open(path, &options),
        };
        Ok(Self(Arc::new(wait(py, None, None, compile)?.unless_interrupted()?)))
    }

    fn text(&self) -> &str {
        self.0.text()
    }

    fn warnings(&self) -> Vec<String> {
        self.0.warnings()
    }

    /// If an exception cut `minimize` short, it is returned beside the results.
    fn run<'py>(&self, run: &Run, show: Bound<'py, PyAny>) -> PyResult<(Results<'py>, Option<PyErr>)> {
        match self.monitored(run, &show, |program, run| program.run(run))? {
            Finished { outcome: Ok(results), exception } => Ok((Results::new(show.py(), results)?, exception)),
            Finished { outcome: Err(error), exception } => Err(exception.unwrap_or(error)),
        }
    }

    /// The number of points, and the warnings.
    fn check_scan(&self, run: &Run, show: Bound<PyAny>, axes: Axes) -> PyResult<(usize, Vec<String>)> {
        let check = move |program: &_, run: &_| {
            Scan::new(program, &axes, run).and_then(|scan| Ok((scan.points(), scan.check()?)))
        };
        self.monitored(run, &show, check)?.unless_interrupted()
    }

    fn run_point<'py>(
        &self,
        run: &Run,
        show: Bound<'py, PyAny>,
        axes: Axes,
        index: usize,
    ) -> PyResult<(Results<'py>, Vec<u8>)> {
        let ran = self.monitored(run, &show, move |program, run| Scan::new(program, &axes, run)?.run(index));
        let (results, record) = ran?.unless_interrupted()?;
        Ok((Results::new(show.py(), results)?, record))
    }

    fn summarize_scan<'py>(
        &self,
        run: &Run,
        show: Bound<'py, PyAny>,
        axes: Axes,
        records: Vec<Vec<u8>>,
    ) -> PyResult<Results<'py>> {
        let ran = self.monitored(run, &show, move |program, run| Scan::new(program, &axes, run)?.summarize(&records));
        Results::new(show.py(), ran?.unless_interrupted()?)
    }
}

impl Program {
    fn monitored<T: Send + 'static>(
        &self,
        run: &Run,
        show: &Bound<PyAny>,
        job: impl FnOnce(&ebmc::Program, &ebmc::Run) -> Result<T, ebmc::Error> + Send + 'static,
    ) -> PyResult<Finished<T>> {
        let monitor = Monitor::default();
        let program = self.0.clone();
        let run = run.0.clone().monitor(&monitor);
        wait(show.py(), Some(&monitor), Some(show), move || job(&program, &run))
    }
}
