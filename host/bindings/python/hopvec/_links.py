"""Scores of links, and the likeliest new ones."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from hopvec import _core, _graphs, _tables
from hopvec._job import Job

Link: TypeAlias = tuple[Hashable, Hashable, float]


@dataclass(repr=False, eq=False)
class Links(Sequence[Link]):
    """Each link as its source, its target and its score."""

    sources: list[Hashable]
    targets: list[Hashable]
    scores: NDArray[np.float32]

    @overload
    def __getitem__(self, index: int) -> Link: ...
    @overload
    def __getitem__(self, index: slice) -> "Links": ...
    def __getitem__(self, index: int | slice) -> "Link | Links":
        if isinstance(index, slice):
            return Links(self.sources[index], self.targets[index], self.scores[index])
        return self.sources[index], self.targets[index], float(self.scores[index])

    def __len__(self) -> int:
        return len(self.scores)

    def __repr__(self) -> str:
        return f"Links({len(self)} links)"

    def to_frame(self) -> Any:
        """A pandas DataFrame with the columns source, target and score."""
        columns = {"source": self.sources, "target": self.targets, "score": self.scores}
        return _tables.needed("pandas", "a DataFrame").DataFrame(columns)


def _job(command: str, model: _core.Model, options: Mapping[str, Any]) -> Job:
    job = Job(command, options)
    if model.has_two_sides:
        job.keywords.setdefault("bipartite", True)
    job.give("model", "the model", model.as_given())
    return job


def _nodes_at(job: Job, graph: _graphs.Graph, places: NDArray[Any]) -> list[Hashable]:
    """With the types that the graph gave them. Each side of a table has its own."""
    used, order = np.unique(places, return_inverse=True)
    names = [job.results["names"][place] for place in used]
    if graph.nodes is not None and not isinstance(graph.nodes, range):
        own = {graph.spell(node): node for node in graph.nodes}
        nodes: Sequence[Hashable] = [own.get(name, name) for name in names]
    elif graph.table is None and graph.nodes is None:
        nodes = names
    else:
        cells = [_tables.first_cell(cells) for cells in graph.table.columns] if graph.table else []
        known = set(job.results["names"])
        has_text_ids = any(
            isinstance(cell, str) and cell.isdigit() and cell in known for cell in cells
        )
        nodes = names if has_text_ids else _graphs.integers_if_all_are(names)
    return [nodes[place] for place in order.tolist()]


def recommend(model: _core.Model, graph: Any, features: Any, options: Mapping[str, Any]) -> Links:
    job = _job("recommend", model, options)
    job.give_graph(graph, features)
    job.run()
    assert job.graph is not None
    sources, targets = np.from_dlpack(job.results["links"]).T
    scores = np.from_dlpack(job.results["scores"])
    return Links(_nodes_at(job, job.graph, sources), _nodes_at(job, job.graph, targets), scores)


def score(
    model: _core.Model, links: Any, graph: Any, features: Any, options: Mapping[str, Any]
) -> NDArray[np.float32]:
    job = _job("score", model, options)
    if graph is not None:
        job.give_graph(graph, features)
        job.rename_input("graph")
    job.give_links("input", links)
    job.run()
    return np.from_dlpack(job.results["scores"])
