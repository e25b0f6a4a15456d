"""Times hopvec beside its peers: the same inputs and threads, and each peer in its best setting."""

import argparse
import dataclasses
import json
import os
import re
import sys
import tempfile
from pathlib import Path

from ours import torch_model, torch_step
from programs import DEFAULT_BIN, ProgramError, data_set, output_of, score, served
from protocol import Outcome, Plan, Task
from results import Case, RowResult, plot, tables
from rows import ROWS, Row
from whole_jobs import JOBS, Job, Setting, chosen_jobs, time_jobs

PEER_SCRIPTS = {
    "PyTorch": ("peer_torch.py", "torch"),
    "PyG": ("peer_pyg.py", "torch_geometric"),
    "gensim": ("peer_gensim.py", "gensim"),
    "PecanPy": ("peer_pecanpy.py", "pecanpy"),
    "SciPy": ("peer_scipy.py", "scipy"),
}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/compare", description=__doc__)
    parser.add_argument(
        "rows",
        nargs="*",
        metavar="ROW[:GRAPH,...]",
        help=f"of {', '.join(row.name for row in ROWS)}; or jobs[:JOB,...], of "
        f"{', '.join(job.name for job in JOBS)}; by default, all that are for the device",
    )
    parser.add_argument("--device", default="cpu", help="cpu (the default), cuda or cuda:N")
    parser.add_argument(
        "--threads", type=int, default=len(os.sched_getaffinity(0)), help="for both sides"
    )
    parser.add_argument(
        "--output", type=Path, default=DEFAULT_BIN.parent / "compare", help="a folder"
    )
    parser.add_argument("--cache", type=Path, help="keep generated graphs in this folder")
    parser.add_argument(
        "--bin", type=Path, default=DEFAULT_BIN, help="with hopvec and hopvec_bench"
    )
    parser.add_argument("--no-plot", action="store_true")
    options = parser.parse_args()
    if options.device != "cpu" and not options.device.startswith("cuda"):
        parser.error(f"the device must be cpu, cuda or cuda:N, not {options.device}")
    if options.threads < 1:
        parser.error(f"--threads must be positive, not {options.threads}")
    return options


def chosen_work(options: argparse.Namespace) -> tuple[list[tuple[Row, Plan]], list[Job]]:
    by_name = {row.name: row for row in ROWS}
    chosen, jobs = [], []
    for choice in options.rows or [*(r.name for r in ROWS if r.plan(options.device)), "jobs"]:
        name, _, graphs = choice.partition(":")
        if name == "jobs":
            jobs += chosen_jobs(graphs.split(",") if graphs else [], options.device)
            continue
        if name not in by_name:
            raise ProgramError(f"no row is named {name}; there are {', '.join(by_name)} and jobs")
        row = by_name[name]
        plan = row.plan(options.device)
        if plan is None:  # It runs, but its target is for the other kind of device.
            other = row.cpu or row.cuda
            assert other is not None
            plan = Plan(other.graphs, other.variants)
        chosen.append((row, Plan(graphs.split(","), plan.variants) if graphs else plan))
    return chosen, jobs


def input_of(row: Row, graph: str, options: argparse.Namespace) -> str:
    if row.input == "size":
        return graph
    if row.input == "data set":
        return str(data_set(graph))
    generate = ("generate", "--device", "cpu", "--graphs", graph, "--cache", options.cache)
    return output_of([options.bin / "hopvec_bench", *generate]).strip()


def our_outcome(row: Row, task: Task, options: argparse.Namespace) -> Outcome:
    try:
        return row.ours(options.bin, task)
    except ProgramError as error:
        return Outcome(error=str(error))


def peer_python(row: Row) -> str:
    # PecanPy needs an older NumPy than the others, and pyg-lib a PyTorch that it was built for.
    variables = {"node2vec": "HOPVEC_PECANPY_PYTHON", "loader_epoch": "HOPVEC_PYG_LIB_PYTHON"}
    return os.environ.get(variables.get(row.name, "")) or sys.executable


def peer_outcomes(row: Row, tasks: list[Task], options: argparse.Namespace) -> list[Outcome]:
    if row.peer == "none":
        return [Outcome() for _ in tasks]
    if row.ours not in (torch_step, torch_model):
        return served(peer_python(row), PEER_SCRIPTS[row.peer][0], tasks)
    tasks = [dataclasses.replace(task, for_peer=True) for task in tasks]
    if row.ours is torch_model:
        return served(peer_python(row), "torch_models.py", tasks)
    return [torch_step(options.bin, task) for task in tasks]


def peer_label(row: Row) -> str:
    if row.peer not in PEER_SCRIPTS:
        return row.peer
    program = f"import importlib.metadata as m; print(m.version('{PEER_SCRIPTS[row.peer][1]}'))"
    return f"{row.peer} {output_of([peer_python(row), '-c', program]).strip()}"


def score_embeddings(task: Task, outcome: Outcome, file_name: str) -> None:
    embeddings = Path(task.work, file_name)
    if embeddings.exists():
        outcome.score = score(embeddings, [str(Path(task.input, "labels.tsv"))])


def median_outcome(outcomes: list[Outcome]) -> Outcome:
    """Or the first that failed."""
    failed = [outcome for outcome in outcomes if outcome.error]
    by_time = sorted(outcomes, key=lambda outcome: outcome.seconds or 0)
    return failed[0] if failed else by_time[len(by_time) // 2]


def compare(row: Row, plan: Plan, options: argparse.Namespace, scratch: str) -> RowResult:
    result = RowResult(row.title, peer_label(row), plan, [])
    tasks = []
    for graph in plan.graphs:
        source = input_of(row, graph, options)
        for variant in plan.variants:
            work = tempfile.mkdtemp(dir=scratch)
            tasks.append(
                Task(row.name, graph, variant, options.device, options.threads, source, work)
            )
    hopvec, peers = [], []
    for _ in range(row.rounds if options.device == "cpu" else 1):
        hopvec.append([our_outcome(row, task, options) for task in tasks])
        peers.append(peer_outcomes(row, tasks, options))
    for number, task in enumerate(tasks):
        ours = median_outcome([outcomes[number] for outcomes in hopvec])
        peer = median_outcome([outcomes[number] for outcomes in peers])
        score_embeddings(task, ours, "hopvec.txt")
        score_embeddings(task, peer, "peer.txt")
        result.cases.append(Case(f"{task.graph} {task.variant}".strip(), ours, peer))
    return result


def hardware(options: argparse.Namespace) -> str:
    describe = ("describe", "--device", options.device, "--threads", options.threads)
    device = output_of([options.bin / "hopvec_bench", *describe]).strip()
    host = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{device}, on {host[1]}" if host else device


def write(results: list[RowResult], machine: str, folder: Path) -> None:
    report = {"hardware": machine, "rows": [dataclasses.asdict(result) for result in results]}
    (folder / "compare.json").write_text(json.dumps(report, indent=1) + "\n")
    (folder / "compare.md").write_text(f"{machine}\n\n{tables(results)}")


def main() -> int:
    options = parse_options()
    rows, jobs = chosen_work(options)
    machine = hardware(options)
    options.output.mkdir(parents=True, exist_ok=True)
    results: list[RowResult] = []
    errors: list[str] = []
    with tempfile.TemporaryDirectory() as scratch:
        options.cache = options.cache or Path(scratch)
        for row, plan in rows:
            print(f"Timing {row.name} beside {row.peer}", file=sys.stderr)
            try:
                results.append(compare(row, plan, options, scratch))
            except ProgramError as error:
                results.append(RowResult(row.title, row.peer, plan, []))
                errors.append(f"{row.name}: {error}")
            for case in results[-1].cases:
                sides = (case.hopvec, case.peer)
                errors += [f"{row.name}, {case.name}: {side.error}" for side in sides if side.error]
            write(results, machine, options.output)  # A run that is cut short keeps its rows.
        if rows:
            print(tables(results), end="\n" if jobs else "")
        if jobs:
            setting = Setting(options.bin, options.cache, options.device, options.threads)
            errors += time_jobs(jobs, setting, options.output)
    if not options.no_plot and any(result.speedups for result in results):
        plot(results, machine, options.output / "compare.svg")
    print(*(f"FAILED {error}\n" for error in errors), sep="", end="", file=sys.stderr)
    print(f"The results are in {options.output}", file=sys.stderr)
    return 1 if errors else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except ProgramError as failure:
        sys.exit(f"bench/compare: {failure}")
