"""Dense layers that start as PyG's do, so that one seed gives the same parameters."""

import math

import torch
from torch import Tensor, nn
from torch.nn.modules.lazy import LazyModuleMixin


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


def linear(inputs: int, outputs: int, bias: bool = False, by_glorot: bool = False) -> Linear:
    if inputs <= 0:
        return LazyLinear(outputs, bias, by_glorot)
    return Linear(inputs, outputs, bias, by_glorot)


def is_plain(layer: nn.Module, x: Tensor) -> bool:
    """Whether a fused kernel may stand in for calling it: it is not lazy, wrapped or hooked."""
    return (
        type(layer) is Linear
        and not (layer._forward_hooks or layer._forward_pre_hooks)
        and x.dtype == torch.float32
        and x.dim() == 2
        and x.layout == torch.strided
    )
