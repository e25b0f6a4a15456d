"""Every layer beside PyTorch Geometric's, over a seeded grid of arguments and inputs."""

import copy
import json
import pickle
import random
import subprocess
import sys
from functools import partial

import pytest
import torch
import torch_geometric.nn as pyg
import torch_geometric.utils

import hopvec
import hopvec.torch as ours

close = partial(torch.testing.assert_close, rtol=2e-4, atol=2e-4)
pytestmark = [pytest.mark.usefixtures("device"), pytest.mark.filterwarnings("ignore::UserWarning")]

LAYERS = ["SAGEConv", "GCNConv", "GINConv", "LGConv", "GATConv", "GATv2Conv"]
LAYOUTS = {"coo": torch.sparse_coo, "csr": torch.sparse_csr, "csc": torch.sparse_csc}
NODES, WIDTH = 13, 5


def random_edges(sources=NODES, targets=NODES, count=40):
    """With repeats, at most one loop a node, and a last target that nothing reaches."""
    edges = torch.stack([torch.randint(sources, (count,)), torch.randint(targets - 1, (count,))])
    edges = edges[:, edges[0] != edges[1]]
    return torch.cat([edges, edges[:, :5], torch.tensor([[1, 3], [1, 3]])], dim=1)


def make(module, name, width=WIDTH, **options):
    if name == "GINConv":
        return module.GINConv(torch.nn.Sequential(torch.nn.Linear(width, 3)), **options)
    return getattr(module, name)(*([] if name == "LGConv" else [width, 3]), **options)


# PyG compiles a class's code for its first instance, which decides whether any takes a matrix.
for _name in LAYERS:
    make(pyg, _name)


def both(name, width=WIDTH, **options):
    """One seed must give each the same parameters."""
    layers = []
    for module in (ours, pyg):
        torch.manual_seed(1)
        layers.append(make(module, name, width, **copy.deepcopy(options)))
    assert repr(layers[0]) == repr(layers[1])
    return layers


def flat(result):
    if isinstance(result, tuple):
        return [tensor for part in result for tensor in flat(part)]
    if result.layout == torch.strided:
        return [result]
    return [result.detach().to_dense()]


def assert_same(own, theirs, inputs, options, leaves):
    for layer in (own, theirs):
        torch.manual_seed(2)
        layer(*inputs, **options)  # Lazy parameters are drawn now.
    close(own.state_dict(), theirs.state_dict())
    assert [name for name, _ in own.named_parameters()] == list(dict(theirs.named_parameters()))
    for parameter in theirs.parameters():
        parameter.data.normal_(std=0.5)
    own.load_state_dict(theirs.state_dict())
    expected, found = flat(theirs(*inputs, **options)), flat(own(*inputs, **options))
    close(found, expected)
    upstream = [torch.randn_like(y) if y.requires_grad else 0 for y in expected]

    def gradients(layer, results):
        loss = sum((y * g).sum() for y, g in zip(results, upstream, strict=True))
        return torch.autograd.grad(loss, [*leaves, *layer.parameters()], materialize_grads=True)

    close(gradients(own, found), gradients(theirs, expected))


def draw_options(name, pick):
    options = {"aggr": pick(["add"] * 5 + ["mean", "max", "min"])}
    if name == "SAGEConv":
        options["aggr"] = pick(
            ["mean", "sum", "max", "min", "std", ["mean", "min"], ["max", "var"]]
        )
        flags = ["normalize", "root_weight", "project", "bias"]
    elif name == "GCNConv":
        options["normalize"] = pick([True, True, False])
        flags = ["improved", "bias", *["add_self_loops"] * options["normalize"]]
    elif name == "GINConv":
        options["eps"], flags = pick([0.0, 0.5]), ["train_eps"]
    elif name == "LGConv":
        flags = ["normalize"]
    else:
        options |= {"heads": pick([1, 2, 3]), "negative_slope": pick([0.2, 0.0])}
        options |= {"edge_dim": pick([None, None, 1, 4, -1])}
        options["fill_value"] = pick(["mean", "add", "max", "mul", 0.5, torch.tensor([2.0])])
        flags = ["concat", "add_self_loops", "bias", "residual"]
        flags += ["share_weights"] * (name == "GATv2Conv")
    return options | {flag: pick([False, True]) for flag in flags}


def draw_case(name, seed):
    pick, leaves = random.Random(seed).choice, []
    options, attends = draw_options(name, pick), name.startswith("GAT")
    dtype = pick([torch.float32, torch.float32, torch.float64])

    def leaf(*shape):
        leaves.append((torch.rand(shape, dtype=dtype) * 2 + 0.2).requires_grad_())
        return leaves[-1]

    forms = ["index", "index", "reversed", "coo", "csr", "csc"]
    plain = options["aggr"] in ("add", "sum", "mean") and not options.get("edge_dim")
    form = pick(forms if plain else forms[:3])
    if form == "csc" and (attends or options.get("normalize")):
        form = "csr"  # PyG takes no other.
    shapes = ["matrix", *["batch", "nodes first"] * (not attends and form not in LAYOUTS)]
    if name not in ("GCNConv", "LGConv") and form != "reversed":
        shapes += ["pair", *["sources"] * (name != "GATv2Conv")]
    shape, width, call = pick(shapes), WIDTH, {}
    targets = pick([NODES - 5, NODES + 3]) if shape in ("pair", "sources") else NODES
    if attends and targets > NODES:
        options["fill_value"] = 0.5  # PyG fails to reduce the features of such edges.
    if shape == "nodes first" and name in ("SAGEConv", "GINConv"):
        options["node_dim"], x = 0, leaf(NODES, 2, WIDTH)
    elif shape == "pair":
        own_width = WIDTH if name == "GINConv" or options.get("share_weights") else WIDTH + 1
        x = leaf(NODES, WIDTH), leaf(targets, own_width)
        width = WIDTH if own_width == WIDTH else (WIDTH, own_width)
    elif shape == "sources":
        x, call["size"] = (leaf(NODES, WIDTH), None), (NODES, targets)
    else:
        x = leaf(NODES, WIDTH) if shape == "matrix" else leaf(2, NODES, WIDTH)
    lazy = shape == "matrix" and name != "GINConv" and not options.get("project")
    width = pick([width, width, -1]) if lazy else width

    graph = random_edges(NODES, targets)
    if form in LAYOUTS:
        values = torch.rand(graph.shape[1], dtype=dtype) + 0.5
        matrix = torch.sparse_coo_tensor(graph.flip(0), values, (targets, NODES)).coalesce()
        graph = matrix.to_sparse(layout=LAYOUTS[form])
    elif name in ("GCNConv", "LGConv") and pick([False, True]):
        column = not options["normalize"] and pick([False, True])
        call["edge_weight"] = leaf(graph.shape[1], *[1] * column)
    elif options.get("edge_dim"):
        call["edge_attr"] = leaf(graph.shape[1], *[4] * (options["edge_dim"] != 1))
    if form == "reversed":
        options["flow"] = "target_to_source"
    if attends:
        call["return_attention_weights"] = pick([None, True])
    return [layer.to(dtype) for layer in both(name, width, **options)], (x, graph), call, leaves


@pytest.mark.parametrize("name", LAYERS)
def test_results_and_gradients_over_the_grid(name):
    for seed in range(80):
        layers, inputs, call, leaves = draw_case(name, seed)
        try:
            assert_same(*layers, inputs, call, leaves)
        except Exception as error:
            raise AssertionError(f"seed {seed}: {vars(layers[0])}, {list(call)}") from error


@pytest.mark.parametrize("mode", ["cat", "proj", "attn", "sum"])
def test_lists_of_aggregators_that_learn(mode):
    sizes = {"in_channels": WIDTH, "out_channels": 4} if mode in ("proj", "attn") else {}
    arguments = {"mode": mode, "mode_kwargs": sizes, "aggrs_kwargs": [{}, {"learn": True}]}
    x = torch.randn(NODES, WIDTH, requires_grad=True)
    layers = both("SAGEConv", aggr=["mean", "softmax"], aggr_kwargs=arguments)
    assert_same(*layers, (x, random_edges()), {}, [x])


@pytest.mark.parametrize("name", LAYERS)
def test_graphs_without_edges_or_nodes(name):
    for nodes in (0, 3):
        x = torch.randn(nodes, WIDTH, requires_grad=True)
        own, theirs = both(name)
        y = own(x, random_edges()[:, :0])
        close(y, theirs(x, random_edges()[:, :0]))
        y.sum().backward()


@pytest.mark.parametrize("name", ["GATConv", "GATv2Conv"])
def test_attention_takes_a_csc_matrix_with_loops_and_features_as_values(name):
    x, edges = torch.randn(NODES, WIDTH), random_edges().unique(dim=1)
    features = torch.randn(edges.shape[1], 2)
    layer = make(ours, name, heads=2, edge_dim=2)
    expected, (listed, weights) = layer(x, edges, features, return_attention_weights=True)
    dense = torch.zeros(NODES, NODES, 2).index_put((listed[1], listed[0]), weights)
    matrix = torch.sparse_coo_tensor(edges.flip(0), features, (NODES, NODES, 2)).coalesce()
    for layout in LAYOUTS.values():
        y, (found, _) = layer(x, matrix.to_sparse(layout=layout), return_attention_weights=True)
        assert found.layout == layout
        close((y, found.to_dense()), (expected, dense))


@pytest.mark.parametrize("name", ["GATConv", "GATv2Conv"])
def test_dropout_is_the_same_in_the_result_the_coefficients_and_the_gradient(name):
    x, edges = torch.randn(NODES, WIDTH, requires_grad=True), random_edges(count=600)
    layer = make(ours, name, heads=2, dropout=0.4, bias=False)
    y, (listed, weights) = layer(x, edges, return_attention_weights=True)
    assert float((weights == 0).float().mean()) == pytest.approx(0.4, abs=0.05)
    assert not torch.equal(layer(x, edges), y)
    _, (_, whole) = layer.eval()(x, edges, return_attention_weights=True)
    values = (layer.lin if name == "GATConv" else layer.lin_l)(x).view(NODES, 2, 3)
    messages = values[listed[0]] * (whole * (weights != 0) / 0.6)[..., None]
    expected = torch.zeros_like(values).index_add(0, listed[1], messages).flatten(1)
    close(*((out, torch.autograd.grad(out.square().sum(), x)) for out in (y, expected)))


def test_cached_keeps_the_first_graph_until_the_parameters_are_reset():
    x, first, second = torch.randn(NODES, WIDTH), random_edges(), random_edges()
    weights, results = torch.rand(first.shape[1]), []
    for layer in both("GCNConv", cached=True):
        edges, own_weights = first.clone(), weights.clone()
        found = [layer(x, edges, own_weights)]
        edges.zero_(), own_weights.zero_()
        found += [layer(x, second), pickle.loads(pickle.dumps(layer))(x, second)]
        torch.manual_seed(3)
        layer.reset_parameters()
        results.append([*found, layer(x, second)])
    close(*results)


class Typed(torch.nn.Module):
    def __init__(self, module):
        super().__init__()
        self.first = module.SAGEConv((-1, -1), 4)
        self.second = module.GATConv((-1, -1), 4, add_self_loops=False)
        self.third = module.GINConv(torch.nn.Linear(4, 2))

    def forward(self, x, edge_index):
        return self.third(self.second(self.first(x, edge_index).relu(), edge_index), edge_index)


def test_to_hetero_and_pygs_sequential():
    x = {"user": torch.randn(NODES, 3), "item": torch.randn(7, 6)}
    kinds = [("user", "buys", "item"), ("item", "is_for", "user"), ("user", "knows", "user")]
    edges = {kind: random_edges(len(x[kind[0]]), len(x[kind[2]])) for kind in kinds}
    results = []
    for module in (ours, pyg):
        torch.manual_seed(1)
        chain = [(module.GCNConv(3, 2), "x, edges -> x"), torch.nn.Tanh()]
        untyped = pyg.Sequential("x, edges", chain)(x["user"], edges[kinds[2]])
        results.append(pyg.to_hetero(Typed(module), (list(x), kinds))(x, edges) | {"": untyped})
    close(*results)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("name", LAYERS)
def test_halves_go_in_and_out_and_autocast_is_followed(name, dtype, device):
    x, edges = torch.randn(NODES, WIDTH), random_edges()
    own, theirs = both(name)
    expected = theirs(x, edges)
    for given in (x, x.to(dtype)):
        with torch.autocast(device, dtype):
            y = own(given, edges)
            assert y.dtype == theirs(given, edges).dtype
        close(y.float(), expected, rtol=0.05, atol=0.05)
    half = x.to(dtype).requires_grad_()
    y = own.to(dtype)(half, edges)
    y.sum().backward()
    assert y.dtype == half.grad.dtype == dtype
    close(y.float(), expected, rtol=0.05, atol=0.05)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_halves_are_summed_in_float32(dtype):
    ones, batch = torch.ones(6000, 1, dtype=dtype), torch.zeros(6000, dtype=torch.int64)
    assert ours.global_add_pool(ones, batch) == torch.tensor(6000, dtype=dtype)
    assert ours.global_mean_pool(ones * 100, batch) == 100


@pytest.mark.parametrize("name", LAYERS)
def test_an_overflow_reaches_the_gradient_scaler(name, device):
    edges, before, layer = random_edges(), torch.nn.Linear(WIDTH, WIDTH), make(ours, name)
    optimizer = torch.optim.SGD([*before.parameters(), *layer.parameters()], 0.1)
    scaler, start = torch.amp.GradScaler(device, 2.0**30), before.weight.detach().clone()
    for size in (1, 1e6):  # First only the gradient overflows, and then the features do.
        optimizer.zero_grad()
        with torch.autocast(device, torch.float16):
            x = before(torch.rand(NODES, WIDTH) * size)
            weights = [x[edges[0], 0].abs()] if name in ("GCNConv", "LGConv") else []
            loss = layer(x, edges, *weights).float().sum()
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
    assert scaler.get_scale() == 2.0**28
    assert torch.equal(before.weight, start)


@pytest.mark.parametrize("name", LAYERS)
def test_gradcheck(name):
    edges, layer = random_edges(count=12), make(ours, name).double()
    inputs = [torch.randn(NODES, WIDTH, dtype=torch.float64, requires_grad=True)]
    if name in ("GCNConv", "LGConv"):
        inputs.append((torch.rand(edges.shape[1]).double() + 0.5).requires_grad_())
    assert torch.autograd.gradcheck(lambda x, *rest: layer(x, edges, *rest), inputs, fast_mode=True)


class Stack(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.attending = torch.nn.ModuleList(
            [ours.GATConv(4, 2, 2, edge_dim=2), ours.GATv2Conv(4, 2, 2, edge_dim=2, dropout=1e-9)]
        )
        self.others = torch.nn.ModuleList(
            [
                ours.SAGEConv(4, 4, aggr=["mean", "min", "std"]),
                ours.GCNConv(4, 4, flow="target_to_source"),
                ours.GINConv(torch.nn.Tanh(), train_eps=True),
                ours.LGConv(),
            ]
        )

    def forward(self, x, edges, features, batch):
        for layer in self.attending:
            x = layer(x, edges, features)
        for layer in self.others:
            x = layer(x, edges)
        return ours.global_mean_pool(x * ours.softmax(x, batch, num_nodes=3), batch, 3)


def test_every_layer_compiles_into_one_graph_for_any_size():
    model = Stack()
    compiled = torch.compile(model, fullgraph=True, dynamic=True, backend="aot_eager")
    for nodes in (NODES, NODES + 4):
        x, edges = torch.randn(nodes, 4, requires_grad=True), random_edges(nodes, nodes)
        inputs = (x, edges, torch.randn(edges.shape[1], 2), torch.arange(nodes) % 3)
        results = compiled(*inputs), model(*inputs)
        close(
            *((y, torch.autograd.grad(y.square().sum(), [x, *model.parameters()])) for y in results)
        )


@pytest.mark.parametrize("pool", ["global_add_pool", "global_mean_pool", "global_max_pool"])
def test_pools(pool):
    unsorted = torch.tensor([2, 0, 2, 4, 0, 2])
    for shape in [(6,), (6, 3), (2, 6, 3)]:
        x = torch.randn(shape, requires_grad=True)
        for arguments in [(unsorted,), (unsorted.sort().values, 7), (None,)]:
            results = [getattr(module, pool)(x, *arguments) for module in (ours, pyg)]
            close(*((y, torch.autograd.grad(y.square().sum(), x)) for y in results))
    counts = torch.arange(12).view(6, 2)
    close(getattr(ours, pool)(counts, unsorted), getattr(pyg, pool)(counts, unsorted))
    assert getattr(ours, pool)(torch.ones(0, 3), unsorted[:0]).shape == (0, 3)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_softmax(dtype):
    index, ptr = torch.tensor([0, 0, 0, 2, 3, 3]), torch.tensor([0, 3, 3, 4, 6])
    groups = [(index.flip(0),), (index, None, 9), (None, ptr), (index, ptr)]
    for shape, dim, offset in [((6,), 0, 0), ((6, 4), 0, 1e4), ((2, 6, 3), -2, -1e4)]:
        src = (torch.randn(shape, dtype=dtype) + offset).requires_grad_()
        for given in groups:
            expected = torch_geometric.utils.softmax(
                src, index if given[0] is None else given[0], dim=dim
            )
            results = ours.softmax(src, *given, dim=dim), expected
            close(*((y, torch.autograd.grad(y.square().sum(), src)) for y in results))
    masked = torch.tensor([1, 1, -torch.inf, -torch.inf, 5, -torch.inf], dtype=dtype)
    assert ours.softmax(masked, index).tolist() == [0.5, 0.5, 0, 0, 1, 0]


def test_hooks_on_a_layers_own_parts_are_called():
    x, edges, seen = torch.randn(NODES, WIDTH), random_edges(), []
    for layer, part in ((make(ours, "SAGEConv"), "lin_r"), (make(ours, "GCNConv"), "lin")):
        expected = layer(x, edges)
        getattr(layer, part).register_forward_hook(lambda *_: seen.append(None))
        close(layer(x, edges), expected)
    assert len(seen) == 2


@pytest.mark.parametrize("name", ["GATConv", "GATv2Conv"])
def test_a_wrapped_projection_of_edges_is_called(name):
    x, edges = torch.randn(NODES, WIDTH), random_edges()
    layers = both(name, edge_dim=2, fill_value=None)
    for layer in layers:
        layer.lin_edge = torch.nn.Linear(2, 3)
    layers[0].load_state_dict(layers[1].state_dict())
    assert_same(*layers, (x, edges, torch.randn(edges.shape[1], 2)), {}, [])


def test_aggregators_as_modules_and_sizes_from_an_edge_index():
    x = torch.randn(NODES, WIDTH, requires_grad=True)
    edges = torch_geometric.EdgeIndex(random_edges(NODES, 6), sparse_size=(NODES, 6))
    layers = both("SAGEConv", aggr=pyg.MultiAggregation(["mean", "max"]), root_weight=False)
    assert_same(*layers, ((x, None), edges), {}, [x])
    layers = both("SAGEConv")
    for layer in layers:
        layer.aggr_module = pyg.MinAggregation()
    assert_same(*layers, (x, random_edges()), {}, [x])


@pytest.mark.parametrize("name", LAYERS)
def test_the_transforms_of_torch_func(name):
    x, edges = torch.randn(NODES, WIDTH), random_edges()
    close(*(torch.func.jvp(partial(layer, edge_index=edges), (x,), (x,)) for layer in both(name)))


def test_a_compiled_layer_takes_a_matrix_and_a_scripted_softmax_is_pygs():
    x, matrix = torch.randn(NODES, WIDTH), torch.rand(NODES, NODES).to_sparse_csr()
    layer, index = make(ours, "SAGEConv"), torch.arange(NODES) % 3
    close(torch.compile(layer, backend="aot_eager")(x, matrix), layer(x, matrix))
    close(torch.jit.script(ours.softmax)(x, index), ours.softmax(x, index))


WITHOUT_PYG = """
import sys, torch
sys.modules["torch_geometric"] = None
import hopvec.torch as module
torch.manual_seed(1)
x, edges = torch.randn(3, 5), torch.tensor([[0, 1, 1], [1, 2, 0]])
layers = [module.SAGEConv(-1, 2, ["mean", "max"]), module.GCNConv(5, 2), module.GATv2Conv(-1, 2)]
result = torch.cat([layer(x, edges) for layer in layers * 2]).tolist()
print(result)
"""


def test_the_layers_are_the_same_without_pyg():
    found = subprocess.check_output([sys.executable, "-c", WITHOUT_PYG], text=True)
    script = {}
    with torch.device("cpu"):
        exec(WITHOUT_PYG.replace("sys.modules", "{}").replace("hopvec.torch", pyg.__name__), script)
    close(json.loads(found), script["result"])


def test_what_stays_out_raises_at_once():
    class Overriding(ours.GCNConv):
        def message(self, x_j):
            return -x_j

    layer, x = make(ours, "GATConv"), torch.randn(NODES, WIDTH)
    matrix = torch.eye(NODES).to_sparse_csr()
    for action, words in [
        (lambda: torch.jit.script(layer), "TorchScript"),
        (lambda: torch.jit.script(torch.nn.Sequential(layer)), "TorchScript"),
        (lambda: torch.jit.trace(layer, (x, random_edges())), "TorchScript"),
        (lambda: layer.register_message_forward_hook(print), "hooks"),
        (lambda: layer.register_propagate_forward_pre_hook(print), "hooks"),
        (lambda: setattr(layer, "explain", True), "explainer"),
        (lambda: Overriding(2, 2), "own message"),
        (lambda: make(ours, "SAGEConv", aggr=["mean", "lstm"]), "lstm"),
        (lambda: make(ours, "SAGEConv", aggr=pyg.LSTMAggregation(2, 2)), "LSTM"),
        (lambda: make(ours, "GCNConv")((x, x), matrix), "bipartite"),
        (lambda: make(ours, "LGConv", flow="target_to_source")(x, matrix), "invalid for a sparse"),
        (
            lambda: layer(x, random_edges(), size=(NODES, 4)),
            "13 nodes, but the graph's size says 4",
        ),
        (lambda: layer(x[None], random_edges()), "a row for each node"),
    ]:
        with pytest.raises(hopvec.Error, match=words):
            action()
