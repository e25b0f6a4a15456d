"""Graphs, and what is made from their structure, which lasts as long as their indices."""

import weakref
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import torch
from torch import Tensor

from hopvec import _core
from hopvec.torch._runtime import context, is_capturing, refuse_capture, shared, stream_of

T = TypeVar("T")
# The indices, 2 x edges or a CSR matrix's columns; its offsets; the weights; the number of targets.
Parts = tuple[Tensor, Tensor | None, Tensor | None, int | None]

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

    def topology(self, indices: Tensor, offsets: Tensor | None, shape: Any) -> _core.Topology:
        """`shape` is the rows, the columns and the rule for self-loops."""

        def make() -> _core.Topology:
            refuse_capture(indices, "the graph's topology")
            arrays = shared(*(indices.unbind() if offsets is None else (indices, None)), offsets)
            return _core.Topology(context(indices), arrays, shape, self.reused, self.trusted)

        return self.keep((*shape, stream_of(indices)), make)


# It needs no lock, since threads that race only make the same thing twice.
_structures = weakref.WeakKeyDictionary[object, dict[Hashable, Structure]]()


def copy_of(tensor: Tensor | None) -> Any:
    return None if tensor is None else tensor.detach().clone()


def same(old: Tensor | None, new: Tensor | None) -> bool:
    return old is new if old is None or new is None else torch.equal(old, new)


def _refuse_captured_tensor(graph: Tensor) -> None:
    if is_capturing(graph):
        raise _core.Error("a CUDA graph can capture only a hopvec.torch.Graph, not a tensor")


def structure_of(indices: Tensor, offsets: Tensor | None) -> Structure:
    """Only the values say that a tensor is unchanged, although comparing them waits for a GPU.

    Addresses are used again, and version counters miss writes through `data`, by other libraries
    and in inference mode.
    """
    storage = indices.untyped_storage()
    views = _structures.get(storage) or _structures.setdefault(storage, {})
    if _HELD in views:
        return views[_HELD]
    _refuse_captured_tensor(indices)
    view = (indices.storage_offset(), indices.numel())
    found = views.get(view)
    if found is None or not (same(found.seen[0], indices) and same(found.seen[1], offsets)):
        if len(views) >= _MOST_KEPT:
            views.clear()
        # Reuse changes the last bits of a CPU's sums, so a deterministic run starts with it.
        reused = torch.are_deterministic_algorithms_enabled()
        found = views[view] = Structure((copy_of(indices), copy_of(offsets)), reused)
    return found


def _is_within(indices: Tensor, offsets: Tensor | None, rows: int, cols: int) -> bool:
    if min(rows, cols) < 0 or indices.dtype not in (torch.int32, torch.int64):
        return False
    if offsets is not None and len(offsets) != rows + 1:
        return False
    if indices.numel() == 0:
        return True
    ends = indices.unbind() if offsets is None else (indices,)
    ranges = torch.stack([torch.stack(nodes.aminmax()) for nodes in ends]).tolist()
    return all(low >= 0 and high < n for (low, high), n in zip(ranges, (cols, rows), strict=False))


class Graph:
    """A copy of an edge_index or a CSR matrix, which is taken in their place.

    Unlike them it is not compared at each call, so a steady call does not wait for a GPU. `size`
    is the number of nodes, or of sources and of targets; with it, the indices are checked at once.
    `reused` spends more on the topology to make calls faster. `trusted` vouches for the indices,
    and for GCN's weights, so that a GPU is not waited for to check them.
    """

    def __init__(
        self,
        edge_index: Tensor,
        size: int | tuple[int, int] | None = None,
        *,
        reused: bool = True,
        trusted: bool = False,
    ) -> None:
        indices, offsets, values, rows = parts_of(edge_index, None)
        refuse_capture(indices, "a Graph")
        if values is not None and values.requires_grad:
            raise _core.Error("a Graph copies a matrix's values; pass learnt ones as edge_weight")
        with torch.inference_mode(False):  # Training may follow.
            # torch.stack gives a plain tensor, even of PyG's EdgeIndex.
            indices = torch.stack(list(indices)) if offsets is None else indices.clone()
            offsets, values = copy_of(offsets), copy_of(values)
        structure = Structure((), reused, trusted)
        _structures[indices.untyped_storage()] = {_HELD: structure}
        if values is not None and values.dtype == torch.float32 and values.isfinite().all():
            structure.values = values  # Plans may hold these, but refuse any that is not finite.
        cols = None
        if size is not None:
            cols, rows = (size, size) if isinstance(size, int) else size
            vouched = trusted and stream_of(indices) is not None
            if not vouched and not _is_within(indices, offsets, rows, cols):
                # Only a layer knows which topology it needs, but any of them names the fault.
                structure.topology(indices, offsets, (rows, cols, "as_given"))
        self._parts: Parts = (indices, offsets, values, rows)
        self._cols = cols

    def reordered(self) -> tuple["Graph", Tensor, Tensor]:
        """The graph with each community's nodes numbered side by side, `old_ids` and `new_ids`.

        It reads `x[old_ids]`, and node v's result is in row `new_ids[v]`. Edges keep their order.
        """
        indices, offsets, _, nodes = self._parts
        if offsets is not None or nodes is None or nodes != self._cols:
            raise _core.Error(
                "reordered() needs a Graph of an edge_index, with one size for both ends"
            )
        own, shape = structure_of(indices, None), (nodes, nodes, "as_given")
        ids = indices.new_empty((2, nodes), dtype=torch.int32)
        topology = _core.reordered(context(ids), own.topology(indices, None, shape), shared(*ids))
        graph = Graph(ids[1][indices], reused=own.reused, trusted=own.trusted)
        indices = graph._parts[0]
        graph._parts, graph._cols = (indices, None, None, nodes), nodes
        structure_of(indices, None).keep((*shape, stream_of(indices)), lambda: topology)
        return graph, ids[0].long(), ids[1].long()


def _all_one(values: Tensor) -> bool:
    starts_otherwise = values.is_cpu and len(values) > 0 and values[0].item() != 1
    return not starts_otherwise and bool((values == 1).all())


def parts_of(graph: Tensor | Graph, weights: Tensor | None) -> Parts:
    offsets = values = rows = None
    if isinstance(graph, Graph):
        indices, offsets, values, rows = graph._parts
    elif graph.layout == torch.sparse_csr:
        if weights is not None:
            raise _core.Error("a sparse graph's weights are its values, so it takes no edge_weight")
        _refuse_captured_tensor(graph)
        indices, offsets, rows = graph.col_indices(), graph.crow_indices(), len(graph)
        if graph.requires_grad or not _all_one(graph.values()):  # Else the kernels read less.
            values = graph.values()
    elif graph.layout != torch.strided:
        raise _core.Error(f"a sparse graph must be CSR, not {graph.layout}: call to_sparse_csr()")
    elif graph.dim() != 2 or graph.shape[0] != 2:
        raise _core.Error(f"edge_index must be 2 x edges, not {list(graph.shape)}")
    else:
        indices = graph
    if weights is not None and weights.shape != indices.shape[-1:]:
        raise _core.Error(f"there are {indices.shape[-1]} edges but {list(weights.shape)} weights")
    return indices, offsets, values if weights is None else weights, rows
