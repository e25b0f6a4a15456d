"""Both sides of the rows that time attention layers, and epochs of the example scripts."""

import importlib
import itertools
import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import torch
import torch_geometric
from programs import HERE
from protocol import SAGE_BATCH, SAGE_TRAINING_PERCENT, SAGE_WIDTHS, Outcome, Task, serve
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.utils import add_self_loops, remove_self_loops, subgraph
from torch_graph import Graph
from torch_timing import Run, Settings, fastest, scaled, set_up

TIMED_BATCHES = 8


def source_of(task: Task) -> ModuleType:
    return importlib.import_module("torch_geometric.nn" if task.for_peer else "hopvec.torch")


def example(name: str, imported: dict[str, Any]) -> dict[str, Any]:
    """A script's names, with these in place of those that it imports from hopvec."""
    lines = (HERE.parent.parent / "examples" / f"{name}.py").read_text().splitlines()
    script = {"__name__": name, **imported}
    exec("\n".join(line for line in lines if not line.startswith("from hopvec")), script)
    return script


def peak_bytes(run: Run, device: str) -> int:
    """Beyond what is held before. A new thread has no work space yet, so that counts too."""

    def measure() -> int:
        if device != "cpu":
            torch.cuda.reset_peak_memory_stats()
            held = torch.cuda.memory_allocated()
            run()
            return int(torch.cuda.max_memory_allocated() - held)
        with torch.profiler.profile(profile_memory=True) as profile:
            run()
        events = sorted(profile.profiler.kineto_results.events(), key=lambda e: e.start_ns())
        return int(max(itertools.accumulate(e.nbytes() for e in events if e.name() == "[memory]")))

    with ThreadPoolExecutor(1) as pool:
        return pool.submit(measure).result()


def attention(task: Task) -> Outcome:
    """The peer may add its loops beforehand, and be compiled. hopvec's peak includes its plans."""
    graph = Graph(task)
    x = graph.random_rows(128).requires_grad_()
    given = torch.stack([graph.indices, torch.repeat_interleave(graph.offsets.diff())])
    del graph

    def passes(looped: bool, compiled: bool) -> Run:
        edges = given.clone()
        if looped:
            edges = add_self_loops(remove_self_loops(edges)[0], num_nodes=len(x))[0]
            edges = edges[:, edges[1].argsort(stable=True)]
        conv = getattr(source_of(task), task.variant)(128, 32, 4, add_self_loops=not looped)
        leaves = [x, *conv.to(task.device).parameters()]
        layer = torch.compile(conv) if compiled else conv
        return lambda: torch.autograd.grad(layer(x, edges), leaves, x)

    settings: Settings = {"edge index": partial(passes, False, False)}
    if task.for_peer:
        settings["sorted, with loops"] = partial(passes, True, False)
        settings["sorted, with loops, compiled"] = partial(passes, True, True)
    outcome = fastest(settings, task.device)
    if outcome.setting:
        run = settings[outcome.setting]()
        if task.for_peer:
            run()  # It may compile.
        outcome.peak_bytes = peak_bytes(run, task.device)
    return outcome


def whole_graphs(task: Task) -> list[Data]:
    """Of a data set in the TU format."""

    def numbers(part: str) -> Tensor:
        path = Path(task.input, f"{task.graph}_{part}.txt")
        return torch.from_numpy(np.loadtxt(path, np.int64, delimiter=","))

    edges, graph_of = numbers("A").T - 1, numbers("graph_indicator") - 1
    x = torch.nn.functional.one_hot(numbers("node_labels")).float()
    labels = numbers("graph_labels").unique(return_inverse=True)[1]
    masks = (graph_of == number for number in range(len(labels)))
    return [
        Data(x[mask], subgraph(mask, edges, relabel_nodes=True)[0], y=label[None])
        for mask, label in zip(masks, labels, strict=True)
    ]


def gin_epoch(task: Task) -> Outcome:
    names = {name: getattr(source_of(task), name) for name in ("GINConv", "global_add_pool")}
    training = example("gin", names)["Training"](whole_graphs(task), task.device)
    return fastest({"edge index": lambda: training.epoch}, task.device)


def loader_epoch(task: Task) -> Outcome:
    """PyG's loader needs pyg-lib. Without that, PyG's layers are given hopvec's batches."""
    graph = Graph(task)
    nodes = torch.arange(graph.nodes, device=task.device)
    edges = torch.stack([graph.indices, torch.repeat_interleave(graph.offsets.diff())])
    data = Data(graph.random_rows(SAGE_WIDTHS[0]), edges, y=nodes % SAGE_WIDTHS[-1])
    train = nodes[nodes % 100 < SAGE_TRAINING_PERCENT]
    seeds = train[torch.randperm(len(train))[: TIMED_BATCHES * SAGE_BATCH]]
    samples = task.for_peer and torch_geometric.typing.WITH_PYG_LIB and task.device == "cpu"
    loaders = importlib.import_module("torch_geometric.loader" if samples else "hopvec.torch")
    names = {"NeighborLoader": loaders.NeighborLoader, "SAGEConv": source_of(task).SAGEConv}
    make = partial(
        example("sampled_sage", names)["Training"], data, seeds, task.variant == "trimmed"
    )

    def epoch(**options: int) -> Run:
        run: Run = make(**options).epoch
        return run

    settings: Settings = {"pyg-lib" if samples else "hopvec's batches": epoch}
    if samples:
        settings["pyg-lib, in a worker"] = partial(epoch, num_workers=1, persistent_workers=True)
    steps = math.ceil(len(train) / SAGE_BATCH) / math.ceil(len(seeds) / SAGE_BATCH)
    return scaled(fastest(settings, task.device), steps)


ROWS: dict[str, Callable[[Task], Outcome]] = {
    "gat": attention,
    "gatv2": attention,
    "gatv2-products": attention,
    "gin_epoch": gin_epoch,
    "loader_epoch": loader_epoch,
}


def run(task: Task) -> Outcome:
    set_up(task)
    return ROWS[task.row](task)


if __name__ == "__main__":
    serve(run)
