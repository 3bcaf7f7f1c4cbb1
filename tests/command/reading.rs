//! Files as people save them give the same result as clean ones, or a message that names the place.

use npyz::WriterBuilder;

use crate::sandbox::Sandbox;

/// A spec that loads a 2 x 3 table as weights, so that each cell is the energy of one state.
fn table(options: &str, content: impl AsRef<[u8]>) -> Sandbox {
    let layers = "units a: binary[2]\nunits b: binary[3]\nconnect c = bipartite(a, b)";
    Sandbox::new(format!("{layers}\nenergy = coupling(c, weights = load(\"table\", {options}))")).with("table", content)
}

fn cells(sandbox: &Sandbox) -> [f64; 6] {
    let energies = sandbox.energies("");
    [0b10_100, 0b10_010, 0b10_001, 0b01_100, 0b01_010, 0b01_001].map(|state| energies[state])
}

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn tables_in_every_dialect_are_read_alike() {
    let expected = [0.5, -1.0, 1250.25, 3.0, 0.0, 1.0];
    for text in [
        "0.5,-1,1250.25\n3,0,1\n",
        "\u{feff}a,b,c\r\n0.5,-1,1250.25\r\n\r\n3,0,1",
        "0.5,-1,1250.25\r3,0,1\r",
        "Weights;;\n;;\na;b;c\n0,5;-1;1.250,25\n3;0;1\n;;\n",
        "# saved by NumPy\n5.0e-01 -1.0e+00  1.25025e+03\n3 0 1\n",
        "0.5\t−1\t1250.25\t\n3\tFALSE\tTRUE\t\n",
        " \"0.5\" , -1 ,\"1,250.25\"\n+3,\t0,\t1\n",
        ",0,1,2\n0,0.5,-1,1250.25\n1,3,0,1\n",
    ] {
        assert_eq!(cells(&table("", text)), expected, "{text:?}");
    }
    assert_eq!(cells(&table("", utf16("a\tb\tc\r\n0.5\t-1\t1250.25\r\n3\t0\t1\r\n"))), expected);
}

#[test]
fn arguments_settle_what_is_ambiguous() {
    let thousands = "1,250;1;1\n1;1;1";
    table("", thousands)
        .run("check spec.ebm")
        .assert_refused("line 1, column 1 holds `1,250`, which may be 1250 or 1.25");
    assert_eq!(cells(&table("decimal = \",\"", thousands))[0], 1.25);
    assert_eq!(cells(&table("decimal = \".\"", thousands))[0], 1250.0);

    table("", "0,1,2\n7,7,7\n8,8,8").run("check spec.ebm").assert_refused("line 1 counts up from 0");
    assert_eq!(cells(&table("header = true", "0,1,2\n7,7,7\n8,8,8")), [7.0, 7.0, 7.0, 8.0, 8.0, 8.0]);
    assert_eq!(cells(&table("header = true", "Title\n0,1,2\n7,7,7\n8,8,8")), [7.0, 7.0, 7.0, 8.0, 8.0, 8.0]);
    assert_eq!(cells(&table("header = false", "0,1,2\n7,7,7")), [0.0, 1.0, 2.0, 7.0, 7.0, 7.0]);
    assert_eq!(cells(&table("delimiter = \" \"", "0,5 1 2\n3 4 5,5")), [0.5, 1.0, 2.0, 3.0, 4.0, 5.5]);
    assert_eq!(cells(&table("binarize = 8", "0,7,8\n9,16,-1")), [0.0, 0.0, 1.0, 1.0, 1.0, 0.0]);
    assert_eq!(cells(&table("scale = 4", "3,1,2\n4,8,-1")), [0.75, 0.25, 0.5, 1.0, 2.0, -0.25]);
}

#[test]
fn a_bad_table_is_refused_at_its_place() {
    for (text, cause) in [
        ("a,b,c\r\n\r\n1,2,3\r\n4,x,6\r\n", "table: line 4, column 2 holds `x`"),
        ("1,2,3\n4,5\n", "line 2 has 2 values, and line 1 has 3"),
        ("1,2,x\n4,5,6\n", "line 1, column 3 holds `x`"),
        ("1,2,3\n#DIV/0!,5,6\n", "line 2, column 1 holds `#DIV/0!`"),
        ("1,2,3\n4,inf,6\n", "line 2, column 2 holds `inf`"),
        ("1;2,5;3\n4;5.5;6\n", "line 2, column 2 holds `5.5`"),
        ("1,2,3\n4,,6\n", "row 2, column 2 is unknown"),
        ("a,b,c\n", "no row of numbers"),
        ("110\n010\n", "line 2 holds `010`, whose bits run together"),
        ("\u{3}\u{4}\0\0", "neither text nor a .npy array"),
    ] {
        table("", text).run("check spec.ebm").assert_refused(cause);
    }
}

fn array<T: npyz::Serialize + Copy>(kind: &str, order: npyz::Order, values: [T; 6]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let options =
        npyz::WriteOptions::new().dtype(npyz::DType::Plain(kind.parse().unwrap())).order(order).shape(&[2, 3]);
    let mut writer = options.writer(&mut bytes).begin_nd().unwrap();
    writer.extend(values).unwrap();
    writer.finish().unwrap();
    bytes
}

#[test]
fn arrays_are_read_in_any_type_layout_and_byte_order() {
    use npyz::Order::{C, Fortran};
    let expected = [1.0, 2.0, 3.0, 4.0, 5.0, 200.0];
    assert_eq!(cells(&table("", array("<f8", C, expected))), expected);
    assert_eq!(cells(&table("", array(">f4", Fortran, [1f32, 4.0, 2.0, 5.0, 3.0, 200.0]))), expected);
    assert_eq!(cells(&table("", array("|u1", C, [1u8, 2, 3, 4, 5, 200]))), expected);
    assert_eq!(cells(&table("", array(">i8", C, [1i64, 2, 3, 4, 5, -32768])))[5], -32768.0);
    assert_eq!(
        cells(&table("", array("|b1", Fortran, [true, true, false, false, false, true]))),
        [1.0, 0.0, 0.0, 1.0, 0.0, 1.0]
    );
    let whole = array("<f8", C, expected);
    let shape = whole.iter().position(|&byte| byte == b'(').unwrap();
    let mut from_python_2 = whole.clone();
    from_python_2[shape..][..10].copy_from_slice(b"(2L, 3L)} ");
    from_python_2[shape + 10..whole.iter().position(|&byte| byte == b'\n').unwrap()].fill(b' ');
    assert_eq!(cells(&table("", from_python_2)), expected);
    table("", &whole[..whole.len() - 1]).run("check spec.ebm").assert_refused("not a whole .npy file");
}

#[test]
fn pictures_and_specs_saved_on_windows_are_read_alike() {
    let spec = "data d = patterns(\"p\")\nunits x: spin[2, 2] # four\nconnect w = full(x)\nlearn hebbian on d\n";
    let clean = Sandbox::new(spec).with("p", "#.\n.#\n\n##\n.#\n");
    let windows =
        Sandbox::new(utf16(&spec.replace('\n', "\r\n"))).with("p", "\u{feff}\r\n# . \r\n. #\r\n \r\n\r\n##\r\n.#");
    assert_eq!(windows.energies(""), clean.energies(""));
    for (text, cause) in [
        ("#.\n.x\n", "line 2, column 2 holds `x`"),
        ("#.\n#\n", "line 2 has 1 cell, and the first has 2"),
        ("#.\n.#\n\n##\n", "the picture at line 4 has 1 line"),
        ("#..#\n", "the pictures are 1 x 4, and `x` is 2 x 2"),
        ("#?\n.#\n", "row 1, column 2 is unknown"),
    ] {
        Sandbox::new(spec).with("p", text).run("check spec.ebm").assert_refused(cause);
    }
}

#[test]
fn a_graph_is_read_whole_or_refused() {
    let graph = |text| {
        Sandbox::new("data g = graph(\"g\", gset)\nunits x: spin[3]\nconnect c = edges(x, g)\nenergy = cut(c)")
            .with("g", text)
    };
    assert_eq!(graph("# a path\r\n3 2 \r\n1\t2 1.5 \r\n3 2 -2\r\n\r\n").energies("")[..4], [0.0, -2.0, -0.5, 1.5]);
    for (text, cause) in [
        ("3 2\n1 2 1\n", "line 1 declares 2 edges, and 1 follow"),
        ("3 1\n0 1 1\n", "line 2 names node 0"),
        ("3 1\n1 2\n", "line 2 should be `i j weight`"),
        ("3 1\n1 2 nan\n", "line 2 has the weight `nan`"),
        ("3 3\n1 2 1\n2 3 1\n2 1 1\n", "lines 2 and 4 give the same edge"),
        ("1 2 1\n", "line 1 should be `nodes edges`"),
        ("4 0\n", "the graph has 4 nodes, and `x` has 3 units"),
    ] {
        graph(text).run("check spec.ebm").assert_refused(cause);
    }
}

fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut encoder, bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn idx_and_gzip_are_read_whole_or_refused() {
    let idx = [0, 0, 8, 2, 0, 0, 0, 2, 0, 0, 0, 3, 1, 2, 3, 4, 5, 200];
    let expected = [1.0, 2.0, 3.0, 4.0, 5.0, 200.0];
    assert_eq!(cells(&table("", idx)), expected);
    assert_eq!(cells(&table("", gzipped(b"1 2 3\n4 5 200"))), expected);
    assert_eq!(cells(&table("", [gzipped(b"1 2 3\n"), gzipped(b"4 5 200"), vec![0; 99]].concat())), expected);
    table("", [gzipped(b"1 2 3\n"), b"4 5 200".into()].concat())
        .run("check spec.ebm")
        .assert_refused("not a whole gzip");
    let labelled = |labels: &[u8]| table("labels = \"labels\"", gzipped(&idx)).with("labels", labels);
    assert_eq!(cells(&labelled(&[0, 0, 8, 1, 0, 0, 0, 2, 7, 9])), expected);
    assert_eq!(cells(&labelled(b"cat\ndog\n")), expected);
    labelled(&[0, 0, 8, 1, 0, 0, 0, 1, 7]).run("check spec.ebm").assert_refused("has 1 label, for 2 rows");
    table("", &idx[..17]).run("check spec.ebm").assert_refused("does not fit its 5 bytes");
    table("", [0, 0, 8, 2, 255, 255, 255, 255, 255, 255, 255, 255])
        .run("check spec.ebm")
        .assert_refused("does not fit");
    table("", &gzipped(&idx)[..20]).run("check spec.ebm").assert_refused("not a whole gzip file");
}

#[test]
fn labels_and_columns_pick_the_cells() {
    let text = "a,kind,b,c\n1,cat,2,3\n4,dog,5,6\n";
    assert_eq!(cells(&table("labels = \"kind\"", text)), [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
    assert_eq!(cells(&table("labels = 2", text.split_once('\n').unwrap().1)), [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
    assert_eq!(cells(&table("columns = [\"c\", 1, \"b\"]", text)), [3.0, 1.0, 2.0, 6.0, 4.0, 5.0]);
    table("labels = \"knd\"", text).run("check spec.ebm").assert_refused("did you mean `kind`?");
    table("labels = 5", text).run("check spec.ebm").assert_refused("no column 5");
}
