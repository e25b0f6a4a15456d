"""hopvec's side of each row: hopvec_bench for a kernel, and the hopvec command for a whole job."""

import functools
import json
import statistics
import struct
import sys
import time
from pathlib import Path

from programs import Server, output_of, served
from protocol import (
    GCN_DROPOUT,
    GCN_EPOCHS,
    GCN_HIDDEN,
    GCN_SEEDS,
    PAIRS,
    WALKS_PER_NODE,
    Outcome,
    Task,
)


def hopvec_bench(programs: Path, task: Task, *arguments: str | int) -> str:
    return output_of(
        [
            *(programs / "hopvec_bench", *arguments, "--device", task.device),
            *("--threads", task.threads, "--graphs", task.graph),
            *("--cache", Path(task.input).parent),
        ]
    )


def counters(programs: Path, task: Task, family: str, *options: str | int) -> dict[str, float]:
    """Of a case that hopvec_bench has checked against the reference."""
    chosen = (f"--benchmark_filter=^{family}/", "--benchmark_format=json")
    report = hopvec_bench(programs, task, "--no-baselines", *options, *chosen)
    case: dict[str, float] = json.loads(report)["benchmarks"][0]
    return case


def aggregation(programs: Path, task: Task) -> Outcome:
    case = counters(programs, task, "aggregate", "--widths", task.variant)
    return Outcome(case["median_ms"] / 1e3)


def aggregation_renumbered(programs: Path, task: Task) -> Outcome:
    case = counters(programs, task, "aggregate_renumbered", "--widths", task.variant)
    return Outcome(case["median_ms"] / 1e3)


def sage_layer(programs: Path, task: Task) -> Outcome:
    case = counters(programs, task, "layer_training", "--layers", task.variant)
    return Outcome(case["median_ms"] / 1e3)


def sampled_sage(programs: Path, task: Task) -> Outcome:
    return Outcome(json.loads(hopvec_bench(programs, task, "epoch"))["epoch_seconds"])


def pyg_script(programs: Path, task: Task) -> Outcome:
    return served(sys.executable, "switched_script.py", [task])[0]


@functools.cache
def step_server(threads: int) -> Server:
    """One for all rows and both sides, since importing PyG takes longer than a row."""
    return Server(sys.executable, "torch_steps.py", threads)


def torch_step(programs: Path, task: Task) -> Outcome:
    return step_server(task.threads).answer(task)


def torch_model(programs: Path, task: Task) -> Outcome:
    """In a process of its own, as compilers and profilers leave traces."""
    return served(sys.executable, "torch_models.py", [task])[0]


def pair_loss(programs: Path, task: Task) -> Outcome:
    case = counters(programs, task, "pair_loss", "--widths", task.variant, "--pairs", PAIRS)
    return Outcome(case["median_ms"] / 1e3)


def skipgram(programs: Path, task: Task) -> Outcome:
    return Outcome(1e6 / counters(programs, task, "skipgram", "--widths", task.variant)["items/s"])


def walks(programs: Path, task: Task) -> Outcome:
    return Outcome(1e6 / counters(programs, task, "walk")["items/s"])


def node2vec(programs: Path, task: Task) -> Outcome:
    with Path(task.input).open("rb") as file:
        (nodes,) = struct.unpack("q", file.read(8))
    options = ("--biases", task.variant, "--walks", str(WALKS_PER_NODE * nodes))
    case = counters(programs, task, "node2vec", *options)
    return Outcome((case["plan_ms"] + case["median_ms"]) / 1e3)


def hopvec(programs: Path, task: Task, *arguments: str | int | Path) -> str:
    edges = next(Path(task.input).glob("edges.tsv*"))
    common = ("--input", edges, "--device", task.device, "--workers", task.threads, "--json")
    return output_of([programs / "hopvec", *arguments, *common])


def gcn(programs: Path, task: Task) -> Outcome:
    files = (
        *("--features", Path(task.input, "features.mtx.gz")),
        *("--labels", Path(task.input, "labels.tsv"), "--split", Path(task.input, "split.tsv")),
        *("--model", Path(task.work, "model.safetensors")),
    )
    model = ("--epochs", GCN_EPOCHS, "--dimensions", GCN_HIDDEN, "--dropout", str(GCN_DROPOUT))
    command = ("train", "--method", "gcn", *model, *files)
    reports = [
        json.loads(hopvec(programs, task, *command, "--seed", seed)) for seed in range(GCN_SEEDS)
    ]
    return Outcome(
        statistics.median(report["train_seconds"] / report["epochs"] for report in reports),
        score=statistics.mean(report["test_accuracy"] for report in reports),
    )


def deepwalk(programs: Path, task: Task) -> Outcome:
    options = ("--dimensions", task.variant, "--output", Path(task.work, "hopvec.txt"))
    start = time.perf_counter()
    hopvec(programs, task, "embed", "--method", "deepwalk", *options)
    return Outcome(time.perf_counter() - start)


def eigenmaps(programs: Path, task: Task) -> Outcome:
    options = ("--dimensions", task.variant, "--output", Path(task.work, "hopvec.txt"))
    report = hopvec(programs, task, "embed", "--method", "eigenmaps", *options)
    return Outcome(json.loads(report)["train_seconds"])
