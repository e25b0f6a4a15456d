"""PyTorch Geometric is optional. Where it is installed, its code tells our classes by its own."""

import importlib
from collections.abc import Callable
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])


def _imports() -> bool:
    try:
        importlib.import_module("torch_geometric")
    except (ImportError, AttributeError):  # Such as one that is too old for this PyTorch.
        return False
    return True


INSTALLED = _imports()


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
