//! The warnings of a `simulate` step, each with what to try.

use ebmc_algorithms::sample::{MAX_RHAT, Stop, Warning};
use ebmc_core::graph::Graph;
use ebmc_core::wording::{counted, fixed, grouped, number, significant};

use crate::run::Simulated;

pub fn describe(
    graph: &Graph,
    Simulated { simulation, sampled, draw_method, .. }: &Simulated,
    warning: Warning,
) -> String {
    match warning {
        Warning::Unmixed(_) | Warning::Drifting | Warning::RareSwaps(_) | Warning::NoRoundTrips
            if draw_method.is_some() =>
        {
            "the chains have not mixed, so these states may not have the model's distribution; raise `seconds`".into()
        }
        Warning::FewIndependent(count) => {
            format!("these states are worth only about {}; raise `seconds`", counted(count, "independent one"))
        }
        Warning::Flat => "every weight and bias is zero; give `coupling` some `weights`, or add a `learn` step".into(),
        Warning::Unsettled(chains) => {
            format!("{} still changed in the last sweep; raise `sweeps`", counted(chains, "chain"))
        }
        Warning::Oscillating => "the fields are so small beside T that every unit flips in nearly every sweep, \
             and the chains keep their start; use `gibbs`"
            .into(),
        Warning::Unmixed(rhat) => {
            let remedy = match sampled.schedule.fixed() {
                _ if simulation.ladder().is_some() => "raise `sweeps`, `replicas` or `from`".into(),
                Some(temperature) if temperature > 0.0 => {
                    format!("raise `sweeps`, or try `tempering(to = {})`", number(temperature))
                }
                _ => "at T = 0 each stops in a local minimum, and `temperature = anneal` finds lower ones".into(),
            };
            format!(
                "the chains have not mixed (R-hat is {}, above {MAX_RHAT}), so their means may be wrong by more than \
                 the errors say; {remedy}",
                fixed(rhat, 3)
            )
        }
        Warning::Drifting => {
            "the means were still moving after the warm-up, so they may be wrong by more than the errors \
             say; raise `sweeps` or `warmup`"
                .into()
        }
        Warning::StartErased(start) => {
            let [start, end] = [start, sampled.statistics.energy.mean].map(|energy| significant(energy, 7));
            format!(
                "the schedule begins at T = {}, which erases the start: the mean energy went from {start} to {end}; \
                 to refine a start, begin colder, as with `temperature = geometric({}, {})`",
                significant(sampled.schedule.at(0, simulation.sweeps), 3),
                significant(sampled.schedule.at(3, 5), 2),
                significant(sampled.schedule.at(4, 5).max(0.1 * sampled.schedule.at(3, 5)), 2),
            )
        }
        Warning::RareSwaps(level) => {
            let [hot, cold] = [level, level + 1].map(|level| significant(sampled.temperatures[level], 3));
            let percent = significant(100.0 * sampled.swap_rates[level], 2);
            format!(
                "only {percent}% of the swaps between T = {hot} and {cold} were made, so few states get through; \
                 raise `replicas`, or bring `from` and `to` closer"
            )
        }
        Warning::NoRoundTrips => {
            "no replica went from the first temperature to the last and back, so the cold ones may \
             not have mixed; raise `sweeps`"
                .into()
        }
        Warning::MissedTarget(target) => {
            let remedy = match sampled.stop {
                _ if simulation.stops_at_fixed_point() => "`chains`",
                Some(Stop::Seconds) => "`seconds` or `chains`",
                Some(Stop::Target) | None => "`sweeps` or `chains`",
            };
            let [best, target] = [sampled.best.energy, target].map(|energy| significant(energy, 10));
            format!("the best energy is {best}, short of the target of {target}; raise {remedy}")
        }
        Warning::FewSamples(samples) => {
            format!(
                "it stopped with {} from each chain, of {}",
                counted(samples, "sample"),
                grouped(simulation.samples)
            )
        }
        Warning::MeasureNotFinite(index) if !sampled.free_energies.is_empty() => {
            let name = &graph.formulas.measures[index].name;
            format!("`{name}` is no short polynomial of the units, so their means do not give its own; use `gibbs`")
        }
        Warning::MeasureNotFinite(index) => {
            let name = &graph.formulas.measures[index].name;
            format!(
                "`{name}` is not finite in some states, so it has no mean; look for a division by 0, or a `ln` or `sqrt`"
            )
        }
        Warning::TraceCut(updates) => format!("the trace stops at its limit of {} updates", grouped(updates)),
    }
}
