//! A round trip as an array, whose only change is to reverse a path.

pub struct Cycle {
    cities: Vec<u32>,
    places: Vec<u32>,
    /// Whether the trip runs from the end of the array to its start.
    is_backward: bool,
    /// The first and last city of each path that has been reversed, as they are now.
    pub reversals: Vec<[u32; 2]>,
    pub swaps: usize,
}

impl Cycle {
    pub fn new(cities: Vec<u32>) -> Self {
        let mut places = vec![0; cities.len()];
        for (&city, place) in cities.iter().zip(0..) {
            places[city as usize] = place;
        }
        Self { cities, places, is_backward: false, reversals: Vec::new(), swaps: 0 }
    }

    pub fn cities(&self) -> Vec<u32> {
        if self.is_backward { self.cities.iter().rev().copied().collect() } else { self.cities.clone() }
    }

    /// The city `steps` after this one, or before it. `steps` is below the number of cities.
    #[inline(always)]
    pub fn after(&self, city: u32, steps: usize, is_forward: bool) -> u32 {
        let count = self.cities.len();
        let place =
            self.places[city as usize] as usize + if is_forward != self.is_backward { steps } else { count - steps };
        self.cities[if place < count { place } else { place - count }]
    }

    /// The steps from one city to another, in one direction.
    #[inline(always)]
    pub fn steps(&self, from: u32, to: u32, is_forward: bool) -> usize {
        let (from, to) = (self.places[from as usize] as usize, self.places[to as usize] as usize);
        let (from, to) = if is_forward != self.is_backward { (from, to) } else { (to, from) };
        if from <= to { to - from } else { to + self.cities.len() - from }
    }

    /// Reverses the path from `first` to `last`, which leads away from `before`, a neighbour of `first`.
    pub fn reverse_after(&mut self, before: u32, first: u32, last: u32) {
        let [from, to] = if self.after(before, 1, true) == first { [first, last] } else { [last, first] };
        self.reverse(from, to);
        self.reversals.push([to, from]);
    }

    /// Takes back every reversal that is listed.
    pub fn undo(&mut self) {
        while let Some([from, to]) = self.reversals.pop() {
            self.reverse(from, to);
        }
    }

    /// Reversing the rest of the trip, and then its direction, gives the same trip. The shorter part is the one moved.
    fn reverse(&mut self, from: u32, to: u32) {
        let count = self.cities.len();
        let mut length = self.steps(from, to, true) + 1;
        let mut low = self.places[if self.is_backward { to } else { from } as usize] as usize;
        if 2 * length > count {
            low = (low + length) % count;
            length = count - length;
            self.is_backward = !self.is_backward;
        }
        let mut high = (low + length + count - 1) % count;
        for _ in 0..length / 2 {
            self.cities.swap(low, high);
            self.places[self.cities[low] as usize] = low as u32;
            self.places[self.cities[high] as usize] = high as u32;
            low = if low + 1 < count { low + 1 } else { 0 };
            high = if high > 0 { high - 1 } else { count - 1 };
        }
        self.swaps += length / 2;
    }
}
