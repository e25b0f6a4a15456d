"""The forms in which a graph may come."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from hopvec import _core
from hopvec.torch._runtime import is_capturing


class Parts(NamedTuple):
    """A graph's own tensors, unconverted, so that what is planned for them is found again.

    `indices` are the sources and the targets, 2 x edges; or with `offsets`, the sources of each
    target in turn. `flipped` swaps the two ends. Indices of one dimension without offsets are the
    targets of the sources 0, 1, 2 and so on.
    """

    indices: Tensor
    offsets: Tensor | None = None
    values: Tensor | None = None
    rows: int | None = None
    cols: int | None = None
    flipped: bool = False
    sparse: bool = False


def _numbers_like(indices: Tensor, count: int) -> Tensor:
    return torch.arange(count, dtype=indices.dtype, device=indices.device)


def ends_of(parts: Parts) -> tuple[Tensor, Tensor]:
    """Each edge's source and target."""
    indices, offsets = parts.indices, parts.offsets
    if offsets is not None:
        rows = _numbers_like(indices, offsets.shape[0] - 1)
        ends = indices, rows.repeat_interleave(offsets.diff(), output_size=indices.shape[0])
    elif indices.dim() == 1:
        ends = _numbers_like(indices, indices.shape[0]), indices
    else:
        ends = indices[0], indices[1]
    return (ends[1], ends[0]) if parts.flipped else ends


def coordinates(parts: Parts) -> tuple[Tensor, Tensor | None, Tensor | None]:
    """Each edge's source, and either each edge's target or the targets' offsets."""
    if parts.offsets is not None and not parts.flipped:
        return parts.indices, None, parts.offsets
    return *ends_of(parts), None


def _all_one(values: Tensor) -> bool:
    if values.requires_grad or values.dim() != 1 or is_capturing(values):
        return False
    starts_otherwise = values.is_cpu and len(values) > 0 and values[0].item() != 1
    return not starts_otherwise and bool((values == 1).all())


@torch.compiler.disable  # It cannot trace a sparse tensor.
def _parts_of_matrix(matrix: Tensor) -> Parts:
    """A row lists the sources of its target, as in PyG's adj_t."""
    if matrix.layout == torch.sparse_coo:
        matrix = matrix.coalesce()
        indices, offsets = matrix.indices(), None
    elif matrix.layout == torch.sparse_csr:
        indices, offsets = matrix.col_indices(), matrix.crow_indices()
    elif matrix.layout == torch.sparse_csc:
        indices, offsets = matrix.row_indices(), matrix.ccol_indices()
    else:
        raise _core.Error(f"a sparse graph must be COO, CSR or CSC, not {matrix.layout}")
    if matrix.dim() - matrix.dense_dim() != 2:
        raise _core.Error(f"a sparse graph must be one matrix, not {list(matrix.shape)}")
    # Compiled code takes no view of a sparse tensor, and PyG's layers mark a COO one as changed.
    indices, offsets = indices.detach(), None if offsets is None else offsets.detach()
    values = matrix.values()
    if _all_one(values):
        values = None  # The kernels then read less.
    else:
        values = values.clone() if values.requires_grad or offsets is None else values.detach()
    flipped = matrix.layout != torch.sparse_csr
    return Parts(indices, offsets, values, matrix.shape[0], matrix.shape[1], flipped, True)


def parts_of_tensor(graph: Tensor) -> Parts:
    if not isinstance(graph, Tensor):
        advice = "; call to_torch_sparse_csr_tensor()" if hasattr(graph, "storage") else ""
        raise _core.Error(
            f"a graph must be a tensor or a Graph, not {type(graph).__name__}{advice}"
        )
    if graph.layout != torch.strided:
        parts: Parts = _parts_of_matrix(graph)
        return parts
    if graph.dim() != 2 or graph.shape[0] != 2:
        raise _core.Error(f"edge_index must be 2 x edges, not {list(graph.shape)}")
    if type(graph) is Tensor:
        return Parts(graph)
    return Parts(graph, rows=getattr(graph, "num_cols", None))  # PyG's EdgeIndex may know.


def node_ids(nodes: Tensor | None, name: str) -> Any:
    """What is out of range stays so in 32 bits."""
    if nodes is None or nodes.dtype == torch.int32:
        return nodes
    if nodes.dtype != torch.int64:
        raise _core.Error(f"{name} must hold int32 or int64, not {nodes.dtype}")
    return nodes.clamp(-1, 2**31 - 1).int()
