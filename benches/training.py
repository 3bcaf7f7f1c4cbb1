"""Times an epoch of PCD-1 for a 784 x 500 RBM on thresholded MNIST, as specs/training.ebm has it."""

import gzip
import json
import math
from pathlib import Path

import numpy as np

from comparison import BENCHES, run_ebmc, seconds
from workloads import Array

HIDDEN, BATCH, RATE, EPOCHS = 500, 100, 0.01, 2
TARGET = 4.5


def sklearn_epochs(images: Array) -> None:
    from sklearn.neural_network import BernoulliRBM

    BernoulliRBM(n_components=HIDDEN, learning_rate=RATE, batch_size=BATCH, n_iter=EPOCHS, random_state=0).fit(images)


def torch_epochs(images: Array) -> None:
    import torch

    torch.set_num_threads(1)
    rows = torch.from_numpy(images)
    weights = 0.01 * torch.randn(rows.shape[1], HIDDEN)
    visible_bias, hidden_bias, hidden = torch.zeros(rows.shape[1]), torch.zeros(HIDDEN), torch.zeros(BATCH, HIDDEN)
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(rows)).split(BATCH):
            data = rows[batch]
            data_means = torch.addmm(hidden_bias, data, weights).sigmoid_()
            visible = torch.bernoulli(torch.addmm(visible_bias, hidden, weights.T).sigmoid_())
            means = torch.addmm(hidden_bias, visible, weights).sigmoid_()
            hidden = torch.bernoulli(means)
            weights.addmm_(data.T, data_means, alpha=RATE / BATCH).addmm_(visible.T, means, alpha=-RATE / BATCH)
            visible_bias += RATE * (data - visible).mean(0)
            hidden_bias += RATE * (data_means - means).mean(0)


def compare_training(mnist: Path, cores: list[int], simd: str | None, repeats: int) -> bool:
    """Whether the target was met. No side's time includes reading the file."""
    file = mnist / "train-images-idx3-ubyte.gz"
    pixels = np.frombuffer(gzip.decompress(file.read_bytes()), np.uint8, offset=16)
    images = (pixels.reshape(-1, 784) >= 128).astype(np.float32)
    spec = [str(BENCHES / "specs" / "training.ebm"), "--set", f"file={file}", "--set", f"epochs={EPOCHS}"]
    spec += ["--simd", simd] if simd else []
    for warm_up in (sklearn_epochs, torch_epochs):
        warm_up(images[: 10 * BATCH])
    ours = sklearn = torch = math.inf
    for _ in range(repeats):
        sklearn = min(sklearn, seconds(lambda: sklearn_epochs(images)) / EPOCHS)
        torch = min(torch, seconds(lambda: torch_epochs(images)) / EPOCHS)
        ours = min(ours, json.loads(run_ebmc(["train", *spec], cores[:1]))["steps"][0]["seconds"] / EPOCHS)
    level = json.loads(run_ebmc(["explain", *spec], cores[:1]))["simd"]
    ratio, target = min(sklearn, torch) / ours, TARGET if level == "avx512" else TARGET / 2
    print(f"\nAn epoch of PCD-1: scikit-learn {sklearn:.2f} s, PyTorch {torch:.2f} s, ebmc {ours:.2f} s ({level}).")
    print(f"That is {ratio:.1f}x the faster peer; the target is {target:g}x.")
    return ratio >= target
