"""Every task on one graph, with each model fitted once."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd

from graphae.data.graph import Graph
from graphae.data.splits import non_edges
from graphae.messages import InputError, note
from graphae.models.graph_model import GraphModel
from graphae.tasks.choice import ModelChoice, choose_model
from graphae.tasks.cluster_summary import ClusterSummary, describe_clusters
from graphae.tasks.clusters import blank_nodes, check_request, cluster_codes
from graphae.tasks.embeddings import Embeddings, embed
from graphae.tasks.evaluation import evaluate
from graphae.tasks.evaluation.results import Evaluation
from graphae.tasks.links import predict_links

TASKS = ("links", "clusters", "embeddings")
LINKS_PER_NODE = 10
# A tenth of the edges is hidden, and fewer than five of those would measure only luck.
FEWEST_EDGES_TO_EVALUATE = 50

ModelChoices = ModelChoice | Mapping[str, ModelChoice]


@dataclass(eq=False, repr=False, kw_only=True)
class Analysis:
    """What `run` found.

    Attributes:
        models: The fitted model of each task.
        links: Each node's ten best new links.
        evaluation: How well the link model and the baselines find edges that were hidden from them.
        missing: Why "links" or "evaluation" is None.
    """

    graph: Graph
    models: dict[str, GraphModel]
    embeddings: Embeddings
    clusters: pd.DataFrame
    cluster_summary: ClusterSummary
    links: pd.DataFrame | None = None
    evaluation: Evaluation | None = None
    missing: dict[str, str] = field(default_factory=dict)

    def best_links(self, count: int) -> pd.DataFrame | None:
        """The highest scores among `links`, each pair once."""
        if self.links is None:
            return None
        best = self.links.nlargest(2 * count, "score")
        ends = self.graph.rows_of_pairs(best[["source", "target"]])
        if not self.graph.directed:
            ends.sort()
        return best[~pd.DataFrame(ends).duplicated().to_numpy()].head(count)


def analyse(graph: Graph, k: int | None, choices: ModelChoices, seed: int | None) -> Analysis:
    check_request(graph, k, "kmeans")
    missing = {} if non_edges(graph).count else dict.fromkeys(("links", "evaluation"), "every pair is linked already")
    models = _fitted_once(graph, [task for task in TASKS if task not in missing], choices, seed)
    seed = models["clusters"].seed if seed is None else seed

    embeddings = embed(graph, model=models["embeddings"])
    codes = embeddings.vectors if models["clusters"] is models["embeddings"] else models["clusters"].transform(graph)
    clusters = cluster_codes(graph, codes, k, seed=seed, blank=blank_nodes(graph))
    summary = describe_clusters(graph, clusters, codes=codes, seed=seed)
    found = Analysis(
        graph=graph, models=models, embeddings=embeddings, clusters=clusters, cluster_summary=summary, missing=missing
    )
    if "links" in models:
        found.links = predict_links(graph, LINKS_PER_NODE, model=models["links"], seed=seed)
        try:
            found.evaluation = _evaluate(graph, models["links"], seed)
        except InputError as error:
            found.missing["evaluation"] = str(error)
    return found


def _fitted_once(graph: Graph, tasks: list[str], choices: ModelChoices, seed: int | None) -> dict[str, GraphModel]:
    """A fitted model per task. Tasks whose models have the same settings share one."""
    per_task = choices if isinstance(choices, Mapping) else dict.fromkeys(tasks, choices)
    for task in per_task.keys() - TASKS:
        raise InputError(f"there is no task {task!r} to give a model for; there are {', '.join(TASKS)}")
    chosen = {task: choose_model(per_task.get(task), task, seed=seed) for task in tasks}
    distinct = {repr(model): model for model in chosen.values() if not model.is_fitted}
    for model in distinct.values():
        note(f"Fitting {model.name}")
        model.fit(graph)
    return {task: model if model.is_fitted else distinct[repr(model)] for task, model in chosen.items()}


def _evaluate(graph: Graph, model: GraphModel, seed: int) -> Evaluation:
    if graph.num_edges < FEWEST_EDGES_TO_EVALUATE:
        raise InputError(f"it takes {FEWEST_EDGES_TO_EVALUATE} edges to hide some, and there are {graph.num_edges}")
    note(f"Testing {model.name} on edges hidden from it")
    return evaluate(graph, "links", models=[model], seeds=1, seed=seed)
