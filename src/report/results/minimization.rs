//! The result of a `minimize` step.

use ebmc_algorithms::minimize::{Kept, Minimized, Outcome, Stop};
use ebmc_core::graph::{Graph, Minimization};
use ebmc_core::model::{Broken, Model};
use ebmc_core::wording::{counted, grouped, number, significant};

use super::measures::{self, MeasureResults, by_measure};
use super::objective::Objective;
use super::{Finding, Metric, Report, solution};
use crate::report::array::Array;
use crate::report::body::{Block, Body};
use crate::report::figures::Figure;
use crate::report::figures::plot::{self, Mark, Series};
use crate::report::file::TextFile;
use crate::report::grid::{Align, row};
use crate::report::record::{Record, record, unit_value};
use crate::report::text::{MAX_UNITS_PRINTED, state_text};

/// The text lists this many states, rows or broken constraints.
const MAX_PRINTED: usize = 10;
/// The JSON lists this many broken constraints.
const MAX_BROKEN: usize = 1000;
/// A longer list of units stands only on its own line.
const MAX_LIST_BYTES: usize = 100;

pub struct MinimizationReport<'r> {
    pub model: &'r Model,
    pub minimization: &'r Minimization,
    pub minimized: &'r Minimized,
    pub seconds: f64,
}

impl MinimizationReport<'_> {
    fn graph(&self) -> &Graph {
        self.model.graph()
    }

    fn best(&self) -> Option<&Kept> {
        self.minimized.best().map(|outcome| &outcome.kept[0])
    }

    /// The row that the figures describe: the first with no feasible state, or else the best.
    fn leading(&self) -> &Outcome {
        let infeasible = self.minimized.outcomes.iter().find(|outcome| outcome.kept.is_empty());
        infeasible.or(self.minimized.best()).expect("the first row always has an outcome")
    }

    fn objective(&self, energy: f64) -> Option<(Objective, f64)> {
        Objective::at_energy(self.graph(), self.model.patterns().is_some(), energy)
    }

    fn best_objective(&self) -> Option<(Objective, f64)> {
        self.objective(self.best().map_or(f64::NAN, |best| best.energy))
    }

    /// For each item of each measure: its value in the best state, and its mean over the states that are kept.
    fn measures(&self) -> Vec<[f64; 2]> {
        let count = self.minimized.kept().count() as f64;
        let item = |index: usize| {
            let mean = self.minimized.kept().map(|kept| kept.measures[index]).sum::<f64>() / count;
            [self.best().map_or(f64::NAN, |best| best.measures[index]), mean]
        };
        (0..self.graph().formulas.measured().count()).map(item).collect()
    }

    fn broken_text(&self, Broken { constraint, turn, amount }: &Broken) -> String {
        format!("{}, by {}", self.graph().formulas.constraints()[*constraint].describe(*turn), number(*amount))
    }

    fn broken_record(&self, Broken { constraint, turn, amount }: &Broken) -> Record {
        let constraint = &self.graph().formulas.constraints()[*constraint];
        let values = constraint
            .loop_values(*turn)
            .fold(Record::default(), |all, (name, value)| all.with(name, unit_value(value)));
        record! {"name": constraint.name, "at": values, "by": amount}
    }

    fn lines(&self, outcome @ Outcome { kept, nearest, improvements, is_proved, .. }: &Outcome) -> Vec<Vec<String>> {
        let mut lines = Vec::new();
        if let (Some(best), Some(last)) = (kept.first(), improvements.last()) {
            let proof = if *is_proved { ", proved the lowest" } else { "" };
            lines.push(row(["best energy", &(significant(best.energy, 10) + proof)]));
            let objective = self.objective(best.energy);
            lines.extend(
                objective
                    .map(|(objective, value)| row([&format!("best {}", objective.name()), &significant(value, 10)])),
            );
            lines.extend(measures::lines(self.graph(), &best.measures, |&value| significant(value, 10)));
            lines.push(row(["found", &format!("after {} s, by {}", significant(last.seconds, 2), last.method.name())]));
            lines.push(row(["best state", &self.state_text(&best.values, "best")]));
            lines.extend(solution::by_layer(self.graph(), &best.values).into_iter().map(Vec::from));
        }
        if kept.len() > 1 {
            let energies: Vec<String> =
                kept.iter().take(MAX_PRINTED).map(|kept| significant(kept.energy, 10)).collect();
            let more = if kept.len() > MAX_PRINTED { ", ..." } else { "" };
            lines.push(row([&format!("{} kept", counted(kept.len(), "state")), &(energies.join(", ") + more)]));
        }
        if let Some((values, broken)) = nearest {
            lines.push(row([
                "best energy",
                if *is_proved { "none: no state is feasible" } else { "none: it found no feasible state" },
            ]));
            lines.push(row(["nearest state", &self.state_text(values, "nearest")]));
            let titles = std::iter::once("  which breaks").chain(std::iter::repeat(""));
            lines.extend(
                titles
                    .zip(broken.iter().take(MAX_PRINTED))
                    .map(|(title, broken)| row([title, &self.broken_text(broken)])),
            );
            lines.extend(
                (broken.len() > MAX_PRINTED)
                    .then(|| row(["", &format!("... and {} more", grouped(broken.len() - MAX_PRINTED))])),
            );
        }
        lines.push(row(["stopped", stop_text(outcome.stop)]));
        lines
    }

    /// Empty for a single state, or if there is only the energy to show.
    fn kept_table(&self, kept: &[Kept]) -> Body {
        let graph = self.graph();
        let cells = |kept: &Kept| {
            let measured = measures::findings(graph, &kept.measures, |&value| significant(value, 10));
            let energy = Finding::new("energy", significant(kept.energy, 10));
            [energy].into_iter().chain(measured).chain(self.state_findings(kept, "state")).collect::<Vec<_>>()
        };
        let rows: Vec<Vec<Finding>> = kept.iter().take(MAX_PRINTED).map(cells).collect();
        if rows.len() < 2 || rows.iter().any(|row| row.len() == 1 || row.len() != rows[0].len()) {
            return Body::default();
        }
        let titles = rows[0].iter().map(|cell| cell.label.clone()).collect();
        let values = rows.into_iter().map(|row| row.into_iter().map(|cell| cell.value).collect());
        Body::blank_line() + Body::table(&[Align::Left], titles, values)
    }

    /// The shortest way to show a state, if there is a short one.
    fn state_findings(&self, Kept { values, .. }: &Kept, label: &str) -> Vec<Finding> {
        let lists = solution::by_layer(self.graph(), values);
        if lists.is_empty() && values.len() <= MAX_UNITS_PRINTED {
            return vec![Finding::new(label, self.state_text(values, "best"))];
        }
        let short = lists.into_iter().filter(|[_, list]| list.len() <= MAX_LIST_BYTES);
        short.map(|[title, list]| Finding::new(title, list)).collect()
    }

    fn state_text(&self, values: &[f32], array: &str) -> String {
        match values.len() {
            ..=MAX_UNITS_PRINTED => state_text(self.graph(), values.iter().map(|&value| value.into())),
            _ if self.minimized.outcomes.len() > 1 && array == "best" => "in states.npy, with --out".into(),
            _ => format!("in {array}.npy, with --out"),
        }
    }

    fn warnings_of(&self, Outcome { kept, nearest, stop, is_proved, .. }: &Outcome) -> Vec<String> {
        let Minimization { keep, target, .. } = *self.minimization;
        let remedy = if *stop == Stop::Sweeps { "raise `sweeps`" } else { "give it more `seconds`" };
        let infeasible = nearest.as_ref().map(|(_, broken)| {
            let first = broken.first().map(|first| self.broken_text(first)).unwrap_or_default();
            let breaks = if broken.len() > 1 {
                format!("{}, such as {first}", counted(broken.len(), "constraint"))
            } else {
                first
            };
            match is_proved {
                true => format!("no state meets all the constraints; the nearest found breaks {breaks}"),
                false => {
                    format!("it found no feasible state; the nearest breaks {breaks}. Loosen a constraint, or {remedy}")
                }
            }
        });
        let missed = target
            .zip(kept.first())
            .filter(|(target, best)| !self.model.ties().reaches(best.energy, *target))
            .map(|(target, best)| {
                let [best, target] = [best.energy, target].map(|energy| significant(energy, 10));
                let remedy = if *is_proved { "no state is lower" } else { remedy };
                format!("the best energy is {best}, short of the target of {target}; {remedy}")
            });
        let too_few = (1..keep).contains(&kept.len()).then(|| {
            let verb = if *stop == Stop::Proved { "the model has" } else { "it found" };
            format!("{verb} only {}, and `keep` asks for {}", counted(kept.len(), "feasible state"), grouped(keep))
        });
        let unfinished = (*stop == Stop::Limit).then(|| format!("it was still finding better states; {remedy}"));
        [infeasible, missed, too_few, unfinished].into_iter().flatten().collect()
    }
}

fn stop_text(stop: Stop) -> &'static str {
    match stop {
        Stop::Proved => "with nothing left to find",
        Stop::Target => "at the target",
        Stop::Seconds => "by the clock",
        Stop::Sweeps => "at the end of its sweeps",
        Stop::Stalled => "when more work had ceased to help",
        Stop::Limit => "at the most work that it does without `seconds`",
        Stop::Interrupted => "by an interrupt",
    }
}

impl Report for MinimizationReport<'_> {
    fn title(&self) -> String {
        let mut shares = self.leading().shares.clone();
        shares.sort_by(|a, b| b.1.total_cmp(&a.1));
        let methods = shares.iter().map(|(method, share)| format!("{} {:.0}%, ", method.name(), 100.0 * share));
        format!("{}{} s", methods.collect::<String>(), significant(self.seconds, 2))
    }

    fn body(&self) -> Body {
        let outcomes = &self.minimized.outcomes;
        if self.minimization.problems() == 1 {
            return Body::facts(self.lines(&outcomes[0])) + self.kept_table(&outcomes[0].kept);
        }
        let rows = outcomes
            .iter()
            .zip(1..=MAX_PRINTED)
            .map(|(outcome, number)| Block::Part(format!("row {number}"), Body::facts(self.lines(outcome))).into());
        let more = (outcomes.len() > MAX_PRINTED)
            .then(|| Body::note(format!("... and {}", counted(outcomes.len() - MAX_PRINTED, "more row"))));
        rows.chain(more).collect()
    }

    fn findings(&self) -> Vec<Finding> {
        let Some(best) = self.best() else { return vec![Finding::new("feasible states found", "none")] };
        let (name, value) =
            self.best_objective().map_or(("energy", best.energy), |(objective, value)| (objective.name(), value));
        let is_proved = self.minimized.outcomes.iter().all(|outcome| outcome.is_proved);
        let rows = if self.minimization.problems() > 1 { " of any row" } else { "" };
        let label = format!("best {name}{rows}{}", if is_proved { ", proved" } else { " found" });
        let mut findings = vec![Finding::new(label, significant(value, 10))];
        findings.extend(measures::findings(self.graph(), &best.measures, |&value| significant(value, 10)));
        findings.extend(self.state_findings(best, "best state"));
        findings
    }

    fn record(&self) -> Record {
        let (outcomes, leading) = (&self.minimized.outcomes, self.leading());
        let found = self.minimized.best().and_then(|outcome| outcome.improvements.last());
        let objective =
            |(objective, value): (Objective, f64)| record! {}.with(&format!("best_{}", objective.name()), value);
        let broken = leading.nearest.as_ref().map(|(_, broken)| {
            let listed: Vec<Record> = broken.iter().take(MAX_BROKEN).map(|broken| self.broken_record(broken)).collect();
            record! {"broken": listed, "broken_count": broken.len()}
        });
        let rows: Vec<usize> = outcomes
            .iter()
            .enumerate()
            .flat_map(|(row, outcome)| std::iter::repeat_n(row, outcome.kept.len()))
            .collect();
        let shares =
            leading.shares.iter().fold(Record::default(), |all, (method, share)| all.with(method.name(), share));
        let measures = self.measures();
        let measure = |results: &MeasureResults<[f64; 2]>| record! {"mean": results.each(|item| item[1]), "stderr": results.each(|_| f64::NAN), "best": results.each(|item| item[0])};
        record! {
            "energy": record! {"best": self.best().map(|best| best.energy)},
            "energies": self.minimized.kept().map(|kept| kept.energy).collect::<Vec<_>>(),
        }
        .and((self.minimization.problems() > 1).then(|| record! {"rows": rows}))
        .and(self.best_objective().map(objective))
        .and(record! {
            "feasible": !leading.kept.is_empty(),
            "proved": outcomes.iter().all(|outcome| outcome.is_proved),
            "found_after": found.map(|found| found.seconds),
            "found_by": found.map(|found| found.method.name()),
            "stopped": if self.minimized.is_interrupted() { Stop::Interrupted } else { leading.stop },
            "methods": shares,
        })
        .and(broken)
        .and(measures::record(self.graph(), &measures, measure))
    }

    fn metrics(&self) -> Vec<Metric> {
        let best = |wanted| self.best_objective().filter(|found| found.0 == wanted).map(|found| found.1);
        let found = self.minimized.best().and_then(|outcome| outcome.improvements.last());
        let measures = self.measures();
        let of_measures = by_measure(self.graph(), &measures).filter(|one| !one.measure.is_list);
        let metrics = [
            Metric::without_error("best energy", self.best().map(|best| best.energy)),
            Metric::without_error("best cut", best(Objective::Cut)),
            Metric::without_error("best objective", best(Objective::Quadratic)),
            Metric::without_error("found after", found.map(|found| found.seconds)),
        ];
        metrics
            .into_iter()
            .chain(of_measures.map(|one| Metric::without_error(&one.measure.name, one.items[0][0])))
            .collect()
    }

    fn columns(&self) -> Vec<(String, f64)> {
        measures::columns(self.graph(), &self.measures(), "best", |item| item[0])
    }

    fn warnings(&self) -> Vec<String> {
        let of_row = |(row, outcome): (usize, &Outcome)| {
            let place = if self.minimization.problems() > 1 { format!("for row {}, ", row + 1) } else { String::new() };
            self.warnings_of(outcome).into_iter().map(move |warning| format!("{place}{warning}"))
        };
        self.minimized.outcomes.iter().enumerate().flat_map(of_row).take(MAX_PRINTED).collect()
    }

    fn arrays(&self) -> Vec<Array<'_>> {
        let (graph, kept) = (self.graph(), self.minimized.kept());
        let (count, units) = (kept.clone().count(), graph.units());
        let improvements = &self.leading().improvements;
        let mut arrays = vec![
            Array::of_states(
                "states",
                &[count, units],
                graph,
                kept.clone().flat_map(|kept| kept.values.iter().copied()),
            ),
            Array::of_f64("energies", &[count], kept.clone().map(|kept| kept.energy)),
            Array::of_f64(
                "progress",
                &[improvements.len(), 2],
                improvements.iter().flat_map(|step| [step.seconds, step.energy]),
            ),
        ];
        // It is written even if it is empty, so that an earlier run's cannot be taken for this one's.
        let best = self.best().map_or(&[][..], |best| &best.values);
        arrays.push(Array::of_states("best", &[best.len()], graph, best.iter().copied()));
        arrays.extend(
            self.leading()
                .nearest
                .as_ref()
                .map(|(values, _)| Array::of_states("nearest", &[units], graph, values.iter().copied())),
        );
        for MeasureResults { measure, first, items } in by_measure(graph, &self.measures()) {
            let (shape, places) = ([count, 1, items.len()], first..first + items.len());
            let values = kept.clone().flat_map(move |kept| kept.measures[places.clone()].iter().copied());
            arrays.push(Array::of_f64(
                &format!("measures/{}", measure.name),
                &shape[..2 + usize::from(measure.is_list)],
                values,
            ));
        }
        arrays
    }

    fn files(&self) -> Vec<TextFile<'_>> {
        let states = self.minimized.kept().map(|kept| kept.values.iter().copied());
        Vec::from_iter(TextFile::of_sequences(self.graph(), states))
    }

    fn figures(&self) -> Vec<Figure> {
        let Some(Outcome { improvements, seconds, .. }) = self.minimized.best() else { return Vec::new() };
        // The first few states are so far above the rest that they would flatten the curve.
        let shown =
            &improvements[improvements.partition_point(|step| step.seconds < seconds / 200.0).saturating_sub(1)..];
        let (title, value): (_, &dyn Fn(f64) -> f64) = match self.best_objective() {
            Some((objective, _)) => {
                (objective.name(), &|energy| self.objective(energy).map_or(energy, |found| found.1))
            }
            None => ("energy", &|energy| energy),
        };
        let ends = shown.iter().skip(1).map(|step| step.seconds).chain([*seconds]);
        let corners =
            shown.iter().zip(ends).flat_map(|(step, end)| [step.seconds, end].map(|time| (time, value(step.energy))));
        let svg = plot::draw(["seconds", &format!("best {title}")], &[Series::new("", Mark::Line, corners)], None);
        svg.map(|svg| Figure::new("progress.svg", "The best that had been found, against time.", svg))
            .into_iter()
            .collect()
    }
}
