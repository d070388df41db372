"""The command that clusters nodes."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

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
    out: Path | None = None,
    reading: GraphOptions = GraphOptions(),
    modelling: ModelOptions = ModelOptions(),
) -> None:
    """Group the nodes, or the rows, series or images, into clusters, and describe each.

    Args:
        k: How many clusters; by default it is chosen.
        head: How the model's codes become clusters: mixture, kmeans, spectral, dec or n2d.
        out: .csv, .tsv, .parquet, .jsonl or .xlsx. By default, CSV on standard output.
    """
    from graphae.io.write import check_output, write_table
    from graphae.tasks.choice import model_fitted_on, nodes_of
    from graphae.tasks.cluster_summary import describe_clusters
    from graphae.tasks.clusters import check_request, cluster_codes

    check_output(out, [*reading.paths(graph), *modelling.paths()])
    chosen = modelling.kind(kind)
    subject = reading.load_as(graph, chosen)
    loaded = nodes_of(subject)
    check_request(loaded, k, head)
    codes = model_fitted_on(subject, modelling.for_kind("clusters", chosen), "clusters").transform(subject)
    clusters = cluster_codes(loaded, codes, k, head=head, seed=modelling.seed)
    note(str(describe_clusters(loaded, clusters, codes=codes, seed=modelling.seed)))
    write_table(clusters, out)
