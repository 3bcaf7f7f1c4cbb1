//! Evaluates a call in an expression.

use super::Checker;
use super::arguments::Arguments;
use super::builtins::Kind;
use super::value::Value;
use crate::diagnostic::Code;
use crate::graph::{Initializer, Schedule, Temperature};
use crate::limits::PATH_BYTES;
use crate::syntax::Call;
use crate::wording::number;

impl Checker<'_> {
    pub(super) fn call(&mut self, call: &Call) -> Option<Value> {
        let arguments = self.bind(call, Kind::is_value, "a built-in that gives a value")?;
        match arguments.builtin.kind {
            Kind::Connectivity => self.connectivity(&arguments).map(Value::Topology),
            Kind::Term => self.term(&arguments).map(Value::Energy),
            Kind::Distribution => self.distribution(&arguments).map(Value::Distribution),
            Kind::Data => self.data_call(arguments),
            Kind::Schedule => Some(Value::Schedule(schedule(&arguments))),
            _ => self.function(&arguments),
        }
    }

    fn distribution(&mut self, arguments: &Arguments) -> Option<Initializer> {
        match arguments.builtin.name {
            "normal" => Some(Initializer::Normal { mean: arguments.number("mean"), sd: arguments.number("sd") }),
            "choice" => Some(Initializer::Choice(arguments.numbers("values"))),
            _ => match (arguments.number("low"), arguments.number("high")) {
                (low, high) if low <= high => Some(Initializer::Uniform { low, high }),
                _ => self.fail(
                    Code::Range,
                    arguments.span,
                    "this range ends before it begins",
                    "give the lower end first",
                ),
            },
        }
    }

    fn function(&mut self, arguments: &Arguments) -> Option<Value> {
        let name = arguments.builtin.name;
        let function = match name {
            "path" => return self.joined_path(arguments),
            "count" => return Some(Value::Number(self.rows_and_width(&arguments.data("data"))?.0 as f64)),
            "size" => {
                let size = match &arguments.get("data")?.value {
                    Value::Graph(graph) => self.edge_list(graph)?.nodes,
                    _ => self.rows_and_width(&arguments.data("data"))?.1,
                };
                return Some(Value::Number(size as f64));
            }
            "sqrt" => f64::sqrt,
            "ln" => f64::ln,
            "exp" => f64::exp,
            _ => f64::round,
        };
        let x = arguments.number("x");
        self.real(function(x), arguments.span, || format!("{name}({})", number(x)))
    }

    /// The result is relative to where the folder was written.
    fn joined_path(&mut self, arguments: &Arguments) -> Option<Value> {
        let path = arguments.text("folder").path().join(&arguments.text("name").text);
        if path.as_os_str().len() > PATH_BYTES {
            return self.fail(
                Code::Limit,
                arguments.span,
                format!("this path is over {PATH_BYTES} bytes long"),
                "shorten it",
            );
        }
        Some(Value::text(path.to_string_lossy(), ""))
    }
}

fn schedule(arguments: &Arguments) -> Temperature {
    let (from, to) = (|| arguments.number("from"), || arguments.number("to"));
    Temperature::Given(match arguments.builtin.name {
        "linear" => Schedule::Linear { from: from(), to: to() },
        "geometric" => Schedule::Geometric { from: from(), to: to() },
        "logarithmic" => Schedule::Logarithmic { from: from() },
        "steps" => Schedule::Steps(arguments.numbers("values")),
        _ => return Temperature::Anneal,
    })
}
