import torch
from graph_files import read_csr
from protocol import Task


class Graph:
    """A task's graph on its device."""

    def __init__(self, task: Task) -> None:
        offsets, indices = read_csr(task.input)
        self.device = task.device
        self.nodes = len(offsets) - 1
        self.offsets = torch.from_numpy(offsets).to(task.device)
        self.indices = torch.from_numpy(indices).to(task.device).long()

    def csr(self, index_type: torch.dtype) -> torch.Tensor:
        return torch.sparse_csr_tensor(
            self.offsets.to(index_type),
            self.indices.to(index_type),
            torch.ones(len(self.indices), device=self.device),
            (self.nodes, self.nodes),
        )

    def random_rows(self, width: int, bound: float = 1) -> torch.Tensor:
        return torch.empty(self.nodes, width, device=self.device).uniform_(-bound, bound)
