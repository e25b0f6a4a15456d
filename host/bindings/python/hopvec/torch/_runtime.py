"""Runs the library on PyTorch's memory, stream, threads and precision."""

import threading
from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch.utils.dlpack import to_dlpack

from hopvec import _core

_Record = TypeVar("_Record")

_PLAIN = frozenset((Tensor, torch.nn.Parameter, type(None), bool, int, float, str))
# Compiled code leaves such operators out of its CUDA graphs, and runs them in between: they keep
# plans and work space, which that graph's pool must not hold. PyTorch 2.7 has no such tag.
OUTSIDE_CUDA_GRAPHS = (
    {"tags": (torch.Tag.cudagraph_unsafe,)} if hasattr(torch.Tag, "cudagraph_unsafe") else {}
)
_this_thread = threading.local()
# Replays use their cuBLAS work space, also after a thread has ended.
_captured: set[_core.Context] = set()
_tuning = threading.Event()
_tuning.set()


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


def stream_of(tensor: Tensor) -> int | None:
    """torch.cuda.current_stream() takes longer than a small kernel's launch."""
    return torch._C._cuda_getCurrentRawStream(tensor.get_device()) if tensor.is_cuda else None


def is_capturing(tensor: Tensor) -> Any:
    return tensor.is_cuda and torch.cuda.is_current_stream_capturing()


def refuse_capture(tensor: Tensor, what: str) -> None:
    """A capture only records the kernels that make a thing, which would then pass for made."""
    if is_capturing(tensor):
        raise _core.Error(
            f"{what} cannot be prepared while a CUDA graph is captured: make it beforehand, "
            "and for a walk hold a hopvec.torch.Graph and first run it on the same stream"
        )


def is_traced(*arguments: object) -> Any:
    """Whether a compiler, a tracer or a subclass of Tensor must see the call as an operator."""
    return (
        torch.compiler.is_compiling()
        or not _PLAIN.issuperset(map(type, arguments))
        or torch._C._len_torch_dispatch_stack() > 0
        or torch._C._is_tracing()
    )


def set_tuning(enabled: bool) -> None:
    """Whether a large graph times ways to aggregate, once it has served 200 calls of one width.

    That waits for a GPU, and changes no result. It is on by default.
    """
    if enabled:
        _tuning.set()
    else:
        _tuning.clear()


def allows_tf32() -> bool:
    matmul = torch.backends.cuda.matmul
    precision = getattr(
        matmul, "fp32_precision", None
    )  # From PyTorch 2.9, which may refuse the other.
    return bool(matmul.allow_tf32) if precision is None else precision == "tf32"


def context(tensor: Tensor, capturing: bool = False) -> _core.Context:
    rounds = tensor.is_cuda and allows_tf32()
    options = (
        tensor.device,
        torch.get_num_threads(),
        torch.are_deterministic_algorithms_enabled(),
        "fp32" if rounds else "strict_fp32",
        _tuning.is_set(),
        stream_of(tensor),
    )
    contexts: dict[object, _core.Context] = vars(_this_thread).setdefault("contexts", {})
    found = contexts.get((options, capturing))
    if found is None:
        name = "cpu" if tensor.is_cpu else str(tensor.device)
        found = _core.Context(name, *options[1:], pool=_Pool(tensor.device))
        contexts[options, capturing] = found
    if capturing:
        _captured.add(found)
        for other in contexts.values():
            if other not in _captured:
                found.take_handles(other)
    return found


def call(native: Callable[..., Any], tensor: Tensor, *arguments: object) -> Any:
    """Calls `native` with the context for `tensor`.

    What is allocated during a capture belongs to that CUDA graph's pool, so none of it is kept.
    """
    if not is_capturing(tensor):
        return native(context(tensor), *arguments)
    recording = context(tensor, capturing=True)
    try:
        return native(recording, *arguments)
    finally:
        recording.release_work_space()


def skips_kernels(tensor: Tensor) -> Any:
    """They have no float64, and no rules for the transforms of torch.func."""
    return tensor.dtype == torch.float64 or (
        not torch.compiler.is_compiling() and torch._C._are_functorch_transforms_active()
    )


def is_plain_matrix(x: Tensor) -> bool:
    """Whether a fused kernel may read it in place of a dense layer."""
    plain = x.dtype == torch.float32 and x.dim() == 2 and x.layout == torch.strided
    return plain and not (is_autocast(x) or skips_kernels(x))


def replaced(record: _Record, **changes: object) -> _Record:
    """As _replace. PyTorch 2.7 can compile neither that nor a slice of a NamedTuple."""
    named: Any = record
    fields = zip(type(named)._fields, named)  # noqa: B905
    changed: _Record = type(named)(*[changes.get(name, value) for name, value in fields])
    return changed


def is_half(tensor: Tensor) -> bool:
    return tensor.dtype in (torch.float16, torch.bfloat16)


def is_autocast(tensor: Tensor) -> Any:
    return torch.is_autocast_enabled("cuda" if tensor.is_cuda else "cpu")


def widened(tensor: Tensor) -> Tensor:
    return tensor.float() if is_half(tensor) else tensor


def narrowed(result: Tensor, given: Tensor) -> Tensor:
    """An operator's result in its input's type. Under autocast it stays float32, as sums do."""
    return result.to(given.dtype) if is_half(given) and not is_autocast(given) else result


def _with_dense_rows(tensor: Tensor) -> Tensor:
    apart = tensor.dim() == 2 and tensor.stride(1) == 1 and tensor.stride(0) >= tensor.shape[1]
    return tensor if apart else tensor.contiguous()


def shared(*tensors: Tensor | None) -> list[object]:
    """Capsules, because the `__dlpack__` method would make streams wait for each other."""
    return [
        None if t is None else to_dlpack(t if t.is_contiguous() else _with_dense_rows(t))
        for t in tensors
    ]
