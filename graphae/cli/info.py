"""The `info` command."""

import json as json_format
from typing import Annotated, Any

from cyclopts import Parameter

from graphae.cli.inputs import GraphArgument, GraphOptions


def info(
    graph: GraphArgument,
    /,
    *,
    json: Annotated[bool, Parameter(negative="")] = False,
    options: GraphOptions = GraphOptions(),  # noqa: B008
) -> None:
    """Show what was read, what became of every line and column, and the shape of the graph.

    Args:
        json: Print one JSON object.
    """
    from graphae.data.summary import describe

    figures = describe(options.load(graph))
    if json:
        print(json_format.dumps(figures, indent=2))
        return
    print(figures["name"])
    for heading, text in _lines(figures):
        print(f"  {heading:<14}{text}")


def _lines(figures: dict[str, Any]) -> list[tuple[str, str]]:
    from graphae.data.summary import grouped

    flags = [flag for flag in ("bipartite", "weighted", "timed") if figures[flag]]
    kinds = ", ".join(["directed" if figures["directed"] else "undirected", *flags])
    lines = [
        ("Nodes", f"{figures['nodes']:,} ({_counts(figures['node_types'] | {'isolated': figures['isolated_nodes']})})"),
        ("Edges", f"{figures['edges']:,} ({kinds})"),
        ("Features", f"{figures['features']:,}"),
        ("Classes", f"{figures['classes']:,}"),
        ("Components", f"{figures['components']:,} (the largest has {figures['largest_component']:,} nodes)"),
        ("Degrees", "min {min:,}, median {median:g}, mean {mean:.1f}, max {max:,}".format(**figures["degrees"])),
    ]
    if account := figures["account"]:
        fates = {"kept": "edges", "merged as repeats": "duplicates", "self-loops dropped": "self_loops"}
        lines += [
            ("Edge rows", f"{account['rows']:,} ({_counts({it: account[key] for it, key in fates.items()})})"),
            ("Other lines", _counts(account["skipped"])),
            *(("Edge columns", phrase) for phrase in grouped(account["edge_columns"])),
        ]
        if account["node_rows"]:
            absent = f"{account['nodes_without_row']:,} nodes have none"
            lines += [("Node rows", f"{account['node_rows']:,} ({absent})")]
            lines += [("Other lines", _counts(account["node_lines_skipped"]))]
    lines += [("Node columns", phrase) for phrase in grouped(figures["columns"])]
    previous = ["", *(heading for heading, _ in lines)]
    return [("" if it == last else it, text) for (it, text), last in zip(lines, previous, strict=False) if text]


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {what}" for what, count in counts.items())
