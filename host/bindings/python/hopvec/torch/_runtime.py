"""Runs the library on PyTorch's memory, stream, threads and precision."""

import threading

import torch
from torch import Tensor
from torch.utils.dlpack import to_dlpack

from hopvec import _core


class _Pool:
    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._blocks: dict[int, Tensor] = {}

    def allocate(self, size: int) -> int:
        block = torch.empty(size, dtype=torch.uint8, device=self._device)
        address: int = block.data_ptr()
        self._blocks[address] = block
        return address

    def release(self, address: int) -> None:
        del self._blocks[address]


class _ThreadState(threading.local):
    def __init__(self) -> None:
        self.contexts: dict[object, _core.Context] = {}


_this_thread = _ThreadState()


def current_stream(device: torch.device) -> int | None:
    return torch.cuda.current_stream(device).cuda_stream if device.type == "cuda" else None


def context(device: torch.device) -> _core.Context:
    options = (
        "cpu" if device.type == "cpu" else str(device),
        torch.get_num_threads(),
        torch.are_deterministic_algorithms_enabled(),
        torch.backends.cuda.matmul.fp32_precision != "tf32",
        current_stream(device),
    )
    contexts = _this_thread.contexts
    if options not in contexts:
        contexts[options] = _core.Context(*options, pool=_Pool(device))
    return contexts[options]


def share(tensor: Tensor | None) -> object:
    """A capsule, because the `__dlpack__` method would make streams wait for each other."""
    if tensor is None:
        return None
    repeats_rows = tensor.dim() == 2 and tensor.stride(0) < tensor.shape[1]
    if tensor.dim() > 0 and (tensor.stride(-1) != 1 or repeats_rows):
        tensor = tensor.contiguous()
    return to_dlpack(tensor.detach())


def shared(*tensors: Tensor | None) -> list[object]:
    return [share(tensor) for tensor in tensors]


def keep_float32_under_autocast(operator: str) -> None:
    for device in ("cpu", "cuda"):
        torch.library.register_autocast(operator, device, torch.float32)
