"""Random walks, and the loss on pairs of nodes."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from hopvec import _core
from hopvec.torch._graph import Graph, Structure, copy_of, parts_of, same, structure_of
from hopvec.torch._operator import Gradients, check_rows, first_order
from hopvec.torch._runtime import context, is_capturing, refuse_capture, shared, stream_of


def _learns(tensor: Tensor | None) -> bool:
    return tensor is not None and tensor.requires_grad and torch.is_grad_enabled()


def _node_ids(nodes: Tensor | None, name: str) -> Tensor | None:
    """What is out of range stays so in 32 bits."""
    if nodes is None or nodes.dtype == torch.int32:
        return nodes
    if nodes.dtype != torch.int64:
        raise _core.Error(f"{name} must hold int32 or int64, not {nodes.dtype}")
    return nodes.clamp(-1, 2**31 - 1).int()


def _walk_plan(
    indices: Tensor, offsets: Tensor | None, weights: Tensor | None, nodes: int | None, *bias: float
) -> _core.WalkPlan:
    refuse_capture(indices, "a walk's tables")
    if weights is not None and ((weights != 0) & (weights.float() == 0)).any():
        raise _core.Error("a weight is too small for 32 bits, and would become 0")
    if nodes is None:
        nodes = int(indices.max()) + 1 if indices.numel() > 0 else 0
    outgoing = indices.flip(0) if offsets is None else indices
    rows = Structure().topology(outgoing, offsets, (nodes, nodes, "as_given"))
    values = shared(None if weights is None else weights.float())
    return _core.WalkPlan(context(indices), rows, values, *bias)


@torch.library.custom_op("hopvec::random_walk", mutates_args=())
def _random_walk(
    start: Tensor,
    seed: Tensor,
    indices: Tensor,
    offsets: Tensor | None,
    weights: Tensor | None,
    nodes: int | None,
    steps: int,
    p: float,
    q: float,
) -> Tensor:
    # A walk's tables hold the weights, so they are kept beside a copy of those.
    # Those without are kept apart and never replaced, since a CUDA graph may have captured them.
    if weights is not None and is_capturing(weights):
        raise _core.Error("a CUDA graph cannot capture a weighted walk, which waits for the GPU")
    key = (nodes, p, q, weights is None, stream_of(start))
    kept: list[Any] = structure_of(indices, offsets).keep(key, list)
    seen, plan = kept or (None, None)
    if plan is None or not same(seen, weights):
        plan = _walk_plan(indices, offsets, weights, nodes, p, q)
        kept[:] = copy_of(weights), plan
    walks = start.new_empty((len(start), steps + 1), dtype=torch.int32)
    _core.random_walks(context(start), plan, shared(_node_ids(start, "start"), walks), int(seed))
    return walks


@_random_walk.register_fake
def _(start: Tensor, *rest: Any) -> Tensor:
    return start.new_empty((start.shape[0], rest[5] + 1), dtype=torch.int32)


def random_walk(
    edge_index: Tensor | Graph,
    start: Tensor,
    walk_length: int,
    *,
    p: float = 1.0,
    q: float = 1.0,
    edge_weight: Tensor | None = None,
    num_nodes: int | None = None,
    seed: int | None = None,
) -> Tensor:
    """A node2vec walk of `walk_length` steps from each start: starts x (walk_length + 1).

    A walk goes from sources to targets, or in a CSR matrix from rows to columns. It is padded with
    -1 after a dead end, and is all -1 if its start is no node. Without a seed, PyTorch's generator
    for the CPU draws one.
    """
    if walk_length < 0 or (seed is not None and not 0 <= seed < 2**63):
        raise _core.Error("walk_length and seed must each be from 0 to 2**63 - 1")
    indices, offsets, weights, rows = parts_of(edge_index, edge_weight)
    if num_nodes is None:
        num_nodes = rows
    if seed is None:
        key = torch.randint(2**62, (), device="cpu")
    else:
        key = torch.tensor(seed, device="cpu")
    edges = (indices, offsets, None if weights is None else weights.detach())
    return _random_walk(start, key, *edges, num_nodes, walk_length, p, q).to(start.dtype)


def _results(tables: tuple[Tensor, Tensor | None], learning: bool) -> tuple[Tensor, Tensor, Tensor]:
    first, second = (
        tables[0].new_zeros(table.shape if learning and table is not None else 0)
        for table in tables
    )
    return first.new_zeros(1, dtype=torch.float64), first, second


# One pass gives the loss and its gradients, which the backward pass only scales.
@torch.library.custom_op("hopvec::pair_loss", mutates_args=())
def _pair_loss(
    source_table: Tensor,
    target_table: Tensor | None,
    sources: Tensor,
    targets: Tensor,
    values: Tensor | None,
    negatives: Tensor | None,
    decoder: str,
    loss: str,
    learning: bool,
) -> tuple[Tensor, Tensor, Tensor]:
    total, of_sources, of_targets = results = _results((source_table, target_table), learning)
    if target_table is None:
        target_table, of_targets = source_table, of_sources
    gradients = (of_sources, of_targets) if learning else (None, None)
    _core.pair_loss(
        context(total),
        shared(sources, targets, values, negatives),
        shared(source_table, target_table),
        shared(*gradients, total),
        decoder,
        loss,
    )
    return results


@_pair_loss.register_fake
def _(first: Tensor, second: Tensor | None, *rest: Any) -> tuple[Tensor, Tensor, Tensor]:
    return _results((first, second), rest[-1])


def _save(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor, Tensor]) -> None:
    ctx.mark_non_differentiable(*output[1:])
    ctx.set_materialize_grads(False)
    # The total is what ties the gradients to the tables, for a second derivative to find.
    ctx.save_for_backward(*output)


@first_order
def _gradients(ctx: Any, saved: Sequence[Any], gradient: Tensor) -> Gradients:
    pairs = zip(saved[1:], ctx.needs_input_grad[:2], strict=True)
    return *(table * gradient.float() if want else None for table, want in pairs), *(None,) * 7


_pair_loss.register_autograd(_gradients, setup_context=_save)
for _device in ("cpu", "cuda"):
    torch.library.register_autocast("hopvec::pair_loss", _device, torch.float32)


def pair_loss(
    source_table: Tensor,
    target_table: Tensor,
    sources: Tensor,
    targets: Tensor,
    *,
    values: Tensor | None = None,
    negatives: Tensor | None = None,
    decoder: str = "dot",
    loss: str = "negative_sampling",
) -> Tensor:
    """The total loss of the pairs (source_table[sources[i]], target_table[targets[i]]).

    The decoder is "dot" or "squared_distance", and the loss "negative_sampling", "logistic" or
    "squared". Each pair has a value, 1 by default, and a row of `negatives`: further targets with
    the value 0. A node that is out of range, such as a walk's padding, is skipped.
    """
    check_rows(source_table, "source_table")
    check_rows(target_table, "target_table")
    if _learns(values):
        raise _core.Error("values have no gradient; detach them")
    total = _pair_loss(
        source_table,
        None if target_table is source_table else target_table,
        _node_ids(sources, "sources"),
        _node_ids(targets, "targets"),
        values,
        _node_ids(negatives, "negatives"),
        decoder,
        loss,
        _learns(source_table) or _learns(target_table),
    )[0]
    return total[0].float()
