"""Arrays from any library, on the host or on a GPU, and those that hopvec gives back."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hopvec import _core

_DLPACK_CUDA = 2


def gpu_of(array: Any) -> str | None:
    kind, index = array.__dlpack_device__() if hasattr(array, "__dlpack_device__") else (0, 0)
    return f"cuda:{index}" if kind == _DLPACK_CUDA else None


def context_on(device: str) -> _core.Context:
    return _core.Context(device, 0, False, "strict_fp32", False)


def _dense(array: Any) -> Any:
    return array.detach().to_dense() if hasattr(array, "detach") else array


def _converted(array: Any, dtype: str) -> Any:
    """Packed, and without a copy if it is so already. Only PyTorch and CuPy are asked to."""
    if hasattr(array, "contiguous"):
        return getattr(array, {"float32": "float", "int64": "long"}[dtype])().contiguous()
    return array.astype(dtype, order="C", copy=False) if hasattr(array, "astype") else array


def on_gpu(array: Any, dtype: str | None = None) -> object:
    """A DLPack capsule. The work that was queued to fill the array has ended."""
    context = context_on(gpu_of(array) or "cuda")
    array = _dense(array)
    capsule = (_converted(array, dtype) if dtype else array).__dlpack__(stream=context.stream)
    context.synchronize()
    return capsule


def on_host(array: Any) -> NDArray[Any]:
    if hasattr(array, "detach"):
        array = _dense(array).cpu()
        return np.asarray(array.float() if str(array.dtype).endswith("bfloat16") else array)
    if device := gpu_of(array):
        shape, dtype = _core.describe(on_gpu(array))
        fetched = np.empty(shape, dtype)
        _core.fetch(context_on(device), on_gpu(array), fetched)
        return fetched
    try:
        return np.asarray(array.toarray() if hasattr(array, "toarray") else array)
    except ValueError as error:
        raise _core.Error(
            f"cannot make an array of this {type(array).__name__}: {error}"
        ) from error


class DeviceArray:
    """A result on a GPU, for `torch.from_dlpack` or `cupy.from_dlpack`. Row i is of `nodes[i]`.

    `numpy.asarray` and pickle copy it to the host.
    """

    def __init__(self, exporter: Any, nodes: Sequence[Hashable] = ()) -> None:
        self._exporter = exporter
        self.nodes = nodes
        shape, dtype = _core.describe(exporter)
        self.shape = tuple(shape)
        self.dtype = np.dtype(dtype)

    def __dlpack__(self, *, stream: object = None, **options: Any) -> Any:
        return self._exporter.__dlpack__(**options)  # It is complete, so no stream need wait.

    def __dlpack_device__(self) -> tuple[int, int]:
        kind, index = self._exporter.__dlpack_device__()
        return kind, index

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(on_host(self), dtype)

    def __len__(self) -> int:
        return self.shape[0]

    def __reduce__(self) -> tuple[Any, ...]:
        return with_nodes, (on_host(self), self.nodes)

    def __repr__(self) -> str:
        return f"DeviceArray({self.shape}, {self.dtype}, on {gpu_of(self)})"


class NodeArray(np.ndarray[Any, Any]):
    """A NumPy array whose row i is of `nodes[i]`. What is made from it has no nodes."""

    nodes: Sequence[Hashable] = ()

    def __array_wrap__(
        self, array: Any, context: Any = None, return_scalar: bool = False, /
    ) -> Any:
        return np.asarray(array)[()]

    def __reduce__(self) -> tuple[Any, ...]:
        return with_nodes, (np.asarray(self), self.nodes)


def with_nodes(values: NDArray[Any], nodes: Sequence[Hashable]) -> NodeArray:
    array: NodeArray = values.view(NodeArray)
    array.nodes = nodes
    return array


def taken(exporter: Any, nodes: Sequence[Hashable] = ()) -> NDArray[Any] | DeviceArray:
    """A job's result, where it lies."""
    return DeviceArray(exporter, nodes) if gpu_of(exporter) else np.from_dlpack(exporter)
