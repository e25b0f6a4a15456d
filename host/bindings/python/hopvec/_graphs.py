"""Each kind of graph that a job takes, and the way from the job's names back to its nodes."""

import os
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hopvec import _arrays, _core, _tables

_MOST_NODES = 2**31 - 1


@dataclass
class Graph:
    """A path or a table names its nodes. Any other graph has fixed nodes, and arrays of edges."""

    what: str = "the graph"
    table: _tables.Table | None = None
    nodes: Sequence[Hashable] | None = None
    ends: Sequence[Any] = ()  # Sources and targets, as places in `nodes`.
    weights: Any = None
    directed: bool | None = None
    spell: Callable[[object], str] = _tables.spell
    # Of nodes that are objects. The library orders them by name, as it would those of a file.
    names: list[str] = field(default_factory=list)
    order: NDArray[Any] | None = None

    def add_nodes(self, more: Sequence[Hashable]) -> None:
        if isinstance(self.nodes, list):
            known = set(map(self.spell, self.nodes))
            self.nodes += [node for node in dict.fromkeys(more) if self.spell(node) not in known]

    def count_at_least(self, count: int) -> None:
        if isinstance(self.nodes, range):
            self.nodes = range(max(count, len(self.nodes)))

    def settle_names(self) -> None:
        if self.nodes is not None and len(self.nodes) > _MOST_NODES:
            raise _core.Error(f"the graph has over {_MOST_NODES} nodes")
        if not isinstance(self.nodes, list):
            return
        names = [self.spell(node) for node in self.nodes]
        if len(set(names)) < len(names) or "" in names:  # Such as 1 and "1".
            numbers = {node: str(number) for number, node in enumerate(self.nodes)}
            self.spell = lambda node: numbers.get(node, repr(node))
            names = list(numbers.values())
        order = _core.order_by_name(names)
        self.names = [names[place] for place in order]
        self.order = None if np.array_equal(order, np.arange(len(order))) else order

    def given(self, gpu: str | None) -> _core.Given | None:
        """`gpu` is the device on which arrays may stay."""
        if self.table is not None:
            columns = list(map(_tables.column, self.table.columns, self.table.names))
            return _core.frame(self.what, self.table.rows, columns)
        if self.nodes is None:
            return None
        if gpu and all(_arrays.gpu_of(end) == gpu for end in self.ends):
            ends: list[Any] = [_arrays.on_gpu(end, "int64") for end in self.ends]
        else:
            ends = [_arrays.on_host(end) for end in self.ends]
            if self.order is not None:
                places = np.argsort(self.order)
                ends = [places[end] for end in ends]
            ends = [np.ascontiguousarray(end, np.int32) for end in ends]
        return _core.edges(
            len(self.nodes), ends[0], ends[1], _float32_weights(self.weights), self.names
        )

    def nodes_named(self, names: list[str]) -> Sequence[Hashable]:
        """`names` are those of all the nodes, in the library's order."""
        if self.nodes is not None:
            return self.nodes if self.order is None else [self.nodes[row] for row in self.order]
        if self.table is None:
            return names
        first_row = [_tables.first_cell(cells) for cells in self.table.columns]
        has_text_ids = any(isinstance(cell, str) and cell in names for cell in first_row)
        return names if has_text_ids else integers_if_all_are(names)


def integers_if_all_are(names: list[str]) -> Sequence[Hashable]:
    try:
        numbers = [int(name) for name in names]
    except ValueError:
        return names
    return numbers if list(map(str, numbers)) == names else names


def _float32_weights(values: Any) -> NDArray[np.float32] | None:
    if values is None:
        return None
    try:
        given = np.asarray(_arrays.on_host(values), np.float64).reshape(-1)
    except (TypeError, ValueError) as error:
        raise _core.Error(f"the graph's weights must be numbers: {error}") from error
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


def _from_networkx(graph: Any) -> Graph:
    nodes = list(graph)
    if set(nodes) == set(range(len(nodes))):  # Row i of any array, given or made, is then node i.
        nodes.sort()
    number = {node: position for position, node in enumerate(nodes)}
    edges = list(graph.edges(data="weight"))
    ends = np.array([(number[u], number[v]) for u, v, _ in edges], np.int64).reshape(-1, 2)
    weights = None
    if any(weight is not None for _, _, weight in edges):
        weights = np.array([1 if weight is None else weight for _, _, weight in edges])
    return Graph(
        nodes=nodes, ends=list(ends.T), weights=weights, directed=graph.is_directed() or None
    )


def _entries(matrix: Any) -> Any:
    entries = matrix.tocoo(copy=True)
    if entries.dtype != bool:  # Repeated entries must not overflow a narrow type as they add up.
        entries.data = entries.data.astype(np.float64)
    entries.sum_duplicates()
    entries.eliminate_zeros()
    return entries


def _from_scipy(matrix: Any) -> Graph:
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise _core.Error(
            f"a graph's matrix must be square, but its shape is {matrix.shape}; pass "
            "bipartite=True for one with two sides"
        )
    entries = _entries(matrix)
    weights = entries.data if (entries.data != 1).any() else None
    return Graph(nodes=range(matrix.shape[0]), ends=[entries.row, entries.col], weights=weights)


def _sliceable(array: Any) -> Any:
    stays = (
        _arrays.gpu_of(array) and hasattr(array, "max") and not getattr(array, "is_sparse", False)
    )
    return array if stays else _arrays.on_host(array)


def _edge_columns(edges: Any) -> Sequence[Any]:
    if isinstance(edges, tuple):
        columns = [_sliceable(column) for column in edges]
        if len(columns) not in (2, 3) or any(
            c.ndim != 1 or len(c) != len(columns[0]) for c in columns
        ):
            raise _core.Error("a tuple holds sources, targets and any weights, all of one length")
        return columns
    array = _sliceable(edges)
    shape = tuple(array.shape)
    if len(shape) != 2 or shape.count(2) != 1:
        raise _core.Error(
            f"cannot tell the edges in an array of shape {shape}; it must be edges x 2 or "
            "2 x edges, or else pass the tuple (sources, targets) or a SciPy matrix"
        )
    return [array[0], array[1]] if shape[0] == 2 else [array[:, 0], array[:, 1]]


def _from_edge_array(edges: Any) -> Graph:
    sources, targets, *weights = _edge_columns(edges)
    if len(sources) == 0:
        raise _core.Error("the graph has no edges")
    for ends in (sources, targets):
        if "int" not in str(ends.dtype):
            raise _core.Error(
                f"edges must hold integers, not {ends.dtype}; a table may name its nodes"
            )
    extremes = [int(bound) for ends in (sources, targets) for bound in (ends.min(), ends.max())]
    for end in extremes:
        if not 0 <= end < _MOST_NODES:
            raise _core.Error(f"an edge names node {end}; nodes are from 0 to {_MOST_NODES - 1}")
    return Graph(
        nodes=range(max(extremes) + 1),
        ends=[sources, targets],
        weights=weights[0] if weights else None,
    )


def is_pyg_data(graph: Any) -> bool:
    return hasattr(graph, "node_stores")


def _from_pyg(data: Any) -> Graph:
    if hasattr(data, "edge_types") or data.edge_index is None:
        raise _core.Error("a PyG graph must be a Data with an edge_index; see to_homogeneous()")
    graph = _from_edge_array(tuple(data.edge_index))
    graph.weights = data.edge_weight
    graph.count_at_least(data.num_nodes)
    return graph


def _with_two_sides(given: Any) -> Graph:
    """A matrix's rows and columns, or an array's sources and targets, are numbered apart."""
    if hasattr(given, "tocoo"):
        entries = _entries(given)
        columns = [entries.row, entries.col]
        columns += [entries.data] if (entries.data != 1).any() else []
    else:
        listed = _from_edge_array(given)
        columns = [*listed.ends, *([] if listed.weights is None else [listed.weights])]
    names = ["source", "target", "weight"][: len(columns)]
    cells = [_arrays.on_host(column) for column in columns]
    return Graph(table=_tables.Table("the graph", len(cells[0]), names, cells))


def graph_of(given: Any, bipartite: bool = False) -> Graph:
    if table := _tables.table_of(given, "the graph"):
        return Graph(table.what, table)
    if _tables.is_path(given):
        return Graph(os.fsdecode(given))
    if is_pyg_data(given):
        return _from_pyg(given)
    if hasattr(given, "is_multigraph"):
        return _from_networkx(given)
    if bipartite:
        return _with_two_sides(given)
    return _from_scipy(given) if hasattr(given, "tocoo") else _from_edge_array(given)
