"""What the layers share: PyG's common arguments, and refusals of what they cannot do."""

from typing import Any, NoReturn

import torch
from torch import Tensor, nn

from hopvec import _core
from hopvec.torch import _pyg
from hopvec.torch._edges import Edges, weights_of
from hopvec.torch._forms import Parts
from hopvec.torch._pooling import REDUCTIONS, reduce_along
from hopvec.torch._runtime import replaced

Pair = tuple[Tensor, Tensor | None]
Size = tuple[int | None, int | None] | None

_Base: Any = _pyg.pygs("nn.MessagePassing", nn.Module)
_Several: Any = _pyg.pygs("nn.MultiAggregation", list)
_OF_MODULES = {
    _pyg.pygs(f"nn.{name.title()}Aggregation"): name for name in ("sum", "mean", "max", "min")
}

_STEPS = ("propagate", "message", "aggregate", "message_and_aggregate", "update", "edge_update")


def _refuse(what: str) -> NoReturn:
    raise _core.Error(f"hopvec's layers make no messages, so they do not support {what}")


def _reduction(aggregator: Any) -> str | None:
    """The kernels' name for a name or a module, if they have it."""
    if isinstance(aggregator, str):
        return REDUCTIONS.get(aggregator)
    return _OF_MODULES.get(type(aggregator))


class MessagePassing(_Base):
    """PyG's own constructor is never run: it inspects and compiles steps that these layers lack."""

    flow = "source_to_target"
    node_dim = -2
    decomposed_layers = 1  # It saves memory for messages, so it changes nothing.

    def __init__(
        self,
        aggr: Any = "sum",
        *,
        aggr_kwargs: dict[str, Any] | None = None,
        flow: str = "source_to_target",
        node_dim: int = -2,
        decomposed_layers: int = 1,
    ) -> None:
        nn.Module.__init__(self)
        if flow not in ("source_to_target", "target_to_source"):
            raise _core.Error(
                f"'flow' must be 'source_to_target' or 'target_to_source', not {flow!r}"
            )
        for step in _STEPS:
            if getattr(type(self), step, None) is not getattr(MessagePassing, step, None):
                _refuse(f"a subclass's own {step}()")
        self.flow, self.node_dim, self.decomposed_layers = flow, node_dim, decomposed_layers
        listed = isinstance(aggr, list | tuple)
        names = [str(one) for one in aggr] if listed else [str(aggr)]
        if aggr is None or any(name.lower().startswith("lstm") for name in names):
            _refuse(f"aggr={aggr!r}")
        self.aggr = names if listed else names[0]
        if _pyg.INSTALLED:
            resolve = _pyg.pygs("nn.resolver.aggregation_resolver")
            self.aggr_module = resolve(aggr, **aggr_kwargs or {})
        elif aggr_kwargs or not names or not all(map(_reduction, names)):
            raise _core.Error(
                f"aggr={aggr!r} needs torch_geometric, unless it is from {', '.join(REDUCTIONS)} "
                "and has no aggr_kwargs"
            )

    @property
    def _aggregator(self) -> Any:
        return self._modules.get("aggr_module", self.aggr)

    @property
    def _reduce(self) -> str | None:
        return _reduction(self._aggregator)

    def _values(self, parts: Parts, x: Tensor) -> Tensor | None:
        """PyG's layers without weights read a matrix's values only where they multiply by it."""
        multiplies = parts.values is not None and _reduction(self.aggr)
        return weights_of(parts, x) if multiplies else None

    def reset_parameters(self) -> None:
        if "aggr_module" in self._modules:
            self.aggr_module.reset_parameters()

    def __setstate__(self, state: dict[str, Any]) -> None:
        nn.Module.__setstate__(self, state)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.extra_repr()})"

    def _width_of_aggregate(self, width: int) -> Any:
        chosen = self._aggregator
        if isinstance(chosen, list):
            return width * len(chosen)
        return chosen.get_out_channels(width) if isinstance(chosen, _Several) else width

    def _ends(self, pair: Any) -> Any:
        """Turns what is in the order of edge_index's rows to sources and targets, and back."""
        return pair if self.flow == "source_to_target" else (pair[1], pair[0])

    def _edges(self, parts: Parts, x: Pair, size: Size, reduce: str | None) -> Edges:
        """`x` and `size` are for the nodes that send and those that receive, in either flow."""
        reverses = self.flow != "source_to_target"
        if reverses and parts.sparse:
            raise _core.Error('the flow "target_to_source" is invalid for a sparse graph')
        cols, rows = self._ends((parts.cols, parts.rows)) if size is None or parts.sparse else size
        cols = self._count(x[0], cols)
        if x[1] is not None or rows is None:
            rows = cols if x[1] is None else self._count(x[1], rows)
        flipped = reverses or parts.flipped
        return Edges(parts.indices, parts.offsets, rows, cols, flipped, reduce or "sum")

    def _count(self, x: Tensor, stated: int | None) -> Any:
        nodes = x.shape[self.node_dim]
        if stated is not None and stated != nodes:
            raise _core.Error(f"x has {nodes} nodes, but the graph's size says {stated}")
        return nodes

    def _aggregate(self, edges: Edges, x: Tensor, weights: Tensor | None) -> Tensor:
        """By `aggr`. The kernels do what they have, and PyG's modules the rest, from messages."""

        def by(aggregator: Any) -> Tensor:
            if reduce := _reduction(aggregator):
                reduced = edges if edges.reduce == reduce else replaced(edges, reduce=reduce)
                return reduce_along(reduced, x, weights, self.node_dim)
            sources, targets = edges.given_ends()
            messages = x.index_select(self.node_dim, sources)
            if weights is not None:
                messages = messages * weights[:, None].to(x.dtype)
            return aggregator(messages, targets, dim_size=edges.rows, dim=self.node_dim)

        chosen = self._aggregator
        if isinstance(chosen, list):
            return torch.cat([by(name) for name in chosen], dim=-1)
        if isinstance(chosen, _Several):
            return chosen.combine([by(module) for module in chosen.aggrs])
        return by(chosen)

    @property
    def explain(self) -> None:
        return None

    @explain.setter
    def explain(self, explain: bool | None) -> None:
        if explain:
            _refuse("an explainer's masks of edges")

    def propagate(self, *arguments: object, **options: object) -> NoReturn:
        _refuse("propagate() or edge_updater()")

    edge_updater = propagate

    def jittable(self, typing: str | None = None) -> NoReturn:
        raise _core.Error("hopvec's layers do not support TorchScript; use torch.compile")

    __prepare_scriptable__ = jittable


def _refuse_hook(self: MessagePassing, hook: object) -> NoReturn:
    _refuse("hooks on their steps")


for _step in _STEPS:
    for _moment in ("forward_pre", "forward"):
        setattr(MessagePassing, f"register_{_step}_{_moment}_hook", _refuse_hook)
