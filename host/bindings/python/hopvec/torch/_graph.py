"""Graphs, and what is made from their structure, which lasts as long as their indices."""

import weakref
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import torch
from torch import Tensor

from hopvec import _core
from hopvec.torch._forms import Parts, coordinates, parts_of_tensor
from hopvec.torch._runtime import (
    call,
    context,
    is_capturing,
    refuse_capture,
    replaced,
    shared,
    stream_of,
)

T = TypeVar("T")

_HELD = "held"
_MOST_KEPT = 16  # Of a tensor's views, and of the things that are made from each.


@dataclass
class Structure:
    """`seen` is a copy of a caller's indices and offsets. A Graph needs none."""

    seen: tuple[Tensor | None, ...] = ()
    reused: bool = False
    trusted: bool = False
    values: Tensor | None = None
    uses: int = 0
    made: dict[Any, Any] = field(default_factory=dict)

    def keep(self, key: Hashable, make: Callable[[], T]) -> T:
        found: T | None = self.made.get(key)
        if found is None:
            if self.seen and len(self.made) >= _MOST_KEPT:
                self.made.clear()
            found = self.made[key] = make()
        return found

    def holds(self, weights: Tensor | None) -> bool:
        """Whether they are a Graph's own values, which live as long as it and never change."""
        own = self.values
        return own is not None and weights is not None and weights.data_ptr() == own.data_ptr()

    def topology(self, parts: Parts, shape: Any) -> _core.Topology:
        """`shape` is the rows, the columns and the rule for self-loops."""

        def make() -> Any:
            arrays = shared(*coordinates(parts))
            return call(_core.Topology, parts.indices, arrays, shape, self.reused, self.trusted)

        topology: _core.Topology = self.keep(_key_of(parts, shape), make)
        return topology

    def adopt(self, parts: Parts, shape: Any, topology: _core.Topology) -> None:
        self.made[_key_of(parts, shape)] = topology


def _key_of(parts: Parts, shape: Any) -> Hashable:
    return *shape, parts.flipped, stream_of(parts.indices)


# It needs no lock, since threads that race only make the same thing twice.
_structures = weakref.WeakKeyDictionary[object, dict[Hashable, Structure]]()


def copy_of(tensor: Tensor | None) -> Any:
    return None if tensor is None else tensor.detach().clone()


def same(old: Tensor | None, new: Tensor | None) -> bool:
    return old is new if old is None or new is None else torch.equal(old, new)


def held_structure(indices: Tensor) -> Structure | None:
    """If they are a Graph's."""
    return _structures.get(indices.untyped_storage(), {}).get(_HELD)


def structure_of(indices: Tensor, offsets: Tensor | None) -> Structure:
    """Only the values say that a tensor is unchanged, although comparing them waits for a GPU.

    Addresses are used again, and version counters miss writes through `data`, by other libraries
    and in inference mode.
    """
    storage = indices.untyped_storage()
    views = _structures.get(storage) or _structures.setdefault(storage, {})
    if _HELD in views:
        return views[_HELD]
    if is_capturing(indices):
        raise _core.Error("a CUDA graph can capture a walk only on a hopvec.torch.Graph")
    view = (indices.storage_offset(), indices.numel())
    found = views.get(view)
    if found is None or not (same(found.seen[0], indices) and same(found.seen[1], offsets)):
        if len(views) >= _MOST_KEPT:
            views.clear()
        # Reuse changes the last bits of a CPU's sums, so a deterministic run starts with it.
        reused = torch.are_deterministic_algorithms_enabled()
        found = views[view] = Structure((copy_of(indices), copy_of(offsets)), reused)
    return found


def _is_within(parts: Parts, rows: int, cols: int) -> bool:
    if min(rows, cols) < 0 or parts.indices.dtype not in (torch.int32, torch.int64):
        return False
    sources, targets, offsets = coordinates(parts)
    if offsets is not None and len(offsets) != rows + 1:
        return False
    if len(sources) == 0:
        return True
    ends = (sources,) if targets is None else (sources, targets)
    ranges = torch.stack([torch.stack(nodes.aminmax()) for nodes in ends]).tolist()
    return all(low >= 0 and high < n for (low, high), n in zip(ranges, (cols, rows), strict=False))


class Graph:
    """A copy of an edge_index or a sparse matrix, which is taken in their place.

    Unlike them it is not compared at each call, so a steady call does not wait for a GPU. `size`
    is the number of nodes, or of sources and of targets; with it, the indices are checked at once.
    `reused` spends more on the topology to make calls faster. `trusted` vouches for the indices,
    and for GCN's weights, so that a GPU is not waited for to check them.
    """

    _parts: Parts

    def __init__(
        self,
        edge_index: Tensor,
        size: int | tuple[int, int] | None = None,
        *,
        reused: bool = True,
        trusted: bool = False,
    ) -> None:
        parts = parts_of(edge_index, None)
        if parts.values is not None and parts.values.requires_grad:
            raise _core.Error("a Graph copies a matrix's values; pass learnt ones as edge_weight")
        structure = self._hold(parts, reused, trusted)
        if size is None:
            return
        cols, rows = (size, size) if isinstance(size, int) else size
        parts = self._parts = replaced(self._parts, rows=rows, cols=cols)
        vouched = trusted and stream_of(parts.indices) is not None
        if not vouched and not _is_within(parts, rows, cols):
            # Only a layer knows which topology it needs, but any of them names the fault.
            structure.topology(parts, (rows, cols, "as_given"))

    def _hold(self, parts: Parts, reused: bool, trusted: bool) -> Structure:
        indices, offsets, values = parts.indices, parts.offsets, parts.values
        refuse_capture(indices, "a Graph")
        learnt = values is not None and values.requires_grad
        with torch.inference_mode(False):  # Training may follow.
            # torch.stack gives a plain tensor, even of PyG's EdgeIndex.
            indices = torch.stack(list(indices)) if offsets is None else indices.clone()
            offsets, values = copy_of(offsets), values if learnt else copy_of(values)
        structure = Structure((), reused, trusted)
        _structures[indices.untyped_storage()] = {_HELD: structure}
        fixed = None if learnt else values
        if fixed is not None and fixed.dtype == torch.float32 and fixed.isfinite().all():
            structure.values = values  # Plans may hold these, but refuse any that is not finite.
        self._parts = replaced(parts, indices=indices, offsets=offsets, values=values)
        return structure

    def reordered(self) -> tuple["Graph", Tensor, Tensor]:
        """The graph with each community's nodes numbered side by side, `old_ids` and `new_ids`.

        It reads `x[old_ids]`, and node v's result is in row `new_ids[v]`. Edges keep their order.
        """
        parts = self._parts
        nodes = parts.rows
        if parts.sparse or nodes is None or nodes != parts.cols:
            raise _core.Error(
                "reordered() needs a Graph of an edge_index, with one size for both ends"
            )
        own, shape = structure_of(parts.indices, None), (nodes, nodes, "as_given")
        ids = parts.indices.new_empty((2, nodes), dtype=torch.int32)
        topology = _core.reordered(context(ids), own.topology(parts, shape), shared(*ids))
        graph = Graph(ids[1][parts.indices], reused=own.reused, trusted=own.trusted)
        parts = graph._parts = replaced(graph._parts, rows=nodes, cols=nodes)
        structure_of(parts.indices, None).adopt(parts, shape, topology)
        return graph, ids[0].long(), ids[1].long()


def held(parts: Parts) -> Parts:
    """A copy that is planned as a Graph is. Values that are learnt are not copied."""
    graph = Graph.__new__(Graph)
    graph._hold(parts, reused=True, trusted=False)
    return graph._parts


def parts_of(graph: Tensor | Graph, weights: Tensor | None) -> Parts:
    parts = graph._parts if isinstance(graph, Graph) else parts_of_tensor(graph)
    if weights is None:
        return parts
    if parts.sparse and not isinstance(graph, Graph):
        raise _core.Error("a sparse graph's weights are its values, so it takes no edge_weight")
    edges = parts.indices.shape[-1]
    if weights.shape != (edges,) and weights.shape != (edges, 1):
        raise _core.Error(f"there are {edges} edges but {list(weights.shape)} weights")
    return replaced(parts, values=weights if weights.dim() == 1 else weights[:, 0])
