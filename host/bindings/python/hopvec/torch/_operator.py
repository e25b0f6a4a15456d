"""Makes a function of a planned graph into an operator, for both eager and traced code."""

from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import Any, NoReturn

import torch
from torch import Tensor

from hopvec import _core
from hopvec.torch._edges import FIELDS, SCHEMA, Edges
from hopvec.torch._runtime import OUTSIDE_CUDA_GRAPHS, is_traced

Gradients = tuple[Tensor | None, ...]


def _planned(fields: Sequence[Any], inputs: Sequence[Any], weights_at: int | None) -> Edges:
    return Edges(*fields).planned(None if weights_at is None else inputs[weights_at])


class _Final(torch.autograd.Function):
    """A gradient that raises when it is differentiated by anything that it depends on."""

    @staticmethod
    def forward(ctx: Any, gradient: Tensor, *sources: Tensor) -> Tensor:
        return gradient.clone()

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> NoReturn:
        raise RuntimeError("hopvec's operators have no second derivative")


def first_order(gradients: Callable[..., Gradients], results: int = 1) -> Callable[..., Gradients]:
    """Makes a backward function of `gradients(ctx, saved_tensors, *first_results_gradients)`.

    PyTorch's `once_differentiable` would not do: it raises only if the incoming gradient itself
    needs one, and otherwise leaves a penalty on a gradient out of the loss without a word.
    """

    def backward(ctx: Any, *given: Tensor | None) -> Gradients:
        incoming = given[:results]
        if incoming[0] is None and incoming[-1] is None:
            return (None,) * len(ctx.needs_input_grad)
        saved = ctx.saved_tensors  # Under activation checkpointing it may be read only once.
        if not torch.is_grad_enabled():
            return gradients(ctx, saved, *incoming)
        with torch.no_grad():
            found = gradients(ctx, saved, *incoming)
        sources = [t for t in (*incoming, *saved) if t is not None and t.requires_grad]
        return tuple(
            None if g is None else _Final.apply(g.requires_grad_(), *sources) for g in found
        )

    return backward


def register_loss_gradients(operator: Any) -> None:
    """For one that returns a total, and then its gradients for the first arguments."""

    def save(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, ...]) -> None:
        ctx.mark_non_differentiable(*output[1:])
        ctx.set_materialize_grads(False)
        # The total is what ties the gradients to the tables, for a second derivative to find.
        ctx.save_for_backward(*output)

    def scaled(ctx: Any, saved: Sequence[Any], gradient: Tensor) -> Gradients:
        pairs = zip_longest(saved[1:], ctx.needs_input_grad)
        return tuple(
            table * gradient.float() if want and table is not None else None
            for table, want in pairs
        )

    operator.register_autograd(first_order(scaled), setup_context=save)


def _place_of_weights(schema: str) -> int | None:
    before, found, _ = schema.partition("Tensor? edge_weight")
    return before.count(",") if found else None


def operator(name: str, schema: str, run: Callable[..., Any]) -> Callable[..., Any]:
    """Registers `run(edges, *inputs)`, and gives a function that calls it directly if it can."""
    weights_at = _place_of_weights(schema)

    def planned_run(*given: Any) -> Any:
        inputs = given[FIELDS:]
        return run(_planned(given[:FIELDS], inputs, weights_at), *inputs)

    registered = torch.library.custom_op(
        f"hopvec::{name}",
        planned_run,
        mutates_args=(),
        schema=f"({SCHEMA}, {schema}",
        **OUTSIDE_CUDA_GRAPHS,
    )
    registered.register_fake(lambda *given: run(Edges(*given[:FIELDS]), *given[FIELDS:]))

    def call(edges: Edges, *inputs: Any) -> Any:
        return (
            registered(*tuple(edges)[:FIELDS], *inputs)
            if edges.plan is None
            else run(edges, *inputs)
        )

    return call


def differentiable(
    name: str,
    schema: str,
    run: Callable[..., tuple[Any, ...]],
    save: Callable[..., tuple[Sequence[Tensor | None], Sequence[object]]],
    gradients: Callable[..., Gradients],
    results: int = 1,
) -> Callable[..., Any]:
    """As operator(), but the function gives only the first result, or two, which have gradients.

    `save(results, *inputs)` gives the tensors and the options that the backward pass needs, and
    `gradients(edges, wanted, *incoming, *tensors, *options)` gives a gradient for each input. Eager
    code takes one autograd.Function, because the dispatcher costs more than a small graph's work.
    """
    call, weights_at = operator(name, schema, run), _place_of_weights(schema)
    given = 0 if results == 1 else slice(results)

    def setup(ctx: Any, inputs: tuple[Any, ...], output: tuple[Any, ...]) -> None:
        ctx.shape = inputs[2:FIELDS]
        tensors, ctx.options = save(output, *inputs[FIELDS:])
        ctx.save_for_backward(*inputs[:2], *tensors)
        ctx.mark_non_differentiable(*(tape for tape in output[results:] if tape is not None))
        ctx.set_materialize_grads(False)

    def traced_backward(ctx: Any, saved: Sequence[Any], *incoming: Any) -> Gradients:
        edges, wanted = Edges(*saved[:2], *ctx.shape), ctx.needs_input_grad[FIELDS:]
        return *(None,) * FIELDS, *gradients(edges, wanted, *incoming, *saved[2:], *ctx.options)

    def eager_forward(ctx: Any, edges: Edges, *inputs: Any) -> Any:
        output = run(edges, *inputs)
        ctx.edges = edges
        tensors, ctx.options = save(output, *inputs)
        ctx.save_for_backward(*tensors)
        return output[given]

    def eager_backward(ctx: Any, saved: Sequence[Any], *incoming: Any) -> Gradients:
        edges = ctx.edges
        if not torch._C._autograd._get_current_graph_task_keep_graph():
            del ctx.edges  # As saved tensors go, or a list of losses would keep every batch's plan.
        return None, *gradients(edges, ctx.needs_input_grad[1:], *incoming, *saved, *ctx.options)

    torch.library.register_autograd(
        f"hopvec::{name}", first_order(traced_backward, results), setup_context=setup
    )
    passes = {"forward": eager_forward, "backward": first_order(eager_backward, results)}
    function: Any = type(f"Hopvec{name.title()}", (torch.autograd.Function,), passes)
    eager = super(torch.autograd.Function, function).apply  # Its own apply serves only torch.func.

    def apply(edges: Edges, *inputs: Any) -> Any:
        if edges.plan is not None or is_traced(edges.indices, *inputs):
            if torch.jit.is_tracing():
                raise _core.Error(
                    "hopvec's operators do not support TorchScript; use torch.compile"
                )
            return call(edges, *inputs)[given]
        return eager(_planned(tuple(edges)[:FIELDS], inputs, weights_at), *inputs)

    return apply
