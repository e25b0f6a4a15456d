"""Representation learning on graphs. `hopvec.torch` has the kernels as PyTorch operators."""

from hopvec._core import Error, OutOfMemory
from hopvec._core import version as __version__
from hopvec._embed import Embeddings, embed

__all__ = ["Embeddings", "Error", "OutOfMemory", "__version__", "embed"]
