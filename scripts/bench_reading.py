"""Time `read_graph` against `pandas.read_csv` plus `factorize`, on an edge file with text ids."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from graphae import read_graph
from graphae.messages import quiet


def write_edges(path: Path, edges: int, nodes: int) -> None:
    rng = np.random.default_rng(0)
    ids = pa.array([f"user_{number:x}" for number in rng.choice(16 * nodes, nodes, replace=False)])
    table = pa.table({end: ids.take(rng.integers(nodes, size=edges)) for end in ("source", "target")})
    csv.write_csv(table, path, csv.WriteOptions(quoting_style="none"))


def with_pandas(path: Path) -> int:
    frame = pd.read_csv(path)
    return len(pd.factorize(pd.concat([frame["source"], frame["target"]]))[1])


def with_graphae(path: Path) -> int:
    with quiet():
        return read_graph(path).num_nodes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--edges", type=int, default=10_000_000)
    parser.add_argument("--nodes", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()

    seconds: dict[str, list[float]] = {"pandas": [], "graphae": []}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "edges.csv"
        write_edges(path, arguments.edges, arguments.nodes)
        for _ in range(arguments.repeats):
            for name, read in (("pandas", with_pandas), ("graphae", with_graphae)):
                start = time.perf_counter()
                nodes = read(path)
                seconds[name].append(time.perf_counter() - start)
                print(f"{name:8} {seconds[name][-1]:5.2f} s  {nodes:,} nodes")
    pandas, graphae = map(min, seconds.values())
    print(f"Best: pandas {pd.__version__} {pandas:.2f} s, graphae {graphae:.2f} s")
    raise SystemExit(graphae > pandas)


if __name__ == "__main__":
    main()
