//! Checks `learn fit`, and chooses between Newton's method and a gradient rule.

use ebmc_core::graph::{Examples, Fit, GradientRule, Training};
use ebmc_core::random::golden_fraction;

use super::gradient::{self, check_learnable, learning_rows};
use super::table::*;
use crate::check::loader::LazyData;
use crate::check::rows::{StepEnv, as_rows};

/// By default one row in this many is held out, if that makes at least two.
const HELD_OUT: usize = 10;
/// The rows and the chains of an update.
const BATCH: usize = 128;
const VISIBLE_BATCH: usize = 1024;
/// Those of an update with formulas. Otherwise they are adapted.
const SWEEPS: usize = 3;

declare! {
    VALIDATE: Maybe<Located> = ("validate", takes::located(Type::RowsOrNone), Optional("`none` for at most 2,000 weights and no hidden units, and otherwise a tenth of the rows"), "rows whose likelihood chooses the penalty and the stop, or `none` to maximise that of the training rows");
    SECONDS: Maybe<f64> = ("seconds", takes::POSITIVE, Optional("until more work has ceased to help"), "the time to use");
}

pub const FIT_PARAMETERS: &[Parameter] = parameters![VALIDATE, SECONDS];

/// `pcd` holds the arguments of that rule when it is written without any.
pub fn fit(arguments: &Arguments, data: &Located, pcd: &Arguments, env: &mut StepEnv) -> Option<Fit> {
    let is_small = env.graph.parameter_count() <= Fit::MAX_PARAMETERS && env.graph.hidden_layers().is_empty();
    env.record_training_rows(data);
    let mut training = learning_rows(data, env);
    let validation = match arguments.optional(VALIDATE) {
        Some(Located { value: Value::Choice(_), .. }) => None,
        Some(rows) => Some(learning_rows(&as_rows(&rows, env)?, env)?),
        None if is_small || training.as_ref()?.count < 2 * HELD_OUT => None,
        None => {
            let [kept, held_out] = split(data, env)?;
            training = Some(kept);
            Some(held_out)
        }
    };
    check_learnable(arguments.span, env)?;
    let data = training?;
    let graph = &*env.graph;
    let is_discrete = graph.modelled_layers().into_iter().all(|layer| graph.layers[layer].kind.finite().is_some());
    let is_by_newton = is_small && is_discrete && validation.is_none() && !data.has_means;
    let of_pcd = gradient::training(GradientRule::Pcd, pcd, env.graph, (data, validation), env)?.undamped();
    let seconds = arguments.optional(SECONDS);
    if is_by_newton {
        return Some(Fit { training: of_pcd, is_by_newton, seconds });
    }
    // Without hidden units a sweep is cheap beside the rest of an update, so it is given more of them.
    let size =
        if graph.hidden_layers().is_empty() && !graph.has_formulas_beyond_biases() { VISIBLE_BATCH } else { BATCH };
    let chains = if graph.is_conditional() { of_pcd.chains } else { size };
    let training = Training { batch: size.min(of_pcd.data.count), chains, k: SWEEPS, ..of_pcd };
    Some(Fit { training, is_by_newton, seconds })
}

/// One row of each ten, in case the rows are sorted. Its place among them varies, in case their classes come in a cycle.
fn is_held_out(row: usize) -> bool {
    row % HELD_OUT == (golden_fraction(row / HELD_OUT + 1) * HELD_OUT as f64) as usize
}

/// The rows that are learned from, and those that are held out.
fn split(data: &Located, env: &mut StepEnv) -> Option<[Examples; 2]> {
    let rows = env.rows(data)?;
    let mut part = |wanted: bool| {
        let chosen = (0..rows.rows()).filter(move |&row| is_held_out(row) == wanted);
        let value = Value::Data(LazyData::literal(rows.select_rows(chosen), Some(data.span)));
        // Whatever is to be said of these rows has been said of them all.
        let diagnostics = env.diagnostics;
        diagnostics.suppress(|| learning_rows(&Located { value, span: data.span }, env))
    };
    Some([part(false)?, part(true)?])
}

#[cfg(test)]
mod tests {
    use super::is_held_out;

    #[test]
    fn about_a_tenth_of_each_class_of_a_cycle_is_held_out() {
        for period in 1..=30 {
            for class in 0..period {
                let held_out = (0..1000).filter(|turn| is_held_out(turn * period + class)).count();
                assert!((50..=150).contains(&held_out), "{held_out} of class {class} of {period}");
            }
        }
    }
}
