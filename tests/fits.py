"""Running `graphae fit` as a process of its own."""

import time

import numpy as np
from toy_graphs import communities

# Seconds: far more than is needed, so that a busy machine fails no test.
PATIENCE = 900


def write_graph(folder):
    np.savetxt(folder / "edges.csv", communities().edges, "%d", ",")
    return folder / "edges.csv"


def command(graph, out, *settings):
    assignments = [word for setting in ("patience=none", *settings) for word in ("--set", setting)]
    return ["fit", str(graph), "--model", "argva", "--device", "cpu", "--out", str(out), *assignments]


def wait_for(path, process):
    deadline = time.monotonic() + PATIENCE
    while not path.exists():
        assert process.poll() is None
        assert time.monotonic() < deadline
        time.sleep(0.002)
