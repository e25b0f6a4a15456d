"""Times the kernels and the methods that rank links, beside their peers. It needs the packages of
scripts/requirements/peers.txt, and hopvec's on its path."""

import argparse
import json
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import link_models
import numpy as np
import torch
from programs import DEFAULT_BIN, data_folder, markdown_table, output_of
from torch import Tensor
from torch.nn import functional

import hopvec.torch

Cells = list[str]


def timed(work: Callable[[], object], device: str) -> tuple[float, int]:
    """Its seconds, and on a GPU the most that it adds to PyTorch's memory."""
    on_gpu = device != "cpu"
    if on_gpu:
        torch.cuda.synchronize()
        torch.cuda.reset_peak_memory_stats()
    before, start = torch.cuda.memory_allocated() if on_gpu else 0, time.perf_counter()
    work()
    if on_gpu:
        torch.cuda.synchronize()
    return time.perf_counter() - start, torch.cuda.max_memory_allocated() - before if on_gpu else 0


def race(name: str, sides: dict[str, Callable[[], object]], options: argparse.Namespace) -> Cells:
    """The sides take turns. hopvec's is first, and the fastest other counts."""
    turns = [
        [timed(work, options.device) for work in sides.values()] for _ in range(options.repeats)
    ]
    own, *others = (
        statistics.median(seconds for seconds, _ in side) for side in zip(*turns, strict=True)
    )
    peer = 1 + others.index(min(others))
    memory = (
        f"{turns[0][0][1] / 1e6:.0f} MB; {turns[-1][peer][1] / 1e6:.0f} MB"
        if turns[-1][peer][1]
        else ""
    )
    return [
        name,
        list(sides)[peer],
        f"{own:.3g}; {min(others):.3g}",
        f"{min(others) / own:.2f}x",
        memory,
    ]


def top_k(options: argparse.Namespace) -> Cells:
    queries, table = (
        torch.randn(rows // options.shrink, 128, device=options.device)
        for rows in (10_000, 1_000_000)
    )

    def in_chunks() -> Tensor:
        chunk = 256 if options.device == "cpu" else 2048
        return torch.cat([(part @ table.T).topk(20).values for part in queries.split(chunk)])

    sides: dict[str, Callable[[], object]] = {
        "hopvec": lambda: hopvec.torch.top_k(queries, table, 20),
        "chunked topk": in_chunks,
    }
    if options.device == "cpu" and options.shrink == 1:
        import faiss

        index = faiss.IndexFlatIP(128)
        index.add(table.numpy())
        sides["Faiss"] = lambda: index.search(queries.numpy(), 20)
    found = hopvec.torch.top_k(queries[:64], table, 20)[0]
    torch.testing.assert_close(
        found, (queries[:64].double() @ table.double().T).topk(20).values.float()
    )
    return race("top 20 of 1M for 10,000", sides, options)


def softmax(options: argparse.Namespace) -> Cells:
    tables = [
        (torch.randn(rows // options.shrink, 128, device=options.device) / 3).requires_grad_()
        for rows in (2048, 100_000)
    ]
    targets = torch.randint(len(tables[1]), (len(tables[0]),), device=options.device)

    def plain(queries: Tensor, candidates: Tensor, answers: Tensor) -> Tensor:
        return functional.cross_entropy(queries @ candidates.T, answers, reduction="sum")

    def step(loss: Callable[..., Tensor]) -> Callable[[], tuple[Tensor, ...]]:
        return lambda: torch.autograd.grad(loss(*tables, targets), tables)

    own, compiled = step(hopvec.torch.candidate_softmax), step(torch.compile(plain))
    torch.testing.assert_close(own(), compiled(), rtol=0.01, atol=0.01)
    return race(
        "softmax of 2,048 over 100,000", {"hopvec": own, "compiled PyTorch": compiled}, options
    )


def evaluate(options: argparse.Namespace, *arguments: str | Path) -> dict[str, float]:
    command = [options.bin / "hopvec", "evaluate", *arguments, "--device", "cpu", "--json"]
    report: dict[str, float] = json.loads(output_of(command))
    return report


def beside_curve(
    name: str, seconds: float, score: float, curve: link_models.Curve, bar: float
) -> list[Cells]:
    """The peer runs all its epochs, and is also stopped at the bar by its test scores."""
    points = list(curve)
    ends = {"PyTorch": points[-1]}
    if reached := [point for point in points if point[1] >= bar]:
        ends[f"PyTorch, until it scores {bar}"] = reached[0]
    return [
        [
            name,
            peer,
            f"{seconds:.3g}; {took:.3g}",
            f"{took / seconds:.2f}x",
            f"{score:.3f}; {got:.3f}",
        ]
        for peer, (took, got) in ends.items()
    ]


def recommend(options: argparse.Namespace, train: Path, test: Path) -> dict[str, float]:
    files = ("--input", train, "--test", test)
    return evaluate(options, "--task", "recommend", "--method", "lightgcn", "--bipartite", *files)


def lightgcn(options: argparse.Namespace) -> list[Cells]:
    files = [data_folder() / "citeulike" / name for name in ("train.tsv.gz", "test.tsv")]
    own = recommend(options, *files)
    curve = link_models.lightgcn(*link_models.read_rows(*files))
    return beside_curve(
        "lightgcn, citeulike", own["train_seconds"], own["recall_at_k"], curve, 0.29
    )


def complex_on_umls(options: argparse.Namespace) -> list[Cells]:
    train, test, valid = (
        data_folder() / "umls" / f"{part}.tsv" for part in ("train", "test", "valid")
    )
    own = evaluate(
        options, "--method", "complex", "--input", train, "--test", test, "--filter", valid
    )
    parts = link_models.read_rows(train, test, valid)
    curve = link_models.complex_n3(parts[0], parts[1], np.concatenate(parts))
    return beside_curve("complex, umls", own["train_seconds"], own["mrr"], curve, 0.93)


def ratings(options: argparse.Namespace) -> list[Cells]:
    """A random fifth of the pairs is the test."""
    pairs = np.loadtxt(options.ratings, str, usecols=(0, 1))
    tested = np.random.default_rng(0).random(len(pairs)) < 0.2
    with tempfile.TemporaryDirectory() as folder:
        files = Path(folder, "train.tsv"), Path(folder, "test.tsv")
        for path, rows in zip(files, (pairs[~tested], pairs[tested]), strict=True):
            np.savetxt(path, rows, "%s", "\t")
        own = recommend(options, *files)["recall_at_k"]
        peers = link_models.factorizations(*link_models.read_rows(*files))
    return [
        [f"lightgcn, {options.ratings.name}", peer, "", "", f"{own:.3f}; {got:.3f}"]
        for peer, got in peers.items()
    ]


ROWS: dict[str, Callable[[argparse.Namespace], list[Cells]]] = {
    "top_k": lambda options: [top_k(options)],
    "softmax": lambda options: [softmax(options)],
    "lightgcn": lightgcn,
    "complex": complex_on_umls,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"of {', '.join(ROWS)}")
    parser.add_argument(
        "--device", default="cpu", help="cpu (the default) or cuda, for the kernels"
    )
    parser.add_argument("--repeats", type=int, default=3, help="of a kernel; the median counts")
    parser.add_argument("--shrink", type=int, default=1, help="a smaller rehearsal, without Faiss")
    parser.add_argument(
        "--ratings", type=Path, help="a user and an item on each line, for SVD and ALS"
    )
    parser.add_argument("--bin", type=Path, default=DEFAULT_BIN, help="with hopvec")
    options = parser.parse_args()
    if unknown := set(options.rows) - ROWS.keys():
        parser.error(f"no row is named {unknown.pop()}")
    torch.manual_seed(0)
    torch.set_float32_matmul_precision("highest" if options.device == "cpu" else "high")
    rows = ratings(options) if options.ratings else []
    for name in options.rows or ([] if options.ratings else ROWS):
        rows += ROWS[name](options)
    print(markdown_table(["row", "peer", "seconds", "speed-up", "scores or memory"], rows), end="")


if __name__ == "__main__":
    main()
