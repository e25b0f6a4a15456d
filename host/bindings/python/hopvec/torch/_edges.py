"""A graph as an operator reads it."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from hopvec import _core
from hopvec.torch._forms import Parts, ends_of
from hopvec.torch._graph import Graph, parts_of
from hopvec.torch._plan import Plan, plan_of, refuse_negatives

SCHEMA = (
    "Tensor indices, Tensor? offsets, SymInt rows, SymInt cols, bool flipped, str reduce, "
    "str loops, float loop_weight"
)
FIELDS = 8


class Edges(NamedTuple):
    """Parts says what the first fields mean. Traced code has no plan, and passes the others."""

    indices: Tensor
    offsets: Tensor | None
    rows: int
    cols: int
    flipped: bool = False
    reduce: str = "sum"
    loops: str = "as_given"  # Or "exactly_one", or "one_more".
    loop_weight: float = 1.0
    plan: Plan | None = None

    def planned(self, weights: Tensor | None) -> "Edges":
        fields = self[:FIELDS]
        return Edges._make((*fields, plan_of(fields, weights)))

    def run(self, native: Callable[..., None], tensors: Sequence[Any], *options: Any) -> None:
        """Without a plan only shapes are being traced, and nothing is computed."""
        if self.plan is not None:
            self.plan.run(native, self[:FIELDS], tensors, *options)

    def passed(self, weights: Tensor | None) -> Tensor | None:
        """The weights, unless the plan holds them."""
        return None if self.plan is None or self.plan.values is not None else weights

    def checked(self, weights: Tensor | None) -> Tensor | None:
        """As passed(), for a forward pass."""
        if self.plan is None or weights is None or self.plan.values is not None:
            return None
        if self.plan.refuses_negatives:
            refuse_negatives(weights)
        return weights

    def added_loops(self) -> Any:
        return 0 if self.loops == "as_given" else torch.sym_min(self.rows, self.cols)

    def given_ends(self) -> tuple[Tensor, Tensor]:
        """The sources and the targets, in 64 bits."""
        sources, targets = ends_of(Parts(self.indices, self.offsets, flipped=self.flipped))
        return sources.long(), targets.long()

    def listed(self) -> tuple[Tensor, Tensor, Tensor]:
        """The sources and targets of the edges, and their numbers. Added loops replace others."""
        sources, targets = self.given_ends()
        numbers = torch.arange(sources.shape[0] + self.added_loops(), device=sources.device)
        if self.loops == "as_given":
            return sources, targets, numbers
        loops = numbers[: self.added_loops()]
        kept = numbers[: sources.shape[0]][sources != targets]
        numbers = torch.cat([kept, numbers[sources.shape[0] :]])
        return torch.cat([sources, loops])[numbers], torch.cat([targets, loops])[numbers], numbers


def check_rows(x: Tensor, name: str) -> None:
    if x.dim() != 2 or x.layout != torch.strided:
        raise _core.Error(f"{name} must be a dense matrix with a row for each node")


def gcn_loops(parts: Parts) -> str:
    """PyG adds to a sparse matrix's diagonal, but keeps one loop a node of an edge_index."""
    return "one_more" if parts.sparse else "exactly_one"


def weights_of(parts: Parts, x: Tensor) -> Tensor | None:
    """In the type in which x is summed."""
    if parts.values is None:
        return None
    if parts.values.dim() != 1:
        raise _core.Error(f"an edge has one weight, but there are {list(parts.values.shape)}")
    return parts.values.double() if x.dtype == torch.float64 else parts.values.float()


def edges_of(
    graph: Tensor | Graph,
    weights: Tensor | None,
    x: Tensor,
    reduce: str,
    rows: int | None = None,
    x_self: Tensor | None = None,
) -> tuple[Edges, Tensor | None]:
    """Also gives the weights. Without `rows`, the graph says how many, or else x_self, or x."""
    check_rows(x, "x")
    parts = parts_of(graph, weights)
    if rows is None:
        rows = (x if x_self is None else x_self).shape[0] if parts.rows is None else parts.rows
    loops = gcn_loops(parts) if reduce == "gcn" else "as_given"
    edges = Edges(parts.indices, parts.offsets, rows, x.shape[0], parts.flipped, reduce, loops)
    return edges, weights_of(parts, x)
