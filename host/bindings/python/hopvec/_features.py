"""Brings each row of features to its node."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hopvec import _arrays, _core, _tables
from hopvec._graphs import Graph


def pop_nodes(table: _tables.Table, node_column: str | int | None) -> Any:
    """Takes out the column that names the nodes, unless the index does."""
    if node_column is not None:
        if node_column == getattr(table.index, "name", None) and node_column not in table.names:
            return table.index
        return table.pop(table.place_of(node_column, "node_column"))
    known = _core.find_node_column(table.names)
    if table.index is None:
        if not table.names:
            raise _core.Error(f"{table.what} has no columns")
        first = _tables.column(table.columns[0]).values
        measured = known is None and first.dtype.kind == "f" and (first % 1 > 0).any()
        return np.arange(table.rows) if measured else table.pop(known or 0)
    if known is not None:
        name, cells = table.names[known], _tables.cells_of(table.columns[known])
        if cells == _tables.cells_of(table.index):
            table.pop(known)
        elif len(set(cells)) == len(cells):
            raise _core.Error(
                f"{table.what}: the index names the nodes, but so may the column {name!r}; "
                f"use set_index({name!r}) or node_column={name!r}, or drop the column"
            )
    return table.index


class Features:
    """A table, an array, a tensor or a SciPy sparse matrix."""

    def __init__(self, given: Any, node_column: str | int | None) -> None:
        if _tables.library_of(given) == "pandas" and given.ndim == 1:
            given = given.to_frame()
        self.table = _tables.table_of(given, "features")
        self.keys: Any = None if self.table is None else pop_nodes(self.table, node_column)
        if self.table is None:
            stays = hasattr(given, "tocsr") or _arrays.gpu_of(given)
            self.values: Any = given if stays else _arrays.on_host(given)
            if (dimensions := len(self.values.shape)) != 2:
                raise _core.Error(f"features has {dimensions} dimensions, but must have 2")

    def add_nodes_to(self, graph: Graph) -> None:
        """An array of edges does not say how many nodes there are."""
        if self.table is None:
            graph.count_at_least(self.values.shape[0])
        elif isinstance(graph.nodes, range):
            numbers = [key for key in _tables.cells_of(self.keys) if isinstance(key, int)]
            graph.count_at_least(max(numbers, default=-1) + 1)

    def given(self, graph: Graph, gpu: str | None, scaled: bool) -> _core.Given:
        if self.table is None:
            return self._given_array(graph, gpu)
        named = zip(self.table.columns, self.table.names, strict=True)
        columns = [_tables.column(cells, name, as_names=False) for cells, name in named]
        if graph.nodes is None:
            nodes = _tables.column(self.keys, "index")
            return _core.frame(self.table.what, self.table.rows, [nodes, *columns])
        rows = self._rows_of(graph)
        if not scaled:
            rows = np.maximum(rows, 0)  # What is no node may not be missing either.
        nodes = _tables.column(graph.names or np.arange(len(rows)))
        return _core.frame(self.table.what, len(rows), [nodes, *(c.take(rows) for c in columns)])

    def _rows_of(self, graph: Graph) -> NDArray[np.int64]:
        """Each fixed node's row. A number that neither the edges nor the table have gets -1."""
        place: dict[str, int] = {}
        for row, key in enumerate(_tables.cells_of(self.keys)):
            if place.setdefault(graph.spell(key), row) != row:
                raise _core.Error(f"the features have two rows for the node {key!r}")
        names = graph.names or map(str, graph.nodes or ())
        rows = np.array([place.get(name, -1) for name in names], np.int64)
        lacking = np.flatnonzero(rows < 0)
        if len(lacking) > 0 and not graph.names:
            lacking = np.intersect1d(lacking, [_arrays.on_host(end) for end in graph.ends])
        if len(lacking) > 0:
            node = graph.nodes_named(graph.names)[lacking[0]]
            raise _core.Error(
                f"the graph has the node {node!r}, but the features have no row for it; "
                "pass an array to take their rows in the order of the nodes"
            )
        return rows

    def _given_array(self, graph: Graph, gpu: str | None) -> _core.Given:
        values = self.values
        if graph.order is None and gpu and _arrays.gpu_of(values) == gpu:
            return _core.dense_rows(_arrays.on_gpu(values, "float32"), [])
        values = values.tocsr() if hasattr(values, "tocsr") else _arrays.on_host(values)
        if graph.nodes is not None and values.shape[0] != len(graph.nodes):
            raise _core.Error(
                f"features has {values.shape[0]} rows, but the graph has {len(graph.nodes)} nodes"
            )
        if graph.order is not None and not isinstance(graph.rows_by_position(), range):
            values = values[graph.order]
        if hasattr(values, "indptr"):
            entries = np.ascontiguousarray(values.data, np.float32)
            return _core.sparse_rows(values.indptr, values.indices, entries, values.shape[1])
        narrow = np.can_cast(values.dtype, np.float32)
        try:
            values = np.ascontiguousarray(values, np.float32 if narrow else np.float64)
        except (TypeError, ValueError) as error:
            raise _core.Error(f"an array of features must hold numbers: {error}") from error
        return _core.dense_rows(values, [])
