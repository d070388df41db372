"""The command that clusters nodes."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from graphae.cli.embeddings import PoolOption
from graphae.cli.inputs import GraphArgument, GraphOptions, KindOption
from graphae.cli.options import ModelOptions
from graphae.messages import note


def cluster(
    graph: GraphArgument,
    /,
    *,
    k: Annotated[int | None, Parameter(name=["-k", "--k"])] = None,
    head: str = "mixture",
    kind: KindOption = None,
    pool: PoolOption = None,
    out: Path | None = None,
    reading: GraphOptions = GraphOptions(),
    modelling: ModelOptions = ModelOptions(),
) -> None:
    """Group the nodes, or the small graphs, rows, series or images, into clusters, and describe each.

    Args:
        k: How many clusters; by default it is chosen.
        head: How the model's codes become clusters: mixture, kmeans, spectral, dec or n2d.
        out: .csv, .tsv, .parquet, .jsonl or .xlsx. By default, CSV on standard output.
    """
    from graphae.io.write import check_output, write_table
    from graphae.tasks.cluster_summary import describe_clusters
    from graphae.tasks.clusters import blank_nodes, check_request, cluster_codes, fitted_for_clusters
    from graphae.tasks.pooling import Pooling

    check_output(out, [*reading.paths(graph), *modelling.paths()])
    chosen = modelling.kind(kind)
    subject = reading.load_as(graph, chosen)
    pooling = Pooling.of(subject, pool)
    loaded, task = pooling.items, pooling.task("clusters")
    check_request(loaded, k, head)
    codes = pooling.apply(fitted_for_clusters(subject, modelling.for_kind(task, chosen), k).transform(subject))
    clusters = cluster_codes(loaded, codes, k, head=head, seed=modelling.seed, blank=blank_nodes(loaded))
    note(str(describe_clusters(loaded, clusters, codes=codes, seed=modelling.seed)))
    write_table(clusters, out)
