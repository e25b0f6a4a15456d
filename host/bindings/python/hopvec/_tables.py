"""pandas, Polars and Arrow tables, as the columns that the library's readers take."""

import importlib
import os
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hopvec import _arrays, _core


@dataclass(frozen=True)
class Column:
    """As FrameColumn in host/io/frame.hpp. With `bounds`, the values are the bytes of texts."""

    values: NDArray[Any]
    bounds: NDArray[np.int64] | None = None
    picks: NDArray[np.int64] | None = None
    categorical: bool = False
    name: str = ""

    def take(self, rows: NDArray[np.int64]) -> "Column":
        """-1 gives a missing cell."""
        picks = rows if self.picks is None else np.where(rows < 0, -1, self.picks[rows])
        return replace(self, picks=picks)


def needed(module: str, purpose: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(f"{purpose} needs {module.partition('.')[0]}") from error


def library_of(value: object) -> str:
    """Of a subclass too, such as GeoPandas' frame."""
    names = (kind.__module__.partition(".")[0] for kind in type(value).__mro__)
    return next((name for name in names if name in ("pandas", "polars", "pyarrow")), "")


def spell(cell: object) -> str:
    """As a file would hold it. 7.0 is 7, since one gap turns a column of integers into floats."""
    if isinstance(cell, float | np.floating):
        return "" if np.isnan(cell) else repr(float(cell) + 0.0).removesuffix(".0")
    if isinstance(cell, bytes):
        return cell.decode(errors="surrogateescape")
    return "" if cell is None or type(cell).__name__ in ("NAType", "NaTType") else str(cell)


def cells_of(values: Any) -> list[Any]:
    for method in ("to_pylist", "to_list"):
        if hasattr(values, method):
            return list(getattr(values, method)())
    return (
        list(values)
        if isinstance(values, list | tuple | range)
        else _arrays.on_host(values).tolist()
    )


def first_cell(values: Any) -> Any:
    return cells_of(getattr(values, "iloc", values)[:1])[0]


def _texts(cells: list[Any] | NDArray[Any]) -> Column:
    objects = np.fromiter(cells, object, len(cells)) if isinstance(cells, list) else cells
    bounds, values = _core.pack_texts(np.ascontiguousarray(objects, object), spell)
    return Column(values, bounds)


def _from_numpy(values: NDArray[Any], as_names: bool) -> Column:
    kind = values.dtype.kind
    if kind == "b" and as_names:
        return _texts([False, True]).take(values.astype(np.int64))
    if kind in "mM" and not as_names:
        origin = np.zeros((), values.dtype)
        return Column((values - origin) / np.timedelta64(1, "s"))
    if kind == "f":
        return Column(np.ascontiguousarray(values, np.float64))
    if kind in "bi" or (kind == "u" and values.max(initial=0) < 2**63):
        return Column(np.ascontiguousarray(values, np.int64))
    return _texts(values)


def _with_gaps(integers: NDArray[Any], missing: Any) -> Column:
    whole = _from_numpy(integers, True)
    return whole.take(np.where(missing, -1, np.arange(len(integers)))) if missing.any() else whole


def _coded(categories: Any, codes: Any, as_names: bool) -> Column:
    picked = column(categories, as_names=as_names).take(np.ascontiguousarray(codes, np.int64))
    return replace(picked, categorical=True)


def _from_arrow(values: Any, as_names: bool) -> Column:
    arrow = needed("pyarrow", "an Arrow table")
    kind, types = values.type, arrow.types
    if types.is_string(kind) or types.is_large_string(kind) or str(kind) == "string_view":
        values = values.cast(arrow.large_string()).fill_null("")
    if isinstance(values, arrow.ChunkedArray):
        values = values.combine_chunks()
    if types.is_large_string(values.type):
        _, bounds, text = values.buffers()
        own_bounds = np.frombuffer(bounds, np.int64)[values.offset :]
        return Column(np.frombuffer(text or b"", np.uint8), own_bounds)
    if types.is_dictionary(kind):
        return _coded(values.dictionary, values.indices.cast("int64").fill_null(-1), as_names)
    if types.is_integer(kind):
        return _with_gaps(np.asarray(values.fill_null(0)), np.asarray(values.is_null()))
    return _from_numpy(values.to_numpy(zero_copy_only=False), as_names)


def _from_polars(values: Any, as_names: bool) -> Column:
    polars = needed("polars", "a Polars table")
    if values.dtype in (polars.String, polars.Categorical, polars.Enum):
        texts = values.cast(polars.String).fill_null("")
        bounds = np.zeros(len(texts) + 1, np.int64)
        np.cumsum(texts.str.len_bytes().to_numpy(), out=bounds[1:], dtype=np.int64)
        joined = texts.str.join("").cast(polars.Binary).item()
        return Column(np.frombuffer(joined, np.uint8), bounds, None, values.dtype != polars.String)
    if values.dtype.is_integer():
        return _with_gaps(values.fill_null(0).to_numpy(), values.is_null().to_numpy())
    if values.dtype.is_nested():
        return _texts(values.to_list())
    return _from_numpy(values.to_numpy(), as_names)


def _from_pandas(values: Any, as_names: bool) -> Column:
    dtype = values.dtype
    if not hasattr(values, "array"):  # Such as a Categorical.
        values = needed("pandas", "its arrays").Series(values)
    if isinstance(dtype, np.dtype):
        return _from_numpy(values.to_numpy(), as_names)
    if dtype.name == "category":
        return _coded(dtype.categories, values.array.codes, as_names)
    if str(getattr(dtype, "storage", "")).startswith("pyarrow"):
        return _from_arrow(values.array.__arrow_array__(), as_names)
    if dtype.kind in "iu":
        return _with_gaps(values.to_numpy(dtype.numpy_dtype, na_value=0), np.asarray(values.isna()))
    if dtype.kind == "f":
        return Column(np.ascontiguousarray(values.to_numpy(np.float64, na_value=np.nan)))
    if dtype.kind == "M":  # With a time zone.
        return _from_numpy(values.array.tz_convert(None).to_numpy(), as_names)
    return _texts(np.asarray(values, object))


def column(values: Any, name: str = "", *, as_names: bool = True) -> Column:
    """`as_names` spells truth values and dates, which otherwise become numbers."""
    readers = {"pandas": _from_pandas, "polars": _from_polars, "pyarrow": _from_arrow}
    if reader := readers.get(library_of(values)):
        made = reader(values, as_names)
    elif isinstance(values, list | tuple):
        made = _texts(list(values))
    else:
        made = _from_numpy(_arrays.on_host(values), as_names)
    return replace(made, name=name)


@dataclass
class Table:
    what: str  # As messages name it.
    rows: int
    names: list[str]
    columns: list[Any]
    index: Any = None

    def place_of(self, choice: str | int, keyword: str) -> int:
        if isinstance(choice, int) and 1 <= choice <= len(self.names):
            return choice - 1
        if isinstance(choice, str) and self.names.count(choice) == 1:
            return self.names.index(choice)
        raise _core.Error(
            f"{self.what}: {keyword} {choice!r} is not the name of one column, nor a position from "
            f"1 to {len(self.names)}{_core.suggestion(str(choice), self.names)}"
        )

    def pop(self, place: int) -> Any:
        del self.names[place]
        return self.columns.pop(place)


def _from_arrow_table(what: str, given: Any) -> Table:
    table = Table(what, given.num_rows, list(given.column_names), list(given.columns))
    for index in (given.schema.pandas_metadata or {}).get("index_columns", [])[:1]:
        if isinstance(index, dict):
            numbers = np.arange(index["start"], index["stop"], index["step"])
            if len(numbers) == table.rows and _core.find_node_column(table.names) is None:
                table.index = numbers
        elif index in table.names:
            table.index = table.pop(table.names.index(index))
    return table


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def is_parquet(value: Any) -> bool:
    return is_path(value) and Path(value).suffix.lower() in (".parquet", ".pq")


def table_of(given: Any, what: str) -> Table | None:
    """None unless it is a table, or the path of a Parquet file."""
    if is_parquet(given):
        parquet, path = needed("pyarrow.parquet", "a Parquet file"), Path(given)
        try:
            # Through the local file system, so that no name is taken for a URL.
            return _from_arrow_table(str(path), parquet.read_table(path.absolute()))
        except (OSError, ValueError) as error:
            cause = error if path.exists() else "No such file or directory"
            raise _core.Error(f"cannot read {path}: {cause}") from error
    library = library_of(given)
    if library == "pandas" and given.ndim == 2:
        names = [str(name) for name in given.columns]
        return Table(what, len(given), names, [cells for _, cells in given.items()], given.index)
    if library == "polars" and hasattr(given, "lazy"):
        given = given.lazy().collect()
        return Table(what, len(given), list(given.columns), given.get_columns())
    if library == "pyarrow" and hasattr(given, "schema"):
        return _from_arrow_table(what, given)
    return None


def labelled(
    values: Any, nodes: Sequence[Hashable], columns: Sequence[Hashable] | None = None
) -> Any:
    """A pandas Series, or for a matrix a DataFrame, that is indexed by node."""
    pandas = needed("pandas", "a DataFrame")
    index = pandas.Index(nodes, name="node", tupleize_cols=False)
    if len(values.shape) == 1:
        return pandas.Series(np.asarray(values), index, copy=True)
    return pandas.DataFrame(np.asarray(values), index, columns, copy=True)
