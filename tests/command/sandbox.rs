//! Runs the command in a folder of its own.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// All of some slow cases if the run is thorough, as that of `.ci/run` is, and otherwise the one whose turn it is.
pub fn in_turn<T>(cases: &[T], turn: usize) -> &[T] {
    if std::env::var_os("EBMC_TEST_THOROUGH").is_some() {
        cases
    } else {
        std::slice::from_ref(&cases[turn % cases.len()])
    }
}

pub struct Output {
    pub status: Option<i32>,
    pub out: String,
    pub err: String,
}

/// `arguments` are separated by spaces.
pub fn command_in(folder: impl AsRef<Path>, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ebmc"));
    command.current_dir(folder).args(arguments.split_whitespace());
    command
}

pub fn run_in(folder: impl AsRef<Path>, arguments: &str) -> Output {
    Output::of(command_in(folder, arguments))
}

impl Output {
    fn of(mut command: Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { status: output.status.code(), out: text(output.stdout), err: text(output.stderr) }
    }

    #[track_caller]
    pub fn text(self) -> String {
        assert_eq!(self.status, Some(0), "{}", self.err);
        self.out
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.text()).unwrap()
    }

    #[track_caller]
    pub fn assert_refused(self, cause: &str) {
        assert!(
            self.status == Some(1) && self.err.contains(cause),
            "no `{cause}` ({:?}) in:\n{}",
            self.status,
            self.err
        );
    }
}

pub struct Sandbox(tempfile::TempDir);

impl Sandbox {
    /// With the spec as `spec.ebm`.
    pub fn new(spec: impl AsRef<[u8]>) -> Self {
        Self(tempfile::tempdir().unwrap()).with("spec.ebm", spec)
    }

    pub fn with(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn bytes(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    pub fn array<T: npyz::Deserialize>(&self, name: &str) -> (Vec<u64>, Vec<T>) {
        let bytes = self.bytes(name);
        let file = npyz::NpyFile::new(&bytes[..]).unwrap();
        (file.shape().to_vec(), file.into_vec().unwrap())
    }

    pub fn run(&self, arguments: &str) -> Output {
        run_in(self.path(""), arguments)
    }

    /// The command, started by a shell that has first run `setup`.
    #[cfg(unix)]
    pub fn shell(&self, setup: &str, arguments: &str) -> Command {
        let mut shell = Command::new("sh");
        shell.current_dir(self.path("")).args([
            "-c",
            &format!("{setup}; exec \"$0\" {arguments}"),
            env!("CARGO_BIN_EXE_ebmc"),
        ]);
        shell
    }

    #[cfg(unix)]
    pub fn run_after(&self, setup: &str, arguments: &str) -> Output {
        Output::of(self.shell(setup, arguments))
    }

    /// The shape and values of each tensor in `out/weights.safetensors`.
    pub fn weights(&self) -> BTreeMap<String, (Vec<usize>, Vec<f32>)> {
        let bytes = self.bytes("out/weights.safetensors");
        let file = safetensors::SafeTensors::deserialize(&bytes).unwrap();
        let values = |data: &[u8]| data.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect();
        file.iter().map(|(name, view)| (name.into(), (view.shape().into(), values(view.data())))).collect()
    }

    /// The summaries of all the steps.
    #[track_caller]
    pub fn steps(&self, command: &str, flags: &str) -> Value {
        self.run(&format!("{command} spec.ebm --json {flags}")).json()["steps"].take()
    }

    /// The summary of the last step.
    #[track_caller]
    pub fn simulate(&self, flags: &str) -> Value {
        self.steps("simulate", flags).as_array().unwrap().last().unwrap().clone()
    }

    /// The energy of every state, in the order of a truth table.
    #[track_caller]
    pub fn energies(&self, flags: &str) -> Vec<f64> {
        let exact = self.run(&format!("exact spec.ebm --json {flags}")).json();
        exact["states"].as_array().unwrap().iter().map(|state| number(&state["energy"])).collect()
    }
}

#[track_caller]
pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

/// Whether one of a step's warnings has these words.
pub fn warns(step: &Value, words: &str) -> bool {
    step["warnings"].as_array().unwrap().iter().any(|warning| warning.as_str().unwrap().contains(words))
}
