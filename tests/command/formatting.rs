//! `ebmc fmt`.

use crate::sandbox::{ROOT, Sandbox, run_in};

fn formatted(spec: &str) -> String {
    let sandbox = Sandbox::new(spec);
    sandbox.run("fmt spec.ebm").text();
    String::from_utf8(sandbox.bytes("spec.ebm")).unwrap()
}

#[test]
fn the_layout() {
    let long_sum = ["a_long_name[i] * another_long_name[i]"; 4].join("+");
    let spec = format!(
        "\n\n  # a note  \nparam  a=- 2 ^ -1#why\n\n\n\nunits h :hidden categorical (3) [ 2,a, ]\n\
         data cross=[0,1,0,\n1,?,1 , # middle\n0,-1,0]\ndata rows=[[1,2],\n[3,4]]\ndata many=[{}]\n\
         measure m=not(h [0,:]==1)and-a<=2 for(i,j)in rows if i%2\n\
         energy=-(coupling(w)+ # pairs\nbias(h))+sum({long_sum} for i,j in w)\n\
         learn pcd(k=1,\n# why\nrate=linear(1,0)\n# the end\n)on(rows)\nsimulate s=gibbs (clamp={{h:1}},)",
        ["0.125"; 30].join(",")
    );
    insta::assert_snapshot!(formatted(&spec));
}

#[test]
fn the_shipped_specs_and_those_that_ebmc_writes_are_formatted() {
    assert_eq!(run_in(ROOT, "fmt --check specs benches/specs").text(), "");
    let imported = run_in(ROOT, "import specs/data/petersen.txt").text();
    assert_eq!(formatted(&imported), imported);
}

#[test]
fn check_writes_nothing_and_a_broken_spec_stops_no_other() {
    let (untidy, broken) = ("units  x : spin", "units  x: spin[\nparam  a = 1");
    let sandbox = Sandbox::new(untidy).with("a/broken.ebm", broken).with(".hidden/b.ebm", untidy).with("c.txt", untidy);
    let checked = sandbox.run("fmt --check spec.ebm");
    assert_eq!((checked.status, &*checked.out), (Some(1), "spec.ebm: not formatted\n"));
    assert_eq!(sandbox.bytes("spec.ebm"), untidy.as_bytes());

    sandbox.run("fmt").assert_refused("this `[` is never closed");
    let contents = ["spec.ebm", "a/broken.ebm", ".hidden/b.ebm", "c.txt"].map(|name| sandbox.bytes(name));
    assert_eq!(contents, ["units x: spin\n", broken, untidy, untidy].map(str::as_bytes));
    sandbox.run("fmt missing.ebm").assert_refused("there is no such file");
}

#[test]
fn line_ends_links_and_bytes_that_are_no_text_are_kept() {
    assert_eq!(formatted("\u{feff}param a=[1,\r\n2] # é\r\n"), "param a = [\r\n  1,\r\n  2,\r\n]  # é\r\n");
    let latin = Sandbox::new(b"param a=1 # caf\xe9");
    latin.run("fmt spec.ebm").assert_refused("not UTF-8");
    assert_eq!(latin.bytes("spec.ebm"), b"param a=1 # caf\xe9");
    #[cfg(unix)]
    {
        let sandbox = Sandbox::new("param a=1");
        std::os::unix::fs::symlink("spec.ebm", sandbox.path("link.ebm")).unwrap();
        sandbox.run("fmt link.ebm").text();
        assert!(sandbox.path("link.ebm").is_symlink() && sandbox.bytes("spec.ebm") == b"param a = 1\n");
    }
}

#[test]
fn what_is_drawn_does_not_depend_on_the_layout() {
    let spec = "units x:spin[5]\nenergy=sum(normal(0,1)*x[i]*x[j] for i,j in random(x,2))";
    assert_eq!(Sandbox::new(spec).energies(""), Sandbox::new(format!("# a note\n{}", formatted(spec))).energies(""));
    let twice = "units x: spin[6]\nenergy = sum(x[i] * x[j] for i, j in random(x, 2)) - sum(x[i] * x[j] for i, j in random(x, 2))";
    assert!(Sandbox::new(twice).energies("").iter().any(|&energy| energy != 0.0));
}

#[test]
fn a_spec_is_not_formatted_past_the_limit_on_its_size() {
    let spec = format!("param a = {}{}{}", "[".repeat(60), "a,".repeat(33_000), "]".repeat(60));
    let sandbox = Sandbox::new(&spec);
    sandbox.run("fmt").assert_refused("over the limit");
    assert_eq!(sandbox.bytes("spec.ebm"), spec.as_bytes());
}
