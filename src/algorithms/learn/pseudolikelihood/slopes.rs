//! The pseudo-likelihood at one point. A slot's residual r is its value less its mean given the other units.

pub struct Slopes {
    /// The mean over the rows.
    pub value: f64,
    /// For each edge, in the model's order, the mean of x_i r_j + x_j r_i.
    pub weights: Vec<f64>,
    /// For each slot, the mean of r.
    pub biases: Vec<f64>,
}
