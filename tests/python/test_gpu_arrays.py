"""Arrays on a GPU. Without a card they are the emulated back end's, in a process of their own."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import hopvec

EMULATED = Path(__file__).parents[2] / "build/lib/emulated/libhopvec_cuda.so"
NODES = 24
EDGES = np.array([(v, (v + step) % NODES) for v in range(NODES) for step in (2, 6)])
LABELS = np.arange(NODES) % 2
SMALL = {"dimensions": 4, "device": "cuda", "strict_fp32": True}


class Ends(hopvec.DeviceArray):
    """With as much of CuPy as an array of edges needs."""

    ndim = 1

    def __init__(self, places):
        self.places = np.asarray(places)
        super().__init__(places._exporter)

    def min(self):
        return self.places.min()

    def max(self):
        return self.places.max()


def check_results_stay_and_serve_as_inputs():
    fetched, fetch = [], hopvec._core.fetch
    hopvec._core.fetch = lambda *arguments: fetched.append(1) or fetch(*arguments)
    walks = {"walk_length": 5, "num_walks": 1, "window_size": 2, "deterministic": True, **SMALL}
    vectors = hopvec.embed(EDGES, keep_on_device=True, **walks)
    assert vectors.__dlpack_device__() == (2, 0)
    options = {"labels": LABELS, "epochs": 3, **SMALL}
    model = hopvec.train(EDGES, "gcn", features=vectors.vectors, keep_on_device=True, **options)
    chances = model.predict_proba(
        EDGES, features=vectors.vectors, keep_on_device=True, strict_fp32=True
    )
    nearest = vectors.most_similar(3, 2)
    assert chances.__dlpack_device__() == (2, 0)
    assert not fetched

    on_host = hopvec.embed(EDGES, **walks)
    np.testing.assert_array_equal(vectors, on_host)
    assert [node for node, _ in nearest] == [node for node, _ in on_host.most_similar(3, 2)]
    expected = hopvec.train(EDGES, "gcn", features=on_host.vectors, **options)
    for result in (chances, model.predict_proba(), pickle.loads(pickle.dumps(chances))):
        np.testing.assert_allclose(result, expected.predict_proba(), atol=1e-5)
    np.testing.assert_allclose(
        model.predict_proba(EDGES, features=vectors.vectors, device="cpu"), chances, atol=1e-5
    )

    classes = Ends(model.predict())  # Zeros and ones, which can stand for two nodes.
    np.testing.assert_array_equal(classes.places, expected.predict())
    fetched.clear()
    x = np.eye(classes.max() + 1, 4, dtype=np.float32)
    loops = model.predict_proba((classes, classes), features=x, strict_fp32=True)
    assert not fetched
    np.testing.assert_allclose(
        loops, model.predict_proba((classes.places,) * 2, features=x, device="cpu"), atol=1e-5
    )
    steps = hopvec.walks(EDGES, walk_length=4, device="cuda", keep_on_device=True).steps
    np.testing.assert_array_equal(steps, hopvec.walks(EDGES, walk_length=4, device="cpu").steps)


@pytest.mark.skipif(not EMULATED.exists(), reason="built without CUDA")
def test_on_the_emulated_gpu():
    variables = os.environ | {"LD_PRELOAD": str(EMULATED)}
    done = subprocess.run([sys.executable, __file__], env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_tensors_are_used_and_taken_where_they_lie(device, monkeypatch):
    import torch

    x = torch.randn(4, NODES, dtype=torch.float64, requires_grad=True).T
    options = {"epochs": 3, "dimensions": 4, "strict_fp32": True}
    expected = hopvec.train(
        EDGES, features=x.detach().cpu().float().numpy(), labels=LABELS, **options
    )
    if device == "cpu":  # It takes the branches for a GPU, up to the capsule.
        monkeypatch.setattr(
            torch.Tensor, "__dlpack__", lambda tensor, *_, **__: torch.to_dlpack(tensor)
        )
        monkeypatch.setattr(
            hopvec._arrays, "gpu_of", lambda array: "cpu" if torch.is_tensor(array) else None
        )
    model = hopvec.train(
        torch.tensor(EDGES), features=x, labels=torch.tensor(LABELS), keep_on_device=True, **options
    )
    chances = torch.from_dlpack(model.predict_proba())
    assert chances.device.type == device
    np.testing.assert_allclose(chances.cpu(), expected.predict_proba(), atol=1e-4)


if __name__ == "__main__":
    check_results_stay_and_serve_as_inputs()
