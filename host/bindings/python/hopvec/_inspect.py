"""The jobs that train no model to keep: scores, walks and facts."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, overload

from hopvec import _arrays, _core, _keywords, _options
from hopvec._job import Job, Progress

if TYPE_CHECKING:
    from typing_extensions import Unpack


@_keywords.takes(_options.EvaluateOptions, "evaluate")
def evaluate(
    vectors: Any = None,
    labels: Any = None,
    *,
    split: Any = None,
    graph: Any = None,
    features: Any = None,
    test: Any = None,
    filter: Any = None,
    progress: Progress = None,
    **options: "Unpack[_options.EvaluateOptions]",
) -> dict[str, Any]:
    """Scores vectors on labels, or a method on held-out edges, as `hopvec evaluate --json` does.

    vectors: Embeddings, a table, a mapping, an array or a path.
    labels, split: as for `train`. An array is in the order of the vectors.
    graph, features: in place of those three, for the tasks "link" and "recommend", as for `embed`.
    test, filter: the test edges, and more that are true, each in the form of the graph.
    progress: whether to show a bar, which by default a terminal does; or a function that takes
        the steps done and their total.
    """
    job = Job("evaluate", options, progress)
    if (
        graph is None
        and options.get("task") in ("link", "recommend")
        and not hasattr(vectors, "vectors")
    ):
        graph, vectors = vectors, None
    if graph is not None:
        job.give_graph(graph, features)
    elif vectors is None or labels is None or features is not None:
        raise _core.Error("evaluate() takes vectors and labels, or else a graph and any features")
    job.give_links("test", test)
    job.give_links("filter", filter)
    nodes = job.give_vectors("embeddings", vectors)
    job.give_values("labels", labels, nodes)
    job.give_values("split", split, nodes)
    job.run()
    return job.report


@dataclass(repr=False, eq=False)
class Walks(Sequence[list[Hashable]]):
    """Each walk as a list of nodes. `steps` has their places in `nodes`, or -1 past its end."""

    nodes: Sequence[Hashable]
    steps: Any

    @overload
    def __getitem__(self, index: int) -> list[Hashable]: ...
    @overload
    def __getitem__(self, index: slice) -> "Walks": ...
    def __getitem__(self, index: int | slice) -> "list[Hashable] | Walks":
        if isinstance(self.steps, _arrays.DeviceArray):
            raise _core.Error("the walks are on a GPU; take their steps by DLPack or numpy.asarray")
        if isinstance(index, slice):
            return Walks(self.nodes, self.steps[index])
        return [self.nodes[place] for place in self.steps[index].tolist() if place >= 0]

    def __len__(self) -> int:
        return len(self.steps)

    def __repr__(self) -> str:
        return f"Walks({len(self)} walks of up to {self.steps.shape[1]} nodes)"


@_keywords.takes(_options.WalkOptions, "walk")
def walks(
    graph: Any,
    *,
    progress: Progress = None,
    keep_on_device: bool = False,
    **options: "Unpack[_options.WalkOptions]",
) -> Walks:
    """The random walks that `hopvec walk` writes.

    graph: as for `embed`.
    progress: whether to show a bar, which by default a terminal does; or a function that takes
        the steps done and their total.
    keep_on_device: results that a GPU made stay there, each as a DeviceArray.
    """
    job = Job("walk", options, progress)
    job.give_graph(graph)
    job.run(on_device=keep_on_device)
    return Walks(job.nodes(), _arrays.taken(job.results["walks"]))


@_keywords.takes(_options.Reading, "info")
def info(graph: Any, **options: "Unpack[_options.Reading]") -> dict[str, Any]:
    """Counts of nodes, edges and degrees, as `hopvec info --json` prints them.

    graph: as for `embed`.
    """
    job = Job("info", options)
    job.give_graph(graph)
    job.run()
    return job.report


def methods() -> list[dict[str, Any]]:
    """Each method's name, its job, what it does and its defaults."""
    job = Job("methods", {})
    job.run()
    return [
        method | {"defaults": _keywords.to_keywords(method["defaults"])}
        for method in job.report["methods"]
    ]
