import tempfile
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from hopvec import _arrays, _core, _graphs, _keywords, _links, _node_values, _options, _tables
from hopvec._embed import Embeddings
from hopvec._job import Job, Progress

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass
class _Result:
    nodes: Sequence[Hashable]
    values: Any
    in_pandas: bool


def _typed_classes(names: list[str]) -> list[Hashable]:
    """A file holds text, so those that look like integers or truth values become such."""
    if set(names) == {"False", "True"}:
        return [name == "True" for name in names]
    return list(_graphs.integers_if_all_are(names))


def _preferred_order(job: Job) -> Any:
    """That of the features' rows, or else of the labels."""
    keys = None if job.of_subgraphs else job.row_keys()
    return job.labels.keys if keys is None and job.labels else keys


class Model:
    """A trained encoder, which `train` and `load` give.

    `metrics` is what `hopvec train --json` prints, `classes` names the columns of `predict_proba`,
    and `log` has what the command would have said.
    """

    def __init__(self, core: _core.Model, metrics: Mapping[str, Any] | None = None) -> None:
        self._core = core
        self.metrics = dict(metrics or {})
        self.classes = _typed_classes(core.classes) or list(range(core.class_count))
        self.log: list[str] = []
        self._in_pandas = False
        self._trained_on: dict[str, _Result] = {}

    def save(self, path: str | PathLike[str]) -> None:
        """Writes safetensors to `path`, whole or not at all, for `load`, the command, C or C++."""
        self._core.save(path)

    @_keywords.takes(_options.ApplyOptions, "embed")
    def predict(
        self,
        graph: Any = None,
        *,
        features: Any = None,
        subgraphs: Any = None,
        keep_on_device: bool = False,
        **options: "Unpack[_options.ApplyOptions]",
    ) -> Any:
        """Each node's class, or a regression's number.

        It is a Series if the labels or an input were pandas', and otherwise a NodeArray. Nodes that
        may have several classes get a truth value for each. A DeviceArray has places in `classes`.

        graph, features, subgraphs: as for `train`. Without a graph, it is the training graph's.
        keep_on_device: results that a GPU made stay there, each as a DeviceArray.
        """
        result = self._result("predictions", graph, features, subgraphs, keep_on_device, options)
        values = result.values
        if isinstance(values, _arrays.DeviceArray):
            return values
        if self._core.multi_label:
            values = values.astype(bool)
        elif not self._core.regresses:
            plain = len(set(map(type, self.classes))) == 1 and np.isscalar(self.classes[0])
            values = (np.array(self.classes) if plain else np.fromiter(self.classes, object))[
                values
            ]
        return self._shaped(result, values)

    @_keywords.takes(_options.ApplyOptions, "embed")
    def predict_proba(
        self,
        graph: Any = None,
        *,
        features: Any = None,
        subgraphs: Any = None,
        keep_on_device: bool = False,
        **options: "Unpack[_options.ApplyOptions]",
    ) -> Any:
        """Each node's probability of each of `classes`, as a DataFrame or as for `predict`.

        graph, features, subgraphs: as for `train`. Without a graph, it is the training graph's.
        keep_on_device: results that a GPU made stay there, each as a DeviceArray.
        """
        if self._core.regresses:
            raise _core.Error("a regression predicts numbers, so it has no probabilities")
        result = self._result("probabilities", graph, features, subgraphs, keep_on_device, options)
        return self._shaped(result, result.values)

    @_keywords.takes(_options.ApplyOptions, "embed")
    def embed(
        self,
        graph: Any = None,
        *,
        features: Any = None,
        subgraphs: Any = None,
        keep_on_device: bool = False,
        **options: "Unpack[_options.ApplyOptions]",
    ) -> Embeddings:
        """Each node's vector.

        graph, features, subgraphs: as for `train`. Without a graph, it is the training graph's.
        keep_on_device: results that a GPU made stay there, each as a DeviceArray.
        """
        result = self._result("embeddings", graph, features, subgraphs, keep_on_device, options)
        shared = graph is None and isinstance(result.values, np.ndarray)
        embeddings = Embeddings(result.nodes, result.values.copy() if shared else result.values)
        embeddings._encoder = self
        return embeddings

    @property
    def relations(self) -> list[str]:
        """The names of those that it was trained on, if it was trained on triples."""
        return self._core.relations

    @_keywords.takes(_options.LinkOptions, "recommend")
    def recommend(
        self,
        graph: Any,
        top: int = 10,
        *,
        relation: Hashable | None = None,
        features: Any = None,
        **options: "Unpack[_options.LinkOptions]",
    ) -> _links.Links:
        """Each node's likeliest new links, best first, as `hopvec recommend` lists them.

        graph: the links that are known, as for `embed`. Its nodes, or its left ones, are served.
        top: how many for each.
        relation: for a model of triples, the one whose tails are listed.
        features: for a model that reads them.
        """
        named = None if relation is None else _tables.spell(relation)
        return _links.recommend(
            self._core, graph, features, {**options, "top": top, "relation": named}
        )

    @_keywords.takes(_options.LinkOptions, "score")
    def score(
        self,
        links: Any,
        *,
        graph: Any = None,
        features: Any = None,
        **options: "Unpack[_options.LinkOptions]",
    ) -> NDArray[np.float32]:
        """A score for each pair or triple, in order, as `hopvec score` gives. Higher is likelier.

        links: a table, an array or a path.
        graph, features: what a model that keeps no vectors is to embed.
        """
        return _links.score(self._core, links, graph, features, options)

    def _shaped(self, result: _Result, values: Any) -> Any:
        if isinstance(values, _arrays.DeviceArray):
            return values
        if result.in_pandas:
            return _tables.labelled(values, result.nodes, self.classes)
        return _arrays.with_nodes(np.array(values), result.nodes)

    def _result(
        self,
        name: str,
        graph: Any,
        features: Any,
        subgraphs: Any,
        on_device: bool,
        options: Mapping[str, Any],
    ) -> _Result:
        if graph is None:
            if not self._trained_on or options or features is not None or subgraphs is not None:
                raise _core.Error(
                    "give the graph: only a model from train() has its training graph's results, "
                    "and those take no further arguments"
                )
            return self._trained_on[name]
        if features is None and self._core.feature_width > 0 and _graphs.is_pyg_data(graph):
            features = getattr(graph, "x", None)
        if subgraphs is None and self._core.has_readout and _graphs.is_pyg_data(graph):
            subgraphs = getattr(graph, "batch", None)
        job = Job("embed", options)
        job.give("model", "the model", self._core.as_given())
        job.give_graph(graph, features)
        job.give_subgraphs(subgraphs)
        job.run(**{name: True}, on_device=on_device)
        in_pandas = self._in_pandas or "pandas" in map(_tables.library_of, (graph, features))
        return _Result(*job.result(name, *job.rows(_preferred_order(job))), in_pandas)

    def __getstate__(self) -> dict[str, Any]:
        with tempfile.TemporaryDirectory() as folder:
            self.save(path := Path(folder, "model"))
            return vars(self) | {"_core": path.read_bytes()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "model")).write_bytes(state["_core"])
            vars(self).update(state, _core=_core.Model.load(path))

    def __repr__(self) -> str:
        task = ", regression" if self._core.regresses else f", {len(self.classes)} classes"
        return f"Model({self._core.dimensions} dimensions{task.removesuffix(', 0 classes')})"


def load(path: str | PathLike[str]) -> Model:
    """Opens the model at `path`, which Python, the command, C or C++ saved."""
    return Model(_core.Model.load(path))


@_keywords.takes(_options.TrainOptions, "train")
def train(
    graph: Any,
    method: str = "sage",
    *,
    features: Any = None,
    labels: Any = None,
    split: Any = None,
    subgraphs: Any = None,
    progress: Progress = None,
    keep_on_device: bool = False,
    **options: "Unpack[_options.TrainOptions]",
) -> Model:
    """Learns the classes or numbers of nodes or graphs, as the command `hopvec train` does.

    graph: a pandas, Polars or Arrow table of edges, a path, a NetworkX graph, a PyG Data, a SciPy
        matrix, an integer array of edges x 2 or 2 x edges, or (sources, targets[, weights]).
        A Data also gives its x, y and masks.
    method: one that `hopvec.methods()` lists for train, where its defaults are too.
    features: a row for each node: a table by its nodes, an array by number, or a path.
    labels: a Series or a mapping by node, an array in the order of the features, a table or a path.
        A missing one leaves its node unlabelled, and a list gives it several.
    split: the same, of "train", "val" and "test". By default it is 60, 20 and 20%, at random.
    subgraphs: for "gin", each one's nodes in a mapping, or each node's subgraph.
    progress: whether to show a bar, which by default a terminal does; or a function that takes
        the steps done and their total.
    keep_on_device: results that a GPU made stay there, each as a DeviceArray.
    """
    if _graphs.is_pyg_data(graph):
        features = getattr(graph, "x", None) if features is None else features
        labels = getattr(graph, "y", None) if labels is None else labels
        split = _node_values.pyg_split(graph) if split is None else split
        if subgraphs is None and method == "gin":
            subgraphs = getattr(graph, "batch", None)
    job = Job("train", {**options, "method": method}, progress)
    job.give_graph(graph, features, labels)
    job.give_subgraphs(subgraphs)
    job.give_values("labels", labels)
    job.give_values("split", split)
    wanted = ["embeddings", "predictions"] + ["probabilities"] * (
        options.get("task") != "regression"
    )
    job.run(**dict.fromkeys(wanted, True), on_device=keep_on_device)

    model = Model(job.results["model"], job.report)
    model.log = job.log
    model._in_pandas = "pandas" in map(_tables.library_of, (labels, features, graph))
    if job.labels is not None and model.classes:
        own = {_tables.spell(label): label for label in _tables.cells_of(job.labels.values)}
        model.classes = [own.get(name, name) for name in job.results["model"].classes]
    nodes, rows = job.rows(_preferred_order(job))
    model._trained_on = {
        name: _Result(*job.result(name, nodes, rows), model._in_pandas) for name in wanted
    }
    return model
