//! The built-ins that read, generate and transform data. Each defers its work until the rows are needed.

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use ebmc_core::data::{self, Dataset, FileFormat, GraphFormat, ImageOptions, Scaling};
use ebmc_core::limits::DATA_DEPTH;
use ebmc_core::random::Key;
use ebmc_core::wording::counted;

use super::files;
use super::reshape::reshape;
use super::samples::{self, ALPHABETS, reweight};
use super::table::*;
use crate::check::caching::{key_of_call, rows_of_call};
use crate::check::diagnostics::if_given;
use crate::check::loader::{Lazy, LazyData, Loader};
use crate::check::rows::warn_of_reordered_columns;

const PATH: Parameter = parameter("path", Type::Text, Required, "the file");
const BINARIZE_DOC: &str = "a threshold: values at or above it become 1, and the rest 0";

#[rustfmt::skip]
pub static DATA_SOURCES: Table<LowerValue> = table("Data", "a source of data", &[
    builtin("load", load, "Reads rows from a text table, a `.npy` array or an IDX file, which may be compressed with gzip or xz.", &[
        PATH,
        parameter("labels", Type::Column, Optional("none"), "the column that holds the labels, or a second file that does. Labels are kept separate from the cells"),
        parameter("weights", Type::Column, Optional("none"), "the column that says how many rows each row counts as"),
        parameter("columns", Type::Columns, Optional("all but the labels and the weights"), "the columns to read, in order"),
        parameter("binarize", Type::Finite, Optional("none"), BINARIZE_DOC),
        parameter("scale", Type::Positive, Optional("none"), "every value is divided by this, before `binarize`"),
        parameter("header", Type::Bool, Optional("detected"), "whether the first row names the columns"),
        parameter("delimiter", Type::Text, Optional("detected"), "one character, `\"tab\"`, or `\"\"` if each character is a cell"),
        parameter("decimal", Type::Text, Optional("detected"), "the decimal separator, `\".\"` or `\",\"`"),
    ], &["data rows = load(\"digits.csv\", labels = \"digit\", binarize = 8)"]),
    builtin("patterns", patterns, "Reads pictures drawn in text: `#` is on, `.` is off and `?` is unknown. A blank line separates two pictures.", &[PATH], &["data pictures = patterns(\"pictures.txt\")"]),
    builtin("images", images, "Reads a PNG, or the PNGs of a folder in name order. Each cell is a pixel's brightness, from 0 for black to 1 for white.", &[
        parameter("path", Type::Text, Required, "the file or the folder"),
        parameter("size", Type::Numbers, Optional("the original size"), "the `[height, width]` to resize each image to"),
        parameter("invert", Type::Bool, DefaultBool(false), "makes black 1 and white 0"),
        parameter("binarize", Type::Fraction, Optional("none"), BINARIZE_DOC),
    ], &["data pictures = images(\"my-pictures\", size = [48, 48], binarize = 0.5)"]),
    builtin("sequences", sequences, "Reads an alignment in FASTA, A2M or A3M, or with one sequence on each line, as rows of classes. A sequence with a letter outside the alphabet is left out.", &[
        PATH,
        parameter("alphabet", Type::ChoiceOrText(&ALPHABETS), Required, "the letter of each class. `protein` is `-ACDEFGHIKLMNPQRSTVWY`, `rna` is `-ACGU` and `dna` is `-ACGT`"),
    ], &["data family = sequences(\"family.fasta\", rna)"]),
    builtin("graph", files::graph, "Reads weighted edges from a file.", &[
        PATH,
        parameter("format", Type::Choice(&GraphFormat::NAMED), Required, "the file's format"),
        parameter("problem", Type::Count(1), Optional("the first"), "which problem of an `orlib` file to read"),
        parameter("both_halves", Type::Bool, DefaultBool(false), "counts each entry off the diagonal twice in a `gset`, `qubo` or `coo` file, and reads an `mtx` file as the objective xᵀQx"),
    ], &["data g = graph(\"G1.txt\", format = gset)"]),
    builtin("clauses", files::clauses, "Reads a DIMACS CNF or WCNF file. The clauses of a CNF file are soft, with weight 1.", &[PATH], &["data f = clauses(\"problem.cnf\")"]),
    builtin("random_patterns", random_patterns, "Rows whose cells are -1 or +1 with equal probability, drawn from the seed.", &[
        parameter("count", Type::Count(1), Required, "the number of rows"),
        parameter("size", Type::Count(1), Required, "their width"),
    ], &["data memories = random_patterns(10, 100)"]),
    builtin("bars_and_stripes", |args, env| defer(args, env, bars_and_stripes), "Every square picture of 0 and 1 in which each row is uniform, or each column is. There are 2^(side + 1) - 2.", &[
        parameter("side", Type::Count(1), Required, "the pictures' height and width"),
    ], &[ROWS]),
    builtin("shuffle", |args, env| defer(args, env, shuffle), "The rows in a random order, drawn from the seed.", &[DATA], &[ROWS, "data mixed = shuffle(rows)"]),
    builtin("standardize", |args, env| defer(args, env, standardize), "Subtracts each column's mean, and divides by its standard deviation.", &[
        DATA,
        parameter("like", Type::Data, Optional("the statistics in the `--weights` file, or else those of `data`"), "the rows whose means and standard deviations are used"),
    ], &[ROWS, "data test = standardize(skip(rows, 20), like = take(rows, 20))"]),
    builtin("reweight", |args, env| defer(args, env, reweight), "Gives each row a weight of 1 over the number of rows that are similar to it, itself included.", &[
        DATA,
        parameter("similarity", Type::Fraction, DefaultNumber(0.8), "the least share of their cells in which similar rows agree"),
    ], &[ROWS, "data weighted = reweight(rows, similarity = 0.75)"]),
    builtin("drop_unknown", |args, env| defer(args, env, drop_unknown), "The rows that have no unknown cell or label.", &[DATA], &["data whole = drop_unknown([[1, 0], [1, ?], [0, 0]])"]),
    builtin("take", |args, env| defer(args, env, take), "The first rows.", &[
        DATA,
        parameter("count", Type::Count(1), Required, "how many to keep"),
    ], &[ROWS, "data train = take(rows, 20)"]),
    builtin("skip", |args, env| defer(args, env, skip), "All but the first rows.", &[
        DATA,
        parameter("count", Type::Count(0), Required, "how many to leave out"),
    ], &[ROWS, "data test = skip(rows, 20)"]),
    builtin("concat", |args, env| defer(args, env, concat), "The rows of one data set, followed by those of another.", &[
        parameter("a", Type::Data, Required, "the first rows"),
        parameter("b", Type::Data, Required, "the rest, of the same width"),
    ], &[ROWS, "data more = concat(rows, corrupt(rows, 0.1))"]),
    builtin("reshape", |args, env| defer(args, env, reshape), "The same cells in the same order, cut into new rows, as NumPy does.", &[
        DATA,
        parameter("shape", Type::Shape, Required, "`[rows, width]`, or `[rows, height, width]` for pictures. One length may be -1, and is then inferred. A width alone means `[-1, width]`"),
    ], &["data rows = reshape([1, 0, 1, 1, 0, 0], [-1, 3])"]),
    builtin("corrupt", |args, env| defer(args, env, corrupt), "Flips a random fraction of the cells of each row.", &[
        DATA,
        parameter("fraction", Type::Fraction, Required, "the share of each row's known cells, rounded to a whole number"),
    ], &[MEMORY, "learn hebbian on take(rows, 2)", "simulate hopfield(start = corrupt(take(rows, 2), 0.1))"]),
    builtin("erase", |args, env| defer(args, env, erase), "Makes some cells of each row unknown.", &[
        DATA,
        parameter("fraction", Type::Fraction, RequiredUnless("where"), "the share of each row's known cells, rounded to a whole number"),
        parameter("where", Type::Data, Optional("none"), "a mask to use instead of `fraction`: a cell is erased where the mask is on. It has one row, or one for each row of `data`"),
    ], &[RBM, LEARNED, "simulate gibbs(clamp = erase(rows, 0.5))"]),
]);

/// Data whose rows `produce` makes when they are first needed.
fn defer(arguments: &Arguments, env: &mut Env, produce: impl Produce) -> Option<Value> {
    defer_with_shape(arguments, env, None, produce)
}

/// Makes the rows of a call from its arguments and its random key.
trait Produce: Fn(&Arguments, Loader, Key) -> Option<Dataset> + 'static {}
impl<F: Fn(&Arguments, Loader, Key) -> Option<Dataset> + 'static> Produce for F {}

fn defer_with_shape(
    arguments: &Arguments,
    env: &mut Env,
    known_shape: Option<(usize, usize)>,
    produce: impl Produce,
) -> Option<Value> {
    let depth_of = |input: &Located| if let Value::Data(data) = &input.value { data.depth } else { 0 };
    let depth = 1 + arguments.values().map(|(_, input)| depth_of(input)).max().unwrap_or(0);
    if depth > DATA_DEPTH {
        let message = format!("this data is derived through more than {DATA_DEPTH} calls");
        return env.diagnostics.fail(Code::Limit, arguments.span, message, "prepare it in a file, and load that");
    }
    let (arguments, key) = (arguments.clone(), env.next_key());
    let identity = env.loader.context.cache.and_then(|_| key_of_call(&arguments, key));
    let dataset =
        Lazy::new(move |loader| rows_of_call(identity, &arguments, loader, || produce(&arguments, loader, key)));
    Some(Value::Data(Rc::new(LazyData { dataset, known_shape, depth, key: identity })))
}

fn load(arguments: &Arguments, env: &mut Env) -> Option<Value> {
    let path = arguments.text("path").path();
    let format = FileFormat::Table(files::table_options(arguments, env)?);
    defer(arguments, env, move |arguments, loader, _| files::read_table(&path, &format, arguments, loader))
}

fn patterns(arguments: &Arguments, env: &mut Env) -> Option<Value> {
    let path = arguments.text("path").path();
    defer(arguments, env, move |arguments, loader, _| files::read(&path, &FileFormat::Patterns, arguments, loader))
}

fn images(arguments: &Arguments, env: &mut Env) -> Option<Value> {
    let path = arguments.text("path").path();
    let size = if_given(arguments.get("size").map(|_| files::image_size(arguments, env)))?;
    let format = FileFormat::Images(ImageOptions { size, is_inverted: arguments.flag("invert") });
    defer(arguments, env, move |arguments, loader, _| files::read_images(&path, &format, arguments, loader))
}

fn sequences(arguments: &Arguments, env: &mut Env) -> Option<Value> {
    let (path, alphabet) = (arguments.text("path").path(), samples::alphabet(arguments, env)?);
    defer(arguments, env, move |arguments, loader, _| samples::read_sequences(&path, &alphabet, arguments, loader))
}

fn random_patterns(arguments: &Arguments, env: &mut Env) -> Option<Value> {
    let (count, size) = (arguments.count("count"), arguments.count("size"));
    defer_with_shape(arguments, env, Some((count, size)), move |arguments, loader, key| {
        loader.require_cells(count as f64 * size as f64, arguments.span)?;
        Some(data::random_patterns(count, size, key))
    })
}

fn bars_and_stripes(arguments: &Arguments, loader: Loader, _: Key) -> Option<Dataset> {
    let side = arguments.number("side");
    loader.require_cells((side + 1.0).exp2() * side * side, arguments.span)?;
    Some(data::bars_and_stripes(side as usize))
}

fn shuffle(arguments: &Arguments, loader: Loader, key: Key) -> Option<Dataset> {
    Some(data::shuffle(&*arguments.data("data").rows(loader)?, key))
}

/// Without `like`, a run that starts from a weights file uses the scaling that those weights were trained with.
fn standardize(arguments: &Arguments, loader: Loader, _: Key) -> Option<Dataset> {
    let rows = arguments.data("data").rows(loader)?;
    let stored = loader.context.stored.and_then(|stored| stored.scaling.clone());
    let scaling = match (arguments.optional("like", Arguments::data), stored) {
        (Some(like), _) => {
            let like = like.rows(loader)?;
            like.scaling.clone().unwrap_or_else(|| Arc::new(Scaling::of(&like)))
        }
        (None, Some(stored)) if stored.mean.len() == rows.width() => stored,
        (None, _) => {
            if loader.context.stored.is_some_and(|stored| !stored.is_described) {
                let message =
                    "the weights do not say how their data was standardised, so these rows use their own means";
                let help = "give the training rows as `like`, or keep the metadata that ebmc saves with weights";
                loader.diagnostics.emit(Code::Scaling, arguments.span, message, help);
            }
            Arc::new(Scaling::of(&rows))
        }
    };
    if scaling.mean.len() != rows.width() {
        let columns = counted(scaling.mean.len(), "column");
        let message = format!("these rows have {columns}, and the data has {}", rows.width());
        let help = "give rows with the same columns";
        return loader.diagnostics.fail(Code::Shape, arguments.span_of("like"), message, help);
    }
    if !scaling.fits(rows.width()) {
        let message = "a column's variance is too large to hold";
        return loader.diagnostics.fail(Code::Limit, arguments.span, message, "use `load(..., scale = ...)` first");
    }
    loader.require_cells(rows.values().len() as f64, arguments.span)?;
    Some(scaling.apply(&rows))
}

fn drop_unknown(arguments: &Arguments, loader: Loader, _: Key) -> Option<Dataset> {
    let rows = arguments.data("data").rows(loader)?;
    let has_label = |row| rows.labels.as_ref().is_none_or(|labels| labels.index(row).is_some());
    let whole: Vec<usize> = (0..rows.rows()).filter(|&row| has_label(row) && !rows.row(row).any(f64::is_nan)).collect();
    if whole.is_empty() {
        let help = "leave out the columns with many gaps, with `load(..., columns = [...])`";
        return loader.diagnostics.fail(Code::Data, arguments.span, "every row has an unknown cell or label", help);
    }
    Some(rows.select_rows(whole.into_iter()))
}

fn take(arguments: &Arguments, loader: Loader, _: Key) -> Option<Dataset> {
    let rows = arguments.data("data").rows(loader)?;
    slice(&rows, 0..arguments.count("count"), rows.rows(), arguments, loader)
}

fn skip(arguments: &Arguments, loader: Loader, _: Key) -> Option<Dataset> {
    let rows = arguments.data("data").rows(loader)?;
    slice(&rows, arguments.count("count")..rows.rows(), rows.rows() - 1, arguments, loader)
}

fn slice(
    rows: &Dataset,
    range: Range<usize>,
    max_count: usize,
    arguments: &Arguments,
    loader: Loader,
) -> Option<Dataset> {
    let (verb, count) = (arguments.callee, arguments.count("count"));
    if count > max_count {
        let message = format!("cannot {verb} {count} of {}", counted(rows.rows(), "row"));
        let help = format!("{verb} at most {max_count}");
        return loader.diagnostics.fail(Code::Range, arguments.span_of("count"), message, help);
    }
    Some(rows.select_rows(range))
}

fn concat(arguments: &Arguments, loader: Loader, _: Key) -> Option<Dataset> {
    let (a, b) = arguments.data("a").rows(loader).zip(arguments.data("b").rows(loader))?;
    if a.width() != b.width() {
        let message = format!("cannot join rows of {} to rows of {}", counted(a.width(), "value"), b.width());
        let help = "`concat` puts rows after rows, so they need one width";
        return loader.diagnostics.fail(Code::Shape, arguments.span, message, help);
    }
    if a.alphabet.is_some() && b.alphabet.is_some() && a.alphabet != b.alphabet {
        let message = "these sequences have different alphabets";
        return loader.diagnostics.fail(Code::Data, arguments.span, message, "read both with the same one");
    }
    warn_of_reordered_columns(&a.names, &b, "the rows before them", arguments.span, loader.diagnostics);
    loader.require_cells((a.values().len() + b.values().len()) as f64, arguments.span)?;
    Some(a.concatenated(&b))
}

fn corrupt(arguments: &Arguments, loader: Loader, key: Key) -> Option<Dataset> {
    let rows = arguments.data("data").rows(loader)?;
    if rows.alphabet.as_ref().is_some_and(|alphabet| alphabet.chars().count() > 2) {
        let message = "only a cell with two states can be flipped, and these are sequences";
        return loader.diagnostics.fail(Code::Data, arguments.span, message, "`erase` hides some of their letters");
    }
    loader.diagnostics.report_data(data::corrupt(&rows, arguments.number("fraction"), key), arguments.span)
}

fn erase(arguments: &Arguments, loader: Loader, key: Key) -> Option<Dataset> {
    let rows = arguments.data("data").rows(loader)?;
    match arguments.optional("where", Arguments::data) {
        Some(mask) => loader.diagnostics.report_data(data::erase_masked(&rows, &*mask.rows(loader)?), arguments.span),
        None => Some(data::erase_fraction(&rows, arguments.number("fraction"), key)),
    }
}
