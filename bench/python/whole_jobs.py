"""Times whole runs of the hopvec command, phase by phase. It needs only the standard library."""

import argparse
import dataclasses
import json
import os
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

from programs import DEFAULT_BIN, ProgramError, data_set, markdown_table, output_of

PLAIN_WRITES_ALLOWED = 1.3
PHASES = ("read", "device_start", "train", "plan", "write")
WITH_NODE_DATA = "--labels labels.tsv --features features.npy"

# The files that a graph's folder may have, by their flags.
EDGES = {"--input": ["edges.tsv", "edges.tsv.gz"]}
NODE_DATA = {
    "--features": ["features.npy", "features.mtx.gz"],
    "--labels": ["labels.tsv"],
    "--split": ["split.tsv"],
}

# The arguments of `hopvec generate`. Any other graph is a data set in HOPVEC_DATA.
GENERATED = {
    "planted-62m": f"--nodes 2400000 --edges 62000000 {WITH_NODE_DATA}",
    "rmat-5m": "--kind rmat --nodes 2000000 --edges 5000000",
    "planted-3m": "--nodes 1100000 --edges 3000000",
    "planted-2m": f"--nodes 200000 --edges 2000000 {WITH_NODE_DATA}",
    "tiny": f"--nodes 100 {WITH_NODE_DATA}",
}


@dataclass(frozen=True)
class Job:
    name: str
    graph: str
    arguments: str
    result: str  # The name of the file that it writes.
    judged: tuple[str, ...] = ("all",)  # The phases that a target is for.
    cuda_target: float | None = None  # Seconds on an H100.
    cpu_target: float | None = None  # Seconds on two cores.


ONE_WALK = "embed --method deepwalk --num-walks 1"
LEAST_TRAINING = f"{ONE_WALK} --walk-length 2"
FILES = ("read", "write")

# The job that may take longest is last, so that a deadline costs the least.
JOBS = [
    Job("node2vec", "planted-62m", "embed --q 0.5 --num-walks 1", "z.npy", cuda_target=4),
    Job("deepwalk", "rmat-5m", "embed --method deepwalk", "z.npy", cuda_target=1.7),
    Job("dngr", "blogcatalog", "embed --method dngr", "z.npy", ("train",), cuda_target=0.7),
    Job("gnn", "cora", "train --method gnn", "m.safetensors", ("train",), cuda_target=0.7),
    Job("sage", "planted-62m", "train --method sage --fanout 10,10 --epochs 2", "m.safetensors"),
    Job("whole", "planted-2m", ONE_WALK, "z.npy"),
    Job("partitions", "planted-2m", f"{ONE_WALK} --memory-limit 135M", "z.npy"),
    Job("to_npy", "planted-3m", LEAST_TRAINING, "z.npy", FILES, cpu_target=1.5),
    Job("to_text", "planted-3m", LEAST_TRAINING, "z.emb", FILES, cpu_target=7),
    Job("netmf", "rmat-5m", "embed --method netmf", "z.npy", cuda_target=5),
]


@dataclass(frozen=True)
class Setting:
    bin: Path
    cache: Path
    device: str
    threads: int
    small: bool = False
    limit: float | None = None


@dataclass
class Timing:
    job: str
    graph: str
    judged: tuple[str, ...]
    target: float | None
    seconds: dict[str, float] = field(default_factory=dict)  # By phase, "all" and "plain_write".
    report: dict[str, object] = field(default_factory=dict)  # What hopvec printed.
    error: str = ""


def chosen_jobs(names: list[str], device: str) -> list[Job]:
    by_name = {job.name: job for job in JOBS}
    for name in names:
        if name not in by_name:
            raise ProgramError(f"no job is named {name}; there are {', '.join(by_name)}")
    usual = [job for job in JOBS if device != "cpu" or job.cpu_target]
    return [by_name[name] for name in names] or usual


def graph_of(job: Job, setting: Setting) -> str:
    return "tiny" if setting.small else job.graph


def folder_of(graph: str, setting: Setting) -> Path:
    """Generates the graph, unless the cache has it. hopvec writes the edges last, and whole."""
    if graph not in GENERATED:
        return data_set(graph)
    folder = setting.cache.resolve() / graph
    if not (folder / "edges.tsv").exists():
        folder.mkdir(parents=True, exist_ok=True)
        arguments = ("generate", *GENERATED[graph].split(), "--output", "edges.tsv")
        output_of([setting.bin.resolve() / "hopvec", *arguments], folder)
    return folder


def file_arguments(job: Job, folder: Path, result: Path) -> list[str | Path]:
    trains = job.arguments.startswith("train")
    arguments: list[str | Path] = ["--model" if trains else "--output", result]
    for flag, names in (EDGES | NODE_DATA if trains else EDGES).items():
        for name in names:
            if (folder / name).exists():
                arguments += [flag, folder / name]
    return arguments


def plain_write_seconds(path: Path, size: int) -> float:
    """To the disk itself, as hopvec's files go."""
    block = memoryview(os.urandom(1 << 22))
    start = time.perf_counter()
    with path.open("wb", buffering=0) as file:
        while size > 0:
            size -= file.write(block[:size])
        os.fsync(file.fileno())
    return time.perf_counter() - start


def run(job: Job, setting: Setting, timing: Timing) -> None:
    folder = folder_of(timing.graph, setting)
    with tempfile.TemporaryDirectory() as work:
        result = Path(work, job.result)
        command: list[str | int | Path] = [
            *(setting.bin / "hopvec", *job.arguments.split(), *file_arguments(job, folder, result)),
            *("--device", setting.device, "--workers", setting.threads, "--json"),
        ]
        start = time.perf_counter()
        printed = output_of(command, limit=setting.limit)
        timing.seconds["all"] = time.perf_counter() - start
        timing.report = report = json.loads(printed)
        timing.seconds |= {p: report[f"{p}_seconds"] for p in PHASES if f"{p}_seconds" in report}
        if job.judged == FILES:
            size = result.stat().st_size
            result.unlink()
            timing.seconds["plain_write"] = plain_write_seconds(result, size)


def time_job(job: Job, setting: Setting) -> Timing:
    print(f"Timing the job {job.name}", file=sys.stderr)
    target = job.cpu_target if setting.device == "cpu" else job.cuda_target
    timing = Timing(job.name, graph_of(job, setting), job.judged, None if setting.small else target)
    try:
        run(job, setting, timing)
    except (ProgramError, OSError) as error:
        timing.error = str(error)
    return timing


def verdict(timing: Timing) -> str:
    if timing.error:
        return "failed"
    if timing.target is None:
        return ""
    aim, allowed = f"{timing.target:g} s", timing.target
    if "plain_write" in timing.seconds:
        aim += f" or {PLAIN_WRITES_ALLOWED}x the plain write"
        allowed = max(allowed, PLAIN_WRITES_ALLOWED * timing.seconds["plain_write"])
    taken = sum(timing.seconds[phase] for phase in timing.judged)
    return f"{' + '.join(timing.judged)} in {aim}, {'met' if taken <= allowed else 'missed'}"


def table(timings: list[Timing]) -> str:
    columns = ("all", *PHASES, "plain_write")

    def cells(timing: Timing) -> list[str]:
        times = (f"{timing.seconds[c]:.2f}" if c in timing.seconds else "" for c in columns)
        return [timing.job, timing.graph, *times, verdict(timing)]

    header = ["job, in seconds", "graph", *(c.replace("_", " ") for c in columns), "target"]
    return markdown_table(header, [cells(timing) for timing in timings])


def time_jobs(jobs: list[Job], setting: Setting, output: Path) -> list[str]:
    """Prints the table, writes jobs.json and jobs.md, and returns the failures."""
    output.mkdir(parents=True, exist_ok=True)
    timings = []
    for job in jobs:  # A run that is cut short keeps the jobs that it finished.
        timings.append(time_job(job, setting))
        listed = [dataclasses.asdict(timing) for timing in timings]
        (output / "jobs.json").write_text(json.dumps(listed, indent=1) + "\n")
        (output / "jobs.md").write_text(table(timings))
    print(table(timings), end="")
    return [f"the job {timing.job}: {timing.error}" for timing in timings if timing.error]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    names = ", ".join(job.name for job in JOBS)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"of {names}")
    parser.add_argument("--device", default="cpu", help="cpu (the default), cuda or cuda:N")
    parser.add_argument("--threads", type=int, default=0, help="all by default")
    parser.add_argument("--bin", type=Path, default=DEFAULT_BIN, help="with hopvec")
    results = DEFAULT_BIN.parent / "compare"
    parser.add_argument("--output", type=Path, default=results, help="a folder")
    parser.add_argument("--cache", type=Path, default=results, help="for generated graphs")
    parser.add_argument("--limit", type=float, help="stop a job after this many seconds")
    parser.add_argument("--small", action="store_true", help="rehearse on a tiny graph")
    parser.add_argument("--generate", action="store_true", help="only fill the cache")
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    setting = Setting(
        options.bin, options.cache, options.device, options.threads, options.small, options.limit
    )
    jobs = JOBS if options.small and not options.jobs else chosen_jobs(options.jobs, options.device)
    if options.generate:
        for job in jobs:
            folder_of(graph_of(job, setting), setting)
        return 0
    errors = time_jobs(jobs, setting, options.output)
    print(*(f"FAILED {error}\n" for error in errors), sep="", end="", file=sys.stderr)
    return 1 if errors else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except ProgramError as failure:
        sys.exit(f"whole_jobs.py: {failure}")
