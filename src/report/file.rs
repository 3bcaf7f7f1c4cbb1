//! A text file of a step, for other programs to read.

use std::io::{self, Write};

use ebmc_core::graph::{Graph, Layer, Role, UnitKind};
use ebmc_language::formats::alignment;

type Writer<'r> = Box<dyn FnOnce(&mut dyn Write) -> io::Result<()> + 'r>;

pub struct TextFile<'r> {
    pub name: String,
    pub write: Writer<'r>,
}

impl<'r> TextFile<'r> {
    /// The visible units of some states as sequences, if the model has an alphabet. A state has a value for each unit.
    pub fn of_sequences<S>(graph: &'r Graph, states: impl Iterator<Item = S> + 'r) -> Option<Self>
    where
        S: Iterator<Item = f64>,
    {
        let alphabet = graph.alphabet.as_deref()?;
        let classes = move |state: S| {
            let layers = graph.layers.iter().flat_map(|layer| layer.units().map(move |_| layer));
            let visible = layers
                .zip(state)
                .filter(|(layer, _)| layer.role == Role::Visible && layer.kind.has_letters(alphabet.chars().count()));
            let class = |(layer, value): (&Layer, f64)| {
                if layer.kind == UnitKind::Spin { usize::from(value > 0.0) } else { value as usize }
            };
            visible.map(class).collect()
        };
        Some(Self {
            name: "states.fasta".into(),
            write: Box::new(move |out| alignment::write(out, alphabet, states.map(classes))),
        })
    }
}
