"""The commands that make and search embeddings."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from graphae.cli.inputs import GraphArgument, GraphOptions, KindOption
from graphae.cli.options import ModelOptions


def embed(
    graph: GraphArgument,
    /,
    *,
    dim: int | None = None,
    kind: KindOption = None,
    align_to: Path | None = None,
    out: Path | None = None,
    reading: GraphOptions = GraphOptions(),
    modelling: ModelOptions = ModelOptions(),
) -> None:
    """Give each node, or each row, series or image, a vector.

    Args:
        dim: How many numbers a vector has.
        align_to: An earlier export to rotate the new vectors onto, so that models trained on it go on working.
        out: .parquet, .csv, .tsv, .jsonl, .xlsx, .npz, .w2v (word2vec text), .pgvector.csv, or .projector (a folder
            for TensorBoard). By default, CSV on standard output.
    """
    from graphae.io.vector_writers import check_spelling, check_vector_output
    from graphae.tasks import embeddings

    check_vector_output(out, [*reading.paths(graph), *modelling.paths(), *filter(None, [align_to])])
    chosen = modelling.kind(kind)
    loaded = reading.load_as(graph, chosen)
    check_spelling(out, embeddings.node_table(loaded.ids, None))
    model = modelling.for_kind("embeddings", chosen, dim=dim)
    embeddings.embed(loaded, dim, model=model, align_to=align_to).save(out)


def similar(
    embeddings: Path,
    id: Annotated[str, Parameter(allow_leading_hyphen=True)],
    /,
    *,
    top: int = 10,
    type: str | None = None,
    out: Path | None = None,
) -> None:
    """List the nodes most like one node, by the cosine of their embeddings.

    Args:
        embeddings: A file that `graphae embed` or `graphae run` wrote.
        id: The node.
        top: How many to list.
        type: The node's type, where a bipartite graph has the id on both sides.
        out: .csv, .tsv, .parquet, .jsonl or .xlsx. By default, CSV on standard output.
    """
    from graphae.io.write import check_output, write_table
    from graphae.tasks.embeddings import load_embeddings

    check_output(out, [embeddings])
    write_table(load_embeddings(embeddings).similar(id, top, type=type), out)
