import json
import pickle
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from toy_graphs import brief

import graphae as ga

FIXTURES = Path(__file__).parent / "version-1"


@pytest.fixture
def saved(tmp_path):
    path = tmp_path / "model.graphae"
    brief("gae", 2).fit(nx.karate_club_graph()).save(path)
    return path


def with_header(path, **changes):
    with safe_open(path, "pt") as file:
        header = json.loads(file.metadata()["graphae"])
    tensors = {name: tensor.clone() for name, tensor in load_file(path).items()}
    save_file(tensors, path, {"graphae": json.dumps(header | changes)})


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("*.graphae")), ids=lambda path: path.stem)
def test_version_1_files_give_the_answers_that_they_gave(path):
    graph = ga.read_graph(FIXTURES / "edges.csv", nodes=None if "plain" in path.stem else FIXTURES / "nodes.csv")
    model, answers = ga.load_model(path), np.load(path.with_suffix(".npz"))
    np.testing.assert_allclose(model.transform(graph), answers["codes"], atol=1e-3)
    np.testing.assert_allclose(model.scorer(graph).score(graph.edges), answers["scores"], atol=1e-2)


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("rows/*.graphae")), ids=lambda path: path.stem)
def test_version_1_files_of_row_models_give_the_codes_that_they_gave(path):
    answers = np.load(path.with_suffix(".npz"))
    np.testing.assert_allclose(ga.load_model(path).transform(answers["rows"]), answers["codes"], atol=1e-3)


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(path.read_bytes()[:-1]),
        lambda path: path.write_bytes(path.read_bytes()[:50]),
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(pickle.dumps({"weights": 1})),
        lambda path: save_file({"weight": torch.ones(2)}, path),
    ],
)
def test_a_cut_or_foreign_file_is_refused(saved, damage):
    damage(saved)
    with pytest.raises(ga.InputError, match="not a graphae model file, or is cut short"):
        ga.load_model(saved)


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"format": 2}, "upgrade graphae"), ({"settings": {"dim": 3}}, "damaged"), ({"model": "x"}, "unknown model")],
)
def test_a_newer_or_altered_file_is_refused(saved, changes, message):
    with_header(saved, **changes)
    with pytest.raises(ga.InputError, match=message):
        ga.load_model(saved)


def test_a_model_without_features_refuses_a_graph_of_strangers(saved):
    with pytest.raises(ga.InputError, match="by id"):
        ga.load_model(saved).transform(nx.Graph([("a", "b")]))


def test_new_rows_get_the_saved_encoding(tmp_path):
    (tmp_path / "edges.csv").write_text("source,target\na,b\nb,c\nc,d\n")
    rows = "id,kind,size\na,x,1.5\nb,y,2.5\nc,x,4\nd,y,8\n"
    (tmp_path / "old.csv").write_text(rows)
    (tmp_path / "new.csv").write_text(rows + "e,a new kind,1000\n")
    old, new = (ga.read_graph(tmp_path / "edges.csv", nodes=tmp_path / name) for name in ("old.csv", "new.csv"))
    model = brief("gae", 5).fit(old)
    model.save(tmp_path / "model.graphae")
    embedded = ga.embed(new, model=tmp_path / "model.graphae")
    assert list(embedded.ids) == list("abcde")
    np.testing.assert_allclose(embedded.vectors[:4], model.transform(old), atol=1e-6)


def test_a_model_file_is_as_readable_as_any_new_file(saved):
    saved.with_name("plain").touch()
    assert saved.stat().st_mode == saved.with_name("plain").stat().st_mode
