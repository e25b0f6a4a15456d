"""Recommendation and triples."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import hopvec

# A user likes the items of its group, and one of those is the test.
PAIRS = np.array([(user, item) for user in range(40) for item in range(user % 4, 24, 4)])
IS_TEST = PAIRS[:, 1] // 4 == PAIRS[:, 0] // 4 % 6
SMALL = {"dimensions": 8, "epochs": 30, "bipartite": True}
FORMS = {
    "table": lambda pairs: pd.DataFrame(pairs, columns=["user", "item"]),
    "array": lambda pairs: pairs,
    "matrix": lambda pairs: scipy.sparse.csr_matrix((np.ones(len(pairs)), pairs.T)),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_recommends_scores_and_evaluates(form):
    train, test = form(PAIRS[~IS_TEST]), form(PAIRS[IS_TEST])
    model = hopvec.embed(train, "lightgcn", **SMALL).model
    best = model.recommend(train, top=1)
    assert sorted([user, item] for user, item, _ in best) == PAIRS[IS_TEST].tolist()
    np.testing.assert_allclose(model.score(best.to_frame()), best.scores, atol=1e-5)
    report = hopvec.evaluate(train, test=test, task="recommend", method="lightgcn", k=1, **SMALL)
    assert report["recall_at_k"] == 1


def test_triples_keep_their_relations(tmp_path):
    rows = [(f"n{i}", "next", f"n{(i + 1) % 30}") for i in range(30)]
    rows += [(tail, "last", head) for head, _, tail in rows]
    triples = pd.DataFrame(rows, columns=["head", "relation", "tail"])
    small = {"dimensions": 32, "epochs": 60}
    hopvec.embed(triples[1:], "complex", **small).model.save(tmp_path / "m")
    model = hopvec.load(tmp_path / "m")
    assert model.relations == ["last", "next"]
    assert model.recommend(triples[1:], top=1, relation="next")[0][:2] == ("n0", "n1")
    assert model.score(triples[:1]) > model.score(triples[:1].assign(relation="last"))
    with pytest.raises(hopvec.Error, match='row 0: the model has no node "x"'):
        model.score(triples[:1].assign(head="x"))
    report = hopvec.evaluate(graph=triples[1:], test=triples[:1], method="complex", **small)
    assert report["mrr"] == 1


def test_a_network_embeds_the_graph_that_it_is_given():
    features = np.random.default_rng(0).normal(size=(40, 3))
    vectors = hopvec.embed(PAIRS, "gcn", features=features, objective="links", epochs=1)
    (score,) = vectors.model.score(([0], [5]), graph=PAIRS, features=features)
    assert score == pytest.approx(vectors[0] @ vectors[5], abs=1e-5)
    assert vectors.model.recommend(PAIRS, 1, features=features).sources == list(range(40))
