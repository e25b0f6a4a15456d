"""A PyTorch Geometric script for a graph attention network, but for one import."""

import torch
from torch import Tensor
from torch.nn import functional
from torch_geometric.utils import stochastic_blockmodel_graph

from hopvec.torch import GATConv, GATv2Conv  # For PyG: from torch_geometric.nn import ...

CLASSES, NODES, WIDTH = 4, 1000, 16


class Network(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first = GATConv(WIDTH, 8, heads=4)
        self.second = GATv2Conv(32, CLASSES)

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        return self.second(functional.elu(self.first(x, edge_index)), edge_index)


torch.manual_seed(0)
device = "cuda" if torch.cuda.is_available() else "cpu"
labels = torch.arange(NODES) * CLASSES // NODES
chances = 0.002 + 0.03 * torch.eye(CLASSES)
edge_index = stochastic_blockmodel_graph(labels.bincount(), chances).to(device)
x = (torch.randn(NODES, WIDTH) + 0.3 * torch.randn(CLASSES, WIDTH)[labels]).to(device)
labels, known = labels.to(device), torch.arange(NODES, device=device) % 4 == 0

network = Network().to(device)
optimizer = torch.optim.Adam(network.parameters(), lr=0.01)
for _ in range(30):
    optimizer.zero_grad()
    functional.cross_entropy(network(x, edge_index)[known], labels[known]).backward()
    optimizer.step()
hits = network(x, edge_index).argmax(dim=1) == labels
print(f"test accuracy {hits[~known].float().mean():.3f}")
