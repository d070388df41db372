"""The command that does every task."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from graphae.cli.inputs import GraphArgument, GraphOptions
from graphae.cli.options import ModelOptions


def run(
    graph: GraphArgument,
    /,
    *,
    k: Annotated[int | None, Parameter(name=["-k", "--k"])] = None,
    out: Path | None = None,
    reading: GraphOptions = GraphOptions(),
    modelling: ModelOptions = ModelOptions(),
) -> None:
    """Find links, clusters and embeddings, and write them with their models and report.html.

    Args:
        k: How many clusters; by default it is chosen.
        out: The folder, where an earlier run's results are replaced. By default a new one, graphae-out.
    """
    from graphae.report import folder
    from graphae.tasks.analysis import TASKS

    out = folder.results_folder(out, (*reading.paths(graph), *modelling.paths()))
    loaded = reading.load(graph)
    folder.run(loaded, out, k=k, model={task: modelling.for_task(task) for task in TASKS}, seed=modelling.seed)
