"""Files that claim too much, and files damaged at random."""

import gzip
import io
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphae import InputError, read_graph
from graphae.messages import quiet

UNDER_A_CAP = """
import resource, sys
import networkx, scipy.io
from graphae import InputError, read_graph

cap = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize() + 1_000_000_000
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for path in sys.argv[1:]:
    try:
        print(read_graph(path))
    except InputError as error:
        print(error)
"""


def _saved(save, *arrays, **named):
    save(file := io.BytesIO(), *arrays, **named)
    return file.getvalue()


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on address space")
def test_claims_past_the_limits_are_refused_before_allocating(write):
    market = "%%MatrixMarket matrix coordinate pattern general\n"
    entities = "".join(f'<!ENTITY e{level} "{f"&e{level - 1};" * 10}">' for level in range(1, 12))
    huge_header = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
    files = {
        "nodes.mtx": (market + f"{10**12} {10**12} 1\n1 2\n", "limit of 100,000,000 nodes"),
        "edges.mtx": (market + f"9 9 {10**9}\n1 2\n", "more than it holds"),
        "dense.mtx": ("%%MatrixMarket matrix array real general\n1000000 1000000\n1\n", "feature cells"),
        "nodes.net": (f"*Vertices {10**12}\n*Edges\n1 2\n", "limit of 100,000,000 nodes"),
        "laughs.graphml": (f'<!DOCTYPE g [<!ENTITY e0 "ha">{entities}]><graphml>&e11;</graphml>', "XML entities"),
        "deep.gexf": ("<a>" * 10**5, "levels of nesting"),
        "deep.json": ("[" * 10**5, "levels of nesting"),
        "deep.gml": ("graph [ " + "a [ " * 10**4, "levels of nesting"),
        "line.csv.gz": (gzip.compress(b"a" * 10**7) * 200, "characters in a line"),
        "shape.npy": (_saved(np.lib.format.write_array_header_1_0, huge_header), "more than it holds"),
        "shape.npz": (
            _saved(np.savez, format=b"coo", shape=[10**12] * 2, data=[1], row=[0], col=[1]),
            "limit of 100,000,000 nodes",
        ),
    }
    paths = [write(content, name) for name, (content, _) in files.items()]
    run = subprocess.run([sys.executable, "-c", UNDER_A_CAP, *paths], capture_output=True, text=True, check=True)
    for line, (name, (_, reason)) in zip(run.stdout.splitlines(), files.items(), strict=True):
        assert name in line
        assert reason in line


def test_a_huge_feature_index_is_refused(write):
    with pytest.raises(InputError, match="feature columns"):
        read_graph(write("1,2\n"), features=write('{"1": [1000000000000], "2": []}', "features.json"))


SEEDS = {
    "a.csv": 'source,target,weight,date\na,"b c",1.5,2024-01-02\n\nb,d,2,2024-03-15\n',
    "a.txt": "% asym\n# from to\n1 2 3\n2\t3  4\n",
    "refs.csv": 'id,title,references\n1,On graphs,"2; 3"\n2,On trees,3\n',
    "a.net": '*Vertices 3 1\n1 "a b"\n2 c\n*Arcs\n1 2 0.5\n*Edgeslist\n1 2 3\n*Matrix\n0 1\n',
    "a.sif": "a pp b c\nd\n",
    "a.json": '{"nodes": [{"id": 1, "x": [1, 2]}, {"id": 2}], "links": [{"source": 1, "target": 2}]}',
    "nodes.csv": 'id,age,born,v,bio,class\n1,3.5,2001-02-03,"[1,2]",old graphs,a\n2,,2002-03-04,"[3,4]",old,a\n',
}
PIECES = st.sampled_from([*",;\t |\n\r\"'#%*-.019ae[]{}:\0é", "", "inf", "1e999", "null", "9" * 20])


@pytest.mark.parametrize("name", SEEDS)
@settings(max_examples=100)
@given(edits=st.lists(st.tuples(st.integers(0, 130), st.integers(0, 12), PIECES), min_size=1, max_size=5))
def test_a_damaged_file_gives_a_sound_graph_or_an_input_error(tmp_path_factory, name, edits):
    text = SEEDS[name]
    for position, length, piece in edits:
        position %= len(text) + 1
        text = text[:position] + piece + text[position + length :]
    path, edges = (tmp_path_factory.getbasetemp() / file for file in (name, "sound.csv"))
    path.write_bytes(text.encode())
    edges.write_text("1,2\n")
    with suppress(InputError), quiet():
        graph = read_graph(edges, path) if name == "nodes.csv" else read_graph(path)
        assert graph.keys.is_unique
        assert 0 <= graph.edges.min() <= graph.edges.max() < graph.num_nodes
        assert graph.account.rows == graph.num_edges + graph.account.duplicates + graph.account.self_loops
        assert graph.features is None or np.isfinite(graph.features.sum())
