import io

import numpy as np
import pandas as pd
import pytest

import hopvec

try:
    import polars as pl
    import pyarrow as pa
except ImportError:
    pytestmark = pytest.mark.skip("it needs Polars and pyarrow")

WALKS = {"dimensions": 4, "walk_length": 8, "deterministic": True}
UNTIDY = ["a b", 'say "x"', "=1+1", "#c", "007", "7", "NA", "é,ü", "{k}", "10"]


def forms(frame, folder, name):
    """`frame` has no index to keep."""
    frame.to_parquet(folder / f"{name}.parquet")
    texts = [column for column in frame if frame[column].dtype.kind in "OT"]
    arrow = pa.Table.from_pandas(frame, preserve_index=False)
    chunked = pa.concat_tables([arrow[:2], arrow[2:]])
    polars = pl.from_arrow(arrow)
    return [
        frame.astype(dict.fromkeys(texts, object)),
        frame.astype(dict.fromkeys(texts, "category")),
        frame.convert_dtypes(),
        frame.convert_dtypes(dtype_backend="pyarrow"),
        chunked,
        pa.concat_tables([arrow[:1], arrow]).combine_chunks()[1:],
        polars,
        polars.cast(dict.fromkeys(texts, pl.Categorical)).lazy(),
        polars.to_arrow(compat_level=pl.CompatLevel.newest()),
        folder / f"{name}.parquet",
    ]


@pytest.mark.filterwarnings("ignore:.*not a whole number")
@pytest.mark.parametrize("seed", range(4))
def test_every_table_of_edges_is_read_as_its_file_is(seed, tmp_path):
    random = np.random.default_rng(seed)
    names = UNTIDY if seed % 2 else [-3, 0, 999_999, 1_000_000, 2**40, 2**62 + 1]
    frame = pd.DataFrame({"note": "x", "weight": random.integers(1, 9, 40) / 4})
    frame["to"], frame["from"] = random.choice(np.array(names, object), (2, 40)).tolist()
    frame.to_csv(tmp_path / "edges.csv", index=False)
    expected = hopvec.embed(tmp_path / "edges.csv", weighted=True, directed=True, **WALKS)
    for table in [frame, *forms(frame, tmp_path, "edges")]:
        vectors = hopvec.embed(table, directed=True, **WALKS)
        assert set(vectors) == set(names)
        assert [str(node) for node in vectors] == expected.nodes
        np.testing.assert_array_equal(vectors, expected)
    assert not hopvec.info(frame, weighted=False)["weighted"]


def test_every_table_of_features_is_read_as_its_file_is(tmp_path):
    count = len(UNTIDY)
    edges = pd.DataFrame({"source": UNTIDY, "target": np.roll(UNTIDY, 1)})
    frame = pd.DataFrame(
        {"x": np.linspace(0, 1, count), "id": UNTIDY, "on": np.arange(count) % 3 == 0}
    )
    frame["plan"] = ["free", None, "pro", "free", "pro"] * 2
    frame["visits"] = pd.array([1, None, 5, 2, 9] * 2, "Int64")
    frame["y"] = ["p", "q"] * 5
    frame.to_csv(tmp_path / "x.csv", index=False)
    options = {"dimensions": 4, "epochs": 2, "node_column": "id", "label_column": "y"}
    expected = hopvec.train(
        edges, features=tmp_path / "x.csv", labels=tmp_path / "x.csv", **options
    )
    for table in forms(frame, tmp_path, "x"):
        chances = hopvec.train(edges, features=table, labels=table, **options).predict_proba()
        assert list(chances.index) == UNTIDY
        np.testing.assert_array_equal(chances, expected.predict_proba().loc[UNTIDY])
    polars = pl.from_pandas(frame)
    predicted = hopvec.train(
        pl.from_pandas(edges), features=polars, labels=polars["y"], dimensions=4, epochs=2
    ).predict()
    assert predicted.nodes == UNTIDY
    assert list(predicted) == list(expected.predict()[UNTIDY])


def test_a_parquet_file_keeps_its_index_and_dates_are_numbers(tmp_path):
    days = pd.date_range("2024-01-01", periods=4, tz="Europe/Paris")
    frame = pd.DataFrame({"day": days, "wait": days - days[0]}, index=list("dcba"))
    frame.to_parquet(tmp_path / "x.parquet")
    edges = pd.DataFrame({"u": list("abc"), "v": list("bcd")})
    plain = pd.DataFrame({"day": range(4), "wait": range(4)}, frame.index)
    vectors = [
        hopvec.embed(edges, "sage", features=x, dimensions=4, epochs=1, learning_rate=1e-9)
        for x in (plain, frame, tmp_path / "x.parquet")
    ]
    np.testing.assert_allclose(vectors[1:], [vectors[0]] * 2, atol=1e-3)


def test_ids_are_names():
    frame = pd.DataFrame({"a": 1_000_000 + np.arange(4), "b": 1_000_010.0 + np.arange(4)})
    assert list(hopvec.embed(frame, **WALKS)) == [*frame["a"], *frame["b"]]
    assert hopvec.embed(frame.astype(int).astype(str), **WALKS).nodes[0] == "1000000"
    assert (
        hopvec.embed(
            frame[["a", "a"]].set_axis(["user", "item"], axis=1), bipartite=True, **WALKS
        ).nodes[0]
        == "left:1000000"
    )


@pytest.mark.parametrize(
    ("text", "keywords", "message"),
    [
        ("u,v\n1,2\n3,\n", {}, 'row 1: column "v" names no node'),
        ("u,v\na,b\n,c\n", {}, 'row 1: column "u" names no node'),
        ("u,v,weight\n1,2,1\n2,3,-1\n", {}, 'row 1: the weight in column "weight" is "-1"'),
        ("u,v,weight\n1,2,\n2,3,1\n", {}, "row 0: the weight .* is missing"),
        ("u,v,weight\n1,2,1e-60\n", {}, "row 0: .* 32 bits"),
        ("u,v\n1,2\n", {"source_column": "w"}, 'source_column "w"'),
        ("u,v\n1,2\n", {"header": True}, "only for a graph in a file"),
        ("u\n1\n", {}, "1 column"),
        ("u,v\n", {}, "no edges"),
        ("user_id,item_id\n1,2\n2,1\n", {}, "bipartite=True"),
        ("id,p,q\n0,a,b\n1,b,c\n", {}, "source_column and target_column"),
    ],
)
def test_a_bad_table_is_named(text, keywords, message):
    frame = pd.read_csv(io.StringIO(text))
    for table in (frame, pl.from_pandas(frame), pa.Table.from_pandas(frame)):
        with pytest.raises(hopvec.Error, match=message):
            hopvec.walks(table, **keywords)


def test_a_bad_parquet_file_is_named(tmp_path):
    with pytest.raises(hopvec.Error, match=r"e\.parquet: No such file"):
        hopvec.info(tmp_path / "e.parquet")
    (tmp_path / "e.parquet").write_text("1 2\n")
    with pytest.raises(hopvec.Error, match=r"cannot read .*e\.parquet"):
        hopvec.info(tmp_path / "e.parquet")
