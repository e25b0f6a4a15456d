"""PyTorch Geometric's side of the rows for the SAGE layer and for training."""

import statistics
import time
from functools import partial
from pathlib import Path

import numpy as np
import scipy.io
import torch
from graph_files import read_edges
from protocol import GCN_DROPOUT, GCN_EPOCHS, GCN_HIDDEN, GCN_SEEDS, Outcome, Task, serve
from sampled_epoch import sampled_sage
from switched_script import script_epoch
from torch.nn import functional
from torch_geometric.nn import GCNConv, SAGEConv
from torch_geometric.utils import to_torch_csr_tensor
from torch_graph import Graph
from torch_timing import Run, Settings, fastest, set_up, wait


def sage_layer(task: Task) -> Outcome:
    graph = Graph(task)
    width, out_width = map(int, task.variant.split("x"))
    conv = SAGEConv(width, out_width).to(task.device)
    x = graph.random_rows(width).requires_grad_()
    y_gradient = graph.random_rows(out_width)

    def step(index_type: torch.dtype, compiled: bool = False) -> Run:
        adjacency = graph.csr(index_type)
        layer = torch.compile(conv, dynamic=False) if compiled else conv
        return lambda: torch.autograd.grad(
            layer(x, adjacency).relu_(), [x, *conv.parameters()], y_gradient
        )

    settings: Settings = {
        "SAGEConv on int32 CSR": partial(step, torch.int32),
        "SAGEConv on int64 CSR": partial(step, torch.int64),
    }
    if task.device != "cpu":
        settings["compiled SAGEConv on int32 CSR"] = partial(step, torch.int32, compiled=True)
    return fastest(settings, task.device)


class Citations:
    def __init__(self, task: Task) -> None:
        def on_device(array: np.ndarray) -> torch.Tensor:
            return torch.from_numpy(array).to(task.device)

        folder = Path(task.input)
        x = on_device(scipy.io.mmread(folder / "features.mtx.gz").toarray()).float()
        self.x = functional.normalize(x, p=1)
        self.edges = on_device(np.stack(read_edges(task.input)))
        nodes, classes = on_device(np.loadtxt(folder / "labels.tsv", np.int64).T)
        self.labels = classes.new_zeros(len(x)).index_put_((nodes,), classes)
        listed, part = np.loadtxt(folder / "split.tsv", str).T
        self.train, self.validation, self.test = (
            on_device(listed[part == name].astype(np.int64)) for name in ("train", "val", "test")
        )


class GcnTraining:
    """An epoch is a step of Adam, then a pass without dropout for the validation accuracy."""

    def __init__(self, data: Citations, sparse_features: bool, csr_graph: bool) -> None:
        self.data = data
        self.x = data.x.to_sparse_csr() if sparse_features else data.x
        self.graph = to_torch_csr_tensor(data.edges, size=len(data.x)) if csr_graph else data.edges
        self.first = GCNConv(data.x.shape[1], GCN_HIDDEN, cached=True).to(data.x.device)
        self.second = GCNConv(GCN_HIDDEN, int(data.labels.max()) + 1, cached=True).to(data.x.device)
        parameters = [*self.first.parameters(), *self.second.parameters()]
        self.optimizer = torch.optim.Adam(parameters, lr=0.01, weight_decay=5e-4, fused=True)
        self.hits: list[torch.Tensor] = []

    def logits(self, training: bool) -> torch.Tensor:
        x = self.x
        if x.is_sparse_csr:
            kept = functional.dropout(x.values(), GCN_DROPOUT, training)
            x = torch.sparse_csr_tensor(x.crow_indices(), x.col_indices(), kept, x.shape)
        else:
            x = functional.dropout(x, GCN_DROPOUT, training)
        hidden = functional.dropout(self.first(x, self.graph).relu(), GCN_DROPOUT, training)
        return self.second(hidden, self.graph)

    def epoch(self) -> None:
        data = self.data
        self.optimizer.zero_grad()
        functional.cross_entropy(self.logits(True)[data.train], data.labels[data.train]).backward()
        self.optimizer.step()
        with torch.no_grad():
            self.hits.append(self.logits(False).argmax(dim=1) == data.labels)

    def test_accuracy(self) -> float:
        hits = torch.stack(self.hits).float()
        best_epoch = hits[:, self.data.validation].sum(dim=1).argmax()
        return float(hits[best_epoch, self.data.test].mean())


def gcn(task: Task) -> Outcome:
    data = Citations(task)
    trainings = {
        f"{features} features, {graph}": partial(
            GcnTraining, data, features == "sparse", graph == "CSR"
        )
        for features in ("sparse", "dense")
        for graph in ("edge index", "CSR")
    }

    def epoch_of(setting: str) -> Run:
        return trainings[setting]().epoch

    outcome = fastest({name: partial(epoch_of, name) for name in trainings}, task.device)
    if outcome.error:
        return outcome
    times, scores = [], []
    for seed in range(GCN_SEEDS):
        torch.manual_seed(seed)
        training = trainings[outcome.setting]()
        start = time.perf_counter()
        for _ in range(GCN_EPOCHS):
            training.epoch()
        wait(task.device)
        times.append((time.perf_counter() - start) / GCN_EPOCHS)
        scores.append(training.test_accuracy())
    outcome.seconds, outcome.score = statistics.median(times), statistics.mean(scores)
    outcome.tried[outcome.setting] = outcome.seconds
    return outcome


def run(task: Task) -> Outcome:
    set_up(task)
    if task.row == "pyg_script":
        return script_epoch(task, "torch_geometric.nn")
    return {"gcn": gcn, "sage_layer": sage_layer, "sampled_sage": sampled_sage}[task.row](task)


if __name__ == "__main__":
    serve(run)
