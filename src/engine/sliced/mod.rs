//! Bit-sliced updates, for a model of [`Votes`]: a word holds one unit in 64 chains, and a vector holds several units.
//!
//! Votes are counted by logic on whole words. Each chain then compares a random number of its own with its chance,
//! bit by bit from the top, which settles every chain in about ten bits.

mod batch;
mod census;
mod chances;
mod layout;
mod sfc;

use std::sync::{Arc, OnceLock};

use fearless_simd::{dispatch, prelude::*};

use self::census::Census;
use self::chances::Chances;
use self::layout::Layout;
use self::sfc::{Sfc, SfcSeeds};
use super::segments::ForPass;
use super::{Chains, Manner, Measurement, Pass, SimdLevel, Start};
use crate::bits::low_bits;
use crate::graph::Dynamics;
use crate::model::{Adjacency, BitForm, Votes};

pub struct Ballots {
    votes: Votes,
    /// For each unit, its voters, each with whether it votes when off.
    voters: Adjacency<(u32, bool)>,
    census: Census,
    layout: OnceLock<Arc<ForPass<Layout>>>,
    simd: SimdLevel,
}

impl Ballots {
    pub fn new(form: &BitForm, simd: SimdLevel) -> Self {
        let votes = Votes::of(form).expect("the planner has found that the model is one of votes");
        let edges = |visit: &mut dyn FnMut(usize, usize, f64)| {
            votes.for_each(form, |i, j, is_negative| visit(i, j, is_negative.into()))
        };
        let voters = Adjacency::new(form.units(), edges, |unit, is_negative| (unit, is_negative == 1.0));
        Self { census: Census::new(&votes, &voters), votes, voters, layout: OnceLock::new(), simd }
    }

    pub fn start(&self, Start { states, free, mut streams }: Start) -> SlicedChains<'_> {
        let free = free.unwrap_or_else(|| vec![low_bits(streams.len()); states.len()]);
        let seeds = SfcSeeds::from(&mut streams[0]);
        SlicedChains {
            ballots: self,
            layout: None,
            words: states,
            free_by_place: Vec::new(),
            free,
            seeds,
            chances: None,
        }
    }

    pub fn measure(&self, form: &BitForm, states: &[u64], chains: usize) -> Vec<Measurement> {
        self.census.measure(form, self.votes.size, states, chains)
    }
}

pub struct SlicedChains<'b> {
    ballots: &'b Ballots,
    layout: Option<Arc<ForPass<Layout>>>,
    /// As the layout says or, before there is one, for each unit.
    words: Vec<u64>,
    free: Vec<u64>,
    free_by_place: Vec<u64>,
    seeds: SfcSeeds,
    chances: Option<Chances>,
}

impl SlicedChains<'_> {
    fn lay_out(&mut self, pass: &Pass) {
        let (ballots, mut states) = (self.ballots, vec![0; self.free.len()]);
        self.read(&mut states);
        let width = dispatch!(ballots.simd.level, simd => words_in(simd));
        let layout =
            ForPass::shared(&ballots.layout, pass, || Layout::new(&ballots.votes, &ballots.voters, pass, width));
        self.words = layout.made.placed(&states);
        self.words.extend(layout.made.placed(&states).into_iter().map(|word| !word));
        self.free_by_place = layout.made.placed(&self.free);
        (self.layout, self.chances) = (Some(layout), None);
    }
}

#[inline(always)]
fn words_in<S: Simd>(_: S) -> usize {
    S::u64s::LEN
}

impl Chains for SlicedChains<'_> {
    fn update(&mut self, pass: &Pass, dynamics: Dynamics, temperature: f64) -> u64 {
        if !self.layout.as_ref().is_some_and(|layout| layout.serves(pass)) {
            self.lay_out(pass);
        }
        let layout = &self.layout.as_ref().expect("it has just been made").made;
        self.chances.take_if(|chances| chances.rule != (dynamics, temperature));
        let chances = self
            .chances
            .get_or_insert_with(|| Chances::new(dynamics, temperature, self.ballots.votes.size, layout.levels));
        let before = (pass.manner == Manner::Together).then(|| self.words.clone());
        dispatch!(self.ballots.simd.level, simd => {
            let mut generator = Sfc::load(simd, &self.seeds);
            let changed = batch::sweep(simd, layout, chances, &mut self.words, before.as_deref(), &self.free_by_place, &mut generator);
            generator.save(&mut self.seeds);
            changed
        })
    }

    fn cool(&mut self, _: &[f32]) {
        unreachable!("the chains of a word share one table of chances, so the planner never tempers them")
    }

    fn read(&self, states: &mut [u64]) {
        match &self.layout {
            Some(layout) => states
                .iter_mut()
                .zip(&layout.made.places)
                .for_each(|(state, &place)| *state = self.words[place as usize]),
            None => states.copy_from_slice(&self.words),
        }
    }
}
