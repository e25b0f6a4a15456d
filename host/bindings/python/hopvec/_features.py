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
    counts_rows = not isinstance(table.index, list) and np.array_equal(
        table.index, np.arange(table.rows)
    )
    for place, name in list(enumerate(table.names)):
        if place == known or (counts_rows and (place == 0 or name.lower().endswith("id"))):
            _refuse_rival(table, place, by_its_name=place == known)
    if known is not None and _tables.cells_of(table.columns[known]) == _tables.cells_of(
        table.index
    ):
        table.pop(known)
    return table.index


def _refuse_rival(table: _tables.Table, place: int, *, by_its_name: bool) -> None:
    """A column is the index's rival if it has the same numbers in another order."""
    name = table.names[place]
    cells = list(map(_tables.spell, _tables.cells_of(table.columns[place])))
    index = list(map(_tables.spell, _tables.cells_of(table.index)))
    if cells != index and (
        len(set(cells)) == len(cells) if by_its_name else set(cells) == set(index)
    ):
        raise _core.Error(
            f"{table.what}: the index names the nodes, but so may the column {name!r}; "
            f"use set_index({name!r}) or node_column={name!r}, or drop or move the column"
        )


class Features:
    """A table, an array, a tensor or a SciPy sparse matrix."""

    def __init__(self, given: Any, node_column: str | int | None) -> None:
        if _tables.library_of(given) == "pandas" and given.ndim == 1:
            given = given.to_frame()
        self.table = _tables.table_of(given, "features")
        self.frame = given if _tables.library_of(given) == "pandas" else None
        if hasattr(given, "vectors"):  # Embeddings.
            nodes, given = given.nodes, given.vectors
            if not isinstance(nodes, range):
                columns = list(_arrays.on_host(given).T)
                names = list(map(str, range(len(columns))))
                self.table = _tables.Table("features", len(nodes), names, columns, list(nodes))
        self.keys: Any = None if self.table is None else pop_nodes(self.table, node_column)
        if self.table is None:
            stays = hasattr(given, "tocsr") or _arrays.gpu_of(given)
            self.values: Any = given if stays else _arrays.on_host(given)
            if (dimensions := len(self.values.shape)) != 2:
                raise _core.Error(f"features has {dimensions} dimensions, but must have 2")

    def drop_source_of(self, labels: Any) -> None:
        """The library finds a column that holds the labels, if it is of plain numbers or text."""
        name = str(getattr(labels, "name", None))
        if self.table is None or name not in self.table.names or self.table.rows == 0:
            return
        place = self.table.names.index(name)
        cells = self.table.columns[place]
        if _tables.column(cells).categorical or not all(
            isinstance(cell, str | int | float) or not _tables.spell(cell)
            for cell in _tables.cells_of(cells)
        ):
            self.table.pop(place)

    def nodes_of(self, series: Any, what: str) -> Any:
        """Beside a node column, a Series' index may be of the frame's rows, or of the nodes."""
        if self.frame is None or self.keys is self.frame.index or not self.frame.index.is_unique:
            return series.index
        rows = self.frame.index.get_indexer(series.index)
        if (rows < 0).any() or series.index.name == self.keys.name:
            return series.index
        by_row = self.keys.iloc[rows]
        own = self.frame.get(series.name)
        if (
            (own is not None and own.iloc[rows].equals(series))
            or not series.index.isin(self.keys).all()
            or by_row.to_list() == series.index.to_list()
        ):
            return by_row
        raise _core.Error(
            f"the index of {what} may be of the features' rows, or of their nodes; "
            f"use set_index({self.keys.name!r}) on the features, and index {what} by node"
        )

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
        if graph.order is not None:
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
