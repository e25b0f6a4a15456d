"""Reductions along any dimension of a tensor, and PyG's pools of whole graphs."""

import math

import torch
from torch import Tensor

from hopvec import _core
from hopvec.torch._aggregation import aggregate_over
from hopvec.torch._edges import Edges
from hopvec.torch._pyg import scripted_from
from hopvec.torch._runtime import replaced

# PyG's names for what the kernels do.
REDUCTIONS = {"add": "sum", "sum": "sum", "mean": "mean", "max": "max", "min": "min"}


def reduce_along(edges: Edges, x: Tensor, weights: Tensor | None, dim: int) -> Tensor:
    """The nodes lie along `dim`, and the reduction may be "min". It keeps the type of x."""
    if edges.reduce == "min":
        return 0 - reduce_along(replaced(edges, reduce="max"), -x, weights, dim)
    if not x.is_floating_point():
        whole = weights is None and edges.reduce in ("sum", "max")
        return reduce_along(edges, x.double(), weights, dim).to(x.dtype if whole else torch.float32)
    if x.dim() == 2 and dim in (0, -2):
        out = aggregate_over(edges, x, weights)
    else:
        moved = x.movedim(dim, 0)
        rows = moved.reshape(moved.shape[0], math.prod(moved.shape[1:]))
        out = aggregate_over(edges, rows, weights).view(edges.rows, *moved.shape[1:])
        out = out.movedim(0, dim).contiguous()
    return out if out.dtype == x.dtype else out.to(x.dtype)


def groups_of(index: Tensor, items: int, groups: int | None, reduce: str) -> Edges:
    """An edge from each item to its group."""
    if index.shape != (items,):
        raise _core.Error(f"there are {items} items, but {list(index.shape)} numbers of groups")
    if groups is None:
        groups = int(index.max()) + 1 if items > 0 else 0
    elif isinstance(groups, Tensor):
        groups = int(groups)
    return Edges(index, None, groups, items, reduce=reduce)


def _pool(x: Tensor, batch: Tensor | None, size: int | None, reduce: str) -> Tensor:
    dim = -1 if x.dim() == 1 else -2
    if batch is None:
        whole = {"sum": torch.sum, "mean": torch.mean, "max": torch.amax}[reduce]
        return whole(x, dim, x.dim() <= 2)
    return reduce_along(groups_of(batch, x.shape[dim], size, reduce), x, None, dim)


@scripted_from("nn")
def global_add_pool(x: Tensor, batch: Tensor | None, size: int | None = None) -> Tensor:
    """The sum of each graph's nodes. `batch` numbers each node's graph, from 0 to size - 1."""
    return _pool(x, batch, size, "sum")


@scripted_from("nn")
def global_mean_pool(x: Tensor, batch: Tensor | None, size: int | None = None) -> Tensor:
    """As global_add_pool, but their mean."""
    return _pool(x, batch, size, "mean")


@scripted_from("nn")
def global_max_pool(x: Tensor, batch: Tensor | None, size: int | None = None) -> Tensor:
    """As global_add_pool, but their maximum."""
    return _pool(x, batch, size, "max")
