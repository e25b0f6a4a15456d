"""A PyTorch Geometric script for Node2Vec, but for one import and the call of fit()."""

import torch
from torch import Tensor
from torch.nn import functional
from torch_geometric.utils import stochastic_blockmodel_graph

from hopvec.torch import Node2Vec  # For PyG: from torch_geometric.nn import Node2Vec


def accuracy(vectors: Tensor, labels: Tensor) -> float:
    """Of giving each node the class of the nearest other."""
    units = functional.normalize(vectors.detach().cpu())
    return float((labels[(units @ units.T).fill_diagonal_(-1).argmax(1)] == labels).float().mean())


torch.manual_seed(0)
device = "cuda" if torch.cuda.is_available() else "cpu"
labels = torch.arange(400) // 100
edge_index = stochastic_blockmodel_graph(labels.bincount(), 0.004 + 0.12 * torch.eye(4))
model = Node2Vec(edge_index, 16, walk_length=20, context_size=5, walks_per_node=4, sparse=True)

optimizer = torch.optim.SparseAdam(model.to(device).parameters(), lr=0.05)
for _ in range(12):
    for near, far in model.loader(batch_size=64, shuffle=True):
        optimizer.zero_grad()
        model.loss(near.to(device), far.to(device)).backward()
        optimizer.step()
print(f"accuracy by PyG's loop {accuracy(model(), labels):.3f}")
print(f"accuracy by the fused kernel {accuracy(model.fit()(), labels):.3f}")
