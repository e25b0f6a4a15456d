"""Makes a function of a planned graph into an operator, for both eager and traced code."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, NoReturn

import torch
from torch import Tensor

from hopvec import _core
from hopvec.torch._graph import Graph, parts_of
from hopvec.torch._plan import Plan, plan_of, refuse_negatives
from hopvec.torch._runtime import is_traced

Gradients = tuple[Tensor | None, ...]

_EDGES = "Tensor indices, Tensor? offsets, SymInt rows, SymInt cols, str reduce, float loop_weight"
_FIELDS = 6


class Edges(NamedTuple):
    """A graph as an operator reads it. Traced code has no plan, and passes the first six fields."""

    indices: Tensor
    offsets: Tensor | None
    rows: int
    cols: int
    reduce: str
    loop_weight: float  # Of the self-loops that GCN adds; with 0, it adds none.
    plan: Plan | None = None

    def run(self, native: Callable[..., None], tensors: Sequence[Any], *options: Any) -> None:
        """Without a plan only shapes are being traced, and nothing is computed."""
        if self.plan is not None:
            self.plan.run(native, self.indices, tensors, *options)

    def passed(self, weights: Tensor | None) -> Tensor | None:
        """The weights, unless the plan holds them."""
        return None if self.plan is None or self.plan.holds_weights else weights

    def checked(self, weights: Tensor | None) -> Tensor | None:
        """As passed(), for a forward pass."""
        if self.plan is None or weights is None or self.plan.holds_weights:
            return None
        if self.plan.refuses_negatives:
            refuse_negatives(weights)
        return weights


def check_rows(x: Tensor, name: str) -> None:
    if x.dim() != 2 or x.layout != torch.strided:
        raise _core.Error(f"{name} must be a dense matrix with a row for each node")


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
    indices, offsets, weights, own_rows = parts_of(graph, weights)
    if rows is None:
        rows = (x if x_self is None else x_self).shape[0] if own_rows is None else own_rows
    edges = Edges(indices, offsets, rows, x.shape[0], reduce, 1.0)
    return edges, None if weights is None else weights.float()


def _planned(fields: Sequence[Any], inputs: Sequence[Any], weights_at: int | None) -> Edges:
    weights = None if weights_at is None else inputs[weights_at]
    return Edges._make((*fields, plan_of(fields, weights)))


class _Final(torch.autograd.Function):
    """A gradient that raises when it is differentiated by anything that it depends on."""

    @staticmethod
    def forward(ctx: Any, gradient: Tensor, *sources: Tensor) -> Tensor:
        return gradient.clone()

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> NoReturn:
        raise RuntimeError("hopvec's operators have no second derivative")


def first_order(
    gradients: Callable[[Any, Sequence[Any], Tensor], Gradients],
) -> Callable[..., Gradients]:
    """Makes a backward function of `gradients(ctx, saved_tensors, first_result_gradient)`.

    PyTorch's `once_differentiable` would not do: it raises only if the incoming gradient itself
    needs one, and otherwise leaves a penalty on a gradient out of the loss without a word.
    """

    def backward(ctx: Any, gradient: Tensor | None, *_: Tensor | None) -> Gradients:
        if gradient is None:
            return (None,) * len(ctx.needs_input_grad)
        saved = ctx.saved_tensors  # Under activation checkpointing it may be read only once.
        if not torch.is_grad_enabled():
            return gradients(ctx, saved, gradient)
        with torch.no_grad():
            found = gradients(ctx, saved, gradient)
        sources = [t for t in (gradient, *saved) if t is not None and t.requires_grad]
        return tuple(
            None if g is None else _Final.apply(g.requires_grad_(), *sources) for g in found
        )

    return backward


def _place_of_weights(schema: str) -> int | None:
    before, found, _ = schema.partition("Tensor? edge_weight")
    return before.count(",") if found else None


def operator(name: str, schema: str, run: Callable[..., Any]) -> Callable[..., Any]:
    """Registers `run(edges, *inputs)`, and gives a function that calls it directly if it can."""
    weights_at = _place_of_weights(schema)

    def planned_run(*given: Any) -> Any:
        inputs = given[_FIELDS:]
        return run(_planned(given[:_FIELDS], inputs, weights_at), *inputs)

    registered = torch.library.custom_op(
        f"hopvec::{name}", planned_run, mutates_args=(), schema=f"({_EDGES}, {schema}"
    )
    registered.register_fake(lambda *given: run(Edges(*given[:_FIELDS]), *given[_FIELDS:]))

    def call(edges: Edges, *inputs: Any) -> Any:
        return registered(*edges[:_FIELDS], *inputs) if edges.plan is None else run(edges, *inputs)

    return call


def differentiable(
    name: str,
    schema: str,
    run: Callable[..., tuple[Any, ...]],
    save: Callable[..., tuple[Sequence[Tensor | None], Sequence[object]]],
    gradients: Callable[..., Gradients],
) -> Callable[..., Tensor]:
    """As operator(), but the function gives only the first result, which has a gradient.

    `save(results, *inputs)` gives the tensors and the options that the backward pass needs, and
    `gradients(edges, wanted, gradient, *tensors, *options)` gives a gradient for each input. Eager
    code takes one autograd.Function, because the dispatcher costs more than a small graph's work.
    """
    call, weights_at = operator(name, schema, run), _place_of_weights(schema)

    def setup(ctx: Any, inputs: tuple[Any, ...], output: tuple[Any, ...]) -> None:
        ctx.shape = inputs[2:_FIELDS]
        tensors, ctx.options = save(output, *inputs[_FIELDS:])
        ctx.save_for_backward(*inputs[:2], *tensors)
        ctx.mark_non_differentiable(*(tape for tape in output[1:] if tape is not None))
        ctx.set_materialize_grads(False)

    def traced_backward(ctx: Any, saved: Sequence[Any], gradient: Tensor) -> Gradients:
        edges, wanted = Edges(*saved[:2], *ctx.shape), ctx.needs_input_grad[_FIELDS:]
        return *(None,) * _FIELDS, *gradients(edges, wanted, gradient, *saved[2:], *ctx.options)

    def eager_forward(ctx: Any, edges: Edges, *inputs: Any) -> Any:
        results = run(edges, *inputs)
        ctx.edges = edges
        tensors, ctx.options = save(results, *inputs)
        ctx.save_for_backward(*tensors)
        return results[0]

    def eager_backward(ctx: Any, saved: Sequence[Any], gradient: Tensor) -> Gradients:
        edges = ctx.edges
        if not torch._C._autograd._get_current_graph_task_keep_graph():
            del ctx.edges  # As saved tensors go, or a list of losses would keep every batch's plan.
        return None, *gradients(edges, ctx.needs_input_grad[1:], gradient, *saved, *ctx.options)

    torch.library.register_autograd(
        f"hopvec::{name}", first_order(traced_backward), setup_context=setup
    )
    passes = {"forward": eager_forward, "backward": first_order(eager_backward)}
    function: Any = type(f"Hopvec{name.title()}", (torch.autograd.Function,), passes)
    eager = super(torch.autograd.Function, function).apply  # Its own apply serves only torch.func.

    def apply(edges: Edges, *inputs: Any) -> Any:
        if torch.is_autocast_enabled("cuda" if edges.indices.is_cuda else "cpu"):
            inputs = tuple(t.float() if isinstance(t, Tensor) else t for t in inputs)
        if edges.plan is not None or is_traced(edges.indices, *inputs):
            return call(edges, *inputs)[0]
        return eager(_planned(edges[:_FIELDS], inputs, weights_at), *inputs)

    return apply
