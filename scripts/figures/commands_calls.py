"""The commands that are timed. python -m figures.commands_calls NAME ... prints their Python calls' seconds."""

import json
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

import pandas as pd

import graphae as ga
from figures import commands_inputs

_GRAPH = "edges.csv --nodes nodes.csv"
_SHORT = {"hidden": 32, "dim": 16, "epochs": 20}
_SHORT_GAE = " ".join(["--model gae", *(f"--set {setting}={value}" for setting, value in _SHORT.items())])
_FIRST_ID = commands_inputs.ids(1)[0]
_STOCK_FIT = ["train a step"] * 400
_SHORT_FIT = ["train a step"] * _SHORT["epochs"]

_ENCODERS = "pandas, sklearn.compose, sklearn.feature_extraction.text, sklearn.impute"
_PYG = f"torch_geometric.nn, {_ENCODERS}"
_PYOD = f"pyod.models.auto_encoder, {_ENCODERS}"


@dataclass(frozen=True)
class Command:
    """Its arguments; its call, given the `inputs`; and what its peer imports, and which steps of `peers` it takes."""

    arguments: str
    call: Callable[[SimpleNamespace], Any] | None
    imports: str
    steps: list[str] = field(default_factory=list)


COMMANDS = {
    "`--help`": Command("--help", None, "torch_geometric.nn"),
    "`models`": Command("models", lambda _: ga.list_models(), "torch_geometric.nn"),
    "`info`": Command(f"info {_GRAPH}", lambda _: _read_graph(), _ENCODERS, ["read graph", "describe"]),
    "`embed`": Command(
        f"embed {_GRAPH} --out vectors.parquet",
        lambda given: ga.embed(given.graph).save("vectors.parquet"),
        _PYG,
        ["read graph", *_STOCK_FIT, "encode", "write vectors"],
    ),
    "`similar`": Command(
        f"similar vectors.parquet {_FIRST_ID}",
        lambda _: ga.load_embeddings("vectors.parquet").similar(_FIRST_ID),
        "pandas, pyarrow.parquet",
        ["read vectors", "compare", "print"],
    ),
    "`cluster`": Command(
        f"cluster {_GRAPH} --out out.csv",
        lambda given: ga.cluster(given.graph),
        f"{_PYG}, sklearn.cluster",
        ["read graph", *_STOCK_FIT, "encode", "cluster", "write a column"],
    ),
    "`links`": Command(
        f"links {_GRAPH} --out out.csv",
        lambda given: ga.predict_links(given.graph),
        _PYG,
        ["read graph", *_STOCK_FIT, "encode", "rank", "write links"],
    ),
    "`anomalies`, graph": Command(
        f"anomalies {_GRAPH} --out out.csv",
        lambda given: ga.find_anomalies(given.graph),
        _PYG,
        ["read graph", *_STOCK_FIT, "encode", "score nodes", "write scores"],
    ),
    "`anomalies`, table": Command(
        "anomalies table.csv --out out.csv",
        lambda given: ga.find_anomalies(given.table),
        _PYOD,
        ["read table", "train PyOD", "score rows", "write rows' scores"],
    ),
    "`reconstruct`": Command(
        "reconstruct table.csv --out out.csv",
        lambda given: ga.reconstruct(given.table),
        _PYOD,
        ["read table", "train PyOD", "score rows", "write table"],
    ),
    "`fit`": Command(
        f"fit {_GRAPH} {_SHORT_GAE} --out out.graphae",
        lambda given: ga.make_model("gae", **_SHORT).fit(given.graph),
        _PYG,
        ["read graph", *_SHORT_FIT, "write model"],
    ),
    "`evaluate`": Command(
        f"evaluate links {_GRAPH} {_SHORT_GAE} --seeds 1",
        lambda given: ga.evaluate(given.graph, "links", ["gae"], settings=_SHORT, seeds=1),
        _PYG,
        ["read graph", *_SHORT_FIT, "encode", "test"],
    ),
    "`tune`": Command(
        f"tune links {_GRAPH} {_SHORT_GAE} --trials 2 --seeds 1",
        lambda given: ga.tune(given.graph, "links", "gae", settings=_SHORT, trials=2, seeds=1),
        f"{_PYG}, optuna",
        ["read graph", *[*_SHORT_FIT, "encode", "test"] * 5],
    ),
    "`run`": Command(
        f"run {_GRAPH} --out run",
        lambda given: ga.run(given.graph, "run"),
        f"{_PYG}, sklearn.cluster, networkx, plotly.express",
        [
            *("read graph", *[*_STOCK_FIT, "encode"] * 2, "test", "rank", "cluster"),
            *("write links", "write a column", "write vectors", "write model", "write GraphML", "write report"),
        ],
    ),
}


def _read_graph() -> ga.Graph:
    return ga.read_graph("edges.csv", nodes="nodes.csv")


def _seconds(name: str, given: SimpleNamespace, warm_up: SimpleNamespace) -> float:
    call = COMMANDS[name].call
    call(warm_up)
    start = time.process_time()
    call(given)
    return time.process_time() - start


if __name__ == "__main__":
    with ga.quiet():
        given = SimpleNamespace(graph=_read_graph(), table=pd.read_csv("table.csv"))
        warm_up = SimpleNamespace(graph=ga.as_graph(commands_inputs.edges(50, 200)), table=given.table[:50])
        print(json.dumps({name: _seconds(name, given, warm_up) for name in sys.argv[1:]}))
