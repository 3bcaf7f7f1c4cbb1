//! Tells by its first bytes whether a file is of a kind that ebmc writes.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::migration::is_cbor;
use super::names::{REPORT, RUN_FILE, SOLVED_SPEC, SUMMARY, base_name};
use crate::report::page;

/// A scan's table names its parameters before any column of ebmc's own.
const HEAD_BYTES: u64 = 1024;

/// Every picture has one palette, which starts with these greys.
const PALETTE: &[u8] = &[0, 0, 0, 2, 2, 2, 4, 4, 4, 6, 6, 6];

/// `name` is its path within its folder. A link is never ebmc's.
pub fn is_signed(path: &Path, name: &str) -> bool {
    let mut head = Vec::new();
    let is_file = path.symlink_metadata().is_ok_and(|metadata| metadata.is_file());
    if !is_file || File::open(path).and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut head)).is_err() {
        return false;
    }
    let starts = |text: &str| head.starts_with(text.as_bytes());
    let holds = |part: &[u8]| head.windows(part.len()).any(|window| window == part);
    match (base_name(name), name.rsplit('.').next().unwrap_or_default()) {
        (REPORT, _) => holds(page::SIGNATURE.as_bytes()),
        (RUN_FILE, _) => starts("format = ") && holds(b"\nversion = \""),
        (SUMMARY, _) => starts("{\n  \"format\": 1,\n  \"version\": \""),
        (SOLVED_SPEC, _) => starts("# `ebmc solve` wrote this"),
        ("pairs.csv", _) => starts("i,j,score"),
        ("scan.csv", _) => holds(b",model.units,"),
        (_, "csv") => starts("seeds,") || holds(b",seeds,"),
        // NumPy writes no comma after the last of several lengths, and no space after one.
        (_, "npy") => holds(b"NUMPY") && holds(b", ), }"),
        (_, "checkpoint") if is_cbor(&head) => true,
        (_, "safetensors" | "checkpoint") => holds(br#"{"__metadata__":{"ebmc":"#),
        (_, "svg") => starts("<svg width=\""),
        (_, "png" | "gif") => holds(PALETTE),
        (_, "fasta") => starts(">1\n"),
        _ => false,
    }
}
