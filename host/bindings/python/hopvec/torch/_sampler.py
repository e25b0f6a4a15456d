"""Cuts a PyG Data down to the sampled neighbourhood of some nodes."""

import copy
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from hopvec import _core
from hopvec.torch._forms import Parts, node_ids, parts_of_tensor
from hopvec.torch._graph import Structure, structure_of
from hopvec.torch._runtime import context, shared

_KINDS = ("directional", "bidirectional", "induced")


class Sample(NamedTuple):
    nodes: Tensor
    seeds: Tensor | None
    edge_index: Tensor
    edges: Tensor
    node_counts: list[int] | None
    edge_counts: list[int] | None


def _selected(value: Any, index: Tensor, dim: int) -> Any:
    if isinstance(value, Tensor):
        if value.layout in (torch.sparse_csr, torch.sparse_csc):
            value = value.to_sparse_coo()
        return value.index_select(dim, index.to(value.device))
    if isinstance(value, np.ndarray):
        return torch.from_numpy(value.take(index.cpu().numpy(), axis=dim))
    return [value[at] for at in index.tolist()]


def _both_ways(sample: Sample) -> Sample:
    """In the order of the targets, and without repeats."""
    count, both = len(sample.nodes), torch.cat([sample.edge_index, sample.edge_index.flip(0)], 1)
    keys, order = (both[1] * count + both[0]).sort(stable=True)
    first = order[keys.diff(prepend=keys[:1] - 1) != 0]
    return Sample(*sample[:2], both[:, first], sample.edges.repeat(2)[first], None, None)


class Sampler:
    """It works on the device of `data.edge_index`."""

    def __init__(
        self,
        data: Any,
        fanout: Sequence[int],
        replace: bool,
        kind: Any,
        disjoint: bool,
        weight_attr: str | None,
    ) -> None:
        if hasattr(data, "node_types") or not hasattr(data, "is_node_attr"):
            raise _core.Error(
                f"the loaders take a Data with one type of node, not {type(data).__name__}"
            )
        if "adj_t" in data or "adj" in data:
            raise _core.Error("the loaders need data.edge_index, and take no sparse matrix")
        self.num_neighbors = [int(count) for count in getattr(fanout, "values", fanout)]
        self.replace, self.disjoint = replace, disjoint
        self.kind = getattr(kind, "value", kind)
        if self.kind not in _KINDS:
            raise _core.Error(f"subgraph_type is {kind!r}, but must be one of {', '.join(_KINDS)}")
        if disjoint and self.kind == "induced":
            raise _core.Error("an induced subgraph cannot be disjoint")
        if min(self.num_neighbors, default=0) < -1:
            raise _core.Error(
                f"num_neighbors is {self.num_neighbors}, but each must be a count, or -1 for all"
            )
        if weight_attr is not None and weight_attr not in data:
            raise _core.Error(f"weight_attr is {weight_attr!r}, which the data does not have")
        self.nodes, self._edge_index = data.num_nodes, data.edge_index
        if self._edge_index is None:
            self._edge_index = torch.empty(2, 0, dtype=torch.int64)
        self._weights = None if weight_attr is None else data[weight_attr].detach().flatten()
        self.device = self._edge_index.device
        self._prepare()

    def _prepare(self) -> None:
        edges = Parts(torch.stack(list(parts_of_tensor(self._edge_index).indices)))
        weights = None if self._weights is None else self._weights.to(self.device, torch.float32)
        topology = Structure().topology(edges, (self.nodes, self.nodes, "as_given"))
        self._native = _core.NeighborSampler(context(edges.indices), topology, shared(weights))
        if self.device.type == "cuda":
            torch.cuda.current_stream(self.device).synchronize()  # Any stream may then draw.

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_native": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._prepare()

    def _draw(self, seeds: Tensor, fanout: list[int], seed: int) -> tuple[Sample, _core.Topology]:
        own, given = context(seeds), shared(node_ids(seeds, "the seeds"))
        drawn = self._native.sample(own, given, fanout, self.replace, self.disjoint, seed)
        counts = drawn.node_counts, drawn.edge_counts
        nodes, edges = (seeds.new_empty(sum(of), dtype=torch.int64) for of in counts)
        edge_index = edges.new_empty(2, len(edges))
        trees = torch.empty_like(nodes) if self.disjoint else None
        drawn.read(own, shared(nodes, trees, *edge_index, edges))
        return Sample(nodes, trees, edge_index, edges, *counts), drawn.topology

    def sample(self, seeds: Tensor, generator: torch.Generator | None) -> Sample:
        device = "cpu" if generator is None else generator.device
        seed = int(torch.randint(2**62, (), device=device, generator=generator))
        sample, topology = self._draw(seeds, self.num_neighbors, seed)
        if self.kind == "bidirectional":
            return _both_ways(sample)
        count = len(sample.nodes)
        if self.kind == "induced":
            around, _ = self._draw(sample.nodes, [-1], seed)
            inside = around.edge_index[0] < count
            edges = around.edge_index[:, inside], around.edges[inside]
            return Sample(sample.nodes, None, *edges, None, None)
        shape = (count, count, "as_given")
        structure_of(sample.edge_index, None).adopt(Parts(sample.edge_index), shape, topology)
        return sample


def batch_of(data: Any, sample: Sample) -> Any:
    """With each attribute of nodes or edges cut down, on its own device."""
    batch = copy.copy(data)
    for key, value in data.items():
        if key == "num_nodes":
            batch.num_nodes = len(sample.nodes)
        elif key == "edge_index":
            batch.edge_index = sample.edge_index
        elif data.is_node_attr(key):
            batch[key] = _selected(value, sample.nodes, data.__cat_dim__(key, value))
        elif data.is_edge_attr(key):
            batch[key] = _selected(value, sample.edges, data.__cat_dim__(key, value))
    for key, numbers in (("n_id", sample.nodes), ("e_id", sample.edges)):
        if key not in batch:
            batch[key] = numbers
    batch.batch = sample.seeds
    batch.num_sampled_nodes, batch.num_sampled_edges = sample.node_counts, sample.edge_counts
    return batch
