//! A weighted graph, with nodes numbered from 0.

/// The type of the units that a coupling file's values are meant for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vartype {
    /// -1 and +1
    Spin,
    /// 0 and 1
    Binary,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct EdgeList {
    pub nodes: usize,
    /// No pair is listed twice, and none joins a node to itself.
    pub pairs: Vec<[u32; 2]>,
    pub values: Vec<f64>,
    /// The values that the file gives between a node and itself.
    pub diagonal: Vec<(u32, f64)>,
    /// `None` unless the file states it.
    pub vartype: Option<Vartype>,
    /// Whether each edge stands for both halves of a symmetric matrix.
    pub is_mirrored: bool,
    /// How many other problems the file holds.
    pub other_problems: usize,
}

impl EdgeList {
    pub fn push(&mut self, [i, j]: [u32; 2], value: f64) {
        if i == j {
            return self.diagonal.push((i, value));
        }
        self.pairs.push([i, j]);
        self.values.push(value);
    }

    /// The diagonal, and then the edges.
    pub fn entries(&self) -> impl Iterator<Item = ([u32; 2], f64)> {
        let diagonal = self.diagonal.iter().map(|&(node, value)| ([node; 2], value));
        diagonal.chain(self.pairs.iter().copied().zip(self.values.iter().copied()))
    }
}
