"""Laplacian eigenmaps by ARPACK: the leading eigenvectors of the normalised adjacency matrix."""

import time
from pathlib import Path

import numpy as np
from graph_files import read_edges
from protocol import Outcome, Task, serve
from scipy import sparse
from scipy.sparse.linalg import eigsh
from threadpoolctl import threadpool_limits

SETTINGS = {"its defaults": (np.float64, 0), "fp32, tolerance 0.01": (np.float32, 0.01)}


def write_word2vec(path: Path, nodes: np.ndarray, vectors: np.ndarray) -> None:
    header = f"{len(nodes)} {vectors.shape[1]}"
    np.savetxt(path, np.column_stack([nodes, vectors]), "%.9g", header=header, comments="")


def run(task: Task) -> Outcome:
    nodes, ends = np.unique(read_edges(task.input), return_inverse=True)
    sources, targets = ends.reshape(2, -1)
    scale = np.bincount(sources) ** -0.5
    adjacency = sparse.csr_array((scale[sources] * scale[targets], (sources, targets)))
    best = Outcome()
    for name, (dtype, tolerance) in SETTINGS.items():
        matrix = adjacency.astype(dtype)
        with threadpool_limits(task.threads):
            start = time.perf_counter()
            _, vectors = eigsh(matrix, int(task.variant) + 1, which="LA", tol=tolerance)
            seconds = best.tried[name] = time.perf_counter() - start
        if best.seconds is None or seconds < best.seconds:
            best.seconds, best.setting = seconds, name
            rows = vectors[:, :-1]  # The last is the constant solution.
            rows /= np.linalg.norm(rows, axis=1, keepdims=True)
            write_word2vec(Path(task.work, "peer.txt"), nodes, rows)
    return best


if __name__ == "__main__":
    serve(run)
