"""Both sides of the rows that time a step under PyTorch, both passes and any planning."""

import ctypes
import itertools
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from types import ModuleType

import numpy as np
import torch
import torch_geometric.nn
from peer_pyg import Citations
from protocol import GCN_DROPOUT, GCN_HIDDEN, TOPOLOGY_RATES, Outcome, Task, serve
from torch import Tensor
from torch.nn import functional
from torch_geometric.utils import to_torch_csr_tensor
from torch_graph import Graph
from torch_timing import Run, Settings, fastest, per_million, scaled, set_up

import hopvec.torch

BATCH_GRAPHS = 32
SHORT_STEPS = 10  # Timed as one, so that the host may run ahead of a GPU as it does in training.

Form = Callable[[Tensor, int], object]


def layers(task: Task) -> ModuleType:
    module: ModuleType = torch_geometric.nn if task.for_peer else hopvec.torch
    return module


def as_csr(edges: Tensor, nodes: int) -> Tensor:
    csr: Tensor = to_torch_csr_tensor(edges.flip(0), size=nodes)
    return csr


def forms(task: Task) -> dict[str, Form]:
    """PyG takes its fastest form of graph, and hopvec an edge index unless the variant holds it."""
    if task.variant.endswith("held") and not task.for_peer:
        return {"Graph": hopvec.torch.Graph}
    plain: dict[str, Form] = {"edge index": lambda edges, nodes: edges}
    return plain | {"CSR": as_csr} if task.for_peer else plain


def fastest_step(task: Task, prepare: Callable[[Form], Run], steps: int) -> Outcome:
    def repeated(form: Form) -> Run:
        step = prepare(form)
        return lambda: [step() for _ in range(steps)]

    settings: Settings = {name: partial(repeated, form) for name, form in forms(task).items()}
    return scaled(fastest(settings, task.device), 1 / steps)


def passes_of(conv: torch.nn.Module, device: str) -> Callable[..., object]:
    """x serves as its result's gradient, so the layer must keep its width."""
    parameters = list(conv.to(device).parameters())
    return lambda x, *graph: torch.autograd.grad(conv(x, *graph), [x, *parameters], x)


def shuffled_edges(graph: Graph) -> Tensor:
    edges = torch.stack([graph.indices, torch.repeat_interleave(graph.offsets.diff())])
    return edges[:, torch.randperm(edges.shape[1], device=graph.device)]


def changing_weights(task: Task) -> Outcome:
    """The peer is hopvec itself, with a Graph whose plans hold its values."""
    graph = Graph(task)
    edges, x = shuffled_edges(graph), graph.random_rows(128).requires_grad_()
    passes = passes_of(hopvec.torch.GCNConv(128, 128, normalize=task.variant == "gcn"), task.device)
    pool = torch.rand(4, edges.shape[1], device=task.device)

    def fixed() -> Run:
        matrix = to_torch_csr_tensor(edges.flip(0), pool[0], size=graph.nodes)
        return partial(passes, x, hopvec.torch.Graph(matrix))

    def changing() -> Run:
        held, weights = hopvec.torch.Graph(edges), itertools.cycle(pool)
        return lambda: passes(x, held, next(weights))

    return fastest(
        {"Graph with values": fixed} if task.for_peer else {"Graph": changing}, task.device
    )


def tiny_graph(task: Task) -> Outcome:
    nodes = int(task.graph)
    ring = torch.arange(nodes, device=task.device)
    edges = torch.stack([ring.repeat(2), torch.cat([ring.roll(1), ring.roll(-1)])])
    x = torch.randn(nodes, 16, device=task.device, requires_grad=True)
    passes = passes_of(layers(task).SAGEConv(16, 16), task.device)
    return fastest_step(task, lambda form: partial(passes, x, form(edges, nodes)), SHORT_STEPS)


def on_new_graphs(
    task: Task, conv: torch.nn.Module, graphs: list[tuple[Tensor, Tensor]], steps: int
) -> Outcome:
    passes, coming = passes_of(conv, task.device), itertools.cycle(graphs)

    def step(form: Form) -> None:
        x, edges = next(coming)
        passes(x, form(edges.clone(), len(x)))  # A new tensor, as a loader gives.

    return fastest_step(task, lambda form: partial(step, form), steps)


def batches_of(task: Task, width: int) -> Iterator[tuple[Tensor, Tensor]]:
    """Features and edges, for random batches of a data set in the TU format."""
    stem = Path(task.input, task.graph)
    edges = torch.from_numpy(np.loadtxt(f"{stem}_A.txt", np.int64, delimiter=",").T - 1)
    graph_of = torch.from_numpy(np.loadtxt(f"{stem}_graph_indicator.txt", np.int64) - 1)
    for batch in torch.randperm(int(graph_of.max()) + 1).split(BATCH_GRAPHS):
        kept = torch.isin(graph_of, batch)
        renumbered = (kept.cumsum(0) - 1)[edges[:, kept[edges[0]]]]
        x = torch.randn(int(kept.sum()), width, device=task.device, requires_grad=True)
        yield x, renumbered.contiguous().to(task.device)


def new_batches(task: Task) -> Outcome:
    batches = list(itertools.islice(batches_of(task, 64), SHORT_STEPS))
    return on_new_graphs(task, layers(task).GCNConv(64, 64), batches, SHORT_STEPS)


def new_graphs(task: Task) -> Outcome:
    graph = Graph(task)
    x = graph.random_rows(128).requires_grad_()
    return on_new_graphs(task, layers(task).SAGEConv(128, 128), [(x, shuffled_edges(graph))], 1)


def topology(task: Task) -> Outcome:
    """It has no peer, and stands beside the rate that is aimed for."""
    if task.for_peer:
        rate = TOPOLOGY_RATES[task.device.partition(":")[0]]
        return Outcome(1e6 / rate, f"{rate / 1e6:,.0f}M entries/s")
    graph = Graph(task)
    edges, nodes = shuffled_edges(graph), graph.nodes
    del graph
    no_columns = torch.empty(nodes, 0, device=task.device)

    def first_use() -> None:
        hopvec.torch.aggregate(no_columns, hopvec.torch.Graph(edges))

    return per_million(fastest({"Graph": lambda: first_use}, task.device), edges.shape[1])


def training_step(task: Task) -> Outcome:
    data = Citations(task)
    name = task.variant.split()[0]
    make = partial(getattr(layers(task), name), **({"cached": True} if name == "GCNConv" else {}))

    def prepare(form: Form) -> Run:
        graph = form(data.edges, len(data.x))
        first = make(data.x.shape[1], GCN_HIDDEN).to(task.device)
        second = make(GCN_HIDDEN, int(data.labels.max()) + 1).to(task.device)
        optimizer = torch.optim.Adam([*first.parameters(), *second.parameters()], fused=True)
        labels = data.labels[data.train]

        def step() -> None:
            optimizer.zero_grad()
            hidden = functional.dropout(first(data.x, graph).relu(), GCN_DROPOUT)
            functional.cross_entropy(second(hidden, graph)[data.train], labels).backward()
            optimizer.step()

        return step

    return fastest_step(task, prepare, 1 if task.device == "cpu" else SHORT_STEPS)


def run(task: Task) -> Outcome:
    set_up(task)
    rows = (changing_weights, tiny_graph, new_batches, new_graphs, topology, training_step)
    outcome = {row.__name__: row for row in rows}[task.row](task)
    torch.cuda.empty_cache()  # This process waits while other rows need the memory.
    ctypes.CDLL(None).malloc_trim(0)
    return outcome


if __name__ == "__main__":
    serve(run)
