//! `ebmc import`: a spec for a coupling file.

use std::path::PathBuf;

use clap::Args;

use super::console::Console;
use crate::data::{EdgeList, GraphFormat, Vartype};
use crate::diagnostic::{Code, Diagnostic};
use crate::formats::{Files, graphs};
use crate::graph::UnitKind;
use crate::run::file_error;
use crate::wording::counted;

#[derive(Args)]
pub struct Import {
    /// The coupling file, gzipped or not
    file: PathBuf,
    /// Its format [default: what its header shows]
    #[arg(long)]
    format: Option<GraphFormat>,
    /// Seek the largest value of the objective, and not the smallest
    #[arg(long, alias = "maximise")]
    maximize: bool,
    /// The units' type, where the file does not say. With it, a gset or mtx file is an objective and not a graph to cut
    #[arg(long, ignore_case = true)]
    vartype: Option<Vartype>,
}

impl Import {
    pub fn spec(&self, console: &Console) -> Result<String, Diagnostic> {
        let refusal = |fault: &str, help: &str| {
            Diagnostic::new(Code::Data, None, format!("{}: {fault}", self.file.display()), help)
        };
        let bytes = Files::default().unpacked(&self.file).map_err(file_error)?;
        let by_name =
            || self.file.extension().filter(|ending| ending.eq_ignore_ascii_case("coo")).map(|_| GraphFormat::Coo);
        let format = self.format.or_else(|| graphs::detect(&bytes)).or_else(by_name).ok_or_else(|| {
            let help = "give `--format`: `coo` is lines of `i j value` from node 0, and `matrix` is a whole square table; the others have a header";
            refusal("it has no header that shows its format", help)
        })?;
        let list = graphs::read(&bytes, format, 1).map_err(|error| refusal(&error.message, &error.help))?;
        let vartype = match (self.vartype, list.vartype, format) {
            (Some(asked), Some(own), _) if asked != own => {
                return Err(refusal(&format!("its units are {}", UnitKind::from(own).name()), "leave `--vartype` out"));
            }
            (None, None, GraphFormat::Coo | GraphFormat::Matrix) => {
                return Err(refusal(
                    "it does not say whether its units are spins or bits",
                    "give `--vartype spin` or `--vartype binary`",
                ));
            }
            (None, None, GraphFormat::Gset) if self.format.is_none() && !list.diagonal.is_empty() => {
                let help = "give `--format gset` to cut it as a graph, or `--vartype binary` to take it as a QUBO in which each entry counts once";
                return Err(refusal("it looks like a gset graph, and yet joins a node to itself", help));
            }
            (asked, own, _) => asked.or(own),
        };
        warnings(&list, vartype).for_each(|warning| console.warn(&self.file.display().to_string(), &warning));
        // The path is absolute, because the spec may be saved anywhere.
        let path = std::path::absolute(&self.file).ok().and_then(|path| path.into_os_string().into_string().ok());
        let path = path.filter(|path| !path.contains(|mark: char| mark == '"' || mark.is_control()));
        let path = path.ok_or_else(|| refusal("a spec cannot hold its path", "rename it, without quotation marks"))?;
        Ok(spec_text(&path, format, &list, vartype, self.maximize || format == GraphFormat::Orlib))
    }
}

fn warnings(list: &EdgeList, vartype: Option<Vartype>) -> impl Iterator<Item = String> {
    let mut named: Vec<u32> = list.entries().flat_map(|(pair, _)| pair).take(1_000_000).collect();
    let is_whole = named.len() < 1_000_000;
    named.sort_unstable();
    named.dedup();
    let unnamed = Some(list.nodes - named.len()).filter(|&unnamed| unnamed > 0 && is_whole);
    let diagonal = (vartype.is_none() && !list.diagonal.is_empty())
        .then(|| "its diagonal is in no cut, and is left out; for the objective xᵀQx, give `--vartype binary`".into());
    diagonal.into_iter().chain(
        unnamed.map(|count| format!("it has {} with no entry, whose values will be arbitrary", counted(count, "node"))),
    )
}

/// Without a `vartype`, it is a graph to cut.
fn spec_text(path: &str, format: GraphFormat, list: &EdgeList, vartype: Option<Vartype>, is_maximised: bool) -> String {
    let size = format!("{} and {}", counted(list.nodes, "node"), counted(list.pairs.len(), "edge"));
    let (title, energy) = match (vartype, is_maximised) {
        (None, _) if list.diagonal.is_empty() => ("Max-Cut", "-cut(links)  # the best energy is minus the largest cut"),
        (None, _) => {
            ("Max-Cut", "-cut(links)  # the diagonal is in no cut; `quadratic(links)` takes it as linear terms")
        }
        (_, true) => ("The maximum of an objective", "-quadratic(links)  # the best energy is minus the maximum"),
        (_, false) => ("The minimum of an objective", "quadratic(links)  # for the maximum, put a minus in front"),
    };
    let (choice, argument) = match list.other_problems {
        0 => (String::new(), if list.is_mirrored && vartype.is_some() { ", both_halves = true" } else { "" }),
        others => (
            format!(
                "param number = 1  # of {}; `--scan number=1:{1}:{1}` solves them all\n",
                counted(others + 1, "problem"),
                others + 1
            ),
            ", problem = number",
        ),
    };
    // A few seconds of work, and no fewer sweeps than annealing needs.
    let work = 4e10 / (10.0 * list.nodes as f64 + list.pairs.len() as f64);
    let chains = if work > 256.0 * 1000.0 { 256 } else { 64 };
    let sweeps = ((work / f64::from(chains) / 1000.0).round().clamp(1.0, 10.0) * 1000.0) as usize;
    format!(
        "# {title}, on {size}, by simulated annealing.\n\
         # With `--out run`, the best state is in run/metropolis/best.npy, from node {first} on.\n\
         param file = \"{path}\"\n\
         param sweeps = {sweeps}  # raise it if few chains reach the best energy\n\
         {choice}data problem = graph(file, format = {format}{argument})\n\n\
         units x: {kind}[size(problem)]\n\
         connect links = edges(x, problem)\n\
         energy = {energy}\n\n\
         simulate metropolis(temperature = anneal, sweeps = sweeps, chains = {chains})\n",
        first = usize::from(!matches!(format, GraphFormat::Qubo | GraphFormat::Coo | GraphFormat::Matrix)),
        format = format.name(),
        kind = UnitKind::from(vartype.unwrap_or(Vartype::Spin)).name(),
    )
}
