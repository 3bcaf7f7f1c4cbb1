//! Prints the seconds that ferrotherm's multi-spin sampler takes for 1,000 sweeps of a Gset graph at one temperature.
//!
//! Its arguments are the file, the number of chains and the temperature.

use std::error::Error;
use std::time::Instant;

use ferrotherm::graph::GraphBuilder;
use ferrotherm::multispin::Multispin;

fn main() -> Result<(), Box<dyn Error>> {
    let [_, file, chains, temperature] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("give a file, a number of chains and a temperature".into());
    };
    let numbers: Vec<i64> =
        std::fs::read_to_string(file)?.split_whitespace().map(str::parse).collect::<Result<_, _>>()?;
    let mut builder = GraphBuilder::new(numbers[0] as usize);
    for &[i, j, weight] in numbers[2..].as_chunks().0 {
        builder.couple(i as usize - 1, j as usize - 1, -weight as f64);
    }
    let (graph, began) = (builder.build(), Instant::now());
    for seed in 0..chains.parse::<u64>()?.div_ceil(64) {
        let mut sampler = Multispin::new(&graph, temperature.parse::<f64>()?.recip(), seed)
            .map_err(|_| "the weights differ in size")?;
        for _ in 0..1000 {
            std::hint::black_box(sampler.sweep(None));
        }
    }
    println!("{}", began.elapsed().as_secs_f64());
    Ok(())
}
