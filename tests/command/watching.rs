//! `--watch`.
#![cfg(unix)]

use std::io::{BufRead, BufReader, PipeReader};
use std::process::{Child, Command};

use crate::sandbox::{Sandbox, command_in};

struct Watch(Child, BufReader<PipeReader>);

impl Watch {
    fn start(sandbox: &Sandbox, arguments: &str) -> Self {
        let (reader, writer) = std::io::pipe().unwrap();
        let mut command = command_in(sandbox.path(""), arguments);
        Self(command.stdout(writer.try_clone().unwrap()).stderr(writer).spawn().unwrap(), BufReader::new(reader))
    }

    /// What it prints, up to the line that holds `end`.
    fn until(&mut self, end: &str) -> String {
        let mut text = String::new();
        while !text.contains(end) {
            assert!(self.1.read_line(&mut text).unwrap() > 0, "it ended after:\n{text}");
        }
        text
    }

    fn next_run(&mut self) -> String {
        self.until("watching for changes")
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// As an editor does: the file is replaced whole.
fn save(sandbox: &Sandbox, name: &str, content: &str) {
    std::fs::write(sandbox.path("draft"), content).unwrap();
    std::fs::rename(sandbox.path("draft"), sandbox.path(name)).unwrap();
}

#[test]
fn it_runs_again_after_each_save_of_the_spec_or_its_data() {
    let spec = "data d = load(\"d.csv\")\nunits x: spin[size(d)]\nenergy = sum(x)\nsimulate gibbs(sweeps = 4)";
    let sandbox = Sandbox::new(spec);
    let mut watch = Watch::start(&sandbox, "simulate spec.ebm --watch");
    assert!(watch.next_run().contains("there is no such file"));
    save(&sandbox, "d.csv", "1,1,1");
    assert!(watch.next_run().contains("d.csv has changed; running again\n\nBoltzmann machine: 3 units"));
    save(&sandbox, "spec.ebm", "units x: spn");
    assert!(watch.next_run().contains("did you mean `spin`?"));

    save(&sandbox, "spec.ebm", &spec.replace("sweeps = 4", "sweeps = 1e12"));
    watch.until("3 units");
    save(&sandbox, "spec.ebm", &spec.replace("size(d)", "size(d) + 1"));
    let after_endless = watch.next_run();
    assert!(after_endless.contains("4 units") && !after_endless.contains("interrupted"), "{after_endless}");

    Command::new("sh").args(["-c", &format!("kill -TERM {}", watch.0.id())]).status().unwrap();
    assert_eq!(watch.0.wait().unwrap().code(), Some(130));
}

#[test]
fn a_replay_that_replaces_its_record_does_not_start_itself_again() {
    let spec = "units x: spin[3]\nsimulate gibbs(sweeps = 4)";
    let sandbox = Sandbox::new(spec);
    sandbox.run("simulate spec.ebm --out run").text();
    let mut watch = Watch::start(&sandbox, "simulate spec.ebm --params run/run.toml --seed 12 --watch --out run");
    assert!(!watch.until("\nwatching").contains("has changed"));
    save(&sandbox, "spec.ebm", &spec.replace("= 4", "= 12"));
    assert!(watch.until("has changed").contains("spec.ebm has changed"));
}

#[test]
fn it_discards_only_an_unfinished_run_of_its_own() {
    let spec = "units x: spin[2]\nconnect c = full(x)\nlearn first = cd(epochs = 1) on [1, 1]\n\
                learn cd(rate = 1e30, weight_decay = 1) on [1, 1]";
    let sandbox = Sandbox::new(spec);
    sandbox.run("train spec.ebm --out other").assert_refused("diverged");
    let [mut own, mut other] =
        ["own", "other"].map(|out| Watch::start(&sandbox, &format!("train spec.ebm --watch --out {out}")));
    assert!(own.next_run().contains("diverged") && other.next_run().contains("holds an unfinished run"));
    save(&sandbox, "spec.ebm", &spec.replace("1e30", "0.1, epochs = 1"));
    own.next_run();
    assert!(sandbox.path("own/summary.json").exists() && other.next_run().contains("holds an unfinished run"));
}

#[test]
fn data_in_the_out_folder_is_watched_during_a_run() {
    let spec = "units x: spin[size(load(\"d.csv\"))]\nenergy = sum(x)\nsimulate gibbs(sweeps = 1e12)";
    let sandbox = Sandbox::new(spec).with("d.csv", "1,1");
    let mut watch = Watch::start(&sandbox, "simulate spec.ebm --watch --out .");
    watch.until("2 units");
    save(&sandbox, "d.csv", "1,1,1");
    assert!(watch.until("3 units").contains("d.csv has changed"));
}
