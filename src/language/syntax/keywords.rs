//! The words that begin a statement, and those of the grammar within one.

pub struct Keyword {
    pub word: &'static str,
    /// The whole statement, with capitals for what the user fills in.
    pub form: &'static str,
    pub doc: &'static str,
    pub examples: &'static [&'static str],
}

/// Those that begin a statement.
pub const KEYWORDS: [Keyword; 13] = [
    Keyword {
        word: "param",
        form: "param NAME = VALUE",
        doc: "Names a number, a string, a Boolean or a list, which `--set` and `--scan` can override.",
        examples: &["param size = 16"],
    },
    Keyword {
        word: "data",
        form: "data NAME = CALL",
        doc: "Names rows, a graph or clauses. Rows can also be typed.",
        examples: &["data letters = patterns(\"letters.txt\")", "data rows = [[1, -1], [-1, 1]]"],
    },
    Keyword {
        word: "units",
        form: "units NAME: [hidden or input] TYPE[SHAPE]",
        doc: "Declares a layer of units, which is visible by default. Without a shape, it is a single unit.",
        examples: &["units x: spin[8, 8]", "units h: hidden binary[16]"],
    },
    Keyword {
        word: "connect",
        form: "connect NAME = CALL",
        doc: "Names a set of edges between units.",
        examples: &["connect w = full(x)"],
    },
    Keyword {
        word: "weight",
        form: "weight NAME[SHAPE] [= START]",
        doc: "Declares numbers that `learn` changes, for use in formulas. Without a shape, it is a single number.",
        examples: &["weight density", "weight W[8, 5, 5] = normal(0, 0.1)"],
    },
    Keyword {
        word: "let",
        form: "let NAME[INDICES] = EXPRESSION [for ...]",
        doc: "Names an expression for later formulas, without reporting it. With indices, it has an entry for each turn \
              of its loops, and each entry may use the earlier ones.",
        examples: &[
            "let load = dot(weight, x)",
            "let stock[t] = x[t] + (stock[t - 1] if t > 0 else 0) for t in range(n)",
        ],
    },
    Keyword {
        word: "energy",
        form: "energy = EXPRESSION",
        doc: "Gives the energy, as built-in terms or a formula. Without it, the energy is minus the sum of every \
              connection's `coupling` and every layer's `bias`.",
        examples: &["energy = -(coupling(w) + 0.5 * bias(x))"],
    },
    Keyword {
        word: "constraint",
        form: "constraint NAME = COMPARISON [for ...]",
        doc: "States a condition. A state that breaks it has probability 0.",
        examples: &["constraint full = sum(x) == 10", "constraint once = sum(x[i, :]) == 1 for i in range(3)"],
    },
    Keyword {
        word: "measure",
        form: "measure NAME = EXPRESSION [for ...]",
        doc: "Names a quantity that every `simulate` step and `ebmc exact` report.",
        examples: &["measure density = mean(x)"],
    },
    Keyword {
        word: "schedule",
        form: "schedule NAME = CALL",
        doc: "Names a temperature, a learning rate or a factor in the energy that changes during a step.",
        examples: &["schedule cooling = geometric(10, 0.1)"],
    },
    Keyword {
        word: "learn",
        form: "learn [NAME =] RULE on DATA",
        doc: "A step that sets the weights from rows.",
        examples: &["learn hebbian on letters"],
    },
    Keyword {
        word: "evaluate",
        form: "evaluate [NAME =] RULE on DATA",
        doc: "A step that scores the model on rows.",
        examples: &["evaluate likelihood on test"],
    },
    Keyword {
        word: "simulate",
        form: "simulate [NAME =] RULE",
        doc: "A step that samples states, or searches for the lowest.",
        examples: &["simulate gibbs(temperature = 2, sweeps = 1000)"],
    },
];

const LOOP: Keyword = Keyword {
    word: "for",
    form: "EXPRESSION for NAMES in ITEMS [if CONDITION]",
    doc: "Repeats an expression over a `range`, a list, the rows of data or the edges of a connection. It stands in a \
          function such as `sum`, in square brackets, or at the end of a `constraint`, a `measure` or a `let`.",
    examples: &["energy = -sum(s[i] * s[j] for i in range(n) for j in range(n) if i < j)"],
};

const LOGIC: Keyword = Keyword {
    word: "and",
    form: "A and B, A or B, not A",
    doc: "Combines what is 0 or 1, such as bits and comparisons.",
    examples: &["constraint apart = not (x[0] and x[1])"],
};

const INNER_WORDS: [Keyword; 9] = [
    LOOP,
    Keyword { word: "in", ..LOOP },
    Keyword {
        word: "if",
        form: "A if CONDITION else B, or EXPRESSION for NAMES in ITEMS if CONDITION",
        doc: "With `else`, it chooses between two values. In a loop, it keeps only some turns.",
        examples: &["energy = sum(x[i - 1] * x[i] if i > 0 else x[i] for i in range(n) if i != 2)"],
    },
    Keyword {
        word: "else",
        form: "A if CONDITION else B",
        doc: "Chooses between two values. The condition is 0 or 1, and may depend on the units.",
        examples: &["energy = sum(2 if x[i] == x[i + 1] else -1 for i in range(n - 1))"],
    },
    LOGIC,
    Keyword { word: "or", ..LOGIC },
    Keyword { word: "not", ..LOGIC },
    Keyword {
        word: "hidden",
        form: "units NAME: hidden TYPE[SHAPE]",
        doc: "A layer that the data does not fill.",
        examples: &["units h: hidden binary[16]"],
    },
    Keyword {
        word: "input",
        form: "units NAME: input TYPE[SHAPE]",
        doc: "A layer that is always clamped, so that the model is of the other units given these.",
        examples: &["units pixels: input binary[8, 8]"],
    },
];

impl Keyword {
    pub fn find_inner(word: &str) -> Option<&'static Self> {
        INNER_WORDS.iter().find(|keyword| keyword.word == word)
    }

    pub fn find(word: &str) -> Option<&'static Self> {
        KEYWORDS.iter().find(|keyword| keyword.word == word)
    }
}
