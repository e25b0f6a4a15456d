"""Layers with the arguments, results and state dicts of PyTorch Geometric's."""

import torch
from torch import Tensor, nn

from hopvec import _core
from hopvec.torch._aggregation import aggregate_over
from hopvec.torch._graph import Graph
from hopvec.torch._layer import layer_over
from hopvec.torch._operator import edges_of


def _linear(in_channels: int, out_channels: int, bias: bool) -> nn.Linear:
    if in_channels <= 0:
        return nn.LazyLinear(out_channels, bias)
    return nn.Linear(in_channels, out_channels, bias)


def _is_lazy(linear: nn.Linear) -> bool:
    return type(linear.weight) is nn.UninitializedParameter


def _matrix(linear: nn.Linear, x: Tensor) -> Tensor:
    weight = linear.weight
    if type(weight) is nn.UninitializedParameter:
        linear(x[:0])  # This fills it in place.
    return weight


class SAGEConv(nn.Module):
    """GraphSAGE's layer, as one fused kernel. `aggr` is "mean", "sum", "add" or "max"."""

    def __init__(
        self,
        in_channels: int | tuple[int, int],
        out_channels: int,
        aggr: str = "mean",
        normalize: bool = False,
        root_weight: bool = True,
        project: bool = False,
        bias: bool = True,
    ) -> None:
        super().__init__()
        if aggr not in ("mean", "sum", "add", "max"):
            raise _core.Error(f"aggr is {aggr!r}, but must be 'mean', 'sum', 'add' or 'max'")
        self.in_channels, self.out_channels, self.aggr = in_channels, out_channels, aggr
        self.normalize, self.root_weight, self.project = normalize, root_weight, project
        sources, targets = (in_channels,) * 2 if isinstance(in_channels, int) else in_channels
        if project:
            if sources <= 0:
                raise _core.Error("project=True needs in_channels, and cannot work it out")
            self.lin = nn.Linear(sources, sources)
        self.lin_l = _linear(sources, out_channels, bias)
        if root_weight:
            self.lin_r = _linear(targets, out_channels, bias=False)

    def reset_parameters(self) -> None:
        for linear in self.children():
            linear.reset_parameters()

    def forward(
        self,
        x: Tensor | tuple[Tensor, Tensor | None],
        edge_index: Tensor | Graph,
        size: tuple[int, int] | None = None,
    ) -> Tensor:
        sources, targets = (x, x) if isinstance(x, Tensor) else x
        if self.project:
            sources = self.lin(sources).relu()
        reduce = "sum" if self.aggr == "add" else self.aggr
        rows = size[1] if size is not None else None if targets is None else targets.shape[0]
        edges, weights = edges_of(edge_index, None, sources, reduce, rows)
        if not self.root_weight:
            targets = None
        twice, lin_l = targets is sources, self.lin_l
        inputs = (sources, None if twice else targets, _matrix(lin_l, sources), lin_l.bias, weights)
        root = None if targets is None else _matrix(self.lin_r, targets)
        return layer_over(edges, *inputs, root, "identity", self.normalize, True, twice)


class GCNConv(nn.Module):
    """Kipf and Welling's layer. Its graph's plan is always kept, so `cached` changes nothing."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        improved: bool = False,
        cached: bool = False,
        add_self_loops: bool | None = None,
        normalize: bool = True,
        bias: bool = True,
    ) -> None:
        super().__init__()
        if add_self_loops and not normalize:
            raise _core.Error("add_self_loops=True needs normalize=True")
        self.in_channels, self.out_channels = in_channels, out_channels
        self.improved, self.cached, self.normalize = improved, cached, normalize
        self.add_self_loops = normalize if add_self_loops is None else add_self_loops
        self.lin = _linear(in_channels, out_channels, bias=False)
        self.bias = nn.Parameter(torch.empty(out_channels)) if bias else None
        self.reset_parameters()

    def reset_parameters(self) -> None:
        if not _is_lazy(self.lin):
            nn.init.xavier_uniform_(self.lin.weight)
        if self.bias is not None:
            nn.init.zeros_(self.bias)

    def forward(
        self, x: Tensor, edge_index: Tensor | Graph, edge_weight: Tensor | None = None
    ) -> Tensor:
        if _is_lazy(self.lin):
            self.lin(x.new_empty((0, x.shape[-1]), layout=torch.strided))
            nn.init.xavier_uniform_(self.lin.weight)
        dense = x.layout == torch.strided
        h = x if dense else self.lin(x)
        reduce = "gcn" if self.normalize else "sum"
        edges, weights = edges_of(edge_index, edge_weight, h, reduce)
        if not self.add_self_loops:
            edges = edges._replace(loop_weight=0.0)
        elif self.improved and (weights is not None or edges.offsets is not None):
            edges = edges._replace(loop_weight=2.0)  # PyG doubles only a weighted graph's loops.
        if dense:
            inputs = (x, None, self.lin.weight, self.bias, weights, None)
            return layer_over(edges, *inputs, "identity", False, True, False)
        h = aggregate_over(edges, h, weights)
        return h if self.bias is None else h + self.bias
