//! Every built-in. One enters this table only when it works.

use super::Need::{Derived, Leading, Repeated, Required, RequiredUnless};
use super::{Builtin, Kind, Need, Parameter, Type};

const fn builtin(kind: Kind, name: &'static str, about: &'static str, parameters: &'static [Parameter]) -> Builtin {
    Builtin { name, kind, about, parameters }
}

const fn takes(name: &'static str, accepts: Type, need: Need, about: &'static str) -> Parameter {
    Parameter { name, accepts, need, about }
}

#[rustfmt::skip]
mod shared {
    use super::*;

    pub const LAYER: Parameter = takes("layer", Type::Layer, Required, "the layer");
    pub const CONNECTION: Parameter = takes("connection", Type::Connection, Required, "the edges");
    pub const DATA: Parameter = takes("data", Type::Data, Required, "the rows");
    pub const PATH: Parameter = takes("path", Type::Text, Required, "the file");
    pub const X: Parameter = takes("x", Type::Number, Required, "the number");

    const OPTIMIZERS: Type = Type::Choice(&["sgd", "adam"]);
    pub const DECAY: &str = "this multiple of each weight is taken from its gradient";
    pub const K: Parameter = takes("k", Type::Count(1), Need::Number(1.0), "Gibbs sweeps for each update");
    pub const EPOCHS: Parameter = takes("epochs", Type::Count(1), Derived("enough for 10,000 updates, and at least 20"), "passes over the rows");
    pub const BATCH: Parameter = takes("batch", Type::Count(1), Derived("a fiftieth of the rows, from 20 to 100"), "the most rows in one update");
    pub const RATE: Parameter = takes("rate", Type::Temperature, Derived("falls to 0 from a value that suits the model, and is printed"), "the learning rate");
    pub const OPTIMIZER: Parameter = takes("optimizer", OPTIMIZERS, Need::Choice("sgd"), "how gradients become steps");
    pub const ADAM_OPTIMIZER: Parameter = Parameter { need: Need::Choice("adam"), ..OPTIMIZER };
    pub const MOMENTUM: Parameter = takes("momentum", Type::Fraction, Derived("0.8, or 0.9 for `adam`"), "the share of past gradients that is kept");
    pub const WEIGHT_DECAY: Parameter = takes("weight_decay", Type::NonNegative, Derived("0.03 / √rows, and at most 0.001"), DECAY);
    pub const CENTERED: Parameter = takes("centered", Type::Bool, Derived("`true` where every layer has a bias"), "take steps as if each unit's mean were subtracted from it");
    pub const SAMPLED: Parameter = takes("sampled", Type::Bool, Need::Bool(false), "use sampled hidden states, as the textbook rule does, and not their probabilities");
    pub const POSITIVE: Parameter = takes("positive", Type::Choice(&["gibbs", "mean_field"]), Derived("`mean_field` for a DBM, else `gibbs`"), "how hidden units that are coupled are inferred from a row");
    pub const VALIDATE: Parameter = takes("validate", Type::Data, Derived("none"), "rows whose likelihood makes the learning curve");

    pub const TEMPERATURE: Parameter = takes("temperature", Type::Temperature, Need::Number(1.0), "T in exp(-E / T)");
    pub const ORDER: Parameter = takes("order", Type::Choice(&["sequential", "random"]), Derived("the planner's choice"), "unit order, or a new permutation for each sweep");
    pub const SWEEPS: Parameter = takes("sweeps", Type::Count(1), Need::Number(1000.0), "sweeps in all; each updates every free unit once");
    pub const WARMUP: Parameter = takes("warmup", Type::Count(0), Derived("the first quarter"), "sweeps before any average or sample is taken");
    pub const CHAINS: Parameter = takes("chains", Type::Count(1), Derived("64, or 1 for each row"), "independent chains; where `start` or `clamp` has rows, the number for each row");
    pub const SAMPLES: Parameter = takes("samples", Type::Count(0), Need::Number(0.0), "states kept for each chain, evenly spaced after the warm-up");
    pub const START: Parameter = takes("start", Type::Start, Need::Choice("random"), "first states; unknown cells start at random");
    pub const CLAMP: Parameter = takes("clamp", Type::Clamp, Derived("none"), "states whose known cells stay fixed");
    pub const TRACE: Parameter = takes("trace", Type::Bool, Need::Bool(false), "print the first chain's every update");
    pub const CORRELATIONS: Parameter = takes("correlations", Type::Bool, Need::Bool(false), "also find the mean of x_i x_j on each edge");
    pub const TARGET: Parameter = takes("target", Type::Finite, Derived("none"), "stop once a chain is seen at this energy or below");
    pub const SECONDS: Parameter = takes("seconds", Type::Positive, Derived("none"), "the most time to take; the schedule and the warm-up shrink to fit it");
}
use shared::*;

#[rustfmt::skip]
pub static BUILTINS: &[Builtin] = &[
    builtin(Kind::UnitType, "spin", "Takes the values -1 and +1.", &[]),
    builtin(Kind::UnitType, "binary", "Takes the values 0 and 1.", &[]),
    builtin(Kind::UnitType, "categorical", "Takes one of k classes, numbered from 0. It enters the energy one-hot, so it has k biases and k rows of weights.", &[
        takes("k", Type::Count(2), Required, "the number of classes"),
    ]),
    builtin(Kind::UnitType, "gaussian", "Takes any real value, and adds x²/2 to the energy. So it is normal about its field, with variance T.", &[]),

    builtin(Kind::Connectivity, "full", "Every pair of units among the layers named.", &[
        takes("layer", Type::Layer, Repeated(1), "one layer or more"),
    ]),
    builtin(Kind::Connectivity, "bipartite", "Every pair of units across two layers.", &[
        takes("a", Type::Layer, Required, "the layer along the rows of the weights"),
        takes("b", Type::Layer, Required, "the layer along their columns"),
    ]),
    builtin(Kind::Connectivity, "layered", "Each layer with the next.", &[
        takes("layer", Type::Layer, Repeated(2), "two layers or more, bottom first"),
    ]),
    builtin(Kind::Connectivity, "lattice", "Nearest neighbours along each axis of the layer's shape.", &[
        LAYER,
        takes("periodic", Type::Bool, Need::Bool(true), "whether axes of length 3 or more wrap round"),
    ]),
    builtin(Kind::Connectivity, "random", "A random graph with round(size x degree / 2) edges, drawn from the seed.", &[
        LAYER,
        takes("degree", Type::NonNegative, Required, "the mean number of neighbours"),
    ]),
    builtin(Kind::Connectivity, "edges", "The edges of a graph file, whose values are the default weights.", &[
        LAYER,
        takes("graph", Type::Graph, Required, "a graph with one node for each unit"),
    ]),

    builtin(Kind::Term, "coupling", "The sum over the edges of w x_i x_j.", &[
        CONNECTION,
        takes("weights", Type::Values, Derived("the graph's own; `normal(0, 0.01)` where a hidden layer takes part; else 0"), "w"),
    ]),
    builtin(Kind::Term, "bias", "The sum over the layer of b x_i.", &[
        LAYER,
        takes("values", Type::Values, Derived("0; learning starts a visible layer's from the data's means"), "b"),
    ]),
    builtin(Kind::Term, "cut", "The total weight of the edges whose ends differ. `energy = -cut(c)` is Max-Cut.", &[
        CONNECTION,
        takes("weights", Type::Values, Derived("the graph's own, else 1"), "the edges' weights"),
    ]),
    builtin(Kind::Term, "quadratic", "A graph file's own objective: its couplings, plus its diagonal as linear terms.", &[
        takes("connection", Type::Connection, Required, "a connection made by `edges`"),
    ]),

    builtin(Kind::Distribution, "normal", "Each value is drawn from a normal distribution.", &[
        takes("mean", Type::Finite, Required, "its mean"),
        takes("sd", Type::NonNegative, Required, "its standard deviation"),
    ]),
    builtin(Kind::Distribution, "uniform", "Each value is drawn evenly from a range.", &[
        takes("low", Type::Finite, Required, "its lower end"),
        takes("high", Type::Finite, Required, "its upper end"),
    ]),
    builtin(Kind::Distribution, "choice", "Each value is one of those listed, with equal chances.", &[
        takes("values", Type::Numbers, Required, "such as `[-1, 1]`"),
    ]),

    builtin(Kind::Data, "load", "Rows from a text table, a `.npy` array or an IDX file, gzipped or not.", &[
        PATH,
        takes("labels", Type::Column, Derived("none"), "the column that holds the labels, or a second file of them. They are kept apart from the cells"),
        takes("columns", Type::Columns, Derived("all but the labels"), "the columns to read, in order"),
        takes("binarize", Type::Finite, Derived("none"), "makes this value and those above it 1, and the rest 0"),
        takes("scale", Type::Positive, Derived("none"), "divides every value, before `binarize`"),
        takes("header", Type::Bool, Derived("detected"), "whether the first row names the columns"),
        takes("delimiter", Type::Text, Derived("detected"), "one character, or `\"tab\"`"),
        takes("decimal", Type::Text, Derived("detected"), "`\".\"` or `\",\"`"),
    ]),
    builtin(Kind::Data, "patterns", "Pictures drawn in text: `#` on, `.` off, `?` unknown, a blank line between two.", &[PATH]),
    builtin(Kind::Data, "images", "A PNG, or the PNGs of a folder in name order. Each pixel is its brightness, from 0 for black to 1 for white.", &[
        takes("path", Type::Text, Required, "the file or the folder"),
        takes("size", Type::Numbers, Derived("their own"), "`[height, width]` to bring each to"),
        takes("invert", Type::Bool, Need::Bool(false), "makes black 1 and white 0"),
        takes("binarize", Type::Fraction, Derived("none"), "makes this value and those above it 1, and the rest 0"),
    ]),
    builtin(Kind::Data, "graph", "Weighted edges from a file.", &[
        PATH,
        takes("format", Type::Choice(&["gset", "qubo", "coo", "orlib", "mtx", "matrix"]), Required, "the file's format"),
        takes("problem", Type::Count(1), Derived("the first"), "which of the problems in an `orlib` file"),
        takes("both_halves", Type::Bool, Need::Bool(false), "doubles the edges of a symmetric `mtx` file, as the objective xᵀQx does"),
    ]),
    builtin(Kind::Data, "random_patterns", "Rows of -1 and +1 with equal chances, drawn from the seed.", &[
        takes("count", Type::Count(1), Required, "the number of rows"),
        takes("size", Type::Count(1), Required, "their width"),
    ]),
    builtin(Kind::Data, "bars_and_stripes", "Every square picture whose rows, or whose columns, are each all 0 or all 1: 2^(side + 1) - 2 of them.", &[
        takes("side", Type::Count(1), Required, "the pictures' height and width"),
    ]),
    builtin(Kind::Data, "shuffle", "The rows in a random order, drawn from the seed.", &[DATA]),
    builtin(Kind::Data, "standardize", "Each column less its mean, over its standard deviation.", &[
        DATA,
        takes("like", Type::Data, Derived("those in the `--weights` file, or else the rows' own"), "the rows whose means and deviations are used"),
    ]),
    builtin(Kind::Data, "take", "The first rows.", &[DATA, takes("count", Type::Count(1), Required, "how many to keep")]),
    builtin(Kind::Data, "skip", "All but the first rows.", &[DATA, takes("count", Type::Count(0), Required, "how many to leave out")]),
    builtin(Kind::Data, "concat", "The rows of one data set, then of another.", &[
        takes("a", Type::Data, Required, "the first rows"),
        takes("b", Type::Data, Required, "the rest, of the same width"),
    ]),
    builtin(Kind::Data, "corrupt", "Each row with some of its cells flipped.", &[
        DATA,
        takes("fraction", Type::Fraction, Required, "the share of each row's known cells, rounded to a whole number"),
    ]),
    builtin(Kind::Data, "erase", "Each row with some of its cells made unknown.", &[
        DATA,
        takes("fraction", Type::Fraction, RequiredUnless("where"), "the share of each row's known cells, rounded to a whole number"),
        takes("where", Type::Data, Derived("none"), "instead, a mask whose cells that are on are erased; one row, or one for each"),
    ]),

    builtin(Kind::Function, "size", "A row's width, or a graph's number of nodes.", &[
        takes("data", Type::DataOrGraph, Required, "the rows or the graph"),
    ]),
    builtin(Kind::Function, "count", "The number of rows.", &[DATA]),
    builtin(Kind::Function, "path", "A file in a folder.", &[
        takes("folder", Type::Text, Required, "the folder"),
        takes("name", Type::Text, Required, "the path within it"),
    ]),
    builtin(Kind::Function, "sqrt", "The square root.", &[X]),
    builtin(Kind::Function, "ln", "The natural logarithm.", &[X]),
    builtin(Kind::Function, "exp", "e to the power x.", &[X]),
    builtin(Kind::Function, "round", "The nearest whole number; halves round away from zero.", &[X]),

    builtin(Kind::Schedule, "linear", "Changes by equal differences.", &[
        takes("from", Type::NonNegative, Required, "at the first sweep"),
        takes("to", Type::NonNegative, Required, "at the last"),
    ]),
    builtin(Kind::Schedule, "geometric", "Changes by equal ratios.", &[
        takes("from", Type::Positive, Required, "at the first sweep"),
        takes("to", Type::Positive, Required, "at the last"),
    ]),
    builtin(Kind::Schedule, "logarithmic", "from / log2(t + 2), at sweep t = 0, 1, 2, ...", &[
        takes("from", Type::Positive, Required, "at the first sweep"),
    ]),
    builtin(Kind::Schedule, "steps", "Holds each value for an equal stretch.", &[
        takes("values", Type::Temperatures, Required, "in order"),
    ]),
    builtin(Kind::Schedule, "anneal", "A geometric range chosen from the weights, and printed.", &[]),

    builtin(Kind::Learn, "hebbian", "Stores the rows in spin units: w_ij = (1/d) Σ x_i x_j on every edge, and no biases.", &[]),
    builtin(Kind::Learn, "storkey", "Stores the rows one after another, each less the fields that the earlier ones give it. It holds more than `hebbian` does.", &[]),
    builtin(Kind::Learn, "projection", "Stores the rows as the matrix that projects onto their span, less its diagonal. Each is a fixed point, however alike they are.", &[]),

    builtin(Kind::Learn, "exact", "Ascends the log-likelihood with both of its expectations summed exactly.", &[
        takes("epochs", Type::Count(1), Derived("enough for 1,000 updates, and at least 20"), "passes over the rows"),
        takes("batch", Type::Count(1), Derived("all"), "the most rows in one update"),
        RATE, ADAM_OPTIMIZER, MOMENTUM,
        takes("weight_decay", Type::NonNegative, Need::Number(0.0), DECAY),
        CENTERED, VALIDATE,
    ]),
    builtin(Kind::Learn, "cd", "Contrastive divergence: the model's statistics come from k Gibbs sweeps that start at the rows.", &[
        K, EPOCHS, BATCH, RATE, OPTIMIZER, MOMENTUM, WEIGHT_DECAY, CENTERED, SAMPLED, POSITIVE, VALIDATE,
    ]),
    builtin(Kind::Learn, "pcd", "Persistent contrastive divergence: they come from chains that go on from one update to the next.", &[
        K, EPOCHS, BATCH, RATE, OPTIMIZER, MOMENTUM, WEIGHT_DECAY, CENTERED, SAMPLED, POSITIVE, VALIDATE,
        takes("chains", Type::Count(1), Derived("the batch's size, and at least 64; with inputs, one for each row"), "persistent chains"),
    ]),
    builtin(Kind::Learn, "layerwise", "Trains each hidden layer of a stack as an RBM, bottom up, with the lower ones fixed.", &[
        takes("rule", Type::Rule, Required, "what each RBM learns by"),
        takes("model", Type::Choice(&["dbm", "stack"]), Need::Choice("dbm"), "`dbm` prepares each middle layer to hear both its neighbours; `stack` keeps the plain RBMs"),
    ]),
    builtin(Kind::Learn, "backprop", "Trains a feedforward classifier, shaped like the stack of layers, on the rows' labels. The model's own weights stay as they are.", &[
        takes("activation", Type::Choice(&["sigmoid", "tanh"]), Need::Choice("sigmoid"), "of its hidden units"),
        takes("init", Type::Choice(&["pretrained", "random"]), Need::Choice("pretrained"), "whether it starts from the model's weights"),
        EPOCHS, BATCH, RATE, ADAM_OPTIMIZER, MOMENTUM,
        takes("weight_decay", Type::NonNegative, Need::Number(0.00001), DECAY),
        takes("dropout", Type::Fraction, Need::Number(0.0), "the share of the hidden units that is left out for each row of an update"),
        takes("input_dropout", Type::Fraction, Need::Number(0.0), "the same for the row's own cells"),
        takes("validate", Type::Data, Derived("none"), "rows whose accuracy makes the learning curve"),
    ]),

    builtin(Kind::Evaluate, "likelihood", "The mean log p of the rows, given any inputs, in nats, beside that of independent units.", &[
        takes("method", Type::Choice(&["auto", "exact", "ais", "bound"]), Need::Choice("auto"), "`auto` is exact where that takes seconds. `ais` estimates log Z, and `bound` uses mean field for the hidden units, even where neither is needed"),
        takes("chains", Type::Count(2), Derived("256; with inputs, 16 for each row"), "the chains of AIS"),
        takes("steps", Type::Count(1), Derived("raised until the error of log Z is 0.025, up to 100,000"), "its intermediate distributions"),
    ]),
    builtin(Kind::Evaluate, "energy", "Each row's energy, or its free energy where there are hidden units.", &[]),
    builtin(Kind::Evaluate, "features", "The mean of each hidden unit, given each row.", &[]),
    builtin(Kind::Evaluate, "stability", "For each row: whether it is a fixed point of `hopfield`, its unstable bits, and its largest crosstalk.", &[]),
    builtin(Kind::Evaluate, "accuracy", "The share of labels that the classifier predicts or, without one, that p(label given the rest) does.", &[]),

    builtin(Kind::Simulate, "hopfield", "A unit takes the sign of its field, and keeps its value if that is zero. Stops at a fixed point or a two-cycle.", &[
        takes("order", Type::Choice(&["random", "sequential", "synchronous"]), Need::Choice("random"), "a new permutation for each sweep, unit order, or all at once"),
        SWEEPS, WARMUP, CHAINS, SAMPLES, START, CLAMP, TRACE, CORRELATIONS, TARGET, SECONDS,
    ]),
    builtin(Kind::Simulate, "gibbs", "A unit flips with probability 1 / (1 + exp(ΔE / T)).", &[
        TEMPERATURE, ORDER, SWEEPS, WARMUP, CHAINS, SAMPLES, START, CLAMP, TRACE, CORRELATIONS, TARGET, SECONDS,
    ]),
    builtin(Kind::Simulate, "metropolis", "A unit flips with probability min(1, exp(-ΔE / T)), or 0.9 if ΔE = 0.", &[
        TEMPERATURE, ORDER, SWEEPS, WARMUP, CHAINS, SAMPLES, START, CLAMP, TRACE, CORRELATIONS, TARGET, SECONDS,
    ]),
    builtin(Kind::Simulate, "tempering", "Parallel tempering: each chain runs `gibbs` at several temperatures in equal ratios, and swaps states between them.", &[
        takes("from", Type::Positive, Leading("where `anneal` starts"), "the hottest temperature"),
        takes("to", Type::Positive, Leading("where `anneal` ends"), "the temperature whose results are reported"),
        takes("replicas", Type::Count(2), Leading("√units, rounded up to a multiple of 8, and at most 64"), "the number of temperatures"),
        SWEEPS, WARMUP, CHAINS, SAMPLES, START, CLAMP, CORRELATIONS, TARGET, SECONDS,
    ]),
    builtin(Kind::Simulate, "mean_field", "A unit takes its mean, given the means of the others. At a fixed temperature it stops when none changes.", &[
        TEMPERATURE, ORDER, SWEEPS, WARMUP, CHAINS, SAMPLES, START, CLAMP, TRACE, CORRELATIONS, TARGET, SECONDS,
    ]),
];
