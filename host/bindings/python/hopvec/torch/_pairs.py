"""The loss on pairs of nodes."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from hopvec import _core
from hopvec.torch import _plain
from hopvec.torch._edges import check_rows
from hopvec.torch._forms import node_ids
from hopvec.torch._operator import register_loss_gradients
from hopvec.torch._runtime import OUTSIDE_CUDA_GRAPHS, call, shared, skips_kernels, widened


def _learns(tensor: Tensor | None) -> bool:
    return tensor is not None and tensor.requires_grad and torch.is_grad_enabled()


def _results(tables: tuple[Tensor, Tensor | None], learning: bool) -> tuple[Tensor, Tensor, Tensor]:
    first, second = (
        tables[0].new_zeros(table.shape if learning and table is not None else 0)
        for table in tables
    )
    return first.new_zeros(1, dtype=torch.float64), first, second


# One pass gives the loss and its gradients, which the backward pass only scales.
@torch.library.custom_op("hopvec::pair_loss", mutates_args=(), **OUTSIDE_CUDA_GRAPHS)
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
    call(
        _core.pair_loss,
        total,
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


register_loss_gradients(_pair_loss)


def _rows_read(table: Tensor, *lists: Tensor | None) -> tuple[Any, ...]:
    """The rows that the lists name, with a sparse gradient, and each list's places among them."""
    given = [nodes for nodes in lists if nodes is not None]
    named = torch.cat([nodes.flatten() for nodes in given])
    valid = (named >= 0) & (named < len(table))
    rows, found = named[valid].unique(return_inverse=True)
    places = torch.full_like(named, -1).masked_scatter_(valid, found.to(named.dtype))
    pieces = list(places.split([nodes.numel() for nodes in given]))
    renumbered = [None if nodes is None else pieces.pop(0).view_as(nodes) for nodes in lists]
    return functional.embedding(rows, table, sparse=True), *renumbered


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
    sparse: bool = False,
) -> Tensor:
    """The total loss of the pairs (source_table[sources[i]], target_table[targets[i]]).

    The decoder is "dot" or "squared_distance", and the loss "negative_sampling", "logistic" or
    "squared". Each pair has a value, 1 by default, and a row of `negatives`: further targets with
    the value 0. A node that is out of range, such as a walk's padding, is skipped. With `sparse`,
    the tables' gradients are sparse tensors, and the cost does not grow with the tables.
    """
    check_rows(source_table, "source_table")
    check_rows(target_table, "target_table")
    if _learns(values):
        raise _core.Error("values have no gradient; detach them")
    sources, targets = node_ids(sources, "sources"), node_ids(targets, "targets")
    negatives = node_ids(negatives, "negatives")
    if sparse and target_table is source_table:
        rows, sources, targets, negatives = _rows_read(source_table, sources, targets, negatives)
        source_table = target_table = rows
    elif sparse:
        source_table, sources = _rows_read(source_table, sources)
        target_table, targets, negatives = _rows_read(target_table, targets, negatives)
    if skips_kernels(source_table):
        pairs = (sources, targets, values, negatives)
        return _plain.pair_loss(source_table, target_table, *pairs, decoder, loss)
    total = _pair_loss(
        widened(source_table),
        None if target_table is source_table else widened(target_table),
        sources,
        targets,
        None if values is None else widened(values),
        negatives,
        decoder,
        loss,
        _learns(source_table) or _learns(target_table),
    )[0]
    return total[0].float()
