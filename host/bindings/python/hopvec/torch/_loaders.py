"""Loaders of sampled neighbourhoods, with the arguments and batches of PyTorch Geometric's."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.utils.data import DataLoader

from hopvec import _core
from hopvec.torch._forms import node_ids, parts_of_tensor
from hopvec.torch._pyg import pygs
from hopvec.torch._sampler import Sampler, batch_of

Transform = Callable[[Any], Any] | None

_OfNodes: Any = pygs("loader.NeighborLoader", DataLoader)
_OfLinks: Any = pygs("loader.LinkNeighborLoader", DataLoader)

_OF_WORKERS = (
    "num_workers",
    "persistent_workers",
    "prefetch_factor",
    "worker_init_fn",
    "multiprocessing_context",
    "timeout",
)


def without_workers(options: dict[str, Any]) -> dict[str, Any]:
    """The kernels use every thread, or the GPU, so worker processes would only add copies."""
    return {name: value for name, value in options.items() if name not in _OF_WORKERS}


def _checked_nodes(nodes: Tensor, name: str, count: int) -> Tensor:
    narrow = node_ids(nodes, name)
    outside = (narrow < 0) | (narrow >= count)
    if outside.any():
        raise _core.Error(f"{name} has {int(nodes[outside][0])}, but the graph has {count} nodes")
    return nodes


class _Loader:
    """Of PyG's loader, only the DataLoader is set up. A batch is whole once it is collated."""

    filter_per_worker = True
    data: Any
    transform: Transform

    def _start(self, items: int, unsupported: dict[str, Any], options: dict[str, Any]) -> None:
        for name, value in unsupported.items():
            if value is not None:
                raise _core.Error(f"{type(self).__name__} does not support {name}")
        options = without_workers(options) | {"dataset": range(items), "collate_fn": self}
        DataLoader.__init__(self, **options)

    def filter_fn(self, batch: Any) -> Any:
        return batch

    def _batch(self, places: Tensor) -> Any:
        raise NotImplementedError

    def __call__(self, index: Tensor | Sequence[int]) -> Any:
        """The batch of the inputs at these places."""
        batch = self._batch(torch.as_tensor(index, dtype=torch.int64, device="cpu"))
        return batch if self.transform is None else self.transform(batch)

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class NeighborLoader(_Loader, _OfNodes):
    """Batches of `input_nodes`, each with num_neighbors[i] neighbours drawn for a node at hop i.

    Further keywords are those of a DataLoader, such as `batch_size` and `shuffle`.
    """

    def __init__(
        self,
        data: Any,
        num_neighbors: Sequence[int],
        input_nodes: Tensor | Sequence[int] | None = None,
        input_time: None = None,
        replace: bool = False,
        subgraph_type: Any = "directional",
        disjoint: bool = False,
        temporal_strategy: str = "uniform",
        time_attr: None = None,
        weight_attr: str | None = None,
        transform: Transform = None,
        transform_sampler_output: None = None,
        is_sorted: bool = False,
        filter_per_worker: bool | None = None,
        neighbor_sampler: None = None,
        directed: bool = True,
        **kwargs: Any,
    ) -> None:
        kind = subgraph_type if directed else "induced"
        self.node_sampler = Sampler(data, num_neighbors, replace, kind, disjoint, weight_attr)
        self.data, self.input_nodes, self.transform = data, input_nodes, transform
        count, device = self.node_sampler.nodes, self.node_sampler.device
        given = torch.arange(count) if input_nodes is None else torch.as_tensor(input_nodes)
        is_mask = given.dtype == torch.bool
        if given.dim() != 1 or (is_mask and len(given) != count):
            raise _core.Error(
                f"input_nodes is {list(given.shape)}, but must list nodes or mask all {count}"
            )
        if is_mask or len(given) == 0:
            given = given.nonzero()[:, 0]
        self._seeds = _checked_nodes(given, "input_nodes", count).to(device)
        ids = kwargs.pop("input_id", self._seeds if is_mask else None)
        self._ids = None if ids is None else ids.to(device)
        unsupported = {
            "input_time": input_time,
            "time_attr": time_attr,
            "transform_sampler_output": transform_sampler_output,
            "neighbor_sampler": neighbor_sampler,
        }
        self._start(len(given), unsupported, kwargs)

    def _batch(self, places: Tensor) -> Any:
        places = places.to(self.node_sampler.device)
        batch = batch_of(self.data, self.node_sampler.sample(self._seeds[places], self.generator))
        batch.input_id = places if self._ids is None else self._ids[places]
        batch.batch_size = len(places)
        return batch


class _Negatives:
    """PyG's NegativeSampling."""

    def __init__(
        self,
        mode: Any,
        amount: float = 1,
        src_weight: Tensor | None = None,
        dst_weight: Tensor | None = None,
    ) -> None:
        self.mode, self.amount = getattr(mode, "value", mode), amount
        self.weights = src_weight, dst_weight
        if self.mode not in ("binary", "triplet"):
            raise _core.Error(f"negatives must be 'binary' or 'triplet', not {mode!r}")
        if not amount > 0 or (self.mode == "triplet" and amount != math.ceil(amount)):
            raise _core.Error(
                f"the amount of negatives is {amount}, but must be positive, and whole for triplets"
            )

    @staticmethod
    def of(given: Any) -> "_Negatives | None":
        if given is None:
            return None
        if isinstance(given, str):
            return _Negatives(given)
        if isinstance(given, tuple | list):
            return _Negatives(*given)
        return _Negatives(**(given if isinstance(given, dict) else vars(given)))

    def follow(self, nodes: Tensor, end: int, count: int, generator: Any) -> Tensor:
        """The nodes of one end, and then their negatives."""
        draws, weights = math.ceil(len(nodes) * self.amount), self.weights[end]
        device = nodes.device if generator is None else generator.device
        if weights is None:
            drawn = torch.randint(count, (draws,), device=device, generator=generator)
        elif weights.shape != (count,):
            raise _core.Error(f"negatives have {list(weights.shape)} weights, for {count} nodes")
        else:
            drawn = weights.to(device).multinomial(draws, replacement=True, generator=generator)
        return torch.cat([nodes, drawn.to(nodes.device)])


class LinkNeighborLoader(_Loader, _OfLinks):
    """As NeighborLoader, but around both ends of a batch of edges and of any negatives."""

    def __init__(
        self,
        data: Any,
        num_neighbors: Sequence[int],
        edge_label_index: Tensor | None = None,
        edge_label: Tensor | None = None,
        edge_label_time: None = None,
        replace: bool = False,
        subgraph_type: Any = "directional",
        disjoint: bool = False,
        temporal_strategy: str = "uniform",
        neg_sampling: Any = None,
        neg_sampling_ratio: float | None = None,
        time_attr: None = None,
        weight_attr: str | None = None,
        transform: Transform = None,
        transform_sampler_output: None = None,
        is_sorted: bool = False,
        filter_per_worker: bool | None = None,
        neighbor_sampler: None = None,
        directed: bool = True,
        **kwargs: Any,
    ) -> None:
        kind = subgraph_type if directed else "induced"
        self.link_sampler = Sampler(data, num_neighbors, replace, kind, disjoint, weight_attr)
        self.data, self.edge_label_index, self.transform = data, edge_label_index, transform
        # PyG also takes a type of edge, which is None, and the edges.
        given = edge_label_index[-1] if isinstance(edge_label_index, tuple) else edge_label_index
        given = data.edge_index if given is None else given
        edges = torch.stack(list(parts_of_tensor(given).indices)).to(self.link_sampler.device)
        self._edges = _checked_nodes(edges, "edge_label_index", self.link_sampler.nodes).long()
        self._negatives = _Negatives.of(
            ("binary", neg_sampling_ratio) if neg_sampling_ratio else neg_sampling
        )
        if edge_label is not None and len(edge_label) != edges.shape[1]:
            raise _core.Error(f"there are {edges.shape[1]} edges but {len(edge_label)} labels")
        if edge_label is not None and self._negatives is not None:
            if self._negatives.mode == "triplet":
                raise _core.Error("'edge_label' needs to be undefined for triplets")
            if len(edge_label) > 0 and edge_label.min() == 0:
                edge_label = edge_label + 1  # 0 is for the negatives.
        self._labels = edge_label
        unsupported = {
            "edge_label_time": edge_label_time,
            "time_attr": time_attr,
            "transform_sampler_output": transform_sampler_output,
            "neighbor_sampler": neighbor_sampler,
        }
        self._start(edges.shape[1], unsupported, kwargs)

    def _batch(self, places: Tensor) -> Any:
        sampler, negatives, count = self.link_sampler, self._negatives, len(places)
        mode = None if negatives is None else negatives.mode
        labels = None if self._labels is None else self._labels[places.to(self._labels.device)]
        places = places.to(sampler.device)
        sources, targets = self._edges[:, places]
        if negatives is not None and mode == "binary":
            sources = negatives.follow(sources, 0, sampler.nodes, self.generator)
            labels = torch.ones(count, device=sampler.device) if labels is None else labels
            labels = torch.cat([labels, labels.new_zeros(len(sources) - count, *labels.shape[1:])])
        if negatives is not None:
            targets = negatives.follow(targets, 1, sampler.nodes, self.generator)
        seeds = torch.cat([sources, targets])
        if sampler.disjoint:
            ends = torch.arange(len(seeds), device=sampler.device)
        else:
            seeds, ends = seeds.unique(return_inverse=True)
        batch = batch_of(self.data, sampler.sample(seeds, self.generator))
        batch.input_id = places
        if sampler.disjoint:
            batch.batch = batch.batch % count
        if mode != "triplet":
            batch.edge_label_index, batch.edge_label = ends.view(2, -1), labels
            return batch
        batch.src_index, batch.dst_pos_index, rest = ends.tensor_split([count, 2 * count])
        by_edge = rest.view(-1, count).T if sampler.disjoint else rest.view(count, -1)
        batch.dst_neg_index, batch.edge_label_index = by_edge.squeeze(-1), None
        return batch
