#!/usr/bin/env bash
# Builds wheels into dist/ that run on Linux with glibc 2.17 or later (manylinux2014).
# The arguments are the processors to build for: x86_64, aarch64 or, by default, both.
set -euo pipefail
cd "$(dirname "$0")/.."

[ -x target/wheels-env/bin/pip ] || python3 -m venv target/wheels-env
source target/wheels-env/bin/activate
# Zig links against the old glibc, for either processor.
pip install --quiet --constraint python/requirements.txt maturin ziglang==0.17.1

[ $# -gt 0 ] || set -- x86_64 aarch64
for processor in "$@"; do
    target=$processor-unknown-linux-gnu
    [ -d "$(rustc --print target-libdir --target "$target")" ] || rustup target add "$target"
    maturin build --release --strip --zig --compatibility manylinux2014 --target "$target" --out dist
done
