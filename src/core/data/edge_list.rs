//! A weighted graph, with nodes numbered from 0.

use super::DataError;

/// The type of the units that a coupling file's values are meant for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vartype {
    /// -1 and +1
    Spin,
    /// 0 and 1
    Binary,
}

/// How an edge's value stands to the entries Q_ij and Q_ji of a matrix.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Halves {
    /// It is one entry, which may stand for both.
    #[default]
    One,
    /// It is Q_ij + Q_ji.
    Summed,
    /// It is Q_ij + Q_ji of a symmetric table, and so twice the number that the table shows.
    Doubled,
    /// It is Q_ij + Q_ji. They differ at this pair, so the matrix is no undirected graph.
    Unequal([u32; 2]),
}

/// Whether the order of an edge's ends may mean something.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Direction {
    /// The format has no arcs, or the file lists every edge both ways.
    #[default]
    None,
    /// Each pair may be an arc, from its first end to its second. This many are also listed the other way round.
    Listed { two_way: usize },
}

impl Direction {
    pub fn of(edges: usize, two_way: usize) -> Self {
        if two_way == edges { Self::None } else { Self::Listed { two_way } }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct EdgeList {
    pub nodes: usize,
    /// No pair is listed twice, and none joins a node to itself.
    pub pairs: Vec<[u32; 2]>,
    pub values: Vec<f64>,
    /// The values that the file gives between a node and itself.
    pub diagonal: Vec<(u32, f64)>,
    /// Whether those multiply x_i², as in xᵀQx, and not x_i.
    pub is_diagonal_squared: bool,
    /// What the file adds to its objective.
    pub constant: f64,
    /// `None` unless the file states it.
    pub vartype: Option<Vartype>,
    pub halves: Halves,
    pub direction: Direction,
    /// How many other problems the file holds.
    pub other_problems: usize,
    /// What was doubtful in the file.
    pub warnings: Vec<DataError>,
}

impl EdgeList {
    pub fn push(&mut self, [i, j]: [u32; 2], value: f64) {
        if i == j {
            self.diagonal.push((i, value));
        } else {
            self.pairs.push([i, j]);
            self.values.push(value);
        }
    }

    /// With `both_halves` each edge's value becomes Q_ij + Q_ji. Without it, the file must give each edge one value.
    pub fn counting(mut self, both_halves: bool) -> Result<Self, DataError> {
        match (self.halves, both_halves) {
            (Halves::One, true) => {
                for value in &mut self.values {
                    *value *= 2.0;
                }
                Ok(Self { halves: Halves::Summed, ..self })
            }
            (Halves::Unequal([i, j]), false) => Err(DataError::new(
                format!(
                    "row {0}, column {1} and row {1}, column {0} differ, so it is no undirected graph",
                    i + 1,
                    j + 1
                ),
                "make it symmetric, or list one triangle; for the objective xᵀQx, give `--vartype` to `import`, or \
                 `both_halves = true` to `graph`",
            )),
            _ => Ok(self),
        }
    }

    /// Visits its content as bytes, for a hash.
    pub fn for_each_part(&self, mut visit: impl FnMut(&[u8])) {
        visit(format!("{} {} {:?}", self.nodes, self.is_diagonal_squared, self.diagonal).as_bytes());
        visit(bytemuck::cast_slice(&self.pairs));
        visit(bytemuck::cast_slice(&self.values));
    }

    /// The diagonal, and then the edges.
    pub fn entries(&self) -> impl Iterator<Item = ([u32; 2], f64)> {
        let diagonal = self.diagonal.iter().map(|&(node, value)| ([node; 2], value));
        diagonal.chain(self.pairs.iter().copied().zip(self.values.iter().copied()))
    }
}
