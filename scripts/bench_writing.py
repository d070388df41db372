"""Time each export, and the report, on made-up results for 200,000 nodes with ids of 32 random characters."""

import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import graphae as ga
from graphae.report.page import write_report

NODES, EDGES, DIM, CLUSTERS = 200_000, 1_000_000, 128, 30

rng = np.random.default_rng(0)
ids = np.array([rng.bytes(16).hex() for _ in range(NODES)], dtype=object)
groups = rng.integers(CLUSTERS, size=NODES)
vectors = rng.normal(size=(CLUSTERS, DIM))[groups] + rng.normal(size=(NODES, DIM))
links = {"source": ids.repeat(10), "target": rng.choice(ids, 10 * NODES), "score": rng.random(10 * NODES, np.float32)}

with TemporaryDirectory() as folder, ga.quiet():
    found = replace(
        ga.run(ga.load_dataset("karate"), folder),
        graph=ga.Graph.from_rows(ids, rng.integers(NODES, size=(EDGES, 2))),
        embeddings=ga.Embeddings(ids, vectors.astype(np.float32)),
        clusters=pd.DataFrame({"id": ids, "cluster": groups}),
        links=pd.DataFrame(links).assign(reason="3 shared neighbours"),
    )
    formats = ("parquet", "npz", "csv", "w2v", "pgvector.csv", "projector")
    writers = {f"embeddings.{suffix}": found.embeddings.save for suffix in formats} | {
        "links.csv": partial(ga.write_table, found.links),
        "graph.graphml": partial(ga.write_graphml, found.graph, clusters=found.clusters),
        "report.html": partial(write_report, found),
    }
    for name, write in writers.items():
        start = time.perf_counter()
        write(Path(folder) / name)
        print(f"{name:<26}{time.perf_counter() - start:5.1f} s")
    print(f"report.html has {(Path(folder) / 'report.html').stat().st_size / 1e6:.1f} MB")
