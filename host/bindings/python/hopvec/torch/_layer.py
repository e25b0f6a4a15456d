"""The fused layer."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from hopvec import _core
from hopvec.torch import _plain
from hopvec.torch._aggregation import argmax_for
from hopvec.torch._edges import Edges, edges_of
from hopvec.torch._graph import Graph
from hopvec.torch._operator import Gradients, differentiable, operator
from hopvec.torch._runtime import narrowed, skips_kernels, widened

# With `twice`, x is the self input too, and one pass writes both parts of its gradient. With
# `transposed`, the weight and the self input's own weight are each that of an nn.Linear.
_ARGUMENTS = (
    "Tensor x, Tensor? x_self, Tensor weight, Tensor? bias, Tensor? edge_weight, "
    "Tensor? self_weight, str activation, bool normalize, bool transposed, bool twice"
)


def _forward(edges: Edges, x: Tensor, x_self: Tensor | None, *rest: Any) -> tuple[Any, ...]:
    """y and the tape."""
    weight, bias, edge_weight, self_weight, activation, normalize, transposed, twice = rest
    width, out_width = x.shape[1], weight.shape[0 if transposed else 1]
    keeps = _core.keeps_aggregate(edges.reduce == "max", int(width), int(out_width))
    results = (
        x.new_empty(edges.rows, out_width),
        x.new_empty(edges.rows, width) if keeps else None,
        argmax_for(edges, x),
        x.new_empty(edges.rows) if normalize else None,
    )
    inputs = (x, x if twice else x_self, weight, bias, edges.checked(edge_weight), self_weight)
    edges.run(_core.layer_forward, inputs + results, activation, normalize, transposed)
    return results


def _backward(edges: Edges, wanted: Sequence[bool], gradient: Tensor, *saved: Any) -> Gradients:
    """Without y, the layer only reads the gradient, and leaves the bias's to be summed here."""
    y, inputs, own = saved[0], saved[4:10], 0 if saved[-1] else 1
    written = wanted if y is not None else (*wanted[:3], False, *wanted[4:])
    found = [
        torch.empty_like(given, memory_format=torch.contiguous_format) if want else None
        for given, want in zip(inputs, written, strict=True)
    ]
    work_space = gradient if y is None else gradient.clone(memory_format=torch.contiguous_format)
    forward = (inputs[0], inputs[own], *inputs[2:4], edges.passed(inputs[4]), inputs[5], *saved[:4])
    gradients = (work_space, found[0], found[own], *found[2:])
    edges.run(_core.layer_backward, forward + gradients, *saved[10:13])
    if wanted[3] and y is None:
        found[3] = gradient.sum(0)
    return tuple(found)


def _save(results: Sequence[Any], *arguments: Any) -> Any:
    # A linear layer's backward pass does not use y, which the caller may then change in place.
    linear = arguments[6:8] == ("identity", False)
    return (None if linear else results[0], *results[1:], *arguments[:6]), arguments[6:]


def _gradients(edges: Edges, wanted: Sequence[bool], *rest: Any) -> Gradients:
    return *_layer_backward(edges, wanted[:6], *rest), None, None, None, None


layer_over = differentiable(
    "layer", f"{_ARGUMENTS}) -> (Tensor, Tensor?, Tensor?, Tensor?)", _forward, _save, _gradients
)
_layer_backward = operator(
    "layer_backward",
    "bool[] wanted, Tensor gradient, Tensor? y, Tensor? aggregate, Tensor? argmax, Tensor? norms, "
    f"{_ARGUMENTS}) -> (Tensor?, Tensor?, Tensor?, Tensor?, Tensor?, Tensor?)",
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

    The activation is "identity", "relu", "tanh" or "sigmoid".
    """
    edges, edge_weight = edges_of(edge_index, edge_weight, x, reduce, num_targets, x_self)
    if skips_kernels(x):
        return _plain.layer(edges, x, x_self, weight, bias, edge_weight, activation, normalize)
    twice = x_self is x
    given = (x, None if twice else x_self, weight.contiguous(), bias, edge_weight, None)
    inputs = [None if tensor is None else widened(tensor) for tensor in given]
    return narrowed(layer_over(edges, *inputs, activation, normalize, False, twice), x)
