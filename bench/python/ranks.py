"""Times jobs of several ranks, and tables in partitions, beside one process with whole tables. Each
process has one CPU thread. It needs only the standard library, and Open MPI."""

import argparse
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from programs import DEFAULT_BIN, ProgramError, markdown_table, output_of
from whole_jobs import EDGES, NODE_DATA, Setting, folder_of

MPIRUN = "mpirun --allow-run-as-root --oversubscribe --bind-to none -n"


@dataclass(frozen=True)
class Row:
    name: str
    graph: str
    arguments: str
    target: str
    ranks: int = 2
    cut: str = ""  # The flags that only the second side has.


DEEPWALK = "embed --method deepwalk"
SAGE = "train --method sage --fanout 25,10 --batch-size 1024 --epochs 3"
ROWS = [
    Row("replicas", "github", DEEPWALK, "1.6x as fast"),
    Row("partitions", "github", DEEPWALK, "0.4x as fast", 1, "--memory-limit 16M"),
    Row("sage", "planted-2m", SAGE, "1.6x as fast"),
    Row("gcn", "planted-2m", "train --method gcn --epochs 50", "1.4x as fast"),
    Row(
        "shards",
        "planted-3m",
        f"{DEEPWALK} --num-walks 1 --walk-length 10",
        "0.45x the memory",
        4,
        "--memory-limit 1G",
    ),
]


@dataclass(frozen=True)
class Run:
    seconds: float  # Of training, with its planning.
    peak_bytes: int  # Of the process that held the most, counting all that it shares.
    score: float | None
    partitions: int


def run(row: Row, setting: Setting, ranks: int = 1, flags: str = "", scored: bool = True) -> Run:
    folder, hopvec = folder_of(row.graph, setting), setting.bin / "hopvec"
    trains = row.arguments.startswith("train")
    with tempfile.TemporaryDirectory() as work, tempfile.TemporaryFile("w+") as said:
        result = Path(work, "model.safetensors" if trains else "vectors.npz")
        command = [*MPIRUN.split(), str(ranks)] if ranks > 1 else []
        command += [str(hopvec), *row.arguments.split(), *flags.split()]
        command += ["--model" if trains else "--output", str(result)]
        for flag, names in (EDGES | NODE_DATA if trains else EDGES).items():
            command += [f"{flag}={folder / name}" for name in names if (folder / name).exists()]
        command += ["--device", setting.device, "--workers", "1", "--json"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=said) as process:
            printed = process.stdout.read() if process.stdout else b""
            _, status, usage = os.wait4(process.pid, 0)
        if status != 0:
            said.seek(0)
            raise ProgramError(f"{shlex.join(command)} failed: {said.read()}")
        report = json.loads(printed)
        score = report.get("test_accuracy")
        if scored and not trains and (folder / "labels.tsv").exists():
            files: list[str | Path] = ["--embeddings", result, "--labels", folder / "labels.tsv"]
            scores = output_of([hopvec, "evaluate", *files, "--repeats", 3, "--json"])
            score = json.loads(scores)["micro_f1"]
    return Run(report["train_seconds"], usage.ru_maxrss << 10, score, report.get("partitions", 1))


def ceiling(row: Row, setting: Setting, alone: float) -> float:
    """The speed-up of ranks that need nothing of each other: that many jobs at once."""
    with ThreadPoolExecutor(row.ranks) as pool:
        copies = pool.map(lambda _: run(row, setting, scored=False), range(row.ranks))
        return row.ranks * alone / max(copy.seconds for copy in copies)


def compare(row: Row, setting: Setting, repeats: int) -> list[str]:
    print(f"Timing {row.name}", file=sys.stderr)
    turns = [(run(row, setting), run(row, setting, row.ranks, row.cut)) for _ in range(repeats)]
    sides = list(zip(*turns, strict=True))
    alone, cut = (statistics.median(one.seconds for one in side) for side in sides)
    first, second = turns[0]
    has_cores = 1 < row.ranks <= len(os.sched_getaffinity(0))
    return [
        row.name,
        row.graph,
        f"{row.ranks}; {second.partitions}",
        f"{alone:.2f}; {cut:.2f}",
        f"{alone / cut:.2f}x",
        f"{ceiling(row, setting, alone):.2f}x" if has_cores else "",
        f"{second.peak_bytes / first.peak_bytes:.2f}x",
        "; ".join(f"{one.score:.3f}" for one in turns[0] if one.score is not None),
        row.target,
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    names = [row.name for row in ROWS]
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"of {', '.join(names)}")
    parser.add_argument("--device", default="cpu", help="cpu (the default) or cuda")
    parser.add_argument("--repeats", type=int, default=3, help="the median counts")
    parser.add_argument("--bin", type=Path, default=DEFAULT_BIN, help="with hopvec")
    options = parser.parse_args()
    if unknown := set(options.rows) - set(names):
        parser.error(f"no row is named {unknown.pop()}")
    setting = Setting(options.bin, DEFAULT_BIN.parent / "compare", options.device, 1)
    chosen = [row for row in ROWS if row.name in (options.rows or names)]
    header = ["row", "graph", "ranks; partitions", "seconds", "speed-up", "ceiling", "peak memory"]
    cells = [compare(row, setting, options.repeats) for row in chosen]
    print(markdown_table([*header, "scores", "target"], cells), end="")


if __name__ == "__main__":
    try:
        main()
    except ProgramError as failure:
        sys.exit(f"ranks.py: {failure}")
