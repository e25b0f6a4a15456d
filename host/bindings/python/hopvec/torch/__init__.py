"""hopvec's kernels as PyTorch operators, and what stands in for parts of PyTorch Geometric."""

from hopvec.torch._aggregation import aggregate, edge_dot
from hopvec.torch._attention import attention, softmax
from hopvec.torch._attention_layers import GATConv, GATv2Conv
from hopvec.torch._candidates import candidate_softmax, rank_targets, top_k
from hopvec.torch._convolutions import GCNConv, GINConv, LGConv, SAGEConv
from hopvec.torch._graph import Graph
from hopvec.torch._layer import fused_layer
from hopvec.torch._loaders import LinkNeighborLoader, NeighborLoader
from hopvec.torch._node2vec import Node2Vec
from hopvec.torch._pairs import pair_loss
from hopvec.torch._pooling import global_add_pool, global_max_pool, global_mean_pool
from hopvec.torch._runtime import set_tuning
from hopvec.torch._walks import random_walk

__all__ = [
    "GATConv",
    "GATv2Conv",
    "GCNConv",
    "GINConv",
    "Graph",
    "LGConv",
    "LinkNeighborLoader",
    "NeighborLoader",
    "Node2Vec",
    "SAGEConv",
    "aggregate",
    "attention",
    "candidate_softmax",
    "edge_dot",
    "fused_layer",
    "global_add_pool",
    "global_max_pool",
    "global_mean_pool",
    "pair_loss",
    "random_walk",
    "rank_targets",
    "set_tuning",
    "softmax",
    "top_k",
]
