"""Brings each row of the features that `embed` takes to its node."""

import numbers
import os
import warnings
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hopvec import _core

# These follow the rules for a table in a file.
_ANSWER_COLUMNS = ("label", "labels", "class", "split")
_NODE_COLUMNS = ("node", "nodeid", "id", "nodename", "vertexid", "vertex")
_FEWEST_TO_JUDGE = 10
_MOST_DIFFERENT_SHARE = 0.8


def _key(column_name: object) -> str:
    return "".join(filter(str.isalnum, str(column_name).lower()))


def _encoded(name: object, column: Any) -> NDArray[Any]:
    """A DataFrame's column as one or more of numbers, with NaN where one is missing."""
    if column.dtype.kind in "mM":
        column = (column - column.min()).dt.total_seconds()
    if column.dtype.kind in "biuf":
        return np.asarray(column.to_numpy(np.float64, na_value=np.nan))
    codes, values = column.factorize()  # A missing cell's code is -1.
    is_category = column.dtype.name == "category"
    if not is_category and all(isinstance(value, numbers.Number | np.bool_) for value in values):
        return np.asarray(np.array([*values, np.nan], np.float64)[codes])
    present = np.count_nonzero(codes >= 0)
    if present >= _FEWEST_TO_JUDGE and len(values) >= _MOST_DIFFERENT_SHARE * present:
        raise _core.Error(
            f"the features' column {name!r} has {len(values)} different texts in {present} rows, "
            "so it holds no categories; drop it, or if it names the nodes, make it the index"
        )
    return np.asarray(codes[:, None] == np.argsort([str(value) for value in values]))


def _table_values(frame: Any) -> NDArray[Any]:
    columns = []
    for name, column in frame.items():
        if _key(name) in _ANSWER_COLUMNS:
            warnings.warn(f"the column {name!r} is left out of the features", stacklevel=4)
        elif _key(name) not in _NODE_COLUMNS:
            columns.append(_encoded(name, column))
        elif column.tolist() != frame.index.tolist():
            raise _core.Error(
                f"the features' index names their nodes, but so may the column {name!r}; "
                f"use set_index({name!r}), or drop the column"
            )
    if not columns:
        raise _core.Error("the features have no columns")
    return np.column_stack(columns)


def _rounded(values: NDArray[Any], scaled: bool) -> NDArray[np.float32]:
    """A column that is far from 0 for its range loses its offset first, and keeps its digits."""
    if scaled and values.size > 0 and not np.can_cast(values.dtype, np.float32):
        values = np.asarray(values, np.float64)
        low, high = np.fmin.reduce(values), np.fmax.reduce(values)
        narrow = (low < high) & (high < low + 2.0**-12 * np.abs(low))
        if narrow.any():
            values = values - np.where(narrow, low, 0)
    return np.ascontiguousarray(values, np.float32)


class Features:
    """A path, a DataFrame, an array, a tensor or a SciPy sparse matrix."""

    def __init__(self, given: Any, node_column: str | int | None, scaled: bool) -> None:
        self._scaled = scaled
        self._index: Any = None
        self._file = None
        if isinstance(given, str | os.PathLike):
            self._file = _core.feature_file(given, str(node_column or ""), scaled)
            return
        if node_column is not None:
            raise _core.Error("node_column is for features in a file; a DataFrame has its index")
        if hasattr(given, "iloc"):
            if not given.index.is_unique:
                repeated = given.index[given.index.duplicated()].tolist()[0]
                raise _core.Error(f"the features have two rows for the node {repeated!r}")
            self._index = given.index
            given = _table_values(given.to_frame() if given.ndim == 1 else given)
        elif hasattr(given, "detach"):  # A tensor, which may be on a GPU.
            given = given.detach().cpu().to_dense()
        self._values: Any = given.tocsr() if hasattr(given, "tocsr") else np.asarray(given)
        if self._values.ndim != 2:
            raise _core.Error(f"features has {self._values.ndim} dimensions, but must have 2")

    def numbered_nodes(self) -> int:
        """How many nodes it has rows for, if the nodes are numbers from 0."""
        if self._file is not None:
            return 0
        if self._index is None:
            return int(self._values.shape[0])
        counts = self._index.dtype.kind in "iu" and len(self._index) > 0
        return int(self._index.max()) + 1 if counts else 0

    def by_name(self) -> _core.FeatureSource:
        """For a graph in a file, whose nodes are text."""
        if self._file is not None:
            return self._file
        nodes = [] if self._index is None else self._index
        return self._source(self._values, [str(n).encode(errors="surrogateescape") for n in nodes])

    def in_order(self, nodes: Sequence[Hashable], *ends: NDArray[Any]) -> _core.FeatureSource:
        """`ends` hold the places in `nodes` that have an edge."""
        if self._file is not None:
            raise _core.Error(
                "a file of features goes with a graph in a file; pass an array instead"
            )
        values = self._values
        if self._index is not None:
            place = {node: row for row, node in enumerate(self._index)}
            rows = np.array([place.get(node, -1) for node in nodes], np.int64)
            # A number that neither the edges nor the index have is only a gap among the others.
            needed = np.concatenate(ends) if isinstance(nodes, range) else np.arange(len(nodes))
            if len(lacking := needed[rows[needed] < 0]) > 0:
                raise _core.Error(
                    f"the graph has the node {nodes[lacking[0]]!r}, but the features' index does "
                    "not; pass to_numpy() to take their rows in the order of the nodes"
                )
            values = values[rows].astype(np.float64, copy=False)
            values[rows < 0] = np.nan if self._scaled else 0
        elif not isinstance(nodes, range) and set(nodes) == set(range(values.shape[0])):
            values = values[np.array(nodes, np.int64)]
        return self._source(values, [])

    def _source(self, values: Any, names: list[bytes]) -> _core.FeatureSource:
        if isinstance(values, np.ndarray):
            return _core.dense_features(_rounded(values, self._scaled), names)
        return _core.sparse_features(
            np.ascontiguousarray(values.indptr, np.int64),
            np.ascontiguousarray(values.indices, np.int32),
            np.ascontiguousarray(values.data, np.float32),
            values.shape[1],
        )
