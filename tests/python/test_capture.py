"""CUDA graphs. Without a GPU, the `gpu` fixture takes a capture's branches, but records nothing."""

import gc
import weakref
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
import torch

import hopvec
import hopvec.torch as ours

NODES = 30
close = partial(torch.testing.assert_close, rtol=1e-4, atol=1e-4)
pytestmark = pytest.mark.usefixtures("device")

LAYERS = {
    "SAGEConv": lambda: ours.SAGEConv(4, 4),
    "GCNConv": lambda: ours.GCNConv(4, 4),
    "GATConv": lambda: ours.GATConv(4, 2, 2),
    "GATv2Conv": lambda: ours.GATv2Conv(4, 2, 2),
    "GINConv": lambda: ours.GINConv(torch.nn.Linear(4, 4)),
}


def nodes(*shape):
    return torch.randint(NODES, shape)


def step_of(layer):
    x = torch.randn(NODES, 4, requires_grad=True)

    def step(graph, layer=layer):
        y = layer(x, graph)
        return y.detach().clone(), torch.autograd.grad(y.square().sum(), [x, *layer.parameters()])

    return step


@pytest.fixture
def allocated(monkeypatch):
    """Lists weak references to what the library allocates."""
    blocks, allocate = [], ours._runtime._Pool.allocate

    def watched(pool, size):
        address = allocate(pool, size)
        blocks.append(weakref.ref(pool._blocks[address]))
        return address

    monkeypatch.setattr(ours._runtime._Pool, "allocate", watched)
    monkeypatch.setattr(ours._runtime._this_thread, "contexts", {}, raising=False)
    return blocks


@pytest.mark.parametrize("name", LAYERS)
def test_a_capture_plans_a_tensor_afresh_without_waiting_and_keeps_nothing(
    name, gpu, allocated, monkeypatch
):
    step, edges = step_of(LAYERS[name]()), nodes(2, 60)
    expected, trusted, make = step(edges), [], hopvec._core.Topology
    allocated.clear()
    with monkeypatch.context() as patch, gpu.capture():
        patch.setattr(hopvec._core, "Topology", lambda *a: trusted.append(a[-1]) or make(*a))
        patch.delattr(torch, "equal")
        found = step(edges)
    close(found, expected)
    gc.collect()
    assert trusted == [True]
    assert allocated
    assert all(block() is None for block in allocated)


@pytest.mark.parametrize("name", LAYERS)
def test_a_capture_reads_a_held_graphs_plan_only_in_passes_that_have_run(name, topologies, gpu):
    layer, edges = LAYERS[name](), nodes(2, 60)
    step, graph = step_of(layer), ours.Graph(edges)
    expected = step(edges)

    def planned_in_capture():
        topologies.clear()
        with gpu.capture():
            close(step(graph), expected)
        return len(topologies)

    assert planned_in_capture() == planned_in_capture() == 1
    layer(torch.randn(NODES, 4), graph)
    assert planned_in_capture() == 1  # For the backward pass.
    step(graph)
    gpu.stream = 2
    assert planned_in_capture() == 0


def test_a_plan_is_not_taken_into_or_out_of_a_capture(topologies, gpu):
    x, edges = torch.randn(NODES, 4, requires_grad=True), nodes(2, 60)
    outside = ours.aggregate(x, edges).sum()
    with gpu.capture():
        inside = ours.aggregate(x, edges).sum()
        expected = torch.autograd.grad(outside, x)
    close(torch.autograd.grad(inside, x), expected)
    assert len(topologies) == 4


def test_a_capture_checks_no_weights_and_makes_no_graph(gpu, monkeypatch):
    x, matrix = torch.randn(NODES, 4), torch.rand(NODES, NODES).to_sparse_csr()
    layer, held = ours.GCNConv(4, 4), ours.Graph(matrix)
    expected = layer(x, matrix)
    monkeypatch.setattr(torch.Tensor, "item", None)
    with gpu.capture():
        close((layer(x, matrix), layer(x, held)), (expected, expected))
        with pytest.raises(hopvec.Error, match="a Graph cannot"):
            ours.Graph(matrix)


def test_what_a_captured_walk_has_read_is_kept(gpu, monkeypatch):
    made, make = [], hopvec._core.WalkPlan
    monkeypatch.setattr(hopvec._core, "WalkPlan", lambda *a: made.append(None) or make(*a))
    walk = partial(ours.random_walk, ours.Graph(nodes(2, 60)), nodes(5), 3, num_nodes=NODES, seed=1)
    with gpu.capture(), pytest.raises(hopvec.Error, match="tables cannot"):
        walk()
    expected, weights = walk(), torch.rand(60)
    walk(edge_weight=weights)
    with gpu.capture():
        close(walk(), expected)
        with pytest.raises(hopvec.Error, match="weighted walk"):
            walk(edge_weight=weights)
        with pytest.raises(hopvec.Error, match=r"only on a hopvec\.torch\.Graph"):
            ours.random_walk(nodes(2, 60), nodes(5), 3)
    assert len(made) == 2

    def capture_on_a_new_thread():
        before = len(ours._runtime._captured)
        with gpu.capture():
            walk()
        return len(ours._runtime._captured) - before

    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(capture_on_a_new_thread).result() == 1


@pytest.mark.skipif(torch.__version__ < "2.11", reason="it has no such check")
def test_the_compiler_leaves_every_operator_out_of_its_cuda_graphs():
    from torch._inductor.utils import is_cudagraph_unsafe_fx_node

    names = [name for name in torch._C._dispatch_get_all_op_names() if name.startswith("hopvec::")]
    assert {"hopvec::attention_backward", "hopvec::pair_loss"} < set(names)
    for name in names:
        operator = getattr(torch.ops.hopvec, name.partition("::")[2]).default
        assert is_cudagraph_unsafe_fx_node(torch.fx.Graph().call_function(operator)), name


@pytest.mark.parametrize("form", [torch.clone, ours.Graph])
@pytest.mark.parametrize("name", LAYERS)
def test_a_cuda_graph_replays_a_step(name, form, device):
    if device != "cuda":
        pytest.skip("needs a GPU")
    layer, graph = LAYERS[name](), form(nodes(2, 60))
    step, stream, captured = step_of(layer), torch.cuda.Stream(), torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        step(graph)
    with torch.cuda.graph(captured):
        results = step(graph)
    for _ in range(3):
        for parameter in layer.parameters():
            parameter.data.uniform_(0.5, 1)
        if torch.is_tensor(graph):
            graph.copy_(nodes(2, 60))
        captured.replay()
        close(results, step(graph))


@pytest.mark.parametrize("name", ["SAGEConv", "GATv2Conv"])
def test_compiled_to_reduce_overhead(name):
    layer = LAYERS[name]()
    step, compiled = step_of(layer), torch.compile(layer, fullgraph=True, mode="reduce-overhead")
    for _ in range(4):
        edges = nodes(2, 60)
        torch.compiler.cudagraph_mark_step_begin()
        close(step(edges, compiled), step(edges))
