"""PyTorch's side of the rows for aggregation, the pair loss, skip-gram and uniform walks."""

from collections.abc import Callable
from functools import partial

import torch
from protocol import NEGATIVES, PAIRS, WALK_LENGTH, WALKS_PER_NODE, WINDOW, Outcome, Task, serve
from torch.nn import functional
from torch_graph import Graph
from torch_timing import Run, Settings, fastest, per_million, set_up

BOUND = 0.1


def aggregation(task: Task, graph: Graph) -> Outcome:
    x = graph.random_rows(int(task.variant))

    def embedding_bag() -> Run:
        indices, offsets = graph.indices.int(), graph.offsets.int()
        return partial(
            functional.embedding_bag, indices, x, offsets, mode="sum", include_last_offset=True
        )

    def into_kept_output() -> Run:
        out = torch.zeros_like(x)
        return partial(torch.addmm, out, graph.csr(torch.int32), x, beta=0, out=out)

    settings: Settings = {
        "addmm on int32 CSR": into_kept_output,
        "embedding_bag": embedding_bag,
        "sparse.mm on int64 CSR": lambda: partial(torch.sparse.mm, graph.csr(torch.int64), x),
    }
    if task.device == "cpu":
        settings["sparse.mm with reduce, on int32 CSR"] = lambda: partial(
            torch.sparse.mm, graph.csr(torch.int32), x, "sum"
        )
    return fastest(settings, task.device)


def with_negatives(targets: torch.Tensor, nodes: int) -> torch.Tensor:
    negatives = torch.randint(nodes, (len(targets), NEGATIVES), device=targets.device)
    return torch.cat([targets[:, None], negatives], dim=1)


def sampled_loss(sources: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """sources: pairs x d. targets: pairs x (1 + negatives) x d."""
    logits = (sources[:, None] * targets).sum(dim=2)
    return functional.softplus(-logits[:, 0]).sum() + functional.softplus(logits[:, 1:]).sum()


def pair_loss(task: Task, graph: Graph) -> Outcome:
    entries = torch.arange(min(PAIRS, len(graph.indices)), device=task.device)
    sources = torch.searchsorted(graph.offsets, entries, right=True) - 1
    targets = with_negatives(graph.indices[entries], graph.nodes)
    tables = [graph.random_rows(int(task.variant), BOUND).requires_grad_() for _ in range(2)]
    gradients = [torch.zeros_like(table) for table in tables]
    signs = torch.tensor([-1.0] + [1.0] * NEGATIVES, device=task.device)

    def loss() -> torch.Tensor:
        return sampled_loss(tables[0][sources], tables[1][targets])

    def by_autograd(forward: Callable[[], torch.Tensor]) -> Run:
        return lambda: torch.autograd.grad(forward(), tables)

    def by_hand() -> torch.Tensor:
        u, v = tables[0].detach()[sources], tables[1].detach()[targets]
        margins = (u[:, None] * v).sum(dim=2) * signs
        slopes = (torch.sigmoid(margins) * signs)[:, :, None]
        gradients[0].index_add_(0, sources, (slopes * v).sum(dim=1))
        gradients[1].index_add_(0, targets.flatten(), (slopes * u[:, None]).flatten(0, 1))
        return functional.softplus(margins).sum()

    settings: Settings = {
        "torch.compile, gradients by hand": lambda: torch.compile(by_hand, dynamic=False),
        "torch.compile, autograd": lambda: by_autograd(torch.compile(loss, dynamic=False)),
        "eager, gradients by hand": lambda: by_hand,
    }
    return fastest(settings, task.device)


def uniform_walks(graph: Graph, starts: torch.Tensor) -> torch.Tensor:
    """Positions x walks."""
    walks = [starts]
    for _ in range(WALK_LENGTH - 1):
        first = graph.offsets[walks[-1]]
        degrees = graph.offsets[walks[-1] + 1] - first
        picks = torch.randint_like(starts, 1 << 31) % degrees
        walks.append(graph.indices[first + picks])
    return torch.stack(walks)


def random_starts(graph: Graph, count: int) -> torch.Tensor:
    connected = graph.offsets.diff().nonzero().flatten()
    return connected[torch.randint(len(connected), (count,), device=graph.device)]


def walks(task: Task, graph: Graph) -> Outcome:
    starts = random_starts(graph, min(WALKS_PER_NODE * graph.nodes, 1 << 22))
    settings: Settings = {"a loop over steps": lambda: partial(uniform_walks, graph, starts)}
    return per_million(fastest(settings, task.device), len(starts) * (WALK_LENGTH - 1))


def skipgram(task: Task, graph: Graph) -> Outcome:
    """The pairs and their negatives are made beforehand, which hopvec's time includes."""
    pairs = min(PAIRS, 64 * graph.nodes)
    corpus = uniform_walks(graph, random_starts(graph, pairs // WINDOW + 1))
    sources = corpus[0].repeat_interleave(WINDOW)[:pairs]
    targets = with_negatives(corpus[1 : WINDOW + 1].T.flatten()[:pairs], graph.nodes)

    def in_batches(count: int) -> Run:
        tables = [graph.random_rows(int(task.variant), BOUND).requires_grad_() for _ in range(2)]
        optimizer = torch.optim.SGD(tables, lr=1e-4)

        def run() -> None:
            for batch in zip(sources.chunk(count), targets.chunk(count), strict=True):
                optimizer.zero_grad()
                rows = map(partial(functional.embedding, sparse=True), batch, tables)
                sampled_loss(*rows).backward()
                optimizer.step()

        return run

    settings: Settings = {
        f"sparse embeddings, {pairs // count} pairs a step": partial(in_batches, count)
        for count in (1, 16)
    }
    return per_million(fastest(settings, task.device), pairs)


def run(task: Task) -> Outcome:
    set_up(task)
    rows = {row.__name__: row for row in (aggregation, pair_loss, walks, skipgram)}
    return rows[task.row.partition("-")[0]](task, Graph(task))


if __name__ == "__main__":
    serve(run)
