//! `ebmc import`: a spec for a coupling file.

use std::path::PathBuf;

use clap::Args;

use super::console::Console;
use crate::data::{EdgeList, GraphFormat, Halves, Vartype};
use crate::diagnostic::{Code, Diagnostic};
use crate::formats::{Files, clauses, decode_lossy, graphs};
use crate::graph::UnitKind;
use crate::limits::FILE_BYTES;
use crate::run::file_error;
use crate::wording::{counted, grouped, number};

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
    /// Count each entry off the diagonal twice, as Biq Mac's, MQLib's and QOBLIB's QUBO files do
    #[arg(long)]
    both_halves: bool,
}

/// How a file is to be understood.
struct Reading {
    format: GraphFormat,
    /// Without one, it is a graph to cut.
    vartype: Option<Vartype>,
    both_halves: bool,
    is_maximised: bool,
}

impl Import {
    pub fn spec(&self, console: &Console) -> Result<String, Diagnostic> {
        let refusal = |fault: &str, help: &str| {
            Diagnostic::new(Code::Data, None, format!("{}: {fault}", self.file.display()), help)
        };
        let bytes = Files::default().unpacked(&self.file, FILE_BYTES).map_err(file_error)?;
        let by_name =
            || self.file.extension().filter(|ending| ending.eq_ignore_ascii_case("coo")).map(|_| GraphFormat::Coo);
        let format = self.format.or_else(|| graphs::detect(&bytes)).or_else(by_name).ok_or_else(|| {
            if clauses::read(&decode_lossy(&bytes)).is_ok() && bytes.windows(4).any(|word| word == b"cnf ") {
                return refusal("it holds clauses, and not couplings", "read it with `data f = clauses(FILE)`, and write `energy = unsatisfied(f, x)`");
            }
            let help = "give `--format`: `coo` is lines of `i j value` from node 0, `edgelist` is a graph, and `matrix` is a whole square table; the others have a header";
            refusal("it has no header that shows its format", help)
        })?;
        let is_guessed = self.format.is_none() && format == GraphFormat::Gset;
        let other = if is_guessed { "; if the first line is an edge, give `--format edgelist`" } else { "" };
        let list = graphs::read(&bytes, format, 1).map_err(|error| refusal(&error.message, &(error.help + other)))?;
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
            (None, None, _) if self.both_halves => {
                let help = "give `--vartype binary` for a QUBO, or leave `--both-halves` out for a cut";
                return Err(refusal("`--both-halves` is for an objective, and this would be a graph to cut", help));
            }
            (None, None, GraphFormat::Gset) if self.format.is_none() && !list.diagonal.is_empty() => {
                let help = "give `--format gset` to cut it as a graph, or `--vartype binary` to take it as a QUBO; a QUBO from Biq Mac, MQLib or QOBLIB also needs `--both-halves`";
                return Err(refusal("it looks like a gset graph, and yet joins a node to itself", help));
            }
            (asked, own, _) => asked.or(own),
        };
        let reading = Reading {
            format,
            vartype,
            both_halves: self.both_halves || format == GraphFormat::Mtx && vartype.is_some(),
            is_maximised: self.maximize || format == GraphFormat::Orlib,
        };
        let (is_flag_idle, effort) = (self.both_halves && list.halves != Halves::One, Effort::of(&list));
        let list = list.counting(reading.both_halves).map_err(|error| refusal(&error.message, &error.help))?;
        let warnings = [
            is_flag_idle
                .then(|| "`--both-halves` changes nothing: the format already says what each half holds".into()),
            graphs::coo::is_csv(&decode_lossy(&bytes))
                .then(|| "it states no constant; if `export` printed one, add it to `energy`".into()),
            reading.halves_warning(&list),
            reading.diagonal_warning(&list),
            unnamed_nodes_warning(&list),
            effort.warning(),
        ];
        warnings.iter().flatten().for_each(|warning| console.warn(&self.file.display().to_string(), warning));
        // The path is absolute, because the spec may be saved anywhere.
        let path = std::path::absolute(&self.file).ok().and_then(|path| path.into_os_string().into_string().ok());
        let path = path.filter(|path| !path.contains(|mark: char| mark == '"' || mark.is_control()));
        let path = path.ok_or_else(|| refusal("a spec cannot hold its path", "rename it, without quotation marks"))?;
        Ok(spec_text(&path, &reading, &list, effort))
    }
}

impl Reading {
    fn halves_warning(&self, list: &EdgeList) -> Option<String> {
        let is_in_doubt = self.format == GraphFormat::Gset && self.vartype.is_some() && !self.both_halves;
        (is_in_doubt && !list.pairs.is_empty()).then(|| {
            "each entry off the diagonal counts once; in a QUBO from Biq Mac, MQLib or QOBLIB it counts twice, so give \
             `--both-halves` for those"
                .into()
        })
    }

    fn diagonal_warning(&self, list: &EdgeList) -> Option<String> {
        match self.vartype {
            _ if list.diagonal.is_empty() => None,
            None => Some(
                "its diagonal is in no cut, and is left out; for the objective xᵀQx, give `--vartype binary`".into(),
            ),
            Some(Vartype::Spin) if list.is_diagonal_squared => {
                let trace = number(list.diagonal.iter().map(|(_, value)| value).sum());
                Some(format!(
                    "its diagonal adds the constant {trace}, since s² = 1; if it holds fields, use the `coo` format"
                ))
            }
            Some(_) => None,
        }
    }
}

fn unnamed_nodes_warning(list: &EdgeList) -> Option<String> {
    let mut named: Vec<u32> = list.entries().flat_map(|(pair, _)| pair).take(1_000_000).collect();
    let is_whole = named.len() < 1_000_000;
    named.sort_unstable();
    named.dedup();
    let unnamed = Some(list.nodes - named.len()).filter(|&unnamed| unnamed > 0 && is_whole);
    unnamed.map(|count| format!("it has {} with no entry, whose values will be arbitrary", counted(count, "node")))
}

/// How long to anneal. Work is counted as 10 for each node and 1 for each edge, in each sweep of 64 chains.
#[derive(Clone, Copy)]
struct Effort {
    sweeps: usize,
    /// The sweeps that the problem's size calls for.
    wanted: usize,
    chains: usize,
}

impl Effort {
    const SWEEPS_PER_NODE: usize = 10;
    const MIN_SWEEPS: usize = 1000;
    /// About a minute.
    const MAX_WORK: usize = 50_000_000_000;
    /// A few seconds. Past this, time is better spent on longer chains than on more of them.
    const QUICK_WORK: usize = 4_000_000_000;

    fn of(list: &EdgeList) -> Self {
        let sweep_work = 10 * list.nodes + list.pairs.len();
        let rounded = |sweeps: usize| (sweeps / 100 * 100).max(Self::MIN_SWEEPS);
        let wanted = rounded(Self::SWEEPS_PER_NODE * list.nodes);
        let sweeps = wanted.min(rounded(Self::MAX_WORK / sweep_work));
        Self { sweeps, wanted, chains: if 4 * sweeps * sweep_work <= Self::QUICK_WORK { 256 } else { 64 } }
    }

    fn warning(self) -> Option<String> {
        let [sweeps, wanted] = [self.sweeps, self.wanted].map(grouped);
        (2 * self.sweeps < self.wanted).then(|| {
            format!("to save time the spec has {sweeps} sweeps, and a problem of this size gains from up to {wanted}")
        })
    }
}

fn spec_text(path: &str, reading: &Reading, list: &EdgeList, Effort { sweeps, chains, .. }: Effort) -> String {
    let &Reading { format, vartype, both_halves, is_maximised } = reading;
    let size = format!("{} and {}", counted(list.nodes, "node"), counted(list.pairs.len(), "edge"));
    let (title, energy) = match (vartype, is_maximised) {
        (None, _) if list.diagonal.is_empty() => ("Max-Cut", "-cut(links)  # the best energy is minus the largest cut"),
        (None, _) => ("Max-Cut", "-cut(links)  # the diagonal is in no cut; `quadratic(links)` includes it"),
        (_, true) => ("The maximum of an objective", "-quadratic(links)  # the best energy is minus the maximum"),
        (_, false) => ("The minimum of an objective", "quadratic(links)  # for the maximum, put a minus in front"),
    };
    let (choice, argument) = match list.other_problems {
        0 => (String::new(), if both_halves { ", both_halves = true" } else { "" }),
        others => (
            format!(
                "param number = 1  # of {}; `--scan number=1:{1}:{1}` solves them all\n",
                counted(others + 1, "problem"),
                others + 1
            ),
            ", problem = number",
        ),
    };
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
        first = usize::from(!matches!(
            format,
            GraphFormat::Qubo | GraphFormat::Coo | GraphFormat::Matrix | GraphFormat::Edgelist
        )),
        format = format.name(),
        kind = UnitKind::from(vartype.unwrap_or(Vartype::Spin)).name(),
    )
}
