"""Gives operators their gradients, which have none of their own."""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import torch
from torch import Tensor

Gradients = tuple[Tensor | None, ...]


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
