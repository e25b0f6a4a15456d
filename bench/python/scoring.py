"""Scores word2vec text by how well a logistic regression on it predicts node labels.

With a split, the score is the accuracy on its test nodes. Otherwise it is micro-F1 by DeepWalk's
protocol: train on a random share of the nodes, and give each other node its k likeliest classes,
where k is the number that it really has.
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

MOST_MISSING_SHARE = 0.02


class Embeddings:
    def __init__(self, path: Path) -> None:
        header, *lines = path.read_text(encoding="utf-8").rstrip("\n").split("\n")
        count, width = (int(word) for word in header.split())
        self.row_of: dict[str, int] = {}
        # The extra row of zeros stands for a node with no edge, which has no embedding.
        self.table = np.zeros((len(lines) + 1, width))
        for row, line in enumerate(lines):
            name, *values = line.rstrip().rsplit(" ", width)
            self.row_of[name] = row
            self.table[row] = values
        if len(self.row_of) != count:
            raise SystemExit(f"{path} promises {count} nodes and has {len(self.row_of)}")
        if not np.isfinite(self.table).all():
            raise SystemExit(f"{path} has a value that is not finite")

    def of(self, nodes: list[str]) -> np.ndarray:
        rows = [self.row_of.get(node, -1) for node in nodes]
        if rows.count(-1) > MOST_MISSING_SHARE * len(rows):
            raise SystemExit(f"the embeddings lack {rows.count(-1)} of {len(rows)} labelled nodes")
        return self.table[rows]


def read_pairs(path: Path) -> list[tuple[str, str]]:
    fields = (line.split("\t") for line in path.read_text(encoding="utf-8").splitlines())
    return [(node, value) for node, value in fields]


def class_probabilities(known: np.ndarray, member: np.ndarray, unknown: np.ndarray) -> np.ndarray:
    if member.all() or not member.any():
        return np.full(len(unknown), float(member[0]))
    return LogisticRegression(solver="liblinear").fit(known, member).predict_proba(unknown)[:, 1]


def micro_f1(x: np.ndarray, truth: np.ndarray, train_fraction: float, seed: int) -> float:
    order = np.random.default_rng(seed).permutation(len(x))
    cut = int(train_fraction * len(x))
    train, test = order[:cut], order[cut:]
    known, unknown = x[train], x[test]
    likelihood = np.column_stack(
        [class_probabilities(known, member, unknown) for member in truth[train].T]
    )
    ranked = np.take_along_axis(truth[test], np.argsort(-likelihood, axis=1), axis=1)
    counts = ranked.sum(axis=1)
    hits = ranked.cumsum(axis=1)[np.arange(len(test)), counts - 1]
    # As many classes are predicted as are true, so precision, recall and F1 are one number.
    return float(hits.sum() / counts.sum())


def mean_micro_f1(vectors: Embeddings, labels: Path, train_fraction: float, repeats: int) -> float:
    nodes, classes = zip(*read_pairs(labels), strict=True)
    names, rows = np.unique(nodes, return_inverse=True)
    kinds, columns = np.unique(classes, return_inverse=True)
    truth = np.zeros((len(names), len(kinds)), dtype=bool)
    truth[rows, columns] = True
    x = vectors.of(names.tolist())
    return sum(micro_f1(x, truth, train_fraction, seed) for seed in range(repeats)) / repeats


def accuracy(vectors: Embeddings, labels: Path, split: Path) -> float:
    first_label = dict(reversed(read_pairs(labels)))
    parts = read_pairs(split)

    def examples(wanted: str) -> tuple[np.ndarray, list[str]]:
        nodes = [node for node, part in parts if part == wanted]
        return vectors.of(nodes), [first_label[node] for node in nodes]

    return float(LogisticRegression(max_iter=1000).fit(*examples("train")).score(*examples("test")))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("embeddings", type=Path)
    parser.add_argument("labels", type=Path)
    parser.add_argument("--split", type=Path)
    parser.add_argument("--train-fraction", type=float, default=0.5)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    vectors = Embeddings(options.embeddings)
    if options.split:
        score = accuracy(vectors, options.labels, options.split)
    else:
        score = mean_micro_f1(vectors, options.labels, options.train_fraction, options.repeats)
    print(f"{score:.4f}")


if __name__ == "__main__":
    main()
