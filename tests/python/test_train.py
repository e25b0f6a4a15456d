import _thread
import inspect
import json
import pickle
import signal
import subprocess
import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import hopvec
from hopvec import _keywords

NODES = 90
RANDOM = np.random.default_rng(0)
NAMES = np.array([f"é{number}" for number in RANDOM.permutation(NODES)])
KINDS = np.arange(NODES) % 3
ENDS = RANDOM.permutation([(v, (v + step) % NODES) for v in range(NODES) for step in (3, 21)])
EDGES = pd.DataFrame({"source": NAMES[ENDS[:, 0]], "target": NAMES[ENDS[:, 1]]})
X = RANDOM.normal(size=(NODES, 3)) + 2 * np.eye(3)[KINDS]
TABLE = pd.DataFrame(X, pd.Index(NAMES, name="node"), list("xyz"))
TABLE["plan"] = RANDOM.choice(["free", "pro", None], NODES)
TABLE["time"] = 1.7e9 + RANDOM.integers(100, size=NODES)
TABLE["kind"] = np.array(["cat", "dog", "eel"])[KINDS]
QUICK = {"dimensions": 8, "epochs": 40, "seed": 1}
WALKS = {"dimensions": 8, "walk_length": 20, "deterministic": True}


def command(folder, line):
    done = subprocess.run(
        [sys.executable, "-m", "hopvec", *line.split(), "--json"],
        cwd=folder,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def results_in(report):
    return {key: value for key, value in report.items() if not key.endswith("seconds")}


@pytest.fixture(scope="module")
def model():
    return hopvec.train(EDGES, "sage", features=TABLE, labels=TABLE["kind"], **QUICK)


@pytest.fixture
def files(tmp_path):
    EDGES.to_csv(tmp_path / "edges.csv", index=False)
    TABLE.to_csv(tmp_path / "x.csv")
    TABLE["kind"].to_csv(tmp_path / "y.csv")
    return tmp_path


def test_answers_come_in_the_order_and_the_form_of_the_table(model):
    assert model.metrics["test_accuracy"] > 0.9
    assert (model.predict() == TABLE["kind"]).mean() > 0.9
    chances = model.predict_proba()
    assert list(chances.columns) == model.classes == ["cat", "dog", "eel"]
    assert chances.idxmax(axis=1).equals(model.predict())
    assert list(model.embed()) == list(NAMES)
    assert any('"kind" holds the labels' in line for line in model.log)


def test_training_is_the_commands_and_each_opens_the_others_model(model, files):
    inputs = "--input edges.csv --features x.csv"
    report = command(
        files,
        f"train --method sage {inputs} --labels y.csv "
        "--dimensions 8 --epochs 40 --seed 1 --model theirs",
    )
    assert results_in(report) == results_in(model.metrics)
    model.save(files / "ours")
    assert (files / "ours").read_bytes() == (files / "theirs").read_bytes()
    shuffled = TABLE.iloc[::-1, ::-1].drop(columns="kind")
    chances = hopvec.load(files / "theirs").predict_proba(EDGES, features=shuffled)
    pd.testing.assert_frame_equal(chances, model.predict_proba()[::-1], atol=1e-6)
    paths = {"features": files / "x.csv", "labels": files / "y.csv"}
    assert results_in(hopvec.train(files / "edges.csv", **paths, **QUICK).metrics) == results_in(
        report
    )


def test_the_other_jobs_are_the_commands(files):
    vectors = hopvec.embed(EDGES, **WALKS)
    vectors.save(files / "ours.npz")
    command(
        files,
        "embed --input edges.csv --output z.npz --dimensions 8 --walk-length 20 "
        "--deterministic --save-model m",
    )
    for path in ("ours.npz", "z.npz"):
        assert hopvec.load_embeddings(files / path).to_frame().equals(vectors.to_frame())
    for table in (hopvec.load(files / "m"), vectors.model):
        np.testing.assert_array_equal(table.embed(files / "edges.csv"), vectors)
    scores = command(files, "evaluate --embeddings z.npz --labels y.csv")
    assert results_in(hopvec.evaluate(vectors, TABLE["kind"])) == results_in(scores)
    assert results_in(hopvec.info(EDGES)) == results_in(command(files, "info --input edges.csv"))
    near = command(files, "neighbors --embeddings z.npz --node é7 --top 3")["neighbors"]
    assert vectors.most_similar("é7", 3) == [(n["node"], n["similarity"]) for n in near]
    command(files, "walk --input edges.csv --output walks.txt --q 0.5 --walk-length 5")
    written = [line.split() for line in (files / "walks.txt").read_text().splitlines()]
    assert list(hopvec.walks(EDGES, q=0.5, walk_length=5)) == written
    command(
        files, "plot --embeddings z.npz --labels y.csv --output z.svg --title T --deterministic"
    )
    plot = vectors.plot(TABLE["kind"], title="T", deterministic=True)
    assert plot._repr_svg_() == (files / "z.svg").read_text()
    assert plot.to_frame().shape == plot.coordinates.shape == (NODES, 2)
    links = command(
        files,
        "evaluate --task link --input edges.csv --dimensions 8 --walk-length 20 --deterministic",
    )
    assert hopvec.evaluate(graph=EDGES, **WALKS)["auc"] == links["auc"]


def numbered(table):
    return table.set_axis(range(NODES))


@pytest.mark.parametrize("form", ["arrays", "networkx", "scipy", "series", "node column", "pyg"])
def test_each_form_of_the_data_trains_alike(form):
    parts = np.array(["train", "val", "test"])[np.arange(NODES) // 3 % 3]
    x = X.astype(np.float32)
    expected = hopvec.train(
        pd.DataFrame(ENDS),
        features=pd.DataFrame(x),
        labels=dict(enumerate(KINDS)),
        split=pd.Series(parts),
        **QUICK,
    )
    graph, data = ENDS, {"features": x, "labels": KINDS, "split": parts}
    if form == "networkx":
        graph = nx.Graph(ENDS.tolist())
    elif form == "scipy":
        graph = scipy.sparse.coo_array((np.ones(len(ENDS)), tuple(ENDS.T)))
        data |= {"features": scipy.sparse.csr_array(x), "labels": KINDS[:, None].astype(float)}
    elif form == "series":
        data["labels"] = pd.Series(KINDS, dtype="category").sample(frac=1, random_state=0)
    elif form == "node column":
        table = pd.DataFrame(x).assign(user=range(NODES), y=KINDS, part=parts)[::-1].pipe(numbered)
        data = {
            "features": table,
            "labels": table["y"],
            "split": table["part"],
            "node_column": "user",
        }
    elif form == "pyg":
        import torch
        from torch_geometric.data import Data

        masks = {f"{part}_mask": torch.tensor(parts == part) for part in set(parts)}
        graph, data = (
            Data(torch.tensor(x), torch.tensor(ENDS.T), y=torch.tensor(KINDS), **masks),
            {},
        )
    chances = hopvec.train(graph, **data, **QUICK).predict_proba()
    if isinstance(chances, pd.DataFrame):
        chances = chances.sort_index()
    else:
        assert list(chances.nodes) == list(range(NODES))
    np.testing.assert_array_equal(chances, expected.predict_proba())


def test_named_networkx_nodes_keep_their_rows(model):
    graph = nx.from_pandas_edgelist(EDGES)
    again = hopvec.train(graph, features=TABLE, labels=TABLE["kind"], **QUICK)
    pd.testing.assert_frame_equal(again.predict_proba(), model.predict_proba())
    order = TABLE.index.get_indexer(list(graph))
    predicted = hopvec.train(graph, features=X[order], labels=KINDS[order], **QUICK).predict()
    assert predicted.nodes == list(graph)
    assert (predicted == KINDS[order]).mean() > 0.9
    alone = pd.concat([TABLE, TABLE[:1].set_axis(["alone"])])
    assert "alone" in model.predict(graph, features=alone).index


@pytest.mark.parametrize(
    "labels", [KINDS == 0, KINDS * 10, np.where(np.arange(NODES) % 7, KINDS, np.nan)]
)
def test_classes_keep_their_type_through_a_file(labels, tmp_path):
    labels = pd.Series(labels, NAMES)
    trained = hopvec.train(EDGES, features=TABLE[["x", "y", "z"]], labels=labels, **QUICK)
    trained.save(tmp_path / "m")
    for predicted in (
        trained.predict(),
        hopvec.load(tmp_path / "m").predict(EDGES, features=TABLE),
    ):
        assert (predicted == labels)[labels.notna()].mean() > 0.9


def test_a_series_beside_a_node_column_meets_the_right_nodes_or_is_refused():
    table = (
        pd.DataFrame(X)
        .assign(user=range(NODES), k=KINDS)
        .sample(frac=1, random_state=1)
        .pipe(numbered)
    )
    by_node = pd.Series(KINDS).rename_axis("user")
    for features, labels in (
        (table, table["k"][:70].sort_values()),
        (table.drop(columns="k"), by_node),
    ):
        trained = hopvec.train(ENDS, features=features, labels=labels, node_column="user", **QUICK)
        assert (trained.predict().sort_index() == KINDS).mean() > 0.9
    with pytest.raises(hopvec.Error, match="rows, or of their nodes"):
        hopvec.train(ENDS, features=table, labels=pd.Series(KINDS), node_column="user")
    with pytest.raises(hopvec.Error, match="so may the column 'user_id'"):
        hopvec.train(ENDS, features=table.rename(columns={"user": "user_id"}), labels=KINDS)


@pytest.mark.parametrize("graph", [EDGES, nx.Graph(ENDS.tolist())])
def test_embeddings_serve_as_features(graph):
    vectors = hopvec.embed(graph, **WALKS)
    labels = TABLE["kind"] if graph is EDGES else pd.Categorical(KINDS)
    assert hopvec.evaluate(vectors, labels)["micro_f1"] > 0.9
    assert (
        hopvec.train(graph, features=vectors, labels=labels, **QUICK).metrics["test_accuracy"] > 0.9
    )


@pytest.mark.parametrize(
    "labels",
    [pd.Categorical(KINDS > 0), pd.to_datetime(KINDS, unit="D"), [[kind, 3] for kind in KINDS]],
    ids=["truths", "dates", "lists"],
)
def test_no_kind_of_label_stays_among_the_features(labels):
    table = pd.DataFrame(X).assign(k=labels)
    found = [
        hopvec.train(ENDS, features=x, labels=table["k"], epochs=2).predict_proba()
        for x in (table, pd.DataFrame(X))
    ]
    pd.testing.assert_frame_equal(*found)


def test_nodes_may_have_several_classes():
    lists = pd.Series([["any"] * int(kind < 2) + [f"k{kind}"] for kind in KINDS], NAMES)
    marks = hopvec.train(EDGES, features=TABLE[["x", "y", "z"]], labels=lists, **QUICK).predict()
    assert list(marks.columns) == ["any", "k0", "k1", "k2"]
    assert (marks["any"] == (KINDS < 2)).mean() > 0.9


def test_subgraphs_are_classified_by_their_own_names():
    graph = nx.disjoint_union_all([(nx.star_graph(4), nx.path_graph(5))[n % 2] for n in range(20)])
    members = {f"g{n}": range(5 * n, 5 * n + 5) for n in range(20)}
    labels = pd.Series(["star", "path"] * 10, list(members))
    trained = hopvec.train(
        graph, "gin", features=np.ones((100, 1)), labels=labels, subgraphs=members
    )
    assert (trained.predict() == labels).all()


def test_a_regression_is_the_commands_and_never_reads_its_target(files):
    table = TABLE.assign(price=5e4 + 900 * X[:, 0] + RANDOM.normal(0, 300, NODES))
    with pytest.raises(hopvec.Error, match='use task="regression"'):
        hopvec.train(EDGES, features=table, labels=table["price"])
    trained = hopvec.train(EDGES, features=table, labels=table["price"], task="regression")
    assert any('"price" holds the labels' in line for line in trained.log)
    assert 0.6 < trained.metrics["test_r2"] < 0.99
    assert (trained.predict() - table["price"]).abs().mean() < 500
    table.to_csv(files / "x.csv")
    report = command(
        files,
        "train --method sage --task regression --input edges.csv --features x.csv "
        "--labels x.csv --label-column price",
    )
    assert report["test_rmse"] == trained.metrics["test_rmse"]
    with pytest.raises(hopvec.Error, match="no probabilities"):
        trained.predict_proba()


def test_the_linear_regression_of_evaluate_is_ridge():
    y = X @ [1, -2, 0.5] + 7 + RANDOM.normal(size=NODES)
    parts = np.where(np.arange(NODES) < 30, "train", "test")
    x, mean = X - X[:30].mean(axis=0), y[:30].mean()
    weights = np.linalg.solve(x[:30].T @ x[:30] + np.eye(3), x[:30].T @ (y[:30] - mean))
    error = np.mean((x[30:] @ weights + mean - y[30:]) ** 2)
    scores = hopvec.evaluate(X, y, split=parts, task="regression")
    assert (scores["rmse"], scores["r2"]) == pytest.approx(
        (error**0.5, 1 - error / y[30:].var()), 1e-5
    )


def test_results_pickle(model):
    copy = pickle.loads(pickle.dumps(model))
    assert copy.metrics == model.metrics
    assert copy.predict().equals(model.predict())
    assert copy.predict(EDGES, features=TABLE).equals(model.predict())
    vectors = hopvec.embed(EDGES, "sage", features=TABLE, dimensions=4, epochs=1)
    again = pickle.loads(pickle.dumps(vectors))
    np.testing.assert_allclose(
        again.model.embed(EDGES, features=TABLE).to_frame().loc[vectors.nodes], vectors, atol=1e-5
    )
    assert pickle.loads(pickle.dumps(vectors.plot())).nodes == vectors.nodes
    assert pickle.loads(pickle.dumps(hopvec.walks(ENDS)))[3] == hopvec.walks(ENDS)[3]
    answers = hopvec.train(ENDS, features=X, labels=KINDS, epochs=1).predict()
    assert pickle.loads(pickle.dumps(answers)).nodes == range(NODES)


def test_init_meets_its_nodes_by_name():
    yesterday = hopvec.embed(EDGES, **WALKS)
    today = nx.from_pandas_edgelist(EDGES)
    today.add_edge("a newcomer", "é7")
    for init in (yesterday, yesterday.to_frame()[::-1], dict(yesterday)):
        vectors = hopvec.embed(today, init=init, learning_rate=1e-9, **WALKS)
        assert vectors.metrics["initialized_nodes"] == NODES
        assert np.corrcoef(vectors["é3"], yesterday["é3"])[0, 1] > 0.999


def test_ctrl_c_saves_the_checkpoint_first(tmp_path):
    options = {"features": X, "labels": KINDS, "epochs": 3000, "deterministic": True}
    saving = options | {"checkpoint": tmp_path / "run"}
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        hopvec.train(
            ENDS, **saving, progress=lambda done, _: done == 1 and _thread.interrupt_main()
        )
    with pytest.raises(hopvec.Error, match="resume=True"):
        hopvec.train(ENDS, **saving)
    resumed = hopvec.train(ENDS, **saving, resume=True)
    assert 0 < resumed.metrics["resumed_steps"] < 3000
    np.testing.assert_array_equal(
        resumed.predict_proba(), hopvec.train(ENDS, **options).predict_proba()
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"learning_rat": 1}, 'did you mean "learning_rate"'),
        ({"lables": KINDS}, 'did you mean "labels"'),
        ({"labels": None}, "labels is required"),
        ({"labels": KINDS[1:]}, "labels has 89 values, but there are 90 nodes"),
        ({"labels": pd.Series(KINDS)}, 'labels, row 0: "0" is not one of the 90 nodes'),
        ({"labels": TABLE}, "label_column"),
        ({"labels": KINDS - 1 + (KINDS > 0)}, "unlabelled=-1"),
        ({"split": ["train"] * 89 + ["exam"]}, 'split, row 89: .* "exam"'),
        ({"features": TABLE[1:]}, f'"{NAMES[0]}", but features has no row'),
        ({"features": TABLE.assign(x=np.inf)}, 'features, row 0: column "x"'),
        ({"features": TABLE.reset_index()}, "set_index"),
        ({"features": None}, "needs features"),
        ({"task": "regression"}, 'labels, row 0: "cat" is no number'),
        ({"method": "node2vec"}, "hopvec.embed"),
        ({"heads": 2}, "heads has no effect"),
    ],
)
def test_bad_input_is_named(changes, message):
    with pytest.raises(hopvec.Error, match=message):
        hopvec.train(EDGES, **{"features": TABLE, "labels": TABLE["kind"]} | changes)


def test_a_model_names_what_it_lacks(model, tmp_path):
    with pytest.raises(hopvec.Error, match='lacks the column "plan"'):
        model.predict(EDGES, features=TABLE.drop(columns="plan"))
    model.save(tmp_path / "m")
    with pytest.raises(hopvec.Error, match="give the graph"):
        hopvec.load(tmp_path / "m").predict()


@pytest.mark.parametrize(
    ("function", "job"),
    [
        (hopvec.embed, "embed"),
        (hopvec.train, "train"),
        (hopvec.evaluate, "evaluate"),
        (hopvec.walks, "walk"),
        (hopvec.info, "info"),
        (hopvec.Embeddings.plot, "plot"),
    ],
)
def test_every_flag_is_a_documented_keyword(function, job):
    files = {
        "input",
        "embeddings",
        "model",
        "save_model",
        "output",
        "output_format",
        "predictions",
        "probabilities",
    }
    keywords = set(inspect.signature(function).parameters) - {"self"}
    flags = _keywords.flags(job)
    shown = {flag.keyword for flag in flags if flag.help and flag.keyword != "embeddings_header"}
    assert shown - files <= keywords
    assert keywords - {"graph", "vectors", "progress", "keep_on_device"} <= {
        f.keyword for f in flags
    }
    assert all(keyword in function.__doc__ for keyword in keywords)
    assert "--" not in function.__doc__.replace("--json", "")


def test_methods_lists_keywords():
    (deepwalk,) = (method for method in hopvec.methods() if method["method"] == "deepwalk")
    assert deepwalk["defaults"]["walk_length"] == "80"
