"""Layers with the arguments, results and state dicts of PyTorch Geometric's."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from hopvec import _core
from hopvec.torch import _plain
from hopvec.torch._edges import Edges, gcn_loops, weights_of
from hopvec.torch._forms import Parts
from hopvec.torch._graph import Graph, held, parts_of
from hopvec.torch._layer import layer_over
from hopvec.torch._linear import is_plain, linear
from hopvec.torch._message_passing import MessagePassing, Pair, Size
from hopvec.torch._pooling import reduce_along
from hopvec.torch._runtime import is_plain_matrix, is_traced, replaced


def _fuses(layer: MessagePassing, dense: nn.Module, x: Tensor) -> bool:
    return layer.node_dim in (0, -2) and is_plain(dense) and is_plain_matrix(x)


class SAGEConv(MessagePassing):
    """GraphSAGE's layer. For a matrix of float32 it is one fused kernel."""

    def __init__(
        self,
        in_channels: int | tuple[int, int],
        out_channels: int,
        aggr: Any = "mean",
        normalize: bool = False,
        root_weight: bool = True,
        project: bool = False,
        bias: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(aggr, **kwargs)
        self.in_channels, self.out_channels = in_channels, out_channels
        self.normalize, self.root_weight, self.project = normalize, root_weight, project
        sources, targets = (in_channels,) * 2 if isinstance(in_channels, int) else in_channels
        if project:
            if sources <= 0:
                raise _core.Error("SAGEConv does not support lazy initialization with project=True")
            self.lin = linear(sources, sources, bias=True)
        self.lin_l = linear(self._width_of_aggregate(sources), out_channels, bias)
        if root_weight:
            self.lin_r = linear(targets, out_channels)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        super().reset_parameters()
        for name in ("lin", "lin_l", "lin_r"):
            if name in self._modules:
                self._modules[name].reset_parameters()

    def extra_repr(self) -> str:
        return f"{self.in_channels}, {self.out_channels}, aggr={self.aggr}"

    def forward(self, x: Tensor | Pair, edge_index: Tensor | Graph, size: Size = None) -> Tensor:
        sources, own = (x, x) if isinstance(x, Tensor) else x
        if self.project:
            sources = self.lin(sources).relu()
        parts, reduce = parts_of(edge_index, None), self._reduce
        edges = self._edges(parts, (sources, own), size, reduce)
        weights = self._values(parts, sources)
        lin_l, lin_r = self.lin_l, self.lin_r if self.root_weight and own is not None else None
        fuses = reduce in ("sum", "mean", "max") and _fuses(self, lin_l, sources)
        if fuses and (lin_r is None or _fuses(self, lin_r, own)):
            twice = lin_r is not None and own is sources
            x_self, root = (None, None) if lin_r is None else (None if twice else own, lin_r.weight)
            inputs = (sources, x_self, lin_l.weight, lin_l.bias, weights, root)
            return layer_over(edges, *inputs, "identity", self.normalize, True, twice)
        out = lin_l(self._aggregate(edges, sources, weights))
        if lin_r is not None:
            out = out + lin_r(own)
        return functional.normalize(out, dim=-1) if self.normalize else out


class _Normalizing(MessagePassing):
    """A layer that may divide each weight by the roots of its ends' degrees."""

    normalize: bool

    def _edges_over(self, parts: Parts, x: Tensor) -> Edges:
        if not isinstance(x, Tensor):
            raise _core.Error(
                f"{type(self).__name__} does not support bipartite message passing, so x must be "
                "one tensor"
            )
        return self._edges(parts, (x, x), None, "gcn" if self.normalize else self._reduce)

    def _spread(self, edges: Edges, x: Tensor, weights: Tensor | None) -> Tensor:
        if not self.normalize:
            return self._aggregate(edges, x, weights)
        if self._reduce == "sum":
            return reduce_along(edges, x, weights, self.node_dim)
        if weights is None:
            wide = torch.promote_types(x.dtype, torch.float32)
            weights = x.new_ones(edges.indices.shape[-1], dtype=wide)
        sources, targets, weights = _plain.gcn_edges(edges, weights)
        listed = Edges(torch.stack([sources, targets]), None, edges.rows, edges.cols)
        return self._aggregate(listed, x, weights)


class GCNConv(_Normalizing):
    """Kipf and Welling's layer. With `cached`, every call takes the graph of the first."""

    _cached_edge_index: Parts | None = None

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        improved: bool = False,
        cached: bool = False,
        add_self_loops: bool | None = None,
        normalize: bool = True,
        bias: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**{"aggr": "add", **kwargs})
        if add_self_loops and not normalize:
            raise _core.Error("GCNConv does not support adding self-loops unless normalize=True")
        self.in_channels, self.out_channels = in_channels, out_channels
        self.improved, self.cached, self.normalize = improved, cached, normalize
        self.add_self_loops = normalize if add_self_loops is None else add_self_loops
        self.lin = linear(in_channels, out_channels, by_glorot=True)
        self.register_parameter("bias", nn.Parameter(torch.empty(out_channels)) if bias else None)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        super().reset_parameters()
        self.lin.reset_parameters()
        if self.bias is not None:
            nn.init.zeros_(self.bias)
        self._cached_edge_index = None

    def extra_repr(self) -> str:
        return f"{self.in_channels}, {self.out_channels}"

    def _graph(self, edge_index: Tensor | Graph, edge_weight: Tensor | None) -> Parts:
        if self._cached_edge_index is not None:
            return self._cached_edge_index
        parts = parts_of(edge_index, edge_weight)
        if not (self.cached and self.normalize):
            return parts
        parts = replaced(parts, values=None if parts.values is None else parts.values.clone())
        if torch.compiler.is_compiling():
            parts = replaced(parts, indices=parts.indices.clone())
        else:
            parts = held(parts)
        self._cached_edge_index = parts
        return parts

    def forward(
        self, x: Tensor, edge_index: Tensor | Graph, edge_weight: Tensor | None = None
    ) -> Tensor:
        parts = self._graph(edge_index, edge_weight)
        edges, weights = self._edges_over(parts, x), weights_of(parts, x)
        if self.add_self_loops:
            # PyG doubles only a weighted graph's loops.
            doubles = self.improved and (weights is not None or parts.sparse)
            edges = replaced(edges, loops=gcn_loops(parts), loop_weight=2.0 if doubles else 1.0)
        lin, bias = self.lin, self.bias
        if self._reduce == "sum" and _fuses(self, lin, x):
            inputs = (x, None, lin.weight, bias, weights, None)
            return layer_over(edges, *inputs, "identity", False, True, False)
        out = self._spread(edges, lin(x), weights)
        return out if bias is None else out + bias


class LGConv(_Normalizing):
    """LightGCN's layer, which has no parameters."""

    def __init__(self, normalize: bool = True, **kwargs: Any) -> None:
        super().__init__(**{"aggr": "add", **kwargs})
        self.normalize = normalize

    def forward(
        self, x: Tensor, edge_index: Tensor | Graph, edge_weight: Tensor | None = None
    ) -> Tensor:
        parts = parts_of(edge_index, edge_weight)
        return self._spread(self._edges_over(parts, x), x, weights_of(parts, x))


def _reset(part: Any) -> None:
    if hasattr(part, "reset_parameters"):
        part.reset_parameters()
    elif isinstance(part, nn.Module):
        for child in part.children():
            _reset(child)


class GINConv(MessagePassing):
    """The graph isomorphism layer: nn((1 + eps) * x + the sum of the neighbours)."""

    def __init__(
        self,
        nn: Callable[[Tensor], Tensor],
        eps: float = 0.0,
        train_eps: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**{"aggr": "add", **kwargs})
        self.nn, self.initial_eps = nn, eps
        if train_eps:
            self.register_parameter("eps", torch.nn.Parameter(torch.empty(1)))
        else:
            self.register_buffer("eps", torch.empty(1))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        super().reset_parameters()
        _reset(self.nn)
        self.eps.data.fill_(self.initial_eps)

    def extra_repr(self) -> str:
        return f"nn={self.nn}"

    def _loop_weight(self, x: Tensor) -> float:
        """That of a self-loop which adds x in the same pass, or -1 if none can."""
        eps = self.eps
        known = eps.is_cpu and not eps.requires_grad and not is_traced(eps, x)
        return 1 + float(eps) if known and is_plain_matrix(x) else -1

    def forward(self, x: Tensor | Pair, edge_index: Tensor | Graph, size: Size = None) -> Tensor:
        sources, own = (x, x) if isinstance(x, Tensor) else x
        parts = parts_of(edge_index, None)
        edges = self._edges(parts, (sources, own), size, self._reduce)
        weights = self._values(parts, sources)
        if own is sources and self._reduce == "sum" and (loop := self._loop_weight(own)) >= 0:
            looped = replaced(edges, loops="one_more", loop_weight=loop)
            return self.nn(reduce_along(looped, sources, weights, self.node_dim))
        out = self._aggregate(edges, sources, weights)
        return self.nn(out if own is None else torch.addcmul(out, own, 1 + self.eps))
