"""Fused attention, and the softmax over edges, which is attention without columns."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from hopvec import _core
from hopvec.torch import _plain
from hopvec.torch._edges import Edges, edges_of
from hopvec.torch._graph import Graph
from hopvec.torch._operator import Gradients, differentiable, operator
from hopvec.torch._pooling import groups_of
from hopvec.torch._pyg import scripted_from
from hopvec.torch._runtime import narrowed, skips_kernels, widened


class Inputs(NamedTuple):
    """As in the C++ library's AttentionArrays, with the heads' columns side by side.

    For GAT, `values` may end with the keys' columns and the queries', which are then None. One
    product can make all three, and their gradient needs no copy.
    """

    queries: Tensor | None
    keys: Tensor | None
    values: Tensor
    score_weights: Tensor | None = None
    edge_terms: Tensor | None = None
    edge_features: Tensor | None = None
    feature_weights: Tensor | None = None


class Settings(NamedTuple):
    score: str
    heads: int
    negative_slope: float = 0.0
    scale: float = 1.0
    dropout: float = 0.0


_INPUTS = len(Inputs._fields)
_ALWAYS_WRITTEN = 4  # The kernels write these inputs' gradients whether or not they are wanted.
_ARGUMENTS = (
    "Tensor? queries, Tensor? keys, Tensor values, Tensor? score_weights, Tensor? edge_terms, "
    "Tensor? edge_features, Tensor? feature_weights, Tensor? seed, str score, int heads, "
    "float negative_slope, float scale, float dropout"
)


def _unpacked(tensors: Sequence[Any], heads: int) -> Sequence[Any]:
    if tensors[0] is not None:
        return tensors
    values, keys, queries = tensors[2].split([tensors[2].shape[1] - 2 * heads, heads, heads], 1)
    return queries, keys, values, *tensors[3:]


def _forward(edges: Edges, *arguments: Any) -> tuple[Any, ...]:
    """The result, the coefficients and the statistics."""
    settings = arguments[_INPUTS + 1 : -1]
    tensors = _unpacked(arguments[: _INPUTS + 1], settings[1])
    values, heads, listed = tensors[2], settings[1], edges.indices.shape[-1] + edges.added_loops()
    out = values.new_empty(edges.rows, values.shape[1])
    statistics = values.new_empty(edges.rows, 2 * heads)
    coefficients = values.new_empty(listed, heads) if arguments[-1] else None
    edges.run(_core.attention, (*tensors, out, statistics, coefficients), settings)
    return out, coefficients, statistics


def _backward(edges: Edges, wanted: Sequence[bool], *arguments: Any) -> Gradients:
    tape, tensors, settings = arguments[:3], arguments[3 : _INPUTS + 4], arguments[_INPUTS + 4 :]
    found = [
        given.new_empty(given.shape)
        if given is not None and (want or at < _ALWAYS_WRITTEN)
        else None
        for at, (given, want) in enumerate(zip(tensors, wanted, strict=False))
    ]
    arrays = (*_unpacked(tensors, settings[1]), *tape, *_unpacked(found, settings[1]))
    edges.run(_core.attention_backward, arrays, settings)
    return tuple(found)


def _save(results: Sequence[Any], *arguments: Any) -> Any:
    return (results[2], *arguments[: _INPUTS + 1]), arguments[_INPUTS + 1 : -1]


def _gradients(edges: Edges, wanted: Sequence[bool], of_out: Any, *rest: Any) -> Gradients:
    of_coefficients, statistics, *arguments = rest
    if of_out is None:
        of_out = statistics.new_zeros(edges.rows, _unpacked(arguments, arguments[-4])[2].shape[1])
    tape = (of_out, statistics, of_coefficients)
    found = _attention_backward(edges, wanted[:_INPUTS], *tape, *arguments)
    return *found, *(None,) * (len(wanted) - _INPUTS)


_attention = differentiable(
    "attention",
    f"{_ARGUMENTS}, bool coefficients) -> (Tensor, Tensor?, Tensor)",
    _forward,
    _save,
    _gradients,
    results=2,
)
_attention_backward = operator(
    "attention_backward",
    "bool[] wanted, Tensor gradient, Tensor statistics, Tensor? of_coefficients, "
    f"{_ARGUMENTS}) -> ({', '.join(['Tensor?'] * _INPUTS)})",
    _backward,
)


def attention_over(edges: Edges, inputs: Inputs, settings: Settings, coefficients: bool) -> Any:
    """The result and, if asked, the coefficients. They hold float32, or float64 if values do."""
    values = inputs.values
    tensors = [None if tensor is None else widened(tensor) for tensor in inputs]
    if skips_kernels(values):
        return _plain.attention(edges, tensors, settings)
    # It is drawn on the device, so that a replayed step drops other edges.
    seed = torch.randint(2**62, (1,), device=values.device) if settings.dropout > 0 else None
    return _attention(edges, *tensors, seed, *settings, coefficients)


def attention(
    queries: Tensor,
    keys: Tensor,
    values: Tensor,
    edge_index: Tensor | Graph,
    edge_bias: Tensor | None = None,
    *,
    scale: float | None = None,
    dropout: float = 0.0,
    return_attention_weights: bool = False,
) -> Any:
    """Each target's sum of its sources' values, under the softmax of scale * query . key + bias.

    queries are targets x heads x width, keys and values sources x heads x width, and the bias and
    the weights edges x heads. By default the scale is one over the root of the width.
    """
    if queries.dim() != 3 or keys.shape != values.shape or keys.shape[1:] != queries.shape[1:]:
        shapes = ", ".join(str(list(tensor.shape)) for tensor in (queries, keys, values))
        raise _core.Error(f"queries, keys and values must be nodes x heads x width, not {shapes}")
    rows, heads, width = queries.shape
    inputs = Inputs(queries.flatten(1), keys.flatten(1), values.flatten(1), edge_terms=edge_bias)
    edges, _ = edges_of(edge_index, None, inputs.values, "sum", rows)
    scale = max(int(width), 1) ** -0.5 if scale is None else float(scale)
    settings = Settings("dot", int(heads), scale=scale, dropout=float(dropout))
    out, weights = attention_over(edges, inputs, settings, return_attention_weights)
    out = narrowed(out.view(rows, heads, width), values)
    return (out, narrowed(weights, values)) if return_attention_weights else out


@scripted_from("utils")
def softmax(
    src: Tensor,
    index: Tensor | None = None,
    ptr: Tensor | None = None,
    num_nodes: int | None = None,
    dim: int = 0,
) -> Tensor:
    """The softmax along `dim` within each group, which `index` names or else `ptr` bounds."""
    moved = src.movedim(dim, 0)
    count = moved.shape[0]
    if index is not None:
        known = num_nodes if ptr is None else ptr.numel() - 1
        edges = groups_of(index, count, known, "sum")
    elif ptr is not None:
        numbers = torch.arange(count, dtype=ptr.dtype, device=ptr.device)
        edges = Edges(numbers, ptr.flatten(), ptr.numel() - 1, count)
    else:
        raise NotImplementedError("softmax needs an index or a ptr")
    if src.numel() == 0:
        return src.clone()
    terms = moved.reshape(count, -1)
    at_targets, at_sources = terms.new_empty(edges.rows, 0), terms.new_empty(count, 0)
    inputs = Inputs(at_targets, at_sources, at_sources, edge_terms=terms)
    _, shares = attention_over(edges, inputs, Settings("dot", int(terms.shape[1])), True)
    return narrowed(shares.view(moved.shape).movedim(0, dim).contiguous(), src)
