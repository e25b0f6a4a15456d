"""The rows of the comparison: what is run on each kind of device, and the speed-up aimed for."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import ours
from protocol import Outcome, Plan, Task


@dataclass(frozen=True)
class Row:
    ours: Callable[[Path, Task], Outcome]
    title: str
    peer: str
    cpu: Plan | None = None
    cuda: Plan | None = None
    # What a graph's name stands for: hopvec_bench's file, a data set's own files, or a size.
    input: Literal["generated", "data set", "size"] = "generated"
    rounds: int = 1  # For runs so short that one disturbance of the machine would decide them.
    alias: str = ""  # For rows that share a function.

    @property
    def name(self) -> str:
        return self.alias or self.ours.__name__

    def plan(self, device: str) -> Plan | None:
        return self.cpu if device == "cpu" else self.cuda


WIDTHS = ["64", "128", "256"]
TRAINED = ["SAGEConv", "GCNConv", "SAGEConv held", "GCNConv held"]

ROWS = [
    Row(
        ours.aggregation,
        "aggregation",
        "PyTorch",
        cpu=Plan(["arxiv", "products@0.1", "road", "star"], WIDTHS, 1.4, 1),
        cuda=Plan(["arxiv", "products"], ["128"]),
        rounds=3,
    ),
    Row(
        ours.aggregation,
        "aggregation, products with communities",
        "PyTorch",
        cpu=Plan(["products-like@0.1"], WIDTHS, 1.8),
        cuda=Plan(["products-like"], ["128"]),
        rounds=3,
        alias="aggregation-products-like",
    ),
    Row(
        ours.aggregation_renumbered,
        "aggregation, products with communities, renumbered",
        "PyTorch",
        cpu=Plan(["products-like@0.1"], WIDTHS, 2.3),
        rounds=3,
        alias="aggregation-renumbered",
    ),
    Row(
        ours.aggregation,
        "aggregation, other graphs with communities",
        "PyTorch",
        cpu=Plan(["arxiv-like", "slashdot", "github"], WIDTHS, 1.5),
        cuda=Plan(["arxiv-like", "slashdot", "github"], ["128"]),
        rounds=3,
        alias="aggregation-communities",
    ),
    Row(
        ours.sage_layer,
        "SAGE layer, forward and backward",
        "PyG",
        cpu=Plan(["arxiv", "products@0.1"], ["128x128", "128x256", "256x64"], 2),
        cuda=Plan(["arxiv", "products"], ["128x128"], 2),
    ),
    Row(
        ours.pair_loss,
        "pair loss and its gradients",
        "PyTorch",
        cuda=Plan(["arxiv", "products"], ["128"], 1.5),
    ),
    Row(
        ours.skipgram,
        "skip-gram, a million pairs",
        "PyTorch",
        cuda=Plan(["arxiv", "products"], ["128"], 20),
    ),
    Row(
        ours.gcn,
        "GCN training, an epoch",
        "PyG",
        cpu=Plan(["cora", "citeseer"], [""], 8),
        cuda=Plan(["cora", "citeseer"], [""]),
        input="data set",
        rounds=3,
    ),
    Row(
        ours.sampled_sage,
        "GraphSAGE on sampled batches, an epoch",
        "PyG",
        cpu=Plan(["products"], [""], 3),
        cuda=Plan(["products"], [""], 3),
    ),
    Row(
        ours.pyg_script,
        "a PyG script with hopvec's import, an epoch",
        "PyG",
        cpu=Plan(["arxiv"], [""]),
    ),
    Row(
        ours.torch_step,
        "GCNConv with weights that change at each step",
        "fixed weights",
        cpu=Plan(["arxiv"], ["sum", "gcn"], 1 / 1.15, 1 / 1.15),
        cuda=Plan(["arxiv"], ["sum", "gcn"], 1 / 1.15, 1 / 1.15),
        rounds=3,
        alias="changing_weights",
    ),
    Row(
        ours.torch_step,
        "SAGEConv on a fixed graph of a few nodes",
        "PyG",
        cpu=Plan(["10"], ["", "held"], 1.3, 1.3),
        cuda=Plan(["10"], ["", "held"], 1.3, 1.3),
        input="size",
        rounds=3,
        alias="tiny_graph",
    ),
    Row(
        ours.torch_step,
        "GCNConv on a new batch of 32 graphs at each step",
        "PyG",
        cpu=Plan(["PROTEINS"], [""], 1.5),
        cuda=Plan(["PROTEINS"], [""], 1.2),
        input="data set",
        rounds=3,
        alias="new_batches",
    ),
    Row(
        ours.torch_step,
        "SAGEConv on a new graph of 800,000 edges at each step",
        "PyG",
        cpu=Plan(["arxiv@0.35"], [""], 2.5),
        cuda=Plan(["arxiv@0.35"], [""], 2),
        rounds=3,
        alias="new_graphs",
    ),
    Row(
        ours.torch_step,
        "a topology from COO, a million entries",
        "the rate aimed for",
        cpu=Plan(["products"], [""], 1),
        cuda=Plan(["products"], [""], 1),
        alias="topology",
    ),
    Row(
        ours.torch_step,
        "two layers under PyTorch, a training step",
        "PyG",
        cpu=Plan(["cora"], TRAINED, 1, 1),
        cuda=Plan(["cora"], TRAINED, 1, 1),
        input="data set",
        rounds=3,
        alias="training_step",
    ),
    Row(
        ours.torch_model,
        "GATConv, 4 heads of 32, forward and backward",
        "PyG",
        cpu=Plan(["arxiv"], ["GATConv"], 4, memory=5),
        cuda=Plan(["arxiv"], ["GATConv"], 5, memory=5),
        alias="gat",
    ),
    Row(
        ours.torch_model,
        "GATv2Conv, 4 heads of 32, forward and backward",
        "PyG",
        cpu=Plan(["arxiv"], ["GATv2Conv"], 5, memory=8),
        cuda=Plan(["arxiv"], ["GATv2Conv"], 7, memory=8),
        alias="gatv2",
    ),
    Row(
        ours.torch_model,
        "GATv2Conv on the largest graph",
        "none",
        cuda=Plan(["products"], ["GATv2Conv"], most_bytes=20e9),
        alias="gatv2-products",
    ),
    Row(
        ours.torch_model,
        "a GIN script on a DataLoader, an epoch",
        "PyG",
        cpu=Plan(["PROTEINS"], [""], 1.3),
        cuda=Plan(["PROTEINS"], [""], 1.2),
        input="data set",
        rounds=3,
        alias="gin_epoch",
    ),
    Row(
        ours.torch_model,
        "a NeighborLoader script, an epoch",
        "PyG",
        cpu=Plan(["products@0.1"], ["plain", "trimmed"], 2.5),
        cuda=Plan(["products@0.1"], ["plain", "trimmed"], 5),
        alias="loader_epoch",
    ),
    Row(
        ours.walks,
        "uniform walks, a million steps",
        "PyTorch",
        cuda=Plan(["products"], [""]),
    ),
    Row(
        ours.node2vec,
        "node2vec walks",
        "PecanPy",
        cpu=Plan(["ppi", "blogcatalog"], ["0.25:0.25", "0.5:2"], 10),
    ),
    Row(
        ours.deepwalk,
        "DeepWalk, file to embedding",
        "gensim",
        cpu=Plan(["ppi", "blogcatalog"], ["128"], 10),
        input="data set",
    ),
    Row(
        ours.eigenmaps,
        "Laplacian eigenmaps",
        "SciPy",
        cpu=Plan(["blogcatalog"], ["128"], 5),
        input="data set",
    ),
]
