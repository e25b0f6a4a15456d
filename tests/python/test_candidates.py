"""The operators over candidates beside plain PyTorch."""

from functools import partial

import pytest
import torch
from torch.nn import functional

import hopvec
import hopvec.torch as ours

close = partial(torch.testing.assert_close, rtol=1e-4, atol=1e-4)
pytestmark = pytest.mark.usefixtures("device")


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("shared", [False, True])
def test_softmax(dtype, shared):
    leaves = [torch.randn(rows, 6, dtype=dtype, requires_grad=True) for rows in (5, 9, 5)]
    queries, candidates, positives = leaves
    bias, weights = torch.randn(9, dtype=dtype), torch.rand(5, dtype=dtype)
    logits = queries @ candidates.T / 0.5 + bias
    if shared:
        logits = torch.cat([(queries * positives).sum(1, keepdim=True) / 0.5, logits], 1)
    targets = torch.zeros(5, dtype=torch.int64) if shared else torch.tensor([3, -100, 8, 0, 3])
    expected = (functional.cross_entropy(logits, targets, reduction="none") * weights).sum()
    answers = {"positives": positives} if shared else {"targets": targets}
    actual = ours.candidate_softmax(
        queries, candidates, **answers, bias=bias, weights=weights, temperature=0.5
    )
    close(actual, expected)
    close(*(torch.autograd.grad(loss / 3, leaves[: 2 + shared]) for loss in (actual, expected)))


def test_searches_leave_out_a_sparse_matrix():
    queries, candidates = torch.randn(7, 5, requires_grad=True), torch.randn(40, 5)
    known = torch.rand(7, 40) < 0.3
    scores = (queries.detach() @ candidates.T).masked_fill(known, -torch.inf)
    found = ours.top_k(queries, candidates, 4, excluded=known.to_sparse_csr())
    close(found, tuple(scores.topk(4)))
    ranks = ours.rank_targets(queries, candidates, found[1][:, 3], excluded=known.to_sparse_csr())
    assert ranks.tolist() == [4] * 7
    with pytest.raises(hopvec.Error, match="sparse CSR"):
        ours.top_k(queries, candidates, 4, excluded=known)


def test_they_compile_into_one_graph():
    def step(queries, candidates):
        best = ours.top_k(queries, candidates, 2)[1][:, 1]
        ranks = ours.rank_targets(queries, candidates, best)
        return ours.candidate_softmax(queries, candidates, best) * ranks.mean()

    leaves = [torch.randn(rows, 3, requires_grad=True) for rows in (4, 8)]
    compiled = torch.compile(step, backend="aot_eager", fullgraph=True)
    close(*(torch.autograd.grad(run(*leaves), leaves) for run in (compiled, step)))
