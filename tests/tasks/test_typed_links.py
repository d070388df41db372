"""Links of one type, between typed nodes, within many small graphs, and against their reversals."""

from collections import Counter
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from toy_graphs import random_graph

import graphae as ga
from graphae import nn
from graphae.data.splits import non_edges, with_pairs
from graphae.tasks.evaluation import negatives

QUICK = ga.PairGAE(epochs=2)
USERS, FILMS, TAGS = np.split(np.arange(90), [40, 80])


def network(directed=False, seed=0):
    """Users rate films and follow and message each other, and films have tags. Ids repeat across the node types."""
    rng = np.random.default_rng(seed)
    joins = {"rates": (USERS, FILMS), "follows": (USERS, USERS), "messages": (USERS, USERS), "has": (FILMS, TAGS)}
    rows = {name: np.stack([rng.choice(side, 150) for side in sides], axis=1) for name, sides in joins.items()}
    rows["messages"][:100] = rows["follows"][:100, ::-1]
    return ga.Graph.from_rows(
        np.r_[0:40, 0:40, 0:10],
        np.concatenate(list(rows.values())),
        directed=directed,
        edge_types=np.repeat(list(rows), 150),
        node_types=np.repeat(["user", "film", "tag"], [40, 40, 10]).astype(object),
    )


def rings(count=30):
    sizes = 7 + np.arange(count) % 5
    graphs, firsts = np.arange(count).repeat(sizes), (sizes.cumsum() - sizes).repeat(sizes)
    ids = np.arange(len(graphs)) - firsts
    return ga.Graph.from_rows(ids, np.c_[firsts + ids, firsts + (ids + 1) % sizes[graphs]], graph_ids=graphs)


def links(pairs):
    return set(map(frozenset, pairs.tolist()))


@given(st.integers(0, 1000), st.booleans(), st.sampled_from([None, "a", "b"]), st.integers(3, 120))
def test_non_edges_are_the_unlinked_pairs_of_one_graph_whose_types_an_edge_joins(seed, directed, asked, edges):
    rng = np.random.default_rng(seed)
    types, graphs, pairs = rng.integers(3, size=14), rng.integers(2, size=14), rng.integers(14, size=(edges, 2))
    pairs, names = np.r_[pairs, [(0, 1), (1, 2)]], [*rng.choice(["a", "b"], edges), "a", "b"]
    graph = ga.Graph.from_rows(
        np.arange(14), pairs, directed=directed, edge_types=names, node_types=types, graph_ids=graphs
    ).asking(asked)
    key = tuple if directed else frozenset
    linked = graph.edges[graph.asked]
    joined, known = set(map(key, types[linked].tolist())), set(map(key, linked.tolist()))
    possible = {key((a, b)) for a, b in permutations(range(14), 2) if graphs[a] == graphs[b]}
    expected = {pair for pair in possible - known if key(types[list(pair)]) in joined}
    free = non_edges(graph)
    assert free.count == len(expected)
    if expected:
        assert Counter(map(key, free.sample_distinct(1000, rng).tolist())) == Counter(expected)


@pytest.mark.parametrize("graph", [rings(5), network(), network(directed=True)])
def test_draws_are_uniform_across_graphs_and_types(graph):
    free = non_edges(graph)
    drawn = free.sample(30 * free.count, np.random.default_rng(0)).tolist()
    counts = Counter(map(tuple if graph.directed else frozenset, drawn))
    assert len(counts) == free.count
    assert stats.chisquare(list(counts.values())).pvalue > 0.001


@pytest.mark.parametrize("directed", [False, True])
def test_a_split_hides_one_type_with_all_that_joins_its_pairs(directed):
    graph = network(directed).asking("follows")
    split = ga.split_links(graph, valid=0.1, test=0.2)
    held = links(split.valid.positives) | links(split.test.positives)
    assert held <= links(graph.view("follows").edges)
    for name, view in graph.views.items():
        assert links(split.train.view(name).edges) == links(view.edges) - held
    assert np.isin(split.test.negatives, USERS).all()
    assert not graph.adjacency[tuple(split.test.negatives.T)].any()
    assert links(split.whole().view("follows").edges) == links(graph.view("follows").edges)


def test_a_time_split_shows_no_later_edge_of_any_type():
    graph = network().asking("rates")
    graph = replace(graph, times=np.random.default_rng(0).random(graph.num_edges))
    split = ga.split_links(graph, valid=0, by="time")
    assert split.train.times.max() < with_pairs(graph, split.test.positives).times.min()
    assert split.train.view("has").num_edges


@pytest.mark.parametrize("directed", [False, True])
def test_predicts_every_new_link_of_the_type_and_no_other(directed):
    graph = network(directed)
    found = ga.predict_links(graph, 100, edge_type="follows", model=QUICK)
    assert {*found.source_type, *found.target_type} == {"user"}
    absent = graph.view("follows").adjacency[:40, :40].toarray() + np.eye(40) == 0
    assert sorted(zip(found.source, found.target, strict=True)) == list(map(tuple, np.argwhere(absent)))
    messaged = graph.adjacency[found.source.to_numpy(), found.target.to_numpy()] > 0
    np.testing.assert_array_equal(found.reason.str.contains("linked by another type"), messaged)


def test_without_a_type_only_node_types_that_meet_are_proposed(capsys):
    found = ga.predict_links(network(directed=True), 100, model=QUICK)
    met = set(zip(found.source_type, found.target_type, strict=True))
    assert met == {("user", "film"), ("user", "user"), ("film", "tag")}
    assert "--type" in capsys.readouterr().err


def test_scores_pairs_under_the_ids_of_the_types_ends():
    model = QUICK.clone().fit(network().asking("has"))
    top = ga.predict_links(network(), 1, edge_type="has", model=model)
    again = ga.score_links(network(), top[["source", "target"]], edge_type="has", model=model)
    np.testing.assert_allclose(again.score, top.score, atol=1e-3)
    assert (set(again.source_type), set(again.target_type)) == ({"film"}, {"tag"})


@pytest.mark.parametrize("count", [3, 30])
def test_no_link_is_predicted_across_graphs(count):
    graph = rings(count)
    found = ga.predict_links(graph, 20, model=QUICK)
    sizes = np.bincount(graph.graph_numbers)
    assert found.groupby("graph").size().tolist() == (sizes * (sizes - 3)).tolist()


def test_a_shortlist_keeps_to_the_type(monkeypatch, capsys):
    rng = np.random.default_rng(0)
    pairs = np.r_[rng.integers(600, size=(900, 2)), rng.integers(600, size=(2000, 2)) + np.array([0, 600])]
    types = {"edge_types": np.repeat(["knows", "buys"], [900, 2000]), "node_types": np.repeat(["user", "item"], 600)}
    monkeypatch.setattr(nn.DescribedScorer, "exact_pairs", 0)
    found = ga.predict_links(ga.Graph.from_rows(np.arange(1200), pairs, **types), 2, edge_type="buys", model=QUICK)
    assert "shortlist" in capsys.readouterr().err
    assert (len(found), set(found.source_type), set(found.target_type)) == (1200, {"user"}, {"item"})


@pytest.mark.parametrize("kind", ["uniform", "degree", "hard"])
@pytest.mark.parametrize("graph", [rings(), network().asking("rates"), network(directed=True).asking("follows")])
def test_every_kind_of_negative_could_be_a_link(graph, kind):
    drawn = negatives.draw(kind, ga.split_links(graph), np.random.default_rng(0)).negatives
    assert non_edges(graph, any_type=True).are_free(drawn.reshape(-1, 2)).all()


@pytest.mark.parametrize(("graph", "edge_type"), [(network(), "rates"), (network(), None), (rings(), None)])
def test_a_saved_split_gives_the_same_figures(graph, edge_type, tmp_path):
    options = {"model": QUICK, "seeds": 1, "edge_type": edge_type, "metrics": ["auc", "ndcg@5"]}
    first = ga.evaluate(graph, save_splits=tmp_path / "splits", **options)
    assert first["mean"].tolist() == ga.evaluate(graph, split=tmp_path / "splits", **options)["mean"].tolist()
    assert first.protocol.get("edge_type") == edge_type


def test_reversed_negatives_are_the_one_way_test_edges_turned_round():
    graph = random_graph(30, 400, directed=True)
    split, arcs = ga.split_links(graph), set(map(tuple, graph.edges.tolist()))
    held = negatives.draw("reversed", split, np.random.default_rng(0))
    assert held.positives.tolist() == [[a, b] for a, b in split.test.positives.tolist() if (b, a) not in arcs]
    np.testing.assert_array_equal(held.negatives, held.positives[:, ::-1])
    assert ga.evaluate(graph, model="common-neighbours", negatives="reversed", metrics="auc")["mean"][0] == 0.5


@pytest.mark.parametrize(
    ("graph", "options", "message"),
    [
        (network(), {"edge_type": "likes"}, "no edge type 'likes'"),
        (network(), {"negatives": "reversed"}, "undirected"),
        (network(directed=True), {"edge_type": "rates", "negatives": "reversed"}, "other way"),
        (network(), {"edge_type": "rates", "split": ga.split_links(network())}, "not of that edge type"),
    ],
)
def test_a_mistake_is_explained(graph, options, message):
    with pytest.raises(ga.InputError, match=message):
        ga.evaluate(graph, **options)
