"""PyTorch Geometric is optional. Where it is installed, its code tells our classes by its own."""

import importlib
import importlib.util
from collections.abc import Callable
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])

INSTALLED = importlib.util.find_spec("torch_geometric") is not None


def pygs(path: str, otherwise: Any = None) -> Any:
    """What has this name under torch_geometric."""
    module, _, name = f"torch_geometric.{path}".rpartition(".")
    return getattr(importlib.import_module(module), name) if INSTALLED else otherwise


def scripted_from(module: str) -> Callable[[F], F]:
    """TorchScript cannot call the kernels, so it is given PyG's function of the same name."""

    def mark(function: F) -> F:
        if INSTALLED:
            vars(function)["__prepare_scriptable__"] = lambda: pygs(f"{module}.{function.__name__}")
        return function

    return mark
