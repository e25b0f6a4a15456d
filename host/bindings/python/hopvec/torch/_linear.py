"""Dense layers that start as PyG's do, so that one seed gives the same parameters.

They are PyG's own where it is installed, since scripts tell them from an nn.Linear.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn.modules import module as modules
from torch.nn.modules.lazy import LazyModuleMixin

from hopvec.torch import _pyg


def glorot(tensor: Tensor) -> None:
    bound = math.sqrt(6 / (tensor.shape[-2] + tensor.shape[-1]))
    nn.init.uniform_(tensor, -bound, bound)


class Linear(nn.Linear):
    def __init__(self, inputs: int, outputs: int, bias: bool, by_glorot: bool) -> None:
        self.by_glorot = by_glorot
        super().__init__(inputs, outputs, bias)

    def reset_parameters(self) -> None:
        if nn.parameter.is_lazy(self.weight) or self.weight.shape[1] == 0:
            return
        bound = 1 / math.sqrt(self.weight.shape[1])
        if self.by_glorot:
            glorot(self.weight)
        else:
            nn.init.uniform_(self.weight, -bound, bound)
        if self.bias is not None:
            nn.init.uniform_(self.bias, -bound, bound)


class LazyLinear(LazyModuleMixin, Linear):
    """It takes its width from its first input, or from a state dict."""

    cls_to_become = Linear

    def __init__(self, outputs: int, bias: bool, by_glorot: bool) -> None:
        super().__init__(0, outputs, bias, by_glorot)
        self.weight = nn.UninitializedParameter()

    @torch.no_grad()
    def initialize_parameters(self, x: Tensor) -> None:
        if self.has_uninitialized_params():
            self.weight.materialize((self.out_features, x.shape[-1]))
            self.reset_parameters()
        self.in_features = self.weight.shape[1]


_KIND = _pyg.pygs("nn.Linear", Linear)


def linear(inputs: int, outputs: int, bias: bool = False, by_glorot: bool = False) -> nn.Module:
    if _pyg.INSTALLED:
        return _KIND(inputs, outputs, bias, "glorot" if by_glorot else None)
    if inputs <= 0:
        return LazyLinear(outputs, bias, by_glorot)
    return Linear(inputs, outputs, bias, by_glorot)


def _has_global_hooks() -> bool:

    forward = modules._global_forward_hooks or modules._global_forward_pre_hooks
    return bool(forward or modules._global_backward_hooks or modules._global_backward_pre_hooks)


def is_plain(layer: nn.Module) -> bool:
    """Whether its weights may stand in for calling it: it is not lazy, replaced or hooked."""
    return type(layer) is _KIND and not (
        layer._forward_hooks
        or layer._forward_pre_hooks
        or layer._backward_hooks
        or layer._backward_pre_hooks
        or _has_global_hooks()
    )
