"""Runs the programs that are compared and scored. It needs only the standard library."""

import contextlib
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


class Server:
    """A script that answers tasks in an interpreter of its own, which ends with its input."""

    def __init__(self, python: str, script: str, threads: int) -> None:
        environment = {
            "OMP_NUM_THREADS": str(threads),
            "MKL_NUM_THREADS": str(threads),
            "NUMBA_NUM_THREADS": str(threads),
            "OPENBLAS_NUM_THREADS": "1",  # gensim calls it from each of its own threads.
            "THP_MEM_ALLOC_ENABLE": "1",  # Huge pages for PyTorch's tensors, as hopvec has.
            # Freed memory is kept, so that a new result takes no page faults, like hopvec's.
            "MALLOC_MMAP_MAX_": "0",
            "MALLOC_TRIM_THRESHOLD_": str(1 << 40),
            "PYTHONWARNINGS": "ignore",
        }
        self.script = script
        self.process = subprocess.Popen(
            [python, HERE / script],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            env=os.environ | environment,
        )

    def answer(self, task: Task) -> Outcome:
        assert self.process.stdin and self.process.stdout
        with contextlib.suppress(BrokenPipeError):
            self.process.stdin.write(f"{json.dumps(dataclasses.asdict(task))}\n".encode())
        for line in self.process.stdout:
            if line.startswith(b"{"):
                return Outcome(**json.loads(line))
        return Outcome(error=f"{self.script} ended with {self.process.wait()}")


def served(python: str, script: str, tasks: list[Task]) -> list[Outcome]:
    server = Server(python, script, tasks[0].threads)
    with server.process:
        return [server.answer(task) for task in tasks]


def data_folder() -> Path:
    folder = os.environ.get("HOPVEC_DATA", "")
    if not folder or not Path(folder).is_dir():
        raise ProgramError("set HOPVEC_DATA to the folder of real graphs")
    return Path(folder).resolve()


def data_set(name: str) -> Path:
    folder = data_folder() / name
    if not any(folder.glob("edges.tsv*")) and not (folder / f"{name}_A.txt").exists():
        raise ProgramError(f"HOPVEC_DATA has no data set named {name}")
    return folder


def score(embeddings: Path, arguments: Sequence[str]) -> float:
    """`arguments` are scoring.py's, with paths from the data folder."""
    command = [sys.executable, str(HERE / "scoring.py"), str(embeddings), *arguments]
    return float(output_of(command, data_folder()))


def markdown_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)
