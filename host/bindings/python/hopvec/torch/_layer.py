"""The fused layer. Its inputs are x, x_self, the weight, the bias and the edges' weights."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from hopvec import _core
from hopvec.torch._aggregation import argmax_for
from hopvec.torch._graph import Graph
from hopvec.torch._operator import Edges, Gradients, differentiable, edges_of, operator

# With `twice`, x is the self input too, and one pass writes both parts of its gradient.
_ARGUMENTS = (
    "Tensor x, Tensor? x_self, Tensor weight, Tensor? bias, Tensor? edge_weight, "
    "str activation, bool normalize, bool twice"
)


def _forward(edges: Edges, *arguments: Any) -> tuple[Tensor | None, ...]:
    """y and the tape. A layer that narrows its rows multiplies first, and keeps no aggregate."""
    x, x_self, weight, bias, edge_weight, activation, normalize, twice = arguments
    edges.check(edge_weight)
    width, out_width = x.shape[1], weight.shape[1]
    results = (
        x.new_empty((edges.rows, out_width)),
        x.new_empty((edges.rows, width)) if edges.reduce == "max" or out_width >= width else None,
        argmax_for(edges, x),
        x.new_empty(edges.rows) if normalize else None,
    )
    inputs = (x, x if twice else x_self, weight, bias, edge_weight)
    edges.run(_core.layer_forward, (*inputs, *results), activation, normalize)
    return results


def _backward(edges: Edges, wanted: Sequence[bool], gradient: Tensor, *saved: Any) -> Gradients:
    y, *tape, x, x_self, weight, bias, edge_weight, activation, normalize, twice = saved
    pairs = zip((x, x_self, weight, bias, edge_weight), wanted, strict=True)
    found = tuple([gradient.new_empty(given.shape) if want else None for given, want in pairs])
    inputs = (x, x if twice else x_self, weight, bias, edge_weight, gradient if y is None else y)
    work_space = gradient.clone(memory_format=torch.contiguous_format)
    gradients = (work_space, found[0], found[0 if twice else 1], *found[2:])
    edges.run(_core.layer_backward, (*inputs, *tape, *gradients), activation, normalize)
    return found


def _save(results: Sequence[Any], *arguments: Any) -> Any:
    *inputs, activation, normalize, _ = arguments
    # A linear layer's backward pass does not use y, which the caller may then change in place.
    y = results[0] if normalize or activation != "identity" else None
    return (y, *results[1:], *inputs), arguments[5:]


def _gradients(edges: Edges, wanted: Sequence[bool], *rest: Any) -> Gradients:
    return *_layer_backward(edges, wanted[:5], *rest), None, None, None


layer_over = differentiable(
    "layer", f"{_ARGUMENTS}) -> (Tensor, Tensor?, Tensor?, Tensor?)", _forward, _save, _gradients
)
_layer_backward = operator(
    "layer_backward",
    "bool[] wanted, Tensor gradient, Tensor? y, Tensor? aggregate, Tensor? argmax, Tensor? norms, "
    f"{_ARGUMENTS}) -> (Tensor?, Tensor?, Tensor?, Tensor?, Tensor?)",
    _backward,
)


def fused_layer(
    x: Tensor,
    edge_index: Tensor | Graph,
    weight: Tensor,
    bias: Tensor | None = None,
    *,
    x_self: Tensor | None = None,
    edge_weight: Tensor | None = None,
    reduce: str = "mean",
    activation: str = "identity",
    normalize: bool = False,
    num_targets: int | None = None,
) -> Tensor:
    """activation(cat([x_self, aggregate(x)], 1) @ weight + bias), then unit rows if asked.

    The activation is "identity", "relu", "tanh" or "sigmoid". Everything holds float32.
    """
    edges, edge_weight = edges_of(edge_index, edge_weight, x, reduce, num_targets, x_self)
    twice = x_self is x
    inputs = (x, None if twice else x_self, weight.contiguous(), bias, edge_weight)
    return layer_over(edges, *inputs, activation, normalize, twice)
