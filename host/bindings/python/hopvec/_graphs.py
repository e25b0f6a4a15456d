"""Turns each kind of graph that `embed` takes into the library's own, with its nodes' names."""

import os
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hopvec import _core, _reading
from hopvec._features import Features

_MOST_NODES = 2**31 - 1


@dataclass
class _Edges:
    nodes: Sequence[Hashable]
    sources: NDArray[Any]
    targets: NDArray[Any]
    weights: NDArray[Any] | None = None
    directed: bool = False


def _on_host(values: Any) -> NDArray[Any]:
    if hasattr(values, "detach"):  # A tensor, which may be on a GPU.
        values = values.detach().cpu().to_dense()
    return np.asarray(values.toarray() if hasattr(values, "toarray") else values)


def _from_networkx(graph: Any) -> _Edges:
    number = {node: position for position, node in enumerate(graph)}
    edges = list(graph.edges(data="weight"))
    ends = np.array([(number[u], number[v]) for u, v, _ in edges], np.int64).reshape(-1, 2)
    weights = None
    if any(weight is not None for _, _, weight in edges):
        weights = np.array([1 if weight is None else weight for _, _, weight in edges])
    return _Edges(list(number), ends[:, 0], ends[:, 1], weights, graph.is_directed())


def _from_scipy(matrix: Any) -> _Edges:
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise _core.Error(f"a graph's matrix must be square, but its shape is {matrix.shape}")
    entries = matrix.tocoo(copy=True)
    if entries.dtype != bool:  # Repeated entries must not overflow a narrow type as they add up.
        entries.data = entries.data.astype(np.float64)
    entries.sum_duplicates()
    entries.eliminate_zeros()
    weights = entries.data if (entries.data != 1).any() else None
    return _Edges(range(matrix.shape[0]), entries.row, entries.col, weights)


def _edge_columns(edges: Any) -> Sequence[NDArray[Any]]:
    if isinstance(edges, tuple):
        columns = [_on_host(column) for column in edges]
        if len(columns) not in (2, 3) or any(c.shape != (len(columns[0]),) for c in columns):
            raise _core.Error("a tuple holds sources, targets and any weights, all of one length")
        return columns
    array = _on_host(edges)
    if array.ndim != 2 or array.shape.count(2) != 1:
        raise _core.Error(
            f"cannot tell the edges in an array of shape {array.shape}; it must be edges x 2 or "
            "2 x edges, or else pass the tuple (sources, targets) or a SciPy matrix"
        )
    return list(array if len(array) == 2 else array.T)


def _from_edge_array(edges: Any, feature_rows: int) -> _Edges:
    sources, targets, *weights = _edge_columns(edges)
    ends = np.concatenate([sources, targets])
    if ends.size == 0:
        raise _core.Error("the graph has no edges")
    if not np.issubdtype(ends.dtype, np.integer):
        raise _core.Error(f"edges must hold integers, not {ends.dtype}")
    for end in (ends.min(), ends.max()):
        if not 0 <= end < _MOST_NODES:
            raise _core.Error(f"an edge names node {end}; nodes are from 0 to {_MOST_NODES - 1}")
    nodes = max(int(ends.max()) + 1, feature_rows)
    return _Edges(range(nodes), sources, targets, weights[0] if weights else None)


def _float32_weights(values: NDArray[Any] | None) -> NDArray[np.float32] | None:
    if values is None:
        return None
    given = np.asarray(values, np.float64)
    with np.errstate(over="ignore", under="ignore"):
        weights = np.ascontiguousarray(given, np.float32)
    lost = np.isfinite(given) & (given != 0) & ((weights == 0) | np.isinf(weights))
    if lost.any():
        first = lost.argmax()
        raise _core.Error(
            f"the weight {given[first]:g} does not fit 32 bits, and would become "
            f"{weights[first]:g}; multiply every weight by one factor"
        )
    return weights


def load(
    graph: Any,
    features: Features | None,
    directed: bool | None,
    weighted: bool | None,
    reading: Mapping[str, object],
) -> tuple[_core.Input, Sequence[Hashable]]:
    if isinstance(graph, str | os.PathLike):
        switches = {"directed": directed, "weighted": weighted}
        chosen = {name: bool(value) for name, value in switches.items() if value is not None}
        try:
            source = features.by_name() if features else None
            data = _core.from_file(graph, _reading.flags_of({**reading, **chosen}), source)
        except _core.Error as error:
            error.args = (_reading.in_keywords(str(error)),)
            raise
        return data, [name.decode(errors="surrogateescape") for name in data.names()]
    if reading:
        raise _core.Error(f"{', '.join(reading)} can be given only for a graph in a file")
    if hasattr(graph, "is_multigraph"):
        edges = _from_networkx(graph)
    elif hasattr(graph, "tocoo"):
        edges = _from_scipy(graph)
    else:
        edges = _from_edge_array(graph, features.numbered_nodes() if features else 0)
    if len(edges.nodes) > _MOST_NODES:
        raise _core.Error(f"the graph has over {_MOST_NODES} nodes")
    data = _core.from_arrays(
        len(edges.nodes),
        np.ascontiguousarray(edges.sources, np.int32),
        np.ascontiguousarray(edges.targets, np.int32),
        None if weighted is False else _float32_weights(edges.weights),
        edges.directed if directed is None else directed,
        features.in_order(edges.nodes, edges.sources, edges.targets) if features else None,
    )
    return data, edges.nodes
