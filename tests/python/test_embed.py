import _thread
import signal
import subprocess
import sys
import threading

import networkx as nx
import numpy as np
import pytest
import scipy.sparse

import hopvec

QUICK = {"dimensions": 16, "walk_length": 20, "num_walks": 4, "deterministic": True}
ENDLESS = {"num_walks": 10**6, "epochs": 1000}
CLUBS = nx.connected_caveman_graph(4, 8)
EDGES = np.array(CLUBS.edges)


def vectors(graph, **options):
    return hopvec.embed(graph, **QUICK | options).vectors


def python(*arguments):
    return subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True)


def test_each_form_of_a_graph_gives_the_same_vectors():
    expected = vectors(CLUBS)
    matrix = nx.to_scipy_sparse_array(CLUBS)
    for graph in (
        EDGES,
        EDGES.T,
        EDGES.astype(np.uint8),
        EDGES.tolist(),
        tuple(EDGES.T),
        matrix,
        scipy.sparse.coo_matrix(matrix),
        scipy.sparse.triu(matrix).tocsc().astype(bool),
    ):
        np.testing.assert_array_equal(vectors(graph), expected)
    assert not np.array_equal(vectors(CLUBS, seed=1), expected)


@pytest.mark.parametrize("weight", [1e-60, 1e60])
def test_a_weight_that_32_bits_cannot_hold_is_refused(weight):
    weights = np.r_[np.ones(len(EDGES) - 1), weight]
    matrix = scipy.sparse.coo_matrix((weights, tuple(EDGES.T)), (len(CLUBS), len(CLUBS)))
    for graph in ((*EDGES.T, weights), matrix):
        with pytest.raises(hopvec.Error, match="does not fit 32 bits"):
            vectors(graph)


def test_repeated_entries_of_a_narrow_matrix_add_up():
    ends = ([0, 0, 0], [1, 1, 2])
    narrow = scipy.sparse.coo_matrix((np.array([128, 128, 100], np.uint8), ends), (3, 3))
    np.testing.assert_array_equal(vectors(narrow), vectors(([0, 0], [1, 2], [256, 100])))


def test_weights_and_directions_are_used():
    weights = np.linspace(1, 9, len(EDGES))
    weighted = nx.DiGraph()
    weighted.add_nodes_from(CLUBS)
    weighted.add_weighted_edges_from(zip(*EDGES.T.tolist(), weights, strict=True))
    expected = vectors(weighted)
    np.testing.assert_array_equal(vectors((*EDGES.T, weights), directed=True), expected)
    matrix = nx.to_scipy_sparse_array(weighted)
    np.testing.assert_array_equal(vectors(matrix, directed=True), expected)
    assert not np.array_equal(vectors(weighted, weighted=False), expected)
    np.testing.assert_array_equal(vectors(weighted, weighted=False, directed=False), vectors(CLUBS))


def test_a_file_gives_what_the_command_does(tmp_path):
    edges, output = tmp_path / "edges é.csv", tmp_path / "vectors.npz"
    edges.write_text("source,target\n" + "".join(f"nœud {u},nœud {v}\n" for u, v in EDGES))
    flags = "--dimensions 16 --walk-length 20 --num-walks 4 --deterministic --q 0.5 --seed 0"
    done = python("-m", "hopvec", "embed", "--input", edges, "--output", output, *flags.split())
    assert done.returncode == 0, done.stderr
    saved = np.load(output)
    result = hopvec.embed(edges, q=0.5, **QUICK)
    assert list(result) == list(saved["IDs"])
    np.testing.assert_array_equal(np.asarray(result), saved["data"])


def test_unused_weights_in_a_file_are_reported(tmp_path):
    (tmp_path / "edges.txt").write_text("a b 0.5\nb c 2.5\n")
    with pytest.warns(UserWarning, match="weighted=True"):
        vectors(tmp_path / "edges.txt")


@pytest.mark.parametrize("method", ["deepwalk", "node2vec", "netmf", "eigenmaps"])
def test_named_nodes_land_beside_their_club(method):
    named = nx.relabel_nodes(CLUBS, {node: (node // 8, f"n{node}") for node in CLUBS})
    result = hopvec.embed(named, method, dimensions=4)
    unit = np.array([result[node] / np.linalg.norm(result[node]) for node in named])
    nearest = (unit @ unit.T - 2 * np.eye(len(unit))).argmax(axis=1)
    assert np.mean(nearest // 8 == np.arange(len(unit)) // 8) > 0.9


def test_features_reach_the_encoder():
    features = np.random.default_rng(0).random((33, 5))
    result = vectors(EDGES, method="sage", features=features)
    assert result.shape == (33, 16)
    sparse = scipy.sparse.csr_array(features)
    np.testing.assert_array_equal(vectors(EDGES, method="sage", features=sparse), result)
    assert not np.array_equal(vectors(EDGES, method="sage", features=features[::-1]), result)


@pytest.mark.parametrize(
    ("graph", "options", "message"),
    [
        ("no-such-file.txt", {}, "no-such-file.txt"),
        ([[0, 1], [1, 2]], {}, "cannot tell the edges"),
        (EDGES + 0.5, {}, "integers"),
        (EDGES - 1, {}, "node -1"),
        (EDGES + 2**32, {}, "nodes are from 0"),
        ((EDGES[:, 0], EDGES[1:, 1]), {}, "one length"),
        (scipy.sparse.eye(3, 4), {}, "square"),
        (EDGES, {"method": "node2vek"}, "node2vec"),
        (EDGES, {"method": "gcn"}, "from labels"),
        (EDGES, {"method": "sage"}, "needs features"),
        (EDGES, {"walk_lenght": 5}, "walk_length"),
        (EDGES, {"dimensions": 0}, "dimensions"),
        (EDGES, {"q": float("nan")}, "q"),
        (EDGES, {"seed": -1}, "seed"),
        (EDGES, {"device": "tpu"}, "tpu"),
    ],
)
def test_bad_input_is_named(graph, options, message):
    with pytest.raises(hopvec.Error, match=message):
        hopvec.embed(graph, **options)


def test_a_memory_limit_raises_a_memory_error():
    with pytest.raises(MemoryError):
        hopvec.embed(EDGES, memory_limit=100)


def test_progress_reaches_a_function_or_a_bar(capsys):
    calls = []
    vectors(EDGES, progress=lambda done, total: calls.append((done, total)))
    assert calls[-1][0] == calls[-1][1] > 0
    vectors(EDGES)
    assert capsys.readouterr().err == ""
    vectors(EDGES, progress=True)
    assert "100%" in capsys.readouterr().err


def test_another_thread_runs_during_training_and_ctrl_c_stops_it():
    # A method of C holds the interpreter's lock throughout, so only training can release it.
    calls = {}

    def interrupt():
        while not calls:
            threading.Event().wait(0.01)
        _thread.interrupt_main()

    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        hopvec.embed(EDGES, progress=calls.__setitem__, **ENDLESS)


def test_pytorch_is_optional():
    program = "import sys, hopvec; hopvec.embed(([0], [1])); print('torch' in sys.modules)"
    assert python("-c", program).stdout == "False\n"
