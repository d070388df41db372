"""The report on a table, series or images: the top anomalies, their reconstructions, and the error beside PCA's."""

from html import escape
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from plotly import graph_objects as go
from plotly.offline import get_plotlyjs
from plotly.subplots import make_subplots

from graphae.data.rows import Rows
from graphae.io.atomic import replacing
from graphae.io.rows import load_rows
from graphae.io.write import Location, check_output
from graphae.report.page import SIGNATURE, template
from graphae.tasks.anomalies import QUANTILE, Anomalies, search
from graphae.tasks.choice import ModelChoice, choose_row_model, kind_of_model

_LISTED = 15
_DRAWN = 6
_MOST_STEPS = 50_000
_WIDEST_IMAGE = 128
_GIVEN, _REBUILT, _FLAGGED = "#5d6877", "#2f62c9", "#d9481b"


def report_anomalies(
    data: Any, path: Location, kind: str | None = None, *, quantile: float = QUANTILE, model: ModelChoice = None
) -> pd.DataFrame:
    """`find_anomalies`, and an HTML page about them that opens offline."""
    rows = load_rows(data, kind or kind_of_model(model))
    check_output(path, rows.files, [".html"])
    found = search(rows, choose_row_model(model, "anomalies", rows.kind), quantile)
    write_anomaly_report(found, Path(path))
    return found.table


def write_anomaly_report(found: Anomalies, path: Path) -> None:
    order = np.argsort(-found.table["score"].to_numpy(), kind="stable")
    top = found.table.iloc[order[:_LISTED]].to_dict("records")
    figures = {"scores": _scores(found), "reconstructions": _reconstructions(found, order)}
    page = template("anomalies.html").render(
        signature=SIGNATURE,
        found=found,
        top=top,
        errors=found.model.errors_beside_pca(found.rows),
        figures={name: _embedded(figure, name) for name, figure in figures.items()},
        plotly=get_plotlyjs(),
        version=version("graphae"),
    )
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8")


def _scores(found: Anomalies) -> go.Figure:
    counts, edges = np.histogram(np.log10(found.table["score"].clip(lower=found.threshold / 1000 + 1e-12)), 60)
    centres = 10 ** ((edges[1:] + edges[:-1]) / 2)
    colours = np.where(centres > found.threshold, _FLAGGED, _REBUILT)
    bars = go.Bar(x=10 ** edges[:-1], y=counts, width=np.diff(10**edges), offset=0, marker_color=colours)
    return go.Figure(bars, {"height": 240, "xaxis": {"type": "log", "title": "score"}, "yaxis": {"title": "rows"}})


def _reconstructions(found: Anomalies, order: np.ndarray) -> go.Figure:
    if found.rows.kind == "series" and found.model.given_and_rebuilt(found.rows.take(order[:1]))[0].ndim == 2:
        return _long_series(found, int(order[0]))
    count = min(_DRAWN, len(order))
    shown = found.rows.take(np.concatenate([order[:count], order[len(order) // 2 :][:count]]))
    return _images(found, shown) if found.rows.kind == "images" else _profiles(found, shown, count)


def _long_series(found: Anomalies, strangest: int) -> go.Figure:
    """The channel that is worst rebuilt at the strangest step, around that step."""
    steps = np.arange(len(found.rows))[max(0, strangest - _MOST_STEPS // 2) :][:_MOST_STEPS]
    given, rebuilt = found.model.given_and_rebuilt(found.rows)
    channel = np.nan_to_num(np.abs(given - rebuilt)[strangest]).argmax()
    flagged = steps[found.table["flagged"].to_numpy()[steps]]
    dots = go.Scatter(x=flagged, y=given[flagged, channel], name="flagged", mode="markers", marker_color=_FLAGGED)
    lines = _lines(steps, given[steps, channel], rebuilt[steps, channel], True)
    return go.Figure([*lines, dots], {"height": 380, "xaxis": {"title": "time step"}})


def _profiles(found: Anomalies, shown: Rows, count: int) -> go.Figure:
    """A table's row across its columns, or a series' first channel."""
    figure = make_subplots(2, count, shared_yaxes=True).update_layout(height=380).update_xaxes(showticklabels=False)
    columns = found.model.inputs_.columns
    for place, pair in enumerate(zip(*found.model.given_and_rebuilt(shown), strict=True)):
        given, rebuilt = (cells.reshape(len(cells), -1)[:, 0] for cells in pair)
        across = np.arange(len(given))
        for line in _lines(across, given, rebuilt, not place):
            line.hovertext = None if columns is None or shown.kind != "table" else [escape(name) for name in columns]
            figure.add_trace(line, 1 + place // count, 1 + place % count)
    return figure


def _images(found: Anomalies, shown: Rows) -> go.Figure:
    """In grey; of a clip, the first frame."""
    strips = []
    for images in found.model.given_and_rebuilt(shown):
        grey, stride = (
            images.reshape(len(images), -1, *images.shape[-3:])[:, 0].mean(1),
            -(-max(images.shape[-2:]) // _WIDEST_IMAGE),
        )
        strips.append(np.hstack([np.pad(image[::stride, ::stride], 1, constant_values=np.nan) for image in grey]))
    axes = {"xaxis": {"visible": False}, "yaxis": {"visible": False, "autorange": "reversed", "scaleanchor": "x"}}
    return go.Figure(go.Heatmap(z=np.vstack(strips), colorscale="gray", showscale=False), {"height": 240, **axes})


def _lines(across: np.ndarray, given: np.ndarray, rebuilt: np.ndarray, in_legend: bool) -> list[go.Scatter]:
    return [
        go.Scatter(x=across, y=cells, name=name, mode="lines", line={"color": colour, "width": 1}, showlegend=in_legend)
        for name, cells, colour in (("given", given, _GIVEN), ("rebuilt", rebuilt, _REBUILT))
    ]


def _embedded(figure: go.Figure, name: str) -> str:
    figure.update_layout(template="plotly_white", margin={"l": 50, "r": 10, "t": 10, "b": 40})
    return figure.to_html(include_plotlyjs=False, full_html=False, div_id=name, config={"displayModeBar": False})
