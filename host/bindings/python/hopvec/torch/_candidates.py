"""Queries against candidates, without the matrix of their scores."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import torch
from torch import Tensor
from torch.nn import functional

from hopvec import _core
from hopvec.torch._edges import check_rows
from hopvec.torch._forms import node_ids
from hopvec.torch._operator import register_loss_gradients
from hopvec.torch._runtime import OUTSIDE_CUDA_GRAPHS, call, shared, skips_kernels, widened

Excluded: TypeAlias = Tensor | tuple[Tensor, Tensor] | None
_Four: TypeAlias = tuple[Tensor, Tensor, Tensor, Tensor]


def _results(tables: Sequence[Any], learning: bool) -> _Four:
    first, second, third = (
        tables[0].new_empty(table.shape if learning and table is not None else (0, 0))
        for table in tables
    )
    return tables[0].new_empty(tables[0].shape[0]), first, second, third


# One pass gives the losses and the gradients of their sum, which the backward pass only scales.
@torch.library.custom_op("hopvec::candidate_softmax", mutates_args=(), **OUTSIDE_CUDA_GRAPHS)
def _softmax(
    queries: Tensor,
    candidates: Tensor,
    positives: Tensor | None,
    targets: Tensor | None,
    bias: Tensor | None,
    weights: Tensor | None,
    temperature: float,
    learning: bool,
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    results = _results((queries, candidates, positives), learning)
    inputs = shared(queries, candidates, targets, positives, bias, weights)
    call(_core.candidate_softmax, queries, inputs, shared(*results), temperature)
    return results[0].sum(), *results[1:]


@_softmax.register_fake
def _(*given: Any) -> _Four:
    losses, *gradients = _results(given[:3], given[-1])
    return losses.new_empty(()), gradients[0], gradients[1], gradients[2]


register_loss_gradients(_softmax)


def _plain_losses(
    queries: Tensor, candidates: Tensor, answers: Tensor, bias: Tensor | None, temperature: float
) -> Tensor:
    logits = queries @ candidates.T / temperature + (0 if bias is None else bias)
    if answers.is_floating_point():
        own = (queries * answers).sum(1, keepdim=True) / temperature
        return torch.cat([own, logits], 1).logsumexp(1) - own[:, 0]
    skipped = (answers < 0) | (answers >= len(candidates))
    return functional.cross_entropy(
        logits, answers.long().masked_fill(skipped, -100), reduction="none"
    )


def candidate_softmax(
    queries: Tensor,
    candidates: Tensor,
    targets: Tensor | None = None,
    *,
    positives: Tensor | None = None,
    bias: Tensor | None = None,
    weights: Tensor | None = None,
    temperature: float = 1.0,
) -> Tensor:
    """The total cross-entropy of `queries @ candidates.T / temperature + bias`.

    Each query's right answer is the candidate that `targets` names, where one out of range skips
    it. Or else it is that query's row of `positives`, and the candidates are shared negatives.
    `weights` multiply the queries' losses.
    """
    check_rows(queries, "queries")
    check_rows(candidates, "candidates")
    answers = positives if targets is None else node_ids(targets, "targets")
    if answers is None or (targets is not None and positives is not None):
        raise _core.Error("candidate_softmax needs either targets or positives")
    learning = torch.is_grad_enabled()
    if learning and any(fixed is not None and fixed.requires_grad for fixed in (bias, weights)):
        raise _core.Error("bias and weights have no gradient; detach them")
    if skips_kernels(queries):
        losses = _plain_losses(queries, candidates, answers, bias, temperature)
        return (losses if weights is None else losses * weights).sum()
    total: Tensor = _softmax(
        widened(queries),
        widened(candidates),
        None if positives is None else widened(positives),
        None if targets is None else answers,
        None if bias is None else bias.float(),
        None if weights is None else weights.float(),
        temperature,
        learning and any(table.requires_grad for table in (queries, candidates, answers)),
    )[0]
    return total


@torch.library.custom_op("hopvec::top_k", mutates_args=(), **OUTSIDE_CUDA_GRAPHS)
def _top_k(
    queries: Tensor, candidates: Tensor, offsets: Tensor | None, indices: Tensor | None, k: int
) -> tuple[Tensor, Tensor]:
    results = _empty_lists(queries, k)
    call(_core.top_k, queries, shared(queries, candidates, offsets, indices), shared(*results))
    return results


def _empty_lists(queries: Tensor, k: int) -> tuple[Tensor, Tensor]:
    scores = queries.new_empty(queries.shape[0], k)
    return scores, torch.empty_like(scores, dtype=torch.int32)


_top_k.register_fake(lambda queries, *rest: _empty_lists(queries, rest[-1]))


@torch.library.custom_op("hopvec::rank_targets", mutates_args=(), **OUTSIDE_CUDA_GRAPHS)
def _rank_targets(
    queries: Tensor,
    candidates: Tensor,
    offsets: Tensor | None,
    indices: Tensor | None,
    targets: Tensor,
    mean_ties: bool,
) -> Tensor:
    ranks = queries.new_empty(queries.shape[0], dtype=torch.float64)
    search = shared(queries, candidates, offsets, indices)
    call(_core.rank_targets, queries, search, shared(targets, ranks), mean_ties)
    return ranks


_rank_targets.register_fake(
    lambda queries, *_: queries.new_empty(queries.shape[0], dtype=torch.float64)
)


def _search(queries: Tensor, candidates: Tensor, excluded: Excluded) -> tuple[Any, ...]:
    check_rows(queries, "queries")
    check_rows(candidates, "candidates")
    tables = queries.detach().float(), candidates.detach().float()
    if excluded is None:
        return *tables, None, None
    if isinstance(excluded, Tensor):
        if excluded.layout != torch.sparse_csr or excluded.shape != (len(queries), len(candidates)):
            raise _core.Error(
                "excluded must be a sparse CSR tensor of queries x candidates, "
                "or (offsets, indices)"
            )
        excluded = excluded.crow_indices(), excluded.col_indices()
    return *tables, excluded[0].long(), node_ids(excluded[1], "excluded")


def top_k(
    queries: Tensor, candidates: Tensor, k: int, *, excluded: Excluded = None
) -> tuple[Tensor, Tensor]:
    """The scores and indices of `(queries @ candidates.T).topk(k)` in float32, without gradients.

    Ties go to the lower index. `excluded` lists what each query leaves out, as a sparse CSR tensor
    or its offsets and indices. A row with too few candidates ends in minus infinity and -1.
    """
    if k < 0:
        raise _core.Error(f"k is {k}, but must not be negative")
    scores, indices = _top_k(*_search(queries, candidates, excluded), k)
    return scores, indices.long()


def rank_targets(
    queries: Tensor,
    candidates: Tensor,
    targets: Tensor,
    *,
    excluded: Excluded = None,
    ties: str = "lower_index",
) -> Tensor:
    """Each target's place, from 1, among the candidates that its query does not leave out.

    `ties` is "lower_index", as in `top_k`, or "mean". A target out of range gets NaN.
    """
    if ties not in ("lower_index", "mean"):
        raise _core.Error(f'ties is {ties!r}, but must be "lower_index" or "mean"')
    search = _search(queries, candidates, excluded)
    ranks: Tensor = _rank_targets(*search, node_ids(targets, "targets"), ties == "mean")
    return ranks
