"""Clustering nodes, under the user's ids."""

from importlib.util import find_spec
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from graphae.data.convert import as_graph
from graphae.data.graph import Graph
from graphae.data.rows import Rows
from graphae.io.extras import require
from graphae.messages import InputError, note, unknown
from graphae.models.graph_model import GraphModel
from graphae.models.row_model import RowModel
from graphae.ops.partitions import choose_k
from graphae.tasks.choice import ModelChoice, as_subject, choose_model, fitted_model, model_fitted_on
from graphae.tasks.heads import HEADS
from graphae.tasks.pooling import Pooling
from graphae.training.devices import seeded


def cluster(
    graph: Any,
    k: int | None = None,
    *,
    kind: str | None = None,
    pool: str | None = None,
    head: str = "mixture",
    model: ModelChoice = None,
    seed: int | None = None,
) -> pd.DataFrame:
    """Each node's id, its type and graph if it has them, and its cluster: a number from 0, the largest first.

    Args:
        k: How many clusters; by default it is chosen, without labels.
        kind: "table", "series" or "images", to cluster their rows. By default the model's kind, or a graph.
        pool: As for `embed`: many small graphs are clustered whole, unless it is "none".
        head: How the model's codes become clusters: "mixture", "kmeans", "spectral", "dec" or "n2d".
    """
    subject = as_subject(graph, kind, model)
    pooling = Pooling.of(subject, pool)
    nodes = pooling.items
    check_request(nodes, k, head)
    fitted = fitted_for_clusters(subject, model, k, seed, pooling.task("clusters"))
    seed = fitted.seed if seed is None else seed
    codes = pooling.apply(fitted.transform(subject))
    return cluster_codes(nodes, codes, k, head=head, seed=seed, blank=blank_nodes(nodes))


def fitted_for_clusters(
    subject: Graph | Rows, choice: ModelChoice, k: int | None, seed: int | None = None, task: str = "clusters"
) -> GraphModel | RowModel:
    """The chosen model or the `task`'s default, fitted. One whose setting `clusters` is still open is told `k`."""
    if isinstance(subject, Rows):
        return model_fitted_on(subject, choice, task, seed=seed)
    return fitted_model(told_k(choose_model(choice, task), k), task, subject, seed=seed)


def told_k(model: GraphModel, k: int | None) -> GraphModel:
    """The model with `clusters=k`, if it has that setting and nothing has settled it."""
    is_open = not model.is_fitted and model.get_params().get("clusters", 0) is None
    return model.clone(clusters=k) if is_open else model


def blank_nodes(graph: Graph) -> np.ndarray | None:
    """Which nodes have neither an edge nor features, so that a model's codes for them mean nothing."""
    return None if graph.num_features or not graph.num_edges else graph.degrees == 0


def cluster_codes(
    graph: Any,
    codes: Any,
    k: int | None = None,
    *,
    head: str = "mixture",
    seed: int = 0,
    blank: np.ndarray | None = None,
) -> pd.DataFrame:
    """As `cluster`, from a vector per node that you have already.

    Args:
        blank: Which nodes' codes mean nothing. Those join the largest cluster or, without `k`, form their own.
    """
    graph = as_graph(graph)
    check_request(graph, k, head)
    points = as_points(graph, codes)
    if blank is None or not blank.any() or (k or 0) > (~blank).sum():
        clusters = _partition(graph, points, k, head, seed)
    else:
        told = graph.renumbered(graph.ids[~blank], (~blank).cumsum() - 1, bipartite=False)
        found = _partition(told, points[~blank], k, head, seed)
        clusters = np.full(graph.num_nodes, 0 if k else found.max() + 1)
        clusters[~blank] = found
        fate = "join the largest cluster" if k else "form one more cluster"
        note(f"clusters: {blank.sum():,} nodes have neither edges nor features, and {fate}")
    return pd.DataFrame({**graph.identity(), "cluster": _largest_first(clusters)})


def _partition(graph: Graph, points: Tensor, k: int | None, head: str, seed: int) -> np.ndarray:
    with seeded(seed, points.device):
        if k is None:
            undirected = graph.undirected()
            k = choose_k(points, undirected.edges, undirected.weights)
            note(f"clusters: chose k = {k}, by silhouette{' and modularity' * bool(graph.num_edges)}")
    # Seeded afresh, so that asking for the chosen k gives the same clusters.
    with seeded(seed, points.device):
        clusters = _largest_first(HEADS[head](points, int(k)).numpy())
    if (found := clusters.max() + 1) < k:
        note(f"clusters: the codes tell only {found} of the {k} clusters apart")
    return clusters


def check_request(graph: Graph, k: int | None, head: str) -> None:
    """Refuse a `k` or a `head` that cannot work, before anything is fitted."""
    if head not in HEADS:
        raise unknown("head", head, HEADS)
    if head == "n2d" and find_spec("umap") is None:
        require("umap", "umap", "the n2d head")
    if k is not None and not (isinstance(k, Integral) and 1 <= k <= graph.num_nodes):
        raise InputError(
            f"cannot make {k!r} clusters of {graph.num_nodes:,} nodes; give a whole k from 1 to {graph.num_nodes:,}"
        )


def as_points(graph: Graph, codes: Any) -> Tensor:
    """The codes, centred and at unit scale, where float32 distances are most exact."""
    points = torch.tensor(np.ascontiguousarray(codes, np.float32))
    if points.ndim != 2 or len(points) != graph.num_nodes or not points.numel() or not points.isfinite().all():
        raise InputError(f"codes must be a row of finite numbers for each of the {graph.num_nodes:,} nodes")
    points -= points.mean(0)
    return points.div_(points.abs().max().clamp(min=1e-30))


def _largest_first(clusters: np.ndarray) -> np.ndarray:
    _, first_rows, numbers, sizes = np.unique(clusters, return_index=True, return_inverse=True, return_counts=True)
    return np.lexsort((first_rows, -sizes)).argsort()[numbers]
