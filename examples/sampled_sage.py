"""A PyTorch Geometric script for GraphSAGE on sampled batches, but for its imports."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch_geometric.data import Data
from torch_geometric.utils import stochastic_blockmodel_graph, trim_to_layer

# For PyG, the first is from torch_geometric.loader, and the second from torch_geometric.nn.
from hopvec.torch import NeighborLoader, SAGEConv

FANOUT, HIDDEN = [15, 10], 256


class Training(torch.nn.Module):
    """With `trims`, a layer leaves out the hops that no later one reads."""

    def __init__(self, data: Data, seeds: Tensor, trims: bool = True, **options: Any) -> None:
        super().__init__()
        widths = [data.num_features, HIDDEN, int(data.y.max()) + 1]
        self.convs = torch.nn.ModuleList(map(SAGEConv, widths, widths[1:])).to(data.x.device)
        self.optimizer = torch.optim.Adam(self.parameters(), lr=0.003, fused=True)
        self.loader = NeighborLoader(data, FANOUT, seeds, batch_size=1024, shuffle=True, **options)
        self.trims = trims

    def forward(self, batch: Data) -> Tensor:
        x, edges = batch.x, batch.edge_index
        for layer, conv in enumerate(self.convs):
            if self.trims:
                hops = batch.num_sampled_nodes, batch.num_sampled_edges
                x, edges, _ = trim_to_layer(layer, *hops, x, edges)
            x = conv(x.relu() if layer > 0 else x, edges)
        return x[: batch.batch_size]

    def epoch(self) -> None:
        for batch in self.loader:
            self.optimizer.zero_grad()
            functional.cross_entropy(self(batch), batch.y[: batch.batch_size]).backward()
            self.optimizer.step()


if __name__ == "__main__":
    torch.manual_seed(0)
    labels = torch.arange(3000) // 750
    edge_index = stochastic_blockmodel_graph(labels.bincount(), 0.001 + 0.02 * torch.eye(4))
    x = torch.randn(3000, 16) + 0.3 * torch.randn(4, 16)[labels]
    data = Data(x, edge_index, y=labels).to("cuda" if torch.cuda.is_available() else "cpu")
    known = torch.arange(3000) % 2 == 0
    training = Training(data, known)
    for _ in range(15):
        training.epoch()
    test = next(iter(NeighborLoader(data, [-1, -1], ~known, batch_size=3000)))
    hits = training(test).argmax(dim=1) == test.y[: test.batch_size]
    print(f"test accuracy {hits.float().mean():.3f}")
