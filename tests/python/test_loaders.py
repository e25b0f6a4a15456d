"""The loaders and Node2Vec, beside what PyTorch Geometric documents of its own."""

import copy
from functools import partial

import numpy as np
import pytest
import torch
from torch_geometric.data import Data, HeteroData
from torch_geometric.loader import ZipLoader
from torch_geometric.nn import GraphSAGE
from torch_geometric.sampler import NegativeSampling
from torch_geometric.utils import subgraph, trim_to_layer

import hopvec
import hopvec.torch as ours

NODES, EDGES = 50, 300
close = partial(torch.testing.assert_close, rtol=1e-4, atol=1e-4)
pytestmark = pytest.mark.usefixtures("device")


@pytest.fixture
def data():
    return Data(
        x=torch.randn(NODES, 4),
        edge_index=torch.randint(NODES, (2, EDGES)),
        edge_attr=torch.rand(EDGES, 2),
        y=np.arange(NODES) * 2,
        name=[f"node {node}" for node in range(NODES)],
        title="whole",
    )


def assert_cut_from(batch, data):
    assert torch.equal(batch.n_id[batch.edge_index], data.edge_index[:, batch.e_id])
    assert torch.equal(batch.x, data.x[batch.n_id])
    assert torch.equal(batch.edge_attr, data.edge_attr[batch.e_id])
    assert batch.y.tolist() == (2 * batch.n_id).tolist()
    assert batch.name == [f"node {node}" for node in batch.n_id.tolist()]
    assert (batch.title, batch.num_nodes) == ("whole", len(batch.n_id))


@pytest.mark.parametrize("options", [{}, {"replace": True}, {"disjoint": True}], ids=str)
def test_an_epoch_gives_each_seed_once_with_its_hops(data, options):
    mask = torch.arange(NODES) % 3 == 0
    loader = ours.NeighborLoader(data, [3, 2], mask, batch_size=5, num_workers=4, **options)
    degrees, seeds = data.edge_index[1].bincount(minlength=NODES), []
    for batch in loader:
        assert_cut_from(batch, data)
        seeds += batch.n_id[: batch.batch_size].tolist()
        assert batch.input_id.tolist() == seeds[-batch.batch_size :]
        assert sum(batch.num_sampled_nodes) == batch.num_nodes
        hops = batch.n_id.split(batch.num_sampled_nodes)
        for nodes, fanout, count in zip(hops, [3, 2], batch.num_sampled_edges, strict=False):
            most = (degrees[nodes] > 0) * fanout if "replace" in options else degrees[nodes]
            assert count == most.clamp(max=fanout).sum()
        if "disjoint" in options:
            assert torch.equal(*batch.batch[batch.edge_index])
        else:
            assert len(batch.n_id.unique()) == batch.num_nodes
    assert seeds == mask.nonzero()[:, 0].tolist()
    assert len(loader) == 4


def test_all_neighbours_give_the_whole_graphs_result_and_nothing_is_planned(data, monkeypatch):
    layers = [ours.SAGEConv(4, 4), ours.GATConv(4, 4, add_self_loops=False)]
    expected = layers[1](layers[0](data.x, data.edge_index), data.edge_index)
    loader = ours.NeighborLoader(data, [-1, -1], [7, 3, 9], batch_size=2)
    for batch in loader:
        x, edges = layers[0](batch.x, batch.edge_index), batch.edge_index
        x, edges, _ = trim_to_layer(1, batch.num_sampled_nodes, batch.num_sampled_edges, x, edges)
        close(layers[1](x, edges)[: batch.batch_size], expected[batch.n_id[: batch.batch_size]])
    monkeypatch.delattr(hopvec._core, "Topology")
    batch = loader([2])
    y = layers[1](layers[0](batch.x, batch.edge_index), batch.edge_index)[0]
    y.sum().backward()
    close(y, expected[9])
    monkeypatch.undo()
    batch.edge_index[0] = 0
    close(layers[0](batch.x, batch.edge_index), layers[0](batch.x, batch.edge_index.clone()))


def test_draws_follow_the_weights_and_pytorchs_seed(data):
    star = Data(edge_index=torch.tensor([[1, 2, 3], [0, 0, 0]]), num_nodes=4)
    star.edge_weight = torch.tensor([1.0, 0, 3])
    batch = ours.NeighborLoader(star, [1], [0] * 4000, weight_attr="edge_weight")(range(4000))
    assert (batch.e_id.bincount() / 4000).tolist() == pytest.approx([0.25, 0, 0.75], abs=0.02)
    loader, epochs = ours.NeighborLoader(data, [2, 2], batch_size=NODES), []
    for seed in (1, 1, None):
        if seed is not None:
            torch.manual_seed(seed)
        epochs.append(next(iter(loader)).e_id.tolist())
    assert epochs[0] == epochs[1] != epochs[2]


def test_other_kinds_of_subgraph(data):
    induced = ours.NeighborLoader(data, [2, 1], subgraph_type="induced")([4, 5])
    assert_cut_from(induced, data)
    inside = subgraph(induced.n_id, data.edge_index, return_edge_mask=True)[2]
    assert induced.e_id.sort().values.tolist() == inside.nonzero()[:, 0].tolist()
    both = ours.NeighborLoader(data, [2, 1], subgraph_type="bidirectional")([4, 5])
    pairs = list(map(tuple, both.edge_index.T.tolist()))
    assert len(set(pairs)) == len(pairs) > 0
    assert set(pairs) == {(v, u) for u, v in pairs}
    ends = both.n_id[both.edge_index], data.edge_index[:, both.e_id]
    assert torch.equal(*(edges.sort(dim=0).values for edges in ends))


def test_a_loader_reads_its_data_as_it_is_now(data):
    loader = ours.NeighborLoader(copy.copy(data), [1], transform=lambda batch: (batch, "seen"))
    del loader.data.x
    loader.data.num_nodes, loader.data.n_id = NODES, torch.arange(NODES) + 100
    batch, seen = loader([6])
    assert (batch.x, int(batch.n_id[0]), seen) == (None, 106, "seen")


def test_pygs_own_code_takes_a_loader(data):
    model = GraphSAGE(4, 4, num_layers=2).eval()
    loader = copy.deepcopy(ours.NeighborLoader(data, [-1], batch_size=20))
    close(model.inference(loader), model(data.x, data.edge_index))
    first, second = next(iter(ZipLoader([loader, loader], batch_size=3, filter_per_worker=False)))
    assert first.input_id.tolist() == second.input_id.tolist() == [0, 1, 2]


def test_links_of_a_graph_without_edges():
    links = torch.tensor([[4, 9], [2, 4]])
    batch = ours.LinkNeighborLoader(Data(num_nodes=10), [], links)([0, 1])
    assert (batch.n_id.tolist(), batch.edge_index) == ([2, 4, 9], None)


@pytest.mark.parametrize("disjoint", [False, True])
def test_links_with_binary_negatives(data, disjoint):
    links, labels = data.edge_index[:, :10], torch.arange(10) % 2
    only_last = torch.zeros(NODES).index_fill(0, torch.tensor(NODES - 1), 1)
    negatives = NegativeSampling("binary", 1.5, dst_weight=only_last)
    options = {"neg_sampling": negatives, "disjoint": disjoint, "batch_size": 4}
    for batch in ours.LinkNeighborLoader(data, [2], links, labels, **options):
        assert_cut_from(batch, data)
        count, ends = len(batch.input_id), batch.n_id[batch.edge_label_index]
        assert torch.equal(ends[:, :count], links[:, batch.input_id])
        assert ends[1, count:].tolist() == [NODES - 1] * int(1.5 * count)
        assert batch.edge_label.tolist() == (labels[batch.input_id] + 1).tolist() + [0] * int(
            1.5 * count
        )
    batch = ours.LinkNeighborLoader(data, [2], neg_sampling_ratio=1.0)([0, 1])
    assert batch.edge_label.tolist() == [1, 1, 0, 0]
    assert "edge_label" not in ours.LinkNeighborLoader(data, [2])([0, 1])


@pytest.mark.parametrize("disjoint", [False, True])
def test_links_with_triplets(data, disjoint):
    negatives = {"mode": "triplet", "amount": 3}
    batch = ours.LinkNeighborLoader(data, [2], neg_sampling=negatives, disjoint=disjoint)([8, 2])
    ends = batch.n_id[torch.stack([batch.src_index, batch.dst_pos_index])]
    assert torch.equal(ends, data.edge_index[:, [8, 2]])
    assert batch.dst_neg_index.shape == (2, 3)
    assert not disjoint or batch.batch[batch.dst_neg_index].tolist() == [[0] * 3, [1] * 3]


def test_bad_input_to_a_loader_is_named(data):
    data.weight = -torch.ones(EDGES)
    nodes, links = partial(ours.NeighborLoader, data), partial(ours.LinkNeighborLoader, data, [1])
    for action, words in [
        (lambda: ours.NeighborLoader(HeteroData(), [1]), "one type of node, not HeteroData"),
        (lambda: ours.NeighborLoader(Data(adj_t=torch.eye(2)), [1]), "need data.edge_index"),
        (lambda: ours.NeighborLoader(Data(data.x[:3], data.edge_index), [1]), "entry"),
        (lambda: nodes([-2]), "-1 for all"),
        (lambda: nodes([1], [3, NODES]), "input_nodes has 50, but the graph has 50"),
        (lambda: nodes([1], torch.ones(3, dtype=torch.bool)), "mask all 50"),
        (lambda: nodes([1], time_attr="t"), "does not support time_attr"),
        (lambda: nodes([1], weight_attr="w"), "'w', which the data does not have"),
        (lambda: nodes([1], weight_attr="weight"), "edge 0 has the weight -1"),
        (lambda: links(edge_label=torch.ones(3)), "300 edges but 3 labels"),
        (lambda: links(edge_label=data.weight, neg_sampling="triplet"), "undefined"),
        (lambda: links(neg_sampling="hard"), "'binary' or 'triplet'"),
    ]:
        with pytest.raises(hopvec.Error, match=words):
            action()


def test_node2vecs_windows_follow_edges_and_stay_at_a_dead_end():
    path = torch.tensor([[0, 1, 2], [1, 2, 3]])
    model = ours.Node2Vec(path, 8, 4, 3, walks_per_node=2, num_negative_samples=3, num_nodes=5)
    assert (repr(model), list(model.state_dict())) == ("Node2Vec(5, 8)", ["embedding.weight"])
    near, far = model.sample([1, 4])
    assert near.tolist() == [[1, 2, 3], [4, 4, 4]] * 2 + [[2, 3, 3], [4, 4, 4]] * 2
    assert (far.shape, far[:12, 0].tolist()) == ((24, 3), [1, 4] * 6)
    assert torch.equal(far[:12, 1:], far[12:, :2])
    assert len(list(model.loader(batch_size=2, num_workers=2))) == 3
    assert torch.equal(model(torch.tensor([3])), model()[3:4])


@pytest.mark.parametrize("sparse", [False, True])
def test_node2vecs_loss(data, sparse):
    model = ours.Node2Vec(data.edge_index, 8, 6, 4, sparse=sparse)
    near, far = model.sample(torch.arange(10))
    table = model().detach().requires_grad_()

    def chances(windows):
        return torch.einsum("wd,wkd->wk", table[windows[:, 0]], table[windows[:, 1:]]).sigmoid()

    expected = -(chances(near) + 1e-15).log().mean() - (1 - chances(far) + 1e-15).log().mean()
    loss = model.loss(near, far)
    (loss + expected).backward()
    assert model().grad.is_sparse == sparse
    close((loss, model().grad.to_dense()), (expected, table.grad), atol=1e-3)


def test_node2vec_fits_communities():
    group = torch.arange(120) % 4
    linked = torch.rand(120, 120) < torch.where(group[:, None] == group, 0.3, 0.01)
    model = ours.Node2Vec((linked | linked.T).nonzero().T, 16, 20, 5, num_nodes=122)
    vectors = torch.nn.functional.normalize(model.fit(seed=1)().detach()[:120])
    nearest = (vectors @ vectors.T).fill_diagonal_(-1).argmax(1)
    assert (group[nearest] == group).float().mean() > 0.95
