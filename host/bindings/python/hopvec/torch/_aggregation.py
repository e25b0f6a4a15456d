"""Aggregation and the edge-wise dot product, each of which is in the other's gradient."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from hopvec import _core
from hopvec.torch import _plans
from hopvec.torch._autograd import Gradients, first_order
from hopvec.torch._plans import Edges
from hopvec.torch._runtime import context, keep_float32_under_autocast, share, shared


def argmax_for(x: Tensor, rows: int, reduce: str) -> Tensor:
    return x.new_empty((rows, x.shape[1] if reduce == "max" else 0), dtype=torch.int32)


def _results(x: Tensor, rows: int, reduce: str) -> tuple[Tensor, Tensor]:
    return x.new_empty((rows, x.shape[1]), dtype=torch.float32), argmax_for(x, rows, reduce)


@torch.library.custom_op("hopvec::aggregate", mutates_args=())
def _aggregate(
    x: Tensor,
    indices: Tensor,
    offsets: Tensor | None,
    weights: Tensor | None,
    rows: int,
    reduce: str,
) -> tuple[Tensor, Tensor]:
    plan, _ = _plans.aggregation(Edges(indices, offsets, weights), rows, len(x), reduce)
    results = _results(x, rows, reduce)
    _core.aggregate(context(x.device), plan, share(x), shared(*results))
    return results


@torch.library.custom_op("hopvec::aggregate_backward", mutates_args=())
def _aggregate_backward(
    gradient: Tensor,
    argmax: Tensor,
    indices: Tensor,
    offsets: Tensor | None,
    weights: Tensor | None,
    cols: int,
    reduce: str,
) -> Tensor:
    plan, _ = _plans.aggregation(Edges(indices, offsets, weights), len(gradient), cols, reduce)
    result = gradient.new_empty((cols, gradient.shape[1]))
    _core.aggregate_backward(context(gradient.device), plan, shared(gradient, argmax, result))
    return result


@torch.library.custom_op("hopvec::edge_dot", mutates_args=())
def _edge_dot(
    at_sources: Tensor, at_targets: Tensor, indices: Tensor, offsets: Tensor | None
) -> Tensor:
    edges = Edges(indices, offsets, None)
    plan, order = _plans.aggregation(edges, len(at_targets), len(at_sources), "sum")
    dots = at_sources.new_empty(indices.shape[-1])
    _core.edge_dot(context(dots.device), plan, shared(at_targets, at_sources, dots))
    return dots if order is None else torch.empty_like(dots).index_copy_(0, order, dots)


_aggregate.register_fake(
    lambda x, indices, offsets, weights, rows, reduce: _results(x, rows, reduce)
)
_aggregate_backward.register_fake(
    lambda gradient, argmax, indices, offsets, weights, cols, reduce: gradient.new_empty(
        (cols, gradient.shape[1])
    )
)
_edge_dot.register_fake(lambda a, b, indices, offsets: a.new_empty(indices.shape[-1]))


def _save_aggregate(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    x, indices, offsets, weights, _, ctx.reduce = inputs
    ctx.cols, ctx.dtype = x.shape[0], x.dtype
    learns_weights = weights is not None and weights.requires_grad
    ctx.save_for_backward(x if learns_weights else None, output[1], indices, offsets, weights)


@first_order
def _aggregate_gradients(ctx: Any, saved: Sequence[Any], gradient: Tensor) -> Gradients:
    x, argmax, indices, offsets, weights = saved
    of_x = of_weights = None
    if ctx.needs_input_grad[0]:
        of_x = _aggregate_backward(
            gradient, argmax, indices, offsets, weights, ctx.cols, ctx.reduce
        ).to(ctx.dtype)
    if x is not None:
        if ctx.reduce == "mean":
            targets = _plans.endpoints(Edges(indices, offsets, None))[1]
            ones = gradient.new_ones(targets.shape)
            counts = gradient.new_zeros(gradient.shape[0]).index_add(0, targets, ones)
            gradient = gradient / counts.clamp(min=1)[:, None]
        of_weights = _edge_dot(x.float(), gradient, indices, offsets)
    return of_x, None, None, of_weights, None, None


def _save_edge_dot(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.save_for_backward(*inputs)


@first_order
def _edge_dot_gradients(ctx: Any, saved: Sequence[Any], gradient: Tensor) -> Gradients:
    at_sources, at_targets, indices, offsets = saved
    edges = (indices, offsets, gradient)
    no_argmax = argmax_for(at_targets, at_targets.shape[0], "sum")
    return (
        _aggregate_backward(at_targets, no_argmax, *edges, at_sources.shape[0], "sum"),
        _aggregate(at_sources, *edges, at_targets.shape[0], "sum")[0],
        None,
        None,
    )


_aggregate.register_autograd(_aggregate_gradients, setup_context=_save_aggregate)
_edge_dot.register_autograd(_edge_dot_gradients, setup_context=_save_edge_dot)
keep_float32_under_autocast("hopvec::aggregate")
keep_float32_under_autocast("hopvec::edge_dot")


def check_rows(x: Tensor, name: str) -> None:
    if x.dim() != 2 or x.layout != torch.strided:
        raise _core.Error(f"{name} must be a dense matrix with a row for each node")


def learns(weights: Tensor | None) -> bool:
    return weights is not None and weights.requires_grad and torch.is_grad_enabled()


def aggregate(
    x: Tensor,
    edge_index: Tensor,
    edge_weight: Tensor | None = None,
    *,
    reduce: str = "sum",
    num_targets: int | None = None,
) -> Tensor:
    """For each target, the "sum", "mean", "max" or "gcn" of its sources' weighted rows of x.

    x holds float32 or bfloat16, and the result float32. By default there are as many targets as
    x has rows. The weights have a gradient under "sum" and "mean".
    """
    check_rows(x, "x")
    edges = _plans.edges_of(edge_index, edge_weight)
    if learns(edges.weights) and reduce not in ("sum", "mean"):
        raise _core.Error(f"edge weights have no gradient under {reduce!r}; detach them")
    rows = _plans.rows_of(edge_index, x.shape[0]) if num_targets is None else num_targets
    return _aggregate(x, *edges, rows, reduce)[0]


def edge_dot(at_sources: Tensor, at_targets: Tensor, edge_index: Tensor) -> Tensor:
    """For each edge u -> v, the dot product of at_sources[u] and at_targets[v]."""
    check_rows(at_sources, "at_sources")
    check_rows(at_targets, "at_targets")
    indices, offsets, _ = _plans.edges_of(edge_index, None)
    return _edge_dot(at_sources, at_targets, indices, offsets)
