"""Labels, splits and subgraphs: each is a list of nodes, with a value beside each."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from hopvec import _arrays, _core, _tables
from hopvec._features import Features, pop_nodes
from hopvec._graphs import Graph

_SEVERAL = (list, tuple, set, frozenset, range, np.ndarray)


@dataclass
class NodeValues:
    what: str
    keys: Any
    values: Any

    def given(self, graph: Graph | None) -> _core.Given:
        keys = self.keys
        if graph is not None and graph.spell is not _tables.spell:
            keys = [graph.spell(key) for key in _tables.cells_of(keys)]
        columns = [_tables.column(keys, "index"), _tables.column(self.values)]
        return _core.frame(self.what, len(keys), columns)


def _one_to_a_row(pairs: NodeValues) -> NodeValues:
    kind = getattr(getattr(pairs.values, "dtype", None), "kind", "O")
    cells = _tables.cells_of(pairs.values) if kind == "O" else []
    if not any(isinstance(cell, _SEVERAL) for cell in cells):
        return pairs
    rows = [
        (key, value)
        for key, cell in zip(_tables.cells_of(pairs.keys), cells, strict=True)
        for value in (cell if isinstance(cell, _SEVERAL) else [cell])
    ]
    return NodeValues(pairs.what, [key for key, _ in rows], [value for _, value in rows])


def _by_position(given: Any, what: str, keys: Any) -> NodeValues:
    if isinstance(given, np.ma.MaskedArray):
        given = given.tolist()
    if not _tables.library_of(given) and not isinstance(given, list | tuple):
        given = _arrays.on_host(given)
        if given.ndim == 2 and given.shape[1] == 1:
            given = given[:, 0]
        elif given.ndim == 2 and np.isin(given, (0, 1)).all():
            given = [np.flatnonzero(row).tolist() for row in given]
        elif given.ndim != 1:
            raise _core.Error(f"{what} needs a value for each node, or a 0 or 1 for each class")
    if keys is None:
        keys = np.arange(len(given))
    if len(keys) != len(given):
        raise _core.Error(f"{what} has {len(given)} values, but there are {len(keys)} nodes")
    return NodeValues(what, keys, given)


def node_values(
    given: Any,
    what: str,
    columns: tuple[str | int | None, str | int | None],
    keys: Any,
    features: Features | None = None,
) -> NodeValues:
    """`columns` choose a table's nodes and values.

    `keys` are the nodes of an array's rows.
    """
    keyword = "label_column" if what == "labels" else f"{what}_column"
    node_column, value_column = columns
    if table := _tables.table_of(given, what):
        if value_column is not None:
            values = table.columns[table.place_of(value_column, keyword)]
        own_keys = pop_nodes(table, node_column)
        if value_column is None and len(table.columns) != 1:
            raise _core.Error(
                f"{table.what} has the columns {table.names}; give one as a Series, or choose the "
                f"nodes with node_column and the values with {keyword}"
            )
        pairs = NodeValues(
            table.what, own_keys, table.columns[0] if value_column is None else values
        )
    elif value_column is not None:
        raise _core.Error(f"{keyword} is for {what} in a table or a file")
    elif isinstance(given, Mapping):
        pairs = NodeValues(what, list(given), list(given.values()))
    elif _tables.library_of(given) == "pandas" and hasattr(given, "index"):
        pairs = NodeValues(what, features.nodes_of(given, what) if features else given.index, given)
    else:
        pairs = _by_position(given, what, keys)
    return _one_to_a_row(pairs)


def members(given: Any, keys: Any) -> NodeValues:
    """Of subgraphs: a mapping gives each one's nodes, and anything else each node's subgraph."""
    if not isinstance(given, Mapping):
        return node_values(given, "subgraphs", (None, None), keys)
    listed = node_values(given, "subgraphs", (None, None), None)
    return NodeValues(listed.what, listed.values, listed.keys)


def pyg_split(data: Any) -> Any:
    masks = {part: getattr(data, f"{part}_mask", None) for part in ("train", "val", "test")}
    if masks["train"] is None:
        return None
    parts = np.full(data.num_nodes, "", object)
    for part, mask in masks.items():
        if mask is None:
            continue
        chosen = _arrays.on_host(mask)
        if chosen.shape != parts.shape or (parts[chosen.astype(bool)] != "").any():
            raise _core.Error(
                f"{part}_mask must have one value for each node, and overlap no other"
            )
        parts[chosen.astype(bool)] = part
    return parts
