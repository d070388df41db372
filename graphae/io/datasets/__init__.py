"""Data sets by name. Listing the names imports nothing heavy."""

from typing import TYPE_CHECKING

from graphae.messages import unknown

if TYPE_CHECKING:
    from graphae.data.graph import Graph

BUNDLED = ("karate", "les-miserables")
PLANETOID = ("cora", "citeseer", "pubmed")
OGB = ("ogbl-ddi", "ogbl-collab", "ogbl-ppa", "ogbl-citation2", "ogbn-arxiv", "ogbn-products")
DATASETS = BUNDLED + PLANETOID + OGB


def dataset_name(text: str) -> str | None:
    """The data set that this spelling means, if any."""
    name = text.strip().lower().replace("_", "-").replace(" ", "-")
    return name if name in DATASETS else None


def load_dataset(name: str) -> "Graph":
    """A published graph, from the folder `GRAPHAE_DATA`, into which it is downloaded if absent."""
    from graphae.io.datasets.bundled import load_bundled
    from graphae.io.datasets.ogb import load_ogb
    from graphae.io.datasets.planetoid import load_planetoid

    known = dataset_name(name)
    if known is None:
        raise unknown("data set", name, DATASETS)
    if known in BUNDLED:
        return load_bundled(known)
    return load_planetoid(known) if known in PLANETOID else load_ogb(known)
