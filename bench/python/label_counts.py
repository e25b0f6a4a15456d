"""Compares gcn's defaults with the best of four settings of PyG's GCN, on few labels and on many.

Both sides get the same splits: the fixed one, and a random 60/20/20 for each seed.
"""

import argparse
import itertools
import json
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from peer_pyg import Citations, GcnTraining
from programs import DEFAULT_BIN, ProgramError, data_set, markdown_table, output_of
from protocol import GCN_EPOCHS, Task

MARGIN = 0.005


def split_file(folder: Path, labels: str, seed: int, work: Path) -> Path:
    if labels == "fixed":
        return folder / "split.tsv"
    nodes = np.random.default_rng(seed).permutation(np.loadtxt(folder / "labels.tsv", int)[:, 0])
    parts = ("train", "train", "train", "val", "test")
    path = work / f"{folder.name}.{seed}.tsv"
    path.write_text("".join(f"{node}\t{parts[at % 5]}\n" for at, node in enumerate(nodes)))
    return path


def peer_accuracies(folder: Path, splits: list[Path]) -> dict[str, float]:
    data = Citations(Task("", "", "", "cpu", 1, str(folder), ""))
    features = {"row-normalised": data.x, "raw": data.x.sign()}  # The files hold only ones.
    means = {}
    for decay, scaling in itertools.product((0, 5e-4), features):
        scores = []
        for seed, split in enumerate(splits):
            listed, part = np.loadtxt(split, str).T
            data.train, data.validation, data.test = (
                torch.from_numpy(listed[part == name].astype(np.int64))
                for name in ("train", "val", "test")
            )
            data.x = features[scaling]
            torch.manual_seed(seed)
            training = GcnTraining(data, sparse_features=True, csr_graph=True)
            training.optimizer.param_groups[0]["weight_decay"] = decay
            for _ in range(GCN_EPOCHS):
                training.epoch()
            scores.append(training.test_accuracy())
        means[f"weight decay {decay:g}, {scaling}"] = statistics.mean(scores)
    return means


def own_accuracy(program: Path, folder: Path, split: Path, seed: int) -> float:
    files = ["--input", "edges.tsv", "--features", "features.mtx.gz", "--labels", "labels.tsv"]
    run: list[str | int | Path] = ["--split", split, "--seed", seed, "--workers", 1, "--json"]
    report = output_of([program, "train", "--method", "gcn", *files, *run], folder)
    return float(json.loads(report)["test_accuracy"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--bin", type=Path, default=DEFAULT_BIN, help="the folder with hopvec")
    parser.add_argument("--cache", type=Path, help="a JSON file that keeps PyG's scores")
    options = parser.parse_args()
    torch.set_num_threads(1)
    cached = (
        json.loads(options.cache.read_text()) if options.cache and options.cache.exists() else {}
    )
    program = options.bin.resolve() / "hopvec"
    rows = []
    with tempfile.TemporaryDirectory() as work:
        for name, labels in itertools.product(("cora", "citeseer"), ("fixed", "60%")):
            folder = data_set(name)
            splits = [split_file(folder, labels, seed, Path(work)) for seed in range(options.seeds)]
            key = f"{name}, {labels}, {options.seeds} seeds"
            if key not in cached:
                cached[key] = peer_accuracies(folder, splits)
            if options.cache:
                options.cache.write_text(json.dumps(cached, indent=2))
            best, setting = max((score, setting) for setting, score in cached[key].items())
            own = statistics.mean(
                own_accuracy(program, folder, split, seed) for seed, split in enumerate(splits)
            )
            verdict = "reached" if own >= best - MARGIN else "MISSED"
            rows.append([name, labels, f"{own:.4f}", f"{best:.4f}", setting, verdict])
    print(
        markdown_table(["graph", "labels", "hopvec", "PyG", "its best setting", ""], rows), end=""
    )
    return 0 if all(row[-1] == "reached" for row in rows) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except ProgramError as failure:
        sys.exit(f"label_counts.py: {failure}")
