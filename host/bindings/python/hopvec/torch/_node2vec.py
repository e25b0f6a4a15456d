"""PyTorch Geometric's Node2Vec."""

import importlib
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader

from hopvec import _core
from hopvec._embed import embed
from hopvec.torch._aggregation import edge_dot
from hopvec.torch._graph import Graph, parts_of
from hopvec.torch._loaders import without_workers
from hopvec.torch._runtime import widened
from hopvec.torch._walks import random_walk

_FITTED_STEPS = 800  # From each node, as in the ten walks of 80 that node2vec takes by default.


class Node2Vec(nn.Module):
    """A table of vectors that is trained on random walks, by `loader` and `loss` or by `fit`.

    `walk_length` and `context_size` count nodes. Walks are made on the device of `edge_index`.
    """

    EPS = 1e-15

    def __init__(
        self,
        edge_index: Tensor,
        embedding_dim: int,
        walk_length: int,
        context_size: int,
        walks_per_node: int = 1,
        p: float = 1.0,
        q: float = 1.0,
        num_negative_samples: int = 1,
        num_nodes: int | None = None,
        sparse: bool = False,
    ) -> None:
        super().__init__()
        if not 2 <= context_size <= walk_length:
            raise _core.Error(f"context_size is {context_size}, but must be from 2 to walk_length")
        if min(walks_per_node, num_negative_samples) < 1 or not (p > 0 and q > 0):
            raise _core.Error("walks_per_node, num_negative_samples, p and q must be positive")
        if parts_of(edge_index, None).sparse:
            raise _core.Error("Node2Vec needs an edge_index, and takes no sparse matrix")
        if num_nodes is None:
            num_nodes = int(edge_index.max()) + 1 if edge_index.numel() > 0 else 0
        self._graph = Graph(edge_index, num_nodes)
        self.num_nodes, self.embedding_dim = num_nodes, embedding_dim
        self.walk_length, self.context_size = walk_length - 1, context_size  # PyG keeps the steps.
        self.walks_per_node, self.p, self.q = walks_per_node, p, q
        self.num_negative_samples = num_negative_samples
        self.embedding = nn.Embedding(num_nodes, embedding_dim, sparse=sparse)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        self.embedding.reset_parameters()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.num_nodes}, {self.embedding_dim})"

    def forward(self, batch: Tensor | None = None) -> Tensor:
        """The vectors of these nodes, or of all."""
        return self.embedding.weight if batch is None else self.embedding.weight[batch]

    def loader(self, **kwargs: Any) -> DataLoader:
        """Gives `sample` of batches of nodes. The keywords are those of a DataLoader."""
        return DataLoader(range(self.num_nodes), collate_fn=self.sample, **without_workers(kwargs))

    def _windows(self, walks: Tensor) -> Tensor:
        return walks.unfold(1, self.context_size, 1).transpose(0, 1).reshape(-1, self.context_size)

    def _starts(self, batch: Tensor, copies: int) -> Tensor:
        return batch.to(self._graph._parts.indices.device).repeat(copies)

    def pos_sample(self, batch: Tensor) -> Tensor:
        """Each window of walks from these nodes. A walk stays where it meets a dead end."""
        starts = self._starts(batch, self.walks_per_node)
        walks = random_walk(self._graph, starts, self.walk_length, p=self.p, q=self.q)
        lengths = (walks >= 0).sum(1, keepdim=True)
        last = walks.gather(1, (lengths - 1).clamp(min=0))
        return self._windows(torch.where(walks >= 0, walks, last))

    def neg_sample(self, batch: Tensor) -> Tensor:
        """The same of sequences that go on with any nodes."""
        starts = self._starts(batch, self.walks_per_node * self.num_negative_samples)
        rest = starts.new_empty(len(starts), self.walk_length).random_(self.num_nodes)
        return self._windows(torch.cat([starts[:, None], rest], 1))

    def sample(self, batch: Sequence[int] | Tensor) -> tuple[Tensor, Tensor]:
        nodes = torch.as_tensor(batch)
        return self.pos_sample(nodes), self.neg_sample(nodes)

    def loss(self, pos_rw: Tensor, neg_rw: Tensor) -> Tensor:
        """The mean loss of each window's first node with its others. Each row is looked up once."""
        ends = [
            torch.stack([windows[:, 1:], windows[:, :1].expand(-1, windows.shape[1] - 1)]).flatten(
                1
            )
            for windows in (pos_rw, neg_rw)
        ]
        pairs = torch.cat(ends, 1).to(self.embedding.weight.device)
        nodes, places = pairs.unique(return_inverse=True)
        rows = widened(self.embedding(nodes))
        scores = edge_dot(rows, rows, Graph(places, reused=False, trusted=True))
        near, far = scores.sigmoid().split([pairs.shape[1] for pairs in ends])
        return -(near + self.EPS).log().mean() - (1 - far + self.EPS).log().mean()

    @torch.no_grad()
    def fit(
        self, epochs: int | None = None, learning_rate: float = 0.025, seed: int | None = None
    ) -> "Node2Vec":
        """Trains the table afresh, as `hopvec.embed` does, with the fused kernel.

        By default there are enough epochs for 800 steps from each node, and PyTorch's generator
        draws the seed.
        """
        table, length = self.embedding.weight, self.walk_length + 1
        if epochs is None:
            epochs = math.ceil(_FITTED_STEPS / (length * self.walks_per_node))
        sources, targets = self._graph._parts.indices.cpu().numpy()
        fitted = embed(
            (sources, targets),
            "node2vec",
            directed=True,
            seed=int(torch.randint(2**62, (), device="cpu")) if seed is None else seed,
            device=str(table.device),
            workers=torch.get_num_threads(),
            deterministic=torch.are_deterministic_algorithms_enabled(),
            dimensions=self.embedding_dim,
            walk_length=length,
            num_walks=self.walks_per_node,
            window_size=self.context_size - 1,
            negatives=self.num_negative_samples,
            p=self.p,
            q=self.q,
            epochs=epochs,
            learning_rate=learning_rate,
        )
        table.zero_()[: len(fitted)] = torch.from_numpy(np.array(fitted))
        return self

    def test(
        self,
        train_z: Tensor,
        train_y: Tensor,
        test_z: Tensor,
        test_y: Tensor,
        solver: str = "lbfgs",
        *args: Any,
        **kwargs: Any,
    ) -> float:
        """The accuracy of scikit-learn's logistic regression, which takes the further arguments."""
        models = importlib.import_module("sklearn.linear_model")
        arrays = [tensor.detach().cpu().numpy() for tensor in (train_z, train_y, test_z, test_y)]
        classifier = models.LogisticRegression(*args, solver=solver, **kwargs).fit(*arrays[:2])
        return float(classifier.score(*arrays[2:]))
