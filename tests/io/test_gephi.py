import networkx as nx
import pandas as pd
import pytest

import graphae as ga

HOSTILE = '<b a="1">&amp;\n'


def test_clusters_and_predicted_links_join_the_graph(tmp_path):
    graph = nx.Graph([(HOSTILE, "007", {"weight": 2.5}), ("007", "7", {"weight": 1})])
    clusters = pd.DataFrame({"id": ["7", "007"], "cluster": [1, 0]})
    links = pd.DataFrame({"source": ["7", HOSTILE], "target": [HOSTILE, "7"], "score": 0.5, "reason": "via <007>"})
    ga.write_graphml(graph, tmp_path / "g.graphml", clusters=clusters, links=links)
    read = nx.read_graphml(tmp_path / "g.graphml")
    assert dict(read.nodes(data=True)) == {
        HOSTILE: {"label": HOSTILE},
        "007": {"label": "007", "cluster": 0},
        "7": {"label": "7", "cluster": 1},
    }
    assert type(read) is nx.Graph
    assert read.edges[HOSTILE, "007"] == {"weight": 2.5, "predicted": False}
    assert read.edges[HOSTILE, "7"] == {"score": 0.5, "reason": "via <007>", "predicted": True}


def test_direction_and_classes_are_kept(tmp_path):
    ga.write_graphml(nx.DiGraph([("b", "a")]), tmp_path / "arc.graphml")
    ga.write_graphml(ga.load_dataset("karate"), tmp_path / "karate.graphml")
    arc = nx.read_graphml(tmp_path / "arc.graphml")
    assert arc.is_directed()
    assert list(arc.edges) == [("b", "a")]
    assert nx.read_graphml(tmp_path / "karate.graphml").nodes["33"]["class"] == "Officer"


def test_a_user_and_an_item_with_one_id_stay_two_nodes(tmp_path):
    clusters = pd.DataFrame({"id": [1, 1], "type": ["item", "user"], "cluster": [5, 6]})
    ga.write_graphml(pd.DataFrame({"user": [1], "item": [1]}), tmp_path / "g.graphml", clusters=clusters)
    assert dict(nx.read_graphml(tmp_path / "g.graphml").nodes(data=True)) == {
        "user:1": {"label": "1", "type": "user", "cluster": 6},
        "item:1": {"label": "1", "type": "item", "cluster": 5},
    }


def test_an_id_that_xml_cannot_hold_is_refused(tmp_path):
    with pytest.raises(ga.InputError, match="control character"):
        ga.write_graphml(nx.Graph([("a\x01", "b")]), tmp_path / "g.graphml")
    assert not list(tmp_path.iterdir())


def test_the_file_that_was_read_is_not_replaced(tmp_path):
    nx.write_graphml(nx.path_graph(3), path := tmp_path / "g.graphml")
    with pytest.raises(ga.InputError, match="is an input"):
        ga.write_graphml(ga.read_graph(path), path)
