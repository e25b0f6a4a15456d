"""Random walks."""

from typing import Any

import torch
from torch import Tensor

from hopvec import _core
from hopvec.torch._forms import Parts, node_ids
from hopvec.torch._graph import Graph, Structure, copy_of, parts_of, same, structure_of
from hopvec.torch._runtime import (
    OUTSIDE_CUDA_GRAPHS,
    call,
    is_capturing,
    refuse_capture,
    shared,
    stream_of,
)


def _walk_plan(outgoing: Parts, nodes: int | None, *bias: float) -> Any:
    indices, weights = outgoing.indices, outgoing.values
    refuse_capture(indices, "a walk's tables")
    if weights is not None and ((weights != 0) & (weights.float() == 0)).any():
        raise _core.Error("a weight is too small for 32 bits, and would become 0")
    if nodes is None:
        nodes = int(indices.max()) + 1 if indices.numel() > 0 else 0
    rows = Structure().topology(outgoing, (nodes, nodes, "as_given"))
    values = shared(None if weights is None else weights.float())
    return call(_core.WalkPlan, indices, rows, values, *bias)


@torch.library.custom_op("hopvec::random_walk", mutates_args=(), **OUTSIDE_CUDA_GRAPHS)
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
    flipped: bool,
) -> Tensor:
    # A walk's tables hold the weights, so they are kept beside a copy of those.
    # Those without are kept apart and never replaced, since a CUDA graph may have captured them.
    if weights is not None and is_capturing(weights):
        raise _core.Error("a CUDA graph cannot capture a weighted walk, which waits for the GPU")
    key = (nodes, p, q, flipped, weights is None, stream_of(start))
    kept: list[Any] = structure_of(indices, offsets).keep(key, list)
    seen, plan = kept or (None, None)
    if plan is None or not same(seen, weights):
        plan = _walk_plan(Parts(indices, offsets, weights, flipped=flipped), nodes, p, q)
        kept[:] = copy_of(weights), plan
    walks = start.new_empty((len(start), steps + 1), dtype=torch.int32)
    call(_core.random_walks, start, plan, shared(node_ids(start, "start"), walks), int(seed))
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

    A walk goes from sources to targets, or in a sparse matrix from rows to columns. It is padded
    with -1 after a dead end, and is all -1 if its start is no node. Without a seed, PyTorch's
    generator for the CPU draws one.
    """
    if walk_length < 0 or (seed is not None and not 0 <= seed < 2**63):
        raise _core.Error("walk_length and seed must each be from 0 to 2**63 - 1")
    parts = parts_of(edge_index, edge_weight)
    indices, offsets, weights = parts.indices, parts.offsets, parts.values
    if num_nodes is None:
        num_nodes = parts.rows
    if seed is None:
        key = torch.randint(2**62, (), device="cpu")
    else:
        key = torch.tensor(seed, device="cpu")
    edges = (indices, offsets, None if weights is None else weights.detach())
    flipped = parts.flipped or not parts.sparse
    return _random_walk(start, key, *edges, num_nodes, walk_length, p, q, flipped).to(start.dtype)
