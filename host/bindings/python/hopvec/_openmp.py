"""Loads PyTorch's OpenMP runtime before ours can be, so that their threads do not compete."""

import ctypes
import importlib.util
import sys
from pathlib import Path

# The newest of its interfaces that the library calls.
_NEEDED = b"OMP_5.0\0"

_torch = None if "torch" in sys.modules else importlib.util.find_spec("torch")
if _torch is not None and _torch.origin is not None:
    for _runtime in Path(_torch.origin).parent.glob("lib/libgomp*.so*"):
        if _NEEDED in _runtime.read_bytes():
            ctypes.CDLL(str(_runtime))
