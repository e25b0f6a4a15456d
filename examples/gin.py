"""A PyTorch Geometric script that classifies whole graphs with GIN, but for one import."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch_geometric.data import Data
from torch_geometric.loader import DataLoader
from torch_geometric.utils import to_undirected

from hopvec.torch import GINConv, global_add_pool  # For PyG: from torch_geometric.nn import ...

HIDDEN, LAYERS = 64, 3


class Training(nn.Module):
    def __init__(self, graphs: list[Data], device: str) -> None:
        super().__init__()
        self.convs = nn.ModuleList(
            GINConv(nn.Sequential(nn.Linear(width, HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, HIDDEN)))
            for width in [graphs[0].num_features] + [HIDDEN] * (LAYERS - 1)
        )
        self.classifier = nn.Linear(HIDDEN, 2)
        self.device, self.loader = device, DataLoader(graphs, batch_size=32, shuffle=True)
        self.optimizer = torch.optim.Adam(self.to(device).parameters(), lr=0.002, fused=True)

    def forward(self, batch: Data) -> Tensor:
        x = batch.x
        for conv in self.convs:
            x = conv(x, batch.edge_index).relu()
        return self.classifier(global_add_pool(x, batch.batch, batch.num_graphs))

    def epoch(self) -> None:
        for batch in self.loader:
            self.optimizer.zero_grad()
            functional.cross_entropy(self(batch.to(self.device)), batch.y).backward()
            self.optimizer.step()


def random_graph(label: int) -> Data:
    """Each is a tree. In those of class 1, the early nodes become hubs."""
    children = torch.arange(1, 30)
    parents = (children * torch.rand(29) ** (4 if label else 0.5)).long()
    edge_index = to_undirected(torch.stack([children, parents]))
    return Data(torch.ones(30, 1), edge_index, y=label)


if __name__ == "__main__":
    torch.manual_seed(0)
    graphs = [random_graph(number % 2) for number in range(500)]
    training = Training(graphs[:400], "cuda" if torch.cuda.is_available() else "cpu")
    for _ in range(15):
        training.epoch()
    test = next(iter(DataLoader(graphs[400:], batch_size=100))).to(training.device)
    print(f"test accuracy {(training(test).argmax(dim=1) == test.y).float().mean():.3f}")
