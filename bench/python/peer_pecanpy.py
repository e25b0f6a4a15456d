"""PecanPy's node2vec walks in its best mode: its tables and its walk kernel.

Compiling is left out, and so is turning the walks into Python lists of names.
"""

import time
from collections.abc import Callable

import numba
import numpy as np
from graph_files import read_csr
from numba.core import event
from numba_progress import ProgressBar
from pecanpy import pecanpy
from protocol import WALK_LENGTH, WALKS_PER_NODE, Outcome, Task, serve

MOST_TABLE_BYTES = 6e9
LEAST_DENSITY = 0.05  # For the dense mode, which reads a whole row of the matrix at each step.
PILOT_SHARE = 50


def seconds_less_compiling(work: Callable[[], object]) -> float:
    compiling: list[float] = []
    start = time.perf_counter()
    with event.install_timer("numba:compiler_lock", compiling.append):
        work()
    return time.perf_counter() - start - sum(compiling)


class Walker:
    def __init__(self, mode: str, task: Task) -> None:
        offsets, indices = read_csr(task.input)
        nodes = len(offsets) - 1
        p, q = map(float, task.variant.split(":"))
        self.graph = getattr(pecanpy, mode)(p=p, q=q, workers=task.threads)
        if mode == "DenseOTF":
            matrix = np.zeros((nodes, nodes))
            matrix[np.repeat(np.arange(nodes), np.diff(offsets)), indices] = 1
            self.graph.data = matrix
        else:
            self.graph.indptr = offsets.astype(np.uint32)
            self.graph.indices = indices.astype(np.uint32)
            self.graph.data = np.ones(len(indices), np.float32)
        self.table_seconds = seconds_less_compiling(self.graph.preprocess_transition_probs)
        self.steps = self.graph.get_has_nbrs(), self.graph.get_move_forward()
        self.walk_seconds(np.zeros(1, np.uint32))

    def walk_seconds(self, starts: np.ndarray) -> float:
        with ProgressBar(total=len(starts), disable=True) as progress:
            # PecanPy's length counts steps, not nodes.
            arguments = (len(starts), WALK_LENGTH - 1, 0, starts, *self.steps, progress)
            return seconds_less_compiling(lambda: self.graph._random_walks(*arguments))


def modes_that_fit(degrees: np.ndarray) -> list[str]:
    fits = {
        "SparseOTF": True,
        "PreComp": 8 * (degrees**2).sum() <= MOST_TABLE_BYTES,
        "DenseOTF": degrees.mean() >= LEAST_DENSITY * len(degrees),
    }
    return [mode for mode in fits if fits[mode]]


def run(task: Task) -> Outcome:
    """A pilot on a share of the walks chooses the mode, which then makes them all."""
    numba.set_num_threads(task.threads)
    degrees = np.diff(read_csr(task.input)[0])
    starts = np.tile(np.arange(len(degrees), dtype=np.uint32), WALKS_PER_NODE)
    np.random.default_rng(0).shuffle(starts)
    pilot = starts[: len(starts) // PILOT_SHARE + 1]
    walkers = {mode: Walker(mode, task) for mode in modes_that_fit(degrees)}
    forecasts = {
        mode: walker.table_seconds + PILOT_SHARE * walker.walk_seconds(pilot)
        for mode, walker in walkers.items()
    }
    best = min(forecasts, key=forecasts.__getitem__)
    seconds = walkers[best].table_seconds + walkers[best].walk_seconds(starts)
    tried: dict[str, float | str] = dict.fromkeys(walkers, "slower in the pilot")
    return Outcome(seconds, best, tried=tried | {best: seconds})


if __name__ == "__main__":
    serve(run)
