"""The results in plain words, for the terminal and the page alike."""

import pandas as pd

from graphae.tasks.analysis import Analysis

# With fewer hidden edges than this, recall has a standard error of several points.
_FEW_HIDDEN = 200


def summary(analysis: Analysis) -> list[str]:
    """A line for each part of a run."""
    embeddings, clusters = analysis.embeddings, analysis.cluster_summary
    lines = {part: f"None, since {analysis.missing.get(part)}." for part in ("links", "evaluation")}
    if (best := analysis.best_links(1)) is not None:
        source, target = (repr(str(best[end].item())) for end in ("source", "target"))
        lines["links"] = f"The likeliest new link joins {source} and {target}."
    if analysis.evaluation is not None:
        lines["evaluation"] = " ".join(verdict(analysis))
    lines["clusters"] = f"{len(clusters.table):,}, with modularity {clusters.modularity:.2f}."
    lines["embeddings"] = f"{embeddings.dim} numbers for each of {len(embeddings):,} nodes."
    return [f"{part.capitalize():<12}{line}" for part, line in lines.items()]


def quality(analysis: Analysis) -> pd.DataFrame:
    """A row per method, the link model's first, and a column per metric."""
    assert analysis.evaluation is not None
    return pd.DataFrame(analysis.evaluation).pivot_table("mean", "model", "metric", sort=False)


def verdict(analysis: Analysis) -> list[str]:
    """How the link model did beside the best baseline, by its recall among all candidates."""
    assert analysis.evaluation is not None
    hidden, recalls = analysis.evaluation.protocol["test_edges"], quality(analysis)["recall@10"]
    own, baselines = recalls.iloc[0], recalls.iloc[1:]
    rival = f"the best simple rule, {baselines.idxmax()}"
    comparison = f"does {'as well' if baselines.max() == own else 'better'}, at" if baselines.max() >= own else "finds"
    sentences = [
        f"Ten suggestions per node find {own:.0%} of {hidden:,} edges hidden from the model;",
        f"{rival}, {comparison} {baselines.max():.0%}.",
    ]
    return sentences + (["With so few hidden, these figures are rough."] if hidden < _FEW_HIDDEN else [])
