from collections.abc import Hashable, Iterator, Mapping, Sequence
from os import PathLike
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from hopvec import _arrays, _core, _graphs, _keywords, _options, _plot, _tables
from hopvec._job import Job, Progress

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from hopvec._model import Model


class Embeddings(Mapping[Hashable, NDArray[np.float32]]):
    """Each node's vector. Row i of `vectors` belongs to `nodes[i]`.

    `notes` says what the readers decided or left unused, `metrics` is the job's report, and `log`
    has all that the command would have said, such as why it took no GPU.
    """

    notes: Sequence[str] = ()
    log: Sequence[str] = ()
    metrics: Mapping[str, Any] = MappingProxyType({})
    _encoder: "Model | None" = None

    def __init__(self, nodes: Sequence[Hashable], vectors: Any, notes: Sequence[str] = ()) -> None:
        self.nodes = nodes
        self.vectors = vectors
        self.notes = list(notes)
        self._rows: dict[Hashable, int] = {}

    def _row_of(self, node: Hashable) -> int:
        self._rows = self._rows or {name: row for row, name in enumerate(self.nodes)}
        return self._rows[node]

    def _names(self) -> list[str]:
        return [_tables.spell(node) for node in self.nodes]

    def _packed(self) -> NDArray[np.float32]:
        return np.ascontiguousarray(self.vectors, np.float32)

    def __getitem__(self, node: Hashable) -> NDArray[np.float32]:
        row = self._row_of(node)
        if isinstance(self.vectors, _arrays.DeviceArray):
            raise _core.Error("the vectors are on a GPU; take them by DLPack or numpy.asarray")
        vector: NDArray[np.float32] = self.vectors[row]
        return vector

    def __contains__(self, node: Any) -> bool:
        try:
            self._row_of(node)
        except KeyError:
            return False
        return True

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self.nodes)

    def __len__(self) -> int:
        return len(self.nodes)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.vectors, dtype) if copy else np.asarray(self.vectors, dtype)

    def __dlpack__(self, **options: Any) -> Any:
        return self.vectors.__dlpack__(**options)

    def __dlpack_device__(self) -> Any:
        return self.vectors.__dlpack_device__()

    def __repr__(self) -> str:
        return f"Embeddings({len(self)} nodes, {self.vectors.shape[1]} dimensions)"

    @property
    def model(self) -> "Model":
        """What `hopvec embed --save-model` saves: the encoder, or else this table of vectors."""
        from hopvec._model import Model

        return self._encoder or Model(_core.table_model(self._names(), self._packed()))

    def most_similar(self, node: Hashable, top: int = 10) -> list[tuple[Hashable, float]]:
        """The `top` other nodes nearest to `node`, each with its cosine, where the vectors lie."""
        if top < 1:
            raise _core.Error(f"top is {top}, but must be 1 or more")
        names = [] if node in self else self._names()
        name = _tables.spell(node)
        if names and name not in names:
            raise _core.Error(f"there is no node {node!r}{_core.suggestion(name, names)}")
        row = names.index(name) if names else self._row_of(node)
        gpu = _arrays.gpu_of(self.vectors)
        vectors = _arrays.on_gpu(self.vectors) if gpu else self._packed()
        found = _core.most_similar(_arrays.context_on(gpu or "cpu"), vectors, row, top)
        return [(self.nodes[other], cosine) for other, cosine in found]

    def to_frame(self) -> Any:
        """A pandas DataFrame that is indexed by node."""
        return _tables.labelled(self.vectors, self.nodes)

    def save(self, path: str | PathLike[str], format: str | None = None) -> None:
        """Writes them to `path`, whole or not at all.

        format: word2vec, word2vec-binary, npy, npz, csv or projector; by default, by the extension.
        """
        names = self._names()
        if len(set(names)) < len(names):
            raise _core.Error("two nodes would have one name in a file, as 1 and '1' would")
        if _tables.is_parquet(path):
            raise _core.Error("for a Parquet file, use to_frame().to_parquet()")
        _core.save_embeddings(path, format, names, self._packed())

    @_keywords.takes(_options.PlotOptions, "plot")
    def plot(self, labels: Any = None, **options: "Unpack[_options.PlotOptions]") -> _plot.Plot:
        """Draws the nodes in two dimensions, as `hopvec plot` does.

        labels: what colours them, in any form that `train` takes.
        """
        return _plot.plot(self, labels, options)


def load_embeddings(path: str | PathLike[str]) -> Embeddings:
    """Reads the file at `path`, in any format that `Embeddings.save` writes. Nodes are text."""
    nodes, vectors = _core.load_embeddings(path)
    return Embeddings(nodes, np.from_dlpack(vectors))


@_keywords.takes(_options.EmbedOptions, "embed")
def embed(
    graph: Any,
    method: str = "node2vec",
    *,
    features: Any = None,
    init: Any = None,
    subgraphs: Any = None,
    progress: Progress = None,
    keep_on_device: bool = False,
    **options: "Unpack[_options.EmbedOptions]",
) -> Embeddings:
    """Learns a vector for each node, as the command `hopvec embed` does.

    graph: a pandas, Polars or Arrow table of edges, a path, a NetworkX graph, a PyG Data, a SciPy
        matrix, an integer array of edges x 2 or 2 x edges, or (sources, targets[, weights]).
    method: one that `hopvec.methods()` lists for embed, where its defaults are too.
    features: a row for each node, for "sage": a table by its nodes, an array by number, or a path.
    init: earlier Embeddings to start from, by node; or a table, an array or a path.
    subgraphs: each one's nodes in a mapping, or each node's subgraph. They are then pooled.
    progress: whether to show a bar, which by default a terminal does; or a function that takes
        the steps done and their total.
    keep_on_device: results that a GPU made stay there, each as a DeviceArray.
    """
    from hopvec._model import Model

    job = Job("embed", {**options, "method": method}, progress)
    if not _core.method_takes("embed", method, "--strict-fp32"):  # It never rounds.
        job.keywords.pop("strict_fp32", None)
    reads_features = _core.method_takes("embed", method, "--features")
    if features is None and reads_features and _graphs.is_pyg_data(graph):
        features = getattr(graph, "x", None)
    job.give_graph(graph, features, adopt_nodes=False)
    job.give_subgraphs(subgraphs)
    job.give_vectors("init", init)
    job.run(embeddings=True, on_device=keep_on_device)
    embeddings = Embeddings(*job.result("embeddings", *job.rows()), job.notes)
    embeddings.metrics, embeddings.log = job.report, job.log
    if job.results["model"] is not None:
        embeddings._encoder = Model(job.results["model"], job.report)
    return embeddings
