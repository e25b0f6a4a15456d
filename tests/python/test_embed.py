import _thread
import multiprocessing
import os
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


def python(*arguments, **variables):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)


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


def test_the_readers_notes_arrive_in_keywords(tmp_path, recwarn):
    path = tmp_path / "edges.txt"
    path.write_text("source,target\na,b\nb,c\nc,a\n")
    assert "header on line 1" in hopvec.embed(path, **QUICK).notes[0]
    assert not recwarn
    path.write_text("who whom\nann bob\nbob cy\ncy ann\n")
    with pytest.warns(UserWarning, match="first row.*header=True") as caught:
        assert len(hopvec.embed(path, **QUICK)) == 5
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("text", "keywords", "nodes"),
    [
        ("who whom\na b\nb c\n", {"header": True}, "a b c"),
        ("source target\ntarget source\n", {"header": False}, "source target"),
        ("a,1|b\nb|a,1\n", {"delimiter": "|", "header": None}, "a,1 b"),
        ("x a b\ny b a\n", {"source_column": 2, "target_column": 3}, "a b"),
        ("n,p,q\nx,a,b\n", {"source_column": "p", "target_column": "q"}, "a b"),
        ("a b 0 2\nb a 0 1\n", {"weight_column": 4}, "a b"),
        ("a b c\nb a\nd\n", {"format": "adjlist"}, "a b c d"),
        ("#a b\nb #a\n", {"comments": False, "header": False}, "#a b"),
        ('"a b\nb "a\n', {"quotes": False}, '"a b'),
    ],
    ids=str,
)
def test_reading_flags_are_keywords(tmp_path, text, keywords, nodes):
    (tmp_path / "edges").write_text(text)
    assert list(hopvec.embed(tmp_path / "edges", **keywords, **QUICK)) == nodes.split()


def test_the_readers_errors_name_keywords(tmp_path):
    path = tmp_path / "edges"
    path.write_text("a b\nb c\nc a b d\nd a\n")
    for keywords, message in [
        ({}, 'format="adjlist"'),
        ({"header": 0}, "True or False"),
        ({"delimiter": "ab"}, "^delimiter is"),
        ({"weighted": False, "weight_column": 3}, "weight_column .*weighted=False"),
    ]:
        with pytest.raises(hopvec.Error, match=message):
            hopvec.embed(path, **keywords)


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
    assert not np.array_equal(
        vectors(EDGES, method="sage", features=features, precision="bf16"), result
    )
    with pytest.raises(hopvec.Error, match="cannot go with"):
        vectors(EDGES, method="sage", features=features, precision="bf16", strict_fp32=True)
    with pytest.raises(hopvec.Error, match="one of fp32, bf16"):
        vectors(EDGES, method="sage", features=features, precision="strict_fp32")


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
        (EDGES, {"method": "gnn"}, "from labels"),
        (EDGES, {"method": "sage"}, "needs features"),
        (EDGES, {"walk_lenght": 5}, "walk_length"),
        (EDGES, {"dimensions": 0}, "dimensions"),
        (EDGES, {"q": float("nan")}, "q"),
        (EDGES, {"seed": -1}, "seed"),
        (EDGES, {"header": True}, "header .* in a file"),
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


def test_ctrl_c_stops_reading(tmp_path):
    # The file has no end, and another thread gets the signal, so no system call fails with it.
    path = tmp_path / "edges"
    os.mkfifo(path)
    stopped = []

    def write():
        with path.open("wb", buffering=0) as file:
            file.write(b"1 2\n" * 2**16)
            _thread.interrupt_main()
            try:
                for _ in range(2**12):
                    file.write(b"1 2\n" * 2**16)
            except BrokenPipeError:
                stopped.append(True)

    signal.signal(signal.SIGINT, signal.default_int_handler)
    writer = threading.Thread(target=write)
    writer.start()
    with pytest.raises(KeyboardInterrupt):
        hopvec.embed(path)
    writer.join()
    assert stopped


def threaded_vectors(method):
    ring = np.arange(2000)
    graph = (np.tile(ring, 2), np.concatenate([(ring + 1) % 2000, ring * 7 % 2000]))
    options = {"method": method, "dimensions": 8, "workers": 3, "deterministic": True}
    walks = {"num_walks": 1, "walk_length": 10} if method == "deepwalk" else {}
    return hopvec.embed(graph, **options, **walks, device="cpu").vectors


def test_a_forked_pool_works_after_its_parent_has_trained():
    methods = ["deepwalk", "hope"]
    expected = [threaded_vectors(method) for method in methods]
    with multiprocessing.get_context("fork").Pool(2) as pool:
        np.testing.assert_array_equal(pool.map_async(threaded_vectors, methods).get(60), expected)


@pytest.mark.skipif("HOPVEC_PTHREAD_OPENBLAS" not in os.environ, reason="scripts/test unpacks it")
def test_deterministic_holds_with_the_pthread_build_of_openblas():
    program = """if True:
        import ctypes, hopvec, numpy
        blas = ctypes.CDLL("libopenblas.so.0")
        assert blas.openblas_get_parallel() == 1
        edges = numpy.random.default_rng(0).integers(600, size=(3000, 2))
        for method, options in ("hope", {}), ("sdne", {"epochs": 2}):
            results = set()
            for threads in 1, 3:
                blas.openblas_set_num_threads(threads)
                options |= {"deterministic": True, "workers": threads, "device": "cpu"}
                results.add(hopvec.embed(edges, method, **options).vectors.tobytes())
                assert blas.openblas_get_num_threads() == threads
            assert len(results) == 1, method
    """
    done = python("-c", program, LD_LIBRARY_PATH=os.environ["HOPVEC_PTHREAD_OPENBLAS"])
    assert done.returncode == 0, done.stderr


def test_pytorch_is_optional():
    program = "import sys, hopvec; hopvec.embed(([0], [1])); print('torch' in sys.modules)"
    assert python("-c", program).stdout == "False\n"
