"""What compare.py and the peers say to each other. Peers run in interpreters of their own."""

import dataclasses
import json
import sys
from collections.abc import Callable
from dataclasses import dataclass, field

WALKS_PER_NODE = 10
WALK_LENGTH = 80  # In nodes.
WINDOW = 10
NEGATIVES = 5
PAIRS = 1 << 20
GCN_SEEDS = 5
GCN_EPOCHS = 200
GCN_HIDDEN = 64
GCN_DROPOUT = 0.5
SAGE_WIDTHS = (100, 256, 256, 47)  # These four are as in `hopvec_bench epoch`.
SAGE_FANOUT = (10, 10, 10)
SAGE_BATCH = 1024
SAGE_TRAINING_PERCENT = 8
TOPOLOGY_RATES = {"cpu": 20e6, "cuda": 5e9}  # The entries a second that are aimed for.


@dataclass(frozen=True)
class Plan:
    graphs: list[str]
    variants: list[str]
    target: float | None = None  # For the geometric mean.
    floor: float = 0  # For each input.
    memory: float | None = None  # How many times less than the peer's peak is aimed for.
    most_bytes: float | None = None  # Where the aim is to fit, and the peer is not expected to.


@dataclass(frozen=True)
class Task:
    row: str
    graph: str
    variant: str
    device: str
    threads: int
    input: str  # A file from `hopvec_bench generate`, or a data set's folder.
    work: str  # A folder for what the task writes.
    for_peer: bool = False  # For a script that serves both sides.


@dataclass
class Outcome:
    seconds: float | None = None
    setting: str = ""
    score: float | None = None
    peak_bytes: int | None = None  # Beyond the inputs.
    error: str = ""
    tried: dict[str, float | str] = field(default_factory=dict)  # Seconds, or why not.


def describe(error: Exception) -> str:
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line}"


def serve(run: Callable[[Task], Outcome]) -> None:
    """Answers each line of standard input, a task, with a line, whatever becomes of the others."""
    answers, sys.stdout = sys.stdout, sys.stderr
    for line in sys.stdin:
        try:
            outcome = run(Task(**json.loads(line)))
        except Exception as error:
            outcome = Outcome(error=describe(error))
        print(json.dumps(dataclasses.asdict(outcome)), file=answers, flush=True)
