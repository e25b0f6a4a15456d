"""Times hopvec.info on edges with text ids, from CSV and from each kind of table."""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from programs import markdown_table

import hopvec


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--edges", type=int, default=10_000_000)
    parser.add_argument("--nodes", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    names = pa.array([f"user{number}" for number in range(options.nodes)])
    ends = np.random.default_rng(0).integers(options.nodes, size=(2, options.edges))
    table = pa.table({"source": names.take(ends[0]), "target": names.take(ends[1])})
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "edges.csv")
        pl.DataFrame(table).write_csv(path)
        graphs = {
            "CSV": path,
            "pandas": pd.read_csv(path),
            "pandas, of Python objects": pd.read_csv(path, dtype=object),
            "Polars": pl.read_csv(path),
            "Arrow": table,
        }
        times: dict[str, list[float]] = {name: [] for name in graphs}
        for name, graph in list(graphs.items()) * options.runs:
            start = time.perf_counter()
            hopvec.info(graph)
            times[name].append(time.perf_counter() - start)
    medians = {name: statistics.median(seconds) for name, seconds in times.items()}
    rows = [[name, f"{s:.2f}", f"{medians['CSV'] / s:.2f}x"] for name, s in medians.items()]
    print(markdown_table(["from", "seconds", "speed beside CSV"], rows))


if __name__ == "__main__":
    main()
