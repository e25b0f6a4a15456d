"""The rows of the comparison: what is run on each kind of device, and the speed-up aimed for."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import ours
from protocol import Outcome, Task


@dataclass(frozen=True)
class Plan:
    graphs: list[str]
    variants: list[str]
    target: float | None = None  # For the geometric mean.
    floor: float = 0  # For each input.


@dataclass(frozen=True)
class Row:
    ours: Callable[[Path, Task], Outcome]
    title: str
    peer: str
    cpu: Plan | None = None
    cuda: Plan | None = None
    whole_job: bool = False  # It reads a data set's own files, and is scored.
    rounds: int = 1  # For runs so short that one disturbance of the machine would decide them.

    @property
    def name(self) -> str:
        return self.ours.__name__

    def plan(self, device: str) -> Plan | None:
        return self.cpu if device == "cpu" else self.cuda


CLUSTERED = ["arxiv-like", "slashdot", "github"]

ROWS = [
    Row(
        ours.aggregation,
        "aggregation",
        "PyTorch",
        cpu=Plan(
            ["arxiv", "products@0.1", "road", "star", "products-like@0.1", *CLUSTERED],
            ["64", "128", "256"],
            2.5,
            1,
        ),
        cuda=Plan(["arxiv", "products", "products-like", *CLUSTERED], ["128"]),
        rounds=3,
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
        whole_job=True,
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
        whole_job=True,
    ),
    Row(
        ours.eigenmaps,
        "Laplacian eigenmaps",
        "SciPy",
        cpu=Plan(["blogcatalog"], ["128"], 5),
        whole_job=True,
    ),
]
