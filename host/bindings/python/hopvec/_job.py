"""Runs one of the command's jobs on what Python holds."""

import inspect
import json
import os
import sys
import warnings
from collections.abc import Callable, Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from hopvec import _arrays, _core, _graphs, _keywords, _node_values, _options, _tables
from hopvec._features import Features, pop_nodes

Progress: TypeAlias = bool | Callable[[int, int], object] | None

_PLAIN_NOTES = (
    "header on line",
    "edges from",
    "weights from",
    "relations from",
    "two sides",
    "features",
)
_OF_ANY_GRAPH = {"directed", "weighted"}
_OF_A_TABLE = {"bipartite", "source_column", "target_column", "weight_column", "relation_column"}
_READ_ON_HOST = ("info", "recommend", "score")
_DEFAULTS = {"memory_limit": 0, "precision": "fp32"}


def _warn(message: str) -> None:
    frame, level = inspect.currentframe(), 1
    while frame is not None and Path(frame.f_code.co_filename).is_relative_to(
        Path(__file__).parent
    ):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)


class Job:
    """Takes the inputs, the graph first, and then runs."""

    def __init__(
        self, command: str, keywords: Mapping[str, Any], progress: Progress = None
    ) -> None:
        self.command = command
        self.keywords = {
            name: value
            for name, value in keywords.items()
            if value is not None and not (name in _DEFAULTS and value == _DEFAULTS[name])
        }
        self.graph: _graphs.Graph | None = None
        self.features: Features | None = None
        self.labels: _node_values.NodeValues | None = None
        self.of_subgraphs = False
        self.subgraph_keys: Any = None
        self.notes: list[str] = []
        self.log: list[str] = []
        self.report: dict[str, Any] = {}
        self.results: dict[str, Any] = {}
        self._inputs: dict[str, _core.Given] = {}
        self._reads_node_column = False
        self._progress = progress
        self._bar: Any = None
        self._kept = _core.Kept()

    def give(self, keyword: str, what: str, given: _core.Given | None) -> None:
        """Without `given`, `what` is a path."""
        self.keywords[keyword] = what
        if given is not None:
            self._inputs[f"--{keyword}"] = given

    def _gives_file(self, keyword: str, value: Any) -> bool:
        if not _tables.is_path(value) or _tables.is_parquet(value):
            return False
        self.give(keyword, os.fsdecode(value), None)
        return True

    def _gpu_for(self, *arrays: Any) -> str | None:
        """Where arrays may stay. Unless a device was chosen, it is the one that they are on."""
        found = next(filter(None, map(_arrays.gpu_of, arrays)), None)
        device = str(self.keywords.get("device", "auto"))
        if found is None or self.command in _READ_ON_HOST or device not in ("auto", "cuda", found):
            return None
        self.keywords["device"] = found
        return found

    def give_graph(
        self, given: Any, features: Any = None, labels: Any = None, *, adopt_nodes: bool = True
    ) -> None:
        """`adopt_nodes` adds a table's further nodes to a NetworkX graph."""
        graph = self.graph = _graphs.graph_of(given, bool(self.keywords.get("bipartite")))
        self.of_subgraphs = graph.table is None and _tables.is_path(given) and Path(given).is_dir()
        if graph.table is not None or graph.nodes is not None:
            allowed = _OF_ANY_GRAPH | (_OF_A_TABLE if graph.table else set())
            if unfit := (self.keywords.keys() & _options.Reading.__annotations__) - allowed:
                raise _core.Error(f"{min(unfit)} can be given only for a graph in a file")
        if graph.directed:
            self.keywords.setdefault("directed", True)
        if features is not None and self._gives_file("features", features):
            self._reads_node_column = True
        elif features is not None:
            self.features = Features(features, self.keywords.get("node_column"))
            self.features.drop_source_of(labels)
            if not hasattr(given, "tocoo"):
                self.features.add_nodes_to(graph)
            if adopt_nodes and self.features.keys is not None and isinstance(graph.nodes, list):
                graph.add_nodes(_tables.cells_of(self.features.keys))
        graph.settle_names()
        gpu = self._gpu_for(features, *graph.ends)
        self.give("input", graph.what, graph.given(gpu))
        if self.features is not None:
            scaled = self.keywords.get("scale_features") not in (False, "no")
            what = self.features.table.what if self.features.table else "features"
            self.give("features", what, self.features.given(graph, gpu, scaled))

    def rename_input(self, keyword: str) -> None:
        self.give(keyword, self.keywords.pop("input"), self._inputs.pop("--input", None))

    def give_links(self, keyword: str, given: Any) -> None:
        """Further edges, in any form that a graph may have."""
        if given is not None:
            links = _graphs.graph_of(given, bool(self.keywords.get("bipartite")))
            links.what = links.what.replace("the graph", f"the {keyword} links")
            links.settle_names()
            self.give(keyword, links.what, links.given(None))

    def row_keys(self) -> Any:
        """The nodes that the rows of an array stand for, unless they count from 0."""
        if self.features is not None and self.features.keys is not None:
            return self.features.keys
        if self.graph is None or self.graph.nodes is None:
            return None
        nodes = self.graph.nodes
        return np.arange(len(nodes)) if isinstance(nodes, range) else nodes

    def give_subgraphs(self, given: Any) -> None:
        if given is None:
            return
        self.of_subgraphs = True
        if not self._gives_file("subgraphs", given):
            listed = _node_values.members(given, self.row_keys())
            self.subgraph_keys = listed.values
            self.give("subgraphs", listed.what, listed.given(self.graph))

    def give_values(self, keyword: str, given: Any, keys: Any = None) -> None:
        """Labels or a split. `keys` are the nodes of an array's rows, if there is no graph."""
        if given is None:
            return
        if self._gives_file(keyword, given):
            self._reads_node_column = True
            return
        value_column = self.keywords.pop(f"{keyword.removesuffix('s')}_column", None)
        of_nodes = self.graph is not None and not self.of_subgraphs
        pairs = _node_values.node_values(
            given,
            keyword,
            (self.keywords.get("node_column"), value_column),
            self.row_keys() if of_nodes else keys,
            self.features if of_nodes else None,
        )
        self.give(keyword, pairs.what, pairs.given(self.graph if of_nodes else None))
        if keyword == "labels":
            self.labels = pairs

    def give_vectors(self, keyword: str, given: Any) -> Sequence[Hashable] | None:
        """Embeddings, a table, a mapping, an array or a path. Returns its rows' nodes, if named."""
        if given is None or self._gives_file(keyword, given):
            return None
        nodes = getattr(given, "nodes", None) or None
        if table := _tables.table_of(given, keyword):
            nodes = _tables.cells_of(pop_nodes(table, None))
            given = np.array([np.asarray(cells) for cells in table.columns]).T
        elif isinstance(given, Mapping) and nodes is None:
            nodes, given = list(given), list(given.values())
        vectors = _arrays.on_host(getattr(given, "vectors", given))
        if vectors.ndim != 2 or vectors.dtype.kind not in "biuf":
            raise _core.Error(f"{keyword} must have a row of numbers for each node")
        if nodes is None and self.graph is not None and self.graph.names:
            nodes = self.graph.nodes
        spell = self.graph.spell if self.graph else _tables.spell
        names = [spell(node) for node in nodes or ()]
        self.give(
            keyword, keyword, _core.dense_rows(np.ascontiguousarray(vectors, np.float32), names)
        )
        return nodes

    def run(self, **wanted: bool) -> None:
        if not self._reads_node_column:
            self.keywords.pop("node_column", None)
        self._kept = _core.Kept(**wanted)
        flags = _keywords.to_flags(self.command, self.keywords)
        try:
            report = _core.run_job(self.command, flags, self._inputs, self, self._kept)
        except _core.Error as error:
            error.args = (_keywords.in_keywords(str(error)),)
            raise
        finally:
            if self._bar is not None:
                self._bar.close()
        self.report, self.results = json.loads(report), self._kept.take()

    def nodes(self) -> Sequence[Hashable]:
        """Those of the results, in the library's order."""
        names: list[str] = self.results["names"]
        return names if self.graph is None or self.of_subgraphs else self.graph.nodes_named(names)

    def rows(self, preferred: Any = None) -> tuple[Sequence[Hashable], NDArray[Any] | None]:
        """The results' nodes in the caller's order, and their rows unless that is the library's.

        `preferred` gives named nodes their order and their type, as far as it has them.
        """
        names: list[str] = self.results["names"]
        graph = None if self.of_subgraphs else self.graph
        nodes = self.nodes()
        preferred = self.subgraph_keys if preferred is None else preferred
        counted = isinstance(nodes, range) and isinstance(preferred, np.ndarray)
        if preferred is not None and not (
            counted and np.array_equal(preferred, np.arange(len(nodes)))
        ):
            spell = graph.spell if graph else _tables.spell
            own = {spell(key): key for key in _tables.cells_of(preferred)}
            place = {name: row for row, name in enumerate(names)}
            if own.keys() == place.keys():
                return list(own.values()), np.array([place[name] for name in own])
            if graph is None or graph.nodes is None:
                numbered = own and all(type(key) is int for key in own.values())
                nodes = _graphs.integers_if_all_are(names) if numbered else nodes
        if graph is None or graph.nodes is None or graph.order is None:
            return nodes, None
        return graph.nodes, np.argsort(graph.order)

    def result(
        self, name: str, nodes: Sequence[Hashable], rows: NDArray[Any] | None
    ) -> tuple[Sequence[Hashable], Any]:
        """In the order that `rows()` gave. One on a GPU keeps the library's order."""
        exporter = self.results[name]
        if rows is not None and _arrays.gpu_of(exporter):
            nodes, rows = [nodes[place] for place in np.argsort(rows)], None
        values: Any = _arrays.taken(exporter, nodes)
        return nodes, values if rows is None else values[rows]

    # The library calls the rest.

    def say(self, message: str) -> None:
        self.log.append(_keywords.in_keywords(message))
        fresh = [_keywords.in_keywords(note) for note in self._kept.notes]
        for note in fresh:
            if (
                note not in self.notes
                and not note.startswith(_PLAIN_NOTES)
                and "no edge" not in note
            ):
                _warn(f"{self.keywords['input']}: {note}")
        self.notes = fresh

    def warn(self, message: str) -> None:
        _warn(_keywords.in_keywords(message))

    def show_progress(self, title: str, done: int, total: int) -> None:
        if callable(self._progress):
            self._progress(done, total)
        elif self._progress or (self._progress is None and sys.stderr.isatty()):
            if self._bar is None or self._bar.desc != title:
                self._bar = tqdm(desc=title, total=total, unit="step")
            self._bar.update(done - self._bar.n)
