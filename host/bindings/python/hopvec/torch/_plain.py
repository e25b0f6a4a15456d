"""The operators in plain PyTorch, for float64 and for the transforms of torch.func.

They are slow, and hold a row for each edge.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from hopvec import _core
from hopvec.torch._edges import Edges
from hopvec.torch._runtime import replaced


def _one_of(name: str, word: str, choices: dict[str, Any]) -> Any:
    if word not in choices:
        raise _core.Error(f"{name} is {word!r}, but must be one of {', '.join(choices)}")
    return choices[word]


def scatter(values: Tensor, targets: Tensor, rows: int, reduce: str, empty: float = 0) -> Tensor:
    places = targets.view(-1, *[1] * (values.dim() - 1)).expand_as(values)
    result = values.new_full((rows, *values.shape[1:]), empty)
    # The gradient reads the result, which a caller may change in place.
    return result.scatter_reduce(0, places, values, reduce, include_self=False).clone()


def gcn_edges(edges: Edges, weights: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The sources, the targets and the normalised weights, loops included."""
    loops = weights.new_full((edges.added_loops(),), edges.loop_weight)
    if edges.loops != "as_given":
        sources, targets = edges.given_ends()
        (own,) = (sources == targets).nonzero(as_tuple=True)
        if edges.loops == "one_more":
            loops = loops.index_add(0, sources[own], weights[own])
        else:
            last = scatter(own, sources[own], edges.rows, "amax", -1)
            loops = torch.where(last < 0, loops, functional.pad(weights, (0, 1))[last])
        edges = replaced(edges, loops="exactly_one")
    sources, targets, numbers = edges.listed()
    weights = torch.cat([weights, loops])[numbers]
    degrees = scatter(weights, targets, edges.rows, "sum")
    scales = degrees.masked_fill(degrees == 0, torch.inf).rsqrt()
    return sources, targets, scales[sources] * weights * scales[targets]


def aggregate(edges: Edges, x: Tensor, weights: Tensor | None) -> Tensor:
    reduce = _one_of(
        "reduce", edges.reduce, {"sum": "sum", "mean": "mean", "max": "amax", "gcn": "sum"}
    )
    if weights is None:
        weights = x.new_ones(edges.indices.shape[-1])
    if edges.reduce == "gcn":
        sources, targets, weights = gcn_edges(edges, weights)
    else:
        sources, targets = edges.given_ends()
    return scatter(x.index_select(0, sources) * weights[:, None], targets, edges.rows, reduce)


def edge_dot(edges: Edges, at_sources: Tensor, at_targets: Tensor) -> Tensor:
    sources, targets = edges.given_ends()
    return (at_sources.index_select(0, sources) * at_targets.index_select(0, targets)).sum(1)


def layer(edges: Edges, x: Tensor, x_self: Tensor | None, *rest: Any) -> Tensor:
    weight, bias, edge_weight, activation, normalize = rest
    choices = {"identity": torch.clone, "relu": torch.relu, "tanh": torch.tanh}
    activate = _one_of("activation", activation, choices | {"sigmoid": torch.sigmoid})
    summed = aggregate(edges, x, edge_weight)
    combined = summed if x_self is None else torch.cat([x_self, summed], 1)
    y = activate(functional.linear(combined, weight.T, bias))
    return functional.normalize(y) if normalize else y


def attention(edges: Edges, inputs: Any, settings: Any) -> tuple[Tensor, Tensor]:
    queries, keys, values, score_weights, edge_terms, edge_features, feature_weights = inputs
    score, heads, negative_slope, scale, dropout = settings
    sources, targets, numbers = edges.listed()
    by_head = (heads, values.shape[1] // heads)
    query, value = queries.index_select(0, targets), values.index_select(0, sources)
    scores = 0 if edge_terms is None else edge_terms[numbers]
    if score == "gat":
        scores = functional.leaky_relu(scores + query + keys[sources], negative_slope)
    elif score == "dot":
        scores = scores + scale * (query * keys[sources]).unflatten(1, by_head).sum(2)
    else:
        from_edges = 0 if edge_features is None else edge_features[numbers] @ feature_weights
        mixed = functional.leaky_relu(query + value + from_edges, negative_slope)
        scores = scores + (mixed * score_weights).unflatten(1, by_head).sum(2)
    largest = scatter(scores.detach(), targets, edges.rows, "amax").nan_to_num(neginf=0)
    shares = (scores - largest[targets]).exp()
    sums = scatter(shares, targets, edges.rows, "sum")
    shares = functional.dropout(shares / sums.masked_fill(sums == 0, 1)[targets], dropout)
    messages = (value.unflatten(1, by_head) * shares[..., None]).flatten(1)
    listed = edges.indices.shape[-1] + edges.added_loops()
    return scatter(messages, targets, edges.rows, "sum"), scatter(shares, numbers, listed, "sum")


def pair_loss(source_table: Tensor, target_table: Tensor, *rest: Any) -> Tensor:
    sources, targets, values, negatives, decoder, loss = rest
    sign = _one_of("decoder", decoder, {"dot": 1, "squared_distance": -1})
    weighs = _one_of("loss", loss, {"negative_sampling": True, "logistic": False, "squared": False})
    others = targets[:, None] if negatives is None else torch.cat([targets[:, None], negatives], 1)
    counts = (others >= 0) & (others < len(target_table))
    counts = counts & (counts[:, 0] & (sources >= 0) & (sources < len(source_table)))[:, None]
    pairs, terms = counts.nonzero(as_tuple=True)
    u, v = source_table[sources[pairs]], target_table[others[pairs, terms]]
    scores = (u * v if decoder == "dot" else (u - v).square()).sum(1)
    given = 1 if values is None else values[pairs]
    labels = (terms == 0).to(scores.dtype) * (1 if weighs else given)
    if loss == "squared":
        return (scores - labels).square().sum()
    losses = functional.binary_cross_entropy_with_logits(sign * scores, labels, reduction="none")
    return (losses * given if weighs else losses).sum()
