//! Reading and writing sequences.

use crate::sandbox::{ROOT, Sandbox, number, run_in};

const SPEC: &str =
    "data rows = sequences(\"rows.fasta\", rna)\nunits x: categorical(5)[size(rows)]\nconnect w = full(x)
                    learn exact(epochs = 1) on rows\nsimulate s = gibbs(clamp = rows, chains = 1, sweeps = 1)";
const CLEAN: &str = ">1\nAC-U\n>2\nGGCA\n";

#[test]
fn every_way_to_save_an_alignment_gives_the_same_rows() {
    for file in [
        CLEAN,
        "\u{feff}; a comment\r\n>first, with a name\r\nAC\r\n-U\r\n\r\n>\r\nGG CA*",
        ">lower case\nac-u\n>2\nggca\n",
        ">A2M\nAC..-U\n>2\nGGuuCA\n",
        "#A3M\n>ss_pred\nHHHH\n>1\nAC-U\n>2\naGGuuCA\n\0",
        ">dots for gaps\nAC.U\n>2\nGGCA\n",
        ">masked\nac-U\n>2\nGGca\n",
        ">joined\nAC-U\n\0>2\nGGuCA\n\0",
        ">joined\nAC-U\n\u{feff}>2\nGGCA\n",
        "AC-U\nGGCA\n",
    ] {
        let sandbox = Sandbox::new(SPEC).with("rows.fasta", file);
        sandbox.steps("simulate", "--out out");
        assert_eq!(sandbox.array::<i8>("out/s/states.npy"), (vec![2, 4], vec![1, 2, 0, 4, 3, 3, 2, 1]), "{file}");
        assert_eq!(sandbox.bytes("out/s/states.fasta"), CLEAN.as_bytes(), "{file}");
    }
}

/// The number of rows and of sites, and the warnings.
fn shape(name: &str, alphabet: &str, content: &str) -> ([f64; 2], String) {
    let spec = format!(
        "data d = sequences(\"{name}\", {alphabet})\nunits x: binary\nenergy = count(d) * (1 - x) - size(d) * x"
    );
    let sandbox = Sandbox::new(spec).with(name, content);
    let energies = sandbox.energies("");
    ([energies[0], -energies[1]], sandbox.run("check spec.ebm").err)
}

#[test]
fn gaps_and_masked_letters_are_no_insertions() {
    let masked = ">a\nacGUA\n>b\nACGua\n>c\nAcgUA\n";
    for (name, content, expected) in [
        ("f.fasta", ">a\nGC.AUUAGC\n>b\nGCA.UUCGC\n>c\nGUAAU.GAC\n>d\n.CAAUUAGC\n", [4.0, 9.0]),
        ("f.fasta", ">a\nGC.A\n>b\nGU.A\n", [2.0, 4.0]),
        ("f.fasta", masked, [3.0, 5.0]),
        ("f.a3m", masked, [3.0, 3.0]),
    ] {
        assert_eq!(shape(name, "rna", content), (expected, String::new()), "{name} {content:?}");
    }
}

#[test]
fn a_stop_in_the_last_column_leaves_its_sequence_out() {
    let (shape, warnings) = shape("f.fasta", "protein", ">a\nACDEF\n>b\nACDE*\n");
    assert!(shape == [1.0, 5.0] && warnings.contains("leaves out 1 of 2 sequences"), "{shape:?} {warnings}");
}

#[test]
fn saved_weights_remember_their_alphabet() {
    let reader =
        "units x: categorical(5)[4]\nconnect w = full(x)\nsimulate s = gibbs(clamp = [1, 2, 0, 4], chains = 1)";
    let sandbox = Sandbox::new(SPEC).with("rows.fasta", CLEAN).with("reader.ebm", reader);
    sandbox.steps("train", "--out out");
    sandbox.run("simulate reader.ebm --weights out/weights.safetensors --out again --json").json();
    assert_eq!(sandbox.bytes("again/s/states.fasta"), b">1\nAC-U\n");
}

#[test]
fn a_sequence_with_another_letter_is_left_out_with_a_warning() {
    let output = Sandbox::new(SPEC).with("rows.fasta", format!("{CLEAN}>3\nACNU\n")).run("train spec.ebm");
    assert!(output.err.contains("leaves out 1 of 3 sequences") && output.err.contains("line 5"), "{}", output.err);
    assert!(output.out.contains("over 2 rows"), "{}", output.out);
}

#[test]
fn what_is_not_an_alignment_is_refused() {
    for (file, cause) in [
        (">a\nACGU\n>b\nACG\n", "at line 3, has 3 columns"),
        ("# STOCKHOLM 1.0\nname ACGU\n", "a Stockholm alignment"),
        ("name ACGU\n", "line 1 holds `name ACGU`"),
        (">a\nMKVL\n", "every sequence has a letter"),
        ("\n", "no sequence"),
    ] {
        Sandbox::new(SPEC).with("rows.fasta", file).run("check spec.ebm").assert_refused(cause);
    }
}

#[test]
fn the_shipped_family_shows_its_base_pairs() {
    let steps = &run_in(ROOT, "train specs/family.ebm --json").json()["steps"];
    assert!(steps[0]["converged"] == true && number(&steps[1]["pearson"]) >= 0.94, "{steps}");
    for pair in &steps[2]["strongest"].as_array().unwrap()[..5] {
        assert_eq!(number(&pair["i"]) + number(&pair["j"]), 15.0, "{steps}");
    }
}
