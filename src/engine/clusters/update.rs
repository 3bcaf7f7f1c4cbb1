//! One cluster update.
//!
//! The classes are paired at random, and each unit may keep its class or take its partner (Wang, Swendsen and Kotecký
//! 1989). Two units are joined with probability 1 - exp(-|J| / T) if moving only one of them would cost |J|. Each cluster
//! then moves by the heat bath of its fields. In a ferromagnet without fields or clamps, it takes any class at random.

use std::hint::select_unpredictable;

use ebmc_core::graph::Graph;
use ebmc_core::random::Stream;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use rand::{Rng, RngExt, SeedableRng};

use crate::bonds::{Bond, Bonds};

/// The cycles of one update of one chain.
pub fn sweep_cycles(graph: &Graph) -> f64 {
    let classes = graph.slots() as f64 / graph.units() as f64;
    500.0 + 12.0 * graph.units() as f64 + 10.0 * graph.weights().min(classes * graph.edges() as f64) / classes
}

pub struct ClusterChain {
    pub classes: Vec<u16>,
    pub clamped: Vec<u32>,
    /// It seeds a faster generator for each update, so that its position is all there is to save.
    pub stream: Stream,
}

/// The working memory of an update.
pub struct ClusterUpdater<'b> {
    model: &'b Bonds,
    temperature: f64,
    /// For each coupling, 2^32 times the probability of a bond, and whether it favours unequal classes.
    thresholds: Vec<(u64, bool)>,
    /// A forest, in which no unit's parent is above it.
    parents: Vec<u32>,
    /// The bonds that join two trees, after the first bond of each unit.
    merges: Vec<[u32; 2]>,
    /// For each root, the ΔE of moving its cluster.
    costs: Vec<f64>,
    /// For each root, what its cluster does.
    choices: Vec<u16>,
}

impl<'b> ClusterUpdater<'b> {
    pub fn new(model: &'b Bonds) -> Self {
        Self {
            model,
            temperature: f64::NAN,
            thresholds: Vec::new(),
            parents: vec![0; model.units],
            merges: vec![[0; 2]; model.bonds.len() + 1],
            costs: Vec::new(),
            choices: vec![0; model.units],
        }
    }

    pub fn update(&mut self, chain: &mut ClusterChain, temperature: f64) {
        let model = self.model;
        let mut rng = Xoshiro256PlusPlus::from_rng(&mut chain.stream);
        if temperature != self.temperature {
            let probability = |coupling: f64| -(-coupling.abs() / temperature).exp_m1();
            let threshold = |&coupling: &f64| ((probability(coupling) * 2f64.powi(32)).round() as u64, coupling < 0.0);
            self.temperature = temperature;
            self.thresholds = model.couplings.iter().map(threshold).collect();
        }
        let partners = partners(model.classes, &mut rng);
        let is_ferromagnet = model.couplings.first().is_none_or(|&lowest| lowest > 0.0);
        let merges = if is_ferromagnet {
            self.link(&chain.classes, &mut rng, |class, _| class)
        } else {
            self.link(&chain.classes, &mut rng, |class, is_negative| {
                select_unpredictable(is_negative, partners[usize::from(class)], class)
            })
        };
        self.merge(merges);
        if !model.fields.is_empty() || !chain.clamped.is_empty() {
            self.move_by_heat_bath(chain, &partners, &mut rng);
        } else if is_ferromagnet {
            self.move_freely(&mut chain.classes, model.classes, &mut rng, |_, choice| choice);
        } else {
            let moved = |class: u16, choice| select_unpredictable(choice == 1, partners[usize::from(class)], class);
            self.move_freely(&mut chain.classes, 2, &mut rng, moved);
        }
    }

    /// Draws the bonds, without a branch, since each is a toss of a coin. A unit's first bond gives it its parent.
    /// `favoured` is the class that a neighbour needs for a bond. Returns the number of merges that are left.
    #[inline(always)]
    fn link(&mut self, classes: &[u16], rng: &mut Xoshiro256PlusPlus, favoured: impl Fn(u16, bool) -> u16) -> usize {
        let parents = &mut self.parents[..classes.len()];
        let merges = &mut self.merges[..];
        let thresholds = &self.thresholds[..];
        parents.iter_mut().zip(0..).for_each(|(parent, unit)| *parent = unit);
        let mut count = 0;
        let mut draw = |&Bond { ends: [low, high], coupling }: &Bond, uniform: u64| {
            let (threshold, is_negative) = thresholds[coupling as usize];
            let [i, j] = [low as usize, high as usize];
            let is_bond = (favoured(classes[i], is_negative) == classes[j]) & (uniform < threshold);
            let lower = parents[i];
            let own = parents[j];
            parents[j] = select_unpredictable(is_bond & (own == high), lower, own);
            merges[count] = [lower, own];
            count += usize::from(is_bond & (own != high) & (own != lower));
        };
        let (pairs, last) = self.model.bonds.as_chunks::<2>();
        for [first, second] in pairs {
            let bits = rng.next_u64();
            draw(first, bits >> 32);
            draw(second, bits & 0xffff_ffff);
        }
        last.iter().for_each(|bond| draw(bond, rng.next_u64() >> 32));
        count
    }

    /// Union by the lower root, with path halving.
    fn merge(&mut self, count: usize) {
        let parents = &mut self.parents[..];
        for ends in &self.merges[..count] {
            let [a, b] = ends.map(|mut unit| {
                loop {
                    let parent = parents[unit as usize];
                    let above = parents[parent as usize];
                    if parent == above {
                        break parent;
                    }
                    parents[unit as usize] = above;
                    unit = above;
                }
            });
            parents[a.max(b) as usize] = a.min(b);
        }
    }

    /// Each cluster makes one of `options` choices, with equal probabilities.
    #[inline(always)]
    fn move_freely(
        &mut self,
        classes: &mut [u16],
        options: usize,
        rng: &mut Xoshiro256PlusPlus,
        moved: impl Fn(u16, u16) -> u16,
    ) {
        let choices = &mut self.choices[..classes.len()];
        let mut bits = 0;
        for (unit, (class, &parent)) in classes.iter_mut().zip(&self.parents).enumerate() {
            bits = if unit % 2 == 0 { rng.next_u64() } else { bits << 32 };
            // A root reads back its own draw. Any other unit reads its parent's choice, which is already made.
            choices[unit] = (((bits >> 32) * options as u64) >> 32) as u16;
            choices[unit] = choices[parent as usize];
            *class = moved(*class, choices[unit]);
        }
    }

    fn move_by_heat_bath(&mut self, chain: &mut ClusterChain, partners: &[u16], rng: &mut Xoshiro256PlusPlus) {
        let Self { model, temperature, parents, costs, choices, .. } = self;
        for unit in 0..model.units {
            parents[unit] = parents[parents[unit] as usize];
        }
        costs.clear();
        costs.resize(model.units, 0.0);
        for ((fields, &class), &root) in model.fields.chunks(model.classes).zip(&chain.classes).zip(&*parents) {
            costs[root as usize] += fields[usize::from(partners[usize::from(class)])] - fields[usize::from(class)];
        }
        for &unit in &chain.clamped {
            costs[parents[unit as usize] as usize] = f64::INFINITY;
        }
        for (unit, (class, &root)) in chain.classes.iter_mut().zip(&*parents).enumerate() {
            if root as usize == unit {
                let probability = match costs[unit] {
                    0.0 => 0.5,
                    f64::INFINITY => 0.0,
                    cost => 1.0 / (1.0 + (cost / *temperature).exp()),
                };
                choices[unit] = u16::from(rng.random::<f64>() < probability);
            }
            *class = select_unpredictable(choices[root as usize] == 1, partners[usize::from(*class)], *class);
        }
    }
}

/// A random pairing of the classes. With an odd number, one is its own partner.
fn partners(classes: usize, rng: &mut Xoshiro256PlusPlus) -> Vec<u16> {
    let mut order: Vec<u16> = (0..classes as u16).collect();
    let mut partners = vec![0; classes];
    order.shuffle(rng);
    for pair in order.chunks(2) {
        let [a, b] = [pair[0], pair[pair.len() - 1]];
        partners[usize::from(a)] = b;
        partners[usize::from(b)] = a;
    }
    partners
}
