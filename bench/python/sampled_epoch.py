"""GraphSAGE on sampled batches: a sampler in plain PyTorch, on the device, and PyG's layers."""

import math
from functools import partial

import torch
from protocol import (
    SAGE_BATCH,
    SAGE_FANOUT,
    SAGE_TRAINING_PERCENT,
    SAGE_WIDTHS,
    Outcome,
    Task,
)
from torch.nn import functional
from torch_geometric.nn import SAGEConv
from torch_graph import Graph
from torch_timing import Run, Settings, fastest, scaled


class SampledSage:
    """It draws with replacement, which is cheaper, and reads features where they lie if it can."""

    def __init__(self, graph: Graph, x: torch.Tensor, distinct: bool, csr: bool) -> None:
        self.graph, self.x, self.distinct, self.csr = graph, x, distinct, csr
        self.convs = torch.nn.ModuleList(map(SAGEConv, SAGE_WIDTHS, SAGE_WIDTHS[1:])).to(x.device)
        self.optimizer = torch.optim.Adam(self.convs.parameters(), weight_decay=5e-4, fused=True)

    def sample(self, nodes: torch.Tensor, fanout: int) -> tuple[torch.Tensor, torch.Tensor]:
        """Each node's count of neighbours, and the neighbours."""
        first = self.graph.offsets[nodes]
        degree = (self.graph.offsets[nodes + 1] - first)[:, None]
        slot = torch.arange(fanout, device=nodes.device)
        drawn = torch.randint(1 << 31, (len(nodes), fanout), device=nodes.device)
        position = torch.where(degree <= fanout, slot, drawn % degree.clamp(min=1))
        entries = (first[:, None] + position)[slot < degree]
        return degree[:, 0].clamp(max=fanout), self.graph.indices[entries]

    def block(self, counts: torch.Tensor, columns: torch.Tensor, width: int) -> torch.Tensor:
        if not self.csr:
            return torch.stack([columns, torch.repeat_interleave(counts, output_size=len(columns))])
        offsets = functional.pad(counts.cumsum(0), (1, 0))
        ones = torch.ones(len(columns), device=columns.device)
        return torch.sparse_csr_tensor(offsets, columns, ones, (len(counts), width))

    def encode(self, nodes: torch.Tensor, hop: int = 0) -> torch.Tensor:
        counts, neighbors = self.sample(nodes, SAGE_FANOUT[hop])
        conv = self.convs[-1 - hop]
        if hop + 1 == len(SAGE_FANOUT):
            return conv((self.x, self.x[nodes]), self.block(counts, neighbors, len(self.x)))
        reached = torch.cat([nodes, neighbors])
        if self.distinct:
            reached, places = reached.unique(return_inverse=True)
        else:
            places = torch.arange(len(reached), device=nodes.device)
        hidden = functional.dropout(self.encode(reached, hop + 1).relu_(), 0.5)
        own = hidden[places[: len(nodes)]] if self.distinct else hidden[: len(nodes)]
        return conv((hidden, own), self.block(counts, places[len(nodes) :], len(hidden)))

    def step(self, train: torch.Tensor, size: int) -> None:
        batch = train[torch.randint(len(train), (size,), device=train.device)]
        self.optimizer.zero_grad()
        functional.cross_entropy(self.encode(batch), batch % SAGE_WIDTHS[-1]).backward()
        self.optimizer.step()


def sampled_sage(task: Task) -> Outcome:
    """The median step, times the steps of an epoch."""
    graph = Graph(task)
    x = graph.random_rows(SAGE_WIDTHS[0])
    nodes = torch.arange(graph.nodes, device=task.device)
    train = nodes[nodes % 100 < SAGE_TRAINING_PERCENT]
    steps = math.ceil(len(train) / SAGE_BATCH)

    def step(distinct: bool, csr: bool) -> Run:
        return partial(SampledSage(graph, x, distinct, csr).step, train, len(train) // steps)

    settings: Settings = {
        f"{listed} nodes, {form}": partial(step, listed == "distinct", form == "CSR")
        for listed in ("distinct", "repeated")
        for form in ("CSR", "edge index")
    }
    return scaled(fastest(settings, task.device), steps)
