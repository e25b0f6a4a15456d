"""An epoch of examples/switch_from_pyg.py, with hopvec's import or with PyG's."""

from functools import partial
from typing import Any

import torch
from programs import HERE
from protocol import Outcome, Task, serve
from torch_graph import Graph
from torch_timing import Run, Settings, fastest, set_up

SCRIPT = HERE.parent.parent / "examples" / "switch_from_pyg.py"


def script_epoch(task: Task, layers: str) -> Outcome:
    graph = Graph(task)
    script: dict[str, Any] = {"__name__": SCRIPT.stem}
    exec(SCRIPT.read_text().replace("from hopvec.torch import", f"from {layers} import"), script)
    x = graph.random_rows(script["WIDTH"])
    labels = torch.arange(graph.nodes, device=task.device) % script["CLASSES"]

    def epoch(form: str) -> Run:
        edges = graph.csr(torch.int32)
        if form == "edge index":
            edges = edges.to_sparse_coo().indices().flip(0)
        run: Run = script["Training"](x, edges, labels).epoch
        return run

    settings: Settings = {form: partial(epoch, form) for form in ("CSR", "edge index")}
    return fastest(settings, task.device)


def run(task: Task) -> Outcome:
    set_up(task)
    return script_epoch(task, "hopvec.torch")


if __name__ == "__main__":
    serve(run)
