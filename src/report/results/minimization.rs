//! The result of a `minimize` step.

use ebmc_algorithms::minimize::{Kept, Minimized, Outcome, Stop};
use ebmc_core::graph::{Graph, Minimization};
use ebmc_core::model::{Broken, Model};
use ebmc_core::wording::{counted, grouped, number, significant};

use super::measures::{self, by_measure};
use super::objective::{self, ObjectiveValue};
use super::{Report, layers, solution};
use crate::report::array::LazyArray;
use crate::report::body::{Align, Body, BodyItem};
use crate::report::figures::Figure;
use crate::report::figures::plot::{self, Mark, PlotSeries};
use crate::report::file::TextFile;
use crate::report::metric::without_error;
use crate::report::quantities::{Finding, Quantities};
use crate::report::record::{JsonRecord, record, unit_value};
use crate::report::text::{MAX_UNITS_PRINTED, state_text};

/// The text lists this many states, rows or broken constraints.
const MAX_PRINTED: usize = 10;
/// The JSON lists this many broken constraints.
const MAX_BROKEN: usize = 1000;
/// A longer list of units stands only on its own line.
const MAX_LIST_BYTES: usize = 100;

/// The order in which these keys were released.
const KEYS: &[&str] = &["energy", "energies", "rows", "best_cut", "best_objective", "feasible", "proved"];

/// One item of a measure, in the states that are kept.
struct KeptMeasure {
    best: f64,
    mean: f64,
}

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

    /// The row that the title, the JSON and the arrays describe: the first with no feasible state, or else the best.
    fn leading(&self) -> &Outcome {
        let infeasible = self.minimized.outcomes.iter().find(|outcome| outcome.kept.is_empty());
        infeasible.or(self.minimized.best()).expect("the first row always has an outcome")
    }

    fn is_proved(&self) -> bool {
        self.minimized.outcomes.iter().all(|outcome| outcome.is_proved)
    }

    fn measures(&self) -> Vec<KeptMeasure> {
        let count = self.minimized.kept().count() as f64;
        let item = |index: usize| KeptMeasure {
            best: self.best().map_or(f64::NAN, |best| best.measures[index]),
            mean: self.minimized.kept().map(|kept| kept.measures[index]).sum::<f64>() / count,
        };
        (0..self.graph().formulas.measured().count()).map(item).collect()
    }

    fn broken_text(&self, Broken { constraint, turn, amount }: &Broken) -> String {
        format!("{}, by {}", self.graph().formulas.constraints()[*constraint].describe(*turn), number(*amount))
    }

    fn broken_record(&self, Broken { constraint, turn, amount }: &Broken) -> JsonRecord {
        let constraint = &self.graph().formulas.constraints()[*constraint];
        let values: JsonRecord = constraint.loop_values(*turn).map(|(name, value)| (name, unit_value(value))).collect();
        record! {"name": constraint.name, "at": values, "by": amount}
    }

    /// The quantities of a row's best state. The tables have those of each row, and the other views those of the best.
    fn answer(&self, outcome: Option<&Outcome>) -> Quantities {
        let best = outcome.and_then(|outcome| outcome.kept.first());
        let energy = best.map_or(f64::NAN, |best| best.energy);
        let objective = ObjectiveValue::at_energy(self.model, energy);
        let rows = if self.minimization.problems() > 1 { " of any row" } else { "" };
        let ending = format!("{rows}{}", if self.is_proved() { ", proved" } else { " found" });
        let mut all = Quantities::default();

        let lowest = all.number("best energy", energy).digits(10).key("energy.best").scanned();
        if outcome.is_some_and(|outcome| outcome.is_proved) {
            lowest.in_full(significant(energy, 10) + ", proved the lowest");
        }
        if best.is_some() && objective.is_none() {
            lowest.headline_as(&format!("best energy{ending}"));
        }
        objective::declare_best(&mut all, objective, best.map(|_| ending.as_str()));

        let bound = outcome.and_then(|outcome| outcome.bound);
        let is_open = outcome.is_some_and(|outcome| !outcome.is_proved);
        let gap_text = bound.map(|bound| self.gap_text(energy, bound));
        all.number("bound", bound).text(gap_text.unwrap_or_default()).listed_if(is_open);

        let unknown = vec![f64::NAN; self.graph().formulas.measured().count()];
        let values = best.map_or(&unknown, |best| &best.measures);
        measures::declare(
            &mut all,
            self.graph(),
            values,
            |&value| without_error(value),
            |&value| significant(value, 10),
        );

        let last = outcome.and_then(|outcome| outcome.improvements.last());
        let found =
            all.number("found", last.map(|last| last.seconds)).key_or_null("found_after").scanned_as("found after");
        if let Some(last) = last {
            found.text(format!("after {} s, by {}", significant(last.seconds, 2), last.method.name()));
        }
        all.field("found_by", last.map(|last| last.method.name()));
        all
    }

    fn gap_text(&self, energy: f64, bound: f64) -> String {
        let gap = energy - bound;
        let share = 100.0 * gap / energy.abs();
        let share = if share < 1000.0 { format!(" or {}%", significant(share, 2)) } else { String::new() };
        let objective = ObjectiveValue::at_energy(self.model, bound);
        let objective = objective.map(|it| format!(", for a {} of {}", it.kind.name(), significant(it.value, 10)));
        let gap = significant(gap, 3);
        format!("{}{}; the gap is {gap}{share}", significant(bound, 10), objective.unwrap_or_default())
    }

    /// The lowest over the rows that may have a feasible state.
    fn bound(&self) -> Option<f64> {
        let possible = self.minimized.outcomes.iter().filter(|outcome| !(outcome.is_proved && outcome.kept.is_empty()));
        let bounds: Option<Vec<f64>> = possible.map(|outcome| outcome.bound).collect();
        let has_every_row = self.minimized.outcomes.len() == self.minimization.problems();
        bounds.filter(|_| has_every_row)?.into_iter().reduce(f64::min)
    }

    fn outcome_table(&self, outcome @ Outcome { kept, nearest, is_proved, stop, .. }: &Outcome) -> Body {
        let mut all = Quantities::default();
        if let Some(best) = kept.first() {
            all = self.answer(Some(outcome));
            all.line("best state", self.state_text(&best.values, self.array_of_best()));
            for [title, list] in solution::by_layer(self.graph(), &best.values) {
                all.line(&title, list);
            }
        }
        if kept.len() > 1 {
            let energies = Vec::from_iter(kept.iter().take(MAX_PRINTED).map(|kept| significant(kept.energy, 10)));
            let more = if kept.len() > MAX_PRINTED { ", ..." } else { "" };
            all.line(&format!("{} kept", counted(kept.len(), "state")), energies.join(", ") + more);
        }
        if let Some((values, broken)) = nearest {
            let reason = if *is_proved { "no state is feasible" } else { "it found no feasible state" };
            all.line("best energy", format!("none: {reason}"));
            all.line("nearest state", self.state_text(values, "nearest"));
            for (index, broken) in broken.iter().take(MAX_PRINTED).enumerate() {
                all.line(if index == 0 { "  which breaks" } else { "" }, self.broken_text(broken));
            }
            if broken.len() > MAX_PRINTED {
                all.line("", format!("... and {} more", grouped(broken.len() - MAX_PRINTED)));
            }
        }
        all.line("stopped", stop_text(*stop));
        all.to_table()
    }

    /// Empty for a single state, or if there is only the energy to show.
    fn kept_table(&self, kept: &[Kept]) -> Body {
        let cells = |kept: &Kept| {
            let mut cells = vec![Finding::new("energy", significant(kept.energy, 10))];
            cells.extend(self.findings_of(kept, "state"));
            cells
        };
        let rows: Vec<Vec<Finding>> = kept.iter().take(MAX_PRINTED).map(cells).collect();
        if rows.len() < 2 || rows.iter().any(|row| row.len() == 1 || row.len() != rows[0].len()) {
            return Body::default();
        }
        let titles = rows[0].iter().map(|cell| cell.label.clone()).collect();
        let values = rows.into_iter().map(|row| row.into_iter().map(|cell| cell.text).collect());
        Body::blank_line() + Body::table(&[Align::Left], titles, values)
    }

    /// A state's measures, and the shortest way to show it, if there is a short one.
    fn findings_of(&self, kept: &Kept, label: &str) -> Vec<Finding> {
        let mut findings = measures::findings(self.graph(), &kept.measures, |&value| significant(value, 10));
        let lists = solution::by_layer(self.graph(), &kept.values);
        if lists.is_empty() && kept.values.len() <= MAX_UNITS_PRINTED {
            findings.push(Finding::new(label, self.state_text(&kept.values, self.array_of_best())));
        }
        let short = lists.into_iter().filter(|[_, list]| list.len() <= MAX_LIST_BYTES);
        findings.extend(short.map(|[title, list]| Finding::new(title, list)));
        findings
    }

    fn array_of_best(&self) -> &'static str {
        if self.minimized.outcomes.len() > 1 { "states" } else { "best" }
    }

    /// `array` has the state, if it is too long to print.
    fn state_text(&self, values: &[f64], array: &str) -> String {
        if values.len() > MAX_UNITS_PRINTED {
            let tables = if array == "best" { " and the CSV files of layers/" } else { "" };
            return format!("in {array}.npy{tables}, with --out");
        }
        state_text(self.graph(), values.iter().copied())
    }

    fn warnings_of(&self, Outcome { kept, nearest, stop, is_proved, .. }: &Outcome) -> Vec<String> {
        let Minimization { keep, target, .. } = *self.minimization;
        let remedy = if *stop == Stop::Sweeps { "raise `sweeps`" } else { "give it more `seconds`" };
        let mut warnings = Vec::new();
        if let Some((_, broken)) = nearest {
            let mut breaks = broken.first().map(|first| self.broken_text(first)).unwrap_or_default();
            if broken.len() > 1 {
                breaks = format!("{}, such as {breaks}", counted(broken.len(), "constraint"));
            }
            warnings.push(if *is_proved {
                format!("no state meets all the constraints; the nearest found breaks {breaks}")
            } else {
                format!("it found no feasible state; the nearest breaks {breaks}. Loosen a constraint, or {remedy}")
            });
        }
        if let (Some(target), Some(best)) = (target, kept.first())
            && !self.model.ties().reaches(best.energy, target)
        {
            let [best, target] = [best.energy, target].map(|energy| significant(energy, 10));
            let remedy = if *is_proved { "no state is lower" } else { remedy };
            warnings.push(format!("the best energy is {best}, short of the target of {target}; {remedy}"));
        }
        if (1..keep).contains(&kept.len()) {
            let verb = if *stop == Stop::Proved { "the model has" } else { "it found" };
            let states = counted(kept.len(), "feasible state");
            warnings.push(format!("{verb} only {states}, and `keep` asks for {}", grouped(keep)));
        }
        if *stop == Stop::Limit {
            warnings.push(format!("it was still finding better states; {remedy}"));
        }
        warnings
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

    fn quantities(&self) -> Quantities {
        let graph = self.graph();
        let leading = self.leading();
        let mut all = self.answer(self.minimized.best());
        all.order_keys(KEYS);
        all.field("energies", Vec::from_iter(self.minimized.kept().map(|kept| kept.energy)));
        if self.minimization.problems() > 1 {
            let outcomes = self.minimized.outcomes.iter().enumerate();
            all.field("rows", Vec::from_iter(outcomes.flat_map(|(row, outcome)| vec![row; outcome.kept.len()])));
        }
        all.field("feasible", !leading.kept.is_empty());
        all.field("proved", self.is_proved());
        all.field("bound", self.bound());
        all.field("stopped", if self.minimized.is_interrupted() { Stop::Interrupted } else { leading.stop });
        all.field(
            "methods",
            JsonRecord::from_iter(leading.shares.iter().map(|(method, share)| (method.name(), share))),
        );
        if let Some((_, broken)) = &leading.nearest {
            all.field(
                "broken",
                Vec::from_iter(broken.iter().take(MAX_BROKEN).map(|broken| self.broken_record(broken))),
            );
            all.field("broken_count", broken.len());
        }
        let items = self.measures();
        measures::declare_fields(&mut all, graph, &items, |results| {
            record! {
                "mean": results.each(|item| item.mean),
                "stderr": results.each(|_| f64::NAN),
                "best": results.each(|item| item.best),
            }
        });
        measures::declare_columns(&mut all, graph, &items, "best", |item| item.best);
        match self.best() {
            Some(best) => all.findings(self.findings_of(best, "best state")),
            None => all.findings([Finding::new("feasible states found", "none")]),
        }
        all
    }

    fn body(&self) -> Body {
        let outcomes = &self.minimized.outcomes;
        if self.minimization.problems() == 1 {
            return self.outcome_table(&outcomes[0]) + self.kept_table(&outcomes[0].kept);
        }
        let mut body = Body::default();
        for (outcome, number) in outcomes.iter().zip(1..=MAX_PRINTED) {
            body += BodyItem::Part(format!("row {number}"), self.outcome_table(outcome)).into();
        }
        if outcomes.len() > MAX_PRINTED {
            body += Body::note(format!("... and {}", counted(outcomes.len() - MAX_PRINTED, "more row")));
        }
        body
    }

    fn warnings(&self) -> Vec<String> {
        let of_row = |(row, outcome): (usize, &Outcome)| {
            let place = if self.minimization.problems() > 1 { format!("for row {}, ", row + 1) } else { String::new() };
            self.warnings_of(outcome).into_iter().map(move |warning| format!("{place}{warning}"))
        };
        self.minimized.outcomes.iter().enumerate().flat_map(of_row).take(MAX_PRINTED).collect()
    }

    fn arrays(&self) -> Vec<LazyArray<'_>> {
        let graph = self.graph();
        let kept = self.minimized.kept();
        let count = kept.clone().count();
        let Outcome { improvements, nearest, .. } = self.leading();
        let states = kept.clone().flat_map(|kept| kept.values.iter().copied());
        let progress = improvements.iter().flat_map(|step| [step.seconds, step.energy]);
        // It is written even if it is empty, so that an earlier run's cannot be taken for this one's.
        let best = self.best().map_or(&[][..], |best| &best.values);
        let mut arrays = vec![
            LazyArray::of_states("states", &[count, graph.units()], graph, states),
            LazyArray::of_f64("energies", &[count], kept.clone().map(|kept| kept.energy)),
            LazyArray::of_f64("progress", &[improvements.len(), 2], progress),
            LazyArray::of_states("best", &[best.len()], graph, best.iter().copied()),
        ];
        if let Some((values, _)) = nearest {
            arrays.push(LazyArray::of_states("nearest", &[graph.units()], graph, values.iter().copied()));
        }
        for results in by_measure(graph, &self.measures()) {
            let places = results.first..results.first + results.items.len();
            let values = kept.clone().flat_map(move |kept| kept.measures[places.clone()].iter().copied());
            arrays.push(results.array([count, 1], values));
        }
        arrays
    }

    fn files(&self) -> Vec<TextFile<'_>> {
        let states = self.minimized.kept().map(|kept| kept.values.iter().copied());
        let mut files = self.best().map_or_else(Vec::new, |best| layers::files(self.graph(), &best.values));
        files.extend(TextFile::of_sequences(self.graph(), states));
        files
    }

    fn figures(&self) -> Vec<Figure> {
        let Some(Outcome { kept, improvements, seconds, .. }) = self.minimized.best() else { return Vec::new() };
        let mut figures = layers::figures(self.graph(), &kept[0].values);
        // The first few states are so far above the rest that they would flatten the curve.
        let shown =
            &improvements[improvements.partition_point(|step| step.seconds < seconds / 200.0).saturating_sub(1)..];
        let title = ObjectiveValue::at_energy(self.model, 0.0).map_or("energy", |objective| objective.kind.name());
        let value = |energy| ObjectiveValue::at_energy(self.model, energy).map_or(energy, |objective| objective.value);
        let ends = shown.iter().skip(1).map(|step| step.seconds).chain([*seconds]);
        let corners =
            shown.iter().zip(ends).flat_map(|(step, end)| [step.seconds, end].map(|time| (time, value(step.energy))));
        let svg = plot::draw(["seconds", &format!("best {title}")], &[PlotSeries::new("", Mark::Line, corners)], None);
        figures.extend(svg.map(|svg| Figure::new("progress.svg", "The best that had been found, against time.", svg)));
        figures
    }
}
