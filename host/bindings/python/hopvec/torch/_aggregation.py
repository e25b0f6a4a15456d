"""Aggregation and the edge-wise dot product, each of which is in the other's gradient."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from hopvec import _core
from hopvec.torch import _plain
from hopvec.torch._edges import Edges, check_rows, edges_of
from hopvec.torch._graph import Graph
from hopvec.torch._operator import differentiable, operator
from hopvec.torch._runtime import narrowed, skips_kernels, widened


def argmax_for(edges: Edges, x: Tensor) -> Tensor | None:
    if edges.reduce != "max":
        return None
    return x.new_empty((edges.rows, x.shape[1]), dtype=torch.int32)


def _forward(edges: Edges, x: Tensor, weights: Tensor | None) -> tuple[Tensor, Tensor | None]:
    results = x.new_empty((edges.rows, x.shape[1]), dtype=torch.float32), argmax_for(edges, x)
    edges.run(_core.aggregate, (x, edges.checked(weights), *results))
    return results


def _backward(edges: Edges, gradient: Tensor, *saved: Any) -> tuple[Tensor | None, Tensor | None]:
    """The weights' gradient is wanted if x is given."""
    x, weights, argmax, for_x = saved
    of_x = gradient.new_empty((edges.cols, gradient.shape[1])) if for_x else None
    of_weights = None if x is None else weights.new_empty(weights.shape)
    tensors = (x, edges.passed(weights), argmax, gradient, of_x, of_weights)
    edges.run(_core.aggregate_backward, tensors)
    return of_x, of_weights


def _save(results: Sequence[Any], x: Tensor, weights: Tensor | None) -> Any:
    return (x if weights is not None and weights.requires_grad else None, weights, results[1]), ()


def _gradients(edges: Edges, wanted: Sequence[bool], gradient: Tensor, *saved: Any) -> Any:
    x, weights, argmax = saved
    x = x.float() if wanted[1] else None
    return _aggregate_backward(edges, gradient, x, weights, argmax, wanted[0])


def _dots(edges: Edges, at_sources: Tensor, at_targets: Tensor) -> tuple[Tensor, None]:
    dots = at_sources.new_empty(edges.indices.shape[-1])
    edges.run(_core.edge_dot, (at_targets, at_sources, dots))
    return dots, None


def _dot_gradients(edges: Edges, wanted: Sequence[bool], gradient: Tensor, *saved: Any) -> Any:
    at_sources, at_targets = saved
    of_sources, _ = _aggregate_backward(edges, at_targets, None, gradient, None, wanted[0])
    return of_sources, aggregate_over(edges, at_sources, gradient) if wanted[1] else None


_aggregate = differentiable(
    "aggregate", "Tensor x, Tensor? edge_weight) -> (Tensor, Tensor?)", _forward, _save, _gradients
)
_aggregate_backward = operator(
    "aggregate_backward",
    "Tensor gradient, Tensor? x, Tensor? edge_weight, Tensor? argmax, bool of_x) "
    "-> (Tensor?, Tensor?)",
    _backward,
)
_edge_dot = differentiable(
    "edge_dot",
    "Tensor at_sources, Tensor at_targets) -> (Tensor, Tensor?)",
    _dots,
    lambda results, *inputs: (inputs, ()),
    _dot_gradients,
)


def aggregate_over(edges: Edges, x: Tensor, weights: Tensor | None) -> Tensor:
    """In float32, or in float64 if x is."""
    if skips_kernels(x):
        return _plain.aggregate(edges, widened(x), weights)
    return _aggregate(edges, x.float() if x.dtype == torch.float16 else x, weights)


def aggregate(
    x: Tensor,
    edge_index: Tensor | Graph,
    edge_weight: Tensor | None = None,
    *,
    reduce: str = "sum",
    num_targets: int | None = None,
) -> Tensor:
    """For each target, the "sum", "mean", "max" or "gcn" of its sources' weighted rows of x.

    The result holds float32, unless x holds float64. By default there are as many targets as x
    has rows.
    """
    edges, weights = edges_of(edge_index, edge_weight, x, reduce, num_targets)
    return aggregate_over(edges, x, weights)


def edge_dot(at_sources: Tensor, at_targets: Tensor, edge_index: Tensor | Graph) -> Tensor:
    """For each edge u -> v, the dot product of at_sources[u] and at_targets[v]."""
    check_rows(at_sources, "at_sources")
    check_rows(at_targets, "at_targets")
    edges, _ = edges_of(edge_index, None, at_sources, "sum", at_targets.shape[0])
    dots = _plain.edge_dot if skips_kernels(at_sources) else _edge_dot
    return narrowed(dots(edges, widened(at_sources), widened(at_targets)), at_sources)
