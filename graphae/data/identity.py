"""What tells one node from another: its id, and where ids repeat, its type and its graph."""

from collections.abc import Mapping
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from graphae.messages import InputError

Identity = dict[str, np.ndarray]
"""The column `id`, then `type` and `graph` where those are part of a node's identity."""


def node_keys(ids: np.ndarray, types: Any = None, graphs: Any = None) -> pd.Index:
    """Each id as text, after its graph and type where those are part of its identity: `7`, `user:7`, `g1/7`."""
    texts: Any = (normalize("NFC", str(node)) for node in ids.tolist())
    if types is not None:
        texts = map("{}:{}".format, types, texts)
    if graphs is not None:
        escaped = (str(graph).replace("%", "%25").replace("/", "%2F") for graph in graphs)
        texts = map("{}/{}".format, escaped, texts)
    return pd.Index(list(texts), dtype=object)


def keys_of(columns: Mapping[str, Any] | pd.DataFrame) -> pd.Index:
    """The keys of the nodes that a table's `id`, `type` and `graph` columns name."""
    return node_keys(np.asarray(columns["id"]), columns.get("type"), columns.get("graph"))


def find_rows(identity: Identity, keys: pd.Index, wanted: Identity, name: str) -> np.ndarray:
    """The rows of the wanted nodes. A type or graph may be left out where the rest names one node."""
    rows = keys.get_indexer(keys_of(wanted))
    left_out = [part for part in identity if part not in wanted]
    if left_out and (rows < 0).any():
        partial = keys_of({part: identity[part] for part in wanted if part in identity})
        asked, repeats = keys_of(wanted), partial.duplicated(keep=False)
        if (unclear := (rows < 0) & asked.isin(partial[repeats])).any():
            example = keys[np.flatnonzero(partial == asked[unclear][0])[0]]
            raise InputError(
                f"{name} has several nodes {str(wanted['id'][unclear][0])!r}; "
                f"say which {' and '.join(left_out)}, as in {example!r}"
            )
        places = np.append(np.flatnonzero(~repeats), -1)
        rows = np.where(rows < 0, places[partial[~repeats].get_indexer(asked)], rows)
    if len(absent := np.flatnonzero(rows < 0)):
        kind = wanted["type"][absent[0]] if "type" in wanted else "node"
        within = f" of graph {str(wanted['graph'][absent[0]])!r}" if "graph" in wanted else ""
        others = f" (nor are {len(absent) - 1} more)" if len(absent) > 1 else ""
        raise InputError(f"{kind} {str(wanted['id'][absent[0]])!r}{within} is not in {name}{others}")
    return rows
