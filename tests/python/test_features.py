import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import hopvec

NODES = 30
RANDOM = np.random.default_rng(0)
EDGES = RANDOM.permutation([(v, (v + step) % NODES) for v in range(NODES) for step in (1, 7)])
X = RANDOM.normal(size=(NODES, 3))


def embed(graph, features, **options):
    # A step this small leaves the vectors what the graph and the features alone make them.
    settings = {"dimensions": 8, "epochs": 1, "learning_rate": 1e-12}
    return hopvec.embed(graph, "sage", features=features, **settings, **options)


def assert_same(result, expected, name=lambda node: node):
    np.testing.assert_allclose([result[name(v)] for v in range(NODES)], expected.vectors, atol=1e-5)


def test_rows_meet_their_nodes(tmp_path):
    expected = embed(EDGES, X)
    frame = pd.DataFrame(X).sample(frac=1, random_state=0)
    graph = nx.Graph(EDGES.tolist())
    assert list(graph) != sorted(graph)
    for features in (X, scipy.sparse.coo_array(X), frame):
        assert_same(embed(graph, features), expected)
    assert_same(embed(EDGES, frame), expected)
    named = "n{}".format
    assert_same(embed(nx.relabel_nodes(graph, named), frame.rename(index=named)), expected, named)
    np.savetxt(tmp_path / "edges.txt", EDGES, "%d")
    assert_same(embed(tmp_path / "edges.txt", frame), expected, str)


def test_numbers_that_name_no_node_need_no_row():
    frame = pd.DataFrame(X, index=range(1, NODES + 1))
    assert_same(embed(EDGES + 1, frame), embed(EDGES, X), lambda node: node + 1)


def test_units_and_offsets_do_not_matter_unless_asked():
    converted = X * [1e-5, 1, 4e4] + [0, 1.7e9, 6e4]
    assert_same(embed(EDGES, converted), embed(EDGES, X))
    unscaled = embed(EDGES, X + 1, scale_features=False).vectors
    assert not np.allclose(unscaled, embed(EDGES, X, scale_features=False).vectors, atol=0.01)


def test_a_frame_is_read_as_its_file_is(tmp_path):
    frame = pd.DataFrame({"user": range(NODES), "x": X[:, 0], "on": X[:, 1] > 0})
    frame["plan"] = ["team", "free", None] * (NODES // 3)
    frame.loc[3, "x"] = np.nan
    np.savetxt(tmp_path / "edges.txt", EDGES, "%d")
    frame[::-1].to_csv(tmp_path / "x.csv")
    expected = embed(EDGES, frame.set_index("user"))
    from_files = embed(tmp_path / "edges.txt", tmp_path / "x.csv")
    assert_same(from_files, expected, str)
    assert any("nodes from" in note and "user" in note for note in from_files.notes)
    assert_same(embed(EDGES, frame.set_index("user").convert_dtypes()), expected)


@pytest.mark.parametrize(
    ("features", "words"),
    [
        (pd.DataFrame(X).drop(4), "has the node 4"),
        (pd.DataFrame(X, index=[0] * NODES), "two rows for the node 0"),
        (pd.DataFrame({"x": X[:, 0], "node": range(NODES)[::-1]}), "set_index"),
        (pd.DataFrame({"mail": [f"u{v}" for v in range(NODES)]}), '"mail" has 30 different'),
    ],
)
def test_a_frame_that_does_not_fit_is_refused(features, words):
    for graph in (EDGES, nx.Graph(EDGES.tolist())):
        with pytest.raises(hopvec.Error, match=words):
            embed(graph, features)
