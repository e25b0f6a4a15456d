"""Finds the plan that a call reads."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

from torch import Tensor

from hopvec import _core
from hopvec.torch._graph import structure_of
from hopvec.torch._runtime import context, is_capturing, refuse_capture, shared, stream_of

_USES_BEFORE_REUSE = 16  # More than one batch's layers are likely to make.


@dataclass
class Plan:
    """One reduction over a topology, on one stream."""

    native: _core.AggregationPlan
    holds_weights: bool
    refuses_negatives: bool
    capturable: bool
    rehearsed: set[Hashable] = field(default_factory=set)

    def run(
        self, native: Callable[..., None], indices: Tensor, tensors: Sequence[Any], *options: Any
    ) -> None:
        """A pass makes what it lacks, such as a transpose, so a capture may only repeat one."""
        kind = (native, *[t is None for t in tensors]) if self.capturable else None
        if kind not in self.rehearsed:
            refuse_capture(indices, "this pass over the graph")
        native(context(indices), self.native, shared(*tensors), *options)
        if kind is not None:
            self.rehearsed.add(kind)


def refuse_negatives(weights: Tensor) -> None:
    if len(weights) > 0 and not is_capturing(weights) and not (low := weights.min().item()) >= 0:
        raise _core.Error(f"GCN's normalisation needs no negative weight, but one is {low:g}")


def plan_of(fields: Sequence[Any], weights: Tensor | None) -> Plan:
    """`fields` are the first six of Edges."""
    indices, offsets, rows, cols, reduce, loop_weight = fields
    structure, stream = structure_of(indices, offsets), stream_of(indices)
    if structure.seen and not structure.reused:  # A Graph stays as its user made it.
        structure.uses += 1
        if structure.uses > _USES_BEFORE_REUSE:
            structure.reused, structure.made = True, {}
    fixed = structure.holds(weights)

    def make() -> Plan:
        refuse_capture(indices, "the graph's plan")
        checks = reduce == "gcn" and not structure.trusted
        values = structure.values if fixed else None
        if checks and values is not None:
            refuse_negatives(values)
        # PyG adds to a sparse matrix's diagonal, but keeps one loop a node of an edge_index.
        loops = "exactly_one" if offsets is None else "one_more"
        rule = loops if reduce == "gcn" and loop_weight else "as_given"
        topology = structure.topology(indices, offsets, (rows, cols, rule))
        made = _core.AggregationPlan(context(indices), topology, shared(values), *fields[4:])
        return Plan(made, values is not None, checks, stream is not None and not structure.seen)

    return structure.keep((rows, cols, reduce, loop_weight, stream, fixed), make)
