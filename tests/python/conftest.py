import sys
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
import torch

import hopvec
import hopvec.torch


@pytest.fixture(params=["cpu", *["cuda"] * torch.cuda.is_available()])
def device(request):
    """Makes each device the default in turn."""
    torch.manual_seed(0)
    with torch.device(request.param):
        yield request.param


@pytest.fixture
def topologies(monkeypatch):
    """Lists whether each topology that is made is tuned for reuse."""
    made, make = [], hopvec._core.Topology
    monkeypatch.setattr(hopvec._core, "Topology", lambda *a: made.append(a[-2]) or make(*a))
    return made


@pytest.fixture
def gpu(monkeypatch):
    """Takes CUDA's branches on any device. Only the native context keeps its real stream."""
    state = SimpleNamespace(stream=1, capturing=False)

    @contextmanager
    def capture():
        state.capturing = True
        try:
            yield
        finally:
            state.capturing = False

    for name, module in sys.modules.copy().items():
        if name.startswith("hopvec.torch._"):
            monkeypatch.setattr(module, "is_capturing", lambda _: state.capturing, raising=False)
            if not name.endswith("_runtime"):
                monkeypatch.setattr(module, "stream_of", lambda _: state.stream, raising=False)
    state.capture = capture
    return state
