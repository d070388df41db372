"""report.html: one file that opens offline."""

import gzip
import json
import math
from base64 import b64encode
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
from plotly.offline import get_plotlyjs

from graphae.data.summary import describe, in_words
from graphae.report import words
from graphae.report.node_map import NodeMap, colour
from graphae.tasks.analysis import Analysis

SIGNATURE = '<meta name="generator" content="graphae">'
_LINKS_LISTED = 15
_CLUSTERS_LISTED = 20
_MOST_NODES_MAPPED = 250_000
# With plotly's 5 MB, the page stays under 15 MB however long the ids are.
_MOST_DATA_BYTES = 9_000_000


def write_report(analysis: Analysis, path: Path) -> None:
    figures, best = describe(analysis.graph), analysis.best_links(_LINKS_LISTED)
    trained = {model.name: model.history_ for model in analysis.models.values() if len(model.history_.loss) > 1}
    curves = [{"loss": history.loss, "validation": history.validation} for history in trained.values()]
    node_map, data = _packed_within_limit(NodeMap(analysis), len(analysis.embeddings), curves)
    evaluated = analysis.evaluation is not None
    page = template("report.html").render(
        signature=SIGNATURE,
        analysis=analysis,
        figures=figures,
        unit=words.unit(analysis),
        reading=in_words(figures),
        quality=words.quality(analysis).to_dict("index") if evaluated else None,
        recall_tells=evaluated and not words.has_few_candidates(analysis.graph),
        verdict=" ".join(words.verdict(analysis)) if evaluated else None,
        best_links=None if best is None else best.to_dict("records"),
        clusters=analysis.cluster_summary.table.head(_CLUSTERS_LISTED).to_dict("records"),
        colour=colour,
        trained=trained,
        node_map=node_map,
        data=data,
        plotly=get_plotlyjs(),
        version=version("graphae"),
    )
    path.write_text(page, encoding="utf-8")


def is_report(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return SIGNATURE.encode() in file.read(512)


def _packed_within_limit(node_map: NodeMap, num_nodes: int, curves: list[Any]) -> tuple[dict[str, Any], str]:
    """The map of as many nodes as fit, and the script's data. As base64, no id can end its element."""
    count = min(num_nodes, _MOST_NODES_MAPPED)
    while True:
        shown = node_map.of_best_linked(count)
        packed = b64encode(gzip.compress(json.dumps({"map": shown, "curves": curves}).encode(), 6, mtime=0)).decode()
        if len(packed) <= _MOST_DATA_BYTES or not count:
            return shown, packed
        count = int(0.9 * count * _MOST_DATA_BYTES / len(packed))


def template(name: str) -> jinja2.Template:
    loader = jinja2.PackageLoader("graphae.report", "assets")
    environment = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"whole": "{:,}".format, "percent": "{:.1%}".format, "decimal": _decimal}
    return environment.get_template(name)


def _decimal(value: float) -> str:
    return "\N{EN DASH}" if math.isnan(value) else f"{value:.2f}"
