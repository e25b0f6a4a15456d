"""SAGEConv and GCNConv, whose kernel is fused, beside PyTorch Geometric's."""

import copy
import pickle
from functools import partial

import pytest
import torch
import torch_geometric.nn as pyg
from torch_geometric import EdgeIndex

import hopvec
import hopvec.torch as ours

NODES = 40
close = partial(torch.testing.assert_close, rtol=1e-4, atol=1e-4)
pytestmark = pytest.mark.usefixtures("device")


def awkward_edges(sources=NODES, targets=NODES):
    """Directed, with repeated edges, repeated loops, and a last target that nothing reaches."""
    edges = torch.stack([torch.randint(sources, (150,)), torch.randint(targets - 1, (150,))])
    return torch.cat([edges, edges[:, :20], torch.tensor([[3, 3, 4], [3, 3, 4]])], dim=1)


def as_csr(edges, weighted):
    values = torch.rand(edges.shape[1]) + 0.5 if weighted else torch.ones(edges.shape[1])
    return torch.sparse_coo_tensor(edges.flip(0), values, (NODES, NODES)).coalesce().to_sparse_csr()


def features(rows, width):
    return torch.randn(rows, width, requires_grad=True)


def last_loops(edges):
    """For each edge, the one that counts in its place: itself, or its node's last loop."""
    pairs = edges.T.tolist()
    last = {source: edge for edge, (source, target) in enumerate(pairs) if source == target}
    return torch.tensor([last[u] if u == v else edge for edge, (u, v) in enumerate(pairs)])


def with_equal_loops(x, edges, weight):
    """PyG keeps one of a node's loops by an indexed write, whose winner PyTorch leaves undefined.

    Here each has the last one's weight, so any may win. Gradients still reach the given weights.
    """
    return x, edges, weight.detach()[last_loops(edges)] + (weight - weight.detach())


def assert_same(name, arguments, options, inputs, leaves, wrap=lambda layer: layer):
    theirs = getattr(pyg, name)(*arguments, **options)
    for parameter in theirs.parameters():
        torch.nn.init.normal_(parameter, std=0.3)
    own = getattr(ours, name)(*arguments, **options)
    own.load_state_dict(theirs.state_dict())
    picks_a_loop = name == "GCNConv" and theirs.add_self_loops and len(inputs) == 3
    actual = wrap(own)(*inputs)
    expected = theirs(*(with_equal_loops(*inputs) if picks_a_loop else inputs))
    close(actual, expected)
    upstream = torch.randn_like(expected)

    def gradients(layer, y):
        wanted = [*leaves, *(parameter for _, parameter in sorted(layer.named_parameters()))]
        return torch.autograd.grad(y, wanted, upstream)

    close(gradients(own, actual), gradients(theirs, expected))


@pytest.mark.parametrize("widths", [(16, 32), (33, 7)])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"aggr": "sum"},
        {"aggr": "max"},
        {"normalize": True},
        {"root_weight": False, "bias": False},
        {"project": True},
    ],
    ids=str,
)
def test_sage(widths, options):
    x = features(NODES, widths[0])
    assert_same("SAGEConv", widths, options, (x, awkward_edges()), [x])


@pytest.mark.parametrize("widths", [(16, 32), (33, 7), (300, 300)])
@pytest.mark.parametrize("frozen", ["lin_l", "lin_r"])
def test_sage_with_one_matrix_frozen(widths, frozen):
    x, edges = features(NODES, widths[0]), awkward_edges()
    theirs, own = pyg.SAGEConv(*widths), ours.SAGEConv(*widths)
    own.load_state_dict(theirs.state_dict())
    for layer in (theirs, own):
        getattr(layer, frozen).requires_grad_(False)
        layer(x, edges).square().sum().backward()
    close(*({name: p.grad for name, p in layer.named_parameters()} for layer in (own, theirs)))


def test_sage_between_two_sets_of_nodes():
    sources, targets, edges = features(NODES, 8), features(10, 5), awkward_edges(NODES, 10)
    assert_same("SAGEConv", ((8, 5), 12), {}, ((sources, targets), edges), [sources, targets])
    assert_same("SAGEConv", (8, 12), {"root_weight": False}, ((sources, None), edges, (40, 10)), [])


@pytest.mark.parametrize("width", [4, 16])
def test_sage_on_a_batch_whose_targets_lead_its_sources(width):
    x = features(NODES, 8)
    edges = awkward_edges(NODES, 10)
    targets = x[:10]
    assert_same("SAGEConv", (8, width), {}, ((x, targets), edges), [targets])
    assert_same("SAGEConv", (8, width), {}, ((x, x[:10]), edges), [x])
    assert_same("SAGEConv", (8, width), {}, ((x, x.detach()), awkward_edges()), [x])


@pytest.mark.parametrize("widths", [(16, 32), (33, 7)])
@pytest.mark.parametrize("weights", ["none", "fixed", "learnt"])
@pytest.mark.parametrize(
    "options",
    [{}, {"improved": True}, {"add_self_loops": False}, {"normalize": False, "bias": False}],
    ids=str,
)
def test_gcn(widths, weights, options):
    x, edges = features(NODES, widths[0]), awkward_edges()
    weight = torch.rand(edges.shape[1]) + 0.5
    inputs = (x, edges) if weights == "none" else (x, edges, weight)
    leaves = [x, weight.requires_grad_()] if weights == "learnt" else [x]
    assert_same("GCNConv", widths, options, inputs, leaves)


@pytest.mark.parametrize("learnt", [False, True])
@pytest.mark.parametrize("improved", [False, True])
@pytest.mark.parametrize("order", [list, reversed], ids=["last write wins", "first write wins"])
def test_gcn_keeps_the_last_loop_whichever_indexed_write_wins(learnt, improved, order, monkeypatch):
    x, edges = features(NODES, 8), awkward_edges()
    weight = torch.rand(edges.shape[1]) + 0.5
    weight[-2] = 4  # Node 3's last loop, unlike any before it.
    weight.requires_grad_(learnt)
    theirs, own = pyg.GCNConv(8, 8, improved), ours.GCNConv(8, 8, improved)
    own.load_state_dict(theirs.state_dict())
    kept = last_loops(edges).unique()
    expected = theirs(x, edges[:, kept], weight[kept])

    write = torch.Tensor.__setitem__

    def write_in_order(target, index, values):
        if not torch.is_tensor(index) or index.dtype == torch.bool:
            return write(target, index, values)
        for place in order(range(len(index))):
            write(target, int(index[place]), values[place])

    monkeypatch.setattr(torch.Tensor, "__setitem__", write_in_order)
    close(own(x, edges, weight), expected)
    close(theirs(*with_equal_loops(x, edges, weight)), expected)
    error = (theirs(x, edges, weight) - expected).abs().amax(dim=1)
    assert error.max() < 1e-4 if order is list else error[3] > 1e-2


@pytest.mark.parametrize("learnt", [False, True])
@pytest.mark.parametrize("options", [{}, {"improved": True}, {"add_self_loops": False}], ids=str)
def test_gcn_refuses_negative_weights(learnt, options):
    x, edges = features(NODES, 8), awkward_edges()
    layer = ours.GCNConv(8, 8, **options)
    for edge in (0, -3, -1):  # The second is a loop that a later one stands for.
        weight = torch.ones(edges.shape[1])
        weight[edge] = -0.5
        with pytest.raises(hopvec.Error, match=r"no negative weight, but one is -0\.5"):
            layer(x, edges, weight.requires_grad_(learnt))
    with pytest.raises(hopvec.Error, match="no negative weight"):
        layer(x, (-as_csr(edges, weighted=True)).requires_grad_(learnt))
    assert ours.GCNConv(8, 8, normalize=False)(x, edges, weight).isfinite().all()


def test_compiled_gcn_refuses_negative_learnt_weights():
    x, edges = features(NODES, 8), awkward_edges()
    layer = torch.compile(ours.GCNConv(8, 8), fullgraph=True, backend="aot_eager")
    weight = torch.ones(edges.shape[1], requires_grad=True)
    layer(x, edges, weight).sum().backward()
    assert weight.grad.abs().sum() > 0
    with pytest.raises(hopvec.Error, match="no negative weight"):
        layer(x, edges, (-weight).detach().requires_grad_())


@pytest.mark.parametrize("name", ["SAGEConv", "GCNConv"])
def test_other_forms_of_graph_and_features(name):
    x = features(NODES, 8)
    for graph in (
        as_csr(awkward_edges(), weighted=False),
        as_csr(awkward_edges(), weighted=True),
        awkward_edges()[:, :0],
        awkward_edges().T.contiguous().T,
    ):
        assert_same(name, (8, 12), {}, (x, graph), [x])
    columns = features(8, NODES)
    assert_same(name, (8, 12), {}, (columns.T, awkward_edges()), [columns])
    layer, edges = getattr(ours, name)(8, 12), awkward_edges()
    for form in (torch.Tensor.int, EdgeIndex):
        close(layer(x, form(edges)), layer(x, edges))
        close(layer(x, ours.Graph(form(edges))), layer(x, edges))


@pytest.mark.parametrize("name", ["SAGEConv", "GCNConv"])
@pytest.mark.parametrize(
    "options", [{}, {"size": NODES, "reused": False, "trusted": True}], ids=str
)
def test_a_held_graph(name, options):
    def holding(layer):
        return lambda x, graph: layer(x, ours.Graph(graph, **options))

    x = features(NODES, 8)
    for graph in (awkward_edges(), as_csr(awkward_edges(), weighted=True)):
        assert_same(name, (8, 12), {}, (x, graph), [x], holding)


def test_the_values_of_a_sparse_graph():
    x, ones = features(NODES, 8), as_csr(awkward_edges(), weighted=False)
    ones.values().fill_(1)
    assert_same("GCNConv", (8, 12), {"improved": True}, (x, ones), [x])
    layer, held = ours.GCNConv(8, 12), ours.Graph(ones)
    before = layer(x, ones)
    values = ones.values().uniform_(1, 2)
    close(layer(x, held), before)
    close(layer(x, held, values), layer(x, ones))
    assert not torch.allclose(layer(x, ones), before)
    with pytest.raises(hopvec.Error, match="pass learnt ones as edge_weight"):
        ours.Graph(ones.requires_grad_())


def test_gcn_on_sparse_features():
    x, edges = torch.randn(NODES, 8).relu().to_sparse_csr(), awkward_edges()
    weight = (torch.rand(edges.shape[1]) + 0.5).requires_grad_()
    assert_same("GCNConv", (8, 12), {"improved": True}, (x, edges, weight), [weight])


@pytest.mark.parametrize("normalize", [False, True])
@pytest.mark.parametrize("change", ["a new tensor", "fused Adam"])
def test_200_steps_of_changing_weights(change, normalize):
    x, edges = features(NODES, 8), awkward_edges()[:, :-3]
    edges = edges[:, edges[0] != edges[1]]
    theirs, own = pyg.GCNConv(8, 4, normalize=normalize), ours.GCNConv(8, 4, normalize=normalize)
    own.load_state_dict(theirs.state_dict())
    weight = torch.nn.Parameter(torch.rand(edges.shape[1]) + 2)
    optimizer = torch.optim.Adam([weight], lr=0.004, fused=True)  # It leaves the version as it is.
    for _ in range(200):
        if change == "a new tensor":
            del weight  # The next may take its address.
            weight = (torch.rand(edges.shape[1]) + 0.5).requires_grad_()
        y, expected = own(x, edges, weight), theirs(x, edges, weight)
        (weight.grad,) = torch.autograd.grad(y.square().sum(), weight)
        close((y, weight.grad), (expected, *torch.autograd.grad(expected.square().sum(), weight)))
        optimizer.step()


@pytest.mark.parametrize("name", ["SAGEConv", "GCNConv"])
def test_compiled(name):
    x = features(NODES, 8)
    compiled = partial(torch.compile, fullgraph=True)
    assert_same(name, (8, 12), {}, (x, awkward_edges()), [x], compiled)


def test_compiled_with_held_graphs_of_several_sizes():
    layer = ours.GCNConv(8, 4)
    compiled = torch.compile(layer, fullgraph=True, backend="aot_eager")
    for size in (NODES, NODES + 1, NODES + 2):
        x, edges = features(size, 8), awkward_edges(size, size)
        found, expected = compiled(x, ours.Graph(edges)), layer(x, edges)
        close(*((y, torch.autograd.grad(y.square().sum(), x)) for y in (found, expected)))


@pytest.mark.parametrize("name", ["SAGEConv", "GCNConv"])
def test_lazy_widths_copies_and_state_dicts(name):
    x, edges = features(NODES, 8), awkward_edges()
    layer = getattr(ours, name)(-1, 12)
    y = layer(x, edges)
    theirs = getattr(pyg, name)(8, 12)
    theirs.load_state_dict(layer.state_dict())
    for other in (theirs, copy.deepcopy(layer), pickle.loads(pickle.dumps(layer))):
        close(other(x, edges), y)
    with torch.inference_mode():
        close(layer(x, edges.clone()), y)


def test_one_layer_used_twice_before_the_backward_pass():
    x, first, second = features(NODES, 8), awkward_edges(), awkward_edges()
    theirs, own = pyg.SAGEConv(8, 8), ours.SAGEConv(8, 8)
    own.load_state_dict(theirs.state_dict())

    def gradients(layer):
        y = layer(layer(layer(x, first).relu_(), second).tanh(), first)
        return torch.autograd.grad(y.sum(), [x, layer.lin_l.weight])

    close(gradients(own), gradients(theirs))


def test_a_graph_that_changes_in_place_is_planned_again():
    x, edges, layer = features(NODES, 8), awkward_edges(), ours.SAGEConv(8, 8)
    before = layer(x, edges)
    edges.data[0] = 1
    close(layer(x, edges), layer(x, edges.clone()))
    assert not torch.equal(layer(x, edges), before)


def test_bad_input_is_named():
    layer, x, edges = ours.SAGEConv(8, 8), features(NODES, 8), awkward_edges()
    for inputs, message in [
        ((x, edges.T), "2 x edges"),
        ((x, edges.float()), "int32 or int64"),
        ((x, edges + torch.tensor([[NODES], [0]])), "40"),
        ((x, edges + torch.tensor([[0], [NODES]])), "at entry 0.* 40 "),
        ((x, edges - 1), "-1"),
        ((x[:, :5], edges), "weights"),
        ((x, edges.tolist()), "a tensor or a Graph, not list"),
    ]:
        with pytest.raises(hopvec.Error, match=message):
            layer(*inputs)
    with pytest.raises(hopvec.Error, match="lstm"):
        ours.SAGEConv(8, 8, aggr="lstm")
