//! The command under signals, limits and unusual paths.
#![cfg(target_os = "linux")]

use std::ffi::OsStr;
use std::io::{BufRead, BufReader};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use crate::sandbox::{Sandbox, command_in};

const LATTICE: &str = "param L = 8\nparam n = 10\nunits x: spin[L, L]\nconnect c = lattice(x)\nenergy = -coupling(c, weights = 1)\n\
                       simulate gibbs(sweeps = n, chains = 1)";

#[test]
fn a_signal_that_was_ignored_at_the_start_stays_ignored() {
    let sandbox = Sandbox::new(format!("{LATTICE}\nsimulate long = gibbs(sweeps = 1e12, seconds = 0.5)"));
    for (setup, signal, status) in [("trap '' HUP", "HUP", 0), ("trap '' INT", "INT", 0), ("trap '' HUP", "TERM", 130)]
    {
        let mut child =
            sandbox.shell(setup, "simulate spec.ebm").stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        // The handlers are set before the first line is printed.
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
        Command::new("sh").args(["-c", &format!("kill -{signal} {}", child.id())]).status().unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(status), "{signal} after {setup}");
    }
}

#[test]
fn a_run_beyond_ulimit_is_refused_and_one_within_it_runs() {
    let sandbox = Sandbox::new(LATTICE);
    for limit in ["ulimit -v 600000", "ulimit -d 600000"] {
        sandbox.run_after(limit, "simulate spec.ebm --threads 2 --set L=4000").assert_refused("of memory");
        sandbox.run_after(limit, "simulate spec.ebm --threads 2").text();
    }
}

/// The run needs about 50 MB. The address space of 64 threads, which is no data, is over 4 GB.
#[test]
fn the_limit_on_data_is_not_compared_with_the_address_space() {
    let sandbox = Sandbox::new(LATTICE);
    sandbox.run_after("ulimit -d 300000", "check spec.ebm --threads 64 --set L=500").text();
    sandbox.run_after("ulimit -v 300000", "check spec.ebm --threads 64 --set L=500").assert_refused("of memory");
}

#[test]
fn a_path_need_not_be_utf8() {
    let learning = "units x: spin[2]\nconnect c = full(x)\nlearn hebbian on load(\"rows\")\nsimulate hopfield";
    let sandbox = Sandbox::new("");
    let folder = sandbox.path("").join(OsStr::from_bytes(b"caf\xe9"));
    let odd = |name: &str| folder.join(name);
    std::fs::create_dir(&folder).unwrap();
    std::fs::write(odd("spec.ebm"), learning).unwrap();
    std::fs::write(odd("rows"), "1,1").unwrap();
    let run = |flag: &str, file: &str, out: &str| {
        let output = command_in(&folder, "simulate")
            .arg(odd("spec.ebm"))
            .arg(flag)
            .arg(file)
            .arg("--out")
            .arg(odd(out))
            .output()
            .unwrap();
        assert!(output.status.success(), "{flag}: {}", String::from_utf8_lossy(&output.stderr));
    };
    run("--seed", "1", "first");
    run("--weights", "first/weights.safetensors", "second");
    run("--params", "second/run.toml", "third");
}

#[test]
fn an_output_keeps_the_mode_of_the_file_that_it_replaces_and_replaces_no_link() {
    let sandbox = Sandbox::new(LATTICE).with("elsewhere", "mine").with("out/gibbs/best.npy", "");
    let mode = |name: &str| sandbox.path(name).metadata().unwrap().permissions().mode() & 0o777;
    let restrict = |name: &str| std::fs::set_permissions(sandbox.path(name), std::fs::Permissions::from_mode(0o600));
    restrict("out/gibbs/best.npy").unwrap();
    // The first run writes in place, and the second is staged.
    sandbox.run("simulate spec.ebm --out out").text();
    restrict("out/summary.json").unwrap();
    sandbox.run("simulate spec.ebm --out out").text();
    assert_eq!([mode("out/gibbs/best.npy"), mode("out/summary.json")], [0o600; 2]);

    std::fs::remove_file(sandbox.path("out/gibbs/states.npy")).unwrap();
    std::os::unix::fs::symlink(sandbox.path("elsewhere"), sandbox.path("out/gibbs/states.npy")).unwrap();
    sandbox.run("simulate spec.ebm --out out").assert_refused("states.npy, which ebmc did not write");
    assert_eq!(sandbox.bytes("out/gibbs/states.npy"), b"mine");
}
