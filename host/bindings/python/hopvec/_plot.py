from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hopvec import _core, _tables
from hopvec._job import Job


@dataclass(repr=False, eq=False)
class Plot:
    """A picture that a notebook shows. Row i of `coordinates` belongs to `nodes[i]`."""

    nodes: Sequence[Hashable]
    coordinates: NDArray[np.float32]
    svg: str

    def save(self, path: str | PathLike[str]) -> None:
        """Writes the SVG, whole or not at all."""
        if Path(path).suffix.lower() not in ("", ".svg"):
            raise _core.Error(
                f"a plot is saved as SVG, so its path cannot end in {Path(path).suffix}"
            )
        _core.save_text(path, self.svg)

    def to_frame(self) -> Any:
        """The columns x and y, indexed by node."""
        return _tables.labelled(self.coordinates, self.nodes, ["x", "y"])

    def _repr_svg_(self) -> str:
        return self.svg

    def __repr__(self) -> str:
        return f"Plot({len(self.nodes)} nodes)"


def plot(vectors: Any, labels: Any, options: Mapping[str, Any]) -> Plot:
    job = Job("plot", options)
    nodes = job.give_vectors("embeddings", vectors)
    job.give_values("labels", labels, nodes)
    job.run()
    return Plot(*job.result("points", *job.rows(nodes)), job.results["picture"])
