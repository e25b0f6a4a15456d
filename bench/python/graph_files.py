from pathlib import Path

import numpy as np


def read_csr(path: str) -> tuple[np.ndarray, np.ndarray]:
    """The offsets and indices that `hopvec_bench generate` wrote."""
    with Path(path).open("rb") as file:
        nodes, entries = np.fromfile(file, np.int64, 2)
        return np.fromfile(file, np.int64, nodes + 1), np.fromfile(file, np.int32, entries)


def read_edges(data_set: str) -> tuple[np.ndarray, np.ndarray]:
    """The sources and targets of a data set's edges, each way round, sorted."""
    path = next(Path(data_set).glob("edges.tsv*"))
    sources, targets = np.loadtxt(path, np.int64, usecols=(0, 1), unpack=True)
    keys = np.unique(np.concatenate([sources << 32 | targets, targets << 32 | sources]))
    return keys >> 32, keys & 0xFFFFFFFF
