"""Finds the plan that a call reads."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

from torch import Tensor

from hopvec import _core
from hopvec.torch._forms import Parts
from hopvec.torch._graph import Structure, held_structure, structure_of
from hopvec.torch._runtime import call, is_capturing, shared, stream_of

_USES_BEFORE_REUSE = 16  # More than one batch's layers are likely to make.

# The indices and offsets, and then the rows, columns, flip, reduction, loops and loops' weight.
Fields = tuple[Any, ...]


@dataclass
class Plan:
    """One reduction over a topology, on one stream."""

    native: _core.AggregationPlan
    values: Tensor | None  # A Graph's own, which it holds in place of a call's.
    refuses_negatives: bool
    lasts: bool  # As long as a Graph, so that a CUDA graph may read it.
    recorded: bool  # It was made during a capture, and exists only in that CUDA graph's replays.
    rehearsed: set[Hashable] = field(default_factory=set)

    def run(self, native: Callable[..., None], fields: Fields, tensors: Any, *options: Any) -> None:
        """A pass makes what it lacks, such as a transpose, so a capture may only repeat one.

        Any other pass records the making of a plan of its own.
        """
        capturing, plan = is_capturing(fields[0]), self
        kind = (native, *[t is None for t in tensors]) if self.lasts else None
        if capturing != self.recorded and kind not in self.rehearsed:
            plan = _make(_unkept(capturing), fields, self.values)
        call(native, fields[0], plan.native, shared(*tensors), *options)
        if self.lasts and not capturing:
            self.rehearsed.add(kind)


def refuse_negatives(weights: Tensor) -> None:
    """What is not finite passes, so that an overflow shows in the result."""
    if len(weights) == 0 or is_capturing(weights) or weights.min().item() >= 0:
        return
    if (low := weights.nan_to_num(0, 0, 0).min().item()) < 0:
        raise _core.Error(f"GCN's normalisation needs no negative weight, but one is {low:g}")


def _unkept(capturing: bool) -> Structure:
    return Structure(trusted=capturing)  # A capture cannot wait to check the indices.


def _make(structure: Structure, fields: Fields, values: Tensor | None, lasts: bool = False) -> Plan:
    indices, offsets, rows, cols, flipped, reduce, loops, loop_weight = fields
    checks = reduce == "gcn" and not structure.trusted
    if checks and values is not None:
        refuse_negatives(values)
    topology = structure.topology(Parts(indices, offsets, flipped=flipped), (rows, cols, loops))
    made = call(_core.AggregationPlan, indices, topology, shared(values), reduce, loop_weight)
    return Plan(made, values, checks, lasts, is_capturing(indices))


def _plan_in_capture(fields: Fields, weights: Tensor | None) -> Plan:
    """A Graph's from any stream. A tensor may change between replays, so each plans it afresh."""
    structure = held_structure(fields[0])
    if structure is not None:
        wanted = (fields[2:], structure.holds(weights))
        for key, made in structure.made.items():
            if key[:2] == wanted and isinstance(made, Plan):
                return made
    return _make(_unkept(True), fields, None)


def plan_of(fields: Fields, weights: Tensor | None) -> Plan:
    indices = fields[0]
    if is_capturing(indices):
        return _plan_in_capture(fields, weights)
    structure, stream = structure_of(indices, fields[1]), stream_of(indices)
    if structure.seen and not structure.reused:  # A Graph stays as its user made it.
        structure.uses += 1
        if structure.uses > _USES_BEFORE_REUSE:
            structure.reused, structure.made = True, {}
    fixed = structure.holds(weights)
    values, lasts = structure.values if fixed else None, stream is not None and not structure.seen
    key = (fields[2:], fixed, stream)
    return structure.keep(key, lambda: _make(structure, fields, values, lasts))
