"""The fused layer."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from hopvec import _core
from hopvec.torch import _plans
from hopvec.torch._aggregation import argmax_for, check_rows, learns
from hopvec.torch._autograd import Gradients, first_order
from hopvec.torch._plans import Edges
from hopvec.torch._runtime import context, keep_float32_under_autocast, share, shared

Four = tuple[Tensor, Tensor, Tensor, Tensor]


def _results(x: Tensor, weight: Tensor, rows: int, reduce: str, normalize: bool) -> Four:
    """y and the tape. A layer that narrows its rows multiplies first, and keeps no aggregate."""
    multiplies_first = reduce != "max" and weight.shape[1] < x.shape[1]
    return (
        x.new_empty((rows, weight.shape[1])),
        x.new_empty((rows, 0 if multiplies_first else x.shape[1])),
        argmax_for(x, rows, reduce),
        x.new_empty(rows if normalize else 0),
    )


# With `reads_x_twice`, x is the self input too, and one pass writes both parts of its gradient.
@torch.library.custom_op("hopvec::layer", mutates_args=())
def _layer(
    x: Tensor,
    x_self: Tensor | None,
    weight: Tensor,
    bias: Tensor | None,
    indices: Tensor,
    offsets: Tensor | None,
    weights: Tensor | None,
    rows: int,
    reduce: str,
    activation: str,
    normalize: bool,
    reads_x_twice: bool,
) -> Four:
    plan, _ = _plans.aggregation(Edges(indices, offsets, weights), rows, len(x), reduce)
    y, *tape = results = _results(x, weight, rows, reduce, normalize)
    inputs = shared(x, x if reads_x_twice else x_self, weight, bias)
    _core.layer_forward(
        context(x.device), plan, inputs, shared(*tape), activation, normalize, share(y)
    )
    return results


def _gradients_like(inputs: list[Tensor | None], wanted: list[bool], y: Tensor) -> list[Tensor]:
    return [
        y.new_empty(tensor.shape if want and tensor is not None else 0)
        for tensor, want in zip(inputs, wanted, strict=True)
    ]


@torch.library.custom_op("hopvec::layer_backward", mutates_args=())
def _layer_backward(
    gradient: Tensor,
    results: list[Tensor],
    inputs: list[Tensor | None],
    indices: Tensor,
    offsets: Tensor | None,
    weights: Tensor | None,
    wanted: list[bool],
    reduce: str,
    activation: str,
    normalize: bool,
    reads_x_twice: bool,
) -> list[Tensor]:
    y, *tape = results
    x = inputs[0]
    assert x is not None
    plan, _ = _plans.aggregation(Edges(indices, offsets, weights), len(y), len(x), reduce)
    gradients = _gradients_like(inputs, wanted, y)
    written = [g if want else None for g, want in zip(gradients, wanted, strict=True)]
    order = [0, 0 if reads_x_twice else 1, 2, 3]
    _core.layer_backward(
        context(y.device),
        plan,
        shared(*(inputs[i] for i in order)),
        shared(*tape),
        activation,
        normalize,
        share(y),
        share(gradient.clone(memory_format=torch.contiguous_format)),
        shared(*(written[i] for i in order)),
    )
    return gradients


@_layer.register_fake
def _(x: Tensor, x_self: Tensor | None, weight: Tensor, *rest: Any) -> Four:
    *_, rows, reduce, _, normalize, _ = rest
    return _results(x, weight, rows, reduce, normalize)


@_layer_backward.register_fake
def _(gradient: Tensor, results: Any, inputs: list[Tensor | None], *rest: Any) -> list[Tensor]:
    return _gradients_like(inputs, rest[3], gradient)


def _save(ctx: Any, inputs: tuple[Any, ...], output: Four) -> None:
    y, *tape = output
    ctx.options = inputs[8:]
    _, activation, normalize, _ = ctx.options
    ctx.mark_non_differentiable(*tape)
    ctx.set_materialize_grads(False)
    # A linear layer's backward pass never reads y, which the caller may then change in place.
    ctx.save_for_backward(y if normalize or activation != "identity" else None, *tape, *inputs[:7])


@first_order
def _gradients(ctx: Any, saved: Sequence[Any], gradient: Tensor) -> Gradients:
    results = [gradient if saved[0] is None else saved[0], *saved[1:4]]
    wanted = list(ctx.needs_input_grad[:4])
    found = _layer_backward(gradient, results, list(saved[4:8]), *saved[8:], wanted, *ctx.options)
    return *(g if want else None for g, want in zip(found, wanted, strict=True)), *(None,) * 8


_layer.register_autograd(_gradients, setup_context=_save)
keep_float32_under_autocast("hopvec::layer")


def fused_layer(
    x: Tensor,
    edge_index: Tensor,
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

    The activation is "identity", "relu", "tanh" or "sigmoid". Everything holds float32. The edge
    weights have no gradient.
    """
    check_rows(x, "x")
    edges = _plans.edges_of(edge_index, edge_weight)
    if learns(edges.weights):
        raise _core.Error("edge weights have no gradient in the fused layer; use aggregate()")
    rows = num_targets
    if rows is None:
        rows = _plans.rows_of(edge_index, (x if x_self is None else x_self).shape[0])
    twice = x_self is x
    options = (rows, reduce, activation, normalize, twice)
    return _layer(x, None if twice else x_self, weight, bias, *edges, *options)[0]
