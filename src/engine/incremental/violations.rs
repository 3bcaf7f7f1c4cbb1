//! Which constraints a chain breaks, and the weight that the search gives each.

pub struct Violations {
    /// For each constraint: 0 if it holds, and otherwise about the number of moves that would mend it.
    amounts: Vec<f64>,
    pub weights: Vec<f64>,
    /// The broken constraints, in no order, and each one's place among them.
    pub broken: Vec<u32>,
    places: Vec<u32>,
    /// The sum of the amounts.
    pub total: f64,
}

impl Violations {
    pub fn new(weights: Vec<f64>) -> Self {
        Self {
            amounts: vec![0.0; weights.len()],
            places: vec![0; weights.len()],
            broken: Vec::new(),
            total: 0.0,
            weights,
        }
    }

    #[inline(always)]
    fn amount(&self, constraint: u32) -> f64 {
        self.amounts[constraint as usize]
    }

    /// The rise in the penalty, if a constraint came to be broken by this amount.
    #[inline(always)]
    pub fn rise_to(&self, constraint: u32, amount: f64) -> f64 {
        self.weights[constraint as usize] * (amount - self.amount(constraint))
    }

    #[inline(always)]
    pub fn set(&mut self, constraint: u32, amount: f64) {
        self.total += amount - self.amount(constraint);
        let was_broken = std::mem::replace(&mut self.amounts[constraint as usize], amount) > 0.0;
        if amount > 0.0 && !was_broken {
            self.places[constraint as usize] = self.broken.len() as u32;
            self.broken.push(constraint);
        } else if amount == 0.0 && was_broken {
            let place = self.places[constraint as usize];
            self.places[self.broken[self.broken.len() - 1] as usize] = place;
            self.broken.swap_remove(place as usize);
        }
    }
}
