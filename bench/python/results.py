"""A comparison's results, and the table and plot that show them."""

import statistics
from dataclasses import dataclass
from pathlib import Path

from programs import markdown_table
from protocol import Outcome, Plan

MOST_F1_LOST = 0.005


@dataclass
class Case:
    name: str
    hopvec: Outcome
    peer: Outcome

    @property
    def speedup(self) -> float | None:
        if self.hopvec.seconds is None or self.peer.seconds is None:
            return None
        return self.peer.seconds / self.hopvec.seconds

    @property
    def memory_saving(self) -> float | None:
        if self.hopvec.peak_bytes is None or self.peer.peak_bytes is None:
            return None
        return self.peer.peak_bytes / self.hopvec.peak_bytes

    @property
    def loses_quality(self) -> bool:
        return (self.peer.score or 0) - (self.hopvec.score or 0) > MOST_F1_LOST


@dataclass
class RowResult:
    title: str
    peer: str
    plan: Plan
    cases: list[Case]

    @property
    def speedups(self) -> list[float]:
        return [case.speedup for case in self.cases if case.speedup is not None]


def duration(outcome: Outcome) -> str:
    if outcome.seconds is None:
        return "failed" if outcome.error else ""
    return f"{outcome.seconds:.3g} s" if outcome.seconds >= 1 else f"{outcome.seconds * 1e3:.3g} ms"


def ratio(speedup: float | None) -> str:
    return "" if speedup is None else f"{speedup:.2f}x"


def gigabytes(count: float | None) -> str:
    return "" if count is None else f"{count / 1e9:.3g} GB"


def memory_cells(row: RowResult, case: Case) -> list[str]:
    least, most, peak = row.plan.memory, row.plan.most_bytes, case.hopvec.peak_bytes
    aim = ""
    if most is not None and peak is not None:
        aim = f"{gigabytes(most)}, {'met' if peak <= most else 'missed'}"
    elif least is not None and case.memory_saving is not None:
        aim = f"{least:.3g}x, {'met' if case.memory_saving >= least else 'missed'}"
    peaks = (gigabytes(side.peak_bytes) for side in (case.hopvec, case.peer))
    return [row.title, case.name, *peaks, ratio(case.memory_saving), aim]


def verdict(row: RowResult) -> str:
    if row.plan.most_bytes is not None:
        return ""
    if not row.speedups or len(row.speedups) < len(row.cases):
        return "incomplete"
    if row.plan.target is None:
        return ""
    if statistics.geometric_mean(row.speedups) < row.plan.target:
        return f"{row.plan.target:.3g}x, missed"
    if min(row.speedups) < row.plan.floor:
        return f"{row.plan.target:.3g}x, missed: an input is under {row.plan.floor:.3g}x"
    if any(case.loses_quality for case in row.cases):
        return f"{row.plan.target:.3g}x, missed: F1 is over {MOST_F1_LOST} lower"
    return f"{row.plan.target:.3g}x, met"


def summary_cells(row: RowResult) -> list[str]:
    mean = statistics.geometric_mean(row.speedups) if row.speedups else None
    return [row.title, row.peer, ratio(mean), ratio(min(row.speedups, default=None)), verdict(row)]


def case_cells(row: RowResult, case: Case) -> list[str]:
    scores = (case.hopvec.score, case.peer.score)
    return [
        *(row.title, case.name, duration(case.hopvec), duration(case.peer), ratio(case.speedup)),
        *("" if score is None else f"{score:.3f}" for score in scores),
        case.peer.setting,
    ]


def setting_cells(row: RowResult) -> list[list[str]]:
    """The speed-up over each of the peer's settings that was timed on every input."""
    speedups: dict[str, list[float]] = {}
    for case in row.cases:
        for setting, seconds in case.peer.tried.items():
            if isinstance(seconds, float) and case.hopvec.seconds:
                speedups.setdefault(setting, []).append(seconds / case.hopvec.seconds)
    return [
        [row.title, setting, ratio(statistics.geometric_mean(values)), ratio(min(values))]
        for setting, values in speedups.items()
        if len(values) == len(row.cases) and len(speedups) > 1
    ]


def tables(rows: list[RowResult]) -> str:
    summary = markdown_table(
        ["row", "peer", "speed-up, geometric mean", "lowest", "target"],
        [summary_cells(row) for row in rows],
    )
    cases = markdown_table(
        ["row", "input", "hopvec", "peer", "speed-up", "F1", "peer's F1", "peer's best setting"],
        [case_cells(row, case) for row in rows for case in row.cases],
    )
    settings = markdown_table(
        ["row", "peer's setting", "speed-up, geometric mean", "lowest"],
        [cells for row in rows for cells in setting_cells(row)],
    )
    peaks = [memory_cells(row, c) for row in rows for c in row.cases if c.hopvec.peak_bytes]
    memory = markdown_table(
        ["row", "input", "hopvec's peak", "peer's peak", "less", "target"], peaks
    )
    return f"{summary}\n{cases}\n{settings}" + (f"\n{memory}" if peaks else "")


def plot(rows: list[RowResult], title: str, path: Path) -> None:
    from matplotlib.figure import Figure  # A GPU node may lack it, and needs no plot.

    rows = [row for row in reversed(rows) if row.speedups]
    figure = Figure(figsize=(8, 1.3 + 0.6 * len(rows)), layout="constrained")
    axes = figure.subplots()
    means = [statistics.geometric_mean(row.speedups) for row in rows]
    places = range(len(rows))
    axes.barh(places, [mean - 1 for mean in means], 0.6, 1, color="#9ecae1", label="geometric mean")
    cases = [(speedup, place) for place, row in enumerate(rows) for speedup in row.speedups]
    axes.scatter([x for x, _ in cases], [y for _, y in cases], 14, "#08519c", label="one input")
    targets = [row.plan.target or float("nan") for row in rows]
    axes.scatter(targets, places, 400, "#cb181d", marker="|", label="target")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}x")
    labels = [f"{row.title}\n{mean:.1f}x {row.peer}" for row, mean in zip(rows, means, strict=True)]
    axes.set_yticks(places, labels)
    axes.set_xlabel("hopvec's speed over the peer's")
    axes.spines[["top", "right"]].set_visible(False)
    figure.suptitle(title, fontsize=10)
    figure.legend(loc="outside lower center", ncols=3, frameon=False, markerscale=0.7)
    figure.savefig(path, metadata={"Date": None})
