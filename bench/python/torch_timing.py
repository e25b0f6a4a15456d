"""Finds and times PyTorch's fastest way to do a task, by the same clock as hopvec_bench."""

import statistics
import time
from collections.abc import Callable

import torch
from protocol import Outcome, Task, describe

Run = Callable[[], object]
Settings = dict[str, Callable[[], Run]]

FLUSH_BYTES = 256 << 20
BUDGET_SECONDS = 0.5


def set_up(task: Task) -> None:
    torch.set_num_threads(task.threads)
    torch.manual_seed(0)
    if task.device != "cpu":
        torch.cuda.set_device(torch.device(task.device).index or 0)
        torch.set_float32_matmul_precision("high")  # tf32, which is hopvec's default too.


def wait(device: str) -> None:
    if device != "cpu":
        torch.cuda.synchronize()


def seconds_of(run: Run, device: str) -> float:
    if device == "cpu":
        start = time.perf_counter()
        run()
        return time.perf_counter() - start
    before, after = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    torch.ones(FLUSH_BYTES, dtype=torch.uint8, device=device)  # Empties L2.
    before.record()
    run()
    after.record()
    after.synchronize()
    return float(before.elapsed_time(after)) / 1e3


def median_seconds(run: Run, device: str, to_beat: float | None) -> float:
    """Gives up after one run on a setting that is far behind."""
    run()
    deadline = time.perf_counter() + BUDGET_SECONDS
    times = [seconds_of(run, device)]
    if to_beat is None or times[0] < 1.5 * to_beat or times[0] < 0.05:
        while len(times) < (50 if time.perf_counter() < deadline else 3):
            times.append(seconds_of(run, device))
    return statistics.median(times)


def fastest(settings: Settings, device: str) -> Outcome:
    best = Outcome()
    for name, prepare in settings.items():
        try:
            seconds = best.tried[name] = median_seconds(prepare(), device, best.seconds)
        except Exception as error:
            best.tried[name] = describe(error)
            continue
        if best.seconds is None or seconds < best.seconds:
            best.seconds, best.setting = seconds, name
    if best.seconds is None:
        best.error = f"no setting ran: {next(iter(best.tried.values()))}"
    return best


def per_million(outcome: Outcome, items: int) -> Outcome:
    return scaled(outcome, 1e6 / items)


def scaled(outcome: Outcome, scale: float) -> Outcome:
    for name, result in outcome.tried.items():
        outcome.tried[name] = result if isinstance(result, str) else result * scale
    outcome.seconds = outcome.seconds and outcome.seconds * scale
    return outcome
