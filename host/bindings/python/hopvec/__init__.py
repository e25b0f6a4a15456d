"""Representation learning on graphs. `hopvec.torch` has the kernels as PyTorch operators."""

from hopvec import _openmp  # noqa: F401
from hopvec._arrays import DeviceArray, NodeArray
from hopvec._core import Error, OutOfMemory
from hopvec._core import version as __version__
from hopvec._embed import Embeddings, embed, load_embeddings
from hopvec._inspect import Walks, evaluate, info, methods, walks
from hopvec._links import Links
from hopvec._model import Model, load, train
from hopvec._plot import Plot

__all__ = [
    "DeviceArray",
    "Embeddings",
    "Error",
    "Links",
    "Model",
    "NodeArray",
    "OutOfMemory",
    "Plot",
    "Walks",
    "__version__",
    "embed",
    "evaluate",
    "info",
    "load",
    "load_embeddings",
    "methods",
    "train",
    "walks",
]
