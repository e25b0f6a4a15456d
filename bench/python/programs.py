"""Runs the programs that are compared and scored. It needs only the standard library."""

import dataclasses
import json
import os
import shlex
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from protocol import Outcome, Task

HERE = Path(__file__).resolve().parent
DEFAULT_BIN = HERE.parent.parent / "build" / "bin"


class ProgramError(Exception):
    pass


def output_of(
    command: Sequence[str | int | Path], folder: Path | None = None, limit: float | None = None
) -> str:
    words = [str(word) for word in command]
    try:
        done = subprocess.run(words, cwd=folder, capture_output=True, text=True, timeout=limit)
    except subprocess.TimeoutExpired as error:
        raise ProgramError(f"{shlex.join(words)} was stopped after {limit:g} s") from error
    except OSError as error:
        raise ProgramError(f"{words[0]}: {error.strerror}") from error
    if done.returncode != 0:
        last_line = done.stderr.strip().rpartition("\n")[2]
        raise ProgramError(f"{shlex.join(words)} ended with {done.returncode}: {last_line}")
    return done.stdout


def served(python: str, script: str, tasks: list[Task]) -> list[Outcome]:
    threads = str(tasks[0].threads)
    environment = {
        "OMP_NUM_THREADS": threads,
        "MKL_NUM_THREADS": threads,
        "NUMBA_NUM_THREADS": threads,
        "OPENBLAS_NUM_THREADS": "1",  # gensim calls it from each of its own threads.
        "THP_MEM_ALLOC_ENABLE": "1",  # Huge pages for PyTorch's tensors, as hopvec has.
        # Freed memory is kept, so that a new result takes no page faults, as hopvec's take none.
        "MALLOC_MMAP_MAX_": "0",
        "MALLOC_TRIM_THRESHOLD_": str(1 << 40),
        "PYTHONWARNINGS": "ignore",
    }
    done = subprocess.run(
        [python, HERE / script],
        input=json.dumps([dataclasses.asdict(task) for task in tasks]),
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | environment,
    )
    answers = [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]
    lost = Outcome(error=f"{script} ended with {done.returncode}")
    return [Outcome(**answer) for answer in answers] + [lost] * (len(tasks) - len(answers))


def data_folder() -> Path:
    folder = os.environ.get("HOPVEC_DATA", "")
    if not folder or not Path(folder).is_dir():
        raise ProgramError("set HOPVEC_DATA to the folder of real graphs")
    return Path(folder).resolve()


def data_set(name: str) -> Path:
    if not any((data_folder() / name).glob("edges.tsv*")):
        raise ProgramError(f"HOPVEC_DATA has no data set named {name}")
    return data_folder() / name


def score(embeddings: Path, arguments: Sequence[str]) -> float:
    """`arguments` are scoring.py's, with paths from the data folder."""
    command = [sys.executable, str(HERE / "scoring.py"), str(embeddings), *arguments]
    return float(output_of(command, data_folder()))


def markdown_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)
