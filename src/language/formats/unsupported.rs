//! Names the formats that ebmc does not read, and says what to do with each.

use std::path::Path;

use ebmc_core::data::DataError;

use super::compression::ending;
use super::text::{decode_lossy, numbered_lines};

const UNPACK: &str = "unpack it, and give the file that it holds; ebmc itself unpacks only gzip and xz";
const SAVE_TABLE: &str = "save the table as CSV, as pandas' `to_csv` does, or an array with `numpy.save`";
const SAVE_SHEET: &str = "save the sheet as CSV; in Excel, choose \"CSV UTF-8\"";
const SOLVE_LP: &str = "in Python, read it with `cqm = dimod.lp.load(FILE)`, and solve that with \
                        `ebmc.dimod.Sampler().sample_cqm(cqm)`; its variables must be binary or integer";
const CONVERT_TO_LP: &str = "convert it to LP, as `scip -c \"read FILE write problem new.lp quit\"` does; then in Python, \
                             `ebmc.dimod.Sampler().sample_cqm(dimod.lp.load(\"new.lp\"))` solves it, if its variables \
                             are binary or integer";
const WRITE_TOUR: &str = "save its distances as a square CSV table, and read that with `data d = load(...)`; for \
                          `units c: permutation[n]`, a tour's length is `sum(d[c[i], c[(i + 1) % n]] for i in range(n))`";
const USE_NETWORKX: &str = "read it with NetworkX, and give the graph as `data` in Python, or save it with \
                            `write_edgelist(convert_node_labels_to_integers(graph), FILE)` for the format `edgelist`";
const CONVERT_TO_FASTA: &str = "convert it to FASTA, as Biopython's `SeqIO.convert` does, and read it with `sequences`";

/// What a file is, and what to do with it.
type Advice = (&'static str, &'static str);

/// The error for a file that a reader refused: its format, if that is one of these, and otherwise the reader's own.
pub fn explain(error: DataError, path: &Path, bytes: &[u8]) -> DataError {
    const MAX_BYTES: usize = 1 << 20;
    let ending = ending(path);
    let top = decode_lossy(&bytes[..bytes.len().min(MAX_BYTES)]);
    match binary(bytes, &ending).or_else(|| text(&top, &ending)) {
        Some((format, help)) => DataError::new(format!("it is {format}, which ebmc does not read"), help),
        None => error,
    }
}

fn binary(bytes: &[u8], ending: &str) -> Option<Advice> {
    let starts = |magic: &[u8]| bytes.starts_with(magic);
    let is_zip = starts(b"PK\x03\x04");
    Some(match ending {
        "npz" if is_zip => ("a .npz archive", "unzip it, and give one of the .npy files that it holds"),
        "xlsx" | "xlsm" | "ods" | "numbers" if is_zip => ("a spreadsheet", SAVE_SHEET),
        "xls" if starts(b"\xd0\xcf\x11\xe0") => ("a spreadsheet", SAVE_SHEET),
        _ if is_zip => ("a zip archive", UNPACK),
        _ if bytes.get(257..262) == Some(b"ustar") => ("a tar archive", UNPACK),
        _ if starts(b"7z\xbc\xaf") => ("a 7z archive", UNPACK),
        _ if starts(b"Rar!\x1a") => ("a RAR archive", UNPACK),
        _ if starts(b"BZh") && bytes.get(4..10) == Some(b"1AY&SY") => ("a bzip2 file", UNPACK),
        _ if starts(b"\x28\xb5\x2f\xfd") => ("a Zstandard file", UNPACK),
        _ if starts(b"\x04\x22\x4d\x18") => ("an LZ4 file", UNPACK),
        _ if starts(b"\x5d\0\0") => ("an LZMA file", UNPACK),
        _ if starts(b"\x1f\x9d") => ("a .Z file", UNPACK),
        _ if starts(b"PAR1\x15") => ("a Parquet file", SAVE_TABLE),
        _ if starts(b"ARROW1\0") => ("an Arrow or Feather file", SAVE_TABLE),
        _ if starts(b"\x89HDF") => ("an HDF5 file", SAVE_TABLE),
        _ if starts(b"MATLAB ") && ending == "mat" => ("a MATLAB file", SAVE_TABLE),
        _ if matches!(bytes, [0x80, 2..=5, ..]) => ("a Python pickle", SAVE_TABLE),
        _ if starts(b"X\n\0\0\0") || starts(b"RDX2\n") || starts(b"RDX3\n") => {
            ("an R data file", "save the table with `write.csv`")
        }
        _ => return None,
    })
}

fn text(top: &str, ending: &str) -> Option<Advice> {
    let top = top.to_lowercase();
    let lines = numbered_lines(&top).map(|(_, line)| line.trim()).filter(|line| !line.is_empty());
    let has_line = |start: &str| lines.clone().any(|line| line.starts_with(start));
    // LP's comments start with `\`, and those of MPS and OPB with `*`.
    let first = lines.clone().find(|line| !line.starts_with(['\\', '*', '#'])).unwrap_or_default();
    let is_sense = |word: &str| ["minimize", "minimise", "min", "maximize", "maximise", "max"].contains(&word);
    let has_sense = first.split_whitespace().next().is_some_and(is_sense);
    let is_tsplib = ["edge_weight_type", "node_coord_section", "edge_weight_section"].into_iter().any(has_line);
    Some(match ending {
        _ if has_line("* #variable=") => ("an OPB file", CONVERT_TO_LP),
        "opb" | "wbo" => ("an OPB file", CONVERT_TO_LP),
        _ if lines.clone().any(|line| line == "rows") && has_line("columns") => ("an MPS file", CONVERT_TO_LP),
        "mps" | "qps" => ("an MPS file", CONVERT_TO_LP),
        _ if has_sense && (has_line("subject to") || lines.clone().any(|line| line == "end")) => {
            ("an LP file", SOLVE_LP)
        }
        "lp" => ("an LP file", SOLVE_LP),
        _ if is_tsplib => ("a TSPLIB file", WRITE_TOUR),
        _ if top.contains("<graphml") => ("a GraphML file", USE_NETWORKX),
        _ if top.contains("<gexf") => ("a GEXF file", USE_NETWORKX),
        _ if has_line("*vertices") => ("a Pajek file", USE_NETWORKX),
        "gml" => ("a GML file", USE_NETWORKX),
        "dot" | "gv" => ("a Graphviz file", USE_NETWORKX),
        _ if top.starts_with("# stockholm") => ("a Stockholm alignment", CONVERT_TO_FASTA),
        _ if top.starts_with("clustal") => ("a Clustal alignment", CONVERT_TO_FASTA),
        _ if top.starts_with("#nexus") => ("a NEXUS file", CONVERT_TO_FASTA),
        "phy" | "phylip" => ("a PHYLIP alignment", CONVERT_TO_FASTA),
        "fastq" | "fq" => ("a FASTQ file", CONVERT_TO_FASTA),
        _ if has_line("@attribute") => ("an ARFF file", "save the lines below `@data` as a CSV file"),
        "json" | "jsonl" if first.starts_with(['{', '[']) => ("a JSON file", SAVE_TABLE),
        _ => return None,
    })
}
