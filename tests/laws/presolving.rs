//! Whatever `minimize` recognises in a model's constraints, its answers are those of the model as it was written.

use ebmc_algorithms::minimize::parts::{Problem, SearchMethod};
use ebmc_algorithms::minimize::{Outcome, Stop};
use ebmc_core::random::{Key, Stream};
use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};

use super::minimizing::{Case, shortest_path};

/// Nine spins or bits and a class, with some groups among them and terms of every kind.
fn random_spec(rng: &mut Stream) -> String {
    let (kind, one_of_three) = *[("binary", 1), ("spin", -1)].choose(rng).unwrap();
    let mut lines = vec![format!("units x: {kind}[3, 3]\nunits c: categorical(3)\nconnect all = full(x)")];
    let rows = format!("sum(x[i, :]) == {one_of_three} for i in range(3)");
    let columns = format!("sum(x[:, i]) == {one_of_three} for i in range(3)");
    let groups = [
        vec![rows.clone(), columns.clone()],
        vec![rows.clone(), columns.replace("==", "<=")],
        vec![rows.replace("==", "<="), format!("x[0, 0] + x[1, 1] == {}", (one_of_three + 1) / 2)],
        vec![format!("x[0, 0] + x[1, 1] == {}", (one_of_three + 1) / 2)],
        vec![rows],
    ];
    let mut constraints = groups.choose(rng).unwrap().clone();
    let mut filled = |templates: &[&str], count: usize| -> Vec<String> {
        let fill = |_| {
            let mut text = templates.choose(rng).unwrap().to_string();
            while text.contains(['X', 'W']) {
                text = text.replacen('X', &format!("x[{}, {}]", rng.random_range(0..3), rng.random_range(0..3)), 1);
                text = text.replacen('W', ["1", "2", "-3", "5", "0.25"].choose(rng).unwrap(), 1);
            }
            text
        };
        (0..count).map(fill).collect()
    };
    let rules = ["X == 1", "X < 1", "c == 2", "c * c == 1", "c != 0", "X + X <= 1", "X + c >= 2", "X != c", "c >= 0"];
    let others =
        ["W * X", "W * X * X * X", "W * c * X", "abs(W * X + X + X + c)", "max(X, c) * sin(X + W * X + X + X + X + X)"];
    let mut terms = filled(&["W * X * X", "W * (X < 1) * (X == 1)"], 6);
    let [rules, others, special] =
        [(&rules[..], 2), (&others, 2), (&["4e15 * X", "1e15", "coupling(all, weights = W)"], 1)]
            .map(|(templates, count)| filled(templates, count));
    constraints.extend(rules.into_iter().filter(|_| rng.random()));
    terms.extend(others.into_iter().chain(special).filter(|_| rng.random()));
    lines.extend(constraints.iter().enumerate().map(|(index, rule)| format!("constraint rule{index} = {rule}")));
    lines.join("\n") + &format!("\nenergy = {}\nmeasure corner = x[2, 2] + 10 * c", terms.join(" + "))
}

fn states_of(outcome: &Outcome) -> Vec<Vec<f64>> {
    outcome.kept.iter().map(|kept| kept.values.clone()).collect()
}

#[test]
fn the_states_kept_are_the_lowest_of_the_written_model() {
    let mut rng = Key::from_seed(0).stream(0);
    let mut infeasible = 0;
    for seed in 0..120 {
        let spec = random_spec(&mut rng);
        let [clamp, start]: [Vec<Option<u16>>; 2] = [0.1, 0.8]
            .map(|share| (0..10).map(|_| rng.random_bool(share).then(|| rng.random_bool(0.4).into())).collect());
        let row = |states: &[Option<u16>]| {
            let cell = |(unit, state): (usize, &Option<u16>)| match state {
                Some(0) if unit < 9 && spec.contains("spin") => "-1".into(),
                Some(state) => state.to_string(),
                None => "?".into(),
            };
            states.iter().enumerate().map(cell).collect::<Vec<String>>().join(", ")
        };
        let keep = rng.random_range(1..5);
        let arguments = format!("keep = {keep}, clamp = [{}], start = [{}]", row(&clamp), row(&start));
        let case = Case::new(&spec, &arguments, seed);
        let mut feasible = Vec::new();
        for number in 0..3 << 9 {
            let state: Vec<u16> = (0..9).map(|bit| number >> bit & 1).chain([number >> 9]).collect();
            let slots = case.model.graph().by_slot(case.values(&state));
            let is_clamped = state.iter().zip(&clamp).all(|(&own, given)| given.is_none_or(|given| given == own));
            if is_clamped && case.model.broken_constraints(&slots).is_empty() {
                feasible.push((case.energy(&state), case.values(&state)));
            }
        }
        feasible.sort_by(|a, b| a.0.total_cmp(&b.0));
        let outcome = case.run(1);
        let states = states_of(&outcome);
        let context = format!("{spec}\n{arguments}");
        assert!(outcome.is_proved, "{context}");
        assert_eq!(states.len(), feasible.len().min(keep), "{context}");
        for (place, (kept, state)) in outcome.kept.iter().zip(&states).enumerate() {
            assert!(feasible.contains(&(kept.energy, state.clone())) && !states[..place].contains(state), "{context}");
            assert!((kept.energy - feasible[place].0).abs() <= 1e-12, "{context}");
            assert_eq!(kept.measures, [state[8] + 10.0 * state[9]], "{context}");
        }
        if let Some((nearest, broken)) = &outcome.nearest {
            let is_clamped = nearest.iter().zip(&clamp).all(|(&own, given)| given.is_none_or(|it| it == own as u16));
            assert!(is_clamped && !broken.is_empty(), "{context}");
            infeasible += 1;
        }
    }
    assert!((3..60).contains(&infeasible), "{infeasible}");
}

/// The types of the stand-in's layers, and its numbers of look-ups and tables. It must have no constraint left.
fn recognised(spec: &str) -> (Vec<String>, [usize; 2]) {
    let case = Case::new(spec, "", 0);
    let model = Problem::presolve(&case.model, &case.minimization, 0).unwrap().model;
    let terms = model.terms().unwrap();
    assert!(!terms.has_constraints(), "{spec}");
    let tables: std::collections::BTreeSet<_> =
        terms.lookups.iter().map(|it| std::sync::Arc::as_ptr(&it.data)).collect();
    (model.graph().layers.iter().map(|layer| layer.type_name()).collect(), [terms.lookups.len(), tables.len()])
}

fn matrix(size: usize) -> String {
    format!(
        "units x: binary[{size}, {size}]\nconstraint rows = sum(x[i, :]) == 1 for i in range({size})
         constraint columns = sum(x[:, i]) == 1 for i in range({size})\n"
    )
}

#[test]
fn groups_and_matrices_become_units() {
    let groups = "units x: binary[2, 4]\nconstraint one = sum(x[0, :]) == 1\nconstraint few = sum(x[1, :]) <= 1
                  constraint off = x[0, 1] == 0\nenergy = x[0, 0] * x[1, 0]";
    assert_eq!(recognised(groups).0, ["categorical(3)[1]", "categorical(5)[1]", "binary[1]"]);
    let pairs = "for i in range(5) for j in range(i) for p in range(5) for q in range(5)";
    let assignment = matrix(5) + &format!("energy = sum(0.1 * (i + j) * abs(p - q) * x[i, p] * x[j, q] {pairs})");
    assert_eq!(recognised(&assignment), (vec!["permutation[5]".into()], [10, 1]));
}

#[test]
fn a_tour_is_searched_as_one_however_it_is_written() {
    const N: usize = 11;
    for (seed, is_symmetric) in [(0, true), (1, false)] {
        let mut rng = Key::from_seed(seed).stream(0);
        let mut drawn: Vec<f64> = (1..=N * N).map(|length| length as f64).collect();
        drawn.shuffle(&mut rng);
        let cell = |i: usize, j: usize| drawn[if is_symmetric { i.min(j) * N + i.max(j) } else { i * N + j }];
        let d: Vec<Vec<f64>> = (0..N).map(|i| (0..N).map(|j| cell(i, j)).collect()).collect();
        let long_only: Vec<Vec<f64>> =
            d.iter().map(|row| row.iter().map(|&it| if it > 20.0 { it } else { f64::INFINITY }).collect()).collect();
        let only = |wanted: usize| move |city: usize| if city == wanted { 0.0 } else { f64::INFINITY };
        let round_trip = |d: &[Vec<f64>]| shortest_path(d, only(0), |city| d[city][0]);
        let cities = format!("units t: permutation[{N}]\n");
        let leg = format!("d[t[i], t[(i + 1) % {N}]]");
        let trip = format!("energy = sum({leg} for i in range({N}))\n");
        let path = format!("energy = sum({leg} for i in range({N} - 1))");
        let as_bits = format!(
            "energy = sum(d[i, j] * x[i, t] * x[j, (t + 1) % {N}] for i in range({N}) for j in range({N}) for t in range({N}))"
        );
        let forms = [
            (format!("{cities}{trip}constraint depot = t[3] == 5"), round_trip(&d)),
            (format!("{}{as_bits}\nconstraint depot = x[2, 0] == 1", matrix(N)), round_trip(&d)),
            (format!("{cities}{trip}constraint open = {leg} > 20 for i in range({N})"), round_trip(&long_only)),
            (format!("{cities}{path}\nconstraint home = t[0] == 4"), shortest_path(&d, only(4), |_| 0.0)),
            (
                format!("{cities}{path}\nconstraint ends = t[0] == 4 and t[10] == 1"),
                shortest_path(&d, only(4), only(1)),
            ),
            (
                format!("{cities}{path} + d[2, t[0]] + 9 * t[10]"),
                shortest_path(&d, |it| d[2][it], |it| 9.0 * it as f64),
            ),
        ];
        for (form, shortest) in forms {
            let outcome = Case::new(&format!("data d = {d:?}\n{form}"), &format!("target = {shortest}"), seed).run(1);
            assert!(outcome.kept[0].energy == shortest && outcome.stop == Stop::Target, "{form}");
            assert_eq!(outcome.shares, [(SearchMethod::Tour, 1.0)], "{form}");
        }
    }
}

/// Loads and costs pull against each other, so that a plain penalty bars nearly every move.
#[test]
fn reduced_costs_lead_the_search_of_a_tight_linear_problem() {
    let spec = "data a = [[round(uniform(1, 100)) for j in range(80)] for i in range(5)]
                data c = [[111 - a[i, j] + round(uniform(-10, 10)) for j in range(80)] for i in range(5)]
                units agent: categorical(5)[80]\nenergy = sum(c[agent[j], j] for j in range(80))
                constraint fits = sum(a[i, j] * (agent[j] == i) for j in range(80)) <= 640 for i in range(5)";
    let case = Case::new(spec, "", 0);
    let found =
        case.run_each_search(6e7).into_iter().filter_map(|(method, state)| Some((method, case.energy(&state?))));
    assert_eq!(found.min_by(|a, b| a.1.total_cmp(&b.1)).unwrap().0, SearchMethod::Lagrangian);
}
