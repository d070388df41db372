"""The command that clusters nodes."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from graphae.cli.inputs import GraphArgument, GraphOptions
from graphae.cli.options import ModelOptions
from graphae.messages import note


def cluster(
    graph: GraphArgument,
    /,
    *,
    k: Annotated[int | None, Parameter(name=["-k", "--k"])] = None,
    head: str = "mixture",
    out: Path | None = None,
    reading: GraphOptions = GraphOptions(),
    modelling: ModelOptions = ModelOptions(),
) -> None:
    """Group the nodes into clusters, and describe each.

    Args:
        k: How many clusters; by default it is chosen.
        head: How the model's codes become clusters: mixture, kmeans or spectral.
        out: .csv, .tsv, .parquet, .jsonl or .xlsx. By default, CSV on standard output.
    """
    from graphae.io.write import check_output, write_table
    from graphae.tasks.choice import fitted_model
    from graphae.tasks.cluster_summary import describe_clusters
    from graphae.tasks.clusters import check_request, cluster_codes

    check_output(out, [*reading.paths(graph), *modelling.paths()])
    loaded = reading.load(graph)
    check_request(loaded, k, head)
    codes = fitted_model(modelling.for_task("clusters"), "clusters", loaded).transform(loaded)
    clusters = cluster_codes(loaded, codes, k, head=head, seed=modelling.seed)
    note(str(describe_clusters(loaded, clusters, codes=codes, seed=modelling.seed)))
    write_table(clusters, out)
