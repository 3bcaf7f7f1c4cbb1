//! No text makes the parser, the checker, the readers or their messages panic.

use std::path::Path;

use ebmc::report;
use ebmc::run::{self, Machine, Request, Spec};
use ebmc_core::data::{
    Alignment, Clauses, Column, EdgeList, FileFormat, GraphFormat, ImageOptions, Source, TableOptions,
};
use ebmc_core::limits::Memory;
use ebmc_core::observer::Unobserved;
use ebmc_language::check::Selection;
use ebmc_language::formats::{Files, graphs, image, npy};
use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::config;

const SEED_SPEC: &str = "param n = 2 ^ 2 # four
data rows = concat([[1, -1, ?, 1]], skip(take(corrupt(random_patterns(3, n), 0.25), 3), 1))
units v: spin[2, n / 2]
units h: hidden binary[round(sqrt(size(rows)))]
connect a = layered(v, h)
connect b = lattice(v, periodic = false)
connect c = random(v, 1)
schedule s = steps([2, inf, 0])
energy = 1 - coupling(a, weights = normal(0, 1)) + cut(b) / 2 - coupling(c, weights = [1, 2]) - bias(h, values = choice([1]))
simulate one = gibbs(temperature = s, sweeps = 4, clamp = {v: erase(rows, 0.5), h: 1}, trace = true)
simulate hopfield(order = synchronous, start = erase(rows, where = [0, 1, 0, 0]), sweeps = 9, samples = 2)
";

const LEARNING_SPEC: &str = "data rows = concat([[1, 0.5, 2], [0, -1, 0]], [1, 3, 1])
units v: input binary
units g: gaussian
units a: hidden spin[2]
units b: hidden binary[1]
units y: categorical(3)
connect c = layered(g, a, b, y)
connect s = bipartite(v, a)
learn layerwise(cd(epochs = 1, validate = rows), model = dbm) on rows
learn pcd(epochs = 1, batch = 2) on rows
learn exact(epochs = 1) on rows
evaluate likelihood(method = ais, steps = 2, chains = 2) on rows
evaluate accuracy on rows
learn backprop(epochs = 1, dropout = 0.5) on rows
simulate mean_field(clamp = {v: 1, y: 1}, start = rows, sweeps = 2, trace = true)
";

const SAMPLES_SPEC: &str = "data rows = reweight([[1, 0, 2], [0, 1, 0], [1, 1, 1]], similarity = 0.5)
units v: categorical(3)[3]
connect s = full(v)
learn pseudolikelihood(l2 = 1, l1 = 0.5) on rows
learn exact(epochs = 2, restarts = 2, validate = rows, keep = best, patience = 1) on concat(rows, [0, ?, 1])
learn cd(epochs = 1, k = 1) on concat(rows, [?, 1, 1])
evaluate moments(chains = 2, sweeps = 20) on rows
evaluate couplings(separation = 2)
evaluate likelihood(method = ais, steps = 2, chains = 2, bracket = true) on rows
simulate metropolis(sweeps = 2, chains = 1)
";

const FORMULA_SPEC: &str = "param n = 3
data d = [[floor(uniform(0, 4)) * (i != j) for i in range(n)] for j in range(n)]
units s: spin[2, n]
units b: binary
units c: categorical(n)[2]
units p: permutation[n]
connect e = lattice(c)
measure m = mean(s[0, :]) + max(p[0], 1)
measure r = abs(dot(row, s[1, :])) for row in d
constraint k = 0 <= sum(s) <= 2 and not b or c[0] != 1
constraint o = p[i] + s[i] >= 0 - i for i in range(1, n) if i % 2 == 0
energy = m ^ 2 - sum(d[p[i], p[(i + 1) % n]] / 2 for i in range(size(p))) + sum(c[i] == c[j] for i, j in e) * product(s[:, 1])
simulate metropolis(temperature = anneal, sweeps = 3, chains = 2, start = {p: [1, ?, 0]})
simulate hopfield(chains = 1, sweeps = 3)
";

const TOKENS: [&str; 55] = [
    "for",
    "if",
    "not",
    "%",
    "==",
    "<",
    "s",
    "p",
    "d",
    "i",
    "sum",
    "(",
    ")",
    "[",
    "]",
    "{",
    "}",
    ",",
    ":",
    "=",
    "\"",
    "#",
    "?",
    "-",
    "^",
    "*",
    "\n",
    "\r",
    "\t",
    " ",
    "é",
    "−",
    "\u{2028}",
    "0",
    "1",
    "-1",
    "0.5",
    "1e999",
    "inf",
    "1e11",
    "[]",
    "{}",
    "v",
    "h",
    "a",
    "rows",
    "s",
    "true",
    "anneal",
    "full",
    "units ",
    "energy",
    "simulate ",
    "learn hebbian on ",
    "evaluate ",
];

/// Replaces a few words or marks.
fn mutated(original: &'static str) -> impl Strategy<Value = String> {
    prop::collection::vec((any::<Index>(), prop::option::weighted(0.9, select(&TOKENS))), 1..3).prop_map(|edits| {
        let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.".contains(byte);
        let pieces = original.as_bytes().chunk_by(|a, b| is_word(a) && is_word(b));
        let mut pieces: Vec<&str> = pieces.map(|piece| std::str::from_utf8(piece).unwrap()).collect();
        edits.into_iter().for_each(|(index, token)| *index.get_mut(&mut pieces) = token.unwrap_or(""));
        pieces.concat()
    })
}

fn damaged(original: Vec<u8>) -> impl Strategy<Value = Vec<u8>> {
    let byte = prop_oneof![any::<u8>(), b'0'..=b'9'];
    (prop::collection::vec((any::<Index>(), byte), 0..3), any::<Index>()).prop_map(move |(edits, length)| {
        let mut bytes = original.clone();
        edits.iter().for_each(|(index, byte)| *index.get_mut(&mut bytes) = *byte);
        bytes.truncate(length.index(2 * bytes.len()));
        bytes
    })
}

fn npy_file() -> Vec<u8> {
    let mut bytes = Vec::new();
    npy::write(&mut bytes, &[2, 3], [0.5f32; 6]).unwrap();
    bytes
}

fn digest(text: &str) -> String {
    digest_with(text, &Request::default(), Selection::ALL)
}

/// Gives the rendered diagnostics, and runs what is short enough.
fn digest_with(text: &str, choices: &Request, selection: Selection) -> String {
    let Ok(spec) = Spec::from_text(text) else { return String::new() };
    let machine = Machine { threads: 1, simd: ebmc_engine::SimdLevel::best(), memory: Memory(1e7) };
    let (compiled, diagnostics) = run::compile(&spec, choices, selection, machine);
    assert_eq!(compiled.is_none(), diagnostics.iter().any(|diagnostic| diagnostic.is_error()), "{diagnostics:?}");
    assert!(diagnostics.iter().all(|diagnostic| !diagnostic.help.is_empty()));
    if let Some(compiled) = compiled {
        report::explain::text(&compiled);
        if !text.contains("1e11") {
            let _ = compiled.run(&Unobserved, &mut run::NoCheckpoints, |result| {
                let step = report::StepReport::new(&result);
                let _ = (report::weight_table(result.model), step.text(), step.summary());
                Ok(())
            });
        }
    }
    report::diagnostics::record(&spec, &diagnostics);
    report::diagnostics::text(&spec, &diagnostics, false)
}

fn read_as_everything(bytes: &[u8], path: &Path) {
    std::fs::write(path, bytes).unwrap();
    let files = Files::default();
    let tables = [
        TableOptions::default(),
        TableOptions { label_column: Some(Column::Number(1)), ..TableOptions::default() },
        TableOptions { label_file: Some(path.into()), ..TableOptions::default() },
    ];
    for format in tables.map(FileFormat::Table).into_iter().chain([FileFormat::Patterns]) {
        assert!(files.rows(path, &format).map_or_else(|error| !error.help.is_empty(), |read| read.rows.rows() > 0));
    }
    assert!(
        files
            .rows(path, &FileFormat::Images(ImageOptions { size: Some([2, 3]), is_inverted: false }))
            .map_or(true, |read| read.rows.width() == 6)
    );
    let is_sound =
        |list: EdgeList| list.entries().all(|([i, j], value)| (i.max(j) as usize) < list.nodes && value.is_finite());
    for &(_, format) in GraphFormat::NAMED {
        assert!(files.graph(path, format, 1).map_or(true, is_sound));
    }
    let is_in_range = |read: Clauses| {
        read.literals.entries().iter().all(|k| (1..=read.variables).contains(&(k.unsigned_abs() as usize)))
    };
    assert!(files.clauses(path).map_or(true, is_in_range));
    let is_of_classes = |read: Alignment| read.rows.rows() > 0 && read.rows.values().all(|class| class < 5.0);
    assert!(files.alignment(path, &"-ACGU".into()).map_or(true, is_of_classes));
    graphs::detect(bytes);
}

const GRAPHS: [&str; 11] = [
    "c a graph\np edge 3 3\nn 1 5\ne 1 2\ne 2 1\ne 2 3 4\n",
    "source target\n0 1 {'weight': 2}\n1 2 {}\n",
    "p cnf 3 2\n1 -3 0\n2 3\n-1 0\n%\n0\n",
    "p wcnf 2 2 9\n9 1 2 0\n3 -1 0\n",
    "h 1 2 0\n4 -2 0\n",
    "3 2\n1 2 1\n2 3 -1\n",
    "c note\np qubo 0 3 1 1\n0 0 1\n0 2 -1.5\n",
    "# vartype=SPIN\n0 1 1\n1 0 2\n",
    "2\n2 1\n1 2 3\n1 1\n1 1 4\n",
    "%%MatrixMarket matrix coordinate real general\n2 2 2\n1 2 .5\n2 1 .5\n",
    "%%MatrixMarket matrix array real symmetric\n2 2\n1\n2\n3\n",
];

fn png_file() -> Vec<u8> {
    image::write_png(&image::Canvas { size: [2, 2], pixels: vec![0, 1, 1, 0] }, &[0, 0, 0, 255, 255, 255])
}

#[test]
fn the_specs_that_are_mutated_are_sound() {
    assert_eq!([SEED_SPEC, LEARNING_SPEC, SAMPLES_SPEC, FORMULA_SPEC].map(digest), [""; 4]);
}

proptest! {
    #![proptest_config(config(3000))]

    #[test]
    fn no_text_panics_the_compiler(
        text in prop_oneof![3 => mutated(SEED_SPEC), 3 => mutated(LEARNING_SPEC), 1 => mutated(SAMPLES_SPEC), 3 => mutated(FORMULA_SPEC), 1 => ".{0,80}", 1 => prop::collection::vec(select(&TOKENS), 0..30).prop_map(|tokens| tokens.concat())],
    ) {
        let messages = digest(&text);
        // The names of the grammar's rules that are not also plain words.
        for rule in ["close_round", "close_square", "close_curly", "step_rule", "unit_type", "EOI", "_word", "definer"] {
            prop_assert!(!messages.contains(rule) || text.contains(rule), "{messages}");
        }
    }

    #[test]
    fn no_text_panics_a_reader(
        text in prop_oneof![mutated("a;b\r\n1,5;\"2\"\r\n;?\r\n"), mutated("1,2,\n3,4,\n"), mutated(">a\nA c-\nG\n>b\nU . U U*\n"), select(&GRAPHS).prop_flat_map(mutated), mutated("# .\n. ?\n\n# #\n. .")],
    ) {
        read_as_everything(text.as_bytes(), tempfile::NamedTempFile::new().unwrap().path());
    }

    #[test]
    fn no_bytes_panic_a_reader(bytes in prop_oneof![damaged(npy_file()), damaged(png_file()), select(&GRAPHS).prop_flat_map(|text| damaged(text.into())), damaged(vec![0, 0, 8, 2, 0, 0, 0, 2, 0, 0, 0, 1, 7, 9])]) {
        read_as_everything(&bytes, tempfile::NamedTempFile::new().unwrap().path());
    }

    #[test]
    fn no_bytes_panic_the_reader_of_weights(bytes in damaged(include_bytes!("../stored/weights-1-classifier.safetensors").into())) {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        let choices = Request { weights: Some(run::weights::WeightsSource::File(file.path().into())), ..Request::default() };
        digest_with(include_str!("../stored/classifier.ebm"), &choices, Selection { learn: false, ..Selection::ALL });
    }
}

#[test]
fn deep_and_long_specs_do_not_overflow_the_stack() {
    let nested = |depth| format!("param a = {}1{}", "sqrt(".repeat(depth), ")".repeat(depth));
    assert_eq!(digest(&format!("units x: spin\nconnect c = full(x)\n{}", nested(64))), "");
    assert!(digest(&nested(100_000)).contains("nested more than 64 deep"));
    for operator in ["+", "^", "* -", "<=", "and not", "or"] {
        assert!(digest(&format!("param a = 1{}", format!(" {operator} 1").repeat(50_000))).contains("no units"));
    }
    assert!(digest(&format!("param a = [1]\nparam b = a{}", "[0]".repeat(50_000))).contains("1 cannot take 1 index"));
    assert!(digest(&format!("param a = [1 {}]", "for i in [1] ".repeat(50_000))).contains("at most 64"));
    let doublings: String =
        (0..300).map(|link| format!("measure m{} = abs(m{link}) * x[0] + m{link}\n", link + 1)).collect();
    assert_eq!(
        digest(&format!("units x: binary[9]\nmeasure m0 = sum(x)\n{doublings}simulate gibbs(sweeps = 1)"))
            .matches("error")
            .count(),
        0
    );
    let chain: String = (0..5000).map(|link| format!("data d{} = skip(d{link}, 0)\n", link + 1)).collect();
    assert!(digest(&format!("data d0 = [1]\n{chain}param n = count(d200)")).contains("more than 200 calls"));
    assert!(digest(&format!("param a = [{}nothing]", "1, ".repeat(50_000))).contains("`nothing` is not defined"));
}
