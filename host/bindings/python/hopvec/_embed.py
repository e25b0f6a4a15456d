import sys
import warnings
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from hopvec import _core, _graphs, _reading
from hopvec._features import Features


class Embeddings(Mapping[Hashable, NDArray[np.float32]]):
    """Each node's vector. Row i of `vectors` belongs to `nodes[i]`.

    `notes` says what the reader of a file decided or left unused.
    """

    def __init__(
        self, nodes: Sequence[Hashable], vectors: NDArray[np.float32], notes: Sequence[str] = ()
    ) -> None:
        self.nodes = nodes
        self.vectors = vectors
        self.notes = list(notes)
        self._rows: dict[Hashable, int] = {}

    def __getitem__(self, node: Hashable) -> NDArray[np.float32]:
        self._rows = self._rows or {name: row for row, name in enumerate(self.nodes)}
        return self.vectors[self._rows[node]]

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self.nodes)

    def __len__(self) -> int:
        return len(self.nodes)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.vectors, dtype) if copy else np.asarray(self.vectors, dtype)

    def __repr__(self) -> str:
        return f"Embeddings({len(self)} nodes, {self.vectors.shape[1]} dimensions)"


def _as_text(value: object) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def embed(
    graph: Any,
    method: str = "node2vec",
    *,
    features: Any = None,
    node_column: str | int | None = None,
    directed: bool | None = None,
    weighted: bool | None = None,
    seed: int = 0,
    device: str = "auto",
    workers: int = 0,
    deterministic: bool = False,
    strict_fp32: bool = False,
    precision: str = "fp32",
    tune: bool = True,
    memory_limit: int = 0,
    progress: bool | Callable[[int, int], object] | None = None,
    **settings: float | str | Sequence[int] | None,
) -> Embeddings:
    """Learns a vector for each node, as the command `hopvec embed` does.

    graph: a path, a SciPy sparse matrix, a NetworkX graph, an integer array of edges x 2 or
        2 x edges, or the tuple (sources, targets) or (sources, targets, weights).
    features: a row for each node, for "sage". A DataFrame is aligned by its index, and an array
        by the nodes' numbers. With a graph in a file, it may be a file too.
    node_column: where that file names the nodes.
    directed: by default, only a NetworkX graph that says so is.
    weighted: by default, the weights of anything but a file are used.
    precision: "bf16" keeps an aggregation encoder's features and hidden layers in bf16.
    tune: whether a long run may time ways to aggregate, which changes no result.
    memory_limit: the most bytes to hold on the device; 0 is no limit.
    progress: whether to show a bar, which by default a terminal does; or a function that takes
        the steps done and their total.
    settings: the method's flags, such as `dimensions=64`, `walk_length=40` or `q=0.5`, and
        those that say how to read a file, such as `header=True` or `source_column="from"`.
    """
    if not 0 <= seed < 2**63 or memory_limit < 0:
        raise _core.Error("seed and memory_limit must each be from 0 to 2**63 - 1")
    if precision not in ("fp32", "bf16"):
        raise _core.Error(f"precision must be 'fp32' or 'bf16', not {precision!r}")
    if strict_fp32 and precision != "fp32":
        raise _core.Error(f"precision={precision!r} cannot go with strict_fp32")
    rounding = "strict_fp32" if strict_fp32 else precision
    context = _core.Context(device, workers, deterministic, rounding, tune, None, memory_limit)
    if features is not None:
        scaled = _as_text(settings.get("scale_features")) != "no"
        features = Features(features, node_column, scaled)
    elif node_column is not None:
        raise _core.Error("node_column needs features")
    given = {name: settings.pop(name) for name in list(settings) if name in _reading.KEYWORDS}
    reading = {name: value for name, value in given.items() if value is not None}
    data, nodes = _graphs.load(graph, features, directed, weighted, reading)
    notes = _reading.pass_on(data.notes, graph)
    shown = progress is True or (progress is None and sys.stderr.isatty())
    with tqdm(desc=method, unit="step", disable=not shown) as bar:

        def show(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        vectors = _core.embed(
            context,
            data,
            method,
            {name: _as_text(value) for name, value in settings.items()},
            seed,
            progress if callable(progress) else show,
            lambda message: warnings.warn(message, stacklevel=3),
        )
    return Embeddings(nodes, np.asarray(vectors), notes)
