"""The peers of the methods that rank links: two models in PyTorch, an SVD and ALS."""

import gzip
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeAlias

import numpy as np
import scipy.sparse
import scipy.sparse.linalg
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

Rows: TypeAlias = NDArray[np.int64]
Curve = Iterator[tuple[float, float]]  # After each epoch: the seconds of training, and the score.


def read_rows(*paths: Path) -> list[Rows]:
    """Each file's rows as numbers. A triple's ends share theirs, and a pair's sides do not."""
    texts = [(gzip.open if path.suffix == ".gz" else open)(path, "rt") for path in paths]
    tables = [np.loadtxt(text, str, delimiter="\t", comments=None) for text in texts]
    cells = np.concatenate(tables)
    numbers = np.empty(cells.shape, np.int64)
    for columns in ([0, 2], [1]) if cells.shape[1] == 3 else ([0], [1]):
        numbers[:, columns] = np.unique(cells[:, columns], return_inverse=True)[1].reshape(
            -1, len(columns)
        )
    return list(np.split(numbers, np.cumsum([len(table) for table in tables])[:-1]))


def recall(scores: Tensor, train: Rows, test: Rows, k: int = 20) -> float:
    scores[train[:, 0], train[:, 1]] = -torch.inf
    truth = torch.zeros_like(scores, dtype=torch.bool)
    truth[test[:, 0], test[:, 1]] = True
    return float((truth.gather(1, scores.topk(k).indices).sum(1) / truth.sum(1)).nanmean())


def _curve(epochs: int, train: Callable[[], None], score: Callable[[], float]) -> Curve:
    seconds = 0.0
    for _ in range(epochs):
        start = time.perf_counter()
        train()
        seconds += time.perf_counter() - start
        with torch.no_grad():
            reached = score()
        yield seconds, reached


class _Spread(torch.autograd.Function):
    """The matrix is symmetric, which spares autograd its transpose."""

    @staticmethod
    def forward(ctx: torch.autograd.function.FunctionCtx, matrix: Tensor, x: Tensor) -> Tensor:
        ctx.save_for_backward(matrix)
        return torch.addmm(x, matrix, torch.addmm(x, matrix, x))

    @staticmethod
    def backward(
        ctx: torch.autograd.function.BackwardCFunction, *gradients: Tensor
    ) -> tuple[None, Tensor]:
        matrix, x = ctx.saved_tensors[0], gradients[0]
        return None, torch.addmm(x, matrix, torch.addmm(x, matrix, x))


def lightgcn(train: Rows, test: Rows) -> Curve:
    """Two layers of 64, and a softmax at 0.12 over 1,024 shared negatives."""
    users, items = np.maximum(train.max(0), test.max(0)) + 1
    pairs = torch.from_numpy(train + np.array([0, users]))
    ends = torch.cat([pairs, pairs.flip(1)]).T
    scales = ends[0].bincount(minlength=users + items).float().rsqrt()
    matrix = torch.sparse_coo_tensor(
        ends, scales[ends].prod(0), (users + items,) * 2
    ).to_sparse_csr()
    table = torch.nn.Parameter(torch.randn(users + items, 64) / 100)
    optimizer = torch.optim.Adam([table], 0.01, fused=True)

    def epoch() -> None:
        for batch in pairs[torch.randperm(len(pairs))].split(4096):
            rows = torch.cat([*batch.T, users + torch.randperm(items)[:1024]])
            listed = functional.normalize(functional.embedding(rows, _Spread.apply(matrix, table)))
            asking, answers, negatives = listed.split(
                [len(batch), len(batch), len(rows) - 2 * len(batch)]
            )
            asking = asking / 0.12
            own = (asking * answers).sum(1)
            loss = torch.logaddexp((asking @ negatives.T).logsumexp(1), own) - own
            optimizer.zero_grad()
            loss.sum().backward()
            optimizer.step()

    def score() -> float:
        vectors = functional.normalize(_Spread.apply(matrix, table))
        return recall(vectors[:users] @ vectors[users:].T, train, test)

    return _curve(30, epoch, score)


def complex_n3(train: Rows, test: Rows, known: Rows) -> Curve:
    """128 complex numbers, against all nodes, with Adagrad."""
    nodes, relations = int(known[:, ::2].max()) + 1, int(known[:, 1].max()) + 1
    table = torch.nn.Parameter(torch.randn(nodes + 2 * relations, 256) / 1000)
    optimizer = torch.optim.Adagrad([table], 0.1, fused=True)

    def both_ways(triples: Rows) -> Tensor:
        forward = torch.from_numpy(triples + np.array([0, nodes, 0]))
        return torch.cat([forward, forward.flip(1) + torch.tensor([0, relations, 0])])

    def logits(rows: Tensor) -> Tensor:
        (a, b), (c, d) = rows[:, 0].chunk(2, 1), rows[:, 1].chunk(2, 1)
        return torch.cat([a * c - b * d, a * d + b * c], 1) @ table[:nodes].T

    questions, asked, true = both_ways(train), both_ways(test), both_ways(known)
    is_true = torch.zeros(nodes, len(table), nodes, dtype=torch.bool)
    is_true[true[:, 0], true[:, 1], true[:, 2]] = True

    def epoch() -> None:
        for batch in questions[torch.randperm(len(questions))].split(512):
            rows = functional.embedding(batch, table)
            cubes = (rows[..., :128].square() + rows[..., 128:].square()).pow(1.5).sum()
            loss = functional.cross_entropy(logits(rows), batch[:, 2], reduction="sum")
            optimizer.zero_grad()
            (loss + 0.01 * cubes).backward()
            optimizer.step()

    def score() -> float:
        scores = logits(table[asked])
        above = (scores > scores.gather(1, asked[:, 2:])) & ~is_true[asked[:, 0], asked[:, 1]]
        return float((1 / (1 + above.sum(1))).mean())

    return _curve(50, epoch, score)


def factorizations(train: Rows, test: Rows) -> dict[str, float]:
    """The recall of each, at the best of three settings."""
    from implicit.als import AlternatingLeastSquares

    shape = np.maximum(train.max(0), test.max(0)) + 1
    matrix = scipy.sparse.csr_matrix((np.ones(len(train), np.float32), train.T), shape)

    def svd(rank: int) -> float:
        left, values, right = scipy.sparse.linalg.svds(matrix, rank)
        return recall(torch.from_numpy(left * values @ right), train, test)

    def als(factors: int, regularization: float, alpha: float) -> float:
        model = AlternatingLeastSquares(factors, regularization, alpha, random_state=0)
        model.fit(matrix, show_progress=False)
        return recall(torch.from_numpy(model.user_factors @ model.item_factors.T), train, test)

    return {
        "SVD": max(map(svd, (8, 16, 32))),
        "ALS": max(als(16, 1, 1), als(64, 20, 2), als(128, 20, 30)),
    }
