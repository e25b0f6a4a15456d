"""hopvec's kernels as PyTorch operators, and layers that stand in for PyTorch Geometric's."""

from hopvec.torch._aggregation import aggregate, edge_dot
from hopvec.torch._convolutions import GCNConv, SAGEConv
from hopvec.torch._graph import Graph
from hopvec.torch._layer import fused_layer
from hopvec.torch._pairs import pair_loss, random_walk
from hopvec.torch._runtime import set_tuning

__all__ = [
    "GCNConv",
    "Graph",
    "SAGEConv",
    "aggregate",
    "edge_dot",
    "fused_layer",
    "pair_loss",
    "random_walk",
    "set_tuning",
]
