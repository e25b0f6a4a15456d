"""The operators beside plain PyTorch."""

import gc
import multiprocessing
import weakref
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

import hopvec
import hopvec.torch as ours
from hopvec.torch._runtime import context

NODES = 30
close = partial(torch.testing.assert_close, rtol=1e-4, atol=1e-4)
pytestmark = pytest.mark.usefixtures("device")


def leaf(*shape):
    return torch.randn(shape, requires_grad=True)


def nodes(*shape):
    return torch.randint(NODES, shape)


def assert_same(actual, expected, leaves):
    close(actual, expected)
    upstream = torch.randn_like(expected)
    close(*(torch.autograd.grad(y, leaves, upstream) for y in (actual, expected)))


def scattered(messages, targets, reduce):
    result = messages.new_zeros(NODES, messages.shape[1])
    index = targets[:, None].expand_as(messages)
    return result.scatter_reduce(0, index, messages, reduce, include_self=False)


def plain_sum(x, edges):
    return scattered(x[edges[0]], edges[1], "sum")


@pytest.fixture
def passed(monkeypatch):
    """Lists whether each aggregation is passed weights."""
    calls, run = [], hopvec._core.aggregate
    monkeypatch.setattr(hopvec._core, "aggregate", lambda *a: calls.append(a[2][1]) or run(*a))
    return lambda: [weights is not None for weights in calls]


@pytest.mark.parametrize("form", [torch.clone, ours.Graph])
@pytest.mark.parametrize("reduce", ["sum", "mean", "max"])
def test_learnt_weights(reduce, form):
    x, edges, weights, matrix = leaf(NODES, 9), nodes(2, 100), leaf(100), leaf(9, 12)

    def expected():
        return scattered(x[edges[0]] * weights[:, None], edges[1], reduce.replace("max", "amax"))

    assert_same(ours.aggregate(x, form(edges), weights, reduce=reduce), expected(), [x, weights])
    y = ours.fused_layer(x, form(edges), matrix, edge_weight=weights, reduce=reduce)
    assert_same(y, expected() @ matrix, [x, weights, matrix])


def test_attention_with_new_weights_at_each_step(topologies):
    edges = nodes(2, 100)
    for _ in range(200):
        x = leaf(NODES, 4)
        scores = (x[edges[0]] * x[edges[1]]).sum(dim=1, keepdim=True).sigmoid()
        y = ours.aggregate(x, edges, ours.edge_dot(x, x, edges).sigmoid())
        assert_same(y, scattered(x[edges[0]] * scores, edges[1], "sum"), [x])
    assert topologies == [False, True]


def test_aggregate_bfloat16():
    x, edges = leaf(NODES, 9).bfloat16(), nodes(2, 100)
    close(ours.aggregate(x, edges, reduce="max"), scattered(x.float()[edges[0]], edges[1], "amax"))


def test_edge_dot():
    a, b, edges = leaf(NODES, 9), leaf(NODES + 3, 9), nodes(2, 100)
    assert_same(ours.edge_dot(a, b, edges), (a[edges[0]] * b[edges[1]]).sum(dim=1), [a, b])


@pytest.mark.parametrize("activation", ["relu", "tanh", "sigmoid"])
def test_fused_layer(activation):
    x, weight, bias, edges = leaf(NODES, 9), leaf(18, 12), leaf(12), nodes(2, 100)
    combined = torch.cat([x, scattered(x[edges[0]], edges[1], "mean")], dim=1)
    expected = functional.normalize(getattr(torch, activation)(combined @ weight + bias))
    y = ours.fused_layer(x, edges, weight, bias, x_self=x, activation=activation, normalize=True)
    assert_same(y, expected, [x, weight, bias])


@pytest.mark.parametrize("activation", ["identity", "tanh"])
def test_a_layer_leaves_its_gradient_alone_even_if_that_is_its_input(activation):
    x, bias = leaf(NODES, 4), leaf(4)
    y = ours.fused_layer(x, nodes(2, 100), leaf(4, 4), bias, activation=activation)
    before = x.detach().clone()
    found, expected = (torch.autograd.grad(y, [x, bias], g, True) for g in (x, before))
    close(found, expected)
    assert torch.equal(x, before)


@pytest.mark.parametrize("one_table", [False, True])
def test_pair_loss(one_table):
    u = leaf(NODES, 8)
    v = u if one_table else leaf(NODES, 8)
    sources, targets, negatives, values = nodes(50), nodes(50), nodes(50, 3), torch.rand(50)
    expected = functional.softplus(-(u[sources] * v[targets]).sum(dim=1)).sum()
    expected += functional.softplus((u[sources, None] * v[negatives]).sum(dim=2)).sum()
    assert_same(ours.pair_loss(u, v, sources, targets, negatives=negatives), expected, [u, v])

    expected = ((u[sources] - v[targets]).square().sum(dim=1) - values).square().sum()
    options = {"values": values, "decoder": "squared_distance", "loss": "squared"}
    assert_same(ours.pair_loss(u, v, sources, targets, **options) / 100, expected / 100, [u, v])
    assert ours.pair_loss(u, v, sources + 2**32, targets) == 0


@pytest.mark.parametrize("one_table", [False, True])
def test_pair_loss_with_sparse_gradients(one_table):
    u = leaf(NODES + 9, 8)
    v = u if one_table else leaf(NODES + 5, 8)
    pairs, negatives = (nodes(50) - 1, nodes(50)), nodes(50, 3) * 2
    dense = ours.pair_loss(u, v, *pairs, negatives=negatives)
    loss = ours.pair_loss(u, v, *pairs, negatives=negatives, sparse=True)
    loss.backward()
    close(
        (loss, u.grad.to_dense(), v.grad.to_dense()), (dense, *torch.autograd.grad(dense, [u, v]))
    )
    torch.optim.SparseAdam([u] if one_table else [u, v], 0.1).step()
    assert ours.pair_loss(u, v, *pairs, negatives=negatives) < dense


@pytest.mark.parametrize("loss", ["negative_sampling", "logistic", "squared"])
@pytest.mark.parametrize("decoder", ["dot", "squared_distance"])
def test_pair_loss_in_float64(loss, decoder):
    u, v, pairs = leaf(NODES, 3), leaf(NODES, 3), (nodes(50) - 2, nodes(50) + 2)
    negatives = None if (decoder, loss) == ("squared_distance", "squared") else nodes(50, 2) - 3
    options = {"negatives": negatives, "values": torch.rand(50), "decoder": decoder}
    narrow, wide = (
        ours.pair_loss(u.to(dtype), v.to(dtype), *pairs, loss=loss, **options) / 100
        for dtype in (torch.float32, torch.float64)
    )
    assert_same(narrow, wide.float(), [u, v])


def test_dot_product_attention():
    queries, keys, values, bias = (
        leaf(7, 2, 5),
        leaf(NODES, 2, 5),
        leaf(NODES, 2, 5),
        leaf(7 * NODES, 2),
    )
    every_pair = torch.ones(7, NODES).nonzero().T.flip(0)
    by_head = [tensor.transpose(0, 1) for tensor in (queries, keys, values)]
    expected = functional.scaled_dot_product_attention(*by_head, bias.T.view(2, 7, NODES))
    y = ours.attention(queries, keys, values, every_pair, bias)
    assert_same(y, expected.transpose(0, 1), [queries, keys, values, bias])


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float64])
def test_operators_take_other_types(dtype):
    x, weight, edges = leaf(NODES, 4).to(dtype), leaf(8, 3).to(dtype), nodes(2, 100)
    for function in [
        lambda x, weight: ours.edge_dot(x, x, edges),
        lambda x, weight: ours.fused_layer(x, edges, weight, x_self=x, activation="tanh"),
        lambda x, weight: ours.attention(*[x[:, None]] * 3, edges),
    ]:
        y, expected = function(x, weight), function(x.float(), weight.float())
        close(y, expected.to(dtype), rtol=1e-2)
        assert torch.autograd.grad(y.sum(), x)[0].dtype == dtype


def test_each_layout_of_a_matrix_is_planned_once_and_walked_from_rows_to_columns(topologies):
    x, dense = torch.randn(NODES, 4), torch.eye(NODES).roll(1, 1) * 2
    matrices = dense.to_sparse_coo(), dense.to_sparse_csr(), dense.to_sparse_csc()
    for matrix in matrices * 2:
        close(ours.aggregate(x, matrix), dense @ x)
    assert len(topologies) == 3
    for matrix in matrices:
        assert ours.random_walk(matrix, torch.tensor([4]), 2).tolist() == [[4, 5, 6]]
        close(ours.aggregate(x, ours.Graph(matrix, NODES)), dense @ x)


FUNCTIONS_OF_X = {
    "sum": lambda x, edges: ours.aggregate(x, edges),
    "max": lambda x, edges: ours.aggregate(x, edges, reduce="max"),
    "weights": lambda x, edges: ours.aggregate(x.detach(), edges, x[:, 0], reduce="mean"),
    "edge_dot": lambda x, edges: ours.edge_dot(x, x, edges),
    "layer": lambda x, edges: ours.fused_layer(x, edges, torch.eye(4), activation="tanh"),
    "pair_loss": lambda x, edges: ours.pair_loss(x, x, *edges),
    "attention": lambda x, edges: ours.attention(*[x[:, None]] * 3, edges),
    "SAGEConv": lambda x, edges: ours.SAGEConv(4, 4, normalize=True)(x, edges),
    "GCNConv": lambda x, edges: ours.GCNConv(4, 4)(x, edges),
    "learnt GCNConv": lambda x, edges: ours.GCNConv(4, 4)(x, edges, x[:, 0].exp()),
    "recomputed": lambda x, edges: checkpoint(ours.edge_dot, x, x, edges, use_reentrant=False),
}


@pytest.mark.parametrize("name", FUNCTIONS_OF_X)
def test_a_second_derivative_raises(name):
    x, edges = leaf(NODES, 4), nodes(2, NODES)
    y = FUNCTIONS_OF_X[name](x, edges)
    for loss in (y.sum(), y.square().sum()):
        (expected,) = torch.autograd.grad(loss, x, retain_graph=True)
        (gradient,) = torch.autograd.grad(loss, x, create_graph=True)
        close(gradient, expected)
        with pytest.raises(RuntimeError, match="no second derivative"):
            (loss + gradient.square().sum()).backward(retain_graph=True)
    with pytest.raises(RuntimeError, match="no second derivative"):
        torch.autograd.grad(gradient.sum(), x, allow_unused=True)


def test_random_walks_follow_the_weights_and_the_bias():
    # After 0 -> 1, node 0 is a return, 2 is a neighbour of 0, and 3 is further out.
    edges = torch.tensor([[0, 0, 1, 1, 1], [1, 2, 0, 2, 3]])
    weights = torch.tensor([3.0, 1, 1, 2, 4])
    starts = torch.zeros(40_000, dtype=torch.int64)
    walks = ours.random_walk(edges, starts, 2, p=0.5, q=4, edge_weight=weights)
    assert (walks.shape, walks.dtype) == ((40_000, 3), torch.int64)
    through_1 = walks[:, 1] == 1
    assert float(through_1.float().mean()) == pytest.approx(0.75, abs=0.01)
    shares = walks[through_1, 2].bincount() / through_1.sum()
    assert shares.tolist() == pytest.approx([0.4, 0, 0.4, 0.2], abs=0.015)
    assert (walks[~through_1, 2] == -1).all()


def test_random_walks_follow_the_seed_even_when_compiled():
    walk = partial(ours.random_walk, nodes(2, 300), nodes(20), 10)
    compiled = torch.compile(walk, fullgraph=True, backend="aot_eager")
    assert torch.equal(walk(seed=1), compiled(seed=1))
    assert not torch.equal(walk(seed=1), walk(seed=2))
    assert not torch.equal(compiled(), compiled())
    runs = []
    for _ in range(2):
        torch.manual_seed(5)
        runs.append(walk())
    assert torch.equal(*runs)


def test_pytorch_accepts_each_registration():
    x, edges, operators = leaf(NODES, 8), (nodes(2, 60), None), torch.ops.hopvec
    pairs = (nodes(20).int(), nodes(20).int(), None, None)
    graph, layer = (*edges, NODES, NODES, False), (x, None, leaf(16, 12), leaf(12), None, None)
    attended = (x, None, leaf(NODES, 8), leaf(8), leaf(90, 2), leaf(90, 3), leaf(3, 8), nodes(1))
    walk = (nodes(5), torch.tensor(1), *edges, None, NODES, 4, 1.0, 2.0, True)
    for operator, arguments in [
        (operators.aggregate, (*graph, "mean", "as_given", 1.0, x, leaf(60))),
        (operators.edge_dot, (*graph, "sum", "as_given", 1.0, x, leaf(NODES, 8))),
        (operators.layer, (*graph, "max", "as_given", 1.0, *layer, "tanh", True, False, True)),
        (
            operators.attention,
            (*graph, "sum", "exactly_one", 1.0, *attended, "gatv2", 2, 0.2, 1.0, 0.5, True),
        ),
        (operators.pair_loss, (x, None, *pairs, "dot", "logistic", True)),
        (operators.random_walk, walk),
    ]:
        assert set(torch.library.opcheck(operator, arguments).values()) == {"SUCCESS"}


def test_a_trace_holds_the_operator():
    x, edges = torch.randn(NODES, 4), nodes(2, 60)
    traced = make_fx(lambda x, edges: ours.aggregate(x, edges))(x.flip(0), nodes(2, 60))
    close(traced(x, edges), plain_sum(x, edges))


@pytest.mark.parametrize("form", [torch.clone, ours.Graph])
def test_a_topology_is_made_once_and_ends_with_its_graph(form, topologies, monkeypatch):
    blocks, empty = [], torch.empty

    def watched(*arguments, **options):
        blocks.append(weakref.ref(block := empty(*arguments, **options)))
        return block

    def losses_over(graph):
        losses = [ours.aggregate(leaf(NODES, 4), graph, reduce=r).sum() for r in ("sum", "mean")]
        sum(losses).backward()
        return losses

    edges = nodes(2, 60)
    losses_over(form(edges))  # The context's work space grows, and stays.
    topologies.clear()
    monkeypatch.setattr(torch, "empty", watched)
    graph = form(edges)
    kept = [losses_over(graph) for _ in range(3)]
    assert len(topologies) == 1
    assert any(block() is not None for block in blocks)
    del graph
    gc.collect()
    assert kept
    assert all(block() is None for block in blocks)


def test_a_deterministic_run_keeps_its_first_topology(topologies):
    x, edges = torch.randn(NODES, 4), nodes(2, 60)
    torch.use_deterministic_algorithms(True)
    try:
        for _ in range(40):
            ours.aggregate(x, edges)
    finally:
        torch.use_deterministic_algorithms(False)
    assert topologies == [True]


@pytest.mark.parametrize("reused", [False, True])
def test_a_graph_keeps_the_topology_that_it_was_asked_for(reused, topologies, gpu):
    x, graph = torch.randn(NODES, 4), ours.Graph(nodes(2, 60), reused=reused)
    for _ in range(40):
        ours.aggregate(x, graph)
    assert topologies == [reused]


def test_a_graph_makes_only_the_topology_that_is_read(topologies):
    ours.GCNConv(4, 4)(leaf(NODES, 4), ours.Graph(nodes(2, 60), NODES))
    assert len(topologies) == 1


def test_fixed_weights_are_checked_like_any_others():
    x = torch.ones(2, 1)
    infinite, negative = (
        ours.Graph(torch.tensor([[0, 0], [value, 0]]).to_sparse_csr())
        for value in (torch.inf, -1.0)
    )
    for _ in range(3):
        assert ours.aggregate(x, infinite)[1].isinf()
        with pytest.raises(hopvec.Error, match="no negative weight, but one is -1"):
            ours.aggregate(x, negative, reduce="gcn")


def test_a_graph_holds_its_own_values_and_compares_no_others(gpu, passed, monkeypatch):
    x, dense = leaf(NODES, 4), torch.rand(NODES, NODES)
    graph, ones = ours.Graph(dense.to_sparse_csr()), torch.ones(NODES * NODES)
    plain = ours.Graph(dense.nonzero().T)
    monkeypatch.delattr(torch, "equal")
    for _ in range(2):
        assert_same(ours.aggregate(x, graph), dense @ x, [x])
        for given in (graph, plain):
            close(ours.aggregate(x, given, ones), x.sum(0).expand_as(x))
    assert passed() == [False, True, True] * 2


WRITES = {
    "in place": lambda edges, new: edges.copy_(new),
    "to a view": lambda edges, new: edges[1].copy_(new[1]),
    "to data": lambda edges, new: edges.data.copy_(new),
    "by another library": lambda edges, new: torch.from_dlpack(edges).copy_(new),
    "to the storage": lambda edges, new: edges.untyped_storage().copy_(new.untyped_storage()),
    "of another storage": lambda edges, new: edges.set_(new),
    "of another shape": lambda edges, new: edges.resize_(2, edges.shape[1] - 1),
}


@pytest.mark.parametrize("mode", [torch.enable_grad, torch.inference_mode])
@pytest.mark.parametrize("write", WRITES)
def test_every_change_of_structure_is_seen(write, mode):
    with mode():
        x, edges = torch.randn(NODES, 4), nodes(2, 60)
        for _ in range(3):
            close(ours.aggregate(x, edges), plain_sum(x, edges))
            WRITES[write](edges, nodes(2, 60))


def test_new_tensors_at_one_address_and_views_of_one_tensor():
    x, memory = torch.randn(NODES, 4), nodes(2, 60)
    for start in range(40):
        edges = torch.from_dlpack(memory.copy_(nodes(2, 60)))
        for view in (edges, memory[:, start:], memory[:, ::2], memory.view(60, 2).T):
            close(ours.aggregate(x, view), plain_sum(x, view))


def test_a_change_of_offsets_is_seen():
    x, offsets = torch.randn(2, 4), torch.tensor([0, 1, 2])
    matrix = torch.sparse_csr_tensor(offsets, torch.tensor([0, 1]), torch.ones(2), (2, 2))
    for middle in (1, 2, 0):
        matrix.crow_indices().data[1] = middle
        close(ours.aggregate(x, matrix), matrix.to_dense() @ x)


def test_a_backward_pass_reads_the_graph_of_its_forward_pass():
    x, edges = leaf(NODES, 4), nodes(2, 60)
    y, expected = ours.aggregate(x, edges), plain_sum(x, edges.clone())
    ours.aggregate(x, edges.copy_(nodes(2, 60)))
    assert_same(y, expected, [x])


def test_a_graph_is_a_copy_that_is_never_compared(monkeypatch):
    x, edges = leaf(NODES, 4), nodes(2, 60)
    walk = partial(ours.random_walk, start=nodes(20), walk_length=3, seed=1)
    expected, walks = plain_sum(x, edges.clone()), walk(edges)
    with torch.inference_mode():
        graph = ours.Graph(edges)
    edges.zero_()
    monkeypatch.delattr(torch, "equal")
    assert_same(ours.aggregate(x, graph), expected, [x])
    close(walk(graph), walks)


def test_a_graph_with_a_size_is_checked_at_once():
    x, edges = leaf(NODES, 4), torch.tensor([[5, 29, 7], [0, 2, 2]])
    close(ours.aggregate(x, ours.Graph(edges, (NODES, 3))), plain_sum(x, edges)[:3])
    for size, message in [(29, "29.*entry 1"), ((NODES, 2), "2.*entry 1"), (-1, "-1")]:
        with pytest.raises(hopvec.Error, match=message):
            ours.Graph(edges, size)


def test_a_reordered_graph_has_its_communities_side_by_side():
    size, groups = 1 << 16, 256  # A smaller graph is not searched.
    targets = torch.arange(size).repeat(6)
    sources = torch.randint(size // groups, targets.shape) * groups + targets % groups
    given = ours.Graph(torch.stack([sources, targets]), size)
    graph, old_ids, new_ids = given.reordered()
    assert torch.equal(old_ids[new_ids], torch.arange(size))
    assert (new_ids[sources] - new_ids[targets]).abs().float().median() < size // 16
    x, weights = leaf(size, 3), torch.rand(len(targets), requires_grad=True)
    for layer in (partial(ours.aggregate, reduce="mean"), ours.GCNConv(3, 2)):
        found = layer(x[old_ids], graph, edge_weight=weights)[new_ids]
        assert_same(found, layer(x, given, edge_weight=weights), [x, weights])


def test_only_a_square_edge_index_is_reordered():
    x, edges = torch.randn(NODES, 4), nodes(2, 60)
    graph, old_ids, new_ids = ours.Graph(edges, NODES).reordered()
    assert old_ids.tolist() == new_ids.tolist() == list(range(NODES))
    close(ours.aggregate(x, graph), plain_sum(x, edges))
    matrix = torch.eye(NODES).to_sparse_csr()
    for unfit in [(edges, None), (edges, (NODES + 1, NODES)), (matrix, NODES)]:
        with pytest.raises(hopvec.Error, match="an edge_index, with one size"):
            ours.Graph(*unfit).reordered()


def test_random_walks_follow_weights_that_change():
    edges, weights = torch.tensor([[0, 0], [2, 1]]), torch.tensor([1.0, 0])
    for graph in (edges, ours.Graph(edges)):
        for _ in range(2):
            walk = ours.random_walk(graph, edges[0], 1, edge_weight=weights)
            assert (walk[:, 1] == edges[1, weights.argmax()]).all()
            weights.data.copy_(weights.flip(0))


def test_threads_share_a_graph():
    x, edges = torch.randn(NODES, 8), nodes(2, 200)
    with ThreadPoolExecutor(4) as pool:
        for result in pool.map(lambda _: ours.aggregate(x, edges), range(40)):
            close(result, scattered(x[edges[0]], edges[1], "sum"))


def large_sum(_):
    x, ring = torch.ones(5000, 64, device="cpu"), torch.arange(5000, device="cpu")
    return ours.aggregate(x, torch.stack([ring, ring.roll(1)])).sum().item()


def test_a_forked_pool_works_after_its_parent_has_used_threads():
    assert large_sum(None) == 5000 * 64
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.map_async(large_sum, [None]).get(60) == [5000 * 64]


def test_a_held_graph_is_tuned_once_that_is_repaid_unless_it_is_turned_off():
    graph, x = ours.Graph(nodes(2, 1 << 17), NODES), torch.randn(NODES, 1024)
    first = ours.aggregate(x, graph)

    def tuned_in(calls):
        before = context(x).tuned_gathers
        assert all(torch.equal(ours.aggregate(x, graph), first) for _ in range(calls))
        return context(x).tuned_gathers - before

    assert tuned_in(199) == 0
    ours.set_tuning(False)
    try:
        assert tuned_in(2) == 0
    finally:
        ours.set_tuning(True)
    assert tuned_in(2) == 1


def test_pytorchs_choice_of_tf32_is_seen():
    assert not hopvec.torch._runtime.allows_tf32()
    torch.set_float32_matmul_precision("high")
    try:
        assert hopvec.torch._runtime.allows_tf32()
    finally:
        torch.set_float32_matmul_precision("highest")
