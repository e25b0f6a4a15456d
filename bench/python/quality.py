"""Trains each job in bench/jobs with default flags, and fails if one misses its threshold."""

import argparse
import json
import statistics
import sys
import tempfile
import time
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from programs import (
    DEFAULT_BIN,
    HERE,
    ProgramError,
    data_folder,
    markdown_table,
    output_of,
    score,
)


@dataclass(frozen=True)
class Job:
    name: str
    threshold: float
    seeds: int
    arguments: list[str]
    scoring: list[str]


def read_jobs(files: str) -> list[Job]:
    jobs = []
    for path in sorted((HERE.parent / "jobs").glob(files)):
        for line in path.read_text().splitlines():
            if line and not line.startswith("#"):
                name, least, seeds, command, scoring = (cell.strip() for cell in line.split("|"))
                jobs.append(Job(name, float(least), int(seeds), command.split(), scoring.split()))
    return jobs


def train(job: Job, seed: int, stem: Path, options: argparse.Namespace) -> None:
    """Leaves STEM.json and STEM.out, as scripts/gpu-report does."""
    output = ["--output" if job.scoring else "--model", f"{stem}.out"]
    common = ["--seed", str(seed), "--device", options.device, "--json"]
    workers = ["--workers", str(options.threads)] if options.threads else []
    command = [options.bin.resolve() / "hopvec", *job.arguments, *output, *common, *workers]
    Path(f"{stem}.json").write_text(output_of(command, data_folder()))


def score_of(job: Job, stem: Path) -> float:
    if job.scoring:
        return score(Path(f"{stem}.out"), job.scoring)
    try:
        return float(json.loads(Path(f"{stem}.json").read_text())["test_accuracy"])
    except (OSError, ValueError, KeyError) as error:
        raise ProgramError(f"{stem}.json has no test accuracy: {error}") from error


def table_row(job: Job, folder: Path, options: argparse.Namespace) -> list[str]:
    stems = [folder / f"{job.name}.{seed}" for seed in range(job.seeds)]
    seconds = ""
    try:
        if not options.trained:
            start = time.perf_counter()
            for seed, stem in enumerate(stems):
                train(job, seed, stem, options)
            seconds = f"{(time.perf_counter() - start) / job.seeds:.1f}"
        mean = statistics.mean(score_of(job, stem) for stem in stems)
    except ProgramError as error:
        print(error, file=sys.stderr)
        return [job.name, str(job.seeds), "", str(job.threshold), "", "FAILED"]
    verdict = "reached" if mean >= job.threshold else "MISSED"
    print(f"{job.name}: {mean:.4f}, {verdict}", file=sys.stderr)
    return [job.name, str(job.seeds), f"{mean:.4f}", str(job.threshold), seconds, verdict]


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench/quality", description=__doc__)
    parser.add_argument("jobs", nargs="*", default=["*"], help="names, with wildcards")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--bin", type=Path, default=DEFAULT_BIN, help="the folder with hopvec")
    parser.add_argument("--trained", type=Path, help="score a GPU report's trained.tar.gz instead")
    options = parser.parse_args()
    jobs = read_jobs("main.txt" if options.trained else "*.txt")
    for pattern in options.jobs:
        if not any(fnmatch(job.name, pattern) for job in jobs):
            parser.error(f"no job is named {pattern}; there are {', '.join(j.name for j in jobs)}")
    jobs = [job for job in jobs if any(fnmatch(job.name, pattern) for pattern in options.jobs)]

    data_folder()
    with tempfile.TemporaryDirectory() as folder:
        if options.trained:
            output_of(["tar", "-xzf", options.trained, "-C", folder])
        rows = [table_row(job, Path(folder), options) for job in jobs]
    print(markdown_table(["job", "seeds", "score", "must reach", "seconds", ""], rows), end="")
    return 0 if all(row[-1] == "reached" for row in rows) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except ProgramError as failure:
        sys.exit(f"bench/quality: {failure}")
