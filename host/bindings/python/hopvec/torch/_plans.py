"""Keeps the plan of a graph for as long as the tensor that holds the graph lives."""

import os
import threading
import weakref
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor

from hopvec import _core
from hopvec.torch._runtime import context, current_stream, shared

T = TypeVar("T")

_MOST_PLANS_OF_A_TENSOR = 8


class Edges(NamedTuple):
    """A graph as the operators take it: `indices` is 2 x edges, or a CSR matrix's columns."""

    indices: Tensor
    offsets: Tensor | None
    weights: Tensor | None


def edges_of(graph: Tensor, weights: Tensor | None) -> Edges:
    if graph.layout == torch.strided:
        if graph.dim() != 2 or graph.shape[0] != 2:
            raise _core.Error(f"edge_index must be 2 x edges, not {list(graph.shape)}")
        if weights is not None and weights.shape != graph.shape[1:]:
            raise _core.Error(f"there are {graph.shape[1]} edges but {list(weights.shape)} weights")
        return Edges(graph, None, weights)
    if graph.layout != torch.sparse_csr:
        raise _core.Error(f"a sparse graph must be CSR, not {graph.layout}: call to_sparse_csr()")
    if weights is not None:
        raise _core.Error("a sparse graph's weights are its values, so it takes no edge_weight")
    return Edges(graph.col_indices(), graph.crow_indices(), graph.values())


def rows_of(graph: Tensor, otherwise: int) -> int:
    return otherwise if graph.layout == torch.strided else int(graph.shape[0])


@dataclass
class _Entry:
    built_from: list[Tensor]
    version: tuple[object, ...]
    plan: Any


_lock = threading.Lock()
# A child must not inherit the lock from a thread that it does not have.
os.register_at_fork(
    before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
)
_entries: "weakref.WeakKeyDictionary[object, dict[Hashable, _Entry]]" = weakref.WeakKeyDictionary()


def _version(tensor: Tensor) -> object:
    return tensor.data_ptr(), tensor.shape, None if tensor.is_inference() else tensor._version


def _still_holds(entry: _Entry, tensors: list[Tensor]) -> bool:
    """Version counters miss writes through NumPy or compiled code, so the values are compared."""
    pairs = list(zip(entry.built_from, tensors, strict=True))
    if tensors[0].is_cpu:
        return all(torch.equal(old, new) for old, new in pairs)
    if entry.version != tuple(map(_version, tensors)):
        return False
    for old, new in pairs:  # Reading the answer would wait for the device.
        torch._assert_async((old == new).all(), "a graph changed unseen; pass hopvec a clone")
    return True


def _cached(edges: Edges, purpose: Hashable, build: Callable[[], T]) -> T:
    tensors = [tensor for tensor in edges if tensor is not None]
    indices = edges.indices
    layout = (indices.storage_offset(), indices.stride(), [t is None for t in edges])
    key = (purpose, str(layout), current_stream(indices.device))
    with _lock:
        plans = _entries.setdefault(indices.untyped_storage(), {})
        entry = plans.pop(key, None)
        if entry is None or not _still_holds(entry, tensors):
            copies = [tensor.detach().clone() for tensor in tensors]
            entry = _Entry(copies, tuple(map(_version, tensors)), build())
        plans[key] = entry
        if len(plans) > _MOST_PLANS_OF_A_TENSOR:
            del plans[next(iter(plans))]
    plan: T = entry.plan
    return plan


def endpoints(edges: Edges) -> tuple[Tensor, Tensor]:
    """Each edge's source and target. Row v of a CSR matrix lists v's sources."""
    if edges.offsets is None:
        return edges.indices[0], edges.indices[1]
    counts = edges.offsets.diff()
    return edges.indices, torch.repeat_interleave(counts, output_size=len(edges.indices))


def _compress(
    rows: Tensor, columns: Tensor, weights: Tensor | None, count: int
) -> tuple[Edges, Tensor]:
    """Also gives the edge that each entry came from."""
    if rows.dtype not in (torch.int32, torch.int64):
        raise _core.Error(f"edge_index must hold int32 or int64, not {rows.dtype}")
    ordered, order = rows.sort(stable=True)
    for node in ordered[[0, -1]].tolist() if len(ordered) > 0 else []:
        if not 0 <= node < count:
            raise _core.Error(f"edge_index names node {node}, but there are {count} nodes")
    offsets = torch.searchsorted(ordered, torch.arange(count + 1, device=rows.device))
    return Edges(columns[order], offsets, None if weights is None else weights[order]), order


def _with_gcn_loops(edges: Edges, nodes: int) -> Edges:
    """PyG adds 1 to a sparse matrix's diagonal, but keeps one loop a node of an edge_index.

    Which one it keeps is undefined. Here it is the last, on every device.
    """
    sources, targets = endpoints(edges)
    if edges.offsets is not None:
        assert edges.weights is not None
        own = torch.arange(nodes, device=sources.device)
        listed = torch.stack([torch.cat([sources, own]), torch.cat([targets, own])])
        return Edges(listed, None, torch.cat([edges.weights, edges.weights.new_ones(nodes)]))
    place = torch.arange(len(sources), device=sources.device)
    loops = (sources == targets) & (sources >= 0) & (sources < nodes)
    last = place.new_zeros(nodes).scatter_reduce(0, sources[loops].long(), place[loops], "amax")
    kept = ~loops
    kept[loops] = last[sources[loops]] == place[loops]
    return Edges(
        edges.indices[:, kept], None, None if edges.weights is None else edges.weights[kept]
    )


def _refuse_negative_weights(edges: Edges) -> None:
    if edges.weights is not None and not (edges.weights >= 0).all():
        least = edges.weights.min().item()
        raise _core.Error(f"GCN's normalisation needs no negative weight, but one is {least:g}")


def check_gcn_weights(edges: Edges) -> None:
    """Like a plan, it waits for the device only when the graph is new."""
    _cached(edges, "gcn weights", lambda: _refuse_negative_weights(edges))


def _arrays(csr: Edges, rows: int) -> list[object]:
    assert csr.offsets is not None
    if len(csr.offsets) != rows + 1:
        raise _core.Error(f"the graph has {len(csr.offsets) - 1} rows, but must have {rows}")
    weights = csr.weights
    if weights is not None:  # Without weights, the kernels read less.
        weights = None if bool((weights == 1).all()) else weights.float()
    return shared(csr.offsets, csr.indices, weights)


class Aggregation(NamedTuple):
    plan: _core.AggregationPlan
    order: Tensor | None  # Each entry's edge, if they differ.


def aggregation(edges: Edges, rows: int, cols: int, reduce: str) -> Aggregation:
    def build() -> Aggregation:
        if reduce == "gcn":
            _refuse_negative_weights(edges)
        csr, order = _with_gcn_loops(edges, rows) if reduce == "gcn" else edges, None
        if csr.offsets is None:
            csr, order = _compress(csr.indices[1], csr.indices[0], csr.weights, rows)
        own = context(edges.indices.device)
        return Aggregation(_core.aggregation_plan(own, cols, _arrays(csr, rows), reduce), order)

    return _cached(edges, (rows, cols, reduce), build)


def walks(edges: Edges, nodes: int | None, p: float, q: float) -> _core.WalkPlan:
    def build() -> _core.WalkPlan:
        given = edges.weights
        wide = given is not None and given.dtype == torch.float64
        if given is not None and wide and ((given != 0) & (given.float() == 0)).any():
            raise _core.Error("a weight is too small for 32 bits, and would become 0")
        csr = edges
        count = nodes
        if count is None:
            count = int(edges.indices.max()) + 1 if edges.indices.numel() > 0 else 0
        if edges.offsets is None:
            csr, _ = _compress(edges.indices[0], edges.indices[1], edges.weights, count)
        return _core.walk_plan(context(edges.indices.device), count, _arrays(csr, count), p, q)

    return _cached(edges, ("walks", nodes, p, q), build)
