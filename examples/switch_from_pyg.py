"""An ordinary PyTorch Geometric training script, but for one import.

Usage: switch_from_pyg.py [NODES]. It classifies the nodes of a generated graph.
"""

import sys

import torch
from torch import Tensor
from torch.nn import functional

from hopvec.torch import SAGEConv  # For PyG: from torch_geometric.nn import SAGEConv

CLASSES = 8
WIDTH = 128


class Network(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.convs = torch.nn.ModuleList(
            [SAGEConv(WIDTH, WIDTH), SAGEConv(WIDTH, WIDTH), SAGEConv(WIDTH, CLASSES)]
        )

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        for conv in self.convs[:-1]:
            x = conv(x, edge_index).relu_()
        return self.convs[-1](x, edge_index)


class Training:
    def __init__(self, x: Tensor, edge_index: Tensor, labels: Tensor) -> None:
        self.x, self.edge_index, self.labels = x, edge_index, labels
        self.network = Network().to(x.device)
        self.optimizer = torch.optim.Adam(self.network.parameters(), lr=0.01)
        self.known = len(x) // 2

    def epoch(self) -> None:
        self.optimizer.zero_grad()
        logits = self.network(self.x, self.edge_index)
        functional.cross_entropy(logits[: self.known], self.labels[: self.known]).backward()
        self.optimizer.step()

    @torch.no_grad()
    def test_accuracy(self) -> float:
        hits = self.network(self.x, self.edge_index).argmax(dim=1) == self.labels
        return float(hits[self.known :].float().mean())


def communities(nodes: int) -> tuple[Tensor, Tensor, Tensor]:
    """Features that hint at each node's class, and edges that mostly stay within a class."""
    labels = torch.arange(nodes) % CLASSES
    sources, anywhere = torch.randint(nodes, (2, 20 * nodes))
    same_class = (anywhere - labels[anywhere] + labels[sources]).clamp(max=nodes - 1)
    targets = torch.where(torch.rand(len(sources)) < 0.8, same_class, anywhere)
    x = torch.randn(nodes, WIDTH) + 0.2 * torch.randn(CLASSES, WIDTH)[labels]
    return x, torch.stack([sources, targets]), labels


if __name__ == "__main__":
    torch.manual_seed(0)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    data = communities(int(sys.argv[1]) if len(sys.argv) > 1 else 20_000)
    training = Training(*(tensor.to(device) for tensor in data))
    for _ in range(30):
        training.epoch()
    print(f"test accuracy {training.test_accuracy():.3f}")
