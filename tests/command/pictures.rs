//! Pictures in, and the report out.

use png::{BitDepth, ColorType};

use crate::sandbox::{ROOT, Sandbox, run_in};

fn png([height, width]: [u32; 2], colour: ColorType, depth: BitDepth, samples: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, width, height);
    encoder.set_color(colour);
    encoder.set_depth(depth);
    encoder.write_header().unwrap().write_image_data(samples).unwrap();
    bytes
}

/// A spec that clamps gaussian units to the rows of `images(...)`, so that its states are the pixels.
fn with_images(arguments: &str, files: &[(&str, Vec<u8>)]) -> Sandbox {
    let spec =
        format!("data d = images({arguments})\nunits x: gaussian[size(d)]\nsimulate gibbs(clamp = d, sweeps = 1)");
    files.iter().fold(Sandbox::new(spec), |sandbox, (name, bytes)| sandbox.with(name, bytes))
}

fn pixels(sandbox: &Sandbox) -> Vec<f32> {
    sandbox.simulate("--out out");
    sandbox.array("out/gibbs/states.npy").1
}

#[test]
fn pngs_of_every_kind_give_their_brightness_in_name_order() {
    let files = [
        ("p/d.png", png([1, 2], ColorType::Rgba, BitDepth::Eight, &[0, 0, 0, 0, 0, 0, 0, 255])),
        ("p/a.png", png([1, 2], ColorType::Grayscale, BitDepth::One, &[0b0100_0000])),
        ("p/b.PNG", png([1, 2], ColorType::Grayscale, BitDepth::Sixteen, &[255, 255, 51, 51])),
        ("p/c.png", png([1, 2], ColorType::Rgb, BitDepth::Eight, &[255, 0, 0, 255, 255, 255])),
        ("p/._a.png", b"left by a Mac".into()),
        ("p/notes.txt", Vec::new()),
    ];
    let read = pixels(&with_images("\"p\"", &files));
    // A brightness takes two roundings in f32.
    assert!(
        read.len() == 8
            && read.iter().zip([0.0, 1.0, 1.0, 0.2, 0.299, 1.0, 1.0, 0.0]).all(|(a, b)| (a - b).abs() <= f32::EPSILON),
        "{read:?}"
    );
    assert_eq!(pixels(&with_images("\"p/b.PNG\", invert = true, binarize = 0.5", &files)), [0.0, 1.0]);
    assert_eq!(pixels(&with_images("\"p/a.png\", size = [1, 1]", &files)), [0.5]);
}

#[test]
fn no_bit_of_a_pixel_is_lost() {
    let deep = [("p.png", png([1, 2], ColorType::Grayscale, BitDepth::Sixteen, &[0, 255, 1, 0]))];
    assert_eq!(pixels(&with_images("\"p.png\"", &deep)), [255.0 / 65535.0, 256.0 / 65535.0]);
    let fifths = [("p.png", png([1, 4], ColorType::Grayscale, BitDepth::Eight, &[50, 51, 204, 205]))];
    assert_eq!(pixels(&with_images("\"p.png\", binarize = 0.2", &fifths)), [0.0, 1.0, 1.0, 1.0]);
    assert_eq!(pixels(&with_images("\"p.png\", binarize = 0.2, invert = true", &fifths)), [1.0, 1.0, 1.0, 0.0]);
}

#[test]
fn a_bad_picture_is_refused_by_name() {
    let grey =
        |size: [u32; 2]| png(size, ColorType::Grayscale, BitDepth::Eight, &vec![0; (size[0] * size[1]) as usize]);
    for (name, bytes, cause) in [
        ("p/b.png", grey([2, 3]), "p/b.png: it is 2 x 3, and p/a.png is 1 x 1"),
        ("p/b.jpg", grey([1, 1]), "b.jpg is not a PNG"),
        ("p/b.png", grey([1, 1])[..45].into(), "p/b.png: it is not a whole PNG"),
        ("p/b.png", grey([3000, 3000])[..99].into(), "more than the file holds"),
    ] {
        with_images("\"p\"", &[("p/a.png", grey([1, 1])), (name, bytes)]).run("check spec.ebm").assert_refused(cause);
    }
}

#[test]
fn pictures_that_a_threshold_makes_the_same_get_a_warning() {
    let grey = |dark: u8| png([1, 2], ColorType::Grayscale, BitDepth::Eight, &[dark, 255]);
    let warnings = |second| {
        let sandbox = Sandbox::new("units x: spin[size(images(\"p\", binarize = 0.5))]\nenergy = sum(x)");
        sandbox.with("p/a.png", grey(0)).with("p/b.png", grey(second)).run("check spec.ebm").err
    };
    assert!(warnings(50).contains("this makes pictures 1 and 2, in name order, the same"));
    assert_eq!(warnings(0), "");
}

fn page(sandbox: &Sandbox) -> String {
    String::from_utf8(sandbox.bytes("out/report.html")).unwrap()
}

#[test]
fn the_report_needs_nothing_else_and_its_film_ends_on_the_result() {
    let sandbox = Sandbox::new("");
    run_in(ROOT, &format!("simulate specs/recall.ebm --out {}", sandbox.path("out").display())).text();
    let page = page(&sandbox);
    assert!(
        !page.contains("http")
            && !page.contains("<script")
            && page.split("src=\"").skip(1).all(|rest| rest.starts_with("data:"))
    );
    assert!([" hebbian on pictures", "<math", "image/gif", "sweep", "<svg"].iter().all(|part| page.contains(part)));

    let bytes = sandbox.bytes("out/from_noise/recall.gif");
    let frames: Vec<_> = gif::Decoder::new(&bytes[..]).unwrap().into_iter().map(Result::unwrap).collect();
    let stored = png::Decoder::new(std::io::Cursor::new(sandbox.bytes("out/hebbian/patterns.png"))).read_info().map(
        |mut reader| {
            let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
            reader.next_frame(&mut pixels).map(|_| pixels).unwrap()
        },
    );
    assert!(
        frames.len() > 4 && *frames[frames.len() - 1].buffer == stored.unwrap() && frames[0].buffer != frames[1].buffer
    );
}

#[test]
fn each_step_gets_the_pictures_that_fit_it_and_text_stays_text() {
    let spec = "# </pre><script>\nparam note = \"<i>\"\ndata d = load(\"d.csv\", labels = 1)\nunits v: binary[2, 2]\nunits h: hidden binary[2]\n\
                units y: categorical(2)\nconnect c = layered(v, h, y)\nlearn exact(epochs = 20) on d\nevaluate accuracy on d\n\
                simulate gibbs\nsimulate metropolis(temperature = anneal)\nsimulate tempering";
    let sandbox = Sandbox::new(spec).with("d.csv", "<script>,1,1,0,0\n<b>&,0,0,1,1\n");
    sandbox.simulate("--out out");
    let files = "layers.svg exact/curve.svg exact/filters.png accuracy/confusion.svg gibbs/samples.png gibbs/histogram.svg \
                 metropolis/annealing.gif metropolis/energy.svg tempering/swaps.svg";
    assert!(files.split(' ').all(|file| !sandbox.bytes(&format!("out/{file}")).is_empty()));
    assert!(page(&sandbox).contains("against the exact Boltzmann") && page(&sandbox).contains("&lt;b&gt;&amp;"));
    assert!(["<script", "<b>", "<i>"].iter().all(|tag| !page(&sandbox).contains(tag)));

    let scanned = Sandbox::new("param note = \"\"\nparam T = 1\nunits x: spin[2]\nsimulate gibbs(temperature = T)");
    scanned.run("simulate spec.ebm --scan note=<i>,<b> --scan T=1,2 --out out").text();
    assert!(
        scanned.path("out/scan-gibbs-binder.svg").exists()
            && page(&scanned).contains("note = &lt;i&gt;")
            && !page(&scanned).contains("<i>")
    );
}

#[test]
fn a_users_own_file_is_set_aside_and_not_replaced() {
    let sandbox = Sandbox::new("units x: spin\nenergy = bias(x, values = 0.1)").with("out/report.html", "mine");
    assert!(sandbox.run("simulate spec.ebm --out out").err.contains("now report.html.1.bak"));
    assert_eq!(
        (sandbox.run("simulate spec.ebm --out out").err.as_str(), sandbox.bytes("out/report.html.1.bak")),
        ("", b"mine".into())
    );
}
